"""The file from which an interrupted fit goes on. It is an ordinary model file, with its runs."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import fields, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from .. import _storage
from .._core.em import Problem, Run
from .._core.model import Mixture
from .._tables.schema import Schema

# The parameters that make one fit another. The rest may change between attempts.
_DEFINING = (
    "n_components",
    "root_node",
    "shared_structure",
    "edge_penalty",
    "equivalent_sample_size",
    "shrinkage",
    "temperature",
    "n_init",
    "n_ensemble",
)


def _same_model(saved: Any, estimator: Any) -> bool:
    old, new = getattr(saved, "state", {}).get("_mixture"), getattr(estimator, "_mixture", None)
    return old is not None and new is not None and np.array_equal(old.tables, new.tables)


def _close(old: float, new: float) -> bool:
    return math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12)


class Checkpoint:
    """Reads and writes the runs of a `TreeMixture`. Without a path it does nothing."""

    def __init__(
        self,
        estimator: Any,
        schema: Schema,
        problem: Problem,
        validate: Callable[[Mixture], float] | None = None,
    ) -> None:
        self.estimator, self.schema = estimator, schema
        self.problem, self.validate = problem, validate
        self.path = None if estimator.checkpoint is None else Path(estimator.checkpoint)
        self.runs: dict[int, Run] = {}

    def _other_setting(self, old: dict[str, Any]) -> str | None:
        new = self.estimator
        # Only a whole number names one sequence of starts.
        for name in *_DEFINING, *["random_state"] * isinstance(new.random_state, Integral):
            if old[name] != getattr(new, name):
                return f"it was made with {name}={old[name]!r}"
        if isinstance(init := old["init"], str):
            return None if init == new.init else f"it was made with init={init!r}"
        return None if _same_model(init, new.init) else "its init was another model"

    def _other_data(self, schema: Schema, run: Run) -> str | None:
        """Rows are known by what a saved model scores on them, however they are stored."""
        labels = [[column.labels for column in own.columns] for own in (schema, self.schema)]
        if schema.names != self.schema.names or labels[0] != labels[1]:
            return "its columns or labels differ"
        if not _close(run.history[-1], self.problem.step(run.model, last=True).objective):
            return "the rows or their weights differ"
        scored = run.validation > -math.inf or self.estimator.n_components > 1
        validation = self.validate(run.model) if self.validate else -math.inf
        return "X_val differs" if scored and not _close(run.validation, validation) else None

    def _refuse_if(self, difference: str | None) -> None:
        if difference:
            raise ValueError(
                f"The checkpoint {self.path} belongs to another fit: {difference}. "
                "Delete it, or give another path."
            )

    def read(self) -> dict[int, Run]:
        """The runs to go on with, by number."""
        if self.path is None:
            return {}
        if not self.path.parent.is_dir():  # better now than after the first iteration
            raise FileNotFoundError(
                f"There is no folder for the checkpoint {self.path}. Create it."
            )
        if not self.path.exists():
            return {}
        saved = _storage.read(self.path, lambda saved: saved)
        if "_progress" not in saved.state:
            self._refuse_if("it is a finished model, not a checkpoint")
        if self.estimator.warm_start and _same_model(saved, self.estimator):
            return {}  # it records the fit before, where this one starts
        runs = {number: Run(**parts) for number, parts in saved.state["_progress"].items()}
        self._refuse_if(self._other_setting(saved.parameters))
        self._refuse_if(self._other_data(saved.state["_schema"], next(iter(runs.values()))))
        stricter = self.estimator.tol < saved.parameters["tol"]
        self.runs = {
            n: replace(run, converged=False) if stricter else run for n, run in runs.items()
        }
        return dict(self.runs)

    def write(self, number: int, run: Run) -> None:
        """Record a run. The model in the file is the best run's so far."""
        if self.path is None or self.runs.get(number) is run:
            return
        self.runs[number] = run
        runs = dict(sorted(self.runs.items()))
        progress = {
            n: {f.name: getattr(own, f.name) for f in fields(own)} for n, own in runs.items()
        }
        best = max(runs.values(), key=lambda own: (own.validation, own.history[-1]))
        snapshot = copy.copy(self.estimator)
        snapshot._keep(self.schema, best.model, [best], _progress=progress)
        snapshot.save(self.path)
