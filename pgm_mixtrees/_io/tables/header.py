"""Finding the header among the rows of a text file or a sheet, and the table below it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._wording import InputError, Option, Part, counted
from .cells import NoRowsError, RawTable, Row, footer_advice
from .spelling import Cell, spell, spells_number, tidy
from .totals import TOTAL, ends_in_totals

# The separator and the header are judged on this many rows.
SAMPLE = 100
_SAMPLE_COLUMNS = 200
# A very wide table is judged on fewer rows.
_SAMPLE_CELLS, _LEAST_SAMPLE = 100_000, 12
_MOST_NOTES = 20  # rows below a table
_MAY_BE_DATA, _LIKELY_DATA = 0.5, 0.8  # shares of a header's names that look like data
_SKIP = Option("skip")
_NO_HEADER = Option("header_rows", 0)


@dataclass(frozen=True)
class TableLayout:
    """Where the table lies in a file."""

    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip: int | None = None
    header_rows: int = 1
    footer_rows: int = 0

    def __post_init__(self) -> None:
        for name in "skip", "header_rows", "footer_rows":
            count = getattr(self, name)
            is_count = isinstance(count, int | np.integer) and count >= 0
            if not is_count and (name, count) != ("skip", None):
                raise InputError(Option(name), f" is a number of rows, so it cannot be {count!r}.")


def is_filled(cell: Cell) -> bool:
    if not isinstance(cell, str):
        return cell is not None
    return cell[:1].isalnum() or bool(tidy(cell))


def filled_at(cells: Sequence[Cell]) -> list[int]:
    return [position for position, cell in enumerate(cells) if is_filled(cell)]


def table_of(
    path: Path, rows: list[Row], sep: str | None, layout: TableLayout, keep_empty: bool = False
) -> RawTable:
    """Make a frame of the rows under the header."""
    unit = "line" if sep else "row"
    filled = [row for row in rows if any(map(is_filled, row[1]))]
    if not filled:
        after = (" after ", Option("skip", layout.skip)) if layout.skip else ()
        raise NoRowsError(f"{path} is empty", *after, ".")
    if layout.footer_rows:
        filled = filled[: -layout.footer_rows]
        rows = [row for row in rows if filled and row[0] <= filled[-1][0]]
    if len(filled) <= layout.header_rows:
        raise NoRowsError(f"{path} has a header but no rows of data.")
    top = _top(path, unit, filled, layout)
    body = [row for row in filled if row[0] > top.last_line]
    width = filled_at(top.names)[-1] + 1
    if keep_empty:
        last = filled[-1][0]
        # In a single column, an empty cell and a blank line are the same thing.
        body = [
            (n, row or ("",) * (width == 1 and n < last)) for n, row in rows if n > top.last_line
        ]
        body = [(n, row) for n, row in body if len(row) >= width or filled_at(row)]
    if not body:
        raise NoRowsError(f"{path} has a header but no rows of data.")
    notes = _notes(filled, body, width)
    _check_widths(path, unit, top, body, notes, layout.footer_rows)

    grid = np.array([row[:width] for _, row in body], dtype=object, order="F")
    index = pd.Index([line for line, _ in body], name=unit)
    names = {position: top.names[position] for position in filled_at(top.names)}
    for position in sorted(set(range(width)) - set(names)):
        if not any(map(is_filled, grid[:, position])):
            continue
        if position > 0:
            problem = f"{path}, {unit} {top.line}: column {position + 1} has no name. Name it."
            raise InputError(problem, *top.advice)
        # pandas and R write their row names so.
        names = {0: "Unnamed: 0", **names}
    columns = column_names(path, list(names.values()), top.advice)
    frame = pd.DataFrame(grid[:, list(names)], index=index, columns=columns, dtype=object)
    if len(frame) > 1 and ends_in_totals(frame.to_numpy()):
        notice = f"{path}, {unit} {index[-1]} holds the totals of the rows above, and is left out."
        top.doubts.append([notice])
        frame, notes = frame.iloc[:-1], []
    doubts = *top.doubts, *_extra_rows(path, frame, notes, layout.footer_rows)
    footer_rows = len(notes) + layout.footer_rows if notes else 0
    header = top.line, top.names
    return RawTable(frame, sep, top.title_lines, header, doubts=doubts, footer_rows=footer_rows)


class _Top(NamedTuple):
    """What stands above the data."""

    names: Sequence[Cell]
    line: int  # on which the header starts
    last_line: int
    title_lines: int
    doubts: list[Sequence[Part]]
    advice: Sequence[Part]  # for when the names do not fit the data


def _top(path: Path, unit: str, rows: list[Row], layout: TableLayout) -> _Top:
    widest = max(len(cells) for _, cells in rows[:SAMPLE])
    n_sampled = min(SAMPLE, max(_LEAST_SAMPLE, _SAMPLE_CELLS // widest))
    title = _title_rows(rows[:n_sampled]) if layout.skip is None else 0
    # The upper row of a header can look like a title, but has no blank line below it.
    while title and layout.header_rows > 1 and rows[title][0] == rows[title - 1][0] + 1:
        title -= 1
    line, names = rows[title]
    title_lines = line - 1 if title else 0
    further_down = f" If the header is further down, count the {unit}s above it in "
    advice: list[Part] = [further_down, _SKIP, "."]
    if layout.header_rows != 1:
        header, body = rows[title:][: layout.header_rows], rows[title + layout.header_rows :]
        names = _joined(header) if header else _numbered(body)
        return _Top(names, line, header[-1][0] if header else line - 1, title_lines, [], advice)

    body = rows[title + 1 : title + 1 + SAMPLE]
    if about := _qualtrics_rows(names, body):
        left_out = counted(len(about), unit)
        notice = f"{path} is a Qualtrics export: left out {left_out} about its questions."
        return _Top(names, line, about[-1][0], title_lines, [[notice]], advice)
    data_like = _data_like_share(names, body) if layout.skip is None else 0
    doubt = f"{path}, {unit} {line} looks like data, not like column names."
    no_header = " If there is no header, use ", _NO_HEADER, "."
    if title and data_like >= _MAY_BE_DATA:
        or_sep = (", or the separator with ", Option("sep")) if unit == "line" else ()
        above = f" Give the number of {unit}s above the header with "
        raise InputError(doubt, above, _SKIP, *or_sep, ".", *no_header)
    doubts: list[Sequence[Part]] = []
    if data_like >= _LIKELY_DATA:
        doubts.append(
            (doubt, *no_header, " To confirm this one, use ", Option("skip", line - 1), ".")
        )
    if data_like < _MAY_BE_DATA:
        below_title = (" with ", Option("skip", title_lines)) if title else ()
        two_rows = " If the header has two rows, use ", Option("header_rows", 2)
        advice = [*two_rows, *below_title, ".", *advice, *no_header]
    else:
        advice = [*no_header, *advice]
    return _Top(names, line, line, title_lines, doubts, advice)


def _numbered(body: list[Row]) -> list[str]:
    """Names for the columns of a table that has none. Empty columns at its sides get none."""
    usual = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    used = {position for _, cells in body for position in filled_at(cells[:usual])}
    span = range(min(used, default=0), max(used, default=0) + 1)
    return [f"column_{i + 1}" if i in span else "" for i in range(usual)]


def _joined(header: list[Row]) -> list[str]:
    """One name for each column. An upper cell spans the empty ones after it that have one below."""
    names = []
    before: list[str] = []
    for cells in zip_longest(*(cells for _, cells in header)):
        parts = [tidy(spell(cell)) for cell in cells]
        first = next((i for i, part in enumerate(parts) if part), 0)
        if any(before[first:]):
            parts[:first] = before[:first]
        names.append(" ".join(filter(None, parts)))
        before = parts
    return names


def _qualtrics_rows(names: Sequence[Cell], body: list[Row]) -> list[Row]:
    """The rows in which Qualtrics describes its columns. Its workbooks have only the questions."""
    for count, (_, cells) in enumerate(body[:2], 1):
        if all(spell(cells[i]).startswith('{"ImportId":') for i in filled_at(cells)):
            return body[:count]
    return [row for row in body[:1] if (names[0], row[1][0]) == ("StartDate", "Start Date")]


def _notes(filled: list[Row], body: list[Row], width: int) -> list[Row]:
    """Find the footnotes: the last rows, as far as they are a lone cell or do not fit the table."""

    def is_odd(row: Row) -> bool:
        cells = filled_at(row[1])
        return len(row[1]) < width or cells[-1] >= width or (len(cells) == 1 and width > 1)

    notes = list(takewhile(is_odd, filled[: -_MOST_NOTES - 2 : -1]))[::-1]
    return notes if notes and len(notes) <= _MOST_NOTES and notes[0][0] > body[0][0] else []


def _title_rows(rows: list[Row]) -> int:
    """How many of the first filled rows are a title or notes above the header."""
    filled = [filled_at(cells) for _, cells in rows]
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


def _data_like_share(header: Sequence[Cell], body: list[Row]) -> float:
    """The share of names that are numbers or come again in their own column."""
    names = {i: tidy(spell(header[i])) for i in filled_at(header[:_SAMPLE_COLUMNS])}
    # The columns of an array are numbered.
    if list(names.values()) == [str(i) for i in range(len(names))]:
        return 0
    rows = [row for _, row in body if row != header]
    return sum(
        spells_number(name) or any(tidy(spell(row[i])) == name for row in rows if i < len(row))
        for i, name in names.items()
    ) / max(len(names), 1)


def _check_widths(
    path: Path, unit: str, top: _Top, body: list[Row], notes: list[Row], left_out: int
) -> None:
    header_line, names = top.line, top.names
    width = filled_at(names)[-1] + 1
    # A spare empty cell is harmless on every row. On one row it shows that cells have shifted.
    usual = Counter(len(row) for _, row in body).most_common(1)[0][0]
    most = max(len(names), usual)
    for line, row in body:
        if len(row) == width:
            continue
        spare = filled_at(row[width:])
        if len(row) > width and not spare and (len(row) <= most or not filled_at(row)):
            continue
        count = width + spare[-1] + 1 if spare else len(row)
        way_out: list[Part]
        if unit == "row":
            way_out = ["Name that column, or remove the cell"]
        elif count > width:
            way_out = ["Put quotes round a cell that holds the separator, or check ", Option("sep")]
        else:
            way_out = ["Add a separator for each empty cell, or remove the line"]
        raise InputError(
            f"{path}, {unit} {line} has {count} cell{'s' * (count != 1)}, but the header on {unit} "
            f"{header_line} has {width}. ",
            *way_out,
            ".",
            *(footer_advice(len(notes) + left_out) if (line, row) in notes else top.advice),
        )


def column_names(path: Path, header: Sequence[Cell], advice: Sequence[Part] = ()) -> list[str]:
    names = [tidy(spell(cell)) for cell in header]
    for name, count in Counter(names).items():
        if count > 1:
            problem = f"{path} has {count} columns named {name!r}. Give each its own name."
            raise InputError(problem, *advice)
    return names


def _extra_rows(
    path: Path, frame: pd.DataFrame, notes: list[Row], left_out: int
) -> Iterator[Sequence[Part]]:
    """Point out a repeated header, totals or notes. Each could be data, so it stays."""
    grid, names, lines = frame.to_numpy(), frame.columns.to_numpy(dtype=object), frame.index
    for row in np.flatnonzero(grid[:, 0] == names[0]):
        if len(names) > 1 and (grid[row] == names).all():
            yield (
                f"{path}, {lines.name} {lines[row]} repeats the header. It is read as data; "
                "remove it if it is not.",
            )
            break
    first = lines.get_loc(notes[0][0]) if notes else len(grid) - 1
    for position in filled_at(grid[first])[:1]:
        cell = grid[first, position]
        if not isinstance(cell, str) or cell in grid[:first, position]:
            return
        set_off = first and lines[first] > lines[first - 1] + 1
        if TOTAL.fullmatch(tidy(cell)):
            what = "a row of totals, though it does not hold the sums"
        elif notes and (set_off or re.search(r":|\S \S+ \S|^\*", cell)):
            what = "a note"
        else:
            return
        yield (
            f"{path}, {lines.name} {lines[first]} looks like {what}. It is read as data; if it is "
            "not, use ",
            Option("footer_rows", max(len(notes), 1) + left_out),
            ".",
        )
