"""Counts of all pairs of columns, by the kernel that should be quickest for a block."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._kernels import counting
from ..._kernels.information import binary_gains, edge_tables, pair_gains, restored_information
from ..._kernels.intrinsics import LANES
from ..._limits import check_indicators
from ..._model.forests import Forests, code_type, starts_of
from ..._model.marginals import pair_marginals
from ..._model.mixture import Mixture
from ..._threads import spans, thread_count, thread_map
from ..trees.edges import EdgeRule, Gains
from ..weighting import WeightedBlock

BATCH_CELLS = 10**7  # counts held at once: 80 MB
SAMPLED_ROWS = 64  # enough to find a column's commonest state, or one nearly as common


def _sample(block: Block) -> np.ndarray:
    return block.load()[:, :: max(1, block.n_rows // SAMPLED_ROWS)].copy()


def _bits(codes: np.ndarray, columns: np.ndarray, states: np.ndarray) -> np.ndarray:
    packed = np.zeros((len(columns), -(-codes.shape[1] // 64) * 8), np.uint8)
    counting.pack_bits(codes, columns, states, packed)
    return packed.view(np.uint64)


@dataclass(frozen=True, eq=False)
class Indicators:
    """The states whose pairs are counted. `_kernels.information` explains the arrays."""

    arities: np.ndarray
    first: np.ndarray
    gaps: np.ndarray
    slots: np.ndarray
    columns: np.ndarray  # of each indicator
    states: np.ndarray  # of each indicator
    complete: bool
    per_row: float  # about how many indicators hold in a row

    @classmethod
    def of(cls, rows: Rows) -> Indicators:
        return cls.choose(rows.arities, rows.incomplete, rows.parts.first(_sample))

    @classmethod
    def choose(cls, arities: np.ndarray, incomplete: np.ndarray, sample: np.ndarray) -> Indicators:
        """Leave out each column's commonest state in `sample`, so that few indicators hold."""
        # A constant column gets an idle "missing" indicator, so every column has at least one.
        gaps = (incomplete | (arities == 1)).astype(np.int64)
        first, d = starts_of(arities - 1 + gaps), len(arities)
        check_indicators(first[-1], f"The columns have {arities.sum():,}")
        starts, column = starts_of(arities), np.repeat(np.arange(d), arities)
        state = np.arange(starts[-1]) - starts[column]
        seen = np.bincount((sample + starts[:-1, None])[sample >= 0], minlength=starts[-1])
        commonest = np.lexsort((-seen, column))[starts[:-1]]
        reference = state[commonest][column]
        slot = np.where(state == reference, arities[column] - 1, state - (state > reference))
        slot += gaps[column]
        slots = np.zeros(first[-1] + d, np.int64)
        slots[first[column] + column + state] = slot
        states, counted = np.full(first[-1], -1, code_type(arities)), state != reference
        states[(first[column] + slot)[counted]] = state[counted]
        per_row = (sample.size - seen[commonest].sum()) / max(sample.shape[1], 1)
        columns = np.repeat(np.arange(d), np.diff(first))
        return cls(arities, first, gaps, slots, columns, states, not incomplete.any(), per_row)

    @property
    def n_pairs(self) -> int:
        return len(self.columns) * (len(self.columns) + 1) // 2

    @property
    def batch_size(self) -> int:
        return max(1, BATCH_CELLS // self.n_pairs)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, int]:
        return self.first, self.gaps, int(self.arities.max()) + 1

    def count(self, weighted: WeightedBlock) -> PairCounts:
        block, weights, size = weighted.block, weighted.weights, len(self.columns)
        # Nanoseconds per row, as measured; only their ratios matter.
        occurring = 0.7 * self.per_row**2 * (1.5 if size <= 256 else 3) + 10 * self.per_row
        by_lists = -(-len(weights) // LANES) * occurring + (0 if block.keep else size)
        by_bits = len(weights) * (self.n_pairs / 200 + size / 20)
        by_products = np.count_nonzero(weights) / max(block.n_rows, 1) * size * (size / 30 + 3)
        pairs = np.empty((len(weights), self.n_pairs))
        if weights.dtype == bool and by_bits < min(by_lists + size, by_products):
            self._count_bits(block, weights, pairs)
        elif by_products < by_lists:
            self._count_products(block, weights, pairs)
        else:
            self._count_lists(block, weights, pairs)
        return PairCounts(self, weighted.masses(), pairs)

    def _count_bits(self, block: Block, weights: np.ndarray, out: np.ndarray) -> None:
        bits = _bits(block.codes, self.columns, self.states)
        everyone = np.arange(len(weights)), np.ones(len(weights), np.int8)
        for k, mask in enumerate(_bits(np.ascontiguousarray(weights, np.int8), *everyone)):
            counting.count_bits(bits if weights[k].all() else bits & mask, out[k])

    def _count_products(self, block: Block, weights: np.ndarray, out: np.ndarray) -> None:
        codes = block.codes
        for line, counts in zip(weights, out):
            counting.count_products(codes, self.columns, self.states, line.astype(float), counts)

    def _count_lists(self, block: Block, weights: np.ndarray, out: np.ndarray) -> None:
        lists = block.derived(
            self, lambda: counting.list_indicators(block.codes, self.columns, self.states)
        )
        lanes = [slice(k, k + LANES) for k in range(0, len(weights), LANES)]
        list(thread_map(lambda some: counting.count_lists(lists, weights[some], out[some]), lanes))


@dataclass(eq=False)
class PairCounts:
    """The weighted counts of every pair of indicators, for each of some components."""

    indicators: Indicators
    totals: np.ndarray  # (K,)
    pairs: np.ndarray  # (K, indicators.n_pairs)
    incomplete_pairs: bool = False  # whether a row with one cell of a pair bears on its gain

    @classmethod
    def of_model(cls, model: Mixture, indicators: Indicators) -> PairCounts:
        """The pair marginals of a model, as the counts of a single row."""
        joint = np.pad(pair_marginals(model), (0, 1))  # the extra line of zeros is "missing"
        first_states = starts_of(model.arities)[indicators.columns]
        index = np.where(indicators.states < 0, -1, first_states + indicators.states)
        pairs = joint[np.ix_(index, index)][~np.tri(len(index), k=-1, dtype=bool)]
        return cls(indicators, np.ones(1), pairs[None])

    def __iadd__(self, other: PairCounts) -> PairCounts:
        self.totals += other.totals
        self.pairs += other.pairs
        return self

    def scaled_to(self, total: float) -> PairCounts:
        factor = total / self.totals[0]
        return replace(self, totals=self.totals * factor, pairs=self.pairs * factor)

    def using_incomplete_pairs(self) -> PairCounts:
        return replace(self, incomplete_pairs=True)

    def gains(self, uniform: float = 0.0, prior: PairCounts | None = None) -> Gains:
        """The gains of all edges, with `uniform` pseudocounts and those of `prior` added."""
        indicators, d = self.indicators, len(self.indicators.arities)
        totals = self.totals if prior is None else self.totals + prior.totals
        values = np.zeros((len(totals), d * (d + 1) // 2))
        if indicators.complete and len(indicators.columns) == d:
            more = np.zeros(0) if prior is None else prior.pairs[0]
            binary_gains(self.pairs, more, totals, indicators.arities, uniform, values)
            return Gains(values, totals + uniform, None)
        pairs = self.pairs if prior is None else self.pairs + prior.pairs
        support = np.zeros_like(values)
        pair_gains(pairs, totals, *indicators.arrays, uniform, values, support)
        if self.incomplete_pairs:
            for k in range(len(values)):
                restored_information(pairs[k], totals[k], *indicators.arrays, values[k])
            values *= support
        return Gains(values, totals + uniform, None if indicators.complete else support)

    def best_parents(self, rule: EdgeRule, uniform: float, prior: PairCounts | None) -> np.ndarray:
        """(K, d): the best forest of each component."""

        def solve(some: slice) -> np.ndarray:
            chunk = replace(self, totals=self.totals[some], pairs=self.pairs[some])
            return rule.best_parents(chunk.gains(uniform, prior), self.indicators.arities)

        # Few enough at a time to stay in the cache, and enough to be worth a thread.
        count, n_pairs = len(self.totals), self.indicators.n_pairs
        size = max(min(-(-count // thread_count()), 200_000 // n_pairs), 20_000 // n_pairs)
        return np.concatenate(list(thread_map(solve, spans(count, size))))

    def table_counts(self, forests: Forests) -> np.ndarray:
        """The counts of the tables of `forests`. The counts of one component serve for all."""
        which = np.arange(len(forests)) % len(self.totals)
        out, arrays = np.empty(forests.n_cells), (*self.indicators.arrays, self.indicators.slots)
        edge_tables(self.pairs, self.totals, *arrays, which, forests.parents, out)
        return out
