"""One run of EM: when it stops, and which of its models it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..._model.mixture import Mixture
from .gaps import Pause, em_with_proposals
from .known_weights import accelerated_em, known_weights
from .steps import Problem, em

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
    tol: float
    validate: Callable[[Mixture], float] | None = None  # a score on held-out rows
    patience: int = 3  # iterations without a better model, and one more for every 4 done


@dataclass(frozen=True, eq=False)
class Run:
    """A model, the objective at each iteration that led to it, and all it takes to go on."""

    model: Mixture
    history: list[float] = field(default_factory=list)
    stop: Stop = Stop.UNFINISHED
    validation: float = -np.inf
    pause: Pause = field(default_factory=Pause)

    @property
    def merit(self) -> tuple[float, float]:
        """What runs are compared by."""
        return self.validation, self.history[-1]


def run_em(
    problem: Problem, run: Run, stopping: Stopping, report: Callable[[Run], None] | None = None
) -> Run:
    """Go on with `run`. After each iteration, `report` is shown the best model so far.

    The best model has the best held-out score, or else the highest objective. An M step that is
    not exact, as that of smooth tables, may lower the objective. The run then goes on.
    """
    best, history, pause = run, list(run.history), replace(run.pause)
    allowed = stopping.max_iter - len(history)
    if run.stop.is_final or allowed <= 0:
        return run
    if weighted := known_weights(problem, run.model):
        iterations = accelerated_em(problem, weighted, run.model)
    elif problem.has_exact_m_step:
        iterations = em(problem, run.model, allowed)
    else:
        iterations = em_with_proposals(problem, run.model, stopping.tol, pause)

    for model, objective in islice(iterations, 1, allowed + 1):  # the first is the start
        gain = objective - max(history, default=-np.inf)
        has_fallen = gain < -ROUNDING * max(abs(objective), 1.0)
        converged = (
            not has_fallen and gain < stopping.tol and objective - history[-1] < stopping.tol
        )
        history.append(objective)
        score = stopping.validate(model) if stopping.validate else -np.inf
        is_best = score >= best.validation if stopping.validate else not has_fallen
        if is_best or not best.history:
            stop = Stop.CONVERGED if converged else Stop.UNFINISHED
            best = Run(model, list(history), stop, score, replace(pause))
        if report:
            report(best)
        if converged:
            return replace(best, stop=Stop.CONVERGED)
        if len(history) - len(best.history) >= stopping.patience + len(best.history) // 4:
            return replace(best, stop=Stop.VALIDATION if stopping.validate else Stop.STALLED)
    return replace(best, stop=Stop.MAX_ITER)
