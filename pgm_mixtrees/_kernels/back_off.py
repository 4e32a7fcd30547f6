"""Tables that smooth themselves: steps from coarse to fine, each backing off to the one before.

`leave_one_out.py` says what a step is. A table's steps take their evidence from
1. the marginal of the child's groups of states;
2. for a smooth child, its mean, its variance and its slope on the parent;
3. for a label beside a smooth column, that column's mean and variance under each label;
4. the counts of the parent's groups by the child's;
5. the counts themselves.
"""

from typing import NamedTuple

import numpy as np

from .compiling import helper, kernel
from .elementary import log
from .leave_one_out import (
    LEAST_COUNT,
    TINY,
    Occupied,
    back_off,
    list_cells,
    new_cells,
    rest_without,
)
from .normal_evidence import Ratios, normal_ratios, ratio_evidence, ratios_by_label
from .tilting import line_total

NORMAL_PRIOR, LABEL_PRIOR = 0.5, 2.0  # rows that agree with the table so far, in steps 2 and 3


class Columns(NamedTuple):
    """Arrays over states have those of all columns side by side."""

    starts: np.ndarray  # (d + 1,): each column's first state
    smooth: np.ndarray  # (d,)
    scores: np.ndarray  # of each state, on a normal scale; 0 for a label
    groups: np.ndarray  # of each state, within its column; a label is its own group


class Estimates(NamedTuple):
    """Flat arrays over the cells of some tables, and then two over the tables."""

    tables: np.ndarray
    held_out: np.ndarray  # an occupied cell's probability when one of its rows is left out
    pseudocounts: np.ndarray  # that give the tables when they are added to the counts
    scores: np.ndarray  # the leave-one-out log-likelihood
    optimism: np.ndarray  # the log-likelihood less that: the effective number of parameters


@kernel
def _group_evidence(
    counts: np.ndarray,
    table: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    cells: Occupied,
    evidence: np.ndarray,
) -> None:
    """Tilt the table to the counts in blocks: the groups `down` by the groups `across`."""
    (height, width), n_down, n_across = table.shape, down[-1] + 1, across[-1] + 1
    found, factors = np.zeros((n_down, n_across)), np.zeros((n_down, n_across))
    in_group, rows, totals = np.zeros((height, n_across)), np.zeros(n_down), np.zeros(height)
    for a in range(height):
        block, of_row = down[a], line_total(counts[a])
        rows[block] += of_row
        for b in range(width):
            found[block, across[b]] += counts[a, b]
            in_group[a, across[b]] += table[a, b]
        for group in range(n_across):
            factors[block, group] += of_row * in_group[a, group]  # so far, the expected counts
    for block in range(n_down):
        for group in range(n_across):
            factors[block, group] = rows[block] / (factors[block, group] + TINY)
    for a in range(height):
        for b in range(width):
            evidence[a, b] = table[a, b] * factors[down[a], across[b]] * found[down[a], across[b]]
        totals[a] = line_total(evidence[a])
    for c in range(len(cells.counts)):
        a, b, group = cells.parents[c], cells.children[c], across[cells.children[c]]
        factor, left_out = factors[down[a], group], cells.left_out[c]
        cells.evidence[c] = cells.probabilities[c] * factor * (found[down[a], group] - left_out)
        rest = totals[a] - evidence[a, b] - (in_group[a, group] - table[a, b]) * factor * left_out
        cells.totals[c] = cells.evidence[c] + rest_without(
            rest, table[a, b], cells.probabilities[c]
        )


@kernel
def _transposed(array: np.ndarray) -> np.ndarray:
    result = np.empty((array.shape[1], array.shape[0]))
    for a in range(array.shape[0]):
        for b in range(array.shape[1]):
            result[b, a] = array[a, b]
    return result


