"""The search for lookups: with the rows sorted by a source, its targets seldom change."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..lookup import MOST_RANGES, Lookup
from ..rule import EXCEPTION_SHARE, passes_permutation_test
from ..variables import Sheet

KEY_PARTS = "year", "month", "day", "weekday", "hour"
LEAST_COVER = 0.8  # the share of the rows whose key must be in the table


def _candidates(lookup: Lookup, sheet: Sheet, impurity: np.ndarray) -> np.ndarray:
    """Columns that may follow from the source. `impurity` is P(two rows differ) in each."""
    keys = lookup.keys(sheet.values)
    order = np.argsort(keys, kind="stable")[: np.count_nonzero(~np.isnan(keys))]
    steps, is_same = np.diff(sheet.values[:, order], axis=1), np.diff(keys[order]) == 0
    found = np.zeros(len(steps), bool)
    tests = [(steps[:, is_same], 0), *[(steps, MOST_RANGES)] * lookup.may_have_ranges]
    for some, allowed in tests:
        pairs, changes = (~np.isnan(some)).sum(axis=1), (abs(some) > 0).sum(axis=1)
        is_steady = changes <= allowed + 4 * EXCEPTION_SHARE * len(order)
        found |= is_steady & (changes < 0.3 * impurity * pairs) & (pairs > len(order) / 20)
    found[lookup.source.index] = False
    return np.flatnonzero(found)


def _gini_impurity(cells: np.ndarray) -> float:
    counts = np.unique(cells[~np.isnan(cells)], return_counts=True)[1]
    return float(1 - ((counts / counts.sum()) ** 2).sum())


def _found(sheet: Sheet) -> Iterator[Lookup]:
    impurity, n_tried = np.array(list(map(_gini_impurity, sheet.values))), len(sheet.variables) ** 2
    for source in sheet.variables:
        for part in (*KEY_PARTS, None) if source.noun == "date" else (None,):
            for j in _candidates(Lookup(source, source, part), sheet, impurity):
                lookup = Lookup(source, sheet.variables[j], part).fitted(sheet)
                lows, highs, _ = lookup.table
                known = np.count_nonzero(~np.isnan(lookup.keys(sheet.values) + sheet.values[j]))
                spent = len(lows) + 2 * int((lows < highs).sum())
                covers = lookup.check(sheet.values).counts[0] >= LEAST_COVER * known
                if covers and passes_permutation_test(lookup, sheet, lookup.target, n_tried, spent):
                    yield lookup


def lookups(sheet: Sheet, equal: list[tuple[int, int]]) -> list[Lookup]:
    """Find lookups, the smallest first, but none implied by others or by `equal` columns."""
    gives, kept = np.eye(len(sheet.variables), dtype=bool), list[Lookup]()

    def add(source: int, target: int) -> None:
        gives[np.ix_(gives[:, source], gives[target])] = True

    def size(lookup: Lookup) -> tuple[int, ...]:
        return not lookup.part_name, lookup.table.shape[1], -len(set(lookup.table[2]))

    for a, b in equal:
        add(a, b)
        add(b, a)
    for lookup in sorted(_found(sheet), key=size):
        # A second set of ranges for a target is mostly an echo of the first, and would fight it.
        is_echo = lookup.has_ranges and any(other.target is lookup.target for other in kept)
        if not gives[lookup.source.index, lookup.target.index] and not is_echo:
            add(lookup.source.index, lookup.target.index)
            kept.append(lookup)
    return kept
