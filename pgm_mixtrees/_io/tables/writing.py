"""Writing a table so that its labels stay text in a spreadsheet or a terminal."""

import csv
import datetime as dt
import gzip
import io
import math
import os
import re
from collections.abc import Collection, Hashable
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import IO, TextIO

import numpy as np
import pandas as pd

from ..._data.grids import EXACT_IN_FLOAT
from ..._wording import InputError, Option, warn
from ..atomic import replacing
from .amounts import parts_of_amount
from .column_types import settle
from .contents import contents_of
from .conventions import Conventions
from .converting import convert
from .distinct import Distinct, columns_of
from .spelling import FORMULA, Cell, spell, spells_number
from .times import is_time

_FORMATS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".gz", ".xlsx", ".parquet")
TYPED_FORMATS = (".xlsx", ".parquet")
_TERMINAL_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A workbook spells a character as _x0041_, so text that looks like that needs an escape itself.
_NEEDS_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)|\r")
_FIRST_SHEET_DAY = 1900, 3  # earlier ones are absent, or differ between programs
_MIXED = ("mixed", "mixed-integer")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH, _SHEET_DIGITS = 1_048_576, 16_384, 32_767, 15
_SHOWN_LENGTH = 40  # of a cell in a message


def output_format(path: str | os.PathLike[str]) -> str:
    """The suffix that decides a file's format. Call it early, to fail before any long work."""
    name = Path(path).name.lower()
    for suffix in _FORMATS:
        if name.endswith(suffix):
            return suffix
    raise ValueError(
        f"Cannot tell the format of {path}. End its name in .csv, .tsv, .csv.gz, .xlsx or .parquet."
    )


def write_table(
    frame: pd.DataFrame,
    target: str | os.PathLike[str] | TextIO,
    *,
    sep: str | None = None,
    decimal: str = ".",
    raw: bool = False,
    untyped: Collection[Hashable] = (),
    byte_order_mark: bool = False,
) -> None:
    """Write `frame` without its index: as CSV to a stream, or to a file in its suffix's format.

    `sep` (but for .tsv), `decimal` and `byte_order_mark` apply to text formats, where `raw` leaves
    out the quote before a formula. `untyped` names columns of cells as a text file gave them: a
    workbook or a Parquet file gets them as numbers if that is what they hold.
    """
    if not isinstance(target, (str, os.PathLike)):
        target.write("\ufeff" * (byte_order_mark and not target.isatty()))
        _write_text(frame, target, sep or ",", decimal, raw)
        return
    suffix = output_format(target)
    with replacing(target) as scratch:
        if suffix in TYPED_FORMATS:
            frame = frame.copy(deep=False)
            for name in untyped:
                frame[name] = _as_numbers(frame[name], decimal)
            if suffix == ".xlsx":
                _write_workbook(frame, scratch)
            else:
                _write_parquet(frame, scratch, decimal)
            return
        with ExitStack() as stack:
            file: IO[bytes] | gzip.GzipFile = stack.enter_context(scratch.open("wb"))
            if ".gz" in suffix:
                # Without a time stamp or the scratch name, the same table gives the same bytes.
                file = gzip.GzipFile(Path(target).name, "wb", fileobj=file, mtime=0)
            encoding = "utf-8-sig" if byte_order_mark else "utf-8"
            stream = stack.enter_context(io.TextIOWrapper(file, encoding, newline=""))
            _write_text(frame, stream, "\t" if ".tsv" in suffix else sep or ",", decimal, raw)


def _is_formula(text: str) -> bool:
    digits = text.strip().removesuffix("%")
    if not FORMULA.match(text) or parts_of_amount(text) or is_time(text):
        return False
    return not spells_number(digits)


def _write_text(frame: pd.DataFrame, stream: TextIO, sep: str, decimal: str, raw: bool) -> None:
    quoted, spelled = [], []
    terminal = stream.isatty()

    def cell(value: Cell) -> str:
        text = spell(value, decimal)
        spelled.append(text)
        if not raw and isinstance(value, str) and _is_formula(text):
            quoted.append(text)
            text = "'" + text
        return _TERMINAL_CONTROL.sub(lambda m: ascii(m[0])[1:-1], text) if terminal else text

    header = [cell(name) for name in frame.columns]
    columns = [column.mapped(cell) for column in columns_of(frame)]
    # Older Pythons quote a carriage return only if lines end in one.
    has_return = any("\r" in text for text in spelled)
    writer = csv.writer(stream, delimiter=sep, lineterminator="\r\n" if has_return else "\n")
    writer.writerow(header)
    writer.writerows(zip(*columns))
    if quoted:
        warn(
            f"Cells that a spreadsheet would run as formulas, such as {quoted[0]!r}, were written "
            "with a leading '. Use ",
            Option("raw", True),
            ", or an .xlsx file, to write them unchanged.",
        )


