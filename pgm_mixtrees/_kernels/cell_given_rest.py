"""The distribution of every cell given the rest of its row, in one pass up and one down a forest.

All messages are logarithms, and none is ever divided out again. So a zero in a table, or a row
that is impossible as it stands, costs no precision.
"""

from typing import NamedTuple

import numpy as np

from .compiling import helper, kernel

TRUSTED = 1e-200  # a sum of plain probabilities that is smaller is taken again in logarithms


class TreeArrays(NamedTuple):
    """Forests as `Forests` lays them out. State x of node v has the index ``starts[v] + x``.

    After the states of all nodes comes one more, of a node that stands above all the roots.
    """

    arities: np.ndarray
    parents: np.ndarray
    order: np.ndarray
    offsets: np.ndarray
    starts: np.ndarray
    tables: np.ndarray
    logs: np.ndarray


class SweepWorkspace(NamedTuple):
    """For one row in one forest."""

    inside: np.ndarray  # by state: log P(the cells below the node | state)
    outside: np.ndarray  # by state: log P(state, the cells that are not at or below the node)
    sent: np.ndarray  # node by node, for each state of the parent: the node's message
    later: np.ndarray  # likewise: the sum of the messages of the siblings that come after it
    scaled: np.ndarray  # one vector, as plain probabilities


@helper
def _scale(logs: np.ndarray, start: int, size: int, scaled: np.ndarray) -> float:
    """Put a vector into `scaled` with 1 as its largest entry. Returns the divisor's logarithm."""
    top = -np.inf
    for i in range(size):
        top = max(top, logs[start + i])
    for i in range(size):
        scaled[i] = np.exp(logs[start + i] - top) if top > -np.inf else 0.0
    return top


@helper
def _log_dot(
    trees: TreeArrays, cell: int, step: int, logs: np.ndarray, scaled: np.ndarray, top: float
) -> float:
    """log Σ table × vector, along a line or a column. `scaled` and `top` are from `_scale`."""
    total = 0.0
    for i in range(len(logs)):
        total += trees.tables[cell + i * step] * scaled[i]
    if total > TRUSTED:
        return top + np.log(total)
    total = -np.inf
    for i in range(len(logs)):
        total = np.logaddexp(total, trees.logs[cell + i * step] + logs[i])
    return total


@helper
def _pass_up(trees: TreeArrays, k: int, row: np.ndarray, workspace: SweepWorkspace) -> int:
    """Returns how much of `sent` it has filled."""
    inside, sent, later, starts, at = (
        workspace.inside,
        workspace.sent,
        workspace.later,
        trees.starts,
        0,
    )
    for state in range(len(inside)):
        inside[state] = 0.0
    for position in range(len(row) - 1, -1, -1):
        v = trees.order[k, position]
        u, x, own, arity = trees.parents[k, v], row[v], starts[v], trees.arities[v]
        top = _scale(inside, own, arity, workspace.scaled) if x < 0 else 0.0
        for a in range(trees.arities[u] if u >= 0 else 1):
            line = trees.offsets[k, v] + a * arity
            if x >= 0:
                sent[at] = trees.logs[line + x] + inside[own + x]
            else:
                sent[at] = _log_dot(
                    trees, line, 1, inside[own : own + arity], workspace.scaled, top
                )
            later[at] = inside[starts[u] + a]
            inside[starts[u] + a] += sent[at]
            at += 1
    return at


@helper
def _add_node(
    workspace: SweepWorkspace, own: int, arity: int, log_weight: float, top: float, sums: np.ndarray
) -> float:
    """Add P(state, all other cells) to `sums`, which are in units of e^top. Returns the new top."""
    new_top = top
    for state in range(own, own + arity):
        new_top = max(new_top, log_weight + workspace.outside[state] + workspace.inside[state])
    if new_top == -np.inf:
        return top
    shrink = np.exp(top - new_top)
    for state in range(own, own + arity):
        joint = log_weight + workspace.outside[state] + workspace.inside[state]
        sums[state] = sums[state] * shrink + np.exp(joint - new_top)
    return new_top


@kernel
def cells_given_rest(
    trees: TreeArrays,
    log_weights: np.ndarray,
    rows: np.ndarray,
    workspace: SweepWorkspace,
    tops: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each cell of `rows` (n, d) and each state, P(state, the row's other cells).

    That is `sums` (n, all states), which starts at 0, times the exponential of `tops` (n, d), which
    starts at -inf.
    """
    outside, sent, later, starts = workspace.outside, workspace.sent, workspace.later, trees.starts
    for k in range(len(log_weights)):
        for i in range(len(rows)):
            row = rows[i]
            at = _pass_up(trees, k, row, workspace)
            outside[-1] = 0.0
            for v in trees.order[k]:
                u, own, arity, table = (
                    trees.parents[k, v],
                    starts[v],
                    trees.arities[v],
                    trees.offsets[k, v],
                )
                height, above = (trees.arities[u], row[u]) if u >= 0 else (1, 0)
                at -= height
                # The parent's `outside` takes in each child's message once that child is done.
                for a in range(height):
                    later[at + a] += outside[starts[u] + a]
                    outside[starts[u] + a] += sent[at + a]
                top = _scale(later, at, height, workspace.scaled) if above < 0 else 0.0
                for x in range(arity):
                    if above >= 0:
                        outside[own + x] = later[at + above] + trees.logs[table + above * arity + x]
                    else:
                        others = later[at : at + height]
                        outside[own + x] = _log_dot(
                            trees, table + x, arity, others, workspace.scaled, top
                        )
                tops[i, v] = _add_node(workspace, own, arity, log_weights[k], tops[i, v], sums[i])
