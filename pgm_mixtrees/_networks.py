"""Records to pgmpy and back. pgmpy takes seconds to import, so it is imported on use."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._core import inference
from ._core.messages import edge_information, pass_messages
from ._core.model import Forests, Mixture, starts_of
from ._tables.columns import Column
from ._tables.schema import Schema
from ._wording import listed

if TYPE_CHECKING:
    from pgmpy.base import DAG
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.models import DiscreteBayesianNetwork

Edge = tuple[Hashable, Hashable, float]


def _graph(graph: Any, names: Iterable[Hashable], edges: Iterable[Edge]) -> Any:
    graph.add_nodes_from(list(names))
    for u, v, weight in edges:
        graph.add_edge(u, v)
        graph[u][v]["weight"] = float(weight)  # pgmpy's default of None breaks networkx's layouts
    return graph


def forest_edges(
    names: list[Hashable], forests: Forests, k: int, weights: np.ndarray
) -> list[Edge]:
    """Parents first, the order in which pgmpy's check for cycles is cheap."""
    parents = forests.parents[k]
    return [(names[parents[v]], names[v], weights[v]) for v in forests.order[k] if parents[v] >= 0]


def dag(names: Iterable[Hashable], edges: Iterable[Edge]) -> DAG:
    from pgmpy.base import DAG

    return _graph(DAG(), names, edges)


def _cpd(schema: Schema, v: int, parents: list[int], table: np.ndarray) -> Any:
    from pgmpy.factors.discrete import TabularCPD

    return TabularCPD(
        schema.names[v],
        int(schema.arities[v]),
        table.reshape(-1, schema.arities[v]).T.copy(),
        [schema.names[u] for u in parents] or None,
        [int(schema.arities[u]) for u in parents] or None,
        state_names={schema.names[j]: schema.columns[j].states for j in [v, *parents]},
    )


def _network(schema: Schema, edges: list[Edge], cpds: list[Any]) -> DiscreteBayesianNetwork:
    from pgmpy.models import DiscreteBayesianNetwork

    network = _graph(DiscreteBayesianNetwork(), schema.names, edges)
    network.cpds = cpds  # add_cpds takes quadratic time
    return network


def trees(schema: Schema, mixture: Mixture) -> list[DiscreteBayesianNetwork]:
    """One network for each component, with its own mutual information on the edges."""
    networks = []
    for k, information in enumerate(edge_information(mixture)):
        cpds = [
            _cpd(schema, v, [u] if u >= 0 else [], mixture.table(k, v))
            for v, u in enumerate(mixture.forests.parents[k])
        ]
        edges = forest_edges(schema.names, mixture.forests, k, information)
        networks.append(_network(schema, edges, cpds))
    return networks


def check_free(schema: Schema, name: Hashable, argument: str) -> None:
    if name in schema.positions:
        raise ValueError(
            f"The node name {name!r} clashes with a column. Choose another with {argument}=."
        )


def hub_network(
    schema: Schema, mixture: Mixture, name: Hashable, hub: Column
) -> DiscreteBayesianNetwork:
    """Components with the same edges as one network, in which a hub chooses among them."""
    whole, d = schema.with_column(name, hub), len(schema.names)
    weights = mixture.weights / mixture.weights.sum()
    cpds = [
        _cpd(whole, v, [d, u] if u >= 0 else [d], tables)
        for v, u in enumerate(mixture.forests.parents[0])
        for tables in [np.stack([mixture.table(k, v) for k in range(len(mixture))])]
    ]
    edges = [(name, v, gain) for v, gain in zip(schema.names, inference.hub_information(mixture))]
    edges += forest_edges(schema.names, mixture.forests, 0, weights @ edge_information(mixture))
    return _network(whole, edges, [*cpds, _cpd(whole, d, [], weights)])


def factor(schema: Schema, variables: list[int], values: np.ndarray) -> DiscreteFactor:
    from pgmpy.factors.discrete import DiscreteFactor

    states = {schema.names[j]: schema.columns[j].states for j in variables}
    return DiscreteFactor(list(states), schema.arities[variables].tolist(), values, states)


def _aligned(found: Any, schema: Schema, variables: list[int], what: str) -> np.ndarray:
    """A factor's values, with its axes and states in the schema's order."""
    names = [schema.names[j] for j in variables]
    values = np.asarray(found.values, float).transpose([found.variables.index(n) for n in names])
    for axis, j in enumerate(variables):
        own, states = list(found.state_names[schema.names[j]]), schema.columns[j].states
        if values.shape[axis] != len(states) or len(own) != len(states) or set(own) != set(states):
            raise ValueError(
                f"{what} gives {schema.names[j]!r} {values.shape[axis]} states named {listed(own)}, "
                f"but elsewhere they are {listed(states)}. Give every CPD the same state_names."
            )
        if own != states:
            values = values.take([own.index(state) for state in states], axis)
    return values


