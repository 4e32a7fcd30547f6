"""A mixture of trees, which every discrete model is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._kernels.softmax import softmax
from .forests import Forests


def log(values: np.ndarray) -> np.ndarray:
    """The logarithm, with -inf at zero and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


@dataclass(frozen=True, eq=False)
class Mixture:
    """A weighted set of forests with their tables. A single tree is a mixture of one."""

    forests: Forests
    weights: np.ndarray  # (K,)
    tables: np.ndarray  # flat, as `Forests` lays it out
    effective: np.ndarray | None = None  # (K, d): each table's parameters, if not all are free
    members: np.ndarray | None = None  # (K,): in an ensemble, the member of each component

    @classmethod
    def of(cls, forests: Forests, masses: np.ndarray, tables: np.ndarray) -> Mixture:
        """Build a mixture whose weights are `masses`, normalised."""
        return cls(forests, masses / masses.sum(), tables)

    @classmethod
    def from_counts(cls, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Mixture:
        return cls.of(forests, masses, forests.normalise(counts))

    @classmethod
    def ensemble(cls, mixtures: Sequence[Mixture], weights: np.ndarray | None = None) -> Mixture:
        """Join mixtures into an ensemble, with equal weights unless others are given."""
        if weights is None:
            weights = np.full(len(mixtures), 1 / len(mixtures))
        parents = np.concatenate([mixture.forests.parents for mixture in mixtures])
        free = all(mixture.effective is None for mixture in mixtures)
        firsts = np.cumsum([0, *(mixture.member_of.max() + 1 for mixture in mixtures)])
        members = np.concatenate([first + m.member_of for first, m in zip(firsts, mixtures)])
        return cls(
            Forests(mixtures[0].arities, parents),
            np.concatenate(
                [weight * mixture.weights for weight, mixture in zip(weights, mixtures)]
            ),
            np.concatenate([mixture.tables for mixture in mixtures]),
            None if free else np.concatenate([mixture.parameters for mixture in mixtures]),
            members if len(mixtures) > 1 else mixtures[0].members,
        )

    def __len__(self) -> int:
        return len(self.weights)

    def __reduce__(self) -> tuple[Callable[..., Mixture], tuple[Any, ...]]:
        # joblib may hand back read-only arrays, which the kernels refuse, so they are copied.
        arrays = self.arities, self.forests.parents, self.weights, self.tables
        return _rebuilt, (*arrays, self.effective, self.members)

    @property
    def arities(self) -> np.ndarray:
        return self.forests.arities

    @property
    def member_of(self) -> np.ndarray:
        """(K,): the ensemble member that each component is from; 0 in a plain mixture."""
        return np.zeros(len(self), np.int64) if self.members is None else self.members

    @cached_property
    def logs(self) -> np.ndarray:
        return log(self.tables)

    @property
    def parameters(self) -> np.ndarray:
        """(K, d): the number of free parameters in each CPT; in a smooth one, the effective."""
        if self.effective is not None:
            return self.effective
        return self.forests.heights * (self.arities - 1)

    @property
    def n_parameters(self) -> int:
        return int(self.parameters.sum()) + len(self) - 1

    def table(self, k: int, v: int) -> np.ndarray:
        """P(v | its parent) in component k, of shape (parent states, states)."""
        return self.forests.table(self.tables, k, v)

    def select(self, components: np.ndarray) -> Mixture:
        """The given components, in that order and with their weights as they are."""
        bounds = np.append(self.forests.offsets[:, 0], len(self.tables))
        tables = np.concatenate([self.tables[bounds[k] : bounds[k + 1]] for k in components])
        forests = Forests(self.arities, self.forests.parents[components])
        effective = None if self.effective is None else self.effective[components]
        members = None if self.members is None else self.members[components]
        return Mixture(forests, self.weights[components], tables, effective, members)

    def with_tables_of(self, other: Mixture, nodes: np.ndarray) -> Mixture:
        """With the other's tables at some `nodes` (K, d), which have the same parent in both."""
        tables, effective = self.tables.copy(), self.effective
        tables[self.forests.per_cell(nodes)] = other.tables[other.forests.per_cell(nodes)]
        if effective is not None:
            effective = np.where(nodes, other.parameters, effective)
        return Mixture(self.forests, self.weights, tables, effective)

    def with_leaf(self, parent: int, table: np.ndarray) -> Mixture:
        """With one more column, whose `table` given `parent` is the same in every component."""
        parents = np.pad(self.forests.parents, ((0, 0), (0, 1)), constant_values=parent)
        forests = Forests(np.append(self.arities, table.shape[1]), parents)
        trees = np.split(self.tables, self.forests.offsets[1:, 0])
        tables = np.concatenate([part for tree in trees for part in (tree, table.ravel())])
        return Mixture(forests, self.weights, tables)

    def heaviest_first(self) -> Mixture:
        return self.select(np.argsort(-self.weights, kind="stable")) if len(self) > 1 else self


def _rebuilt(*arrays: np.ndarray) -> Mixture:
    arities, parents, weights, tables = map(np.array, arrays[:4])
    return Mixture(Forests(arities, parents), weights, tables, *arrays[4:])


def posterior(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log-probability and responsibilities, from `scores` (K, rows), which are used up.

    An impossible row has -inf, and the prior `weights` as responsibilities.
    """
    scores += log(weights)[:, None]
    top = scores.max(axis=0)
    impossible = np.isneginf(top)
    if impossible.any():
        scores[:, impossible], top[impossible] = log(weights)[:, None], 0.0
    responsibilities, sums = np.ascontiguousarray(scores), np.zeros(len(top))
    softmax(responsibilities, top, sums)
    return np.where(impossible, -np.inf, top + np.log(sums)), responsibilities
