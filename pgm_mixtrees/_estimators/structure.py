"""Structure learners: the edges alone, as a pgmpy DAG."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from .. import _networks, _storage
from .._core.augmented import ClassRows
from .._core.chow_liu import Prior, chow_liu
from .._core.edges import EdgeRule, Gains
from .._core.limits import MAX_INFORMATION_COLUMNS
from .._core.model import Forests
from .._core.rows import whole
from .._core.sparse_counts import SparseCounts
from .._tables.inputs import Table, as_table, is_dask
from .._tables.sources import Training
from .._wording import listed
from .base import TableModel, feature_names
from .constraints import edge_rule, named_pairs
from .parameters import documented

if TYPE_CHECKING:
    from pgmpy.base import DAG


def _square(gains: Gains, d: int) -> np.ndarray:
    rows = gains.totals[0] if gains.support is None else gains.support[0]
    matrix = np.zeros((d, d))
    matrix[~np.tri(d, k=-1, dtype=bool)] = np.maximum(gains.values[0], 0) / np.maximum(rows, 1e-300)
    np.fill_diagonal(matrix, 0.0)
    return matrix + matrix.T


class _Structure(TableModel):
    _saved: ClassVar[tuple[str, ...]] = ("_schema", "_parents", "_edge_weights", "_pairs")
    _parents: np.ndarray
    _edge_weights: np.ndarray  # of each column with its parent
    _pairs: Any  # the square table, what it can be computed from, or None past the limit
    root_node: Hashable
    edge_penalty: float | str
    required_edges: Any
    forbidden_edges: Any

    def _rule(self, training: Training) -> EdgeRule:
        constraints = self.edge_penalty, self.required_edges, self.forbidden_edges
        return edge_rule(training.schema, training.rows.total, self.root_node, *constraints)

    def _keep(
        self, training: Training, forests: Forests, counts: np.ndarray, pairs: Any, **more: Any
    ) -> None:
        rows = np.add.reduceat(counts, forests.offsets.ravel()).reshape(forests.parents.shape)
        weights = forests.information(counts).sum(axis=0) / np.maximum(rows.sum(axis=0), 1e-300)
        pairs = pairs if len(weights) <= MAX_INFORMATION_COLUMNS else None
        pairs = pairs.dense() if isinstance(pairs, SparseCounts) else pairs  # not the rows it holds
        state = {"_parents": forests.parents[0], "_edge_weights": weights, "_pairs": pairs}
        self._set_fitted(_schema=training.schema, **state, **more)

    def _edges(self) -> list[_networks.Edge]:
        forests = Forests(self._schema.arities, self._parents[None])
        return _networks.forest_edges(self._schema.names, forests, 0, self._edge_weights)

    def _information(self) -> np.ndarray | None:
        pairs = self._pairs
        if pairs is None or isinstance(pairs, np.ndarray):
            return pairs
        return _square(pairs if isinstance(pairs, Gains) else pairs.gains(), len(self._parents))

    def _check_loaded(self) -> None:
        self._parents = _storage.checked_forests(self._schema.arities, [self._parents]).parents[0]

    def _as_saved(self) -> _storage.Saved:
        saved = super()._as_saved()
        if saved.state:
            saved.state["_pairs"] = self._information()
        return saved

    @property
    def dag_(self) -> DAG:
        """The structure. An edge's ``weight`` is its mutual information, in nats."""
        return self._cached("dag", lambda: _networks.dag(self._schema.names, self._edges()))

    @property
    def mutual_information_(self) -> pd.DataFrame:
        """The information of every pair of columns, in nats, with zeros on the diagonal."""
        names = pd.Index(self._fitted_schema.names, tupleize_cols=False)
        if self._pairs is None:
            raise _TooWideError(
                f"mutual_information_ is limited to {MAX_INFORMATION_COLUMNS:,} columns, and there "
                f"are {len(names):,}. Read the weights of the edges of dag_ instead."
            )
        return self._cached("table", lambda: pd.DataFrame(self._information(), names, names))


