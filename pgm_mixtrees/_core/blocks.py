"""Blocks of coded rows, and the three things that a block can do.

It scores its rows under each component, counts the tables of given forests, and counts all pairs.
Weights have shape (K, rows); boolean weights say that a row counts once or not at all.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .._kernels import counting
from .._kernels.intrinsics import LANES
from .._kernels.lookup import sweep
from .._kernels.transposing import transposed
from .counts import Layout, PairCounts
from .messages import pass_messages
from .model import Forests, Mixture
from .threads import thread_map


def _sweep(
    codes: np.ndarray, forests: Forests, by_cell: np.ndarray, by_row: np.ndarray, count: bool
) -> None:
    table = np.empty(max(1024, forests.sizes.max()))
    index = np.empty(codes.shape[1], np.uint16 if len(table) <= 2**16 else np.uint32)
    sweep(codes, *forests.arrays, table, index, by_cell, by_row, count)


def _bits(codes: np.ndarray, columns: np.ndarray, states: np.ndarray) -> np.ndarray:
    packed = np.zeros((len(columns), -(-codes.shape[1] // 64) * 8), np.uint8)
    counting.pack_bits(codes, columns, states, packed)
    return packed.view(np.uint64)


@dataclass(frozen=True, eq=False)
class Block:
    """Rows whose codes, of shape (d, rows), are produced on demand. Negative codes are missing."""

    load: Callable[[], np.ndarray]  # may give a view
    n_rows: int
    weights: np.ndarray | None = None
    classes: np.ndarray | None = None
    keep: bool = False  # whether the table is small enough to keep what is derived from it
    _kept: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, codes: np.ndarray, **others: Any) -> Block:
        return cls(partial(np.asarray, codes), codes.shape[1], **others)

    def _derived(self, key: Any, derive: Callable[[], Any]) -> Any:
        if not self.keep:
            return derive()
        if key not in self._kept:
            self._kept[key] = derive()
        return self._kept[key]

    @property
    def codes(self) -> np.ndarray:
        return self._derived("codes", lambda: np.ascontiguousarray(self.load()))

    def head(self, count: int) -> np.ndarray:
        """The codes of the first few rows."""
        return self.take(np.arange(min(count, self.n_rows))).codes

    def _with_rows(self, rows: np.ndarray, **changes: Any) -> Block:
        weights, classes = (None if a is None else a[rows] for a in (self.weights, self.classes))
        return replace(self, n_rows=len(rows), weights=weights, classes=classes, **changes)

    def take(self, rows: np.ndarray) -> Block:
        return self._with_rows(rows, load=lambda: self.codes.take(rows, axis=1))

    def with_classes_last(self) -> Block:
        """The class as one more column."""

        def load() -> np.ndarray:
            return np.concatenate([self.codes, np.atleast_2d(np.asarray(self.classes))])

        return Block(load, self.n_rows, self.weights, None, self.keep)

    def _incomplete(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows with missing cells, and those rows."""

        def find() -> tuple[np.ndarray, np.ndarray]:
            positions = np.flatnonzero(codes.min(axis=0) < 0)
            return positions, transposed(codes)[positions] if len(positions) else codes.T[:0]

        return self._derived("incomplete", find)

    def scores(self, mixture: Mixture) -> np.ndarray:
        """(K, rows): log P_k(row), with missing cells summed out."""
        codes, scores = self.codes, np.zeros((len(mixture), self.n_rows))
        positions, rows = self._incomplete(codes)
        if len(positions) < self.n_rows:
            codes = np.maximum(codes, 0) if len(positions) else codes  # those scores are replaced
            _sweep(codes, mixture.forests, mixture.logs, scores, False)
        if len(positions):
            scores[:, positions] = pass_messages(mixture, rows).scores
        return scores

    def families(self, mixture: Mixture, weights: np.ndarray) -> np.ndarray:
        """The counts of the mixture's tables; where cells are missing, their exact expectation."""
        codes, counts = self.codes, np.zeros(len(mixture.tables))
        weights = weights.astype(np.float64)
        positions, rows = self._incomplete(codes)
        if len(positions):
            counts = pass_messages(mixture, rows, weights[:, positions]).counts
            codes, weights[:, positions] = np.maximum(codes, 0), 0.0
        if len(positions) < self.n_rows:
            _sweep(codes, mixture.forests, counts, weights, True)
        return counts

    def pairs(self, layout: Layout, weights: np.ndarray) -> Any:
        """The counts of all pairs, by the kernel that should be quickest."""
        indicators, size = (layout.columns, layout.states), len(layout.columns)
        out = np.empty((len(weights), layout.n_pairs))
        # Nanoseconds per row, as measured; only their ratios matter.
        occurring = 0.7 * layout.per_row**2 * (1.5 if size <= 256 else 3) + 10 * layout.per_row
        by_lists = -(-len(weights) // LANES) * occurring + (0 if self.keep else size)
        by_bits = len(weights) * (layout.n_pairs / 200 + size / 20)
        by_products = np.count_nonzero(weights) / max(self.n_rows, 1) * size * (size / 30 + 3)
        if weights.dtype == bool and by_bits < min(by_lists + size, by_products):
            bits = _bits(self.codes, *indicators)
            everyone = np.arange(len(weights)), np.ones(len(weights), np.int8)
            for k, mask in enumerate(_bits(np.ascontiguousarray(weights, np.int8), *everyone)):
                counting.count_bits(bits if weights[k].all() else bits & mask, out[k])
        elif by_products < by_lists:
            codes = self.codes
            for k, own in enumerate(weights):
                counting.count_products(codes, *indicators, own.astype(np.float64), out[k])
        else:
            lists = self._derived(layout, lambda: counting.list_indicators(self.codes, *indicators))

            def count(some: slice) -> None:
                counting.count_lists(lists, weights[some], out[some])

            list(thread_map(count, [slice(k, k + LANES) for k in range(0, len(weights), LANES)]))
        return PairCounts(layout, weights.sum(axis=1, dtype=np.float64), out)
