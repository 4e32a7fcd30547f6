"""Correcting a normal table wherever the counts contradict it, and only there."""

import numpy as np

from .compiling import helper, kernel
from .tilting import line_total

CORRECTION_COST = 2.0  # nats for each parameter of a correction
CORRECTION_PRIOR = 1.0  # pseudocounts in a corrected region that follow the normal
FEWEST_ROWS = 4.0  # in a region that may be corrected
FREE_STATES = 20  # on a side of a table that may be free altogether: those of a short scale
EMPTY_LINE = 1e-6  # of a row, so that a line with no counts keeps its shape


@helper
def _sum(
    table: np.ndarray, top: int, bottom: int, left: int, right: int, room: np.ndarray
) -> float:
    """Of a rectangle. Summing down first lets the loop be vectorised."""
    total, width = 0.0, right - left
    for x in range(width):
        room[x] = 0.0
    for u in range(top, bottom):
        line = table[u, left:]
        for x in range(width):
            room[x] += line[x]
    for x in range(width):
        total += room[x]
    return total


@helper
def _correct_regions(joint: np.ndarray, counts: np.ndarray) -> int:
    """Quarter the table again and again, and let the counts share out each region's probability
    among its quarters if that gains enough. Return the parameters that this takes.

    The likelihood is a product over the regions, so each is decided on its own. A correction that
    is not within another has one more parameter, for where it is.
    """
    height, width = joint.shape
    stack, room = np.empty((64, 5), np.int64), np.empty(width)
    found, shares, quarters = np.empty(4), np.empty(4), np.empty((4, 4), np.int64)
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = 0, height, 0, width, 1
    pending, parameters = 1, 0
    while pending:
        pending -= 1
        top, bottom, left = stack[pending, 0], stack[pending, 1], stack[pending, 2]
        right, for_place = stack[pending, 3], stack[pending, 4]
        middle, centre = (top + bottom) // 2, (left + right) // 2
        n_quarters, rows, mass = 0, 0.0, 0.0
        for q in range(4):
            a, b = (top, middle) if q < 2 else (middle, bottom)
            c, d = (left, centre) if q % 2 else (centre, right)
            if a < b and c < d:
                quarter = quarters[n_quarters]
                quarter[0], quarter[1], quarter[2], quarter[3] = a, b, c, d
                found[n_quarters] = _sum(counts, a, b, c, d, room)
                shares[n_quarters] = _sum(joint, a, b, c, d, room)
                rows, mass = rows + found[n_quarters], mass + shares[n_quarters]
                n_quarters += 1
        gain = 0.0
        for q in range(n_quarters):  # from here on, the factor that would correct the quarter
            share = shares[q] / mass
            shares[q] = (found[q] / share + CORRECTION_PRIOR) / (rows + CORRECTION_PRIOR)
            gain += found[q] * np.log(shares[q])
        needed = n_quarters - 1 + for_place
        corrected = rows >= FEWEST_ROWS and gain > CORRECTION_COST * needed
        parameters += needed if corrected else 0
        for q in range(n_quarters):
            a, b, c, d = quarters[q, 0], quarters[q, 1], quarters[q, 2], quarters[q, 3]
            for u in range(a, b if corrected else a):
                line = joint[u, c:]
                for x in range(d - c):
                    line[x] *= shares[q]
            if found[q] >= FEWEST_ROWS and (b - a) * (d - c) > 1:
                stack[pending, 0], stack[pending, 1], stack[pending, 2] = a, b, c
                stack[pending, 3], stack[pending, 4] = d, not corrected
                pending += 1
    return parameters


@helper
def _scale_lines(table: np.ndarray, totals: np.ndarray) -> None:
    for u in range(len(table)):
        line = table[u]
        scale = totals[u] / line_total(line)
        for x in range(len(line)):
            line[x] *= scale


@helper
def _free(table: np.ndarray, counts: np.ndarray, rows: np.ndarray, parameters: int) -> int:
    """Put the free table in place of one with so many parameters, if that gains enough.

    Return how many more it has.
    """
    height, width = table.shape
    gain, more = 0.0, -parameters
    for u in range(height):
        more += (width - 1) * (rows[u] >= 0.5)
        for x in range(width):
            factor = (counts[u, x] / table[u, x] + CORRECTION_PRIOR) / (rows[u] + CORRECTION_PRIOR)
            gain += counts[u, x] * np.log(factor)
    if line_total(rows) < FEWEST_ROWS or gain <= CORRECTION_COST * (max(more, 0) + 1):
        return 0
    for u in range(height):
        for x in range(width):
            cell = counts[u, x] + CORRECTION_PRIOR * table[u, x]
            table[u, x] = cell / (rows[u] + CORRECTION_PRIOR)
    return max(more, 0)


@kernel
def correct(table: np.ndarray, counts: np.ndarray, parameters: int) -> int:
    """Turn a `table` with so many `parameters`, whose lines may have any sum, into a conditional
    one that the counts do not contradict. Return the parameters of the corrections.
    """
    rows = np.empty(len(table))
    for u in range(len(table)):
        rows[u] = line_total(counts[u]) + EMPTY_LINE
    _scale_lines(table, rows)  # so that nothing is gained by correcting the parent's shares
    corrections = _correct_regions(table, counts)
    _scale_lines(table, np.ones(len(table)))
    if max(table.shape) <= FREE_STATES:
        corrections += _free(table, counts, rows, parameters + corrections)
    return corrections
