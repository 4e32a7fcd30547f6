"""Naive Bayes, and the classifiers that give each feature one more parent."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._docstrings import documented
from ..._fitted.record import Fitted, Form
from ..._fitting.progress import drop_empty_columns_or_raise, warn_unless_converged
from ..._fitting.task import Task
from ..._io.networks.building import networks
from ..._learn.trees.chow_liu import Trees
from ..._model.classes import joint_of_classes
from .discrete import DiscreteClassifier

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def _with_tables(task: Task, trees: Trees, weights: Any = 1.0, **attributes: Any) -> Fitted:
    """`weights` are those of the networks, each of which has a tree for every class."""
    run = task.by_class.fit_tables(trees)
    warn_unless_converged([run], drop_empty_columns_or_raise("alpha"))
    n_classes = task.by_class.n_classes
    owners = np.arange(len(run.model)) % n_classes
    by_network = run.model.weights.reshape(-1, n_classes) * np.reshape(weights, (-1, 1))
    joint = joint_of_classes(
        replace(run.model, weights=by_network.ravel()), owners, task.class_priors
    )
    return task.record(joint, form=Form.AUGMENTED, attributes=attributes)


def _to_pgmpy(self: DiscreteClassifier, class_node: Hashable = None) -> DiscreteBayesianNetwork:
    """The classifier as one pgmpy network.

    Parameters
    ----------
    class_node : hashable, optional
        The name of the class node. By default `class_node_`.

    Returns
    -------
    pgmpy.models.DiscreteBayesianNetwork
    """
    name = self.class_node_ if class_node is None else class_node
    return networks(replace(self._fitted, class_name=name))[0]


@documented
class NaiveBayesClassifier(DiscreteClassifier):
    """Naive Bayes: P(c) Π P(x_i | c).

    {parameters alpha objective decisions class_node columns handle_unknown n_jobs}
    """

    _takes_sparse = True

    def __init__(
        self,
        *,
        alpha: float | str = "auto",
        objective: str = "joint",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _settings(self) -> SimpleNamespace:
        return SimpleNamespace(**vars(super()._settings()), counts_pairs=False)

    def _fit(self, task: Task) -> Fitted:
        return _with_tables(task, task.by_class.edgeless())

    to_pgmpy = _to_pgmpy


@documented
class TANClassifier(DiscreteClassifier):
    """Tree-augmented naive Bayes: P(c) Π P(x_i | c, parent of x_i).

    By default the features form the tree that predicts left-out rows best, given the class. With
    a number for `alpha`, or an `edge_penalty`, it is the one with the most mutual information
    given the class, as in :class:`TANStructure`.

    {parameters root_node alpha edge_penalty constraints objective decisions class_node}
    {columns handle_unknown n_jobs}
    """

    def __init__(
        self,
        root_node: Hashable = None,
        *,
        alpha: float | str = "auto",
        edge_penalty: float | str = 0.0,
        required_edges: Iterable[tuple[Hashable, Hashable]] = (),
        forbidden_edges: Iterable[tuple[Hashable, Hashable]] = (),
        objective: str = "joint",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _fit(self, task: Task) -> Fitted:
        rule = replace(task.rule_for(task.by_class.rows.total), shared=True)
        return _with_tables(task, task.by_class.trees(rule))

    to_pgmpy = _to_pgmpy


@documented
class SPODEClassifier(DiscreteClassifier):
    """One feature, the super-parent, is a parent of all the others, beside the class.

    Parameters
    ----------
    super_parent : hashable, optional
        By default the feature with the least leave-one-out log loss, which is found by taking
        each row out of the counts, not by refitting.
    {alpha objective decisions class_node columns handle_unknown n_jobs}

    Attributes
    ----------
    super_parent_ : hashable
        The super-parent used.
    cv_log_loss_ : Series
        The leave-one-out log loss of each feature as super-parent, if none was given.
    """

    def __init__(
        self,
        super_parent: Hashable = None,
        *,
        alpha: float | str = "auto",
        objective: str = "joint",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _fit(self, task: Task) -> Fitted:
        data, schema, found = task.by_class, task.schema, {}
        if task.settings.super_parent is None:
            losses = data.hub_losses()
            hub = int(np.argmax(losses <= losses.min() + 1e-10))
            found["cv_log_loss_"] = pd.Series(losses, pd.Index(schema.names, tupleize_cols=False))
        else:
            hub = schema.position(task.settings.super_parent, "super_parent")
        star = data.stars(np.array([hub]))
        return _with_tables(task, star, super_parent_=schema.names[hub], **found)

    to_pgmpy = _to_pgmpy


@documented
class AODEClassifier(DiscreteClassifier):
    """The mean of the joint distributions of all SPODEs, one for each feature.

    By default each is weighted by the leave-one-out log loss that it saves over naive Bayes, so a
    useless feature hardly counts. With a number for `alpha`, the weights are equal.

    {parameters alpha objective decisions class_node columns handle_unknown n_jobs}
    """

    def __init__(
        self,
        *,
        alpha: float | str = "auto",
        objective: str = "joint",
        priors: Any = None,
        cost_matrix: Any = None,
        class_node: Hashable = None,
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _fit(self, task: Task) -> Fitted:
        stars = task.by_class.stars(np.arange(len(task.schema.names)))
        return _with_tables(task, stars, task.by_class.hub_weights())
