"""Columns that say where a table had gaps, as scikit-learn's ``add_indicator`` gives them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse

from .inputs import as_table, is_dask


def indicator_name(name: Hashable) -> str:
    return f"missingindicator_{name}"


def columns_with_gaps(X: Any) -> list[int]:
    if is_dask(X):
        return np.flatnonzero(X.isna().any().compute()).tolist()
    table = as_table(X)
    return [j for j in range(table.n_columns) if (table.cells(j).index < 0).any()]


def with_indicators(filled: Any, X: Any, inputs: list[Hashable], flagged: list[int]) -> Any:
    """The `filled` table, and then where `X` lacks each `flagged` column of `inputs`."""
    names = [inputs[j] for j in flagged]
    if is_dask(X):
        return filled.assign(**{indicator_name(name): X[name].isna() for name in names})
    table = as_table(X)
    places = map(table.names.index, names) if {*names} <= {*table.names} else flagged
    gaps = {indicator_name(name): table.cells(j).index < 0 for name, j in zip(names, places)}
    if hasattr(filled, "columns"):
        return (filled.assign if hasattr(filled, "iloc") else filled.with_columns)(**gaps)
    stacked = np.array(list(gaps.values())).reshape(len(gaps), table.n_rows).T
    if sparse.issparse(filled):
        return sparse.hstack([filled, stacked], filled.format)
    return np.hstack([filled, stacked])
