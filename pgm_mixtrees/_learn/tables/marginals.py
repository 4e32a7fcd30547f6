"""Making a model's marginals equal those of the rows.

Unsmoothed free tables do that by themselves. A normal keeps only the mean and the variance, and
smoothing pulls rare labels toward common ones. So every table of a column is tilted by the same
factor for each state, as in iterative proportional fitting.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import rel_entr

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._kernels.tilting import state_totals, tilt
from ..._model.forests import Forests, starts_of
from ..._model.mixture import Mixture
from ..weighting import WeightedRows, responsibilities

LEAST_GAIN = 0.25  # nats in a column, below which a marginal is within its own noise
AGREEING_ROWS = 2.0  # pseudocounts in each group of states, so that none is tilted to zero
MOST_SWEEPS = 50
UNSEEN_STATE = 0.1  # of a row, in each state, so that none is impossible


def smoothed_marginals(rows: Rows) -> np.ndarray:
    """(all states,): each column's marginal distribution, among the rows that hold the cell."""
    counts = WeightedRows.together(rows).state_counts()[0]
    counts = counts + max(UNSEEN_STATE * min(1.0, rows.total / 100), 1e-9 * rows.total)
    return Forests.edgeless(rows.arities, 1).normalise(counts)


def totals_of_states(forests: Forests, counts: np.ndarray) -> np.ndarray:
    """(K, all states): the counts of the tables, summed over the states of the parents."""
    starts = starts_of(forests.arities)
    totals = np.zeros((len(forests), starts[-1]))
    state_totals(forests.arities, starts, forests.parents, forests.offsets, counts, totals)
    return totals


def match_marginals(
    model: Mixture, totals: np.ndarray, groups: np.ndarray, most_sweeps: int
) -> None:
    """Tilt the tables, in place, until the groups of states have the frequencies of `totals`.

    `groups` holds the group of each state, counted through all columns.
    """
    forests, starts = model.forests, starts_of(model.arities)
    layout = model.arities, starts, forests.parents, forests.order, forests.offsets
    found, firsts = np.bincount(groups, totals), groups[starts[:-1]]
    rows = np.repeat(np.add.reduceat(found, firsts), np.diff(firsts, append=len(found)))
    factors, by_tree = np.zeros(0), np.empty((len(model), len(totals)))
    for _ in range(most_sweeps):
        tilt(*layout, factors, model.tables, by_tree)
        expected = rows * np.bincount(groups, model.weights @ by_tree)
        wanted, given = found + AGREEING_ROWS, expected + AGREEING_ROWS
        if np.add.reduceat(rel_entr(wanted, given), firsts).max() < LEAST_GAIN:
            return
        factors = (wanted / given)[groups]


def _expected_totals(model: Mixture, block: Block) -> np.ndarray:
    counts = block.table_counts(model, responsibilities(model, block).weights)
    return totals_of_states(model.forests, counts).sum(axis=0)


def expected_totals(rows: Rows, model: Mixture) -> np.ndarray:
    """(all states,): their weights, in which a missing cell counts as the model expects."""
    return rows.parts.sum(partial(_expected_totals, model))


def with_marginals(model: Mixture, totals: np.ndarray) -> Mixture:
    """The model with the marginals of `totals`, the weight of each state in the rows."""
    model = replace(model, tables=model.tables.copy())
    match_marginals(model, totals, np.arange(len(totals)), MOST_SWEEPS)
    return model
