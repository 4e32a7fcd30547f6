"""Columns as files of formats 1 and 2 hold them, which answer as they did."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.columns import Column, objects
from .._data.grids import digits_of
from .._data.pieces import Pieces
from .._data.scales import Scale
from .._data.units import Unit, unit_like

_LEVELS = np.linspace(0.0, 1.0, 9)  # of the quantiles that format 2 keeps of each state


def scale_of_quantiles(
    example: Any,
    dtype: str | None,
    lows: np.ndarray,
    highs: np.ndarray,
    means: np.ndarray,
    steps: np.ndarray,
    knots: np.ndarray,
    decimals: int | None,
    span: tuple[float, float],
) -> Scale:
    """A piece between each two quantiles. A state's values lie whole steps above its lowest."""
    digits = digits_of(steps, 1e-12).tolist()
    origins = np.array([round(low, n) for low, n in zip(lows.tolist(), digits)]) * (steps > 0)
    knots = (knots - origins[:, None]) / np.where(steps > 0, steps, 1.0)[:, None]
    states = np.repeat(np.arange(len(lows)), len(_LEVELS) - 1)
    ends = knots[:, :-1].ravel(), knots[:, 1:].ravel()
    pieces = Pieces(states, np.ones(len(states)), origins[states], steps[states], *ends, decimals)
    grid = float(origins[steps.argmin()]), float(steps.min())
    return Scale(unit_like(example, dtype), pieces, lows, highs, means, span, *grid)


def _scale_of_medians(column: Column) -> Scale:
    """Format 1 keeps only the median of each bin. An outer bin is taken as symmetric."""
    cuts, medians = np.array(column.cuts), Unit().positions(objects(column.medians))
    medians = np.nan_to_num(medians, posinf=1e300, neginf=-1e300)
    ends = 2 * medians[[0, -1]] - (cuts[[0, -1]] if len(cuts) else medians)
    lows, highs = np.append(ends[0], cuts), np.append(cuts, ends[1])
    knots = np.array([np.interp(_LEVELS, [0, 0.5, 1], x) for x in zip(lows, medians, highs)])
    by_state = lows, highs, medians, np.zeros(len(lows)), knots
    return scale_of_quantiles(0.0, column.dtype, *by_state, None, tuple(ends))


def upgraded(column: Column) -> Column:
    """Convert an old column. It gets no kind, so that it reads and fills rows as it did."""
    scale = column.scale or (_scale_of_medians(column) if column.medians else None)
    return replace(column, kind=None, scale=scale, medians=() if column.bins else column.medians)
