"""A model as a few forests to show. The pictures and the report draw nothing else."""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

import networkx as nx
import numpy as np

from ..._fitted.record import Fitted, Form, record_of
from ..._io.networks.importing import read_trees
from ..._model.graph import Graph
from ..._wording import listed
from .labels import text_of

NO_INFORMATION = 1e-9  # nats; an edge with less has only rounding error
THINNEST, WIDEST = 0.6, 4.2  # edges, in points
ALL_CLASSES = "All classes"
HIDDEN_NOTE = "Each column stands for its hidden variable. Widths are those between the columns."
PRUNED_NOTE = "All pairs are linked; shown is the tree of the strongest links."
SUMMARY_NOTE = "The summary of an ensemble of {:,} trees: its strongest links that form a tree."


@dataclass(frozen=True, eq=False)
class ShownTree:
    parents: np.ndarray  # (nodes,), -1 for a root
    information: np.ndarray  # of each node with its parent
    name: str = ""
    weight: float = 1.0
    members: tuple[int, ...] = ()  # the components, or Gaussian classes, that it stands for
    to_hub: np.ndarray | None = None  # each node's information with a class that is parent of all
    number: int = 0  # its position among all the trees of the model
    certainty: np.ndarray | None = None  # of each node's edge, from 0 to 1

    @property
    def title(self) -> str:
        if self.name in ("", ALL_CLASSES):
            return self.name
        return f"{self.name}: λ = {self.weight:#.2g}"

    def edges(self) -> dict[frozenset[int], int]:
        """Map each undirected edge to its child node."""
        return {frozenset((u, v)): v for v, u in enumerate(self.parents.tolist()) if u >= 0}


@dataclass(frozen=True, eq=False)
class Diagram:
    fitted: Fitted | None  # None for a graph without tables
    names: list[Hashable]
    trees: list[ShownTree]
    has_class: bool = False  # whether the last node is the class
    unit: str | None = "nats"  # of the edges' information; None if that is not known
    notes: list[str] = field(default_factory=list)
    is_posterior: bool = False  # whether certainties are probabilities, and not shares of resamples

    @cached_property
    def strongest(self) -> float:
        """The most information on any edge, those from the class included."""
        from_class = [tree.to_hub for tree in self.trees if tree.to_hub is not None]
        return float(np.max([tree.information for tree in self.trees] + from_class))

    def width_for(self, information: float) -> float:
        if self.unit is None:
            return 1.2
        fraction = min(information / max(self.strongest, NO_INFORMATION), 1.0)
        return THINNEST + (WIDEST - THINNEST) * fraction

    def marks(self) -> dict[frozenset[int], str]:
        """Mark each edge that is not in all trees, by whether "one" or "several" have it."""
        counts = Counter(edge for tree in self.trees for edge in tree.edges())
        differing = {edge: n for edge, n in counts.items() if n < len(self.trees)}
        return {edge: "one" if n == 1 else "several" for edge, n in differing.items()}


def _shown_tree(graph: Graph, name: str = "", number: int = 0) -> ShownTree:
    """Convert a graph, adding any class as the last node. Naive Bayes becomes a star."""
    parents, information, to_hub = graph.parents, graph.information, None
    if graph.from_class is not None:
        to_hub = np.append(graph.from_class, 0.0)
        parents, information = np.append(parents, -1), np.append(information, 0.0)
        if (parents < 0).all():
            parents[:-1], information, to_hub = len(parents) - 1, to_hub, None
    return ShownTree(parents, information, name, graph.weight, graph.members, to_hub, number)


def largest(values: np.ndarray, count: int | None) -> np.ndarray:
    """The positions of the largest values, from the top. Ties go to the earlier one."""
    return np.argsort(-values, kind="stable")[:count]


def _heaviest(fitted: Fitted, limit: int | None) -> tuple[np.ndarray, list[str]]:
    """The positions of the graphs to show, and a note if some are left out."""
    weights = np.array([graph.weight for graph in fitted.graphs]).round(12)
    chosen = np.sort(largest(weights, limit))
    if len(chosen) == len(weights):
        return chosen, []
    classes = np.array([graph.given_class for graph in fitted.graphs])
    if classes[0] is not None and len(weights) > len(fitted.target.labels):
        # No class gets two while another has none.
        ranks = np.argsort(np.lexsort((-weights, classes))) - np.searchsorted(classes, classes)
        note = f"{limit} of {len(weights):,} trees: the heaviest of each class come first."
        return np.sort(np.lexsort((-weights, ranks))[:limit]), [note]
    share = weights[chosen].sum() / weights.sum()
    part = f"{share:.0%}" if share >= 0.095 else f"{100 * share:#.2g}%"
    noun = "components" if fitted.has_components else "trees"
    note = f"The {len(chosen)} heaviest of {len(weights):,} {noun}, with {part} of the weight."
    return chosen, [note]


