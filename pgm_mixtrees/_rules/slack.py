"""The distribution of a small difference, given the one column that says most about it."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .._data.columns import Column, Factorized
from .._data.kinds import ColumnOptions
from .._data.states import infer_column
from .variables import Sheet, Variable

MOST_GROUPS = 12  # of the parent's values
PRIOR_ROWS = 10.0  # pseudocounts in each group, spread as the difference's marginal


def _cuts(variable: Variable, cells: np.ndarray) -> np.ndarray:
    """Edges between groups of the states of a variable, so that none is the value of a row."""
    points = np.sort(variable.points)
    cuts = np.array(variable.column.cuts or points[:-1] / 2 + points[1:] / 2)
    cuts = cuts / variable.size if variable.is_cut else cuts
    if len(cuts) < MOST_GROUPS or np.isnan(cells).all():
        return cuts
    quantiles = np.nanquantile(cells, np.arange(1, MOST_GROUPS) / MOST_GROUPS)
    return cuts[np.unique(np.searchsorted(cuts, quantiles).clip(max=len(cuts) - 1))]


def _groups(cuts: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(cells), len(cuts) + 1, np.searchsorted(cuts, cells))


class Slack(NamedTuple):
    column: Column
    parent: int
    cuts: np.ndarray  # between the groups of the parent's values; its gaps are one more group
    table: np.ndarray  # (groups, states): P(state | group)

    @classmethod
    def of(cls, differences: np.ndarray, sheet: Sheet, barred: Collection[int]) -> Slack:
        """Fit the differences given one parent: the column with the highest marginal likelihood.

        The `barred` columns are no candidates.
        """
        known = ~np.isnan(differences)
        sheet, cells = sheet.take(np.flatnonzero(known)), Factorized.of("", differences[known])
        column = infer_column("", cells.tally(None, None, 1), ColumnOptions(smooth=True))
        assert column is not None
        codes, size = column.encode(cells)[0], len(column.labels)
        weights = sheet.weights / sheet.weights.mean()
        prior = PRIOR_ROWS * (np.bincount(codes, weights, size) + 1e-9) / len(codes)

        def scored(variable: Variable) -> tuple[float, Slack]:
            cuts = _cuts(variable, parents := sheet.values[variable.index])
            tally = np.bincount(
                _groups(cuts, parents) * size + codes, weights, (len(cuts) + 2) * size
            )
            counts = tally.reshape(-1, size) + prior
            totals = counts.sum(axis=1, keepdims=True)
            evidence = (gammaln(counts) - gammaln(prior)).sum()
            evidence -= (gammaln(totals) - gammaln(PRIOR_ROWS)).sum()
            return evidence, cls(column, variable.index, cuts, counts / totals)

        tried = (scored(variable) for variable in sheet.variables if variable.index not in barred)
        return max(tried, key=lambda pair: pair[0])[1]

    def given(self, values: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """A draw for each row, or without `rng` the mean."""
        groups, own = _groups(self.cuts, values[self.parent]), Variable(0, "", self.column, "")
        if rng is None:
            return (self.table @ own.points)[groups]
        below = self.table.cumsum(axis=1)[groups, :-1]
        return own.drawn((below < rng.random((len(groups), 1))).sum(axis=1), rng)
