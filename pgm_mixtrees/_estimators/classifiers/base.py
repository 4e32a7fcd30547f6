"""Every prediction of every classifier follows from log P(row, class)."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from sklearn.base import ClassifierMixin

from ..._core.model import log
from ..._tables.inputs import Table, as_table, is_dask
from ..._tables.targets import read_classes, read_weights
from ..._wording import listed
from ..base import Estimator, rowwise, warn_of_impossible_rows
from ..parameters import documented


def _log_odds(joint: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    own = np.arange(joint.shape[1]) == chosen[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        return joint[own] - logsumexp(np.where(own, -np.inf, joint), axis=1)


def _numbers(values: Any, labels: list[Any]) -> np.ndarray:
    """Numbers by class, in the order of `labels`. If they cannot be read as such, none."""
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


class Classifier(ClassifierMixin, Estimator):
    """A subclass sets `classes_` and `priors_`, and gives `_joint` and `_joints_without`."""

    classes_: np.ndarray
    priors_: np.ndarray
    priors: Any
    cost_matrix: Any

    def _joint(self, table: Table) -> np.ndarray:
        """(rows, classes): log P(row, class), with missing cells summed out."""
        raise NotImplementedError

    def _odds(self, table: Table) -> np.ndarray:
        """`_joint`, less any constant for each row that makes its differences more exact."""
        return self._joint(table)

    def _joints_without(self, table: Table) -> Iterator[tuple[Hashable, np.ndarray]]:
        """Each feature's name, and `_odds` with that feature summed out. It does not warn."""
        raise NotImplementedError

    def _require_classes(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _choose_priors(self, classes: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """P(class), from `priors` or the weight of each class. It also checks `cost_matrix`."""
        self._costs(classes)
        priors, labels = self.priors, classes.tolist()
        if priors is None:
            return masses / masses.sum()
        priors = _numbers(priors, labels)
        if priors.shape != masses.shape or not (priors >= 0).all() or abs(priors.sum() - 1) > 1e-6:
            raise ValueError(
                f"priors must give a probability to each of the classes {listed(labels)}, and sum "
                f"to 1; got {self.priors!r}."
            )
        return priors / priors.sum()

    def _costs(self, classes: np.ndarray) -> np.ndarray | None:
        costs, labels = self.cost_matrix, classes.tolist()
        if costs is None:
            return None
        costs = _numbers(costs, labels)
        if costs.shape != (len(labels),) * 2 or not np.isfinite(costs).all():
            raise ValueError(
                "cost_matrix must hold finite numbers, with a row (true) and a column (predicted) "
                f"for each of the classes {listed(labels)}; got {self.cost_matrix!r}."
            )
        return costs

    def _normalised(self, joint: np.ndarray) -> np.ndarray:
        top = joint.max(axis=1, keepdims=True)
        warn_of_impossible_rows(top, "classes")
        with np.errstate(invalid="ignore"):
            joint = np.where(np.isneginf(top), log(self.priors_), joint - top)
        return joint - np.log(np.exp(joint).sum(axis=1, keepdims=True))

    def _decide(self, joint: np.ndarray) -> np.ndarray:
        logs, costs = self._normalised(joint), self._costs(self.classes_)
        return logs.argmax(axis=1) if costs is None else (np.exp(logs) @ costs).argmin(axis=1)

    @rowwise
    @documented
    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """log P(row, class), with missing cells summed out.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._joint(as_table(X))

    @rowwise
    @documented
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """log P(class | row), in the order of `classes_`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._normalised(self._odds(as_table(X)))

    @rowwise
    @documented
    def predict_proba(self, X: Any) -> np.ndarray:
        """P(class | row), in the order of `classes_`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return np.exp(self.predict_log_proba(X))

    @rowwise
    @documented
    def predict(self, X: Any) -> np.ndarray:
        """The most probable class, or the one of least expected cost under `cost_matrix`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.classes_[self._decide(self._odds(as_table(X)))]

    @documented
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted rightly.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,)
            The true classes.
        {sample_weight}

        Returns
        -------
        float
        """
        self._check_fitted()
        if is_dask(X):
            from ..._tables.partitions import mean_score

            return mean_score(self.score, X, y, sample_weight)
        # scikit-learn's accuracy_score refuses labels such as dates, tuples or mixed types.
        predicted = np.asarray(self.predict(X))
        truth = read_classes(y, len(predicted))
        if not len(predicted):
            raise ValueError("The table is empty: it has no rows. At least one row is needed.")
        right = truth.values.astype(object)[truth.index] == predicted.astype(object)
        return float(np.average(right, weights=read_weights(sample_weight, len(right))))

    @rowwise
    @documented
    def explain(self, X: Any) -> pd.DataFrame:
        """How much each cell speaks for the predicted class.

        Parameters
        ----------
        {X}

        Returns
        -------
        DataFrame
            Shaped like `X`. A cell is the drop in the predicted class's log-odds when that feature
            is summed out. It is 0 for a missing cell and for a column that the model does not use.
        """
        table = as_table(X)
        joint = self._odds(table)
        chosen, drops = self._decide(joint), np.zeros((table.n_rows, table.n_columns))
        odds, positions = _log_odds(joint, chosen), {n: j for j, n in enumerate(table.names)}
        for name, without in self._joints_without(table):
            other = _log_odds(without, chosen)
            with np.errstate(invalid="ignore"):  # certain both ways is no drop
                drop = np.nan_to_num(odds - other, nan=0.0, posinf=np.inf, neginf=-np.inf)
            drops[:, positions[name]] = np.where(abs(drop) < 1e-11, 0.0, drop)
        return pd.DataFrame(drops, table.index, pd.Index(table.names, tupleize_cols=False))
