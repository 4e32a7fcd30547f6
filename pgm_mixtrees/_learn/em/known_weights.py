"""EM on the tables of fixed edges, where each row's component is known and only cells are missing.

That is a single tree, or a classifier with a tree for each class. One pass of messages then gives
both the objective and the counts. Plain EM crawls where a cell is seldom seen, so an iteration here
is a round of SQUAREM (Varadhan and Roland, 2008): two steps, a leap along them, and a third step.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._model.mixture import Mixture
from ..weighting import WeightedBlock, WeightedRows
from .steps import Iteration, Problem, objective

LONGEST_LEAP = 48.0  # in steps; longer ones mostly fail


class _Sums(NamedTuple):
    log_likelihood: float
    masses: np.ndarray
    table_counts: np.ndarray


class _Step(NamedTuple):
    objective: float  # of the model that it was taken from
    model: Mixture


def known_weights(problem: Problem, model: Mixture) -> WeightedRows | None:
    """The rows in each component, if the problem is one for `accelerated_em`."""
    if problem.learns_edges or problem.rows.complete:
        return None
    return WeightedRows.together(problem.rows) if len(model) == 1 else problem.known_weights


def _sums(model: Mixture, weighted: WeightedBlock) -> _Sums:
    weights = weighted.weights
    scores, counts = weighted.block.scores_and_counts(model, weights)
    return _Sums((np.where(weights, scores, 0.0) * weights).sum(), weighted.masses(), counts)


def _leap(start: Mixture, first: Mixture, second: Mixture) -> Mixture:
    """Extrapolate two steps. It goes by the square roots of the tables, so none turns negative."""
    a, b, c = (np.sqrt(model.tables) for model in (start, first, second))
    step, bend = b - a, a - 2 * b + c
    length = np.sqrt(np.square(step).sum() / (np.square(bend).sum() + 1e-300))
    length = np.clip(length, 1.0, LONGEST_LEAP)  # a leap of 1 lands on `second`
    roots = a + length * (2 * step + length * bend)
    return replace(second, tables=second.forests.normalise(roots**2))


def accelerated_em(problem: Problem, weighted: WeightedRows, model: Mixture) -> Iterator[Iteration]:
    """Yield `model` and each one after it. Each depends only on the last, so a run can resume."""

    def step(model: Mixture) -> _Step:
        log_likelihood, masses, counts = weighted.parts.sum(partial(_sums, model))
        fitted = problem.family.fit(model.forests, masses, counts)
        return _Step(objective(problem, model, log_likelihood), fitted)

    while True:
        first = step(model)
        yield Iteration(model, first.objective)
        second = step(first.model)
        third = step(_leap(model, first.model, second.model))
        model = third.model if third.objective >= second.objective else second.model
