"""Discrete records as pgmpy graphs, networks and factors."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._data.columns import Column
from ..._data.schema import Schema
from ..._fitted.record import Fitted, Form
from ..._model.classes import without_class
from ..._model.forests import Forests
from ..._model.marginals import edge_information, hub_information
from ..._model.mixture import Mixture

if TYPE_CHECKING:
    from pgmpy.base import DAG
    from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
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
    """The weighted edges of forest k, parents first, which makes pgmpy's check for cycles cheap."""
    parents = forests.parents[k]
    return [(names[parents[v]], names[v], weights[v]) for v in forests.order[k] if parents[v] >= 0]


def dag(fitted: Fitted) -> DAG:
    """The graph of a structure, or of a single tree."""
    from pgmpy.base import DAG

    (graph,), names = fitted.graphs, fitted.node_names
    forests = Forests(fitted.schema.arities, graph.parents[None])
    edges = forest_edges(names, forests, 0, graph.information)
    if graph.from_class is not None:
        edges = [(names[-1], *end) for end in zip(names, graph.from_class)] + edges
    return with_edges(DAG(), names, edges)


def _cpd(schema: Schema, v: int, parents: list[int], table: np.ndarray) -> TabularCPD:
    from pgmpy.factors.discrete import TabularCPD

    return TabularCPD(
        schema.names[v],
        int(schema.arities[v]),
        table.reshape(-1, schema.arities[v]).T.copy(),
        [schema.names[u] for u in parents] or None,
        [int(schema.arities[u]) for u in parents] or None,
        state_names={schema.names[j]: schema.columns[j].states for j in [v, *parents]},
    )


def _network(schema: Schema, edges: list[Edge], cpds: list[TabularCPD]) -> DiscreteBayesianNetwork:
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


def hub_network(
    schema: Schema, mixture: Mixture, name: Hashable, hub: Column
) -> DiscreteBayesianNetwork:
    """Join components that share their edges into one network, under a node that chooses one."""
    whole, d = schema.with_column(name, hub), len(schema.names)
    weights = mixture.weights / mixture.weights.sum()
    cpds = []
    for v, u in enumerate(mixture.forests.parents[0]):
        tables = np.stack([mixture.table(k, v) for k in range(len(mixture))])
        cpds.append(_cpd(whole, v, [d, u] if u >= 0 else [d], tables))
    edges = [(name, v, gain) for v, gain in zip(schema.names, hub_information(mixture))]
    edges += forest_edges(schema.names, mixture.forests, 0, weights @ edge_information(mixture))
    return _network(whole, edges, [*cpds, _cpd(whole, d, [], weights)])


def factor(states: dict[Hashable, list[Any]], values: np.ndarray) -> DiscreteFactor:
    from pgmpy.factors.discrete import DiscreteFactor

    return DiscreteFactor(list(states), list(map(len, states.values())), values, states)


def networks(fitted: Fitted, chosen: slice = slice(None)) -> list[DiscreteBayesianNetwork]:
    """Build the `chosen` networks of `trees_` or `networks_`. An ensemble may have thousands."""
    fitted = fitted.predicting
    groups = fitted.network_components[chosen]
    mixture = fitted.mixture.select(groups.ravel())
    if fitted.form is Form.MULTINET:
        return trees(fitted.schema, without_class(mixture))
    if fitted.form is not Form.AUGMENTED:
        nodes = fitted.joint.nodes
        built = trees(nodes, mixture)
        for network in built:
            network.latents = set(nodes.names[len(fitted.variables.names) :])
        return built
    fitted.schema.check_free(fitted.class_name, "class_node")
    features, name, column = without_class(mixture), fitted.class_name, fitted.target.column
    groups = np.arange(groups.size).reshape(groups.shape)
    return [hub_network(fitted.schema, features.select(group), name, column) for group in groups]


def latent_network(fitted: Fitted, latent_node: Hashable) -> DiscreteBayesianNetwork:
    """A density as one network: its single tree, or its shared edges under a hidden parent."""
    schema, mixture = fitted.schema, fitted.mixture
    if len(mixture) == 1:
        return networks(fitted)[0]
    if fitted.form is Form.HIDDEN:
        raise ValueError(
            "An ensemble of hidden trees is several networks. Use trees_ and weights_, ask it with "
            "query(), or fit with n_ensemble=1."
        )
    if fitted.form is not Form.SHARED:
        raise ValueError(
            "Trees with different edges do not form one Bayesian network. Use trees_ and "
            "weights_, ask the mixture with query(), or fit with shared_structure=True."
        )
    schema.check_free(latent_node, "latent_node")
    network = hub_network(schema, mixture, latent_node, Column(tuple(range(len(mixture)))))
    network.latents = {latent_node}
    return network
