"""Reading a table from a text file, a workbook, Parquet or a statistics package's file."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..._wording import InputError, Option, listed, warn
from .cells import NoRowsError, RawTable
from .column_types import Known
from .conventions import NA_MARKERS, Conventions
from .formats import PARQUET, parquet_cells, text_lines, text_table
from .header import TableLayout, filled_at, table_of
from .spelling import spell
from .statistical import STATISTICAL, statistical_cells
from .workbooks import WORKBOOK, sheet_rows

# The files of a folder that are taken for tables.
TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", *PARQUET, *WORKBOOK, *STATISTICAL)
_USUAL_LAYOUT = TableLayout()
_OTHER_FORMATS = {
    *(".numbers", ".zip", ".bz2", ".xz", ".json", ".jsonl"),
    *(".rds", ".rdata", ".feather", ".pkl", ".npy"),
}


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    na: str | Iterable[str] | None = None,
    ignore_case: bool = False,
    text: str | Iterable[str] = (),
    sheet: str | None = None,
    skip: int | None = None,
    header_rows: int = 1,
    footer_rows: int = 0,
    convert: bool = True,
    day_first: bool | None = None,
    latest_year: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, Excel, Parquet, SPSS, Stata, SAS or ARFF file, as the command line does.

    Parameters
    ----------
    path : str or path-like
        The file, whose suffix tells its format. Any other is delimited text, which may be
        compressed as ``.gz``.
    sep : str, optional
        The character between cells. By default a comma, semicolon, tab or ``|``, whichever
        splits the rows evenly.
    decimal : {".", ","}, optional
        The decimal mark. By default, the one that the numbers show.
    encoding : str, optional
        By default, what an SPSS, Stata or SAS file declares, and UTF-8 for text. It is never
        guessed.
    na : str or list of str, optional
        The cells that mean "missing", in place of ``?``, ``NA``, ``N/A``, ``n/a``, ``#N/A``,
        ``NaN``, ``nan``, ``null`` and ``NULL``. An empty cell is always missing. By default,
        ``NA`` is a label among codes such as ``ZA``, and where the file declares text.
    ignore_case : bool, default False
        Put all labels in lower case, so that even codes such as ``Aa`` and ``aa`` are one. By
        default only words are, such as ``Yes`` and ``YES``, in their commonest spelling.
    text : str or list of str, optional
        Columns to keep as labels, spelled as they are, even if they look like numbers or dates.
    sheet : str, optional
        The name of a workbook's sheet. It is needed if several sheets hold a table.
    skip : int, optional
        The number of lines above the header. By default a title is recognised.
    header_rows : int, default 1
        The rows of the header, whose cells are joined into one name for each column. With 0,
        the columns are named ``column_1``, ``column_2`` and so on.
    footer_rows : int, default 0
        The rows of notes or totals to leave out at the end. Empty ones do not count.
    convert : bool, default True
        Read amounts (``$1,037.50``) and percentages (``12%`` is 12) as numbers, dates as
        timestamps, ``12:30`` as a time of day and ``25:00:00`` as a duration.
    day_first : bool, optional
        Whether ``01/02/2024`` is in February. By default, as a day past the 12th in the same
        column shows.
    latest_year : int, optional
        The latest year that two digits can stand for. By default, each column's years lie as
        close together as they can, and at most ten years ahead.

    Returns
    -------
    pandas.DataFrame
        Whole numbers as ``Int64``, fractions as ``float64``, times of day as `datetime.time`, and
        labels as text, trimmed. Booleans, timestamps and categories that a file declares keep
        their types. Value labels are categories, ordered unless they are declared nominal. Empty
        rows and a last row of totals are dropped.

    Raises
    ------
    ValueError
        If the file is malformed or can be read in two ways. The message says where, and
        which option settles it.
    """
    cells = read_cells(path, TableLayout(sep, encoding, sheet, skip, header_rows, footer_rows))
    for doubt in cells.doubts:
        warn(*doubt)
    markers = NA_MARKERS if na is None else _several(na)
    conventions = Conventions(
        decimal, markers, ignore_case, convert=convert, day_first=day_first, latest_year=latest_year
    )
    typed = cells.read(conventions, text_columns(list(cells.frame), text))
    return typed.frame.reset_index(drop=True)


def text_columns(columns: list[Hashable], names: str | Iterable[str]) -> dict[Hashable, Known]:
    """What `text` asks for, in the form that `RawTable.read` takes."""
    known: dict[Hashable, Known] = dict.fromkeys(_several(names), str)
    for name in known:
        if name not in columns:
            raise InputError(
                Option("text"), f" names {name!r}, but the columns are {listed(columns)}."
            )
    return known


def read_cells(
    path: str | os.PathLike[str], layout: TableLayout = _USUAL_LAYOUT, *, keep_empty: bool = False
) -> RawTable:
    """Read a table without interpreting its cells, so that they can be written back.

    `keep_empty` keeps the rows whose cells are all empty. Blank lines are not rows.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if not path.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot read {path}: it is a folder. Name a file in it.")
    if suffix in _OTHER_FORMATS:
        raise ValueError(f"Cannot read {suffix} files. Save {path} as .csv, .xlsx or .parquet.")
    if suffix in WORKBOOK:
        rows = sheet_rows(path, layout.sheet)[layout.skip :]
        while rows and not filled_at(rows[-1][1]):
            rows.pop()
        return table_of(path, rows, None, layout, keep_empty)
    if layout.sheet is not None:
        raise InputError(f"{path} is not a workbook. Leave out ", Option("sheet"), ".")
    if suffix in (*PARQUET, *STATISTICAL):
        if (layout.header_rows, layout.footer_rows) != (1, 0):
            flag = Option("footer_rows" if layout.footer_rows else "header_rows")
            raise InputError(f"{path} has no header or notes among its rows. Leave out ", flag, ".")
        if suffix in PARQUET:
            cells = parquet_cells(path, None, keep_empty)
        else:
            cells = statistical_cells(path, layout.encoding, keep_empty)
        if cells.frame.empty:
            raise NoRowsError(f"{path} has no rows of data.")
        return cells

    lines = text_lines(path, layout.encoding)
    rows, sep = text_table(path, lines, layout.sep, layout.skip)
    cells = table_of(path, rows, sep, layout, keep_empty)
    return replace(cells, has_byte_order_mark=lines[0].startswith("\ufeff"))


def _several(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(names) if np.iterable(names) and not isinstance(names, str) else (spell(names),)