class _TooWideError(ValueError, AttributeError):
    """Also an AttributeError, so that listing an estimator's attributes does not fail."""


@documented
class ChowLiuStructure(_Structure):
    """The tree over the columns that has the most mutual information.

    Parameters
    ----------
    {root_node}
    {edge_penalty}
    {constraints}
    {columns}
    {n_jobs}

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
        required_edges: Any = (),
        forbidden_edges: Any = (),
        n_bins: int | None = None,
        categorical: Any = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.root_node = root_node
        self.edge_penalty = edge_penalty
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.n_bins = n_bins
        self.categorical = categorical
        self.n_jobs = n_jobs

    @documented
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> ChowLiuStructure:
        """Learn the edges.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}

        Returns
        -------
        self
        """
        pairs: list[Any] = []
        with self._threads():
            training = self._learn(X, None, sample_weight, dense=False)
            rows, rule = training.rows, self._rule(training)
            found = chow_liu(rows, rows.parts.map(whole), 1, rule, Prior(), report=pairs.append)
        self._keep(training, *found, pairs[0])
        return self


@documented
class TANStructure(_Structure):
    """Tree-augmented naive Bayes: the class is a parent of every feature, and these form a tree.

    The tree has the most mutual information given the class, Σ_c P(c) I(u; v | c).

    Parameters
    ----------
    class_node : hashable
        The column that holds the class, or the name for `y` if the table has no such column.
    root_node : hashable, optional
        The feature that the tree's edges point away from; by default the first.
    {edge_penalty}
    {constraints}
    {columns}
    {n_jobs}
    """

    _saved = (*_Structure._saved, "_class_name", "_class_weights", "_inputs")
    _inputs: list[Hashable]  # with the class, if it was a column
    _class_name: Hashable
    _class_weights: np.ndarray  # the information of each feature with the class

    def __init__(
        self,
        class_node: Hashable,
        root_node: Hashable = None,
        *,
        edge_penalty: float | str = 0.0,
        required_edges: Any = (),
        forbidden_edges: Any = (),
        n_bins: int | None = None,
        categorical: Any = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.class_node = class_node
        self.root_node = root_node
        self.edge_penalty = edge_penalty
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.n_bins = n_bins
        self.categorical = categorical
        self.n_jobs = n_jobs

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the table fitted on."""
        self._check_fitted()
        return len(self._inputs)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns, if all are strings."""
        self._check_fitted()
        return feature_names(self._inputs)

    def _categorical(self) -> Any:
        if isinstance(self.categorical, str) or not isinstance(self.categorical, Collection):
            return self.categorical
        return [name for name in self.categorical if name != self.class_node]  # it always is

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

    def _check_class_is_free(self) -> None:
        if self.root_node is not None and self.root_node == self.class_node:
            raise ValueError(f"root_node must be a feature, but {self.root_node!r} is the class.")
        required = named_pairs(self.required_edges, "required_edges")
        for edge in required + named_pairs(self.forbidden_edges, "forbidden_edges"):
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

        Returns
        -------
        self
        """
        self._check_class_is_free()
        table = as_table(X._meta if is_dask(X) else X)
        with self._threads():
            training = self._learn(*self._split(X, table, y), sample_weight, dense=True)
            assert training.target is not None
            data, gains = ClassRows(training.rows, len(training.target.labels)), list[Gains]()
            found = data.tree(self._rule(training), lambda own: gains.append(own.copy()))
            with_class = data.class_information()
        state: dict[str, Any] = {"_class_name": self.class_node, "_class_weights": with_class}
        self._keep(training, *found, gains[0], _inputs=table.names, **state)
        return self

    @property
    def dag_(self) -> DAG:
        """The structure. An edge's ``weight`` is its information; in the tree, given the class."""

        def build() -> DAG:
            names, hub = self._schema.names, self._class_name
            edges = [(hub, name, weight) for name, weight in zip(names, self._class_weights)]
            return _networks.dag([*names, hub], edges + self._edges())

        return self._cached("dag", build)
