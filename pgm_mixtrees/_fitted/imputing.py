"""Filling the missing cells of a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._data.blocks import Block
from .._data.columns import Column, Kind
from .._data.inputs import Table
from .._data.schema import Schema
from .._data.units import Unit, unit_of
from .._model import inference
from .._model.cell_given_rest import given_rest
from .._model.forests import starts_of
from .._model.inference import MISSING, ImpossibleError, WeightedRows
from .._model.mixture import Mixture, log

# A few whole numbers may be codes, and the one between two likely codes need not be likely itself.
# So a state is filled in only if it has this share of the mode's probability: less in a count,
# whose numbers are surely amounts. And it must have a share of that of the lower of any two peaks
# that it lies between.
OF_MODE_IN_SCALE, OF_MODE_IN_COUNT, OF_PEAKS = 0.5, 0.1, 0.6


class _Cells(NamedTuple):
    """Missing cells, and what they get."""

    columns: np.ndarray
    rows: np.ndarray
    found: np.ndarray  # a state; but a position for a column that is cut, unless it is drawn


def _is_spread(column: Column) -> bool:
    """Whether its values lie throughout its states."""
    return column.scale is not None and not column.medians


def _nearest_the_mean(column: Column, probabilities: np.ndarray) -> np.ndarray:
    points = column.measure.means if column.measure else np.arange(column.n_values)
    probabilities = column.measure.ordinary(probabilities) if column.measure else probabilities
    distances = abs(points - (probabilities @ points)[:, None])
    from_left = np.maximum.accumulate(probabilities, axis=1)
    from_right = np.maximum.accumulate(probabilities[:, ::-1], axis=1)[:, ::-1]
    of_mode = OF_MODE_IN_SCALE if column.kind is Kind.SCALE else OF_MODE_IN_COUNT
    is_plausible = probabilities >= of_mode * from_left[:, -1:]
    if column.kind:  # an older file fills as it did
        is_plausible &= probabilities >= OF_PEAKS * np.minimum(from_left, from_right)
    return np.where(is_plausible, distances, np.inf).argmin(axis=1)


def _estimate(column: Column, probabilities: np.ndarray) -> np.ndarray:
    """From the probabilities of the states that have a value."""
    if column.scale and column.kind is Kind.CODES:
        return column.scale.likeliest(column.scale.ordinary(probabilities))
    if column.scale:
        return column.scale.rounded(column.scale.expected(probabilities))
    if column.n_other:
        return probabilities[:, :-1].argmax(axis=1)
    return _nearest_the_mean(column, probabilities)


def _estimates(schema: Schema, mixture: Mixture, batch: WeightedRows) -> np.ndarray:
    """(n, d): the mode of a label or a code, and the mean of a number."""
    probabilities, starts = inference.cell_posteriors(mixture, batch), starts_of(schema.arities)
    found = inference.modes(schema.arities, probabilities).astype(np.float64)
    for j, column in enumerate(schema.columns):
        is_short_scale = column.smooth and not column.scale and column.kind is not Kind.CODES
        if _is_spread(column) or is_short_scale or column.n_other:
            rows = np.flatnonzero(batch.rows[:, j] == MISSING)
            own = probabilities[rows, starts[j] : starts[j] + column.n_values]
            found[rows, j] = _estimate(column, own)
    return found


def _draws(
    schema: Schema, mixture: Mixture, batch: WeightedRows, rng: np.random.Generator
) -> np.ndarray:
    """(n, d): joint draws. A cell that gets "(other)" is drawn again, among the labels."""
    found, starts = inference.draw_missing(mixture, batch, rng), starts_of(schema.arities)
    for j, column in enumerate(schema.columns):
        other = column.n_values - 1
        rows = np.flatnonzero((batch.rows[:, j] == MISSING) & (found[:, j] == other))
        if column.n_other and len(rows):
            rest = given_rest(mixture, found[rows, : len(schema.names)])
            logs = log(rest.probabilities[:, starts[j] : starts[j] + other])
            found[rows, j] = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
    return found


def _cells(
    schema: Schema, mixture: Mixture, blocks: list[Block], rng: np.random.Generator | None
) -> Iterator[_Cells]:
    start = 0
    for block in blocks:
        for batch in inference.incomplete_rows(mixture, block.codes):
            positions = start + batch.positions
            if not batch.possible.all():
                raise ImpossibleError(f"The row at position {positions[~batch.possible][0]}")
            if rng is None:
                found = _estimates(schema, mixture, batch)
            else:
                found = _draws(schema, mixture, batch, rng)
            rows, columns = np.nonzero(batch.rows == MISSING)
            yield _Cells(columns, positions[rows], found[rows, columns])
        start += block.n_rows


def _unit(unit: Unit, table: Table, position: int) -> Unit:
    """Dates and times are written in the form of the table to fill, as text or not."""
    if unit.noun not in ("date", "time"):
        return unit
    theirs = unit_of(table.cells(position).values, None)
    if theirs is None or theirs.noun != unit.noun:
        return unit
    return theirs if isinstance(theirs.example, str) != isinstance(unit.example, str) else unit


def _values(
    column: Column, found: np.ndarray, rng: np.random.Generator | None, table: Table, position: int
) -> Any:
    if column.scale is None or not _is_spread(column):
        return column.decode(found.astype(np.int64))
    positions = found if rng is None else column.scale.at(found, rng.random(len(found)))
    return _unit(column.scale.unit, table, position).values(positions)


def filled(
    schema: Schema,
    mixture: Mixture,
    table: Table,
    blocks: list[Block],
    rng: np.random.Generator | None,
) -> Any:
    """A copy of the table, whose codes are `blocks`. A column that never had a value gets none."""
    columns, rows, found = map(np.concatenate, zip(*_cells(schema, mixture, blocks, rng)))
    order, where = np.argsort(columns, kind="stable"), schema.locate(table)
    by_column = np.split(order, np.searchsorted(columns[order], np.arange(1, len(where))))
    return table.filled(
        {
            position: (rows[cells], _values(column, found[cells], rng, table, position))
            for position, column, cells in zip(where, schema.columns, by_column)
            if column.labels and len(cells)
        }
    )
