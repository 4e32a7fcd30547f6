"""Coded rows, with an index of their missing cells that serves any model of the same columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._kernels.lookup import TABLE_CELLS, sweep
from .._kernels.messages import Gaps
from .._kernels.vectors import padded
from .._threads import spans
from .forests import Forests, starts_of

BATCH_BELIEFS = 2**17  # floats in the beliefs of one batch of rows, so that they stay in the cache
LEAST_BATCH = 96  # rows, even so: a matrix product of fewer is slow


def with_hidden(codes: np.ndarray, n_nodes: int) -> np.ndarray:
    """Extend `codes` (d, n) to `n_nodes` variables, of which the new ones are always missing."""
    if len(codes) == n_nodes:
        return codes
    return np.vstack([codes, np.full((n_nodes - len(codes), codes.shape[1]), -1, codes.dtype)])


class GapBatch(NamedTuple):
    """A batch of incomplete rows, with the index of their missing cells."""

    rows: np.ndarray
    gaps: Gaps


@dataclass(frozen=True, eq=False)
class CodedRows:
    codes: np.ndarray  # (d, n) in C order, negative where missing
    arities: np.ndarray

    def __len__(self) -> int:
        return self.codes.shape[1]

    @cached_property
    def complete(self) -> bool:
        return bool(self.codes.min(initial=0) >= 0)

    @cached_property
    def batches(self) -> list[GapBatch]:
        widths, missing = padded(self.arities), self.codes < 0
        rows = np.flatnonzero(missing.any(axis=0))
        per_row = widths @ np.count_nonzero(missing, axis=1) / len(rows)
        size = max(LEAST_BATCH, int(BATCH_BELIEFS / per_row))
        return [self._batch(rows[some], widths) for some in spans(len(rows), size)]

    @cached_property
    def most_gaps(self) -> np.ndarray:
        """(d,): for each column, the most missing cells that it has in one batch."""
        return np.diff([batch.gaps.starts for batch in self.batches]).max(axis=0)

    def _batch(self, rows: np.ndarray, widths: np.ndarray) -> GapBatch:
        cells = self.codes.take(rows, axis=1).astype(np.int32, order="C")
        (d, n), where = cells.shape, np.flatnonzero(cells < 0)
        cells.ravel()[where] = ~np.arange(len(where))
        starts = np.searchsorted(where, n * np.arange(d + 1))
        n_gaps = np.diff(starts)
        gap_rows = (where - np.repeat(n * np.arange(d), n_gaps)).astype(np.uint32)
        beliefs = starts_of(n_gaps * widths)
        gaps = Gaps(cells, starts, gap_rows, beliefs[:-1] - starts[:-1] * widths)
        return GapBatch(rows, gaps)

    def add_observed_scores(self, forests: Forests, logs: np.ndarray, scores: np.ndarray) -> None:
        """Add to `scores` (K, n) the log CPT entries of the edges whose two ends are observed."""
        self._sweep(forests, logs, scores, counting=False)

    def add_observed_counts(
        self, forests: Forests, weights: np.ndarray, counts: np.ndarray
    ) -> None:
        """Add the row `weights` (K, n) to `counts`, for the edges whose two ends are observed."""
        self._sweep(forests, counts, np.ascontiguousarray(weights, np.float64), counting=True)

    def _sweep(
        self, forests: Forests, by_cell: np.ndarray, by_row: np.ndarray, counting: bool
    ) -> None:
        workspace = np.empty(TABLE_CELLS), np.empty(len(self), np.uint16)
        gap = int(not self.complete)
        sweep(self.codes, gap, *forests.arrays, *workspace, by_cell, by_row, counting)
