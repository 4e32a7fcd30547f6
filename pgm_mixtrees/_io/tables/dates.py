"""Dates and timestamps as people type them. A cell's shape gives pandas its format."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..._wording import Advice, Option
from .centuries import in_century, latest_year_of, years_of
from .spelling import Ambiguous, Example, Texts, by_pattern, first_of

# In a shape, these stand for the two numbers that are day and month in one order or the other.
_FIRST, _SECOND = "%1", "%2"
_MONTH = r"(?P<b>[A-Za-z]{3,9})"
_YEAR = r"(?P<Y>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +)(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?:\.(?P<f>\d{1,9}))?)?"
    r"(?: ?(?P<p>[AaPp][Mm]))?(?: ?(?P<z>Z|[-+]\d\d:?\d\d))?)?"
)
_PATTERNS = [
    re.compile(date + _TIME, re.ASCII)
    for date in (
        r"(?P<Y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        # 1.2.10 is more likely the number of a version or a section.
        rf"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2{_YEAR}",
        rf"(?P<d>\d\d?)([-/ ]){_MONTH}\2{_YEAR}",
        rf"{_MONTH} (?P<d>\d\d?),? (?P<Y>\d{{4}})",
    )
]
# Before version 3, pandas parses only the years from 1678 to 2261.
_FAR_YEAR = re.compile(r"(?<!\d)(?!1[7-9]|2[01])\d{4}")
_PARSES_ANY_YEAR = int(pd.__version__.partition(".")[0]) >= 3
_DAY_OF_BARE_TIMES = np.datetime64("1900-01-01")  # as `strptime` has it
DAY_FIRST = Option("day_first", True)
MONTH_FIRST = Advice("day_first=False", "--month-first")
_MICROSECOND_PLACES = 6


def shape_of(text: str) -> str | None:
    """The `strftime` format of a cell's pattern. As there, %-d is a day with no leading zero."""
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)
    if not found:
        return None
    parts = {name: part for name, part in found.groupdict().items() if part}
    letters = {"first": _FIRST[1], "second": _SECOND[1], "H": "I" if "p" in parts else "H"}
    letters["Y"] = "Y" if len(parts["Y"]) == 4 else "y"
    letters["b"] = "B" if len(parts.get("b", "")) > 3 else "b"
    for name, part in reversed(parts.items()):
        bare = "-" if len(part) == 1 and name not in "fz" else ""
        text = (
            f"{text[: found.start(name)]}%{bare}{letters.get(name, name)}{text[found.end(name) :]}"
        )
    return text


def _padded(shape: str) -> str:
    return shape.replace("%-", "%")


def _ordered(shape: str, day_first: bool | None) -> str:
    letters = dict(zip((_FIRST[1], _SECOND[1]), "dm" if day_first else "md"))
    return re.sub("(%-?)([12])", lambda found: found[1] + letters[found[2]], shape)


def moments_in(texts: list[str], form: str) -> np.ndarray:
    """The moment in each text of one `strptime` format, in UTC if it names a zone; or NaT."""
    found = pd.to_datetime(texts, format=form, errors="coerce", utc=True, cache=False)
    moments = found.tz_localize(None).as_unit("us").to_numpy(copy=True)
    for i in () if _PARSES_ANY_YEAR else np.flatnonzero(np.isnat(moments)).tolist():
        if _FAR_YEAR.search(texts[i]):
            with suppress(ValueError):
                moment = dt.datetime.strptime(texts[i], form)
                offset = np.timedelta64(moment.utcoffset() or dt.timedelta())
                moments[i] = np.datetime64(moment.replace(tzinfo=None)) - offset
    return moments


def _moments_of_pattern(texts: list[str], form: str) -> np.ndarray:
    """`moments_in` for texts of one pattern. Days and times recur, so each is parsed by itself."""
    hour = re.search(r"\d+:", texts[0]) if texts else None
    if hour is None:
        return moments_in(texts, form)
    cut, form_cut = hour.start(), max(form.find("%H"), form.find("%I"))

    def parsed(parts: list[str], form: str) -> np.ndarray:
        codes, distinct = pd.factorize(np.array(parts, object))
        return moments_in(distinct.tolist(), form)[codes]

    days = parsed([text[:cut] for text in texts], form[:form_cut])
    return days + (parsed([text[cut:] for text in texts], form[form_cut:]) - _DAY_OF_BARE_TIMES)


def _possible_orders(texts: np.ndarray, shape: str) -> tuple[np.ndarray, np.ndarray]:
    """Which texts of one shape may have the day first, and which the month. This spares parsing."""
    if _FIRST not in _padded(shape):
        return np.ones(len(texts), bool), np.ones(len(texts), bool)
    spans = [found.span() for found in re.finditer(r"\d+", texts[0])][:2]
    first, second = (np.array([text[a:b] for text in texts], float) for a, b in spans)
    return second <= 12, first <= 12


def _by_shape(patterns: dict[str, list[int]]) -> list[tuple[str, list[int]]]:
    return [(shape, where) for text, where in patterns.items() if (shape := shape_of(text))]


