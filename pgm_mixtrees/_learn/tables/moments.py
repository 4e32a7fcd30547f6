"""The statistics by which edges with a smooth column are chosen, and their gains.

Moments of the scores give the gain of a normal table. Counts in a few groups of states show what
a normal would miss, such as a step or a U. An edge has the larger of the two gains.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._data.blocks import Block
from ..._kernels.moments import sum_moments
from ..._model.forests import starts_of
from ..trees.edges import Gains, free_edge_parameters, packed_position
from ..weighting import WeightedBlock
from .counts import BATCH_CELLS, Indicators, PairCounts
from .ordered import OrderedStates

GROUP_COST = 1.0  # nats for each parameter that the groups have more than the normal, as in AIC
MOST_EXPLAINED = 0.999  # of a variance; the states are no finer than that
ROUGHNESS = 1.2  # how much more information fine states may hold about a label than their groups


@dataclass(frozen=True, eq=False)
class MomentCounter:
    """A `PairCounter`. It sums the powers of the scores in slots.

    Slot 0 has all rows. Then each smooth column has a slot for the rows that lack it, and each
    other column one for each label.
    """

    states: OrderedStates
    of_groups: Indicators

    @cached_property
    def first_slots(self) -> np.ndarray:
        return 1 + starts_of(np.where(self.states.smooth, 1, self.states.arities))

    @property
    def batch_size(self) -> int:
        cells = 4 * self.first_slots[-1] * self.states.smooth.sum()
        return int(max(1, min(self.of_groups.batch_size, BATCH_CELLS // cells)))

    def _powers_and_slots(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        codes, smooth = block.codes, self.states.smooth
        scores = self.states.look_up(self.states.scores, codes, 0.0)[smooth]
        powers = np.concatenate([codes[smooth] >= 0, scores, scores**2]).T.copy()
        first = self.first_slots[:-1, None]
        is_counted = smooth[:, None] == (codes < 0)
        slots = np.where(is_counted, first + np.maximum(codes, 0), -1)
        slots = np.vstack([np.zeros(block.n_rows, np.int64), slots]).T
        return powers, np.ascontiguousarray(-np.sort(-slots, axis=1), np.int32)

    def count(self, weighted: WeightedBlock) -> PairMoments:
        block, weights, m = weighted.block, weighted.weights, self.states.smooth.sum()
        powers, slots = block.derived(
            (self.states, "moments"), lambda: self._powers_and_slots(block)
        )
        by_slot = np.zeros((len(weights), self.first_slots[-1], 3 * m))
        products = np.zeros((len(weights), m, m))
        sum_moments(powers, slots, np.ascontiguousarray(weights, np.float64), by_slot, products)
        groups = self.of_groups.count(WeightedBlock(self.states.grouped_block(block), weights))
        return PairMoments(self, groups, by_slot.reshape(len(weights), -1, 3, m), products)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-150)


def _squares(sums: np.ndarray) -> np.ndarray:
    """About the mean, from `sums` of shape (..., 3, m). What rounding leaves over is none."""
    rows, scores, squares = np.moveaxis(sums, -2, 0)
    about_mean = squares - scores * _ratio(scores, rows)
    return np.where(about_mean > 1e-9 * squares, about_mean, 0.0)


def _normal_gain(rows: np.ndarray, explained: np.ndarray) -> np.ndarray:
    return -0.5 * np.maximum(rows, 0.0) * np.log1p(-explained.clip(0.0, MOST_EXPLAINED))


@dataclass(eq=False)
class PairMoments:
    """`PairStatistics`, each over the rows that hold both cells."""

    counter: MomentCounter
    groups: PairCounts
    by_slot: np.ndarray  # (K, slots, 3, m): the sums of 1, each score, and its square
    products: np.ndarray  # (K, m, m), below the diagonal

    def __iadd__(self, other: PairMoments) -> PairMoments:
        self.groups += other.groups
        self.by_slot += other.by_slot
        self.products += other.products
        return self

    def using_incomplete_pairs(self) -> PairMoments:
        return replace(self, groups=self.groups.using_incomplete_pairs())

    @property
    def _beside_smooth(self) -> np.ndarray:
        """(K, m, 3, m): the sums over the rows that hold each smooth column."""
        lacking = self.counter.first_slots[:-1][self.counter.states.smooth]
        return self.by_slot[:, :1] - self.by_slot[:, lacking]

    def correlations(self) -> np.ndarray:
        """(K, m, m): of the scores."""
        sums = self._beside_smooth
        rows, scores, spread = sums[:, :, 0], sums[:, :, 1], np.sqrt(_squares(sums))
        products = self.products + self.products.swapaxes(1, 2)
        about_means = products - scores * _ratio(scores.swapaxes(1, 2), rows)
        return _ratio(about_means, spread * spread.swapaxes(1, 2)).clip(-1.0, 1.0)

    def _normal_gains(self) -> np.ndarray:
        """(K, d, m): of the edge between each column and each smooth one."""
        starts = self.counter.first_slots[:-1]
        sums = np.add.reduceat(self.by_slot, starts, axis=1)
        within, total = np.add.reduceat(_squares(self.by_slot), starts, axis=1), _squares(sums)
        gains = _normal_gain(sums[:, :, 0], _ratio(total - within, total))
        gains[:, self.counter.states.smooth] = _normal_gain(
            self._beside_smooth[:, :, 0], self.correlations() ** 2
        )
        return gains

    def gains(self, of_groups: Gains) -> Gains:
        """The gains of the groups, with those of the edges that have a smooth column replaced."""
        states, d = self.counter.states, len(self.counter.states.arities)
        u, v = np.indices((d, states.smooth.sum())).reshape(2, -1)
        v = np.flatnonzero(states.smooth)[v]
        places = packed_position(np.column_stack([u, v]), d)
        grouped = of_groups.values[:, places]
        normal = self._normal_gains().reshape(len(grouped), -1)
        # Few states hold little information, however far apart the normal would put them.
        is_fine = states.n_groups < states.arities
        normal = np.where(is_fine[u] & is_fine[v], normal, np.minimum(normal, ROUGHNESS * grouped))
        more = free_edge_parameters(states.n_groups, u, v) - states.edge_parameters(u, v)
        of_groups.values[:, places] = np.maximum(normal, grouped - GROUP_COST * more)
        return of_groups
