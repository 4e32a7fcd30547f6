"""The marginal distributions and mutual information of a mixture, with no evidence."""

import numpy as np
from scipy.special import rel_entr

from .._kernels.forward import pass_forward
from .forests import Forests, starts_of
from .mixture import Mixture


def edge_marginals(mixture: Mixture) -> np.ndarray:
    """P_k(parent, node) for every cell of the tables."""
    starts, cells = starts_of(mixture.arities), mixture.tables.copy()
    pass_forward(*mixture.forests.arrays, starts, cells, np.empty(starts[-1]))
    return cells


def edge_information(mixture: Mixture) -> np.ndarray:
    """(K, d): the mutual information of each node with its parent, under its own component."""
    return mixture.forests.information(edge_marginals(mixture))


def state_marginals(mixture: Mixture) -> np.ndarray:
    """(K, all states): P_k(column = state)."""
    return mixture.forests.state_sums(edge_marginals(mixture))


def without_edges(mixture: Mixture) -> Mixture:
    """The same marginals, with every column independent of the others."""
    marginals = mixture.weights @ state_marginals(mixture)
    return Mixture(Forests.edgeless(mixture.arities, 1), np.ones(1), marginals)


def pair_marginals(mixture: Mixture) -> np.ndarray:
    """(all states, all states): the pairwise marginals, with the single ones on the diagonal."""
    arities, starts = mixture.arities, starts_of(mixture.arities)
    singles = mixture.weights[:, None] * state_marginals(mixture)
    total = np.zeros((starts[-1], starts[-1]))
    # The pairs of one tree, with its nodes in its own order, and each pair above the diagonal.
    upper = np.zeros_like(total)
    for k, order in enumerate(mixture.forests.order):
        places = np.empty_like(arities)  # where the states of each node start in that order
        places[order] = starts_of(arities[order])[:-1]
        states = np.arange(starts[-1]) + np.repeat((starts[:-1] - places)[order], arities[order])
        in_order = singles[k, states]
        for v in order.tolist():  # given its parent, a node is independent of all before it
            u, first, table = mixture.forests.parents[k, v], places[v], mixture.table(k, v)
            with_earlier = upper[:first, first : first + arities[v]]
            if u < 0:
                with_earlier[:] = in_order[:first, None] * table
            else:
                start, stop = places[u], places[u] + arities[u]
                with_earlier[:start] = upper[:start, start:stop] @ table
                with_earlier[start:stop] = in_order[start:stop, None] * table
                with_earlier[stop:] = upper[start:stop, stop:first].T @ table
            total[states[:first], starts[v] : starts[v + 1]] += with_earlier
    np.add(total, total.T, out=upper)
    np.fill_diagonal(upper, singles.sum(axis=0))
    return upper


def information_of_pairs(pairs: np.ndarray, arities: np.ndarray) -> np.ndarray:
    """(d, d): the mutual information in `pair_marginals`, with zeros on the diagonal."""
    starts, terms = starts_of(arities)[:-1], np.outer(pairs.diagonal(), pairs.diagonal())
    rel_entr(pairs, np.maximum(terms, 1e-308, out=terms), out=terms)
    information = np.add.reduceat(np.add.reduceat(terms, starts), starts, axis=1)
    np.fill_diagonal(information, 0.0)
    return np.maximum(information, 0.0)


def pair_information(mixture: Mixture) -> np.ndarray:
    """(d, d): the mutual information of each pair of columns, with zeros on the diagonal."""
    return information_of_pairs(pair_marginals(mixture), mixture.arities)


def hub_information(mixture: Mixture) -> np.ndarray:
    """(d,): the mutual information of each column with the component variable."""
    marginals, weights = state_marginals(mixture), mixture.weights / mixture.weights.sum()
    gains = weights @ rel_entr(marginals, np.maximum(weights @ marginals, 1e-308))
    return np.maximum(np.add.reduceat(gains, starts_of(mixture.arities)[:-1]), 0.0)
