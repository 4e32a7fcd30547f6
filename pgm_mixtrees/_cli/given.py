"""`--given` and `--event`: a label, a value in its file's spelling, or a range."""

import math
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce

import click
import pandas as pd

from .._data.columns import NO_VALUE, Column
from .._data.pieces import Range
from .._data.scales import Scale
from .._data.units import DAY, is_number
from .._io.tables.amounts import Amounts
from .._io.tables.cells import type_value
from .._io.tables.column_types import Known
from .._io.tables.dates import DateFormat
from .._io.tables.spelling import number, spell, tidy
from .._wording import listed, warn
from .opened import Opened
from .table_flags import Reading

TypedEvidence = dict[Hashable, object]

_COMPARISON = re.compile(r"(?P<sign>[<>])(?P<or_equal>=?)(?P<end>.+)")
_BETWEEN = re.compile(r"(?P<low>.*?)\.\.(?P<high>.*)")
_EXAMPLE_DATE, _EXAMPLE_NUMBER = date(2024, 1, 31), 1234.5

given_option = click.option(
    "--given",
    metavar="NAME=VALUE",
    multiple=True,
    help="What is known: age=30, 'age<12' or age=20..60. Repeatable; a name that is given two "
    "values may have either.",
)


def evidence_of(opened: Opened, given: Iterable[str], flag: str = "--given") -> TypedEvidence:
    texts: dict[Hashable, list[str]] = {}
    for statement in given:
        name, text = _split(opened, statement, flag)
        texts.setdefault(name, []).append(text)
    return {
        name: _EvidenceReader(opened, name, flag).evidence(said) for name, said in texts.items()
    }


def _split(opened: Opened, statement: str, flag: str) -> tuple[Hashable, str]:
    """Split NAME=VALUE or NAME<VALUE into the variable and the rest, without a leading =.

    Both a name and a label may themselves hold such signs.
    """
    cuts = [i for i, letter in enumerate(statement) if letter in "=<>"]
    if not cuts:
        raise click.UsageError(f"{flag} takes NAME=VALUE, not {statement!r}.")
    cut = max((i for i in cuts if tidy(statement[:i]) in opened.names), default=cuts[0])
    return opened.variable(statement[:cut], flag), tidy(statement[cut:].removeprefix("="))


@dataclass(frozen=True)
class _EvidenceReader:
    opened: Opened
    name: Hashable
    flag: str

    @property
    def column(self) -> Column:
        return self.opened.column(self.name)

    def evidence(self, texts: list[str]) -> object:
        """Combine statements on one variable: the union of values, or the overlap of ranges."""
        scale = self.column.measure
        ranges = list(filter(None, (self._range(text, scale) for text in texts))) if scale else []
        if not (scale and ranges):
            values = self._ordered_labels(texts) or [self._state(text) for text in texts]
            return set(values) if values[1:] else values[0]
        common = reduce(Range.intersection, ranges)
        if len(ranges) < len(texts) or common.low > common.high:
            raise ValueError(
                f"{self.flag} {self.name!r} takes values, or one range from low to high such as "
                f"20..60; not {listed(texts)}."
            )
        return common

    def _ordered_labels(self, texts: list[str]) -> list[object]:
        """The ordered categories that comparisons such as >=often allow, if `texts` are such."""
        column, allowed = self.column, set(range(self.column.n_values))
        for text in texts:
            found = None if self._is_state(text) else _COMPARISON.fullmatch(text)
            end = column.lookup.get(tidy(found["end"])) if found else None
            if found is None or end is None or column.dtype != "ordered":
                return []
            side = range(end) if found["sign"] == "<" else range(end + 1, column.n_values)
            allowed &= {*side, end} if found["or_equal"] else {*side}
        if not allowed:
            raise ValueError(f"No label of {self.name!r} is {' and '.join(texts)}.")
        return [column.labels[state] for state in sorted(allowed)]

    def _is_state(self, text: str) -> bool:
        return text in self.column.lookup or text in self.column.readable.lookup

    def _range(self, text: str, scale: Scale) -> Range | None:
        if self._is_state(text):
            return None
        if found := _COMPARISON.fullmatch(text):
            is_below = found["sign"] == "<"
            if is_below == bool(found["or_equal"]):  # <= and its complement, >
                below = self._up_to(found["end"], scale)
            else:
                below = Range(-math.inf, self._position(found["end"], scale), True, False)
            return below if is_below else Range(below.high, math.inf, not below.has_high, True)
        if found := _BETWEEN.fullmatch(text):
            low = self._position(found["low"], scale) if found["low"] else -math.inf
            if not found["high"]:
                return Range(low, math.inf, True, True)
            return self._up_to(found["high"], scale)._replace(low=low)
        return None

    def _up_to(self, text: str, scale: Scale) -> Range:
        """All up to and including a value. A date without a time stands for the whole day."""
        end = self._position(text, scale)
        if scale.unit.noun == "date" and ":" not in text:
            return Range(-math.inf, end + DAY, True, False)
        return Range(-math.inf, end, True, True)

    def _position(self, text: str, scale: Scale) -> float:
        known = {"number": float, "date": pd.Timestamp}.get(scale.unit.noun, str)
        position = scale.unit.position(self._value(text, known))
        if math.isnan(position):
            raise self._refusal(text)
        return position

    def _state(self, text: str) -> object:
        known = self.opened.known[self.name]
        scale = self.column.measure if isinstance(known, type) else None
        if self._is_state(text) and (isinstance(known, type) or text == NO_VALUE):
            return text
        if not text and self.column.gap_state:
            return NO_VALUE
        value = self._value(text, known)
        is_wrong = value is None and known is float
        if is_wrong or (scale and math.isnan(scale.unit.position(value))):
            raise self._refusal(text)
        return text if value is None else value

    def _value(self, text: str, known: Known) -> object:
        """A value as the model's first file would spell it, or else as Python would."""
        conventions, plain = Reading(first=self.opened.first_file).conventions, number(text, ".")
        conventions = replace(conventions, notations=self.opened.notations)
        try:
            value = type_value(self.name, text, known, conventions)
        except ValueError as error:
            if known is pd.Timestamp:
                return tidy(text)  # an ISO date needs no zone
            if plain is None and self.name in conventions.notations:
                raise self._refusal(text) from error
            return plain  # 12 for 12%
        if is_number(value) and plain not in (None, value):
            warn(f"{self.flag} {text!r} is read as {spell(value)}, as in the model's file.")
        return value

    def _refusal(self, text: str) -> ValueError:
        notation, scale = self.opened.notations.get(self.name), self.column.scale
        if isinstance(notation, DateFormat):
            wanted = f"a date such as {notation.write(_EXAMPLE_DATE)!r}"
        elif isinstance(notation, Amounts):
            wanted = f"an amount such as {notation.write(_EXAMPLE_NUMBER)!r}"
        elif scale and scale.unit.noun != "number":
            wanted = f"a {scale.unit.noun} such as 01:30:00"
        else:
            wanted = f"a number such as {_EXAMPLE_NUMBER}"
        bins = f", or one of its bins: {listed(self.column.readable.labels)}" if scale else ""
        return ValueError(f"{self.flag} {self.name!r} takes {wanted}{bins}; not {text!r}.")
