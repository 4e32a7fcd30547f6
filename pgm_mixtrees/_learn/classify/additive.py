"""Predicting a number by an additive model, which is a naive Bayes network trained for it.

The states of the target, the last column, serve as classes. Each feature then adds one term to
log P(target | row), so all of a wide table counts, where a tree gives the target few neighbours.
But such a model has no interactions, so held-out rows choose between it and the joint fit.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._model.forests import Forests
from ..._model.mixture import Mixture
from ..._model.regression import posteriors_of
from ..em.runs import Monitor
from ..em.training_set import TrainingSet
from ..select.ensemble import TRIAL_ROWS
from ..select.recipes import Recipe
from ..splits import enough_folds, sample_of
from ..tables.back_off import BackOff
from ..weighting import WeightedRows
from .augmented import ClassRows
from .conditional import Descent, flattened
from .logit_basis import States

SHARPNESS = 0.1  # of the start
N_STEPS = 128  # about enough to converge, as the ridge does the smoothing
RIDGE_PER_FEATURE = 0.0025  # so that the sum of all terms has one prior, however many they are
AS_MEASURED = 0.7  # the share of the target's own scale in its trend; the rest is its normal score
FEWEST_FEATURES = 5  # a mixture of trees takes in all of fewer, and gives truer intervals
FEWEST_ROWS = 50  # that can tell two models apart
ENOUGH_HELD_OUT = 400  # rows, after which no more folds are fitted
# The share of the squared error that the additive model must save. A fold's joint fit has only a
# few of the ensemble's runs, and so errs more than the real one.
LEAST_GAIN = 0.1


def _target_as_class(block: Block) -> Block:
    features, target = block.codes[:-1], block.codes[-1]
    return Block.of(features, weights=block.weights, classes=target, keep=block.keep)


def _by_target(rows: Rows) -> ClassRows:
    parts, last = rows.parts.map(_target_as_class), len(rows.arities) - 1
    features = replace(
        rows,
        parts=parts,
        arities=rows.arities[:last],
        incomplete=rows.incomplete[:last],
        smooth=rows.smooth[:last],
    )
    return ClassRows(TrainingSet(features), int(rows.arities[last]))


def _squared_errors(models: list[Mixture], means: np.ndarray, block: Block) -> np.ndarray:
    codes = block.codes
    predicted = (posteriors_of(model, codes, len(codes) - 1) @ means for model in models)
    return np.array([block.total(np.square(one - means[codes[-1]])) for one in predicted])


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    columns: Sequence[States]  # of the features
    monitor: Monitor

    def fit(self, rows: Rows) -> Mixture:
        """One tree, in which the target is the parent of every feature."""
        rows, last = rows.gathered().weighing_at_least_one(), len(self.columns)
        star = Forests(rows.arities, np.array([[last] * last + [-1]], np.int32))
        tables, counts = BackOff.of(rows), WeightedRows.together(rows).table_counts(star)
        start = Mixture(star, np.ones(1), tables.backed_off(star, counts, counts, 1.0).tables)
        trend = AS_MEASURED * tables.states.values + (1 - AS_MEASURED) * tables.states.scores
        of_target = tuple(trend[-rows.arities[last] :])
        start, ridge = flattened(start, SHARPNESS), RIDGE_PER_FEATURE * last
        descent = Descent(start, _by_target(rows), self.columns, of_target, ridge)
        return descent.joint(descent.path([N_STEPS], self.monitor)[-1])

    def beats(self, joint: Recipe, rows: Rows, seed: int) -> bool:
        """Whether it predicts held-out rows clearly better than the joint fit."""
        if len(self.columns) < FEWEST_FEATURES or max(rows.n_rows, rows.total) < FEWEST_ROWS:
            return False
        rows, errors = sample_of(rows.gathered(), TRIAL_ROWS, seed), np.zeros(2)
        means = BackOff.of(rows).states.values[-rows.arities[-1] :]
        for train, held in enough_folds(rows, ENOUGH_HELD_OUT, seed):
            models = [self.fit(train), joint(train, None)]
            errors += held.parts.sum(partial(_squared_errors, models, means))
        return bool(errors[0] < (1 - LEAST_GAIN) * errors[1])
