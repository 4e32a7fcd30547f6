"""Classifiers whose trees differ: a mixture for each class, or one over features and class."""

from collections.abc import Hashable
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._data.rows import Rows
from ..._docstrings import documented
from ..._fitted.record import Fitted, Form, RunReport
from ..._fitting.progress import drop_empty_columns_or_raise, warn_unless_converged
from ..._fitting.task import Task
from ..._learn.classify.mixtures import Multinet, class_last, joint_of, results_by_class
from ..._learn.em.runs import check_sizes, ensemble_of
from ..._learn.select.ensemble import Goal, average, fit_ensemble
from ..._learn.select.recipes import Recipe, SelfSmoothing
from ..._learn.trees.edges import EdgeRule
from ..._limits import BYTES_COUNTED, check_memory, check_trees
from ..._model.classes import joint_of_classes, with_priors
from ..._model.mixture import Mixture
from ..._wording import Advice
from ..reporting import ReportsRuns
from .discrete import DiscreteClassifier

_FIXED_PRIORS = {"equivalent_sample_size": 1.0, "shrinkage": 10.0}


def _backs_off(settings: SimpleNamespace) -> bool:
    priors = settings.equivalent_sample_size, settings.shrinkage
    return settings.n_components == 1 and priors == ("auto", "auto")


def _multinet(task: Task) -> Multinet:
    settings = task.settings
    priors = {name: getattr(settings, name) for name in _FIXED_PRIORS}
    priors |= {name: rows for name, rows in _FIXED_PRIORS.items() if priors[name] == "auto"}
    return Multinet(
        task.by_class,
        task.rule_for,
        task.seed,
        settings.n_components,
        settings.n_ensemble,
        max_iter=settings.max_iter,
        **priors,
    )


def _rooted_at_class(task: Task) -> EdgeRule:
    # The trees span, since EM can grow a weak edge into a sharp rule for the class.
    return EdgeRule(root=len(task.schema.names), chance_gain=0.0)


@documented
class MultinetClassifier(ReportsRuns, DiscreteClassifier):
    """A Chow-Liu tree, or a mixture of trees, for each class: P(c) T_c(x).

    Parameters
    ----------
    n_components : int or "auto", default=1
        Trees for each class. "auto" chooses each class's number on held-out rows, as
        :class:`TreeMixtureCV` does. Its tables then smooth themselves, and take neither prior.
    n_ensemble : int, default=1
        Runs of EM in the ensemble of each class.
    equivalent_sample_size : float or "auto", default="auto"
        Pseudocounts in each tree, spread evenly over all states.
    shrinkage : float or "auto", default="auto"
        Pseudocounts in each tree that follow the pair marginals of all classes together, or with
        several trees for a class, those of that class. If both priors are "auto", one tree for
        each class backs off as in :class:`TANClassifier`. Otherwise "auto" means 1 and 10.
    {edge_penalty}
    max_iter : int, default=1000
        The limit of iterations in a run, which otherwise stops on gaining under 0.001 nats a row.
    {random_state verbose objective decisions class_node columns handle_unknown n_jobs}

    Attributes
    ----------
    cv_results_ : dict of ndarray
        With ``n_components="auto"``, the candidates tried, as in :class:`TreeMixtureCV`. ``class``
        is the position of each one's class.
    """

    _takes_sparse = True

    def __init__(
        self,
        n_components: int | str = 1,
        *,
        n_ensemble: int = 1,
        equivalent_sample_size: float | str = "auto",
        shrinkage: float | str = "auto",
        edge_penalty: float | str = 0.0,
        max_iter: int = 1000,
        random_state: Any = None,
        verbose: bool | str = "auto",
        objective: str = "joint",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _fit(self, task: Task) -> Fitted:
        if _backs_off(task.settings):
            data = task.by_class.smoothed_by("auto")
            run = data.fit_tables(data.trees(task.rule_for(data.rows.total)))
            warn_unless_converged([run], drop_empty_columns_or_raise("shrinkage"))
            joint = joint_of_classes(run.model, np.arange(data.n_classes), task.class_priors)
            return task.record(joint, form=Form.MULTINET, runs=RunReport.of([run]))
        multinet = _multinet(task)
        size = 1 if multinet.n_components == "auto" else multinet.n_components
        n_trees = task.by_class.n_classes * size * multinet.n_ensemble
        check_trees(task.rows.arities, n_trees, "Use fewer classes or components")
        check_memory(task.rows.arities, n_trees * BYTES_COUNTED, "Use fewer classes or components")
        by_class, found = multinet.fit(task.monitor), {}
        runs = [run for of_class in by_class for run in of_class.runs]
        if multinet.n_components == "auto":  # held-out rows end its runs
            found["cv_results_"] = results_by_class(by_class)
        else:
            warn_unless_converged(runs, Advice("Raise max_iter.", "Raise --max-iter."))
        mixtures = [ensemble_of(of_class.runs).heaviest_first() for of_class in by_class]
        joint = joint_of(mixtures, task.class_priors)
        return task.record(joint, form=Form.MULTINET, attributes=found, runs=RunReport.of(runs))

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        def by_class(rows: Rows, start: Mixture | None) -> Mixture:
            again = task.on(rows)
            return joint_of(
                _multinet(again).follow_recipes(fitted.trials, start), again.class_priors
            )

        return super()._recipe(task, fitted) if _backs_off(task.settings) else by_class

    @property
    def network_classes_(self) -> np.ndarray:
        """The class of each of `networks_`."""
        return self.classes_[self._fitted.network_classes]


@documented
class TreeMixtureClassifier(DiscreteClassifier):
    """One mixture of trees over the features and the class; it predicts argmax_c Q(c, x).

    Its tables smooth themselves, as those of :class:`TreeMixtureCV` do. Its size is chosen on
    held-out rows, by the probability that it gives their classes.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        Trees in each run.
    n_ensemble : int, default=12
        Runs of EM in the ensemble. With 1 the model is easier to read, and errs more.
    effort : float, default=1.0
        Scales the largest size that is tried.
    {random_state verbose objective decisions class_node smooth_columns handle_unknown n_jobs}

    Attributes
    ----------
    n_components_ : int
        Trees in each run, as chosen.
    cv_results_ : dict of ndarray
        The candidates tried, as in :class:`TreeMixtureCV`.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_ensemble: int = 12,
        effort: float = 1.0,
        random_state: Any = None,
        verbose: bool | str = "auto",
        objective: str = "joint",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        numbers: str = "smooth",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _fit(self, task: Task) -> Fitted:
        settings, rows = task.settings, class_last(task.rows, task.by_class.n_classes)
        sizes = None if settings.n_components == "auto" else [settings.n_components]
        check_sizes(rows, sizes or [1], settings.n_ensemble)
        goal = Goal(sizes, settings.n_ensemble, settings.effort, predicts=True, max_iter=50)
        choice = fit_ensemble(
            rows.as_counts(), None, goal, _rooted_at_class(task), task.seed, task.monitor
        )
        found = {"n_components_": len(choice.runs[0].model), "cv_results_": choice.results()}
        joint = with_priors(average([run.model for run in choice.runs]), task.class_priors)
        return task.record(joint.heaviest_first(), attributes=found)

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        joint = SelfSmoothing(fitted.trials, _rooted_at_class(task), task.seed)

        def with_class(rows: Rows, start: Mixture | None) -> Mixture:
            found = joint(class_last(rows, task.by_class.n_classes), start)
            return with_priors(found, task.on(rows).class_priors)

        return with_class
