"""Frames, arrays and sparse matrices behind one interface, read column by column."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import cached_property
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .._kernels.transposing import transpose_into, transposed
from .._threads import spans, thread_map
from .._wording import listed
from .columns import Factorized, array_of

Fills = dict[int, tuple[np.ndarray, Any]]  # for a column: some rows, and their new values


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "map_partitions")


def _as_small(part: np.ndarray) -> np.ndarray | None:
    if part.dtype.kind != "f":
        return part.astype(np.int8) if 0 <= np.bitwise_or.reduce(part, axis=None) < 128 else None
    with np.errstate(invalid="ignore"):
        cast = part.astype(np.int8)
    gaps = np.isnan(part)
    return cast | -gaps.view(np.int8) if (((cast == part) & (cast >= 0)) | gaps).all() else None


class SmallCodes(NamedTuple):
    """A table of whole numbers from 0 to 127, with -1 for NaN, which is quick to encode."""

    values: np.ndarray  # (columns, rows) int8
    low: np.ndarray
    high: np.ndarray
    dtype: np.dtype

    @classmethod
    def of(cls, array: np.ndarray) -> SmallCodes | None:
        if array.dtype.kind not in "biuf" or not array.size:
            return None
        values, refused = np.empty(array.shape[::-1], np.int8), list[slice]()

        def convert(rows: slice) -> tuple[np.ndarray, np.ndarray] | None:
            part = array[rows]
            if refused:
                return None
            if array.itemsize == 1:
                transpose_into(array.view(np.int8), values, rows.start, rows.stop)
            elif (cast := _as_small(part)) is not None:
                values[:, rows] = cast.T if cast.flags.f_contiguous else transposed(cast)
            else:
                refused.append(rows)
                return None
            return values[:, rows].min(axis=1), values[:, rows].max(axis=1)

        ranges: list[Any] = list(thread_map(convert, spans(len(array), 2**22 // len(values))))
        if refused:
            return None
        low, high = np.min(ranges, axis=0)[0], np.max(ranges, axis=0)[1]
        if array.itemsize == 1 and low.min() < 0:
            return None
        return cls(values, low, high, array.dtype)

    def cells(self, j: int) -> Factorized:
        values = np.arange(int(self.high[j]) + 1).astype(self.dtype)
        return Factorized(values, self.values[j], str(self.dtype))


class Table:
    """A NumPy array, and the interface of the other kinds."""

    named = False
    library = "pandas"  # in which a model of the table gives new rows

    def __init__(self, data: Any) -> None:
        self.data = data
        self.n_rows, self.n_columns = data.shape

    @cached_property
    def names(self) -> list[Hashable]:
        return list(range(self.n_columns))

    @property
    def index(self) -> pd.Index:
        return pd.RangeIndex(self.n_rows)

    @property
    def n_numeric(self) -> int:
        """How many columns are stored as numbers."""
        return self.n_columns * (self.data.dtype.kind in "biuf")

    def cells(self, j: int) -> Factorized:
        return Factorized.of(self.names[j], self.data[:, j])

    def small(self) -> SmallCodes | None:
        return SmallCodes.of(self.data)

    def densified(self) -> Table:
        return self

    def take(self, rows: np.ndarray | slice) -> Table:
        return self._named_alike(type(self)(self.data[rows]))

    def _named_alike(self, table: Table) -> Table:
        table.names, table.named = self.names, self.named
        return table

    def split(self, j: int) -> tuple[Table, Any]:
        """The other columns, under the names that they have here, and column j."""
        others = [i for i in range(self.n_columns) if i != j]
        rest, column = type(self)(self.data[:, others]), self.data[:, [j]]
        rest.names, rest.named = [self.names[i] for i in others], True
        return rest, (column.toarray() if sparse.issparse(column) else column)[:, 0]

    def filled(self, fills: Fills) -> Any:
        """A copy of the input with some cells replaced."""
        numeric = all(np.asarray(values).dtype.kind in "biuf" for _, values in fills.values())
        data = self.data.copy() if numeric else self.data.astype(object)
        for j, (rows, values) in fills.items():
            data[rows, j] = values
        return data


class FrameTable(Table):
    named = True

    @cached_property
    def names(self) -> list[Hashable]:
        return self.data.columns.tolist()

    @property
    def index(self) -> pd.Index:
        return self.data.index

    @property
    def n_numeric(self) -> int:
        return sum(dtype.kind in "biuf" for dtype in self.data.dtypes)

    @cached_property
    def _series(self) -> list[pd.Series]:
        return [series for _, series in self.data.items()]

    def cells(self, j: int) -> Factorized:
        return Factorized.of(self.names[j], array_of(self._series[j]))

    def small(self) -> SmallCodes | None:
        first, *others = self.data.dtypes.tolist() or [None]
        if isinstance(first, np.dtype) and first.kind in "biuf" and all(first == t for t in others):
            return SmallCodes.of(self.data.to_numpy())
        return None

    def take(self, rows: np.ndarray | slice) -> Table:
        table = FrameTable(self.data.iloc[rows])
        table.library = self.library
        return table

    def split(self, j: int) -> tuple[Table, Any]:
        others = np.arange(self.n_columns) != j
        return FrameTable(self.data.iloc[:, others]), self.data.iloc[:, j]

    def _filled_series(self, j: int, rows: np.ndarray, values: Any) -> pd.Series:
        series, values = self._series[j].copy(), pd.Series(values, dtype=values.dtype).tolist()
        if isinstance(series.dtype, pd.SparseDtype):  # it cannot be written to
            series = series.sparse.to_dense()
        if isinstance(series.dtype, pd.CategoricalDtype):
            known = set(series.cat.categories)
            series = series.cat.add_categories([v for v in dict.fromkeys(values) if v not in known])
        try:
            new = pd.Series(values, dtype=series.dtype)
            # A cast must not turn True into 1.0, or "7" into 7.
            fits = all(_same(a, b) for a, b in set(zip(values, new.tolist())))
        except (TypeError, ValueError, OverflowError):
            fits = False
        if not fits:
            series, new = series.astype(object), pd.Series(values, dtype=object)
        series.iloc[rows] = new.array
        return series

    def filled(self, fills: Fills) -> Any:
        data = self.data.copy()
        for j, (rows, values) in fills.items():
            data.isetitem(j, self._filled_series(j, rows, values))
        return data


def _same(value: Any, cast: Any) -> bool:
    if isinstance(value, float) and isinstance(cast, float):
        return True  # a narrower float is still the number
    return bool(value == cast) and isinstance(value, bool) == isinstance(cast, bool)


class PolarsTable(FrameTable):
    library = "polars"

    def __init__(self, original: Any) -> None:
        self.original, self.polars = original, sys.modules["polars"]
        columns = {series.name: self._converted(series) for series in original}
        super().__init__(pd.DataFrame(columns, copy=False))

    def _converted(self, series: Any) -> pd.Series:
        if series.dtype == self.polars.Categorical:  # its dictionary may serve other columns too
            return series.cast(self.polars.String).to_pandas().astype("category")
        if series.dtype == self.polars.Enum:
            return series.to_pandas().cat.as_ordered()
        whole = series.dtype.is_integer() or series.dtype == self.polars.Boolean
        if series.dtype == self.polars.Date or str(series.dtype).endswith("Int128"):
            return pd.Series(series.to_list(), dtype=object)  # pandas has no such type
        if whole and series.null_count():
            dtype = str(series.dtype).replace("Boolean", "boolean")
            gaps, values = series.is_null().to_numpy(), series.fill_null(strategy="zero").to_numpy()
            return pd.Series(values, dtype=dtype).mask(gaps)
        return series.to_pandas()

    def filled(self, fills: Fills) -> Any:
        columns = []
        for j, (rows, values) in fills.items():
            old, new = self.original.to_series(j), self._filled_series(j, rows, values)
            holds = new.dtype == self._series[j].dtype and old.dtype != self.polars.Null
            holds = holds or old.dtype == self.polars.Categorical
            cells = new.astype(object).where(new.notna(), None).tolist()
            dtype = old.dtype if holds else None
            columns.append(self.polars.Series(old.name, cells, dtype, strict=False))
        return self.original.with_columns(columns)


class SparseTable(Table):
    """Held as CSR with no duplicates and no stored zeros."""

    def __init__(self, data: Any) -> None:
        self.original, matrix = data, sparse.csr_array(data)
        if not matrix.has_canonical_format or not matrix.data.all():
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        super().__init__(matrix)

    def cells(self, j: int) -> Factorized:
        return Factorized.of(self.names[j], self.data[:, [j]].toarray()[:, 0])

    def densified(self) -> Table:
        return self._named_alike(Table(self.data.toarray()))

    def filled(self, fills: Fills) -> Any:
        data = self.data.tocsc()
        for j, (rows, values) in fills.items():
            start, stop = data.indptr[j : j + 2]
            data.data[start + np.searchsorted(data.indices[start:stop], rows)] = values
        data.eliminate_zeros()
        return type(self.original)(data)


class TableWithTarget(Table):
    """A table with one more column."""

    named = True

    def __init__(self, features: Table, name: Hashable, target: Factorized) -> None:
        self.features, self.target = features, target
        self.n_rows, self.n_columns = features.n_rows, features.n_columns + 1
        self.names, self.library = [*features.names, name], features.library

    @property
    def n_numeric(self) -> int:
        return self.features.n_numeric

    def cells(self, j: int) -> Factorized:
        return self.features.cells(j) if j < self.features.n_columns else self.target

    def small(self) -> None:
        return None

    def take(self, rows: np.ndarray | slice) -> Table:
        target = self.target._replace(index=self.target.index[rows])
        return TableWithTarget(self.features.take(rows), self.names[-1], target)


def in_library(frame: pd.DataFrame, library: str) -> Any:
    """The frame as one of polars, if that is the `library` and is installed."""
    if library != "polars" or not find_spec("polars"):
        return frame
    import polars

    columns = []
    for name, series in frame.items():
        cells, dtype = series.astype(object).where(series.notna(), None), series.dtype
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            levels = polars.Enum(list(map(str, dtype.categories)))
            columns.append(polars.Series(str(name), cells.map(str, "ignore").tolist(), levels))
        elif pd.api.types.is_object_dtype(dtype):
            columns.append(polars.Series(str(name), cells.tolist(), strict=False))
        else:
            columns.append(polars.Series(str(name), series))
    return polars.DataFrame(columns)


def as_table(X: Any) -> Table:
    """Wrap whatever holds the rows."""
    if isinstance(X, Table):
        return X
    if is_dask(X) or type(X).__name__ == "LazyFrame":
        raise TypeError("This needs a table in memory. Call .compute() or .collect() on it first.")
    if hasattr(type(X), "__dask_graph__"):
        raise TypeError(
            "Convert a Dask array with dask.dataframe.from_dask_array(X), or call .compute() on it."
        )
    if isinstance(X, pd.DataFrame):
        if not X.columns.is_unique:
            repeated = [name for name, n in Counter(X.columns).items() if n > 1]
            raise ValueError(f"Duplicate column names: {listed(repeated)}. Rename or drop them.")
        return FrameTable(X)
    if "polars" in sys.modules and isinstance(X, sys.modules["polars"].DataFrame):
        return PolarsTable(X)
    # An array made from these would lose the names. A DOK matrix is a Mapping too.
    if (isinstance(X, Mapping) and not sparse.issparse(X)) or hasattr(X, "column_names"):
        raise TypeError(
            f"Expected a DataFrame or an array, got a {type(X).__name__}. Convert it with "
            "pandas.DataFrame(X) or X.to_pandas()."
        )
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data.astype(object))
    try:
        array = X if sparse.issparse(X) else np.asarray(X)
    except ValueError as error:
        raise ValueError(
            "The rows differ in length. Give each a cell for every column, None if it is missing."
        ) from error
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, object)  # NumPy would turn the numbers among text into text
    if array.ndim != 2:
        raise ValueError(
            f"Expected a table of rows and columns, got {type(X).__name__} with {array.ndim} "
            "dimension(s). Reshape your data, or pass a DataFrame."
        )
    return SparseTable(X) if sparse.issparse(X) else Table(array)
