"""The random models that EM starts from. None depends on how the rows are split into blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._model.forests import Forests, starts_of
from ..._model.inference import sample
from ..._model.mixture import Mixture
from ..tables.ordered import normal_scores
from ..trees.chow_liu import trees_of
from ..trees.edges import EdgeRule
from ..weighting import WeightedBlock, WeightedRows, responsibilities
from .driver import Run, Stopping, after_steps, run_em
from .gaps import propose
from .steps import Problem, e_step

SCATTER = 0.5  # the deviation of the logarithm of a start's marginals about the data's
BUMP_WIDTH = 1.0  # of a smooth column about a start's centre, in the deviations of its scores
TILT = 0.3  # the same between the two halves of a component that is split
SMOOTH_TILT = 5.0  # times that, at the ends of a smooth column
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
        if rows.smooth.any():
            noise = self._about_centres(marginals, noise)
        return Mixture.from_counts(forests, np.ones(count), (marginals * np.exp(noise)).ravel())

    def _about_centres(self, marginals: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The noise, but in each smooth column a bump at one row for each component.

        Noise on fine states would average out. The rows are drawn from the Chow-Liu tree, so that
        they do not depend on how the table is stored.
        """
        rows, family = self.problem.rows, self.problem.family.lightly_smoothed()
        rule = EdgeRule(smooth=rows.smooth, parsimony=1.0)
        tree = trees_of(WeightedRows.together(rows), family, rule, np.ones(1))
        centres, starts = sample(tree, len(noise), self.rng), starts_of(rows.arities)
        for j in np.flatnonzero(rows.smooth):
            states = slice(starts[j], starts[j + 1])
            scores = normal_scores(marginals[states] / marginals[states].sum())
            distances = scores - scores[centres[j], None]
            noise[:, states] = 0.5 * (scores**2 - distances**2 / BUMP_WIDTH**2).clip(-100, 100)
        return noise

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
            model = split_heaviest(model, extra, self.problem.rows.smooth, self.rng)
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


@dataclass(eq=False)
class RandomStart:
    """The start of one run. It is made once, so that the candidates of a search can share it."""

    n_components: int
    method: str
    seed: tuple[int, int]  # of the fit, and the number of the run
    tick: Callable[[], None]
    _model: Mixture | None = None

    @property
    def n_built(self) -> int:
        """The most trees that it holds at once."""
        return _before_merging(self.n_components) if self.method == "merge" else self.n_components

    def __call__(self, problem: Problem) -> Run:
        if self._model is None:
            starter = Starter(problem, np.random.default_rng(self.seed), self.tick)
            self._model = STARTS[self.method](starter, self.n_components)
        return Run(self._model)


class _Overlap(NamedTuple):
    shared: np.ndarray  # (K, K): the rows that two components both claim
    masses: np.ndarray

    @classmethod
    def of(cls, weighted: WeightedBlock) -> _Overlap:
        block, weights, _ = weighted
        shares = weights if block.weights is None else weights / block.weights
        return cls(weights @ shares.T, weighted.masses())


def _regroup(groups: np.ndarray, model: Mixture, block: Block) -> WeightedBlock:
    return WeightedBlock(block, groups @ responsibilities(model, block).weights)


def _merged(problem: Problem, model: Mixture, count: int) -> Mixture:
    """Join the components whose responsibilities overlap most, until `count` are left."""
    rows = problem.rows
    overlap, masses = rows.parts.map(partial(responsibilities, model)).sum(_Overlap.of)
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


def split_heaviest(
    model: Mixture, extra: int, smooth: np.ndarray, rng: np.random.Generator
) -> Mixture:
    """Turn each of the `extra` heaviest components into two, tilted in opposite directions."""
    order = np.argsort(-model.weights, kind="stable")
    model = model.select(np.concatenate([order[:extra], order]))
    weights, tilts = model.weights.copy(), np.zeros((len(model), model.arities.sum()))
    weights[: 2 * extra] /= 2
    tilts[:extra] = TILT * rng.standard_normal(tilts[:extra].shape)
    starts = starts_of(model.arities)
    for j in np.flatnonzero(smooth):  # toward one end, since noise on fine states averages out
        slope = np.linspace(-SMOOTH_TILT, SMOOTH_TILT, model.arities[j])
        tilts[:extra, starts[j] : starts[j + 1]] = tilts[:extra, starts[j], None] * slope
    tilts[extra : 2 * extra] = -tilts[:extra]
    tables = model.tables * np.exp(tilts.ravel()[model.forests.cell_states])
    return Mixture.from_counts(model.forests, weights, tables)
