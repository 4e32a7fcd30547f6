"""Counts of only those pairs of binary columns that occur together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._kernels.information import NOISE
from .._kernels.sparse_spanning import boruvka
from .counts import Layout, PairCounts
from .edges import EdgeRule
from .model import Forests


def binary_families(
    forests: Forests, k: int, total: float, ones: np.ndarray, both: np.ndarray
) -> np.ndarray:
    """Forest k's counts, from the weight of each column's ones and of those shared with its parent."""
    above = np.append(ones, 0.0)[forests.parents[k]]
    cells = np.stack([total - ones - above + both, ones - both, above - both, both], axis=1)
    wide, tall = forests.arities == 2, forests.heights[k] == 2
    cells = cells[np.stack([np.ones_like(wide), wide, tall, wide & tall], axis=1)]
    return np.where(cells > NOISE * total, cells, 0.0)


@dataclass(eq=False)
class SparseCounts:
    """Like `PairCounts`, with one symmetric sparse matrix for each component."""

    arities: np.ndarray
    totals: np.ndarray
    together: list[sparse.csr_array]

    def __iadd__(self, other: SparseCounts) -> SparseCounts:
        self.totals += other.totals
        self.together = [
            own + other.together[k % len(other.together)] for k, own in enumerate(self.together)
        ]
        return self

    def scaled_to(self, total: float) -> SparseCounts:
        factor = total / self.totals[0]
        return SparseCounts(self.arities, self.totals * factor, [self.together[0] * factor])

    def best_parents(self, rule: EdgeRule, imaginary: float) -> np.ndarray:
        penalty = float(rule.cost(1.0)) if rule.penalises else None
        parents = []
        for total, together in zip(self.totals, self.together):
            if len(rule.forbidden):
                ends = tuple(np.concatenate([rule.forbidden, rule.forbidden[:, ::-1]]).T)
                marks = np.full(len(ends[0]), -2 * total - 1)  # makes those counts negative
                together = together + sparse.csr_array((marks, ends), together.shape)
            settings = self.arities, imaginary, penalty, rule.required, rule.root
            parents.append(boruvka(together, total, *settings))
        return np.array(parents, np.int32)

    def families(self, forests: Forests) -> np.ndarray:
        tables, nodes = [], np.arange(len(self.arities))
        for k, parents in enumerate(forests.parents):
            own = k % len(self.totals)
            together = self.together[own]
            both = np.where(parents >= 0, together[nodes, np.maximum(parents, 0)], 0.0)
            tables.append(binary_families(forests, k, self.totals[own], together.diagonal(), both))
        return np.concatenate(tables)

    def dense(self) -> PairCounts:
        d = len(self.arities)
        layout = Layout.choose(self.arities, np.zeros(d, bool), np.zeros((d, 0), np.int8))
        upper = ~np.tri(d, k=-1, dtype=bool)
        return PairCounts(
            layout, self.totals, np.array([m.toarray()[upper] for m in self.together])
        )