def _as_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """The column as numbers if it would be read so, and no two typed cells become one."""
    conventions = Conventions("," if decimal == "," else None, sep=",")
    cells = Distinct.of_series(column)
    table = contents_of([cells], conventions)
    if table[cells.name].words or not table[cells.name].is_numeric:
        return column
    try:
        types = settle(table, conventions, {})
    except InputError:
        return column
    numbers = convert([cells], column.index, types, conventions)[cells.name]
    is_typed = numbers.notna() & column.map(lambda cell: isinstance(cell, str)).astype(bool)
    spellings = {cell.strip().removesuffix(f"{decimal}0") for cell in column[is_typed].unique()}
    is_exact = not (numbers.abs() >= EXACT_IN_FLOAT).any()
    return numbers if is_exact and len(spellings) == numbers[is_typed].nunique() else column


def _write_parquet(frame: pd.DataFrame, path: Path, decimal: str) -> None:
    columns = {}
    for name, column in frame.reset_index(drop=True).items():
        # A Parquet column has one type, and an empty cell is a null there.
        if column.dtype == "category":
            to_text = column.cat.categories.inferred_type in _MIXED
        else:
            to_text = pd.api.types.infer_dtype(column) in ("string", *_MIXED)
        if to_text:
            texts = Distinct.of_series(column).mapped(lambda value: spell(value, decimal) or None)
            column = pd.Series(texts, dtype="string")
        if spell(name) in columns:
            raise ValueError(f"Parquet cannot hold two columns named {name!r}. Rename one.")
        columns[spell(name)] = column
    pd.DataFrame(columns).to_parquet(path, engine="pyarrow", index=False)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) >= _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {_SHEET_ROWS - 1:,} rows of {_SHEET_COLUMNS:,} columns, and this table "
            f"has {len(frame):,} of {frame.shape[1]:,}. Write it as .csv or .parquet."
        )
    header = [_sheet_value(spell(name), name) for name in frame.columns]
    columns = [
        [_sheet_value(value, name) for value in column.array] for name, column in frame.items()
    ]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def cell(value: Cell) -> Cell:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda m: f"_x{ord(m[0]):04X}_", value))
        # Left to itself, openpyxl stores =1+1 as a formula and #REF! as an error.
        text.data_type = "s"
        if _is_formula(value):
            text.quotePrefix = True
        return text

    sheet.append([cell(name) for name in header])
    for row in zip(*columns):
        sheet.append([cell(value) for value in row])
    book.save(path)


def _fits_sheet(value: dt.date | dt.time | dt.timedelta) -> bool:
    """A sheet has no time zone, no negative time, and nothing finer than a millisecond."""
    if isinstance(value, dt.timedelta):
        return value.days >= 0 and not value.microseconds % 1000
    if isinstance(value, dt.date) and (value.year, value.month) < _FIRST_SHEET_DAY:
        return False
    return not getattr(value, "tzinfo", None) and not getattr(value, "microsecond", 0) % 1000


def _sheet_value(value: Cell, column: Hashable) -> Cell:
    """The value itself if a sheet holds it exactly, or else its text."""
    value = float(str(value)) if isinstance(value, np.float32) else value  # 5.1, not 5.0999999
    value = value.item() if isinstance(value, (np.number, np.bool_)) else value
    text = spell(value)
    if not text:
        return None
    if isinstance(value, int) and abs(value) < 10**_SHEET_DIGITS:
        return value
    if isinstance(value, (float, Decimal)) and math.isfinite(value):
        return value
    if isinstance(value, (dt.date, dt.time, dt.timedelta)) and _fits_sheet(value):
        return value
    if len(text) > _CELL_LENGTH:
        problem = f"a cell of {len(text):,} characters, where the limit is {_CELL_LENGTH:,}"
    elif illegal := _NOT_XML.search(text):
        problem = f"the character {illegal[0]!r} in {text[:_SHOWN_LENGTH]!r}"
    else:
        return text
    raise ValueError(
        f"A workbook cannot hold column {column!r}: it has {problem}. "
        "Write the table as .csv or .parquet."
    )
