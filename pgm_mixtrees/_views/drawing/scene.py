"""A diagram as boxes and arrows, for matplotlib and the report alike. In points, y downwards."""

from collections import Counter
from itertools import product
from typing import NamedTuple

import networkx as nx
import numpy as np

from ..._model.forests import Forests
from .diagram import THINNEST, Diagram, ShownTree
from .geometry import NodeLayout, bezier
from .labels import box_of, wrapped
from .layout import lay_out

MAX_NODES = 2000
MARGIN = 4.0
# How far an arc leaves the straight line near each of its ends, as a share of its length.
_BENDS = np.array(list(product([0.07, -0.07, 0.2, -0.2, 0.35, -0.35, 0.55, -0.55], repeat=2)))


class Node(NamedTuple):
    variable: int
    label: str
    centre: np.ndarray
    box: np.ndarray
    role: str  # "class", "root" or "plain"


class Arrow(NamedTuple):
    parent: int
    child: int
    shaft: np.ndarray
    head: np.ndarray
    width: float
    role: str  # "hub", "plain", or the mark of an edge that differs
    certainty: float | None = None  # the share of resamples that have the edge


class Scene(NamedTuple):
    tree: ShownTree
    size: np.ndarray
    nodes: list[Node]
    arrows: list[Arrow]  # from back to front


def _arrow(u: int, v: int, route: np.ndarray, width: float, role: str) -> Arrow:
    """An arrow along a route. Its shaft stops at the head, so a wide line keeps a sharp tip."""
    length = (3.0 if role == "hub" else 4.0) + 0.8 * width
    along = np.append(0, np.hypot(*np.diff(route, axis=0).T).cumsum())
    stop = max(along[-1] - length, 0.0)
    base = np.array([np.interp(stop, along, axis) for axis in route.T])
    forward = (route[-1] - base) / max(np.hypot(*(route[-1] - base)), 1e-9)
    wing = forward[::-1] * (1, -1) * (0.3 * length + 0.5 * width)
    shaft = np.vstack([route[along < stop - 0.05], base, base + 0.5 * forward])
    return Arrow(u, v, shaft, np.array([route[-1], base + wing, base - wing]), width, role)


def _arc(u: int, v: int, layout: NodeLayout, boxes: np.ndarray) -> np.ndarray:
    """The gentlest curve from one box to another that passes behind the fewest others."""
    start, end = layout.centres[u], layout.centres[v]
    others = [w for w in layout.centres if w not in (u, v)]
    centres = np.array([layout.centres[w] for w in others]).reshape(-1, 1, 2)
    along, t = end - start, np.linspace(0, 1, 60)[:, None]
    across = along[::-1] * (1, -1) * max(1, 70 / np.hypot(*along))
    first, second = (
        start + along * (i + 1) / 3 + _BENDS[:, i, None, None] * across for i in (0, 1)
    )
    curves = (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * first + t * second) + t**3 * end
    halves = boxes[others, None] / 2
    low, high = curves.min(axis=(0, 1)), curves.max(axis=(0, 1))
    near = ((centres + halves > low) & (centres - halves < high)).all(axis=(1, 2))
    gaps = abs(curves[:, None] - centres[near]) - halves[near]
    gaps = np.maximum(gaps[..., 0], gaps[..., 1]).min(axis=2)  # (curves, boxes)
    outside = ((curves < 2) | (curves > layout.size - 2)).any(axis=(1, 2))
    bending = abs(_BENDS - 0.07).sum(axis=1) + abs(_BENDS[:, 0] - _BENDS[:, 1])
    faults = (1.5 * (gaps < 2.5) + np.clip(1 - gaps / 24, 0, 1.5) ** 2).sum(axis=1) + 100 * outside
    curve = curves[np.argmin(faults + 0.7 * bending)]
    for node in (v, u):  # cut off what lies inside the end's box, then turn round
        depth = (abs(curve - layout.centres[node]) / (boxes[node] / 2)).max(axis=1)
        last = np.flatnonzero(depth > 1)[-1]
        share = (depth[last] - 1) / (depth[last] - depth[last + 1])
        edge = curve[last] + share * (curve[last + 1] - curve[last])
        curve = np.vstack([curve[: last + 1], edge])[::-1]
    return curve


def _strongest_nodes(trees: list[ShownTree], count: int, has_class: bool) -> list[int]:
    """Up to `count` nodes, those of the strongest edges. Ties go to edges nearer the root."""
    d = len(trees[0].parents)
    if d <= count + has_class:
        return list(range(d))
    parents = np.array([tree.parents for tree in trees], np.int32)
    order = Forests(np.ones(d, np.int64), parents).order
    information = np.take_along_axis(np.array([tree.information for tree in trees]), order, 1)
    best = np.argsort(-information.round(9), axis=None, kind="stable")
    ends = np.column_stack([np.take_along_axis(parents, order, 1).ravel(), order.ravel()])[best]
    ranked = dict.fromkeys([d - 1] * has_class + ends[ends >= 0].tolist())
    return sorted(list(ranked)[: count + has_class])


