"""A single tree: the one learner of its edges, and its tables."""

from functools import partial

import numpy as np

from ..._model.mixture import Mixture
from ..trees.chow_liu import trees_of
from ..trees.family import PairStatistics
from ..weighting import WeightedRows
from .driver import Run, Stop, Stopping, run_em
from .steps import Problem

TABLE_STOPPING = Stopping(max_iter=1000, tol=1e-10)  # for EM on the tables of fixed edges
TRIAL_STOPPING = Stopping(max_iter=2, tol=1e-5)  # enough to tell the better of two trees


def count_all_pairs(problem: Problem) -> PairStatistics:
    return WeightedRows.together(problem.rows).parts.sum(problem.family.counter.count)


def best_tree(problem: Problem, pairs: PairStatistics) -> Mixture:
    """The Chow-Liu tree, from `count_all_pairs`. With gaps, its tables are a start for EM.

    Where one column decides whether another is missing, the rows that hold both mislead. So a
    second estimate of each pair's information is tried, and the tree that explains more is kept.
    """
    weighted, mass = WeightedRows.together(problem.rows), np.array([problem.rows.total])
    tree_of = partial(trees_of, weighted, problem.family, problem.rule, mass)
    if problem.rows.complete:
        return tree_of(pairs)
    trees = tree_of(pairs.using_incomplete_pairs()), tree_of(pairs)
    if (trees[0].forests.parents == trees[1].forests.parents).all():
        return trees[0]
    trials = (run_em(problem.with_fixed_edges(), Run(tree), TRIAL_STOPPING) for tree in trees)
    return max(trials, key=lambda run: run.history[-1]).model


def start_tree(problem: Problem, pairs: PairStatistics | None = None) -> Run:
    """The start of a run with one component. Without gaps, it is also the end."""
    stop = Stop.CONVERGED if problem.rows.complete else Stop.UNFINISHED
    return Run(best_tree(problem, pairs or count_all_pairs(problem)), stop=stop)


def fit_tree(
    problem: Problem, stopping: Stopping = TABLE_STOPPING, pairs: PairStatistics | None = None
) -> Run:
    """The Chow-Liu tree: in closed form, or by EM on its tables if cells are missing."""
    return run_em(problem.with_fixed_edges(), start_tree(problem, pairs), stopping)
