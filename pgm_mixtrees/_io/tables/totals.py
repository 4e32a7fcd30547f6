"""Telling a last row of totals from a row of data, by its label and its sums."""

import math
import re

import numpy as np
import pandas as pd

from .amounts import without_units
from .spelling import MARKS, Cell, number, spell, tidy

TOTAL = re.compile(
    r"(?:grand |overall )?(?:totals?|sum|totaa?le?|summe|somme|suma|gesamt\w*"
    r"|итого|合计|合計)\b.*|all",
    re.IGNORECASE,
)
# A sum of fewer numbers than this may be chance, in a row with a label and in one without.
_LEAST_TERMS, _LEAST_TERMS_UNLABELLED = 2, 5


def _numbers(cells: list[Cell], mark: str) -> np.ndarray:
    return np.array([number(cell, mark) for cell in without_units(cells)], float)


def _rounding(total: Cell, mark: str, n_terms: int) -> float:
    """How far from the sum of the cells a total may be, since each is shown rounded."""
    fraction = re.search(rf"[{mark}](\d+)", spell(total))
    return math.sqrt(n_terms) * 10.0 ** -len(fraction[1]) if fraction else 0.0


def _summary(column: np.ndarray, least_terms: int) -> str | None:
    """What the last cell is to those above: "sum", "average", "other", or None if no number."""
    found = None
    for mark in MARKS:
        (total,) = _numbers([column[-1]], mark)
        if not math.isfinite(total):
            continue
        codes, cells = pd.factorize(column[:-1])
        terms = np.append(_numbers(cells.tolist(), mark), np.nan)[codes]
        terms = terms[np.isfinite(terms)]
        slack = _rounding(column[-1], mark, len(terms))
        is_sum = math.isclose(terms.sum(), total, abs_tol=slack)
        is_inside = len(terms) > 0 and terms.min() <= total <= terms.max()
        is_telling = least_terms == _LEAST_TERMS or not is_inside
        if is_sum and np.count_nonzero(terms) >= least_terms and is_telling:
            return "sum"
        found = "average" if is_inside or is_sum else found or "other"
    return found


def ends_in_totals(grid: np.ndarray) -> bool:
    """Whether the last row holds the sums of its columns, and is called a total or nothing.

    Beside the label and a sum, a number within its column's range passes for an average.
    """
    texts = [tidy(spell(cell)) for cell in grid[-1]]
    first = next(filter(None, texts), "")
    if TOTAL.fullmatch(first):
        found = {_summary(column, _LEAST_TERMS) for column in grid.T}
        return "sum" in found and "other" not in found
    if texts[0] or not first:
        return False
    filled = (column for column, text in zip(grid.T, texts) if text)
    return all(_summary(column, _LEAST_TERMS_UNLABELLED) == "sum" for column in filled)
