"""Where the nodes of a forest go, and the way that each edge takes. In points, y downwards.

A node lies one layer below its parent, and subtrees are pushed together until their outlines
touch. Two devices keep a large tree in the shape of a page: a node's leaves, or small subtrees, are
stacked in columns, and a deep tree is folded into bands that stand side by side.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .geometry import NodeLayout, bezier, elbows, shelves

SPACE = 9.0  # between neighbours
GAP = 21.0  # between layers, at least
TRUNK = 17.0  # from a stack's trunk to its labels
HOOK = 8.0  # from the left of a stacked node to the trunk of its own children
LANE = 7.0  # between the edges that lead to the next band


class _Shape(NamedTuple):
    twig: int  # subtrees of up to this many nodes are stacked
    rows: int  # in a stack
    depth: int  # layers in a band


# The (twig, rows) that are tried.
_STACKINGS = (0, 0), (1, 3), (1, 5), (1, 8), (1, 13), (1, 21), (1, 34), (4, 10), (8, 20), (16, 40)


@dataclass(eq=False)
class _Item:
    """What takes a place in a layer: a node, a stack, or the way out to the next band."""

    kind: str
    nodes: list[int]
    above: _Item | None
    layer: int
    outline: list[tuple[float, float]]  # left and right of x, in this layer and those below
    lefts: dict[int, float] = field(default_factory=dict)  # of a stack's boxes, from x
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
class _Layers:
    """Consecutive layers of a tree, with their positions. A deep tree has several bands."""

    items: list[_Item]  # parents first
    tops: np.ndarray  # of each layer
    heights: np.ndarray
    size: tuple[float, float]

    @property
    def exits(self) -> list[_Item]:
        return sorted((item for item in self.items if item.kind == "exit"), key=lambda end: end.x)


@dataclass(eq=False)
class _Planner:
    children: dict[int, list[int]]
    boxes: np.ndarray
    strength: np.ndarray
    slack: float
    sizes: dict[int, int]  # of each node's subtree

    def _stack_height(self, nodes: list[int]) -> float:
        return float(self.boxes[nodes, 1].sum()) + (4 + 0.6 * self.slack) * len(nodes)

    def _node(self, v: int, above: _Item) -> _Item:
        half = float(self.boxes[v, 0]) / 2
        return _Item("node", [v], above, above.layer + 1, [(-half, half)])

    def _listing(self, v: int) -> list[tuple[int, float]]:
        """A subtree as the lines of an indented list: each node, and where its box starts."""
        lines, pending = [], [(v, TRUNK)]
        while pending:
            v, left = pending.pop()
            lines.append((v, left))
            pending += [(w, left + HOOK + TRUNK) for w in reversed(self.children[v])]
        return lines

    def _stacks(self, item: _Item, tops: list[int], rows: int) -> list[_Item]:
        total = sum(self.sizes[v] for v in tops)
        even = math.ceil(total / math.ceil(total / rows))
        columns: list[dict[int, float]] = [{}]
        for v in sorted(tops, key=lambda v: -self.strength[v]):
            if columns[-1] and len(columns[-1]) + self.sizes[v] / 2 > even:
                columns.append({})
            columns[-1].update(self._listing(v))
        found = []
        for lefts in columns:
            nodes = list(lefts)
            layers = math.ceil(self._stack_height(nodes) / (self.boxes[:, 1].min() + GAP) + 0.1)
            outline = [(-2.0, max(lefts[v] + float(self.boxes[v, 0]) for v in nodes))] * layers
            found.append(_Item("stack", nodes, item, item.layer + 1, outline, lefts))
        return found

    def _below(self, item: _Item, plan: _Shape) -> list[_Item]:
        children, layer = self.children[item.nodes[0]], item.layer + 1
        small = [v for v in children if self.sizes[v] <= plan.twig]
        if len(small) < 2 or sum(self.sizes[v] for v in small) < 3:
            small = []
        found = [
            _Item("exit", [v], item, layer, [(-2.0, 2.0)] * (1 + 3 * plan.rows))
            if layer >= plan.depth and self.children[v]
            else self._node(v, item)
            for v in children
            if self.sizes[v] > plan.twig or not small
        ]
        return found + (self._stacks(item, small, plan.rows) if small else [])

    def _band(self, roots: list[int], plan: _Shape) -> _Layers:
        top = _Item("top", [], None, -1, [])
        top.below = [self._node(v, top) for v in roots]
        items = list(top.below)
        for item in items:  # grows as it goes
            if item.kind == "node":
                item.below = self._below(item, plan)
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
        # A wide fan needs room to spread.
        gaps = GAP + self.slack / 2 + np.minimum(0.09 * reach[1:], 50)
        tops = np.append(0, np.cumsum(heights[:-1] + gaps))
        if all(item.kind == "exit" for item in items if item.layer == len(tops) - 1):
            tops[-1], heights[-1] = tops[-1] - GAP * (reach[-1] < 1), 0.0
        ends = [tops[stack.layer] + self._stack_height(stack.nodes) for stack in stacks]
        width = top.x + max(right for _, right in top.outline)
        return _Layers(items, tops, heights, (width, max([tops[-1] + heights[-1], *ends])))

    def bands(self, root: int, plan: _Shape) -> list[_Layers]:
        found = [self._band([root], plan)]
        while exits := found[-1].exits:
            found.append(self._band([item.nodes[0] for item in exits], plan))
        return found

    def best_bands(self, root: int, room: tuple[float, float]) -> list[_Layers]:
        """The plain tree if it fits the room; otherwise the plan that needs the least shrinking."""
        plain = self.bands(root, _Shape(0, 0, len(self.boxes)))
        if plain[0].size[0] <= room[0] and plain[0].size[1] <= room[1]:
            return plain
        layers = len(plain[0].tops)
        depths = {math.ceil(layers / n) for n in (1, 2, 3, 4, 6, 8, 12, 20)}
        depths = {depth for depth in depths if depth >= 8} | {layers}

        def cost(plan: _Shape) -> float:
            bands = self.bands(root, plan)
            lanes = [len(band.exits) for band in bands]
            width = sum(band.size[0] + LANE * (n + 3) for band, n in zip(bands, lanes)) / room[0]
            height = (max(band.size[1] for band in bands) + 2 * LANE * max(lanes)) / room[1]
            # Stacks and bands are harder to read, so they must save room to be chosen.
            penalty = (1, 1.1, 1.6)[min(plan.twig, 2)] * (1.2 + 0.1 * max(lanes) if lanes[0] else 1)
            return (max(width, height, 1) + 0.05 * width * height) * penalty

        plans = [_Shape(*stacking, depth) for stacking in _STACKINGS for depth in sorted(depths)]
        return self.bands(root, min(plans, key=cost))

    def _draw_stack(self, layout: NodeLayout, stack: _Item, top: float) -> dict[int, np.ndarray]:
        """Place a stack's nodes. Return the routes from the top of its trunk to its outer nodes."""
        low, doors = top, {}
        for v, left in stack.lefts.items():
            low += self._stack_height([v])
            doors[v] = stack.x + left, low - self.boxes[v, 1] / 2
            layout.centres[v] = np.add(doors[v], (self.boxes[v, 0] / 2, 0))
        for u in stack.nodes:
            x, y = doors[u][0] + HOOK, doors[u][1] + self.boxes[u, 1] / 2
            for v in self.children[u]:
                layout.routes[u, v] = elbows((x, y), (x, doors[v][1]), doors[v])
        outer = [v for v, left in stack.lefts.items() if left == TRUNK]
        return {v: elbows((stack.x, top), (stack.x, doors[v][1]), doors[v]) for v in outer}

    def _draw_band(self, band: _Layers) -> NodeLayout:
        layout = NodeLayout(np.array(band.size))
        for item in band.items:
            above, x, y = item.above, item.x, band.tops[item.layer]
            tails = {}
            if item.kind == "stack":
                tails = self._draw_stack(layout, item, y)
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

    def tree(self, root: int, room: tuple[float, float]) -> NodeLayout:
        bands = self.best_bands(root, room)
        lanes = max(len(band.exits) for band in bands)
        layout, x, top = NodeLayout(), 0.0, LANE * (lanes + 1.5) if lanes else 0.0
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
                layout.routes[u, v] = np.vstack([route, elbows(route[-1], *turns, end)])
                layout.size[1] = max(layout.size[1], low + 6)
        return layout


