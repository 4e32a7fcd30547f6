"""Every prediction of every classifier follows from log P(row, class)."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from sklearn.base import ClassifierMixin

from ..._data.inputs import Table, as_table, is_dask
from ..._data.targets import name_of, read_classes, read_weights
from ..._docstrings import documented
from ..._fitted.importance import feature_importances
from ..._model.inference import WORKING_CELLS
from ..._threads import spans, thread_map
from ..._wording import warn
from ..base import Estimator, rowwise

_ROUNDING = 1e-11  # nats; a smaller drop is none


def _log_odds(joint: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(rows, d): the log-odds of each row's chosen class, from `joint` (rows, d, classes)."""
    is_chosen = np.arange(joint.shape[2]) == chosen[:, None, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        return joint[np.arange(len(joint)), :, chosen] - logsumexp(
            np.where(is_chosen, -np.inf, joint), axis=2
        )


def class_name_of(y: Any, features: Collection[Hashable]) -> Hashable:
    name = name_of(y)
    if isinstance(name, str) and name in features:
        warn(f"X has a column named like y, {name!r}. If it is the class, drop it from X.")
    return "class" if name is None else name


class Classifier(ClassifierMixin, Estimator):
    """A subclass gives `_joint` and `_odds_without`."""

    priors: Any
    cost_matrix: Any

    def _joint(self, table: Table) -> np.ndarray:
        """(rows, classes): log P(row, class), with missing cells summed out."""
        raise NotImplementedError

    def _odds(self, table: Table) -> np.ndarray:
        """`_joint`, less any constant for each row that makes its differences more exact."""
        return self._joint(table)

    def _odds_without(self, table: Table) -> np.ndarray:
        """(rows, features, classes): `_odds` with each cell summed out in turn.

        It is NaN for a cell that says nothing, and it does not warn.
        """
        raise NotImplementedError

    def _require_classes(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _decide(self, joint: np.ndarray) -> np.ndarray:
        return self._fitted.target.merits(joint, self.cost_matrix).argmax(axis=1)

    @property
    def classes_(self) -> np.ndarray:
        """The classes, sorted."""
        return self._fitted.target.labels

    @property
    def priors_(self) -> np.ndarray:
        """The prior probability of each class."""
        return self._fitted.target.priors

    @property
    def feature_importances_(self) -> np.ndarray:
        """For each column, the rise in log loss, in nats, that the model expects without it.

        A column whose information the others repeat gets little. It is worked out on first use.
        """
        return self._cached(feature_importances, "importances")

    @rowwise
    @documented
    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """log P(row, class), with missing cells summed out.

        {parameters X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._joint(as_table(X))

    @rowwise
    @documented
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """log P(class | row), in the order of `classes_`.

        {parameters X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._fitted.target.log_posterior(self._odds(as_table(X)))

    @rowwise
    @documented
    def predict_proba(self, X: Any) -> np.ndarray:
        """P(class | row), in the order of `classes_`.

        {parameters X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return np.exp(self.predict_log_proba(X))

    @rowwise
    @documented
    def predict(self, X: Any) -> np.ndarray:
        """The most probable class, or the one of least expected cost under `cost_matrix`.

        {parameters X}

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
            from ..._data.partitions import mean_score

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

        {parameters X}

        Returns
        -------
        DataFrame
            Shaped like `X`. A cell is the drop in the predicted class's log-odds when that feature
            is summed out. It is 0 for a missing cell and for a column that the model does not use.
        """
        table, schema = as_table(X), self._fitted.schema
        joint, where = self._odds(table), schema.locate(table, self._fitted.kind)
        chosen, drops = self._decide(joint), np.zeros((table.n_rows, table.n_columns))
        odds = _log_odds(joint[:, None], chosen)

        def explain_some(rows: slice) -> None:
            without = _log_odds(self._odds_without(table.take(rows)), chosen[rows])
            with np.errstate(invalid="ignore"):  # certain both ways is no drop
                drop = np.nan_to_num(odds[rows] - without, nan=0.0, posinf=np.inf, neginf=-np.inf)
            drops[rows, where] = np.where(abs(drop) < _ROUNDING, 0.0, drop)

        per_row = len(where) * len(self.classes_) + int(schema.arities.sum())
        list(thread_map(explain_some, spans(table.n_rows, WORKING_CELLS // per_row)))
        return pd.DataFrame(drops, table.index, pd.Index(table.names, tupleize_cols=False))
