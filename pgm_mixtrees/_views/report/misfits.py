"""The plain questions on which the model and the rows differ, in the page's words."""

from typing import NamedTuple

from ..._fitted.checking import FEWEST_ROWS, Misfit, Statement
from ..words import LEAST_COUNT, percent
from .subject import Subject

MAX_MISFITS = 5


class MisfitRow(NamedTuple):
    question: str
    model: str
    observed: str


class Misfits(NamedTuple):
    summary: str
    differences: list[MisfitRow]
    caveat: str
    fewest_rows: int = FEWEST_ROWS


def _observed(misfit: Misfit) -> str:
    hits, rows = round(misfit.observed * misfit.rows), round(misfit.rows)
    if 0 < hits < LEAST_COUNT:
        return f"under {LEAST_COUNT} of {rows:,}"
    if 0 < rows - hits < LEAST_COUNT:
        return f"over {rows - LEAST_COUNT:,} of {rows:,}"
    return f"{hits:,} of {rows:,} ({percent(misfit.observed)})"


def _difference(subject: Subject, misfit: Misfit) -> MisfitRow:
    def words(statement: Statement) -> str:
        variable = subject.variables[statement.column]
        return variable.finding(variable.place_of_bin(statement.state))

    when = ", when " * bool(misfit.conditions) + " and ".join(map(words, misfit.conditions))
    return MisfitRow(words(misfit.event) + when, percent(misfit.model), _observed(misfit))


def misfits_of(subject: Subject) -> Misfits | None:
    check = subject.study.check if subject.study else None
    if check is None:
        return None
    differences = [_difference(subject, misfit) for misfit in check.misfits[:MAX_MISFITS]]
    if not differences:
        return Misfits(f"{check.verdict} {check.caveat}".strip(), [], check.caveat)
    question, model, observed = differences[0]
    summary = (
        f"{check.verdict} The clearest case is whether {question}: it says {model}, and the rows "
        f"have {observed}."
    )
    return Misfits(summary, differences, check.caveat)
