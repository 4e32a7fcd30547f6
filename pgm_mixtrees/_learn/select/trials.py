"""Trying mixtures of growing sizes on held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..._data.blocks import Block, row_scores
from ..._data.rows import Rows
from ..._model.inference import MISSING
from ..._model.mixture import Mixture
from ..em.driver import Run, Stop, Stopping, drive
from ..em.runs import cheap_restarts
from ..em.steps import Iteration
from .learner import TOLERANCE, Adapted, Learner, Schedule

TEMPERATURES = (1.0, 1.7, 3.0, 5.0, 8.0)
SMALL_SIZE = 8  # up to which a size that does not help is no reason to stop
SHARP_SIZE = 4  # up to which every tree has rows enough, and no higher temperature is tried
PREDICTING_PATIENCE = 4  # more steps without a gain, since the score of a target rises unevenly
# The shares of one tree's score that a step and a higher temperature must gain. Warmth blurs
# what holds among several columns, so it is worth only a clear gain.
STEP_GAIN, WARMING_GAIN = 5e-4, 3e-3
CHANCE = 2.0  # nats on all held-out rows, which a candidate may gain by luck
LEAST_PROBABILITY = 1e-5  # added to that of a row's target, so that no one row decides


class RowScores(NamedTuple):
    """Log-probabilities of the held-out rows, in a form that can be averaged."""

    joint: np.ndarray
    features: np.ndarray | None  # without the last column, if that is to be predicted

    def averaged_with(self, other: RowScores, share: float = 0.5) -> RowScores:
        """Those of the mixture of two models, in which this one has the `share`."""

        def average(own: Any, others: Any) -> Any:
            if own is None or share == 1:
                return own
            return np.logaddexp(own + np.log(share), others + np.log1p(-share))

        return RowScores(*map(average, self, other))


def _block_scores(model: Mixture, hide_target: bool, block: Block) -> list[np.ndarray]:
    def without_target() -> Block:
        codes = block.codes.copy()
        codes[-1] = MISSING
        return Block.of(codes, keep=block.keep)

    return [row_scores(model, block.derived("features", without_target) if hide_target else block)]


def _block_weights(block: Block) -> list[np.ndarray]:
    return [block.weighted(np.ones(block.n_rows))]


class HeldOut:
    """Rows that judge a model by their likelihood, or by that of their last column alone."""

    def __init__(self, rows: Rows, predicts: bool) -> None:
        self.rows, self.predicts = rows, predicts
        self._weights = np.concatenate(rows.parts.sum(_block_weights))
        self.per_row = 1 / max(rows.total, rows.n_rows)  # what one nat adds to a mean

    def row_scores(self, model: Mixture) -> RowScores:
        def scores(hide_target: bool) -> np.ndarray:
            return np.concatenate(self.rows.parts.sum(partial(_block_scores, model, hide_target)))

        return RowScores(scores(False), scores(True) if self.predicts else None)

    def mean(self, scores: RowScores) -> float:
        logs = scores.joint
        if scores.features is not None:
            logs = np.log(np.exp(logs - scores.features) + LEAST_PROBABILITY)
        return float(np.average(logs, weights=self._weights))

    def score(self, model: Mixture) -> float:
        return self.mean(self.row_scores(model))


class Trial(NamedTuple):
    """A run that held-out rows stopped."""

    schedule: Schedule
    start: Mixture
    run: Run
    row_scores: RowScores
    score: float  # their mean

    @property
    def size(self) -> int:
        return self.schedule.n_components

    def again(self, learner: Learner, start: Mixture) -> Run:
        """A run by the same schedule. If `max_iter` cut the trial short, it says so too."""
        _, _, temperature, n_steps, n_iter = self.schedule
        run = learner.follow(start, temperature, n_steps, n_iter)
        return replace(run, stop=Stop.MAX_ITER) if self.run.stop is Stop.MAX_ITER else run


class _Step(NamedTuple):
    adapted: Adapted
    temperature: float
    number: int
    score: float


@dataclass(frozen=True, eq=False)
class Trials:
    learner: Learner
    held_out: HeldOut
    seed: int
    max_iter: int  # adaptive steps, and iterations after them
    n_runs: int | None  # in the final ensemble, if they are all to have one size

    @cached_property
    def _score_of_tree(self) -> float:
        return self.held_out.score(self.learner.tree)

    def _margin(self, share: float) -> float:
        return max(TOLERANCE, share * abs(self._score_of_tree))

    def _persistence(self, size: int) -> int:
        """The starts to try, and the steps to wait for a gain.

        A few trees may need several to part, where groups differ only in their dependence.
        """
        return (
            1 if size == 1 else min(1 + SMALL_SIZE // size, cheap_restarts(self.learner.rows, size))
        )

    def _best_step(self, start: Mixture, temperature: float) -> _Step:
        patience = self._persistence(len(start))
        patience += PREDICTING_PATIENCE * (self.held_out.predicts and len(start) > 1)

        def validate(adapted: Adapted) -> float:
            return self.held_out.score(adapted.model)

        def step(before: Adapted) -> Iteration:
            return Iteration(self.learner.step(temperature, before))

        stopping = Stopping(
            self.max_iter, -np.inf, validate, patience, 0.0, self._margin(STEP_GAIN)
        )
        run = drive(step, Run(Adapted(start)), stopping)
        return _Step(run.model, temperature, len(run.history), run.validation)

    def _warmest(self, start: Mixture, first: _Step) -> _Step:
        """Raise the temperature until that clearly hurts, and keep the last clear gain."""
        best = first
        for temperature in TEMPERATURES[TEMPERATURES.index(first.temperature) + 1 :]:
            warmer = self._best_step(start, temperature)
            margin = self._margin(WARMING_GAIN) + CHANCE * self.held_out.per_row
            if warmer.score > best.score + margin:
                best = warmer
            elif warmer.score < best.score - margin / 2:
                break
        return best

    def _finished(self, start: Mixture, init: str, step: _Step) -> Trial:
        stopping = Stopping(self.max_iter, self._margin(STEP_GAIN), self.held_out.score, 1)
        run = self.learner.finish(step.adapted, step.temperature, stopping, step.score)
        schedule = Schedule(len(start), init, step.temperature, step.number, len(run.history))
        scores = self.held_out.row_scores(run.model)
        return Trial(schedule, start, run, scores, self.held_out.mean(scores))

    def of_size(self, size: int, init: str, coolest: float = 1.0) -> list[Trial]:
        """The trial at the best temperature from `coolest` up.

        An ensemble also gets one at 1. That overfits, which averaging mends, and blurs nothing.
        """
        seeds = [(self.seed, size, number) for number in range(self._persistence(size))]
        starts = [self.learner.start(size, init, seed) for seed in seeds]
        tried = ((start, self._best_step(start, coolest)) for start in starts)
        start, first = max(tried, key=lambda pair: pair[1].score)
        steps = [first if size <= SHARP_SIZE else self._warmest(start, first)]
        if self.n_runs != 1 and steps[0].temperature > 1:
            steps.append(first if coolest == 1 else self._best_step(start, 1.0))
        return [self._finished(start, init, step) for step in steps]

    def _helps(self, trial: Trial, best: Trial) -> bool:
        """Where sizes are mixed, a trial may also help by its average with the best."""
        if trial.score > best.score:
            return True
        average = self.held_out.mean(trial.row_scores.averaged_with(best.row_scores))
        return self.n_runs is None and average > best.score + self._margin(STEP_GAIN)

    def grow(self, sizes: Sequence[int], stop_early: bool, init: str) -> list[Trial]:
        """Trials of each size from one kind of start. It may stop once more trees do not help."""
        trials: list[Trial] = []
        for size in sizes:
            best = max(trials, key=lambda trial: trial.score, default=None)
            new = self.of_size(size, init, best.schedule.temperature if best else 1.0)
            trials += new
            helps = best is None or any(self._helps(trial, best) for trial in new)
            if stop_early and size > SMALL_SIZE and not helps:
                break
        return trials
