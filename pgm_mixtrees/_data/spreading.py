"""Estimating the distribution within each bin, without disclosing a value that only one row has.

Numbers that recur become point masses. The others are put in small groups, and each group becomes
uniform between two points that are no row's value, on the grids that its numbers lie on.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import binning
from .grids import Precision
from .pieces import Pieces
from .scales import EMPTY_SHARE, Scale
from .sorted_values import SortedValues

MOST_POINTS = 2048  # numbers that are kept as they are; the rarest of any more are spread too
MOST_GROUPS, GROUP_SIZE = 128, 3  # of the spread numbers; states may cut a group smaller
# With CROWD single values within CROWD_STEPS of the grid, a tie of up to CROWD rows is chance.
CROWD, CROWD_STEPS = 3, 10
WIDE_GAP = 5.0  # times the width of the groups on either side: such a gap stays empty


class _Bounded(NamedTuple):
    """Pieces, and bounds on the values of each."""

    pieces: Pieces
    lows: np.ndarray
    highs: np.ndarray


def _round_size(widths: np.ndarray) -> np.ndarray:
    """The greatest power of ten within each width."""
    return 10.0 ** np.floor(np.log10(widths.clip(1e-300, 1e300)))


def _group_starts(numbers: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The first number of each group. Groups are smallest in the tails, where gaps are widest."""
    n_groups = min(MOST_GROUPS, len(numbers) // GROUP_SIZE)
    by_rank = np.rint(binning.stretched_levels(n_groups) * len(numbers) / GROUP_SIZE) * GROUP_SIZE
    by_state = np.flatnonzero(np.diff(states, prepend=-1))
    bounds = np.append(by_state, len(numbers))
    nearest = abs(by_rank[:, None] - bounds).min(axis=1)
    halves = numbers / 2  # whose differences cannot overflow
    inner = np.arange(GROUP_SIZE + 1, len(numbers) - GROUP_SIZE)
    sides = (
        halves[inner - 1] - halves[inner - 1 - GROUP_SIZE],
        halves[inner + GROUP_SIZE] - halves[inner],
    )
    by_gap = inner[(halves[inner] - halves[inner - 1]) / WIDE_GAP > np.maximum(*sides)]
    starts = np.r_[by_state, by_rank[nearest >= GROUP_SIZE], by_gap[:MOST_GROUPS]]
    return np.unique(starts).astype(int)


def _group_bounds(
    numbers: np.ndarray, firsts: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Choose round bounds for each group. `lowest` and `highest` are the limits of its state.

    Neighbours meet near the middle of the gap between them, unless that gap is unusually wide.
    """
    if len(numbers) == 1:
        return lowest, highest
    lasts = np.append(firsts[1:], len(numbers)) - 1
    below, above = numbers[lasts[:-1]] / 2, numbers[firsts[1:]] / 2
    sizes = _round_size(above - below)
    meetings = np.rint((below + above) / sizes) * sizes
    # Where a state ends, its cut is the meeting point.
    is_inner = lowest[1:] == lowest[:-1]
    lowest = np.r_[lowest[0], np.where(is_inner, meetings, lowest[1:])]
    highest = np.r_[np.where(is_inner, meetings, highest[:-1]), highest[-1]]

    gaps = np.pad(np.diff(numbers), GROUP_SIZE, "symmetric")
    windows = sliding_window_view(gaps, 2 * GROUP_SIZE)

    def margins(ends: np.ndarray) -> np.ndarray:
        """A few usual gaps; and for a number that stands alone, as far as its neighbour."""
        alone = np.minimum(gaps[ends + GROUP_SIZE - 1], gaps[ends + GROUP_SIZE])
        return np.maximum(GROUP_SIZE * np.median(windows[ends], axis=1), alone)

    below, above = margins(firsts), margins(lasts)
    lows = np.floor((numbers[firsts] - below) / _round_size(below)) * _round_size(below)
    highs = np.ceil((numbers[lasts] + above) / _round_size(above)) * _round_size(above)
    return np.fmax(lows, lowest), np.fmin(highs, highest)


def _on_grids(
    states: np.ndarray, weights: np.ndarray, grids: np.ndarray, bounds: np.ndarray, decimals: int
) -> Pieces:
    """Pieces that hold the points of their grids above `bounds[0]` and up to `bounds[1]`."""
    origins, steps = grids.T
    nearest = np.rint((bounds - origins) / steps)
    starts, ends = nearest + ((origins + nearest * steps).round(decimals) <= bounds) - 0.5
    return Pieces(states, weights, origins, steps, starts, np.maximum(ends, starts + 1), decimals)


def _spread(
    values: SortedValues,
    members: np.ndarray,
    precision: Precision,
    cuts: np.ndarray,
    limits: np.ndarray,
) -> _Bounded:
    """A piece for each group and grid. `members` gives each value's grid."""
    states, n_grids = np.searchsorted(cuts, values.positions), len(precision.grids)
    firsts = _group_starts(values.positions, states)
    ends = np.r_[limits[0], cuts.clip(*limits), limits[1]]
    lowest, highest = ends[states[firsts]], ends[states[firsts] + 1]
    with np.errstate(over="ignore", invalid="ignore"):
        bounds = np.array(_group_bounds(values.positions, firsts, lowest, highest))
    groups = np.searchsorted(firsts, np.arange(len(values)), "right") - 1
    weights = np.bincount(groups * n_grids + members, values.weights)
    groups, grids = np.divmod(np.flatnonzero(weights), n_grids)
    states, weights, bounds = states[firsts[groups]], weights[weights > 0], bounds[:, groups]
    if precision.decimals is None:
        zeros = np.zeros(len(states))
        return _Bounded(Pieces(states, weights, zeros, zeros, bounds[0], bounds[1], None), *bounds)
    on_grids = np.array(precision.grids)[grids]
    return _Bounded(_on_grids(states, weights, on_grids, bounds, precision.decimals), *bounds)


def _placeholders(
    values: SortedValues, cuts: np.ndarray, empty: np.ndarray, precision: Precision
) -> np.ndarray:
    """A value for each empty state, as between a user's edges: at its edge nearer the data."""
    (origin, step), decimals = precision.usual, precision.decimals
    lows, highs = np.append(-np.inf, cuts)[empty], np.append(cuts, np.inf)[empty]
    just_above = np.maximum(lows + step, np.nextafter(lows, np.inf))
    edges = np.where(lows >= values.positions[0], np.minimum(just_above, highs), highs)
    if not step:
        return edges
    on_grid = origin + np.floor((edges - origin) / step) * step
    on_grid = on_grid.round(decimals or 0)
    return np.where(np.searchsorted(cuts, on_grid) == empty, on_grid, edges)


def _are_point_masses(values: SortedValues, step: float) -> np.ndarray:
    """Whether each value recurs by more than chance, and is among the commonest that do."""
    singles, recurring = values.positions[~values.recurs], np.flatnonzero(values.recurs)
    about = values.positions[recurring] + np.array([[-CROWD_STEPS], [CROWD_STEPS]]) * step
    first, last = np.searchsorted(singles, about)
    recurring = recurring[(last - first < CROWD) | (values.weights[recurring] > CROWD)]
    is_kept = np.zeros(len(values), bool)
    is_kept[recurring[np.argsort(-values.weights[recurring], kind="stable")[:MOST_POINTS]]] = True
    is_kept[[0, -1]] = values.recurs[[0, -1]]  # so that the range stays whole
    return is_kept


def _span(values: SortedValues) -> tuple[float, float]:
    """The range of the values. An extreme that only one row has is rounded outward, to hide it."""
    ends = values.positions[[0, -1]]
    low, high = np.where(values.recurs[[0, -1]], ends, values.unit.around(*ends.tolist())).tolist()
    return low, high


def _without_extremes(values: SortedValues, is_point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each extreme that is not kept exactly. Return the values kept, and the new limits."""
    is_kept, limits = np.ones(len(values), bool), values.positions[[0, -1]]
    for end, start in (0, 1), (-1, len(values) - 1):
        if not is_point[end]:
            is_kept[end], limits[end] = False, values.cuts_before([start])[0]
    return is_kept, limits


def scale_of(values: SortedValues, wild: SortedValues, cuts: np.ndarray) -> Scale:
    """Build a scale from a column's ordinary values, its recurring outliers and its bin edges."""
    unit = values.unit
    is_narrow = str(unit.dtype).lower().startswith(("float32", "float16", "float["))
    precision = Precision.of(values.positions, 6e-8 if is_narrow else 1e-12)
    # Rounding must not move a narrow float across an edge.
    stays = np.searchsorted(cuts, precision.numbers) == np.searchsorted(cuts, values.positions)
    values = replace(values, positions=np.where(stays, precision.numbers, values.positions))
    span, is_point = _span(values), _are_point_masses(values, precision.usual.step)
    is_kept, limits = _without_extremes(values, is_point)
    values = values.folded_into(is_kept)
    is_point, members = is_point[is_kept], precision.members[is_kept]

    points = np.r_[values.positions[is_point], wild.positions]
    weights = np.r_[values.weights[is_point], wild.weights]
    held = np.searchsorted(cuts, np.r_[values.positions, wild.positions])
    empty = np.flatnonzero(np.bincount(held, minlength=len(cuts) + 1) == 0)
    points = np.r_[points, _placeholders(values, cuts, empty, precision)]
    weights = np.r_[weights, np.full(len(empty), EMPTY_SHARE * values.weights.sum() / 2)]
    states = np.array(np.searchsorted(cuts, points))
    kept = Pieces.of_points(states, weights, points, precision.usual.step)
    parts = [_Bounded(kept, points, points)]
    if not is_point.all():
        parts.append(_spread(values.take(~is_point), members[~is_point], precision, cuts, limits))

    states = np.concatenate([part.pieces.states for part in parts])
    order = np.argsort(states, kind="stable")  # the bounds are needed only by state
    lows, highs = (np.concatenate(ends)[order] for ends in list(zip(*parts))[1:])
    pieces = Pieces.joined([part.pieces for part in parts], precision.decimals)
    facts = {"span": span, "wild": tuple(wild.positions.tolist()), **precision.usual._asdict()}
    scale = Scale.of_pieces(unit, pieces, lows, highs, **facts)
    # The middle of a state may happen to be its one row's value.
    nearest = np.searchsorted(values.positions, scale.means).clip(max=len(values) - 1)
    is_real = (values.positions[nearest] == scale.means) & ~values.recurs[nearest]
    return replace(scale, means=scale.means + is_real * (scale.highs - scale.means) / 16)
