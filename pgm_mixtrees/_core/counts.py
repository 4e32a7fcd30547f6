"""Counts of all pairs of columns: the statistic that adds over blocks of rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._kernels.information import binary_gains, family_tables, pair_gains, restored_information
from .edges import EdgeRule, Gains
from .limits import MAX_INDICATORS
from .messages import family_probabilities
from .model import Forests, Mixture, code_type, starts_of
from .threads import spans, thread_count, thread_map


@dataclass(frozen=True, eq=False)
class Layout:
    """Which indicators are counted. `_kernels.information` explains the arrays."""

    arities: np.ndarray
    first: np.ndarray
    gaps: np.ndarray
    slots: np.ndarray
    columns: np.ndarray  # of each indicator
    states: np.ndarray  # of each indicator
    complete: bool
    per_row: float  # about how many indicators hold in a row

    @classmethod
    def choose(cls, arities: np.ndarray, incomplete: np.ndarray, sample: np.ndarray) -> Layout:
        """Leave out each column's commonest state in `sample`, so that few indicators hold."""
        # A constant column gets an idle "missing" indicator, so every column has at least one.
        gaps = (incomplete | (arities == 1)).astype(np.int64)
        first, d = starts_of(arities - 1 + gaps), len(arities)
        if first[-1] > MAX_INDICATORS:
            raise ValueError(
                f"The columns have {arities.sum():,} states in total, past the limit for counting "
                f"all pairs ({MAX_INDICATORS:,}, not counting each column's first state). Drop "
                "columns, merge rare labels, or fit complete 0/1 data from a scipy.sparse matrix "
                "with ChowLiuTree, ChowLiuStructure or an unshared TreeMixture."
            )
        starts, column = starts_of(arities), np.repeat(np.arange(d), arities)
        state = np.arange(starts[-1]) - starts[column]
        seen = np.bincount((sample + starts[:-1, None])[sample >= 0], minlength=starts[-1])
        commonest = np.lexsort((-seen, column))[starts[:-1]]
        reference = state[commonest][column]
        slot = np.where(state == reference, arities[column] - 1, state - (state > reference))
        slot += gaps[column]
        slots = np.zeros(first[-1] + d, np.int64)
        slots[first[column] + column + state] = slot
        states, counted = np.full(first[-1], -1, code_type(arities)), state != reference
        states[(first[column] + slot)[counted]] = state[counted]
        per_row = (sample.size - seen[commonest].sum()) / max(sample.shape[1], 1)
        columns = np.repeat(np.arange(d), np.diff(first))
        return cls(arities, first, gaps, slots, columns, states, not incomplete.any(), per_row)

    @property
    def n_pairs(self) -> int:
        return len(self.columns) * (len(self.columns) + 1) // 2

    @property
    def batch_size(self) -> int:
        """How many components to count at once, in about 80 MB."""
        return max(1, 10**7 // self.n_pairs)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, int]:
        return self.first, self.gaps, int(self.arities.max()) + 1


@dataclass(eq=False)
class PairCounts:
    """The weighted counts of every pair of indicators, for each of some components."""

    layout: Layout
    totals: np.ndarray  # (K,)
    pairs: np.ndarray  # (K, layout.n_pairs)
    restore: bool = False  # whether a row that holds only one cell of a pair bears on its gain

    @classmethod
    def of_tree(cls, tree: Mixture, layout: Layout) -> PairCounts:
        """The pair marginals of one tree, as the counts of a single row."""
        forests, starts = tree.forests, starts_of(tree.arities)
        marginals = forests.state_sums(family_probabilities(tree))[0]
        joint = np.zeros((starts[-1] + 1,) * 2)  # the extra line stays zero, for "missing"
        for v in forests.order[0]:
            u, own = forests.parents[0, v], slice(starts[v], starts[v + 1])
            # Given its parent, a node is independent of all that were visited before it.
            if u >= 0:
                joint[own] = tree.table(0, v).T @ joint[starts[u] : starts[u + 1]]
            else:
                joint[own] = np.outer(marginals[own], joint.diagonal())
            joint[:, own] = joint[own].T
            joint[own, own] = np.diag(marginals[own])
        index = np.where(layout.states < 0, -1, starts[layout.columns] + layout.states)
        pairs = joint[np.ix_(index, index)][~np.tri(len(index), k=-1, dtype=bool)]
        return cls(layout, np.ones(1), pairs[None])

    def __iadd__(self, other: PairCounts) -> PairCounts:
        self.totals += other.totals
        self.pairs += other.pairs
        return self

    def scaled_to(self, total: float) -> PairCounts:
        factor = total / self.totals[0]
        return replace(self, totals=self.totals * factor, pairs=self.pairs * factor)

    def gains(self, imaginary: float = 0.0) -> Gains:
        """The gains of all edges, with `imaginary` rows spread evenly over each pair's table."""
        layout, d = self.layout, len(self.layout.arities)
        values = np.zeros((len(self.totals), d * (d + 1) // 2))
        if layout.complete and len(layout.columns) == d:
            binary_gains(self.pairs, self.totals, layout.arities, imaginary, values)
            return Gains(values, self.totals + imaginary, None)
        support = np.zeros_like(values)
        pair_gains(self.pairs, self.totals, *layout.arrays, imaginary, values, support)
        for k in range(len(values) if self.restore else 0):
            restored_information(self.pairs[k], self.totals[k], *layout.arrays, values[k])
            values[k] *= support[k]
        return Gains(values, self.totals + imaginary, None if layout.complete else support)

    def best_parents(self, rule: EdgeRule, imaginary: float) -> np.ndarray:
        """(K, d): the best forest of each component."""

        def solve(some: slice) -> np.ndarray:
            own = replace(self, totals=self.totals[some], pairs=self.pairs[some])
            return rule.best_parents(own.gains(imaginary), self.layout.arities)

        # Few enough at a time to stay in the cache, and enough to be worth a thread.
        size = min(-(-len(self.totals) // thread_count()), 200_000 // self.layout.n_pairs)
        chunks = spans(len(self.totals), max(size, 20_000 // self.layout.n_pairs))
        return np.concatenate(list(thread_map(solve, chunks)))

    def families(self, forests: Forests) -> np.ndarray:
        """The counts of the tables of `forests`. The counts of one component serve for all."""
        which = np.arange(len(forests)) % len(self.totals)
        out, layout = np.empty(forests.n_cells), self.layout
        family_tables(
            self.pairs, self.totals, *layout.arrays, layout.slots, which, forests.parents, out
        )
        return out
