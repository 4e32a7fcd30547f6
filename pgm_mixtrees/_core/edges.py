"""The rule by which gains become forests: root, penalty and constraints."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._kernels.spanning import TOLERANCE, best_forests
from .model import Forests


class Gains(NamedTuple):
    """Rows × mutual information of every pair of columns, packed, for each component."""

    values: np.ndarray  # (K, pairs)
    totals: np.ndarray  # (K,): rows, imaginary ones included
    support: np.ndarray | None  # (K, pairs): rows that hold both cells; None if all do

    def copy(self) -> Gains:
        return self._replace(values=self.values.copy())

    @classmethod
    def summed(cls, parts: list[Gains]) -> Gains:
        """Conditional information: the gains of one edge shared by all components."""
        return cls(
            *(
                None if own[0] is None else sum(a.sum(axis=0, keepdims=True) for a in own)
                for own in zip(*parts)
            )  # type: ignore[arg-type]
        )


def packed_position(pairs: np.ndarray, size: int) -> np.ndarray:
    low, high = pairs.min(axis=1), pairs.max(axis=1)
    return low * size - low * (low + 1) // 2 + high


def _no_pairs() -> np.ndarray:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class EdgeRule:
    root: int = 0
    per_edge: float = 0.0
    per_parameter: float | None = None
    shared: bool = False
    required: np.ndarray = field(default_factory=_no_pairs)
    forbidden: np.ndarray = field(default_factory=_no_pairs)

    @property
    def penalises(self) -> bool:
        return self.per_edge > 0 or self.per_parameter is not None

    def cost(self, parameters: np.ndarray | float) -> np.ndarray | float:
        """The penalty for an edge that adds so many parameters."""
        return self.per_edge + (self.per_parameter or 0.0) * parameters

    def penalty(self, forests: Forests) -> float:
        """The penalty for all the edges. A shared edge is one edge with K sets of parameters."""
        if not self.penalises:
            return 0.0
        edges = (forests.parents[: 1 if self.shared else None] >= 0).sum()
        added = ((forests.heights - 1) * (forests.arities - 1)).sum()
        return float(self.per_edge * edges + (self.per_parameter or 0.0) * added)

    def allows(self, forests: Forests) -> bool:
        """Whether these forests are a possible result."""
        parents = forests.parents
        spanning = self.penalises or (parents < 0).sum() == len(parents)
        same = not self.shared or (parents == parents[0]).all()
        return bool(spanning and same and (parents[:, self.root] < 0).all())

    def best_parents(self, gains: Gains, arities: np.ndarray, copies: int = 1) -> np.ndarray:
        """The best forest for each row of `gains`, which are used up."""
        values, totals, d = gains.values, gains.totals[:, None], len(arities)
        if self.per_parameter is not None or gains.support is not None:
            parameters = np.outer(arities - 1.0, arities - 1.0)[~np.tri(d, k=-1, dtype=bool)]
        if self.penalises:
            values -= self.cost(0.0 if self.per_parameter is None else copies * parameters)
            values[values <= 0.5 * TOLERANCE * totals] = -np.inf
        if gains.support is not None:
            # Scale a pair's gain up to all rows, but less so the fewer rows vouch for it.
            absent = np.maximum(1 - gains.support / np.maximum(totals, 1e-300), 0.0)
            trusted = gains.support + 10 * copies * parameters * absent
            values *= np.divide(totals, trusted, out=np.ones_like(values), where=trusted > 0)
        for pairs, gain in (self.forbidden, -np.inf), (self.required, np.inf):
            if len(pairs):
                values[:, packed_position(pairs, d)] = gain
        parents = np.empty((len(values), d), np.int32)
        best_forests(values, gains.totals, self.root, parents)
        return parents
