"""The plain words that the report opens with, and its list of the columns."""

from typing import NamedTuple

import numpy as np

from ..._fitted.record import Form, Purpose
from ..._model.marginals import hub_information
from ..._wording import counted
from ..drawing.diagram import largest
from ..drawing.labels import text_of
from ..words import LEAST_COUNT, MAX_LABEL, ShownVariable, percent, row_count
from .dependencies import USUAL_NOISE, Dependencies, Dependency
from .held_out import HeldOutFit
from .misfits import Misfits
from .overlap import Overlap
from .subject import Subject

MAX_NAMED, MAX_TELLING = 5, 3  # columns in a sentence
MAX_LISTED, MAX_LISTED_LABELS = 300, 500  # columns in the list, and the labels of each
CLEAR_GROUPS = 0.85  # a mean probability of the likeliest group, from which on rows can be sorted
_CONDITIONAL = (
    " It was tuned to predict from whole rows, so its answers from just a few columns do not "
    "describe the data."
)
_NO_JOINT = " Nor do its tables and its links."
_HIDDEN = (
    "Behind each column it has a hidden variable, and it links those in one tree. The tree and its "
    "tables below show the linked columns two at a time; answers come from the whole model."
)
_GAUSSIAN = (
    " It takes the numbers of each class for a bell curve. This page cannot answer for a case: "
    "use mixtrees query or mixtrees predict."
)
_IDENTIFIER = "it looks like an identifier"


class ListedColumn(NamedTuple):
    name: str
    read_as: str
    idle: str  # why the model ignores it, if it does
    gaps: int | None
    labels: list[str]
    n_labels: int


def default_title(subject: Subject) -> str:
    if subject.fitted.predicts:
        return f"Predicting {subject.target_name}"
    return f"A model of {counted(len(subject.fitted.schema.names), 'column')}"


def _rows(subject: Subject) -> str:
    training = subject.training_summary
    columns = counted(len(subject.fitted.schema.names), "column")
    if training is None:
        return f"The model covers {columns}. It has no record of the rows behind it."
    text = f"{counted(training.n_rows, 'row')} of {columns}"
    text += f", besides “{subject.target_name}”" if subject.fitted.class_name is not None else ""
    if round(training.total) != training.n_rows:
        text += f". By their weights the rows count as {training.total:,.0f}"
    if not training.gaps.any():
        return f"{text}. No cell is missing."
    worst, cells = int(training.gaps.argmax()), int(training.gaps.sum())
    if cells < LEAST_COUNT:
        return f"{text}. Under {LEAST_COUNT} cells are missing. Those rows still count."
    share = percent(cells / (training.n_rows * len(training.gaps)))
    return (
        f"{text}. {cells:,} cells ({share}) are missing, most in “{subject.variables[worst].name}” "
        f"({row_count(training.gaps[worst])}). Those rows still count."
    )


def _groups(subject: Subject, overlap: Overlap) -> str:
    verdict = (
        "They are well apart"
        if overlap.certainty >= CLEAR_GROUPS
        else "They overlap, so do not take them for distinct kinds of row"
    )
    return (
        f"It sees the rows as a mix of {len(subject.fitted.mixture):,} groups. {verdict}: on "
        f"average, a row belongs to its likeliest group with a chance of {overlap.certainty:.0%}."
    )


def _model(subject: Subject, overlap: Overlap | None) -> str:
    fitted = subject.fitted
    if fitted.classes:
        target, priors = subject.variables[-1], fitted.classes.priors
        commonest = largest(priors, MAX_NAMED)
        rates = [f"{target.labels[target.places[c]]} ({percent(priors[c])})" for c in commonest]
        more = f" and {len(priors) - len(rates):,} more" if len(priors) > len(rates) else ""
        text = f"It predicts “{target.name}”. The classes are {', '.join(rates)}{more}."
        text += _CONDITIONAL * fitted.is_conditional + _NO_JOINT * fitted.lacks_joint
        return text + _GAUSSIAN * subject.fitted.is_gaussian
    if fitted.predicts:
        return f"It predicts “{subject.target_name}”, and says how far off that may be."
    if fitted.purpose is Purpose.STRUCTURE:
        return "It maps which columns are most closely linked, and holds no probabilities."
    whole = fitted.exact
    if whole.form is Form.HIDDEN:
        return _HIDDEN
    if overlap:
        return _groups(subject, overlap)
    if len(whole.mixture) > 1:
        return (
            f"It averages {whole.n_members:,} separate fits, with {len(whole.mixture):,} trees in "
            "all. That makes its answers better, but the trees are no groups of rows."
        )
    return "It links each column to those that tell most about it, for all rows alike."


