"""An ensemble of mixtures of trees that tunes itself."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from .._data.rows import Rows
from .._docstrings import documented
from .._fitted.record import Fitted, RunReport
from .._fitting.task import Task
from .._learn.em.runs import check_sizes
from .._learn.select.ensemble import Goal, fit_ensemble
from .._learn.select.recipes import Recipe, SelfSmoothing
from .._learn.trees.edges import EdgeRule
from .density import Density
from .mixture import TreeMixture
from .reporting import ReportsRuns

_MIXTURE_ARGUMENTS = "n_components", "init", "temperature"


def _edge_rule(task: Task) -> EdgeRule:
    return task.rule_for(task.rows.weighing_at_least_one().total)  # as the learner weighs them


@documented
class TreeMixtureCV(ReportsRuns, Density):
    """An ensemble of mixtures of trees, whose sizes are chosen on held-out rows.

    Every table smooths itself, by its leave-one-out likelihood, so there is nothing to set. The
    result offers all that a fitted :class:`TreeMixture` does.

    Parameters
    ----------
    ensemble : bool or "auto", default="auto"
        Average many runs of the sizes that score best together. Otherwise keep one mixture of the
        best size, which is easier to read and answers worse. "auto" is an ensemble unless
        `n_components` is given.
    n_components : int or list of int, optional
        The sizes to try. By default 1 to 4, and then doublings for as long as they help.
    effort : float, default=1.0
        Scales the number of trees, and with it the time and the size of the model.
    {root_node edge_penalty random_state n_jobs verbose smooth_columns handle_unknown}
    {auto_rules}

    Attributes
    ----------
    cv_results_ : dict of ndarray
        For each size and each kind of start: ``n_components``, ``init``, the best ``temperature``,
        ``n_steps`` (in which edges and smoothing were learned), ``n_iter`` (of EM with those
        fixed), ``validation_score`` (the mean log-probability of the held-out rows), ``criterion``
        (that score, less a small charge for size) and ``n_runs`` (of it in the model).
        ``draw(model, kind="search")`` plots it.
    best_index_ : int
        The position of the candidate with the highest criterion.
    best_params_ : dict
        Its ``n_components``, ``init`` and ``temperature``. :class:`TreeMixture` takes these too,
        but smooths its tables by fixed priors.
    """

    from_trees = TreeMixture.from_trees

    def __init__(
        self,
        *,
        ensemble: bool | str = "auto",
        n_components: int | Iterable[int] | None = None,
        effort: float = 1.0,
        root_node: Hashable = None,
        edge_penalty: float | str = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        numbers: str = "smooth",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        rules: Any = "auto",
    ) -> None:
        self._store(locals())

    @documented
    def fit(
        self, X: Any, y: None = None, sample_weight: Any = None, *, X_val: Any = None
    ) -> TreeMixtureCV:
        """Choose the sizes, and fit the model.

        Parameters
        ----------
        {X y sample_weight}
        X_val : table, optional
            Held-out rows, used only to choose. Without them, a fifth of `X` is held out, and the
            chosen model is then refitted on all of `X`.

        {returns_self}
        """
        with self._task(self._settings(), X, None, sample_weight) as task:
            self._hold(self._fit(task, task.validation_rows(X_val)))
        return self

    def _fit(self, task: Task, held_out: Rows | None = None) -> Fitted:
        settings = task.settings
        goal = Goal(settings.n_components, n_runs=1, effort=settings.effort)
        if settings.n_components is None if settings.ensemble == "auto" else settings.ensemble:
            goal = replace(goal, n_runs=None, max_iter=12)  # many short runs beat a few long ones
        check_sizes(task.rows, goal.sizes or [1])
        choice = fit_ensemble(task.rows, held_out, goal, _edge_rule(task), task.seed, task.monitor)
        best = choice.trials[choice.best].schedule
        attributes = {
            "cv_results_": choice.results(),
            "best_index_": choice.best,
            "best_params_": {name: getattr(best, name) for name in _MIXTURE_ARGUMENTS},
        }
        return task.record(choice.model, runs=RunReport.of(choice.runs), attributes=attributes)

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        return SelfSmoothing(fitted.trials, _edge_rule(task), task.seed)
