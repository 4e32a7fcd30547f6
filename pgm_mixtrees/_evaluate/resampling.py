"""The rows that a model is refitted on, and their random weights."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from .._data import sources
from .._data.columns import Column
from .._data.inputs import Table, TableWithTarget, as_table
from .._data.numbers import read_numbers
from .._data.rows import Rows
from .._data.schema import report_unseen
from .._data.sources import Labelled, Training, rows_of
from .._data.targets import read_measures, read_weights
from .._fitted.record import Fitted, Purpose, record_of
from .._fitted.training_summary import TrainingSummary
from .._wording import Advice, InputError, listed, warn

LIGHTEST = 1e-200  # so that no row, and with it perhaps a class, drops out of a resample
OTHER_SIZE = 0.01  # by which the weight of the rows may differ from that in fitting, unremarked


def _apart(table: Table, y: Any, name: Hashable, features: list[Hashable]) -> tuple[Table, Any]:
    """Split off the target, which is `y` or else the table's column of that name."""
    if y is not None:
        return table, y
    if name not in table.names or name in features:
        raise InputError(f"The targets are needed too. Pass them as y, or as a column {name!r}.")
    return table.split(table.names.index(name))


def _with_targets(fitted: Fitted, table: Table, y: Any) -> tuple[Table, Any]:
    """The table and the classes, as the model's own fit had them."""
    names = fitted.schema.names
    if fitted.purpose is Purpose.REGRESSION:
        features, y = _apart(table, y, names[-1], names[:-1])
        return TableWithTarget(features, names[-1], read_measures(y, features.n_rows)), None
    return (
        (table, None) if fitted.class_name is None else _apart(table, y, fitted.class_name, names)
    )


def _check_classes(data: Labelled, target: Column) -> None:
    own = data.target()
    assert own is not None
    if new := [label for label in own.labels if label not in target.lookup]:
        raise InputError(
            f"The model lacks the class(es) {listed(new)}. Give the rows it was fitted on."
        )
    if absent := [label for label in target.labels if label not in own.lookup]:
        raise InputError(
            f"No row has the model's class(es) {listed(absent)}. Give the rows it was fitted on."
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """A fitted estimator with the rows that it was fitted on."""

    model: Any
    data: Labelled
    given_weights: np.ndarray | None = None  # also of the rows of weight zero, which `data` lacks

    @classmethod
    def read(cls, model: object, X: Any, y: Any, sample_weight: Any) -> Sample:
        fitted = record_of(model)
        if fitted is None:
            raise TypeError(
                f"Cannot resample a {type(model).__name__}. Pass a fitted structure, density or "
                "classifier of pgm_mixtrees."
            )
        table, y = _with_targets(fitted, as_table(X), y)
        model = getattr(model, "estimator_", model)  # that of an imputer
        data = Labelled.to_fit(table, y, sample_weight)
        sample = cls(model, data, read_weights(sample_weight, table.n_rows))
        if fitted.classes:
            _check_classes(sample.data, fitted.classes.column)
        total, training = sample.training_summary.total, fitted.training_summary
        if training and abs(total / training.total - 1) > OTHER_SIZE:
            warn(
                f"The model was fitted on rows that count as {training.total:,.6g}, but these "
                f"count as {total:,.6g}, so its certainty will be misjudged. Give the same rows, ",
                Advice("with the same sample_weight.", "with the same weights."),
            )
        return sample

    @property
    def fitted(self) -> Fitted:
        return self.model._fitted

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(self.data.table.n_rows) if self.data.weights is None else self.data.weights

    @cached_property
    def target(self) -> Column | None:
        return self.fitted.classes.column if self.fitted.classes else self.data.target()

    @cached_property
    def classes(self) -> np.ndarray | None:
        """The position of each row's class."""
        return self.data.class_codes(self.target)

    @cached_property
    def _encoded(self) -> sources.Encoded:
        fitted, dense = self.fitted, not self.model._takes_sparse
        parts = fitted.schema, self.data.table, self.data.weights, self.classes
        encoded = sources.encode(*parts, dense=dense, model=fitted.kind)
        report_unseen(encoded.unseen, getattr(self.model, "handle_unknown", "warn"))
        return encoded

    @cached_property
    def _numbers(self) -> np.ndarray:
        table = self.data.table
        return read_numbers(table, self.fitted.schema.locate(table, self.fitted.kind))

    @property
    def rows(self) -> Rows | None:
        """The rows, coded in the model's states; None for a Gaussian model."""
        if self.fitted.is_gaussian:
            return None
        return rows_of(self.fitted.schema, self._encoded.blocks, self._encoded.incomplete)

    @property
    def dense_rows(self) -> Rows:
        """As `rows`, in blocks that have codes even if the table is sparse."""
        schema, data = self.fitted.schema, self.data
        encoded = sources.encode(
            schema, data.table, data.weights, dense=True, model=self.fitted.kind
        )
        return rows_of(schema, encoded.blocks, encoded.incomplete)

    @cached_property
    def training_summary(self) -> TrainingSummary:
        if rows := self.rows:
            return TrainingSummary.of(rows)
        return TrainingSummary(
            len(self.weights), self.weights.sum(), np.isnan(self._numbers).sum(axis=0)
        )

    def random_weights(self, rng: np.random.Generator) -> np.ndarray:
        """Rubin's Bayesian bootstrap. A row of weight w varies as w rows would together."""
        # In logarithms, since a gamma variate of a tiny shape is too small for a float.
        logs = (
            np.log(rng.gamma(self.weights + 1))
            - rng.exponential(size=len(self.weights)) / self.weights
        )
        shares = np.maximum(np.exp(logs - logs.max()), LIGHTEST)
        return shares * (self.training_summary.total / shares.sum())

    def refit(self, weights: np.ndarray) -> Fitted:
        """The model of the same rows under other weights."""
        fitted = self.fitted
        if fitted.is_gaussian:
            again = clone(self.model).fit(
                self._numbers, fitted.target.labels[self.classes], weights
            )
            return replace(again._fitted, schema=fitted.schema, class_name=fitted.class_name)
        blocks, _, incomplete = self._encoded
        parts = np.split(weights, np.cumsum([block.n_rows for block in blocks])[:-1])
        blocks = [replace(block, weights=part) for block, part in zip(blocks, parts)]
        # A count now varies with the weights as well as with the rows.
        rows = replace(rows_of(fitted.schema, blocks, incomplete), dispersion=2.0)
        return self.model._resampled(Training(fitted.schema, rows, self.target))
