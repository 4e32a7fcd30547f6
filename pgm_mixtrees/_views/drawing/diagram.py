"""Any model as a few forests to show, which is all that the pictures and the report draw."""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real

import networkx as nx
import numpy as np

from ..._fitted.record import Fitted, Form, record_of
from ..._gaussian.model import Gaussians
from ..._gaussian.tree import gaussian_tree
from ..._io.networks.importing import read_trees
from ..._model.marginals import edge_information, hub_information
from ..._model.structure import Structure
from ..._wording import listed
from .labels import rounded, text_of

NO_INFORMATION = 1e-9  # nats; an edge with less has only rounding error
ALL_CLASSES = "All classes"
HIDDEN_NOTE = "Each column stands for its hidden variable. Widths are those between the columns."
SUMMARY_NOTE = "The summary of an ensemble of {:,} trees: its strongest links that form a tree."


@dataclass(frozen=True, eq=False)
class ShownTree:
    parents: np.ndarray  # (nodes,), -1 for a root
    information: np.ndarray  # of each node with its parent
    name: str = ""
    weight: float = 1.0
    members: tuple[int, ...] = ()  # the components, or Gaussian classes, that it stands for
    to_hub: np.ndarray | None = None  # if the last node is also a parent of all the others
    number: int = 0  # its position among all the trees of the model
    certainty: np.ndarray | None = None  # of each node's edge: the share of resamples that have it

    @property
    def title(self) -> str:
        if self.name in ("", ALL_CLASSES):
            return self.name
        return f"{self.name}: λ = {rounded(self.weight)}"

    def edges(self) -> dict[frozenset[int], int]:
        """Each undirected edge, and its child."""
        return {frozenset((u, v)): v for v, u in enumerate(self.parents.tolist()) if u >= 0}


@dataclass(frozen=True, eq=False)
class Diagram:
    fitted: Fitted | None  # None for a graph without tables
    names: list[Hashable]
    trees: list[ShownTree]
    has_class: bool = False  # whether the last node is the class
    unit: str | None = "nats"  # of the edges' information; None if that is not known
    notes: list[str] = field(default_factory=list)

    @property
    def record(self) -> Fitted:
        assert self.fitted is not None
        return self.fitted

    @property
    def strongest(self) -> float:
        """The most information on any edge, those from the class included."""
        from_class = [tree.to_hub for tree in self.trees if tree.to_hub is not None]
        return float(np.max([tree.information for tree in self.trees] + from_class))

    def marks(self) -> dict[frozenset[int], str]:
        """The edges that not all trees have, and whether "one" or "several" do."""
        counts = Counter(edge for tree in self.trees for edge in tree.edges())
        differing = {edge: n for edge, n in counts.items() if n < len(self.trees)}
        return {edge: "one" if n == 1 else "several" for edge, n in differing.items()}


def _under_class(parents: np.ndarray, information: np.ndarray, to_class: np.ndarray) -> ShownTree:
    """A forest of features with the class above them all. Naive Bayes is a plain star."""
    if (parents < 0).all():
        return ShownTree(
            np.append(np.full(len(parents), len(parents)), -1), np.append(to_class, 0.0)
        )
    return ShownTree(
        np.append(parents, -1), np.append(information, 0.0), to_hub=np.append(to_class, 0)
    )


def largest(values: np.ndarray, count: int | None) -> np.ndarray:
    """The positions of the largest values, from the top. Ties go to the earlier one."""
    return np.argsort(-values, kind="stable")[:count]


def _heaviest(weights: np.ndarray, limit: int | None, noun: str) -> tuple[np.ndarray, list[str]]:
    chosen = np.sort(largest(weights, limit))
    if len(chosen) == len(weights):
        return chosen, []
    share = weights[chosen].sum() / weights.sum()
    part = f"{share:.0%}" if share >= 0.095 else f"{100 * share:#.2g}%"
    note = f"The {len(chosen)} heaviest of {len(weights):,} {noun}, with {part} of the weight."
    return chosen, [note]


def _structure(fitted: Fitted, structure: Structure) -> Diagram:
    names, edges = fitted.schema.names, (structure.parents, structure.edge_information)
    if structure.class_information is None:
        return Diagram(fitted, names, [ShownTree(*edges)])
    tree = _under_class(*edges, structure.class_information)
    return Diagram(fitted, [*names, fitted.class_name], [tree], has_class=True)


def _components(fitted: Fitted, chosen: np.ndarray, d: int, names: list[str]) -> list[ShownTree]:
    mixture = fitted.mixture.select(chosen)
    parents, information = mixture.forests.parents, edge_information(mixture)
    return [
        ShownTree(parents[i, :d], information[i, :d], names[i], mixture.weights[i], (k,), number=k)
        for i, k in enumerate(chosen.tolist())
    ]


def _mixture(fitted: Fitted, limit: int | None) -> Diagram:
    weights, has_class = fitted.mixture.weights, fitted.classes is not None
    names = fitted.variables.names
    chosen, notes = _heaviest(weights, limit, "components")
    titles = [f"Component {k}" for k in chosen]
    if len(weights) == 1 and fitted.runs is None:
        titles = [""]
    trees = _components(fitted, chosen, len(names), titles)
    return Diagram(fitted, names, trees, has_class, notes=notes)


