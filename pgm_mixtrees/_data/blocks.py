"""Blocks of coded rows. A block scores its rows under a mixture, and counts a mixture's tables.

Weights have shape (K, rows); boolean weights say that a row counts once or not at all.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from .._model.coded_rows import CodedRows, with_hidden
from .._model.forests import Forests
from .._model.inference import WORKING_CELLS
from .._model.messages import Wanted, infer
from .._model.mixture import Mixture, log, posterior
from .._threads import spans

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Block:
    """Rows whose codes, of shape (d, rows), are produced on demand. Negative codes are missing."""

    load: Callable[[], np.ndarray]  # may give a view
    n_rows: int
    weights: np.ndarray | None = None
    classes: np.ndarray | None = None
    keep: bool = False  # whether the table is small enough to keep what is derived from it
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, codes: np.ndarray, **others: Any) -> Block:
        return cls(partial(np.asarray, codes), codes.shape[1], **others)

    def derived(self, key: Hashable, derive: Callable[[], T]) -> T:
        """Compute something from the codes, and cache it under `key` if the table is small."""
        if not self.keep:
            return derive()
        if key not in self._kept:
            self._kept[key] = derive()
        return self._kept[key]

    @property
    def codes(self) -> np.ndarray:
        return self.derived("codes", lambda: np.ascontiguousarray(self.load()))

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """Values for each row, on the last axis, times the rows' weights."""
        return values if self.weights is None else values * self.weights

    def total(self, values: np.ndarray) -> float:
        """The weighted sum of a value for each row."""
        return self.weighted(values).sum()  # BLAS would start its own threads for a long product

    def head(self, count: int) -> np.ndarray:
        """The codes of the first few rows."""
        return self.take(np.arange(min(count, self.n_rows))).codes

    def row_hashes(self, multipliers: np.ndarray) -> np.ndarray:
        """Each row's codes times the (d,) unsigned `multipliers`, summed modulo 2⁶⁴."""
        return np.einsum("j,jn->n", multipliers, self.codes, dtype=np.uint64, casting="unsafe")

    def _with_rows(self, rows: np.ndarray, **changes: Any) -> Block:
        weights, classes = (None if a is None else a[rows] for a in (self.weights, self.classes))
        return replace(self, n_rows=len(rows), weights=weights, classes=classes, **changes)

    def take(self, rows: np.ndarray) -> Block:
        return self._with_rows(rows, load=lambda: self.codes.take(rows, axis=1))

    def with_classes_last(self) -> Block:
        """The class as one more column."""

        def load() -> np.ndarray:
            return np.concatenate([self.codes, np.atleast_2d(np.asarray(self.classes))])

        return Block(load, self.n_rows, self.weights, None, self.keep)

    def _coded(self, arities: np.ndarray) -> CodedRows:
        def code() -> CodedRows:
            return CodedRows(with_hidden(self.codes, len(arities)), arities)

        return self.derived(arities.tobytes(), code)

    def scores(self, mixture: Mixture) -> np.ndarray:
        """(K, rows): log P_k(row), with missing cells summed out."""
        rows, shape = self._coded(mixture.arities), (len(mixture), self.n_rows)
        if not rows.complete:
            return infer(mixture, rows, np.ones(shape, bool), Wanted.SCORES).scores
        scores = np.zeros(shape)
        rows.add_observed_scores(mixture.forests, mixture.logs, scores)
        return scores

    def table_counts(self, mixture: Mixture, weights: np.ndarray) -> np.ndarray:
        """The counts of the mixture's tables; where cells are missing, their exact expectation."""
        rows = self._coded(mixture.arities)
        if not rows.complete:
            return infer(mixture, rows, weights, Wanted.COUNTS).counts
        return self.observed_counts(mixture.forests, weights)

    def scores_and_counts(
        self, mixture: Mixture, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`scores` and `table_counts` in one pass. A score whose weight is zero is -inf."""
        rows = self._coded(mixture.arities)
        return infer(mixture, rows, weights, Wanted.SCORES | Wanted.COUNTS)[:2]

    def observed_counts(self, forests: Forests, weights: np.ndarray) -> np.ndarray:
        """The counts of each CPT, over the rows in which both node and parent are observed."""
        counts = np.zeros(forests.n_cells)
        self._coded(forests.arities).add_observed_counts(forests, weights, counts)
        return counts


def row_scores(mixture: Mixture, block: Block) -> np.ndarray:
    """The log-probability of each row."""
    if len(mixture) == 1:
        return block.scores(mixture)[0] + log(mixture.weights)
    at_once = max(64, WORKING_CELLS // max(block.n_rows, 1))
    if len(mixture) <= at_once:
        return posterior(block.scores(mixture), mixture.weights)[0]
    live = np.flatnonzero(mixture.weights)
    parts = (mixture.select(live[some]) for some in spans(len(live), at_once))
    return reduce(np.logaddexp, (row_scores(part, block) for part in parts))
