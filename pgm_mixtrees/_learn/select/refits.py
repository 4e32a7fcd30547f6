"""Fitting a model again to other rows, from where it stands, so that its components stay apart."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from ..._data.rows import Rows
from ..._model.mixture import Mixture
from ..em.driver import Run, Stopping, run_em
from ..em.runs import Monitor
from ..em.steps import Problem
from ..trees.edges import EdgeRule
from .ensemble import learner_of
from .learner import Recipe

LEAST_WEIGHT = 1e-30  # of a component, so that one that has died out keeps its place
# A resample's optimum is only about a nat better than the start in any one direction, and EM creeps
# where components overlap. So a refit goes on until all rows together gain less than this.
LAST_GAIN = 0.002
# An ensemble's runs stop early, as a guard against overfitting. A refit starts where they ended,
# and takes just enough steps to move to the new rows.
REFIT_STEPS = 2
FRESH_RUNS = 3  # in a fold; enough to behave as an ensemble does


def members_of(pool: Mixture) -> list[Mixture]:
    """The mixtures that were pooled. Each was fitted to all the rows by itself."""
    members = (pool.select(np.flatnonzero(pool.member_of == m)) for m in np.unique(pool.member_of))
    masses = ((member, np.maximum(member.weights, LEAST_WEIGHT)) for member in members)
    return [replace(member, weights=w / w.sum(), members=None) for member, w in masses]


def pooled_like(pool: Mixture, members: list[Mixture]) -> Mixture:
    """New members, with each component where it is in `pool`."""
    places = np.argsort(np.argsort(pool.member_of, kind="stable"))
    shares = np.bincount(pool.member_of, pool.weights)[np.unique(pool.member_of)]
    found = Mixture.ensemble(members, shares / shares.sum()).select(places)
    return replace(found, weights=np.maximum(found.weights, LEAST_WEIGHT))


def refit_pool(pool: Mixture, problem: Problem, stopping: Stopping) -> Mixture:
    stopping = stopping._replace(tol=min(stopping.tol, LAST_GAIN / problem.rows.total))
    runs = (run_em(problem, Run(member), stopping) for member in members_of(pool))
    return pooled_like(pool, [run.model for run in runs])


def refit_members(
    ensemble: Mixture, temperatures: Iterable[float], rows: Rows, rule: EdgeRule
) -> list[Mixture]:
    """Refit each self-smoothing member of an ensemble, at its own temperature."""
    learner = learner_of(rows, rule, Monitor())
    return [
        learner.follow(Recipe(len(member), "", float(temperature), REFIT_STEPS, 1), member).model
        for member, temperature in zip(members_of(ensemble), temperatures)
    ]


def run_again(
    results: Mapping[str, Any], start: Mixture | None, rows: Rows, rule: EdgeRule, seed: int = 0
) -> Mixture:
    """The ensemble that the `results` of some trials chose, on other rows and with no new trials.

    A resample goes on from the fitted ensemble, `start`. A fold must not, since that has seen the
    held-out rows, so it gets a few fresh runs.
    """
    if start is not None:
        return pooled_like(start, refit_members(start, temperatures_of(results), rows, rule))
    learner, runs = learner_of(rows, rule, Monitor()), []
    trials = np.repeat(np.arange(len(results["n_runs"])), results["n_runs"])
    for number, trial in enumerate(trials[:: math.ceil(len(trials) / FRESH_RUNS)]):
        recipe = Recipe(*(results[name][trial].item() for name in Recipe._fields))
        fresh = learner.start(recipe.n_components, recipe.init, (seed, number))
        runs.append(learner.follow(recipe, fresh).model)
    return Mixture.ensemble(runs)


def temperatures_of(results: Mapping[str, Any]) -> Iterable[float]:
    """Of each member of an ensemble, from the `results` of its trials."""
    if "n_runs" not in results:  # in files of format 2, all runs are of the best candidate
        return repeat(results["temperature"][np.nanargmax(results["criterion"])])
    return np.repeat(results["temperature"], results["n_runs"])
