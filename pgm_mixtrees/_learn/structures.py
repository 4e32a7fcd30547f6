"""The edges alone, with their information."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._data.rows import Rows
from .._limits import MAX_INFORMATION_COLUMNS, MAX_TREE_INFORMATION_COLUMNS
from .._model.forests import Forests
from .._model.structure import PairInformation, Structure
from .classify.augmented import ClassRows
from .em.driver import Run
from .em.single_tree import best_tree, count_all_pairs, fit_tree
from .em.steps import Problem
from .em.training_set import TrainingSet
from .trees.edges import EdgeRule
from .trees.family import Family
from .trees.pair_weights import PairWeight, custom_gains

FEW_STATES = 1000  # whose pairs are 4 MB of counts


def _information(family: Family, pairs: Any, d: int) -> np.ndarray:
    return family.gains(pairs).information(d)


def _pair_information(data: TrainingSet, pairs: Any) -> PairInformation:
    """It is worked out on first use, unless the counts are far larger than the result."""
    d, pairs = len(data.rows.arities), pairs.dense() if data.rows.sparse else pairs
    later = partial(_information, data.family(), pairs, d)
    n_states = data.grouped.rows.arities.sum()
    return later if n_states <= max(FEW_STATES, 4 * d) else partial(np.asarray, later())


def _edge_information(forests: Forests, counts: np.ndarray) -> np.ndarray:
    rows = np.add.reduceat(counts, forests.offsets.ravel()).reshape(forests.parents.shape)
    return forests.information(counts).sum(axis=0) / np.maximum(rows.sum(axis=0), 1e-300)


def _on_edges(information: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """For smooth tables, whose counts are too thin to measure information on."""
    return np.where(parents >= 0, information[parents, np.arange(len(parents))], 0.0)


def chow_liu_structure(data: TrainingSet, rule: EdgeRule) -> Structure:
    """The edges of the unsmoothed Chow-Liu tree."""
    problem, d = Problem(data.rows, data.family(), rule), len(data.rows.arities)
    pairs: Any = count_all_pairs(problem)
    forests = best_tree(problem, pairs).forests
    if problem.family.is_free:
        edges = _edge_information(forests, pairs.table_counts(forests))
    else:
        edges = _on_edges(_information(problem.family, pairs, d), forests.parents[0])
    all_pairs = _pair_information(data, pairs) if d <= MAX_INFORMATION_COLUMNS else None
    return Structure(forests.parents[0], edges, all_pairs)


def tree_and_information(
    data: TrainingSet, equivalent_sample_size: float, rule: EdgeRule
) -> tuple[Run, PairInformation | None]:
    """The Chow-Liu tree with its tables, and from the same counts the information of all pairs."""
    problem = Problem(data.rows, data.family(equivalent_sample_size), rule)
    pairs = count_all_pairs(problem)
    run = fit_tree(problem, pairs=pairs)
    if len(data.rows.arities) > MAX_TREE_INFORMATION_COLUMNS:
        return run, None
    return run, _pair_information(data, pairs)


def tan_structure(rows: ClassRows, rule: EdgeRule) -> Structure:
    """The forest with the most information given the class."""
    forests, counts, gains = rows.trees(replace(rule, shared=True))
    assert gains is not None
    d = len(forests.arities)
    if rows.data.family().is_free:
        edges = _edge_information(forests, counts)
    else:
        edges = _on_edges(gains.information(d), forests.parents[0])
    all_pairs = partial(gains.information, d) if d <= MAX_INFORMATION_COLUMNS else None
    return Structure(forests.parents[0], edges, all_pairs, rows.grouped.class_information())


def reweighed(
    structure: Structure, rows: Rows, rule: EdgeRule, function: PairWeight | str | None
) -> Structure:
    """With the heaviest edges by `function`, if any. They still carry their information."""
    if function is None:
        return structure
    information = structure.information_table()
    parents = rule.best_parents(custom_gains(rows, function), rows.arities)[0]
    return structure._replace(parents=parents, edge_information=_on_edges(information, parents))