def _read_tree(schema: Schema, tree: Any, what: str) -> tuple[list[int], list[np.ndarray]]:
    cpds, parents, tables = {cpd.variable: cpd for cpd in tree.get_cpds()}, [], []
    for v, name in enumerate(schema.names):
        above = list(tree.predecessors(name))
        if len(above) > 1:
            raise ValueError(
                f"In {what}, {name!r} has the parents {listed(above)}. A tree allows only one."
            )
        if list(cpds[name].variables[1:]) != above:
            raise ValueError(f"In {what}, the CPD of {name!r} does not match its parent. Redo it.")
        family = [*map(schema.position, above), v]
        table = _aligned(cpds[name], schema, family, f"The CPD of {name!r} in {what}")
        sums = table.sum(axis=-1, keepdims=True)
        if not ((table >= 0).all() and np.allclose(sums, 1.0, rtol=0, atol=1e-6)):
            raise ValueError(
                f"In {what}, the CPD of {name!r} is not a distribution: each column must be "
                "non-negative and sum to 1. Correct it, or call its normalize()."
            )
        parents.append(family[0] if above else -1)
        tables.append((table / np.where(abs(sums - 1) > 1e-14, sums, 1.0)).ravel())
    return parents, tables


def from_trees(networks: Sequence[Any], weights: np.ndarray) -> tuple[Schema, Mixture]:
    from pgmpy.models import DiscreteBayesianNetwork

    for k, tree in enumerate(networks):
        if not isinstance(tree, DiscreteBayesianNetwork):
            raise TypeError(f"Tree {k} is a {type(tree).__name__}, not a DiscreteBayesianNetwork.")
        bare = set(tree.nodes) - {cpd.variable for cpd in tree.get_cpds()}
        if bare or not len(tree):
            raise ValueError(f"Tree {k} has no CPD for {listed(bare) or 'any node'}. Use add_cpds.")
        if set(tree.nodes) != set(networks[0].nodes):
            odd = set(tree.nodes) ^ set(networks[0].nodes)
            raise ValueError(f"Trees 0 and {k} differ in the nodes {listed(odd)}. Give each all.")
    names = list(networks[0].nodes)
    states = {cpd.variable: cpd.state_names[cpd.variable] for cpd in networks[0].get_cpds()}
    schema = Schema(names, [Column(tuple(states[name])) for name in names], names)
    parents, tables = zip(*(_read_tree(schema, t, f"tree {k}") for k, t in enumerate(networks)))
    forests = Forests(schema.arities, np.array(parents, np.int32))
    return schema, Mixture(forests, weights, np.concatenate([t for own in tables for t in own]))


def engine_joint(
    schema: Schema,
    mixture: Mixture,
    variables: list[int],
    evidence: inference.Evidence,
    engine: Any,
) -> np.ndarray:
    """`inference.joint`, with each tree's answer from a pgmpy engine."""
    starts, row = starts_of(schema.arities), evidence.row
    soft = np.zeros(starts[-1]) if evidence.soft is None else evidence.soft
    # pgmpy takes no sets as evidence: ask for those variables too, and sum over what is allowed.
    limited = np.flatnonzero(np.minimum.reduceat(soft, starts[:-1]) < 0).tolist()
    asked = list(dict.fromkeys(variables + limited))
    inference.check_joint(mixture, asked)
    weights = inference.component_posterior(mixture, evidence)[1]
    observed = {schema.names[j]: schema.columns[j].states[row[j]] for j in np.flatnonzero(row >= 0)}
    total = np.zeros(inference.joint_size(mixture, variables))
    for k in np.flatnonzero(weights > 1e-17):  # lighter ones cannot change the sum
        one = mixture.select(np.array([k]))
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", RuntimeWarning)
            solver = engine(trees(schema, one)[0])
            found = solver.query([schema.names[j] for j in asked], observed, show_progress=False)
            values = _aligned(found, schema, asked, "The engine's answer")
            for axis, j in enumerate(asked):
                allowed = np.exp(soft[starts[j] : starts[j + 1]])
                values = np.moveaxis(np.moveaxis(values, axis, -1) * allowed, -1, axis)
            values = values.reshape(len(total), -1).sum(axis=1) / values.sum()
        # Near the smallest float, pgmpy loses digits before it gives NaN.
        tiny = pass_messages(one, row[None], soft=evidence.soft).scores[0, 0] < -650
        if not np.isfinite(values).all() or (
            tiny and not np.allclose(values, inference.joint(one, variables, evidence), 0, 1e-9)
        ):
            raise ValueError(
                "pgmpy's engine underflows on this much evidence, and gives NaN or a wrong answer. "
                "Leave out engine= to use the built-in inference, which cannot underflow."
            )
        total += weights[k] * values
    return total
