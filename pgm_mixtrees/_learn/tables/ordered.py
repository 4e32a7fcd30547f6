"""Ordered states as scores on a normal scale, and in a few groups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..._data import binning
from ..._data.blocks import Block
from ..._data.kinds import MAX_WHOLE_NUMBERS
from ..._data.rows import Rows
from ..._model.forests import Forests, code_type, starts_of
from ..._model.inference import MISSING
from .marginals import smoothed_marginals

N_GROUPS = 8  # of a column with more states than a short scale: enough to see a step or a U
LABEL_BUMP = 1.0  # the logarithm of the factor for the label of a start's centre


def normal_scores(marginals: np.ndarray) -> np.ndarray:
    """The mean of a standard normal in slices with these probabilities, scaled to variance 1."""
    bounds = ndtri(np.append(0.0, np.cumsum(marginals)[:-1]).clip(0, 1))
    density = np.append(np.exp(-0.5 * bounds**2), 0.0)
    means = -np.diff(density) / marginals
    return means / np.sqrt(marginals @ means**2)


def _groups(marginals: np.ndarray) -> np.ndarray:
    if len(marginals) <= MAX_WHOLE_NUMBERS:
        return np.arange(len(marginals))
    return np.searchsorted(
        binning.by_quantiles(marginals, N_GROUPS), range(len(marginals)), "right"
    )


def _beside_unordered(
    marginals: np.ndarray, is_unordered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The scores and groups of a column in which some states say nothing of high or low.

    Such a state has the middle score, and a group of its own.
    """
    ordered = marginals[~is_unordered]
    scores, groups = np.zeros(len(marginals)), np.full(len(marginals), -1)
    scores[~is_unordered] = normal_scores(ordered / ordered.sum()) / np.sqrt(ordered.sum())
    groups[~is_unordered] = _groups(ordered)
    return scores, np.cumsum(is_unordered | (np.diff(groups, prepend=-2) != 0)) - 1


