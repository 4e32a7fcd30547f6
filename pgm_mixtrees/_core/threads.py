"""Spreading work over threads. The kernels release the GIL, and results keep their order."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import joblib
import numba

T = TypeVar("T")
R = TypeVar("R")

_allowed: ContextVar[int | None] = ContextVar("threads", default=None)
_cores = cache(joblib.cpu_count)


def thread_count() -> int:
    """The threads that the caller may use: every core, unless `threads` or a variable limits it."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    default = min(_cores(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    return _allowed.get() or max(1, min(default, int(limit)) if limit.isdigit() else default)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Use `n_jobs` threads within the block. -1 is all cores, and None changes nothing."""
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(1, _cores() + 1 + n_jobs)
    token = _allowed.set(n_jobs or _allowed.get())
    try:
        yield
    finally:
        _allowed.reset(token)


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield the results in order, holding only a few at a time."""
    workers = min(thread_count(), len(items)) if len(items) > 1 else 1
    if workers == 1:
        yield from map(function, items)
        return
    share = thread_count() // workers
    with ThreadPoolExecutor(workers, initializer=_allowed.set, initargs=(share,)) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > workers + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def spans(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into nearly equal slices of at most `size`; at least one."""
    count = max(1, -(-n // max(size, 1)))
    return [slice(n * i // count, n * (i + 1) // count) for i in range(count)]
