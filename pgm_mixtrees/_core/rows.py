"""A source of rows: it maps a function over its blocks and sums the results in a fixed order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from .blocks import Block
from .counts import Layout
from .model import Mixture, log
from .threads import spans, thread_map


def add(total: Any, more: Any) -> Any:
    """Add statistics, or tuples of them, in place."""
    if isinstance(total, tuple):
        return tuple(map(add, total, more))
    total += more
    return total


class Parts(Protocol):
    """Blocks, or things made from them, wherever they are kept."""

    def map(self, function: Callable[[Any], Any]) -> Parts: ...

    def sum(self, function: Callable[[Any], Any]) -> Any: ...

    def first(self, function: Callable[[Any], Any]) -> Any: ...


def _applied(function: Callable[[Any], Any], getter: Callable[[], Any]) -> Any:
    return function(getter())


class MemoryParts:
    """A map is done on first use and then kept, so a map and a sum make one task for a thread."""

    def __init__(self, getters: Iterable[Callable[[], Any]]) -> None:
        self._getters = list(getters)

    @classmethod
    def of(cls, items: Iterable[Any]) -> MemoryParts:
        return cls(partial(lambda own: own, item) for item in items)

    @property
    def items(self) -> list[Any]:
        return [getter() for getter in self._getters]

    def map(self, function: Callable[[Any], Any]) -> MemoryParts:
        return MemoryParts(cache(partial(_applied, function, own)) for own in self._getters)

    def sum(self, function: Callable[[Any], Any]) -> Any:
        return reduce(add, thread_map(partial(_applied, function), self._getters))

    def first(self, function: Callable[[Any], Any]) -> Any:
        return _applied(function, self._getters[0])


def block_size(n_rows: int, arities: np.ndarray) -> int:
    """Rows in a block: enough that counting its pairs outweighs adding up the counts.

    It never depends on the number of threads, so neither does any result.
    """
    wanted = max(4096, 32 * int(np.maximum(arities - 1, 1).sum()), min(n_rows // 16, 16384))
    size = min(wanted, max(64, 2**25 // len(arities)))
    count = -(-n_rows // size)
    return size if count < 2 else -(-n_rows // (count + count % 2))  # even, for two threads


class Weighted(NamedTuple):
    """A block with the weight of each row in each component."""

    block: Block
    weights: np.ndarray  # (K, rows)
    log_likelihood: float = 0.0


def weigh(block: Block, shares: np.ndarray, scores: np.ndarray | None = None) -> Weighted:
    """Apply the rows' own weights to their shares in the components and to their scores."""
    if block.weights is None:
        return Weighted(block, shares, 0.0 if scores is None else scores.sum())
    return Weighted(
        block, shares * block.weights, 0.0 if scores is None else scores @ block.weights
    )


def whole(block: Block) -> Weighted:
    """All rows in one component."""
    return weigh(block, np.ones((1, block.n_rows), bool))


def by_class(owners: np.ndarray, block: Block) -> Weighted:
    """Each row in the components that its class owns."""
    return weigh(block, owners[:, None] == block.classes)


def posterior(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log-probability and responsibilities, from `scores` (K, rows), which are used up.

    An impossible row has -inf, and the prior `weights` as responsibilities.
    """
    scores += log(weights)[:, None]
    top = scores.max(axis=0)
    impossible = np.isneginf(top)
    if impossible.any():
        scores[:, impossible], top[impossible] = log(weights)[:, None], 0.0
    scores -= top
    # Shares below 1e-100 change nothing, and subnormal numbers are very slow.
    kept = scores > -230.0
    np.exp(np.maximum(scores, -230.0, out=scores), out=scores)
    scores *= kept
    sums = scores.sum(axis=0)
    scores /= sums
    return np.where(impossible, -np.inf, top + np.log(sums)), scores


def row_scores(mixture: Mixture, block: Block) -> np.ndarray:
    """The log-probability of each row."""
    if len(mixture) == 1:
        return block.scores(mixture)[0] + log(mixture.weights)
    at_once = max(64, 2**21 // max(block.n_rows, 1))
    if len(mixture) <= at_once:
        return posterior(block.scores(mixture), mixture.weights)[0]
    live = np.flatnonzero(mixture.weights)
    parts = (mixture.select(live[some]) for some in spans(len(live), at_once))
    return reduce(np.logaddexp, (row_scores(part, block) for part in parts))


def _total_score(mixture: Mixture, block: Block) -> float:
    scores = row_scores(mixture, block)
    return scores.sum() if block.weights is None else scores @ block.weights


def _size(block: Block) -> tuple[int, float]:
    return block.n_rows, block.n_rows if block.weights is None else block.weights.sum()


def _lighter(limit: float, block: Block) -> int:
    return 0 if block.weights is None else int((block.weights < limit).sum())


def _sample(block: Block) -> np.ndarray:
    return block.load()[:, :: max(1, block.n_rows // 64)].copy()


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows to learn from, and what is known about them."""

    parts: Parts  # of `Block`
    arities: np.ndarray
    incomplete: np.ndarray  # (d,): whether a column has missing cells
    n_rows: int
    total: float  # their weight
    sparse: bool = False  # whether the blocks are `SparseBlock`s

    @property
    def complete(self) -> bool:
        return not self.incomplete.any()

    @cached_property
    def layout(self) -> Layout | None:
        if self.sparse:
            return None
        return Layout.choose(self.arities, self.incomplete, self.parts.first(_sample))

    @cached_property
    def faint(self) -> bool:
        """Whether some rows are so light that the rounding of pair counts may lose them."""
        return bool(self.parts.sum(partial(_lighter, 1e-9 * self.total)))

    def derive(self, function: Callable[[Block], Block]) -> Rows:
        """Other rows or weights over the same columns."""
        parts = self.parts.map(function)
        n_rows, total = parts.sum(_size)
        rows = replace(self, parts=parts, n_rows=n_rows, total=float(total))
        rows.__dict__["layout"] = self.layout  # the same, so that counts can be added
        return rows

    def compacted(self) -> Rows:
        """The same distribution in full blocks, with equal rows as one. For small tables only."""
        if self.sparse or not isinstance(self.parts, MemoryParts) or not self.parts.items[0].keep:
            return self
        blocks, d = self.parts.items, len(self.arities)
        rows = np.concatenate([block.codes.T for block in blocks])
        weights = np.concatenate([whole(block).weights[0] for block in blocks])
        keys = np.ascontiguousarray(rows).view(f"V{d * rows.itemsize}")[:, 0]
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        codes, weights = rows[first].T, np.bincount(copies, weights)
        parts = MemoryParts.of(
            Block.of(codes[:, some], weights=weights[some], keep=True)
            for some in spans(len(first), block_size(len(first), self.arities))
        )
        compact = replace(self, parts=parts, n_rows=len(first))
        compact.__dict__["layout"] = self.layout
        return compact

    def mean_score(self, mixture: Mixture) -> float:
        return float(self.parts.sum(partial(_total_score, mixture)) / self.total)
