"""The Chow-Liu tree as a density."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from .._core.chow_liu import Prior
from .._core.em import Problem
from .._core.fitting import fit_tree
from .base import check_number, warn_unless_converged
from .constraints import edge_rule
from .density import Density
from .parameters import documented


@documented
class ChowLiuTree(Density):
    """The tree-shaped distribution that is closest to the data in KL divergence.

    Parameters
    ----------
    {root_node}
    {edge_penalty}
    {equivalent_sample_size}
        0 gives maximum likelihood.
    {constraints}
    {columns}
    {handle_unknown}
    {n_jobs}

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
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self.root_node = root_node
        self.edge_penalty = edge_penalty
        self.equivalent_sample_size = equivalent_sample_size
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    @documented
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> ChowLiuTree:
        """Learn the edges and the tables.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}

        Returns
        -------
        self
        """
        prior = Prior(check_number("equivalent_sample_size", self.equivalent_sample_size))
        constraints = self.edge_penalty, self.required_edges, self.forbidden_edges
        with self._threads():
            schema, rows, _ = self._learn(X, None, sample_weight, dense=False)
            rule = edge_rule(schema, rows.total, self.root_node, *constraints)
            run = fit_tree(Problem(rows, prior, rule))
        warn_unless_converged([run], "Drop nearly empty columns, or raise equivalent_sample_size.")
        self._set_fitted(_mixture=run.model, _schema=schema, _shared=False)
        return self
