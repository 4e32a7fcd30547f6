"""A discrete classifier is one mixture of trees over the features and the class."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ..._data import sources
from ..._data.blocks import Block, row_scores
from ..._data.inputs import Table
from ..._data.schema import Schema
from ..._data.sources import Training
from ..._docstrings import documented
from ..._fitted.census import Census
from ..._fitted.distribution import blocks_of, per_row
from ..._fitted.record import Fitted, Form, RunReport
from ..._fitting.training import read_table_to_fit
from ..._io.networks.building import networks
from ..._learn.classify.augmented import ClassRows
from ..._learn.em.training_set import TrainingSet
from ..._model.cell_given_rest import given_rest
from ..._model.mixture import Mixture, log
from ..._threads import threads
from ..queries import JointModel
from .base import Classifier, class_name_of
from .objective import Pool, refitted, refitted_as

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

Self = TypeVar("Self", bound="DiscreteClassifier")


class Learned(NamedTuple):
    mixture: Mixture  # with the class last
    form: Form
    attributes: Mapping[str, Any] = {}
    runs: tuple[RunReport, ...] | None = None
    pool: Pool | None = None  # if the mixture is not to be refitted as one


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

    def _relearn(
        self, settings: SimpleNamespace, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> Learned:
        """`_learn` for a resample. A subclass that has hidden components starts from its own."""
        return self._learn(settings, schema, data, priors)

    def _refit(self, settings: SimpleNamespace, data: Training) -> Fitted:
        fitted, by_class = self._fitted, _by_class(settings, data)
        classes = self._classes_of(fitted.target.column, by_class.masses)
        mixture, *_, pool = self._relearn(settings, data.schema, by_class, classes.priors)
        if chosen := fitted.attributes.get("refit_params_"):
            members, combine = (pool.members, pool.combine) if pool else ([mixture], Mixture.pool)
            mixture = combine(refitted_as(chosen, members, data.schema, by_class))
        return replace(fitted, model=mixture, classes=classes)

    def _learn_conditional(
        self, settings: SimpleNamespace, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> Learned:
        quiet = SimpleNamespace(**vars(settings) | {"verbose": False})

        def learn_again(part: ClassRows) -> list[Mixture]:
            return [self._learn(quiet, schema, part, priors).mixture]

        joint = self._learn(settings, schema, data, priors)
        pool = joint.pool or Pool([joint.mixture], learn_again)
        mixture, attributes = refitted(pool, settings, schema, data)
        return joint._replace(mixture=mixture, attributes={**joint.attributes, **attributes})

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
            learn = self._learn if settings.objective == "joint" else self._learn_conditional
            mixture, form, attributes, runs, _ = learn(settings, schema, data, classes.priors)
        name = class_name_of(y, schema.positions)
        name = name if settings.class_node is None else settings.class_node
        facts = {"class_name": name, "classes": classes, "attributes": attributes, "runs": runs}
        self._keep(schema, mixture, form=form, census=Census.of(rows), **facts)
        return self

    @property
    def class_node_(self) -> Hashable:
        """The name of the class in networks and queries."""
        return self._fitted.class_name

    @property
    def networks_(self) -> list[DiscreteBayesianNetwork]:
        """The pgmpy networks, with the class as a node; in a multinet, the trees class by class."""
        return self._cached(networks)

    @property
    def network_weights_(self) -> np.ndarray:
        """The weight of each of `networks_` in the joint distribution."""
        return self._fitted.network_weights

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
