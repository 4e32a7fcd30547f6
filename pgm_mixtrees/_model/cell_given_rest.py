"""The distribution of each cell, conditional on the other cells of its row."""

from typing import NamedTuple

import numpy as np

from .._kernels.cell_given_rest import SweepWorkspace, TreeArrays, cells_given_rest
from .coded_rows import with_hidden
from .forests import starts_of
from .mixture import Mixture, log


class GivenRest(NamedTuple):
    scores: np.ndarray  # (n, d): log P(the row without the cell)
    probabilities: np.ndarray  # (n, all states): P(state | the rest); NaN if that is impossible


def given_rest(mixture: Mixture, rows: np.ndarray) -> GivenRest:
    """Return P(cell | rest of row) for `rows` (n, d). Negative codes are missing.

    Nodes of the mixture past those d are hidden.
    """
    d, rows = rows.shape[1], with_hidden(rows.T, len(mixture.arities)).T
    forests, starts = mixture.forests, starts_of(mixture.arities)
    n_states, n_parent_states = starts[-1], forests.heights.sum(axis=1).max()
    workspace = SweepWorkspace(
        *map(np.empty, (n_states + 1, n_states + 1, n_parent_states, n_parent_states, n_states))
    )
    tops, sums = np.full(rows.shape, -np.inf), np.zeros((len(rows), n_states))
    layout = forests.arities, forests.parents, forests.order, forests.offsets
    trees = TreeArrays(*layout, starts, mixture.tables, mixture.logs)
    rows = np.array(rows, np.int16, order="C")
    cells_given_rest(trees, log(mixture.weights), rows, workspace, tops, sums)
    totals = np.add.reduceat(sums, starts[:-1], axis=1)
    with np.errstate(invalid="ignore"):
        probabilities = sums / np.repeat(totals, mixture.arities, axis=1)
    return GivenRest((tops + log(totals))[:, :d], probabilities[:, : starts[d]])
