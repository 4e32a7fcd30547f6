"""Training a classifier's tables for P(class | row), as in Greiner & Zhou's ELR.

1. Flatten the tables of the joint fit toward each column's marginal. Trees count related evidence
   twice, and the rows that they were fitted to cannot show that.
2. From there, take some steps of L-BFGS on the log loss, with a weak ridge.

How far to flatten, and how many steps to take, is settled by cross-validating the whole fit.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from ..._data.rows import Rows
from ..._model.classes import with_priors
from ..._model.marginals import state_marginals
from ..._model.mixture import Mixture
from ..._model.rounding import rounded
from ..em.runs import Monitor
from ..em.training_set import TrainingSet
from ..select.members import members_of, with_members
from ..select.recipes import Recipe
from ..splits import enough_folds
from .augmented import ClassRows
from .class_loss import Branches, ClassLoss
from .logit_basis import States, logit_basis

SHARPNESSES = (0.6, 0.3)  # the powers to which the tables may be raised
STEPS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)  # that are scored
HORIZONS = (16, 64, 256)  # a descent goes on to the next while its last steps still help
RIDGE = 0.02  # in nats; it only keeps separable classes from running away
ENOUGH_HELD_OUT = 2000  # rows, after which no more folds are fitted
# More steps are not worth a held-out loss that is lower by less than this share, or these nats.
SLACK_SHARE, SLACK = 0.01, 1e-3


class Tuning(NamedTuple):
    """The two settings of discriminative training."""

    sharpness: float
    n_steps: int


UNTRAINED = Tuning(1.0, 0)


def flattened(joint: Mixture, sharpness: float) -> Mixture:
    """Each feature's table becomes P(x | parent)^sharpness × P(x)^(1 − sharpness), normalised."""
    forests, d = joint.forests, len(joint.arities)
    marginals = joint.weights @ state_marginals(joint)
    of_cell = marginals[forests.cell_states % len(marginals)]
    tables = forests.normalise(joint.tables**sharpness * of_cell ** (1 - sharpness))
    is_class = forests.per_cell(np.arange(d) == d - 1)
    return replace(joint, tables=np.where(is_class, joint.tables, tables))


