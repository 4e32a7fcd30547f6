"""The sorted distinct values of a numeric column, and which of them are outliers.

A value is called wild if it lies far beyond all the others: an entry error, or a code for "missing"
such as -999. A position is a number, date or time as a float on one axis.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .binning import nearest
from .columns import REPEATED, Tally
from .units import DAY, Unit

MOST_CODES, MOST_WILD = 4, 10  # values at each end: codes such as -9, -8, -7 and -1, and any
FEWEST_ORDINARY = 3  # values, to tell what lies far from them
# Any value is wild if so many times the range of the others parts it from them, and it is rare.
FAR, RARE_SHARE, RARE_ROWS = 10.0, 0.01, 3
# A negative number beside none but positive ones is a code if it is this many times as common as
# the least of them, or as far from it as the next one is.
STANDS_OUT = 5
# How codes for "missing" are made: negative and whole, 9, 98, 9997, 77, 888, 999.9.
LIKE_A_CODE = re.compile(r"-\d+|9|9+[5-9]|([78])\1+|-?99+\.9+")
_PLACEHOLDER_DAYS = "01-01", "12-30", "12-31"  # as in 1900-01-01, 1899-12-30 and 9999-12-31


def looks_like_a_code(unit: Unit, position: float) -> bool:
    if unit.noun == "date":
        return str(np.datetime64(int(position // DAY), "D")).endswith(_PLACEHOLDER_DAYS)
    return unit.noun == "number" and bool(LIKE_A_CODE.fullmatch(unit.text(position)))


@dataclass(frozen=True, eq=False)
class SortedValues:
    """The empirical distribution of a column of numbers or times, by class."""

    unit: Unit
    positions: np.ndarray  # finite and rising
    counts: np.ndarray  # (values, classes)
    recurs: np.ndarray  # whether more than one row holds each value

    @classmethod
    def of(cls, tally: Tally, unit: Unit) -> SortedValues:
        """Sort the values of a tally. An infinite value counts as the nearest finite one."""
        positions = unit.positions(tally.values)
        order = np.argsort(positions)
        # Huge whole numbers that are one float are one value.
        positions, firsts = np.unique(positions[order], return_index=True)
        counts = np.add.reduceat(tally.counts[order], firsts)
        recurs = np.add.reduceat(tally.rows_of[order], firsts) >= REPEATED
        if not np.isfinite(positions).any():
            return cls(unit, np.zeros(1), counts.sum(axis=0, keepdims=True), np.ones(1, bool))
        return cls(unit, positions, counts, recurs).folded_into(np.isfinite(positions))

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    def take(self, which: np.ndarray) -> SortedValues:
        return SortedValues(
            self.unit, self.positions[which], self.counts[which], self.recurs[which]
        )

    def folded_into(self, is_kept: np.ndarray) -> SortedValues:
        """Keep only some values, and add the counts of each other one to the nearest kept."""
        if is_kept.all():
            return self
        kept = self.take(is_kept)
        counts = kept.counts.astype(np.float64)
        np.add.at(counts, nearest(kept.positions, self.positions[~is_kept]), self.counts[~is_kept])
        return replace(kept, counts=counts)

    def cuts_before(self, starts: Sequence[int]) -> list[float]:
        return [self.unit.cut(*self.positions[i - 1 : i + 1].tolist()) for i in starts]

    @cached_property
    def is_wild(self) -> np.ndarray:
        """Whether each value is an outlier: a likely entry error, or a code for "missing"."""
        low, high = self._n_wild(self.positions, 1), self._n_wild(self.positions[::-1], -1)
        places = np.arange(len(self))
        is_wild = (places < low) | (places >= len(self) - high)
        return is_wild & (len(self) - low - high >= FEWEST_ORDINARY)

    def _n_wild(self, positions: np.ndarray, direction: int) -> int:
        """Count the outliers at the start of `positions`, which rise or fall by `direction`."""
        values = positions[: MOST_WILD + 2].tolist()
        weights, recurs = self.weights[::direction], self.recurs[::direction]
        total, one_row = weights.sum(), weights.min()
        rare = max(RARE_SHARE * total, np.clip(total / 10, one_row, RARE_ROWS * one_row))
        far_end = self._last_ordinary(positions)
        n_rare = np.searchsorted(np.cumsum(weights[::-1][:MOST_WILD]), rare, "right")
        for count in range(min(MOST_WILD, far_end + 1 - FEWEST_ORDINARY), 0, -1):
            gap = abs(values[count] - values[count - 1])
            # Entry errors at the far end must not hide those at this one.
            bulk_end = max(min(far_end, len(self) - 1 - n_rare), count + FEWEST_ORDINARY - 1)
            others, bulk = (
                abs(float(positions[end]) - values[count]) for end in (far_end, bulk_end)
            )
            if gap > FAR * bulk and weights[:count].sum() <= rare and 0 not in values[:count]:
                return count
            are_codes = count <= MOST_CODES and all(
                looks_like_a_code(self.unit, x) for x in values[:count]
            )
            if are_codes and gap >= others:
                return count
            is_lone_negative = are_codes and values[count - 1] < 0 <= values[count]
            if is_lone_negative and recurs[count - 1] and len(self) > 2 * STANDS_OUT:
                is_far = gap > STANDS_OUT * (values[count + 1] - values[count])
                if is_far or weights[count - 1] > STANDS_OUT * weights[count]:
                    return count
        return 0

    def _last_ordinary(self, positions: np.ndarray) -> int:
        """The index of the last value, not counting any codes for "missing" at that end."""
        last = len(positions) - 1
        for place in range(last, max(last - MOST_CODES, FEWEST_ORDINARY), -1):
            value, before = float(positions[place]), float(positions[place - 1])
            if not looks_like_a_code(self.unit, value):
                break
            if abs(value - before) >= abs(before - float(positions[len(positions) // 2])):
                last = place - 1
        return last
