"""A discrete classifier is one mixture of trees over the features and the class."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ..._data import sources
from ..._data.blocks import Block, row_scores
from ..._data.inputs import Table
from ..._data.schema import Schema
from ..._data.sources import Training
from ..._docstrings import documented
from ..._fitted.distribution import blocks_of, per_row
from ..._fitted.record import Fitted, Form, RunReport
from ..._fitted.training_summary import TrainingSummary
from ..._fitting.training import read_table_to_fit
from ..._io.networks.building import networks
from ..._learn.classify.augmented import ClassRows
from ..._learn.em.training_set import TrainingSet
from ..._model.cell_given_rest import given_rest
from ..._model.mixture import Mixture, log
from ..._threads import threads
from ..queries import JointModel
from .base import Classifier, class_name_of
from .objective import Discriminative

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

Self = TypeVar("Self", bound="DiscreteClassifier")


class Learned(NamedTuple):
    mixture: Mixture  # with the class last
    form: Form
    attributes: Mapping[str, Any] = {}
    runs: tuple[RunReport, ...] | None = None


class Chosen(NamedTuple):
    """What a fit settled on, to be run again on other rows."""

    settings: SimpleNamespace
    schema: Schema
    attributes: Mapping[str, Any]
    start: Mixture | None  # the joint fit, for a resample; none for a fold, whose rows it has seen


def _by_class(settings: SimpleNamespace, data: Training) -> ClassRows:
    assert data.target is not None
    alpha = getattr(settings, "alpha", 0.0)
    return ClassRows(TrainingSet(data.rows), len(data.target.labels)).smoothed_by(alpha)


class DiscreteClassifier(Classifier, JointModel):
    """A subclass gives `_learn`."""

    _takes_sparse = False

    def _learn(
        self, settings: SimpleNamespace, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> Learned:
        raise NotImplementedError

    def _learn_again(self, chosen: Chosen, data: ClassRows, priors: np.ndarray) -> Mixture:
        """The joint fit to a resample or a fold. A subclass that searches does not search again."""
        return self._learn(chosen.settings, chosen.schema, data, priors).mixture

    def _refit(self, settings: SimpleNamespace, data: Training) -> Fitted:
        fitted, by_class = self._fitted, _by_class(settings, data)
        classes = self._classes_of(fitted.target.column, by_class.masses)
        chosen = Chosen(settings, data.schema, fitted.attributes, fitted.mixture)
        joint, predictor = self._learn_again(chosen, by_class, classes.priors), None
        if fitted.is_conditional:
            training = Discriminative(fitted.form, data.schema, by_class, classes.priors)
            predictor = training.apply(fitted.attributes["refit_params_"], joint)
        return replace(fitted, model=joint, predictor=predictor, classes=classes)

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
        settings, dense = self._settings(), not self._takes_sparse
        with threads(settings.n_jobs):
            training = read_table_to_fit(settings, X, y, sample_weight, dense=dense)
            (schema, rows, target), data = training, _by_class(settings, training)
            assert target is not None
            classes = self._classes_of(target, data.masses)
            mixture, form, attributes, runs = self._learn(settings, schema, data, classes.priors)
            predictor = None
            if settings.objective == "conditional":
                chosen = Chosen(settings, schema, attributes, None)
                again = partial(self._learn_again, chosen, priors=classes.priors)
                discriminative = Discriminative(form, schema, data, classes.priors)
                predictor, of_refit = discriminative.choose(mixture, again, settings)
                attributes = {**attributes, **of_refit}
        name = class_name_of(y, schema.positions)
        name = name if settings.class_node is None else settings.class_node
        facts = {"class_name": name, "classes": classes, "attributes": attributes, "runs": runs}
        self._keep(
            schema,
            mixture,
            form=form,
            predictor=predictor,
            training_summary=TrainingSummary.of(rows),
            **facts,
        )
        return self

    @property
    def class_node_(self) -> Hashable:
        """The name of the class in networks and queries."""
        return self._fitted.class_name

    @property
    def joint_(self: Self) -> Self:
        """With ``objective="conditional"``, the classifier as it was before its refit.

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
