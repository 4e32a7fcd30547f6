"""The ends of a numeric column, where codes for "missing" hide. Profiles of chunks add up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ..._data.columns import Tally, objects
from ..._data.kinds import MAX_WHOLE_NUMBERS
from ..._data.sorted_values import LIKE_A_CODE, SortedValues, looks_like_a_code
from ..._data.units import unit_of
from .cells import Findings
from .spelling import Value, spell

_END = MAX_WHOLE_NUMBERS // 2 + 1  # values kept at each end, so that a short scale is held whole
# Any number is suspect if it fills this share of a measured column, and this many cells.
_COMMON_SHARE, _COMMON_CELLS = 0.02, 5


class ColumnProfile(NamedTuple):
    ends: Counter[Any]  # the cells that hold each of the lowest and highest numbers or times
    n_values: int

    @classmethod
    def of(cls, values: ExtensionArray) -> ColumnProfile:
        codes, found = values.factorize()
        counts, kept = np.bincount(codes + 1)[1:], _ends(found.argsort().tolist())
        ends = dict(zip(found[kept].tolist(), counts[kept].tolist()))
        return cls(Counter(ends), int(counts.sum()))

    def joined(self, other: ColumnProfile) -> ColumnProfile:
        both = self.ends + other.ends
        ends = Counter({value: both[value] for value in _ends(sorted(both))})
        return ColumnProfile(ends, self.n_values + other.n_values)

    @property
    def is_measured(self) -> bool:
        """Whether there are more values than the points of a short scale."""
        return len(self.ends) > MAX_WHOLE_NUMBERS

    def suspected_codes(self) -> list[Any]:
        """Wild values that recur and look like codes; or else a common one far above the rest."""
        values = objects(list(self.ends))
        unit, counts = unit_of(values, None), np.array(list(self.ends.values()))
        if unit is None or not len(values):
            return []
        tally = Tally(values, counts[:, None], counts, None, 0, len(values), False)
        ends = SortedValues.of(tally, unit)
        wild = ends.positions[ends.is_wild & ends.recurs].tolist()
        codes = {position for position in wild if looks_like_a_code(unit, position)}
        if not wild and self.is_measured and unit.noun == "number":
            low, high, top = ends.positions[[0, -2, -1]].tolist()
            is_common = ends.weights[-1] >= max(_COMMON_CELLS, _COMMON_SHARE * self.n_values)
            codes = {top} if is_common and top and top - high >= high - low else codes
        return sorted(value for value in self.ends if unit.position(value) in codes)


def _ends(ordered: Sequence[Value]) -> list[Value]:
    return [*ordered[:_END], *ordered[_END:][-_END:]]


Profiles = dict[Hashable, ColumnProfile]


def worth_profiling(findings: Findings) -> list[Hashable]:
    """The columns of numbers or dates, less short scales with nothing like a code in them."""
    names = []
    for name, read in findings.types.items():
        contents = findings.contents[name]
        if read.kind in ("whole", "fraction", "date", "time", "stored"):
            is_scale = (
                read.kind == "whole"
                and not read.notation
                and len(contents.numbers) <= MAX_WHOLE_NUMBERS
            )
            if not is_scale or any(LIKE_A_CODE.fullmatch(spell(n)) for n in contents.numbers):
                names.append(name)
    return names


def profiles_of(frame: pd.DataFrame) -> Profiles:
    ordered = (
        (name, column)
        for name, column in frame.items()
        if column.dtype.kind in "iufmM" or pd.api.types.infer_dtype(column) == "time"
    )
    return {name: ColumnProfile.of(column.array) for name, column in ordered}


def joined(parts: Iterable[Profiles]) -> Profiles:
    whole: Profiles = {}
    for part in parts:
        for name, profile in part.items():
            whole[name] = whole[name].joined(profile) if name in whole else profile
    return whole
