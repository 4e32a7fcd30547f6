"""The family of free tables: a probability for each cell, from its count and a prior."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from ..._model.forests import Forests, starts_of
from ..._model.mixture import Mixture
from ..trees.edges import EdgeRule, Gains
from ..trees.family import Family
from ..weighting import WeightedRows
from .counts import PairCounts
from .sparse_counts import SparseCounts

START_SMOOTHING = 1e-3  # of a row, in each table that EM starts from
# Pair counts come partly from subtraction, whose rounding may lose a row of this share of all.
LIGHT_ROW = 1e-9


class Prior(Protocol):
    """Pseudocounts that are added to every component."""

    @property
    def uniform(self) -> float:
        """How many are spread evenly over all states."""

    @property
    def pairs(self) -> Any:
        """The pair counts of those that follow the data, or None."""

    def counts(self, forests: Forests) -> np.ndarray:
        """What they all add to each cell."""


@dataclass(frozen=True, eq=False)
class Dirichlet:
    """The prior of Meilă & Jordan: uniform rows, and rows that shrink toward the whole data."""

    uniform: float = 0.0
    pairs: PairCounts | SparseCounts | None = None
    # Each iteration needs the counts twice: for the tables, and for their objective.
    _counts: WeakKeyDictionary[Forests, np.ndarray] = field(default_factory=WeakKeyDictionary)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Dirichlet, (self.uniform, self.pairs)

    def counts(self, forests: Forests) -> np.ndarray:
        if forests not in self._counts:
            shrinkage = 0.0 if self.pairs is None else self.pairs.table_counts(forests)
            self._counts[forests] = forests.per_cell(self.uniform / forests.sizes) + shrinkage
        return self._counts[forests]


class CellPrior(NamedTuple):
    """A `Prior` for forests whose edges are settled."""

    pseudocounts: np.ndarray
    uniform: float = 0.0
    pairs: None = None

    def counts(self, forests: Forests) -> np.ndarray:
        return self.pseudocounts


class MarginalSmoothing(NamedTuple):
    """Pseudocounts that follow each column's marginal, so many for each cell of a table.

    A large table is smoothed much, and a small one hardly at all. Each row is pulled toward the
    column's marginal. The tables have different numbers of rows, so these are no part of the gains
    or of the objective.
    """

    per_cell: float
    marginals: np.ndarray  # (all states,)

    def counts(self, forests: Forests) -> np.ndarray:
        starts, arities = starts_of(forests.arities), forests.arities
        parent_state, state = forests.cell_places()
        of_parent = np.append(self.marginals, 1.0)[
            forests.per_cell(starts[forests.parents]) + parent_state
        ]
        of_rows = (of_parent * forests.per_cell(forests.heights) + 1) / 2  # a rare one needs some
        of_node = self.marginals[forests.per_cell(starts[:-1]) + state] * forests.per_cell(arities)
        return self.per_cell * of_rows * of_node


@dataclass(frozen=True, eq=False)
class FreeTables(Family):
    """The gain of an edge is the rows times its mutual information."""

    counter: Any  # a `PairCounter`, or None if the edges are fixed
    prior: Prior = field(default_factory=Dirichlet)
    marginal: MarginalSmoothing | None = None

    is_free = True

    def gains(self, pairs: PairCounts) -> Gains:
        return pairs.gains(self.prior.uniform, self.prior.pairs)

    def best_parents(self, pairs: Any, rule: EdgeRule, arities: np.ndarray) -> np.ndarray:
        # Sparse rows have too many gains to list them.
        return pairs.best_parents(rule, self.prior.uniform, self.prior.pairs)

    def table_counts(
        self, pairs: PairCounts | SparseCounts, forests: Forests, weighted: WeightedRows
    ) -> np.ndarray:
        rows = weighted.rows
        has_light_rows = rows.least_weight < LIGHT_ROW * rows.total
        if rows.complete and not self.prior.uniform and has_light_rows:
            return weighted.table_counts(forests)  # only this tells an empty cell from a light one
        return pairs.table_counts(forests)

    def _smoothed(self, forests: Forests, counts: np.ndarray) -> np.ndarray:
        counts = counts + self.prior.counts(forests)
        return counts + self.marginal.counts(forests) if self.marginal else counts

    def fit(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        return Mixture.from_counts(forests, masses, self._smoothed(forests, counts))

    def fit_start(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        counts = self._smoothed(forests, counts)
        sums = forests.row_sums(counts)
        scale = np.where(sums > 0, np.minimum(sums, 1.0), 1.0)  # a light row is not swamped
        counts += scale * forests.per_cell(START_SMOOTHING / forests.sizes)
        return Mixture.from_counts(forests, masses, counts)

    def lightly_smoothed(self) -> FreeTables:
        return FreeTables(self.counter, Dirichlet(1.0))

    def log_prior(self, model: Mixture) -> float:
        logs = np.where(model.tables > 0, model.logs, 0.0)
        return float((self.prior.counts(model.forests) * logs).sum())
