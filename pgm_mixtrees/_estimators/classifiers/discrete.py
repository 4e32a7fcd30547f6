"""A discrete classifier is one mixture of trees over the features and the class."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np

from ... import _networks
from ..._core.augmented import ClassRows
from ..._core.blocks import Block
from ..._core.classes import given_class, with_class
from ..._core.inference import MISSING
from ..._core.model import Mixture, log
from ..._core.rows import row_scores
from ..._tables import sources
from ..._tables.columns import Column
from ..._tables.inputs import Table
from ..._tables.schema import Schema
from ..._tables.targets import class_array, name_of
from ..._wording import warn
from ..parameters import documented
from ..queries import Queryable
from .base import Classifier

Self = TypeVar("Self", bound="DiscreteClassifier")


def tied(features: Mixture, owners: np.ndarray, priors: np.ndarray) -> Mixture:
    """The joint model of components that each belong to one class."""
    weights = features.weights / np.bincount(owners, features.weights)[owners] * priors[owners]
    return with_class(Mixture(features.forests, weights, features.tables), owners, len(priors))


class DiscreteClassifier(Classifier, Queryable):
    _saved: ClassVar[tuple[str, ...]] = (
        "_mixture",
        "_schema",
        "_target",
        "_class_name",
        "classes_",
        "priors_",
    )
    _takes_sparse: ClassVar[bool] = False  # whether the kernels for sparse binary rows serve it
    _target: Column
    _class_name: Hashable
    class_node: Hashable

    def _fit_joint(
        self, schema: Schema, data: ClassRows, priors: np.ndarray
    ) -> tuple[Mixture, dict[str, Any]]:
        """The mixture, with the class last, and any other fitted attributes."""
        raise NotImplementedError

    @documented
    def fit(self: Self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the bins, the edges and the tables.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,)
            The class of each row: labels of any type, none missing.
        {sample_weight}

        Returns
        -------
        self
        """
        self._require_classes(y)
        with self._threads():
            schema, rows, target = self._learn(X, y, sample_weight, dense=not self._takes_sparse)
            assert target is not None
            data, classes = ClassRows(rows, len(target.labels)), class_array(target)
            priors = self._choose_priors(classes, data.masses)
            mixture, more = self._fit_joint(schema, data, priors)
        name = next(n for n in (self.class_node, name_of(y), "class") if n is not None)
        if isinstance(name_of(y), str) and name_of(y) in schema.positions:
            warn(
                f"X has a column named like y, {name_of(y)!r}. If it is the class, drop it from X."
            )
        self._set_fitted(
            _mixture=mixture,
            _schema=schema,
            _target=target,
            _class_name=name,
            classes_=classes,
            priors_=priors,
            **more,
        )
        return self

    @property
    def class_node_(self) -> Hashable:
        """The name of the class in networks and queries."""
        self._check_fitted()
        return self._class_name

    @property
    def _variables(self) -> Schema:
        def build() -> Schema:
            _networks.check_free(self._schema, self._class_name, "class_node")
            return self._schema.with_column(self._class_name, self._target)

        return self._cached("all", build)

    def _arities(self) -> list[int]:
        return [*super()._arities(), len(self.classes_)]

    def _block_joint(self, block: Block) -> np.ndarray:
        possible = np.flatnonzero(self.priors_).tolist()
        given = self._cached("given", lambda: [given_class(self._mixture, c) for c in possible])
        # Class by class in memory, since NumPy is slow to reduce over many short lines.
        joint = np.full((block.n_rows, len(self.priors_)), -np.inf, order="F")
        for c, mixture in zip(possible, given):
            joint[:, c] = row_scores(mixture, block)
        return joint + log(self.priors_)

    def _joint(self, table: Table) -> np.ndarray:
        return self._per_row(table, self._block_joint)

    def _joints_without(self, table: Table) -> Iterator[tuple[Hashable, np.ndarray]]:
        blocks = sources.encode(self._schema, table, dense=True).blocks

        def without(j: int, block: Block) -> np.ndarray:
            codes = block.codes.copy()
            codes[j] = MISSING
            return self._block_joint(Block.of(codes, keep=True))

        for j, name in enumerate(self._schema.names):
            yield name, np.concatenate([without(j, block) for block in blocks])
