"""How many rows a model was fitted on, and how many of their cells were missing."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._data.blocks import Block
from .._data.rows import Rows


def _gaps(block: Block) -> np.ndarray:
    return np.count_nonzero(block.codes < 0, axis=1)


class TrainingSummary(NamedTuple):
    n_rows: int
    total: float  # their weight
    gaps: np.ndarray  # (d,): the missing cells of each column

    @classmethod
    def of(cls, rows: Rows) -> TrainingSummary:
        none = np.zeros(len(rows.arities), np.int64)
        return cls(rows.n_rows, rows.total, none if rows.complete else rows.parts.sum(_gaps))
