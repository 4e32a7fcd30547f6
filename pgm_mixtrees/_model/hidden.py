"""Hidden trees (Liu & Van den Broeck, 2021): each column is the child of a hidden variable, and the
edges join those.

Such a mixture has 2d nodes: the d columns, and after them their hidden variables. Rows and evidence
stop short of those, so to inference they are columns that are always missing.
"""

import numpy as np

from .forests import Forests, starts_of
from .marginals import state_marginals
from .mixture import Mixture


def hidden_forest(arities: np.ndarray, parents: np.ndarray, n_states: int) -> Forests:
    """One forest, whose hidden variables are joined as `parents` (d,) joins the columns."""
    d = len(arities)
    above = np.append(d + np.arange(d), np.where(parents < 0, -1, d + parents))
    return Forests(np.append(arities, np.full(d, n_states)), above[None].astype(np.int32))


def outline(mixture: Mixture) -> Mixture:
    """Return a tree over the observed columns, with the hidden tree's exact marginal for each edge.

    It is for display only: it lacks the model's dependence among three or more columns.
    """
    d = len(mixture.arities) // 2
    above, starts = mixture.forests.parents[0, d:], starts_of(mixture.arities)
    forests = Forests(mixture.arities[:d].copy(), np.where(above < 0, -1, above - d)[None])
    pairs = np.zeros(forests.n_cells)
    for k, marginals in enumerate(mixture.weights[:, None] * state_marginals(mixture)):
        for v, u in enumerate(forests.parents[0]):
            # P(the parent's column, its hidden variable); for a root, the weight alone.
            joint = mixture.weights[k, None, None]
            if u >= 0:
                joint = mixture.table(k, u).T * marginals[starts[d + u] : starts[d + u + 1]]
            forests.table(pairs, 0, v)[:] += joint @ mixture.table(k, d + v) @ mixture.table(k, v)
    return Mixture.from_counts(forests, np.ones(1), pairs)
