"""The family of smooth tables, for columns whose states are ordered.

A table between two such columns is a bivariate normal on their scores, and one between a label and
such a column a normal for each label. Where the counts contradict the normal, at a step, a point
mass or a U, it is corrected, down to single cells if need be. Tables of labels alone stay free.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from ..._data.blocks import Block
from ..._data.columns import Column
from ..._data.rows import Rows
from ..._kernels.corrections import CORRECTION_COST
from ..._kernels.smooth_tables import smooth_tables
from ..._model.forests import Forests
from ..._model.inference import sample
from ..._model.mixture import Mixture
from ..._threads import thread_map, thread_spans
from ..trees.chow_liu import trees_of
from ..trees.edges import EdgeRule, Gains
from ..trees.family import Family
from ..weighting import WeightedRows
from .free import FreeTables
from .marginals import match_marginals, totals_of_states
from .measured import MeasuredScale, normal_axes
from .moments import MomentCounter, PairMoments
from .ordered import OrderedStates

# Five moments need fewer pseudocounts than a table of cells. They get this share of `shrinkage`.
SHRINKAGE_SHARE = 0.1
LEAST_PRIOR = 1e-3  # of a row. Without any, one row would ask for a variance of zero
STRETCHES = 0.7, 1.3  # the limits of a common spread, which a few rows at one end cannot have
MARGINAL_SWEEPS = 6  # in each M step, toward the marginals of the groups of states
SPLIT_SLOPE = 5.0  # times the noise of a component that is split, at the ends of a smooth column
# A whole row with the spread of all the data would make a tight group several times as wide.
GROUP_PRIOR_SHARE = 0.02


def score_correlations(rows: Rows, counter: MomentCounter) -> np.ndarray:
    """(d, d): the correlations of the smooth columns' scores, and zeros for the other columns."""
    moments = WeightedRows.together(rows).parts.sum(counter.count)
    correlations = np.zeros((len(rows.smooth), len(rows.smooth)))
    correlations[np.ix_(rows.smooth, rows.smooth)] = moments.correlations()[0]
    return correlations


