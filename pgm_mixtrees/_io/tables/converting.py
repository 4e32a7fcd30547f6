"""From the cells of a column to numbers, dates or labels, once its type is settled."""

import re
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pandas as pd

from ..._data.units import is_number
from ..._wording import warn
from .amounts import Amounts
from .column_types import ColumnType
from .conventions import Conventions
from .dates import DateFormat
from .distinct import Array, Distinct, plain_numbers
from .labels import are_one_label, folded
from .spelling import Cell, number, spell, tidy
from .times import Times

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TEXT = pd.Series([""]).dtype  # which depends on the version of pandas


def convert(
    columns: Iterable[Distinct],
    index: pd.Index,
    types: Mapping[Hashable, ColumnType],
    conventions: Conventions,
) -> pd.DataFrame:
    """Type the cells of one chunk. Numbers and text get the same dtype in every chunk."""
    arrays = {}
    for column in columns:
        array = _converted(column, types[column.name], conventions)
        # In a bare array of objects, pandas would guess a type.
        arrays[column.name] = pd.Series(array, index, object) if array.dtype == object else array
    return pd.DataFrame(arrays, index, copy=False)


def _converted(column: Distinct, column_type: ColumnType, conventions: Conventions) -> Array:
    def text(cell: Cell) -> str | None:
        if spellings and (label := spellings.get(tidy(spell(cell)))):
            return label
        return None if conventions.is_missing(cell) else conventions.text(cell)

    spellings = column_type.spellings
    kind, notation = column_type.kind, column_type.notation
    if isinstance(notation, Amounts):
        column = column.without_units()
    elif notation:
        moments = _moments(column, notation, conventions)
        if kind != "labels":
            return moments
        column = Distinct.of(column.name, moments, column.places)

    # Here and below, the code -1 takes the missing value at the end.
    if kind == "labels":
        labels = _matched(column.name, column.cells, column_type, conventions)
        return np.fromiter([*labels, None], object)[column.codes]
    if kind == "text":
        return pd.array([*map(text, column.cells), None], dtype=_TEXT).take(column.codes)
    if kind != "stored":
        return _numbers(column, column_type, conventions)
    if isinstance(column.array, pd.arrays.DatetimeArray) and not conventions.has_usual_markers:
        is_marked = column.mapped(conventions.is_missing).astype(bool)
        return pd.Series(column.array).mask(is_marked).array
    if not isinstance(column.array, pd.Categorical):
        return column.array
    levels = [text(x) if isinstance(x, str) else x for x in column.array.categories]
    codes, merged = pd.factorize(pd.Series(levels))
    codes = np.append(codes, -1)[column.array.codes]
    return pd.Categorical.from_codes(codes, merged, ordered=column.array.ordered)


def _moments(column: Distinct, notation: DateFormat | Times, conventions: Conventions) -> Array:
    if isinstance(column.array, pd.arrays.DatetimeArray) and conventions.has_usual_markers:
        stored = column.array.as_unit("us")
        return stored.tz_convert("UTC") if stored.tz else stored
    return notation.read([*column.texts(conventions), ""]).take(column.codes)


def _numbers(column: Distinct, column_type: ColumnType, conventions: Conventions) -> Array:
    is_whole, dtype = column_type.kind == "whole", column.array.dtype
    # Numbers that a Parquet file stores need no reading, unless some of them mean "missing".
    is_stored = dtype.kind in "iu" if is_whole else dtype == np.float64
    if is_stored and conventions.has_usual_markers:
        return column.array
    plain = plain_numbers(column.cells, column_type.decimal, conventions)
    gaps = np.ones(len(plain) + 1, bool)
    gaps[:-1] = np.isnan(plain)
    numbers: np.ndarray = np.zeros(len(gaps), np.int64) if is_whole else np.full(len(gaps), np.nan)
    numbers[~gaps] = plain[~gaps[:-1]]
    for code in gaps[:-1].nonzero()[0].tolist():
        if not conventions.is_missing(column.cells[code]):
            numbers[code], gaps[code] = number(column.cells[code], column_type.decimal), False
    if is_whole:
        return pd.arrays.IntegerArray(numbers[column.codes], gaps[column.codes])
    return numbers[column.codes]


def _matched(
    name: Hashable, values: list[Cell], column_type: ColumnType, conventions: Conventions
) -> list[Hashable]:
    """The model's label for each of a column's distinct values, or else the value's own."""
    labels, decimal = column_type.labels, column_type.decimal
    exact = {tidy(label): label for label in labels if isinstance(label, str)}
    exact.update({label: label for label in labels if isinstance(label, str)})
    by_text = {conventions.text(label): label for label in exact.values()}
    by_letters: dict[str, list[str]] = {}
    for text in by_text:
        by_letters.setdefault(folded(text), []).append(text)
    by_meaning: dict[Hashable, list[Hashable]] = {}
    for label in labels:
        by_meaning.setdefault(_meaning(label, "."), []).append(label)
    numeric = any(map(is_number, labels))
    spellings, respelled = {tidy(spell(value)) for value in values}, []

    def read(value: Cell) -> Hashable:
        typed, text = tidy(spell(value)), conventions.text(value)
        if isinstance(value, str) and value in exact:
            return exact[value]
        # A model that was fitted with NA as a label keeps it as one.
        if typed in exact:
            return exact[typed]
        if conventions.is_missing(value):
            return column_type.spellings.get(typed)
        if text in by_text:
            return by_text[text]
        for other in by_letters.get(folded(text), ()):
            if are_one_label([text, other]):
                return by_text[other]
        kind, meaning = _meaning(value, decimal)
        matches = by_meaning.get((kind, meaning), [])
        if len(matches) != 1:
            return meaning if kind == "number" and numeric else text
        (label,) = matches
        if kind == "number" and isinstance(label, str) and typed.removesuffix(".0") != label:
            # A spreadsheet turns 007 into 7. Where a file has both, they are two labels.
            if label in spellings:
                return text
            respelled.append(f"{typed!r} is taken for the model's label {label!r}")
        return label

    found = list(map(read, values))
    if respelled:
        others = f", and likewise {len(respelled) - 1} more" if respelled[1:] else ""
        warn(f"In column {name!r}, {respelled[0]}{others}.")
    return found


def _meaning(value: Cell, decimal: str) -> tuple[str, Hashable]:
    """The number, truth value or date that a cell stands for, however its file spells it."""
    found = number(value, decimal)
    if found is not None:
        return "number", found
    text = tidy(spell(value))
    if text.lower() in ("true", "false"):
        return "truth", text.lower()
    if _ISO_DATE.match(text):
        moment = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if not pd.isna(moment):
            return "date", moment
    return "text", text
