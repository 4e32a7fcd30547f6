"""Whole fits: a single tree, the priors of a mixture, and the models that EM starts from."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .blocks import Block
from .chow_liu import Prior, count_pairs
from .counts import PairCounts
from .edges import EdgeRule
from .em import Problem, Run, climb, expect
from .model import Forests, Mixture
from .rows import Parts, Rows, Weighted, whole

# The temperature of each step of each start. Warm steps free the rows that were claimed by chance.
_WARM_UPS = {"merge": (1.0,) * 3 + (1.4,) * 7, "independent": (1.0,) * 8, "random": ()}
STARTS = tuple(_WARM_UPS)
TABLE_STEPS, TABLE_TOLERANCE = 1000, 1e-10  # for EM on the tables of fixed edges


def fit_tree(
    problem: Problem,
    max_iter: int = TABLE_STEPS,
    tol: float = TABLE_TOLERANCE,
    callback: Callable[[Run], None] | None = None,
) -> Run:
    """The Chow-Liu tree: in closed form, or by EM on its tables if cells are missing."""
    weighted = problem.rows.parts.map(whole)
    if not problem.rows.complete:
        problem = replace(problem, relearn=False)
        return climb(problem, Run(_better_guess(problem, weighted)), max_iter, tol, None, callback)
    return Run(problem.trees_of(weighted, np.ones(1)), converged=True)


def _better_guess(problem: Problem, weighted: Parts) -> Mixture:
    """Of the trees from two estimates of each pair's information, the one that explains more."""
    counts = weighted.sum(partial(count_pairs, problem.rows.layout, slice(None)))
    trees = [
        problem.trees_of(weighted, np.ones(1), first_batch=own)
        for own in (replace(copy.deepcopy(counts), restore=True), counts)
    ]
    if (trees[0].forests.parents == trees[1].forests.parents).all():
        return trees[0]
    return max(trees, key=lambda tree: climb(problem, Run(tree), 6, 1e-5).history[-1])


def _states(arities: np.ndarray, complete: bool, weighted: Weighted) -> np.ndarray:
    block, weights, _ = weighted
    if not complete:  # count "missing" as a first state, and drop it afterwards
        block, arities = Block.of(block.codes.astype(np.int16) + 1), arities + 1
    forests = Forests.edgeless(arities, len(weights))
    flat = Mixture(forests, np.ones(len(weights)), np.ones(forests.n_cells))
    counts = block.families(flat, weights).reshape(len(weights), -1)
    return counts if complete else np.delete(counts, forests.offsets[0], axis=1)


def state_counts(rows: Rows, weighted: Parts) -> np.ndarray:
    """(K, all states): the weight of each state, over the rows that hold the cell."""
    return weighted.sum(partial(_states, rows.arities, rows.complete))


def whole_data_pairs(rows: Rows) -> PairCounts:
    """The pair marginals to shrink toward: the data's, or a tree's if cells are missing."""
    if rows.complete:
        return rows.parts.map(whole).sum(partial(count_pairs, rows.layout, slice(None)))
    assert rows.layout is not None
    return PairCounts.of_tree(
        fit_tree(Problem(rows, Prior(1.0), EdgeRule()), tol=1e-6).model, rows.layout
    )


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


def start_steps(start: str) -> float:
    """About how many iterations of EM a start costs."""
    return len(_WARM_UPS[start]) * (2.0 if start == "merge" else 0.6)


def start_model(
    problem: Problem,
    count: int,
    start: str,
    rng: np.random.Generator,
    tick: Callable[[], None] = lambda: None,
) -> Mixture:
    """A random model to start EM from. It does not depend on how the rows are split into blocks."""
    merge = start == "merge" and count > 1
    model = _scattered(problem.rows, count + max(6, count // 2) if merge else count, rng)
    if start == "independent":
        problem = Problem(problem.rows, Prior(1.0), relearn=False)
    for temperature in _WARM_UPS[start] if count > 1 else ():
        model = replace(problem, temperature=temperature).step(model).model
        tick()
    return _merged(problem, model, count) if merge else model
