"""The table that the report shows for each node."""

from typing import NamedTuple

import numpy as np

from ..._fitted.probability import FEW_ROWS, NO_ROWS
from ..._model.marginals import edge_marginals
from ..._model.mixture import Mixture
from ..drawing.diagram import Diagram, ShownTree, largest
from ..drawing.labels import text_of
from ..drawing.scene import Scene
from ..words import percent, row_count
from .plots import Plot, edge_plot, spreads
from .subject import Subject
from .support import support_of

MAX_LINES, MAX_COLUMNS = 24, 10
MAX_PLOTS = 4  # of one node, under a class


class TableRow(NamedTuple):
    keys: list[str]  # the parents' states, or a root's own
    cells: list[str]
    shares: list[float] | None = None  # the cells as numbers, if they are probabilities
    support: float | None = None  # the rows behind it

    @property
    def is_empty(self) -> bool:
        return self.support is not None and self.support < NO_ROWS

    @property
    def doubt(self) -> str:
        if self.support is None or self.support >= FEW_ROWS:
            return ""
        return "smoothing only" if self.is_empty else "few rows"


class NodeTable(NamedTuple):
    title: str
    keys: list[str]  # the headings of the lines' keys
    head: list[str]  # and of their cells
    lines: list[TableRow]
    notes: list[str]
    plots: list[Plot] = []


class _NodeCells(NamedTuple):
    """The CPTs of one graph: of one component, or under a class node of one for each class."""

    group: Mixture
    masses: np.ndarray  # like its tables: P(component, parent, node)
    support: np.ndarray | None  # the rows behind each cell, if that is known
    is_under_class: bool


def _by_label(subject: Subject, cells: _NodeCells, values: np.ndarray, v: int) -> np.ndarray:
    """(parent labels, labels): a node's `values`, summed by displayed label, in reading order."""
    variables, group = subject.variables, cells.group
    u = int(group.forests.parents[0, v])
    stack = np.array([group.forests.table(values, k, v) for k in range(len(group))])
    if u >= 0:
        stack = variables[u].summed(stack, axis=1)
    if cells.is_under_class:
        is_class = v == len(variables) - 1
        stack = stack.sum(axis=0) if is_class else variables[-1].summed(stack, axis=0)
    return variables[v].summed(stack).reshape(-1, len(variables[v].labels))


def _plots(subject: Subject, cells: _NodeCells, v: int) -> list[Plot]:
    variables, group, masses = subject.variables, cells.group, cells.masses
    own, u = variables[v], int(group.forests.parents[0, v])
    joints = np.array([group.forests.table(masses, k, v) for k in range(len(group))])
    labels = [""]
    if cells.is_under_class:
        labels = [variables[-1].finding(place) for place in variables[-1].places]
    if u < 0:
        return [spreads(own, labels, joints[:, 0])] if own.is_curved and joints.any() else []
    shown = np.sort(largest(joints.sum(axis=(1, 2)), MAX_PLOTS))
    plots = {labels[k]: edge_plot(variables[u], own, joints[k]) for k in shown}
    return [
        plot._replace(caption=f"Where {label}. {plot.caption}") if label else plot
        for label, plot in plots.items()
        if plot
    ]


