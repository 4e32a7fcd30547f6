"""Sum-product message passing on one forest, edge by edge for many rows at once.

Observed cells cut a row's forest into pieces of missing cells. Only the edges that touch a gap
are visited here; `lookup.py` has the others. Each gap has a belief, which is a vector over its
states: on the way up P(the evidence below | state), and on the way down the posterior. An edge with
one gap costs a vector operation, and the rows that lack both its ends share a matrix product.

Beliefs are plain probabilities, so underflow may cost an entry about 1e-308. Products of
probabilities never enlarge that error, and a belief is scaled up only while all its entries are
far above it. So a piece whose likelihood comes out above `TRUSTED` is exact. A row with any other
gets the score NaN, and is left to `log_messages.py`.
"""

from typing import NamedTuple

import numpy as np

from . import vectors
from .compiling import helper, kernel
from .elementary import log

TRUSTED = 1e-250  # underflow changes no digit of a number above this
SMALL = 1e-40  # a product is scaled up below this, so that times `TRUSTED` it is still in range


class Gaps(NamedTuple):
    """The missing cells of some rows, numbered column by column."""

    cells: np.ndarray  # (d, n) int32: the state, or ~i for the gap with number i
    starts: np.ndarray  # (d + 1,): the number of each column's first gap
    rows: np.ndarray  # (gaps,) uint32: the row of each
    places: np.ndarray  # (d,): the belief of gap i of column v is at places[v] + i * widths[v]


class Tree(NamedTuple):
    """One forest. Its tables are padded with zeros, so that lines are vectors either way round."""

    arities: np.ndarray  # (d,)
    widths: np.ndarray  # (d,): the arities, padded
    parents: np.ndarray  # (d,)
    order: np.ndarray  # (d,): parents first
    heights: np.ndarray  # (d,): the width of each parent, and 1 for a root
    offsets: np.ndarray  # (d + 1,): where each padded table starts


class Tables(NamedTuple):
    """Probabilities or counts, laid out as `Tree` says."""

    by_parent: np.ndarray  # a line for each state of the parent
    by_child: np.ndarray  # transposed


class Workspace(NamedTuple):
    """What the pass up leaves for the pass down, and scratch arrays."""

    beliefs: np.ndarray
    informed: np.ndarray  # (gaps,): whether any cell below the gap is observed
    likelihoods: np.ndarray  # (n,): the product of the pieces that are not yet in the score
    sent: np.ndarray  # the messages from informed gaps to gaps
    sent_starts: np.ndarray  # (d,): where those of each column start
    paired: np.ndarray  # (n,): the gaps of a column whose parent is missing too
    children: np.ndarray  # their beliefs, as a matrix
    parents: np.ndarray  # a vector over the parent's states for each
    pairs: np.ndarray  # one padded table


@kernel
def pad_tables(tree: Tree, tables: np.ndarray, padded: Tables) -> None:
    """Copy the forest's own flat `tables` to `padded`."""
    by_parent, by_child = padded
    for cell in range(tree.offsets[-1]):
        by_parent[cell] = by_child[cell] = 0.0
    cell = 0
    for v in range(len(tree.parents)):
        u, offset, height, width = tree.parents[v], tree.offsets[v], tree.heights[v], tree.widths[v]
        for a in range(tree.arities[u] if u >= 0 else 1):
            for x in range(tree.arities[v]):
                value = tables[np.uint64(cell)]
                by_parent[np.uint64(offset + a * width + x)] = value
                by_child[np.uint64(offset + x * height + a)] = value
                cell += 1


@kernel
def add_counts(tree: Tree, padded: Tables, factor: float, counts: np.ndarray) -> None:
    """Add both halves of `padded`, times `factor`, to the forest's own flat `counts`."""
    by_parent, by_child = padded
    cell = 0
    for v in range(len(tree.parents)):
        u, offset, height, width = tree.parents[v], tree.offsets[v], tree.heights[v], tree.widths[v]
        for a in range(tree.arities[u] if u >= 0 else 1):
            for x in range(tree.arities[v]):
                count = by_parent[np.uint64(offset + a * width + x)]
                count += by_child[np.uint64(offset + x * height + a)]
                counts[np.uint64(cell)] += factor * count
                cell += 1


