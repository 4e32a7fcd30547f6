"""A Gaussian for each class."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ... import _networks
from ..._core import gaussian, gaussian_em
from ..._core.limits import MAX_WORKING_CELLS
from ..._core.model import log
from ..._tables.inputs import Table, as_table
from ..._tables.numbers import check_ranges, read_numbers
from ..._tables.schema import locate
from ..._tables.sources import Labelled
from ..._tables.targets import class_array, name_of
from ..._wording import listed, warn
from ..base import check_choice, check_number, feature_names
from ..parameters import documented
from .base import Classifier

if TYPE_CHECKING:
    from pgmpy.models import LinearGaussianBayesianNetwork


def _linear_scores(normals: list[gaussian.Normal], priors: np.ndarray) -> dict[str, np.ndarray]:
    """With two classes, one line: the log-odds of the second."""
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
        Imaginary rows added to each covariance. In them the features are independent, each with
        its variance within the classes, so the units of a feature do not matter. 0 gives the
        maximum-likelihood (1/n) estimates.
    {decisions}
    max_iter : int, default=1000
        The most EM iterations. A table with no missing cell takes one.
    tol : float, default=1e-5
        EM stops once a round of three iterations gains fewer nats per row than this.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    priors_ : ndarray
        Their prior probabilities.
    means_ : ndarray of shape (n_classes, n_features)
        The mean of each class.
    covariances_ : ndarray of shape (n_classes, n_features, n_features)
        In that shape whatever `covariance` is.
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

    _saved = (
        "means_",
        "covariances_",
        "_parents",
        "_least",
        "_names",
        "_class_name",
        "classes_",
        "priors_",
        "coef_",
        "intercept_",
        "n_iter_",
        "converged_",
    )
    means_: np.ndarray
    covariances_: np.ndarray
    _parents: np.ndarray | None
    _least: np.ndarray
    _names: list[Hashable]
    _class_name: Hashable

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
        self.covariance = covariance
        self.regularization = regularization
        self.priors = priors
        self.cost_matrix = cost_matrix
        self.max_iter = max_iter
        self.tol = tol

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

        Returns
        -------
        self
        """
        self._require_classes(y)
        form = check_choice("covariance", self.covariance, ("full", "shared", "diagonal", "tree"))
        imaginary = check_number("regularization", self.regularization)
        stop = check_number("max_iter", self.max_iter, 1, whole=True), check_number("tol", self.tol)
        data = Labelled.to_fit(as_table(X), y, sample_weight)
        table, target = data.table, data.target()
        codes = data.class_codes(target)
        assert target is not None and codes is not None
        classes, codes = class_array(target), codes.astype(np.intp)
        # The covariances, their factors and the statistics behind them are held at once.
        if 4 * len(classes) * table.n_columns**2 > MAX_WORKING_CELLS:
            raise ValueError(
                f"The covariances of {table.n_columns:,} features in {len(classes):,} classes are "
                f"past the limit of {MAX_WORKING_CELLS // 4:,} cells. Select fewer features, or "
                "use NaiveBayesClassifier."
            )
        values = read_numbers(table, list(range(table.n_columns)))
        check_ranges(table, values)
        weights = np.ones(table.n_rows) if data.weights is None else data.weights
        priors = self._choose_priors(classes, np.bincount(codes, weights))

        model, n_iter, converged = gaussian_em.fit(values, weights, codes, form, imaginary, *stop)
        normals, name = model.normals(), name_of(y)
        if not converged:
            way_out = "Raise max_iter or tol, or drop nearly empty or nearly constant columns."
            warn(f"EM did not converge in {n_iter} iterations. {way_out}", ConvergenceWarning)
        if singular := [c for c, normal in zip(classes.tolist(), normals) if normal.singular]:
            warn(
                f"The covariance is singular in the class(es) {listed(singular)}, so predictions "
                "give it a trace of variance where it has none. Raise regularization."
            )
        if isinstance(name, str) and name in table.names:
            warn(f"X has a column named like y, {name!r}. If it is the class, drop it from X.")
        self._set_fitted(
            means_=model.means,
            covariances_=model.covariances,
            _parents=model.parents,
            _least=model.least,
            _names=table.names,
            _class_name="class" if name is None else name,
            classes_=classes,
            priors_=priors,
            n_iter_=n_iter,
            converged_=converged,
            **(_linear_scores(normals, priors) if form == "shared" else {}),
        )
        return self

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the table fitted on."""
        self._check_fitted()
        return len(self._names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns, if all are strings."""
        self._check_fitted()
        return feature_names(self._names)

    @property
    def networks_(self) -> list[LinearGaussianBayesianNetwork]:
        """A pgmpy network over the features for each class, in the order of `classes_`.

        Under a full or shared covariance, a feature's parents are all the features before it. An
        edge's "weight" is the mutual information of its ends, given the child's other parents.
        """

        def build(c: int, normal: gaussian.Normal) -> LinearGaussianBayesianNetwork:
            parents = None if self._parents is None else self._parents[c]
            return _networks.gaussian_network(self._names, normal.regressions(parents))

        return self._cached("networks", lambda: [build(*own) for own in enumerate(self._normals)])

    @property
    def _normals(self) -> list[gaussian.Normal]:
        model = gaussian.Gaussians(self.means_, self.covariances_, self._parents, self._least)
        return self._cached("normals", model.normals)

    def _values(self, table: Table) -> np.ndarray:
        where = locate(self._names, table, len(self._names), type(self).__name__)
        return read_numbers(table, where)

    def _joint(self, table: Table) -> np.ndarray:
        return gaussian.log_densities(self._normals, self._values(table)) + log(self.priors_)

    def _odds(self, table: Table) -> np.ndarray:
        return gaussian.log_ratios(self._normals, self._values(table)) + log(self.priors_)

    def _joints_without(self, table: Table) -> Iterator[tuple[Hashable, np.ndarray]]:
        values = self._values(table)
        for j, name in enumerate(self._names):
            others = np.where(np.arange(values.shape[1]) == j, np.nan, values)
            yield name, gaussian.log_ratios(self._normals, others) + log(self.priors_)
