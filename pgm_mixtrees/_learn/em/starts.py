"""The random models that EM starts from. None depends on how the rows are split into blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._model.forests import Forests
from ..._model.mixture import Mixture
from ..trees.chow_liu import trees_of
from ..trees.edges import EdgeRule
from ..weighting import WeightedBlock, WeightedRows, responsibilities
from .driver import Run, Stopping, after_steps, run_em
from .gaps import propose
from .steps import Problem, e_step

SCATTER = 0.5  # the deviation of the logarithm of a start's marginals about the data's
TILT = 0.3  # the same between the two halves of a component that is split
JITTER = 0.05  # the same for the counts of random trees, of which two may be alike
SETTLING_STEPS = 8  # between the stages of the "independent" and "split" starts
CLASS_TRIES, CLASS_TRIAL, CLASS_STOPPING = 3, Stopping(15, 1e-4), Stopping(300, 1e-6)
LEAST_SPARE = 6  # trees that the "merge" start builds beyond those that it keeps
# The temperatures and steps of the "merge" start. Warm steps free rows claimed by chance.
MERGE_SCHEDULE = ((1.0, 3), (1.4, 7))


@dataclass(frozen=True, eq=False)
class Starter:
    """Makes starts for one problem, by the methods in `STARTS`."""

    problem: Problem
    rng: np.random.Generator
    tick: Callable[[], None]  # is called after each step

    def _iterate(self, problem: Problem, model: Mixture, steps: int) -> Mixture:
        def update(model: Mixture) -> Mixture:
            self.tick()
            return propose(problem, e_step(problem, model)).model

        return after_steps(update, model, steps)

    def scattered(self, count: int) -> Mixture:
        """Independent columns whose marginals are scattered about the data's."""
        rows = self.problem.rows
        marginals = WeightedRows.together(rows).state_counts()[0] + 1e-6 * rows.total
        forests = Forests.edgeless(rows.arities, count)
        noise = self.rng.standard_normal((count, len(marginals))) * SCATTER
        factors = np.exp(self.problem.family.scatter(rows, noise, self.rng))
        return Mixture.from_counts(forests, np.ones(count), (marginals * factors).ravel())

    def independent(self, count: int) -> Mixture:
        """A few steps without edges."""
        family = self.problem.family.lightly_smoothed()
        edgeless = Problem(self.problem.rows, family, learns_edges=False)
        return self._iterate(edgeless, self.scattered(count), SETTLING_STEPS)

    def classes(self, count: int) -> Mixture:
        """Latent classes: the best of a few mixtures without edges, run to convergence."""
        edgeless = self.problem.with_fixed_edges()

        def run(start: Run, stopping: Stopping) -> Run:
            return run_em(edgeless, start, stopping, lambda _: self.tick())

        tries = [run(Run(self.scattered(count)), CLASS_TRIAL) for _ in range(CLASS_TRIES)]
        best = max(tries, key=lambda one: one.merit)
        return run(Run(best.model), CLASS_STOPPING).model

    def trees(self, count: int) -> Mixture:
        """Random trees with the data's own pairs, for groups that differ only in dependence."""
        rows, d = self.problem.rows, len(self.problem.rows.arities)
        trees, family = [], self.problem.family.lightly_smoothed()
        for _ in range(count):
            order, parents = self.rng.permutation(d), np.full((1, d), -1, np.int32)
            parents[0, order[1:]] = order[self.rng.integers(np.arange(1, d))]
            forests = Forests(rows.arities, parents)
            counts = WeightedRows.together(rows).table_counts(forests)
            counts *= np.exp(self.rng.standard_normal(len(counts)) * JITTER)
            trees.append(family.fit_start(forests, np.ones(1), counts))
        return Mixture.ensemble(trees)

    def split(self, count: int) -> Mixture:
        """A few trees, doubled again and again."""
        model = self.scattered(min(count, 4))
        while len(model) < count:
            model = self._iterate(self.problem, model, SETTLING_STEPS)
            extra = min(len(model), count - len(model))
            noise = TILT * self.rng.standard_normal((extra, model.arities.sum()))
            model = _split_heaviest(model, self.problem.family.split_direction(noise))
        return model

    def merge(self, count: int) -> Mixture:
        """Too many trees, of which those that overlap most are joined."""
        model = self.scattered(_before_merging(count))
        for temperature, steps in MERGE_SCHEDULE:
            weigh = partial(responsibilities, temperature=temperature)
            model = self._iterate(replace(self.problem, weigh=weigh), model, steps)
        return _merged(self.problem, model, count)


