"""Classifiers whose trees differ: a mixture for each class, or one over features and class."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Literal, NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._model.mixture import Mixture
from ..em.driver import Run, Stopping
from ..em.runs import Monitor, Plan, fit_mixture
from ..em.steps import Problem
from ..em.training_set import TrainingSet
from ..select.ensemble import Choice, Goal, fit_ensemble, learner_of
from ..select.refits import pooled_like, refit_members, refit_pool
from ..trees.edges import EdgeRule
from .augmented import ClassRows

RuleFor = Callable[[float], EdgeRule]  # the rule for rows of some total weight
RERUNS = 3  # enough to behave as an ensemble does
CLASS_TOLERANCE = 1e-3  # nats a row; telling classes apart needs no closer fit


class Multinet(NamedTuple):
    """The settings of the mixture of each class."""

    n_components: int | Literal["auto"]
    n_ensemble: int
    equivalent_sample_size: float
    shrinkage: float
    max_iter: int

    def fit(
        self, classes: ClassRows, rule_for: RuleFor, seed: int, monitor: Monitor
    ) -> list[list[Run]]:
        """The runs of each class."""
        fit_class = partial(self._fit_class, classes.data, rule_for, seed, monitor)
        return monitor.side_by_side(fit_class, range(classes.n_classes))

    def _fit_class(
        self, data: TrainingSet, rule_for: RuleFor, seed: int, monitor: Monitor, c: int
    ) -> list[Run]:
        rows = data.rows.derive(partial(_of_class, c))
        rule, size = rule_for(rows.total), self.n_components
        if size == "auto":
            goal = Goal(n_runs=self.n_ensemble, max_iter=min(Goal.max_iter, self.max_iter))
            return fit_ensemble(rows, None, goal, rule, seed + c, monitor).runs
        plan = Plan(size, "independent", seed + c, n_ensemble=self.n_ensemble if size > 1 else 1)
        return fit_mixture(self._problem(data, rows, rule, size), plan, self._stopping, monitor)

    @property
    def _stopping(self) -> Stopping:
        return Stopping(self.max_iter, CLASS_TOLERANCE)

    def _problem(self, data: TrainingSet, rows: Rows, rule: EdgeRule, size: int) -> Problem:
        # One tree shrinks toward all classes, and several toward their own.
        of_class = data.part(rows if size == 1 else rows.compacted())
        family = (data if size == 1 else of_class).family(
            self.equivalent_sample_size, self.shrinkage
        )
        return of_class.problem(family, rule)

    def refit(self, data: TrainingSet, rule_for: RuleFor, c: int, mixture: Mixture) -> Mixture:
        """Go on from the `mixture` of class c."""
        rows = data.rows.derive(partial(_of_class, c))
        if self.n_components == "auto":
            members = refit_members(mixture, repeat(1.0), rows, rule_for(rows.total))
            return pooled_like(mixture, members)
        problem = self._problem(data, rows, rule_for(rows.total), len(mixture))
        return refit_pool(mixture, problem, self._stopping)


def _of_class(c: int, block: Block) -> Block:
    return block.take(np.flatnonzero(block.classes == c))


def class_last(rows: Rows, n_classes: int) -> Rows:
    """The rows with their class as one more column."""
    arities, incomplete = np.append(rows.arities, n_classes), np.append(rows.incomplete, False)
    parts = rows.parts.map(Block.with_classes_last)
    smooth = np.append(rows.smooth, False)
    return replace(rows, parts=parts, arities=arities, incomplete=incomplete, smooth=smooth)


def rerun(choice: Choice, rule: EdgeRule, seed: int, data: ClassRows) -> list[Mixture]:
    """A few runs of a classifier's recipes on other rows, with no new trials."""
    learner = learner_of(class_last(data.rows, data.n_classes), rule, Monitor())
    recipes = choice.recipes[:: math.ceil(len(choice.recipes) / RERUNS)]
    starts = (learner.start(r.n_components, r.init, (seed, n)) for n, r in enumerate(recipes))
    return [learner.follow(recipe, start).model for recipe, start in zip(recipes, starts)]
