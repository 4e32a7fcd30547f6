"""The century of years that are typed with two digits."""

import datetime as dt
import math
import re
from collections.abc import Collection, Hashable

import numpy as np

from ..._wording import Option
from .spelling import Ambiguous, Example

# Years ahead within which dates are taken as they come, and within which they may still lie, as
# the end of a mortgage does.
_NEAR, _FAR = 10, 40
# A reading is e times less likely for each such number of years that it ends before or after today.
_YEARS_BACK, _YEARS_AHEAD = 25, 3
_BIRTH = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])", re.IGNORECASE)
_DEADLINE = re.compile(r"expir|matur|until|(?<![a-z])due(?![a-z])", re.IGNORECASE)


def this_year() -> int:
    return dt.date.today().year


def in_century(moments: np.ndarray, latest_year: int) -> np.ndarray:
    """Moments moved by whole centuries into the hundred years that end with `latest_year`."""
    months = moments.astype("datetime64[M]")
    centuries = (latest_year - years_of(moments)) // 100
    return months + 1200 * centuries + (moments - months)


def years_of(moments: np.ndarray) -> np.ndarray:
    return moments.astype("datetime64[Y]").astype(np.int64) + 1970


def _likeliest_span(years: Collection[int], limit: int, years_ahead: float) -> tuple[int, int]:
    """The first and last year of a reading that is tight, and ends near today and by `limit`."""
    now = this_year()

    def cost(span: tuple[int, int]) -> float:
        first, last = span
        distance = max((now - last) / _YEARS_BACK, (last - now) / years_ahead)
        return len(years) * math.log(last - first + 1) + distance

    ends = range(limit, limit - 100, -1)
    readings = ([end - (end - year) % 100 for year in years] for end in ends)
    return min(((min(full), max(full)) for full in readings), key=cost)


def latest_year_of(name: Hashable, years: Collection[int], example: Example) -> int:
    """The last of the hundred years in which a column's years of two digits lie."""
    now = this_year()
    if _BIRTH.search(str(name)):
        return min(now, _likeliest_span(years, now, _YEARS_AHEAD)[0] + 99)
    if _DEADLINE.search(str(name)):
        first, last = _likeliest_span(years, now + _FAR, _YEARS_BACK)
    else:
        first, last = _likeliest_span(years, now + _NEAR, _YEARS_AHEAD)
        if first + 100 <= now + _NEAR and last + 100 <= now + _FAR:
            raise Ambiguous(
                f"Column {name!r} has years of two digits, as in {example}, which may run from "
                f"{first} to {last} or from {first + 100} to {last + 100}. Say which with ",
                Option("latest_year", min(now, first + 99)),
                " or ",
                Option("latest_year", now + _FAR),
            )
    # A later file may reach further on both sides, and up to today.
    return max((first + last + 99) // 2, min(now, first + 99))
