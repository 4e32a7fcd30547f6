"""The one splitter: folds of rows, and samples of them.

A row's fold goes by its position in the table, and so not by how the table is stored.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from .._data.blocks import Block
from .._data.rows import Rows

N_FOLDS = 5


def _uniform(seed: int, numbers: np.ndarray) -> np.ndarray:
    """A uniform variate for each number, whichever block it is in. The mixing is SplitMix64's."""
    bits = (numbers.astype(np.uint64) + np.uint64(seed % 2**63)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(11)) + 0.5) / 2.0**53


def _scrambled(seed: int, purpose: int) -> int:
    return int(np.random.default_rng([seed, purpose]).integers(2**62))


class Folds(NamedTuple):
    """A random partition of rows. With classes it is stratified, and holds out no class whole."""

    n_folds: int
    seed: int
    are_counts: bool  # whether a weight stands for so many rows, which go to folds one by one

    @classmethod
    def of(cls, odd_weights: np.ndarray, n_folds: int, seed: int) -> Folds:
        """In a table of counts, a row that was held out whole would never be met in fitting."""
        fractions, repeats = odd_weights
        return cls(n_folds, _scrambled(seed, 0), bool(repeats and not fractions))

    def held_out(
        self, number: int, weights: np.ndarray, classes: np.ndarray | None, first_row: int = 0
    ) -> np.ndarray:
        """The weight of each row in the fold of that `number`."""
        positions = first_row + np.arange(len(weights))
        if classes is None:
            return self._share(number, weights, positions)
        class_by_class = positions[np.argsort(np.argsort(classes, kind="stable"))]
        held = self._share(number, weights, class_by_class)
        return held * (np.bincount(classes, weights - held)[classes] > 0)

    def _share(self, number: int, weights: np.ndarray, positions: np.ndarray) -> np.ndarray:
        if self.are_counts:
            for fold in range(number + 1):
                chances = _uniform(self.seed + fold * 2**40, positions)
                drawn = binom.ppf(chances, weights, 1 / (self.n_folds - fold))
                weights = weights - drawn
            return drawn
        # Each fold gets one of every few consecutive rows, so its share is exact in a small table.
        run, place = np.divmod(positions, self.n_folds)
        shift = (_uniform(self.seed, run) * self.n_folds).astype(np.int64)
        return weights * ((place - shift) % self.n_folds == number)


def odd_weights(weights: np.ndarray | None) -> np.ndarray:
    """How many are not whole, and how many are above 1."""
    weights = np.ones(0) if weights is None else weights
    return np.array([((weights % 1 != 0) | (weights >= 2**53)).sum(), (weights > 1).sum()])


def _odd_weights(block: Block) -> np.ndarray:
    return odd_weights(block.weights)


def _side(folds: Folds, number: int, is_held_out: bool, first_row: int, block: Block) -> Block:
    weights = block.weighted(np.ones(block.n_rows))
    held = folds.held_out(number, weights, block.classes, first_row)
    kept = held if is_held_out else weights - held
    return (replace(block, weights=kept) if folds.are_counts else block).take(np.flatnonzero(kept))


def split(rows: Rows, number: int, seed: int, n_folds: int = N_FOLDS) -> tuple[Rows, Rows]:
    """The rows outside and inside the fold of that `number`."""
    odd = np.zeros(2) if rows.least_weight == np.inf else rows.parts.sum(_odd_weights)
    side = partial(_side, Folds.of(odd, n_folds, seed), number)
    train, held = (
        rows.with_parts(rows.parts.map_numbered(partial(side, x))) for x in (False, True)
    )
    return train, held


def enough_folds(rows: Rows, n_held_out: int, seed: int) -> list[tuple[Rows, Rows]]:
    """The first folds, as many as hold out so many rows, without any that has an empty side."""
    n_folds = min(N_FOLDS, math.ceil(n_held_out * N_FOLDS / rows.n_rows))
    folds = (split(rows, number, seed) for number in range(n_folds))
    return [(train, held) for train, held in folds if train.n_rows and held.n_rows]


def hold_out(rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
    """Rows to fit and rows to hold out. A table too small to split serves as both."""
    train, held = split(rows, 0, seed, round(1 / share))
    return (train, held) if train.n_rows and held.n_rows else (rows, rows)


def _some(seed: int, share: float, start: int, block: Block) -> Block:
    return block.take(np.flatnonzero(_uniform(seed, start + np.arange(block.n_rows)) < share))


def sample_of(rows: Rows, size: int, seed: int) -> Rows:
    """About `size` of the rows, or all if they are not many more."""
    if rows.n_rows <= 1.5 * size:
        return rows
    some = partial(_some, _scrambled(seed, 1), size / rows.n_rows)
    return rows.with_parts(rows.parts.map_numbered(some)).gathered()
