"""The Chow-Liu step: from weighted rows to each component's best forest and its counts."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._data.rows import add
from ..._model.forests import Forests
from ..._model.mixture import Mixture
from ..._threads import spans, thread_map
from ..weighting import WeightedRows
from .edges import EdgeRule, Gains
from .family import EdgeScorer, Family, PairCounter, PairStatistics


class Trees(NamedTuple):
    forests: Forests
    counts: np.ndarray  # of their tables
    shared_gains: Gains | None = None  # if all have the same edges, the gains that chose them


def batches(n_components: int, counter: PairCounter) -> list[slice]:
    """The components whose pairs are counted together."""
    return spans(n_components, counter.batch_size)


def chow_liu(
    weighted: WeightedRows,
    family: EdgeScorer,
    rule: EdgeRule,
    counted: PairStatistics | None = None,
) -> Trees:
    """The maximum spanning forest of each component, or one for all if `rule` shares it.

    Where cells are missing, each pair is scored and counted on the rows that hold both.
    `counted` are the statistics of the first batch, which spare a pass if they are at hand.
    """
    arities, all_batches = weighted.rows.arities, batches(weighted.n_components, family.counter)
    rule = family.priced(rule)
    if counted is None and len(all_batches) == 1:
        counted = weighted.parts.sum(family.counter.count)

    def pairs_of(batch: slice) -> PairStatistics:
        if batch.start == 0 and counted is not None:
            return counted
        return weighted.select(batch).parts.sum(family.counter.count)

    gains = shared_parents = None
    if rule.shared:  # later batches are then counted twice, as they do not all fit in memory
        gains = reduce(add, (family.gains(pairs_of(batch)).summed() for batch in all_batches))
        shared_parents = rule.best_parents(gains.copy(), arities, copies=weighted.n_components)

    def solve(batch: slice) -> tuple[np.ndarray, np.ndarray]:
        pairs, in_batch = pairs_of(batch), weighted.select(batch)
        if shared_parents is None:
            parents = family.best_parents(pairs, rule, arities)
        else:
            parents = np.repeat(shared_parents, in_batch.n_components, axis=0)
        return parents, family.table_counts(pairs, Forests(arities, parents), in_batch)

    parents, counts = zip(*thread_map(solve, all_batches))
    return Trees(Forests(arities, np.concatenate(parents)), np.concatenate(counts), gains)


def trees_of(
    weighted: WeightedRows,
    family: Family,
    rule: EdgeRule,
    masses: np.ndarray,
    counted: PairStatistics | None = None,
) -> Mixture:
    """The Chow-Liu trees with their tables. With gaps they are a start for EM, not a maximum."""
    forests, counts, _ = chow_liu(weighted, family, rule, counted)
    fit = family.fit if weighted.rows.complete else family.fit_start
    return fit(forests, masses, counts)
