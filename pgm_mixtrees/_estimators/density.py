"""What every fitted density offers."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin

from .._arguments import checked, seed_of
from .._data.inputs import as_table, is_dask
from .._data.rows import add
from .._data.sources import Labelled, check_not_empty
from .._docstrings import documented
from .._fitted import unusual
from .._fitted.profiles import profiles
from .._io.networks.building import latent_network, networks
from .._rules.rulebook import Rulebook
from .._threads import threads
from .base import rowwise
from .queries import JointModel

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class Density(DensityMixin, JointModel):
    @property
    def weights_(self) -> np.ndarray:
        """The weight λ_k of each component; after `fit`, largest first."""
        return self._fitted.mixture.weights.copy()

    @property
    def trees_(self) -> list[DiscreteBayesianNetwork]:
        """The components as pgmpy networks. Editing them does not change the model."""
        return self._cached(networks)

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters. Of a smooth table, the effective ones count."""
        return self._fitted.mixture.n_parameters

    @property
    def rules_(self) -> pd.DataFrame:
        """The rules that `sample` and `impute` keep, one in each row.

        ``rule`` is the text, as the argument `rules` takes it. ``rows`` counts the fitted rows that
        it applies to, and ``exceptions`` those that break it.
        """
        return (self._fitted.rules or Rulebook()).table()

    @property
    def component_node_(self) -> str:
        """The component's name in queries and evidence: "component", unless a column has it."""
        return self._fitted.joint.component_node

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
        return latent_network(self._fitted, latent_node)

    @rowwise
    @documented
    def score_samples(self, X: Any) -> np.ndarray:
        """The log-probability of each row, with its missing cells summed out.

        {parameters X}

        Returns
        -------
        ndarray of shape (n_rows,)
            In nats. A number contributes the probability of its bin or fine state. Beyond the
            training range, a smooth one loses 10 more for each length of that range. An unseen
            label gets half the probability of the least likely known one.
        """
        return self._fitted.joint.score_samples(as_table(X), self._unknown)

    def _sums(self, data: Labelled) -> np.ndarray:
        weights = np.ones(data.table.n_rows) if data.weights is None else data.weights
        return np.array([(self.score_samples(data.table) * weights).sum(), weights.sum()])

    def _total(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """The log-likelihood and the weight of the rows."""
        self._check_fitted()
        if is_dask(X):
            from .._data.partitions import Partitions

            sums = Partitions.of(X, sample_weight=sample_weight).reduce(self._sums, add)
        else:
            sums = self._sums(Labelled.read(as_table(X), None, sample_weight))
        check_not_empty(int(sums[1] > 0), 1, weighted=sample_weight is not None)
        return float(sums[0]), float(sums[1])

    @documented
    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The mean log-probability of the rows.

        {parameters X y sample_weight}

        Returns
        -------
        float
        """
        total, n_rows = self._total(X, sample_weight)
        return total / n_rows

    @documented
    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion, −2 log L + 2 p. Lower is better.

        {parameters X sample_weight}

        Returns
        -------
        float
        """
        return -2 * self._total(X, sample_weight)[0] + 2 * self.n_parameters_

    @documented
    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion, −2 log L + p log N. Lower is better.

        {parameters X sample_weight}

        Returns
        -------
        float
        """
        total, n_rows = self._total(X, sample_weight)
        return -2 * total + self.n_parameters_ * math.log(n_rows)

    @documented
    def description_length(self, X: Any, sample_weight: Any = None) -> float:
        """The bits that code the rows, plus ½ log₂ N for each parameter.

        {parameters X sample_weight}

        Returns
        -------
        float
        """
        return self.bic(X, sample_weight) / (2 * math.log(2))

    def profiles(self) -> pd.DataFrame:
        """What sets each component apart.

        Returns
        -------
        DataFrame
            A row for each ``component``, ``variable`` and ``state``, with the state's
            ``probability`` in the component and ``overall``. Within a component, the largest
            differences come first. Numbers are in their bins.
        """
        return profiles(self._fitted.joint)

    @rowwise
    @documented
    def predict_proba(self, X: Any) -> np.ndarray:
        """The responsibility of each component for each row.

        {parameters X}

        Returns
        -------
        ndarray of shape (n_rows, n_components)
        """
        return self._fitted.joint.responsibilities(as_table(X), self._unknown)

    @rowwise
    @documented
    def predict(self, X: Any) -> np.ndarray:
        """The most responsible component for each row.

        {parameters X}

        Returns
        -------
        ndarray of shape (n_rows,)
            Positions in `weights_` and `trees_`.
        """
        return self.predict_proba(X).argmax(axis=1)

    @rowwise
    @documented
    def explain(self, X: Any) -> pd.DataFrame:
        """How surprising each cell is: −log P(cell | the rest of its row).

        {parameters X}

        Returns
        -------
        DataFrame
            Shaped like `X`, in nats: what `score_samples` would gain if the cell were missing. It
            is 0 for a missing cell and for a column that the model does not use. An unseen label
            gets 10 nats more than the least likely known one.
        """
        return unusual.explain(self._fitted.joint, as_table(X), self._unknown)

    @documented
    def outliers(self, X: Any) -> pd.DataFrame:
        """The rows from the most unusual to the least, each with the cell that makes it so.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            Rows in memory: new ones, or those that the model was fitted on.

        Returns
        -------
        DataFrame
            With the index of `X`. ``score`` is the logarithm of how much likelier the row is if
            one of its cells is an entry error than if none is: 0 is no evidence, and 4.6 is
            100 to 1. ``column`` and ``value`` name the likeliest error. ``expected`` is the
            likeliest label, or the median number, given the rest of the row. A model with `rules`
            adds ``rule``: the text of one that the row breaks, or None.
        """
        with threads(checked("n_jobs", getattr(self, "n_jobs", None))):
            found = unusual.outliers(self._fitted.joint, as_table(X), self._unknown)
        return found.sort_values("score", ascending=False, kind="stable")

    @documented
    def impute(self, X: Any, *, random_state: Any = None) -> Any:
        """Fill in the missing cells. All others, unseen labels included, stay as they are.

        Parameters
        ----------
        {X}
        random_state : int, RandomState or Generator, optional
            If given, each row's missing cells are drawn jointly from their posterior, for multiple
            imputation. By default a label gets the mode of its own posterior, and a number
            the mean, rounded as its column is.

        Returns
        -------
        table
            A copy of `X`, of the same kind. A cell never gets the state "(other)". The cells keep
            the rules in `rules_`, so one that does not apply stays missing.
        """
        return self._filled(X, random_state=random_state)

    @rowwise
    def _filled(self, X: Any, *, random_state: Any, whole: bool = False) -> Any:
        rng = None if random_state is None else np.random.default_rng(seed_of(random_state))
        return self._fitted.joint.impute(as_table(X), rng, self._unknown, whole)
