"""Running poLCA and mice, and timing a call as they do: by the processor's clock."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pandas as pd

T = TypeVar("T")


def cpu_timed(function: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def in_r(package: str, count: int, table: pd.DataFrame) -> pd.DataFrame | None:
    """What `peers_of_groups.R` gives. None, and a line that says so, if the peer is absent."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("table.csv", "result.csv")]
        table.to_csv(files[0], index=False)
        if shutil.which("Rscript"):
            script = Path(__file__).with_name("peers_of_groups.R")
            command = ["Rscript", script, package, str(count), *files]
            done = subprocess.run(command, capture_output=True, text=True)
            if "there is no package called" not in done.stderr:
                done.check_returncode()
                return pd.read_csv(files[1])
    print(f"Skipped {package}: R or that package is not installed.\n")
    return None
