"""What learning asks of a family of tables. `tables/free.py` has the paper's.

A family says which statistics of pairs of columns to sum, what each edge gains by them and costs,
which CPT the counts of an edge give, and how the components of a random start differ. The defaults
here suit tables with a parameter for each cell. Nothing after the M step knows the family.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from ..._data.blocks import Block
from ..._data.columns import Column
from ..._data.rows import Rows
from ..._model.forests import Forests
from ..._model.mixture import Mixture
from ..weighting import WeightedBlock, WeightedRows
from .edges import EdgeRule, Gains, free_edge_parameters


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


class EdgeScorer(ABC):
    """What the Chow-Liu step needs. `pairs` are always what its own `counter` gave."""

    counter: Any  # a `PairCounter`

    @abstractmethod
    def gains(self, pairs: Any) -> Gains:
        """What each edge would add to the objective."""

    def edge_parameters(self, arities: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The number of parameters that an edge between the columns u and v adds."""
        return free_edge_parameters(arities, u, v)

    def priced(self, rule: EdgeRule) -> EdgeRule:
        """The rule, charging for the parameters that edges have in this family."""
        return replace(rule, parameters=self.edge_parameters)

    def best_parents(self, pairs: Any, rule: EdgeRule, arities: np.ndarray) -> np.ndarray:
        """(K, d): each component's best forest."""
        return rule.best_parents(self.gains(pairs), arities)

    def table_counts(self, pairs: Any, forests: Forests, weighted: WeightedRows) -> np.ndarray:
        """The counts of the chosen edges. A family may read them from `pairs`, to spare a pass."""
        return weighted.table_counts(forests)


class Family(EdgeScorer):
    """A kind of CPT, with its prior."""

    is_free = False  # whether each cell is a parameter, and `pairs` have the `table_counts`

    @abstractmethod
    def fit(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        """The weights and tables that maximise the objective, given the tables' counts.

        Unless every cell is a parameter, the result's `effective` must count them, for BIC.
        """

    @abstractmethod
    def log_prior(self, model: Mixture) -> float:
        """What the prior adds to the objective."""

    def root_parameters(self, arities: np.ndarray) -> np.ndarray:
        """(d,): the number of parameters of each column's table, if it has no parent."""
        return arities - 1

    # Starts

    def fit_start(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        """Nearly `fit`, but with no zero, which EM could not leave when a gap needs it."""
        return self.fit(forests, masses, counts)

    def lightly_smoothed(self) -> Family:
        """The same kind of table with one pseudocount, for the first steps of a start."""
        return self

    def scatter(self, rows: Rows, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(K, all states): the log ratio of a start's marginals to the data's, given noise."""
        return noise

    def split_direction(self, noise: np.ndarray) -> np.ndarray:
        """(K, all states): the log ratio of one half of a split component to the whole."""
        return noise

    # Models with hidden variables

    def coarse_block(self, block: Block) -> Block:
        """The block in few enough states for free tables."""
        return block

    def coarse_rows(self, rows: Rows) -> Rows:
        """`coarse_block` for all the rows."""
        return rows

    def for_groups(self, columns: Sequence[Column]) -> Family:
        """The variant that keeps groups of rows apart."""
        return self

    @property
    def classes_cut_groups(self) -> bool:
        """Whether latent classes in the coarse states may cut one group of this family in two."""
        return False

    def with_hidden(self, arities: np.ndarray) -> Family:
        """For the tables alone, of the same columns and then of hidden ones with these states."""
        return self
