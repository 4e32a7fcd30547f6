"""From indicator counts to the table and the mutual information of each pair of columns.

Column u owns the indicators ``first[u]:first[u + 1]``. One of its states, the reference, has no
indicator and is counted by subtraction. Where ``gaps[u]`` is 1, its first indicator is "missing".
Results for pairs of columns are packed like the counts; the diagonal is not used.
"""

import numpy as np

from .compiling import helper, kernel
from .counting import row_start
from .elementary import log

# Subtraction leaves noise of about 1e-14 of the total where a cell is truly empty.
NOISE = 1e-13
_EM_STEPS = 5  # on the table of one pair; its information need only rank the edges


@helper
def xlogx(x: float) -> float:
    """x log x, and 0 at 0."""
    return x * log(x)


@helper
def binary_cells(both: float, one: float, other: float, total: float, cell: float) -> float:
    """Σ n log n over the table of two binary columns, with `cell` added to each entry."""
    neither = max(total - (one + other) + both, 0.0)
    same = xlogx(both + cell) + xlogx(neither + cell)
    return same + (xlogx(max(one - both, 0.0) + cell) + xlogx(max(other - both, 0.0) + cell))


@helper
def binary_margin(one: float, total: float, cell: float) -> float:
    """Σ n log n over one margin of that table, less half the term of its grand total."""
    margin = xlogx(one + 2 * cell) + xlogx(max(total - one, 0.0) + 2 * cell)
    return margin - 0.5 * xlogx(total + 4 * cell)


@kernel
def binary_gains(
    counts: np.ndarray,
    prior: np.ndarray,
    totals: np.ndarray,
    arities: np.ndarray,
    pseudocounts: float,
    out: np.ndarray,
) -> None:
    """Rows × mutual information, where every column is complete and has at most two states.

    Unless it is empty, `prior` is added to each line of `counts`. `totals` include it.
    """
    size, cell = len(arities), pseudocounts / 4
    ones, margins, varies = np.empty(size), np.empty(size), np.empty(size)
    zeros = np.zeros(size)
    for k in range(len(totals)):
        total = totals[k]
        for u in range(size):
            start = row_start(u, size) + u
            ones[u] = counts[k, start] + (prior[start] if prior.size else 0.0)
            margins[u] = binary_margin(ones[u], total, cell)
            varies[u] = arities[u] - 1
        for u in range(size):
            start = row_start(u, size) + u
            both, gains = counts[k, start:], out[k, start:]
            more = prior[start:] if prior.size else zeros
            others, other_margins, other_varies = ones[u:], margins[u:], varies[u:]
            one, margin, one_varies = ones[u], margins[u], varies[u]
            for j in range(size - u):
                gain = binary_cells(both[j] + more[j], one, others[j], total, cell)
                gains[j] = (gain - (margin + other_margins[j])) * (one_varies * other_varies[j])


@helper
def fill_table(
    counts: np.ndarray, total: float, first: np.ndarray, u: int, v: int, table: np.ndarray
) -> None:
    """The table of columns u < v, by indicator, with the references last."""
    size, height, width = first[-1], first[u + 1] - first[u], first[v + 1] - first[v]
    corner = total
    for b in range(width):
        table[height, b] = counts[row_start(first[v] + b, size) + first[v] + b]
    for a in range(height):
        start = row_start(first[u] + a, size)
        rest = counts[start + first[u] + a]
        corner -= rest
        for b in range(width):
            both = counts[start + first[v] + b]
            table[a, b] = both
            table[height, b] -= both
            rest -= both
        table[a, width] = rest
    for b in range(width):
        corner -= table[height, b]
    table[height, width] = corner


