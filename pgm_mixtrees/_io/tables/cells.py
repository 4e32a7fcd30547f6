"""A table as it was typed, and the same with its columns read."""

from __future__ import annotations

from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from ..._wording import InputError, Option, Part
from .amounts import Amounts
from .column_types import ColumnType, Known, decimal_mark, markers_in_use, settle
from .contents import TableContents, contents_of
from .conventions import Conventions
from .converting import convert
from .distinct import columns_of
from .spelling import Cell, spell

# A row's line number, counted from 1, and its cells.
Row = tuple[int, Sequence[Cell]]


class NoRowsError(InputError):
    """A file has no rows of data, which is no fault in one file of a folder."""


class Findings(NamedTuple):
    """What reading a table found out about its columns."""

    contents: TableContents
    types: dict[Hashable, ColumnType]
    markers: list[str]  # of missing values, which advice on `na` must repeat
    decimal: str | None

    @classmethod
    def of(
        cls, contents: TableContents, conventions: Conventions, known: Mapping[Hashable, Known]
    ) -> Findings:
        types = settle(contents, conventions, known)
        markers = markers_in_use(contents, conventions)
        return cls(contents, types, markers, decimal_mark(contents, conventions))

    def n_values(self, name: Hashable) -> int:
        """Count a column's cells that are not missing. If -99 is missing, so is -$99."""
        contents, read = self.contents[name], self.types[name]
        if isinstance(read.notation, Amounts) and contents.bare:
            return contents.bare.n_values
        return contents.n_values + sum(contents.markers[text] for text in read.spellings)


class Typed(NamedTuple):
    frame: pd.DataFrame
    findings: Findings


def footer_advice(n_rows: int) -> tuple[Part, ...]:
    return " If the table ends in notes, leave them out with ", Option("footer_rows", n_rows), "."


@dataclass(frozen=True)
class RawTable:
    """A table as it was typed, indexed by line number."""

    frame: pd.DataFrame
    sep: str | None = None
    # Lines above the header that were taken for a title.
    title_lines: int = 0
    # The line of the names, and its cells.
    header: Row = (0, ())
    # Columns that the file itself declares to be text or categories.
    text: frozenset[Hashable] = frozenset()
    # What may have been misread, for the user to check.
    doubts: tuple[Sequence[Part], ...] = ()
    # Rows at the end that may be notes. They are still in the frame.
    footer_rows: int = 0
    has_byte_order_mark: bool = False

    def read(self, conventions: Conventions, known: Mapping[Hashable, Known]) -> Typed:
        """The columns as numbers and labels. `known` says what a fitted model holds in them."""
        conventions = replace(conventions, sep=self.sep)
        columns = list(columns_of(self.frame))
        try:
            found = Findings.of(contents_of(columns, conventions, self.text), conventions, known)
        except InputError as error:
            raise InputError(*error.parts, *self._layout_advice()) from None
        return Typed(convert(columns, self.frame.index, found.types, conventions), found)

    def _layout_advice(self) -> Sequence[Part]:
        """Advice for a refused column, since the cell at fault may be no part of the table."""
        advice = footer_advice(self.footer_rows) if self.footer_rows else ()
        first = [spell(cell) for cell in self.frame.iloc[0]] if self.header[1] else []
        if any(first) and not any(text[:1].isdigit() for text in first):
            place = f"{self.frame.index.name} {self.frame.index[0]}"
            advice += f" If {place} is part of the header, use ", Option("header_rows", 2), "."
        return advice

    def only(self, names: Container[Hashable]) -> RawTable:
        """Keep only these columns, so that nothing in the others can cause an error."""
        return replace(
            self, frame=self.frame[[name for name in self.frame.columns if name in names]]
        )

    def decimal(self, conventions: Conventions) -> str:
        """The mark with which to write new numbers among these cells."""
        if conventions.decimal or self.sep in (None, ","):
            return conventions.decimal or "."
        contents = contents_of(columns_of(self.frame), conventions)
        return decimal_mark(contents, conventions) or conventions.usual_decimal or "."


def type_value(name: Hashable, text: str, known: Known, conventions: Conventions) -> Hashable:
    """One typed value, as the label or number that it stands for. None if it is missing."""
    chunk = pd.DataFrame({name: [text]}, index=pd.Index(["value"], name="the given"))
    (value,) = RawTable(chunk).read(conventions, {name: known}).frame[name].tolist()
    return None if pd.isna(value) else value
