"""The rows of one fit, and the one place where their family of tables is chosen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._data.rows import Rows
from ..._model.forests import Forests
from ..tables.counts import Indicators, PairCounts
from ..tables.free import CellPrior, Dirichlet, FreeTables, MarginalSmoothing
from ..tables.marginals import smoothed_marginals
from ..tables.moments import MomentCounter
from ..tables.ordered import OrderedStates
from ..tables.smooth import SmoothTables, score_correlations
from ..tables.sparse_counts import SparseCounter
from ..trees.family import Family
from .single_tree import TABLE_STOPPING, count_all_pairs, fit_tree
from .steps import Problem

ROUGH_STOPPING = TABLE_STOPPING._replace(tol=1e-6)  # for a tree that only guides other fits
ADDITIVE_PRIORS = 0.5, 10.0  # beside `alpha`, pseudocounts: independent, and as in the whole data


@dataclass(eq=False)
class TrainingSet:
    """Rows to fit, with what all their fits share. Nothing is counted until it is needed."""

    rows: Rows
    whole: TrainingSet | None = None  # that these rows are a part of

    def part(self, rows: Rows) -> TrainingSet:
        """Some of the rows, with the whole table's normal scores and layout of pair counts."""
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
        """Counts the pairs of states, for free tables."""
        if self.whole:
            return self.whole.counter
        return SparseCounter() if self.rows.sparse else Indicators.of(self.rows)

    @cached_property
    def _pair_marginals(self) -> Any:
        """The data's. With gaps a tree's, since counts on different rows fit no one joint."""
        problem = Problem(self.rows, self.family(1.0))
        if self.rows.complete:
            return count_all_pairs(problem)
        return PairCounts.of_model(fit_tree(problem, ROUGH_STOPPING).model, self.counter)

    @cached_property
    def _moments(self) -> tuple[MomentCounter, np.ndarray]:
        assert self.ordered is not None
        counter = MomentCounter(self.ordered, self.grouped.counter)
        return counter, score_correlations(self.rows, counter)

    @cached_property
    def marginals(self) -> np.ndarray:
        """(all states,): in the whole data."""
        return self.whole.marginals if self.whole else smoothed_marginals(self.rows)

    def _family_of(self, free: FreeTables, independent_rows: float, shrinkage: float) -> Family:
        """The family that suits the columns. `free` are its tables of labels, as in `grouped`."""
        if self.ordered:
            return SmoothTables(self.ordered, free, *self._moments, independent_rows, shrinkage)
        return free

    def family(
        self, equivalent_sample_size: float = 0.0, shrinkage: float = 0.0, per_cell: float = 0.0
    ) -> Family:
        """With three kinds of pseudocounts: uniform, like these rows' pairs, like the marginals."""
        grouped = self.grouped
        pairs = grouped._pair_marginals.scaled_to(shrinkage) if shrinkage else None
        marginal = MarginalSmoothing(per_cell, grouped.marginals) if per_cell else None
        free = FreeTables(grouped.counter, Dirichlet(equivalent_sample_size, pairs), marginal)
        return self._family_of(free, equivalent_sample_size, shrinkage)

    def additive_family(self, forests: Forests, alpha: float) -> Family:
        """For fixed edges, with the pseudocount `alpha` in each cell of the tables of labels."""
        n_cells = Forests(self.grouped.rows.arities, forests.parents).n_cells
        labels = FreeTables(None, CellPrior(np.full(n_cells, alpha)))
        return self._family_of(labels, *ADDITIVE_PRIORS)