def _group_finding(subject: Subject, links: list[Dependency]) -> str:
    information = hub_information(subject.fitted.mixture)
    telling = [v for v in largest(information, MAX_TELLING) if information[v] > USUAL_NOISE]
    names = ", ".join(f"“{subject.variables[v].name}”" for v in telling)
    text = (
        f"The groups differ most in {names}." if names else "No one column tells the groups apart."
    )
    if not links:
        return f"{text} Within a group, no link is stronger than chance could make it."
    first, second = links[0][:2]
    return f"{text} Within a group, the strongest link is between “{first}” and “{second}”."


def _finding(subject: Subject, dependencies: Dependencies) -> str:
    """The sentence on the strongest link; in a predictor, on the strongest with its target."""
    links = dependencies.strongest
    with_class = [
        link for link in links if subject.target_name in link[:2] and subject.fitted.predicts
    ]
    if subject.has_groups:
        return _group_finding(subject, links)
    if not links:
        return "No link between two columns is stronger than chance could make it."
    first, second, *_ = link = (with_class or links)[0]
    if with_class:
        other = first if second == subject.target_name else second
        return (
            f"“{subject.target_name}” is most closely linked with “{other}”. {link.example}".strip()
        )
    opening = "Within a class, the" if subject.fitted.is_gaussian else "The"
    return f"{opening} strongest link is between “{first}” and “{second}”. {link.example}".strip()


def _ignored(columns: list[ListedColumn]) -> str:
    idle = [f"“{column.name}” ({column.idle})" for column in columns if column.idle]
    more = f" and {len(idle) - MAX_NAMED:,} more" if len(idle) > MAX_NAMED else ""
    return f"The model ignores {', '.join(idle[:MAX_NAMED])}{more}." if idle else ""


def overview_of(
    subject: Subject,
    overlap: Overlap | None,
    dependencies: Dependencies,
    fit: HeldOutFit | None,
    misfits: Misfits | None,
    columns: list[ListedColumn],
) -> dict[str, str]:
    """The opening paragraphs of the report, by their headings."""
    untested = (
        "Not tested here. A report that is made with the data (--data) shows how sure each link is"
    )
    if subject.fitted.purpose is not Purpose.STRUCTURE:
        untested += ", and how well the model does on rows that it has not seen"
    parts = {
        "Data": _rows(subject),
        "Model": _model(subject, overlap),
        "Found": _finding(subject, dependencies),
        "Fit": fit.summary if fit else "" if subject.study else f"{untested}.",
        "Check": misfits.summary if misfits else "",
        "Ignored": _ignored(columns),
    }
    return {heading: text for heading, text in parts.items() if text}


def _numbers(variable: ShownVariable) -> str:
    column = variable.column
    nouns = f"{column.scale.unit.noun}s" if column.scale else "numbers"
    ranges = counted(column.readable.n_values, "range")
    return f"{nouns} on a fine scale, shown in {ranges}" if column.bins else f"{nouns}, in {ranges}"


def columns_of(subject: Subject) -> list[ListedColumn]:
    """How each column of the table was read."""
    schema, training, found = subject.fitted.schema, subject.training_summary, []
    gaps = np.full(len(schema.names), None) if training is None else training.gaps
    for name in schema.inputs:
        if name not in schema.positions:
            found.append(ListedColumn(text_of(name, MAX_LABEL), "text", _IDENTIFIER, None, [], 0))
            continue
        j = schema.positions[name]
        variable = subject.variables[j]
        if subject.fitted.is_gaussian:
            found.append(ListedColumn(variable.name, "numbers", "", gaps[j], [], 0))
            continue
        labels = variable.labels if variable.column.labels else []
        read_as = counted(len(labels), "label")
        if variable.column.cuts is not None:
            read_as = _numbers(variable)
        shown = labels[:MAX_LISTED_LABELS]
        found.append(
            ListedColumn(variable.name, read_as, variable.idle, gaps[j], shown, len(labels))
        )
    return found
