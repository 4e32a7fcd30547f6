"""Wide sparse data and Parquet files on a Dask cluster. Prints Markdown tables.

    python benchmarks/scale.py [--quick] [sparse] [parquet]

All data is simulated. Every row of a table is measured in fresh processes, after a small fit that
loads the compiled loops. Peak memory includes Python, its imports and the input.
"""

from __future__ import annotations

import importlib.util
import logging
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import (
    best_time,
    chosen,
    environment,
    in_fresh_process,
    markdown_table,
    megabytes,
    peak_memory,
    seconds,
    timed,
)
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from pgm_mixtrees import ChowLiuTree, TreeMixture

PER_ROW = 20
COLUMNS, STATES, TREES, ITERATIONS = 50, 4, 4, 2


def against(value: float, shown: str, limit: float, at_least: bool = False) -> str:
    return shown if (value >= limit if at_least else value <= limit) else f"{shown} (MISSED)"


def baskets(n: int, d: int, exponent: float) -> sparse.csr_array:
    """Exactly `PER_ROW` ones a row. Column j is drawn in proportion to 1 / j ** exponent."""
    rng, below = np.random.default_rng(0), np.cumsum(1 / np.arange(1, d + 1) ** exponent)
    columns, pending, repeated = np.zeros((n, PER_ROW), np.int32), np.arange(n), True
    while len(pending):
        drawn = np.searchsorted(below, rng.random((len(pending), PER_ROW)) * below[-1])
        columns[pending] = rows = np.sort(np.where(repeated, drawn, columns[pending]))
        repeated = np.diff(rows, prepend=-1) == 0
        pending, repeated = pending[repeated.any(axis=1)], repeated[repeated.any(axis=1)]
    starts = np.arange(n + 1, dtype=np.int32) * PER_ROW
    return sparse.csr_array((np.ones(n * PER_ROW, np.float32), columns.ravel(), starts), (n, d))


def time_tree(path: Path, n_jobs: int) -> float:
    X = sparse.load_npz(path)
    ChowLiuTree().fit(X[:100])
    return best_time(lambda: ChowLiuTree(n_jobs=n_jobs).fit(X), 3, budget=4)


def time_product(path: Path) -> float:
    X = sparse.load_npz(path)
    return best_time(lambda: X.T @ X, 3, budget=4)


def sparse_part(folder: Path, quick: bool) -> None:
    (n, d), path, rows = (20_000, 10_000) if quick else (200_000, 50_000), folder / "X.npz", []
    for name, exponent in ("uniform", 0.0), ("Zipf", 1.0):
        sparse.save_npz(path, baskets(n, d, exponent), compressed=False)
        ours, peak = in_fresh_process(time_tree, path, 1)
        product, its_peak = in_fresh_process(time_product, path)
        ratio = against(ours / product, f"{ours / product:.2f}", 30)
        memory = against(peak, megabytes(peak), 2e9), megabytes(its_peak)
        rows.append([name, seconds(ours), seconds(product), ratio, *memory])
    print(f"### A tree on {n:,} × {d:,} sparse binary data\n")
    print(f"{PER_ROW} ones a row, one thread. Targets: at most 30 times `X.T @ X`, and 2 GB.\n")
    header = ["Columns", "`ChowLiuTree.fit`", "`X.T @ X`", "Ratio", "Peak, fit", "Peak, `X.T @ X`"]
    print(markdown_table(header, rows), flush=True)


def write_files(folder: Path, count: int, size: int) -> list[str]:
    """Different rows in every file, from a mixture of chains through the columns."""
    rng, chains = np.random.default_rng(0), []
    for _ in range(TREES):
        cells, order = (
            rng.integers(STATES, size=(COLUMNS, 2000), dtype=np.int8),
            rng.permutation(COLUMNS),
        )
        for parent, child in zip(order, order[1:]):
            cells[child] = np.where(rng.random(2000) < 0.6, cells[parent], cells[child])
        chains.append(ChowLiuTree().fit(pd.DataFrame(cells.T).add_prefix("x")).trees_[0])
    truth = TreeMixture.from_trees(chains)

    def write(number: int) -> str:
        path = str(folder / f"{number:03}.parquet")
        truth.sample(size, random_state=number).to_parquet(path)
        return path

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(write, range(count)))


