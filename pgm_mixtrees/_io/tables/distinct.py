"""A column as its distinct cells, so that each is read only once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from ..._data.columns import array_of
from ..._data.grids import EXACT_IN_FLOAT
from .amounts import without_units
from .conventions import Conventions
from .spelling import PLAIN_WHOLE, Cell, Example, spell, tidy

Array: TypeAlias = np.ndarray | ExtensionArray

# Past this many distinct cells, it is quicker to read plain numbers all at once.
BULK = 40
_GROUPING = {".": ",", ",": "."}  # of thousands, with each decimal mark
_PLAIN_OR_GROUPED = {"": f"^{PLAIN_WHOLE}$"} | {
    mark: rf"^(?:{PLAIN_WHOLE}|-?[1-9]\d{{0,2}}(?:[{other}]\d{{3}}){{1,4}})(?:[{mark}]\d+)?$"
    for mark, other in _GROUPING.items()
}


class Distinct(NamedTuple):
    name: Hashable
    cells: list[Cell]  # in the order in which they first occur
    codes: np.ndarray  # which of them each row holds, or -1 if it holds nothing
    places: pd.Index  # of the rows, for messages, as in `line 7`
    array: Array  # the column as it came

    @classmethod
    def of(cls, name: Hashable, array: Array, places: pd.Index) -> Distinct:
        keys = array
        if array.dtype == object and pd.api.types.infer_dtype(array) != "string":
            # True equals 1, and would share its code.
            spelled = (spell(cell) if isinstance(cell, bool | np.bool_) else cell for cell in array)
            keys = np.fromiter(spelled, object, len(array))
        codes, found = pd.factorize(keys)
        # A float32 keeps its type, which tells how many digits it has.
        is_float = found.dtype.kind == "f"
        cells = list(np.asarray(found)) if is_float else found.tolist()
        return cls(name, cells, codes, places, array)

    @classmethod
    def of_series(cls, column: pd.Series) -> Distinct:
        return cls.of(column.name, array_of(column), column.index)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.cells) + 1)[1:]

    def first_rows(self) -> np.ndarray:
        """Where each cell first occurs."""
        return np.maximum.accumulate(self.codes).searchsorted(np.arange(len(self.cells)))

    def example(self, row: int) -> Example:
        place = f"{self.places.name or 'row'} {self.places[row]}"
        return Example(place, tidy(spell(self.cells[self.codes[row]])))

    def without_units(self) -> Distinct:
        return self._replace(cells=without_units(self.cells))

    def texts(self, conventions: Conventions) -> list[str]:
        """Each cell as text, which is empty if the cell is missing."""
        texts = [tidy(spell(cell)) for cell in self.cells]
        if not conventions.has_usual_markers:
            return ["" if conventions.is_missing(c) else text for c, text in zip(self.cells, texts)]
        markers = conventions.markers
        return ["" if text in markers else text for text in texts]

    def mapped(self, function: Callable[[Any], object]) -> np.ndarray:
        """`function` of every row's cell, and None where there is none."""
        return np.fromiter([*map(function, self.cells), None], object)[self.codes]


def columns_of(frame: pd.DataFrame) -> Iterator[Distinct]:
    if (frame.dtypes == np.dtype(object)).all():  # as in text files; this spares a Series for each
        arrays = zip(frame.columns.tolist(), frame.to_numpy().T)
        return (Distinct.of(name, array, frame.index) for name, array in arrays)
    return (Distinct.of_series(column) for _, column in frame.items())


def widened(singles: np.ndarray) -> np.ndarray:
    """Floats of 32 bits as the numbers that were typed: 5.1, and not 5.099999904632568."""
    return pa.array(singles).cast(pa.string()).cast(pa.float64()).to_numpy()


def plain_numbers(cells: list[Cell], mark: str, conventions: Conventions) -> np.ndarray:
    """`number` of many plainly written cells at once. NaN leaves a cell to be read by itself.

    With an empty `mark`, only whole numbers are plain.
    """
    kinds = set(map(type, cells)) if len(cells) > BULK else set()
    if kinds == {str}:
        texts = pa.array(cells, pa.string())
        plain = pc.match_substring_regex(texts, _PLAIN_OR_GROUPED[mark])
        plain = pc.and_not(plain, pc.is_in(texts, pa.array(conventions.markers, pa.string())))
        digits = pc.replace_substring(pc.if_else(plain, texts, "nan"), _GROUPING[mark or "."], "")
        digits = pc.replace_substring(digits, ",", ".") if mark == "," else digits
        found = digits.cast(pa.float64()).to_numpy()
    elif kinds in ({int}, {np.float64}):
        found = np.array(cells, np.float64)
    elif kinds == {np.float32}:
        found = widened(np.array(cells))
    else:
        return np.full(len(cells), np.nan)
    marked = np.isin(found, np.array([*conventions.marker_numbers], np.float64))
    # Adding zero turns -0.0 into 0.0.
    return np.where((np.abs(found) < EXACT_IN_FLOAT) & ~marked, found + 0.0, np.nan)
