"""The attributes of an estimator that learns one graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._fitted.record import Fitted
from .._io.networks.building import dag
from .._limits import MAX_INFORMATION_COLUMNS
from .._model.structure import TooWideError
from .base import DiscreteModel

if TYPE_CHECKING:
    from pgmpy.base import DAG


def _adjacency(fitted: Fitted) -> pd.DataFrame:
    if len(fitted.schema.names) > MAX_INFORMATION_COLUMNS:
        raise TooWideError(
            f"adjacency_matrix_ is limited to {MAX_INFORMATION_COLUMNS:,} columns. Use dag_."
        )
    graph = dag(fitted)
    places = {name: j for j, name in enumerate(graph)}
    matrix = np.zeros((len(places), len(places)), int)
    for u, v in graph.edges:
        matrix[places[u], places[v]] = 1
    names = pd.Index(list(places), tupleize_cols=False)
    return pd.DataFrame(matrix, names, names)


def _information(fitted: Fitted) -> pd.DataFrame:
    names = pd.Index(fitted.schema.names, tupleize_cols=False)
    return pd.DataFrame(fitted.structure.information_table(), names, names, copy=True)


class OneGraph(DiscreteModel):
    """An estimator with a single graph, under our attribute names and those of pgmpy's learners."""

    @property
    def dag_(self) -> DAG:
        """The structure. An edge's ``weight`` is its information in nats, given any class."""
        return self._cached(dag, "dag")

    @property
    def causal_graph_(self) -> DAG:
        """`dag_`, as pgmpy's learners call it. Despite the name, its arrows are not causes."""
        return self.dag_

    @property
    def adjacency_matrix_(self) -> pd.DataFrame:
        """1 where there is an edge from the row's variable to the column's, and 0 elsewhere."""
        return self._cached(_adjacency, "adjacency")

    @property
    def mutual_information_(self) -> pd.DataFrame:
        """The information of every pair of columns in the rows, in nats; 0 on the diagonal."""
        return self._cached(_information, "information")
