"""From the missing cells of coded rows to the values that go into the user's table."""

from __future__ import annotations

import numpy as np

from .._core import inference
from .._core.blocks import Block
from .._core.model import Mixture, starts_of
from .inputs import Fills, Table
from .schema import Schema


def fill_cells(
    schema: Schema,
    mixture: Mixture,
    table: Table,
    blocks: list[Block],
    rng: np.random.Generator | None,
) -> Fills:
    """New values for the missing cells. A column that never had a value gets none."""
    found = []
    for start, block in zip(starts_of(np.array([block.n_rows for block in blocks])), blocks):
        columns, rows = np.nonzero(block.codes == inference.MISSING)
        found.append([columns, start + rows, inference.impute(mixture, block, rng)[columns, rows]])
    columns, rows, codes = np.concatenate(found, axis=1)
    if (codes < 0).any():
        raise inference.ImpossibleError(f"The row at position {rows[codes < 0].min()}")
    order, where = np.argsort(columns, kind="stable"), schema.locate(table)
    bounds = np.searchsorted(columns[order], np.arange(len(where) + 1))
    return {
        where[j]: (rows[own], column.decode(codes[own]))
        for j, column in enumerate(schema.columns)
        if column.labels and len(own := order[bounds[j] : bounds[j + 1]])
    }
