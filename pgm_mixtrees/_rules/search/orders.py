"""The search for orders: between two columns, and between a total and its parts."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ..order import Order
from ..rule import EXCEPTION_SHARE, passes_permutation_test
from ..sums import Sum
from ..variables import Sheet, Variable

# Two columns are on one scale if, paired at random, this share of the rows would be out of order.
LEAST_OVERLAP = 0.02
LEAST_GAIN = 0.1  # the share of the difference's variance that another part must explain


def _overlap(greater: np.ndarray, lesser: np.ndarray) -> float:
    known = ~np.isnan(greater + lesser)
    return float(np.searchsorted(np.sort(greater[known]), lesser[known]).mean() / known.sum())


def _with_parts(total: Variable, parts: list[Variable], sheet: Sheet, n_tried: int) -> Order | None:
    """The sum that comes nearest to a total from below, if it has several parts."""
    chosen: list[Variable] = []
    order, rest = None, sheet.values[total.index]
    while True:
        gains = {}
        for part in (part for part in parts if part not in chosen):
            left = rest - sheet.values[part.index]
            kept = left >= -1e-9 * abs(rest)
            if kept.sum() >= max((1 - EXCEPTION_SHARE) * (~np.isnan(left)).sum(), 2):
                gains[part] = np.nan_to_num(1 - left[kept].var() / rest[kept].var())
        best = max(gains, key=gains.__getitem__, default=None)
        if best is None or gains[best] < LEAST_GAIN:
            break
        longer = Order(Sum.plain(total), Sum.plain(*sorted([*chosen, best], key=lambda v: v.index)))
        if not passes_permutation_test(longer, sheet, best, n_tried):
            break
        order, rest, chosen = longer, rest - sheet.values[best.index], [*chosen, best]
    return order if len(chosen) > 1 else None


@np.errstate(all="ignore")
def orders(sheet: Sheet, formulas: Collection[Order], may_be_empty: set[int]) -> list[Order]:
    """Find orders, the tightest first, but none that follows from the others by transitivity.

    `formulas` say which sums are known to be exact. An order does not follow by way of a column
    that `may_be_empty`.
    """
    amounts = [v for v in sheet.variables if v.unit and len(v.points) > 2]
    cells, found = sheet.values[[v.index for v in amounts]], []
    known = (~np.isnan(cells)).astype(np.float32)
    rows, n_tried = known @ known.T, len(amounts) ** 2
    is_part = {v: v.bounds[0] >= 0 and v.noun != "date" for v in amounts}
    totals = {formula.greater.variables[0] for formula in formulas}
    for a, greater in enumerate(amounts):
        is_below = (cells > cells[a]).sum(axis=1) <= EXCEPTION_SHARE * rows[a]
        below = [b for b in np.flatnonzero(is_below & (rows[a] > 0)) if b != a]
        below = [b for b in below if amounts[b].noun == greater.noun]
        for b in below:
            order = Order(Sum.plain(greater), Sum.plain(amounts[b]))
            if _overlap(cells[a], cells[b]) >= LEAST_OVERLAP:
                found += [order] * passes_permutation_test(order, sheet, greater, n_tried)
        parts = [amounts[b] for b in below if is_part[amounts[b]]]
        if greater not in totals and (total := _with_parts(greater, parts, sheet, n_tried)):
            found.append(total)
    found.sort(key=lambda order: order.looseness(sheet.values))

    def follows(order: Order, others: list[Order]) -> bool:
        (top, bottom), reached = order.variables, set[Variable]()
        pending = [top]
        while pending:
            above = pending.pop()
            for other in (other for other in others if other.variables[0] is above):
                parts = other.lesser.variables
                new = {
                    p for p in parts if all(is_part.get(q) for q in parts if q is not p)
                } - reached
                if len(parts) == 1 or not any(part.index in may_be_empty for part in parts):
                    reached |= new
                    pending += [part for part in new if part.index not in may_be_empty]
        return bottom in reached

    for order in found[::-1]:
        others = [*formulas, *(other for other in found if other is not order)]
        if len(order.variables) == 2 and follows(order, others):
            found.remove(order)
    return found
