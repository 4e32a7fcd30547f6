"""Mixtures of trees, fitted by EM."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .._data.rows import Rows
from .._data.schema import Schema
from .._docstrings import documented
from .._fitted.record import Fitted, Form, RunReport
from .._fitting.checkpoint import Checkpoint, runs_to_resume
from .._fitting.progress import warn_unless_converged
from .._fitting.task import Task
from .._fitting.training import edge_rule, names_of, settled
from .._io.networks.importing import read_trees
from .._learn.em.driver import Run, Stop, Stopping
from .._learn.em.runs import Plan, check_sizes, ensemble_of, fit_mixture
from .._learn.em.steps import Problem
from .._learn.em.training_set import TrainingSet
from .._learn.select.recipes import PlainEM, Recipe
from .._learn.weighting import responsibilities
from .._wording import Advice, InputError, Option, listed
from .density import Density
from .reporting import ReportsRuns

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def _problem(settings: SimpleNamespace, schema: Schema, n_components: int, rows: Rows) -> Problem:
    settings = SimpleNamespace(**settled(vars(settings), n_components))
    rule, data = edge_rule(settings, schema, rows.total), TrainingSet(rows)
    priors = settings.equivalent_sample_size, settings.shrinkage, settings.marginal_smoothing
    family = data.family(*priors)
    weigh = partial(responsibilities, temperature=settings.temperature)
    return Problem(rows, family, replace(rule, parsimony=settings.parsimony), weigh)


@documented
class TreeMixture(ReportsRuns, Density):
    """A mixture of trees, Q(x) = Σ λ_k T_k(x), fitted by EM that relearns every tree.

    Parameters
    ----------
    n_components : int, default=1
        The number of trees. :class:`TreeMixtureCV` chooses it for you.
    {root_node}
    shared_structure : bool, default=False
        Give all components the same edges, so that the model is TAN with a hidden class.
    edge_penalty : float, "auto", "aic" or "bic", default="auto"
        Nats that an edge must exceed, in rows × mutual information, to be kept. "aic" asks 1 for
        each parameter that the edge adds, and "bic" ½ log N. With 0, the trees span all columns.
        "auto" is 7, which keeps out chance edges that would hide the groups. It is 0 if
        `shrinkage` is given, with one component, and with `shared_structure`.
    {equivalent_sample_size}
    shrinkage : float or "auto", default="auto"
        Pseudocounts in each tree that follow the pair marginals of the whole data. "auto" is 10,
        but 0 under an `edge_penalty` that you give. Ignored with one component. With this and
        `equivalent_sample_size` at 0, the fit is the paper's maximum likelihood.
    temperature : float, default=1.0
        Above 1, the E step spreads each row over more trees, which curbs overfitting when there
        are many. EM then maximises T log Σ λ_k T_k(x)^(1/T) in place of the log-likelihood.
    marginal_smoothing : float, default=0.0
        Pseudocounts for each cell of a table, which follow the column's marginal. It smooths
        large tables much and small ones little, and hardly moves any marginal.
    parsimony : float, default=0.0
        Nats for each parameter of an edge, by which the edges are ranked. It keeps columns of many
        labels from being joined by chance. Unlike `edge_penalty`, it never removes an edge.
    init : str or a fitted mixture, default="auto"
        "merge" fits six or more extra components briefly, then joins those that overlap most.
        "classes" starts from converged latent classes, which have no edges, and "trees" from random
        trees. The runs of "auto" take turns with those three. "independent" takes a few steps
        without edges, "split" doubles a few trees again and again, and "random" starts from
        scattered marginals. A fitted mixture also brings its labels and bins.
    n_init : int or "auto", default="auto"
        Runs from different starts. The best is kept, judged on `X_val` if that is given. "auto"
        is up to 8 on a small table, 1 or 2 on a large one, and 1 in an ensemble.
    n_ensemble : int, default=1
        Runs of EM to join into an ensemble of ``n_ensemble * n_components`` trees.
    max_iter : int, default=300
        The limit of iterations in a run, not counting those of the start.
    tol : float, default=1e-4
        Stop when an iteration gains fewer nats per row than this.
    warm_start : bool, default=False
        Start each `fit` from the model of the one before.
    checkpoint : str or path-like, optional
        A model file that is rewritten after every iteration. If it exists, `fit` goes on from it,
        and refuses other data or settings. Delete it to start afresh.
    {random_state n_jobs verbose columns handle_unknown}
    {rules}

    References
    ----------
    M. Meilă and M. I. Jordan, "Learning with Mixtures of Trees", JMLR 1 (2000).
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        root_node: Hashable = None,
        shared_structure: bool = False,
        edge_penalty: float | str = "auto",
        equivalent_sample_size: float = 1.0,
        shrinkage: float | str = "auto",
        temperature: float = 1.0,
        marginal_smoothing: float = 0.0,
        parsimony: float = 0.0,
        init: Any = "auto",
        n_init: int | str = "auto",
        n_ensemble: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        warm_start: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        rules: Any = None,
    ) -> None:
        self._store(locals())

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
        schema, mixture = read_trees(trees, weights)
        shared = count > 1 and bool((mixture.forests.parents == mixture.forests.parents[0]).all())
        model = cls(count)
        form = Form.SHARED if shared else Form.TREES
        model._hold(Fitted(model._kind.__name__, schema, mixture, form, runs=()))
        return model

    @property
    def _takes_sparse(self) -> bool:
        return not self.shared_structure

    def _given_start(self) -> Fitted | None:
        if self.warm_start and self.__sklearn_is_fitted__():
            return self._fitted
        if isinstance(self.init, str):
            return None
        if not isinstance(self.init, Density):
            raise ValueError(f"init must be a start's name or a fitted mixture, got {self.init!r}.")
        if self.init._fitted.form is Form.HIDDEN:
            raise ValueError("A HiddenTree cannot start a mixture. Give init a mixture or a name.")
        return self.init._fitted

    def _plan(self, settings: SimpleNamespace, start: Fitted | None, seed: int) -> Plan:
        count = settings.n_components
        if settings.n_ensemble > 1 and settings.shared_structure:
            raise InputError(
                Option("n_ensemble"),
                " joins runs with different edges, so ",
                Advice("shared_structure", "--model shared-mixture"),
                " cannot hold. ",
                Advice("Use n_init to keep the best run instead.", "Leave out one of them."),
            )
        if start is None:
            return Plan(count, settings.init, seed, settings.n_init, settings.n_ensemble)
        if settings.n_ensemble > 1:
            raise ValueError(
                "n_ensemble needs different starts, but warm_start or a fitted init gives one. "
                "Use a checkpoint to resume an ensemble."
            )
        if count != len(start.mixture) and (count > 1 or start is self._record):
            raise ValueError(
                f"n_components is {count}, but the model to start from has {len(start.mixture)}. "
                "Make them equal, or start afresh."
            )
        return Plan(len(start.mixture), start.mixture, seed)

    def _record_of_runs(self, task: Task, runs: list[Run], **facts: Any) -> Fitted:
        form, model = Form.SHARED if self.shared_structure else Form.TREES, ensemble_of(runs)
        return task.record(model.heaviest_first(), form=form, runs=RunReport.of(runs), **facts)

    def _snapshot(self, task: Task, run: Run, **facts: Any) -> TreeMixture:
        snapshot = copy.copy(self)
        snapshot._hold(self._record_of_runs(task, [run], **facts))
        return snapshot

    def _save_checkpoint(self, task: Task, runs: dict[int, Run]) -> None:
        """Save the unfinished runs, with the best one so far as the file's model."""
        best = max(runs.values(), key=lambda run: run.merit)
        self._snapshot(task, best, unfinished=runs).save(cast(str, self.checkpoint))

    @documented
    def fit(
        self,
        X: Any,
        y: None = None,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        callback: Callable[[TreeMixture], object] | None = None,
    ) -> TreeMixture:
        """Run EM.

        Parameters
        ----------
        {X y sample_weight}
        X_val : table, optional
            Held-out rows. EM stops when their likelihood stops rising, and keeps the best model.
        callback : callable, optional
            Called after each iteration with a fitted copy of the estimator, which it may keep.
            It sees one run after another, so set ``n_init=1`` to follow a single run. With
            `X_val`, it sees only the iterations that improve on those rows.

        {returns_self}
        """
        settings, start = self._settings(), self._given_start()
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function of the model, got {callback!r}.")
        if start and (extra := set(names_of(X)) - set(start.schema.inputs)):
            raise ValueError(
                f"The model to start from lacks the column(s) {listed(extra)}. Drop them, or "
                "start afresh."
            )
        with self._task(settings, X, None, sample_weight, start.schema if start else None) as task:
            plan, held_out = self._plan(settings, start, task.seed), task.validation_rows(X_val)
            check_sizes(task.rows, [plan.n_components], plan.n_ensemble)
            problem = _problem(settings, task.schema, plan.n_components, task.rows)
            validate = held_out.mean_score if held_out else None
            stopping, resumed = Stopping(settings.max_iter, settings.tol, validate), {}
            if callback:
                task.monitor.watcher = lambda run: callback(self._snapshot(task, run))
            if self.checkpoint is not None:
                resumed = runs_to_resume(settings, start, task.schema, problem, stopping)
                save = partial(self._save_checkpoint, task)
                task.monitor.checkpoint = Checkpoint(save, dict(resumed)).record
            runs = fit_mixture(problem, plan, stopping, task.monitor, resumed)
        self._hold(self._record_of_runs(task, runs))
        way_out = Advice("Raise max_iter or tol, or pass X_val to stop early.", "Raise --max-iter.")
        warn_unless_converged(runs, way_out)
        return self

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        # `from_trees` leaves the argument as it is.
        settings = task.with_settings(shared_structure=fitted.form is Form.SHARED).settings
        stopped_early = any(run.stop is Stop.VALIDATION for run in fitted.runs or ())
        stopping = Stopping(self.n_iter_ if stopped_early else settings.max_iter, settings.tol)
        return PlainEM(partial(_problem, settings, task.schema, len(fitted.mixture)), stopping)
