"""Finding the header and the cells of a table in a text file, a workbook or a Parquet file."""

from __future__ import annotations

import csv
import gzip
import io
import os
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .cells import (
    MISSING,
    Conventions,
    Known,
    column_types,
    convert,
    decimal_mark,
    number,
    spell,
    tidy,
)

# A row's line number, counted from 1, and its cells.
_Row = tuple[int, Sequence[Any]]

_SEPARATORS = (",", ";", "\t", "|")
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".json", ".sav"}
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
# The separator and the header are judged on this many rows.
_SAMPLE = 100


@dataclass(frozen=True)
class Cells:
    """A table as it was typed, indexed by line number."""

    frame: pd.DataFrame
    sep: str | None = None
    # Lines above the header that were taken for a title.
    title_lines: int = 0
    # Columns that the file itself declares to be text.
    text: tuple[Hashable, ...] = ()

    def typed(
        self,
        conventions: Conventions,
        known: Mapping[Hashable, Known] | None = None,
        *,
        only_known: bool = False,
    ) -> pd.DataFrame:
        """The columns as numbers and labels. `known` says what a fitted model holds in them.

        `only_known` leaves the other columns out, so that nothing in them can be refused.
        """
        known = known or {}
        frame = self.frame[[x for x in self.frame if x in known]] if only_known else self.frame
        held: dict[Hashable, Known] = {**dict.fromkeys(self.text, str), **known}
        conventions = replace(conventions, sep=self.sep)
        return convert(frame, column_types([frame], conventions, held), conventions)

    def decimal(self, conventions: Conventions) -> str:
        """The mark with which to write new numbers among these cells."""
        return decimal_mark(self.frame, replace(conventions, sep=self.sep))


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    na: str | Iterable[str] | None = None,
    ignore_case: bool = False,
    text: str | Iterable[str] = (),
    sheet: str | None = None,
    skip: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file, as the command line does.

    Messages name the command line's flags: ``--ignore-case`` is `ignore_case` here.

    Parameters
    ----------
    path : str or path-like
        An ``.xlsx`` or ``.parquet`` file, or delimited text, which may be compressed as ``.gz``.
    sep : str, optional
        The character between cells. By default a comma, semicolon, tab or ``|``, whichever
        splits the rows evenly.
    decimal : {".", ","}, optional
        The decimal mark. By default, the one that the numbers show.
    encoding : str, default "utf-8"
        The encoding of a text file. It is never guessed.
    na : str or list of str, optional
        The cells that mean "missing", in place of ``?``, ``NA``, ``N/A``, ``n/a``, ``#N/A``,
        ``NaN``, ``nan``, ``null`` and ``NULL``. An empty cell is always missing.
    ignore_case : bool, default False
        Put all labels in lower case, so that ``Yes`` and ``YES`` are one.
    text : str or list of str, optional
        Columns to keep as labels even if they look like numbers.
    sheet : str, optional
        The name of a workbook's sheet. It is needed if several sheets hold a table.
    skip : int, optional
        The number of lines above the header. By default a title is recognised.

    Returns
    -------
    pandas.DataFrame
        Whole numbers as ``Int64``, fractions as ``float64``, and all else as text, trimmed.
        Parquet's booleans, timestamps and categories keep their types. Empty rows are dropped.

    Raises
    ------
    ValueError
        If the file is malformed or can be read in two ways. The message says where, and
        which option settles it.
    """
    cells = read_cells(path, sep=sep, encoding=encoding, sheet=sheet, skip=skip)
    markers = MISSING if na is None else _listed(na)
    conventions = Conventions(decimal, markers, ignore_case)
    return cells.typed(conventions, text_columns(cells, text)).reset_index(drop=True)


def text_columns(cells: Cells, names: str | Iterable[str]) -> dict[Hashable, Known]:
    """What `--text` asks for, in the form that `Cells.typed` takes."""
    known: dict[Hashable, Known] = dict.fromkeys(_listed(names), str)
    for name in known:
        if name not in cells.frame:
            raise ValueError(f"--text names {name!r}, but the columns are {_few(cells.frame)}.")
    return known


def read_cells(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    skip: int | None = None,
    keep_empty: bool = False,
) -> Cells:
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
    if skip is not None and skip < 0:
        raise ValueError(f"--skip is a number of lines, so it cannot be {skip}.")
    if suffix in (".xlsx", ".xlsm"):
        return _table(path, _sheet_rows(path, sheet)[skip:], None, skip, keep_empty)
    if sheet is not None:
        raise ValueError(f"{path} is not a workbook. Leave out --sheet.")
    if suffix in (".parquet", ".pq"):
        return _parquet_cells(path, keep_empty)

    lines = _lines(path, encoding)
    start = skip or 0
    # Excel's way to declare the separator.
    if declared := lines and re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        sep, start = sep or declared[1], max(start, 1)
    sep = _separator(path, lines[start:]) if sep is None else _checked_separator(sep)
    return _table(path, list(_text_rows(path, lines, start, sep)), sep, skip, keep_empty)


def _listed(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(names) if np.iterable(names) and not isinstance(names, str) else (spell(names),)


def _few(names: Iterable[Any]) -> str:
    shown = [repr(name) for name in islice(names, 21)]
    return ", ".join(shown[:20]) + (", ..." if shown[20:] else "")


def _lines(path: Path, encoding: str) -> list[str]:
    data = path.read_bytes()
    way_out = "Name its encoding with --encoding, such as cp1252 (Western Windows) or utf-16."
    try:
        if path.suffix.lower() == ".gz":
            data = gzip.decompress(data)
        text = data.decode(encoding)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}). Copy it again.") from error
    except LookupError as error:
        raise ValueError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path} is not {encoding} text (line {line}). {way_out}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"{path} is not {encoding} text: line {line} has a NUL character. {way_out}"
        )
    return io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()


def _checked_separator(sep: str) -> str:
    sep = "\t" if sep in ("tab", r"\t") else sep
    if len(sep) != 1 or sep in '"\r\n':
        raise ValueError(f"--sep takes one character, such as ';', or the word tab, not {sep!r}.")
    return sep


def _separator(path: Path, lines: list[str]) -> str:
    """The separator that splits the most rows into the same number of cells."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE))
    even_rows = {}
    for sep in _SEPARATORS:
        try:
            widths = [len(row) for row in csv.reader(sample, delimiter=sep, skipinitialspace=True)]
        except csv.Error:
            continue  # A cell past the reader's limit: with this separator the rows do not split.
        split = Counter(width for width in widths if width > 1)
        if split and (2 * split.total() >= len(widths) or widths[0] > 1):
            even_rows[sep] = max(split.values()) / len(widths)
    best = [sep for sep, share in even_rows.items() if share == max(even_rows.values())]
    tabbed = ".tsv" in map(str.lower, path.suffixes)
    if tabbed and ("\t" in best or not any(sep in line for sep in best for line in sample[:1])):
        return "\t"
    if len(best) > 1:
        raise ValueError(
            f"The cells of {path} could be separated by {best[0]!r} or by {best[1]!r}. "
            "Say which with --sep."
        )
    return best[0] if best else ","


