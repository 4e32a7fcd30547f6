"""Classifiers whose trees differ: a mixture for each class, or one over features and class."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _networks
from ..._core import classes
from ..._core.augmented import ClassRows
from ..._core.candidates import Settings
from ..._core.chow_liu import Prior
from ..._core.edges import EdgeRule
from ..._core.em import Problem
from ..._core.fitting import whole_data_pairs
from ..._core.limits import check_trees
from ..._core.model import Mixture
from ..._core.runs import Monitor, Plan, fit_runs
from ..._core.search import Goal, choose, pooled
from ..._tables.schema import Schema
from ..base import check_number, count_or_auto, progress_bar, seed_of
from ..constraints import edge_rule
from ..parameters import documented
from ..search import results_of
from .discrete import DiscreteClassifier, tied

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class _ManyTrees(DiscreteClassifier):
    @property
    def network_weights_(self) -> np.ndarray:
        """The weight of each of `networks_` in the joint distribution."""
        self._check_fitted()
        return self._mixture.weights.copy()


@documented
class MultinetClassifier(_ManyTrees):
    """A Chow-Liu tree, or a mixture of trees, for each class: P(c) T_c(x).

    Parameters
    ----------
    n_components : int or "auto", default=1
        Trees for each class. "auto" chooses each class's number and priors on held-out rows, as
        :class:`TreeMixtureCV` does.
    n_ensemble : int, default=1
        Runs of EM to pool for each class.
    {equivalent_sample_size}
    shrinkage : float, default=10.0
        Imaginary rows in each tree that follow the pair marginals of all classes together, or with
        several trees for a class, those of that class.
    {edge_penalty}
    {random_state}
    {verbose}
    {decisions}
    {class_node}
    {columns}
    {handle_unknown}
    {n_jobs}

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    priors_ : ndarray
        Their prior probabilities.
    """

    _takes_sparse = True

    def __init__(
        self,
        n_components: int | str = 1,
        *,
        n_ensemble: int = 1,
        equivalent_sample_size: float = 1.0,
        shrinkage: float = 10.0,
        edge_penalty: float | str = 0.0,
        random_state: Any = None,
        verbose: bool | str = "auto",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_ensemble = n_ensemble
        self.equivalent_sample_size = equivalent_sample_size
        self.shrinkage = shrinkage
        self.edge_penalty = edge_penalty
        self.random_state = random_state
        self.verbose = verbose
        self.priors = priors
        self.cost_matrix = cost_matrix
        self.class_node = class_node
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    def _fit_joint(
        self, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> tuple[Mixture, dict[str, Any]]:
        count, seed = count_or_auto("n_components", self.n_components), seed_of(self.random_state)
        n_ensemble = check_number("n_ensemble", self.n_ensemble, 1, whole=True)
        uniform = check_number("equivalent_sample_size", self.equivalent_sample_size)
        shrinkage = check_number("shrinkage", self.shrinkage)
        n_trees = data.n_classes * (count or 1) * n_ensemble
        check_trees(schema.arities, n_trees, "Use fewer classes or components")
        overall = whole_data_pairs(data.rows) if shrinkage and count == 1 else None

        def fit_class(c: int) -> Mixture:
            rows = data.rows.derive(partial(classes.of_class, c))
            rule = edge_rule(schema, rows.total, None, self.edge_penalty)
            if count is None:
                goal = Goal(None, n_ensemble, effort=rows.total / data.rows.total)
                return pooled(choose(rows, None, goal, rule, seed + c, monitor).runs)
            rows = rows.compacted() if count > 1 else rows
            pairs = (overall or whole_data_pairs(rows)).scaled_to(shrinkage) if shrinkage else None
            plan = Plan(count, "independent", 1000 if count == 1 else 20, 1e-3, 1, n_ensemble)
            runs = fit_runs(Problem(rows, Prior(uniform, pairs), rule), plan, seed + c, monitor)
            return pooled(runs[: 1 if count == 1 else None])

        with progress_bar(self.verbose, "EM") as progress:
            monitor = Monitor(progress)
            mixtures = monitor.in_parallel(fit_class, range(data.n_classes))
        owners = np.repeat(np.arange(data.n_classes), [len(own) for own in mixtures])
        return tied(Mixture.pool([own.heaviest_first() for own in mixtures]), owners, priors), {}

    @property
    def networks_(self) -> list[DiscreteBayesianNetwork]:
        """The trees over the features, class by class, as pgmpy networks."""
        return self._cached(
            "networks", lambda: _networks.trees(self._schema, classes.without_class(self._mixture))
        )

    @property
    def network_classes_(self) -> np.ndarray:
        """The class of each of `networks_`."""
        self._check_fitted()
        return self.classes_[classes.class_shares(self._mixture).argmax(axis=1)]


@documented
class TreeMixtureClassifier(_ManyTrees):
    """One mixture of trees over the features and the class; it predicts argmax_c Q(c, x).

    Its size and priors are chosen on held-out rows, by the probability that it gives their classes.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        Trees in each run.
    n_ensemble : int, default=12
        Runs of EM to pool. With 1 the model is easier to read, and errs more.
    effort : float, default=1.0
        Scales the limit on the work of the search, as in :class:`TreeMixtureCV`.
    {random_state}
    {verbose}
    {decisions}
    {class_node}
    {columns}
    {handle_unknown}
    {n_jobs}

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    priors_ : ndarray
        Their prior probabilities.
    n_components_ : int
        Trees in each run, as chosen.
    cv_results_ : dict of ndarray
        The candidates tried, as in :class:`TreeMixtureCV`.
    """

    _saved = (*DiscreteClassifier._saved, "n_components_", "cv_results_")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_ensemble: int = 12,
        effort: float = 1.0,
        random_state: Any = None,
        verbose: bool | str = "auto",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_ensemble = n_ensemble
        self.effort = effort
        self.random_state = random_state
        self.verbose = verbose
        self.priors = priors
        self.cost_matrix = cost_matrix
        self.class_node = class_node
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    def _fit_joint(
        self, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> tuple[Mixture, dict[str, Any]]:
        count, seed = count_or_auto("n_components", self.n_components), seed_of(self.random_state)
        n_ensemble = check_number("n_ensemble", self.n_ensemble, 1, whole=True)
        rows = classes.class_last(data.rows, data.n_classes)
        check_trees(rows.arities, (count or 1) * n_ensemble, "Use fewer components")
        rule = EdgeRule(root=len(schema.names))
        goal = Goal(
            [count] if count else None,
            n_ensemble,
            0.3 * check_number("effort", self.effort),
            classes.mean_class_score,
            first=Settings(2, shrinkage=1.0),
            max_iter=50,
            tol=1e-4,
        )
        with progress_bar(self.verbose, "Search") as progress:
            choice = choose(rows, None, goal, rule, seed, Monitor(progress))
        more = {"n_components_": choice.settings.n_components, "cv_results_": results_of(choice)}
        return classes.with_priors(pooled(choice.runs), priors).heaviest_first(), more

    @property
    def networks_(self) -> list[DiscreteBayesianNetwork]:
        """The trees over the features and the class, heaviest first, as pgmpy networks."""
        return self._cached("networks", lambda: _networks.trees(self._variables, self._mixture))
