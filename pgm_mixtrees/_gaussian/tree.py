"""The Chow-Liu tree of a Gaussian."""

import numpy as np

from .._learn.trees.edges import EdgeRule, Gains
from .._model.forests import Forests
from .model import FLOOR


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