@kernel
def _expected(rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    expected = np.empty(table.shape)
    for a in range(table.shape[0]):
        for b in range(table.shape[1]):
            expected[a, b] = rows[a] * table[a, b]
    return expected


@kernel
def _coarse_steps(
    columns: Columns,
    u: int,
    v: int,
    counts: np.ndarray,
    rows: np.ndarray,
    cells: Occupied,
    unit: float,
    damping: float,
    table: np.ndarray,
) -> None:
    """Steps 1 to 4, for the table of column v under u, which is -1 at a root."""
    (height, width), is_root = table.shape, u < 0
    parent, child = columns.starts[max(u, 0)], columns.starts[v]
    x, down = columns.scores[parent : parent + height], columns.groups[parent : parent + height]
    y, across = columns.scores[child : child + width], columns.groups[child : child + width]
    smooth_parent, smooth_child = not is_root and columns.smooth[u], columns.smooth[v]
    evidence = np.empty(table.shape)

    if not is_root or across[-1] + 1 < width:
        _group_evidence(counts, table, np.zeros(height, np.int64), across, cells, evidence)
        back_off(evidence, cells, unit, damping, table)
    if not (smooth_parent or smooth_child):
        return

    ratios = Ratios(np.empty(table.shape), np.empty(table.shape))
    all_rows = np.full(height, line_total(rows))
    if smooth_child:
        normal_ratios(counts, _expected(rows, table), x, y, NORMAL_PRIOR, unit, ratios)
        ratio_evidence(table, ratios, all_rows, cells, evidence)
        back_off(evidence, cells, unit, damping, table)
    if is_root:
        return

    if not smooth_parent:
        ratios_by_label(counts, _expected(rows, table), y, LABEL_PRIOR, unit, ratios)
        ratio_evidence(table, ratios, rows, cells, evidence)
        back_off(evidence, cells, unit, damping, table)
    if not smooth_child:  # by Bayes' rule
        by_label = Ratios(np.empty((width, height)), np.zeros((width, height)))
        expected = _transposed(_expected(rows, table))
        ratios_by_label(_transposed(counts), expected, x, LABEL_PRIOR, unit, by_label)
        ratios = Ratios(_transposed(by_label.values), _transposed(by_label.without))
        ratio_evidence(table, ratios, all_rows, cells, evidence)
        back_off(evidence, cells, unit, damping, table)

    if down[-1] + 1 < height or across[-1] + 1 < width:
        _group_evidence(counts, table, down, across, cells, evidence)
        back_off(evidence, cells, unit, damping, table)


@helper
def _count_occupied(counts: np.ndarray) -> int:
    n_cells = 0
    for count in counts:
        n_cells += count > LEAST_COUNT
    return n_cells


@kernel
def back_off_tables(
    columns: Columns,
    parents: np.ndarray,
    children: np.ndarray,
    offsets: np.ndarray,
    all_counts: np.ndarray,
    unit: float,
    damping: float,
    estimates: Estimates,
) -> None:
    """Refine the `estimates` of the tables at `offsets`, which begin as what they back off to."""
    starts = columns.starts
    for node in range(len(parents)):
        u, v = np.int64(parents[node]), children[node]
        shape = starts[u + 1] - starts[u] if u >= 0 else 1, starts[v + 1] - starts[v]
        first, end = offsets[node], offsets[node] + shape[0] * shape[1]
        counts = all_counts[first:end].reshape(shape)
        table = estimates.tables[first:end].reshape(shape)
        held_out = estimates.held_out[first:end].reshape(shape)

        rows, cells = np.empty(shape[0]), new_cells(_count_occupied(all_counts[first:end]))
        n_cells = list_cells(counts, unit, rows, cells)
        for c in range(n_cells):
            cells.probabilities[c] = held_out[cells.parents[c], cells.children[c]]
        if n_cells:
            _coarse_steps(columns, u, v, counts, rows, cells, unit, damping, table)

        list_cells(counts, unit, rows, cells)
        for cell in range(first, end):
            estimates.pseudocounts[cell] = estimates.tables[cell]
        strength = back_off(counts, cells, unit, damping, table)
        for cell in range(first, end):
            estimates.pseudocounts[cell] *= strength

        score = fitted = 0.0
        for c in range(n_cells):
            a, b = cells.parents[c], cells.children[c]
            held_out[a, b] = cells.probabilities[c]
            score += cells.counts[c] * log(held_out[a, b])
            fitted += cells.counts[c] * log(table[a, b])
        estimates.scores[node], estimates.optimism[node] = score, max(fitted - score, 0.0)
