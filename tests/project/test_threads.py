"""Work that is spread over threads is done once, and comes back in order."""

import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgm_mixtrees._threads import job_map, thread_count, thread_map, threads


@given(st.integers(1, 6), st.integers(0, 40))
def test_each_item_is_done_once_and_in_order(n_jobs, size):
    done = []

    def square(item):
        done.append(item)
        return sum(thread_map(abs, [item] * item))  # a map within a map

    with threads(n_jobs):
        assert list(thread_map(square, range(size))) == [item**2 for item in range(size)]
        assert thread_count() == n_jobs
    assert sorted(done) == list(range(size))


def test_two_threads_work_at_once_and_the_caller_is_one():
    both = threading.Barrier(2, timeout=30)

    def meet(_):
        both.wait()
        return threading.current_thread()

    with threads(2):
        used = set(thread_map(meet, range(2)))
    assert len(used) == 2 and threading.current_thread() in used


@pytest.mark.parametrize("bad", range(8))
def test_an_error_reaches_the_caller(bad):
    with pytest.raises(ZeroDivisionError), threads(3):
        list(thread_map(lambda item: 1 / (item - bad), range(8)))


def test_the_last_job_takes_over_the_threads_of_the_others():
    both_run, counts = threading.Barrier(2, timeout=20), []

    def job(is_long):
        counts.append(thread_count())
        both_run.wait()
        deadline = time.monotonic() + 20
        while is_long and thread_count() == 1 and time.monotonic() < deadline:
            time.sleep(0.001)
        return thread_count()

    with threads(2):
        assert job_map(job, [True, False], print) == [2, 1] and counts == [1, 1]


def test_jobs_with_inner_maps_stay_within_the_threads():
    running, seen = set(), []

    def work(item):
        running.add(threading.get_ident())
        time.sleep(0.005)
        seen.append(len(running))
        running.remove(threading.get_ident())

    with threads(8):
        job_map(lambda _: list(thread_map(work, range(12))), range(4), print)
    assert len(seen) == 48 and max(seen) <= 8
