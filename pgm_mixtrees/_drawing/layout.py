"""Where the nodes of a forest go, and the way that each edge takes. In points, y downwards.

A node lies one layer below its parent, and subtrees are pushed together until their outlines
touch. Two devices keep a large tree in the shape of a page: a node's many leaves are stacked in
columns, and a deep tree is folded into bands that stand side by side.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product

import numpy as np

SPACE = 9.0  # between neighbours
GAP = 21.0  # between layers, at least
TRUNK = 17.0  # from a stack's trunk to its labels
LANE = 7.0  # between the edges that lead to the next band
_STEPS = np.linspace(0, 1, 13)[:, None]


def bezier(*points: Iterable[float]) -> np.ndarray:
    n, t = len(points) - 1, _STEPS
    terms = (
        math.comb(n, i) * t**i * (1 - t) ** (n - i) * np.array(p) for i, p in enumerate(points)
    )
    return np.sum(list(terms), axis=0)


def _rounded(*corners: tuple[float, float]) -> np.ndarray:
    """A path through right angles, each rounded off."""
    points = np.array(corners)
    parts = [points[:1]]
    for before, corner, after in zip(points, points[1:], points[2:]):
        ends = [end - corner for end in (before, after)]
        a, b = (corner + end * min(0.5, 6 / max(np.hypot(*end), 1e-9)) for end in ends)
        parts.append(bezier(a, corner, b)[::3])
    return np.vstack([*parts, points[-1:]])


@dataclass(eq=False)
class Layout:
    size: np.ndarray = field(default_factory=lambda: np.zeros(2))
    centres: dict[int, np.ndarray] = field(default_factory=dict)
    routes: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)  # parent to child

    def add(self, other: Layout, x: float, y: float) -> None:
        self.centres.update({v: centre + (x, y) for v, centre in other.centres.items()})
        self.routes.update({edge: route + (x, y) for edge, route in other.routes.items()})
        self.size = np.maximum(self.size, other.size + (x, y))


@dataclass(eq=False)
class _Item:
    """What takes a place in a layer: a node, a stack of leaves, or the way out to the next band."""

    kind: str
    nodes: list[int]
    above: _Item | None
    layer: int
    outline: list[tuple[float, float]]  # left and right of x, in this layer and those below
    below: list[_Item] = field(default_factory=list)
    x: float = 0.0


def _push_together(item: _Item, space: float) -> None:
    """Place the subtrees of an item side by side, and the item over their middle."""
    outline: list[tuple[float, float]] = []
    for child in item.below:
        pairs = list(zip(outline, child.outline))
        child.x = max((old[1] - new[0] + space for old, new in pairs), default=0.0)
        moved = [(left + child.x, right + child.x) for left, right in child.outline]
        joined = [(old[0], new[1]) for old, new in zip(outline, moved)]
        outline = joined + outline[len(joined) :] + moved[len(joined) :]
    middle = (item.below[0].x + item.below[-1].x) / 2
    for child in item.below:
        child.x -= middle
    item.outline = item.outline + [(left - middle, right - middle) for left, right in outline]


@dataclass(eq=False)
class _Band:
    """Some layers of a tree, placed."""

    items: list[_Item]  # parents first
    tops: np.ndarray  # of each layer
    heights: np.ndarray
    size: tuple[float, float]

    @property
    def exits(self) -> list[_Item]:
        return sorted((item for item in self.items if item.kind == "exit"), key=lambda own: own.x)


@dataclass(eq=False)
class _Planner:
    children: dict[int, list[int]]
    boxes: np.ndarray
    strength: np.ndarray
    slack: float

    def _stack_height(self, leaves: list[int]) -> float:
        return float(self.boxes[leaves, 1].sum()) + (4 + 0.6 * self.slack) * len(leaves)

    def _node(self, v: int, above: _Item) -> _Item:
        half = float(self.boxes[v, 0]) / 2
        return _Item("node", [v], above, above.layer + 1, [(-half, half)])

    def _below(self, item: _Item, rows: int, depth: int) -> list[_Item]:
        own, layer = self.children[item.nodes[0]], item.layer + 1
        leaves = [v for v in own if not self.children[v]]
        stacked = (
            sorted(leaves, key=lambda v: -self.strength[v]) if min(rows, len(leaves)) > 2 else []
        )
        found = [
            _Item("exit", [v], item, layer, [(-2.0, 2.0)] * 4 * rows)
            if layer >= depth and self.children[v]
            else self._node(v, item)
            for v in own
            if self.children[v] or not stacked
        ]
        for column in np.array_split(stacked, math.ceil(len(stacked) / rows)) if stacked else []:
            nodes = column.tolist()
            layers = math.ceil(self._stack_height(nodes) / (self.boxes[:, 1].min() + GAP) + 0.1)
            outline = [(-2.0, TRUNK + float(self.boxes[nodes, 0].max()))] * layers
            found.append(_Item("stack", nodes, item, layer, outline))
        return found

    def _band(self, roots: list[int], rows: int, depth: int) -> _Band:
        top = _Item("top", [], None, -1, [])
        top.below = [self._node(v, top) for v in roots]
        items = list(top.below)
        for item in items:  # grows as it goes
            if item.kind == "node":
                item.below = self._below(item, rows, depth)
                items += item.below
        for item in [*reversed(items), top]:
            if item.below:
                _push_together(item, SPACE + self.slack)
        top.x = -min(left for left, _ in top.outline)
        heights = np.full(items[-1].layer + 1, self.boxes[:, 1].min())
        reach, stacks = np.zeros(len(heights)), []
        for item in items:
            assert item.above is not None
            reach[item.layer] = max(reach[item.layer], abs(item.x))
            item.x += item.above.x
            if item.kind == "node":
                heights[item.layer] = max(heights[item.layer], self.boxes[item.nodes[0], 1])
            elif item.kind == "stack":
                stacks.append(item)
        gaps = (
            GAP + self.slack / 2 + np.minimum(0.09 * reach[1:], 50)
        )  # a wide fan needs room to spread
        tops = np.append(0, np.cumsum(heights[:-1] + gaps))
        if all(item.kind == "exit" for item in items if item.layer == len(tops) - 1):
            tops[-1], heights[-1] = tops[-1] - GAP * (reach[-1] < 1), 0.0
        ends = [tops[stack.layer] + self._stack_height(stack.nodes) for stack in stacks]
        width = top.x + max(right for _, right in top.outline)
        return _Band(items, tops, heights, (width, max([tops[-1] + heights[-1], *ends])))

    def bands(self, root: int, rows: int, depth: int) -> list[_Band]:
        found = [self._band([root], rows, depth)]
        while exits := found[-1].exits:
            found.append(self._band([item.nodes[0] for item in exits], rows, depth))
        return found

    def best_bands(self, root: int, room: tuple[float, float]) -> list[_Band]:
        """The plain tree if it fits the room; otherwise the plan that needs the least shrinking."""
        plain = self.bands(root, 1, len(self.boxes))
        if plain[0].size[0] <= room[0] and plain[0].size[1] <= room[1]:
            return plain
        layers = len(plain[0].tops)
        depths = {math.ceil(layers / n) for n in (1, 2, 3, 4, 6, 8, 12, 20)}
        depths = {depth for depth in depths if depth >= 8} | {layers}

        def cost(plan: tuple[int, int]) -> float:
            bands = self.bands(root, *plan)
            lanes = [len(band.exits) for band in bands]
            width = sum(band.size[0] + LANE * (n + 3) for band, n in zip(bands, lanes)) / room[0]
            height = (max(band.size[1] for band in bands) + 2 * LANE * max(lanes)) / room[1]
            fuss = (1.1 if plan[0] > 1 else 1) * (1.2 + 0.1 * max(lanes) if lanes[0] else 1)
            return (max(width, height, 1) + 0.05 * width * height) * fuss

        return self.bands(root, *min(product((1, 3, 5, 8, 13, 21, 34), sorted(depths)), key=cost))

    def _draw_band(self, band: _Band) -> Layout:
        layout = Layout(np.array(band.size))
        for item in band.items:
            above, x, y = item.above, item.x, band.tops[item.layer]
            tails = {}
            if item.kind == "stack":
                low = y
                for v in item.nodes:
                    width, height = self.boxes[v]
                    low += self._stack_height([v])
                    middle = low - height / 2
                    layout.centres[v] = np.array([x + TRUNK + width / 2, middle])
                    tails[v] = _rounded((x, y), (x, middle), (x + TRUNK, middle))
            elif item.kind == "node":
                v, middle = item.nodes[0], y + band.heights[item.layer] / 2
                layout.centres[v] = np.array([x, middle])
                y = middle - self.boxes[v, 1] / 2 - 7  # the arrow's head points straight down
                tails[v] = np.array([(x, y + 7)])
            else:
                tails[item.nodes[0]] = np.array([(x, band.size[1])])
            if above is not None and above.nodes:
                u, start = above.nodes[0], band.tops[above.layer] + band.heights[above.layer]
                y = min(y, band.tops[item.layer])
                half = (start + y) / 2
                bend = bezier((above.x, start), (above.x, half), (x, half), (x, y))
                foot = layout.centres[u] + (0, self.boxes[u, 1] / 2)
                layout.routes.update({(u, v): np.vstack([foot, bend, tails[v]]) for v in tails})
        return layout

    def tree(self, root: int, room: tuple[float, float]) -> Layout:
        bands = self.best_bands(root, room)
        lanes = max(len(band.exits) for band in bands)
        layout, x, top = Layout(), 0.0, LANE * (lanes + 1.5) if lanes else 0.0
        lefts = []
        for band in bands:
            layout.add(self._draw_band(band), x, top)
            lefts.append(x)
            x += band.size[0] + LANE * (len(band.exits) + 3)
        for band, left in zip(bands, lefts):
            # The rightmost edge takes the inner lane below and the outer one above: none cross.
            for lane, item in enumerate(reversed(band.exits)):
                assert item.above is not None
                u, v = item.above.nodes[0], item.nodes[0]
                route, end = layout.routes[u, v], layout.centres[v] - (0, self.boxes[v, 1] / 2)
                low, high = route[-1, 1] + LANE * lane + 1, LANE * (lane + lanes - len(band.exits))
                side = left + band.size[0] + LANE * (lane + 2)
                turns = (route[-1, 0], low + 6), (side, low + 6), (side, high), (end[0], high)
                layout.routes[u, v] = np.vstack([route, _rounded(route[-1], *turns, end)])
                layout.size[1] = max(layout.size[1], low + 6)
        return layout


def shelves(sizes: np.ndarray, width: float, space: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners of blocks set in centred rows no wider than `width`, and the size of it all."""
    rows: list[list[int]] = [[]]
    used = 0.0
    for i, own in enumerate(sizes[:, 0]):
        if rows[-1] and used + own > width:
            rows.append([])
            used = 0.0
        rows[-1].append(i)
        used += own + space
    widths = [sizes[row, 0].sum() + space * (len(row) - 1) for row in rows]
    corners, y = np.zeros_like(sizes), 0.0
    for row, own in zip(rows, widths):
        steps = sizes[row, 0] + space
        corners[row, 0], corners[row, 1] = (max(widths) - own) / 2 + steps.cumsum() - steps, y
        y += sizes[row, 1].max() + space
    return corners, np.array([max(widths), y - space])


def lay_out(
    parents: dict[int, int],
    boxes: np.ndarray,
    strength: np.ndarray,
    room: tuple[float, float],
    slack: float,
) -> Layout:
    """Place a forest, given as each node's parent or -1, in about `room` if that can be done.

    `slack` is more space between the nodes, for edges that are not part of this forest.
    """
    children: dict[int, list[int]] = {v: [] for v in [-1, *parents]}
    for v, u in parents.items():
        children[u].append(v)
    planner = _Planner(children, boxes, strength, slack)
    trees = [planner.tree(root, room) for root in children[-1]]
    trees.sort(key=lambda tree: -tree.size[1])
    sizes = np.array([tree.size for tree in trees])
    area = (sizes + 2 * SPACE).prod(axis=1).sum()
    width = max(room[0], sizes[:, 0].max(), math.sqrt(1.3 * area * room[0] / room[1]))
    layout = Layout()
    for tree, corner in zip(trees, shelves(sizes, width, 2 * SPACE + slack)[0]):
        layout.add(tree, *corner)
    return layout