def _before_merging(count: int) -> int:
    return count + max(LEAST_SPARE, count // 2)


STARTS: dict[str, Callable[[Starter, int], Mixture]] = {
    "independent": Starter.independent,
    "split": Starter.split,
    "merge": Starter.merge,
    "random": Starter.scattered,
    "classes": Starter.classes,
    "trees": Starter.trees,
}


def method_of_turn(init: str, turn: int, rule: EdgeRule) -> str:
    """The start of one of several runs. Those of "auto" come from both ends: no edges, and any.

    Under a penalty the latent classes come first, so that no fit is worse than they are.
    """
    firsts = ("classes", "merge") if rule.penalises else ("merge", "classes")
    return (*firsts, "trees", "trees")[turn % 4] if init == "auto" else init


@dataclass(frozen=True, eq=False)
class RandomStart:
    """The start of one run. It is made in the run's own thread."""

    n_components: int
    method: str
    seed: tuple[int, int]  # of the fit, and the number of the run
    tick: Callable[[], None]

    @property
    def n_built(self) -> int:
        """The most trees that it holds at once."""
        return _before_merging(self.n_components) if self.method == "merge" else self.n_components

    def __call__(self, problem: Problem) -> Run:
        starter = Starter(problem, np.random.default_rng(self.seed), self.tick)
        return Run(STARTS[self.method](starter, self.n_components))


class _SharedRows(NamedTuple):
    shared: np.ndarray  # (K, K): the rows that two components both claim
    masses: np.ndarray

    @classmethod
    def of(cls, weighted: WeightedBlock) -> _SharedRows:
        block, weights, _ = weighted
        unweighted = weights if block.weights is None else weights / block.weights
        return cls(weights @ unweighted.T, weighted.masses())


def _regroup(groups: np.ndarray, model: Mixture, block: Block) -> WeightedBlock:
    return WeightedBlock(block, groups @ responsibilities(model, block).weights)


def _merged(problem: Problem, model: Mixture, count: int) -> Mixture:
    """Join the components whose responsibilities overlap most, until `count` are left."""
    rows = problem.rows
    overlap, masses = rows.parts.map(partial(responsibilities, model)).sum(_SharedRows.of)
    groups = np.eye(len(model))
    while len(groups) > count:
        # The share of the smaller component's rows that the other also claims.
        sizes = groups @ masses
        claimed = (overlap + 1e-3 * rows.total / len(model)) / (
            np.minimum.outer(sizes, sizes) + 1e-300
        )
        np.fill_diagonal(claimed, -1.0)
        kept, gone = sorted(divmod(int(claimed.argmax()), len(claimed)))
        groups[kept] += groups[gone]
        overlap[kept] += overlap[gone]
        overlap[:, kept] += overlap[:, gone]
        groups = np.delete(groups, gone, 0)
        overlap = np.delete(np.delete(overlap, gone, 0), gone, 1)
    regrouped = WeightedRows.by(rows, partial(_regroup, groups, model), count)
    return trees_of(regrouped, problem.family, problem.rule, groups @ masses)


def _split_heaviest(model: Mixture, directions: np.ndarray) -> Mixture:
    """Turn each of the heaviest components into two, tilted along a direction and against it."""
    extra, order = len(directions), np.argsort(-model.weights, kind="stable")
    model = model.select(np.concatenate([order[:extra], order]))
    weights, tilts = model.weights.copy(), np.zeros((len(model), model.arities.sum()))
    weights[: 2 * extra] /= 2
    tilts[: 2 * extra] = np.concatenate([directions, -directions])
    tables = model.tables * np.exp(tilts.ravel()[model.forests.cell_states])
    return Mixture.from_counts(model.forests, weights, tables)
