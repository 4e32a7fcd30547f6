"""The file from which an interrupted fit goes on. It is an ordinary model file, with its runs."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .._data.schema import Schema
from .._fitted.record import Fitted, record_of
from .._io.archive import Saved, read_archive
from .._io.atomic import FileInUse
from .._io.model_format import is_checkpoint, record_from
from .._learn.em.driver import Run, Stop, Stopping
from .._learn.em.steps import Problem, evaluate
from .._wording import InputError, Option, Part, warn
from .training import settled

# The parameters that make one fit another. The rest may change between attempts.
_DEFINING = (
    "n_components",
    "root_node",
    "shared_structure",
    "shrinkage",
    "edge_penalty",
    "equivalent_sample_size",
    "temperature",
    "marginal_smoothing",
    "parsimony",
    "n_init",
    "n_ensemble",
)


class Checkpoint(NamedTuple):
    save: Callable[[dict[int, Run]], None]
    runs: dict[int, Run]  # by number

    def record(self, number: int, run: Run) -> None:
        if self.runs.get(number) is run:
            return
        self.runs[number] = run
        try:
            self.save(dict(sorted(self.runs.items())))
        except FileInUse as error:  # the next iteration tries again
            warn(f"The checkpoint {error.filename} is in use, and keeps an earlier iteration.")


def _is_model(saved: Saved | str, fitted: Fitted | None) -> bool:
    if isinstance(saved, str) or not saved.state or fitted is None:
        return False
    return np.array_equal(
        record_from(saved.kind, saved.state).mixture.tables, fitted.mixture.tables
    )


def _other_setting(old: dict[str, Any], new: SimpleNamespace) -> list[Part]:
    old = {"marginal_smoothing": 0.0, "parsimony": 0.0} | old  # format 1 has neither
    old = settled(old, old["n_components"])
    new = SimpleNamespace(**settled(vars(new), new.n_components))
    # Only a whole number names one sequence of starts.
    for name in *_DEFINING, *["random_state"] * isinstance(new.random_state, Integral):
        if old[name] != getattr(new, name):
            return ["it was made with ", Option(name, old[name])]
    if isinstance(old["init"], str):  # in format 1, the default was "merge"
        is_same = new.init == old["init"] or (old["init"], new.init) == ("merge", "auto")
        return [] if is_same else [f"it was made with init={old['init']!r}"]
    return [] if _is_model(old["init"], record_of(new.init)) else ["its init was another model"]


def _other_data(old: Fitted, schema: Schema, problem: Problem, stopping: Stopping) -> list[Part]:
    """Say how the rows differ from the checkpoint's, judged by its model's objective on them."""
    labels = [[column.labels for column in one.columns] for one in (old.schema, schema)]
    if old.schema.names != schema.names or labels[0] != labels[1]:
        return ["its columns or labels differ"]
    run = next(iter((old.unfinished or {}).values()))
    close = partial(math.isclose, rel_tol=1e-9, abs_tol=1e-12)
    if not close(run.history[-1], evaluate(problem, run.model)):
        return ["the rows or their weights differ"]
    was_validated = run.validation > -math.inf or len(run.model) > 1  # a single tree never is
    validation = stopping.validate(run.model) if stopping.validate else -math.inf
    return ["X_val differs"] if was_validated and not close(run.validation, validation) else []


def runs_to_resume(
    settings: SimpleNamespace,
    start: Fitted | None,
    schema: Schema,
    problem: Problem,
    stopping: Stopping,
) -> dict[int, Run]:
    """Read the runs in a `TreeMixture`'s checkpoint, and refuse the checkpoint of another fit."""
    path = Path(settings.checkpoint)
    if not path.parent.is_dir():  # better now than after the first iteration
        raise FileNotFoundError(f"There is no folder for the checkpoint {path}. Create it.")
    if not path.exists():
        return {}
    saved = read_archive(path, lambda saved: saved)
    old = record_from(saved.kind, saved.state) if is_checkpoint(saved.state) else None
    if old is None or old.unfinished is None:
        difference: list[Part] = ["it is a finished model, not a checkpoint"]
    elif settings.warm_start and _is_model(saved, start):
        return {}  # it records the fit before, where this one starts
    else:
        difference = _other_setting(saved.parameters, settings)
        difference = difference or _other_data(old, schema, problem, stopping)
        if not difference:
            if settings.tol >= saved.parameters["tol"]:
                return dict(old.unfinished)
            return {n: replace(run, stop=Stop.UNFINISHED) for n, run in old.unfinished.items()}
    raise InputError(
        f"The checkpoint {path} belongs to another fit: ",
        *difference,
        ". Delete it, or give another path.",
    )
