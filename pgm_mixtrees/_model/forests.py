"""The edges of K forests, and the layout of their conditional probability tables (CPTs)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import rel_entr

from .._kernels.spanning import depth_first


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """Return 0 and the cumulative sums of `sizes`: the boundaries of consecutive segments."""
    starts = np.zeros(sizes.size + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def code_type(arities: np.ndarray) -> type:
    """The integer type that holds the states of every column."""
    return np.int8 if arities.max() <= 127 else np.int16


@dataclass(frozen=True, eq=False)
class Forests:
    """K directed forests over the same d columns, and the layout of their tables.

    The CPTs of all nodes lie in one flat array, forest by forest and column by column. A node's CPT
    has a row for each state of its parent (one row for a root), with a cell for each of its own.
    """

    arities: np.ndarray  # (d,) int64
    parents: np.ndarray  # (K, d) int32, -1 for a root

    @classmethod
    def edgeless(cls, arities: np.ndarray, count: int) -> Forests:
        return cls(arities, np.full((count, len(arities)), -1, np.int32))

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def order(self) -> np.ndarray:
        """(K, d): the nodes of each forest, parents first."""
        order = np.empty_like(self.parents)
        depth_first(self.parents, order)
        return order

    @cached_property
    def heights(self) -> np.ndarray:
        """(K, d): the number of parent states of each node, which is 1 at a root."""
        return np.append(self.arities, 1)[self.parents]

    @cached_property
    def sizes(self) -> np.ndarray:
        """(K, d): the number of cells in each CPT."""
        return self.heights * self.arities

    @cached_property
    def offsets(self) -> np.ndarray:
        """(K, d): where each table starts."""
        return starts_of(self.sizes)[:-1].reshape(self.parents.shape)

    @property
    def n_cells(self) -> int:
        return int(self.offsets[-1, -1] + self.sizes[-1, -1])

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """What the kernels need to walk the forests."""
        return self.arities, self.parents, self.order, self.offsets

    def per_cell(self, values: np.ndarray) -> np.ndarray:
        """Repeat a value for each node, broadcast to (K, d), over the cells of its table."""
        return np.repeat(np.broadcast_to(values, self.parents.shape).ravel(), self.sizes.ravel())

    def cells_of(self, nodes: np.ndarray) -> np.ndarray:
        """The positions of the cells of the tables of some `nodes`, a (K, d) mask."""
        sizes = self.sizes[nodes]
        starts = starts_of(sizes)
        return np.repeat(self.offsets[nodes] - starts[:-1], sizes) + np.arange(starts[-1])

    def row_sums(self, cells: np.ndarray, add: np.ufunc = np.add) -> np.ndarray:
        """For each cell, the sum over its row of the CPT. `add` may be another reduction."""
        lengths = np.repeat(np.tile(self.arities, len(self)), self.heights.ravel())
        return np.repeat(add.reduceat(cells, starts_of(lengths)[:-1]), lengths)

    def normalise(self, counts: np.ndarray) -> np.ndarray:
        """Turn counts into CPTs. A parent state with no counts gets a uniform distribution."""
        sums = self.row_sums(counts)
        if sums.all():
            return counts / sums
        return np.divide(counts, sums, out=1.0 / self.per_cell(self.arities), where=sums > 0)

    def cell_places(self) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the state of the parent (0 at a root) and that of the node."""
        within = np.arange(self.n_cells) - self.per_cell(self.offsets)
        return np.divmod(within, self.per_cell(self.arities))

    @property
    def cell_states(self) -> np.ndarray:
        """For each cell, its node's state as an index into a (K, all states) array."""
        starts = starts_of(self.arities)
        first = starts[:-1] + starts[-1] * np.arange(len(self))[:, None]
        return self.per_cell(first) + self.cell_places()[1]

    def state_sums(self, cells: np.ndarray) -> np.ndarray:
        """(K, all states): each table summed over the parent's states."""
        return np.bincount(self.cell_states, cells).reshape(len(self), -1)

    def table(self, cells: np.ndarray, k: int, v: int) -> np.ndarray:
        """The table of node v in forest k, of shape (parent states, states)."""
        start = self.offsets[k, v]
        return cells[start : start + self.sizes[k, v]].reshape(-1, self.arities[v])

    def information(self, counts: np.ndarray) -> np.ndarray:
        """(K, d): the total of each table of counts × the mutual information in it."""
        starts = self.offsets.ravel()
        totals = self.per_cell(np.add.reduceat(counts, starts).reshape(self.parents.shape))
        marginals = self.state_sums(counts).ravel()[self.cell_states] / np.maximum(totals, 1e-300)
        # The floor keeps a product of two tiny margins from becoming zero.
        terms = rel_entr(counts, np.maximum(self.row_sums(counts) * marginals, 1e-308))
        gains = np.add.reduceat(terms, starts).reshape(self.parents.shape)
        return np.where(self.parents >= 0, np.maximum(gains, 0.0), 0.0)
