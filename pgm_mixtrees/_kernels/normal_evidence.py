"""Evidence from normals: the table so far, times the normal of the counts over the expected one.

That moves a mean, a variance or a slope to the rows' own, and keeps whatever else the table has,
such as a point mass at zero.
"""

from typing import NamedTuple

import numpy as np

from .compiling import helper, kernel
from .elementary import exp
from .leave_one_out import LEAST_COUNT, TINY, Occupied, rest_without
from .tilting import line_total

LEAST_VARIANCE = 1e-3  # of normal scores; the states are no finer
WIDE_SHARE = 0.01  # of a standard normal in the expected one, which bounds a ratio in the tails


class Regression(NamedTuple):
    """A normal for y, whose mean is linear in x."""

    rows: float
    mean_x: float
    mean_y: float
    squares_x: float
    slope: float
    residual: float  # the sum of squares


class Ratios(NamedTuple):
    """Arrays in the shape of a table."""

    values: np.ndarray
    without: np.ndarray  # in an occupied cell, the factor by which leaving a row out changes it


@helper
def _add_sums(weights: np.ndarray, x: np.ndarray, y: np.ndarray, sums: np.ndarray) -> None:
    """Of 1, x, y, x², y² and x y."""
    for a in range(len(x)):
        rows = first = second = 0.0
        for b in range(len(y)):
            rows += weights[a, b]
            first += weights[a, b] * y[b]
            second += weights[a, b] * y[b] * y[b]
        sums[0] += rows
        sums[1] += rows * x[a]
        sums[2] += first
        sums[3] += rows * x[a] * x[a]
        sums[4] += second
        sums[5] += first * x[a]


@helper
def _regression(sums: np.ndarray) -> Regression:
    rows = sums[0] + TINY
    x, y = sums[1] / rows, sums[2] / rows
    squares_x = max(sums[3] - x * sums[1], 0.0) + LEAST_VARIANCE * rows
    products = sums[5] - x * sums[2]
    residual = max(sums[4] - y * sums[2] - products * products / squares_x, 0.0)
    return Regression(rows, x, y, squares_x, products / squares_x, residual)


@helper
def _mean(normal: Regression, x: float) -> float:
    return normal.mean_y + normal.slope * (x - normal.mean_x)


@helper
def _precision(residual: float, rows: float) -> float:
    return 1.0 / (residual / rows + LEAST_VARIANCE)


@helper
def _density(deviation: float, precision: float) -> float:
    return np.sqrt(precision) * exp(max(-0.5 * precision * deviation * deviation, -200.0))


@helper
def _density_without(normal: Regression, x: float, y: float, left_out: float) -> float:
    """The density at (x, y) of the regression that lacks so much weight there."""
    distance, deviation = x - normal.mean_x, y - _mean(normal, x)
    leverage = left_out * (1 / normal.rows + distance * distance / normal.squares_x)
    unexplained = deviation / max(1 - leverage, 1e-6)
    residual = max(normal.residual - left_out * deviation * unexplained, 0.0)
    return _density(unexplained, _precision(residual, max(normal.rows - left_out, TINY)))


@kernel
def normal_ratios(
    counts: np.ndarray,
    expected: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    prior: float,
    unit: float,
    ratios: Ratios,
) -> None:
    """For arrays whose rows have the scores `x`, and whose columns have the scores `y`.

    The normal of the counts gets `prior` more rows, which follow the `expected` counts.
    """
    of_counts, of_expected, wide = np.zeros(6), np.zeros(6), np.empty(len(y))
    _add_sums(counts, x, y, of_counts)
    _add_sums(expected, x, y, of_expected)
    for place in range(6):
        of_counts[place] += prior * of_expected[place] / (of_expected[0] + TINY)
    found, before = _regression(of_counts), _regression(of_expected)
    precision = _precision(found.residual, found.rows)
    precision_before = _precision(before.residual, before.rows)
    for b in range(len(y)):
        wide[b] = WIDE_SHARE * _density(y[b], 1.0)
    for a in range(len(x)):
        row, mean, mean_before = ratios.values[a], _mean(found, x[a]), _mean(before, x[a])
        for b in range(len(y)):
            below = _density(y[b] - mean_before, precision_before) + wide[b]
            row[b] = _density(y[b] - mean, precision) / below
        for b in range(len(y)):
            if counts[a, b] > LEAST_COUNT:
                lacking = _density_without(found, x[a], y[b], min(counts[a, b], unit))
                ratios.without[a, b] = lacking / _density(y[b] - mean, precision)


@kernel
def ratios_by_label(
    counts: np.ndarray, expected: np.ndarray, y: np.ndarray, prior: float, unit: float, out: Ratios
) -> None:
    """`normal_ratios`, with a normal for each row of the arrays. An empty row has ratios of 1."""
    no_score = np.zeros(1)
    for label in range(len(counts)):
        for b in range(len(y)):
            out.values[label, b] = 1.0
        if line_total(counts[label]) > LEAST_COUNT:
            one = slice(label, label + 1)
            own = Ratios(out.values[one], out.without[one])
            normal_ratios(counts[one], expected[one], no_score, y, prior, unit, own)


@kernel
def ratio_evidence(
    table: np.ndarray, ratios: Ratios, rows: np.ndarray, cells: Occupied, evidence: np.ndarray
) -> None:
    """Tilt the table by the `ratios`, for which so many `rows` vouch in each of its own rows."""
    totals = np.empty(len(table))
    for a in range(len(table)):
        for b in range(table.shape[1]):
            evidence[a, b] = rows[a] * table[a, b] * ratios.values[a, b]
        totals[a] = line_total(evidence[a])
    for c in range(len(cells.counts)):
        a, b, probability = cells.parents[c], cells.children[c], cells.probabilities[c]
        kept = max(rows[a] - cells.left_out[c], 0.0)
        own = kept * probability * ratios.values[a, b]
        rest = rest_without((totals[a] - evidence[a, b]) * kept / rows[a], table[a, b], probability)
        cells.evidence[c] = own * ratios.without[a, b]
        cells.totals[c] = max(own, cells.evidence[c]) + rest
