"""Several runs of EM: restarts, of which the best is kept, and ensembles, which are averaged."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from ..._data.rows import Rows
from ..._limits import BYTES_IN_EM, BYTES_KEPT, BYTES_WITH_GAPS, check_memory, check_trees
from ..._model.mixture import Mixture
from ..._threads import job_map, thread_count
from .driver import Run, Stopping, run_em
from .single_tree import TABLE_STOPPING, start_tree
from .starts import RandomStart, method_of_turn
from .steps import Problem, evaluate

T = TypeVar("T")
R = TypeVar("R")
Start = Run | Callable[[Problem], Run]  # a run to go on with, or what makes one

_FEWER = "Use fewer components"


class Monitor:
    """Hears of every iteration. It also ends the other threads' runs when one fails.

    A `watcher` is shown each new model of a run, in the calling thread and one run after another.
    """

    checkpoint: Callable[[int, Run], None] | None = None  # is given each run, and its number
    watcher: Callable[[Run], object] | None = None

    def __init__(self, progress: Callable[[], object] | None = None) -> None:
        self._progress = progress
        self._shown: Mixture | None = None
        self._lock = threading.Lock()
        self._failure: BaseException | None = None

    def tick(self, number: int = 0, run: Run | None = None) -> None:
        with self._lock:
            if self._failure:
                raise self._failure
            if self.checkpoint and run:
                self.checkpoint(number, run)
            if self.watcher and run and run.model is not self._shown:
                self._shown = run.model
                self.watcher(run)
            if self._progress:
                self._progress()

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error

    def side_by_side(self, fit: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Spread whole fits over the threads."""
        if self.watcher:
            return [fit(item) for item in items]
        return job_map(fit, items, self._fail)


def _n_built(start: Start) -> int:
    if isinstance(start, RandomStart):
        return start.n_built
    return len(start.model) if isinstance(start, Run) else 1


def _check_memory(rows: Rows, n_working: int, n_kept: int = 0) -> None:
    n_bytes = n_working * (BYTES_IN_EM if rows.complete else BYTES_WITH_GAPS) + n_kept * BYTES_KEPT
    check_memory(rows.arities, n_bytes, _FEWER)


def check_sizes(rows: Rows, sizes: Sequence[int], n_ensemble: int = 1) -> None:
    """Refuse before any work, such as fitting a prior, what no start could make possible."""
    check_trees(rows.arities, max(sizes) * n_ensemble, _FEWER)
    _check_memory(rows, min(sizes))


def _check_starts(rows: Rows, starts: Sequence[Start]) -> None:
    """Count the trees that are really built: those of the starts, on every thread."""
    sizes = sorted(map(_n_built, starts), reverse=True)
    check_trees(rows.arities, max(sizes, default=0), _FEWER)
    _check_memory(rows, sum(sizes[: thread_count()]), sum(sizes[thread_count() :]))


def fit_runs(
    problem: Problem, starts: Sequence[Start], stopping: Stopping, monitor: Monitor
) -> list[Run]:
    """Run EM from each start. Every mixture is fitted here."""

    def fit(number: int) -> Run:
        start, report = starts[number], partial(monitor.tick, number)
        run = run_em(problem, start if isinstance(start, Run) else start(problem), stopping, report)
        if not run.history:  # a tree in closed form
            run = replace(run, history=[evaluate(problem, run.model)])
        report(run)
        return run

    _check_starts(problem.rows, starts)
    return monitor.side_by_side(fit, range(len(starts)))


def ensemble_of(runs: Sequence[Run]) -> Mixture:
    return Mixture.ensemble([run.model for run in runs])


class Plan(NamedTuple):
    """The runs of a mixture of a given size."""

    n_components: int
    init: str | Mixture
    seed: int
    n_init: int | Literal["auto"] = 1
    n_ensemble: int = 1


def cheap_restarts(rows: Rows, n_components: int) -> int:
    """As many runs as take little time, up to 8. It goes by weight, as repeated rows would."""
    states = float(rows.arities.sum())
    return int(np.clip(4e6 / (n_components * states * (rows.total + 10 * states)), 1, 8))


def fit_mixture(
    problem: Problem,
    plan: Plan,
    stopping: Stopping,
    monitor: Monitor,
    resumed: Mapping[int, Run] | None = None,
) -> list[Run]:
    """The best of `n_init` runs, `n_ensemble` times. Runs in `resumed` go on where they were."""
    starts: list[Start]
    n_init = 1
    if isinstance(plan.init, Mixture):
        starts = [Run(plan.init)]
    elif plan.n_components == 1:  # as `fit_tree` does it
        starts, problem = [start_tree], problem.with_fixed_edges()
        stopping = Stopping(stopping.max_iter, min(stopping.tol, TABLE_STOPPING.tol))
    else:
        if plan.n_init != "auto":
            n_init = plan.n_init
        elif plan.n_ensemble == 1:
            least = 2 if problem.rule.penalises and plan.init == "auto" else 1
            n_init = max(cheap_restarts(problem.rows, plan.n_components), least)
        methods = [method_of_turn(plan.init, turn, problem.rule) for turn in range(n_init)]
        starts = [
            RandomStart(plan.n_components, method, (plan.seed, number), monitor.tick)
            for number, method in enumerate(methods * plan.n_ensemble)
        ]
    starts = [(resumed or {}).get(number, start) for number, start in enumerate(starts)]
    runs = fit_runs(problem, starts, stopping, monitor)
    groups = (runs[first : first + n_init] for first in range(0, len(runs), n_init))
    best = [max(group, key=lambda run: run.merit) for group in groups]
    is_random = len(starts) == n_init * plan.n_ensemble
    return best if is_random else best * plan.n_ensemble  # a single tree would only be repeated
