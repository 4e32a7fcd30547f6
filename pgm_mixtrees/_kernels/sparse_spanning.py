"""The maximum spanning forest of sparse binary columns, without a table of pairs.

Each round of Borůvka's algorithm needs the best partner of some columns. The partners that occur
with a column are counted from its rows there and then, so no count of a pair is ever kept.

The gain of two columns that never occur together depends on their counts alone, and is convex in
the partner's count (U-shaped, with smoothing). Over any range of the columns sorted by count, the
larger gain of the two ends therefore bounds all the others, and branch and bound finds the best.
Edges are ranked exactly as in `spanning`.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .compiling import helper, kernel
from .information import binary_cells, binary_margin
from .spanning import TOLERANCE

_BARRED = -1.0  # in place of the count of a forbidden pair
_STACK = 66  # branch and bound keeps one range for each level of the heap, which has under 64


@kernel
def mark_with_parent(
    starts: np.ndarray, columns: np.ndarray, parents: np.ndarray, out: np.ndarray
) -> None:
    """For each one of a CSR matrix, whether its column's parent is a one in the same row."""
    last_row = np.empty(len(parents) + 1, np.int64)  # the extra place is the roots' parent
    for v in range(len(last_row)):
        last_row[v] = -1
    for row in range(len(starts) - 1):
        for position in range(starts[row], starts[row + 1]):
            last_row[columns[position]] = row
        for position in range(starts[row], starts[row + 1]):
            out[position] = last_row[parents[columns[position]]] == row


@kernel
def _margins(counts: np.ndarray, total: float, cell: float, out: np.ndarray) -> None:
    for u in range(len(counts)):
        out[u] = binary_margin(counts[u], total, cell)


@helper
def _rank(both: float, one: tuple, other: tuple, settings: tuple) -> float:
    """The rank of an edge. A column is (count, margin, 0 if it is constant and else 1)."""
    total, cell, penalty, scale = settings
    gain = binary_cells(both, one[0], other[0], total, cell)
    gain = (gain - (one[1] + other[1])) * (one[2] * other[2])
    return np.rint((gain - penalty) * scale)


@helper
def _column(columns: np.ndarray, u: int) -> tuple:
    return columns[u, 0], columns[u, 1], columns[u, 2]


@helper
def _count_partners(u: int, data: tuple, both: np.ndarray, met: np.ndarray) -> int:
    """Add the weight of each row of column u to `both`. List in `met` the places changed."""
    column_starts, rows, row_starts, others, weights, barred_starts, barred = data
    n_met = 0
    for row in rows[column_starts[u] : column_starts[u + 1]]:
        weight = weights[row]
        for position in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
            v = np.uint64(others[position])
            met[n_met] = v
            n_met += both[v] == 0.0
            both[v] += weight
    for w in barred[barred_starts[u] : barred_starts[u + 1]]:
        met[n_met] = w
        n_met += both[w] == 0.0
        both[w] = _BARRED
    return n_met


@helper
def _bound(
    one: tuple, node: int, ranges: np.ndarray, columns: np.ndarray, settings: tuple
) -> float:
    """The highest rank of an edge to a column of the range that never occurs with this one."""
    low, high = _column(columns, ranges[node, 0]), _column(columns, ranges[node, 1])
    if 2 * node < len(ranges) and one[0] + high[0] > settings[0]:
        return np.inf  # these counts are too large to avoid each other, so the curve has ended
    return max(_rank(0.0, one, low, settings), _rank(0.0, one, high, settings))


@kernel
def _best_partners(
    pending: np.ndarray,
    data: tuple,
    columns: np.ndarray,
    settings: tuple,
    floor: float,
    ranges: np.ndarray,
    group: np.ndarray,
    rank: np.ndarray,
    partner: np.ndarray,
) -> None:
    """Update the best edge out of its group of each `pending` column that may lead the group."""
    d, leaves = len(group), len(ranges) // 2
    both, met, group_rank = np.empty(d), np.empty(d + 1, np.int64), np.empty(d)
    counts, margins, varies, ranks = np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    nodes, lowests = np.empty(_STACK, np.int64), np.empty(_STACK, np.int64)
    bounds = np.empty(_STACK)
    for u in range(d):
        both[u], group_rank[u] = 0.0, floor
    for u in pending:
        group_u = group[u]
        # The rank of an earlier round is still the best if it leads out, and a bound otherwise.
        if rank[u] < group_rank[group_u]:
            partner[u] = -1
            continue
        if partner[u] >= 0 and group[partner[u]] != group_u:
            group_rank[group_u] = rank[u]
            continue
        one, top, chosen = _column(columns, u), floor - 0.5, -1
        n_met = _count_partners(u, data, both, met)
        for i in range(n_met):
            ranks[i] = both[met[i]]
            counts[i], margins[i], varies[i] = _column(columns, met[i])
        for i in range(n_met):  # a loop of its own, so that it is vectorised
            ranks[i] = _rank(ranks[i], one, (counts[i], margins[i], varies[i]), settings)
        for i in range(n_met):
            v = met[i]
            better = ranks[i] > top or (ranks[i] == top and v < chosen)
            if better and group[v] != group_u and both[v] != _BARRED:
                top, chosen = ranks[i], v

        nodes[0], lowests[0], bounds[0], depth = 0, -1, np.inf, 1
        while depth:
            depth -= 1
            node, lowest, bound, first = nodes[depth], lowests[depth], bounds[depth], depth
            if bound < top or (bound == top and lowest >= chosen):
                continue
            if node >= leaves:
                top, chosen = bound, lowest
                continue
            for child in range(max(2 * node, 1), 2 * node + 2):
                lowest = ranges[child, 2]
                if lowest < d and group[lowest] == group_u:
                    lowest = ranges[child, 3]
                if lowest < d and (child < leaves or both[lowest] == 0.0):
                    bound = _bound(one, child, ranges, columns, settings)
                    at = depth
                    # The more promising half goes on top. Else ties would take d steps a column.
                    if depth > first and (
                        bound < bounds[first]
                        or (bound == bounds[first] and lowest > lowests[first])
                    ):
                        nodes[at], lowests[at] = nodes[first], lowests[first]
                        bounds[at], at = bounds[first], first
                    nodes[at], lowests[at], bounds[at] = child, lowest, bound
                    depth += 1

        for i in range(n_met):
            both[met[i]] = 0.0
        rank[u], partner[u], group_rank[group_u] = top, chosen, max(group_rank[group_u], top)


