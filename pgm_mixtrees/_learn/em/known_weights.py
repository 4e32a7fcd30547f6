"""The EM step that is extrapolated: on the tables of fixed edges.

Latent classes take it with their responsibilities. In a single tree, or a classifier with a tree
for each class, each row's component is known and only cells are missing. One pass of messages then
gives both the objective and the counts.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..._model.mixture import Mixture
from ..weighting import WeightedBlock, WeightedRows
from .extrapolation import Coordinates, Update
from .steps import Problem, Statistics, e_step, objective


def known_weights(problem: Problem, model: Mixture) -> WeightedRows | None:
    """The rows in each component, if those are known and cells are missing."""
    if problem.learns_edges or problem.rows.complete:
        return None
    return WeightedRows.together(problem.rows) if len(model) == 1 else problem.known_weights


def _statistics(model: Mixture, weighted: WeightedBlock) -> Statistics:
    weights = weighted.weights
    scores, counts = weighted.block.scores_and_counts(model, weights)
    log_likelihood = (np.where(weights, scores, 0.0) * weights).sum()
    return Statistics(log_likelihood, weighted.masses(), counts, None)


def update_of(problem: Problem, known: WeightedRows | None) -> Callable[[Mixture], Update]:
    def update(model: Mixture) -> Update:
        if known:
            statistics = known.parts.sum(partial(_statistics, model))
        else:
            statistics = e_step(problem, model).statistics
        log_likelihood, masses, counts, _ = statistics
        assert counts is not None
        fitted = problem.family.fit(model.forests, masses, counts)
        return Update(objective(problem, model, log_likelihood), fitted)

    assert not problem.learns_edges
    return update


def _roots(model: Mixture) -> np.ndarray:
    return np.sqrt(np.append(model.tables, model.weights))


def _squared(roots: np.ndarray, like: Mixture) -> Mixture:
    tables, weights = np.split(roots**2, [len(like.tables)])
    return replace(like, tables=like.forests.normalise(tables), weights=weights / weights.sum())


SQUARE_ROOTS = Coordinates(_roots, _squared)  # so that no probability turns negative
