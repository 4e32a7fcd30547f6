"""Memory just under the stated limits, and the time to refuse a job just over them.

    python benchmarks/limits.py [--quick] [PART ...]

Each job runs on one thread in a new process, whose address space is capped at 6 GB (Linux only).
"""

from __future__ import annotations

import resource
import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from measuring import chosen, environment, in_fresh_process, megabytes, seconds, show

import pgm_mixtrees as pm

CAP = 6 * 10**9


class Job(NamedTuple):
    name: str
    model: Any
    n_columns: int
    n_states: int  # 0 for measurements
    n_classes: int = 0
    has_gaps: bool = False


def _table(job: Job) -> tuple[pd.DataFrame, np.ndarray | None]:
    rng, n_rows = np.random.default_rng(0), max(2 * job.n_states, 100)
    if not job.n_states:
        return pd.DataFrame(rng.normal(size=(50, job.n_columns))), None
    codes = rng.permuted(np.tile(np.arange(n_rows) % job.n_states, (job.n_columns, 1)), axis=1)
    table = pd.DataFrame(codes.T)
    if job.has_gaps:
        table = table.mask(rng.random(table.shape) < 0.02)
    return table, np.arange(n_rows) % job.n_classes if job.n_classes else None


def _attempt(job: Job) -> tuple[str, float]:
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    table, classes = _table(job)
    as_labels = {"categorical": "all"} if job.n_states else {}
    model, start = job.model.set_params(n_jobs=1, **as_labels), time.process_time()
    try:
        model.fit(table, classes)
    except ValueError as error:
        ending = "refused: " + ("memory" if "GB" in str(error) else "limit")
        return ending, time.process_time() - start
    return "fitted", time.process_time() - start


def columns() -> Iterator[Job]:
    for count in 16_384, 16_385:
        yield Job(f"A tree on {count:,} binary columns", pm.ChowLiuTree(), count, 2)
    for count in 4, 5:
        yield Job(f"A tree on {count} columns of 4,096 states", pm.ChowLiuTree(), count, 4096)
    yield Job("A tree on 2 columns of 4,097 states", pm.ChowLiuTree(), 2, 4097)


def numbers() -> Iterator[Job]:
    for count in 1000, 20_000:
        yield Job(f"The imputer on {count:,} columns of numbers", pm.TreeImputer(), count, 0)


def _mixture(count: int) -> pm.TreeMixture:
    return pm.TreeMixture(count, n_init=1, max_iter=3, random_state=0)


def tables() -> Iterator[Job]:
    for n_states in 1100, 1340, 4096:
        about = f"2 columns of {n_states:,} states"
        yield Job(f"15 trees on {about}", _mixture(15), 2, n_states)
        yield Job(f"15 trees on {about}, with gaps", _mixture(15), 2, n_states, has_gaps=True)
    for n_states in 1320, 2140, 4096:
        about = f"15 classes on 2 columns of {n_states:,} states"
        yield Job(f"TAN, {about}", pm.TANClassifier(), 2, n_states, 15)
        yield Job(f"TAN, {about}, with gaps", pm.TANClassifier(), 2, n_states, 15, has_gaps=True)
        yield Job(f"Multinet, {about}", pm.MultinetClassifier(), 2, n_states, 15)
    for n_states in 2040, 2050:
        yield Job(f"AODE on 2 columns of {n_states:,} states", pm.AODEClassifier(), 2, n_states, 2)


PARTS = {"columns": columns, "numbers": numbers, "tables": tables}

if __name__ == "__main__":
    parts, quick = chosen(PARTS, __doc__)
    print(environment())
    rows = []
    for job in (job for part in parts for job in list(part())[-1 if quick else 0 :]):
        (ending, duration), peak = in_fresh_process(_attempt, job)
        rows.append([job.name, ending, seconds(duration), megabytes(peak)])
    show("Limits", ["Job", "Ends", "CPU time", "Peak memory"], rows)