def _text_rows(path: Path, lines: list[str], start: int, sep: str) -> Iterator[_Row]:
    # With one more line, a quote left open on the last also runs over a line's end.
    lines = [*lines, "\n"]
    dialect: dict[str, Any] = {"delimiter": sep, "skipinitialspace": True}
    reader = csv.reader(lines[start:], **dialect)
    shared: dict[str, str] = {}
    first = start
    try:
        for row in reader:
            end = start + reader.line_num
            if end - first > 1:
                # A stray quote would swallow rows. Elsewhere a space may follow a closing quote.
                next(csv.reader(lines[first:end], strict=True, **dialect))
            # Equal cells share one string, which saves most of the memory.
            yield first + 1, tuple(map(shared.setdefault, row, row))
            first = end
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {first + 1}: a quote is left open or a cell is too long ({error}). "
            'Close the quote, and write a quote inside a quoted cell as "".'
        ) from error


def _sheet_rows(path: Path, sheet: str | None) -> list[_Row]:
    from openpyxl import load_workbook

    try:
        with closing(load_workbook(path, read_only=True)) as book:
            title = _sheet_title(path, book, sheet)
            cells = list(_sheet_cells(book[title]))
        formulas = [cell for row in cells for cell in row if cell.data_type == "f"]
        if formulas:
            with closing(load_workbook(path, read_only=True, data_only=True)) as book:
                cells = list(_sheet_cells(book[title]))
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise ValueError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx, with no password."
        ) from error
    for formula in formulas:
        result = cells[formula.row - 1][formula.column - 1]
        if result.value is None and result.data_type == "n":
            raise ValueError(
                f"{path}: the formula in cell {formula.coordinate} has no saved result. "
                "Open the workbook in a spreadsheet program and save it."
            )
    rows = [[cell.value for cell in row] for row in cells]
    while rows and not _filled(rows[-1]):
        rows.pop()
    width = max(map(len, rows), default=0)
    return [(line, row + [None] * (width - len(row))) for line, row in enumerate(rows, 1)]


