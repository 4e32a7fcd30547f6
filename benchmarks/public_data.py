"""The public data sets, from the folder that MIXTREES_DATA names, and pgmpy's bundled ALARM."""

from __future__ import annotations

import gzip
import os
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def path(name: str) -> Path:
    file = Path(os.environ.get("MIXTREES_DATA", ""), name)
    if not file.exists():
        raise SystemExit(f"{file} is not there. Set MIXTREES_DATA: see docs/benchmarks.md.")
    return file


def binary(name: str) -> list[np.ndarray]:
    """The training, validation and test rows."""
    with np.load(path(f"binary/{name}.npz")) as file:
        return [file[split] for split in ("train", "valid", "test")]


def table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path(f"tables/{name}.csv.gz"), keep_default_na=False, na_values=[""])
    return frame.drop(columns="class"), frame["class"]


def mixed(name: str) -> pd.DataFrame:
    return pd.read_csv(path(f"mixed/{name}.csv.gz"))


def survey(name: str) -> pd.DataFrame:
    return pd.read_csv(path(f"surveys/{name}.csv.gz"))


def whole_table(name: str) -> pd.DataFrame:
    """A table from any of the folders, with its dates parsed. Only an empty cell is missing."""
    folders = {"adult": "tables"} | dict.fromkeys(["taxis", "diamonds", "california"], "mixed")
    dates = {"hotel": ["arrival_date"], "taxis": ["pickup", "dropoff"]}.get(name)
    file = path(f"{folders.get(name, 'business')}/{name}.csv.gz")
    return pd.read_csv(file, keep_default_na=False, na_values=[""], parse_dates=dates)


def digits(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The images, their labels, and whether each is for training."""
    with np.load(path(f"digits/{name}.npz")) as file:
        return file["images"], file["labels"], file["split"] == "train"


@cache
def alarm() -> Any:
    from pgmpy.readwrite import BIFReader

    packed = resources.files("pgmpy").joinpath("utils/example_models/alarm.bif.gz").read_bytes()
    return BIFReader(string=gzip.decompress(packed).decode()).get_model()


def alarm_rows(n_rows: int, seed: int) -> pd.DataFrame:
    """Samples, as category columns."""
    from pgmpy.sampling import BayesianModelSampling

    rows = BayesianModelSampling(alarm()).forward_sample(n_rows, seed=seed, show_progress=False)
    return pd.DataFrame({name: pd.Categorical(rows[name], alarm().states[name]) for name in rows})
