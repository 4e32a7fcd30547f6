"""Filling the missing cells of a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.blocks import Block
from .._data.columns import NO_VALUE, Column, Kind
from .._data.inputs import Table
from .._data.schema import Schema
from .._data.units import Unit, unit_of
from .._model import inference
from .._model.cell_given_rest import given_rest
from .._model.forests import starts_of
from .._model.inference import MISSING, ImpossibleError, IncompleteRows
from .._model.mixture import Mixture, log
from .._rules.rulebook import Rulebook
from .._rules.variables import Variable, read_values
from .._threads import spans
from .keeping import BATCH_CELLS, Draft, RuleKeeper

# A few whole numbers may be codes, so the state nearest the posterior mean need not be likely. It
# is filled in only if its probability is at least this fraction of the mode's (less in a count,
# whose numbers are surely amounts), and of the lower of any two peaks that it lies between.
OF_MODE_IN_SCALE, OF_MODE_IN_COUNT, OF_PEAKS = 0.5, 0.1, 0.6


class _Cells(NamedTuple):
    """The positions of some missing cells, and the states or numbers to fill them with."""

    columns: np.ndarray
    rows: np.ndarray
    found: np.ndarray  # a state; but a position for a column that is cut, unless it is drawn


def _is_spread(column: Column) -> bool:
    """Whether a filled value may lie anywhere in its bin, and not only at the bin's median."""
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
    """The point estimate for each missing cell, from its posterior over the non-missing states."""
    if column.scale and column.kind is Kind.CODES:
        return column.scale.likeliest(column.scale.ordinary(probabilities))
    if column.scale:
        return column.scale.rounded(column.scale.expected(probabilities))
    if column.n_other:
        return probabilities[:, :-1].argmax(axis=1)
    return _nearest_the_mean(column, probabilities)


def _estimates(schema: Schema, mixture: Mixture, batch: IncompleteRows) -> np.ndarray:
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
    schema: Schema, mixture: Mixture, batch: IncompleteRows, rng: np.random.Generator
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


def _draft(
    keeper: RuleKeeper, table: Table, codes: np.ndarray, found: np.ndarray, rng: Any
) -> Draft:
    """Put the draws or estimates in `found` into the gaps of rows, before rules are applied."""
    free, values = codes == MISSING, read_values(keeper.schema, table, keeper.variables)
    for variable in keeper.variables:
        own = found[j := variable.index, free[j]]
        if rng is None and _is_spread(variable.column):
            values[j, free[j]] = own / variable.size
        else:
            values[j, free[j]] = variable.drawn(
                own.astype(np.int64), rng or np.random.default_rng(0)
            )
    return Draft(np.where(free, found, codes).astype(np.int16) if rng else codes, values, free)


def _values_keeping_rules(
    keeper: RuleKeeper,
    table: Table,
    blocks: list[Block],
    cells: _Cells,
    rng: np.random.Generator | None,
) -> np.ndarray:
    """The value of each missing cell in a column that rules read. NaN if it does not apply."""
    codes = np.concatenate([block.codes for block in blocks], axis=1)
    rows, places = np.unique(cells.rows, return_inverse=True)
    values = np.empty(len(places))
    for some in spans(len(rows), max(BATCH_CELLS // len(codes), 1)):
        own = np.flatnonzero((places >= some.start) & (places < some.stop))
        at, found = (cells.columns[own], places[own] - some.start), codes[:, rows[some]] * 1.0
        found[at] = cells.found[own]
        draft = _draft(keeper, table.take(rows[some]), codes[:, rows[some]], found, rng)
        values[own] = keeper.filled(draft, rng)[at]
    return values


def _placeholder(variable: Variable) -> Any:
    """The value for a cell that does not apply, where the result may have no gaps."""
    if variable.unit:
        return variable.written(np.zeros(1) if variable.noun != "date" else variable.points[:1])[0]
    labels = variable.column.labels[: variable.column.n_values]
    return type(labels[0])(0) if all(isinstance(x, int | float) for x in labels) else NO_VALUE


def _ruled_fill(
    variable: Variable,
    rows: np.ndarray,
    values: np.ndarray,
    table: Table,
    position: int,
    whole: bool,
) -> tuple[np.ndarray, Any]:
    applies, unit = ~np.isnan(values), variable.unit and _unit(variable.unit, table, position)
    cells = variable.written(values[applies], unit)
    if applies.all() or not whole:
        return rows[applies], cells
    both = [
        *pd.Series(cells, dtype=cells.dtype).tolist(),
        *[_placeholder(variable)] * (~applies).sum(),
    ]
    return np.r_[rows[applies], rows[~applies]], pd.Series(both).to_numpy()


def filled(
    schema: Schema,
    mixture: Mixture,
    table: Table,
    blocks: list[Block],
    rng: np.random.Generator | None,
    rules: Rulebook | None = None,
    whole: bool = False,
) -> Any:
    """A copy of the table, whose codes are `blocks`. A column that never had a value gets none.

    A cell that does not apply stays missing, unless the table must be `whole`.
    """
    cells = _Cells(*map(np.concatenate, zip(*_cells(schema, mixture, blocks, rng))))
    order, where = np.argsort(cells.columns, kind="stable"), schema.locate(table)
    by_column = np.split(order, np.searchsorted(cells.columns[order], np.arange(1, len(where))))
    ruled: dict[int, Variable] = {}
    if rules and len(order):
        keeper = RuleKeeper(schema, mixture, rules)
        values = _values_keeping_rules(keeper, table, blocks, cells, rng)
        ruled = {variable.index: variable for variable in keeper.variables}
    fills = {}
    for j, (position, column, own) in enumerate(zip(where, schema.columns, by_column)):
        if not column.labels or not len(rows := cells.rows[own]):
            continue
        if j in ruled:
            fills[position] = _ruled_fill(ruled[j], rows, values[own], table, position, whole)
        else:
            fills[position] = rows, _values(column, cells.found[own], rng, table, position)
    return table.filled({position: fill for position, fill in fills.items() if len(fill[0])})