def _standardised(means: np.ndarray, marginals: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The states' `means`, with mean 0 and variance 1; or the `scores`, if they do not vary."""
    if not np.isfinite(means).all():
        return scores
    values = np.zeros(len(marginals))
    values[: len(means)] = means / max(np.abs(means).max(), 1e-300)
    weights = marginals * (np.arange(len(marginals)) < len(means))
    values = (values - np.average(values, weights=weights)) * (weights > 0)
    deviation = np.sqrt(marginals @ values**2)
    return values / deviation if deviation > 0 else scores


class LabelCells(NamedTuple):
    """The tables that have no smooth column. They are the same in the forests over groups."""

    grouped: Forests
    in_grouped: np.ndarray  # where their cells lie there
    in_fine: np.ndarray  # and in the forests over states

    def grouped_counts(self, counts: np.ndarray) -> np.ndarray:
        """Their counts in the layout of `grouped`, whose other tables are left empty."""
        found = np.zeros(self.grouped.n_cells)
        found[self.in_grouped] = counts[self.in_fine]
        return found


@dataclass(frozen=True, eq=False)
class OrderedStates:
    """Arrays over states have those of all columns side by side. A label is its own group."""

    arities: np.ndarray
    smooth: np.ndarray  # (d,)
    marginals: np.ndarray  # the probability of each state in the whole data
    scores: np.ndarray  # of each state; 0 for a label
    groups: np.ndarray  # of each state, within its column
    values: np.ndarray  # of each state as measured, standardised; or else its score

    @classmethod
    def of(cls, rows: Rows) -> OrderedStates:
        marginals = np.split(smoothed_marginals(rows), starts_of(rows.arities)[1:-1])
        columns = list(zip(marginals, rows.smooth))
        scores = [normal_scores(one) if smooth else 0 * one for one, smooth in columns]
        groups = [_groups(one) if smooth else np.arange(len(one)) for one, smooth in columns]
        for j, is_unordered in rows.unordered.items():
            scores[j], groups[j] = _beside_unordered(marginals[j], is_unordered)
        values = list(scores)
        for j in rows.values.keys() - rows.unordered.keys():
            values[j] = _standardised(rows.values[j], marginals[j], scores[j])
        by_state = map(np.concatenate, (marginals, scores, groups, values))
        return cls(rows.arities, rows.smooth, *by_state)

    def as_measured(self, columns: np.ndarray) -> OrderedStates:
        """With the values of some `columns`, a mask, as their scores."""
        is_measured = np.repeat(columns, self.arities)
        return replace(self, scores=np.where(is_measured, self.values, self.scores))

    @property
    def normality(self) -> np.ndarray:
        """(d,): the correlation of each column's values with their scores."""
        return np.add.reduceat(self.marginals * self.values * self.scores, self.starts[:-1])

    def with_labels(self, arities: np.ndarray) -> OrderedStates:
        """With more columns, whose labels are equally common."""
        return OrderedStates(
            np.append(self.arities, arities),
            np.append(self.smooth, np.zeros(len(arities), bool)),
            np.append(self.marginals, np.repeat(1 / arities, arities)),
            np.append(self.scores, np.zeros(arities.sum())),
            np.concatenate([self.groups, *map(np.arange, arities)]),
            np.append(self.values, np.zeros(arities.sum())),
        )

    @cached_property
    def starts(self) -> np.ndarray:
        return starts_of(self.arities)

    @cached_property
    def n_groups(self) -> np.ndarray:
        return self.groups[self.starts[1:] - 1] + 1

    @cached_property
    def all_groups(self) -> np.ndarray:
        """Each state's group, counted through all columns."""
        return self.groups + np.repeat(starts_of(self.n_groups)[:-1], self.arities)

    def edge_parameters(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The parameters that an edge between the columns u and v adds.

        Between two smooth columns that is a correlation, and with one a mean and a variance for
        each further label.
        """
        freedom = np.where(self.smooth, 1.0, self.arities - 1.0)
        return freedom[u] * freedom[v] * (1 + (self.smooth[u] != self.smooth[v]))

    def bumps(self, centres: np.ndarray) -> np.ndarray:
        """(K, all states): log factors that move the marginals toward K rows, of codes (d, K).

        A smooth column becomes a standard normal about its cell.
        """
        columns = np.repeat(np.arange(len(self.arities)), self.arities)
        own = (centres + self.starts[:-1, None])[columns].T
        at_label = LABEL_BUMP * (own == np.arange(len(columns)))
        return np.where(self.smooth[columns], self.scores * self.scores[own], at_label)

    def near(self, column: int, centres: np.ndarray, spread: float) -> np.ndarray:
        """(centres, states): weights that favour each centre, and its neighbours if it has any."""
        own = slice(*self.starts[column : column + 2])
        marginals, scores = self.marginals[own], self.scores[own]
        if not self.smooth[column]:
            return marginals + (centres[:, None] == np.arange(len(marginals)))
        distances = (scores - scores[centres, None]) / spread
        return marginals * np.exp(-0.5 * distances**2) + 1e-3 * marginals

    def look_up(self, values: np.ndarray, codes: np.ndarray, missing: float) -> np.ndarray:
        """A value for each state, at the `codes` (d, rows)."""
        return np.where(codes < 0, missing, values[codes + self.starts[:-1, None]])

    def grouped_block(self, block: Block) -> Block:
        def derive() -> Block:
            groups = self.look_up(self.groups, block.codes, MISSING)
            codes: np.ndarray = groups.astype(code_type(self.n_groups))
            return Block.of(codes, weights=block.weights, classes=block.classes, keep=block.keep)

        return block.derived(self, derive)

    def grouped_rows(self, rows: Rows) -> Rows:
        parts, labels = rows.parts.map(self.grouped_block), np.zeros_like(rows.smooth)
        return replace(
            rows, parts=parts, arities=self.n_groups, smooth=labels, unordered={}, values={}
        )

    def label_cells(self, forests: Forests) -> LabelCells:
        grouped = Forests(self.n_groups, forests.parents)
        nodes = ~(self.smooth | np.append(self.smooth, False)[forests.parents])
        return LabelCells(grouped, grouped.cells_of(nodes), forests.cells_of(nodes))
