"""Blocks of complete binary rows, in which the work goes with the ones and not with the cells."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.sparse_spanning import mark_with_parent
from .._model.forests import Forests
from .._model.mixture import Mixture
from .._threads import thread_map
from .blocks import Block


def with_parent(ones: sparse.csr_array, parents: np.ndarray) -> sparse.csr_array:
    """Keep the ones of a 0/1 matrix whose parent column has a one in the same row."""
    marks = np.empty(ones.nnz)
    mark_with_parent(ones.indptr, ones.indices, parents, marks)
    return sparse.csr_array((marks, ones.indices, ones.indptr), ones.shape)


def binary_table_counts(
    ones: sparse.csr_array, forests: Forests, k: int, weights: np.ndarray
) -> np.ndarray:
    """Forest k's counts, (cells, sets), under some sets of row weights, (rows, sets).

    Cells with a zero in them come from subtraction, which leaves noise.
    """
    parents = forests.parents[k]
    alone = ones.T @ weights
    both = with_parent(ones, parents).T @ weights if parents.max() >= 0 else np.zeros_like(alone)
    above = np.where(parents[:, None] >= 0, alone[parents], 0.0)
    total = np.array([column.sum() for column in weights.T])  # pairwise, unlike sum(axis=0)
    cells = np.stack([total - alone - above + both, alone - both, above - both, both], axis=1)
    wide, tall = forests.arities == 2, forests.heights[k] == 2
    return cells[np.stack([np.ones_like(wide), wide, tall, wide & tall], axis=1)]


@dataclass(frozen=True, eq=False)
class SparseBlock(Block):
    """Complete binary rows, held as their ones. A constant column has none."""

    ones: sparse.csr_array = field(kw_only=True)
    arities: np.ndarray = field(kw_only=True)

    @classmethod
    def of_ones(cls, ones: sparse.csr_array, arities: np.ndarray, **others: Any) -> SparseBlock:
        def load() -> np.ndarray:
            return ones.astype(np.int8).T.toarray(order="C")

        return cls(load, ones.shape[0], ones=ones, arities=arities, **others)

    def row_hashes(self, multipliers: np.ndarray) -> np.ndarray:
        return self.ones.astype(np.uint64) @ multipliers

    def take(self, rows: np.ndarray) -> Block:
        some = self._with_rows(rows)
        return self.of_ones(
            self.ones[rows], self.arities, weights=some.weights, classes=some.classes
        )

    def scores(self, mixture: Mixture) -> np.ndarray:
        """log P_k(row): that of all zeros, plus a term for each 1 and each edge between 1s."""
        forests, d = mixture.forests, len(self.arities)
        terms, barred = mixture.logs[:, None], np.isneginf(mixture.logs)
        if barred.any():  # impossible cells are counted apart, because -inf does not subtract
            terms = np.stack([np.where(barred, 0.0, mixture.logs), barred], axis=1)

        def score(k: int) -> np.ndarray:
            parents = forests.parents[k]
            across, down = self.arities - 1, (forests.heights[k] - 1) * self.arities
            t00, t01, t10, t11 = (
                terms[forests.offsets[k] + step] for step in (0, across, down, down + across)
            )
            as_parent = [np.bincount(parents + 1, change, d + 1)[1:] for change in (t10 - t00).T]
            total = t00.sum(axis=0) + self.ones @ (t01 - t00 + np.transpose(as_parent))
            if parents.max() >= 0:
                total += with_parent(self.ones, parents) @ (t11 - t10 - t01 + t00)
            return np.where((total[:, 1:] > 0.5).any(axis=1), -np.inf, total[:, 0])

        return np.array(list(thread_map(score, range(len(mixture)))))

    def table_counts(self, mixture: Mixture, weights: np.ndarray) -> np.ndarray:
        return self.observed_counts(mixture.forests, weights)

    def observed_counts(self, forests: Forests, weights: np.ndarray) -> np.ndarray:
        def count(k: int) -> np.ndarray:
            # Counting rows beside their weights tells an empty cell from a very light one.
            row_weights = weights[k].astype(np.float64)
            counted = row_weights != 0
            sets = np.stack([row_weights, counted], axis=1)
            cells, rows = binary_table_counts(self.ones, forests, k, sets).T
            lightest = row_weights.min(where=counted, initial=np.inf)
            if lightest > 0:  # a gradient has weights of both signs
                cells = np.maximum(cells, lightest)
            return np.where(rows > 0, cells, 0)

        return np.concatenate(list(thread_map(count, range(len(weights)))))
