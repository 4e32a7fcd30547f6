"""Belief propagation for many incomplete rows: the kernels' arrays, and their order of calls."""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .._kernels.messages import (
    Tables,
    Tree,
    Workspace,
    add_counts,
    add_marginals,
    pad_tables,
    pass_down,
    pass_up,
)
from .._kernels.vectors import aligned, padded
from .coded_rows import CodedRows
from .forests import Forests, starts_of
from .mixture import Mixture


class PaddedTables(NamedTuple):
    """The CPTs of K forests, padded to the width of the kernels' vectors."""

    trees: list[Tree]
    heights: np.ndarray  # (K, d)
    widths: np.ndarray  # (d,)
    most_cells: int  # in the tables of one forest


_layouts: WeakKeyDictionary[Forests, PaddedTables] = WeakKeyDictionary()  # all blocks need the same


def layout_of(forests: Forests) -> PaddedTables:
    if forests not in _layouts:
        widths = padded(forests.arities)
        heights = np.append(widths, 1)[forests.parents]
        trees = [
            Tree(forests.arities, widths, parents, order, height, starts_of(height * widths))
            for parents, order, height in zip(forests.parents, forests.order, heights)
        ]
        _layouts[forests] = PaddedTables(trees, heights, widths, int((heights @ widths).max()))
    return _layouts[forests]


def _workspace(forests: Forests, rows: CodedRows) -> Workspace:
    """Allocate a workspace that is large enough for any of the forests and any batch of rows."""
    _, heights, widths, most_cells = layout_of(forests)
    most_paired = np.minimum(rows.most_gaps, rows.most_gaps[forests.parents])  # (K, d)
    n_beliefs, n_sent = rows.most_gaps @ widths, (most_paired * heights).sum(axis=1).max()
    beliefs, children, sent, parents, pairs = aligned(
        n_beliefs, n_beliefs, n_sent, n_sent, most_cells
    )
    return Workspace(
        beliefs=beliefs,
        informed=np.empty(rows.most_gaps.sum(), bool),
        likelihoods=np.empty(len(rows)),
        sent=sent,
        sent_starts=np.empty(len(widths), np.int64),
        paired=np.empty(len(rows), np.uint32),
        children=children,
        parents=parents,
        pairs=pairs,
    )


def pass_batches(
    mixture: Mixture,
    rows: CodedRows,
    weights: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    marginals: np.ndarray,
) -> None:
    """Add what the edges with gaps contribute to `scores`, and to `counts` or `marginals`.

    Those two may be empty. A score that is -inf is skipped. One that is out of range becomes NaN,
    and its row adds nothing else.
    """
    layout, workspace = layout_of(mixture.forests), _workspace(mixture.forests, rows)
    size, counted = layout.most_cells, layout.most_cells if counts.size else 0
    tables, sums = Tables(*aligned(size, size)), Tables(*aligned(counted, counted))
    for k in np.flatnonzero(weights.any(axis=1)).tolist():
        tree, first_cell = layout.trees[k], mixture.forests.offsets[k, 0]
        pad_tables(tree, mixture.tables[first_cell:], tables)
        if counts.size:
            heaviest = float(np.abs(weights[k]).max())
            sums.by_parent[:] = sums.by_child[:] = 0.0
        for some, gaps in rows.batches:
            own = scores[k].take(some)
            pass_up(tree, tables, gaps, workspace, own)
            scores[k][some] = own
            if counts.size:
                row_weights = weights[k].take(some) * np.isfinite(own) / heaviest
                pass_down(tree, tables, gaps, workspace, row_weights, sums)
            elif marginals.size:
                possible = np.isfinite(own).astype(np.float64)
                pass_down(tree, tables, gaps, workspace, possible, sums)
                add_marginals(
                    tree, gaps, workspace, weights[k].take(some) * possible, some, marginals
                )
        if counts.size:
            add_counts(tree, sums, heaviest, counts[first_cell:])