@helper
def _matrix(cells: np.ndarray, start: int, height: int, width: int) -> np.ndarray:
    return cells[start : start + height * width].reshape((height, width))


@helper
def _scale_up(beliefs: np.ndarray, at: int, arity: int) -> float:
    """Make the largest entry 1, if all can be trusted. Returns the logarithm of the divisor."""
    top = 0.0
    for state in range(at, at + arity):
        if beliefs[state] < TRUSTED:
            return 0.0
        if beliefs[state] > top:
            top = beliefs[state]
    for state in range(at, at + arity):
        beliefs[state] /= top
    return np.log(top)


@kernel
def pass_up(
    tree: Tree, tables: Tables, gaps: Gaps, workspace: Workspace, scores: np.ndarray
) -> None:
    """Add to each row's score the log-likelihood of its pieces, unless the score is -inf."""
    cells, starts, rows, places = gaps
    beliefs, informed, sent, paired = (
        workspace.beliefs,
        workspace.informed,
        workspace.sent,
        workspace.paired,
    )
    by_parent, by_child = tables
    children, likelihoods, n_sent = workspace.children, workspace.likelihoods, 0
    for row in range(len(scores)):
        likelihoods[row] = 1.0
    for gap in range(len(rows)):
        informed[gap] = False

    for position in range(len(tree.order) - 1, -1, -1):
        v = tree.order[position]
        u, offset, height, width = tree.parents[v], tree.offsets[v], tree.heights[v], tree.widths[v]
        own, above, n_paired = places[v], places[u], 0
        workspace.sent_starts[v] = n_sent

        # A missing node under an observed parent, or under none, is the top of a piece.
        for gap in range(np.uint64(starts[v]), np.uint64(starts[v + 1])):
            if not informed[gap]:  # it would send 1; also so in a row that is skipped
                continue
            row = rows[gap]
            a = cells[np.uint32(u), row] if u >= 0 else 0
            at = own + np.int64(gap) * width
            if a < 0:
                vectors.copy(children, n_paired * width, beliefs, at, width)
                paired[n_paired] = row
                n_paired += 1
                continue
            piece = vectors.dot(beliefs, at, by_parent, offset + a * width, width)
            likelihoods[row] *= piece
            if likelihoods[row] < SMALL:
                scores[row] += np.log(likelihoods[row]) if piece > TRUSTED else np.nan
                likelihoods[row] = 1.0
        if u < 0:
            continue

        # A missing node sends its missing parent the table times its belief.
        if n_paired:
            np.dot(
                _matrix(children, 0, n_paired, width),
                _matrix(by_child, offset, width, height),
                _matrix(sent, n_sent, n_paired, height),
            )
        for i in range(n_paired):
            row = paired[i]
            parent = np.uint32(~cells[np.uint32(u), row])
            at = above + parent * height
            vectors.multiply_or_copy(beliefs, at, sent, n_sent, height, informed[parent])
            informed[parent] = True
            n_sent += height
            if beliefs[np.uint64(at)] < SMALL:
                scores[row] += _scale_up(beliefs, at, tree.arities[u])

        # An observed node sends its missing parent one column of the table.
        for gap in range(np.uint64(starts[u]), np.uint64(starts[u + 1])):
            row = rows[gap]
            x = cells[np.uint32(v), row]
            if x < 0 or scores[row] == -np.inf:
                continue
            at = above + np.int64(gap) * height
            line = offset + x * height
            vectors.multiply_or_copy(beliefs, at, by_child, line, height, informed[gap])
            informed[gap] = True
            if beliefs[np.uint64(at)] < SMALL:
                scores[row] += _scale_up(beliefs, at, tree.arities[u])

    for row in range(len(scores)):
        scores[row] += log(likelihoods[row])


