"""Blocks of coded rows, dense or sparse, and the three things that a block can do.

It scores its rows under each component, counts the tables of given forests, and counts all pairs.
Weights have shape (K, rows); boolean weights say that a row counts once or not at all.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels import counting
from .._kernels.intrinsics import LANES
from .._kernels.lookup import sweep
from .._kernels.transposing import transposed
from .counts import Layout, PairCounts
from .messages import pass_messages
from .model import Forests, Mixture
from .sparse_counts import SparseCounts, binary_families
from .threads import spans, thread_map


def _sweep(
    codes: np.ndarray, forests: Forests, by_cell: np.ndarray, by_row: np.ndarray, count: bool
) -> None:
    table = np.empty(max(256, forests.sizes.max()))
    sweep(codes, *forests.arrays, table, by_cell, by_row, count)


def _bits(codes: np.ndarray, columns: np.ndarray, states: np.ndarray) -> np.ndarray:
    packed = np.zeros((len(columns), -(-codes.shape[1] // 64) * 8), np.uint8)
    counting.pack_bits(codes, columns, states, packed)
    return packed.view(np.uint64)


@dataclass(frozen=True, eq=False)
class Block:
    """Rows whose codes, of shape (d, rows), are produced on demand. Negative codes are missing."""

    load: Callable[[], np.ndarray]
    n_rows: int
    weights: np.ndarray | None = None
    classes: np.ndarray | None = None
    keep: bool = False  # whether the table is small enough to keep what is derived from it
    _kept: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, codes: np.ndarray, **others: Any) -> Block:
        return cls(partial(np.ascontiguousarray, codes), codes.shape[1], **others)

    def _derived(self, key: Any, derive: Callable[[], Any]) -> Any:
        if not self.keep:
            return derive()
        if key not in self._kept:
            self._kept[key] = derive()
        return self._kept[key]

    @property
    def codes(self) -> np.ndarray:
        return self._derived("codes", self.load)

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
            weights[:, positions] = 0.0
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

            list(thread_map(count, spans(len(weights), LANES)))
        return PairCounts(layout, weights.sum(axis=1, dtype=np.float64), out)


@dataclass(frozen=True, eq=False)
class SparseBlock(Block):
    """Complete binary rows, held as their ones. A constant column has none.

    The matrix has one more, empty, column, which stands in as the parent of the roots.
    """

    ones: sparse.csr_array = field(kw_only=True)
    arities: np.ndarray = field(kw_only=True)

    @classmethod
    def of_ones(cls, ones: sparse.csr_array, arities: np.ndarray, **others: Any) -> SparseBlock:
        def load() -> np.ndarray:
            return ones.astype(np.int8)[:, :-1].T.toarray(order="C")

        return cls(load, ones.shape[0], ones=ones, arities=arities, **others)

    def take(self, rows: np.ndarray) -> Block:
        some = self._with_rows(rows)
        return self.of_ones(
            self.ones[rows], self.arities, weights=some.weights, classes=some.classes
        )

    def _with_parent(self, parents: np.ndarray) -> sparse.csr_array:
        """The ones whose parent is a one too."""
        return self.ones.multiply(self.ones[:, np.append(parents, -1)])

    def scores(self, mixture: Mixture) -> np.ndarray:
        forests, d = mixture.forests, len(self.arities)
        scores = np.empty((len(mixture), self.n_rows))
        # Impossible cells are counted apart, because -inf does not subtract.
        barred = np.isneginf(mixture.logs)
        terms = np.stack([np.where(barred, 0.0, mixture.logs), barred], axis=1)
        for k, parents in enumerate(forests.parents):
            across, down = self.arities - 1, (forests.heights[k] - 1) * self.arities
            t00, t01, t10, t11 = (
                terms[forests.offsets[k] + step] for step in (0, across, down, down + across)
            )
            alone, together = np.zeros((2, d + 1, 2))
            alone[:d], together[:d] = t01 - t00, t11 - t10 - t01 + t00
            np.add.at(alone, parents, t10 - t00)
            total = t00.sum(axis=0) + self.ones @ alone + self._with_parent(parents) @ together
            scores[k] = np.where(total[:, 1] > 0.5, -np.inf, total[:, 0])
        return scores

    def families(self, mixture: Mixture, weights: np.ndarray) -> np.ndarray:
        tables = []
        for k, own in enumerate(weights.astype(np.float64)):
            ones, both = own @ self.ones, own @ self._with_parent(mixture.forests.parents[k])
            tables.append(binary_families(mixture.forests, k, own.sum(), ones[:-1], both[:-1]))
        return np.concatenate(tables)

    def pairs(self, layout: Layout | None, weights: np.ndarray) -> SparseCounts:
        together = []
        for own in weights.astype(np.float64):
            rows = np.flatnonzero(own)
            ones = self.ones[rows][:, :-1]
            together.append(ones.T.multiply(own[rows]).tocsr() @ ones)
        return SparseCounts(self.arities, weights.sum(axis=1, dtype=np.float64), together)
