"""Blocks of complete binary rows, in which the work goes with the ones and not with the cells."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from .blocks import Block
from .counts import Layout
from .model import Mixture
from .sparse_counts import SparseCounts, binary_families, with_parent
from .threads import thread_map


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

    def take(self, rows: np.ndarray) -> Block:
        some = self._with_rows(rows)
        return self.of_ones(
            self.ones[rows], self.arities, weights=some.weights, classes=some.classes
        )

    def scores(self, mixture: Mixture) -> np.ndarray:
        """The score of a row of zeros, and what each one, and each one under a one, changes."""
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
            as_parent = [np.bincount(parents + 1, own, d + 1)[1:] for own in (t10 - t00).T]
            total = t00.sum(axis=0) + self.ones @ (t01 - t00 + np.transpose(as_parent))
            if parents.max() >= 0:
                total += with_parent(self.ones, parents) @ (t11 - t10 - t01 + t00)
            return np.where((total[:, 1:] > 0.5).any(axis=1), -np.inf, total[:, 0])

        return np.array(list(thread_map(score, range(len(mixture)))))

    def families(self, mixture: Mixture, weights: np.ndarray) -> np.ndarray:
        def count(k: int) -> np.ndarray:
            # Counting rows beside their weights tells an empty cell from a very light one.
            own = weights[k].astype(np.float64)
            sets = np.stack([own, own > 0], axis=1)
            cells, rows = binary_families(self.ones, mixture.forests, k, sets).T
            return np.where(rows > 0, np.maximum(cells, own.min(where=own > 0, initial=np.inf)), 0)

        return np.concatenate(list(thread_map(count, range(len(weights)))))

    def pairs(self, layout: Layout | None, weights: np.ndarray) -> SparseCounts:
        return SparseCounts(self.arities, self.ones, weights.astype(np.float64))
