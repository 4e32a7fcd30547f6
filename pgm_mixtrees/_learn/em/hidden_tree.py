"""Fitting hidden trees by stepwise EM (Cappé & Moulines, 2009).

The edges are those of the Chow-Liu tree. Each step takes the expected counts of a batch of rows,
moves running counts part of the way toward them, and fits the tables to those. The runs of an
ensemble go side by side, and held-out rows tell when their average is at its best.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._limits import MAX_HIDDEN_CELLS
from ..._model.forests import Forests, starts_of
from ..._model.hidden import hidden_forest
from ..._model.messages import pass_messages
from ..._model.mixture import Mixture
from ..._threads import thread_map
from ..._wording import InputError, Option
from ..splits import hold_out, sample_of
from ..tables.ordered import OrderedStates
from ..trees.edges import EdgeRule
from ..trees.family import Family
from .driver import Run, Stopping, after_steps, drive
from .single_tree import best_tree, count_all_pairs
from .steps import Iteration, Problem
from .training_set import TrainingSet

BATCH_ROWS = 512
# An iteration is a pass over the rows, but a small table needs several and a large one only a part.
FEWEST_STEPS, MOST_STEPS = 4, 64
FIRST_STEP, LAST_STEP = 0.5, 0.05  # the share of a batch in the running counts
PATIENCE, LEAST_GAIN = 8, 0.002  # so many iterations must gain so many nats on a held-out row
HELD_OUT_SHARE, MOST_HELD_OUT = 0.2, 5000
MOST_CELLS = 2**27  # of the table that are held in memory; a larger one is sampled
MOST_STATES = 32  # of a hidden variable, unless more are asked for
START_SPREAD = 0.35  # of a hidden state's numbers at the start, in standard deviations
START_DIAGONAL = 4.0  # the odds, at the start, that a hidden variable copies its parent


class HiddenPlan(NamedTuple):
    n_states: int
    n_ensemble: int
    equivalent_sample_size: float
    max_iter: int
    seed: int


class HiddenFit(NamedTuple):
    model: Mixture  # the ensemble
    scores: list[float]  # of the held-out rows, after each iteration


class _Running(NamedTuple):
    model: Mixture
    counts: np.ndarray  # running, on the scale of the whole table
    iteration: int = 1  # the number of the next


def states_for(total: float) -> int:
    """As many as leave a row or two for each cell of an edge's table."""
    return int(np.clip(0.8 * np.sqrt(total), 2, MOST_STATES))


def check_size(arities: np.ndarray, n_states: int, n_ensemble: int) -> None:
    cells = n_ensemble * n_states * (n_states * len(arities) + int(arities.sum()))
    if cells > MAX_HIDDEN_CELLS:
        raise InputError(
            f"The tables of these hidden trees need {cells:,} cells, past the limit of "
            f"{MAX_HIDDEN_CELLS:,}. Lower ",
            Option("n_states"),
            " or ",
            Option("n_ensemble"),
            ", drop columns, or merge rare labels.",
        )


def _listed(block: Block) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(block.codes.T, block.weighted(np.ones(block.n_rows)))]


