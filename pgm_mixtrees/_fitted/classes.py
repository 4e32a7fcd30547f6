"""The classes of a classifier, and how their probabilities become decisions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.columns import Column
from .._data.targets import class_array
from .._model.mixture import log
from .._wording import listed, warn


def _numbers(values: Any, labels: list[Any]) -> np.ndarray:
    """Read a number for each class, in the order of `labels`. The result is empty if that fails."""
    try:
        if isinstance(values, Mapping):
            return _numbers([values[label] for label in labels] * (len(values) == len(labels)), [])
        if isinstance(values, pd.Series | pd.DataFrame):
            for axis, index in enumerate(values.axes):
                if set(index) == set(labels):
                    values = values.take([index.tolist().index(x) for x in labels], axis=axis)
                elif not isinstance(index, pd.RangeIndex):  # labelled, but not by these classes
                    return np.zeros(0)
        return np.array(values, np.float64)
    except (KeyError, TypeError, ValueError):
        return np.zeros(0)


def warn_of_impossible_rows(scores: np.ndarray, what: str) -> None:
    rows = np.flatnonzero(np.isneginf(scores))
    if len(rows):
        warn(
            f"{len(rows)} row(s) have probability zero, first at position {rows[0]}; they get the "
            f"prior probabilities of the {what}. Fit with smoothing to avoid this."
        )


class Classes(NamedTuple):
    labels: np.ndarray
    priors: np.ndarray
    column: Column  # the class as a variable

    @classmethod
    def of(cls, column: Column, masses: np.ndarray, priors: Any) -> Classes:
        """Use the user's `priors`, or else the classes' weighted frequencies, from `masses`."""
        labels = class_array(column)
        if priors is None:
            return cls(labels, masses / masses.sum(), column)
        given = _numbers(priors, labels.tolist())
        if given.shape != masses.shape or not (given >= 0).all() or abs(given.sum() - 1) > 1e-6:
            raise ValueError(
                f"priors must give a probability to each of the classes {listed(labels.tolist())}, "
                f"and sum to 1; got {priors!r}."
            )
        return cls(labels, given / given.sum(), column)

    def costs(self, cost_matrix: Any) -> np.ndarray | None:
        """The user's costs, as (true, predicted) in the order of the labels."""
        if cost_matrix is None:
            return None
        labels = self.labels.tolist()
        costs = _numbers(cost_matrix, labels)
        if costs.shape != (len(labels),) * 2 or not np.isfinite(costs).all():
            raise ValueError(
                "cost_matrix must hold finite numbers, with a row (true) and a column (predicted) "
                f"for each of the classes {listed(labels)}; got {cost_matrix!r}."
            )
        return costs

    def log_posterior(self, joint: np.ndarray) -> np.ndarray:
        """log P(class | row), from log P(row, class) of shape (rows, classes)."""
        top = joint.max(axis=1, keepdims=True)
        warn_of_impossible_rows(top, "classes")
        with np.errstate(invalid="ignore"):
            joint = np.where(np.isneginf(top), log(self.priors), joint - top)
        return joint - np.log(np.exp(joint).sum(axis=1, keepdims=True))

    def merits(self, joint: np.ndarray, cost_matrix: Any) -> np.ndarray:
        """The utility of deciding on each class: its log-posterior, or minus its expected cost."""
        logs, costs = self.log_posterior(joint), self.costs(cost_matrix)
        return logs if costs is None else -np.exp(logs) @ costs
