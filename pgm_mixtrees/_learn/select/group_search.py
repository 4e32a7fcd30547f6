"""Latent class analysis in which the groups may have edges: the best mixture of each size.

Each size is fitted a few times, independently, which shows whether its groups come out again.
One fit has three stages:

1. Latent classes, by successive halving of random starts. EM is exact here and has few optima.
2. From those classes, groups that share their edges.
3. Edges of each group's own, if the rows pay for them.

Random starts of other kinds then challenge the result, and replace it if they are clearly better.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..._data.blocks import Block
from ..._data.columns import Column
from ..._data.rows import Rows
from ..._model.forests import Forests
from ..._model.mixture import Mixture, posterior
from ..em.driver import Run, Stopping
from ..em.runs import Monitor, Start, fit_runs
from ..em.single_tree import start_tree
from ..em.starts import RandomStart
from ..em.steps import Problem
from ..em.training_set import TrainingSet
from ..splits import sample_of
from ..tables.free import Dirichlet, FreeTables
from ..trees.edges import EdgeRule
from ..weighting import WeightedBlock, WeightedRows, responsibilities
from .group_criteria import agreement
from .recipes import PlainEM

N_FITS = 3  # independent ones of each size
ROUNDS = (5, 15)  # the iterations after which successive halving drops runs
SURVIVING_SHARE = 1 / 3  # of the runs, in each round
SAMPLE_ROWS = 4000  # a larger table is searched on a sample of about so many
# A search has as many starts as make so many cells times groups. A table counts as no less than
# `LEAST_CELLS`, for the overhead of an iteration. Latent classes are cheaper, and get more.
START_CELLS, LEAST_CELLS, CLASS_STARTS, MOST_MERGES = 150_000, 10_000, 10, 8
# Nats by which a random start must beat the route through latent classes, which comes out again.
# That is 10 in BIC, or what is usually called very strong evidence.
CLEAR_GAIN = 5.0
FINISH, FINISH_OF_START, EXACT_FINISH = Stopping(300, 1e-5), Stopping(40, 1e-6), Stopping(500, 1e-9)


class Size(NamedTuple):
    """The best fit of one size."""

    run: Run
    agreement: float


class Candidate(NamedTuple):
    """The result of one of the independent fits."""

    merit: float
    run: Run


def _any_edge_can_pay(problem: Problem) -> bool:
    """An edge gains at most the rows times the logarithm of its smaller number of states."""
    rows, each = problem.rows, np.arange(len(problem.rows.arities))
    # No edge is a better bargain than that between one of its columns and a copy of it.
    parameters = problem.family.edge_parameters(rows.arities, each, each)
    return bool((rows.total * np.log(rows.arities) >= problem.rule.cost(parameters)).any())


def group_problem(rows: Rows, columns: Sequence[Column], rule: EdgeRule, prior: float) -> Problem:
    """What a fit of groups maximises. `prior` is the equivalent sample size."""
    family = TrainingSet(rows).family(prior).for_groups(columns)
    problem = Problem(rows.gathered().compacted(), family, rule)
    if len(columns) > 1 and _any_edge_can_pay(problem):
        return problem
    return replace(problem, learns_edges=False, extrapolate=family.is_free)


def _sharing_edges(problem: Problem) -> Problem:
    # The pairs of sparse rows are too many to sum over the groups.
    return replace(problem, rule=replace(problem.rule, shared=not problem.rows.sparse))


def shares_edges(model: Mixture) -> bool:
    return bool((model.forests.parents == model.forests.parents[0]).all())


def _for_sample(rule: EdgeRule, share: float) -> EdgeRule:
    """The same penalty for each row, but no less than AIC's, which keeps out chance edges."""
    per_parameter = rule.per_parameter and max(share * rule.per_parameter, 1.0)
    return replace(rule, per_edge=share * rule.per_edge, per_parameter=per_parameter)


def _overlap(first: Mixture, second: Mixture, block: Block) -> np.ndarray:
    """(K, K): the rows that a group of the first model shares with one of the second."""
    a, b = (posterior(block.scores(model), model.weights)[1] for model in (first, second))
    return block.weighted(a) @ b.T


def groups_again(problem_of: Callable[[Rows], Problem], rows: Rows, start: Mixture) -> Mixture:
    """A recipe, in which each group takes the place of the one with which it shares most rows."""
    problem = _sharing_edges(problem_of(rows)) if shares_edges(start) else problem_of(rows)
    found = PlainEM(lambda _: problem, FINISH)(rows, start)
    overlap = problem.rows.parts.sum(partial(_overlap, start, found))
    return found.select(linear_sum_assignment(overlap, maximize=True)[1])


