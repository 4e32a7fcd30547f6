"""Lookup: the value of one column gives that of another."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._data.columns import REPEATED, Kind
from .parts import PARTS
from .rule import EXCEPTION_SHARE, Rule, Verdict
from .variables import Sheet, Variable

MOST_RANGES = 30  # of a number, in a lookup such as that from an age to its group
MOSTLY_GIVEN = 0.2  # the share of a label's rows that may be exceptions
RANGE_ROWS = 3  # in a range; fewer are exceptions within another


class _Entries(NamedTuple):
    keys: np.ndarray
    results: np.ndarray  # the commonest for each key
    rows: np.ndarray  # that have both

    @classmethod
    def of(cls, keys: np.ndarray, results: np.ndarray) -> _Entries:
        pairs, rows = np.unique(keys + 1j * results, return_counts=True)
        order = np.lexsort((-rows, pairs.real))
        best = order[np.unique(pairs.real[order], return_index=True)[1]]
        return cls(pairs.real[best], pairs.imag[best], rows[best])

    def take(self, kept: np.ndarray) -> _Entries:
        return _Entries(*(part[kept] for part in self))

    @property
    def runs(self) -> np.ndarray:
        """The number of each key's run of equal results."""
        return np.cumsum(np.diff(self.results, prepend=np.nan) != 0) - 1


@dataclass(frozen=True, eq=False)
class Lookup(Rule):
    source: Variable
    target: Variable
    part_name: str | None = None  # of the source, if that is a date
    # (3, entries): the least and the greatest key of each entry, and its result.
    table: np.ndarray = field(default_factory=lambda: np.zeros((3, 0)))
    exempt: tuple[
        float, ...
    ] = ()  # rare labels of the target, which the rule would make impossible

    kind = "lookup"
    learned_fields = "table", "exempt"

    @property
    def text(self) -> str:
        source = f"{self.part_name}({self.source.text})" if self.part_name else self.source.text
        return f"{source} gives {self.target.text}"

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.source, self.target

    @property
    def may_have_ranges(self) -> bool:
        return (
            self.source.is_cut and not self.part_name and self.source.column.kind is not Kind.CODES
        )

    @property
    def has_ranges(self) -> bool:
        return bool((self.table[0] < self.table[1]).any())

    def keys(self, values: np.ndarray) -> np.ndarray:
        cells = values[self.source.index]
        if self.part_name:
            return PARTS[self.part_name].of(cells)
        return np.where(cells == self.source.other, np.nan, cells)

    def _results(self, values: np.ndarray) -> np.ndarray:
        """Look up each row's target. It is NaN for an unlisted key, or an exempt target label."""
        keys, (lows, highs, results) = self.keys(values), self.table
        places = np.searchsorted(highs, keys)
        is_known = np.append(lows, np.nan)[places] <= keys
        is_known &= ~np.isin(values[self.target.index], [*self.exempt, self.target.other])
        return np.where(is_known, np.append(results, np.nan)[places], np.nan)

    def check(self, values: np.ndarray) -> Verdict:
        results, cells = self._results(values), values[self.target.index]
        applies = ~np.isnan(results + cells)
        return Verdict(applies, applies & (results != cells))

    def _ranges(self, entries: _Entries) -> np.ndarray | None:
        """The lookup table as ranges of the source, or None unless its result changes seldom."""
        entries = entries.take(np.bincount(entries.runs, entries.rows)[entries.runs] >= RANGE_ROWS)
        changes, unit = np.flatnonzero(np.diff(entries.results)), self.source.unit
        if unit is None or not 0 < len(changes) < min(MOST_RANGES, len(entries.keys) / 3):
            return None
        keys = (entries.keys * self.source.size).tolist()
        cuts = np.array([unit.cut(keys[i], keys[i + 1]) for i in changes]) / self.source.size
        return np.array([[-np.inf, *cuts], [*cuts, np.inf], entries.results[[*changes, -1]]])

    def fitted(self, sheet: Sheet) -> Lookup:
        keys, cells = self.keys(sheet.values), sheet.values[self.target.index]
        known = ~np.isnan(keys + cells) & (cells != self.target.other)
        entries = _Entries.of(keys[known], cells[known])
        table = self._ranges(entries) if self.may_have_ranges else None
        if table is None:
            if self.source.is_cut or self.target.is_cut:  # no value that only one row holds
                entries = entries.take(entries.rows >= REPEATED)
            table = np.array([entries.keys, entries.keys, entries.results])
        strict = replace(self, table=table, exempt=())
        labels, places = np.unique(cells[known], return_inverse=True)
        broken = np.bincount(places, strict.check(sheet.values).broken[known])
        is_exempt = broken > MOSTLY_GIVEN * np.bincount(places)
        is_rare = (
            not self.target.is_cut and broken[is_exempt].sum() <= EXCEPTION_SHARE * known.sum()
        )
        return replace(strict, exempt=tuple(labels[is_exempt].tolist())) if is_rare else strict

    def is_unlisted(self, values: np.ndarray) -> np.ndarray:
        """Whether a row has both cells, but the table says nothing of them."""
        return (
            ~np.isnan(self.keys(values) + values[self.target.index]) & ~self.check(values).applies
        )

    @property
    def derivable(self) -> tuple[int, ...]:
        return (self.target.index,)

    def solve(self, values: np.ndarray, j: int, rng: np.random.Generator | None) -> np.ndarray:
        if j == self.target.index:
            return self._results(values)
        (lows, highs, results), keys = self.table, self.keys(values)
        found, cells = np.full(len(keys), np.nan), values[self.target.index]
        for result in np.intersect1d(results, cells) if self.source.unit else ():
            rows, own = np.flatnonzero(cells == result), results == result
            inside = np.where(lows < highs, self.source.step, 0.0)  # a cut ends the range below
            tried = keys[rows, None].clip((lows + inside)[own], highs[own])
            found[rows] = tried[np.arange(len(rows)), abs(tried - keys[rows, None]).argmin(axis=1)]
        if self.part_name:
            return PARTS[self.part_name].moved(values[j], found)
        return self.source.rounded(found)
