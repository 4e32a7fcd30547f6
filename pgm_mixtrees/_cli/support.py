"""What stands behind an answer: how the evidence was read, and how many rows are like it."""

import math
from collections.abc import Hashable, Iterator

from .._fitted.probability import FEW_ROWS, NO_ROWS, rows_behind
from .._io.tables.spelling import spell
from .._wording import warn
from .given import TypedEvidence
from .opened import Opened


def _values(opened: Opened, statement: TypedEvidence) -> Iterator[tuple[Hashable, object, float]]:
    """The name, value and position of each number or time that stands for its bin."""
    for name, given in statement.items():
        column = opened.column(name)
        for value in sorted(given, key=spell) if isinstance(given, set) else [given]:
            if column.scale and not math.isnan(position := column.scale.unit.position(value)):
                yield name, value, position


def bins_read(opened: Opened, statement: TypedEvidence) -> list[str]:
    """For each number in the statement, a sentence that says which bin it was read as."""
    sentences = []
    for name, value, _ in _values(opened, statement):
        column = opened.column(name)
        read_as = f"any value in {spell(column.labels[column.code(value)])}"
        if column.n_values == 1:
            read_as = "any value at all: the model makes no use of it"
        sentences.append(f"{spell(name)}={spell(value)} is read as {read_as}.")
    return sentences


def warn_of_values_outside(opened: Opened, statement: TypedEvidence) -> bool:
    """Warn of values outside their column's training range, and return whether there are any."""
    found = False
    for name, value, position in _values(opened, statement):
        scale = opened.column(name).scale
        if scale and not (scale.span[0] <= position <= scale.span[1] or position in scale.wild):
            low, high = (scale.unit.text(float(end)) for end in scale.span)
            warn(f"{spell(name)}={spell(value)} is outside the column's range, {low} to {high}.")
            found = True
    return found


def rows_like(opened: Opened, evidence: TypedEvidence, is_outside: bool) -> list[str]:
    """A sentence on how many fitted rows are like the evidence, unless the model cannot tell."""
    rows, training_summary = rows_behind(opened.fitted, evidence), opened.fitted.training_summary
    if rows is None or training_summary is None:
        return []
    fitted = f"the {training_summary.total:,.0f} fitted rows"
    if not evidence:
        return [f"All of {fitted} stand behind this answer."]
    if is_outside or rows < NO_ROWS:
        return [
            f"No rows: probably none of {fitted} is like this. The answer is the model's guess."
        ]
    if rows < FEW_ROWS:
        return [f"Few rows: under 10 of {fitted}, perhaps none, are like this."]
    return [f"About {rows:,.0f} of {fitted} stand behind this answer."]