@dataclass(eq=False)
class GroupSearch:
    whole: Problem
    effort: float
    seed: int
    monitor: Monitor

    @cached_property
    def _sampled(self) -> Problem:
        rows = self.whole.rows
        if (some := sample_of(rows, SAMPLE_ROWS, self.seed)) is rows:
            return self.whole
        return replace(
            self.whole, rows=some, rule=_for_sample(self.whole.rule, some.total / rows.total)
        )

    @property
    def _finish(self) -> Stopping:
        return EXACT_FINISH if self.whole.extrapolate else FINISH

    def _starts(self, size: int, method: str, fit: int, count: float) -> list[Start]:
        rng = np.random.default_rng([self.seed, size, fit, *method.encode()])
        numbers = rng.integers(2**62, size=math.ceil(self.effort * count))
        return [RandomStart(size, method, (self.seed, n), self.monitor.tick) for n in numbers]

    def _affordable(self, size: int) -> float:
        rows = self._sampled.rows
        return (
            START_CELLS / size / max(min(rows.total, SAMPLE_ROWS) * len(rows.arities), LEAST_CELLS)
        )

    def _run(self, problem: Problem, start: Start, stopping: Stopping) -> Run:
        return fit_runs(problem, [start], stopping, self.monitor)[0]

    def _survivors(
        self, problem: Problem, starts: Sequence[Start], stopping: Stopping
    ) -> list[Run]:
        """Successive halving: the few runs that lead after the last round, the best first."""
        runs: list[Run] = []
        for n_iter in ROUNDS:
            runs = fit_runs(
                problem, runs or starts, stopping._replace(max_iter=n_iter), self.monitor
            )
            runs.sort(key=lambda run: run.merit, reverse=True)
            del runs[math.ceil(SURVIVING_SHARE * len(runs)) :]
        return runs

    def _winner(self, problem: Problem, starts: Sequence[Start], stopping: Stopping) -> Run:
        runs = fit_runs(problem, self._survivors(problem, starts, stopping), stopping, self.monitor)
        return max(runs, key=lambda run: run.merit)

    def _from_classes(self, problem: Problem, size: int, fit: int) -> Run:
        """A start: the best latent classes, in the family's coarse states."""
        family, rows = problem.family, problem.rows
        labels = family.coarse_rows(rows)
        classes = Problem(
            labels, FreeTables(None, Dirichlet(1.0)), learns_edges=False, extrapolate=True
        )
        starts = self._starts(size, "random", fit, min(4 * self._affordable(size), CLASS_STARTS))
        model = self._winner(classes, starts, FINISH_OF_START).model
        if labels is rows:
            return Run(model)

        def weigh(block: Block) -> WeightedBlock:
            return responsibilities(model, family.coarse_block(block))._replace(block=block)

        weighted, forests = WeightedRows.by(rows, weigh, size), Forests.edgeless(rows.arities, size)
        return Run(family.fit_start(forests, model.weights, weighted.table_counts(forests)))

    def _merit(self, run: Run) -> float:
        """The objective in nats, less a charge if the groups have edges of their own.

        Those are the best of many pairs, which BIC does not allow for. So beyond one group's, each
        of their parameters costs the logarithm of the pairs (the risk inflation criterion).
        """
        model, objective = run.model, run.history[-1] * self._sampled.rows.total
        if shares_edges(model):
            return objective
        cost = math.log(math.comb(len(model.arities), 2)) * (1 - 1 / len(model))
        charge = self.whole.family.priced(EdgeRule(per_parameter=cost))
        return objective - charge.penalty(model.forests)

    def _with_own_edges(self, best: Run, starts: Sequence[Start]) -> Run:
        """The best run from these starts, if it is ahead of `best` after successive halving."""
        own = self._sampled
        rivals = self._survivors(own, starts, FINISH) if own.learns_edges else []
        ahead = [run for run in rivals if self._merit(run) > self._merit(best)]
        return max([best, *fit_runs(own, ahead, FINISH, self.monitor)], key=self._merit)

    def _challengers(self, size: int, fit: int, first: Run) -> Iterator[Run]:
        """Runs from starts that find groups which latent classes miss."""
        shared = _sharing_edges(self._sampled)
        count = self._affordable(size) / size
        trees = self._starts(size, "trees", fit, 2 * count)
        if self.whole.family.classes_cut_groups:  # merging joins the halves
            merges = self._starts(size, "merge", fit, min(5 * count, MOST_MERGES))
            merged = self._winner(shared, merges, FINISH)
            yield self._with_own_edges(merged, [Run(merged.model)])
        if (found := self._with_own_edges(first, trees)) is not first:
            yield found
            yield self._run(shared, Run(found.model), FINISH)

    def _fit_on_sample(self, size: int, fit: int) -> Candidate:
        if self._sampled.extrapolate:
            starts = self._starts(size, "random", fit, CLASS_STARTS)
            run = self._winner(self._sampled, starts, EXACT_FINISH)
            return Candidate(self._merit(run), run)
        shared = _sharing_edges(self._sampled)
        first = self._run(shared, self._from_classes(shared, size, fit), FINISH)
        first = self._with_own_edges(first, [Run(first.model)])
        others = self._challengers(size, fit, first)
        found = [Candidate(self._merit(run) - CLEAR_GAIN, run) for run in others]
        return max([Candidate(self._merit(first), first), *found], key=attrgetter("merit"))

    def _on_all_rows(self, run: Run) -> Run:
        if self._sampled is self.whole:
            return run
        problem = _sharing_edges(self.whole) if shares_edges(run.model) else self.whole
        return self._run(problem, Run(run.model), self._finish._replace(tol=10 * self._finish.tol))

    def _one_group(self) -> Run:
        start = start_tree if self.whole.learns_edges else self._starts(1, "random", 0, 1)[0]
        return self._run(self.whole.with_fixed_edges(), start, self._finish)

    def fit_once(self, size: int) -> Run:
        """One of the independent fits."""
        return (
            self._one_group() if size == 1 else self._on_all_rows(self._fit_on_sample(size, 0).run)
        )

    def run(self, sizes: Sequence[int]) -> dict[int, Size]:
        rows, jobs = self._sampled.rows, list(product(sorted(set(sizes) - {1}), range(N_FITS)))
        runs = dict(
            zip(jobs, self.monitor.side_by_side(lambda job: self._fit_on_sample(*job), jobs))
        )

        def best_of(size: int) -> Size:
            if size == 1:
                return Size(self._one_group(), 1.0)
            fits = [runs[size, number] for number in range(N_FITS)]
            best = self._on_all_rows(max(fits, key=attrgetter("merit")).run)
            return Size(best, agreement([fit.run.model for fit in fits], rows))

        return {size: best_of(size) for size in sizes}
