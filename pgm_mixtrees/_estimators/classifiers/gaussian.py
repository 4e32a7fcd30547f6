"""A Gaussian for each class."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._data.inputs import Table, as_table
from ..._data.numbers import check_ranges, read_numbers
from ..._data.schema import Schema
from ..._data.sources import Labelled
from ..._docstrings import documented
from ..._fitted.classes import Classes
from ..._fitted.record import Fitted
from ..._fitted.training_summary import TrainingSummary
from ..._fitting.progress import warn_not_converged
from ..._gaussian import model as gaussian
from ..._gaussian.learning import fit_gaussians
from ..._io.networks.gaussian import gaussian_networks
from ..._limits import MAX_WORKING_CELLS
from ..._model.mixture import log
from ..._wording import Advice, InputError, listed, warn
from .base import Classifier, class_name_of

if TYPE_CHECKING:
    from pgmpy.models import LinearGaussianBayesianNetwork


def _linear_scores(normals: list[gaussian.Normal], priors: np.ndarray) -> dict[str, np.ndarray]:
    """The linear discriminants. Two classes get only one: the log-odds of the second."""
    slopes = np.array([normal.solve(normal.mean) for normal in normals])
    offsets = log(priors) - 0.5 * np.array([w @ n.mean for w, n in zip(slopes, normals)])
    if len(normals) == 2:
        slopes, offsets = np.diff(slopes, axis=0), np.diff(offsets)
    return {"coef_": slopes, "intercept_": offsets}


@documented
class GaussianClassifier(Classifier):
    """P(c) N(x; μ_c, Σ_c), for numeric features.

    Missing cells are summed out exactly, and incomplete rows take part in fitting, by EM.

    Parameters
    ----------
    covariance : "full", "shared", "diagonal" or "tree", default="full"
        A covariance for each class (quadratic boundaries); one for all (linear boundaries);
        independent features (naive Bayes); or a Gaussian Chow-Liu tree for each class, rooted at
        the first feature.
    regularization : float, default=1.0
        The weight, in rows, of a prior on each covariance. Its features are independent, each with
        its variance within the classes, so the units of a feature do not matter. 0 gives the
        maximum-likelihood (1/n) estimates.
    {decisions}
    max_iter : int, default=1000
        The most EM iterations. A table with no missing cell takes one.
    tol : float, default=1e-5
        EM stops once a round of three iterations gains fewer nats per row than this.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        Only if shared. For a complete row, ``coef_ @ x + intercept_`` is each class's
        log-probability up to a constant, or with two classes the log-odds of the second.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
        Only if shared.
    n_iter_ : int
        The EM iterations taken.
    converged_ : bool
        Whether EM stopped before `max_iter`.

    Examples
    --------
    >>> X, y = [[0, 0], [1, 0], [2, 0], [5, 4], [6, 6], [7, 5]], list("aaabbb")
    >>> GaussianClassifier().fit(X, y).predict([[1, 0], [None, 5]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        covariance: str = "full",
        *,
        regularization: float = 1.0,
        priors: Any = None,
        cost_matrix: Any = None,
        max_iter: int = 1000,
        tol: float = 1e-5,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @documented
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> GaussianClassifier:
        """Estimate the means and covariances.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_rows, n_features)
            Numbers, in memory. Cells may be missing.
        y : array-like of shape (n_rows,)
            The class of each row: labels of any type, none missing.
        {sample_weight}

        {returns_self}
        """
        self._require_classes(y)
        settings = self._settings()
        data = Labelled.to_fit(as_table(X), y, sample_weight)
        table, target = data.table, data.target()
        codes = data.class_codes(target)
        assert target is not None and codes is not None
        n_classes, codes = len(target.labels), codes.astype(np.intp)
        # The covariances, their factors and the statistics behind them are held at once.
        if 4 * n_classes * table.n_columns**2 > MAX_WORKING_CELLS:
            raise InputError(
                f"The covariances of {table.n_columns:,} features in {n_classes:,} classes are "
                f"past the limit of {MAX_WORKING_CELLS // 4:,} cells. Select fewer features, "
                "or use ",
                Advice("NaiveBayesClassifier.", "--model naive-bayes."),
            )
        values = read_numbers(table, list(range(table.n_columns)))
        check_ranges(table, values)
        weights = np.ones(table.n_rows) if data.weights is None else data.weights
        classes = Classes.of(target, np.bincount(codes, weights), settings.priors)
        classes.costs(self.cost_matrix)  # wrong ones fail now, not at the first prediction
        options = settings.covariance, settings.regularization, settings.max_iter, settings.tol
        model, n_iter, converged = fit_gaussians(values, weights, codes, *options)
        if not converged:
            way_out = ", or drop nearly empty or nearly constant columns."
            warn_not_converged(
                n_iter, Advice(f"Raise max_iter or tol{way_out}", f"Raise --max-iter{way_out}")
            )
        normals = model.normals()
        if singular := [
            c for c, normal in zip(classes.labels.tolist(), normals) if normal.singular
        ]:
            warn(
                f"The covariance is singular in the class(es) {listed(singular)}, so predictions "
                "give it a trace of variance where it has none. ",
                Advice("Raise regularization.", "Try --covariance diagonal."),
            )
        found: dict[str, Any] = {"n_iter_": n_iter, "converged_": converged}
        if settings.covariance == "shared":
            found |= _linear_scores(normals, classes.priors)
        schema, name = Schema.of_numbers(table.names), class_name_of(y, table.names)
        training_summary = TrainingSummary(
            table.n_rows, float(weights.sum()), np.isnan(values).sum(axis=0)
        )
        facts: dict[str, Any] = {"attributes": found, "training_summary": training_summary}
        self._hold(
            Fitted(self._kind.__name__, schema, model, class_name=name, classes=classes, **facts)
        )
        return self

    @property
    def means_(self) -> np.ndarray:
        """The mean of each class, of shape (n_classes, n_features)."""
        return self._fitted.gaussians.means

    @property
    def covariances_(self) -> np.ndarray:
        """Of shape (n_classes, n_features, n_features), whatever `covariance` is."""
        return self._fitted.gaussians.covariances

    @property
    def networks_(self) -> list[LinearGaussianBayesianNetwork]:
        """A pgmpy network over the features for each class, in the order of `classes_`.

        Under a full or shared covariance, a feature's parents are all the features before it. An
        edge's "weight" is the mutual information of its ends, given the child's other parents.
        """
        return self._cached(gaussian_networks)

    def _values(self, table: Table) -> np.ndarray:
        return read_numbers(table, self._fitted.schema.locate(table, self._fitted.kind))

    def _joint(self, table: Table) -> np.ndarray:
        return gaussian.log_densities(self._fitted.normals, self._values(table)) + log(self.priors_)

    def _odds(self, table: Table) -> np.ndarray:
        return gaussian.log_ratios(self._fitted.normals, self._values(table)) + log(self.priors_)

    def _odds_without(self, table: Table) -> np.ndarray:
        values = self._values(table)
        odds = gaussian.log_ratios_without(self._fitted.normals, values) + log(self.priors_)
        odds[np.isnan(values)] = np.nan
        return odds