def lay_out(
    parents: dict[int, int],
    boxes: np.ndarray,
    strength: np.ndarray,
    room: tuple[float, float],
    slack: float,
) -> NodeLayout:
    """Place a forest, given as each node's parent or -1, in about `room` if that can be done.

    `slack` is more space between the nodes, for edges that are not part of this forest.
    """
    children: dict[int, list[int]] = {v: [] for v in [-1, *parents]}
    for v, u in parents.items():
        children[u].append(v)
    order = list(children[-1])
    for v in order:  # grows as it goes
        order += children[v]
    counts: dict[int, int] = {}
    for v in reversed(order):
        counts[v] = 1 + sum(counts[w] for w in children[v])
    planner = _Planner(children, boxes, strength, slack, counts)
    trees = [planner.tree(root, room) for root in children[-1]]
    trees.sort(key=lambda tree: -tree.size[1])
    sizes = np.array([tree.size for tree in trees])
    area = (sizes + 2 * SPACE).prod(axis=1).sum()
    width = max(room[0], sizes[:, 0].max(), math.sqrt(1.3 * area * room[0] / room[1]))
    layout = NodeLayout()
    for tree, corner in zip(trees, shelves(sizes, width, 2 * SPACE + slack)[0]):
        layout.add(tree, *corner)
    return layout
