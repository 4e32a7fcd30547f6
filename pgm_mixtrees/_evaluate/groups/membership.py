"""Each row's probability of each group, and how the doubt about the groups carries over.

An estimate that uses fitted groups has two errors: its own, and that which it takes over from
their fit. Both are sums over rows, so each row's influence gives the standard error.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._data.columns import Factorized, sorted_labels
from ..._data.inputs import Table, as_table
from ..._data.kinds import FEWEST_HIDDEN
from ..._data.rows import Rows
from ..._learn.tables.ordered import OrderedStates
from ..._limits import MAX_WORKING_CELLS
from ..._model.mixture import Mixture, posterior
from ..._wording import InputError, listed
from ..resampling import Sample

MOST_PARAMETERS = 5000  # of all groups together, whose information matrix is inverted
MOST_LABELS = 50  # of a covariate or an outcome
LEAST_ROWS = 0.5  # below which a group is empty


class ExternalVariable(NamedTuple):
    """A covariate or an outcome."""

    name: Hashable
    labels: list[Any] | None  # None for a number
    values: np.ndarray  # (rows, 1), or an indicator for each label; NaN where it is missing

    @classmethod
    def of(cls, name: Hashable, cells: Factorized, kept: np.ndarray) -> ExternalVariable:
        index = cells.index[kept]
        if not len(used := np.unique(index[index >= 0])):
            raise InputError(f"{name!r} has no value in any row. Leave it out.")
        if cells.values.dtype.kind in "iuf":
            if np.isinf(cells.values[used]).any():
                raise InputError(f"{name!r} holds an infinite value. Make it a gap.")
            return cls(name, None, np.append(cells.values, np.nan)[index, None].astype(np.float64))
        n_single = (np.bincount(index[index >= 0]) == 1).sum()
        if len(used) > MOST_LABELS or n_single >= FEWEST_HIDDEN:
            raise InputError(
                f"{name!r} has {len(used):,} labels, of which {n_single:,} occur once. The limits "
                f"are {MOST_LABELS} and {FEWEST_HIDDEN - 1}. Merge them, or give it as a number."
            )
        positions = dict(zip(cells.values[used].tolist(), used))
        is_declared = cells.dtype in ("category", "ordered")
        labels = list(positions) if is_declared else sorted_labels(list(positions))
        indicators = index[:, None] == [positions[label] for label in labels]
        return cls(name, labels, np.where(index[:, None] < 0, np.nan, indicators))


def _table_beside(X: Any, others: Any, what: str, fitted_names: list[Hashable]) -> Table:
    """The covariates or outcomes, if they match `X` row by row and are none of its variables."""
    table = as_table(pd.DataFrame(others) if np.ndim(others) == 1 else others)
    if table.n_rows != (n_rows := as_table(X).n_rows):
        raise InputError(
            f"X has {n_rows:,} rows, but the {what} have {table.n_rows:,}. Give a row for each."
        )
    has_index = isinstance(X, pd.DataFrame) and isinstance(others, pd.DataFrame | pd.Series)
    if has_index and not X.index.equals(others.index):
        raise InputError(
            f"The rows of X and of the {what} do not match: their indexes differ. Put them in the "
            f"same order, as by {what}.loc[X.index]."
        )
    if used := [name for name in table.names if isinstance(name, str) and name in fitted_names]:
        raise InputError(
            f"The groups were fitted on {listed(used)}, but {what} must take no part in the fit. "
            "Fit without them, or read them in the profiles."
        )
    return table


def _statistics(model: Mixture, k: int, rows: Rows, codes: np.ndarray) -> list[np.ndarray]:
    """The sufficient statistics of group k: (rows, some) for each column and edge, NaN at a gap.

    A label gives its indicators, and a smooth column its score and that score's square.
    """
    ordered = OrderedStates.of(rows) if rows.smooth.any() else None

    def of_column(v: int, powers: list[int]) -> np.ndarray:
        if ordered is not None and rows.smooth[v]:
            by_state = ordered.scores[ordered.starts[v] : ordered.starts[v + 1], None] ** powers
        else:
            by_state = np.eye(rows.arities[v])[:, 1:]
        return np.where(codes[v, :, None] < 0, np.nan, by_state[codes[v]])

    found = []
    for v, u in enumerate(model.forests.parents[k]):
        found.append(of_column(v, [1, 2]))
        if u >= 0:
            # Centred first, so that a gap, which counts as 0, is like an average value.
            a, b = (
                np.nan_to_num(x - np.nanmean(x, axis=0))
                for x in (of_column(u, [1]), of_column(v, [1]))
            )
            products = (a[:, :, None] * b[:, None]).reshape(len(a), -1)
            products[(codes[u] < 0) | (codes[v] < 0)] = np.nan
            found.append(products)
    return found


@dataclass(frozen=True, eq=False)
class Membership:
    model: Mixture
    rows: Rows  # that the groups were fitted on
    weights: np.ndarray  # (rows,)

    @classmethod
    def read(
        cls, model: Any, X: Any, others: Any, what: str, sample_weight: Any
    ) -> tuple[Membership, list[ExternalVariable]]:
        """Read the rows, and the variables of the table `others`. Rows of weight 0 are left out."""
        table = _table_beside(X, others, what, model._fitted.schema.names)
        sample = Sample.read(model, X, None, sample_weight)
        found = cls(sample.fitted.mixture, sample.dense_rows, sample.weights)
        found._check(what)
        weights = sample.given_weights
        kept = np.arange(table.n_rows) if weights is None else np.flatnonzero(weights)
        return found, [
            ExternalVariable.of(name, table.cells(j), kept) for j, name in enumerate(table.names)
        ]

    def _check(self, what: str) -> None:
        n_parameters = self.model.n_parameters
        if len(self.model) == 1:
            raise InputError(f"The model has one group, so {what} have no groups to tell apart.")
        if (
            n_parameters > MOST_PARAMETERS
            or 4 * n_parameters * self.rows.n_rows > MAX_WORKING_CELLS
        ):
            raise InputError(
                f"{self.rows.n_rows:,} rows and {n_parameters:,} parameters pass the limits for "
                f"{what}: {MOST_PARAMETERS:,} parameters, and {MAX_WORKING_CELLS // 4:,} for their "
                "product. Fit fewer columns, groups or rows."
            )
        self.check_groups(np.ones(self.rows.n_rows, bool), "")

    def check_groups(self, used: np.ndarray, where: str) -> None:
        """Refuse groups that the `used` rows do not hold, or do not tell apart."""
        shares, weights = self.responsibilities[used], self.weights[used]
        sizes = weights @ shares / min(self.weights.mean(), 1.0)
        if sizes.min() < LEAST_ROWS:
            raise InputError(
                f"Group {sizes.argmin()} is empty{where}, so nothing can be said of it. Use fewer "
                "groups."
            )
        if np.linalg.cond((shares.T * weights) @ shares / np.sqrt(np.outer(sizes, sizes))) > 1e6:
            raise InputError(f"The groups cannot be told apart{where}. Use fewer groups.")

    @cached_property
    def responsibilities(self) -> np.ndarray:
        """(rows, K): the posterior probability of each group."""
        scores = np.hstack(self.rows.parts.sum(lambda block: [block.scores(self.model)]))
        return posterior(scores, self.model.weights)[1].T

    @cached_property
    def _derivatives(self) -> list[np.ndarray]:
        """For each group, the gradients of log P(row | group), (rows, parameters).

        In an exponential family they are the statistics less their means in the group.
        """
        codes, found = np.hstack(self.rows.parts.sum(lambda block: [block.codes])), []
        for k, weights in enumerate(self.responsibilities.T * self.weights):
            statistics = np.hstack(_statistics(self.model, k, self.rows, codes))
            is_seen, statistics = ~np.isnan(statistics), np.nan_to_num(statistics)
            found.append(
                (statistics - weights @ statistics / (weights @ is_seen + 1e-300)) * is_seen
            )
        return found

    @cached_property
    def _influence(self) -> np.ndarray:
        """(rows, parameters): each row's influence function for the fit, the log weights first."""
        shares = self.responsibilities
        by_group = (shares[:, [k]] * own for k, own in enumerate(self._derivatives))
        scores = np.hstack([shares - self.model.weights, *by_group])
        information = (scores.T * self.weights) @ scores
        # A probability of 0 or 1 has no information, and counts as known.
        return scores @ np.linalg.pinv(information, 1e-9, hermitian=True)

    def standard_errors(
        self, own: np.ndarray, by_likelihood: np.ndarray, by_share: np.ndarray
    ) -> np.ndarray:
        """Of q estimates, from what each row does to them.

        own : (rows, q); its influence, if the groups were known.
        by_likelihood : (K, rows, q); the derivative of that by log P(row | group).
        by_share : (K, q); the derivative of the estimates by the logarithm of each group's share.
        """
        by_parameter = (
            (derivatives.T * self.weights) @ change
            for derivatives, change in zip(self._derivatives, by_likelihood)
        )
        influence = own + self._influence @ np.vstack([by_share, *by_parameter])
        return np.sqrt(self.weights @ influence**2)
