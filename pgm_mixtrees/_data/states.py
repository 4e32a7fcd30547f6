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
from .kinds import FEWEST_HIDDEN, Treatment, is_short, kind_of
from .line import Line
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


def _bin_cuts(name: Hashable, line: Line, treatment: Treatment) -> list[float]:
    bins = treatment.bins
    if bins is None and treatment.supervised:
        return line.cuts_before(binning.by_class(line.counts))
    if bins is None or isinstance(bins, int):
        return line.cuts_before(binning.by_quantiles(line.weights, bins or DEFAULT_BINS))
    return _given_cuts(name, line.unit, bins)


def _fine_cuts(line: Line, bin_cuts: list[float], treatment: Treatment) -> list[float]:
    starts = set(binning.by_normal_scores(line.weights, treatment.n_columns))
    if treatment.supervised:  # no state should straddle a change of class
        starts.update(binning.by_class(line.counts))
    starts -= set(np.searchsorted(line.positions, bin_cuts, "right").tolist())  # a bin ends there
    # An extreme that one row holds is never drawn, so it needs no state.
    starts -= {start for start, end in ((1, 0), (len(line) - 1, -1)) if not line.recurs[end]}
    return line.cuts_before(sorted(starts))


def _cuts_round_wild(line: Line, wild: Line) -> list[float]:
    """The bin edges that give each recurring outlier a state of its own."""
    positions = np.sort(np.r_[line.positions[[0, -1]], wild.positions]).tolist()
    pairs = zip(positions, positions[1:])
    return [line.unit.cut(a, b) for a, b in pairs if a in wild.positions or b in wild.positions]


def _intervals(unit: Unit, cuts: list[float], kind: Kind) -> Column:
    ends = ["-inf", *map(unit.text, cuts), "inf"]
    labels = [f"({a}, {b}{')' if b == 'inf' else ']'}" for a, b in zip(ends, ends[1:])]
    return Column(tuple(labels), unit.dtype, tuple(cuts), kind=kind)


def _cut_column(name: Hashable, line: Line, kind: Kind, treatment: Treatment) -> Column:
    is_code = line.is_wild & line.recurs
    wild, line = line.take(is_code), line.take(~is_code).folded_into(~line.is_wild[~is_code])
    if kind is Kind.CODES:  # a number between two codes is none
        line = line.folded_into(line.recurs)
    bin_cuts, round_wild = _bin_cuts(name, line, treatment), _cuts_round_wild(line, wild)
    bin_cuts = sorted(bin_cuts + round_wild) if treatment.bins is None else bin_cuts
    bins = _intervals(line.unit, bin_cuts, kind)
    if not treatment.smooth:
        return replace(bins, scale=scale_of(line, wild, np.array(bin_cuts)))
    more = [*round_wild, *_fine_cuts(line, bin_cuts, treatment)][: MAX_STATES - len(bin_cuts) - 2]
    cuts = sorted({*bin_cuts, *more})
    fine = replace(_intervals(line.unit, cuts, kind), scale=scale_of(line, wild, np.array(cuts)))
    return replace(fine, smooth=len(fine.labels) > 2).with_bins(bins)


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


def infer_column(name: Hashable, tally: Tally, treatment: Treatment) -> Column | None:
    """The states of a column. None means an identifier."""
    declared = treatment.as_labels or tally.dtype in ("category", "ordered")
    if treatment.must_bin and (declared or tally.unit is None):
        raise InputError(
            Option("n_bins"),
            f" names {name!r}, which holds labels or categories. Only numbers and times have bins.",
        )
    line = Line.of(tally, tally.unit) if not declared and tally.distinct and tally.unit else None
    kind = kind_of(tally, line, treatment)
    if kind is Kind.IDENTIFIER:
        return None
    if line is None and not declared and tally.n_single >= FEWEST_HIDDEN:
        return _recurring_labels(name, tally)
    if line is None:
        column = replace(label_column(name, tally), kind=kind, nominal=treatment.as_labels)
    elif kind is Kind.MEASUREMENT or treatment.must_bin or not is_short(tally):
        if is_short(tally):  # a small lesson keeps its numbers
            line = replace(line, recurs=line.recurs | ~line.is_wild)
        return _cut_column(name, line, kind, treatment)
    else:
        wild = tuple(line.positions[line.is_wild].tolist())
        column = replace(label_column(name, tally), kind=kind, wild=wild)
    has_order = line is not None or kind is Kind.SCALE
    return replace(column, smooth=treatment.smooth and has_order and len(column.labels) > 2)
