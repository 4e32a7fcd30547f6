"""Tables that smooth themselves, and the gains of their edges.

The whole data's P(v | u) backs off to P(v), and a component's table backs off to the whole data's.
Each takes its strengths from its leave-one-out likelihood, and an edge gains what it adds to that
likelihood. `_kernels/back_off.py` has the steps of one table.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._data.rows import Rows
from ..._kernels.back_off import Columns, Estimates, back_off_tables
from ..._kernels.back_off_gains import back_off_gains
from ..._model.forests import Forests
from ..._threads import spans, thread_map, thread_spans
from ..trees.edges import EdgeRule, Gains
from ..trees.family import EdgeScorer
from ..weighting import WeightedBlock, WeightedRows
from .counts import BATCH_CELLS, Indicators, PairCounts
from .ordered import OrderedStates
from .sparse_counts import SparseCounter

# A component's tables get this share of their likeliest strengths. Rows are spread over several
# trees, which averages out some of the noise that the strengths are there to curb.
DAMPING = 0.3
# Rows that vote for the whole data's edges, since few rows give up a sure edge for one that they
# favour by chance. A component with a share 1/K of the rows gets 2 K votes, up to 30.
VOTES_PER_TREE, MOST_VOTES = 2.0, 30.0
# In a wide table a component chooses among each column's best partners in the whole data: so many
# for all columns together, and so many for each at least.
ALL_PARTNERS, FEWEST_PARTNERS = 1000, 10
# Leaving a row out costs all edges between binary columns about the same. So those are ranked by
# their information, which sparse rows allow too, with so many rows that follow the whole data.
BINARY_PRIOR = 3.0
# Ranks bend a straight line where there are few rows. So a column keeps its own scale if that
# correlates with its normal scores as well as this, as an even spread does and a long tail not.
NEARLY_NORMAL = 0.95


@dataclass(frozen=True, eq=False)
class GroupCounter:
    """A `PairCounter` of the few groups into which a smooth column's states fall."""

    states: OrderedStates
    of_groups: Indicators

    @property
    def batch_size(self) -> int:
        return self.of_groups.batch_size

    def count(self, weighted: WeightedBlock) -> PairCounts:
        block = self.states.grouped_block(weighted.block)
        return self.of_groups.count(WeightedBlock(block, weighted.weights))


@dataclass(frozen=True, eq=False)
class BackOff:
    """Estimates the tables of edges that are settled."""

    rows: Rows
    states: OrderedStates

    @classmethod
    def of(cls, rows: Rows) -> BackOff:
        states = OrderedStates.of(rows)
        return cls(rows, states.as_measured(states.normality > NEARLY_NORMAL))

    def _refined(
        self, forests: Forests, nodes: np.ndarray, counts: np.ndarray, targets: Any, damping: float
    ) -> Estimates:
        """The tables of some `nodes`, from their counts and the two `targets`, which are used up.

        The targets are the tables to back off to, and the same without each cell's own row.
        """
        states = self.states
        columns = Columns(states.starts, states.smooth, states.scores, states.groups)
        parents, offsets = forests.parents.ravel()[nodes], forests.offsets.ravel()[nodes]
        children, unit = nodes % len(states.arities), self.rows.dispersion
        found = Estimates(*targets, *(np.empty(len(of)) for of in (counts, nodes, nodes)))

        def refine(some: slice) -> None:
            own = found._replace(scores=found.scores[some], optimism=found.optimism[some])
            places = parents[some], children[some], offsets[some]
            back_off_tables(columns, *places, counts, unit, damping, own)

        list(thread_map(refine, thread_spans(len(nodes), len(counts))))
        return found

    def _marginals(self, forests: Forests) -> np.ndarray:
        """For each cell, the marginal probability of its state."""
        return self.states.marginals[forests.cell_states % len(self.states.marginals)]

    def _whole(self, forests: Forests, nodes: np.ndarray, counts: np.ndarray) -> Estimates:
        marginals = self._marginals(forests)
        return self._refined(forests, nodes, counts, (marginals, marginals.copy()), 1.0)

    def backed_off(
        self, forests: Forests, counts: np.ndarray, whole_counts: np.ndarray, damping: float
    ) -> Estimates:
        """The tables of the components, from their `counts` and those of all rows in them."""
        d = len(forests.arities)
        edges = (forests.parents.astype(np.int64) * d + np.arange(d)).ravel()
        _, firsts, copies = np.unique(edges, return_index=True, return_inverse=True)
        whole = self._whole(forests, firsts, whole_counts)
        # Each edge was fitted once, in the first component that has it.
        sources = forests.offsets.ravel()[firsts][copies].reshape(-1, d)
        cells = forests.per_cell(sources - forests.offsets) + np.arange(forests.n_cells)
        targets = whole.tables[cells], whole.held_out[cells]
        return self._refined(forests, np.arange(len(edges)), counts, targets, damping)


