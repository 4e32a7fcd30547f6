"""Figures, panels, keys and colours that the pictures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from .geometry import shelves
from .labels import HINTING, literal, width_of

INK, BLUE, ORANGE, GREY = "#1c2733", "#33618f", "#d9631e", "#66727f"
# Okabe and Ito's colours, which stay apart for colour-blind readers, and three more.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
    *("#56b4e9", "#7b52ab", "#8c6d31", "#555555", "#b5bd00"),
)
MARKERS = "os^Dv<>P"
RING: dict[str, Any] = {"color": ORANGE, "fillstyle": "none", "markersize": 14, "mew": 1.5}
TITLE_SIZE, TITLE_ROOM, KEY_SIZE = 10.5, 22.0, 8.0
INCH = 72  # points
_BORDER, _BETWEEN = 10.0, 24.0
_MOST_ACROSS = 3  # panels
_WIDEST_ROW = 960.0  # points; a wider picture shrinks on a screen until its labels are lost
_MAX_SIDE = 8000  # pixels on the screen, where a huge picture gets a lower resolution


def new_figure(width: float, height: float, layout: str = "none") -> Figure:
    """A figure sized in points. It belongs to pyplot, so plt.show() and notebooks show it."""
    import matplotlib.pyplot as plt

    dpi = min(plt.rcParams["figure.dpi"], INCH * _MAX_SIDE / max(width, height))
    return plt.figure(figsize=(width / INCH, height / INCH), dpi=dpi, layout=layout)


def figure_of(ax: Axes) -> Figure:
    """The whole figure, also from a subfigure."""
    return ax.figure.figure


def one_axes(ax: object, width: float = 420, height: float = 280) -> Axes:
    if ax is None:
        return new_figure(width, height, "constrained").add_subplot()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, got a {type(ax).__name__}.")
    return ax


def given_axes(ax: object) -> list[Axes]:
    """The user's `ax`, which may be one Axes or an array of them, as a flat list."""
    return [one_axes(item) for item in np.ravel(np.array(ax, object))]


def axes_grid(ax: object, count: int, size: tuple[float, float]) -> list[Axes]:
    """The user's axes, or a new figure with rows of panels of this size in points."""
    if ax is not None:
        return given_axes(ax)[:count]
    down = -(-count // _MOST_ACROSS)
    across, enlarged = -(-count // down), 1.4 if count == 1 else 1.0
    figure = new_figure(enlarged * size[0] * across, enlarged * size[1] * down, "constrained")
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]


def finish(ax: Axes, title: str, x: str, y: str) -> Figure:
    """Label a plain chart."""
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, fontsize=TITLE_SIZE)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="#e3e7eb", linewidth=0.6)
    ax.set_axisbelow(True)
    return figure_of(ax)


def size_of(ax: Axes) -> np.ndarray:
    """The width and height of the axes, in points."""
    pixels = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size)
    return pixels * INCH / ax.figure.dpi


def as_typed(texts: Sequence[Text]) -> None:
    style = literal(text.get_text() for text in texts)
    for text in texts:
        text.set(**style)


def dashed(dashes: tuple[float, ...], width: float) -> Any:
    """The line style for dashes in points. matplotlib counts them in line widths."""
    return (0, tuple(length / width for length in dashes)) if dashes else "solid"


def key_line(label: str, colour: str, width: float = 2.0, dashes: tuple[float, ...] = ()) -> Line2D:
    style = {"linewidth": width, "linestyle": dashed(dashes, width), "solid_capstyle": "butt"}
    return Line2D([], [], color=colour, label=label, **style)


class Zoom(Artist):
    """Sizes texts and lines in data units, so labels keep apart however the axes are resized."""

    zorder = -1

    def __init__(self, texts: list[Text], lines: list[Collection]) -> None:
        super().__init__()
        self.texts = [(text, float(text.get_fontsize())) for text in texts]
        self.lines = [(line, np.array(line.get_linewidth())) for line in lines]
        self.scale = 1.0
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        scale = self.axes.transData.get_matrix()[0, 0] * INCH / self.axes.figure.dpi
        if abs(scale / self.scale - 1) > 1e-6:
            self.scale = scale
            for text, size in self.texts:
                # matplotlib has no text below one point.
                text.set(fontsize=max(size * scale, 1), visible=size * scale >= 1)
            for line, widths in self.lines:
                line.set_linewidth(widths * scale)


