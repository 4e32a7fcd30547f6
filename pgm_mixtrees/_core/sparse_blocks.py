"""Blocks of complete binary rows, in which the work goes with the ones and not with the cells."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from .blocks import Block
from .counts import Layout
from .model import Mixture
from .sparse_counts import SparseCounts, binary_families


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
