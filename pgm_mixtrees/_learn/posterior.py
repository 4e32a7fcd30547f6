"""The exact posterior over all spanning trees (Meilă and Jaakkola, 2006).

Under BDeu scores, a tree's posterior is proportional to the product of its edges' Bayes factors.
Read those as the conductances of a circuit. By Kirchhoff's matrix-tree theorem, the probability of
an edge is then its conductance times the effective resistance between its ends.
"""

import numpy as np
from scipy.special import gammaln, logsumexp

from .._data.rows import Rows
from .._model.forests import Forests
from .tables.counts import Indicators
from .weighting import WeightedRows


def _log_evidence(
    forests: Forests, counts: np.ndarray, equivalent_sample_size: float, total: float
) -> np.ndarray:
    """(d,): the log marginal likelihood of each table's cells, under a uniform Dirichlet prior."""
    starts = forests.offsets.ravel()
    sizes = np.diff(starts, append=len(counts))
    prior = equivalent_sample_size / sizes
    cells = gammaln(np.maximum(counts, 0.0) + prior.repeat(sizes)) - gammaln(prior).repeat(sizes)
    whole = gammaln(total + equivalent_sample_size) - gammaln(equivalent_sample_size)
    return np.add.reduceat(cells, starts) - whole


def log_bayes_factors(rows: Rows, equivalent_sample_size: float) -> np.ndarray:
    """(d, d): what each edge adds to the BDeu score of complete rows; 0 on the diagonal."""
    pairs = WeightedRows.together(rows).parts.sum(Indicators.of(rows).count)
    columns = np.arange(len(rows.arities))
    joint = np.empty((len(columns), len(columns)))
    for hub in columns:  # its star has the table of each of its pairs, and its own marginal
        star = Forests(rows.arities, np.where(columns == hub, -1, hub).astype(np.int32)[None])
        counts = pairs.table_counts(star)
        joint[hub] = _log_evidence(star, counts, equivalent_sample_size, rows.total)
    alone = joint.diagonal()
    upper = np.triu(joint - alone[:, None] - alone, 1)
    return upper + upper.T


def log_resistances(log_conductances: np.ndarray) -> np.ndarray:
    """(d, d): the log effective resistance between each two nodes of a complete graph.

    Conductances differ by thousands of nats, so inverting the Laplacian would lose every digit.
    Instead, take the nodes out one by one, last first, and then put them back.
    """
    d, links = len(log_conductances), log_conductances.copy()
    degrees = np.zeros(d)
    for k in range(d - 1, 0, -1):
        # The star-mesh transform keeps all resistances among the other nodes, and only adds.
        star = links[k, :k]
        degrees[k] = logsumexp(star)
        links[:k, :k] = np.logaddexp(links[:k, :k], star[:, None] + star - degrees[k])

    resistances = np.full((d, d), -np.inf)
    for k in range(1, d):
        # With p = star / degree: R(k, j) = 1 / degree + Σ p(i) R(i, j) - ½ Σ p(i) p(l) R(i, l).
        # The last term is under d / degree, and R(k, j) at least 1 / degree: little can cancel.
        shares = links[k, :k] - degrees[k]
        to_neighbours = logsumexp(shares[:, None] + resistances[:k, :k], axis=0)
        among_neighbours = logsumexp(shares + to_neighbours) - np.log(2)
        added = np.logaddexp(-degrees[k], to_neighbours)
        resistances[k, :k] = resistances[:k, k] = added + np.log1p(
            -np.exp(among_neighbours - added)
        )
    return resistances


def edge_marginals(log_weights: np.ndarray) -> np.ndarray:
    """(d, d): the probability of each edge, if a tree's goes with the product of its weights."""
    return np.exp(np.minimum(log_weights + log_resistances(log_weights), 0.0))
