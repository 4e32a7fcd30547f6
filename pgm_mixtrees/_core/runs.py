"""Several runs of EM: restarts, of which the best is kept, and ensembles, which are pooled."""

from __future__ import annotations

import multiprocessing
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import joblib
import numpy as np

from .costs import cheap_restarts
from .em import Problem, Run, climb
from .fitting import TABLE_TOLERANCE, fit_tree
from .model import Mixture
from .starts import start_model
from .threads import thread_count, with_threads

T = TypeVar("T")
R = TypeVar("R")


class Monitor:
    """Hears of every iteration. It also ends the other threads' runs when one fails."""

    def __init__(
        self,
        progress: Callable[[], object] | None = None,
        checkpoint: Callable[[int, Run], None] | None = None,
    ) -> None:
        self._progress, self._checkpoint = progress, checkpoint
        self._lock, self._stopped = threading.Lock(), False

    def tick(self, run: Run | None = None, number: int = 0) -> None:
        with self._lock:
            if self._stopped:
                raise InterruptedError
            if self._checkpoint and run:
                self._checkpoint(number, run)
            if self._progress:
                self._progress()

    def in_parallel(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Run whole fits side by side, and share out any threads that are left."""
        workers = min(thread_count(), len(items))
        if workers <= 1:
            return [function(item) for item in items]
        work = partial(with_threads, thread_count() // workers, function)
        start_method = multiprocessing.get_start_method(allow_none=True)
        try:
            parallel = joblib.Parallel(workers, prefer="threads", require="sharedmem", batch_size=1)
            return parallel(joblib.delayed(work)(item) for item in items)
        except BaseException:
            with self._lock:
                self._stopped = True
            raise
        finally:
            if start_method is None:  # joblib fixes it, even for threads; the choice is the user's
                multiprocessing.set_start_method(None, force=True)


@dataclass(frozen=True)
class Plan:
    n_components: int
    start: str | Mixture
    max_iter: int
    tol: float
    n_init: int | None = 1  # None: as many as are cheap
    n_ensemble: int = 1


def fit_runs(
    problem: Problem,
    plan: Plan,
    seed: int,
    monitor: Monitor,
    validate: Callable[[Mixture], float] | None = None,
    resumed: Mapping[int, Run] | None = None,
) -> list[Run]:
    """The best of `n_init` runs, `n_ensemble` times. Runs in `resumed` go on where they were."""
    single, tol = plan.n_components == 1 and isinstance(plan.start, str), plan.tol
    if single:  # as `fit_tree` does it, also when resumed
        problem, tol, validate = replace(problem, relearn=False), min(tol, TABLE_TOLERANCE), None

    def fit(number: int) -> Run:
        def tick(run: Run) -> None:
            monitor.tick(run, number)

        if resumed and number in resumed:
            run = resumed[number]
        elif isinstance(plan.start, Mixture):
            run = Run(plan.start)
        elif single:
            run = fit_tree(problem, plan.max_iter, tol, tick)
            history = run.history or [problem.step(run.model, last=True).objective]
            run = Run(run.model, history, run.converged)
        else:
            rng = np.random.default_rng([seed, number])
            run = Run(start_model(problem, plan.n_components, plan.start, rng, monitor.tick))
        if not run.converged and len(run.history) < plan.max_iter:
            run = climb(problem, run, plan.max_iter, tol, validate, tick)
        tick(run)
        return run

    random = isinstance(plan.start, str) and plan.n_components > 1
    n_init = plan.n_init or (
        1 if plan.n_ensemble > 1 else cheap_restarts(problem.rows, plan.n_components)
    )
    n_init, n_ensemble = (n_init, plan.n_ensemble) if random else (1, 1)
    runs = monitor.in_parallel(fit, range(n_init * n_ensemble))
    return [
        max(runs[first : first + n_init], key=lambda run: (run.validation, run.history[-1]))
        for first in range(0, len(runs), n_init)
    ] * (plan.n_ensemble // n_ensemble)
