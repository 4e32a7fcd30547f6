"""The random models that EM starts from. None depends on how the rows are split into blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .blocks import Block
from .chow_liu import Prior
from .em import Problem, expect
from .fitting import state_counts
from .model import Forests, Mixture
from .rows import Rows, Weighted, whole

# About how many iterations of EM each start costs.
STARTS = {"independent": 5, "split": 8, "merge": 20, "random": 0}


def _scattered(rows: Rows, count: int, rng: np.random.Generator) -> Mixture:
    """Independent columns whose marginals are scattered about the data's."""
    marginals = state_counts(rows, rows.parts.map(whole))[0] + 1e-6 * rows.total
    forests = Forests.edgeless(rows.arities, count)
    noise = np.exp(rng.standard_normal(forests.n_cells) * 0.5)
    return Mixture.from_counts(forests, np.ones(count), np.tile(marginals, count) * noise)


def _overlap(weighted: Weighted) -> tuple[np.ndarray, np.ndarray]:
    block, weights, _ = weighted
    shares = weights if block.weights is None else weights / block.weights
    return weights @ shares.T, weights.sum(axis=1)


def _regroup(groups: np.ndarray, model: Mixture, block: Block) -> Weighted:
    return Weighted(block, groups @ expect(model, block).weights)


def _merged(problem: Problem, model: Mixture, count: int) -> Mixture:
    """Join the components whose responsibilities overlap most, until `count` are left."""
    parts = problem.rows.parts
    overlap, masses = parts.map(partial(expect, model)).sum(_overlap)
    groups = np.eye(len(model))
    while len(groups) > count:
        # The share of the smaller component's rows that the other also claims.
        sizes = groups @ masses
        claimed = (overlap + 1e-3 * problem.rows.total / len(model)) / (
            np.minimum.outer(sizes, sizes) + 1e-300
        )
        np.fill_diagonal(claimed, -1.0)
        kept, gone = sorted(divmod(int(claimed.argmax()), len(claimed)))
        groups[kept] += groups[gone]
        overlap[kept] += overlap[gone]
        overlap[:, kept] += overlap[:, gone]
        groups, overlap = (
            np.delete(groups, gone, 0),
            np.delete(np.delete(overlap, gone, 0), gone, 1),
        )
    return problem.trees_of(parts.map(partial(_regroup, groups, model)), groups @ masses)


def _split(model: Mixture, extra: int, rng: np.random.Generator) -> Mixture:
    """Turn each of the `extra` heaviest components into two, tilted in opposite directions."""
    order = np.argsort(-model.weights, kind="stable")
    model = model.select(np.concatenate([order[:extra], order]))
    weights, tilts = model.weights.copy(), np.zeros((len(model), model.arities.sum()))
    weights[: 2 * extra] /= 2
    tilts[:extra] = 0.3 * rng.standard_normal(tilts[:extra].shape)
    tilts[extra : 2 * extra] = -tilts[:extra]
    tables = model.tables * np.exp(tilts.ravel()[model.forests.cell_states])
    return Mixture.from_counts(model.forests, weights, tables)


def start_model(
    problem: Problem,
    count: int,
    start: str,
    rng: np.random.Generator,
    tick: Callable[[], None] = lambda: None,
) -> Mixture:
    """A model of `count` trees, by one of the `STARTS`."""

    def iterate(model: Mixture, steps: int, problem: Problem = problem) -> Mixture:
        for _ in range(steps):
            model = problem.step(model).model
            tick()
        return model

    if start == "merge":
        model = _scattered(problem.rows, count + max(6, count // 2), rng)
        model = iterate(model, 3, replace(problem, temperature=1.0))
        # Warm steps free the rows that were claimed by chance.
        return _merged(problem, iterate(model, 7, replace(problem, temperature=1.4)), count)
    model = _scattered(problem.rows, min(count, 4) if start == "split" else count, rng)
    if start == "independent":
        return iterate(model, 8, Problem(problem.rows, Prior(1.0), relearn=False))
    while len(model) < count:
        model = _split(iterate(model, 8), min(len(model), count - len(model)), rng)
    return model
