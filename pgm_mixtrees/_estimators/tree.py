"""The Chow-Liu tree as a density."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from .._data.rows import Rows
from .._docstrings import documented
from .._fitted.record import Fitted
from .._fitting.progress import drop_empty_columns_or_raise, warn_unless_converged
from .._fitting.task import Task
from .._learn.em.single_tree import fit_tree
from .._learn.em.steps import Problem
from .._learn.em.training_set import ROUGH_STOPPING, TrainingSet
from .._learn.select.recipes import Recipe
from .._learn.structures import tree_and_information
from .._model.mixture import Mixture
from .density import Density
from .graphs import OneGraph


@documented
class ChowLiuTree(OneGraph, Density):
    """The tree-shaped distribution that is closest to the data in KL divergence.

    Parameters
    ----------
    {root_node edge_penalty equivalent_sample_size}
        0 gives maximum likelihood.
    {constraints columns handle_unknown n_jobs}
    {rules}

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"a": list("xxxy"), "b": list("uuvv")})
    >>> tree = ChowLiuTree(equivalent_sample_size=0).fit(table)
    >>> tree.query(["a"], {"b": "v"}).values
    array([0.5, 0.5])
    """

    def __init__(
        self,
        root_node: Hashable = None,
        *,
        edge_penalty: float | str = 0.0,
        equivalent_sample_size: float = 1.0,
        required_edges: Any = (),
        forbidden_edges: Any = (),
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
        rules: Any = None,
    ) -> None:
        self._store(locals())

    @documented
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> ChowLiuTree:
        """Learn the edges and the tables.

        {parameters X y sample_weight}

        {returns_self}
        """
        with self._task(self._settings(), X, None, sample_weight) as task:
            self._hold(self._fit(task))
        return self

    def _fit(self, task: Task) -> Fitted:
        prior = task.settings.equivalent_sample_size
        run, information = tree_and_information(TrainingSet(task.rows), prior, task.edge_rule)
        warn_unless_converged([run], drop_empty_columns_or_raise("equivalent_sample_size"))
        return task.record(run.model, pair_information=information)

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        def rough_tree(rows: Rows, _: Any) -> Mixture:
            family = TrainingSet(rows).family(task.settings.equivalent_sample_size)
            return fit_tree(Problem(rows, family, task.edge_rule), ROUGH_STOPPING).model

        return rough_tree