@dataclass(frozen=True, eq=False)
class Descent:
    """L-BFGS on the log loss of one mixture. Its parameters are those of `logit_basis`."""

    start: Mixture
    data: ClassRows
    columns: Sequence[States]  # of the features
    trend: tuple[float, ...] = ()  # if the classes are the states of a number, their values
    ridge: float = RIDGE

    @cached_property
    def loss(self) -> ClassLoss:
        return ClassLoss(self.start, self.data.masses / self.data.masses.sum())

    @cached_property
    def basis(self) -> sparse.csr_array:
        target = States(self.data.n_classes, len(self.trend), fine=True, trend=self.trend)
        return logit_basis(self.start.forests, [*self.columns, target])

    def objective(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss with its ridge, and the gradient; per row."""
        loss, by_cell = self.loss.with_gradient(self.basis @ parameters, self.data.rows)
        loss += 0.5 * self.ridge * np.square(parameters).sum()
        gradient = by_cell @ self.basis + self.ridge * parameters
        return loss / self.data.rows.total, gradient / self.data.rows.total

    def path(self, steps: Sequence[int], monitor: Monitor) -> list[np.ndarray]:
        """The parameters after each number of `steps`, which ascend."""
        parameters, taken = np.zeros(self.basis.shape[1]), count(1)
        path = [parameters] if steps[0] == 0 else []

        def after_step(parameters: np.ndarray) -> None:
            monitor.tick()
            if next(taken) in steps:
                path.append(parameters)

        if steps[-1]:
            options = {"maxiter": steps[-1], "maxcor": 6, "gtol": 1e-9}
            parameters = minimize(
                self.objective,
                parameters,
                method="L-BFGS-B",
                jac=True,
                callback=after_step,
                options=options,
            ).x
        return path + [parameters] * (len(steps) - len(path))  # it may have converged

    def branches(self, parameters: np.ndarray) -> Branches:
        return self.loss.branches(self.basis @ parameters)

    def joint(self, parameters: np.ndarray) -> Mixture:
        return self.loss.joint(self.basis @ parameters)


class Fold(NamedTuple):
    """The joint fit to one part of the rows, and the other part."""

    members: list[Mixture]
    train: ClassRows
    held: Rows


def _best(losses: dict[Tuning, float]) -> Tuning:
    """The tuning with the fewest steps among those that are about as good as any."""
    good_enough = min(losses.values()) * (1 + SLACK_SHARE) + SLACK
    good = [tuning for tuning, loss in losses.items() if loss <= good_enough]
    return min(good, key=lambda tuning: (tuning.n_steps, losses[tuning]))


class Search(NamedTuple):
    losses: dict[Tuning, float]  # on held-out rows, per row

    @property
    def best(self) -> Tuning:
        return _best(self.losses)

    def results(self) -> dict[str, np.ndarray]:
        """One entry for each tuning that was scored."""
        lines = [tuning._asdict() | {"log_loss": loss} for tuning, loss in self.losses.items()]
        return {name: np.array([line[name] for line in lines]) for name in lines[0]}


@dataclass(frozen=True, eq=False)
class ConditionalFit:
    """Discriminative training of a classifier's joint fit."""

    data: ClassRows
    columns: Sequence[States]  # of the features
    priors: np.ndarray  # of the classes
    by_member: bool  # whether an ensemble's members are trained apart, so that their errors differ
    monitor: Monitor

    def _members(self, joint: Mixture) -> list[Mixture]:
        return members_of(joint) if self.by_member else [joint]

    def _fold(self, recipe: Recipe, train: Rows, held: Rows) -> Fold:
        by_class = replace(self.data, data=TrainingSet(train))
        return Fold(self._members(recipe(train, None)), by_class, held)

    def _descend(
        self, data: ClassRows, sharpness: float, steps: Sequence[int], member: Mixture
    ) -> tuple[Descent, list[np.ndarray]]:
        descent = Descent(flattened(member, sharpness), data, self.columns)
        return descent, descent.path(steps, self.monitor)

    def _losses(self, folds: list[Fold], sharpness: float, horizon: int) -> dict[Tuning, float]:
        """The held-out loss per row after each number of steps up to `horizon`."""
        steps = [n for n in STEPS if n <= horizon]
        losses = np.zeros(len(steps))
        for members, train, held in folds:
            descend = partial(self._descend, train, sharpness, steps)
            descents = self.monitor.side_by_side(descend, members)
            for i in range(len(steps)):
                ensemble = Branches.ensemble(
                    [descent.branches(path[i]) for descent, path in descents]
                )
                losses[i] += ensemble.held_out_loss(held)
        losses /= sum(fold.held.total for fold in folds)
        return {Tuning(sharpness, n): float(loss) for n, loss in zip(steps, losses)}

    def search(self, recipe: Recipe, seed: int) -> Search:
        """Score some tunings by cross-validation. The `recipe` is that of the joint fit."""
        splits = enough_folds(self.data.rows.gathered(), ENOUGH_HELD_OUT, seed)
        folds = [self._fold(recipe, train, held) for train, held in splits]
        if not folds:  # no class has a row to spare
            return Search({UNTRAINED: math.inf})
        losses = self._losses(folds, *UNTRAINED)
        if losses[UNTRAINED] <= SLACK:  # there is nothing to gain
            return Search(losses)
        for sharpness in SHARPNESSES:
            losses |= self._losses(folds, sharpness, HORIZONS[0])
        for reached, horizon in zip(HORIZONS, HORIZONS[1:]):
            best = _best(losses)
            if best.n_steps == reached:
                losses |= self._losses(folds, best.sharpness, horizon)
        return Search(losses)

    def _trained(self, tuning: Tuning, member: Mixture) -> Mixture:
        descent, path = self._descend(self.data, tuning.sharpness, [tuning.n_steps], member)
        return replace(descent.joint(path[-1]), members=member.members)

    def train(self, tuning: Tuning, joint: Mixture) -> Mixture:
        if tuning == UNTRAINED:
            return joint
        members = self.monitor.side_by_side(partial(self._trained, tuning), self._members(joint))
        if not self.by_member:
            return members[0]
        return with_priors(rounded(with_members(joint, members)), self.priors)
