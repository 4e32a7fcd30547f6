"""`mixtrees show`."""

import itertools
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import click
import networkx as nx
import numpy as np

from ..._fitted.record import Fitted, Form
from ..._gaussian.model import Gaussians
from ..._io.networks.building import dag, networks
from ..._io.networks.gaussian import gaussian_networks
from ..._io.tables.spelling import spell
from ..._model.structure import Structure
from ..._wording import counted
from ..files import model_argument
from ..groups import say_groups
from ..opened import Opened
from ..summary import describe, say_columns
from ..terminal import say, say_table

SHOWN = 3  # components, unless others are asked for
_DEEPEST = 16  # indentation of a tree


def _titles(fitted: Fitted) -> list[str]:
    """What sets each network of any model apart."""
    if isinstance(fitted.model, Structure):
        return [""]
    if isinstance(fitted.model, Gaussians):
        classes, weights = fitted.target.labels, fitted.target.priors
    elif fitted.form is Form.MULTINET:
        classes, weights = fitted.target.labels[fitted.network_classes], fitted.network_weights
    else:
        return [f"weight {weight:#.3g}" for weight in fitted.network_weights]
    return [f"class {spell(c)}, weight {weight:#.3g}" for c, weight in zip(classes, weights)]


def _network(fitted: Fitted, k: int) -> Any:
    if isinstance(fitted.model, Gaussians):
        return gaussian_networks(fitted)[k]
    return (
        dag(fitted) if isinstance(fitted.model, Structure) else networks(fitted, slice(k, k + 1))[0]
    )


def _say_edges(network: Any, target: Hashable) -> None:
    graph = nx.DiGraph(network)
    features = [node for node in graph if node != target]
    is_hub = target in graph and all(graph.has_edge(target, node) for node in features)
    if is_hub:
        say(f"{spell(target)} is a parent of every feature.")
        graph.remove_node(target)
    # The strongest child first, and a root's number is left blank.
    edges = sorted(graph.edges(data="weight"), key=lambda edge: -edge[2])
    forest = nx.DiGraph()
    forest.add_nodes_from(graph)
    forest.add_weighted_edges_from(edges)
    rows = [["", "with parent", f"with {spell(target)}"]]
    depth: dict[Hashable, int] = {}
    roots = [node for node, parents in forest.in_degree if not parents]
    for node in itertools.chain(*(nx.dfs_preorder_nodes(forest, root) for root in roots)):
        ((parent, gain),) = [(u, w) for u, _, w in forest.in_edges(node, "weight")] or [
            (node, None)
        ]
        depth[node] = depth.get(parent, -1) + 1
        # A long chain would run off the screen, so past some depth the parent is named.
        deep = f"({spell(parent)}) " if depth[node] > _DEEPEST else ""
        indent = "| " * (min(depth[node], _DEEPEST) - 1) + "+-" * (gain is not None)
        with_class = f"{network[target][node]['weight']:.3f}" if is_hub else ""
        rows.append(
            [indent + deep + spell(node), "" if gain is None else f"{gain:.3f}", with_class]
        )
    say_table([row[: 2 + is_hub] for row in rows], "<>>")


def _masses(network: Any, names: list[Hashable]) -> np.ndarray:
    """The joint probabilities of some nodes of a network."""
    from pgmpy.inference import VariableElimination

    factor = VariableElimination(network).query(names, show_progress=False)
    return factor.values.transpose([factor.variables.index(name) for name in names])


def _in_bins(opened: Opened, network: Any, name: Hashable) -> np.ndarray:
    """(parents' states, states): a node's table, with any fine states summed into their bins."""
    cpd = network.get_cpds(name)
    nodes, table = [*cpd.variables[1:], name], np.moveaxis(cpd.values, 0, -1)
    columns = {axis: opened.column(n) for axis, n in enumerate(nodes) if n in opened.known}
    smooth = {axis: column for axis, column in columns.items() if column.bins}
    if smooth.keys() - {len(nodes) - 1}:
        # The floor lets a bin that cannot occur still have a line.
        table = table * (_masses(network, nodes[:-1])[..., None] + np.finfo(float).tiny)
    for axis, column in smooth.items():
        firsts = np.unique(column.bin_of_state, return_index=True)[1]
        table = np.add.reduceat(table, firsts, axis)
    table = table.reshape(-1, table.shape[-1])
    return table / table.sum(axis=1, keepdims=True)


