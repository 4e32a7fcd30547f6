"""From the values of a column to its states: labels, bins, or fine states."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._limits import MAX_STATES
from .._wording import DROP_IT, InputError, Option, listed
from . import binning
from .columns import OTHER, REPEATED, Column, Kind, Tally, plain, sorted_labels
from .kinds import FEWEST_HIDDEN, ColumnOptions, is_short, kind_of
from .sorted_values import SortedValues
from .spreading import scale_of
from .units import Unit

DEFAULT_BINS = 5


def _given_cuts(name: Hashable, unit: Unit, edges: Sequence[Any]) -> list[float]:
    cuts = [unit.position(edge) for edge in edges if edge not in (-np.inf, np.inf)]
    if np.isnan(cuts).any() or (np.diff(cuts) <= 0).any() or len(cuts) >= MAX_STATES:
        raise InputError(
            "The edges that ",
            Option("n_bins"),
            f" gives for {name!r} must be {unit.noun}s in rising order, fewer than {MAX_STATES:,}; "
            f"got {listed(edges)}.",
        )
    return cuts


def _bin_cuts(name: Hashable, values: SortedValues, options: ColumnOptions) -> list[float]:
    bins = options.bins
    if bins is None and options.supervised:
        return values.cuts_before(binning.by_class(values.counts))
    if bins is None or isinstance(bins, int):
        return values.cuts_before(binning.by_quantiles(values.weights, bins or DEFAULT_BINS))
    return _given_cuts(name, values.unit, bins)


def _fine_cuts(values: SortedValues, bin_cuts: list[float], options: ColumnOptions) -> list[float]:
    starts = set(binning.by_normal_scores(values.weights, options.n_columns))
    if options.supervised:  # no state should straddle a change of class
        starts.update(binning.by_class(values.counts))
    starts -= set(np.searchsorted(values.positions, bin_cuts, "right").tolist())  # a bin ends there
    # An extreme that one row holds is never drawn, so it needs no state.
    starts -= {start for start, end in ((1, 0), (len(values) - 1, -1)) if not values.recurs[end]}
    return values.cuts_before(sorted(starts))


def _cuts_around_outliers(values: SortedValues, wild: SortedValues) -> list[float]:
    """The bin edges that give each recurring outlier a state of its own."""
    positions = np.sort(np.r_[values.positions[[0, -1]], wild.positions]).tolist()
    pairs = zip(positions, positions[1:])
    return [values.unit.cut(a, b) for a, b in pairs if a in wild.positions or b in wild.positions]


def _intervals(unit: Unit, cuts: list[float], kind: Kind) -> Column:
    ends = ["-inf", *map(unit.text, cuts), "inf"]
    labels = [f"({a}, {b}{')' if b == 'inf' else ']'}" for a, b in zip(ends, ends[1:])]
    return Column(tuple(labels), unit.dtype, tuple(cuts), kind=kind)


def _cut_column(name: Hashable, values: SortedValues, kind: Kind, options: ColumnOptions) -> Column:
    is_code = values.is_wild & values.recurs
    wild = values.take(is_code)
    values = values.take(~is_code).folded_into(~values.is_wild[~is_code])
    if kind is Kind.CODES:  # a number between two codes is none
        values = values.folded_into(values.recurs)
    bin_cuts, around_wild = _bin_cuts(name, values, options), _cuts_around_outliers(values, wild)
    bin_cuts = sorted(bin_cuts + around_wild) if options.bins is None else bin_cuts
    bins = _intervals(values.unit, bin_cuts, kind)
    if not options.smooth:
        return replace(bins, scale=scale_of(values, wild, np.array(bin_cuts)))
    more = [*around_wild, *_fine_cuts(values, bin_cuts, options)][: MAX_STATES - len(bin_cuts) - 2]
    cuts = sorted({*bin_cuts, *more})
    fine, scale = _intervals(values.unit, cuts, kind), scale_of(values, wild, np.array(cuts))
    return replace(fine, scale=scale, smooth=len(fine.labels) > 2).with_bins(bins)


def label_column(name: Hashable, tally: Tally) -> Column:
    """A state for each value."""
    declared = tally.dtype in ("category", "ordered")
    if tally.distinct > MAX_STATES:
        unused = "Remove its unused categories, merge" if declared else "Merge"
        raise InputError(
            f"Column {name!r} has {tally.distinct:,} distinct values, past the limit of "
            f"{MAX_STATES:,} states in a column. {unused} its rare values, bin it, or ",
            DROP_IT,
            ".",
        )
    if declared:
        return Column(tuple(tally.values), tally.dtype)
    labels = dict.fromkeys(map(plain, tally.values.tolist()))
    return Column(tuple(sorted_labels(list(labels))), tally.dtype)


def _recurring_labels(name: Hashable, tally: Tally) -> Column:
    """A state for each label that recurs, and one for all the others."""
    values = tally.values[tally.rows_of >= REPEATED]
    column = label_column(name, replace(tally, values=values, distinct=len(values) + 1))
    labels = (*(label for label in column.labels if label != OTHER), OTHER)
    return replace(column, labels=labels, n_other=tally.n_single)


def infer_column(name: Hashable, tally: Tally, options: ColumnOptions) -> Column | None:
    """The states of a column. None means an identifier."""
    declared = options.as_labels or tally.dtype in ("category", "ordered")
    if options.must_bin and (declared or tally.unit is None):
        raise InputError(
            Option("n_bins"),
            f" names {name!r}, which holds labels or categories. Only numbers and times have bins.",
        )
    unit = None if declared or not tally.distinct else tally.unit
    values = SortedValues.of(tally, unit) if unit else None
    kind = kind_of(tally, values, options)
    if kind is Kind.IDENTIFIER:
        return None
    if values is None and not declared and tally.n_single >= FEWEST_HIDDEN:
        return _recurring_labels(name, tally)
    if values is None:
        column = replace(label_column(name, tally), kind=kind, nominal=options.as_labels)
    elif kind is Kind.MEASUREMENT or options.must_bin or not is_short(tally):
        if is_short(tally):  # a table this small keeps its numbers exactly
            values = replace(values, recurs=values.recurs | ~values.is_wild)
        return _cut_column(name, values, kind, options)
    else:
        wild = tuple(values.positions[values.is_wild].tolist())
        column = replace(label_column(name, tally), kind=kind, wild=wild)
    has_order = values is not None or kind is Kind.SCALE
    return replace(column, smooth=options.smooth and has_order and len(column.labels) > 2)