def _discrete(subject: Subject, cells: _NodeCells, v: int) -> NodeTable:
    variables, group = subject.variables, cells.group
    own, u = variables[v], int(group.forests.parents[0, v])
    given = [variables[u]] if u >= 0 else []
    if cells.is_under_class and own is not variables[-1]:
        given.insert(0, variables[-1])
    masses, plain = (_by_label(subject, cells, x, v) for x in (cells.masses, group.tables))
    # For a parent state of probability zero, the CPT itself is shown.
    table = np.where(masses.any(axis=1, keepdims=True), masses, plain)
    table /= table.sum(axis=1, keepdims=True)
    support = None if cells.support is None else _by_label(subject, cells, cells.support, v)

    lines = np.sort(largest(masses.sum(axis=1), MAX_LINES))
    columns = np.sort(largest(masses.sum(axis=0), MAX_COLUMNS if given else MAX_LINES))
    labels, shown = [own.labels[c] for c in columns], table[lines][:, columns]
    notes = [f"The model ignores this column: {own.idle}."] if own.idle else []
    if len(lines) < len(table):
        notes.append(f"The {len(lines)} likeliest of {len(table):,} lines.")
    if left := table.shape[1] - len(columns):
        notes.append(f"The {len(columns)} likeliest of {table.shape[1]:,} values.")
        labels.append(f"({left:,} more)")
        shown = np.column_stack([shown, np.delete(table[lines], columns, axis=1).sum(axis=1)])
    if not given:
        found = [
            TableRow([label], [percent(p)], [p]) for label, p in zip(labels, shown[0].tolist())
        ]
        if support is not None:
            notes.append(f"From {row_count(support.sum())} rows.")
        return NodeTable(own.name, [own.name], ["chance"], found, notes)
    found = []
    for line, shares in zip(lines, shown.tolist()):
        places = np.unravel_index(line, [len(parent.labels) for parent in given])
        keys = [parent.labels[place] for parent, place in zip(given, places)]
        rows = None if support is None else float(support[line].sum())
        found.append(TableRow(keys, list(map(percent, shares)), shares, rows))
    names = [parent.name for parent in given]
    return NodeTable(f"{own.name}, given {' and '.join(names)}", names, labels, found, notes)


def _gaussian(subject: Subject, tree: ShownTree, v: int) -> NodeTable:
    fitted, variables, u, lines = subject.fitted, subject.variables, int(tree.parents[v]), []
    head = ["mean", "standard deviation"] + [f"correlation with {variables[u].name}"] * (u >= 0)
    for c in tree.members[:MAX_LINES]:
        normal = fitted.normals[c]
        numbers = [normal.mean[v], np.sqrt(fitted.gaussians.covariances[c, v, v])]
        cells = [f"{number:.4g}" for number in numbers]
        cells += [f"{normal.correlation[u, v]:+.2f}"] * (u >= 0)
        lines.append(TableRow([text_of(fitted.target.labels[c])], cells))
    notes = [f"The first {MAX_LINES} classes."] * (len(tree.members) > MAX_LINES)
    return NodeTable(variables[v].name, [variables[-1].name], head, lines, notes)


def _neighbours(diagram: Diagram, tree: ShownTree, v: int) -> NodeTable:
    """The table of a node in a structure, which has no probabilities: a list of its edges."""
    edges = [(w, "child", tree.information[w]) for w in np.flatnonzero(tree.parents == v).tolist()]
    edges += [(tree.parents[v], "parent", tree.information[v])] * int(tree.parents[v] >= 0)
    hub = len(tree.parents) - 1
    if tree.to_hub is not None and v == hub:
        edges += [(w, "child", gain) for w, gain in enumerate(tree.to_hub[:hub])]
    elif tree.to_hub is not None:
        edges.append((hub, "class", tree.to_hub[v]))
    edges.sort(key=lambda edge: -edge[2])
    lines = [
        TableRow([text_of(diagram.names[w]), role], [f"{gain:.3f}"])
        for w, role, gain in edges[:MAX_LINES]
    ]
    notes = [f"The {MAX_LINES} strongest of {len(edges):,} links."] * (len(edges) > MAX_LINES)
    title = f"The links of {text_of(diagram.names[v])}"
    return NodeTable(title, ["column", "role"], ["strength"], lines, notes)


def node_tables(subject: Subject, diagram: Diagram, scene: Scene) -> list[NodeTable]:
    """A table for each of the scene's nodes, in their order."""
    tree, shown = scene.tree, [node.variable for node in scene.nodes]
    if subject.fitted.is_gaussian:
        return [_gaussian(subject, tree, v) for v in shown]
    if not tree.members:
        return [_neighbours(diagram, tree, v) for v in shown]
    graph = subject.fitted.graphs[tree.number]
    group = subject.fitted.mixture.select(np.array(graph.members))
    shares = group.weights / group.weights.sum() if group.weights.any() else np.ones(len(group))
    masses = edge_marginals(group) * group.forests.per_cell(shares[:, None])
    cells = _NodeCells(group, masses, support_of(subject, graph), graph.from_class is not None)
    return [_discrete(subject, cells, v)._replace(plots=_plots(subject, cells, v)) for v in shown]
