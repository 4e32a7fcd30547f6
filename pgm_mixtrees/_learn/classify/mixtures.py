"""Classifiers whose trees differ: a mixture for each class, or one over features and class."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._model.classes import class_marginals, joint_of_classes, without_class
from ..._model.mixture import Mixture
from ..em.driver import Run, Stopping
from ..em.runs import Monitor, Plan
from ..em.steps import Problem
from ..select.ensemble import Goal, fit_ensemble
from ..select.recipes import PlainEM, Recipe, SelfSmoothing
from ..trees.edges import EdgeRule
from .augmented import ClassRows

CLASS_TOLERANCE = 1e-3  # nats a row; telling classes apart needs no closer fit


class OfClass(NamedTuple):
    runs: list[Run]
    results: Mapping[str, np.ndarray] = {}  # of the trials, if the size was chosen


def results_by_class(fits: list[OfClass]) -> dict[str, np.ndarray]:
    """The trials of all classes in one table."""
    tables = [
        {"class": np.full(len(f.results["n_runs"]), c), **f.results} for c, f in enumerate(fits)
    ]
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def joint_of(by_class: list[Mixture], priors: np.ndarray) -> Mixture:
    """A multinet as one mixture, from the mixture of each class."""
    owners = np.repeat(np.arange(len(by_class)), list(map(len, by_class)))
    return joint_of_classes(Mixture.ensemble(by_class), owners, priors)


def _of_each_class(joint: Mixture) -> list[Mixture]:
    trees, owners = without_class(joint), class_marginals(joint).argmax(axis=1)
    return [trees.select(np.flatnonzero(owners == c)) for c in range(joint.arities[-1])]


@dataclass(frozen=True, eq=False)
class Multinet:
    """A mixture for each class of some rows."""

    classes: ClassRows
    rule_for: Callable[[float], EdgeRule]  # rows of some total weight
    seed: int
    n_components: int | Literal["auto"]
    n_ensemble: int
    equivalent_sample_size: float
    shrinkage: float
    max_iter: int

    def _rows(self, c: int) -> Rows:
        return self.classes.rows.derive(partial(_of_class, c))

    def _problem(self, rows: Rows) -> Problem:
        # One tree shrinks toward all classes, and several toward their own.
        data = self.classes.data
        if self.n_components != 1:
            data = data.part(rows := rows.compacted())
        family = data.family(self.equivalent_sample_size, self.shrinkage)
        return Problem(rows, family, self.rule_for(rows.total))

    def _plain_em(self, size: int, c: int) -> PlainEM:
        plan = Plan(
            size, "independent", self.seed + c, n_ensemble=self.n_ensemble if size > 1 else 1
        )
        return PlainEM(self._problem, Stopping(self.max_iter, CLASS_TOLERANCE), plan)

    def _fit_class(self, monitor: Monitor, c: int) -> OfClass:
        rows = self._rows(c)
        if self.n_components != "auto":
            return OfClass(self._plain_em(self.n_components, c).runs(rows, monitor))
        goal = Goal(n_runs=self.n_ensemble, max_iter=min(Goal.max_iter, self.max_iter))
        choice = fit_ensemble(rows, None, goal, self.rule_for(rows.total), self.seed + c, monitor)
        return OfClass(choice.runs, choice.results())

    def fit(self, monitor: Monitor) -> list[OfClass]:
        return monitor.side_by_side(
            partial(self._fit_class, monitor), range(self.classes.n_classes)
        )

    def follow_recipes(self, trials: Mapping[str, Any], start: Mixture | None) -> list[Mixture]:
        """The mixture of each class by its recipe. `trials` are those of all classes, if any."""
        starts = repeat(None) if start is None else _of_each_class(start)
        by_class = zip(range(self.classes.n_classes), starts)
        return [self._recipe(trials, c)(self._rows(c), own) for c, own in by_class]

    def _recipe(self, trials: Mapping[str, Any], c: int) -> Recipe:
        if self.n_components != "auto":
            return self._plain_em(self.n_components, c)
        own = {name: values[trials["class"] == c] for name, values in trials.items()}
        return SelfSmoothing(own, self.rule_for(self.classes.masses[c]), self.seed + c)


def _of_class(c: int, block: Block) -> Block:
    return block.take(np.flatnonzero(block.classes == c))


def class_last(rows: Rows, n_classes: int) -> Rows:
    """The rows with their class as one more column."""
    arities, incomplete = np.append(rows.arities, n_classes), np.append(rows.incomplete, False)
    parts = rows.parts.map(Block.with_classes_last)
    smooth = np.append(rows.smooth, False)
    return replace(rows, parts=parts, arities=arities, incomplete=incomplete, smooth=smooth)
