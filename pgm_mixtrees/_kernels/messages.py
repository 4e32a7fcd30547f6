"""Exact message passing on forests, for rows with any pattern of missing cells."""

from __future__ import annotations

import numpy as np

from .compiling import kernel
from .sampling import uniform


@kernel
def propagate(
    rows: np.ndarray,
    arities: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
    order: np.ndarray,
    offsets: np.ndarray,
    tables: np.ndarray,
    logs: np.ndarray,
    soft: np.ndarray,
    maximise: bool,
    weights: np.ndarray,
    seed: int,
    scores: np.ndarray,
    counts: np.ndarray,
    marginals: np.ndarray,
    drawn: np.ndarray,
) -> None:
    """Pass messages up each forest for each row, and down again if `weights` are given.

    Messages are logarithms, so nothing underflows. An observed node cuts the tree, and a subtree
    with no evidence sends nothing, so only the missing cells cost more than a lookup.
    Optional arrays are empty when not wanted.

    rows : (n, d) codes, negative where missing. State x of node v has index ``starts[v] + x``.
    soft : log-likelihood of each state of the missing nodes, the same for all rows.
    maximise : maximise over the missing cells instead of summing.
    weights : (forests, n); pairs of zero weight are skipped.
    scores : (forests, n); receives the log-probability of the evidence.
    counts : like `tables`; the weighted posterior of each (parent, child) cell is added.
    marginals : (n, states); the weighted posterior of each missing cell is added.
    drawn : (n, d); receives a joint draw of the missing cells.
    """
    d = len(arities)
    belief, posterior, scaled = np.empty(starts[d]), np.empty(starts[d]), np.empty(starts[d])
    informed = np.empty(d, np.int64)
    given = np.empty(len(tables))  # P(node | parent, evidence below); only the start is touched
    descend, everywhere = weights.size > 0, maximise or soft.size > 0
    for k in range(len(parents)):
        base = offsets[k, 0]
        for i in range(len(rows)):
            if descend and weights[k, i] == 0:
                continue
            for node in range(d):
                informed[node] = everywhere
            for state in range(starts[d]):
                belief[state] = 0.0
            for state in range(soft.size):
                belief[state] = soft[state]

            score = 0.0
            for position in range(d - 1, -1, -1):
                v = np.uint32(order[k, position])
                u, x, r, at = parents[k, v], rows[i, v], arities[v], offsets[k, v]
                above = rows[i, np.uint32(u)] if u >= 0 else 0
                if x >= 0 and above >= 0:
                    score += logs[np.uint64(at + above * r + x)]
                    continue
                if x < 0 and not informed[v]:
                    continue
                own, top = starts[v], -1e300
                if x < 0:
                    for y in range(r):
                        top = max(top, belief[own + y])
                    for y in range(r):
                        scaled[y] = 1.0 if belief[own + y] == top else np.exp(belief[own + y] - top)
                for a in range(max(above, 0), arities[u] if above < 0 else above + 1):
                    line = at + a * r
                    if x >= 0:
                        message = logs[line + x]
                    else:
                        total, shift = 0.0, top
                        for y in range(r):
                            given[line - base + y] = tables[line + y] * scaled[y]
                            total += given[line - base + y]
                        if maximise or total < 1e-200:  # the likely states are barred: rescale
                            best = 0
                            for y in range(r):
                                if logs[line + y] + belief[own + y] > (
                                    logs[line + best] + belief[own + best]
                                ):
                                    best = y
                            total, shift = 0.0, logs[line + best] + belief[own + best]
                            for y in range(r):
                                share = 1.0 if y == best else 0.0
                                if not maximise and shift > -np.inf:
                                    share = np.exp(logs[line + y] + belief[own + y] - shift)
                                given[line - base + y] = share
                                total += share
                        message = shift + np.log(total)
                        for y in range(r if descend else 0):
                            given[line - base + y] /= total
                    if above >= 0:
                        score += message
                    else:
                        belief[starts[u] + a] += message
                        informed[u] = True
            scores[k, i] = score
            if not descend or score == -np.inf:
                continue

            weight = weights[k, i]
            for position in range(d):
                v = np.uint32(order[k, position])
                u, x, r, at = parents[k, v], rows[i, v], arities[v], offsets[k, v]
                above = rows[i, np.uint32(u)] if u >= 0 else 0
                own = starts[v]
                for y in range(r if x < 0 else 0):
                    posterior[own + y] = 0.0
                for a in range(max(above, 0), arities[u] if above < 0 else above + 1):
                    line, mass = at + a * r, posterior[starts[u] + a] if above < 0 else 1.0
                    if x >= 0:
                        counts[line + x] += weight * mass
                        continue
                    for y in range(r):
                        share = given[line - base + y] if informed[v] else tables[line + y]
                        posterior[own + y] += mass * share
                        counts[line + y] += weight * mass * share
                if x >= 0:
                    continue
                for y in range(r if marginals.size else 0):
                    marginals[i, own + y] += weight * posterior[own + y]
                if drawn.size:
                    left, choice = uniform(seed + i * d + np.int64(v)), 0
                    for y in range(r):
                        if left >= 0 and posterior[own + y] > 0:
                            choice = y
                        left -= posterior[own + y]
                        posterior[own + y] = 0.0
                    posterior[own + choice] = 1.0
                    drawn[i, v] = choice
