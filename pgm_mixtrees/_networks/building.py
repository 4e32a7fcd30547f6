"""Discrete records as pgmpy graphs, networks and factors."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import inference
from .._core.messages import edge_information
from .._core.model import Forests, Mixture
from .._tables.columns import Column
from .._tables.schema import Schema

if TYPE_CHECKING:
    from pgmpy.base import DAG
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.models import DiscreteBayesianNetwork

Edge = tuple[Hashable, Hashable, float]


def with_edges(graph: Any, names: Iterable[Hashable], edges: Iterable[Edge]) -> Any:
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

    return with_edges(DAG(), names, edges)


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

    network = with_edges(DiscreteBayesianNetwork(), schema.names, edges)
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
