"""The rows of one fit, and the one place where their family of tables is chosen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..._data.rows import Rows
from ..tables.counts import Indicators, PairCounts
from ..tables.free import Dirichlet, FreeTables, MarginalSmoothing
from ..tables.marginals import state_shares
from ..tables.moments import MomentCounter
from ..tables.ordered import OrderedStates
from ..tables.smooth import SmoothTables
from ..tables.sparse_counts import SparseCounter
from ..trees.edges import EdgeRule
from ..trees.family import Family
from ..weighting import WeightedRows, responsibilities
from .single_tree import TABLE_STOPPING, count_all_pairs, fit_tree
from .steps import Problem

ROUGH_STOPPING = TABLE_STOPPING._replace(tol=1e-6)  # for a tree that only guides other fits


@dataclass(eq=False)
class TrainingSet:
    """Rows to fit, with what all their fits share. Nothing is counted until it is needed."""

    rows: Rows
    whole: TrainingSet | None = None  # that these rows are a part of

    def part(self, rows: Rows) -> TrainingSet:
        """Some of the rows. They are counted in the same way, so that counts can be added."""
        return TrainingSet(rows, self)

    @cached_property
    def ordered(self) -> OrderedStates | None:
        """None if no column is smooth."""
        if self.whole:
            return self.whole.ordered
        return OrderedStates.of(self.rows) if self.rows.smooth.any() else None

    @cached_property
    def _grouped(self) -> TrainingSet:
        assert self.ordered is not None
        return TrainingSet(self.ordered.grouped_rows(self.rows), self.whole and self.whole._grouped)

    @property
    def grouped(self) -> TrainingSet:
        """The same rows with a few labels in place of each smooth column's states."""
        return self._grouped if self.ordered else self

    @cached_property
    def counter(self) -> Any:
        if self.whole:
            return self.whole.counter
        if self.ordered:
            return MomentCounter(self.ordered, self.grouped.counter)
        return SparseCounter() if self.rows.sparse else Indicators.of(self.rows)

    @cached_property
    def _pair_marginals(self) -> Any:
        """The data's. With gaps a tree's, since counts on different rows fit no one joint."""
        problem = Problem(self.rows, self.family(1.0))
        if self.rows.complete:
            return count_all_pairs(problem)
        return PairCounts.of_model(fit_tree(problem, ROUGH_STOPPING).model, self.counter)

    @cached_property
    def _correlations(self) -> np.ndarray:
        moments = WeightedRows.together(self.rows).parts.sum(self.counter.count)
        smooth = self.rows.smooth
        correlations = np.zeros((len(smooth), len(smooth)))
        correlations[np.ix_(smooth, smooth)] = moments.correlations()[0]
        return correlations

    @cached_property
    def shares(self) -> np.ndarray:
        """(all states,): in the whole data."""
        return self.whole.shares if self.whole else state_shares(self.rows)

    def family_of(self, free: FreeTables, independent_rows: float, shrinkage: float) -> Family:
        """With the free tables of `grouped`, and the pseudocounts of any smooth tables."""
        if self.ordered is None:
            return free
        priors = self._correlations, independent_rows, shrinkage
        return SmoothTables(self.ordered, free, self.counter, *priors)

    def family(
        self, equivalent_sample_size: float = 0.0, shrinkage: float = 0.0, per_cell: float = 0.0
    ) -> Family:
        """With pseudocounts that are uniform, follow these rows' pairs, and follow the shares."""
        grouped = self.grouped
        pairs = grouped._pair_marginals.scaled_to(shrinkage) if shrinkage else None
        marginal = MarginalSmoothing(per_cell, grouped.shares) if per_cell else None
        free = FreeTables(grouped.counter, Dirichlet(equivalent_sample_size, pairs), marginal)
        return self.family_of(free, equivalent_sample_size, shrinkage)

    def hidden_family(self, n_states: int, equivalent_sample_size: float) -> Family:
        """For the tables alone, of these columns and a hidden variable for each."""
        family, d = self.family(equivalent_sample_size), len(self.rows.arities)
        if not isinstance(family, SmoothTables):
            return family
        states = family.states.with_labels(np.full(d, n_states))
        return replace(family, states=states, correlations=np.pad(family.correlations, (0, d)))

    def problem(self, family: Family, rule: EdgeRule, temperature: float = 1.0) -> Problem:
        rule = replace(rule, smooth=self.rows.smooth) if self.ordered else rule
        return Problem(self.rows, family, rule, partial(responsibilities, temperature=temperature))
