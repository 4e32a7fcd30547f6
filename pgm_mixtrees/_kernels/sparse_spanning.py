"""The maximum spanning forest of sparse binary columns, without a table of all pairs.

Two columns that never occur together have a gain that depends on their counts alone, and is convex
in the partner's count. Over any range of the columns sorted by count, the larger gain of the two
ends therefore bounds all the others. Each round of Borůvka's algorithm finds the best partner of a
column by branch and bound over such ranges, and reads the pairs that do occur together one by one.
Edges are ranked exactly as in `spanning`.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .compiling import helper, kernel
from .information import binary_cells, binary_margin
from .spanning import TOLERANCE


@helper
def _rank(both: float, u: int, v: int, columns: np.ndarray, settings: tuple) -> float:
    total, cell, penalty, scale = settings
    gain = binary_cells(both, columns[u, 0], columns[v, 0], total, cell)
    gain = (gain - (columns[u, 1] + columns[v, 1])) * (columns[u, 2] * columns[v, 2])
    return np.rint((gain - penalty) * scale)


@kernel
def _margins(columns: np.ndarray, total: float, cell: float) -> None:
    for u in range(len(columns)):
        columns[u, 1] = binary_margin(columns[u, 0], total, cell)


@kernel
def _best_partners(
    starts: np.ndarray,
    others: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    settings: tuple,
    floor: float,
    by_count: np.ndarray,
    n_constant: int,
    ranges: np.ndarray,
    group: np.ndarray,
    rank: np.ndarray,
    partner: np.ndarray,
) -> None:
    """Update each column's best edge out of its group. `ranges` is a binary heap over `by_count`.

    A range holds (first position, last position, lowest column, its only group or -1).
    A negative count marks a forbidden edge.
    """
    d, leaves = len(group), len(ranges) // 2
    met, group_rank, stack = np.empty(d, np.int64), np.empty(d), np.empty(128, np.int64)
    for u in range(d):
        met[u], group_rank[u] = -1, floor
    for u in range(d):
        own = group[u]
        # The rank of an earlier round is still the best if it leads out, and a bound otherwise.
        if rank[u] < group_rank[own]:
            partner[u] = -1
            continue
        if partner[u] < 0 or group[partner[u]] == own:
            top, chosen = floor - 0.5, -1
            for position in range(starts[u], starts[u + 1]):
                v = np.int64(others[position])
                met[v] = u
                if group[v] != own and counts[position] >= 0:
                    gain = _rank(counts[position], u, v, columns, settings)
                    if gain > top or (gain == top and v < chosen):
                        top, chosen = gain, v
            stack[0], depth = 1, 1
            while depth:
                depth -= 1
                node = stack[depth]
                low, high, lowest = ranges[node, 0], ranges[node, 1], ranges[node, 2]
                if lowest >= d or ranges[node, 3] == own or (node >= leaves and met[lowest] == u):
                    continue
                # Constant columns come first and gain nothing: the curve starts after them.
                low = min(max(low, n_constant), high)
                gain = -np.inf
                for end in (low, high):
                    gain = max(gain, _rank(0.0, u, by_count[end], columns, settings))
                if (
                    node < leaves
                    and columns[u, 2] > 0
                    and (columns[u, 0] + columns[by_count[high], 0] > settings[0])
                ):
                    gain = np.inf  # no bound: these counts are too large to avoid each other
                if gain < top or (gain == top and lowest >= chosen):
                    continue
                if node >= leaves:
                    top, chosen = gain, lowest
                else:
                    stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                    depth += 2
            rank[u], partner[u] = top, chosen
        group_rank[own] = max(group_rank[own], rank[u])


def _ranges(by_count: np.ndarray, group: np.ndarray) -> np.ndarray:
    d = len(group)
    leaves = 1 << (d - 1).bit_length()
    position = np.minimum(np.arange(leaves), d - 1)
    level = np.stack([position, position, by_count[position], group[by_count[position]]], axis=1)
    level[d:, 2] = d
    levels = [level]
    while len(level) > 1:
        left, right = level[::2], level[1::2]
        lowest = np.minimum(left[:, 2], right[:, 2])
        only = np.where(left[:, 3] == right[:, 3], left[:, 3], -1)
        level = np.stack([left[:, 0], right[:, 1], lowest, only], axis=1)
        levels.append(level)
    return np.concatenate([level, *levels[::-1]])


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
    together: sparse.csr_array,
    total: float,
    arities: np.ndarray,
    imaginary: float,
    penalty: float | None,
    required: np.ndarray,
    root: int,
) -> np.ndarray:
    """The parents of the best forest, given the symmetric matrix of counts of pairs of ones."""
    d, cell = len(arities), imaginary / 4
    columns = np.stack([together.diagonal(), np.zeros(d), arities - 1.0], axis=1)
    _margins(columns, total, cell)
    by_count = np.lexsort((columns[:, 0], arities))
    settings = total, cell, penalty or 0.0, 1.0 / (max(total + imaginary, 1e-290) * TOLERANCE)
    floor = -1e15 if penalty is None else 1.0
    matrix = together.indptr, together.indices, together.data
    rank, partner, edges = np.full(d, np.inf), np.full(d, -1), required
    while True:
        group = csgraph.connected_components(_graph(edges, d), directed=False)[1].astype(np.int64)
        tree = by_count, int((arities == 1).sum()), _ranges(by_count, group)
        _best_partners(*matrix, columns, settings, floor, *tree, group, rank, partner)
        u = np.flatnonzero(partner >= 0)
        if not len(u):
            return _direct(edges, group, root)
        pairs = np.sort(np.stack([u, partner[u]], axis=1), axis=1)
        order = np.lexsort((pairs[:, 1], pairs[:, 0], -rank[u]))
        best = order[np.unique(group[u[order]], return_index=True)[1]]
        edges = np.concatenate([edges, np.unique(pairs[best], axis=0)])