@kernel
def pair_gains(
    counts: np.ndarray,
    totals: np.ndarray,
    first: np.ndarray,
    gaps: np.ndarray,
    widest: int,
    pseudocounts: float,
    out: np.ndarray,
    support: np.ndarray,
) -> None:
    """Rows × mutual information over the rows that hold both cells, and the weight of those."""
    d = len(gaps)
    table, margin = np.empty((widest, widest)), np.empty(widest)
    for k in range(len(totals)):
        component = counts[k]
        for u in range(d):
            for v in range(u + 1, d):
                fill_table(component, totals[k], first, u, v, table)
                height, width = first[u + 1] - first[u] + 1, first[v + 1] - first[v] + 1
                cell = pseudocounts / ((height - gaps[u]) * (width - gaps[v]))
                gain = rows = 0.0
                for b in range(width):
                    margin[b] = 0.0
                for a in range(gaps[u], height):
                    line = 0.0
                    for b in range(gaps[v], width):
                        count = max(table[a, b], 0.0) + cell
                        gain += xlogx(count)
                        line += count
                        margin[b] += count
                    gain -= xlogx(line)
                    rows += line
                for b in range(gaps[v], width):
                    gain -= xlogx(margin[b])
                out[k, row_start(u, d) + v] = gain + xlogx(rows)
                support[k, row_start(u, d) + v] = rows


@kernel
def restored_information(
    counts: np.ndarray,
    total: float,
    first: np.ndarray,
    gaps: np.ndarray,
    widest: int,
    out: np.ndarray,
) -> None:
    """Mutual information, with each pair's table fitted by EM to the rows that hold either cell.

    Where one column decides whether the other is missing, the rows that hold both are not typical.
    """
    d = len(gaps)
    table, fitted = np.empty((widest, widest)), np.empty((widest, widest))
    sums = np.empty((_EM_STEPS + 1, 2, widest))  # of the lines and the columns, before each step
    for u in range(d):
        for v in range(u + 1, d):
            fill_table(counts, total, first, u, v, table)
            height, width = first[u + 1] - first[u] + 1, first[v + 1] - first[v] + 1
            for step in range(1, _EM_STEPS + 1):
                for a in range(max(height, width)):
                    sums[step, 0, a] = sums[step, 1, a] = 0.0
                for a in range(gaps[u], height):
                    for b in range(gaps[v], width):
                        count = max(table[a, b], 0.0) + 0.5 / (height * width)
                        if step > 1:
                            share = gaps[v] * table[a, 0] / sums[step - 1, 0, a]
                            share += gaps[u] * table[0, b] / sums[step - 1, 1, b]
                            count += fitted[a, b] * max(share, 0.0)
                        fitted[a, b] = count
                        sums[step, 0, a] += count
                        sums[step, 1, b] += count
            gain = rows = 0.0
            for a in range(gaps[u], height):
                for b in range(gaps[v], width):
                    gain += fitted[a, b] * np.log(fitted[a, b] / (sums[-1, 0, a] * sums[-1, 1, b]))
                    rows += fitted[a, b]
            out[row_start(u, d) + v] = gain / rows + np.log(rows)


@kernel
def edge_tables(
    counts: np.ndarray,
    totals: np.ndarray,
    first: np.ndarray,
    gaps: np.ndarray,
    widest: int,
    slots: np.ndarray,
    which: np.ndarray,
    parents: np.ndarray,
    out: np.ndarray,
) -> None:
    """The (parent, child) counts of every node of forest k, from ``counts[which[k]]``.

    ``slots[first[u] + u + x]`` is the place of state x among the indicators of column u.
    """
    table, filled = np.empty((widest, widest)), 0
    for k in range(len(parents)):
        component, total = counts[which[k]], totals[which[k]]
        for v in range(len(gaps)):
            u, width = np.int64(parents[k, v]), first[v + 1] - first[v]
            if u >= 0:
                fill_table(component, total, first, min(u, v), max(u, v), table)
            else:
                table[0, width] = total
                for b in range(width):
                    table[0, b] = component[row_start(first[v] + b, first[-1]) + first[v] + b]
                    table[0, width] -= table[0, b]
            for x in range(first[u + 1] - first[u] + 1 - gaps[u] if u >= 0 else 1):
                a = slots[first[u] + u + x] if u >= 0 else 0
                for y in range(width + 1 - gaps[v]):
                    b = slots[first[v] + v + y]
                    count = table[a, b] if u < v else table[b, a]
                    out[filled] = count if count > NOISE * total else 0.0
                    filled += 1
