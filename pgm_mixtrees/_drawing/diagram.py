"""Any model as a few forests to show, which is all that the pictures and the report draw."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from .._core import gaussian
from .._core.classes import class_shares
from .._core.inference import hub_information
from .._core.messages import edge_information
from .._estimators.classifiers.augmented import _Augmented
from .._estimators.classifiers.discrete import DiscreteClassifier
from .._estimators.classifiers.gaussian import GaussianClassifier
from .._estimators.classifiers.mixtures import MultinetClassifier
from .._estimators.density import Density
from .._estimators.mixture import TreeMixture
from .._estimators.structure import TANStructure, _Structure
from .._wording import listed
from .labels import rounded, text_of


@dataclass(frozen=True, eq=False)
class Tree:
    parents: np.ndarray  # (nodes,), -1 for a root
    information: np.ndarray  # of each node with its parent
    title: str = ""
    weight: float = 1.0
    members: tuple[int, ...] = ()  # the components, or Gaussian classes, that it stands for
    to_hub: np.ndarray | None = None  # if the last node is also a parent of all the others

    def edges(self) -> dict[frozenset[int], int]:
        """Each undirected edge, and its child."""
        return {frozenset((u, v)): v for v, u in enumerate(self.parents.tolist()) if u >= 0}


@dataclass(frozen=True, eq=False)
class Diagram:
    model: Any
    names: list[Hashable]
    trees: list[Tree]
    has_class: bool = False  # whether the last node is the class
    unit: str | None = "nats"  # of the edges' information; None if that is not known
    notes: list[str] = field(default_factory=list)

    @property
    def strongest(self) -> float:
        return max(float(tree.information.max()) for tree in self.trees)

    def marks(self) -> dict[frozenset[int], str]:
        """The edges that not all trees have, and whether "one" or "some" do."""
        counts = Counter(edge for tree in self.trees for edge in tree.edges())
        return {e: "one" if n == 1 else "some" for e, n in counts.items() if n < len(self.trees)}


def _under_class(parents: np.ndarray, information: np.ndarray, to_class: np.ndarray) -> Tree:
    """A forest of features with the class above them all. Naive Bayes is a plain star."""
    if (parents < 0).all():
        return Tree(np.append(np.full(len(parents), len(parents)), -1), np.append(to_class, 0.0))
    return Tree(np.append(parents, -1), np.append(information, 0.0), to_hub=np.append(to_class, 0))


def _heaviest(weights: np.ndarray, limit: int | None, noun: str) -> tuple[np.ndarray, list[str]]:
    chosen = np.sort(np.argsort(-weights, kind="stable")[:limit])
    if len(chosen) == len(weights):
        return chosen, []
    share = weights[chosen].sum() / weights.sum()
    part = f"{share:.0%}" if share >= 0.095 else f"{100 * share:#.2g}%"
    return chosen, [
        f"The {len(chosen)} heaviest of {len(weights):,} {noun}, with {part} of the weight."
    ]


def _structure(model: _Structure) -> Diagram:
    names, own = model._schema.names, (model._parents, model._edge_weights)
    if not isinstance(model, TANStructure):
        return Diagram(model, names, [Tree(*own)])
    tree = _under_class(*own, model._class_weights)
    return Diagram(model, [*names, model._class_name], [tree], has_class=True)


def _components(model: Any, chosen: np.ndarray, d: int, titles: list[str]) -> list[Tree]:
    mixture = model._mixture.select(chosen)
    parents, information = mixture.forests.parents, edge_information(mixture)
    return [
        Tree(parents[i, :d], information[i, :d], titles[i], mixture.weights[i], (k,))
        for i, k in enumerate(chosen.tolist())
    ]


def _mixture(model: Density | DiscreteClassifier, limit: int | None) -> Diagram:
    weights, has_class = model._mixture.weights, isinstance(model, DiscreteClassifier)
    names = [*model._schema.names, *([model.class_node_] if has_class else [])]
    chosen, notes = _heaviest(weights, limit, "components")
    titles = [f"Component {k}: λ = {rounded(weights[k])}" for k in chosen]
    if len(weights) == 1 and not hasattr(model, "runs_"):
        titles = [""]
    trees = _components(model, chosen, len(names), titles)
    return Diagram(model, names, trees, has_class, notes=notes)


def _class_title(model: Any, c: int, weight: float) -> str:
    name, label = text_of(model._class_name, 24), text_of(model.classes_[c], 30)
    return f"{name} = {label}: λ = {rounded(weight)}"


def _multinet(model: MultinetClassifier, limit: int | None) -> Diagram:
    weights, owners = model._mixture.weights, class_shares(model._mixture).argmax(axis=1)
    chosen, notes = _heaviest(weights, limit, "trees")
    if notes and len(weights) > len(model.classes_):  # no class gets two while another has none
        ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
        chosen = np.sort(np.lexsort((-weights, ranks))[:limit])
        notes = [f"{limit} of {len(weights):,} trees: the heaviest of each class come first."]
    titles = [_class_title(model, owners[k], weights[k]) for k in chosen]
    names = model._schema.names
    return Diagram(model, names, _components(model, chosen, len(names), titles), notes=notes)


def _augmented(model: _Augmented, limit: int | None) -> Diagram:
    names, weights, trees = model._schema.names, model.network_weights_, []
    groups = np.arange(len(model._mixture)).reshape(len(weights), -1)
    chosen, notes = _heaviest(weights.round(12), limit, "networks")
    for g in chosen:
        own = model._mixture.select(groups[g])
        parents, given_class = own.forests.parents[0, :-1], model.priors_ @ edge_information(own)
        tree = _under_class(parents, given_class[:-1], hub_information(own)[:-1])
        title = f"Super-parent {text_of(names[parents.argmin()], 30)}: λ = {rounded(weights[g])}"
        title = title if len(weights) > 1 else ""
        trees.append(replace(tree, title=title, weight=weights[g], members=tuple(groups[g])))
    return Diagram(model, [*names, model._class_name], trees, True, notes=notes)


def gaussian_information(model: GaussianClassifier, c: int) -> np.ndarray:
    """(d, d): the information of each pair of features within a class."""
    information = -0.5 * np.log(np.maximum(1 - model._normals[c].correlation ** 2, gaussian.FLOOR))
    np.fill_diagonal(information, 0.0)
    return information


def _gaussian(model: GaussianClassifier, limit: int | None) -> Diagram:
    chosen, notes = _heaviest(model.priors_, limit, "classes")
    alike, trees = hasattr(model, "coef_"), []
    if alike:
        chosen, notes = chosen[:1], []
    if model._parents is None:
        notes.append("All pairs are linked; shown is the tree of the strongest links.")
    for c in chosen.tolist():
        forest = model._parents
        parents = gaussian.chow_liu(model.covariances_[c])[1] if forest is None else forest[c]
        information = gaussian_information(model, c)[np.arange(len(parents)), parents]
        title, weight = _class_title(model, c, model.priors_[c]), model.priors_[c]
        tree = Tree(parents, information * (parents >= 0), title, weight, (c,))
        everyone = tuple(range(len(model.classes_)))
        trees.append(
            replace(tree, title="All classes", weight=1, members=everyone) if alike else tree
        )
    return Diagram(model, model._names, trees, notes=notes)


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


def _network(graph: Any) -> Diagram:
    hub = _hub_of(graph)
    if not hub and getattr(graph, "cpds", None):
        # pgmpy drops weights on copy(). Tables that are unfinished or continuous give none.
        with suppress(TypeError, ValueError):
            diagram = _mixture(TreeMixture.from_trees([graph]), 1)
            return replace(diagram, trees=[replace(diagram.trees[0], title="")])
    names = [node for node in graph if node not in hub]
    weights = {(u, v): weight for u, v, weight in graph.edges(data="weight")}
    known = all(isinstance(w, Real) and 0 <= float(w) < np.inf for w in weights.values())
    positions = {name: j for j, name in enumerate(names)}
    parents, (information, to_hub) = np.full(len(names), -1), np.zeros((2, len(names)))
    for (u, v), weight in weights.items():
        if u not in hub:
            parents[positions[v]] = positions[u]
        (to_hub if u in hub else information)[positions[v]] = weight if known else 1.0
    tree = _under_class(parents, information, to_hub) if hub else Tree(parents, information)
    return Diagram(graph, names + hub, [tree], bool(hub), "weight" if known else None)


def diagram_of(model: Any, limit: int | None) -> Diagram:
    """With at most `limit` trees."""
    if isinstance(model, nx.DiGraph):
        return _network(model)
    if not isinstance(model, _Structure | Density | DiscreteClassifier | GaussianClassifier):
        raise TypeError(
            f"Cannot show a {type(model).__name__}. Pass a fitted structure, density or classifier "
            "of pgm_mixtrees, or one pgmpy tree."
        )
    model._check_fitted()
    if isinstance(model, _Structure):
        return _structure(model)
    if isinstance(model, GaussianClassifier):
        return _gaussian(model, limit)
    if isinstance(model, _Augmented):
        return _augmented(model, limit)
    if isinstance(model, MultinetClassifier):
        return _multinet(model, limit)
    return _mixture(model, limit)