class _Minibatch(NamedTuple):
    """Rows in memory, to draw batches from."""

    rows: np.ndarray  # (n, d)
    weights: np.ndarray  # (n,)

    @classmethod
    def of(cls, rows: Rows, seed: int) -> _Minibatch:
        some = sample_of(rows, MOST_CELLS // len(rows.arities), seed)
        codes, weights = map(np.concatenate, zip(*some.parts.sum(_listed)))
        return cls(np.ascontiguousarray(codes), weights * (rows.total / some.total))

    def batches(self, rng: np.random.Generator) -> list[_Minibatch]:
        """Those of one iteration. Each weighs about as much as all the rows."""
        n_batches = -(-len(self.rows) // BATCH_ROWS)
        orders: list[np.ndarray] = []
        while len(orders) < FEWEST_STEPS:
            orders += np.array_split(rng.permutation(len(self.rows)), n_batches)
        return [_Minibatch(self.rows[i], n_batches * self.weights[i]) for i in orders[:MOST_STEPS]]


def _start(
    forests: Forests, states: OrderedStates, sample: _Minibatch, rng: np.random.Generator
) -> _Running:
    """Random tables, in which each hidden state leans toward the cells of one random row."""
    d, n_states, total = len(states.arities), forests.arities[-1], sample.weights.sum()
    chosen = sample.rows[rng.choice(len(sample.rows), n_states, p=sample.weights / total)]
    tables = forests.normalise(rng.lognormal(size=forests.n_cells))
    for v, (first, last) in enumerate(zip(starts_of(states.arities), states.arities.cumsum())):
        marginals, cells = states.marginals[first:last], chosen[:, v]
        cells = np.where(cells < 0, rng.choice(len(marginals), n_states, p=marginals), cells)
        forests.table(tables, 0, v)[:] = states.near(v, cells, START_SPREAD)
        if forests.parents[0, d + v] >= 0:
            forests.table(tables, 0, d + v)[:] += START_DIAGONAL * np.eye(n_states)
    tables = forests.normalise(tables)
    counts = tables * forests.per_cell(total / forests.heights)
    return _Running(Mixture(forests, np.ones(1), tables), counts)


@dataclass(frozen=True)
class _StepwiseEM:
    sample: _Minibatch
    family: Family
    plan: HiddenPlan

    def _advance(self, numbered: tuple[int, _Running]) -> _Running:
        number, (model, counts, iteration) = numbered
        rng = np.random.default_rng([self.plan.seed, number, iteration])
        step = np.interp(iteration, [1, self.plan.max_iter], [FIRST_STEP, LAST_STEP])
        total = self.sample.weights.sum(keepdims=True)
        for rows, weights in self.sample.batches(rng):
            counts = (1 - step) * counts + step * pass_messages(model, rows, weights[None]).counts
            model = self.family.fit(model.forests, total, counts)
        return _Running(model, counts, iteration + 1)

    def iterate(self, runs: list[_Running]) -> list[_Running]:
        """Take every run through an iteration."""
        return list(thread_map(self._advance, list(enumerate(runs))))


def _ensemble(runs: list[_Running]) -> Mixture:
    return Mixture.ensemble([run.model for run in runs])


def fit_hidden_tree(
    data: TrainingSet,
    held_out: Rows | None,
    rule: EdgeRule,
    plan: HiddenPlan,
    progress: Callable[[], object],
) -> HiddenFit:
    """Without `held_out` rows some are set aside, which join the rest for the last iterations."""
    problem = Problem(data.rows, data.family(1.0), rule)
    parents = best_tree(problem, count_all_pairs(problem)).forests.parents[0]
    forests = hidden_forest(data.rows.arities, parents, plan.n_states)
    family = data.family(plan.equivalent_sample_size).with_hidden(forests.arities[len(parents) :])

    train = rows = data.rows.gathered()
    if held_out is None:
        share = min(HELD_OUT_SHARE, MOST_HELD_OUT / train.n_rows)
        train, held_out = hold_out(train, share, plan.seed)
    em = _StepwiseEM(_Minibatch.of(train, plan.seed), family, plan)
    states, rng = OrderedStates.of(data.rows), np.random.default_rng(plan.seed)
    runs = [_start(forests, states, em.sample, rng) for _ in range(plan.n_ensemble)]
    scores: list[float] = []

    def validate(runs: list[_Running]) -> float:
        progress()
        scores.append(held_out.mean_score(_ensemble(runs)))
        return scores[-1]

    stopping = Stopping(plan.max_iter, -np.inf, validate, PATIENCE, growth=0, least_gain=LEAST_GAIN)
    best = drive(lambda runs: Iteration(em.iterate(runs)), Run(runs), stopping)
    runs = best.model
    if train is not rows:
        on_all_rows = replace(em, sample=_Minibatch.of(rows, plan.seed))
        runs = after_steps(on_all_rows.iterate, runs, 1 + len(best.history) // 4)
    return HiddenFit(_ensemble(runs), scores)
