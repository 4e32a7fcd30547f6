"""The figures by which a number of groups is judged."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
from scipy.special import entr, xlogy

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._model.mixture import Mixture, posterior
from ..em.steps import Problem


def _cross_table(first: Mixture, second: Mixture, block: Block) -> np.ndarray:
    """(K, K): the rows by their likeliest group in each model."""
    a, b = (posterior(block.scores(m), m.weights)[1].argmax(axis=0) for m in (first, second))
    return np.bincount(a * len(first) + b, block.weights, len(first) ** 2).reshape(len(first), -1)


def _adjusted_rand_index(table: np.ndarray) -> float:
    """Pairs are drawn with replacement, so that it does not depend on the scale of the weights."""
    shares = table / table.sum()
    both, first, second = (np.square(x).sum() for x in (shares, shares.sum(0), shares.sum(1)))
    most = (first + second) / 2 - first * second
    return float((both - first * second) / most) if most > 1e-12 else 1.0


def agreement(models: Sequence[Mixture], rows: Rows) -> float:
    """The mean adjusted Rand index between the labels that the models give."""
    tables = (rows.parts.sum(partial(_cross_table, *pair)) for pair in combinations(models, 2))
    return float(np.mean([_adjusted_rand_index(table) for table in tables]))


def free_cells(rows: Rows) -> float:
    """The cells of the table of all columns, less one: the most parameters that it identifies."""
    return math.prod(rows.arities.astype(float).tolist()) - 1


def identified_sizes(problem: Problem, n_rows: int, sizes: Sequence[int]) -> list[int]:
    """Those at which groups without edges have no more parameters than the table has cells."""
    rows = problem.rows
    per_group = problem.family.root_parameters(rows.arities).sum() + 1
    most = min((free_cells(rows) + 1) / per_group, n_rows)
    return [size for size in sizes if size <= max(most, 1)]


def saturated_log_likelihood(problem: Problem) -> float | None:
    """That of the rows' own frequencies. None unless they are complete labels in memory."""
    rows = problem.rows
    if not (rows.complete and problem.family.is_free) or (distinct := rows.compacted()) is rows:
        return None
    counts = np.concatenate(distinct.parts.sum(lambda block: [np.asarray(block.weights)]))
    return float(xlogy(counts, counts / rows.total).sum())


def _likelihood_and_entropy(model: Mixture, block: Block) -> np.ndarray:
    scores, posteriors = posterior(block.scores(model), model.weights)
    return np.array([block.total(scores), block.total(entr(posteriors).sum(axis=0))])


def criteria(model: Mixture, problem: Problem, agreement: float) -> dict[str, float]:
    """A row of ``selection_``."""
    rows = problem.rows
    log_likelihood, entropy = rows.parts.sum(partial(_likelihood_and_entropy, model)).tolist()
    n, n_parameters, deviance = rows.total, model.n_parameters, -2 * log_likelihood
    bic = deviance + n_parameters * math.log(n)
    line = {
        "edges": int((model.forests.parents >= 0).sum()),
        "log_likelihood": log_likelihood,
        "n_parameters": n_parameters,
        "bic": bic,
        "icl": bic + 2 * entropy,
        "entropy": 1 - entropy / (n * math.log(len(model))) if len(model) > 1 else 1.0,
        "smallest_share": float(model.weights.min()),
        "aic": deviance + 2 * n_parameters,
        "sabic": deviance + n_parameters * math.log((n + 2) / 24),
        "agreement": agreement,
    }
    if (saturated := saturated_log_likelihood(problem)) is not None:
        line["g2"] = max(deviance + 2 * saturated, 0.0)
        line["df"] = round(min(n, free_cells(rows))) - n_parameters
    return line
