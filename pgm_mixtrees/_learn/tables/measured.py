"""A measurement's own scale, as the alternative to its normal scores.

Normal scores take the skew out of a column, which would otherwise pass for further groups. But
they also close the gap between two real groups. So the likelihood chooses, column by column.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._data.columns import Column
from .ordered import OrderedStates

LEAST_VARIANCE = 1e-3  # of standardised scores; the states are no finer
# Normal scores copy each state's frequency from the rows, which gains half a nat a state by chance.
# At the cost of a correction, so many parameters for each state make that AIC's charge of one nat.
PARAMETERS_PER_STATE = 0.5


def _axes(column: Column, marginals: np.ndarray) -> np.ndarray:
    """(2, states): each state's standardised mean, and the logarithm of its width."""
    assert column.scale is not None and column.cuts is not None
    size = np.abs(column.scale.means).max()  # lest squares overflow
    means, cuts = column.scale.means / size, np.array(column.cuts) / size
    inner = np.diff(cuts)
    tails = np.maximum(2 * np.abs(means - np.r_[cuts, cuts[-1]])[[0, -1]], inner[[0, -1]])
    centred = means - marginals @ means
    widths = np.maximum(np.r_[tails[0], inner, tails[1]], 1e-300)
    return np.array([centred / np.sqrt(marginals @ centred**2), np.log(widths / widths.max())])


def _normal_fit(axes: np.ndarray, totals: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(d,): each column's log-likelihood, if it is normal on these axes in each component."""

    def by_column(values: np.ndarray, add: np.ufunc = np.add) -> np.ndarray:
        return np.repeat(add.reduceat(values, starts[:-1], axis=1), np.diff(starts), axis=1)

    rows = by_column(totals) + 1e-300
    squares = (axes[0] - by_column(totals * axes[0]) / rows) ** 2
    logs = axes[1] - 0.5 * squares / np.maximum(by_column(totals * squares) / rows, LEAST_VARIANCE)
    logs -= by_column(logs, np.maximum)
    logs -= np.log(by_column(np.exp(logs)))
    return np.add.reduceat((totals * logs).sum(axis=0), starts[:-1])


class MeasuredScale(NamedTuple):
    """The axes of the smooth tables, with each measurement on its own scale."""

    axes: np.ndarray  # as `OrderedStates` would give them: score, log base measure, marginal
    savings: np.ndarray  # (d,): the parameters that normal scores have more; 0 with no choice

    @classmethod
    def of(cls, columns: Sequence[Column], states: OrderedStates) -> MeasuredScale | None:
        """None if no column is a measurement. One with codes such as -999 has no such scale."""
        axes, savings = normal_axes(states), np.zeros(len(columns))
        for j, column in enumerate(columns):
            if column.smooth and column.scale and not (column.scale.wild or column.gap_state):
                own = slice(*states.starts[j : j + 2])
                axes[:2, own] = _axes(column, states.marginals[own])
                savings[j] = PARAMETERS_PER_STATE * (states.arities[j] - 2)
        return cls(axes, savings) if savings.any() else None

    def choose(
        self, normal: np.ndarray, totals: np.ndarray, starts: np.ndarray, cost: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The axes with each column on its likelier scale, and the parameters (d,) that this adds.

        `totals` (K, all states) are the weights of the states. A parameter costs `cost` nats.
        """
        gains = _normal_fit(normal, totals, starts) - _normal_fit(self.axes, totals, starts)
        on_scores = gains >= cost * self.savings
        axes = np.where(np.repeat(on_scores, np.diff(starts)), normal, self.axes)
        return axes, on_scores * self.savings


def normal_axes(states: OrderedStates) -> np.ndarray:
    """(3, all states): on these, a standard normal gives the marginals of the whole data."""
    return np.array(
        [states.scores, np.log(states.marginals) + states.scores**2 / 2, states.marginals]
    )
