"""How the cells of a file are to be read: what the user says, and what a model remembers."""

import datetime as dt
import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral

from ..._wording import InputError, Option
from .amounts import Amounts
from .dates import DateFormat
from .spelling import CODE, MARKS, Cell, number, spell, tidy
from .times import Times

NA_MARKERS = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")
# What a spreadsheet shows where a formula failed. Like an empty cell, it is always a gap.
_FORMULA_ERRORS = ("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")

Notation = Amounts | DateFormat | Times


@dataclass(frozen=True)
class Conventions:
    decimal: str | None = None
    na: Collection[str] = NA_MARKERS
    ignore_case: bool = False
    # The file's separator, if it has one. It hints at the decimal mark.
    sep: str | None = None
    # Whether amounts, dates and times are read, in all columns but the `unconverted`.
    convert: bool = False
    unconverted: Collection[Hashable] = ()
    day_first: bool | None = None
    latest_year: int | None = None  # that two digits can stand for
    # From a model's first file: how its columns spelled amounts and dates, and its decimal mark.
    notations: Mapping[Hashable, Notation] = field(default_factory=dict)
    usual_decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise InputError(Option("decimal"), f" must be '.' or ',', not {self.decimal!r}.")
        for name, value in ("convert", self.convert), ("day_first", self.day_first):
            if value not in (None, True, False):
                raise InputError(Option(name), f" must be True or False, not {value!r}.")
        year = self.latest_year
        if year is not None and not (isinstance(year, Integral) and 100 <= year <= dt.MAXYEAR):
            raise InputError(Option("latest_year"), f" is a year such as 2030, not {year!r}.")

    def converts(self, name: Hashable) -> bool:
        return self.convert and name not in self.unconverted

    def text(self, cell: Cell) -> str:
        """The label that a cell spells."""
        text = tidy(spell(cell))
        return text.lower() if self.ignore_case else text

    def is_missing(self, cell: Cell) -> bool:
        """Whether a cell is empty or holds a marker of a missing value."""
        if isinstance(cell, str | dt.date) and tidy(spell(cell)) in self.markers:
            return True
        # -999 is also typed -999.0, and a workbook holds it as a number.
        if self.marker_numbers and not CODE.match(tidy(spell(cell))):
            found = number(cell, self.decimal or ".")
            if found is None and not self.decimal and self.sep != ",":
                found = number(cell, ",")  # -999,0
            return found in self.marker_numbers
        return isinstance(cell, float) and math.isinf(cell) and spell(cell) in self.markers

    @property
    def has_default_markers(self) -> bool:
        """Whether the user named no markers of missing values. Only a default may be a label."""
        return tuple(self.na) == NA_MARKERS

    @cached_property
    def has_usual_markers(self) -> bool:
        """Whether all markers are usual ones, so that no stored number or date means "missing"."""
        return set(self.na) <= set(NA_MARKERS)

    @cached_property
    def markers(self) -> set[str]:
        return {"", *_FORMULA_ERRORS, *(tidy(spell(marker)) for marker in self.na)}

    @cached_property
    def marker_numbers(self) -> set[float | None]:
        return {number(marker, self.decimal or ".") for marker in self.na} - {None}
