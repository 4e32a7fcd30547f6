"""The Chow-Liu tree of a Gaussian, and the graphs of a Gaussian classifier."""

import numpy as np

from .._learn.trees.edges import EdgeRule, Gains
from .._model.forests import Forests
from .._model.graph import Graph
from .model import FLOOR, Gaussians, Normal


def gaussian_tree(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The covariance of the closest Gaussian tree, and each feature's parent in it."""
    d, scale = len(covariance), np.sqrt(covariance.diagonal())
    units = np.outer(scale, scale)
    correlation = np.divide(covariance, units, out=np.zeros((d, d)), where=units > 0)
    information = -0.5 * np.log(np.maximum(1 - correlation[np.triu_indices(d)] ** 2, FLOOR))
    arities = np.ones(d, np.int64)
    parents = EdgeRule().best_parents(Gains(information[None], np.ones(1), None), arities)
    # In a tree, the correlation of two features is the product of those on the path between them.
    implied, order = np.eye(d), Forests(arities, parents).order[0]
    for position, v in enumerate(order[1:], 1):
        u, earlier = parents[0, v], order[:position]
        implied[v, earlier] = implied[earlier, v] = correlation[u, v] * implied[u, earlier]
    return implied * units, parents[0]


def gaussian_graphs(
    model: Gaussians, normals: list[Normal], priors: np.ndarray, is_shared: bool
) -> list[Graph]:
    """A graph for each class, or one for all if they share a covariance matrix."""

    def graph(c: int) -> Graph:
        forests = model.parents
        parents = gaussian_tree(model.covariances[c])[1] if forests is None else forests[c]
        information = normals[c].pair_information()[np.arange(len(parents)), parents]
        return Graph(parents, information * (parents >= 0), is_pruned=forests is None)

    classes = tuple(range(len(priors)))
    if is_shared:
        return [graph(0)._replace(members=classes)]
    return [graph(c)._replace(weight=priors[c], members=(c,), given_class=c) for c in classes]
