"""The strongest edges of a model, over all its trees."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import kl_div

from .._core.classes import class_shares
from .._core.messages import edge_information, family_probabilities
from .._drawing.diagram import Diagram, diagram_of
from .._drawing.labels import text_of
from .._estimators.classifiers.gaussian import GaussianClassifier
from .._estimators.classifiers.mixtures import TreeMixtureClassifier
from .tables import percent, state_of

MAX_DEPENDENCIES = 15


class Edges(NamedTuple):
    """The edges of K weighted forests. Each array is (K, d), with a cell for each child."""

    parents: np.ndarray
    information: np.ndarray
    pair: np.ndarray  # the same number for the same two variables, in whichever direction
    weights: np.ndarray  # that of the forest, or 0 for a root

    @classmethod
    def of(cls, model: Any) -> Edges:
        if hasattr(model, "_mixture"):
            parents, weights = model._mixture.forests.parents, model._mixture.weights
            information = edge_information(model._mixture)
        else:
            columns = [(t.parents, t.information, t.weight) for t in diagram_of(model, None).trees]
            parents, information, weights = map(np.array, zip(*columns))
        d = parents.shape[1]
        keys = np.minimum(parents, np.arange(d)) * d + np.maximum(parents, np.arange(d))
        pair = np.unique(keys.ravel(), return_inverse=True)[1].reshape(keys.shape)
        return cls(parents, information, pair, weights[:, None] * (parents >= 0))

    def per_pair(self, values: np.ndarray | float) -> np.ndarray:
        """The weighted sum over the forests that have the edge."""
        return np.bincount(self.pair.ravel(), (self.weights * values).ravel())


class Dependency(NamedTuple):
    first: str
    second: str
    information: float
    share: float  # of the weight, that has this edge
    example: str


def _where(model: Any, k: int) -> str:
    if not hasattr(model, "classes_") or isinstance(model, TreeMixtureClassifier):
        return f" in component {k}" if len(model._mixture) > 1 else ""
    if not isinstance(model, GaussianClassifier):
        k = int(class_shares(model._mixture.select(np.array([k]))).argmax())
    return f" where {text_of(model._class_name, 40)} = {text_of(model.classes_[k], 40)}"


def _example(diagram: Diagram, k: int, u: int, v: int) -> str:
    """The pair of states that is most strikingly common in component k."""
    model = diagram.model
    if isinstance(model, GaussianClassifier):
        where = "" if hasattr(model, "coef_") else _where(model, k)
        return f"Correlation {model._normals[k].correlation[u, v]:+.2f}{where}"
    if not hasattr(model, "_mixture"):
        return ""
    own = model._mixture.select(np.array([k]))
    joint = own.forests.table(family_probabilities(own), 0, v)
    above, below = joint.sum(axis=1), joint.sum(axis=0)
    apart = np.maximum(np.outer(above, below), 1e-308)
    gains = kl_div(joint, apart) * (joint > apart)
    a, b = divmod(int(gains.argmax()), len(below))
    cause, effect = (
        f"{text_of(diagram.names[j], 40)} = {state_of(model, j, c)}" for j, c in ((u, a), (v, b))
    )
    shares = percent(below[b]), percent(own.table(0, v)[a, b])
    return f"Given {cause}, {effect} rises from {shares[0]} to {shares[1]}{_where(model, k)}"


def dependencies_of(diagram: Diagram) -> list[Dependency]:
    edges, found = Edges.of(diagram.model), []
    strengths, shares = edges.per_pair(edges.information), edges.per_pair(1.0)
    gains = edges.weights * edges.information
    for pair in np.argsort(-strengths, kind="stable")[:MAX_DEPENDENCIES]:
        if strengths[pair] > 1e-9:
            k, v = divmod(int(np.argmax(gains * (edges.pair == pair))), gains.shape[1])
            u = int(edges.parents[k, v])
            first, second = text_of(diagram.names[u]), text_of(diagram.names[v])
            example = _example(diagram, k, u, v)
            found.append(Dependency(first, second, strengths[pair], shares[pair], example))
    return found