def _class_title(fitted: Fitted, c: int) -> str:
    return f"{text_of(fitted.class_name, 24)} = {text_of(fitted.target.labels[c], 30)}"


def _multinet(fitted: Fitted, limit: int | None) -> Diagram:
    weights, owners = fitted.mixture.weights, fitted.network_classes
    chosen, notes = _heaviest(weights, limit, "trees")
    if notes and len(weights) > len(fitted.target.labels):
        # No class gets two while another has none.
        ranks = np.argsort(np.lexsort((-weights, owners))) - np.searchsorted(owners, owners)
        chosen = np.sort(np.lexsort((-weights, ranks))[:limit])
        notes = [f"{limit} of {len(weights):,} trees: the heaviest of each class come first."]
    titles = [_class_title(fitted, owners[k]) for k in chosen]
    names = fitted.schema.names
    return Diagram(fitted, names, _components(fitted, chosen, len(names), titles), notes=notes)


def _augmented(fitted: Fitted, limit: int | None) -> Diagram:
    names, weights, trees = fitted.schema.names, fitted.network_weights, []
    groups = fitted.network_components
    chosen, notes = _heaviest(weights.round(12), limit, "networks")
    for g in chosen.tolist():
        group = fitted.mixture.select(groups[g])
        parents = group.forests.parents[0, :-1]
        given_class = fitted.target.priors @ edge_information(group)
        tree = _under_class(parents, given_class[:-1], hub_information(group)[:-1])
        name = f"Super-parent {text_of(names[parents.argmin()], 30)}" if len(weights) > 1 else ""
        trees.append(
            replace(tree, name=name, weight=weights[g], members=tuple(groups[g]), number=g)
        )
    return Diagram(fitted, [*names, fitted.class_name], trees, True, notes=notes)


def _gaussian(fitted: Fitted, model: Gaussians, limit: int | None) -> Diagram:
    priors, forests, trees = fitted.target.priors, model.parents, []
    chosen, notes = _heaviest(priors, limit, "classes")
    shared = "coef_" in fitted.attributes
    if shared:
        chosen, notes = chosen[:1], []
    if forests is None:
        notes.append("All pairs are linked; shown is the tree of the strongest links.")
    for c in chosen.tolist():
        parents = gaussian_tree(model.covariances[c])[1] if forests is None else forests[c]
        information = fitted.normals[c].pair_information()[np.arange(len(parents)), parents]
        information *= parents >= 0
        if shared:
            tree = ShownTree(parents, information, ALL_CLASSES, members=tuple(range(len(priors))))
        else:
            tree = ShownTree(
                parents, information, _class_title(fitted, c), priors[c], (c,), number=c
            )
        trees.append(tree)
    return Diagram(fitted, fitted.schema.names, trees, notes=notes)


def _hub_of(graph: nx.DiGraph) -> list[Hashable]:
    """The node to take out so that a forest is left, if one is needed."""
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
            return _mixture(Fitted(type(graph).__name__, *read_trees([graph], np.ones(1))), 1)
    names = [node for node in graph if node not in hub]
    weights = {(u, v): weight for u, v, weight in graph.edges(data="weight")}
    known = all(isinstance(w, Real) and 0 <= float(w) < np.inf for w in weights.values())
    positions = {name: j for j, name in enumerate(names)}
    parents, (information, to_hub) = np.full(len(names), -1), np.zeros((2, len(names)))
    for (u, v), weight in weights.items():
        if u not in hub:
            parents[positions[v]] = positions[u]
        (to_hub if u in hub else information)[positions[v]] = weight if known else 1.0
    tree = _under_class(parents, information, to_hub) if hub else ShownTree(parents, information)
    return Diagram(None, names + hub, [tree], bool(hub), "weight" if known else None)


def diagram_of(model: object, limit: int | None) -> Diagram:
    """Of an estimator, its record or a graph, with at most `limit` trees."""
    if isinstance(model, nx.DiGraph):
        return _network(model)
    fitted = model if isinstance(model, Fitted) else record_of(model)
    if fitted is None:
        raise TypeError(
            f"Cannot show a {type(model).__name__}. Pass a fitted structure, density or classifier "
            "of pgm_mixtrees, or one pgmpy tree."
        )
    if isinstance(fitted.model, Structure):
        return _structure(fitted, fitted.model)
    if isinstance(fitted.model, Gaussians):
        return _gaussian(fitted, fitted.model, limit)
    if fitted.form is Form.HIDDEN:
        return diagram_of(fitted.shown, limit)
    show = {Form.AUGMENTED: _augmented, Form.MULTINET: _multinet}.get(fitted.form, _mixture)
    diagram = show(fitted, limit)
    if fitted.outline_of is None:
        return diagram
    note = SUMMARY_NOTE.format(len(fitted.exact.mixture)) if fitted.is_summary else HIDDEN_NOTE
    return replace(diagram, notes=[note, *diagram.notes])


def summary_diagram(model: object, limit: int | None) -> Diagram:
    """As `diagram_of`, but an ensemble is shown by its summary tree."""
    fitted = record_of(model)
    return diagram_of(fitted.shown if fitted else model, limit)
