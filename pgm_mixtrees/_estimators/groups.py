"""What the models of groups share: the choice of their number, and what a paper says of them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from .._arguments import checked, seed_of
from .._data.rows import Rows
from .._data.schema import Schema
from .._docstrings import documented
from .._evaluate.groups.covariates import regress
from .._evaluate.groups.likelihood_ratio import bootstrap_p_value
from .._evaluate.groups.membership import Membership
from .._evaluate.groups.outcomes import outcomes_by_group
from .._evaluate.resampling import Sample
from .._fitted.record import Fitted, RunReport
from .._fitting.progress import progress_bar
from .._fitting.task import Task
from .._fitting.training import edge_rule
from .._learn.em.runs import Monitor, check_sizes
from .._learn.em.steps import Problem
from .._learn.select.group_criteria import criteria, free_cells, identified_sizes
from .._learn.select.group_search import GroupSearch, group_problem, groups_again
from .._learn.select.recipes import Recipe
from .._threads import threads
from .._wording import Advice, InputError, Option, counted, warn
from .density import Density
from .reporting import ReportsRuns

Self = TypeVar("Self", bound="Groups")

DEFAULT_SIZES = range(1, 9)
LEAST_ENTROPY = 0.6  # below it, about a fifth of the rows or more get the wrong label
LEAST_AGREEMENT = 0.7  # below it, two fits put about an eighth of the rows or more apart


def _problem(settings: SimpleNamespace, schema: Schema, rows: Rows) -> Problem:
    rule = edge_rule(settings, schema, rows.total)
    return group_problem(rows, schema.columns, rule, settings.equivalent_sample_size)


def _warn_of_doubts(selection: pd.DataFrame, size: int, problem: Problem, rows: Rows) -> None:
    line, most = selection.loc[size], min(free_cells(rows), max(rows.total, rows.n_rows))
    is_largest = len(selection) > 1 and size == selection.index.max()
    if is_largest and identified_sizes(problem, rows.n_rows, [size + 1]):
        warn(
            f"The best number of groups is {size}, the largest tried, so there may be more. ",
            Advice(
                f"Try n_components=range(1, {2 * size + 1}), or choose fewer from selection_.",
                "Choose the number with --components.",
            ),
        )
    if size == 1:
        return
    if line["n_parameters"] > most:
        warn(
            f"The {size} groups have {line['n_parameters']:,.0f} parameters, but the table can "
            f"identify at most {most:,.0f}, so other groups would fit it as well. Use fewer "
            "groups, or collect more " + ("columns." if most == free_cells(rows) else "rows.")
        )
    if line["smallest_share"] * max(rows.total, rows.n_rows) < 0.5:
        warn(f"The {size} groups include an empty one: no row belongs to the last. Use fewer.")
    if line["agreement"] < LEAST_AGREEMENT:
        warn(
            f"The {size} groups do not repeat: independent fits agree at only "
            f"{line['agreement']:.2f} (adjusted Rand index), so another seed may give others. ",
            Advice("Raise effort, or take", "Take"),
            " a number of groups with a higher agreement.",
        )
    if line["entropy"] < LEAST_ENTROPY:
        warn(
            f"The {size} groups overlap so much (entropy {line['entropy']:.2f}) that the label "
            "of a single row means little. Use each row's probabilities",
            Advice(", from predict_proba.", ", which `mixtrees predict` gives."),
        )


class Groups(ReportsRuns, Density):
    """A base class, whose `_settings` must have `edge_penalty` and `equivalent_sample_size`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        return tags

    def _labels(self, X: Any) -> np.ndarray:
        # A row of weight zero may hold a label that was never fitted.
        quiet = copy.copy(self).set_params(handle_unknown="ignore")
        return np.asarray(quiet.predict(X))

    @documented
    def fit(self: Self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Fit each number of groups, and keep the one with the lowest BIC.

        {parameters X y sample_weight}

        {returns_self}
        """
        settings = self._settings()
        if not settings.effort:
            raise InputError(Option("effort"), " must be above 0, since a fit needs a start.")
        with self._task(settings, X, None, sample_weight) as task:
            fitted, unlabelled = self._fit(task), copy.copy(self)
            unlabelled._hold(fitted)
            labels = {"labels_": unlabelled._labels(X)}
        self._hold(replace(fitted, attributes={**fitted.attributes, **labels}))
        return self

    def _fit(self, task: Task) -> Fitted:
        settings, rows = task.settings, task.rows
        problem = _problem(settings, task.schema, rows)
        sizes = settings.n_components or identified_sizes(problem, rows.n_rows, DEFAULT_SIZES)
        check_sizes(rows, sizes)
        fits = GroupSearch(problem, settings.effort, task.seed, task.monitor).run(sizes)
        lines = [criteria(fit.run.model, problem, fit.agreement) for fit in fits.values()]
        selection = pd.DataFrame(lines, pd.Index(fits, name="n_components"))
        run = fits[selection["bic"].idxmin()].run
        _warn_of_doubts(selection, len(run.model), problem, rows)
        found = {"n_components_": len(run.model), "selection_": selection}
        return task.record(run.model.heaviest_first(), runs=RunReport.of([run]), attributes=found)

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        return partial(groups_again, partial(_problem, task.settings, task.schema))

    @documented
    def fit_predict(self, X: Any, y: None = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and give `labels_`.

        {parameters X y sample_weight}

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.fit(X, y, sample_weight)._fitted.attributes["labels_"]

    @documented
    def regress(self, X: Any, covariates: Any, sample_weight: Any = None) -> pd.DataFrame:
        """Who joins which group: a multinomial logit, corrected for rows put in the wrong one.

        This is the two-step estimator of Bakk & Kuha (2018). The groups stay as they were fitted,
        and the standard errors include the doubt about them.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows that the model was fitted on, in memory.
        covariates : DataFrame, Series or array
            Other columns for the same rows. A number is one linear term. Labels give a term
            ``"column=label"`` for each but the first. Rows with a gap here are left out.
        {sample_weight}

        Returns
        -------
        DataFrame
            ``component``, ``term``, ``coef``, ``std_error`` and ``p_value``. A coefficient is the
            change in the log odds of that component against component 0. The first term is
            ``"(intercept)"``.
        """
        return regress(*Membership.read(self, X, covariates, "covariates", sample_weight))

    @documented
    def outcomes(self, X: Any, outcomes: Any, sample_weight: Any = None) -> pd.DataFrame:
        """What follows from a group, corrected for rows put in the wrong one.

        This is the BCH estimator (Vermunt, 2010), which assumes no distribution for an outcome.
        The standard errors include the doubt about the groups.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows that the model was fitted on, in memory.
        outcomes : DataFrame, Series or array
            Other columns for the same rows. Each is analysed on the rows that have it.
        {sample_weight}

        Returns
        -------
        DataFrame
            ``component``, ``outcome``, ``state``, ``estimate`` and ``std_error``. Labels give the
            share of each ``state`` in each component, and a number gives the state ``"mean"``.
        """
        return outcomes_by_group(*Membership.read(self, X, outcomes, "outcomes", sample_weight))

    @documented
    def lr_test(
        self, X: Any, n_resamples: int = 100, random_state: Any = None, sample_weight: Any = None
    ) -> float:
        """The bootstrap likelihood ratio test of this number of groups against one fewer.

        Tables are drawn from the model with one group fewer, with the gaps of `X`, and both sizes
        are fitted to each.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows that the model was fitted on, in memory.
        n_resamples : int, default=100
            The number of tables. The smallest p-value is 1 / (`n_resamples` + 1).
        {random_state sample_weight}

        Returns
        -------
        float
            The p-value. A small one says that the last group is needed.
        """
        settings, fitted = self._settings(), self._fitted
        n_resamples, size = checked("n_resamples", n_resamples), len(fitted.mixture)
        if size == 1:
            raise InputError(
                "The model has one group, so there is none with fewer. To test for a second, fit ",
                Option("n_components", 2),
                ".",
            )
        problem_of: Callable[[Rows], Problem] = partial(_problem, settings, fitted.schema)
        title = f"Test of {counted(size, 'group')}"
        with threads(settings.n_jobs), progress_bar(settings.verbose, title) as progress:
            rows = Sample.read(self, X, None, sample_weight).dense_rows
            search = GroupSearch(
                problem_of(rows), settings.effort, seed_of(random_state), Monitor(progress)
            )
            return bootstrap_p_value(search, size, problem_of, n_resamples)
