"""One tree that stands for a mixture of many, in pictures and tables."""

import numpy as np

from .._kernels.spanning import best_forests
from .forests import Forests, starts_of
from .marginals import information_of_pairs, pair_marginals
from .mixture import Mixture

MAX_STATES = 6000  # over all columns; the marginals of their pairs then take 288 MB
MAX_WORK = 10**9  # trees × states², which takes some seconds
_ROUNDING_ERROR = 1e-12  # nats


def can_summarise(mixture: Mixture) -> bool:
    n_states = int(mixture.arities.sum())
    return n_states <= MAX_STATES and len(mixture) * n_states**2 <= MAX_WORK


def summary_tree(mixture: Mixture, root: int) -> Mixture:
    """The mixture's own Chow-Liu tree: the maximum spanning tree on its pair information.

    Each edge has its pair's true distribution. Columns that share nothing are not joined.
    """
    arities, starts = mixture.arities, starts_of(mixture.arities)
    pairs = pair_marginals(mixture)
    pairs /= mixture.weights.sum()
    information = information_of_pairs(pairs, arities)[np.triu_indices(len(arities))]
    gains = np.where(information > _ROUNDING_ERROR, information, -np.inf)
    parents = np.empty((1, len(arities)), np.int32)
    best_forests(gains[None], np.ones(1), root, parents)
    states = [slice(start, stop) for start, stop in zip(starts, starts[1:])]
    cells = [
        pairs.diagonal()[own] if u < 0 else pairs[states[u], own].ravel()
        for u, own in zip(parents[0], states)
    ]
    return Mixture.from_counts(Forests(arities, parents), np.ones(1), np.concatenate(cells))
