"""Whole fits: a single tree, and the counts that a mixture's priors and starts are made from."""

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
from .em import Problem, Run, climb
from .model import Forests, Mixture
from .rows import Parts, Rows, Weighted, whole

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
