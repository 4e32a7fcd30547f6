"""Mixtures of trees, fitted by EM."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.utils import Bunch

from .. import _networks
from .._core.chow_liu import Prior
from .._core.em import Problem, Run
from .._core.fitting import whole_data_pairs
from .._core.limits import check_trees
from .._core.model import Mixture
from .._core.rows import Rows
from .._core.runs import Monitor, Plan, fit_runs
from .._core.starts import STARTS
from .._tables.inputs import as_table, is_dask
from .._tables.schema import Schema
from .._wording import listed
from .base import (
    check_choice,
    check_number,
    count_or_auto,
    progress_bar,
    seed_of,
    warn_unless_converged,
)
from .checkpoint import Checkpoint
from .constraints import edge_rule
from .density import Density
from .parameters import documented

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class FittedByEM(Density):
    """A density that reports on its runs of EM."""

    _saved: ClassVar[tuple[str, ...]] = (*Density._saved, "_runs")
    _runs: list[dict[str, Any]]

    def _keep(self, schema: Schema, model: Mixture, runs: list[Run], **more: Any) -> None:
        reports = [{"history": np.array(run.history), "converged": run.converged} for run in runs]
        shared = bool(getattr(self, "shared_structure", False))
        self._set_fitted(
            _mixture=model.heaviest_first(), _schema=schema, _shared=shared, _runs=reports, **more
        )

    def _validator(self, schema: Schema, X_val: Any) -> Callable[[Mixture], float] | None:
        if X_val is None:
            return None
        return self._rows(schema, X_val, None, self._unknown, dense=False).mean_score

    @property
    def runs_(self) -> list[Bunch]:
        """The ``history_``, ``n_iter_`` and ``converged_`` of each run in the model."""
        self._check_fitted()
        return [
            Bunch(history_=run["history"], n_iter_=len(run["history"]), converged_=run["converged"])
            for run in self._runs
        ]

    @property
    def history_(self) -> np.ndarray:
        """The objective per row after each iteration, up to the model returned. It never falls."""
        if len(self.runs_) != 1:
            raise AttributeError("Only a single run of EM has a history_. See runs_.")
        return self.runs_[0].history_

    @property
    def n_iter_(self) -> int:
        """The iterations that led to the model; if it is pooled, those of its longest run."""
        return max((run.n_iter_ for run in self.runs_), default=0)

    @property
    def converged_(self) -> bool:
        """Whether every run stopped of its own accord, not at the limit of iterations."""
        return all(run.converged_ for run in self.runs_)


@documented
class TreeMixture(FittedByEM):
    """A mixture of trees, Q(x) = Σ λ_k T_k(x), fitted by EM that relearns every tree.

    Parameters
    ----------
    n_components : int, default=1
        The number of trees. :class:`TreeMixtureCV` chooses it for you.
    {root_node}
    shared_structure : bool, default=False
        Give all components the same edges, so that the model is TAN with a hidden class.
    {edge_penalty}
    {equivalent_sample_size}
    shrinkage : float, default=10.0
        Imaginary rows in each tree that follow the pair marginals of the whole data. Ignored with
        one component. With both priors at 0, the fit is maximum likelihood.
    temperature : float, default=1.0
        Above 1, the E step spreads each row over more trees, which curbs overfitting when there
        are many. EM then maximises T log Σ λ_k T_k(x)^(1/T) in place of the log-likelihood.
    init : "merge", "independent", "split", "random" or a fitted mixture, default="merge"
        "merge" fits six or more extra components briefly, then joins those that overlap most.
        "independent" first fits components without edges. "split" doubles a few trees again
        and again. "random" starts from scattered marginals. A fitted mixture also brings its
        labels and bins.
    n_init : int or "auto", default="auto"
        Runs from different starts. The best is kept, judged on `X_val` if that is given. "auto"
        is up to 8 on a small table, and 1 on a large one or in an ensemble.
    n_ensemble : int, default=1
        Runs to pool into one mixture of ``n_ensemble * n_components`` trees.
    max_iter : int, default=300
        The limit of iterations in a run, not counting those of the start.
    tol : float, default=1e-4
        Stop when an iteration gains fewer nats per row than this.
    warm_start : bool, default=False
        Start each `fit` from the model of the one before.
    checkpoint : str or path-like, optional
        A model file that is rewritten after every iteration. If it exists, `fit` goes on from it,
        and refuses other data or settings. Delete it to start afresh.
    {random_state}
    {n_jobs}
    {verbose}
    {columns}
    {handle_unknown}

    References
    ----------
    M. Meilă and M. I. Jordan, "Learning with Mixtures of Trees", JMLR 1 (2000).
    """

    _saved = (*FittedByEM._saved, "_progress")

    def __init__(
        self,
        n_components: int = 1,
        *,
        root_node: Hashable = None,
        shared_structure: bool = False,
        edge_penalty: float | str = 0.0,
        equivalent_sample_size: float = 1.0,
        shrinkage: float = 10.0,
        temperature: float = 1.0,
        init: Any = "merge",
        n_init: int | str = "auto",
        n_ensemble: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        warm_start: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
    ) -> None:
        self.n_components = n_components
        self.root_node = root_node
        self.shared_structure = shared_structure
        self.edge_penalty = edge_penalty
        self.equivalent_sample_size = equivalent_sample_size
        self.shrinkage = shrinkage
        self.temperature = temperature
        self.init = init
        self.n_init = n_init
        self.n_ensemble = n_ensemble
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown

    def __sklearn_clone__(self) -> TreeMixture:
        # scikit-learn would clone a fitted `init` too, which unfits it.
        bare = copy.copy(self)
        bare.init = None
        return super(TreeMixture, bare).__sklearn_clone__().set_params(init=self.init)

    @classmethod
    def from_trees(
        cls, trees: Sequence[DiscreteBayesianNetwork], weights: Any = None
    ) -> TreeMixture:
        """A fitted mixture of your own pgmpy trees or forests, in the order given.

        Parameters
        ----------
        trees : list of pgmpy.models.DiscreteBayesianNetwork
            With CPDs, the same nodes and states, and at most one parent for each node.
        weights : array-like, optional
            The weight of each tree, summing to 1. By default equal.

        Returns
        -------
        TreeMixture
        """
        trees = [trees] if hasattr(trees, "nodes") else list(trees)
        if not trees:
            raise ValueError("from_trees needs at least one tree.")
        count = len(trees)
        weights = np.full(count, 1 / count) if weights is None else np.array(weights, float)
        if weights.shape != (count,) or not (weights >= 0).all() or abs(weights.sum() - 1) > 1e-6:
            raise ValueError(
                f"weights must be {count} non-negative numbers that sum to 1, one for each "
                f"tree; got {listed(weights.ravel().tolist())}."
            )
        if abs(weights.sum() - 1) > 1e-14:
            weights /= weights.sum()
        schema, mixture = _networks.from_trees(trees, weights)
        shared = count > 1 and bool((mixture.forests.parents == mixture.forests.parents[0]).all())
        model = cls(count)
        model._set_fitted(_mixture=mixture, _schema=schema, _shared=shared, _runs=[])
        return model

    def _given_start(self) -> Density | None:
        if self.warm_start and self.__sklearn_is_fitted__():
            return self
        if not isinstance(self.init, Density):
            check_choice("init, if not a fitted mixture,", self.init, tuple(STARTS))
            return None
        self.init._check_fitted()
        return self.init

    def _plan(self, start: Density | None) -> Plan:
        count = check_number("n_components", self.n_components, 1, whole=True)
        n_ensemble = check_number("n_ensemble", self.n_ensemble, 1, whole=True)
        if n_ensemble > 1 and self.shared_structure:
            raise ValueError(
                "n_ensemble pools runs with different edges, so shared_structure cannot hold. "
                "Use n_init to keep the best run instead."
            )
        if n_ensemble > 1 and start:
            raise ValueError(
                "n_ensemble needs different starts, but warm_start or a fitted init gives one. "
                "Use a checkpoint to resume a pooled fit."
            )
        if start and count != len(start._mixture) and (count > 1 or start is self):
            raise ValueError(
                f"n_components is {count}, but the model to start from has {len(start._mixture)}. "
                "Make them equal, or start afresh."
            )
        return Plan(
            len(start._mixture) if start else count,
            start._mixture if start else self.init,
            check_number("max_iter", self.max_iter, 1, whole=True),
            check_number("tol", self.tol),
            count_or_auto("n_init", self.n_init),
            n_ensemble,
        )

    def _read(self, X: Any, sample_weight: Any, start: Density | None) -> tuple[Schema, Rows]:
        dense = bool(self.shared_structure)
        if start is None:
            return self._learn(X, None, sample_weight, dense=dense)[:2]
        schema = start._schema
        extra = set(as_table(X._meta if is_dask(X) else X).names) - set(schema.inputs)
        if extra:
            raise ValueError(
                f"The model to start from lacks the column(s) {listed(extra)}. Drop them, or "
                "start afresh."
            )
        return schema, self._rows(schema, X, sample_weight, "start", dense)

    @documented
    def fit(
        self, X: Any, y: None = None, sample_weight: Any = None, *, X_val: Any = None
    ) -> TreeMixture:
        """Run EM.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}
        X_val : table, optional
            Held-out rows. EM stops when their likelihood stops rising, and keeps the best model.

        Returns
        -------
        self
        """
        start = self._given_start()
        plan, seed = self._plan(start), seed_of(self.random_state)
        uniform = check_number("equivalent_sample_size", self.equivalent_sample_size)
        temperature = check_number("temperature", self.temperature, 1)
        shrinkage = check_number("shrinkage", self.shrinkage) if plan.n_components > 1 else 0.0
        shared = bool(check_choice("shared_structure", self.shared_structure, (True, False)))
        with self._threads(), progress_bar(self.verbose, "EM") as progress:
            schema, rows = self._read(X, sample_weight, start)
            check_trees(schema.arities, plan.n_components * plan.n_ensemble, "Use fewer components")
            rule = edge_rule(schema, rows.total, self.root_node, self.edge_penalty, shared=shared)
            validate = self._validator(schema, X_val)
            pairs = whole_data_pairs(rows).scaled_to(shrinkage) if shrinkage else None
            problem = Problem(rows, Prior(uniform, pairs), rule, temperature)
            checkpoint = Checkpoint(self, schema, problem, validate)
            monitor = Monitor(progress, checkpoint.write)
            runs = fit_runs(problem, plan, seed, monitor, validate, checkpoint.read())
        self._keep(schema, Mixture.pool([run.model for run in runs]), runs)
        warn_unless_converged(runs, "Raise max_iter or tol, or pass X_val to stop early.")
        return self
