"""A source of rows: it maps a function over its blocks and sums the results in a fixed order.

That is all that learning asks of it, so the same code serves memory, sparse matrices and Dask.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from .._model.mixture import Mixture
from .._threads import spans, thread_map
from .blocks import Block, row_scores

KEEP_CELLS = 2**24  # a table up to this size keeps its derived forms between passes

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
R = TypeVar("R")


def add(total: Any, more: Any) -> Any:
    """Add statistics in place. Records of them add field by field, and None stays None."""
    if isinstance(total, tuple):
        return type(total)(*map(add, total, more))
    if total is not None:
        total += more
    return total


class Parts(Protocol[T_co]):
    """Blocks, or things made from them, wherever they are kept."""

    def map(self, function: Callable[[T_co], R]) -> Parts[R]: ...

    def sum(self, function: Callable[[T_co], R]) -> R: ...

    def first(self, function: Callable[[T_co], R]) -> R: ...

    def map_numbered(self, function: Callable[[int, Block], R]) -> Parts[R]:
        """For blocks: `map`, with the number of rows before each block as a first argument."""


def _applied(function: Callable[[T], R], getter: Callable[[], T]) -> R:
    return function(getter())


class MemoryParts(Parts[T]):
    """Parts in memory. A map is lazy and cached, so a map and a sum make one task for a thread."""

    def __init__(self, getters: Iterable[Callable[[], T]]) -> None:
        self._getters = list(getters)

    @classmethod
    def of(cls, items: Iterable[T]) -> MemoryParts[T]:
        return cls(partial(lambda kept: kept, item) for item in items)

    @property
    def items(self) -> list[T]:
        return [getter() for getter in self._getters]

    def map(self, function: Callable[[T], R]) -> Parts[R]:
        return MemoryParts(cache(partial(_applied, function, get)) for get in self._getters)

    def sum(self, function: Callable[[T], R]) -> R:
        return reduce(add, thread_map(lambda get: function(get()), self._getters))

    def first(self, function: Callable[[T], R]) -> R:
        return function(self._getters[0]())

    def map_numbered(self, function: Callable[[int, Block], R]) -> Parts[R]:
        blocks = cast(list[Block], self.items)
        starts = accumulate((block.n_rows for block in blocks), initial=0)
        return MemoryParts(cache(partial(function, *pair)) for pair in zip(starts, blocks))


def block_size(n_rows: int, arities: np.ndarray) -> int:
    """Rows in a block: enough that counting its pairs outweighs adding up the counts.

    It never depends on the number of threads, so neither does any result.
    """
    wanted = max(4096, 32 * int(np.maximum(arities - 1, 1).sum()), min(n_rows // 16, 16384))
    size = min(wanted, max(64, 2**25 // len(arities)))
    count = -(-n_rows // size)
    return size if count < 2 else -(-n_rows // (count + count % 2))  # even, for two threads


def some_rows(n_rows: int, most: int) -> np.ndarray:
    """At most so many positions, at random but always the same."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


class RowCount(NamedTuple):
    n_rows: int
    total: float  # their weight

    @classmethod
    def of(cls, block: Block) -> RowCount:
        return cls(block.n_rows, block.n_rows if block.weights is None else block.weights.sum())


def _arrays(block: Block) -> list[tuple[Any, ...]]:
    return [(block.codes, block.weights, block.classes)]


def _canonical_order(block: Block, n_columns: int) -> np.ndarray:
    """An order that depends only on which rows there are, with their weights and classes."""
    rng = np.random.default_rng(0)
    hashes = block.row_hashes(rng.integers(2**64, size=n_columns, dtype=np.uint64))
    keys = [key for key in (block.weights, block.classes, hashes) if key is not None]
    # Equal rows side by side would be dealt evenly to the folds, which hides overfitting.
    return rng.permutation(np.lexsort(keys))


def _scaled(factor: float, block: Block) -> Block:
    return replace(block, weights=block.weighted(np.full(block.n_rows, factor)))


