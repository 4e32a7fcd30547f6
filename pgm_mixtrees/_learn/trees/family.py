"""What EM asks of a family of tables. `free_tables.py` has the paper's, `smooth_tables.py` another.

A family says which statistics of pairs of columns to sum, what each edge gains by them, and which
table the counts of an edge give. Nothing after the M step knows which family a table came from.
"""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from ..._model.forests import Forests
from ..._model.mixture import Mixture
from ..weighting import WeightedBlock, WeightedRows
from .edges import EdgeRule, Gains


class PairStatistics(Protocol):
    """Sums over rows for every pair of columns, in each of some components. They add."""

    def __iadd__(self, other: Any) -> PairStatistics: ...

    def using_incomplete_pairs(self) -> PairStatistics:
        """The same sums, but with gains that also draw on rows that hold one cell of a pair."""


class PairCounter(Protocol):
    """Sums `PairStatistics` over one block. It holds no rows, since Dask sends it to workers."""

    @property
    def batch_size(self) -> int:
        """How many components' statistics fit in memory together."""

    def count(self, weighted: WeightedBlock) -> PairStatistics: ...


class EdgeScorer(Protocol):
    """What the Chow-Liu step needs. `pairs` are always what its own `counter` gave."""

    @property
    def counter(self) -> PairCounter: ...

    def gains(self, pairs: Any) -> Gains:
        """What each edge would add to the objective."""

    def best_parents(self, pairs: Any, rule: EdgeRule) -> np.ndarray:
        """(K, d): each component's best forest. Sparse rows have too many gains to list them."""

    def table_counts(self, pairs: Any, forests: Forests, weighted: WeightedRows) -> np.ndarray:
        """The counts of the chosen edges: read from `pairs`, or else counted on the rows."""


class Family(EdgeScorer, Protocol):
    """A kind of table, with its prior."""

    def fit(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        """The weights and tables that maximise the objective, given the tables' counts."""

    def fit_start(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        """Nearly `fit`, but with no zero, which EM could not leave when a gap needs it."""

    def lightly_smoothed(self) -> Family:
        """The same kind of table with one pseudocount, for the first steps of a start."""

    def log_prior(self, model: Mixture) -> float:
        """What the prior adds to the objective."""
