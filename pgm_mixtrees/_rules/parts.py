"""The parts of a date, from its seconds since 1970: year, month, day, weekday and time of day."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

HOUR, DAY = 3600.0, 86_400.0
MONTH = 30.44 * DAY
WEEKDAYS = "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"


def _months(seconds: np.ndarray) -> np.ndarray:
    """Since January 1970."""
    days = np.nan_to_num(seconds // DAY).astype(np.int64).astype("datetime64[D]")
    return np.where(np.isnan(seconds), np.nan, days.astype("datetime64[M]").astype(np.int64))


def _start(months: np.ndarray) -> np.ndarray:
    starts = np.nan_to_num(months).astype(np.int64).astype("datetime64[M]").astype("datetime64[D]")
    return np.where(np.isnan(months), np.nan, starts.astype(np.int64) * DAY)


def _day(seconds: np.ndarray) -> np.ndarray:
    return (seconds - _start(_months(seconds))) // DAY + 1


def _days_left(seconds: np.ndarray) -> np.ndarray:
    return _start(_months(seconds) + 1) // DAY - seconds // DAY - 1


def _months_later(seconds: np.ndarray, count: np.ndarray) -> np.ndarray:
    """On the same day of the month, or else on its last."""
    months = _months(seconds)
    later = _start(months + count) + seconds - _start(months)
    return np.minimum(later, _start(months + count + 1) - DAY + seconds % DAY)


class DatePart(NamedTuple):
    name: str
    of: Callable[[np.ndarray], np.ndarray]
    length: float  # of one of its values, in seconds; negative if they count down
    values: range = range(0)  # all that it has, if it is a cycle

    def moved(self, seconds: np.ndarray, wanted: Any) -> np.ndarray:
        """The moments with this part changed, within their own cycle."""
        steps = wanted - self.of(seconds)
        if self.length >= MONTH:
            return _months_later(seconds, steps * round(self.length / MONTH))
        return seconds + steps * self.length

    def nearest(self, seconds: np.ndarray, wanted: Any) -> np.ndarray:
        """As `moved`, but in the cycle before or after if that is nearer. A time keeps its day."""
        if abs(self.length) < DAY:
            return self.moved(seconds, wanted)
        half = len(self.values) * abs(self.length) / 2 // DAY * DAY
        tried = np.array([self.moved(seconds + shift, wanted) for shift in (0, -half, half)])
        distances = np.where(self.of(tried) == wanted, abs(tried - seconds), np.inf)
        return tried[distances.argmin(axis=0), np.arange(len(seconds))]


PARTS = {
    part.name: part
    for part in (
        DatePart("year", lambda seconds: _months(seconds) // 12 + 1970, 12 * MONTH),
        DatePart("month", lambda seconds: _months(seconds) % 12 + 1, MONTH, range(1, 13)),
        DatePart("day", _day, DAY, range(1, 32)),
        DatePart("days_left", _days_left, -DAY, range(31)),
        DatePart("weekday", lambda seconds: (seconds // DAY + 3) % 7, DAY, range(7)),
        DatePart("hour", lambda seconds: seconds % DAY // HOUR, HOUR, range(24)),
        DatePart("time", lambda seconds: seconds % DAY // (HOUR / 2), HOUR / 2, range(48)),
    )
}
