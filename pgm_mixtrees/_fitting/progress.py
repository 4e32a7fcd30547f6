"""Telling the user how a fit goes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from .._learn.em.driver import Run
from .._wording import Advice, Worded, warn

_LONG_FIT, _REDRAW = 3.0, 0.5  # seconds


class NotConverged(Worded, ConvergenceWarning):
    """EM stopped at its limit of iterations."""


def warn_not_converged(n_iter: int, way_out: Advice) -> None:
    warn(f"EM did not converge in {n_iter} iterations. ", way_out, category=NotConverged)


def warn_unless_converged(runs: Sequence[Run], way_out: Advice) -> None:
    if not all(run.stop.is_final for run in runs):
        warn_not_converged(max(len(run.history) for run in runs), way_out)


def drop_empty_columns_or_raise(smoothing: str) -> Advice:
    return Advice(
        f"Drop nearly empty columns, or raise {smoothing}.",
        "Leave out nearly empty columns with --drop.",
    )


class _Bar(tqdm):
    """A bar without tqdm's lock, which fixes multiprocessing's start method, or monitor thread."""

    monitor_interval = 0
    _lock = threading.RLock()


@contextmanager
def progress_bar(
    verbose: bool | str, label: str, unit: str = "iterations", total: int | None = None
) -> Iterator[Callable[[], object]]:
    """Yield a function that counts a unit. "auto" shows only a long fit, in a terminal."""
    is_auto = verbose == "auto"
    with _Bar(
        desc=label,
        unit=f" {unit}",
        total=total,
        delay=_LONG_FIT if is_auto else 0,
        disable=None if is_auto else not verbose,  # with None, tqdm looks for a terminal
        mininterval=_REDRAW,
    ) as bar:
        yield bar.update
