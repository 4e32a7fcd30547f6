"""Recipes: what a fit chose, in a form that fits other rows in the same states with no search.

Resamples and folds are both fitted by a recipe. A resample starts from the fitted model, so that
each component keeps its place. A fold gets no start, since that model has seen its held-out rows.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from ..._data.rows import Rows
from ..._model.mixture import Mixture
from ..em.driver import Run, Stopping, run_em
from ..em.runs import Monitor, Plan, ensemble_of, fit_mixture
from ..em.steps import Problem
from ..trees.edges import EdgeRule
from .learner import Learner, Schedule
from .members import members_of, with_members

Recipe = Callable[[Rows, Any], Any]  # from rows and a start to a model; a predictor's takes None

# A resample's optimum is only about a nat better than the start in any one direction, and EM creeps
# where components overlap. So it goes on until all rows together gain less than this.
LAST_GAIN = 0.002
# Self-smoothing runs stop early, as a guard against overfitting. A resample starts where they
# ended, and takes just enough adaptive steps to move to the new rows.
RESAMPLE_STEPS = 2
FOLD_RUNS = 3  # enough to behave as an ensemble does


@dataclass(frozen=True, eq=False)
class PlainEM:
    """The recipe of mixtures under a fixed prior."""

    problem_of: Callable[[Rows], Problem]
    stopping: Stopping
    plan: Plan | None = None  # of fresh starts

    def runs(self, rows: Rows, monitor: Monitor) -> list[Run]:
        """Those from fresh starts."""
        assert self.plan is not None
        return fit_mixture(self.problem_of(rows), self.plan, self.stopping, monitor)

    def __call__(self, rows: Rows, start: Mixture | None) -> Mixture:
        if start is None:
            return ensemble_of(self.runs(rows, Monitor()))
        problem = self.problem_of(rows)
        stopping = self.stopping._replace(tol=min(self.stopping.tol, LAST_GAIN / rows.total))
        runs = (run_em(problem, Run(member), stopping) for member in members_of(start))
        return with_members(start, [run.model for run in runs])


@dataclass(frozen=True, eq=False)
class SelfSmoothing:
    """The recipe of the ensemble that some trials chose."""

    trials: Mapping[str, Any]  # as in ``cv_results_``
    rule: EdgeRule
    seed: int

    def __call__(self, rows: Rows, start: Mixture | None) -> Mixture:
        learner = Learner.of(rows, self.rule)
        if start is None:
            return Mixture.ensemble([run.model for run in self._fresh_runs(learner)])
        runs = (
            learner.follow(member, float(temperature), RESAMPLE_STEPS, n_iter=1)
            for member, temperature in zip(members_of(start), self._temperatures())
        )
        return with_members(start, [run.model for run in runs])

    def _fresh_runs(self, learner: Learner) -> Iterable[Run]:
        of_runs = np.repeat(np.arange(len(self.trials["n_runs"])), self.trials["n_runs"])
        for number, trial in enumerate(of_runs[:: math.ceil(len(of_runs) / FOLD_RUNS)]):
            size, init, *steps = (self.trials[name][trial].item() for name in Schedule._fields)
            yield learner.follow(learner.start(size, init, (self.seed, number)), *steps)

    def _temperatures(self) -> Iterable[float]:
        """Of each member. Older files have runs of the best trial alone, or keep no trials."""
        if "n_runs" in self.trials:
            return np.repeat(self.trials["temperature"], self.trials["n_runs"])
        if not self.trials:
            return repeat(1.0)
        return repeat(self.trials["temperature"][np.nanargmax(self.trials["criterion"])])
