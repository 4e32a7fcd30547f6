"""One column of a mixture, given all the others."""

import numpy as np

from .forests import starts_of
from .inference import MISSING, cell_posteriors, incomplete_rows
from .mixture import Mixture


def posteriors_of(mixture: Mixture, codes: np.ndarray, j: int) -> np.ndarray:
    """(rows, states of column j), from the `codes` (d, rows). An impossible row gets NaN."""
    codes, states = codes.copy(), slice(*starts_of(mixture.arities)[j : j + 2])
    codes[j] = MISSING
    found = np.empty((codes.shape[1], mixture.arities[j]))
    for batch in incomplete_rows(mixture, codes):
        of_batch = cell_posteriors(mixture, batch)[:, states]
        found[batch.positions] = np.where(batch.possible[:, None], of_batch, np.nan)
    return found
