"""Refusing a table of too many columns before they are read, which would take many seconds."""

from collections.abc import Hashable
from functools import lru_cache

import numpy as np
import pandas as pd

from .._data.kinds import MAX_WHOLE_NUMBERS
from .._io.tables.conventions import Conventions
from .._io.tables.spelling import Cell, number
from .._limits import MAX_INDICATORS

_CACHED_CELLS = 4096


def check_width(cells: pd.DataFrame, conventions: Conventions, bins_by_class: bool) -> None:
    """Refuse more columns with at least two states than the table of all pairs has room for.

    A column of doubtful states is not counted; the estimator checks the exact number later.
    """
    if cells.shape[1] <= MAX_INDICATORS:
        return

    @lru_cache(_CACHED_CELLS)
    def meaning(cell: Cell) -> Hashable:
        if pd.isna(cell) or conventions.is_missing(cell):
            return None
        found = number(cell, ".")
        return conventions.text(cell) if found is None else found

    def varies(column: np.ndarray) -> bool:
        distinct, values = set(column), set()
        for cell in distinct:
            if (value := meaning(cell)) is not None:
                values.add(value)
            if len(values) > 1 and not bins_by_class:
                break
        # Many labels may be an identifier, and a class may leave numbers in one bin.
        if len(distinct) > MAX_WHOLE_NUMBERS:
            may_vanish = bins_by_class or any(isinstance(value, str) for value in values)
        else:
            may_vanish = bins_by_class and any(isinstance(value, float) for value in values)
        return len(values) > 1 and not may_vanish

    n_varying = sum(map(varies, cells.to_numpy(object).T))
    if n_varying > MAX_INDICATORS:
        raise ValueError(
            f"At least {n_varying:,} columns have two or more states, past the limit for counting "
            f"all pairs ({MAX_INDICATORS:,} states in total, not counting each column's first). "
            "Leave out columns with --drop. With a --target, --model naive-bayes has no such limit."
        )
