"""The grids that a column's numbers lie on: cents, whole hundreds, prices that end in .99, days."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from .rows import some_rows

MOST_DECIMALS = 9
EXACT_IN_FLOAT = 2**53  # a float holds every whole number below it
USUAL_SHARE = 0.9  # of the distinct values, whose grid is taken for the column's
NEARLY_ALL = 0.99
SAMPLE = 256  # values that are enough to find the grids
MOST_SPLITS = 4  # of the values into those on a coarser grid and the others
CHANCE_NATS = 9.0  # the log-likelihood ratio that a coarser grid needs, less its origin's cost
# How many times wider a coarser grid may be: round numbers, and the units of the clock.
_FACTORS = np.unique(
    [*np.outer([1, 2, 5, 25], 10 ** np.arange(7)).flat, 3, 4, 6, 7, 12, 15, 24, 30, 60, 1440, 3600]
    + [86_400]
)[1:]


class Grid(NamedTuple):
    """The numbers origin + k × step. A step of 0 stands for all numbers."""

    origin: float
    step: float


class Precision(NamedTuple):
    decimals: int | None  # None if the numbers are not rounded
    grids: list[Grid]
    members: np.ndarray  # for each number, the coarsest grid that holds it
    usual: Grid  # the coarsest that holds most of them
    numbers: np.ndarray  # without the error that a narrow float adds

    @classmethod
    def of(cls, numbers: np.ndarray, tolerance: float) -> Precision:
        """From sorted distinct numbers, which are exact to a relative `tolerance`."""
        decimals = _decimals(numbers, tolerance)
        if decimals is None:
            return cls(None, [Grid(0, 0)], np.zeros(len(numbers), np.int64), Grid(0, 0), numbers)
        rounded, size = numbers.round(decimals), 10.0**decimals
        is_rounded = abs(rounded - numbers) <= tolerance * abs(numbers)
        whole = np.rint(numbers * size).astype(np.int64)
        step = int(np.gcd.reduce(np.diff(whole[is_rounded]), initial=0)) or 1
        finest = int(whole[is_rounded][0]) % step, step
        coarser = _coarser(_some(whole[is_rounded]), step, MOST_SPLITS)
        found = sorted({finest, *coarser}, key=lambda grid: grid[::-1])  # by step
        members, usual = np.zeros(len(numbers), np.int64), 0
        for number, (origin, step) in enumerate(found):
            is_held = whole % step == origin
            members[is_held] = number
            usual = number if is_held.mean() >= USUAL_SHARE else usual
        grids = [Grid(origin / size, step / size) for origin, step in found]
        return cls(decimals, grids, members, grids[usual], np.where(is_rounded, rounded, numbers))


def _some(values: np.ndarray) -> np.ndarray:
    """A sample of at most SAMPLE values. Every n-th one would suggest a grid that is not there."""
    return values[some_rows(len(values), SAMPLE)]


def digits_of(numbers: np.ndarray, tolerance: float) -> np.ndarray:
    """The digits after the point that each number needs. One more than the most means any."""
    digits, pending = np.zeros(len(numbers), np.int64), np.arange(len(numbers))
    for decimals in range(MOST_DECIMALS + 1):
        left = numbers[pending]
        fits = abs(left) < (EXACT_IN_FLOAT / 10**decimals if decimals else 2.0**62)
        left = np.where(fits, left, 0.0)
        pending = pending[~fits | (abs(left.round(decimals) - left) > tolerance * abs(left))]
        digits[pending] += 1
    return digits


def _decimals(numbers: np.ndarray, tolerance: float) -> int | None:
    """The decimals that nearly all the numbers have. A few may be averages, with more digits."""
    digits = digits_of(_some(numbers), tolerance)
    rounded = np.sort(digits[digits <= MOST_DECIMALS])
    if len(rounded) < USUAL_SHARE * len(digits):
        return None
    decimals = int(rounded[math.ceil(NEARLY_ALL * len(rounded)) - 1])
    largest = EXACT_IN_FLOAT / 10**decimals if decimals else 2.0**62
    return decimals if abs(numbers).max() < largest else None


def _coarser(whole: np.ndarray, step: int, splits: int) -> set[tuple[int, int]]:
    """The origin and step of grids that hold more of some whole numbers than chance would."""
    factors = _FACTORS[_FACTORS * float(step) < 2.0**62]
    if not splits or len(whole) < 2 or not len(factors):
        return set()
    # In a sorted row of remainders, the longest run is that of the likeliest origin.
    remainders = np.sort(whole % (step * factors[:, None]), axis=1)
    places = np.arange(len(whole))
    starts = np.where(np.diff(remainders, axis=1, prepend=-1) > 0, places, 0)
    runs = places + 1 - np.maximum.accumulate(starts, axis=1)
    held, by_chance = runs.max(axis=1), len(whole) / factors
    gains = rel_entr(held, by_chance) + rel_entr(len(whole) - held, len(whole) - by_chance)
    best = int(np.argmax(gains - np.log(factors)))
    if gains[best] - math.log(factors[best]) < CHANCE_NATS:
        return set()
    origin, wider = int(remainders[best, runs[best].argmax()]), step * int(factors[best])
    is_held = whole % wider == origin
    among_held = _coarser(whole[is_held], wider, splits - 1)
    return {(origin, wider), *among_held, *_coarser(whole[~is_held], step, splits - 1)}
