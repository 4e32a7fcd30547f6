"""Classifiers whose trees differ: a mixture for each class, or one over features and class."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._model.mixture import Mixture
from ..em.driver import Run, Stopping
from ..em.runs import Monitor, Plan, fit_mixture, pooled
from ..em.steps import Problem
from ..em.training_set import TrainingSet
from ..select.ensemble import Goal, fit_ensemble
from ..select.refits import pooled_like, refit_members, refit_pool, run_again
from ..trees.edges import EdgeRule
from .augmented import ClassRows

RuleFor = Callable[[float], EdgeRule]  # the rule for rows of some total weight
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


class Multinet(NamedTuple):
    """The settings of the mixture of each class."""

    n_components: int | Literal["auto"]
    n_ensemble: int
    equivalent_sample_size: float
    shrinkage: float
    max_iter: int

    def fit(
        self, classes: ClassRows, rule_for: RuleFor, seed: int, monitor: Monitor
    ) -> list[OfClass]:
        fit_class = partial(self._fit_class, classes.data, rule_for, seed, monitor)
        return monitor.side_by_side(fit_class, range(classes.n_classes))

    def _fit_class(
        self, data: TrainingSet, rule_for: RuleFor, seed: int, monitor: Monitor, c: int
    ) -> OfClass:
        rows = data.rows.derive(partial(_of_class, c))
        rule, size = rule_for(rows.total), self.n_components
        if size == "auto":
            goal = Goal(n_runs=self.n_ensemble, max_iter=min(Goal.max_iter, self.max_iter))
            choice = fit_ensemble(rows, None, goal, rule, seed + c, monitor)
            return OfClass(choice.runs, choice.results())
        plan = Plan(size, "independent", seed + c, n_ensemble=self.n_ensemble if size > 1 else 1)
        problem = self._problem(data, rows, rule, size)
        return OfClass(fit_mixture(problem, plan, self._stopping, monitor))

    @property
    def _stopping(self) -> Stopping:
        return Stopping(self.max_iter, CLASS_TOLERANCE)

    def _problem(self, data: TrainingSet, rows: Rows, rule: EdgeRule, size: int) -> Problem:
        # One tree shrinks toward all classes, and several toward their own.
        of_class = data.part(rows if size == 1 else rows.compacted())
        family = (data if size == 1 else of_class).family(
            self.equivalent_sample_size, self.shrinkage
        )
        return Problem(of_class.rows, family, rule)

    def again(
        self,
        data: TrainingSet,
        rule_for: RuleFor,
        seed: int,
        results: Mapping[str, Any] | None,
        c: int,
        start: Mixture | None,
    ) -> Mixture:
        """The mixture of class c on other rows, as `run_again` makes it."""
        rows = data.rows.derive(partial(_of_class, c))
        rule = rule_for(rows.total)
        if results:
            own = {name: values[results["class"] == c] for name, values in results.items()}
            return run_again(own, start, rows, rule, seed + c)
        if start is None:
            return pooled(self._fit_class(data, rule_for, seed, Monitor(), c).runs)
        if self.n_components == "auto":  # files of format 2 do not say what was chosen
            return pooled_like(start, refit_members(start, repeat(1.0), rows, rule))
        return refit_pool(start, self._problem(data, rows, rule, len(start)), self._stopping)


def _of_class(c: int, block: Block) -> Block:
    return block.take(np.flatnonzero(block.classes == c))


def class_last(rows: Rows, n_classes: int) -> Rows:
    """The rows with their class as one more column."""
    arities, incomplete = np.append(rows.arities, n_classes), np.append(rows.incomplete, False)
    parts = rows.parts.map(Block.with_classes_last)
    smooth = np.append(rows.smooth, False)
    return replace(rows, parts=parts, arities=arities, incomplete=incomplete, smooth=smooth)