def _say_probabilities(opened: Opened, network: Any, name: Hashable) -> None:
    cpd = network.get_cpds(name)
    parents = cpd.variables[1:]
    states = {
        node: opened.column(node).readable.states if node in opened.known else labels
        for node, labels in cpd.state_names.items()
    }
    lines = itertools.product(*(states[parent] for parent in parents))
    given = f" | {', '.join(map(spell, parents))}" if parents else ""
    say(f"P({spell(name)}{given})")
    rows = [[*map(spell, parents), *map(spell, states[name])]]
    for line, probabilities in zip(lines, _in_bins(opened, network, name)):
        rows.append([*map(spell, line), *(f"{p:.4f}" for p in probabilities)])
    say_table(rows, "<" * len(parents) + ">" * len(states[name]))


def _say_gaussians(fitted: Fitted) -> None:
    rows = [["mean (deviation)", *map(spell, fitted.target.labels)]]
    rows.append(["prior", *(f"{prior:.3f}" for prior in fitted.target.priors)])
    for j, name in enumerate(fitted.schema.names):
        moments = zip(fitted.gaussians.means[:, j], fitted.gaussians.covariances[:, j, j] ** 0.5)
        rows.append([spell(name), *(f"{mean:.5g} ({spread:.3g})" for mean, spread in moments)])
    say_table(rows, "<" + ">" * len(fitted.target.labels))


@click.command()
@model_argument
@click.option(
    "--component",
    "chosen",
    type=click.IntRange(0),
    metavar="K",
    multiple=True,
    help=f"A tree to print, counted from 0; by default the first {SHOWN}, and of an ensemble its "
    "summary tree. Repeatable.",
)
@click.option(
    "--table",
    "tables",
    metavar="COLUMN",
    multiple=True,
    help="Print a column's table of probabilities instead. Repeatable.",
)
def show(model_path: Path, chosen: tuple[int, ...], tables: tuple[str, ...]) -> None:
    """Print the columns and trees of MODEL, with the mutual information of each edge in nats."""
    opened = Opened.of(model_path)
    fitted = opened.fitted.shown
    if chosen and fitted.is_summary:
        fitted = fitted.exact
    names = [opened.variable(text, "--table") for text in tables]
    is_gaussian = isinstance(fitted.model, Gaussians)
    if is_gaussian and names:
        raise ValueError("A Gaussian classifier has no tables. Leave out --table.")
    titles = [] if is_gaussian and opened.model.covariance != "tree" else _titles(fitted)
    for k in (k for k in chosen if k >= len(titles)):
        count = counted(len(titles), "tree")
        raise ValueError(f"There is no --component {k}: the model has {count}, counted from 0.")
    for name in (name for name in names if name not in _network(fitted, 0)):
        raise ValueError(f"{name!r} is in no tree. `mixtrees query` gives its probabilities.")

    say(f"{model_path} holds {describe(opened)}.")
    if not names:
        say()
        _say_gaussians(fitted) if is_gaussian else say_columns(opened)
    if "selection_" in fitted.attributes and not (names or chosen):
        say()
        say_groups(fitted)
    if fitted.is_summary:
        say()
        say("Below is its summary: the strongest links that form a tree.")
    for k in chosen or range(len(titles))[: None if fitted.is_summary else SHOWN]:
        network = _network(fitted, k)
        if len(titles) > 1:
            say()
            say(f"{'Summary' if fitted.is_summary else f'Component {k}'}: {titles[k]}")
        for name in names:
            say()
            _say_probabilities(opened, network, name)
        if not names:
            say()
            _say_edges(network, fitted.class_name)
    if fitted.is_summary or (titles[SHOWN:] and not chosen):
        last = len(fitted.exact.network_weights if fitted.is_summary else titles) - 1
        say()
        say(f"Choose any of the components 0 to {last} with --component.")
