"""Classifiers whose trees differ: a mixture for each class, or one over features and class."""

from collections.abc import Hashable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._arguments import seed_of
from ..._data.schema import Schema
from ..._docstrings import documented
from ..._fitted.record import Form, RunReport
from ..._fitting.progress import drop_empty_columns_or_raise, progress_bar, warn_unless_converged
from ..._fitting.training import edge_rule
from ..._learn.classify.augmented import ClassRows
from ..._learn.classify.mixtures import Multinet, class_last, results_by_class
from ..._learn.em.runs import Monitor, check_sizes, pooled
from ..._learn.select.ensemble import Goal, average, fit_ensemble
from ..._learn.select.refits import run_again
from ..._learn.trees.edges import EdgeRule
from ..._limits import BYTES_COUNTED, check_memory, check_trees
from ..._model.classes import class_marginals, joint_of_classes, with_priors, without_class
from ..._model.mixture import Mixture
from ..._wording import Advice
from ..reporting import ReportsRuns
from .discrete import Chosen, DiscreteClassifier, Learned

_FIXED_PRIORS = {"equivalent_sample_size": 1.0, "shrinkage": 10.0}


def _joint_of(by_class: list[Mixture], priors: np.ndarray) -> Mixture:
    owners = np.repeat(np.arange(len(by_class)), list(map(len, by_class)))
    return joint_of_classes(Mixture.ensemble(by_class), owners, priors)


def _of_each_class(joint: Mixture) -> list[Mixture]:
    trees, owners = without_class(joint), class_marginals(joint).argmax(axis=1)
    return [trees.select(np.flatnonzero(owners == c)) for c in range(joint.arities[-1])]


def _backs_off(settings: SimpleNamespace) -> bool:
    priors = settings.equivalent_sample_size, settings.shrinkage
    return settings.n_components == 1 and priors == ("auto", "auto")


def _multinet(settings: SimpleNamespace) -> Multinet:
    given = {name: getattr(settings, name) for name in Multinet._fields}
    given |= {name: rows for name, rows in _FIXED_PRIORS.items() if given[name] == "auto"}
    return Multinet(**given)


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

    def _learn(
        self, settings: SimpleNamespace, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> Learned:
        if _backs_off(settings):
            data = data.smoothed_by("auto")
            run = data.fit_tables(data.trees(edge_rule(settings, schema, data.rows.total)))
            warn_unless_converged([run], drop_empty_columns_or_raise("shrinkage"))
            joint = joint_of_classes(run.model, np.arange(data.n_classes), priors)
            return Learned(joint, Form.MULTINET, runs=RunReport.of([run]))
        multinet = _multinet(settings)
        size = 1 if multinet.n_components == "auto" else multinet.n_components
        n_trees = data.n_classes * size * multinet.n_ensemble
        check_trees(schema.arities, n_trees, "Use fewer classes or components")
        check_memory(schema.arities, n_trees * BYTES_COUNTED, "Use fewer classes or components")
        rule_for, seed = partial(edge_rule, settings, schema), seed_of(self.random_state)
        with progress_bar(settings.verbose, "EM") as progress:
            by_class = multinet.fit(data, rule_for, seed, Monitor(progress))
        runs = [run for of_class in by_class for run in of_class.runs]
        found = {}
        if multinet.n_components == "auto":  # held-out rows end its runs
            found["cv_results_"] = results_by_class(by_class)
        else:
            warn_unless_converged(runs, Advice("Raise max_iter.", "Raise --max-iter."))
        mixtures = [pooled(of_class.runs).heaviest_first() for of_class in by_class]
        return Learned(_joint_of(mixtures, priors), Form.MULTINET, found, RunReport.of(runs))

    def _learn_again(self, chosen: Chosen, data: ClassRows, priors: np.ndarray) -> Mixture:
        settings, schema, attributes, start = chosen
        if _backs_off(settings):
            return super()._learn_again(chosen, data, priors)
        rule_for, seed = partial(edge_rule, settings, schema), seed_of(settings.random_state)
        again = partial(_multinet(settings).again, data.data, rule_for, seed)
        starts = [None] * len(priors) if start is None else _of_each_class(start)
        results = attributes.get("cv_results_")
        return _joint_of([again(results, c, one) for c, one in enumerate(starts)], priors)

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

    def _learn(
        self, settings: SimpleNamespace, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> Learned:
        sizes = None if settings.n_components == "auto" else [settings.n_components]
        rows, seed = class_last(data.rows, data.n_classes), seed_of(self.random_state)
        check_sizes(rows, sizes or [1], settings.n_ensemble)
        goal = Goal(sizes, settings.n_ensemble, settings.effort, predicts=True)
        rule = EdgeRule(root=len(schema.names))
        with progress_bar(settings.verbose, "EM") as progress:
            choice = fit_ensemble(rows, None, goal, rule, seed, Monitor(progress))
        found = {"n_components_": choice.recipes[0].n_components, "cv_results_": choice.results()}
        joint = with_priors(average([run.model for run in choice.runs]), priors)
        return Learned(joint.heaviest_first(), Form.TREES, found)

    def _learn_again(self, chosen: Chosen, data: ClassRows, priors: np.ndarray) -> Mixture:
        rows, rule = class_last(data.rows, data.n_classes), EdgeRule(root=len(chosen.schema.names))
        results, seed = chosen.attributes["cv_results_"], seed_of(self.random_state)
        return with_priors(run_again(results, chosen.start, rows, rule, seed), priors)
