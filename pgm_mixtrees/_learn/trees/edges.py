"""The rule by which gains become forests: root, penalty and constraints."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..._kernels.spanning import TOLERANCE, best_forests
from ..._model.forests import Forests

# Where rows lack cells, an edge's gain is trusted half at so many rows for each parameter.
ROWS_PER_PARAMETER = 10


class Gains(NamedTuple):
    """Rows × mutual information of every pair of columns, packed, for each component."""

    values: np.ndarray  # (K, pairs)
    totals: np.ndarray  # (K,): rows, the pseudocounts included
    support: np.ndarray | None  # (K, pairs): rows that hold both cells; None if all do

    def copy(self) -> Gains:
        return self._replace(values=self.values.copy())

    def summed(self) -> Gains:
        """Conditional information: the gains of edges that all components share."""
        support = None if self.support is None else self.support.sum(axis=0, keepdims=True)
        return Gains(
            self.values.sum(axis=0, keepdims=True), self.totals.sum(keepdims=True), support
        )

    def information(self, d: int) -> np.ndarray:
        """(d, d): the first component's gains per row, with zeros on the diagonal."""
        rows = self.totals[0] if self.support is None else self.support[0]
        upper = np.zeros((d, d))
        upper[~np.tri(d, k=-1, dtype=bool)] = np.maximum(self.values[0], 0) / np.maximum(
            rows, 1e-300
        )
        np.fill_diagonal(upper, 0.0)
        return upper + upper.T


def packed_position(pairs: np.ndarray, size: int) -> np.ndarray:
    low, high = pairs.min(axis=1), pairs.max(axis=1)
    return low * size - low * (low + 1) // 2 + high


def free_edge_parameters(arities: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The parameters that an edge between the columns u and v adds, if every cell is free."""
    return (arities[u] - 1.0) * (arities[v] - 1.0)


def _no_pairs() -> np.ndarray:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class EdgeRule:
    """Which forests may be chosen, and what their edges cost in nats."""

    root: int = 0
    per_edge: float = 0.0
    per_parameter: float | None = None
    shared: bool = False  # whether all components have the same edges
    required: np.ndarray = field(default_factory=_no_pairs)
    forbidden: np.ndarray = field(default_factory=_no_pairs)
    parsimony: float = 0.0  # nats for each parameter that rank the edges, but never remove one
    # The least `per_edge` among leave-one-out gains. The best of many edges gains so much by
    # chance, if only by setting a rare row apart.
    chance_gain: float = 2.0
    parameters: Callable[..., np.ndarray] = free_edge_parameters  # see `EdgeScorer.priced`

    @property
    def penalises(self) -> bool:
        return self.per_edge > 0 or self.per_parameter is not None

    def cost(self, parameters: np.ndarray | float) -> np.ndarray | float:
        """The penalty for an edge that adds so many parameters."""
        return self.per_edge + (self.per_parameter or 0.0) * parameters

    def penalty(self, forests: Forests) -> float:
        """The penalty for all the edges. A shared edge is one edge with K sets of parameters."""
        if not (self.penalises or self.parsimony):
            return 0.0
        edges = (forests.parents[: 1 if self.shared else None] >= 0).sum()
        k, children = np.nonzero(forests.parents >= 0)
        added = self.parameters(forests.arities, forests.parents[k, children], children)
        per_parameter = (self.per_parameter or 0.0) + self.parsimony
        return float(self.per_edge * edges + per_parameter * added.sum())

    def allows(self, forests: Forests) -> bool:
        """Whether these forests are a possible result."""
        parents = forests.parents
        spanning = self.penalises or (parents < 0).sum() == len(parents)
        same = not self.shared or (parents == parents[0]).all()
        return bool(spanning and same and (parents[:, self.root] < 0).all())

    def best_parents(self, gains: Gains, arities: np.ndarray, copies: int = 1) -> np.ndarray:
        """The best forest for each row of `gains`, which are used up.

        An edge has `copies` tables: one, or if it is shared one for each component.
        """
        values, totals, d = gains.values, gains.totals[:, None], len(arities)
        if self.per_parameter is not None or self.parsimony or gains.support is not None:
            parameters = self.parameters(arities, *np.triu_indices(d))
        if self.parsimony:
            values -= self.parsimony * copies * parameters
        if self.penalises:
            values -= self.cost(0.0 if self.per_parameter is None else copies * parameters)
            values[values <= 0.5 * TOLERANCE * totals] = -np.inf
        if gains.support is not None:
            # Scale a pair's gain up to all rows, but less so the fewer rows vouch for it.
            absent = np.maximum(1 - gains.support / np.maximum(totals, 1e-300), 0.0)
            trusted = gains.support + ROWS_PER_PARAMETER * copies * parameters * absent
            values *= np.divide(totals, trusted, out=np.ones_like(values), where=trusted > 0)
        for pairs, gain in (self.forbidden, -np.inf), (self.required, np.inf):
            if len(pairs):
                values[:, packed_position(pairs, d)] = gain
        parents = np.empty((len(values), d), np.int32)
        best_forests(values, gains.totals, self.root, parents)
        return parents