def _name(fitted: Fitted, k: int) -> str:
    """The title of graph k: its class, its component number or its super-parent."""
    graph, is_alone = fitted.graphs[k], len(fitted.graphs) == 1
    if graph.given_class is not None:
        label = fitted.target.labels[graph.given_class]
        return f"{text_of(fitted.class_name, 24)} = {text_of(label, 30)}"
    if fitted.has_components:
        return "" if is_alone and fitted.runs is None else f"Component {k}"
    if not is_alone:
        return f"Super-parent {text_of(fitted.schema.names[graph.parents.argmin()], 30)}"
    return ALL_CLASSES if graph.members and graph.from_class is None else ""


def _of_record(fitted: Fitted, limit: int | None) -> Diagram:
    chosen, notes = _heaviest(fitted, limit)
    trees = [_shown_tree(fitted.graphs[k], _name(fitted, k), k) for k in chosen.tolist()]
    if fitted.graphs[0].is_pruned:
        notes.append(PRUNED_NOTE)
    if fitted.is_summary:
        notes.insert(0, SUMMARY_NOTE.format(len(fitted.exact.mixture)))
    elif fitted.outline_of:
        notes.insert(0, HIDDEN_NOTE)
    names = fitted.node_names
    return Diagram(fitted, names, trees, len(names) > len(fitted.schema.names), notes=notes)


def _hub_of(graph: nx.DiGraph) -> list[Hashable]:
    """Return the class node of a TAN-like graph, in a list that is empty for a plain forest."""
    if not len(graph) or not nx.is_directed_acyclic_graph(graph):
        raise ValueError("The graph is empty or has a cycle. draw takes a tree or a forest.")
    parents = dict(graph.in_degree)
    crowded = max(parents, key=parents.__getitem__)
    if parents[crowded] <= 1:
        return []
    hubs = [node for node, children in graph.out_degree if children == len(graph) - 1]
    if parents[crowded] > 2 or not hubs:
        raise ValueError(
            f"{crowded!r} has the parents {listed(graph.predecessors(crowded))}. draw takes a "
            "tree or forest, with at most a class node above it; for others use networkx.draw."
        )
    return hubs


def _network(graph: nx.DiGraph) -> Diagram:
    hub = _hub_of(graph)
    if not hub and getattr(graph, "cpds", None):
        # pgmpy drops weights on copy(). Tables that are unfinished or continuous give none.
        with suppress(TypeError, ValueError):
            return _of_record(Fitted(type(graph).__name__, *read_trees([graph], np.ones(1))), 1)
    names = [node for node in graph if node not in hub]
    weights = {(u, v): weight for u, v, weight in graph.edges(data="weight")}
    known = all(isinstance(w, Real) and 0 <= float(w) < np.inf for w in weights.values())
    positions = {name: j for j, name in enumerate(names)}
    parents, (information, to_hub) = np.full(len(names), -1), np.zeros((2, len(names)))
    for (u, v), weight in weights.items():
        if u not in hub:
            parents[positions[v]] = positions[u]
        (to_hub if u in hub else information)[positions[v]] = weight if known else 1.0
    tree = _shown_tree(Graph(parents, information, from_class=to_hub if hub else None))
    return Diagram(None, names + hub, [tree], bool(hub), "weight" if known else None)


def diagram_of(model: object, limit: int | None) -> Diagram:
    """The diagram of an estimator, a record or a graph, with at most `limit` trees."""
    if isinstance(model, nx.DiGraph):
        return _network(model)
    fitted = model if isinstance(model, Fitted) else record_of(model)
    if fitted is None:
        raise TypeError(
            f"Cannot show a {type(model).__name__}. Pass a fitted structure, density or classifier "
            "of pgm_mixtrees, or one pgmpy tree."
        )
    return _of_record(fitted.shown if fitted.form is Form.HIDDEN else fitted, limit)


def summary_diagram(model: object, limit: int | None) -> Diagram:
    """As `diagram_of`, but an ensemble is shown by its summary tree."""
    fitted = record_of(model)
    return diagram_of(fitted.shown if fitted else model, limit)
