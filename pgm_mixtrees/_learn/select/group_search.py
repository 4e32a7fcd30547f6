"""Latent class analysis in which a group may have edges: the best mixture of each size.

Each size races many starts. Latent classes find groups that differ in their shares, random trees
those that differ in dependence, and the model of the size before has its largest group split.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from ..._data.blocks import Block
from ..._model.mixture import Mixture, posterior
from ..em.driver import Run, Stopping
from ..em.runs import Monitor, Start, cheap_restarts, fit_runs
from ..em.single_tree import start_tree
from ..em.starts import RandomStart, split_heaviest
from ..em.steps import Problem
from ..em.training_set import TrainingSet
from ..splits import sample_of
from ..trees.edges import EdgeRule, edge_parameters

# Of the race: the iterations that each heat runs up to, and the share of the runs that go on.
HEATS = ((6, 0.34), (20, 0.34))
FINISH = Stopping(300, 1e-5)
FINISH_OF_LOSER = Stopping(40, 2e-4)  # of a size that is past the best
RACE_ROWS = 4000  # a larger table is raced on a sample of about so many
PATIENCE = 2  # sizes after the best one that still get a race


class Fit(NamedTuple):
    """A line of the table of sizes."""

    edges: int
    log_likelihood: float
    n_parameters: int
    bic: float
    icl: float
    entropy: float  # 1 if every row's group is certain, and 0 if all groups are alike
    smallest_share: float


def _likelihood_and_entropy(model: Mixture, block: Block) -> np.ndarray:
    scores, shares = posterior(block.scores(model), model.weights)
    return np.array([block.total(scores), block.total(entr(shares).sum(axis=0))])


def _any_edge_can_pay(problem: Problem) -> bool:
    """An edge gains at most the rows times the logarithm of its smaller number of states."""
    rows, rule = problem.rows, problem.rule
    # Columns with as many states are alike in this, so one pair of each kind is enough.
    kinds = np.unique(np.column_stack([rows.arities, rows.smooth]), axis=0, return_index=True)[1]
    u, v = (both.ravel() for both in np.meshgrid(kinds, kinds))
    most = rows.total * np.log(np.minimum(rows.arities[u], rows.arities[v]))
    return bool((most >= rule.cost(edge_parameters(rows.arities, rule.smooth, u, v))).any())


def _for_sample(rule: EdgeRule, share: float) -> EdgeRule:
    """The same penalty for each row, but no less than AIC's, which keeps out chance edges."""
    per_parameter = rule.per_parameter and max(share * rule.per_parameter, 1.0)
    return replace(rule, per_edge=share * rule.per_edge, per_parameter=per_parameter)


@dataclass(eq=False)
class GroupSearch:
    data: TrainingSet
    rule: EdgeRule
    equivalent_sample_size: float
    effort: float
    seed: int
    monitor: Monitor

    def __post_init__(self) -> None:
        rows, family = self.data.rows, self.data.family(self.equivalent_sample_size)
        whole = self.data.part(rows.gathered().compacted()).problem(family, self.rule)
        self.whole = self.raced = replace(whole, learns_edges=_any_edge_can_pay(whole))
        if (some := sample_of(whole.rows, RACE_ROWS, self.seed)) is not whole.rows:
            rule = _for_sample(whole.rule, some.total / rows.total)
            self.raced = replace(self.whole, rows=some, rule=rule)

    def _starts(self, size: int) -> list[Start]:
        n_trees = int(2 * cheap_restarts(self.raced.rows, size) * self.effort)
        methods = ["classes"] * math.ceil(self.effort) + [
            "trees"
        ] * n_trees * self.raced.learns_edges
        seeds = ((self.seed, size * 2**16 + number) for number in range(len(methods)))
        return [RandomStart(size, *pair, self.monitor.tick) for pair in zip(methods, seeds)]

    def _grown(self, smaller: Mixture, size: int) -> Run:
        rng = np.random.default_rng([self.seed, size])
        while len(smaller) < size:
            smaller = split_heaviest(smaller, 1, self.whole.rows.smooth, rng)
        return Run(smaller)

    def _race(self, starts: Sequence[Start]) -> Run:
        for n_iter, share in HEATS:
            runs = fit_runs(self.raced, starts, FINISH._replace(max_iter=n_iter), self.monitor)
            runs.sort(key=lambda run: run.merit, reverse=True)
            starts = runs[: max(2, math.ceil(share * len(runs)))]
        best = max(fit_runs(self.raced, starts, FINISH, self.monitor), key=lambda run: run.merit)
        if self.raced.rows is self.whole.rows:
            return best
        return self._run(self.whole, Run(best.model), FINISH._replace(tol=10 * FINISH.tol))

    def _run(self, problem: Problem, start: Start, stopping: Stopping) -> Run:
        return fit_runs(problem, [start], stopping, self.monitor)[0]

    def _one_group(self) -> Run:
        start = start_tree if self.whole.learns_edges else self._starts(1)[0]
        return self._run(self.whole.with_fixed_edges(), start, FINISH)

    def _judged(self, model: Mixture) -> Fit:
        rows = self.whole.rows
        log_likelihood, entropy = rows.parts.sum(partial(_likelihood_and_entropy, model)).tolist()
        bic = -2 * log_likelihood + model.n_parameters * math.log(rows.total)
        certainty = 1 - entropy / (rows.total * math.log(len(model))) if len(model) > 1 else 1.0
        edges, smallest = int((model.forests.parents >= 0).sum()), float(model.weights.min())
        icl = bic + 2 * entropy
        return Fit(edges, log_likelihood, model.n_parameters, bic, icl, certainty, smallest)

    def _is_hopeless(self, fits: dict[int, Fit], size: int) -> bool:
        """Whether BIC has turned, or a further group costs more than any grouping could gain."""
        best, rows = min(fits, key=lambda k: fits[k].bic), self.whole.rows
        if sum(k > best for k in fits) >= PATIENCE:
            return True
        per_group = np.where(rows.smooth, 2, rows.arities - 1).sum() * math.log(rows.total) / 2
        return bool((size - best) * per_group > rows.total * np.log(rows.arities).sum() / 2)

    def run(self, sizes: Sequence[int]) -> tuple[Run, dict[int, Fit]]:
        """The run with the lowest BIC, and the fit of each size."""
        fits: dict[int, Fit] = {}
        best = run = None
        for size in sizes:
            grown: list[Run] = [] if run is None else [self._grown(run.model, size)]
            if size == 1:
                run = self._one_group()
            elif grown and self._is_hopeless(fits, size):
                run = self._run(self.whole.with_fixed_edges(), grown[0], FINISH_OF_LOSER)
            else:
                run = self._race([*self._starts(size), *grown])
            fits[size] = self._judged(run.model)
            if best is None or fits[size].bic < fits[len(best.model)].bic:
                best = run
        assert best is not None
        return best, fits
