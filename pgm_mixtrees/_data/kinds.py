"""What a column is. Every table that is fitted on goes through this decision, and no other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .columns import KINDS_OF_TIME, REPEATED, Kind, Tally
from .sorted_values import FEWEST_ORDINARY, SortedValues

MAX_WHOLE_NUMBERS = 20  # distinct ones, in a column that keeps them as its states
FEWEST_HIDDEN = 10  # values that occur once, from which on a model keeps none of them
IDENTIFIER_SHARE = 0.9  # of the cells that have a value
IDENTIFIER_ROWS = 50  # from which a label for nearly every row is one, whatever the rows weigh
# Customers come back. So where there are so many of them, labels of up to so many rows count too.
FEWEST_RETURNING, MOST_VISITS = 30, 3
# Codes such as postcodes: nearly all recur, and they leave most numbers in their range unused.
RECURRING_SHARE, USED_SHARE = 0.8, 0.2
# A class's proportion changes direction if it moves back by so many standard errors,
# and by this factor.
TURN_ERRORS, TURN_FACTOR = 3.0, 1.5
MOST_CLASSES = 5  # the commonest ones, whose proportions are followed along a column


class ColumnOptions(NamedTuple):
    """What the user asks for one column."""

    as_labels: bool = False
    bins: int | Sequence[Any] | None = None  # a count, or the inner edges
    must_bin: bool = False  # even if it is a short scale
    smooth: bool = False
    supervised: bool = False  # whether there is a class, by which to choose the bins
    n_columns: int = 1  # in the table


def is_short(tally: Tally) -> bool:
    """Whether a column of numbers or times has few enough values to make each one a state."""
    if tally.distinct > MAX_WHOLE_NUMBERS:
        return False
    if tally.n_single < FEWEST_HIDDEN:
        return True
    # The points of a rating from 0 to 20 identify no row, however few rows there are.
    is_whole = tally.numeric and not tally.has_fractions
    return is_whole and all(abs(value) <= MAX_WHOLE_NUMBERS for value in tally.values.tolist())


def _turns(counts: np.ndarray, totals: np.ndarray) -> int:
    """How often the proportions counts / totals clearly turn from rising to falling, or back."""
    shares, errors = counts / totals, TURN_ERRORS / 2 * np.sqrt(counts + 1) / totals
    lows, highs = shares - errors, np.maximum(shares + errors, TURN_FACTOR * shares)
    moves, direction, floor, ceiling = 0, 0, np.inf, -np.inf
    for low, high in zip(lows.tolist(), highs.tolist()):
        rises, falls = direction <= 0 and low > floor, direction >= 0 and high < ceiling
        if rises or falls:
            moves, direction, floor, ceiling = moves + 1, 1 if rises else -1, high, low
        floor, ceiling = min(floor, high), max(ceiling, low)
    return max(moves - 1, 0)


def _of_few_whole_numbers(values: SortedValues) -> Kind:
    """Tell a count or a rating scale from codes, which have no order.

    They are codes if they are scattered, or if a class's frequency zigzags along them.
    """
    if len(values) < FEWEST_ORDINARY:
        return Kind.LABELS
    gaps = np.diff(values.positions).clip(max=2.0**62).astype(np.int64)
    is_scattered = np.median(gaps) / 2 > np.gcd.reduce(gaps)
    # A count may well be U-shaped in a class.
    is_count = values.positions[0] == 0
    classes = np.argsort(-values.counts.sum(axis=0), kind="stable")[:MOST_CLASSES]
    in_classes = max(_turns(values.counts[:, c], values.weights) for c in classes)
    if is_scattered or in_classes > is_count:
        return Kind.CODES
    return Kind.COUNT if is_count else Kind.SCALE


def _are_many_codes(values: SortedValues) -> bool:
    """Whether whole numbers are like postcodes: of about one length, recurring, and far apart."""
    low, high = values.positions[[0, -1]].tolist()
    if not 100 <= low < high < min(100 * low, 2.0**62) or values.recurs.mean() < RECURRING_SHARE:
        return False
    step = np.gcd.reduce(np.diff(values.positions).astype(np.int64))
    return bool(step == 1 and len(values) < USED_SHARE * (high - low))


def _is_identifier(tally: Tally) -> bool:
    if tally.rows >= IDENTIFIER_ROWS and tally.distinct >= IDENTIFIER_SHARE * tally.rows:
        return True
    is_returning = (tally.rows_of >= REPEATED) & (tally.counts.sum(axis=1) <= MOST_VISITS)
    returning = tally.rows_of[is_returning].sum() * (is_returning.sum() >= FEWEST_RETURNING)
    n_single = tally.n_single
    return n_single >= FEWEST_HIDDEN and n_single + returning >= IDENTIFIER_SHARE * tally.rows


def kind_of(tally: Tally, values: SortedValues | None, options: ColumnOptions) -> Kind:
    """Decide a column's kind. `values` is None unless it holds numbers or times."""
    if options.as_labels or tally.dtype == "category":
        return Kind.LABELS
    if tally.dtype == "ordered":
        return Kind.SCALE
    if values is None:
        return Kind.IDENTIFIER if _is_identifier(tally) else Kind.LABELS
    if not tally.numeric:
        return KINDS_OF_TIME[values.unit.noun]
    if tally.has_fractions:
        return Kind.MEASUREMENT
    if is_short(tally) and not options.must_bin:
        return _of_few_whole_numbers(values.take(~values.is_wild))
    return Kind.CODES if _are_many_codes(values.take(~values.is_wild)) else Kind.MEASUREMENT
