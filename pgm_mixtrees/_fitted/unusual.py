"""How surprising each cell is given the rest of its row, and which rows are the most unusual."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.blocks import Block, row_scores
from .._data.columns import Column, objects, plain
from .._data.inputs import Table
from .._data.scales import Scale
from .._data.schema import Schema
from .._model.cell_given_rest import GivenRest, given_rest
from .._model.forests import starts_of
from .._model.inference import MISSING, UNSEEN, batch_size
from .._model.marginals import state_marginals
from .._rules.rulebook import Rulebook
from .._rules.variables import read_values
from .._threads import spans, thread_map
from .distribution import Distribution, blocks_of, least_likely, per_row
from .summaries import states_at

UNSEEN_NATS = 10.0  # by which an unseen label is more surprising than the least likely known one
# An entry error is mostly another row's value, and with this probability any state at all.
STRAY_SHARE = 0.1
# A state cannot tell a large number from an absurd one, nor one that the model was fitted on from
# an ordinary one. So beyond the bulk of its column, the odds of an error also grow as a power of
# the distance. A low power leaves honestly long tails alone.
TAIL_SHARE, TAIL_POWER = 0.02, 3.0
EIGHTHS = 8  # of a state, at which the ends of the bulk are taken


class Batch(NamedTuple):
    """A batch of rows, with their log-probabilities and each cell's distribution given the rest."""

    codes: np.ndarray  # (n, d)
    scores: np.ndarray  # (n,): log P(row)
    rest: GivenRest


def by_batch(
    joint: Distribution, blocks: list[Block], answer: Callable[[Batch], np.ndarray]
) -> np.ndarray:
    """Apply `answer` to batches of rows that are small enough to hold every state's probability."""

    def of_codes(codes: np.ndarray) -> np.ndarray:
        scores = row_scores(joint.mixture, Block.of(codes))
        return answer(Batch(codes.T, scores, given_rest(joint.mixture, codes.T)))

    def of_block(block: Block) -> np.ndarray:
        codes = block.codes
        parts = [codes[:, some] for some in spans(block.n_rows, batch_size(joint.mixture))]
        return np.concatenate(list(thread_map(of_codes, parts)))

    return per_row(of_block, blocks)


def _blocks(joint: Distribution, table: Table, handle_unknown: str) -> list[Block]:
    """Encode the table without warning of unseen labels, since the result reports them."""
    handle_unknown = "error" if handle_unknown == "error" else "ignore"
    return blocks_of(joint.schema.literal, table, joint.kind, handle_unknown, dense=True)


def _surprises(starts: np.ndarray, batch: Batch) -> np.ndarray:
    """(n, d): -log P(cell | the rest of its row). NaN where that rest is impossible."""
    with np.errstate(invalid="ignore"):
        nats = np.maximum(batch.rest.scores - batch.scores[:, None], 0.0)
    nats[(batch.codes == MISSING) | (np.diff(starts) == 1)] = 0.0
    least = least_likely(batch.rest.probabilities, np.diff(starts))
    return np.where(batch.codes == UNSEEN, UNSEEN_NATS - np.log(least), nats)


def explain(joint: Distribution, table: Table, handle_unknown: str) -> pd.DataFrame:
    schema, surprises = joint.schema, partial(_surprises, starts_of(joint.schema.arities))
    found, where = np.zeros((table.n_rows, table.n_columns)), schema.locate(table, joint.kind)
    found[:, where] = by_batch(joint, _blocks(joint, table, handle_unknown), surprises)
    for j, nats in schema.surprise(table).items():
        found[:, where[j]] += nats
    return pd.DataFrame(found, table.index, pd.Index(table.names, tupleize_cols=False))


def _error_weights(column: Column, marginal: np.ndarray) -> np.ndarray:
    """The log-weight of each state under the model of entry errors, from its `marginal`.

    A label outside the bulk gets more, since a misspelling that was fitted on looks merely rare.
    """
    weights = np.log((1 - STRAY_SHARE) * marginal + STRAY_SHARE / len(marginal))
    if column.scale:  # `_tail_penalty` serves it better
        return weights
    ordered = np.sort(marginal)
    as_rare = np.cumsum(ordered)[np.searchsorted(ordered, marginal * (1 + 1e-9), "right") - 1]
    return weights + np.log(TAIL_SHARE / as_rare.clip(1e-300, TAIL_SHARE))


def _error_odds(starts: np.ndarray, error_weights: np.ndarray, batch: Batch) -> np.ndarray:
    """(n, d): the log-likelihood ratio log P(cell | entry error) - log P(cell | rest of row).

    It is NaN for a missing cell.
    """
    codes, arities = batch.codes, np.diff(starts)
    nats = _surprises(starts, batch) + np.where(codes >= 0, error_weights[starts[:-1] + codes], 0.0)
    return np.where((codes == MISSING) | ((arities == 1) & (codes == 0)), np.nan, nats)