def _sheet_cells(sheet: Any) -> Iterator[Sequence[Any]]:
    # Some programs record a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _sheet_title(path: Path, book: Any, sheet: str | None) -> str:
    titles = [each.title for each in book.worksheets]
    if sheet is not None:
        if sheet not in titles:
            raise ValueError(f"{path} has no sheet {sheet!r}. --sheet takes {_few(titles)}.")
        return sheet
    visible = [each for each in book.worksheets if each.sheet_state == "visible"]
    # A sheet of notes has one cell to a row, and gives way to any sheet with more.
    for fewest in (2, 1):
        found = [
            each.title
            for each in visible
            if any(len(_filled([c.value for c in row])) >= fewest for row in _sheet_cells(each))
        ]
        if len(found) > 1:
            raise ValueError(f"{path} has the sheets {_few(found)}. Choose one with --sheet.")
        if found:
            return found[0]
    return titles[0]


def _parquet_cells(path: Path, keep_empty: bool) -> Cells:
    import pyarrow as pa

    try:
        frame = pd.read_parquet(path, engine="pyarrow", dtype_backend="numpy_nullable")
    except (pa.ArrowException, OSError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"{path} is not a readable Parquet file: {reason}") from error
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    frame.columns = _names(path, list(frame.columns))
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    for name, column in frame.items():
        if any(isinstance(x, (bytes, dict, list, np.ndarray)) for x in column.dropna().head(1)):
            raise ValueError(
                f"{path}: column {name!r} holds lists, records or bytes. "
                "Remove it, or store it as text."
            )
    if not keep_empty:
        frame = frame.dropna(how="all")
    if frame.empty:
        raise ValueError(f"{path} has no rows of data.")
    text = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "string"]
    return Cells(frame, text=tuple(text))


def _is_filled(cell: Any) -> bool:
    return bool(tidy(cell)) if isinstance(cell, str) else cell is not None


def _filled(cells: Sequence[Any]) -> list[int]:
    return [position for position, cell in enumerate(cells) if _is_filled(cell)]


def _table(
    path: Path, rows: list[_Row], sep: str | None, skip: int | None, keep_empty: bool
) -> Cells:
    """Make a frame of the rows under the header."""
    unit = "line" if sep else "row"
    filled = [row for row in rows if any(map(_is_filled, row[1]))]
    if not filled:
        raise ValueError(f"{path} is empty{f' after --skip {skip}' if skip else ''}.")
    title = _title_rows(filled[:_SAMPLE]) if skip is None else 0
    (header_line, header), body = filled[title], filled[title + 1 :]
    data_like = _data_like_share(header, body[:_SAMPLE]) if skip is None else 0
    doubt = f"{path}, {unit} {header_line} looks like data, not like column names."
    if title and data_like >= 0.5:
        raise ValueError(
            f"{doubt} Give the number of {unit}s above the header with --skip"
            f"{', or the separator with --sep' if sep else ''}."
        )
    if data_like >= 0.8:
        warnings.warn(
            f"{doubt} Add a header if there is none, or confirm this one with --skip "
            f"{header_line - 1}.",
            stacklevel=4,
        )

    named = _filled(header)
    width = named[-1] + 1
    if keep_empty:
        last = filled[-1][0]
        # In a single column, an empty cell and a blank line are the same thing.
        body = [(n, row or ("",) * (width == 1 and n < last)) for n, row in rows if n > header_line]
        body = [(n, row) for n, row in body if len(row) >= width or _filled(row)]
    if not body:
        raise ValueError(f"{path} has a header but no rows of data.")
    _check_widths(path, unit, (header_line, header), body)

    grid = np.array([row[:width] for _, row in body], dtype=object, order="F")
    index = pd.Index([line for line, _ in body], name=unit)
    names = {position: header[position] for position in named}
    for position in sorted(set(range(width)) - set(named)):
        if not any(map(_is_filled, grid[:, position])):
            continue
        if position > 0:
            raise ValueError(
                f"{path}, {unit} {header_line}: column {position + 1} has no name. Name it or, if "
                f"the header is further down, give the number of {unit}s above it with --skip."
            )
        # pandas and R write their row names so.
        names = {0: "Unnamed: 0", **names}
    columns = _names(path, list(names.values()))
    frame = pd.DataFrame(grid[:, list(names)], index=index, columns=columns, dtype=object)
    _warn_of_extra_rows(path, frame)
    return Cells(frame, sep, header_line - 1 if title else 0)