@kernel
def _fill_ranges(
    by_count: np.ndarray, columns: np.ndarray, group: np.ndarray, ranges: np.ndarray
) -> None:
    """A binary heap of ranges of `by_count`.

    Each holds the columns at its two ends, its earliest column, and its earliest column in another
    group than that one's. Where there is no such column it holds d.
    """
    d, leaves = len(group), len(ranges) // 2
    for i in range(leaves):
        leaf, v = ranges[leaves + i], by_count[min(i, d - 1)]
        leaf[0], leaf[1], leaf[2], leaf[3] = v, v, v if i < d else d, d
    for node in range(leaves - 1, 0, -1):
        joined, left, right = ranges[node], ranges[2 * node], ranges[2 * node + 1]
        # Constant columns come first and gain nothing: the curve starts after them.
        joined[0], joined[1] = left[0] if columns[left[0], 2] else right[0], right[1]
        joined[2], joined[3] = min(left[2], right[2]), d
        for v in left[2], left[3], right[2], right[3]:
            if v < joined[3] and group[v] != group[joined[2]]:
                joined[3] = v


def _graph(edges: np.ndarray, size: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(edges)), tuple(edges.T)), shape=(size, size))


def _direct(edges: np.ndarray, group: np.ndarray, root: int) -> np.ndarray:
    """Parents, with each tree hanging from `root` or else from its first column."""
    d = len(group)
    roots = np.unique(group, return_index=True)[1]
    roots[group[root]] = root
    hooks = np.stack([np.full(len(roots), d), roots], axis=1)
    graph = _graph(np.concatenate([edges, hooks]), d + 1)
    parents = csgraph.breadth_first_order(graph, d, directed=False)[1][:d]
    return np.where(parents == d, -1, parents)


def boruvka(
    ones: sparse.csr_array,
    weights: np.ndarray,
    arities: np.ndarray,
    *,
    pseudocounts: float,
    penalty: float | None,
    required: np.ndarray,
    forbidden: np.ndarray,
    root: int,
    spread: Callable[[Callable[[np.ndarray], None], np.ndarray], None],
) -> np.ndarray:
    """The parents of the best forest. All `weights` of the rows are above zero.

    `spread` calls a function on shares of an array, perhaps in threads.
    """
    d, total, cell = len(arities), float(weights.sum()), pseudocounts / 4
    by_column, barred = ones.tocsc(), _graph(np.concatenate([forbidden, forbidden[:, ::-1]]), d)
    cells = by_column.indptr, by_column.indices, ones.indptr, ones.indices
    data = *cells, weights, barred.indptr, barred.indices
    counts, margins = weights @ ones, np.empty(d)
    _margins(counts, total, cell, margins)
    columns, by_count = np.stack([counts, margins, arities - 1.0], 1), np.lexsort((counts, arities))
    settings = total, cell, penalty or 0.0, 1.0 / (max(total + pseudocounts, 1e-290) * TOLERANCE)
    floor = -1e15 if penalty is None else 1.0  # the lowest rank that an edge may have
    rank, partner, edges = np.full(d, np.inf), np.full(d, -1), required
    ranges = np.zeros((2 << (d - 1).bit_length(), 4), np.int64)

    def update(pending: np.ndarray) -> None:
        _best_partners(pending, data, columns, settings, floor, ranges, group, rank, partner)

    while True:
        n_groups, group = csgraph.connected_components(_graph(edges, d), directed=False)
        if n_groups == 1:
            break
        _fill_ranges(by_count, columns, group, ranges)
        spread(update, np.argsort(-rank, kind="stable"))  # high bounds first, to spare the others
        u = np.flatnonzero(partner >= 0)
        if not len(u):
            break
        top, best = np.full(n_groups, -np.inf), np.full(n_groups, d * d)
        np.maximum.at(top, group[u], rank[u])
        u = u[rank[u] == top[group[u]]]
        np.minimum.at(best, group[u], np.minimum(u, partner[u]) * d + np.maximum(u, partner[u]))
        # An edge that both its groups chose is listed twice, which does no harm.
        edges = np.concatenate([edges, np.stack(np.divmod(best[best < d * d], d), axis=1)])
    return _direct(edges, group, root)
