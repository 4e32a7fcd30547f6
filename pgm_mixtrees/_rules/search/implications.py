"""The search for conditions that never meet, by counting all pairs of them at once."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from ..._data.columns import Kind
from ..implication import Condition, NeverTogether, implication
from ..lookup import Lookup
from ..rule import EXCEPTION_SHARE, is_significant
from ..variables import Sheet, Variable

MOST_LABELS = 12  # the commonest of a column, which get conditions
SHORT_SCALE = 6  # states; of a longer one, only 0 and a commonest value do
SPIKE_SHARE = 0.2  # of the rows, which that commonest value must hold
# A habit of a few rows is no rule. So two values must be expected together in this share of the
# rows, if their columns were independent.
LEAST_EXPECTED = 0.02
MOST_RULES = 100


def _conditions(variable: Variable, cells: np.ndarray) -> Iterator[Condition]:
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    is_short = len(variable.points) <= SHORT_SCALE or variable.column.kind is Kind.CODES
    if variable.unit is None or (is_short and not variable.is_cut):
        common = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])
    else:
        common = np.flatnonzero((values == 0) | (counts >= SPIKE_SHARE * len(cells)))
    texts = [variable.value_text(value) for value in values[common]]
    for i, text in zip(common, texts) if len(values) > 1 else ():
        if counts[i] > 2 and values[i] != variable.other and texts.count(text) == 1:
            yield Condition(variable, (float(values[i]),))
    if 0 < counts.sum() < len(cells):
        yield Condition(variable, ())


class _Consequences:
    """Which conditions are known to follow from which. Condition i ^ 1 is the opposite of i."""

    def __init__(self, conditions: list[Condition], may_be_empty: Collection[int]) -> None:
        columns = np.array([c.variable.index for c in conditions])
        has_values = np.array([bool(c.values) for c in conditions])
        is_plain = np.arange(len(conditions)) % 2 == 0
        is_pair = np.array([len(c.variable.points) == 2 for c in conditions]) & has_values
        pairs = np.arange(len(conditions)) // 2
        rivals = (columns[:, None] == columns) & (pairs[:, None] != pairs)
        rivals &= np.outer(has_values, has_values)
        # One value rules out the column's others, and of two values one is the other's opposite.
        self.within = rivals & (
            np.outer(is_plain, ~is_plain) | np.outer(~is_plain & is_pair, is_plain)
        )
        self.within |= np.eye(len(conditions), dtype=bool)
        self.follows = self.within.copy()
        self.passes_on = ~has_values | ~np.isin(columns, list(may_be_empty))

    def add(self, first: int, second: int) -> None:
        for a, b in (first, second), (second ^ 1, first ^ 1):
            before = (self.follows if self.passes_on[a] else self.within)[:, a]
            after = (self.follows if self.passes_on[b] else self.within)[b]
            self.follows[np.ix_(before, after)] = True


def _plain(condition: Condition) -> Condition:
    """In a column of two values, restate "not the one" as "the other"."""
    variable = condition.variable
    others = tuple(x for x in variable.points.tolist() if x not in condition.values)
    is_pair = len(variable.points) == 2 and not variable.is_cut and not variable.column.n_other
    is_other = is_pair and condition.is_negated and len(others) == 1
    return Condition(variable, others) if is_other else condition


def _awkwardness(rule: NeverTogether) -> tuple[bool, ...]:
    """A sort key by which to choose between an implication and its contrapositive."""
    first = rule.condition
    is_about_gap = not first.values and not first.variable.column.gap_state
    is_amount = first.variable.unit is not None and len(first.variable.points) > 2
    return is_about_gap, rule.kind != "does not apply", first.is_negated, is_amount


def _merged(rules: list[NeverTogether], sheet: Sheet) -> list[NeverTogether]:
    """Rules that differ only in a value that they rule out, or are about, become one."""
    for side in 1, 0:
        groups: dict[object, NeverTogether] = {}
        for rule in rules:
            sides = [rule.condition, rule.consequence]
            own = sides[side]
            can_grow = own.values and own.is_negated == bool(side)
            key: object = (sides[1 - side], own.variable) if can_grow else rule
            if key in groups:
                held = (groups[key].condition, groups[key].consequence)[side]
                sides[side] = own._replace(values=tuple(sorted({*held.values, *own.values})))
                if (both := implication(*sides)).check(sheet.values).holds(sheet.weights):
                    rule = both
                else:
                    key = rule
            groups[key] = rule
        rules = list(groups.values())
    return rules


def implications(sheet: Sheet, lookups: list[Lookup], tied: list[list[int]]) -> list[NeverTogether]:
    """Find implications, the strongest first, but none from lookups or among `tied` columns."""
    plain = [c for v in sheet.variables for c in _conditions(v, sheet.values[v.index])]
    conditions = [one for condition in plain for one in (condition, condition.opposite)]
    if not conditions:
        return []
    met = np.array([condition.met(sheet.values) for condition in conditions], np.float32)
    both, opposite = (met @ met.T).astype(np.float64), np.arange(len(met)) ^ 1
    sides = both + both[:, opposite]  # the rows that meet a condition, where the other is known
    expected = sides * sides.T / (total := (sides + sides[opposite]).clip(1))
    fewer, more = np.minimum(sides, sides.T), np.maximum(sides, sides.T)

    columns = np.array([condition.variable.index for condition in conditions])
    is_gap = np.array([not condition.values for condition in conditions])
    is_state = ~is_gap | [condition.variable.column.gap_state for condition in conditions]
    # Where gaps are to be filled, the one thing to say of them is that they do not apply.
    has_value = is_gap & (np.arange(len(met)) % 2 == 1)
    is_tried = (
        np.outer(is_state, is_state) | np.outer(~is_gap, has_value) | np.outer(has_value, ~is_gap)
    )
    are_tied = np.eye(len(sheet.variables), dtype=bool)
    for some in tied:
        are_tied[np.ix_(some, some)] = True
    of_values = np.outer(~is_gap, ~is_gap)
    is_tried &= (columns[:, None] != columns) & ~(are_tied[np.ix_(columns, columns)] & of_values)
    is_tried &= (both <= EXCEPTION_SHARE * more) & (
        ~of_values | (expected >= LEAST_EXPECTED * total)
    )
    is_tried &= both <= np.maximum(2 * EXCEPTION_SHARE * fewer, 1)  # lest the rarer side lose much
    first, second = np.nonzero(np.triu(is_tried))
    at = first, second
    is_found = is_significant(fewer[at], both[at], more[at] / total[at], len(met) ** 2 / 2)
    order = np.argsort(-(expected[at] - 3 * both[at])[is_found].round(), kind="stable")

    empty = {c.variable.index for c in conditions if not c.values and c.variable.column.gap_state}
    known, found = _Consequences(conditions, empty), list[NeverTogether]()
    for lookup in lookups:
        for a in np.flatnonzero(columns == lookup.source.index):
            for b in np.flatnonzero(
                (columns == lookup.target.index) & of_values[a] & (both[a] == 0)
            ):
                known.add(int(a), int(b) ^ 1)
    for a, b in zip(first[is_found][order], second[is_found][order]):
        if known.follows[a, b ^ 1] or len(found) == MOST_RULES:
            continue
        ways = (
            implication(_plain(conditions[i]), _plain(conditions[k ^ 1]))
            for i, k in ((a, b), (b, a))
        )
        for rule in sorted(ways, key=_awkwardness):
            if not _awkwardness(rule)[0] and rule.check(sheet.values).holds(sheet.weights):
                known.add(a, b ^ 1)
                found.append(rule)
                break
    return _merged(found, sheet)