class Fit(NamedTuple):
    seconds: float
    moved: int  # bytes over the loopback interface
    worker_peak: int


def fit_on_cluster(n_workers: int, jobs: list[tuple[list[str], int]]) -> list[Fit]:
    """Fit to some files for some iterations, job after job, on a new local cluster."""
    import dask.dataframe as dd
    import psutil
    from distributed import Client, LocalCluster

    def fit(table: dd.DataFrame, max_iter: int) -> None:
        options = {"init": "random", "tol": 0, "random_state": 0, "verbose": False}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            TreeMixture(TREES, n_init=1, max_iter=max_iter, **options).fit(table)

    def sent() -> int:
        counters = psutil.net_io_counters(pernic=True)
        return sum(own.bytes_sent for name, own in counters.items() if name in ("lo", "lo0"))

    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        few = dd.read_parquet(jobs[0][0][:2]).map_partitions(pd.DataFrame.head, 5000)
        fit(few, 1)
        fits = []
        for files, max_iter in jobs:
            before = sent()
            duration = timed(lambda f=files, m=max_iter: fit(dd.read_parquet(f), m))[1]
            fits.append(Fit(duration, sent() - before, max(client.run(peak_memory).values())))
        return fits


def parquet_part(folder: Path, quick: bool) -> None:
    if not importlib.util.find_spec("distributed"):
        print('Dask is not installed, so Parquet was not measured: pip install ".[dask]".\n')
        return
    size, small, middle, large = (50_000, 2, 4, 8) if quick else (250_000, 8, 16, 80)
    files, rows, peaks = write_files(folder, large, size), [], []

    def measure(n_workers: int, count: int, *more: tuple[list[str], int]) -> list[Fit]:
        jobs = [(files[:count], ITERATIONS), *more]
        fits, client_peak = in_fresh_process(fit_on_cluster, n_workers, jobs)
        memory = (against(own, megabytes(own), 1.5e9) for own in (fits[0].worker_peak, client_peak))
        rows.append([f"{count * size:,}", n_workers, seconds(fits[0].seconds), *memory])
        peaks.append(max(fits[0].worker_peak, client_peak))
        return fits

    measure(2, small)
    again, longer = (files[:middle], ITERATIONS), (files[:middle], ITERATIONS + 3)
    alone = min(measure(1, middle, again))
    *repeats, long = measure(2, middle, again, longer)
    short = min(repeats)
    measure(2, large)
    print(f"### A mixture of {TREES} trees on {COLUMNS} columns from Parquet\n")
    print(
        f"{STATES} states a column as int64, {size:,} rows a file, one thread a worker. A fit "
        f'settles the labels and the prior, starts from `init="random"` and makes {ITERATIONS} '
        "iterations, so it is not run to convergence. Target: 1.5 GB a process.\n"
    )
    header = ["Rows", "Workers", "Fit", "Peak, worker", "Peak, client and scheduler"]
    print(markdown_table(header, rows))

    speed_up, indicators = alone.seconds / short.seconds, COLUMNS * (STATES - 1)
    statistics, moved = 4 * TREES * indicators * (indicators + 1), (long.moved - short.moved) / 3
    stored = sum(Path(name).stat().st_size for name in files[:middle])
    summary = [
        [
            f"Peak at {large * size:,} rows over that at {small * size:,}",
            f"{peaks[-1] / peaks[0]:.2f}",
        ],
        [
            "Speed of two workers over one (best of 2; target 1.6)",
            against(speed_up, f"{speed_up:.2f}", 1.6, True),
        ],
        [
            f"An iteration on {middle * size:,} rows, two workers",
            seconds((long.seconds - short.seconds) / 3),
        ],
        ["Bytes that it reads from disk", megabytes(stored)],
        ["Bytes that it moves between processes (all loopback traffic)", megabytes(moved)],
        ["The same, for each partition", megabytes(moved / middle)],
        ["The statistics of one partition, by the formula", megabytes(statistics)],
    ]
    print(markdown_table(["Measure", "Value"], summary), flush=True)


def main() -> None:
    parts, quick = chosen({"sparse": sparse_part, "parquet": parquet_part}, __doc__)
    print(environment("dask", "pyarrow"))
    for part in parts:
        with tempfile.TemporaryDirectory(prefix="mixtrees-") as folder:
            part(Path(folder), quick)


if __name__ == "__main__":
    main()