def _total_score(mixture: Mixture, block: Block) -> float:
    return block.total(row_scores(mixture, block))


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows to learn from, and what is known about them."""

    parts: Parts[Block]
    arities: np.ndarray
    incomplete: np.ndarray  # (d,): whether a column has missing cells
    smooth: np.ndarray  # (d,): whether its states are ordered, and its tables to be smooth
    n_rows: int
    total: float  # their weight
    least_weight: float = np.inf  # of a row, if they have weights
    sparse: bool = False  # whether the blocks are `SparseBlock`s
    # For some smooth columns, whether each state is a code such as -999, outside their order.
    unordered: Mapping[int, np.ndarray] = field(default_factory=dict)
    # For the smooth columns of numbers or times, the mean of each state that has a value.
    values: Mapping[int, np.ndarray] = field(default_factory=dict)
    dispersion: float = 1.0  # the variance of a count over its mean, which is 2 in a resample

    @property
    def complete(self) -> bool:
        return not self.incomplete.any()

    def derive(self, function: Callable[[Block], Block]) -> Rows:
        """Apply a function to each block, to get other rows or weights over the same columns."""
        return self.with_parts(self.parts.map(function))

    def with_parts(self, parts: Parts[Block]) -> Rows:
        n_rows, total = parts.sum(RowCount.of)
        return replace(self, parts=parts, n_rows=n_rows, total=float(total))

    def gathered(self) -> Rows:
        """A copy in memory, in a canonical order; or past `KEEP_CELLS` cells the rows as they are.

        A seed then splits the rows alike, whatever their order in the table and however it is
        stored. Memory also matters to a search, whose thousands of passes would be slow on Dask.
        """
        if self.n_rows * len(self.arities) > KEEP_CELLS:
            return self
        if self.sparse:  # it is one block
            return self.derive(lambda block: block.take(_canonical_order(block, len(self.arities))))
        codes, weights, classes = (
            None if some[0] is None else np.concatenate(some, axis=-1)
            for some in zip(*self.parts.sum(_arrays))
        )
        assert codes is not None
        whole = Block.of(codes, weights=weights, classes=classes, keep=True)
        order = _canonical_order(whole, len(self.arities))
        blocks = spans(self.n_rows, block_size(self.n_rows, self.arities))
        return replace(self, parts=MemoryParts.of([whole.take(order[one]) for one in blocks]))

    def compacted(self) -> Rows:
        """Merge equal rows into one row with their summed weight. Large tables stay as they are."""
        if self.sparse or not isinstance(self.parts, MemoryParts) or not self.parts.items[0].keep:
            return self
        blocks, d = self.parts.items, len(self.arities)
        rows = np.concatenate([block.codes.T for block in blocks])
        weights = np.concatenate([block.weighted(np.ones(block.n_rows)) for block in blocks])
        keys = np.ascontiguousarray(rows).view(f"V{d * rows.itemsize}")[:, 0]
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        # Rows with gaps go last, so that most blocks are complete and need no messages.
        order = np.argsort((rows[first] < 0).any(axis=1), kind="stable")
        codes, weights = rows[first[order]].T, np.bincount(copies, weights)[order]
        parts = MemoryParts.of(
            Block.of(codes[:, some], weights=weights[some], keep=True)
            for some in spans(len(first), block_size(len(first), self.arities))
        )
        return replace(self, parts=parts, n_rows=len(first))

    def as_counts(self) -> Rows:
        """The distinct rows with their counts, so that weights and repeats are split alike."""
        return replace(self.gathered().compacted(), least_weight=min(self.least_weight, 1.0))

    def weighing_at_least_one(self) -> Rows:
        """With a mean weight of at least 1. Fractions would leave no whole row to leave out."""
        scale = self.n_rows / self.total
        return self.derive(partial(_scaled, scale)) if scale > 1 else self

    def mean_score(self, mixture: Mixture) -> float:
        """The mean log-probability of the rows."""
        return float(self.parts.sum(partial(_total_score, mixture)) / self.total)
