"""Numbers, dates, times and durations as positions on one number line, and back."""

from __future__ import annotations

import datetime
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from . import binning

# Times are counted in microseconds, which a float holds exactly until the year 2255.
SECOND = 1e6
DAY = 86_400 * SECOND
ROUND_TIMES = (DAY, 3600 * SECOND, 60 * SECOND, SECOND, 1e3, 1.0)
EPOCH = datetime.datetime(1970, 1, 1)
LARGEST = float(np.finfo(np.float64).max)

# Text that means the same date or time everywhere.
_CLOCK = r"(?P<seconds>:\d\d(?P<fraction>\.\d{1,9})?)?"
_ISO_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d(?:(?P<mark>[T ])\d\d:\d\d{_CLOCK}(?P<zone>Z|[+-]\d\d:\d\d)?)?", re.ASCII
)
_TIME_OF_DAY = re.compile(rf"(?P<hour>\d\d?):\d\d{_CLOCK}", re.ASCII)
_FRACTION = re.compile(r"(?<=:\d\d\.)\d+")


def is_number(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool | complex)


def _for_python(text: str) -> str:
    """ISO text in the one form that every version of Python reads."""
    return _FRACTION.sub(lambda digits: digits[0][:6].ljust(6, "0"), text).replace("Z", "+00:00")


def _clock_length(form: re.Match[str]) -> int:
    """The characters that follow the minutes in a time of this form."""
    return len(form["seconds"] or "")


@dataclass(frozen=True, eq=False)
class Unit:
    """Plain numbers, and the interface of the other units."""

    example: Any = 0.0  # has the type or form in which results are given; it is no row's value
    dtype: str | None = None

    noun = "number"

    def position(self, value: Any) -> float:
        """NaN if the value is not of this unit."""
        if not is_number(value):
            return np.nan
        try:
            return float(value)
        except OverflowError:  # a whole number with hundreds of digits
            return LARGEST if value > 0 else -LARGEST

    def positions(self, values: np.ndarray) -> np.ndarray:
        if values.dtype.kind in "iuf" and self.noun == "number":
            return values.astype(np.float64)
        return np.array([self.position(value) for value in values.tolist()], np.float64)

    def values(self, positions: np.ndarray) -> Any:
        """An array of the column's type."""
        if isinstance(self.example, Decimal):
            return np.array([Decimal(self.text(x)) for x in positions.tolist()], object)
        if self.dtype is None:
            return positions
        dtype = pd.api.types.pandas_dtype(self.dtype)
        numbers = getattr(dtype, "numpy_dtype", dtype)
        if numbers.kind in "iu":  # as a float, the largest whole number is one too large
            positions = np.rint(positions.clip(max=np.nextafter(np.iinfo(numbers).max + 1.0, 0)))
        values = positions.astype(numbers)
        return values if isinstance(dtype, np.dtype) else pd.array(values, dtype)

    def value(self, position: float) -> Any:
        return pd.Series(self.values(np.array([position]))).tolist()[0]

    def text(self, position: float) -> str:
        return repr(position).removesuffix(".0")

    def cut(self, below: float, above: float) -> float:
        """A readable position from `below` up to, but not at, `above`."""
        return binning.readable_cut(below, above)

    def _round_size(self, width: float) -> float:
        return 10.0 ** math.floor(math.log10(max(width, 1e-300)))

    def around(self, low: float, high: float) -> tuple[float, float]:
        """Round positions beyond the two ends of a range. They do not pass zero."""
        size = self._round_size(high / 4 - low / 4)
        below, above = (math.ceil(low / size) - 1) * size, (math.floor(high / size) + 1) * size
        below, above = (float(f"{end:.15g}") for end in (below, above))  # 0.3, not 0.300…04
        below, above = max(below, 0.0 if low >= 0 else -LARGEST), min(above, LARGEST)
        return min(below, low), max(above, high)


class Durations(Unit):
    """Lengths of time, and the base class of the other units of time."""

    noun = "duration"

    def position(self, value: Any) -> float:
        if isinstance(value, np.datetime64 | np.timedelta64):
            value = pd.Index([value])[0]
        try:
            return self._since_zero(value) / datetime.timedelta(microseconds=1)
        except (TypeError, ValueError):
            return np.nan

    def _since_zero(self, value: Any) -> datetime.timedelta:
        """Raises a TypeError or ValueError if the value is not of this unit."""
        is_text = isinstance(value, str) and ":" in value
        return pd.Timedelta(value + ":00" * (value.count(":") == 1)) if is_text else value

    def values(self, positions: np.ndarray) -> Any:
        durations = pd.array(np.rint(positions).astype("timedelta64[us]"))
        return durations.as_unit(getattr(self.example, "unit", "us"))

    def text(self, position: float) -> str:
        return str(datetime.timedelta(microseconds=position)).replace(",", "")

    def cut(self, below: float, above: float) -> float:
        for size in ROUND_TIMES:
            if below <= (cut := np.floor((below + above) / 2 / size) * size) < above:
                return float(cut)
        return below

    def _round_size(self, width: float) -> float:
        if width >= DAY:
            return DAY * super()._round_size(width / DAY)
        return next((size for size in ROUND_TIMES if size <= width), 1.0)


