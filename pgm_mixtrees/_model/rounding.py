"""Tables rounded to whole steps of their logarithms, which take a few bits a cell to store.

An ensemble has millions of cells, none known to within a hundredth of itself. Its fit ends by
rounding them, so that files and reports hold the very model that answers, at a tenth of the size.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .forests import Forests
from .mixture import Mixture

STEPS_PER_HALVING = 64  # so a cell moves by at most 0.55%
MOST_STEPS = 2**15 - 1


class Packed(NamedTuple):
    """`unpacked` is the definition of this form."""

    differences: np.ndarray  # (2, cells) uint8: the low bytes, and the high bytes
    positions: np.ndarray  # of the cells that are not rounded, such as a classifier's priors
    values: np.ndarray  # of those cells


def _steps(mixture: Mixture) -> np.ndarray:
    """How many steps each cell lies below the largest in its row of the table."""
    largest = mixture.forests.line_sums(mixture.tables, np.maximum)
    ratios = np.maximum(mixture.tables / largest, 2.0 ** -(MOST_STEPS // STEPS_PER_HALVING))
    return np.rint(-STEPS_PER_HALVING * np.log2(ratios)).astype(np.int16)


def _tables(forests: Forests, steps: np.ndarray) -> np.ndarray:
    return forests.normalise(np.exp2(steps / -STEPS_PER_HALVING))


def _each_table(forests: Forests, cells: np.ndarray) -> list[np.ndarray]:
    """Views of the tables that have a parent."""
    return [forests.table(cells, k, v) for k, v in np.argwhere(forests.parents >= 0).tolist()]


def rounded(mixture: Mixture) -> Mixture:
    """The mixture with rounded tables. An empty cell gets about 1e-154."""
    return replace(mixture, tables=_tables(mixture.forests, _steps(mixture)))


def packed(mixture: Mixture) -> Packed | None:
    """The tables in a form that deflates well, or None if most cells are not rounded."""
    steps = _steps(mixture)
    positions = np.flatnonzero(_tables(mixture.forests, steps) != mixture.tables)
    if 2 * len(positions) > len(steps):
        return None
    for table in _each_table(mixture.forests, steps):
        table[1:] = np.diff(table, axis=0)
    differences = np.diff(steps, prepend=np.int16(0))  # overflow wraps, here and in `unpacked`
    unsigned = ((differences << 1) ^ (differences >> 15)).astype("<u2")
    planes = unsigned.view(np.uint8).reshape(-1, 2).T.copy()
    return Packed(planes, positions, mixture.tables[positions])


def unpacked(forests: Forests, stored: Packed) -> np.ndarray:
    """The flat tables."""
    low, high = stored.differences.astype(np.uint16)
    unsigned = low | (high << 8)  # 0, 1, 2, 3, … stand for 0, -1, 1, -2, …
    steps = ((unsigned >> 1) ^ -(unsigned & 1)).view(np.int16).cumsum(dtype=np.int16)
    for table in _each_table(forests, steps):
        table.cumsum(axis=0, out=table, dtype=np.int16)
    tables = _tables(forests, steps)
    tables[stored.positions] = stored.values
    return tables
