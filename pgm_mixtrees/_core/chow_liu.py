"""The Chow-Liu step: from weighted rows to the best forest and its counts, for each component."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .counts import Layout
from .edges import EdgeRule, Gains
from .model import Forests
from .rows import Parts, Rows, Weighted
from .threads import spans, thread_map


@dataclass(frozen=True, eq=False)
class Prior:
    """The imaginary rows of every component."""

    uniform: float = 0.0  # so many are spread evenly
    pairs: Any = None  # the pair counts of those that follow the data, if any

    def even(self, forests: Forests) -> np.ndarray:
        return forests.per_cell(self.uniform / forests.sizes)

    def families(self, forests: Forests) -> np.ndarray:
        return self.even(forests) + (0.0 if self.pairs is None else self.pairs.families(forests))


def batches(rows: Rows, n_components: int) -> list[slice]:
    """The components whose pairs are counted together."""
    return spans(n_components, 1 if rows.layout is None else rows.layout.batch_size)


def count_pairs(layout: Layout | None, batch: slice, weighted: Weighted) -> Any:
    return weighted.block.pairs(layout, weighted.weights[batch])  # type: ignore[arg-type]


def chow_liu(
    rows: Rows,
    weighted: Parts,
    n_components: int,
    rule: EdgeRule,
    prior: Prior,
    first_batch: Any = None,
    report: Callable[[Any], None] | None = None,
) -> tuple[Forests, np.ndarray]:
    """The best forests, and their tables' counts with the imaginary rows added.

    Where cells are missing, each pair is judged and counted on the rows that hold both.
    `first_batch` spares a pass when its counts are at hand. `report` is shown the gains of a shared
    structure, or else the counts of each batch.
    """
    groups = batches(rows, n_components)

    def count(batch: slice) -> Any:
        nonlocal first_batch
        if batch.start == 0 and first_batch is not None:
            counts, first_batch = first_batch, None
        else:
            counts = weighted.sum(partial(count_pairs, rows.layout, batch))
        if prior.pairs is not None:
            counts += prior.pairs
        return counts

    only = count(groups[0]) if len(groups) == 1 else None
    shared = None
    if rule.shared:
        gains = Gains.summed([(only or count(groups[0])).gains(prior.uniform)])
        for batch in groups[1:]:
            gains = Gains.summed([gains, count(batch).gains(prior.uniform)])
        if report:
            report(gains)
        shared = rule.best_parents(gains, rows.arities, copies=n_components)

    def solve(batch: slice) -> tuple[np.ndarray, np.ndarray]:
        counts = only or count(batch)
        if shared is not None:
            parents = np.repeat(shared, batch.stop - batch.start, axis=0)
        else:
            parents = counts.best_parents(rule, prior.uniform)
            if report:
                report(counts)
        return parents, counts.families(Forests(rows.arities, parents))

    parents, counts = zip(*thread_map(solve, groups))
    forests = Forests(rows.arities, np.concatenate(parents))
    return forests, np.concatenate(counts) + prior.even(forests)
