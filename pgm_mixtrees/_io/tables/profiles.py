"""The ends of a numeric column, where codes for "missing" hide. Profiles of chunks add up."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from .cells import Findings
from .contents import FEW
from .spelling import Value, is_number, spell

_MOST_CODES = 4  # at each end, such as -9, -8, -7 and -1
_END = FEW // 2 + 1  # values kept at each end, so that a short scale is held whole
# How codes are made: negative and whole, 9, 98, 9997, 77, 888, 999.9.
_LIKE_A_CODE = re.compile(r"-\d+|9|9+[5-9]|([78])\1+|-?99+\.9+")
_PLACEHOLDER_DAYS = (1, 1), (12, 30), (12, 31)  # as in 1900-01-01, 1899-12-30 and 9999-12-31
# Any other number is suspect only if it fills this share of a measured column, and this many cells.
_COMMON_SHARE, _COMMON_CELLS = 0.02, 5
# A negative number beside none but positive ones is suspect if it is this many times as common as
# the least of them, or as far from it as the next one is.
_STANDS_OUT = 5


class Profile(NamedTuple):
    ends: Counter[Any]  # the cells that hold each of the lowest and highest numbers or times
    n_values: int

    @classmethod
    def of(cls, values: ExtensionArray) -> Profile:
        codes, found = values.factorize()
        counts, kept = np.bincount(codes + 1)[1:], _ends(found.argsort().tolist())
        ends = dict(zip(found[kept].tolist(), counts[kept].tolist()))
        return cls(Counter(ends), int(counts.sum()))

    def joined(self, other: Profile) -> Profile:
        both = self.ends + other.ends
        ends = Counter({value: both[value] for value in _ends(sorted(both))})
        return Profile(ends, self.n_values + other.n_values)

    @property
    def is_measured(self) -> bool:
        """Whether there are more values than the points of a short scale."""
        return len(self.ends) > FEW

    def suspected_codes(self) -> list[Any]:
        """Values that recur, look like codes, and lie far from all the others."""
        values = sorted(
            value for value in self.ends if not isinstance(value, dt.timedelta | dt.time)
        )
        n_low, n_high = self._n_like_codes(values), self._n_like_codes(values[::-1])
        core = values[n_low : len(values) - n_high]
        if len(core) < 2:
            return []
        spread = core[-1] - core[0]
        low = [k for k in range(n_low + 1) if k and values[k] - values[k - 1] > spread]
        high = [k for k in range(n_high + 1) if k and values[-k] - values[-k - 1] >= spread]
        if n_low and self._lone_negatives(values[:n_low], core):
            low.append(n_low)
        return values[: max(low, default=0)] + values[len(values) - max(high, default=0) :]

    def _n_like_codes(self, values: Sequence[float]) -> int:
        """How many of the first values may be codes."""
        return sum(1 for _ in takewhile(self._may_be_code, values[:_MOST_CODES]))

    def _may_be_code(self, value: float | dt.date) -> bool:
        n_cells = self.ends[value]
        if isinstance(value, dt.date):
            return n_cells > 1 and (value.month, value.day) in _PLACEHOLDER_DAYS
        is_common = n_cells >= max(_COMMON_CELLS, _COMMON_SHARE * self.n_values)
        if is_common and self.is_measured:
            return value != 0 and math.isfinite(value)
        return n_cells > 1 and bool(_LIKE_A_CODE.fullmatch(spell(value)))

    def _lone_negatives(self, codes: Sequence[float], core: Sequence[float]) -> bool:
        if not (self.is_measured and is_number(core[0]) and codes[-1] < 0 <= core[0]):
            return False
        is_far = core[0] - codes[-1] > _STANDS_OUT * (core[1] - core[0])
        return is_far or self.ends[codes[-1]] > _STANDS_OUT * self.ends[core[0]]


def _ends(ordered: Sequence[Value]) -> list[Value]:
    return [*ordered[:_END], *ordered[_END:][-_END:]]


Profiles = dict[Hashable, Profile]


def worth_profiling(findings: Findings) -> list[Hashable]:
    """The columns of numbers or dates, less short scales with nothing like a code in them."""
    names = []
    for name, read in findings.types.items():
        contents = findings.contents[name]
        if read.kind in ("whole", "fraction", "date", "time", "stored"):
            is_scale = read.kind == "whole" and not read.notation and len(contents.numbers) <= FEW
            if not is_scale or any(_LIKE_A_CODE.fullmatch(spell(n)) for n in contents.numbers):
                names.append(name)
    return names


def profiles_of(frame: pd.DataFrame) -> Profiles:
    ordered = (
        (name, column)
        for name, column in frame.items()
        if column.dtype.kind in "iufmM" or pd.api.types.infer_dtype(column) == "time"
    )
    return {name: Profile.of(column.array) for name, column in ordered}


def joined(parts: Iterable[Profiles]) -> Profiles:
    whole: Profiles = {}
    for part in parts:
        for name, profile in part.items():
            whole[name] = whole[name].joined(profile) if name in whole else profile
    return whole
