"""The dates and durations of SPSS, Stata and SAS: counts from an epoch, known by their format.

pyreadstat converts only some formats, wraps durations at 24 hours, and fails on a far date without
naming its column. So it hands over the counts.
"""

import re
from typing import NamedTuple

import numpy as np

from ..._data.units import DAY, SECOND
from .times import is_past_a_day, times_of_day

_FURTHEST = 2.0**62  # microseconds, which leaves room to add an epoch
_FIRST, _LAST = np.datetime64("0001-01-01", "us"), np.datetime64("9999-12-31T23:59:59.999999")
# Stata and SAS can show a timestamp as a time alone. No duration in a table is as long as this.
_LONGEST_SHOWN_AS_TIME = np.timedelta64(3650, "D")
_WEEKS = 52  # in Stata's year; the last takes the days left over


class Ticks(NamedTuple):
    """What a column's numbers count."""

    kind: str  # date, time, duration, weeks or months
    size: float  # of one step: in microseconds, or in months
    epoch: str = "1960-01-01"


_SPSS_EPOCH = "1582-10-14"
SPSS = {
    r"([AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS)[\d.]*": Ticks("date", SECOND, _SPSS_EPOCH),
    r"TIME[\d.]*": Ticks("time", SECOND, _SPSS_EPOCH),
    r"[DM]TIME[\d.]*": Ticks("duration", SECOND),
}
STATA = {
    r"%-?t[cC][HhMmSsAaPp:._]+": Ticks("time", SECOND / 1000),
    r"%-?t[cC].*": Ticks("date", SECOND / 1000),
    r"%-?t?d.*": Ticks("date", DAY),
    r"%-?tw.*": Ticks("weeks", 1),
    r"%-?tm.*": Ticks("months", 1),
    r"%-?tq.*": Ticks("months", 3),
    r"%-?th.*": Ticks("months", 6),
    r"%-?ty.*": Ticks("months", 12, "0000-01-01"),
}
_ISO = "(?:[BE]|IS)8601"
SAS = {
    rf"(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|EURDFDT|{_ISO}(D[NTXZ]|LX))[\d.]*": Ticks(
        "date", SECOND
    ),
    rf"(TIME|TIMEAMPM|TOD|HHMM|HOUR|NLTIME|{_ISO}(TM|TZ|LZ))[\d.]*": Ticks("time", SECOND),
    r"MMSS[\d.]*": Ticks("duration", SECOND),
    r"(DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]"
    r"|YEAR|YYMON|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|NLDATE[A-Z]*|EURDF[A-Z]+"
    rf"|{_ISO}DA)[\d.]*": Ticks("date", DAY),
}


def count_of(formats: dict[str, Ticks], format: str | None) -> Ticks | None:
    """What a format of one package says that its column counts, if it is time."""
    return next((c for pattern, c in formats.items() if re.fullmatch(pattern, format or "")), None)


def _steps(numbers: np.ndarray, unit: str, most: float) -> np.ndarray:
    return np.where(np.abs(numbers) < most, numbers, np.nan).astype(f"timedelta64[{unit}]")


def _microseconds(numbers: np.ndarray, size: float) -> np.ndarray:
    """Whole steps and the rest apart, since a float does not hold microseconds since 1582."""
    whole = np.floor(np.where(np.abs(numbers) < _FURTHEST / size, numbers, np.nan))
    places = 3 if np.nanmax(np.abs(whole), initial=0) > 2**32 else 6  # that such a float holds
    rest = np.rint(np.round(numbers - whole, places) * size)
    return whole.astype("timedelta64[us]") * int(size) + rest.astype("timedelta64[us]")


def counted_times(numbers: np.ndarray, count: Ticks) -> np.ndarray:
    """Timestamps, durations or times of day. A date outside the years 1 to 9999 is NaT."""
    epoch, most_months = np.datetime64(count.epoch), 12 * 10**5
    if count.kind == "months":
        months = _steps(np.floor(numbers) * count.size, "M", most_months)
        moments = epoch.astype("datetime64[M]") + months
    elif count.kind == "weeks":
        years, weeks = np.divmod(np.floor(numbers), _WEEKS)
        starts = epoch.astype("datetime64[M]") + _steps(12 * years, "M", most_months)
        moments = starts + _steps(7 * weeks, "D", np.inf)
    else:
        since = _microseconds(numbers, count.size)
        if count.kind == "time" and not is_past_a_day(since).any():
            return times_of_day(since)
        is_timestamp = count.epoch != _SPSS_EPOCH and (since > _LONGEST_SHOWN_AS_TIME).any()
        if count.kind == "duration" or (count.kind == "time" and not is_timestamp):
            return since
        moments = epoch + since
    moments = moments.astype("datetime64[us]")
    return np.where((moments >= _FIRST) & (moments <= _LAST), moments, np.datetime64("NaT"))
