"""Naive Bayes, and the classifiers that give each feature one more parent."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ... import _networks
from ..._core.augmented import ClassRows
from ..._core.classes import without_class
from ..._core.model import Forests, Mixture
from ..._tables.schema import Schema
from ..base import check_choice, check_number, warn_unless_converged
from ..constraints import edge_rule
from ..parameters import documented
from .discrete import DiscreteClassifier, tied

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

Counted = tuple[Forests, np.ndarray, dict[str, Any]]


class _Augmented(DiscreteClassifier):
    alpha: float | str

    def _count(self, schema: Schema, data: ClassRows) -> Counted:
        """The edges, the counts of their tables, and any other fitted attributes."""
        raise NotImplementedError

    def _fit_joint(
        self, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> tuple[Mixture, dict[str, Any]]:
        if isinstance(self.alpha, str):
            check_choice("alpha, if not a number,", self.alpha, ("auto",))
        alpha = None if isinstance(self.alpha, str) else check_number("alpha", self.alpha)
        data = replace(data, alpha=alpha)
        forests, counts, more = self._count(schema, data)
        run = data.fit_tables(forests, counts)
        warn_unless_converged([run], "Drop nearly empty columns, or raise alpha.")
        return tied(run.model, np.arange(len(forests)) % data.n_classes, priors), more

    def _build_networks(self, name: Hashable) -> list[DiscreteBayesianNetwork]:
        _networks.check_free(self._fitted_schema, name, "class_node")
        features = without_class(self._mixture)
        return [
            _networks.hub_network(self._schema, features.select(group), name, self._target)
            for group in np.arange(len(features)).reshape(-1, len(self.classes_))
        ]

    @property
    def networks_(self) -> list[DiscreteBayesianNetwork]:
        """The pgmpy networks, with the class as a node: one, or for AODE one for each feature."""
        return self._cached("networks", lambda: self._build_networks(self._class_name))

    @property
    def network_weights_(self) -> np.ndarray:
        """The weight of each of `networks_` in the joint distribution."""
        self._check_fitted()
        return self._mixture.weights.reshape(-1, len(self.classes_)).sum(axis=1)


class _OneNetwork(_Augmented):
    def to_pgmpy(self, class_node: Hashable = None) -> DiscreteBayesianNetwork:
        """The classifier as one pgmpy network.

        Parameters
        ----------
        class_node : hashable, optional
            The name of the class node. By default `class_node_`.

        Returns
        -------
        pgmpy.models.DiscreteBayesianNetwork
        """
        return self._build_networks(self.class_node_ if class_node is None else class_node)[0]


@documented
class NaiveBayesClassifier(_OneNetwork):
    """Naive Bayes: P(c) Π P(x_i | c).

    Parameters
    ----------
    {alpha}
    {decisions}
    {class_node}
    {columns}
    {handle_unknown}
    {n_jobs}

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    priors_ : ndarray
        Their prior probabilities.
    """

    _takes_sparse = True

    def __init__(
        self,
        *,
        alpha: float | str = "auto",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.priors = priors
        self.cost_matrix = cost_matrix
        self.class_node = class_node
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    def _count(self, schema: Schema, data: ClassRows) -> Counted:
        return *data.edgeless(), {}


@documented
class TANClassifier(_OneNetwork):
    """Tree-augmented naive Bayes: P(c) Π P(x_i | c, parent of x_i).

    The features form the tree with the most mutual information given the class.

    Parameters
    ----------
    {root_node}
    {alpha}
    {edge_penalty}
    {decisions}
    {class_node}
    {columns}
    {handle_unknown}
    {n_jobs}

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    priors_ : ndarray
        Their prior probabilities.
    """

    def __init__(
        self,
        root_node: Hashable = None,
        *,
        alpha: float | str = "auto",
        edge_penalty: float | str = 0.0,
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self.root_node = root_node
        self.alpha = alpha
        self.edge_penalty = edge_penalty
        self.priors = priors
        self.cost_matrix = cost_matrix
        self.class_node = class_node
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    def _count(self, schema: Schema, data: ClassRows) -> Counted:
        return *data.tree(edge_rule(schema, data.rows.total, self.root_node, self.edge_penalty)), {}


@documented
class SPODEClassifier(_OneNetwork):
    """One feature, the super-parent, is a parent of all the others, beside the class.

    Parameters
    ----------
    super_parent : hashable, optional
        By default the feature with the least leave-one-out log loss, which is found by taking
        each row out of the counts, not by refitting.
    {alpha}
    {decisions}
    {class_node}
    {columns}
    {handle_unknown}
    {n_jobs}

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    priors_ : ndarray
        Their prior probabilities.
    super_parent_ : hashable
        The super-parent used.
    cv_log_loss_ : Series
        The leave-one-out log loss of each feature as super-parent, if none was given.
    """

    _saved = (*DiscreteClassifier._saved, "super_parent_", "cv_log_loss_")

    def __init__(
        self,
        super_parent: Hashable = None,
        *,
        alpha: float | str = "auto",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self.super_parent = super_parent
        self.alpha = alpha
        self.priors = priors
        self.cost_matrix = cost_matrix
        self.class_node = class_node
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    def _count(self, schema: Schema, data: ClassRows) -> Counted:
        more: dict[str, Any] = {}
        if self.super_parent is None:
            losses = data.leave_one_out(*data.stars(np.arange(len(schema.names))))
            hub = int(np.argmax(losses <= losses.min() + 1e-10))
            more["cv_log_loss_"] = pd.Series(losses, pd.Index(schema.names, tupleize_cols=False))
        else:
            hub = schema.position(self.super_parent, "super_parent")
        return *data.stars(np.array([hub])), {"super_parent_": schema.names[hub], **more}


@documented
class AODEClassifier(_Augmented):
    """The mean of the joint distributions of all SPODEs, one for each feature.

    Parameters
    ----------
    {alpha}
    {decisions}
    {class_node}
    {columns}
    {handle_unknown}
    {n_jobs}

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    priors_ : ndarray
        Their prior probabilities.
    """

    def __init__(
        self,
        *,
        alpha: float | str = "auto",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.priors = priors
        self.cost_matrix = cost_matrix
        self.class_node = class_node
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    def _count(self, schema: Schema, data: ClassRows) -> Counted:
        return *data.stars(np.arange(len(schema.names))), {}
