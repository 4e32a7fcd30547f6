"""What every fit works on: its checked arguments, and its rows in their states."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._data.columns import Column
from .._data.rows import Rows
from .._data.schema import Schema
from .._fitted.classes import Classes
from .._fitted.record import Fitted
from .._fitted.training_summary import TrainingSummary
from .._learn.classify.augmented import ClassRows
from .._learn.em.runs import Monitor
from .._learn.em.training_set import TrainingSet
from .._learn.trees.edges import EdgeRule
from .._rules.rulebook import Rulebook
from .training import edge_rule, read_rows


@dataclass(frozen=True, eq=False)
class Task:
    kind: str  # the name of the estimator's class
    settings: SimpleNamespace
    schema: Schema
    rows: Rows
    target: Column | None = None  # the class, if the rows have one
    seed: int = 0
    monitor: Monitor = field(default_factory=Monitor)
    rules: Rulebook | None = None

    def on(self, rows: Rows) -> Task:
        """The same task on a resample or a fold."""
        return replace(self, rows=rows)

    def with_settings(self, **changes: Any) -> Task:
        return replace(self, settings=SimpleNamespace(**vars(self.settings) | changes))

    def rule_for(self, total: float) -> EdgeRule:
        """The rule for edges in rows of some `total` weight, on which BIC's penalty depends."""
        return edge_rule(self.settings, self.schema, total)

    @property
    def edge_rule(self) -> EdgeRule:
        return self.rule_for(self.rows.total)

    @cached_property
    def by_class(self) -> ClassRows:
        assert self.target is not None
        alpha = getattr(self.settings, "alpha", 0.0)
        return ClassRows(TrainingSet(self.rows), len(self.target.labels)).smoothed_by(alpha)

    @cached_property
    def classes(self) -> Classes | None:
        """Those of a classifier, with their priors."""
        if self.target is None or not hasattr(self.settings, "priors"):
            return None
        return Classes.of(self.target, self.by_class.masses, self.settings.priors)

    @property
    def class_priors(self) -> np.ndarray:
        assert self.classes is not None
        return self.classes.priors

    @cached_property
    def _summary(self) -> TrainingSummary:
        return TrainingSummary.of(self.rows)

    def validation_rows(self, X_val: Any, *, dense: bool = False) -> Rows | None:
        if X_val is None:
            return None
        return read_rows(self.schema, X_val, self.settings.handle_unknown, dense=dense)

    def record(self, model: Any, **facts: Any) -> Fitted:
        """The record of a model of these rows. `facts` are further fields of it."""
        facts |= {"classes": self.classes, "training_summary": self._summary, "rules": self.rules}
        return Fitted(self.kind, self.schema, model, settings=self.settings, **facts)
