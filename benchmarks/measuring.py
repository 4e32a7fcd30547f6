"""What the benchmarks share: timing, peak memory, Markdown tables, and a record of the machine."""

from __future__ import annotations

import argparse
import importlib
import math
import multiprocessing
import platform
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import joblib

T = TypeVar("T")


def timed(function: Callable[[], T]) -> tuple[T, float]:
    """The result of one call, and its seconds by the clock."""
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def best_time(function: Callable[[], object], repeats: int = 3, budget: float = math.inf) -> float:
    """The seconds of the quickest of some calls. None is started after `budget` seconds."""
    times = [timed(function)[1]]
    while len(times) < repeats and sum(times) < budget:
        times.append(timed(function)[1])
    return min(times)


def _linux_field(path: str, name: str) -> str | None:
    text = Path(path).read_text() if sys.platform == "linux" else ""
    found = re.search(rf"^{name}\s*:\s*(.+)$", text, re.MULTILINE)
    return found[1] if found else None


def peak_memory() -> int:
    """The most bytes that this process has held in memory, Python and its imports included."""
    # On Linux, getrusage would also count the peak of the process that started this one.
    if peak := _linux_field("/proc/self/status", "VmHWM"):
        return int(peak.removesuffix("kB")) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS


def _with_peak(function: Callable[..., T], *arguments: Any) -> tuple[T, int]:
    return function(*arguments), peak_memory()


def in_fresh_process(function: Callable[..., T], *arguments: Any) -> tuple[T, int]:
    """Call a module-level function in a new Python. Returns its result and the peak in bytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{0 if size >= 1e7 else 2}f} MB"


def seconds(duration: float) -> str:
    """Three significant digits, in seconds or milliseconds."""
    value, unit = (duration, "s") if duration >= 1 else (duration * 1000, "ms")
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table whose first column is aligned left, and the others right."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    lines = ([str(cell).replace("|", r"\|") for cell in row] for row in (header, rule, *rows))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def installed(module: str) -> Any:
    """A peer's module, or None."""
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def chosen(parts: Mapping[str, T], description: str) -> tuple[list[T], bool]:
    """The parts named on the command line, or all, and whether to be quick."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the script")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {min(unknown)!r}: choose from {', '.join(parts)}")
    return [parts[name] for name in options.parts or parts], options.quick


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"### {title}\n\n{markdown_table(header, rows)}", flush=True)


def _version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} not installed"


def environment(*packages: str) -> str:
    """The hardware, and the versions of the main dependencies and of `packages`."""
    processor = _linux_field("/proc/cpuinfo", "model name") or platform.machine()
    memory = _linux_field("/proc/meminfo", "MemTotal")
    size = f", {int(memory.removesuffix('kB')) / 2**20:.0f} GiB" if memory else ""
    versions = map(_version, ["pgm_mixtrees", "numpy", "scipy", "pandas", "numba", *packages])
    return (
        f"{processor}, {joblib.cpu_count()} cores{size}, {platform.system()}. "
        f"Python {platform.python_version()}, {', '.join(versions)}.\n"
    )
