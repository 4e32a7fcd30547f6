"""CPTs of numeric columns as curves, for matplotlib and the report. Values are scale positions."""

from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from .._data.columns import Column
from .._data.scales import Scale
from .._fitted.summaries import states_at
from .._model import inference
from .._model.inference import MISSING, Evidence
from .._model.mixture import Mixture

BAND_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
TAILS = 0.005  # of the rows, left off at each end: out there a curve is mostly smoothing
DENSITY_POINTS = 32
FEWEST_STATES = 3  # for a curve


class Band(NamedTuple):
    x: np.ndarray  # (m,), rising
    quantiles: np.ndarray  # (BAND_LEVELS, m)


def pair_joint(mixture: Mixture, u: int, v: int) -> np.ndarray:
    nothing = Evidence(np.full(len(mixture.arities), MISSING))
    return inference.joint(mixture, [u, v], nothing).reshape(mixture.arities[[u, v]])


def is_numeric(column: Column) -> bool:
    return column.measure is not None and column.n_values >= FEWEST_STATES


def scale_of(column: Column) -> Scale:
    assert column.measure is not None
    return column.measure


def _quantiles(scale: Scale, masses: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(n, levels): the quantiles of n distributions (n, states), ignoring a state for "missing"."""
    order = np.argsort(scale.means, kind="stable")  # categories may list numbers in any order
    states, within = states_at(scale.ordinary(masses[:, : len(order)])[:, order], levels)
    states = order[states]
    return np.sort(scale.spread(states, within).clip(scale.lows[states], scale.highs[states]))


def bulk(scale: Scale, masses: np.ndarray) -> tuple[float, float]:
    """The central range of a distribution: all but `TAILS` of its mass at each end."""
    low, high = _quantiles(scale, masses[None], np.array([TAILS, 1 - TAILS]))[0]
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def states_in_bulk(scale: Scale, masses: np.ndarray) -> np.ndarray:
    """The states that overlap the range of `bulk`, in rising order."""
    order, (low, high) = np.argsort(scale.means, kind="stable"), bulk(scale, masses)
    return order[(scale.highs[order] >= low) & (scale.lows[order] <= high) & (masses[order] > 0)]


def band_of(across: Scale, up: Scale, joint: np.ndarray) -> Band:
    """The quantiles of one number at each state of another, from their joint probabilities."""
    joint = joint[: len(across.means), : len(up.means)]
    states = states_in_bulk(across, joint.sum(axis=1))
    return Band(across.means[states], _quantiles(up, joint[states], BAND_LEVELS).T)


def density_of(
    scale: Scale, masses: np.ndarray, low: float, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """Points between `low` and `high`, and the probability of the values nearest to each."""
    masses, step = masses[: len(scale.means)], scale.step
    width = (high - low) / (DENSITY_POINTS - 1)
    if 0 < step < 4 * width:  # whole steps, or the curve would have teeth
        width = step * max(round(width / step), 1)
    points = np.arange(low, high + width / 2, width)
    edges = np.append(points - width / 2, points[-1] + width / 2)
    return points, np.diff(scale.below(masses, edges)) / masses.sum()


def ticks_of(scale: Scale, low: float, high: float) -> tuple[list[float], list[str]]:
    """Axis ticks at round values between `low` and `high`, and their labels."""
    unit = scale.unit
    if unit.noun == "number":
        places = MaxNLocator(5, steps=[1, 2, 5, 10], integer=scale.decimals == 0).tick_values(
            low, high
        )
        inside = [float(x) for x in places if low <= x <= high]
        return inside, [f"{x:,.10g}" if abs(x) >= 1e4 else f"{x:.6g}" for x in inside]
    bounds = np.linspace(low, high, 4).tolist()  # times are long to write
    inside = list(map(unit.cut, bounds, bounds[1:]))
    return inside, list(map(unit.text, inside))
