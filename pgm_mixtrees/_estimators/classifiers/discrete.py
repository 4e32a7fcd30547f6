"""A discrete classifier is one mixture of trees over the features and the class."""

from __future__ import annotations

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..._data import sources
from ..._data.blocks import Block, row_scores
from ..._data.inputs import Table
from ..._docstrings import documented
from ..._fitted.distribution import blocks_of, per_row
from ..._fitted.record import Fitted, Form
from ..._fitting.task import Task
from ..._io.networks.building import networks
from ..._learn.classify.conditional import ConditionalFit, Tuning
from ..._learn.classify.logit_basis import States
from ..._model.cell_given_rest import given_rest
from ..._model.mixture import Mixture, log
from ..queries import JointModel
from .base import Classifier, class_name_of

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

Self = TypeVar("Self", bound="DiscreteClassifier")


def _conditional(task: Task, fitted: Fitted) -> ConditionalFit:
    columns, by_member = list(map(States.of, task.schema.columns)), fitted.form is Form.TREES
    return ConditionalFit(task.by_class, columns, task.class_priors, by_member, task.monitor)


class DiscreteClassifier(Classifier, JointModel):
    """A subclass gives `_fit`, whose mixture has the class as its last column."""

    _takes_sparse = False

    def _predictor(self, task: Task, fitted: Fitted, joint: Mixture) -> Mixture | None:
        if not fitted.is_conditional:
            return None
        return _conditional(task, fitted).train(Tuning(**fitted.attributes["refit_params_"]), joint)

    def _with_predictor(self, task: Task, fitted: Fitted) -> Fitted:
        """Choose how to train the joint fit for P(class | row), and train it."""
        search = _conditional(task, fitted).search(self._recipe(task, fitted), task.seed)
        found = {"refit_params_": search.best._asdict(), "refit_results_": search.results()}
        fitted = replace(fitted, attributes={**fitted.attributes, **found})
        return replace(fitted, predictor=self._predictor(task, fitted, fitted.mixture))

    @documented
    def fit(self: Self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the bins, the edges and the tables.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,)
            The class of each row: labels of any type, none missing.
        {sample_weight}

        {returns_self}
        """
        self._require_classes(y)
        with self._task(self._settings(), X, y, sample_weight) as task:
            assert task.classes is not None
            task.classes.costs(self.cost_matrix)  # wrong ones fail now, not at the first prediction
            fitted = self._fit(task)
            if task.settings.objective == "conditional":
                fitted = self._with_predictor(task, fitted)
        name, given = class_name_of(y, task.schema.positions), task.settings.class_node
        self._hold(replace(fitted, class_name=name if given is None else given))
        return self

    @property
    def class_node_(self) -> Hashable:
        """The name of the class in networks and queries."""
        return self._fitted.class_name

    @property
    def joint_(self: Self) -> Self:
        """With ``objective="conditional"``, the classifier before its discriminative training.

        It answers the questions about features, and draws the samples.
        """
        fitted = self._fitted
        if fitted.predictor is None:
            raise AttributeError("joint_ needs a fit with objective='conditional'.")
        kept = {name: x for name, x in fitted.attributes.items() if not name.startswith("refit_")}
        joint = copy(self).set_params(objective="joint")
        joint._hold(replace(fitted, predictor=None, attributes=kept))
        return joint

    @property
    def networks_(self) -> list[DiscreteBayesianNetwork]:
        """The pgmpy networks, with the class as a node; in a multinet, the trees class by class."""
        return self._cached(networks)

    @property
    def network_weights_(self) -> np.ndarray:
        """The weight of each of `networks_` in the joint distribution."""
        return self._fitted.predicting.network_weights

    def _block_joint(self, block: Block) -> np.ndarray:
        # Class by class in memory, since NumPy is slow to reduce over many short lines.
        joint = np.full((block.n_rows, len(self.priors_)), -np.inf, order="F")
        for c, mixture in self._fitted.given_classes.items():
            joint[:, c] = row_scores(mixture, block)
        return joint + log(self.priors_)

    def _joint(self, table: Table) -> np.ndarray:
        blocks = blocks_of(self._fitted.schema, table, self._fitted.kind, self._unknown)
        return per_row(self._block_joint, blocks)

    def _odds_without(self, table: Table) -> np.ndarray:
        schema = self._fitted.schema
        blocks = sources.encode(schema, table, dense=True).blocks
        rows = np.concatenate([block.codes.T for block in blocks])
        joint = np.full((*rows.shape, len(self.priors_)), -np.inf)
        for c, mixture in self._fitted.given_classes.items():
            joint[:, :, c] = given_rest(mixture, rows).scores
        joint[(rows < 0) | (schema.arities == 1)] = np.nan
        return joint + log(self.priors_)
