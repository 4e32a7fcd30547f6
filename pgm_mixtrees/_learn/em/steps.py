"""EM for mixtures of trees (Meilă & Jordan, 2000).

E step: weigh each row in each component by its responsibility, and sum the statistics.
M step: each component becomes the Chow-Liu tree of its weighted rows.

In the paper's symbols, a row's weight in a component is γ_k(i) times its sample weight, the mass
of a component is Γ_k, and the weights of a `Mixture` are λ_k. Rows come in blocks (`parts`), and
``parts.sum(f)`` adds up f(block) over them.

`driver.py` repeats the steps and decides when to stop. Where cells are missing, this M step is
exact only for fixed edges, so `gaps.py` checks each change of edges.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._model.mixture import Mixture
from ..trees.chow_liu import batches, chow_liu
from ..trees.edges import EdgeRule
from ..trees.family import Family, PairCounter, PairStatistics
from ..weighting import WeightedBlock, WeightedRows, responsibilities


@dataclass(frozen=True, eq=False)
class Problem:
    """What is to be maximised."""

    rows: Rows
    family: Family  # of the tables, with their prior
    rule: EdgeRule = field(default_factory=EdgeRule)  # which edges are allowed, and their penalty
    weigh: Callable[[Mixture, Block], WeightedBlock] = responsibilities  # rows, in each component
    learns_edges: bool = True
    known_weights: WeightedRows | None = None  # in place of `weigh`, for `known_weights.py`
    extrapolate: bool = False  # for fixed edges: whether an iteration is a round of SQUAREM

    def with_fixed_edges(self) -> Problem:
        return replace(self, learns_edges=False)

    @property
    def has_exact_m_step(self) -> bool:
        return self.rows.complete or not self.learns_edges


class Statistics(NamedTuple):
    """What the E step sums over the rows. What the M step does not need is None."""

    log_likelihood: float
    masses: np.ndarray  # (K,): the weight of the rows in each component
    table_counts: np.ndarray | None  # expected, for the edges that the model has
    pairs: PairStatistics | None  # for choosing new edges; of as many components as fit in memory


class Expectation(NamedTuple):
    model: Mixture
    weighted: WeightedRows
    statistics: Statistics


class Pause(NamedTuple):
    """After new edges have failed, the old ones are left alone, each time for twice as long."""

    length: int = 0
    left: int = 0


class Iteration(NamedTuple):
    """What a step function returns."""

    model: Any
    objective: float = 0.0
    pause: Pause = Pause()


def e_step(problem: Problem, model: Mixture) -> Expectation:
    """One pass over the rows."""
    weighted = WeightedRows.by(problem.rows, partial(problem.weigh, model), len(model))
    statistics = weighted.parts.sum(partial(_statistics, model, _Needed.by(problem)))
    return Expectation(model, weighted, statistics)


def m_step(problem: Problem, expectation: Expectation) -> Mixture:
    """Only for a problem that `has_exact_m_step`."""
    model, weighted, statistics = expectation
    if problem.learns_edges:
        forests, counts, _ = chow_liu(weighted, problem.family, problem.rule, statistics.pairs)
    else:
        assert statistics.table_counts is not None
        forests, counts = model.forests, statistics.table_counts
    return problem.family.fit(forests, statistics.masses, counts)


def objective(problem: Problem, model: Mixture, log_likelihood: float) -> float:
    """The log-likelihood plus the log-prior, less the penalty for the edges; per row."""
    penalty = problem.family.priced(problem.rule).penalty(model.forests)
    prior = problem.family.log_prior(model) - penalty
    return float(log_likelihood + prior) / problem.rows.total


def evaluate(problem: Problem, model: Mixture) -> float:
    """The objective, by a pass that counts nothing."""
    parts = problem.rows.parts.map(partial(problem.weigh, model))
    return objective(problem, model, parts.sum(attrgetter("log_likelihood")))


class _Needed(NamedTuple):
    """The statistics that the M step will read. It holds no rows, as Dask sends it to workers."""

    table_counts: bool
    pairs: bool
    counter: PairCounter

    @classmethod
    def by(cls, problem: Problem) -> _Needed:
        edges_may_stay = not problem.learns_edges or not problem.rows.complete
        return cls(edges_may_stay, problem.learns_edges, problem.family.counter)


def _statistics(model: Mixture, needed: _Needed, weighted: WeightedBlock) -> Statistics:
    block, weights, log_likelihood = weighted
    table_counts = pairs = None
    if needed.table_counts:
        table_counts = block.table_counts(model, weights)
    if needed.pairs:
        first_batch = batches(len(model), needed.counter)[0]
        pairs = needed.counter.count(WeightedBlock(block, weights[first_batch]))
    return Statistics(log_likelihood, weighted.masses(), table_counts, pairs)
