"""Predicting a number, with its whole distribution."""

from __future__ import annotations

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from .._arguments import checked, seed_of
from .._data.blocks import Block
from .._data.inputs import TableWithTarget, as_table, is_dask
from .._data.scales import Scale
from .._data.schema import Schema
from .._data.sources import Training, check_not_empty
from .._data.targets import name_of, read_measures
from .._docstrings import documented
from .._fitted.distribution import blocks_of, per_row
from .._fitted.importance import feature_importances
from .._fitted.predicting import block_posteriors, quantile_positions
from .._fitted.record import Fitted, RunReport
from .._fitted.training_summary import TrainingSummary
from .._fitting.progress import progress_bar
from .._fitting.training import names_of, read_table_to_fit
from .._io.networks.building import networks
from .._learn.classify.additive import AdditiveFit
from .._learn.classify.logit_basis import States
from .._learn.em.runs import Monitor
from .._learn.select.ensemble import Goal, fit_ensemble
from .._learn.select.refits import run_again
from .._learn.trees.edges import EdgeRule
from .._model.inference import MISSING
from .._threads import threads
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


def _additive(schema: Schema, monitor: Monitor) -> AdditiveFit:
    return AdditiveFit(list(map(States.of, schema.columns[:-1])), monitor)


@documented
class TreeMixtureRegressor(RegressorMixin, ReportsRuns, JointModel):
    """An ensemble of mixtures of trees over the features and a number, which it predicts.

    It gives the whole distribution of the number, takes rows with gaps, and answers queries about
    any column. Its sizes are chosen on held-out rows. It never predicts beyond the range
    of the training values.

    If held-out rows clearly prefer it, as they often do on wide tables, `trees_` is an additive
    model: one network, refitted for prediction, in which the target is the parent of every feature.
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
        settings, seed, features = self._settings(), seed_of(self.random_state), names_of(X)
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
        with threads(settings.n_jobs), progress_bar(settings.verbose, "EM") as progress:
            schema, read, _ = read_table_to_fit(settings, table, None, sample_weight)
            # As a table of counts, so that whole weights and repeated rows get the same folds.
            rows = replace(read.gathered().compacted(), least_weight=min(read.least_weight, 1.0))
            goal = Goal(effort=settings.effort)
            rule = EdgeRule(root=len(schema.names) - 1)
            choice = fit_ensemble(rows, None, goal, rule, seed, Monitor(progress))
            results, additive = choice.results(), _additive(schema, Monitor(progress))
            again = partial(run_again, results, None, rule=rule, seed=seed)
            predictor = additive.fit(rows) if additive.beats(again, rows, seed) else None
        facts = {
            "runs": RunReport.of(choice.runs),
            "inputs": features,
            "training_summary": TrainingSummary.of(read),
        }
        self._keep(
            schema, choice.model, predictor=predictor, attributes={"cv_results_": results}, **facts
        )
        return self

    def _refit(self, settings: SimpleNamespace, data: Training) -> Fitted:
        fitted, rule = self._fitted, EdgeRule(root=len(data.schema.names) - 1)
        joint = run_again(fitted.attributes["cv_results_"], fitted.mixture, data.rows, rule)
        predictor = fitted.predictor and _additive(data.schema, Monitor()).fit(data.rows)
        return replace(fitted, model=joint, predictor=predictor)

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
