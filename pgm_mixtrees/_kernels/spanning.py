"""Maximum spanning forests of a full table of gains, and orders to walk them in.

Edges are ranked by gain, rounded to `TOLERANCE` nats per row, and then by the earlier pair of
columns. The ranking is strict, so the forest is unique, whatever the algorithm or the root.
"""

from __future__ import annotations

import numpy as np

from .compiling import kernel
from .counting import row_start

TOLERANCE = 2.0**-36


@kernel
def prim(gains: np.ndarray, totals: np.ndarray, root: int, parents: np.ndarray) -> None:
    """Grow each forest from `root`, then from the first column left. Gain -inf bars an edge."""
    d = parents.shape[1]
    best, best_pair, left = np.empty(d), np.empty(d, np.int64), np.empty(d, np.int64)
    for k in range(len(gains)):
        own, parent = gains[k], parents[k]
        scale = 1.0 / (max(totals[k], 1e-290) * TOLERANCE)
        for v in range(d):
            best[v], best_pair[v], parent[v], left[v] = -np.inf, -1, -1, v
        u = root
        for n_left in range(d, 1, -1):
            kept, chosen, top, top_pair = 0, -1, -np.inf, -1
            for position in range(n_left):
                v = left[position]
                if v == u:
                    continue
                left[kept] = v
                kept += 1
                pair = row_start(min(u, v), d) + max(u, v)
                gain = np.rint(own[pair] * scale)
                if gain >= best[v] and (gain > best[v] or pair < best_pair[v]):
                    best[v], best_pair[v], parent[v] = gain, pair, u
                if best[v] >= top and (best[v] > top or best_pair[v] < top_pair):
                    chosen, top, top_pair = v, best[v], best_pair[v]
            u = chosen if chosen >= 0 else left[0]


@kernel
def depth_first(parents: np.ndarray, order: np.ndarray) -> None:
    """List the nodes of each forest so that a subtree follows its root without a break."""
    d = parents.shape[1]
    child, sibling = np.empty(d + 1, np.int64), np.empty(d, np.int64)
    for k in range(len(parents)):
        for v in range(d + 1):
            child[v] = -1
        for v in range(d - 1, -1, -1):
            sibling[v] = child[parents[k, v]]  # the roots hang from child[-1]
            child[parents[k, v]] = v
        v = child[d]
        for position in range(d):
            order[k, position] = v
            if child[v] >= 0:
                v = child[v]
                continue
            while v >= 0 and sibling[v] < 0:
                v = np.int64(parents[k, v])
            v = sibling[v]