def _arrange(
    sizes: np.ndarray, aspect: float, widest: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Break panels into rows that best fill a page of this aspect. Return corners and size.

    A row is wider than `widest` only where the page would otherwise be far taller than wide.
    """
    spans = np.cumsum(sizes[:, 0] + _BETWEEN)
    widths = np.unique(spans[:, None] - np.append(0, spans))
    widths = widths[widths >= sizes[:, 0].max()]
    widths = widths[widths <= max(widths[0], widest, sizes.prod(axis=1).sum() ** 0.5)]
    plans = [shelves(sizes, width, _BETWEEN) for width in widths[:: 1 + len(widths) // 100]]
    return min(plans, key=lambda plan: max(plan[1] / (aspect, 1)) * plan[1].prod() ** 0.5)


def panels(
    ax: object, sizes: np.ndarray, titles: list[str], key: list[Line2D], notes: list[str]
) -> list[Axes]:
    """Titled axes with no frame, for drawings of these sizes, and a key under them.

    Each has the coordinates of its drawing, with y downwards.
    """
    head = TITLE_ROOM * any(titles)
    widths = np.maximum(sizes[:, 0], [HINTING * width_of(title, TITLE_SIZE) for title in titles])
    outer = np.column_stack([widths, sizes[:, 1] + head])
    style: dict[str, Any] = {"handles": key, "title": "\n".join(notes), "frameon": False}
    style.update(fontsize=KEY_SIZE, title_fontsize=KEY_SIZE, columnspacing=1.4, borderaxespad=0.3)
    entries = [width_of(str(line.get_label()), KEY_SIZE) + 36 for line in key]
    least = max([0.0, *entries, *(1.05 * width_of(note, KEY_SIZE) for note in notes)])

    if ax is None:
        corners, whole = _arrange(outer, 1.9, _WIDEST_ROW)
        columns = len(key) if sum(entries) <= max(whole[0], 300) else 2
        least = max(least, sum(sorted(entries, reverse=True)[:columns]))
        foot = 13.0 * (len(notes) + np.ceil(len(key) / max(columns, 1))) + 8 * bool(key or notes)
        page = np.array([max(whole[0], least), whole[1] + foot]) + 2 * _BORDER
        corners += ((page[0] - whole[0]) / 2, _BORDER)
        figure = new_figure(*page)
        add: Any = figure.add_axes
        if key or notes:
            figure.legend(loc="lower center", ncols=max(columns, 1), **style)
    else:
        given = given_axes(ax)
        if len(given) != 1 and len(given) < len(sizes):
            raise ValueError(
                f"There are {len(sizes)} trees to draw but {len(given)} axes. Pass one Axes, or "
                "one for each tree, or lower max_components."
            )
        for panel in given:
            panel.set_axis_off()
        if key or notes:
            last = given[min(len(given), len(sizes)) - 1]
            last.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, **style)
        if len(given) >= len(sizes):
            for panel, size, title in zip(given, sizes, titles):
                # A small tree is not blown up to fill large axes.
                _frame(panel, size, np.maximum(size, size_of(panel) / 1.3), title)
            return given[: len(sizes)]
        room = size_of(given[0])
        corners, whole = _arrange(outer, room[0] / room[1])
        page = room * max(whole / room)
        corners += (page - whole) / 2
        add = given[0].inset_axes

    found = []
    for (x, y), (width, height), size, title in zip(corners, outer, sizes, titles):
        place = np.array([x, page[1] - y - height, width, height - head]) / np.tile(page, 2)
        found.append(add(tuple(place)))
        _frame(found[-1], size, np.array([width, height - head]), title)
        found[-1].add_artist(Zoom([found[-1].title], []))
    return found


def _frame(ax: Axes, size: np.ndarray, view: np.ndarray, title: str) -> None:
    spare = (view[0] - size[0]) / 2
    ax.set(xlim=(-spare, size[0] + spare), ylim=(view[1], 0), aspect="equal", anchor="N")
    ax.set_axis_off()
    if title:
        ax.set_title(title, loc="center", fontsize=TITLE_SIZE, pad=7, **literal([title]))
