"""What a report is about: a model, and what a table of rows has shown of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._data.rows import Rows
from ..._fitted.checking import Check
from ..._fitted.record import Fitted, Purpose
from ..._fitted.training_summary import TrainingSummary
from ..._model.forests import starts_of
from ..._wording import InputError, Option
from ..drawing.annotations import names_of_components
from ..drawing.labels import text_of
from ..words import MAX_LABEL, ShownVariable

INTERVAL = (0.05, 0.95)


class HeldOutClasses(NamedTuple):
    """Cross-validated predictions of a classifier."""

    weights: np.ndarray  # (rows,)
    truth: np.ndarray  # (rows,): positions among the classes
    predicted: np.ndarray
    probabilities: np.ndarray  # (rows, classes)
    base_rates: np.ndarray  # (rows, classes): the class frequencies in the training folds


class HeldOutCells(NamedTuple):
    """Cross-validated scores of a density, beside those of a model of independent columns."""

    weights: np.ndarray  # (rows,)
    scores: np.ndarray  # (rows,): log-probabilities
    baseline_scores: np.ndarray
    cells: np.ndarray  # (rows,): how many are observed
    right: np.ndarray  # (rows,): how many of those are guessed from the rest of the row
    baseline_right: np.ndarray


class HeldOutNumbers(NamedTuple):
    """Cross-validated predictions of a regressor, as positions on the target's scale."""

    weights: np.ndarray
    truth: np.ndarray
    baseline: np.ndarray  # the mean of the rows fitted on
    predicted: np.ndarray
    low: np.ndarray  # the quantiles of `INTERVAL`
    high: np.ndarray


class Study(NamedTuple):
    """What the rows add to a report: bootstrap resamples, held-out scores and a check of fit."""

    training_summary: TrainingSummary
    rows: Rows | None  # a classifier's have the class last; None for a Gaussian model
    held_out: HeldOutClasses | HeldOutCells | HeldOutNumbers | None  # None for a structure
    edges: pd.DataFrame  # of the trees that are shown, as `bootstrap` gives them
    refits: list[Fitted]  # to resampled rows
    check: Check | None  # None if the model cannot be checked
    profiles: pd.DataFrame | None = None  # of groups that were counted, with intervals


@dataclass(frozen=True, eq=False)
class Subject:
    fitted: Fitted  # of an ensemble or a hidden tree, the one tree that stands for it
    component_names: list[str]
    study: Study | None = None

    @classmethod
    def of(cls, fitted: Fitted, component_names: Any = None) -> Subject:
        shown = fitted.shown
        if shown.is_summary and component_names is not None:
            raise InputError(
                Option("component_names"), " names groups, and the trees of an ensemble are none."
            )
        noun = "Group" if shown.purpose is Purpose.GROUPS else "Tree"
        return cls(shown, names_of_components(shown, component_names, noun))

    @property
    def training_summary(self) -> TrainingSummary | None:
        return self.study.training_summary if self.study else self.fitted.training_summary

    @property
    def target_name(self) -> str:
        return text_of(self.fitted.target_name, MAX_LABEL)

    @property
    def has_groups(self) -> bool:
        return self.fitted.purpose is Purpose.GROUPS

    @property
    def is_blend(self) -> bool:
        """Whether the trees mean little one by one, as in an ensemble or a predictive mixture."""
        return self.fitted.has_components and (self.fitted.predicts or self.fitted.n_members > 1)

    @cached_property
    def variables(self) -> list[ShownVariable]:
        """The features, and after them a classifier's class."""
        schema = self.fitted.variables
        return list(map(ShownVariable.of, schema.names, schema.columns))

    def by_label(self, by_state: np.ndarray) -> list[np.ndarray]:
        """Split a last axis over all states into an array for each variable, summed by label."""
        starts = starts_of(self.fitted.variables.arities)
        spans = zip(self.variables, starts, starts[1:])
        return [variable.summed(by_state[..., start:stop]) for variable, start, stop in spans]
