"""Message passing in logarithms, row by row.

It needs no set-up and nothing underflows. So it serves single queries, and the rows that are beyond
the range of `messages.py`. It also takes soft evidence, maximises and draws.
"""

from typing import NamedTuple

import numpy as np

from .compiling import helper, kernel
from .sampling import uniform

TRUSTED = 1e-200  # underflow changes no digit of a sum above this


class Model(NamedTuple):
    """K forests with their tables, as `Forests` lays them out."""

    arities: np.ndarray
    parents: np.ndarray
    order: np.ndarray
    offsets: np.ndarray
    starts: np.ndarray  # state x of node v has the index starts[v] + x among all states
    tables: np.ndarray
    logs: np.ndarray


class LogWorkspace(NamedTuple):
    """What the pass up leaves for the pass down, for one row in one forest."""

    beliefs: np.ndarray  # (all states,): log P(the evidence below | state), and then the posterior
    informed: np.ndarray  # (d,): whether there is any evidence below
    given: np.ndarray  # like the forest's tables: P(node | parent, the evidence below)
    scaled: np.ndarray  # one node's belief as probabilities, of which the largest is 1


@helper
def _weigh_in_logs(
    logs: np.ndarray, belief: np.ndarray, maximise: bool, given: np.ndarray
) -> tuple[float, float]:
    """Set `given` in proportion to a line of a table times a belief, or to its largest entry alone.

    Returns the logarithm of the divisor, and the sum of `given`.
    """
    best, total = 0, 0.0
    for y in range(len(given)):
        if logs[y] + belief[y] > logs[best] + belief[best]:
            best = y
    top = logs[best] + belief[best]
    for y in range(len(given)):
        given[y] = 1.0 if y == best else 0.0
        if not maximise and top > -np.inf:
            given[y] = np.exp(logs[y] + belief[y] - top)
        total += given[y]
    return top, total


@helper
def _pass_up(
    model: Model, k: int, row: np.ndarray, maximise: bool, workspace: LogWorkspace
) -> float:
    """The log-probability of the row's evidence. A subtree without any sends nothing."""
    arities, parents, order, offsets, starts, tables, logs = model
    beliefs, informed, given, scaled = workspace
    score, base = 0.0, offsets[k, 0]
    for position in range(len(row) - 1, -1, -1):
        v = order[k, position]
        u, x, arity, own = parents[k, v], row[v], arities[v], starts[v]
        above = row[u] if u >= 0 else 0
        if x < 0 and not informed[v]:
            continue
        top = -1e300
        if x < 0:
            for y in range(arity):
                top = max(top, beliefs[own + y])
            for y in range(arity):
                scaled[y] = 1.0 if beliefs[own + y] == top else np.exp(beliefs[own + y] - top)
        for a in range(max(above, 0), arities[u] if above < 0 else above + 1):
            line = offsets[k, v] + a * arity
            if x >= 0:
                message = logs[line + x]
            else:
                at, shift, total = line - base, top, 0.0
                for y in range(arity):
                    given[at + y] = tables[line + y] * scaled[y]
                    total += given[at + y]
                if maximise or total < TRUSTED:  # the line bars the likely states
                    shift, total = _weigh_in_logs(
                        logs[line:], beliefs[own:], maximise, given[at : at + arity]
                    )
                for y in range(arity):
                    given[at + y] /= total
                message = shift + np.log(total)
            if above >= 0:
                score += message
            else:
                beliefs[starts[u] + a] += message
                informed[u] = True
    return score


@helper
def _draw(beliefs: np.ndarray, own: int, arity: int, left: float) -> int:
    """The state at which a posterior's sum passes `left`. It becomes certain."""
    choice = 0
    for y in range(arity):
        if left >= 0 and beliefs[own + y] > 0:
            choice = y
        left -= beliefs[own + y]
        beliefs[own + y] = 0.0
    beliefs[own + choice] = 1.0
    return choice


@helper
def _pass_down(
    model: Model,
    k: int,
    row: np.ndarray,
    workspace: LogWorkspace,
    weight: float,
    counts: np.ndarray,
    seed: int,
    drawn: np.ndarray,
) -> None:
    """Turn the beliefs of the missing nodes into posteriors; or into one joint draw."""
    arities, parents, order, offsets, starts, tables, _ = model
    beliefs, informed, given, _ = workspace
    counting, base = len(counts) > 0, offsets[k, 0]
    for position in range(len(row)):
        v = order[k, position]
        u, x, arity, own = parents[k, v], row[v], arities[v], starts[v]
        above = row[u] if u >= 0 else 0
        for y in range(arity if x < 0 else 0):
            beliefs[own + y] = 0.0
        for a in range(max(above, 0), arities[u] if above < 0 else above + 1):
            line = offsets[k, v] + a * arity
            mass = beliefs[starts[u] + a] if above < 0 else 1.0
            if x >= 0 and counting:
                counts[line + x] += weight * mass
            for y in range(arity if x < 0 and mass > 0 else 0):
                share = mass * (given[line - base + y] if informed[v] else tables[line + y])
                beliefs[own + y] += share
                if counting:
                    counts[line + y] += weight * share
        if x < 0 and len(drawn):
            drawn[v] = _draw(beliefs, own, arity, uniform(seed + v))


@kernel
def propagate(
    model: Model,
    workspace: LogWorkspace,
    rows: np.ndarray,
    weights: np.ndarray,
    soft: np.ndarray,
    maximise: bool,
    seed: int,
    scores: np.ndarray,
    counts: np.ndarray,
    marginals: np.ndarray,
    drawn: np.ndarray,
) -> None:
    """Pass messages up each forest for each row, and down again if more than scores is wanted.

    rows : (n, d) codes, negative where missing.
    weights : (K, n); pairs of zero weight are skipped.
    soft : log-likelihood of each state of the missing nodes, the same for all rows; or empty.
    maximise : maximise over the missing cells instead of summing.
    scores : (K, n); receives the log-probability of the evidence.
    counts : like the tables, or empty; the weighted posterior of each cell is added.
    marginals : (n, all states) or (n, 0); the weighted posterior of each missing cell is added.
    drawn : (n, d) or (n, 0); receives a joint draw of the missing cells.
    """
    d, starts, beliefs = rows.shape[1], model.starts, workspace.beliefs
    descend = counts.size + marginals.size + drawn.size > 0
    for k in range(len(weights)):
        for i in range(len(rows)):
            if weights[k, i] == 0:
                continue
            for v in range(d):
                workspace.informed[v] = maximise or len(soft) > 0
            for state in range(len(beliefs)):
                beliefs[state] = soft[state] if len(soft) else 0.0
            scores[k, i] = _pass_up(model, k, rows[i], maximise, workspace)
            if not descend or scores[k, i] == -np.inf:
                continue
            _pass_down(model, k, rows[i], workspace, weights[k, i], counts, seed + i * d, drawn[i])
            for v in range(d if marginals.size else 0):
                for state in range(starts[v], starts[v + 1] if rows[i, v] < 0 else 0):
                    marginals[i, state] += weights[k, i] * beliefs[state]