def _tail_penalty(scale: Scale, marginal: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The log-odds of an entry error that each value gains outside the bulk of its column."""
    bulk = np.array([TAIL_SHARE, 0.5, 1 - TAIL_SHARE])
    states, levels = states_at(scale.ordinary(marginal)[None], bulk)
    # The bulk is taken a little short, as the very typo that is sought may lie just beyond it.
    places = levels[0] * EIGHTHS
    places = np.array([np.ceil(places[0]), np.rint(places[1]), np.floor(places[2])])
    low, middle, high = scale.spread(states[0], places / EIGHTHS)
    if not low < high:
        return np.zeros(len(positions))
    least = max(high / 20 - low / 20, scale.step)  # on a side where all values are one
    with np.errstate(over="ignore"):
        below = (low - positions) / max(middle - low, least)
        distances = np.maximum(below, (positions - high) / max(high - middle, least))
    return TAIL_POWER * np.log1p(np.fmax(distances, 0.0))


def _cell_scores(joint: Distribution, table: Table, blocks: list[Block]) -> np.ndarray:
    schema, mixture, starts = joint.schema, joint.mixture, starts_of(joint.schema.arities)
    marginal = np.split(mixture.weights @ state_marginals(mixture), starts[1:])[:-1]
    error_weights = np.concatenate(list(map(_error_weights, schema.columns, marginal)))
    nats = by_batch(joint, blocks, partial(_error_odds, starts, error_weights))
    for j, beyond in schema.surprise(table).items():
        nats[:, j] += 0.0 if schema.columns[j].n_other else beyond  # an error shares it alike
    for j, (place, column) in enumerate(zip(schema.locate(table), schema.columns)):
        if column.scale:
            cells, own = table.cells(place), marginal[j][: column.n_values]
            remote = _tail_penalty(column.scale, own, column.scale.unit.positions(cells.values))
            nats[:, j] += np.append(remote, 0.0)[cells.index]
    return nats


def _expected(column: Column, probabilities: np.ndarray) -> list[Any]:
    """The median of a number, and the likeliest label."""
    modes = probabilities.argmax(axis=1)
    if column.scale is None:
        modes = probabilities[:, : column.n_values - 1].argmax(axis=1) if column.n_other else modes
        return pd.Series(column.decode(modes)).tolist()
    of_values = column.scale.ordinary(probabilities[:, : column.n_values] + 1e-300)
    states, levels = states_at(of_values, np.array([0.5]))
    medians = pd.Series(column.scale.unit.values(column.scale.at(states[:, 0], levels[:, 0])))
    return medians.astype(object).where(modes < column.n_values).tolist()


def _reasons(
    joint: Distribution, table: Table, blocks: list[Block], blamed: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the column, value and expected value of the cell that each row's score comes from."""
    schema, starts = joint.schema, starts_of(joint.schema.arities)
    codes = np.concatenate([block.codes for block in blocks], axis=1)
    names, values, expected = (np.full(table.n_rows, None, object) for _ in range(3))
    for j in np.unique(blamed[blamed >= 0]).tolist():
        rows, column = np.flatnonzero(blamed == j), schema.columns[j]

        def guesses(batch: Batch, j: int = j, column: Column = column) -> np.ndarray:
            probabilities = batch.rest.probabilities[:, starts[j] : starts[j + 1]]
            return objects(_expected(column, np.nan_to_num(probabilities)))

        cells = table.cells(schema.locate(table)[j])
        held = objects([*map(plain, cells.values), np.nan])
        names[rows], values[rows] = objects([schema.names[j]]), held[cells.index[rows]]
        expected[rows] = by_batch(joint, [Block.of(codes[:, rows])], guesses)
    return {"column": names, "value": values, "expected": expected}


def _broken_rules(
    schema: Schema, book: Rulebook, table: Table
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: the most reliable rule that it breaks, the log-odds, and the rule's cells."""
    texts, odds = np.full(table.n_rows, None, object), np.full(table.n_rows, -np.inf)
    suspects = np.zeros((table.n_rows, len(schema.names)), bool)
    values = read_values(schema, table, book.variables(schema)) if book else np.zeros(0)
    for rule, rows, exceptions in book.entries:
        own = np.log(len(rule.indices) * (rows + 1) / (exceptions + 1))
        broken = np.flatnonzero(rule.check(values).broken & (odds < own))
        texts[broken], odds[broken] = rule.text, own
        suspects[broken] = np.isin(np.arange(len(schema.names)), rule.indices)
    return texts, odds, suspects


def outliers(joint: Distribution, table: Table, handle_unknown: str) -> pd.DataFrame:
    """Return each row's outlier score and its most suspect cell, in the order of the table."""
    blocks = _blocks(joint, table, handle_unknown)
    nats = _cell_scores(joint, table, blocks)
    n_cells, nats = np.count_nonzero(~np.isnan(nats), axis=1), np.fmax(nats, -np.inf)
    # Under the model each cell's odds average 1, and so does their mean, whatever is missing.
    scores = np.where(n_cells, np.logaddexp.reduce(nats, axis=1) - np.log(n_cells.clip(1)), 0.0)
    impossible = np.concatenate([np.isneginf(row_scores(joint.mixture, b)) for b in blocks])
    scores[impossible] = np.inf
    named = {}
    if joint.rules is not None:
        named["rule"], odds, suspects = _broken_rules(joint.schema, joint.rules, table)
        scores = np.logaddexp(scores, odds - np.log(n_cells.clip(1)))
        nats = np.where(suspects | ~suspects.any(axis=1, keepdims=True), nats, -np.inf)
    reasons = _reasons(joint, table, blocks, np.where(n_cells, nats.argmax(axis=1), -1)) | named
    columns = {name: pd.Series(cells, table.index, object) for name, cells in reasons.items()}
    return pd.DataFrame({"score": pd.Series(scores, table.index), **columns})
