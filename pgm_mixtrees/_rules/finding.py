"""A table's rules: those that the user gives, or those that its rows show."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._wording import InputError, listed
from .calendar import Calendar
from .formula import Formula
from .implication import DoesNotApply
from .order import Order
from .parsing import parse
from .rule import EXCEPTION_SHARE, Rule
from .rulebook import Derivations, Entry, Rulebook
from .search.calendars import calendars
from .search.formulas import formulas
from .search.implications import implications
from .search.lookups import lookups
from .search.orders import orders
from .variables import Sheet

SEARCH_ROWS = 5000  # in which rules are sought; all rows then check them


def _without_repeats(sheet: Sheet) -> Sheet:
    """Drop duplicate rows, unless the table is so narrow that they may be equal by chance."""
    counts = (np.unique(cells, return_counts=True)[1] / sheet.n_rows for cells in sheet.values)
    entropy = -sum(shares @ np.log(shares) for shares in counts)
    is_repeat = pd.DataFrame(sheet.values.T).duplicated().to_numpy()
    is_wide = entropy > 3 * np.log(np.count_nonzero(~is_repeat)) + 3
    has_measurements = any(variable.is_cut for variable in sheet.variables)
    return sheet.take(np.flatnonzero(~is_repeat)) if is_wide and has_measurements else sheet


def _independent(found: list[Formula], sheet: Sheet) -> list[Formula]:
    """The first form of each formula, unless it follows from those before it."""
    kept: list[Formula] = []
    for formula in found:
        if not any(set(other.indices) == set(formula.indices) for other in kept):
            tried = [*kept, formula.fitted(sheet)]
            if len(Derivations(tried).by_column) == sum(not one.is_one_hot for one in tried):
                kept = tried
    return kept


def _as_orders(found: list[Formula]) -> list[Order]:
    """What formulas say of order: a total is at least its parts, and a copy is its original."""
    sums = [f for f in found if all(t.is_linear and t.coefficient >= 1 for t in f.right.terms)]
    copies = [f for f in sums if len(f.variables) == 2 and f.right.terms[0].coefficient == 1]
    return [Order(f.left, f.right) for f in sums] + [Order(f.right, f.left) for f in copies]


def _search(sheet: Sheet) -> list[Rule]:
    exact = _independent(formulas(sheet), sheet)
    pairs = [(f.indices[0], f.indices[1]) for f in exact if len(f.indices) == 2]
    tables = lookups(sheet, pairs)
    empty = {variable.index for variable in sheet.variables if variable.column.gap_state}
    ordered = orders(sheet, _as_orders(exact), empty)
    # Equal totals mostly have equal parts, but a part does not follow from its total.
    sums = [set(rule.indices) for rule in (*exact, *ordered)]
    tables = [lookup for lookup in tables if not any(set(lookup.indices) < one for one in sums)]
    by_key = [lookup for lookup in tables if not lookup.has_ranges and not lookup.part_name]
    conditions = implications(sheet, by_key, [rule.indices for rule in (*exact, *by_key, *ordered)])
    alike = [set(rule.indices) for rule in (*exact, *tables)]
    ordered = [order for order in ordered if set(order.indices) not in alike]
    conditions.sort(key=lambda rule: isinstance(rule, DoesNotApply))
    return [*exact, *tables, *ordered, *conditions, *calendars(sheet)]


def _is_idle(rule: Rule, derived: Collection[int]) -> bool:
    """Whether the rule is a calendar that forbids nothing, for a date that another rule derives."""
    return isinstance(rule, Calendar) and rule.allows_all and rule.variable.index in derived


def found_rules(sheet: Sheet) -> Rulebook:
    entries = []
    for rule in _search(_without_repeats(sheet.some(SEARCH_ROWS))):
        verdict = (rule := rule.fitted(sheet)).check(sheet.values)
        if verdict.holds(sheet.weights):
            entries.append(Entry(rule, *verdict.counts))
    derived = Rulebook(tuple(entries)).derivations.by_column
    return Rulebook(tuple(entry for entry in entries if not _is_idle(entry.rule, derived)))


def given_rules(texts: Sequence[str], sheet: Sheet, row_names: Any) -> Rulebook:
    """Parse the user's rules and check them on the rows, which errors name by `row_names`."""
    entries = []
    parsed = [(text, rule) for text in texts for rule in parse(text, sheet.variables)]
    for text, rule in parsed:
        verdict = (rule := rule.fitted(sheet)).check(sheet.values)
        rows, exceptions = verdict.counts
        if not rows:
            raise InputError(f"The rule {text!r} applies to no row. Correct it, or leave it out.")
        if not verdict.holds(sheet.weights):
            raise InputError(
                f"The rule {text!r} is broken by {exceptions:,} of the {rows:,} rows that it "
                f"applies to, and at most {EXCEPTION_SHARE:.1%} may break it. Correct the rule, or "
                f"the rows with the index {listed(row_names[verdict.broken].tolist(), 5)}."
            )
        entries.append(Entry(rule, rows, exceptions))
    return Rulebook(tuple(entries))
