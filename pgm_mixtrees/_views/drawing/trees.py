"""Trees as layered diagrams."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PatchCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text

from .annotations import SURENESS, sureness_of
from .canvas import (
    BLUE,
    INK,
    ORANGE,
    Zoom,
    dashed,
    figure_of,
    given_axes,
    key_line,
    panels,
    size_of,
)
from .diagram import NO_INFORMATION, Diagram
from .labels import FONT_SIZE, literal
from .scene import Scene, scenes_of

EDGE_COLOURS = {"plain": BLUE, "several": "#a98bc9", "one": ORANGE, "hub": "#e6c892"}
_ROUNDED = "round,pad=0,rounding_size=4"
_FILLS = {"plain": "#f1f5fa", "root": "#cfe0f2", "class": "#fbe3b3"}
_BORDERS = {"plain": "#9db2c8", "root": BLUE, "class": "#b9821a"}


def width_key(diagram: Diagram, width: Callable[[float], float]) -> list[Line2D]:
    """The legend for the edges' widths: two lines, for round amounts of mutual information."""
    if diagram.unit is None or diagram.strongest < NO_INFORMATION:
        return []
    power = 10 ** np.floor(np.log10(diagram.strongest))
    top = power * max(step for step in (1, 2, 5) if step * power <= diagram.strongest * 1.001)
    wording = "{:g} nat{}" if diagram.unit == "nats" else "weight {:g}"
    return [
        key_line(wording.format(value, "s" * int(value != 1)), BLUE, width(value))
        for value in (top / 5, top)
    ]


def difference_key(diagram: Diagram) -> list[Line2D]:
    wording = {"plain": "in all trees shown", "several": "in several", "one": "in this tree only"}
    marks = diagram.marks()
    used = {marks.get(edge, "plain") for tree in diagram.trees for edge in tree.edges()}
    return [key_line(text, EDGE_COLOURS[mark]) for mark, text in wording.items() if mark in used]


def certainty_key(diagram: Diagram) -> list[Line2D]:
    if diagram.is_posterior:
        meanings = "probability of 90% or more", "50% to 90%", "under 50%"
        return [key_line(text, BLUE, 1.5, level.dashes) for text, level in zip(meanings, SURENESS)]
    levels = () if diagram.trees[0].certainty is None else SURENESS
    return [key_line(level.meaning, BLUE, 1.5, level.dashes) for level in levels]


def _probability_labels(ax: Axes, scene: Scene) -> list[Text]:
    """Write each edge's probability beside its arrow's tip, clear of the shaft."""
    style: dict[str, Any] = {"va": "bottom", "fontsize": 0.8 * FONT_SIZE, "in_layout": False}
    labels = []
    for arrow in scene.arrows:
        if arrow.certainty is not None and arrow.certainty < 0.995:
            x, y = arrow.head[0]
            shift, side = (-4, "right") if arrow.shaft[0, 0] > x + 1 else (4, "left")
            labels.append(ax.text(x + shift, y - 1, f"{arrow.certainty:.0%}", ha=side, **style))
    return labels


def _paint(ax: Axes, scene: Scene, is_posterior: bool) -> None:
    nodes, arrows = scene.nodes, scene.arrows
    lines: list[Collection] = []
    for back, gid in ((True, "class-edges"), (False, "edges")):
        layer = [arrow for arrow in arrows if (arrow.role == "hub") == back]
        colours, zorder = [EDGE_COLOURS[arrow.role] for arrow in layer], 1 if back else 2
        if layer:
            shafts, widths = [arrow.shaft for arrow in layer], [arrow.width for arrow in layer]
            lines.append(LineCollection(shafts, linewidths=widths, colors=colours, zorder=zorder))
            styles = [dashed(sureness_of(arrow.certainty).dashes, arrow.width) for arrow in layer]
            lines[-1].set(gid=gid, snap=False, linestyle=styles)
            tips = [arrow.head for arrow in layer]
            heads = PolyCollection(tips, facecolors=colours, linewidths=0)
            ax.add_collection(heads, autolim=False).set_zorder(zorder)
    boxes = [
        FancyBboxPatch((x - width / 2, y - height / 2), width, height, _ROUNDED)
        for _, _, (x, y), (width, height), _ in nodes
    ]
    fills, borders = ([colours[node.role] for node in nodes] for colours in (_FILLS, _BORDERS))
    lines.append(
        PatchCollection(boxes, facecolors=fills, edgecolors=borders, linewidths=0.7, zorder=3)
    )
    for line in lines:
        ax.add_collection(line, autolim=False)
    style = literal(node.label for node in nodes)
    style.update(ha="center", va="center", fontsize=FONT_SIZE, color=INK, zorder=4, clip_on=True)
    texts = [ax.text(x, y, label, in_layout=False, **style) for _, label, (x, y), _, _ in nodes]
    texts += _probability_labels(ax, scene) if is_posterior else []
    ax.add_artist(Zoom(texts, lines))


def draw_trees(diagram: Diagram, ax: object, max_nodes: int, shared: bool) -> Figure:
    room = (520.0, 440.0) if len(diagram.trees) == 1 else (340.0, 380.0)
    if ax is not None and len(diagram.trees) == 1:
        room = tuple(size_of(given_axes(ax)[0]) * 1.25)
    scenes, notes = scenes_of(diagram, max_nodes, shared, room)
    key = []
    if ax is None:  # on the user's axes, widths shrink with the picture
        key += width_key(diagram, diagram.width_for)
    if shared and len(scenes) > 1:
        key += difference_key(diagram)
    if ax is None and diagram.trees[0].to_hub is not None:
        key.append(key_line("from the class", EDGE_COLOURS["hub"], 1.2))
    key += certainty_key(diagram)
    sizes = np.array([scene.size for scene in scenes])
    axes = panels(ax, sizes, [scene.tree.title for scene in scenes], key, notes)
    for panel, scene in zip(axes, scenes):
        _paint(panel, scene, diagram.is_posterior)
        if len(scenes) > 1:  # shows where one panel ends and the next begins
            panel.axhline(-2, color="#cfd6de", linewidth=0.6, clip_on=False)
    return figure_of(axes[0])
