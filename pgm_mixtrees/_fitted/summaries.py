"""The mean, deviation and quantiles of an ordered column, from the probabilities of its states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._data.columns import Column
from .._data.scales import Scale


def is_ordered(column: Column) -> bool:
    return column.measure is not None or column.dtype == "ordered"


def states_at(probabilities: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The state of each quantile, and its level within that state; both of shape (n, levels)."""
    up_to = np.cumsum(probabilities, axis=1)
    wanted = up_to[:, -1:] * levels.clip(1e-12, 1 - 1e-12)
    states = np.column_stack([(up_to < one[:, None]).sum(axis=1) for one in wanted.T])
    inside, up_to = (np.take_along_axis(a, states, axis=1) for a in (probabilities, up_to))
    return states, (1 - (up_to - wanted) / inside).clip(0.0, 1.0)


def _of_scale(scale: Scale, probabilities: np.ndarray, levels: np.ndarray) -> list[Any]:
    probabilities = scale.ordinary(probabilities)
    mean, deviation = probabilities @ scale.means, scale.deviation(probabilities)
    order = np.argsort(scale.means, kind="stable")  # categories may list numbers in any order
    states, within = states_at(probabilities[None, order], levels)
    positions = [mean, *scale.quantiles(order[states[0]], within[0])]
    if scale.unit.noun == "number":
        return [float(x) for x in (mean, deviation, *positions[1:])]
    mean, *quantiles = map(scale.unit.value, positions)
    return [mean, pd.Timedelta(round(deviation), "us"), *quantiles]


def summary(column: Column, probabilities: np.ndarray, levels: Sequence[float]) -> list[Any]:
    """The mean, deviation and quantiles, given that the cell is not missing.

    Ordered labels have quantiles, but no mean.
    """
    probabilities = probabilities[: column.n_values]
    if not probabilities.any():
        return [np.nan] * (2 + len(levels))
    probabilities = probabilities / probabilities.sum()
    at = np.array([*levels, 0.5])  # one more, so that there is always one
    if column.measure:
        return _of_scale(column.measure, probabilities, at)[:-1]
    states = states_at(probabilities[None], at)[0][0, :-1]
    return [np.nan, np.nan, *(column.labels[state] for state in states)]