@dataclass(frozen=True)
class DateFormat:
    """How a column spells its dates. `day_first` is None if none of them leaves that open."""

    format: str = "%Y-%m-%d %H:%M:%S"
    day_first: bool | None = None
    zone: str = ""  # as typed: Z or +01:00
    places: int = _MICROSECOND_PLACES  # of a second
    latest_year: int = 2068  # that two digits can stand for

    def read(self, texts: Sequence[str]) -> pd.arrays.DatetimeArray:
        moments = np.full(len(texts), "NaT", "datetime64[us]")
        for shape, where in _by_shape(by_pattern(texts)):
            form = _ordered(_padded(shape), self.day_first)
            found = _moments_of_pattern([texts[i] for i in where], form)
            moments[where] = in_century(found, self.latest_year) if "%y" in form else found
        return pd.array(moments).tz_localize("UTC" if self.zone else None)

    def write(self, value: dt.date | np.datetime64) -> str:
        moment = pd.Timestamp(value)
        if self.zone and moment.tz:
            moment = moment.tz_convert(pd.Timestamp(f"2000-01-01T00:00{self.zone}").tz)
        # What `strftime` spells otherwise, or only on some systems.
        fixed = {"%z": self.zone, "%Y": f"{moment.year:04}"}
        fixed["%f"] = f"{moment.microsecond:06}000"[: self.places]

        def part(found: re.Match[str]) -> str:
            if found[0] in fixed:
                return fixed[found[0]]
            text = moment.strftime(_padded(found[0]))
            return str(int(text)) if "-" in found[0] else text

        return re.sub("%-?.", part, self.format)


@dataclass(frozen=True, eq=False)
class DatesSeen:
    """What the dates in a column show. Those of its chunks add up."""

    cells: int = 0
    shapes: dict[str, Example] = field(default_factory=dict)
    # Under True a date that can only be day first, and under False one that cannot.
    orders: dict[bool, Example] = field(default_factory=dict)
    strays: tuple[Example, ...] = ()
    short_years: frozenset[int] = frozenset()  # those typed with two digits

    @classmethod
    def of(cls, texts: Texts) -> DatesSeen:
        fits = {order: np.zeros(len(texts.texts), bool) for order in (True, False)}
        shapes: dict[str, Example] = {}
        short_years: set[int] = set()
        for shape, where in _by_shape(texts.patterns):
            cells = np.array([texts.texts[i] for i in where], object)
            day_first, month_first = _possible_orders(cells, shape)
            for order, tried in (True, day_first), (False, month_first & ~day_first):
                moments = _moments_of_pattern(
                    cells[tried].tolist(), _ordered(_padded(shape), order)
                )
                is_read = ~np.isnat(moments)
                found = np.compress(tried, where)[is_read]
                fits[True][found] = order
                fits[False][found] = month_first[tried][is_read]
                if "%y" in shape:
                    short_years.update((np.unique(years_of(moments[is_read])) % 100).tolist())
                for cell in texts.examples(found, 1):
                    shapes.setdefault(shape, cell)
        is_date = fits[True] | fits[False]
        orders = {
            order: cell
            for order in fits
            for cell in texts.examples(np.flatnonzero(is_date & ~fits[not order]), 1)
        }
        strays = texts.examples(np.flatnonzero(~is_date))
        return cls(int(texts.counts[is_date].sum()), shapes, orders, strays, frozenset(short_years))

    def __add__(self, later: DatesSeen) -> DatesSeen:
        return DatesSeen(
            self.cells + later.cells,
            first_of(self.shapes, later.shapes),
            first_of(self.orders, later.orders),
            self.strays or later.strays,
            self.short_years | later.short_years,
        )

    def _example(self, part: str, present: bool = True) -> Example | None:
        found = (cell for s, cell in self.shapes.items() if (part in _padded(s)) == present)
        return next(found, None)

    def _order(self, name: Hashable, given: bool | None) -> bool | None:
        """Whether the day comes first: as given, or as a day past the 12th shows."""
        example = self._example(_FIRST)
        if example is None:
            return None
        if len(self.orders) == 2:
            raise Ambiguous(
                f"Column {name!r} has the day first in {self.orders[True]} and the month first in "
                f"{self.orders[False]}. Correct the cells"
            )
        if given is not None and (not given) in self.orders:
            raise Ambiguous(
                f"Column {name!r} is read with the {'day' if given else 'month'} first, but holds "
                f"{self.orders[not given]}. Correct it, or use ",
                MONTH_FIRST if given else DAY_FIRST,
            )
        # 24-01-31 may as well begin with the year.
        may_start_with_year = self._example("-%y") and True in self.orders
        if given is None and (not self.orders or may_start_with_year):
            raise Ambiguous(
                f"Column {name!r} holds dates such as {example}, which can be read in two ways. "
                "Say which with ",
                DAY_FIRST,
                " or ",
                MONTH_FIRST,
            )
        return next(iter(self.orders)) if given is None else given

    def notation(
        self, name: Hashable, day_first: bool | None, latest_year: int | None
    ) -> DateFormat:
        day_first = self._order(name, day_first)
        zoned, local = self._example("%z"), self._example("%z", present=False)
        if zoned and local:
            raise Ambiguous(
                f"Column {name!r} has a time zone in {zoned} but none in {local}. Correct the cells"
            )
        if latest_year is None and (short := self._example("%y")):
            latest_year = latest_year_of(name, self.short_years, short)
        # The fullest shape loses nothing. Only May is spelled alike in short and in full.
        shape = max(self.shapes, key=lambda shape: (shape.count("%"), "%B" in shape))
        text = self.shapes[shape].text
        for letter in set(re.findall("%-(.)", " ".join(self.shapes))):
            shape = shape.replace(f"%{letter}", f"%-{letter}")
        zone = re.findall(r"Z$|[-+]\d\d:?\d\d$", text)[0] if zoned else ""
        places = max(map(len, re.findall(r":\d\d\.(\d+)", text)), default=_MICROSECOND_PLACES)
        return DateFormat(
            _ordered(shape, day_first),
            day_first,
            zone,
            places,
            latest_year or DateFormat.latest_year,
        )
