"""The search for days and hours that dates avoid, or favour."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc, rel_entr

from ..calendar import DRAWS, Calendar, model_distribution, tally
from ..parts import DAY, PARTS, DatePart
from ..rule import EXCEPTION_SHARE, OF_CHANCE, SIGNIFICANCE, is_significant
from ..variables import Sheet, Variable

FEWEST_ROWS = 20
MOST_DAYS = 4  # of the month, in a rule that names them


def _allowed(part: DatePart, variable: Variable, seconds: np.ndarray, n_tried: int) -> np.ndarray:
    """Whether each value of the part occurs. All do, unless the absences are beyond chance."""
    anywhere = variable.rounded(
        np.random.default_rng(0).uniform(seconds.min(), seconds.max(), DRAWS)
    )
    counts, shares = tally(part, seconds), tally(part, anywhere) / DRAWS
    rarest = np.argsort(counts / shares.clip(1e-12), kind="stable")
    is_out = counts <= 3 * OF_CHANCE * shares * len(seconds)
    is_out[rarest] &= np.cumsum(counts[rarest]) <= EXCEPTION_SHARE * len(seconds)
    is_out &= (shares > 0) | np.roll(is_out, 1) | np.roll(is_out, -1)  # no half hours, say
    # Many rows of one day are one piece of evidence about days.
    periods = len(np.unique(part.moved(seconds, part.of(seconds)) // abs(part.length)))
    ways = math.comb(int((shares > 0).sum()), int((is_out & (shares > 0)).sum()))
    is_rule = is_significant(periods, 0, shares[is_out].sum(), n_tried * ways)
    is_rule &= counts[is_out].sum() <= OF_CHANCE * shares[is_out].sum() * len(seconds)
    return ~is_out | ~is_rule


def _is_uneven(part: DatePart, variable: Variable, seconds: np.ndarray, n_tried: int) -> bool:
    """Whether the part's frequencies differ from the model's distribution, by a G test."""
    counts = tally(part, seconds)
    expected = model_distribution(part, variable, seconds).clip(1 / DRAWS) * len(seconds)
    statistic = 2 * rel_entr(counts, expected).sum() / (1 + len(seconds) / DRAWS)
    return bool(chdtrc(len(counts) - 1, max(statistic, 0)) * n_tried < SIGNIFICANCE)


def calendars(sheet: Sheet) -> Iterator[Calendar]:
    dates = [variable for variable in sheet.variables if variable.noun == "date"]
    for variable in dates:
        seconds = sheet.values[variable.index]
        if len(seconds := seconds[~np.isnan(seconds)]) < FEWEST_ROWS:
            continue
        n_tried, has_times = len(dates) * len(PARTS), variable.step < DAY
        names = "month", "day", "days_left", "weekday", *["time"] * has_times
        allowed = {name: _allowed(PARTS[name], variable, seconds, n_tried) for name in names}
        # The first of the month is also a day with 27 to 30 left, and falls on any weekday.
        of_month = min("day", "days_left", key=lambda name: allowed[name].sum())
        of_days = of_month if allowed[of_month].sum() <= MOST_DAYS else "weekday"
        for name in "month", of_days, *["time"] * has_times:
            part, is_cycle = PARTS[name], name in ("weekday", "time")
            if not allowed[name].all() or (
                is_cycle and _is_uneven(part, variable, seconds, n_tried)
            ):
                yield Calendar(variable, name, tuple(np.array(part.values)[allowed[name]].tolist()))
