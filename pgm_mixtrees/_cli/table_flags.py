"""The flags that say how a table is read."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from .._io.tables.cells import Findings, RawTable
from .._io.tables.conventions import NA_MARKERS, Conventions
from .._io.tables.first_file import FirstFile
from .._io.tables.header import TableLayout
from .._io.tables.reading import read_cells
from .._wording import counted, warn
from .files import Command, count_option, is_model, options
from .terminal import note


@dataclass(frozen=True)
class Reading:
    """The values of the flags that `reads_tables` adds."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    ignore_case: bool = False
    sheet: str | None = None
    skip: int | None = None
    header_rows: int | None = None
    footer_rows: int = 0
    day_first: bool | None = None
    latest_year: int | None = None
    # No flag, but what a fitted model remembers.
    first: FirstFile = field(default_factory=FirstFile)

    @property
    def conventions(self) -> Conventions:
        return Conventions(
            self.decimal,
            (*self.first.na, *self.na) or NA_MARKERS,
            self.ignore_case or self.first.ignore_case,
            day_first=self.day_first,
            latest_year=self.latest_year,
            notations=self.first.notations,
            usual_decimal=self.first.decimal,
        )

    @property
    def layout(self) -> TableLayout:
        header_rows = 1 if self.header_rows is None else self.header_rows
        return TableLayout(
            self.sep, self.encoding, self.sheet, self.skip, header_rows, self.footer_rows
        )

    def remembered(self, findings: Findings) -> FirstFile:
        """What a model keeps of the file that it is fitted on."""
        notations = {name: read.notation for name, read in findings.types.items() if read.notation}
        header_rows = self.layout.header_rows
        return FirstFile(self.na, self.ignore_case, findings.decimal, header_rows, notations)

    def cells(self, path: Path) -> RawTable:
        return _announced(path, self._cells(path, keep_empty=False))

    def later_cells(self, path: Path, names: Collection[str]) -> RawTable:
        """Read a table for a fitted model, with its empty rows kept.

        Its header is the row that has the `names`. If none does, it lies as in the model's first
        file.
        """
        reading = self
        if self.header_rows is None and self.first.header_rows != 1:
            with suppress(ValueError):
                cells = self._cells(path, keep_empty=True)
                if set(names) <= set(cells.frame.columns):
                    return _announced(path, cells)
            reading = replace(self, header_rows=self.first.header_rows)
        return _announced(path, reading._cells(path, keep_empty=True))

    def _cells(self, path: Path, keep_empty: bool) -> RawTable:
        if is_model(path):
            raise click.UsageError(f"{path} is a model, but DATA must be a table.")
        return read_cells(path, self.layout, keep_empty=keep_empty)


def _announced(path: Path, cells: RawTable) -> RawTable:
    if cells.title_lines:
        title = counted(cells.title_lines, "line")
        or_spans = " If it is part of the header, use --header-rows 2." * (cells.title_lines == 1)
        note(f"Passed over {title} above the header of {path}; --skip sets that number.{or_spans}")
    for doubt in cells.doubts:
        warn(*doubt)
    return cells


def _encoding(ctx: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise click.BadParameter(f"{name!r} is unknown. Try utf-8 or cp1252.") from None
    return name


def reads_tables(command: Command) -> Command:
    """Add the flags of `Reading`, and pass them to the command as `reading`."""

    @options(
        click.option("--sep", metavar="CHAR", help="The character between cells, or tab."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
        click.option(
            "--encoding",
            metavar="NAME",
            callback=_encoding,
            help="The encoding, if not UTF-8 or as the file declares: cp1252, utf-16, ...",
        ),
        click.option(
            "--na",
            metavar="TEXT",
            multiple=True,
            help="A cell that means missing, in place of ?, NA, N/A, NaN and null. Repeatable.",
        ),
        click.option(
            "--ignore-case", is_flag=True, help="Take even codes such as Aa and aa for one label."
        ),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        count_option("--skip", least=0, help="Lines above the header."),
        count_option(
            "--header-rows", least=0, help="Rows in the header, if not 1. 0 numbers the columns."
        ),
        count_option(
            "--footer-rows",
            least=0,
            default=0,
            help="Rows of notes or totals to leave out at the end.",
        ),
        click.option(
            "--day-first/--month-first",
            default=None,
            help="Whether 01/02/2024 is in February or in January.",
        ),
        click.option(
            "--latest-year",
            type=click.IntRange(100, 9999),
            metavar="YEAR",
            help="The latest year that two digits can stand for.",
        ),
    )
    @wraps(command)
    def wrapper(**given: Any) -> None:
        flags = {flag.name: given.pop(flag.name) for flag in fields(Reading) if flag.name in given}
        command(**given, reading=Reading(**flags))

    return wrapper
