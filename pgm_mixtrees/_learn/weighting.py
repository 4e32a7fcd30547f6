"""The weight of each row in each component: its responsibility, or its known class."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data.blocks import Block
from .._data.rows import Parts, Rows
from .._model.forests import Forests
from .._model.mixture import Mixture, posterior


class WeightedBlock(NamedTuple):
    block: Block
    weights: np.ndarray  # (K, rows); as booleans, a row counts once or not at all
    log_likelihood: float = 0.0

    def masses(self) -> np.ndarray:
        """(K,): the weight of each component."""
        return self.weights.sum(axis=1, dtype=np.float64)


class WeightedRows(NamedTuple):
    """Rows with a weight in each of some components. These are found as the rows are passed."""

    rows: Rows
    parts: Parts[WeightedBlock]
    n_components: int

    @classmethod
    def by(cls, rows: Rows, weigh: Callable[[Block], WeightedBlock], count: int) -> WeightedRows:
        return cls(rows, rows.parts.map(weigh), count)

    @classmethod
    def together(cls, rows: Rows) -> WeightedRows:
        """All rows in one component."""
        return cls.by(rows, _whole, 1)

    def select(self, components: slice) -> WeightedRows:
        count = len(range(self.n_components)[components])
        return WeightedRows(self.rows, self.parts.map(partial(_select, components)), count)

    def state_counts(self) -> np.ndarray:
        """(K, all states): the weight of each state, over the rows that hold the cell."""
        edgeless = Forests.edgeless(self.rows.arities, self.n_components)
        return self.table_counts(edgeless).reshape(self.n_components, -1)

    def table_counts(self, forests: Forests) -> np.ndarray:
        """The counts of each table, over the rows that hold both its cells."""
        return self.parts.sum(partial(_observed_counts, forests))


def _select(components: slice, weighted: WeightedBlock) -> WeightedBlock:
    return weighted._replace(weights=weighted.weights[components])


def _observed_counts(forests: Forests, weighted: WeightedBlock) -> np.ndarray:
    return weighted.block.observed_counts(forests, weighted.weights)


def responsibilities(model: Mixture, block: Block, temperature: float = 1.0) -> WeightedBlock:
    """P(component | row). A `temperature` above 1 spreads each row over more components."""
    in_components = block.scores(model)
    in_components /= temperature
    of_rows, posteriors = posterior(in_components, model.weights)
    return WeightedBlock(block, block.weighted(posteriors), block.total(of_rows * temperature))


def _whole(block: Block) -> WeightedBlock:
    return WeightedBlock(block, block.weighted(np.ones((1, block.n_rows), bool)))


def by_class(owners: np.ndarray, block: Block) -> WeightedBlock:
    """Each row in the components that its class owns."""
    return WeightedBlock(block, block.weighted(owners[:, None] == block.classes))
