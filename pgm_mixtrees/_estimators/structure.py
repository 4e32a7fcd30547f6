"""Structure learners: the edges alone, as a pgmpy DAG."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd

from .._data.inputs import Table, as_table, is_dask
from .._docstrings import documented
from .._fitted.record import Fitted
from .._fitting.task import Task
from .._io.networks.building import dag
from .._learn.em.training_set import TrainingSet
from .._learn.select.recipes import Recipe
from .._learn.structures import chow_liu_structure, reweighed, tan_structure
from .._learn.trees.pair_weights import PairWeight
from .._model.structure import Structure
from .._wording import InputError, listed
from .graphs import OneGraph


def _metric(metric: Any, needs: str) -> Any:
    """pgmpy's metric of that name, or its default, among those that have the tag `needs`."""
    from pgmpy.metrics import get_metrics

    if metric is None:
        return get_metrics(is_default=True, **{needs: True})[0]()
    if not isinstance(metric, str):
        return metric
    named = {kind.get_class_tag("name"): kind for kind in get_metrics(**{needs: True})}
    if metric not in named:
        given = "X" if needs == "requires_data" else "true_graph"
        raise InputError(f"With {given}, metric must be one of {listed(named)}, got {metric!r}.")
    return named[metric]()


class _StructureLearner(OneGraph):
    def score(
        self, X: Any = None, y: Any = None, *, true_graph: Any = None, metric: Any = None
    ) -> Any:
        """Judge the graph on rows, or against the true graph, as pgmpy's own learners do.

        Parameters
        ----------
        X : table, optional
            Rows in memory, without gaps. The metric sees them in the fitted states.
        y : array-like of shape (n_rows,), optional
            The classes of a TAN, if they are not a column of `X`.
        true_graph : pgmpy.base.DAG, optional
            A graph on the same nodes, in place of `X`.
        metric : str or a metric of ``pgmpy.metrics``, optional
            By default pgmpy's: "SHD" against a graph, and "correlation_score" on rows. The latter
            rewards pairs that the graph leaves unconnected, so it tells only forests apart. To
            compare trees, take "structure_score", which is BIC.

        Returns
        -------
        float, or whatever else the metric gives
        """
        graph = dag(self._fitted)
        if (X is None) == (true_graph is None):
            raise InputError("score takes either X or true_graph. Give one of them.")
        if X is None:
            judge = _metric(metric, "requires_true_graph")
            return judge.evaluate(true_causal_graph=true_graph, est_causal_graph=graph)
        return _metric(metric, "requires_data").evaluate(self._complete_states(X, y), graph)

    def _complete_states(self, X: Any, y: Any) -> pd.DataFrame:
        states, class_node = self.discretize(X), self._fitted.class_name
        if class_node is not None and class_node not in states:
            if y is None:
                raise InputError(f"X lacks the class {class_node!r}. Add it, or pass it as y.")
            states[class_node] = pd.Categorical(y)
        if len(incomplete := states.columns[states.isna().any()]):
            raise InputError(
                f"pgmpy's metrics need complete rows, but {listed(incomplete)} has gaps or labels "
                "not seen in fitting. Drop those rows, or fit with missing_as_state=True."
            )
        # Numbered, since pgmpy sorts a column's states, which may mix numbers and text.
        return states.apply(lambda column: column.cat.codes).astype("category")

    def _structure(self, task: Task) -> Structure:
        """The edges with the most mutual information."""
        raise NotImplementedError

    def _fit(self, task: Task) -> Fitted:
        function = task.settings.edge_weights_fn
        return task.record(reweighed(self._structure(task), task.rows, task.edge_rule, function))

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        # The information of all pairs is too large to keep for every resample.
        return lambda rows, _: self._fit(task.on(rows)).structure._replace(pair_information=None)


@documented
class ChowLiuStructure(_StructureLearner):
    """The tree over the columns that has the most mutual information.

    {parameters root_node edge_penalty edge_weights_fn constraints columns n_jobs}

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"a": list("xxyy"), "b": list("uuvv")})
    >>> list(ChowLiuStructure("b").fit(table).dag_.edges)
    [('b', 'a')]
    """

    def __init__(
        self,
        root_node: Hashable = None,
        *,
        edge_penalty: float | str = 0.0,
        edge_weights_fn: PairWeight | str = "mutual_info",
        required_edges: Any = (),
        forbidden_edges: Any = (),
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    @documented
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> ChowLiuStructure:
        """Learn the edges.

        {parameters X y sample_weight}

        {returns_self}
        """
        with self._task(self._settings(), X, None, sample_weight) as task:
            self._hold(self._fit(task))
        return self

    @property
    def _takes_sparse(self) -> bool:
        return self._settings().edge_weights_fn is None

    def _structure(self, task: Task) -> Structure:
        return chow_liu_structure(TrainingSet(task.rows), task.edge_rule)


@documented
class TANStructure(_StructureLearner):
    """Tree-augmented naive Bayes: the class is a parent of every feature, and these form a tree.

    The tree has the most mutual information given the class, Σ_c P(c) I(u; v | c).

    Parameters
    ----------
    class_node : hashable
        The column that holds the class, or the name for `y` if the table has no such column.
    root_node : hashable, optional
        The feature that the tree's edges point away from; by default the first.
    {edge_penalty edge_weights_fn constraints columns n_jobs}
    """

    def __init__(
        self,
        class_node: Hashable,
        root_node: Hashable = None,
        *,
        edge_penalty: float | str = 0.0,
        edge_weights_fn: PairWeight | str = "mutual_info",
        required_edges: Any = (),
        forbidden_edges: Any = (),
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    _takes_sparse = False

    def _structure(self, task: Task) -> Structure:
        return tan_structure(task.by_class, task.edge_rule)

    def _split(self, X: Any, table: Table, y: Any) -> tuple[Any, Any]:
        """The features and the class."""
        if self.class_node in table.names:
            if is_dask(X):
                return X.drop(columns=[self.class_node]), X[self.class_node]
            return table.split(table.names.index(self.class_node))
        if y is None and table.n_columns:
            raise ValueError(
                f"Unknown class_node {self.class_node!r}. Name one of the columns "
                f"{listed(table.names)}, or pass the classes as y."
            )
        return X if is_dask(X) else table, y

    def _check_class_is_free(self, edges: list[tuple[Hashable, ...]]) -> None:
        if self.root_node is not None and self.root_node == self.class_node:
            raise ValueError(f"root_node must be a feature, but {self.root_node!r} is the class.")
        for edge in edges:
            if self.class_node in edge:
                raise ValueError(
                    f"The edge {edge!r} names the class, which is always a parent of every "
                    "feature. Constrain only edges between features."
                )

    @documented
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> TANStructure:
        """Learn the edges.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,), optional
            The classes, if `class_node` is not a column of `X`.
        {sample_weight}

        {returns_self}
        """
        settings, table = self._settings(), as_table(X._meta if is_dask(X) else X)
        self._check_class_is_free(settings.required_edges + settings.forbidden_edges)
        if not isinstance(settings.categorical, str):  # the class always is
            settings.categorical = [c for c in settings.categorical if c != self.class_node]
        with self._task(settings, *self._split(X, table, y), sample_weight) as task:
            self._hold(replace(self._fit(task), class_name=self.class_node, inputs=table.names))
        return self
