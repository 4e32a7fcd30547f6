"""Counts of pairs of sparse binary columns, held as the weighted rows that they come from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .._kernels.information import NOISE
from .._kernels.sparse_spanning import boruvka, mark_with_parent
from .counts import Layout, PairCounts
from .edges import EdgeRule
from .model import Forests
from .threads import thread_count, thread_map


def with_parent(ones: sparse.csr_array, parents: np.ndarray) -> sparse.csr_array:
    """The ones whose parent is a one too."""
    marks = np.empty(ones.nnz)
    mark_with_parent(ones.indptr, ones.indices, parents, marks)
    return sparse.csr_array((marks, ones.indices, ones.indptr), ones.shape)


def binary_families(
    ones: sparse.csr_array, forests: Forests, k: int, weights: np.ndarray
) -> np.ndarray:
    """Forest k's counts, (cells, sets), under some sets of row weights, (rows, sets).

    Cells with a zero in them come from subtraction, which leaves noise.
    """
    parents = forests.parents[k]
    own = ones.T @ weights
    both = with_parent(ones, parents).T @ weights if parents.max() >= 0 else np.zeros_like(own)
    above = np.where(parents[:, None] >= 0, own[parents], 0.0)
    total = np.array([column.sum() for column in weights.T])  # pairwise, unlike sum(axis=0)
    cells = np.stack([total - own - above + both, own - both, above - both, both], axis=1)
    wide, tall = forests.arities == 2, forests.heights[k] == 2
    return cells[np.stack([np.ones_like(wide), wide, tall, wide & tall], axis=1)]


def _in_threads(function: Callable[[np.ndarray], None], items: np.ndarray) -> None:
    count = min(thread_count(), 1 + len(items) // 1024)
    list(thread_map(function, [items[i::count].copy() for i in range(count)]))


@dataclass(eq=False)
class SparseCounts:
    """Stands in for `PairCounts`. Pairs are counted on demand, so memory goes with the ones."""

    arities: np.ndarray
    ones: sparse.csr_array
    weights: np.ndarray  # (K, rows)

    @property
    def totals(self) -> np.ndarray:
        return self.weights.sum(axis=1)

    def __iadd__(self, other: SparseCounts) -> SparseCounts:
        more = np.broadcast_to(other.weights, (len(self.weights), other.weights.shape[1]))
        if other.ones is self.ones:
            self.weights = self.weights + more
        else:
            self.ones = sparse.vstack([self.ones, other.ones], format="csr")
            self.weights = np.hstack([self.weights, more])
        return self

    def scaled_to(self, total: float) -> SparseCounts:
        return replace(self, weights=self.weights * (total / self.totals[0]))

    def best_parents(self, rule: EdgeRule, imaginary: float) -> np.ndarray:
        """(K, d): the best forest of each component."""
        parents = np.empty((len(self.weights), len(self.arities)), np.int32)
        for k, weights in enumerate(self.weights):
            rows = np.flatnonzero(weights)
            parents[k] = boruvka(
                self.ones if len(rows) == len(weights) else self.ones[rows],
                weights[rows],
                self.arities,
                imaginary=imaginary,
                penalty=float(rule.cost(1.0)) if rule.penalises else None,
                required=rule.required,
                forbidden=rule.forbidden,
                root=rule.root,
                spread=_in_threads,
            )
        return parents

    def families(self, forests: Forests) -> np.ndarray:
        """The counts of the tables of `forests`. The counts of one component serve for all."""
        tables = []
        for k in range(len(forests)):
            weights = self.weights[k % len(self.weights)]
            cells = binary_families(self.ones, forests, k, weights[:, None])[:, 0]
            tables.append(np.where(cells > NOISE * weights.sum(), cells, 0.0))
        return np.concatenate(tables)

    def dense(self) -> PairCounts:
        """The table of all pairs, for few enough columns."""
        d = len(self.arities)
        layout = Layout.choose(self.arities, np.zeros(d, bool), np.zeros((d, 0), np.int8))
        upper = ~np.tri(d, k=-1, dtype=bool)
        together = (self.ones.T.multiply(own) @ self.ones for own in self.weights)
        return PairCounts(layout, self.totals, np.array([m.toarray()[upper] for m in together]))
