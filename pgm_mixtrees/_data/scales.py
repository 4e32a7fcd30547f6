"""The distribution of a numeric column within each of its states (bins).

It turns probabilities of states into means, quantiles and draws of numbers. A position is a number,
date or time as a float; a wild value is an outlier such as -999.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .pieces import Pieces, Range
from .units import Unit

NATS_PER_RANGE = 10.0  # the fall in log-probability, one whole training range beyond that range
EMPTY_SHARE = 1e-12  # of the total weight; a state with less had no value in fitting
BISECTIONS = 60  # in the search for a quantile
# An outlier is common if it holds this share of the rows, and nearly sure from this probability.
COMMON_SHARE, NEARLY_SURE = 0.03, 0.9


@dataclass(frozen=True, eq=False)
class Scale:
    """A mixture of uniform `pieces` in each state. `lows`, `highs` and `means` are by state."""

    unit: Unit
    pieces: Pieces
    lows: np.ndarray  # no value of the state is lower
    highs: np.ndarray
    means: np.ndarray  # without wild values, unless the state has no others
    span: tuple[float, float]  # holds all training values but the wild ones
    origin: float = 0.0  # estimates are rounded to the grid of origin + k × step
    step: float = 0.0  # 0 if the column is not rounded
    wild: tuple[float, ...] = ()  # values that recur far from all others, such as -999

    @classmethod
    def of_pieces(
        cls, unit: Unit, pieces: Pieces, lows: np.ndarray, highs: np.ndarray, **others: object
    ) -> Scale:
        """Build a scale from its pieces. `lows` and `highs` bound the values of each piece."""
        firsts = np.unique(pieces.states, return_index=True)[1]
        lows, highs = np.minimum.reduceat(lows, firsts), np.maximum.reduceat(highs, firsts)
        return cls(unit, pieces, lows, highs, lows, **others)._averaged()  # type: ignore[arg-type]

    @classmethod
    def of_points(cls, unit: Unit, points: np.ndarray, wild: tuple[float, ...]) -> Scale:
        """Build the scale of states that each hold a single value."""
        pieces = Pieces.of_points(np.arange(len(points)), np.ones(len(points)), points, 0.0)
        ordinary = points[~np.isin(points, wild)]
        span = ordinary.min(), ordinary.max()
        return cls(unit, pieces, points, points, points, span, wild=wild)

    def _averaged(self) -> Scale:
        """A copy in which `means` are computed from the pieces."""
        pieces, states = self.pieces, self.pieces.states
        weights = pieces.weights * (~self._is_wild_piece | self.wild_states[states])
        means = np.bincount(states, weights / np.bincount(states, weights)[states] * pieces.middles)
        return replace(self, means=means.clip(self.lows, self.highs))

    def merged(self, bin_of_state: np.ndarray) -> Scale:
        """The scale of wider bins, each of which joins the states that have its index."""
        old = self.pieces.states
        pieces = replace(self.pieces, states=bin_of_state[old])
        others = {"span": self.span, "origin": self.origin, "step": self.step, "wild": self.wild}
        return Scale.of_pieces(self.unit, pieces, self.lows[old], self.highs[old], **others)

    @property
    def decimals(self) -> int | None:
        return self.pieces.decimals

    @cached_property
    def _is_wild_piece(self) -> np.ndarray:
        return np.isin(self.pieces.middles, self.wild)

    @cached_property
    def wild_states(self) -> np.ndarray:
        """Whether each state holds nothing but a wild value."""
        return np.bincount(self.pieces.states, ~self._is_wild_piece) == 0

    @cached_property
    def ordinary_states(self) -> np.ndarray:
        """Whether each state held an ordinary value in fitting."""
        weights = np.bincount(self.pieces.states, self.pieces.weights)
        return ~self.wild_states & (weights > EMPTY_SHARE * weights.sum())

    @cached_property
    def common_wild_states(self) -> np.ndarray:
        weights = np.bincount(self.pieces.states, self.pieces.weights)
        return self.wild_states & (weights >= COMMON_SHARE * weights.sum())

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value that can be drawn, wild ones aside."""
        which = np.flatnonzero(~self._is_wild_piece)
        ends = np.clip([self._values(which, np.full(len(which), x)) for x in (0, 1)], *self.span)
        return float(ends.min(initial=self.span[1])), float(ends.max(initial=self.span[0]))

    def ordinary(self, probabilities: np.ndarray) -> np.ndarray:
        """The states' probabilities, on the last axis, given that the value is not wild.

        But a common one that is nearly sure is taken as certain: 999 may be a real price.
        """
        total = probabilities.sum(axis=-1, keepdims=True)
        is_likely = self.common_wild_states & (probabilities > NEARLY_SURE * total)
        kept = np.where(is_likely.any(axis=-1, keepdims=True), is_likely, self.ordinary_states)
        found = probabilities * kept
        found = np.where(found.any(axis=-1, keepdims=True), found, probabilities)
        return found / found.sum(axis=-1, keepdims=True)

    def expected(self, probabilities: np.ndarray) -> np.ndarray:
        """The mean, from the states' probabilities on the last axis."""
        return self.clipped(self.ordinary(probabilities) @ self.means)

    def deviation(self, probabilities: np.ndarray) -> float:
        """The standard deviation, if the states have these probabilities."""
        pieces, states = self.pieces, self.pieces.states
        size = float(np.abs(pieces.limits).max()) or 1.0  # the unit of sums, lest squares overflow
        means = self.means / size
        low, high = (ends / size - means[states] for ends in pieces.limits)
        # A piece spreads each value over its step, which adds a twelfth of the step's square.
        squares = (low**2 + low * high + high**2) / 3 - (pieces.steps / size) ** 2 / 12
        within = np.bincount(states, pieces.shares * squares * ~self._is_wild_piece)
        within = within.clip(0.0) * (self.highs > self.lows)
        return size * math.sqrt(probabilities @ (within + (means - probabilities @ means) ** 2))

    def clipped(self, positions: np.ndarray) -> np.ndarray:
        """Clip positions to the range of the values that can be drawn."""
        return np.where(np.isin(positions, self.wild), positions, positions.clip(*self.extent))

    def rounded(self, positions: np.ndarray) -> np.ndarray:
        """Round positions to the column's precision, and clip them to its range."""
        if not self.step:
            return self.clipped(positions)
        whole = np.rint((positions - self.origin) / self.step)
        on_grid = (self.origin + whole * self.step).round(self.decimals or 0) + 0.0
        return self.clipped(np.where(np.isin(positions, self.wild), positions, on_grid))

    def likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        """The most probable value for each row of state probabilities, if all values recur."""
        pieces = self.pieces
        by_share = np.lexsort((-pieces.shares, pieces.states))
        best = by_share[np.unique(pieces.states[by_share], return_index=True)[1]]
        return pieces.middles[best[(probabilities * pieces.shares[best]).argmax(axis=1)]]

    def _values(self, which: np.ndarray, parts: np.ndarray) -> np.ndarray:
        states = self.pieces.states[which]
        return self.pieces.values(which, parts).clip(self.lows[states], self.highs[states])

    def at(self, states: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The inverse CDF within each state, at levels from 0 to 1. Random levels give draws.

        They are near the quantiles, but pieces that overlap are taken one after the other.
        """
        return self._values(*self.pieces.locate(states.astype(np.int64), levels))

    def quantiles(self, states: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The quantile of each state's distribution at its level, as a value that can occur."""
        lows, highs = self.lows[states], self.highs[states]
        pieces = self.pieces.take(np.isin(self.pieces.states, states))
        shares = pieces.shares * (pieces.states == states[:, None])
        for _ in range(BISECTIONS * (lows < highs).any()):
            middles = lows / 2 + highs / 2
            below = (pieces.parts_below(middles[:, None], True) * shares).sum(axis=1)
            reaches = below >= levels.clip(1e-12, 1 - 1e-12)
            lows, highs = np.where(reaches, lows, middles), np.where(reaches, middles, highs)
        return highs if self.decimals is None else highs.round(self.decimals) + 0.0

    def spread(self, states: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """As `at`, but continuous: each rounded value is uniform over its rounding interval."""
        which, parts = self.pieces.locate(states, levels)
        low, high = (ends[which] for ends in self.pieces.limits)
        found = np.where(low == high, low, (1 - parts) * low + parts * high)
        return np.where(self._is_wild_piece[which], self.pieces.middles[which], found)

    def below(self, probabilities: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The CDF at each position, of the continuous distribution that `spread` inverts."""
        (low, high), pieces = self.pieces.limits, self.pieces
        with np.errstate(all="ignore"):
            parts = ((positions[:, None] - low) / (high - low)).clip(0.0, 1.0)
        parts = np.where(low < high, parts, low <= positions[:, None])
        return parts @ (probabilities[pieces.states] * pieces.shares)

    def _parts_below(self, position: float, inclusive: bool) -> np.ndarray:
        is_below, states = np.less_equal if inclusive else np.less, self.pieces.states
        parts = self.pieces.parts_below(position, inclusive) * is_below(self.lows[states], position)
        return np.where(is_below(self.highs[states], position), 1.0, parts)

    def _inside(self, wanted: Range) -> Pieces:
        lower = self._parts_below(wanted.low, not wanted.has_low)
        upper = self._parts_below(wanted.high, wanted.has_high)
        return self.pieces.between(lower, np.maximum(lower, upper))

    def shares(self, wanted: Range) -> np.ndarray:
        """For each state, the probability that its value lies inside a range."""
        states = self.pieces.states
        inside = np.bincount(states, self._inside(wanted).weights)
        return inside / np.bincount(states, self.pieces.weights)

    def _replaced(self, pieces: Pieces) -> Scale:
        """A copy in which these pieces replace all others of their states."""
        is_kept = ~np.isin(self.pieces.states, pieces.states)
        joined = Pieces.joined([self.pieces.take(is_kept), pieces], self.decimals)
        changed = replace(self, pieces=joined)
        is_same = np.bincount(self.pieces.states, is_kept) > 0
        return replace(changed, means=np.where(is_same, self.means, changed._averaged().means))

    def within(self, wanted: Range) -> Scale:
        """The scale given that the value is in a range, for the states that it cuts."""
        inside, is_cut = self._inside(wanted), self.shares(wanted) < 1
        return self._replaced(inside.take((inside.weights > 0) & is_cut[inside.states]))

    def only(self, states: np.ndarray, points: np.ndarray) -> Scale:
        """The scale in which some states hold nothing but these points."""
        lows, highs = self.lows.copy(), self.highs.copy()
        np.minimum.at(lows, states, points)
        np.maximum.at(highs, states, points)
        pieces = Pieces.of_points(states, np.ones(len(points)), points, 0.0)
        return replace(self, lows=lows, highs=highs)._replaced(pieces)

    def surprise(self, positions: np.ndarray) -> np.ndarray:
        """The penalty in nats on each position beyond the training range. NaN has none."""
        low, high = self.span
        with np.errstate(over="ignore"):
            beyond = np.fmax(np.fmax(low / 2 - positions / 2, positions / 2 - high / 2), 0.0)
            nats = NATS_PER_RANGE * beyond / (high / 2 - low / 2 or abs(high) or 1.0)
        return np.where(np.isin(positions, self.wild), 0.0, nats)
