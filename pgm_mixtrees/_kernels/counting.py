"""Weighted counts of every pair of indicators.

An indicator says that a column is in a given state. Codes have shape (columns, rows), and a
negative code is a missing cell. The counts are the upper triangle of a symmetric matrix, with its
diagonal, packed row by row: entry (i, j) stands at ``row_start(i, size) + j``.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from .compiling import helper, kernel
from .intrinsics import LANES, add_lanes, popcount


@helper
def row_start(i: int, size: int) -> int:
    return i * size - i * (i + 1) // 2


@kernel
def pack_bits(codes: np.ndarray, columns: np.ndarray, states: np.ndarray, out: np.ndarray) -> None:
    """Set one bit of ``out[i]`` (bytes) for each row in which indicator i holds."""
    width = out.shape[1]
    for i in range(len(columns)):
        state, packed = states[i], out[i]
        # Any fixed order of the rows will do, and this one vectorises.
        for bit in range(8):
            part = codes[columns[i], bit * width : (bit + 1) * width]
            flag = np.uint8(1 << bit)
            for j in range(len(part)):
                packed[j] |= flag if part[j] == state else np.uint8(0)


@kernel
def count_bits(bits: np.ndarray, out: np.ndarray) -> None:
    """Count the rows that each pair of bit sets shares."""
    size, words = bits.shape
    for band in range(0, size, 32):  # a band stays in the cache while the others stream past
        for j in range(band, size):
            other = bits[j]
            for i in range(band, min(band + 32, j + 1)):
                own, shared = bits[i], 0
                for word in range(words):
                    shared += popcount(own[word] & other[word])
                out[row_start(i, size) + j] = shared


@kernel
def _list_rows(
    codes: np.ndarray, columns: np.ndarray, states: np.ndarray, starts: np.ndarray, rows: np.ndarray
) -> None:
    filled = np.uint64(0)
    for i in range(len(columns)):
        column, state = codes[columns[i]], states[i]
        for row in range(len(column)):
            rows[filled] = row  # written always and kept on a match: no branch to mispredict
            filled += np.uint64(column[row] == state)
        starts[i + 1] = filled


def list_indicators(
    codes: np.ndarray, columns: np.ndarray, states: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The rows of each indicator and the indicators of each row, each as (starts, entries)."""
    starts, rows = np.zeros(len(columns) + 1, np.int32), np.empty(codes.size + 1, np.int32)
    _list_rows(codes, columns, states, starts, rows)
    rows = rows[: starts[-1]].copy()
    shape = codes.shape[1], len(columns)
    by_row = sparse.csc_array((np.ones(len(rows), np.int8), rows, starts), shape).tocsr()
    return starts, rows, by_row.indptr, by_row.indices


@kernel
def _count_lists(
    starts: np.ndarray,
    rows: np.ndarray,
    row_starts: np.ndarray,
    items: np.ndarray,
    cursor: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    size = len(sums)
    for i in range(size):
        for position in range(starts[i], starts[i + 1]):
            row = np.uint32(rows[position])
            add_lanes(sums, items, cursor[row], row_starts[row + np.uint32(1)], weights, row)
            cursor[row] += 1
        for k in range(len(out)):
            target, lane = out[k, row_start(i, size) + i :], sums[i:, k]
            for j in range(size - i):
                target[j] = lane[j]
                lane[j] = 0.0


def _aligned_lanes(n: int) -> np.ndarray:
    """Zeros of shape (n, LANES) whose rows do not straddle cache lines."""
    buffer = np.zeros(n * LANES + 8)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + n * LANES].reshape(n, LANES)


def count_lists(lists: tuple[np.ndarray, ...], weights: np.ndarray, out: np.ndarray) -> None:
    """Count under up to `LANES` weightings at once, visiting only the pairs that occur."""
    starts, _, row_starts, _ = lists
    lanes = _aligned_lanes(weights.shape[1])
    lanes[:, : len(weights)] = weights.T
    # A row of no weight starts with its cursor at its end, and is never read.
    cursor = np.where(weights.any(axis=0), row_starts[:-1], row_starts[1:])
    _count_lists(*lists, cursor, lanes, _aligned_lanes(len(starts) - 1), out)


def count_products(
    codes: np.ndarray, columns: np.ndarray, states: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Count under one weighting by symmetric BLAS products."""
    size = len(columns)
    rows, product = np.flatnonzero(weights), np.zeros((size, size))
    for start in range(0, len(rows), 2048):
        some = rows[start : start + 2048]
        scaled = (codes.take(some, axis=1)[columns] == states[:, None]) * np.sqrt(weights[some])
        product += scaled @ scaled.T
    out[:] = product[~np.tri(size, k=-1, dtype=bool)]
