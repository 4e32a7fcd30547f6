"""Times of day and durations as people type them: 12:30, 1:05 PM, 25:00:00."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .spelling import Example, Texts, by_pattern, first_of

_TIME = re.compile(
    r"(?:(?P<days>-?\d{1,5}) days?,? \+?|(?P<minus>-))?"  # as pandas and Python write a duration
    r"(?P<hours>\d{1,6}):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.(?P<fraction>\d{1,9}))?))?"
    r"(?P<half> ?[AaPp][Mm])?",
    re.ASCII,
)
_DAY = np.timedelta64(1, "D")
_MICROSECOND_PLACES = 6


def is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text))


def _seconds(texts: list[str], parts: re.Match[str]) -> np.ndarray:
    """The seconds in texts that have their digits where `parts` has, or NaN."""

    def numbers(name: str) -> np.ndarray:
        start, end = parts.span(name)
        return np.array([text[start:end] for text in texts] if parts[name] else 0, float)

    days, hours, minutes, seconds = map(numbers, ("days", "hours", "minutes", "seconds"))
    is_valid = (minutes < 60) & (seconds < 60)
    if parts["half"]:
        is_valid &= hours <= 12
        hours = hours % 12 + 12 * ("p" in parts["half"].lower())
    total = ((24 * days + hours) * 60 + minutes) * 60 + seconds
    return np.where(is_valid, -total if parts["minus"] else total, np.nan)


def _parsed(texts: Sequence[str], patterns: dict[str, list[int]]) -> np.ndarray:
    """The time since midnight, or the duration, in each text; or NaT."""
    seconds = np.full(len(texts), np.nan)
    for pattern, where in patterns.items():
        if parts := _TIME.fullmatch(pattern):
            seconds[where] = _seconds([texts[i] for i in where], parts)
    return np.rint(seconds * 1e6).astype("timedelta64[us]")


def is_past_a_day(durations: np.ndarray) -> np.ndarray:
    """Which durations are no time of day."""
    return (durations < 0 * _DAY) | (durations >= _DAY)


def times_of_day(durations: np.ndarray) -> np.ndarray:
    """Times since midnight as `datetime.time`, and NaT as None."""
    moments = (np.datetime64(0, "us") + durations).tolist()
    return np.array([moment and moment.time() for moment in moments], object)


@dataclass(frozen=True)
class Times:
    """How a column spells its times of day, or its durations."""

    is_duration: bool = False
    has_seconds: bool = True
    places: int = 0  # of a second
    pads_hours: bool = True
    pm: str = ""  # as typed after a time on a 12-hour clock, with any space

    def read(self, texts: Sequence[str]) -> np.ndarray:
        durations = _parsed(texts, by_pattern(texts))
        return durations if self.is_duration else times_of_day(durations)

    def write(self, value: dt.time | dt.timedelta | np.timedelta64) -> str:
        if isinstance(value, dt.time):
            value = dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min
        microseconds = pd.Timedelta(value) // pd.Timedelta(1, "us")
        seconds, fraction = divmod(abs(microseconds), 10**_MICROSECOND_PLACES)
        hours, minutes, half = seconds // 3600, seconds // 60 % 60, self.pm
        if half:
            half = half if hours >= 12 else half.translate(str.maketrans("Pp", "Aa"))
            hours = hours % 12 or 12
        text = f"{'-' * (microseconds < 0)}{hours:0{1 + self.pads_hours}}:{minutes:02}"
        text += f":{seconds % 60:02}" if self.has_seconds else ""
        text += f".{fraction:06}000"[: 1 + self.places] if self.places else ""
        return text + half


@dataclass(frozen=True, eq=False)
class TimesSeen:
    """What the times in a column show. Those of its chunks add up."""

    cells: int = 0
    patterns: dict[str, Example] = field(default_factory=dict)
    past_a_day: Example | None = None  # a cell that is no time of day
    strays: tuple[Example, ...] = ()
    is_declared_duration: bool = False

    @classmethod
    def of(cls, texts: Texts, is_declared_duration: bool) -> TimesSeen:
        durations = _parsed(texts.texts, texts.patterns)
        is_read = ~np.isnat(durations)
        patterns = {
            pattern: example
            for pattern, where in texts.patterns.items()
            if is_time(pattern)
            for example in texts.examples(np.compress(is_read[where], where), 1)
        }
        long = texts.examples(np.flatnonzero(is_past_a_day(durations)), 1)
        strays = texts.examples(np.flatnonzero(~is_read))
        n_cells = int(texts.counts[is_read].sum())
        return cls(n_cells, patterns, long[0] if long else None, strays, is_declared_duration)

    def __add__(self, later: TimesSeen) -> TimesSeen:
        return TimesSeen(
            self.cells + later.cells,
            first_of(self.patterns, later.patterns),
            self.past_a_day or later.past_a_day,
            self.strays or later.strays,
            self.is_declared_duration or later.is_declared_duration,
        )

    def notation(self, is_duration: bool | None) -> Times:
        """The fullest spelling. Unless it is given, the cells tell whether they are durations."""
        cells = [parts for parts in map(_TIME.fullmatch, self.patterns) if parts]
        if is_duration is None:
            has_days = any(parts["days"] for parts in cells)
            is_duration = bool(self.past_a_day or self.is_declared_duration or has_days)
        half = "" if is_duration else max(parts["half"] or "" for parts in cells)
        return Times(
            is_duration,
            has_seconds=any(parts["seconds"] for parts in cells),
            places=max(len(parts["fraction"] or "") for parts in cells),
            pads_hours=all(len(parts["hours"]) > 1 for parts in cells),
            pm=half.translate(str.maketrans("Aa", "Pp")),
        )