@dataclass(frozen=True, eq=False)
class SmoothTables(Family):
    """Its pseudocounts follow the marginals of the whole data."""

    states: OrderedStates
    of_groups: FreeTables  # on the groups of states, and so on the labels
    counter: MomentCounter
    correlations: np.ndarray  # (d, d): of the scores in the whole data
    independent_rows: float
    shrinkage: float
    measured: MeasuredScale | None = None  # if the likelihood may choose it over normal scores

    def gains(self, pairs: PairMoments) -> Gains:
        return pairs.gains(self.of_groups.gains(pairs.groups))

    def edge_parameters(self, arities: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.states.edge_parameters(u, v)

    def root_parameters(self, arities: np.ndarray) -> np.ndarray:
        return np.where(self.states.smooth, 2, arities - 1)

    @cached_property
    def _normal_axes(self) -> np.ndarray:
        return normal_axes(self.states)

    def _axes(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """The scores, base measure and marginals of the states, and each scale's parameters."""
        if self.measured is None:
            return self._normal_axes, 0.0
        return self.measured.choose(self._normal_axes, totals, self.states.starts, CORRECTION_COST)

    def _normal_parameters(self, forests: Forests) -> np.ndarray:
        """(K, d): the parameters of each table, were it not corrected."""
        arities, parents = forests.arities, forests.parents
        of_edge = self.states.edge_parameters(parents, np.arange(len(arities)))
        return self.root_parameters(arities) + of_edge * (parents >= 0)

    def _common_spreads(
        self, totals: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The columns whose variance may as well be the same in all components, and the factor
        (K, d) that makes each deviation so. `totals` (K, all states) are the weights of the states.
        """
        states = self.states
        rows, sums, squares = (
            np.add.reduceat(totals * scores**power, states.starts[:-1], axis=1) + 1e-300
            for power in range(3)
        )
        variances = np.maximum(squares / rows - (sums / rows) ** 2, 1e-9)
        ratios = np.average(variances, axis=0, weights=rows) / variances
        gain_of_own = 0.5 * (rows * np.log(ratios)).sum(axis=0)
        is_common = states.smooth & (gain_of_own < CORRECTION_COST * (len(totals) - 1))
        return is_common, np.where(is_common, np.sqrt(ratios).clip(*STRETCHES), 1.0)

    def _smooth_tables(
        self, forests: Forests, counts: np.ndarray, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """All tables, with those of labels yet to be filled, and their parameters."""
        tables, corrections = np.empty(forests.n_cells), np.zeros(forests.parents.shape)
        states, (axes, of_scales) = self.states, self._axes(totals)
        is_common, stretches = self._common_spreads(totals, axes[0])
        columns = states.arities, states.starts, states.smooth, axes, self.correlations
        priors = max(self.independent_rows, LEAST_PRIOR), SHRINKAGE_SHARE * self.shrinkage

        def fill(some: slice) -> None:
            trees = stretches[some], forests.parents[some], forests.offsets[some]
            smooth_tables(*columns, *trees, counts, *priors, tables, corrections[some])

        list(thread_map(fill, thread_spans(len(forests), forests.n_cells)))
        corrections[1:] -= is_common  # a common variance is counted once
        corrections[0] += of_scales  # and so is a scale
        of_free = forests.heights * (forests.arities - 1)
        return tables, np.minimum(self._normal_parameters(forests) + corrections, of_free)

    def _fit(
        self,
        fit_labels: Callable[[Forests, np.ndarray, np.ndarray], Mixture],
        forests: Forests,
        masses: np.ndarray,
        counts: np.ndarray,
    ) -> tuple[Mixture, np.ndarray]:
        """The model, and the weight of each state."""
        totals, labels = totals_of_states(forests, counts), self.states.label_cells(forests)
        tables, parameters = self._smooth_tables(forests, counts, totals)
        free = fit_labels(labels.grouped, masses, labels.grouped_counts(counts))
        tables[labels.in_fine] = free.tables[labels.in_grouped]
        return Mixture(forests, free.weights, tables, parameters), totals.sum(axis=0)

    def fit(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        model, totals = self._fit(self.of_groups.fit, forests, masses, counts)
        states, uniform = self.states, len(model) * self.of_groups.prior.uniform
        totals += np.repeat(np.where(states.smooth, 0.0, uniform / states.arities), states.arities)
        match_marginals(model, totals, states.all_groups, MARGINAL_SWEEPS)
        return model

    def fit_start(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        return self._fit(self.of_groups.fit_start, forests, masses, counts)[0]

    def lightly_smoothed(self) -> SmoothTables:
        of_groups = self.of_groups.lightly_smoothed()
        return replace(self, of_groups=of_groups, independent_rows=1.0, shrinkage=0.0)

    def log_prior(self, model: Mixture) -> float:
        """Of the tables of labels, less the cost of the corrections."""
        grouped, in_grouped, cells = self.states.label_cells(model.forests)
        pseudocounts, tables = self.of_groups.prior.counts(grouped)[in_grouped], model.tables[cells]
        of_labels = xlogy(pseudocounts * (tables > 0), tables).sum()
        corrections = (model.parameters - self._normal_parameters(model.forests)).sum()
        return float(of_labels - CORRECTION_COST * corrections)

    def scatter(self, rows: Rows, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """In a smooth column, a bump at a random row, since noise on fine states averages out.

        The rows are drawn from the Chow-Liu tree, so they do not depend on how the table is stored.
        """
        together, rule = WeightedRows.together(rows), EdgeRule(parsimony=1.0)
        tree = trees_of(together, self.lightly_smoothed(), rule, np.ones(1))
        bumps = self.states.bumps(sample(tree, len(noise), rng))
        return np.where(np.repeat(rows.smooth, rows.arities), bumps, noise)

    def split_direction(self, noise: np.ndarray) -> np.ndarray:
        """In a smooth column, toward one end."""
        arities, starts = self.states.arities, self.states.starts
        for j in np.flatnonzero(self.states.smooth):
            slope = np.linspace(-SPLIT_SLOPE, SPLIT_SLOPE, arities[j])
            noise[:, starts[j] : starts[j + 1]] = noise[:, starts[j], None] * slope
        return noise

    def coarse_block(self, block: Block) -> Block:
        return self.states.grouped_block(block)

    def coarse_rows(self, rows: Rows) -> Rows:
        return self.states.grouped_rows(rows)

    def for_groups(self, columns: Sequence[Column]) -> SmoothTables:
        measured, prior = MeasuredScale.of(columns, self.states), self.independent_rows
        return replace(self, measured=measured, independent_rows=GROUP_PRIOR_SHARE * prior)

    @property
    def classes_cut_groups(self) -> bool:
        return self.measured is not None  # a long cloud of measurements

    def with_hidden(self, arities: np.ndarray) -> SmoothTables:
        correlations = np.pad(self.correlations, (0, len(arities)))
        return replace(self, states=self.states.with_labels(arities), correlations=correlations)
