"""The one loop of EM: it takes steps, keeps the best model, and says why it stopped.

A *step function* maps a model to the next, with its objective. `steps.py` has that of mixtures,
`extrapolation.py` speeds one up, and hidden trees and Gaussians bring their own.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..._model.mixture import Mixture
from .extrapolation import Extrapolated
from .gaps import MixtureStep
from .known_weights import SQUARE_ROOTS, known_weights, update_of
from .steps import Iteration, Pause, Problem

Model = TypeVar("Model")

ROUNDING = 1e-9  # of the objective; a step that loses less has not fallen


class Stop(Enum):
    """Why a run stopped."""

    CONVERGED = "converged"  # the objective changed by less than `tol`, at its highest
    VALIDATION = "validation"  # held-out rows showed that going on does not help
    STALLED = "stalled"  # the objective fell, and further steps did not win that back
    MAX_ITER = "max_iter"
    UNFINISHED = "unfinished"  # it has not

    @property
    def is_converged(self) -> bool:
        return self in (Stop.CONVERGED, Stop.VALIDATION)

    @property
    def is_final(self) -> bool:
        """Whether more iterations would be of no use."""
        return self.is_converged or self is Stop.STALLED


class Stopping(NamedTuple):
    max_iter: int
    tol: float = -np.inf  # the gain in the objective below which a run has converged
    validate: Callable[[Any], float] | None = None  # a model's score on held-out rows
    patience: int = 3  # the iterations in which the best model must improve
    growth: float = 0.25  # of the patience, for each iteration that led to the best model
    least_gain: float = 0.0  # by which it must improve


@dataclass(frozen=True, eq=False)
class Run(Generic[Model]):
    """A model, the objective at each iteration that led to it, and all it takes to go on."""

    model: Model
    history: list[float] = field(default_factory=list)
    stop: Stop = Stop.UNFINISHED
    validation: float = -np.inf
    pause: Pause = field(default_factory=Pause)

    @property
    def merit(self) -> tuple[float, float]:
        """What runs are compared by."""
        return self.validation, self.history[-1]


def drive(
    step: Callable[[Model], Iteration],
    run: Run[Model],
    stopping: Stopping,
    report: Callable[[Run[Model]], None] | None = None,
) -> Run[Model]:
    """Go on with `run`. After each iteration, `report` is shown the best model so far.

    The best model has the best held-out score, or else the highest objective. An M step that is
    not exact, as that of smooth tables, may lower the objective. The run then goes on.
    """
    if run.stop.is_final or len(run.history) >= stopping.max_iter:
        return run
    best, model, history = run, run.model, list(run.history)
    n_idle, to_beat = 0, run.validation if stopping.validate else max(history, default=-np.inf)
    while len(history) < stopping.max_iter:
        model, objective, pause = step(model)
        noise = ROUNDING * max(abs(objective), 1.0)
        has_fallen = objective < max(history, default=-np.inf) - noise
        converged = bool(history) and not has_fallen and objective - history[-1] < stopping.tol
        history.append(objective)

        score = stopping.validate(model) if stopping.validate else -np.inf
        if not best.history or (score >= best.validation if stopping.validate else not has_fallen):
            stop = Stop.CONVERGED if converged else Stop.UNFINISHED
            best = Run(model, list(history), stop, score, pause)
        if report:
            report(best)
        if converged:
            return replace(best, stop=Stop.CONVERGED)

        merit = score if stopping.validate else objective
        if merit + noise >= to_beat + stopping.least_gain:
            n_idle, to_beat = 0, merit
        elif (n_idle := n_idle + 1) >= stopping.patience + int(stopping.growth * len(best.history)):
            return replace(best, stop=Stop.VALIDATION if stopping.validate else Stop.STALLED)
    return replace(best, stop=Stop.MAX_ITER)


def after_steps(update: Callable[[Model], Model], model: Model, n_steps: int) -> Model:
    """The model after so many steps that have no objective, such as those of a start."""
    return drive(lambda model: Iteration(update(model)), Run(model), Stopping(n_steps)).model


def run_em(
    problem: Problem,
    run: Run[Mixture],
    stopping: Stopping,
    report: Callable[[Run[Mixture]], None] | None = None,
) -> Run[Mixture]:
    """`drive` a mixture of trees, by the step that suits the problem."""
    step: Callable[[Mixture], Iteration]
    if (weighted := known_weights(problem, run.model)) or problem.extrapolate:
        step = Extrapolated(update_of(problem, weighted), SQUARE_ROOTS)
    else:
        step = MixtureStep(problem, stopping.tol, run.pause, stopping.max_iter - len(run.history))
    return drive(step, run, stopping, report)
