"""Spreading work over threads. The kernels release the GIL, and results keep their order."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import NamedTuple, TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")

THREAD_CELLS = 30_000  # of tables, from which they are worth another thread


class _Budget(NamedTuple):
    """The threads of the current block."""

    available: Callable[[], int]  # how many it may use now; 0 outside any block
    pool_for: Callable[[int], ThreadPoolExecutor] | None = None  # so many, the caller included


_current: ContextVar[_Budget] = ContextVar("threads", default=_Budget(lambda: 0))  # noqa: B039


@cache
def _cores() -> int:
    from joblib import cpu_count  # a query needs no threads, and so saves this import

    return cpu_count()


def thread_count() -> int:
    """The threads that the caller may use: every core, unless `threads` or a variable limits it."""
    if count := _current.get().available():
        return count
    limit = os.environ.get("OMP_NUM_THREADS", "")
    default = min(_cores(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    return max(1, min(default, int(limit)) if limit.isdigit() else default)


@contextmanager
def _budget(available: Callable[[], int]) -> Iterator[None]:
    with ExitStack() as pools:
        pool_for = cache(lambda count: pools.enter_context(ThreadPoolExecutor(count - 1)))
        token = _current.set(_Budget(available, pool_for))
        try:
            yield
        finally:
            _current.reset(token)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Use `n_jobs` threads within the block. -1 is all cores, and None changes nothing.

    The threads start on first use and last for the block, as a new one is slow to find a free core.
    """
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(1, _cores() + 1 + n_jobs)
    count = n_jobs or thread_count()
    with _budget(lambda: count):
        yield


def _with_threads(count: int, function: Callable[[T], R], item: T) -> R:
    with threads(count):
        return function(item)


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield the results in order, holding only a few at a time.

    The caller is one of the threads: a thread that sleeps is slow to wake, and one too many makes
    two of them share a core.
    """
    count, pool_for = _current.get().available(), _current.get().pool_for
    workers = min(count, len(items))
    if pool_for is None or workers <= 1:
        yield from map(function, items)
        return
    pool, work = pool_for(count), partial(_with_threads, count // workers, function)
    running: deque[tuple[T, Future[R]]] = deque()

    def next_result() -> R:
        for place, (item, future) in enumerate(list(running)):
            if not running[0][1].done() and future.cancel():
                running[place] = item, Future()
                running[place][1].set_result(work(item))
        return running.popleft()[1].result()

    try:
        for item in items:
            running.append((item, pool.submit(work, item)))
            if len(running) > 2 * workers:
                yield next_result()
        while running:
            yield next_result()
    finally:
        for _, future in running:  # after an error, the rest need not start
            future.cancel()


def job_map(
    function: Callable[[T], R], items: Sequence[T], on_failure: Callable[[BaseException], None]
) -> list[R]:
    """Run long jobs side by side. When few are left, they take over the threads of the others.

    `on_failure` should make the running jobs end soon, since they are waited for.
    """
    count, unfinished = _current.get().available(), set(range(len(items)))
    if min(count, len(items)) <= 1:
        return [function(item) for item in items]

    def job(number: int) -> R:
        try:
            with _budget(lambda: max(count // len(unfinished), 1)):
                return function(items[number])
        except BaseException as error:
            on_failure(error)
            raise
        finally:
            unfinished.remove(number)

    with ThreadPoolExecutor(count) as pool:
        try:
            return list(pool.map(job, range(len(items))))
        except BaseException as error:  # also an interrupt, which only this thread gets
            on_failure(error)
            raise


def spans(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into nearly equal slices of at most `size`; at least one."""
    count = max(1, -(-n // max(size, 1)))
    return [slice(n * i // count, n * (i + 1) // count) for i in range(count)]


def thread_spans(n: int, n_cells: int) -> list[slice]:
    """Cut ``range(n)`` into a slice for each thread that is worth waking for so many cells."""
    n_threads = min(thread_count(), 1 + n_cells // THREAD_CELLS)
    return spans(n, -(-n // n_threads))
