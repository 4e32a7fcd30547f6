"""The file from which an interrupted fit goes on. It is an ordinary model file, with its runs."""

from __future__ import annotations

import copy
import math
import os
from numbers import Integral
from typing import Any

from .. import _storage
from .._core.em import Problem, Run
from .._tables.schema import Schema

# The parameters that make one fit another. The rest may change between attempts.
_DEFINING = (
    "n_components",
    "root_node",
    "shared_structure",
    "edge_penalty",
    "n_init",
    "n_ensemble",
    "random_state",
)


class Checkpoint:
    def __init__(self, estimator: Any, schema: Schema, problem: Problem) -> None:
        self.estimator, self.schema, self.problem = estimator, schema, problem
        self.path, self.runs = estimator.checkpoint, dict[int, Run]()

    def _difference(self, saved: _storage.Saved) -> str | None:
        if "_progress" not in saved.state:
            return "it is a finished model, not a checkpoint"
        for name in _DEFINING:
            old, new = saved.parameters[name], getattr(self.estimator, name)
            if old != new and (name != "random_state" or isinstance(new, Integral)):
                return f"it was made with {name}={old!r}"
        old, new = (
            (schema.names, [column.labels for column in schema.columns])
            for schema in (saved.state["_schema"], self.schema)
        )
        if old != new:
            return "its columns or labels differ"
        model, history, *_ = next(iter(saved.state["_progress"].values()))
        objective = self.problem.step(model, last=True).objective
        if not math.isclose(objective, history[-1], rel_tol=1e-9, abs_tol=1e-12):
            return "the rows or the priors differ"
        return None

    def read(self) -> dict[int, Run]:
        if self.path is None or not os.path.exists(self.path):
            return {}
        saved = _storage.read(self.path, lambda saved: saved)
        if difference := self._difference(saved):
            raise ValueError(
                f"The checkpoint {self.path} belongs to another fit: {difference}. "
                "Delete it, or give another path."
            )
        self.runs = {number: Run(*parts) for number, parts in saved.state["_progress"].items()}
        if self.estimator.tol < saved.parameters["tol"]:
            self.runs = {
                n: Run(r.model, r.history, False, r.validation) for n, r in self.runs.items()
            }
        return dict(self.runs)

    def write(self, number: int, run: Run) -> None:
        if self.path is None:
            return
        self.runs[number] = run
        progress = {
            n: [r.model, r.history, r.converged, r.validation] for n, r in self.runs.items()
        }
        snapshot = copy.copy(self.estimator)
        snapshot._keep(self.schema, run.model, [run], _progress=progress)
        snapshot.save(self.path)