@dataclass(frozen=True, eq=False)
class BackOffTables(BackOff, EdgeScorer):
    """Chooses the edges too. It holds the counts of the whole data."""

    counter: Any  # of the pairs by which a component's edges are chosen
    whole_groups: Any  # those pairs in all the rows
    whole_pairs: Any  # the same by state, and not by group
    shortlists: bool = False  # whether only the whole data's best partners are tried, for speed

    @classmethod
    def of(cls, rows: Rows) -> BackOffTables:
        counter: Any = SparseCounter() if rows.sparse else Indicators.of(rows)
        states, together = BackOff.of(rows).states, WeightedRows.together(rows).parts
        groups = pairs = together.sum(counter.count)
        if (states.n_groups < states.arities).any():
            counter = GroupCounter(states, Indicators.of(states.grouped_rows(rows)))
            groups = together.sum(counter.count)
        return cls(rows, states, counter, groups, pairs)

    @property
    def _has_groups(self) -> bool:
        return self.whole_groups is not self.whole_pairs

    def estimate(self, forests: Forests, counts: np.ndarray) -> Estimates:
        """The tables of the components, from their `counts`."""
        return self.backed_off(forests, counts, self.whole_pairs.table_counts(forests), DAMPING)

    def _gains_of_groups(
        self, pairs: PairCounts, is_wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        indicators, whole, d = pairs.indicators, self.whole_groups, len(self.rows.arities)
        gains, support = np.zeros((2, len(pairs.totals), d * (d + 1) // 2))
        most_states = tuple(np.sort(np.append(indicators.arities, 1))[:-3:-1].tolist())
        layout = indicators.first, indicators.gaps, most_states
        counts = pairs.pairs, pairs.totals, whole.pairs[0], whole.totals[0]

        def score(some: slice) -> None:
            is_own = np.zeros_like(is_wanted)
            is_own[some] = is_wanted[some]
            back_off_gains(*counts, *layout, self.rows.dispersion, is_own, gains, support)

        list(thread_map(score, thread_spans(len(is_wanted), pairs.pairs.size)))
        return gains, support

    def _gains_under(self, hubs: np.ndarray) -> np.ndarray:
        """(hubs, d): in the whole data, the gain of each column's table under each hub."""
        arities, d = self.rows.arities, len(self.rows.arities)
        parents = np.where(np.arange(d) == hubs[:, None], -1, hubs[:, None])
        stars = Forests(arities, parents.astype(np.int32))
        counts = self.whole_pairs.table_counts(stars)
        alone = np.add.reduceat(counts * np.log(self._marginals(stars)), stars.offsets.ravel())
        return (self._whole(stars, np.arange(parents.size), counts).scores - alone).reshape(-1, d)

    def _gains_of_states(self) -> np.ndarray:
        """(pairs,): in the whole data, by state; or 0 if each state of both columns is a group."""
        arities, d = self.rows.arities, len(self.rows.arities)
        is_fine = self.states.n_groups < arities
        gains, hubs = np.zeros((d, d)), np.flatnonzero(is_fine)
        at_once = BATCH_CELLS // (16 * arities.sum() * arities[hubs].max())
        batches = [hubs[some] for some in spans(len(hubs), at_once)]
        gains[hubs] = np.concatenate(list(thread_map(self._gains_under, batches)))
        both_ways = is_fine[:, None] & is_fine
        return ((gains + gains.T) / (1 + both_ways))[np.triu_indices(d)]

    @cached_property
    def _whole_gains(self) -> tuple[np.ndarray, np.ndarray]:
        """(pairs,) twice, for each row: an edge's gain, and the part that groups do not show.

        Groups miss the dependence within them. The rows that hold both cells also miss some, if
        one column decides whether the other is missing.
        """
        d = len(self.rows.arities)
        every_pair = np.ones(d * (d + 1) // 2, bool)
        (shown,), (support,) = self._gains_of_groups(self.whole_groups, every_pair)
        unshown = np.zeros(len(shown))
        if self._has_groups:
            unshown += np.maximum(self._gains_of_states() - np.maximum(shown, 0.0), 0.0)
        if not self.rows.complete:
            restored = self.whole_groups.using_incomplete_pairs().gains().values[0]
            unshown += np.maximum(restored - self.whole_groups.gains().values[0], 0.0)
        return (shown + unshown) / self.rows.total, unshown / np.maximum(support, 1.0)

    @cached_property
    def _is_shortlisted(self) -> np.ndarray:
        """(pairs,): whether one column is among the other's best partners in the whole data."""
        d = len(self.rows.arities)
        n_partners = max(FEWEST_PARTNERS, ALL_PARTNERS // d) if self.shortlists else d
        gains, pairs = np.zeros((d, d)), np.triu_indices(d)
        gains[pairs] = self._whole_gains[0]
        ranks = np.argsort(np.argsort(-(gains + gains.T), axis=1, kind="stable"), axis=1)
        return (np.minimum(ranks, ranks.T) < n_partners)[pairs]

    def gains(self, pairs: PairCounts) -> Gains:
        values, support = self._gains_of_groups(pairs, self._is_shortlisted)
        whole, unshown = self._whole_gains
        n_trees = self.rows.total / np.maximum(pairs.totals, 1.0)
        votes = np.minimum(VOTES_PER_TREE * n_trees, MOST_VOTES)
        values += support * unshown + votes[:, None] * whole * self._is_shortlisted
        rows_of_pairs = None if self.rows.complete else support + votes[:, None]
        return Gains(values, pairs.totals + votes, rows_of_pairs)

    @cached_property
    def _binary_prior(self) -> Any:
        return self.whole_pairs.scaled_to(BINARY_PRIOR)

    def edge_parameters(self, arities: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.states.edge_parameters(u, v)

    def best_parents(self, pairs: Any, rule: EdgeRule, arities: np.ndarray) -> np.ndarray:
        if self.rows.complete and arities.max() <= 2:
            return pairs.best_parents(rule, 0.0, self._binary_prior)
        rule = replace(rule, per_edge=max(rule.per_edge, rule.chance_gain))
        return rule.best_parents(self.gains(pairs), arities)

    def table_counts(self, pairs: Any, forests: Forests, weighted: WeightedRows) -> np.ndarray:
        return weighted.table_counts(forests) if self._has_groups else pairs.table_counts(forests)
