"""Counts of pairs of sparse binary columns, held as the weighted rows that they come from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..._data.sparse_blocks import SparseBlock, binary_table_counts
from ..._kernels.information import NOISE
from ..._kernels.sparse_spanning import boruvka
from ..._model.forests import Forests
from ..._threads import thread_count, thread_map
from ..trees.edges import EdgeRule
from ..weighting import WeightedBlock
from .counts import Indicators, PairCounts


def _in_threads(function: Callable[[np.ndarray], None], items: np.ndarray) -> None:
    count = min(thread_count(), 1 + len(items) // 1024)
    list(thread_map(function, [items[i::count].copy() for i in range(count)]))


class SparseCounter:
    """The `PairCounter` of sparse blocks."""

    batch_size = 1  # each forest is found by itself

    def count(self, weighted: WeightedBlock) -> SparseCounts:
        block = weighted.block
        assert isinstance(block, SparseBlock)
        return SparseCounts(block.arities, block.ones, weighted.weights.astype(np.float64))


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

    def using_incomplete_pairs(self) -> SparseCounts:
        return self  # there are none

    def best_parents(
        self, rule: EdgeRule, uniform: float, prior: SparseCounts | None
    ) -> np.ndarray:
        """(K, d): the best forest of each component."""
        if prior is not None:
            smoothed = replace(self)
            smoothed += prior
            return smoothed.best_parents(rule, uniform, None)
        parents = np.empty((len(self.weights), len(self.arities)), np.int32)
        for k, weights in enumerate(self.weights):
            rows = np.flatnonzero(weights)
            parents[k] = boruvka(
                self.ones if len(rows) == len(weights) else self.ones[rows],
                weights[rows],
                self.arities,
                pseudocounts=uniform,
                penalty=float(rule.cost(1.0)) if rule.penalises else None,
                required=rule.required,
                forbidden=rule.forbidden,
                root=rule.root,
                spread=_in_threads,
            )
        return parents

    def table_counts(self, forests: Forests) -> np.ndarray:
        """The counts of the tables of `forests`. The counts of one component serve for all."""
        tables = []
        for k in range(len(forests)):
            weights = self.weights[k % len(self.weights)]
            cells = binary_table_counts(self.ones, forests, k, weights[:, None])[:, 0]
            tables.append(np.where(cells > NOISE * weights.sum(), cells, 0.0))
        return np.concatenate(tables)

    def dense(self) -> PairCounts:
        """The table of all pairs, for few enough columns. It holds none of the rows."""
        d = len(self.arities)
        indicators = Indicators.choose(self.arities, np.zeros(d, bool), np.zeros((d, 0), np.int8))
        upper = ~np.tri(d, k=-1, dtype=bool)
        together = (self.ones.T.multiply(line) @ self.ones for line in self.weights)
        return PairCounts(indicators, self.totals, np.array([m.toarray()[upper] for m in together]))