class Timestamps(Durations):
    """By the wall clock of the column's zone, so that days stay whole in summer time."""

    noun = "date"

    @property
    def _zone(self) -> Any:
        return getattr(self.example, "tzinfo", None)

    def _since_zero(self, value: Any) -> datetime.timedelta:
        if isinstance(value, str):  # only ISO dates mean the same everywhere
            value = datetime.datetime.fromisoformat(_for_python(value))
        if not isinstance(value, datetime.datetime):
            value = datetime.datetime.combine(value, datetime.time())
        if value.tzinfo and self._zone:
            value = value.astimezone(self._zone)
        return datetime.datetime.combine(value.date(), value.time()) - EPOCH

    def positions(self, values: np.ndarray) -> np.ndarray:
        moments = pd.Index(values, tupleize_cols=False).infer_objects()
        if not isinstance(moments, pd.DatetimeIndex):
            return super().positions(values)
        if moments.tz and self._zone:
            moments = moments.tz_convert(self._zone)
        return moments.tz_localize(None).as_unit("us").asi8.astype(np.float64)

    def values(self, positions: np.ndarray) -> Any:
        moments = pd.array(np.rint(positions).astype("datetime64[us]"))
        moments = moments.as_unit(getattr(self.example, "unit", "us"))
        summer = np.ones(len(moments), bool)
        return moments.tz_localize(self._zone, ambiguous=summer, nonexistent="shift_forward")

    def text(self, position: float) -> str:
        return str(EPOCH + datetime.timedelta(microseconds=position)).removesuffix(" 00:00:00")

    def around(self, low: float, high: float) -> tuple[float, float]:
        below, above = super().around(low, high)
        first, last = map(self.position, (datetime.date.min, datetime.date.max))
        return max(below, first), min(above, max(last, high))


class Dates(Timestamps):
    def values(self, positions: np.ndarray) -> Any:
        return np.rint(positions / DAY).astype("datetime64[D]").astype(object)


class WrittenDates(Timestamps):
    """ISO text, which comes back in the form of the example."""

    @property
    def _zone(self) -> Any:
        return datetime.datetime.fromisoformat(_for_python(self.example)).tzinfo

    def values(self, positions: np.ndarray) -> Any:
        form = _ISO_DATE.fullmatch(self.example)
        assert form is not None
        length = len("2000-01-01T00:00") + _clock_length(form) if form["mark"] else 10
        moments = np.datetime_as_string(np.rint(positions).astype("datetime64[us]")).tolist()
        texts = (f"{moment}000"[:length].replace("T", form["mark"] or "") for moment in moments)
        return _text_array([text + (form["zone"] or "") for text in texts])


class TimesOfDay(Durations):
    noun = "time"

    def _since_zero(self, value: Any) -> datetime.timedelta:
        if isinstance(value, str):
            value = datetime.time.fromisoformat("0" * (value[1:2] == ":") + _for_python(value))
        elif isinstance(value, datetime.timedelta):  # pandas has intervals only of those
            return value
        return datetime.datetime.combine(EPOCH, value, tzinfo=None) - EPOCH

    def values(self, positions: np.ndarray) -> Any:
        moments = np.rint(positions).astype("datetime64[us]").astype(object)
        return np.array([m.time().replace(tzinfo=self.example.tzinfo) for m in moments], object)

    def around(self, low: float, high: float) -> tuple[float, float]:
        below, above = super().around(low, high)
        return below, min(above, max(DAY - SECOND, high))


class WrittenTimes(TimesOfDay):
    """Text such as 9:30 or 09:30:00, which comes back in the form of the example."""

    def values(self, positions: np.ndarray) -> Any:
        form = _TIME_OF_DAY.fullmatch(self.example)
        assert form is not None
        moments = np.datetime_as_string(np.rint(positions).astype("datetime64[us]")).tolist()
        texts = [f"{moment}000"[11 : 16 + _clock_length(form)] for moment in moments]
        return _text_array([text.removeprefix("0" * (len(form["hour"]) == 1)) for text in texts])


def _text_array(texts: list[str]) -> Any:
    """Of the type that pandas gives to text."""
    series = pd.Series(texts, dtype=None if texts else object)
    return series.to_numpy() if series.dtype == object else series.array


_UNITS_OF_TIME = (
    (datetime.datetime, Timestamps),
    (datetime.date, Dates),
    (datetime.time, TimesOfDay),
    (datetime.timedelta, Durations),
)


def unit_like(example: Any, dtype: str | None = None) -> Unit:
    if isinstance(example, str):
        return (WrittenDates if _ISO_DATE.fullmatch(example) else WrittenTimes)(example)
    kind = next((unit for held, unit in _UNITS_OF_TIME if isinstance(example, held)), Unit)
    return kind(example, dtype)


def _anonymous(unit: Unit) -> Unit:
    """The same unit, with an example that is no row's value."""
    return type(unit)(unit.value(0.0))


def _written_unit(texts: np.ndarray) -> Unit | None:
    """The unit of ISO dates or times of day as text, in a form that can hold them all."""
    pattern = _ISO_DATE if _ISO_DATE.fullmatch(texts[0]) else _TIME_OF_DAY
    if not all(isinstance(text, str) and pattern.fullmatch(text) for text in texts):
        return None
    example = max(texts, key=lambda text: (len(text), text))
    if pattern is _TIME_OF_DAY and any(text[1] == ":" for text in texts):
        example = "0" + example[example.index(":") :]
    unit = unit_like(example)
    if np.isnan(unit_like(EPOCH if pattern is _ISO_DATE else example).positions(texts)).any():
        return None  # such as 2024-13-45 or 45:10
    return _anonymous(unit)


def unit_of(values: np.ndarray, dtype: str | None) -> Unit | None:
    """The unit that all the values have, if there is one."""
    if values.dtype.kind != "O" or not len(values):
        return Unit(0.0, dtype) if values.dtype.kind in "iufO" else None
    if isinstance(values[0], str):
        return _written_unit(values)
    if all(map(is_number, values)):
        return Unit(Decimal(0) if isinstance(values[0], Decimal) else 0.0, dtype)
    for held, unit in _UNITS_OF_TIME:
        if all(isinstance(value, held) for value in values):
            return _anonymous(unit(values[0]))
    return None
