"""A model and its columns in words."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from .._data.columns import OTHER, Column, Kind
from .._data.units import Unit
from .._fitted.record import Form, Purpose
from .._io.tables.conventions import Notation
from .._io.tables.dates import DateFormat
from .._io.tables.profiles import ColumnProfile
from .._io.tables.spelling import spell
from .._io.tables.times import Times
from .._wording import counted
from .opened import Opened
from .terminal import say, say_table
from .training import Roles, TrainingTable

_KINDS = {
    "ChowLiuStructure": "the edges of a Chow-Liu tree",
    "TANStructure": "the edges of a tree-augmented naive Bayes network",
    "NaiveBayesClassifier": "a naive Bayes classifier",
    "TANClassifier": "a tree-augmented naive Bayes (TAN) classifier",
    "SPODEClassifier": "a super-parent (SPODE) classifier",
    "AODEClassifier": "an averaged one-dependence (AODE) classifier",
    "MultinetClassifier": "a multinet classifier",
    "TreeMixtureClassifier": "a mixture classifier",
    "GaussianClassifier": "a Gaussian classifier",
    "TreeMixtureRegressor": "a mixture regressor",
}
_PLURALS = {
    Kind.CODES: "codes",
    Kind.DATE: "dates",
    Kind.TIME_OF_DAY: "times of day",
    Kind.DURATION: "durations",
}
_STATES_WIDTH = 56
_DIGITS = 10  # of the ends of a range


def describe(opened: Opened) -> str:
    fitted, kind = opened.fitted, _KINDS.get(opened.fitted.kind)
    if fitted.form is Form.HIDDEN:
        count, states = len(fitted.mixture), counted(fitted.attributes["n_states_"], "state")
        kind = f"an ensemble of {count:,} hidden trees" if count > 1 else "a hidden tree"
        return f"{kind} of {states} over {counted(len(fitted.schema.names), 'column')}"
    if kind is None:
        count = len(fitted.mixture)
        shared = " with the same edges" * (fitted.form is Form.SHARED)
        kind = f"a mixture of {count:,} trees{shared}" if count > 1 else "a Chow-Liu tree"
        if fitted.n_members > 1:
            kind = f"an ensemble of {count:,} trees"
        if fitted.counts_groups:
            kind = counted(count, "group")
        return f"{kind} over {counted(len(fitted.schema.names), 'column')}"
    if fitted.classes and fitted.has_components:
        kind += f" with {counted(len(fitted.mixture), 'tree')}"
        kind += f" from {fitted.n_members:,} runs" * (fitted.n_members > 1)
    if fitted.is_conditional:
        kind += " with the conditional objective"
    if fitted.is_gaussian:
        kind += f" with {opened.arguments['covariance']} covariance"
    return f"{kind}, for {spell(fitted.target_name)}" if fitted.target_name is not None else kind


def _some(states: Sequence[Hashable]) -> str:
    """As many states as fit on a line."""
    text = ", ".join(map(spell, states[:_STATES_WIDTH]))
    return text if len(text) <= _STATES_WIDTH else text[: _STATES_WIDTH - 3].rstrip(", ") + "..."


class _Read(NamedTuple):
    kind: str
    states: str = ""


def _noun(column: Column, notation: Notation | None) -> str:
    if notation is None:
        return _PLURALS.get(column.what, "numbers")
    if isinstance(notation, Times):
        return "durations" if notation.is_duration else "times of day"
    if isinstance(notation, DateFormat):
        return {None: "", True: "day-first ", False: "month-first "}[notation.day_first] + "dates"
    return "percentages" if notation.unit == "%" else f"{notation.unit} amounts".strip()


def _few_values(column: Column, spelling: str) -> str:
    """What a column is, if it has a state for each value."""
    if column.n_other:
        return f"{counted(column.n_values - 1, 'label')}, and {column.n_other:,} in {OTHER}"
    if column.what is Kind.CODES:
        return counted(column.n_values, "code")
    if column.what is Kind.LABELS:
        labels = counted(len(column.labels), "label")
        return f"{spelling} as {labels}" if spelling else labels
    return f"{spelling or f'a {column.what.value}'}, {counted(column.n_values, 'value')}"


def _column_read(column: Column, notation: Notation | None) -> _Read:
    noun, readable = _noun(column, notation), column.readable
    if not column.labels:
        return _Read("empty" if column.cuts is None else noun)
    if column.cuts is None:
        return _Read(_few_values(column, noun if notation else ""), _some(column.labels))
    unit = readable.scale.unit if readable.scale else Unit()
    cuts = list(map(unit.text, readable.cuts or ()))
    states = f"cut at {_some(cuts)}" if cuts else "no cut is of use"
    gaps = " and a gap" * column.gap_state
    if column.bins:
        return _Read(f"{noun}, smooth{gaps}", f"answers {states}" if cuts else "")
    return _Read(f"{noun} in {counted(column.n_values, 'bin')}{gaps}", states)


def _how_read(opened: Opened) -> dict[Hashable, _Read]:
    fitted, notations = opened.fitted, opened.first_file.notations
    how = dict.fromkeys(fitted.schema.ignored, _Read("left out: an identifier"))
    for name, column in zip(fitted.schema.names, fitted.schema.columns):
        how[name] = _column_read(column, notations.get(name))
    if fitted.purpose is Purpose.REGRESSION:
        kind, states = how[fitted.target_name]
        how[fitted.target_name] = _Read(f"target, {kind}", states)
    if fitted.classes:
        classes = fitted.classes.labels.tolist()
        how[fitted.class_name] = _Read(f"target, {counted(len(classes), 'class')}", _some(classes))
    return how


def say_columns(opened: Opened) -> None:
    rows = [[spell(name), *read] for name, read in _how_read(opened).items()]
    say_table([["column", "read as", "states"], *rows], "<<<")


def _range(profile: ColumnProfile | None) -> str:
    if profile is None or not profile.ends:
        return ""
    low, high = (
        spell(float(f"{end:.{_DIGITS}g}") if isinstance(end, float) and end % 1 else end)
        for end in (min(profile.ends), max(profile.ends))
    )
    return f"{low} to {high}"


def say_weights(opened: Opened, roles: Roles) -> None:
    training = opened.fitted.training_summary
    if not (roles.weight and training):
        return
    counts_as = f"the table counts as {training.total:,.{0 if training.total >= 100 else 1}f} rows"
    if roles.is_survey:
        say(f"By --survey-weight, {counts_as}, its effective sample size.")
    else:
        say(f"By --weight, {counts_as}. For sampling weights, use --survey-weight instead.")


def say_columns_read(opened: Opened, table: TrainingTable, roles: Roles) -> None:
    """Print how each column was read, with its number of missing cells and its range."""
    how = _how_read(opened) | dict.fromkeys(roles.drop, _Read("left out: --drop"))
    how |= dict.fromkeys(roles.outcomes, _Read("an outcome"))
    how |= dict.fromkeys(roles.covariates, _Read("a covariate"))
    how[roles.weight] = _Read("row weights")
    rows = [["column", "read as", "missing", "range", "states"]]
    for name in table.names:
        gaps = "" if name in roles.drop else f"{table.n_rows - table.findings.n_values(name):,}"
        rows.append(
            [name, how[name].kind, gaps, _range(table.profiles.get(name)), how[name].states]
        )
    say_table(rows, "<<><<")
