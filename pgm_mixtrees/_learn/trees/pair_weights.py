"""Edge weights from a function of two columns, in place of their mutual information."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._wording import InputError
from .edges import Gains

PairWeight = Callable[[np.ndarray, np.ndarray], float]
NAMED_WEIGHTS: dict[str, PairWeight] = {
    "adjusted_mutual_info": adjusted_mutual_info_score,
    "normalized_mutual_info": normalized_mutual_info_score,
}


def _codes_and_classes(block: Block) -> list[np.ndarray]:
    if block.weights is not None:
        raise InputError(
            "edge_weights_fn sees each row once, so it takes no sample_weight and no bootstrap. "
            "Leave it out to weigh edges by their mutual information."
        )
    classes = np.zeros(block.n_rows, np.int64) if block.classes is None else block.classes
    return [np.vstack([block.codes, classes])]


def _weight(function: PairWeight, first: np.ndarray, second: np.ndarray) -> float:
    both = (first >= 0) & (second >= 0)
    weight = float(function(first[both], second[both])) if both.any() else 0.0
    if not np.isfinite(weight):
        raise InputError(f"edge_weights_fn gave {weight} for a pair. It must give finite numbers.")
    return weight


def custom_gains(rows: Rows, function: PairWeight | str) -> Gains:
    """Each pair's weight on the rows that hold both cells, averaged over any classes."""
    weigh = NAMED_WEIGHTS[function] if isinstance(function, str) else function
    table, d = np.hstack(rows.parts.sum(_codes_and_classes)), len(rows.arities)
    weights = np.zeros((d, d))
    for label in np.unique(table[-1]):
        codes = table[:-1, table[-1] == label]
        for u, v in combinations(range(d), 2):
            weights[u, v] += codes.shape[1] * _weight(weigh, codes[u], codes[v])
    # Ties are judged on the scale of the total, and a user's weights may have any scale.
    scale = np.abs(weights).max() or 1.0
    return Gains(weights[np.triu_indices(d)][None], np.array([scale]), None)
