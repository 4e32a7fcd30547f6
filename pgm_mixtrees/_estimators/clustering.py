"""Finding the groups in a table, and counting them."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import seed_of
from .._data.sources import Training
from .._docstrings import documented
from .._fitted.census import Census
from .._fitted.record import Fitted, RunReport
from .._fitting.progress import progress_bar
from .._fitting.training import edge_rule, read_table_to_fit
from .._learn.em.driver import Stopping
from .._learn.em.runs import Monitor, check_sizes
from .._learn.em.training_set import TrainingSet
from .._learn.select.group_search import Fit, GroupSearch
from .._learn.select.refits import refit_pool
from .._threads import threads
from .._wording import Advice, warn
from .density import Density
from .reporting import ReportsRuns

DEFAULT_SIZES = range(1, 9)
REFIT_STOPPING = Stopping(100, 1e-4)  # of a resample, which starts near its optimum
LEAST_ENTROPY = 0.6  # below it, about a fifth of the rows or more get the wrong label


def _warn_of_doubts(fits: dict[int, Fit], size: int) -> None:
    if len(fits) > 1 and size == max(fits):
        warn(
            f"The best number of groups is {size}, the largest tried, so there may be more. ",
            Advice(
                f"Try n_components=range(1, {2 * size + 1}), or choose fewer from selection_.",
                "Choose the number with --model groups --components.",
            ),
        )
    if fits[size].entropy < LEAST_ENTROPY:
        warn(
            f"The {size} groups overlap so much (entropy {fits[size].entropy:.2f}) that the label "
            "of a single row means little. Use each row's probabilities",
            Advice(", from predict_proba.", ", which `mixtrees predict` gives."),
        )


@documented
class TreeClustering(ReportsRuns, Density):
    """Latent class analysis in which each group keeps the dependencies that pay for themselves.

    Columns that go together within a group get an edge, and are not taken for further groups. The
    number of groups is the one with the lowest BIC. The result offers all that a density does.

    Parameters
    ----------
    n_components : int or list of int, optional
        The number of groups, or the numbers to try. By default 1 to 8.
    edge_penalty : float, "aic" or "bic", default="bic"
        As in :class:`TreeMixture`. ``float("inf")`` gives plain latent classes.
    {equivalent_sample_size}
    effort : float, default=1.0
        Scales the number of starts.
    {root_node random_state n_jobs verbose smooth_columns handle_unknown}

    Attributes
    ----------
    n_components_ : int
        The number of groups.
    labels_ : ndarray of shape (n_rows,)
        The most probable group of each row fitted on. Group 0 is the largest.
    selection_ : DataFrame
        A row for each size: its ``edges`` in all groups, ``log_likelihood``, ``n_parameters``,
        ``bic``, ``icl`` (BIC plus twice the entropy of the labels), ``entropy`` (from 0, where
        nothing is known of a row's group, to 1) and ``smallest_share``. Sizes well past the best
        are fitted roughly.
    """

    def __init__(
        self,
        n_components: int | Iterable[int] | None = None,
        *,
        edge_penalty: float | str = "bic",
        equivalent_sample_size: float = 1.0,
        effort: float = 1.0,
        root_node: Hashable = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        numbers: str = "smooth",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
    ) -> None:
        self._store(locals())

    def _labels(self, X: Any) -> np.ndarray:
        # A row of weight zero may hold a label that was never fitted.
        quiet = copy.copy(self).set_params(handle_unknown="ignore")
        return np.asarray(quiet.predict(X))

    @documented
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> TreeClustering:
        """Fit each number of groups, and keep the best.

        {parameters X y sample_weight}

        {returns_self}
        """
        settings, seed = self._settings(), seed_of(self.random_state)
        with threads(settings.n_jobs), progress_bar(settings.verbose, "Groups") as progress:
            schema, rows, _ = read_table_to_fit(settings, X, None, sample_weight)
            sizes = settings.n_components or DEFAULT_SIZES
            check_sizes(rows, sizes)
            rule, prior = edge_rule(settings, schema, rows.total), settings.equivalent_sample_size
            search = GroupSearch(
                TrainingSet(rows), rule, prior, settings.effort, seed, Monitor(progress)
            )
            run, fits = search.run(sizes)
            facts = {"runs": RunReport.of([run]), "census": Census.of(rows)}
        model, unlabelled = run.model.heaviest_first(), copy.copy(self)
        unlabelled._keep(schema, model, **facts)
        selection = pd.DataFrame(fits.values(), pd.Index(fits, name="n_components"))
        found = {"n_components_": len(model), "selection_": selection}
        self._keep(schema, model, attributes=found | {"labels_": unlabelled._labels(X)}, **facts)
        _warn_of_doubts(fits, len(model))
        return self

    def _refit(self, settings: SimpleNamespace, data: Training) -> Fitted:
        fitted, training = self._fitted, TrainingSet(data.rows)
        rule = edge_rule(settings, fitted.schema, data.rows.total)
        problem = training.problem(training.family(settings.equivalent_sample_size), rule)
        return replace(fitted, model=refit_pool(fitted.mixture, problem, REFIT_STOPPING))

    @documented
    def fit_predict(self, X: Any, y: None = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and give `labels_`.

        {parameters X y sample_weight}

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.fit(X, y, sample_weight)._fitted.attributes["labels_"]
