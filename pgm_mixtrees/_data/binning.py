"""Where to cut a numeric column. All methods take its sorted distinct values' weights, and
return the positions at which new bins start.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

# Bins of a smooth column. A CPT has their square in cells, so the most need many rows a column.
FEWEST_FINE_STATES, MOST_FINE_STATES = 32, 64
TAIL_STRETCH = 1.7  # near √3, which quantises a normal variable with the least squared error
POINT_SHARE, POINT_ROWS = 0.03, 5  # from which a value is a point mass, with a state of its own


def by_quantiles(weights: np.ndarray, n_bins: int) -> list[int]:
    """Bins of about equal weight. A very common value does not use up the bins of the others."""
    if len(weights) <= n_bins:
        return list(range(1, len(weights)))
    # Cap the weights at the share of a bin that is left once each heavier value has its own.
    ordered = np.sort(weights)
    shares = np.cumsum(ordered)[-n_bins:] / np.arange(1, n_bins + 1)
    weights = np.minimum(weights, shares[ordered[-n_bins:] <= shares][-1])
    below, starts = np.append(0.0, np.cumsum(weights)), [0]
    for left in range(n_bins, 1, -1):
        aim = below[starts[-1]] + (below[-1] - below[starts[-1]]) / left
        start = int(np.searchsorted(below, aim))
        start -= bool(aim - below[start - 1] < below[start] - aim - 1e-12 * aim)
        start = max(start, starts[-1] + 1)
        if start < len(weights):
            starts.append(start)
    return starts[1:]


def stretched_levels(n_parts: int) -> np.ndarray:
    """The quantile levels that cut a column into parts which are smaller toward its tails."""
    return ndtr(TAIL_STRETCH * ndtri(np.arange(1, n_parts) / max(n_parts, 1)))


def by_normal_scores(weights: np.ndarray, n_columns: int) -> list[int]:
    """Narrow bins, which hold fewer rows toward the tails. A point mass has one to itself."""
    total = weights.sum()
    wanted = max(3 * math.sqrt(total / n_columns), 2 * MOST_FINE_STATES / n_columns)
    n_states = int(np.clip(wanted, FEWEST_FINE_STATES, MOST_FINE_STATES))
    if len(weights) <= n_states:
        return list(range(1, len(weights)))
    is_point = weights >= max(POINT_SHARE * total, POINT_ROWS * weights.min())
    # A point mass must not use up the states of the other values.
    weights = np.where(is_point, POINT_SHARE * weights[~is_point].sum(), weights)
    middles = np.cumsum(weights) - weights / 2
    starts = np.searchsorted(middles, stretched_levels(n_states) * weights.sum() * (1 + 1e-12))
    points = np.flatnonzero(is_point)
    starts = np.concatenate([starts, points, points + 1]).clip(1, len(weights) - 1)
    return np.unique(starts).tolist()


def _entropy(counts: np.ndarray) -> np.ndarray:
    """The entropy of each row of class counts, times that row's total."""
    rows = counts.sum(axis=-1)
    return xlogy(rows, rows) - xlogy(counts, counts).sum(axis=-1)


def by_class(counts: np.ndarray) -> list[int]:
    """Split while the class information pays for the cut (Fayyad & Irani, 1993)."""
    starts, pending = [], [(0, len(counts))]
    while pending:
        low, high = pending.pop()
        below = np.cumsum(counts[low:high], axis=0)
        everything, rows = below[-1], below[-1].sum()
        if high - low < 2 or rows <= 1:
            continue
        left, right = below[:-1], np.maximum(everything - below[:-1], 0.0)
        remaining = _entropy(left) + _entropy(right)
        best = int(np.argmax(remaining <= remaining.min() + 1e-12 * rows))
        sides = everything, left[best], right[best]
        whole, *halves = (np.count_nonzero(s) * _entropy(s) / max(s.sum(), 1e-300) for s in sides)
        description = math.log(3 ** int(np.count_nonzero(everything)) - 2) - whole + sum(halves)
        if _entropy(everything) - remaining[best] > math.log(rows - 1) + description:
            starts.append(low + best + 1)
            pending += [(low, starts[-1]), (starts[-1], high)]
    return sorted(starts)


def nearest(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value, the index of the nearest of some sorted `points`. A tie goes to the lower."""
    return np.searchsorted(points[:-1] / 2 + points[1:] / 2, values)


def readable_cut(below: float, above: float) -> float:
    """A number with few digits near the middle of the gap between two neighbouring values."""
    middle = below / 2 + above / 2
    for digits in range(1, 18):
        cut = float(f"{middle:.{digits}g}")
        if below < cut < above and abs(cut - middle) <= (above - below) / 4:
            return cut
    return below
