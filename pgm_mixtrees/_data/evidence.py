"""Evidence about one variable: an observed state, or a likelihood for each state."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from .._model.inference import UNSEEN
from .._wording import InputError, Option, listed
from .columns import OTHER, Column, plain
from .pieces import Range
from .scales import Scale
from .units import DAY, Unit


def find(positions: dict[Any, int], key: Any) -> int | None:
    try:
        return positions.get(key)
    except TypeError:  # not hashable
        return None


def is_several(value: Any, known: dict[Any, int]) -> bool:
    """Whether a value is a collection of labels or names. A tuple in `known` is a single label."""
    if isinstance(value, str | int | float | bytes) or getattr(value, "ndim", 1) == 0:
        return False
    return isinstance(value, Collection) and find(known, value) is None


def _is_a_day(value: Any) -> bool:
    """Whether a date is given without a time."""
    if isinstance(value, str):
        return ":" not in value
    return isinstance(value, datetime.date) and not isinstance(value, datetime.datetime)


def _position(unit: Unit, end: Any, if_open: float) -> float:
    if end is None:
        return if_open
    return end if isinstance(end, float) and np.isinf(end) else unit.position(end)


def range_of(name: Hashable, column: Column, value: Any) -> Range | None:
    """The range that a value states, if it is an interval or a slice, and none of the labels."""
    if isinstance(value, Range):
        return value
    if not isinstance(value, pd.Interval | slice) or find(column.lookup, value) is not None:
        return None
    scale = column.measure
    if scale is None:
        raise InputError(
            f"{name!r} holds labels, so it takes no range. Name those that are allowed, out of "
            f"{listed(column.labels, 30)}."
        )
    ends = (value.start, value.stop) if isinstance(value, slice) else (value.left, value.right)
    low, high = _position(scale.unit, ends[0], -np.inf), _position(scale.unit, ends[1], np.inf)
    if np.isnan([low, high]).any():
        raise InputError(f"The ends of a range of {name!r} must be {scale.unit.noun}s: {value}.")
    if not isinstance(value, slice):
        return Range(low, high, value.closed_left, value.closed_right)
    if value.step is not None:
        raise InputError(f"A range of {name!r} has two ends and no step: {value}.")
    if scale.unit.noun == "date" and _is_a_day(value.stop):  # all of it, as in pandas
        return Range(low, high + DAY, True, False)
    return Range(low, high, True, True)


def _probabilities_in_range(name: Hashable, scale: Scale, wanted: Range) -> np.ndarray:
    shares = scale.shares(wanted)
    if not shares.any():
        low, high = (scale.unit.text(float(end)) for end in scale.span)
        raise InputError(
            f"The range given for {name!r} holds none of the values that the model has, which "
            f"run from {low} to {high}. Widen it."
        )
    return shares


def _likelihood_of_one(name: Hashable, column: Column, value: Any) -> np.ndarray:
    likelihood = np.zeros(len(column.states))
    if (state := state_of(column, value)) is not None:
        likelihood[state] = 1.0
    elif (named_bin := find(column.readable.lookup, value)) is not None:
        likelihood[column.bin_of_state == named_bin] = 1.0
    elif column.n_other and pd.isna(value) is not True:
        raise InputError(
            f"{plain(value)!r} is not a state of {name!r}. Labels that fewer than two rows held "
            f"are together in the state {OTHER!r}. Give that, or to keep every label fit with ",
            Option("categorical", [name]),
            f". The other states are {listed(column.labels[: column.n_values - 1], 30)}.",
        )
    else:
        numbers = "" if column.scale is None else f", or any {column.scale.unit.noun}"
        gap = " Leave an unobserved variable out of the evidence." * (pd.isna(value) is True)
        raise ValueError(
            f"{plain(value)!r} is not a state of {name!r}. Its states are "
            f"{listed(column.readable.labels, 30) or 'none, as it had no values'}{numbers}.{gap}"
        )
    return likelihood


def state_of(column: Column, value: Any) -> int | None:
    """The one state that a label, a number or a time stands for."""
    if isinstance(value, Range):
        return None
    try:
        code = column.code(value)
    except TypeError:  # not hashable
        return None
    return None if code == UNSEEN else code


def _may_be_a_range(unit: Unit, values: Any) -> bool:
    is_pair = isinstance(values, tuple | list) and len(values) == 2
    ends = [_position(unit, end, np.nan) for end in values] if is_pair else [np.nan]
    return isinstance(values, range) or not np.isnan(ends).any()


def narrowed(name: Hashable, column: Column, value: Any) -> Column:
    """The column with only those numbers or times in each state that some evidence allows."""
    if wanted := range_of(name, column, value):
        return column.within(wanted)
    if not column.scale or not is_several(value, column.lookup):
        return column
    # A state that is also allowed by its name, or by its bin's, stays whole.
    named = [
        _likelihood_of_one(name, column, one)
        for one in value
        if one in column.readable.lookup or one in column.lookup
    ]
    whole = np.sum([np.zeros(len(column.states)), *named], axis=0)
    return column.only(
        one for one in value if (state := state_of(column, one)) is not None and not whole[state]
    )


def likelihood_of(name: Hashable, column: Column, value: Any) -> np.ndarray:
    """For each state, the probability that its value lies in a range, a bin, or a set of values."""
    if (wanted := range_of(name, column, value)) and column.measure:
        return np.append(
            _probabilities_in_range(name, column.measure, wanted), [0.0] * column.gap_state
        )
    if not is_several(value, column.lookup):
        return _likelihood_of_one(name, column, value)
    if not len(value):
        raise ValueError(f"The set of allowed states of {name!r} is empty. Name some.")
    if column.scale and _may_be_a_range(column.scale.unit, value):
        raise InputError(
            f"The evidence {value!r} for {name!r} may mean a range or only those values. For a "
            "range give pd.Interval(low, high), and for the values a set: {low, high}."
        )
    parts = [_likelihood_of_one(name, column, one) for one in value]
    return np.minimum(np.sum(parts, axis=0), 1.0)
