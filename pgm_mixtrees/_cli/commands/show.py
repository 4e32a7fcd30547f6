"""`mixtrees show`."""

import itertools
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import click
import networkx as nx
import numpy as np

from ..._fitted.record import Fitted
from ..._io.networks.building import networks
from ..._io.tables.spelling import spell
from ..._model.graph import Graph
from ..._wording import counted
from ..certainty import Data, takes_data
from ..files import model_argument
from ..group_tables import say_groups
from ..opened import Opened
from ..rules import say_rules
from ..summary import describe, say_columns
from ..terminal import say, say_table

SHOWN = 3  # components, unless others are asked for
_DEEPEST = 16  # indentation of a tree


def _title(fitted: Fitted, graph: Graph) -> str:
    weight = f"weight {graph.weight:#.3g}"
    if graph.given_class is None:
        return weight
    return f"class {spell(fitted.target.labels[graph.given_class])}, {weight}"


def _say_edges(fitted: Fitted, graph: Graph) -> None:
    """Print a forest as an indented list, with the strongest child of each node first."""
    names, parents = list(map(spell, fitted.node_names)), graph.parents.tolist()
    rows = [["", "with parent"]]
    if graph.from_class is not None:
        say(f"{names[-1]} is a parent of every feature.")
        rows[0].append(f"with {names[-1]}")
    above_roots, forest = -1, nx.DiGraph()
    strongest_first = np.argsort(-graph.information, kind="stable").tolist()
    forest.add_edges_from((parents[v], v) for v in strongest_first)
    depths = nx.shortest_path_length(forest, above_roots)
    for v in itertools.islice(nx.dfs_preorder_nodes(forest, above_roots), 1, None):
        depth = depths[v] - 1
        # A long chain would run off the screen, so past some depth the parent is named.
        deep = f"({names[parents[v]]}) " if depth > _DEEPEST else ""
        indent = "| " * (min(depth, _DEEPEST) - 1) + "+-" * (depth > 0)
        rows.append([indent + deep + names[v], f"{graph.information[v]:.3f}" if depth else ""])
        if graph.from_class is not None:
            rows[-1].append(f"{graph.from_class[v]:.3f}")
    say_table(rows, "<>>")


def _joint_of(network: Any, names: list[Hashable]) -> np.ndarray:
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
        # The floor lets a bin that cannot occur still have a row.
        table = table * (_joint_of(network, nodes[:-1])[..., None] + np.finfo(float).tiny)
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
    parent_states = itertools.product(*(states[parent] for parent in parents))
    given = f" | {', '.join(map(spell, parents))}" if parents else ""
    say(f"P({spell(name)}{given})")
    rows = [[*map(spell, parents), *map(spell, states[name])]]
    for given_states, probabilities in zip(parent_states, _in_bins(opened, network, name)):
        rows.append([*map(spell, given_states), *(f"{p:.4f}" for p in probabilities)])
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
@takes_data("to give the profiles of groups with intervals", "200")
def show(
    model_path: Path, chosen: tuple[int, ...], tables: tuple[str, ...], data: Data | None
) -> None:
    """Print the columns and trees of MODEL, with the mutual information of each edge in nats."""
    opened = Opened.of(model_path)
    fitted = opened.fitted.shown
    if chosen and fitted.is_summary:
        fitted = fitted.exact
    names = [opened.variable(text, "--table") for text in tables]
    if names and not fitted.has_tables:
        raise ValueError("A Gaussian classifier has no tables. Leave out --table.")
    graphs = fitted.graphs if opened.arguments.get("covariance", "tree") == "tree" else []
    for k in (k for k in chosen if k >= len(graphs)):
        count = counted(len(graphs), "tree")
        raise ValueError(f"There is no --component {k}: the model has {count}, counted from 0.")
    for name in (name for name in names if name not in fitted.node_names):
        raise ValueError(f"{name!r} is in no tree. `mixtrees query` gives its probabilities.")
    if data and (names or chosen or not fitted.counts_groups):
        raise click.UsageError(
            "--data applies to a model of groups, without --table and --component."
        )
    resamples = data and data.resamples(opened)

    say(f"{model_path} holds {describe(opened)}.")
    if not names:
        say()
        _say_gaussians(fitted) if fitted.is_gaussian else say_columns(opened)
    if fitted.counts_groups and not (names or chosen):
        say()
        say_groups(fitted, resamples)
    if fitted.rules and not (names or chosen):
        say()
        say_rules(fitted)
    if fitted.is_summary:
        say()
        say("Below is its summary: the strongest links that form a tree.")
    for k in chosen or range(len(graphs))[: None if fitted.is_summary else SHOWN]:
        if len(graphs) > 1:
            say()
            heading = "Summary" if fitted.is_summary else f"Component {k}"
            say(f"{heading}: {_title(fitted, graphs[k])}")
        for name in names:
            say()
            _say_probabilities(opened, networks(fitted, slice(k, k + 1))[0], name)
        if not names:
            say()
            _say_edges(fitted, graphs[k])
    if fitted.is_summary or (graphs[SHOWN:] and not chosen):
        last = len(fitted.exact.network_weights if fitted.is_summary else graphs) - 1
        say()
        say(f"Choose any of the components 0 to {last} with --component.")
