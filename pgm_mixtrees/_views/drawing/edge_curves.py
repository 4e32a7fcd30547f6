"""Edges between numbers, each as a curve with its band."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..._data.inputs import Table, as_table
from ..._data.schema import locate
from ..._fitted.record import Fitted, record_of
from ..._wording import Advice, InputError, Option, listed
from ..bands import band_of, is_numeric, pair_joint, scale_of, ticks_of
from .canvas import BLUE, GREY, KEY_SIZE, as_typed, axes_grid, figure_of
from .diagram import NO_INFORMATION
from .labels import text_of

MAX_SCATTERED = 2000  # rows


def _strongest_edges(fitted: Fitted, count: int) -> list[tuple[int, int]]:
    """The edges between numeric columns with the most mutual information, averaged over trees."""
    numeric = [*map(is_numeric, fitted.schema.columns), False]  # and a class
    strengths: dict[tuple[int, int], float] = {}
    for graph in fitted.shown.graphs:
        for u, v in graph.edges():
            if numeric[u] and numeric[v] and graph.weight * graph.information[v] > NO_INFORMATION:
                edge = (v, u) if (v, u) in strengths else (u, v)
                strengths[edge] = strengths.get(edge, 0.0) + graph.weight * graph.information[v]
    if not strengths:
        raise InputError(
            "No edge of this model joins two numbers. Name any two with ",
            Advice("features=.", "--feature."),
        )
    return sorted(strengths, key=strengths.__getitem__, reverse=True)[:count]


def _named_pair(fitted: Fitted, features: Sequence[Hashable]) -> tuple[int, int]:
    schema = fitted.schema
    pair = [] if isinstance(features, str) else [schema.position(name) for name in features]
    if (
        len(set(pair)) != 2
        or len(pair) != 2
        or not all(is_numeric(schema.columns[j]) for j in pair)
    ):
        numbers = [name for name, c in zip(schema.names, schema.columns) if is_numeric(c)]
        raise InputError(
            "A curve takes two columns of numbers or times, with at least three states each; got "
            f"{features!r}. Those of this model are {listed(numbers) or 'none'}."
        )
    return pair[0], pair[1]


def _positions(fitted: Fitted, table: Table, j: int) -> np.ndarray:
    schema = fitted.schema
    cells = table.cells(locate([schema.names[j]], table, len(schema.inputs), fitted.kind)[0])
    positions = np.append(scale_of(schema.columns[j]).unit.positions(cells.values), np.nan)
    return positions[cells.index[:: 1 + table.n_rows // MAX_SCATTERED]]


def _paint(ax: Axes, fitted: Fitted, edge: tuple[int, int], table: Table | None) -> None:
    scales = [scale_of(fitted.schema.columns[j]) for j in edge]
    joint = pair_joint(fitted.mixture, *edge)
    x, (lowest, low, median, high, highest) = band_of(scales[0], scales[1], joint)
    ax.fill_between(x, lowest, highest, color=BLUE, alpha=0.16, linewidth=0, label="90% of rows")
    ax.fill_between(x, low, high, color=BLUE, alpha=0.3, linewidth=0, label="50% of rows")
    ax.plot(x, median, color=BLUE, linewidth=1.8, label="median")
    ax.margins(0.04, 0.12)
    limits = ax.get_xlim(), ax.get_ylim()  # a few far rows must not squeeze the curve
    if table is not None:
        points = [_positions(fitted, table, j) for j in edge]
        ax.scatter(
            points[0], points[1], 4, GREY, alpha=0.45, linewidths=0, label="rows", zorder=0.5
        )
    for axis, j, scale, ends in zip((ax.xaxis, ax.yaxis), edge, scales, limits):
        axis.set_ticks(*ticks_of(scale, *ends), fontsize=KEY_SIZE)
        axis.set_label_text(text_of(fitted.schema.names[j], 40))
        as_typed([axis.label])
    ax.set(xlim=limits[0], ylim=limits[1])
    ax.spines[["top", "right"]].set_visible(False)


def draw_curves(
    model: object, ax: object, count: int, X: Any, features: Sequence[Hashable] | None
) -> Figure:
    fitted = record_of(model)
    if fitted is None or not fitted.has_tables:
        raise InputError(Option("kind", "curves"), " takes a density or a discrete classifier.")
    edges = _strongest_edges(fitted, count) if features is None else [_named_pair(fitted, features)]
    table = None if X is None else as_table(X)
    axes = axes_grid(ax, len(edges), (250, 200))
    for panel, edge in zip(axes, edges):
        _paint(panel, fitted, edge, table)
    axes[0].legend(frameon=False, fontsize=KEY_SIZE)
    return figure_of(axes[0])