@kernel
def pass_down(
    tree: Tree,
    tables: Tables,
    gaps: Gaps,
    workspace: Workspace,
    weights: np.ndarray,
    counts: Tables,
) -> None:
    """After `pass_up`, turn each belief into the row's weight times the posterior.

    Those of the tables' cells are added to `counts`, unless it is empty. Weights lie within ±1.
    """
    cells, starts, rows, places = gaps
    beliefs, informed, sent, paired = (
        workspace.beliefs,
        workspace.informed,
        workspace.sent,
        workspace.paired,
    )
    children, parents, pairs, by_parent = (
        workspace.children,
        workspace.parents,
        workspace.pairs,
        tables.by_parent,
    )
    counts_by_parent, counts_by_child = counts
    counting = len(counts_by_parent) > 0

    for position in range(len(tree.order)):
        v = tree.order[position]
        u, offset, height, width = tree.parents[v], tree.offsets[v], tree.heights[v], tree.widths[v]
        own, above, n_paired, n_sent = places[v], places[u], 0, workspace.sent_starts[v]

        for gap in range(np.uint64(starts[v]), np.uint64(starts[v + 1])):
            row = rows[gap]
            a = cells[np.uint32(u), row] if u >= 0 else 0
            at = own + np.int64(gap) * width
            if a >= 0 and weights[row] != 0:  # the top of a piece
                line = offset + a * width
                if informed[gap]:
                    share = weights[row] / vectors.dot(beliefs, at, by_parent, line, width)
                    vectors.multiply_scaled(beliefs, at, by_parent, line, width, share)
                else:
                    vectors.copy_scaled(beliefs, at, by_parent, line, width, weights[row])
                if counting:
                    vectors.add(counts_by_parent, line, beliefs, at, width)
            elif weights[row] != 0:  # the parent's posterior, without what this gap sent it
                vectors.copy(parents, n_paired * height, beliefs, above + ~a * height, height)
                if informed[gap]:
                    vectors.divide(parents, n_paired * height, sent, n_sent, height)
                else:
                    for state in range(at, at + width):
                        beliefs[np.uint64(state)] = 1.0
                vectors.copy(children, n_paired * width, beliefs, at, width)
                paired[n_paired] = gap
                n_paired += 1
            if a < 0 and informed[gap]:
                n_sent += height

        if n_paired:
            outside = _matrix(parents, 0, n_paired, height)
            inside = _matrix(children, 0, n_paired, width)
            if counting:
                np.dot(outside.T, inside, _matrix(pairs, 0, height, width))
                vectors.multiply(pairs, 0, by_parent, offset, height * width)
                vectors.add(counts_by_parent, offset, pairs, 0, height * width)
            np.dot(outside, _matrix(by_parent, offset, height, width), inside)
            for i in range(n_paired):
                vectors.multiply(beliefs, own + paired[i] * width, children, i * width, width)

        if counting and u >= 0:  # an observed node under a missing parent
            for gap in range(np.uint64(starts[u]), np.uint64(starts[u + 1])):
                row = rows[gap]
                x = cells[np.uint32(v), row]
                if x >= 0 and weights[row] != 0:
                    at = above + np.int64(gap) * height
                    vectors.add(counts_by_child, offset + x * height, beliefs, at, height)


@kernel
def add_marginals(
    tree: Tree,
    gaps: Gaps,
    workspace: Workspace,
    weights: np.ndarray,
    lines: np.ndarray,
    marginals: np.ndarray,
) -> None:
    """After `pass_down`, add each belief times its row's weight to its line of `marginals`."""
    beliefs, first_state = workspace.beliefs, 0
    for v in range(len(tree.arities)):
        arity = tree.arities[v]
        for gap in range(gaps.starts[v], gaps.starts[v + 1]):
            row, at = gaps.rows[gap], gaps.places[v] + gap * tree.widths[v]
            weight, line = weights[row], lines[row]
            for x in range(arity if weight else 0):
                marginals[line, np.uint64(first_state + x)] += weight * beliefs[np.uint64(at + x)]
        first_state += arity
