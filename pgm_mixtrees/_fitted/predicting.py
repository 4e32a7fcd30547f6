"""One column given the rest of each row: its distribution, its mean and its quantiles."""

from collections.abc import Sequence

import numpy as np

from .._data.inputs import Table
from .._data.scales import Scale
from .._model.regression import posteriors_of
from .distribution import Distribution, blocks_of, per_row
from .summaries import states_at


def block_posteriors(joint: Distribution, codes: np.ndarray, j: int) -> np.ndarray:
    """(rows, states of column j), from the `codes` (d, rows), whatever that column holds."""
    predictor = joint.predictor
    if predictor is None or j != len(codes) - 1:
        return posteriors_of(joint.mixture, codes, j)
    found = np.empty((codes.shape[1], joint.mixture.arities[j]))
    is_whole = (codes[:-1] >= 0).sum(axis=0) >= predictor.least_known
    for mixture, rows in (predictor.mixture, is_whole), (joint.mixture, ~is_whole):
        found[rows] = posteriors_of(mixture, codes[:, rows], j)
    return found


def column_posteriors(joint: Distribution, table: Table, j: int) -> np.ndarray:
    """(rows, states): P(column j | the other cells of the row). An impossible row gets NaN."""
    blocks = blocks_of(joint.schema, table, joint.kind, "warn", dense=True)
    return per_row(lambda block: block_posteriors(joint, block.codes, j), blocks)


def quantile_positions(scale: Scale, posteriors: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """(rows, levels): the posterior quantiles, as positions on the scale. They never cross."""
    wanted = np.array(levels)
    found = scale.spread(*states_at(scale.ordinary(posteriors), wanted))
    # Values that are spread over their steps overlap a little.
    return scale.clipped(np.sort(found, axis=1)[:, wanted.argsort().argsort()])
