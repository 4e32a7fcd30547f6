"""Belief propagation for rows with missing cells: likelihoods, expected counts, marginals, draws.

Many rows go edge by edge: lookups where a row holds both cells, and messages elsewhere. A few rows,
and those whose probabilities are beyond the range of a float, go one by one in logarithms.
"""

from __future__ import annotations

from enum import Flag, auto
from typing import NamedTuple

import numpy as np

from .._kernels.log_messages import LogWorkspace, Model, propagate
from .._kernels.transposing import transposed
from .batches import layout_of, pass_batches
from .coded_rows import CodedRows, with_hidden
from .forests import code_type, starts_of
from .mixture import Mixture

FEW_ROWS = 8  # for fewer, padding the tables costs more than it saves
MOST_PADDED_CELLS = 2**25  # in one forest's padded tables, of which a thread holds five copies


class Wanted(Flag):
    """What to compute: the log-likelihoods, the counts or marginals, or both."""

    SCORES = auto()
    COUNTS = auto()
    MARGINALS = auto()
    DRAWS = auto()


class Messages(NamedTuple):
    """The results of belief propagation. Those that were not asked for are empty."""

    scores: np.ndarray  # (K, n): log P_k(evidence of the row); -inf where the weight is zero
    counts: np.ndarray  # weighted posteriors of the cells of the tables, summed over rows
    marginals: np.ndarray  # (n, all states): weighted posteriors of the missing cells
    drawn: np.ndarray  # (n, d): the rows with their missing cells drawn

    @classmethod
    def blank(cls, mixture: Mixture, weights: np.ndarray, wanted: Wanted) -> Messages:
        arities, n_rows = mixture.arities, weights.shape[1]
        scores = np.zeros(weights.shape)
        if not weights.all():
            scores[weights == 0] = -np.inf
        return cls(
            scores,
            np.zeros(len(mixture.tables) if Wanted.COUNTS in wanted else 0),
            np.zeros((n_rows, arities.sum() if Wanted.MARGINALS in wanted else 0)),
            np.zeros((n_rows, len(arities) if Wanted.DRAWS in wanted else 0), np.int16),
        )


def pass_messages(
    mixture: Mixture,
    rows: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    soft: np.ndarray | None = None,
    marginals: bool = False,
    seed: int | None = None,
    maximise: bool = False,
) -> Messages:
    """Run inference on `rows` (n, d), whose negative codes are missing.

    With `weights` (K, n) it also gives the counts; or in their place the `marginals`, or with a
    `seed` draws. With `maximise` the draws are the most probable completions. `soft` is the
    log-likelihood of each state of the missing cells.

    The rows may stop short of the mixture's last columns. Those are hidden: always missing, and
    left out of the marginals and the draws.
    """
    n_columns, arities = rows.shape[1], mixture.arities
    codes = with_hidden(transposed(np.asarray(rows, code_type(arities))), len(arities))
    wanted = Wanted.SCORES
    if weights is None:
        weights = np.ones((len(mixture), len(rows)))
    elif seed is not None:
        wanted |= Wanted.DRAWS
    else:
        wanted |= Wanted.MARGINALS if marginals else Wanted.COUNTS
    if len(rows) < FEW_ROWS or soft is not None or maximise or Wanted.DRAWS in wanted:
        found = _row_by_row(mixture, codes.T, weights, wanted, soft, maximise, seed or 0)
    else:
        found = infer(mixture, CodedRows(codes, arities), weights, wanted)
    return found._replace(
        marginals=found.marginals[:, : arities[:n_columns].sum()], drawn=found.drawn[:, :n_columns]
    )


def infer(mixture: Mixture, rows: CodedRows, weights: np.ndarray, wanted: Wanted) -> Messages:
    """As `pass_messages` without draws, for `CodedRows`, which keep their index of missing cells.

    Only the scores tell that a row's observed cells are impossible, so that it counts nothing.
    """
    forests = mixture.forests
    if len(rows) < FEW_ROWS or layout_of(forests).most_cells > MOST_PADDED_CELLS:
        return _row_by_row(mixture, rows.codes.T, weights, wanted)

    scores, counts, marginals, _ = found = Messages.blank(mixture, weights, wanted)
    if Wanted.SCORES in wanted:
        rows.add_observed_scores(forests, mixture.logs, scores)
    if not rows.complete:
        pass_batches(mixture, rows, weights, scores, counts, marginals)
    if Wanted.COUNTS in wanted:
        rows.add_observed_counts(forests, weights * np.isfinite(scores), counts)

    out_of_range = np.isnan(scores)
    if out_of_range.any():
        again = np.flatnonzero(out_of_range.any(axis=0))
        left = (weights * out_of_range)[:, again]
        rest = _row_by_row(mixture, rows.codes.T[again], left, wanted)
        scores[out_of_range] = rest.scores[out_of_range[:, again]]
        counts += rest.counts
        marginals[again] += rest.marginals
    return found


def _row_by_row(
    mixture: Mixture,
    rows: np.ndarray,
    weights: np.ndarray,
    wanted: Wanted,
    soft: np.ndarray | None = None,
    maximise: bool = False,
    seed: int = 0,
) -> Messages:
    forests, starts = mixture.forests, starts_of(mixture.arities)
    found = Messages.blank(mixture, weights, wanted)
    if Wanted.DRAWS in wanted:
        found.drawn[:] = rows
    model = Model._make([*forests.arrays, starts, mixture.tables, mixture.logs])
    workspace = LogWorkspace(
        beliefs=np.empty(starts[-1]),
        informed=np.empty(len(mixture.arities), bool),
        given=np.empty(len(mixture.tables)),  # only one forest's worth is touched
        scaled=np.empty(starts[-1]),
    )
    rows, weights = np.array(rows, np.int16, order="C"), np.array(weights, np.float64, order="C")
    soft = np.zeros(0) if soft is None else soft
    propagate(model, workspace, rows, weights, soft, maximise, seed, *found)
    return found
