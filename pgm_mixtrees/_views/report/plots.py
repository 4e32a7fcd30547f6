"""The CPT of a node as curves, where it or its parent has fine states."""

from typing import NamedTuple

import numpy as np

from ..bands import band_of, bulk, density_of, is_numeric, scale_of, states_in_bulk, ticks_of
from ..drawing.canvas import PALETTE
from ..drawing.diagram import largest
from ..words import ShownVariable

WIDTH, HEIGHT = 300.0, 140.0  # inside the axes
MAX_CURVES = 6
LEAST_SHARE = 0.005  # of a label, for a curve of its own


class Axis(NamedTuple):
    name: str
    low: float
    high: float
    ticks: list[float]
    texts: list[str]

    @classmethod
    def of(cls, variable: ShownVariable, values: np.ndarray) -> "Axis":
        low, high = float(values.min()), float(values.max())
        low, high = (low, high) if low < high else (low - 0.5, high + 0.5)
        return cls(variable.name, low, high, *ticks_of(scale_of(variable.column), low, high))

    def shares(self, values: np.ndarray | list[float]) -> np.ndarray:
        return (np.asarray(values) - self.low) / (self.high - self.low)


class Curve(NamedTuple):
    label: str
    colour: str
    x: np.ndarray
    y: np.ndarray


class Plot(NamedTuple):
    caption: str
    across: Axis
    up: Axis
    curves: list[Curve]
    areas: list[Curve] = []

    def points(self, curve: Curve) -> np.ndarray:
        """A curve in the picture's coordinates, where y runs downwards."""
        shares = self.across.shares(curve.x), 1 - self.up.shares(curve.y)
        return np.column_stack(shares) * (WIDTH, HEIGHT)


def _commonest(masses: np.ndarray) -> list[int]:
    shown = np.sort(largest(masses, MAX_CURVES))
    return shown[masses[shown] >= LEAST_SHARE * masses.sum()].tolist()


def _band(parent: ShownVariable, own: ShownVariable, joint: np.ndarray) -> Plot:
    x, quantiles = band_of(scale_of(parent.column), scale_of(own.column), joint)
    around = np.append(x, x[::-1])
    areas = [
        Curve("", PALETTE[0], around, np.append(quantiles[i], quantiles[-1 - i, ::-1]))
        for i in (0, 1)
    ]
    caption = "The median, with the middle 50% and 90% of the rows."
    median = Curve("", PALETTE[0], x, quantiles[2])
    return Plot(caption, Axis.of(parent, x), Axis.of(own, quantiles), [median], areas)


def spreads(own: ShownVariable, labels: list[str], masses: np.ndarray) -> Plot:
    """Plot a number's distribution given each of some labels. `masses` are (labels, states)."""
    scale, masses = scale_of(own.column), masses[:, : own.column.n_values]
    ends = bulk(scale, masses.sum(axis=0))
    curves = [
        Curve(labels[line], colour, *density_of(scale, masses[line], *ends))
        for line, colour in zip(_commonest(masses.sum(axis=1)), PALETTE)
    ]
    top = max((curve.y.max() for curve in curves), default=0.0) or 1.0
    across = Axis.of(own, np.concatenate([ends, *(curve.x for curve in curves)]))
    return Plot(
        "The higher the curve, the more common the value.", across, Axis("", 0, top, [], []), curves
    )


def _chances(parent: ShownVariable, own: ShownVariable, joint: np.ndarray) -> Plot:
    scale, joint = scale_of(parent.column), own.summed(joint)
    states = states_in_bulk(scale, joint.sum(axis=1))
    x, chances = scale.means[states], joint[states] / joint[states].sum(axis=1, keepdims=True)
    shown = zip(_commonest(joint.sum(axis=0)), PALETTE)
    curves = [Curve(own.labels[label], colour, x, chances[:, label]) for label, colour in shown]
    up = Axis("chance", 0, 1, [0, 0.5, 1], ["0%", "50%", "100%"])
    return Plot(f"The chance of each value of {own.name}.", Axis.of(parent, x), up, curves)


def edge_plot(parent: ShownVariable, own: ShownVariable, joint: np.ndarray) -> Plot | None:
    """Plot a node against its parent, from the joint probabilities of their states."""
    if not joint[: parent.column.n_values, : own.column.n_values].any():
        return None
    if own.is_curved and is_numeric(parent.column):
        return _band(parent, own, joint)
    if own.is_curved:
        return spreads(own, parent.labels, parent.summed(joint, axis=0))
    return _chances(parent, own, joint) if parent.is_curved else None
