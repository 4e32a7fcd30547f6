"""Predicting a number, with its whole distribution."""

from __future__ import annotations

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from .._arguments import checked
from .._data.blocks import Block
from .._data.inputs import TableWithTarget, as_table, is_dask
from .._data.scales import Scale
from .._data.schema import Schema
from .._data.sources import check_not_empty
from .._data.targets import name_of, read_measures
from .._docstrings import documented
from .._fitted.distribution import blocks_of, per_row
from .._fitted.importance import feature_importances
from .._fitted.predicting import block_posteriors, quantile_positions
from .._fitted.record import Fitted, RunReport
from .._fitting.task import Task
from .._fitting.training import names_of
from .._io.networks.building import networks
from .._learn.classify.additive import AdditiveFit
from .._learn.classify.logit_basis import States
from .._learn.select.ensemble import Goal, fit_ensemble
from .._learn.select.recipes import Recipe, SelfSmoothing
from .._learn.trees.edges import EdgeRule
from .._model.inference import MISSING
from .._model.mixture import Mixture
from .._wording import warn
from .base import rowwise
from .queries import JointModel
from .reporting import ReportsRuns

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def _target_name(y: Any, features: list[Hashable]) -> Hashable:
    name = name_of(y)
    if isinstance(name, str) and name in features:
        warn(f"X has a column named like y, {name!r}. If it is the target, drop it from X.")
    name = "target" if name is None or name in features else name
    return Schema([], [], features).free_name(name) if name == "target" else name


def _additive(task: Task) -> AdditiveFit:
    return AdditiveFit(list(map(States.of, task.schema.columns[:-1])), task.monitor)


@documented
class TreeMixtureRegressor(RegressorMixin, ReportsRuns, JointModel):
    """An ensemble of mixtures of trees over the features and a number, which it predicts.

    It gives the whole distribution of the number, takes rows with gaps, and answers queries about
    any column. Its sizes are chosen on held-out rows. It never predicts beyond the range
    of the training values.

    If held-out rows clearly prefer it, as they often do on wide tables, `trees_` is an additive
    model: one network, trained for prediction, in which the target is the parent of every feature.
    The ensemble, `joint_`, then answers about the features, and for rows that lack over a fifth of
    the cells that a training row has.

    Parameters
    ----------
    effort : float, default=1.0
        Scales the number of trees, as in :class:`TreeMixtureCV`.
    {random_state n_jobs verbose column_choices handle_unknown}

    Attributes
    ----------
    cv_results_ : dict of ndarray
        The candidates tried, as in :class:`TreeMixtureCV`.
    """

    def __init__(
        self,
        *,
        effort: float = 1.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
    ) -> None:
        self._store(locals())

    @documented
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> TreeMixtureRegressor:
        """Choose the sizes, and fit the ensemble.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,)
            Numbers, dates or durations, none missing.
        {sample_weight}

        {returns_self}
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        settings, features = self._settings(), names_of(X)
        name = _target_name(y, features)
        check_not_empty(1, len(features))
        if is_dask(X):
            table = X.assign(**{str(name): y})
        else:
            X = as_table(X)
            check_not_empty(X.n_rows, X.n_columns)
            table = TableWithTarget(X, name, read_measures(y, X.n_rows))
        settings.numbers, settings.measured = "smooth", [name]
        if settings.categorical == "all":
            settings.categorical = features
        with self._task(settings, table, None, sample_weight) as task:
            self._hold(replace(self._fit(task), inputs=features))
        return self

    def _fit(self, task: Task) -> Fitted:
        rows = task.rows.as_counts()
        goal, rule = Goal(effort=task.settings.effort), EdgeRule(root=len(rows.arities) - 1)
        choice = fit_ensemble(rows, None, goal, rule, task.seed, task.monitor)
        found = {"cv_results_": choice.results()}
        fitted = task.record(choice.model, runs=RunReport.of(choice.runs), attributes=found)
        if _additive(task).beats(self._recipe(task, fitted), rows, task.seed):
            return replace(fitted, predictor=_additive(task).fit(rows))
        return fitted

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        return SelfSmoothing(fitted.trials, EdgeRule(root=len(task.schema.names) - 1), task.seed)

    def _predictor(self, task: Task, fitted: Fitted, joint: Mixture) -> Mixture | None:
        return fitted.predictor and _additive(task).fit(task.rows)

    @property
    def target_node_(self) -> Hashable:
        """The name of the target in networks and queries: that of `y`, or else "target"."""
        return self._fitted.schema.names[-1]

    @property
    def trees_(self) -> list[DiscreteBayesianNetwork]:
        """The networks that predict, in pgmpy's form, with the target as a node."""
        return self._cached(networks)

    @property
    def weights_(self) -> np.ndarray:
        """The weight of each component, largest first."""
        return self._fitted.predicting.mixture.weights.copy()

    @property
    def feature_importances_(self) -> np.ndarray:
        """For each column, the rise in log loss, in nats, that the model expects without it.

        A column whose information the others repeat gets little. It is worked out on first use.
        """
        return self._cached(feature_importances, "importances")

    @property
    def joint_(self) -> TreeMixtureRegressor:
        """The regressor of the ensemble alone, whose networks describe the features too."""
        joint = copy(self)
        joint._hold(replace(self._fitted, predictor=None))
        return joint

    @property
    def _scale(self) -> Scale:
        scale = self._fitted.schema.columns[-1].scale
        assert scale is not None
        return scale

    def _posteriors(self, X: Any) -> np.ndarray:
        fitted = self._fitted
        blocks = blocks_of(fitted.features, as_table(X), fitted.kind, self._unknown, dense=True)

        def of_block(block: Block) -> np.ndarray:
            codes = np.pad(block.codes, ((0, 1), (0, 0)), constant_values=MISSING)
            return block_posteriors(fitted.joint, codes, len(codes) - 1)

        return per_row(of_block, blocks)

    def _in_unit(self, positions: np.ndarray) -> np.ndarray:
        unit = self._scale.unit
        if unit.noun == "number":
            return positions
        return np.asarray(unit.values(positions.ravel())).reshape(positions.shape)

    @rowwise
    @documented
    def predict(self, X: Any) -> np.ndarray:
        """The mean of the target given each row, with its missing cells summed out.

        {parameters X}

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._in_unit(self._scale.expected(self._posteriors(X)))

    @documented
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination, R², of `predict`.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,)
            The true values.
        {sample_weight}

        Returns
        -------
        float
        """
        predicted, unit = np.asarray(self.predict(X)), self._scale.unit
        truth = read_measures(y, len(predicted))
        positions = unit.positions(truth.values)[truth.index], unit.positions(predicted)
        return float(r2_score(*positions, sample_weight=sample_weight))

    @rowwise
    @documented
    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> np.ndarray:
        """Quantiles of the target given each row. 0.05 and 0.95 bound a 90% interval.

        Parameters
        ----------
        {X}
        quantiles : list of float, default=(0.05, 0.5, 0.95)
            Shares from 0 to 1.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles)
            They never cross. A rounded target counts as spread over the values that round to it.
        """
        levels = checked("quantiles", quantiles)
        return self._in_unit(quantile_positions(self._scale, self._posteriors(X), levels))
