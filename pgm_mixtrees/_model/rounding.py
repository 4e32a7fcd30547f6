"""Tables rounded to whole steps of their logarithms, which take a few bits a cell to store.

An ensemble has millions of cells, none with a relative error below 1%. Its fit ends by
rounding them, so that files and reports hold the very model that answers, at a tenth of the size.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .forests import Forests
from .mixture import Mixture

STEPS_PER_HALVING = 64  # so a cell moves by at most 0.55%
MOST_STEPS = 2**15 - 1
COMPARED_TABLES = 16  # earlier ones of its edge, among which a table finds the most alike
REFERENCE_COST = 4.0  # of naming one, in the unit of `_cost`


class Packed(NamedTuple):
    """The compressible form of rounded CPTs, which `unpacked` decodes."""

    differences: np.ndarray  # (2, cells) uint8: the low bytes, and the high bytes
    references: np.ndarray  # (K, d): how many trees back is the table that is subtracted, or 0
    positions: np.ndarray  # of the cells that are not rounded, such as a classifier's priors
    values: np.ndarray  # of those cells


def _steps(mixture: Mixture) -> np.ndarray:
    """How many steps each cell lies below the largest in its row of the table."""
    largest = mixture.forests.row_sums(mixture.tables, np.maximum)
    ratios = np.maximum(mixture.tables / largest, 2.0 ** -(MOST_STEPS // STEPS_PER_HALVING))
    return np.rint(-STEPS_PER_HALVING * np.log2(ratios)).astype(np.int16)


def _tables(forests: Forests, steps: np.ndarray) -> np.ndarray:
    return forests.normalise(np.exp2(steps / -STEPS_PER_HALVING))


def _by_edge(forests: Forests) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """Group the CPTs by edge. Yield its trees, its child, and the positions of their cells."""
    for v, parents in enumerate(forests.parents.T):
        for u in np.unique(parents):
            trees = np.flatnonzero(parents == u)
            within = np.arange(forests.sizes[trees[0], v]).reshape(-1, forests.arities[v])
            yield trees, v, forests.offsets[trees, v][:, None, None] + within


def _cost(tables: np.ndarray) -> np.ndarray:
    """Estimate the bits that it takes to store each table."""
    return np.log2(1 + np.abs(tables.astype(np.float32))).sum(axis=(1, 2))


def _most_alike(tables: np.ndarray) -> np.ndarray:
    """For each table, how many places before it is the best one to subtract, or 0 for none."""
    costs = np.full((min(len(tables), COMPARED_TABLES + 1), len(tables)), np.inf)
    costs[0] = _cost(tables)
    for lag in range(1, len(costs)):
        costs[lag, lag:] = _cost(tables[lag:] - tables[:-lag]) + REFERENCE_COST
    return costs.argmin(axis=0)


def rounded(mixture: Mixture) -> Mixture:
    """The mixture with rounded tables. An empty cell gets about 1e-154."""
    return replace(mixture, tables=_tables(mixture.forests, _steps(mixture)))


def packed(mixture: Mixture) -> Packed | None:
    """The tables in a form that deflates well, or None if most cells are not rounded.

    Differences along both axes leave a table's log odds ratios, which the trees of an ensemble
    largely share. So those of an earlier table of the same edge are subtracted too.
    """
    steps = _steps(mixture)
    positions = np.flatnonzero(_tables(mixture.forests, steps) != mixture.tables)
    if 2 * len(positions) > len(steps):
        return None
    differences = np.empty_like(steps)
    references = np.zeros(mixture.forests.parents.shape, np.int32)
    for trees, v, cells in _by_edge(mixture.forests):
        zero = np.int16(0)  # overflow wraps, here and in `unpacked`
        tables = np.diff(np.diff(steps[cells], axis=1, prepend=zero), axis=2, prepend=zero)
        lags = _most_alike(tables)
        earlier = np.arange(len(trees)) - lags
        differences[cells] = tables - tables[earlier] * (lags > 0)[:, None, None]
        references[trees, v] = trees - trees[earlier]
    unsigned = ((differences << 1) ^ (differences >> 15)).astype("<u2")
    planes = unsigned.view(np.uint8).reshape(-1, 2).T.copy()
    return Packed(planes, references, positions, mixture.tables[positions])


def unpacked(forests: Forests, stored: Packed) -> np.ndarray:
    """Decode the CPTs of `forests` into one flat array."""
    low, high = stored.differences.astype(np.uint16)
    unsigned = low | (high << 8)  # 0, 1, 2, 3, … stand for 0, -1, 1, -2, …
    steps = ((unsigned >> 1) ^ -(unsigned & 1)).view(np.int16)
    offsets, nodes = forests.offsets, np.arange(len(forests.arities))
    for k, lags in enumerate(stored.references):
        shifts = np.repeat(offsets[k] - offsets[k - lags, nodes], forests.sizes[k])
        cells = np.flatnonzero(shifts)
        steps[offsets[k, 0] + cells] += steps[offsets[k, 0] + cells - shifts[cells]]
    for _, _, cells in _by_edge(forests):
        steps[cells] = steps[cells].cumsum(axis=1, dtype=np.int16).cumsum(axis=2, dtype=np.int16)
    tables = _tables(forests, steps)
    tables[stored.positions] = stored.values
    return tables
