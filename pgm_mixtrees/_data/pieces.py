"""The distribution of a column's values within its states, as a mixture of uniform pieces."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Range(NamedTuple):
    """An interval of positions."""

    low: float
    high: float
    has_low: bool
    has_high: bool

    def holds(self, positions: np.ndarray) -> np.ndarray:
        above = positions >= self.low if self.has_low else positions > self.low
        return above & (positions <= self.high if self.has_high else positions < self.high)

    def intersection(self, other: Range) -> Range:
        """If it is empty, its low end is above its high end."""
        low, lacks_low = max((part.low, not part.has_low) for part in (self, other))
        high, has_high = min((part.high, part.has_high) for part in (self, other))
        return Range(low, high, not lacks_low, has_high)


@dataclass(frozen=True, eq=False)
class Pieces:
    """Each array has an entry for each piece. They are sorted by state, and then by position.

    A piece draws a coordinate uniformly from `start` to `end`. On a grid, the coordinate is
    rounded to a whole number k, and the value is origin + k × step. With a step of 0, it is the
    value itself. A number that recurs is a piece that holds only its origin.
    """

    states: np.ndarray
    weights: np.ndarray
    origins: np.ndarray
    steps: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    decimals: int | None  # of the values on grids

    @classmethod
    def of_points(
        cls, states: np.ndarray, weights: np.ndarray, points: np.ndarray, step: float
    ) -> Pieces:
        """Build point masses. For quantiles, each is spread over a width of `step`."""
        steps, halves = np.full(len(points), step), np.full(len(points), 0.5)
        if step:
            return cls(states, weights, points, steps, -halves, halves, None)
        return cls(states, weights, np.zeros(len(points)), steps, points, points, None)

    @classmethod
    def of_table(cls, table: np.ndarray, decimals: int | None) -> Pieces:
        states, weights, origins, steps, starts, ends = table
        return cls(states.astype(np.int64), weights, origins, steps, starts, ends, decimals)

    @classmethod
    def joined(cls, parts: list[Pieces], decimals: int | None) -> Pieces:
        pieces = cls.of_table(np.hstack([part.table for part in parts]), decimals)
        return pieces.take(np.lexsort((pieces.middles, pieces.states)))

    @property
    def table(self) -> np.ndarray:
        """The arrays as rows."""
        grids = self.origins, self.steps
        return np.array([self.states, self.weights, *grids, self.starts, self.ends], np.float64)

    def take(self, which: np.ndarray) -> Pieces:
        return Pieces.of_table(self.table[:, which], self.decimals)

    @cached_property
    def shares(self) -> np.ndarray:
        """P(piece | its state)."""
        return self.weights / np.bincount(self.states, self.weights)[self.states]

    @cached_property
    def _sizes(self) -> np.ndarray:
        """The length of one unit of a coordinate."""
        return np.where(self.steps > 0, self.steps, 1.0)

    @cached_property
    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the starts and the ends, not rounded."""
        return self.origins + self.starts * self._sizes, self.origins + self.ends * self._sizes

    @cached_property
    def middles(self) -> np.ndarray:
        return self.origins + (self.starts / 2 + self.ends / 2) * self._sizes

    def _on_grid(self, which: np.ndarray | slice, whole: np.ndarray) -> np.ndarray:
        origins = self.origins[which]
        values = origins + whole * self.steps[which]
        return np.where(whole == 0, origins, values.round(self.decimals or 0)) + 0.0

    def values(self, which: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The values at fractions `parts`, from 0 to 1, of the way through some pieces."""
        starts, ends = self.starts[which], self.ends[which]
        found = np.where(starts == ends, starts, (1 - parts) * starts + parts * ends)
        if not self.steps.any():
            return found
        whole = np.rint(found).clip(np.floor(starts + 0.5), np.ceil(ends - 0.5))
        return np.where(self.steps[which] > 0, self._on_grid(which, whole), found)

    def locate(self, states: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the piece that holds each quantile of a state, and the fraction of it below that."""
        up_to, every_state = np.cumsum(self.shares), np.arange(self.states[-1] + 2)
        firsts = np.searchsorted(self.states, every_state)
        which = np.searchsorted(up_to, states + levels, "right")
        which = which.clip(firsts[states], firsts[states + 1] - 1)
        return which, (1 - (up_to[which] - states - levels) / self.shares[which]).clip(0.0, 1.0)

    def parts_below(self, position: float | np.ndarray, inclusive: bool) -> np.ndarray:
        """Each piece's CDF at a position, which itself counts only if `inclusive`."""
        is_below = np.less_equal if inclusive else np.less
        with np.errstate(all="ignore"):
            nearest = np.rint((position - self.origins) / self._sizes)
            nearest = nearest.clip(np.floor(self.starts) - 1, np.ceil(self.ends) + 1)
            is_passed = is_below(self._on_grid(slice(None), nearest), position)
            limits = np.where(self.steps > 0, nearest + is_passed - 0.5, position)
            parts = (limits / 2 - self.starts / 2) / (self.ends / 2 - self.starts / 2)
        at_once = np.where(self.steps > 0, self.starts < limits, is_below(self.starts, position))
        return np.where(self.starts < self.ends, parts.clip(0.0, 1.0), at_once)

    def between(self, lower: np.ndarray, upper: np.ndarray) -> Pieces:
        """Restrict each piece to the fractions from `lower` to `upper`, and scale its weight."""

        def coordinates(parts: np.ndarray) -> np.ndarray:
            found = (1 - parts) * self.starts + parts * self.ends
            # A range ends midway between two points of a grid, whatever the rounding says.
            is_cut = (self.steps > 0) & (parts > 0) & (parts < 1)
            return np.where(is_cut, np.floor(found) + 0.5, found).clip(self.starts, self.ends)

        weights = self.weights * (upper - lower)
        return replace(self, weights=weights, starts=coordinates(lower), ends=coordinates(upper))
