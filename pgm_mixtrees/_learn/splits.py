"""Setting rows aside to validate on."""

import zlib
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import binom

from .._data.blocks import Block
from .._data.rows import Rows

N_FOLDS = 5


def _generator(seed: int, block: Block) -> np.random.Generator:
    """The same in every pass over a block, and another for each block."""
    return np.random.default_rng([seed, block.n_rows, zlib.crc32(block.head(64).tobytes())])


def _are_counts(weights: np.ndarray) -> bool:
    """In a table of counts, a line that was held out whole would be one never met in fitting."""
    return bool((weights % 1 == 0).all() and 1 < weights.max(initial=0) < 2**53)


def _uniform(seed: int, numbers: np.ndarray) -> np.ndarray:
    """A random share for each number, whichever block it is in. The mixing is SplitMix64's."""
    bits = (numbers.astype(np.uint64) + np.uint64(seed % 2**63)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(11)) + 0.5) / 2.0**53


def _scrambled(seed: int, purpose: int) -> int:
    return int(np.random.default_rng([seed, purpose]).integers(2**62))


def _side(
    seed: int, share: float, are_counts: bool, held_out: bool, start: int, block: Block
) -> Block:
    positions = start + np.arange(block.n_rows)
    if are_counts and block.weights is not None:
        drawn = binom.ppf(_uniform(seed, positions), block.weights, share)
        kept = drawn if held_out else block.weights - drawn
        return replace(block, weights=kept).take(np.flatnonzero(kept))
    # One of every few consecutive rows, so that the share is exact in a small table too.
    run, place = np.divmod(positions, round(1 / share))
    chosen = place == (_uniform(seed, run) * round(1 / share)).astype(np.int64)
    return block.take(np.flatnonzero(chosen == held_out))


def _odd_weights(block: Block) -> np.ndarray:
    """How many are not whole, and how many are above 1."""
    weights = np.ones(0) if block.weights is None else block.weights
    return np.array([((weights % 1 != 0) | (weights >= 2**53)).sum(), (weights > 1).sum()])


def hold_out(rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
    """Rows to fit and rows to hold out. A table too small to split serves as both.

    The split goes by the rows' positions in the table, and so not by how it is stored.
    """
    fractions, repeats = (0, 0) if rows.least_weight == np.inf else rows.parts.sum(_odd_weights)
    side = partial(_side, _scrambled(seed, 0), share, bool(repeats and not fractions))
    train, held = (
        rows.with_parts(rows.parts.map_numbered(partial(side, x))) for x in (False, True)
    )
    return (train, held) if train.n_rows and held.n_rows else (rows, rows)


def _some(seed: int, share: float, start: int, block: Block) -> Block:
    return block.take(np.flatnonzero(_uniform(seed, start + np.arange(block.n_rows)) < share))


def sample_of(rows: Rows, size: int, seed: int) -> Rows:
    """About `size` of the rows, or all if they are not many more."""
    if rows.n_rows <= 1.5 * size:
        return rows
    some = partial(_some, _scrambled(seed, 1), size / rows.n_rows)
    return rows.with_parts(rows.parts.map_numbered(some)).in_full_blocks()


def _fold_side(number: int, seed: int, held_out: bool, block: Block) -> Block:
    assert block.classes is not None
    rng, weights = _generator(seed, block), block.weights
    order = np.lexsort((rng.random(block.n_rows), block.classes))  # class by class, shuffled
    stays = np.zeros(block.n_rows, bool)
    stays[order[np.unique(block.classes[order], return_index=True)[1]]] = True
    if weights is not None and _are_counts(weights):
        by_fold = rng.multinomial(weights.astype(np.int64) - stays, np.full(N_FOLDS, 1 / N_FOLDS))
        drawn = by_fold[:, number].astype(np.float64)
        kept = drawn if held_out else weights - drawn
        return replace(block, weights=kept).take(np.flatnonzero(kept))
    chosen = (np.argsort(order) % N_FOLDS == number) & ~stays
    return block.take(np.flatnonzero(chosen == held_out))


def class_fold(rows: Rows, number: int, seed: int) -> tuple[Rows, Rows]:
    """The rows outside and inside one of some stratified folds. No class is held out whole."""
    train, held = (rows.derive(partial(_fold_side, number, seed, side)) for side in (False, True))
    return train, held
