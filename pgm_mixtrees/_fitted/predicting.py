"""One column given the rest of each row: its distribution, its mean and its quantiles."""

from collections.abc import Sequence

import numpy as np

from .._data.blocks import Block
from .._data.inputs import Table
from .._data.scales import Scale
from .._model import inference
from .._model.forests import starts_of
from .distribution import Distribution, blocks_of, per_row
from .summaries import states_at


def column_posteriors(joint: Distribution, table: Table, j: int) -> np.ndarray:
    """(rows, states of column j), whatever that column holds. An impossible row gets NaN."""
    mixture = joint.mixture
    states = slice(*starts_of(mixture.arities)[j : j + 2])

    def of_batch(batch: inference.WeightedRows) -> np.ndarray:
        found = inference.cell_posteriors(mixture, batch)[:, states]
        return np.where(batch.possible[:, None], found, np.nan)

    def of_block(block: Block) -> np.ndarray:
        codes = block.codes.copy()
        codes[j] = inference.MISSING
        return np.concatenate(list(map(of_batch, inference.incomplete_rows(mixture, codes))))

    return per_row(of_block, blocks_of(joint.schema, table, joint.kind, "warn", dense=True))


def quantile_positions(scale: Scale, posteriors: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """(rows, levels), on the line of the scale's unit. They never cross."""
    wanted = np.array(levels)
    found = scale.spread(*states_at(scale.ordinary(posteriors), wanted))
    # Values that are spread over their steps overlap a little.
    return scale.clipped(np.sort(found, axis=1)[:, wanted.argsort().argsort()])
