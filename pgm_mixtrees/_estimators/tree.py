"""The Chow-Liu tree as a density."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from .._data.sources import Training
from .._docstrings import documented
from .._fitted.record import Fitted
from .._fitted.training_summary import TrainingSummary
from .._fitting.progress import drop_empty_columns_or_raise, warn_unless_converged
from .._fitting.rules import rules_of
from .._fitting.training import edge_rule, read_table_to_fit
from .._learn.em.single_tree import fit_tree
from .._learn.em.steps import Problem
from .._learn.em.training_set import ROUGH_STOPPING, TrainingSet
from .._learn.structures import tree_and_information
from .._threads import threads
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
        settings = self._settings()
        with threads(settings.n_jobs):
            schema, rows, _ = read_table_to_fit(settings, X, None, sample_weight)
            rules = rules_of(settings.rules, schema, X, sample_weight)
            rule, data = edge_rule(settings, schema, rows.total), TrainingSet(rows)
            run, information = tree_and_information(data, settings.equivalent_sample_size, rule)
        warn_unless_converged([run], drop_empty_columns_or_raise("equivalent_sample_size"))
        self._keep(
            schema,
            run.model,
            training_summary=TrainingSummary.of(rows),
            pair_information=information,
            rules=rules,
        )
        return self

    def _refit(self, settings: SimpleNamespace, data: Training) -> Fitted:
        rule, training = edge_rule(settings, data.schema, data.rows.total), TrainingSet(data.rows)
        problem = Problem(data.rows, training.family(settings.equivalent_sample_size), rule)
        return replace(self._fitted, model=fit_tree(problem, ROUGH_STOPPING).model)
