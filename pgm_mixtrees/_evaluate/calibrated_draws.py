"""Drawing missing cells so that a regression on the filled table is not biased.

A model that predicts well smooths its tables and drops weak edges, so its draws understate
correlations. Each row with gaps therefore gets several candidates, and one is chosen by its weight

    N(numbers | labels; the table's moments) / N(numbers | labels; the model's moments).

That restores what the model misses of the numbers' linear relations, and keeps the rest of it. The
labels keep the model's distribution: a normal has no place for them, and would overshoot. The
table's moments depend on the weights in turn, and are found by EM.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from .._data import sources
from .._data.inputs import PolarsTable, SparseTable, Table, as_table
from .._data.schema import Schema
from .._fitted.distribution import Distribution
from .._learn.tables.ordered import normal_scores
from .._model.inference import MISSING, sample

FEWEST_CANDIDATES, MOST_CANDIDATES = 4, 32  # for a row; large tables get fewer
CANDIDATE_CELLS = 2**24  # of the features of all candidates, and of the model's sample
SAMPLE_ROWS = 20_000  # drawn from the model for its moments, or more for a larger table
MOST_FEATURES = 400
LEAST_ROWS = 5  # that a label is expected in, if it is to be a feature
PRIOR_ROWS = 2  # for each feature, pseudocounts of the model's own rows in the table's moments
RIDGE = 1e-3  # on the variances of the standardised features
# Enough unless most of a column is missing. More would let the moments of a column that is far from
# normal, such as one that is mostly zero, run away.
EM_STEPS = 3
LEFT_OPEN = 0.01  # the share of its cells that may stay empty in a column that is used


class Features(NamedTuple):
    """The normal score of each smooth column, and the indicators of the commoner labels."""

    columns: list[int]
    by_state: list[np.ndarray]  # of each feature, standardised; its last entry, 0, is for a gap

    @classmethod
    def of(cls, schema: Schema, drawn: np.ndarray, used: np.ndarray, n_rows: int) -> Features:
        """`drawn` are the codes of the model's sample, and `used` some of the columns."""
        found = []  # each with its column, and the share of the rows that it tells from the rest
        for j in np.flatnonzero(used).tolist():
            counts = np.bincount(drawn[j], minlength=schema.arities[j]) + 0.1
            shares = counts / counts.sum()
            if schema.smooth[j]:
                found.append((1 - shares.max(), j, normal_scores(shares)))
                continue
            for label in np.argsort(-shares)[1:MOST_FEATURES]:
                share, is_label = shares[label], np.arange(len(shares)) == label
                found.append((share, j, (is_label - share) / np.sqrt(share * (1 - share))))
        found.sort(key=lambda feature: -feature[0])
        found = [one for one in found[:MOST_FEATURES] if one[0] * n_rows >= LEAST_ROWS]
        return cls([j for _, j, _ in found], [np.append(values, 0.0) for *_, values in found])

    def at(self, codes: np.ndarray) -> np.ndarray:
        """(rows, 1 + features). The first is a constant, so that products hold the means too."""
        looked_up = (values[np.maximum(codes[j], -1)] for j, values in zip(*self))
        return np.column_stack([np.ones(codes.shape[1]), *looked_up])


def _codes(joint: Distribution, table: Table) -> np.ndarray:
    schema = joint.schema.handling("ignore")
    blocks = sources.encode(schema, table, dense=True, model=joint.kind).blocks
    return np.hstack([block.codes for block in blocks])


def _rows_of(table: Table, rows: np.ndarray) -> Any:
    """Some rows, in the user's own kind of table."""
    if isinstance(table, PolarsTable):
        return table.original[rows]
    taken = table.take(rows).data
    return type(table.original)(taken) if isinstance(table, SparseTable) else taken


def _precision(moments: np.ndarray, is_given: np.ndarray) -> np.ndarray:
    """P, for which x' P x is the squared Mahalanobis distance of some features given the others."""
    moments, given = moments + RIDGE * np.eye(len(moments)), np.ix_(is_given, is_given)
    precision = np.linalg.inv(moments)
    precision[given] -= np.linalg.inv(moments[given])
    return precision


def _candidate_weights(
    complete: np.ndarray,
    candidates: np.ndarray,
    weights: tuple[np.ndarray, ...],
    drawn: np.ndarray,
    is_label: np.ndarray,
) -> np.ndarray:
    """(rows, candidates), from the features of the complete rows, the candidates and the sample.

    `weights` are those of the complete rows and of the rows with gaps. The constant feature
    counts as a label.
    """
    size, flat = drawn.shape[1], candidates.reshape(-1, drawn.shape[1])
    of_model = drawn.T @ drawn / len(drawn)
    known = (complete.T * weights[0]) @ complete + PRIOR_ROWS * size * of_model
    total = weights[0].sum() + weights[1].sum() + PRIOR_ROWS * size
    chances = np.full(candidates.shape[:2], 1 / candidates.shape[1])
    for _ in range(EM_STEPS):
        of_table = (known + (flat.T * (chances * weights[1][:, None]).ravel()) @ flat) / total
        difference = _precision(of_model, is_label) - _precision(of_table, is_label)
        logs = 0.5 * np.einsum("ij,ij->i", flat @ difference, flat)
        chances = softmax(logs.reshape(chances.shape), axis=1)
    return chances


def calibrated_draw(
    joint: Distribution,
    table: Table,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> Any:
    """A filled copy of the table, whose rows have these `weights`."""
    codes = _codes(joint, table)
    has_gaps = (codes == MISSING).any(axis=0)
    complete, incomplete = np.flatnonzero(~has_gaps), np.flatnonzero(has_gaps)
    if not (len(incomplete) and joint.schema.smooth.any()):
        return joint.impute(table, rng, "ignore")
    width = min(np.where(joint.schema.smooth, 1, joint.schema.arities).sum(), MOST_FEATURES)
    most_rows = CANDIDATE_CELLS // max(width, len(codes))
    count = int(np.clip(most_rows // len(incomplete), FEWEST_CANDIDATES, MOST_CANDIDATES))
    repeated = as_table(_rows_of(table, np.r_[complete, np.repeat(incomplete, count)]))
    filled = as_table(joint.impute(repeated, rng, "ignore"))

    codes = _codes(joint, filled)
    drawn = sample(joint.mixture, min(max(SAMPLE_ROWS, 10 * table.n_rows), most_rows), rng)
    used = (codes < 0).mean(axis=1) <= LEFT_OPEN
    features = Features.of(joint.schema, drawn, used, table.n_rows)
    known, candidates = np.split(features.at(codes), [len(complete)])
    candidates = candidates.reshape(len(incomplete), count, -1)
    by_kind = weights[complete], weights[incomplete]
    is_label = np.append(True, ~joint.schema.smooth[features.columns])
    chances = _candidate_weights(known, candidates, by_kind, features.at(drawn), is_label)

    chosen = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(incomplete), 1))).sum(axis=1)
    places = np.empty(table.n_rows, np.int64)
    places[complete] = np.arange(len(complete))
    places[incomplete] = len(complete) + count * np.arange(len(incomplete)) + chosen
    return _rows_of(filled, places)
