"""What every fitted density offers."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import DensityMixin

from .. import _networks
from .._core.blocks import Block
from .._core.rows import posterior, row_scores
from .._tables.columns import Column
from .._tables.imputing import fill_cells
from .._tables.inputs import as_table, is_dask
from .base import rowwise, seed_of, warn_of_impossible_rows
from .parameters import documented
from .queries import Queryable

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class Density(DensityMixin, Queryable):
    _saved: ClassVar[tuple[str, ...]] = ("_mixture", "_schema", "_shared")
    _shared: bool

    @property
    def weights_(self) -> np.ndarray:
        """The weight λ_k of each component; after `fit`, largest first."""
        self._check_fitted()
        return self._mixture.weights.copy()

    @property
    def trees_(self) -> list[DiscreteBayesianNetwork]:
        """The components as pgmpy networks. Editing them does not change the model."""
        return self._cached("trees", lambda: _networks.trees(self._schema, self._mixture))

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters."""
        self._check_fitted()
        return self._mixture.n_parameters

    def to_pgmpy(self, latent_node: Hashable = "z") -> DiscreteBayesianNetwork:
        """The model as one pgmpy network: a single tree, or a shared structure.

        Parameters
        ----------
        latent_node : hashable, default="z"
            For a shared structure, the name of the hidden parent that chooses the component.

        Returns
        -------
        pgmpy.models.DiscreteBayesianNetwork
        """
        schema, mixture = self._fitted_schema, self._mixture
        if len(mixture) == 1:
            return _networks.trees(schema, mixture)[0]
        if not self._shared:
            raise ValueError(
                "Trees with different edges do not form one Bayesian network. Use trees_ and "
                "weights_, ask the mixture with query(), or fit with shared_structure=True."
            )
        _networks.check_free(schema, latent_node, "latent_node")
        hub = Column(tuple(range(len(mixture))))
        network = _networks.hub_network(schema, mixture, latent_node, hub)
        network.latents = {latent_node}
        return network

    @rowwise
    @documented
    def score_samples(self, X: Any) -> np.ndarray:
        """The log-probability of each row, with its missing cells summed out.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,)
            In nats. A binned cell contributes the probability of its bin.
        """
        return self._per_row(X, partial(row_scores, self._mixture))

    def _total(self, X: Any) -> tuple[float, int]:
        """The log-likelihood and the number of rows."""
        scores = self.score_samples(X)
        if is_dask(scores):
            sums = scores.map_partitions(lambda own: np.array([[own.sum(), len(own)]]))  # type: ignore[attr-defined]
            total, n_rows = sums.compute().sum(axis=0)
        else:
            total, n_rows = scores.sum(), len(scores)
        if not n_rows:
            raise ValueError("The table is empty: it has no rows. At least one row is needed.")
        return float(total), int(n_rows)

    @documented
    def score(self, X: Any, y: None = None) -> float:
        """The mean log-probability of the rows.

        Parameters
        ----------
        {X}
        {y}

        Returns
        -------
        float
        """
        total, n_rows = self._total(X)
        return total / n_rows

    @documented
    def aic(self, X: Any) -> float:
        """Akaike's information criterion, −2 log L + 2 p. Lower is better.

        Parameters
        ----------
        {X}

        Returns
        -------
        float
        """
        return -2 * self._total(X)[0] + 2 * self.n_parameters_

    @documented
    def bic(self, X: Any) -> float:
        """The Bayesian information criterion, −2 log L + p log N. Lower is better.

        Parameters
        ----------
        {X}

        Returns
        -------
        float
        """
        total, n_rows = self._total(X)
        return -2 * total + self.n_parameters_ * math.log(n_rows)

    @documented
    def description_length(self, X: Any) -> float:
        """The bits that code the rows, plus ½ log₂ N for each parameter.

        Parameters
        ----------
        {X}

        Returns
        -------
        float
        """
        return self.bic(X) / (2 * math.log(2))

    @rowwise
    @documented
    def predict_proba(self, X: Any) -> np.ndarray:
        """The responsibility of each component for each row.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_components)
        """

        def shares(block: Block) -> np.ndarray:
            return np.vstack(posterior(block.scores(self._mixture), self._mixture.weights)).T

        found = self._per_row(X, shares)
        warn_of_impossible_rows(found[:, 0], "components")
        return np.ascontiguousarray(found[:, 1:])

    @rowwise
    @documented
    def predict(self, X: Any) -> np.ndarray:
        """The most responsible component for each row.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,)
            Positions in `weights_` and `trees_`.
        """
        return self.predict_proba(X).argmax(axis=1)

    @rowwise
    @documented
    def impute(self, X: Any, *, random_state: Any = None) -> Any:
        """Fill in the missing cells. All others, unseen labels included, stay as they are.

        Parameters
        ----------
        {X}
        random_state : int, RandomState or Generator, optional
            If given, each row's missing cells are drawn jointly from their posterior, for multiple
            imputation. By default each gets the mode of its own posterior.

        Returns
        -------
        table
            A copy of `X`, of the same kind. A binned column gets the median of the bin chosen.
        """
        rng = None if random_state is None else np.random.default_rng(seed_of(random_state))
        table = as_table(X)
        return table.filled(
            fill_cells(self._schema, self._mixture, table, self._blocks(table, dense=True), rng)
        )
