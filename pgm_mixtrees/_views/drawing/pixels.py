"""Trees over the pixels of an image, drawn on its grid."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ..._data.columns import Column, is_number
from ..._fitted.record import Fitted
from ..._model.forests import starts_of
from ..._model.marginals import state_marginals
from ..._wording import InputError, Option
from .annotations import sureness_of
from .canvas import Zoom, dashed, figure_of, panels
from .diagram import NO_INFORMATION, Diagram, ShownTree
from .trees import EDGE_COLOURS, certainty_key, difference_key, width_key

_SHADES = LinearSegmentedColormap.from_list("ink", ["#ffffff", "#979fa9"])


def _values(column: Column) -> list[float]:
    """The grey level of each state: its numeric value, or else its index."""
    values = list(column.medians or (column.scale.means if column.scale else column.states))
    return values if all(map(is_number, values)) else list(range(len(values)))


def _average(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.average(values, 0, weights + 1e-300)  # a tree of weight 0 is drawn too


def _mean_image(fitted: Fitted | None, tree: ShownTree) -> np.ndarray | None:
    """The mean of each feature. A structure has none."""
    members = np.array(tree.members)
    if fitted is None or not tree.members:
        return None
    if fitted.is_gaussian:
        return _average(fitted.gaussians.means[members], fitted.target.priors[members])
    components, schema = fitted.mixture.select(members), fitted.schema
    shares = _average(state_marginals(components), components.weights)
    values = np.concatenate([np.array(_values(column), float) for column in schema.columns])
    return np.add.reduceat(shares[: len(values)] * values, starts_of(schema.arities)[:-1])


def _places(diagram: Diagram, shape: tuple[int, int]) -> np.ndarray:
    """The index of each feature's pixel, counted row by row."""
    names = diagram.names[: len(diagram.names) - diagram.has_class]
    inputs = diagram.fitted.schema.inputs if diagram.fitted else names
    whole = np.shape(shape) == (2,) and all(isinstance(n, Integral) and int(n) > 0 for n in shape)
    if not whole or shape[0] * shape[1] != len(inputs):
        raise InputError(
            Option("image_shape"),
            f" must be a height and a width whose product is the {len(inputs):,} "
            f"columns of the model, got {shape!r}.",
        )
    positions = {name: j for j, name in enumerate(inputs)}
    return np.array([positions[name] for name in names])


def draw_pixels(diagram: Diagram, ax: object, shape: tuple[int, int], shared: bool) -> Figure:
    places, trees = _places(diagram, shape), diagram.trees
    d, shared = len(places), shared and len(trees) > 1
    side = max(170.0 if len(trees) > 1 else 300.0, min(8.0 * max(shape), 600.0))
    cell = side / max(shape)
    size = cell * np.array(shape[::-1])
    centres = cell * (np.column_stack([places % shape[1], places // shape[1]]) + 0.5)
    # The edges from a class are dots here, so they have no say in the widths.
    lines_only = replace(diagram, trees=[replace(tree, to_hub=None) for tree in trees])
    strongest = max(lines_only.strongest, NO_INFORMATION)

    def width(information: Any) -> Any:
        return min(0.3 * cell, 4.5) * (0.1 + 0.9 * information / strongest)

    images = [_mean_image(diagram.fitted, tree) for tree in trees]
    key = width_key(lines_only, width) if ax is None else []
    key += difference_key(diagram) if shared else []
    key += certainty_key(diagram)
    notes = diagram.notes + ["Grey: the mean image."] * (images[0] is not None)
    if diagram.has_class:
        notes.append("Dots: the information on a pixel's edge with the class.")
    axes = panels(ax, np.tile(size, (len(trees), 1)), [t.title for t in trees], key, notes)
    marks = diagram.marks() if shared else {}
    known = np.array([image for image in images if image is not None])
    for panel, tree, image in zip(axes, trees, images):
        if image is not None:
            grid = np.full(shape, np.nan)
            grid.flat[places] = image
            limits = {"vmin": known.min(), "vmax": known.max(), "interpolation": "nearest"}
            panel.imshow(grid, _SHADES, extent=(0, size[0], size[1], 0), origin="upper", **limits)
        frame = Rectangle((0, 0), *size, fill=False, edgecolor="#c3cad2", linewidth=0.6)
        panel.add_artist(frame).set_clip_on(False)
        edges = [(edge, v) for edge, v in tree.edges().items() if d not in edge]
        edges.sort(key=lambda pair: tree.information[pair[1]])
        children = np.array([v for _, v in edges], int)
        information = tree.information[children]
        # Blank pixels are tied to arbitrary others by edges of no information, which fade out.
        alphas = np.clip(2.2 * (information / strongest) ** 0.75 - 0.06, 0, 1)
        colours = [
            to_rgba(EDGE_COLOURS[marks.get(edge, "plain")], alpha)
            for (edge, _), alpha in zip(edges, alphas)
        ]
        ends = np.stack([centres[tree.parents[children]], centres[children]], axis=1)
        lines = LineCollection(list(ends), linewidths=width(information), colors=colours)
        lines.set(capstyle="round", gid="edges", zorder=2)
        if tree.certainty is not None and len(children):
            levels = map(sureness_of, tree.certainty[children])
            lines.set(linestyle=[dashed(s.dashes, w) for s, w in zip(levels, width(information))])
        panel.add_collection(lines, autolim=False)
        panel.add_artist(Zoom([], [lines]))
        if diagram.has_class:
            _dots(panel, tree, centres, cell)
    return figure_of(axes[0])


def _dots(ax: Axes, tree: ShownTree, centres: np.ndarray, cell: float) -> None:
    d = len(centres)
    gains = np.where(tree.parents == d, tree.information, 0) if tree.to_hub is None else tree.to_hub
    if tree.parents[d] >= 0:
        gains[tree.parents[d]] = tree.information[d]
    sizes = 0.4 * cell * np.sqrt(gains[:d] / max(gains.max(), NO_INFORMATION))
    place: dict[str, Any] = {"units": "xy", "offsets": centres, "offset_transform": ax.transData}
    dots = EllipseCollection(sizes, sizes, 0, facecolors="#e3a32e", linewidths=0, zorder=3, **place)
    ax.add_collection(dots, autolim=False)
