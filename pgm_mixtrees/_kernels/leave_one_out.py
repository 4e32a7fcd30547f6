"""One step of a table that smooths itself, and the likelihood that sets the step's strength.

A step has `evidence`: counts, or the table so far tilted to agree with the counts in some respect.
Each row of the table then becomes

    (evidence + strength × table) / (the sum of the evidence in that row + strength).

Leaving a row of the data out of the counts changes only its own cell's evidence and that sum, so
the leave-one-out likelihood of a strength is one term for each cell that holds rows.
"""

from typing import NamedTuple

import numpy as np

from .compiling import helper, kernel
from .elementary import log
from .tilting import line_total

STRENGTHS = tuple(0.1 * 5.0**power for power in range(8))  # the candidates, in rows
LEAST_COUNT = 0.01  # a lighter cell has no say in a strength
TINY = 1e-100


class Occupied(NamedTuple):
    """The cells of one table that hold rows. The last three are as if a row were left out."""

    parents: np.ndarray  # the state of the parent
    children: np.ndarray  # and of the child
    counts: np.ndarray
    left_out: np.ndarray  # the weight of one row, or all of a lighter cell
    probabilities: np.ndarray  # of the cell, in the table so far
    evidence: np.ndarray  # for the cell
    totals: np.ndarray  # of the evidence in the cell's row of the table


@helper
def new_cells(size: int) -> Occupied:
    places, values = np.empty((2, size), np.int64), np.empty((5, size))
    return Occupied(places[0], places[1], values[0], values[1], values[2], values[3], values[4])


@helper
def list_cells(counts: np.ndarray, unit: float, rows: np.ndarray, cells: Occupied) -> int:
    """List the occupied cells, with the counts as their evidence. Return how many there are.

    `rows` receives the sum of each row of the table. A row of the data weighs `unit`.
    """
    n_cells = 0
    for a in range(counts.shape[0]):
        first, total = n_cells, 0.0
        for b in range(counts.shape[1]):
            total += counts[a, b]
            if counts[a, b] > LEAST_COUNT:
                cells.parents[n_cells], cells.children[n_cells] = a, b
                cells.counts[n_cells] = counts[a, b]
                n_cells += 1
        rows[a] = total
        for c in range(first, n_cells):
            cells.left_out[c] = min(cells.counts[c], unit)
            cells.evidence[c] = cells.counts[c] - cells.left_out[c]
            cells.totals[c] = total - cells.left_out[c]
    return n_cells


@helper
def leave_one_out(cells: Occupied, n_cells: int, strength: float) -> float:
    """The log-likelihood of the rows in the first cells, each under the table without it."""
    counts, evidence, totals = cells.counts, cells.evidence, cells.totals
    before, terms = cells.probabilities, 0.0
    for c in range(n_cells):
        terms += counts[c] * log((evidence[c] + strength * before[c]) / (totals[c] + strength))
    return terms


@helper
def rest_without(rest: float, probability: float, without: float) -> float:
    """Scale a sum over the other cells of a row, which gain what a cell loses `without` its row."""
    return max(rest, 0.0) * max(1 - without, 0.0) / max(1 - probability, 1e-12)


@kernel
def back_off(
    evidence: np.ndarray, cells: Occupied, unit: float, damping: float, table: np.ndarray
) -> float:
    """Take one step, in `table` and in `cells`. Return its strength.

    That is `damping` times the geometric mean of the candidates, weighted by their likelihoods.
    The likeliest alone would jump between extremes where there are few rows.
    """
    n_cells, best, weights, logs = len(cells.counts), -np.inf, 0.0, 0.0
    for candidate in STRENGTHS:
        score = leave_one_out(cells, n_cells, candidate * unit) / unit
        earlier, weight = np.exp(min(best - score, 0.0)), np.exp(min(score - best, 0.0))
        weights, logs = weights * earlier + weight, logs * earlier + weight * np.log(candidate)
        best = max(best, score)
    strength = damping * np.exp(logs / weights)
    for c in range(n_cells):
        kept = cells.evidence[c] + strength * unit * cells.probabilities[c]
        cells.probabilities[c] = max(kept / (cells.totals[c] + strength * unit), TINY)
    for a in range(len(table)):
        row, found = table[a], evidence[a]
        scale = 1.0 / (line_total(found) + strength)
        for b in range(len(row)):
            row[b] = max((found[b] + strength * row[b]) * scale, TINY)
    return strength