def _consensus(trees: list[ShownTree]) -> ShownTree:
    """The forest that has the most edges in common with these, rooted like the first."""
    votes: Counter[frozenset[int]] = Counter()
    for k, tree in enumerate(trees):
        votes.update({edge: 2 * len(trees) ** 2 - k for edge in tree.edges()})
    first, graph = trees[0], nx.Graph()
    graph.add_nodes_from(range(len(first.parents)))
    graph.add_weighted_edges_from((*sorted(edge), count) for edge, count in votes.items())
    forest, parents = nx.maximum_spanning_tree(graph), np.full(len(graph), -1)
    for part in nx.connected_components(forest):
        for u, v in nx.bfs_edges(forest, min(part, key=lambda v: (first.parents[v] >= 0, v))):
            parents[v] = u
    return ShownTree(parents, first.information, to_hub=first.to_hub)


def _place(
    tree: ShownTree, shown: list[int], boxes: np.ndarray, room: tuple[float, float], slack: float
) -> NodeLayout:
    hub = len(tree.parents) - 1 if tree.to_hub is not None else None
    kept = set(shown) - {hub}
    parents = {v: int(tree.parents[v]) for v in shown if v in kept}
    parents = {v: u if u in kept else -1 for v, u in parents.items()}
    if slack:  # arcs are easier to follow among plain layers than among stacks
        room = 2 * room[0], 1.5 * room[1]
    inner, layout = lay_out(parents, boxes, tree.information, room, slack), NodeLayout()
    # Beside a narrow tree, the arcs of other trees need room to swing out.
    margin = MARGIN + (max(slack, 0.6 * inner.size[1] - inner.size[0]) / 2 if slack else 0)
    if hub is None:
        layout.add(inner, margin, MARGIN)
    else:
        # To one side of the root, so that its edges do not run along those of the tree.
        root = min(inner.centres, key=lambda v: inner.centres[v][1])
        x = inner.centres[root][0] - boxes[root, 0] / 2 - 45 - boxes[hub, 0] / 2
        shift = margin + max(boxes[hub, 0] / 2 - x, 0)
        layout.add(inner, shift, MARGIN + boxes[hub, 1] + 18)
        layout.centres[hub] = np.array([x + shift, MARGIN + boxes[hub, 1] / 2])
    layout.size += margin, MARGIN + slack / 2
    return layout


def _hub_arrows(
    diagram: Diagram, tree: ShownTree, layout: NodeLayout, boxes: np.ndarray
) -> list[Arrow]:
    if tree.to_hub is None:
        return []
    hub, arrows = len(tree.parents) - 1, []
    start = layout.centres[hub] + (0, boxes[hub, 1] / 2)
    for v in sorted(layout.centres.keys() - {hub}):
        side = 1 if layout.centres[v][0] > start[0] else -1
        end = layout.centres[v] - (boxes[v] / 2 - 1) * (side, 1)
        control = (0.7 * start[0] + 0.3 * end[0], 0.3 * start[1] + 0.7 * end[1])
        width = diagram.width_for(tree.to_hub[v]) if diagram.unit else THINNEST
        arrows.append(_arrow(hub, v, bezier(start, control, end), width, "hub"))
    return arrows


def scenes_of(
    diagram: Diagram, max_nodes: int, shared: bool, room: tuple[float, float]
) -> tuple[list[Scene], list[str]]:
    """A scene for each tree, and the notes that must go with them."""
    trees, d, has_class = diagram.trees, len(diagram.names), diagram.has_class
    if min(max_nodes, d - has_class) > MAX_NODES:
        raise ValueError(
            f"A tree is drawn with at most {MAX_NODES:,} nodes. Lower max_nodes to see those with "
            "the strongest edges."
        )
    groups = [trees] if shared else [[tree] for tree in trees]
    marks = diagram.marks() if shared else {}
    labels: dict[int, str] = {}
    scenes, boxes = [], np.full((d, 2), np.inf)
    for group in groups:
        shown = _strongest_nodes(group, max_nodes, has_class)
        for v in set(shown) - set(labels):
            labels[v] = wrapped(diagram.names[v])
            boxes[v] = box_of(labels[v])
        guide, slack = (_consensus(group), 22.0) if marks else (group[0], 0.0)
        layout = _place(guide, shown, boxes, room, slack)
        for tree in group:
            arrows, nodes = _hub_arrows(diagram, tree, layout, boxes), []
            for v in sorted(shown, key=lambda v: tree.information[v]):
                u = int(tree.parents[v])
                role = "class" if has_class and v == d - 1 else "root" if u < 0 else "plain"
                nodes.append(Node(v, labels[v], layout.centres[v], boxes[v], role))
                if u not in layout.centres:
                    continue
                if (v, u) in layout.routes:
                    route = layout.routes[v, u][::-1]
                elif (u, v) in layout.routes:
                    route = layout.routes[u, v]
                else:
                    route = _arc(u, v, layout, boxes)
                role = marks.get(frozenset((u, v)), "plain")
                width = diagram.width_for(tree.information[v])
                certainty = None if tree.certainty is None else float(tree.certainty[v])
                arrows.append(_arrow(u, v, route, width, role)._replace(certainty=certainty))
            nodes.sort(key=lambda node: (round(node.centre[1]), node.centre[0]))
            scenes.append(Scene(tree, layout.size, nodes, arrows))
    cut = f"The {max_nodes:,} of {d - has_class:,} variables with the strongest edges."
    return scenes, diagram.notes + [cut] * (d - has_class > max_nodes)