def _title_rows(rows: list[_Row]) -> int:
    """How many of the first filled rows are a title or notes above the header."""
    filled = [_filled(cells) for _, cells in rows]
    counts = [len(cells) for cells in filled]
    # An unnamed first column and one named column.
    if filled[0] == [1] and max(counts) == 2:
        return 0
    title = above = 0
    for i in range(1, len(rows) - 1):
        above = max(above, counts[i - 1])
        # A title is lone cells. Notes such as "Date, 2024-01-31" also need a blank line below.
        set_off = rows[i][0] > rows[i - 1][0] + 1 and above <= max(2, counts[i] // 2)
        wider_below = 2 * sum(count > above for count in counts[i:]) > len(counts) - i
        if counts[i] > above and (above == 1 or set_off) and wider_below:
            title = i
    return title


def _data_like_share(header: Sequence[Any], body: list[_Row]) -> float:
    """The share of names that are numbers or come again in their own column."""
    names = {i: tidy(spell(header[i])) for i in _filled(header)}
    # The columns of an array are numbered.
    if list(names.values()) == [str(i) for i in range(len(names))]:
        return 0
    rows = [row for _, row in body if row != header]
    return sum(
        any(number(name, mark) is not None for mark in ".,")
        or any(tidy(spell(row[i])) == name for row in rows if i < len(row))
        for i, name in names.items()
    ) / len(names)


def _check_widths(path: Path, unit: str, header: _Row, body: list[_Row]) -> None:
    header_line, names = header
    width = _filled(names)[-1] + 1
    # A spare empty cell is harmless on every row. On one row it shows that cells have shifted.
    usual = Counter(len(row) for _, row in body).most_common(1)[0][0]
    most = max(len(names), usual)
    for line, row in body:
        if len(row) == width:
            continue
        spare = _filled(row[width:])
        if len(row) > width and not spare and (len(row) <= most or not _filled(row)):
            continue
        count = width + spare[-1] + 1 if spare else len(row)
        if unit == "row":
            way_out = "Name that column, or remove the cell"
        elif count > width:
            way_out = "Put quotes round a cell that holds the separator, or check --sep"
        else:
            way_out = "Add a separator for each empty cell, or remove the line"
        raise ValueError(
            f"{path}, {unit} {line} has {count} cell{'s' * (count != 1)}, but the header on {unit} "
            f"{header_line} has {width}. {way_out}. If that is not the header, use --skip."
        )


def _names(path: Path, header: Sequence[Any]) -> list[str]:
    names = [tidy(spell(cell)) for cell in header]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(
                f"{path} has {count} columns named {name!r}. Give each its own name or, if the "
                "header is further down, use --skip."
            )
    return names


def _warn_of_extra_rows(path: Path, frame: pd.DataFrame) -> None:
    """Point out a repeated header or a row of totals. Either could be data, so it stays."""
    grid, names = frame.to_numpy(), frame.columns.to_numpy(dtype=object)
    suspects = [
        (int(row), "repeats the header")
        for row in np.flatnonzero(grid[:, 0] == names[0])
        if len(names) > 1 and (grid[row] == names).all()
    ][:1]
    for position in _filled(grid[-1])[:1]:
        cell = grid[-1, position]
        if _TOTAL.fullmatch(tidy(spell(cell))) and cell not in grid[:-1, position]:
            suspects.append((len(grid) - 1, "looks like a row of totals"))
    for row, reason in suspects:
        warnings.warn(
            f"{path}, {frame.index.name} {frame.index[row]} {reason}. It is read as data; "
            "remove it if it is not.",
            stacklevel=5,
        )
