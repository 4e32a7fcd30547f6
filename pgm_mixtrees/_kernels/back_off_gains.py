"""What every edge adds to the leave-one-out likelihood, from the counts of all pairs of columns.

A pair's table takes the steps of `back_off.py` for labels, with fewer strengths to choose from.
The child is the column with fewer states.
"""

from typing import NamedTuple

import numpy as np

from .compiling import helper, kernel
from .counting import row_start
from .information import fill_table
from .leave_one_out import (
    LEAST_COUNT,
    TINY,
    Occupied,
    leave_one_out,
    list_cells,
    new_cells,
    rest_without,
)
from .tilting import line_total

STRENGTHS = (0.5, 4.0, 32.0, 256.0, 1e6)
UNSEEN_STATE = 0.1  # of a row, in each of the child's states


class Whole(NamedTuple):
    """What the whole data knows of one pair, in arrays that fit any pair."""

    shares: np.ndarray  # of the child's states
    table: np.ndarray
    held_out: np.ndarray  # each cell's probability when one of its rows is left out


@helper
def _likeliest(cells: Occupied, n_cells: int, unit: float) -> tuple[float, float]:
    """The strength, from the weakest up, after which the likelihood falls; and that likelihood."""
    strength, best = 0.0, -np.inf
    for candidate in STRENGTHS:
        score = leave_one_out(cells, n_cells, candidate * unit)
        if score < best:
            break
        strength, best = candidate * unit, score
    return strength, best


@helper
def _orient(by_indicator: np.ndarray, gaps: np.ndarray, u: int, v: int, counts: np.ndarray) -> None:
    """The counts of parent u and child v, without the rows that lack either."""
    for a in range(counts.shape[0]):
        for b in range(counts.shape[1]):
            parent, child = a + gaps[u], b + gaps[v]
            count = by_indicator[parent, child] if u < v else by_indicator[child, parent]
            counts[a, b] = max(count, 0.0)


@helper
def _fit_whole(
    counts: np.ndarray, unit: float, rows: np.ndarray, cells: Occupied, whole: Whole
) -> None:
    """The whole data's table backs off to the child's shares."""
    (height, width), shares = counts.shape, whole.shares
    n_cells = list_cells(counts, unit, rows, cells)
    total = line_total(rows[:height]) + UNSEEN_STATE * width
    for b in range(width):
        shares[b] = UNSEEN_STATE / total
    for c in range(n_cells):
        shares[cells.children[c]] += cells.counts[c] / total
    for c in range(n_cells):
        cells.probabilities[c] = shares[cells.children[c]]
    strength = _likeliest(cells, n_cells, unit)[0]
    for a in range(height):
        for b in range(width):
            left_out, prior = min(counts[a, b], unit), strength * shares[b]
            whole.table[a, b] = (counts[a, b] + prior) / (rows[a] + strength)
            whole.held_out[a, b] = (counts[a, b] - left_out + prior) / (
                rows[a] - left_out + strength
            )


@helper
def _tilt_to_marginal(
    whole: Whole,
    rows: np.ndarray,
    marginal: np.ndarray,
    strength: float,
    cells: Occupied,
    n_cells: int,
    factors: np.ndarray,
) -> None:
    """Give each cell its probability in the whole data's table, tilted to the child's marginal."""
    width, total = len(marginal), line_total(marginal)
    for b in range(width):
        factors[b] = 0.0
    for a in range(len(rows)):
        if rows[a] > LEAST_COUNT:
            for b in range(width):
                factors[b] += rows[a] * whole.table[a, b]  # so far, the expected counts
    for b in range(width):
        factors[b] = total / (factors[b] + TINY)
    parent, row_total = -1, 0.0
    for c in range(n_cells):
        a, b = cells.parents[c], cells.children[c]
        if a != parent:
            parent, row_total = a, 0.0
            for other in range(width):
                row_total += whole.table[a, other] * (factors[other] * marginal[other] + strength)
        own = whole.held_out[a, b] * (factors[b] * (marginal[b] - cells.left_out[c]) + strength)
        rest = row_total - whole.table[a, b] * (factors[b] * marginal[b] + strength)
        rest = rest_without(rest, whole.table[a, b], whole.held_out[a, b])
        cells.probabilities[c] = own / (own + rest + TINY)


@kernel
def back_off_gains(
    pairs: np.ndarray,
    totals: np.ndarray,
    whole_pairs: np.ndarray,
    whole_total: float,
    first: np.ndarray,
    gaps: np.ndarray,
    most_states: tuple[int, int],
    unit: float,
    is_wanted: np.ndarray,
    gains: np.ndarray,
    support: np.ndarray,
) -> None:
    """The `gains` (K, pairs) over the rows that hold both cells, and the weight of those rows.

    `most_states` are those of the two widest columns. A pair that is not wanted is left as it is.
    """
    d, (tallest, widest) = len(gaps), most_states
    by_indicator, memory = np.empty((tallest + 1, tallest + 1)), np.empty(tallest * widest)
    whole = Whole(np.empty(widest), np.empty((tallest, widest)), np.empty((tallest, widest)))
    cells, states = new_cells(tallest * widest), new_cells(widest)
    all_rows, total, margin, factors = (
        np.empty(tallest),
        np.empty(1),
        np.empty(widest),
        np.empty(widest),
    )
    for low in range(d):
        for high in range(low + 1, d):
            if not is_wanted[row_start(low, d) + high]:
                continue
            u, height = low, first[low + 1] - first[low] + 1 - gaps[low]
            v, width = high, first[high + 1] - first[high] + 1 - gaps[high]
            if height < width:
                u, v, height, width = v, u, width, height
            counts, rows = memory[: height * width].reshape(height, width), all_rows[:height]
            marginal, as_table = margin[:width], margin[:width].reshape(1, width)
            fill_table(whole_pairs, whole_total, first, low, high, by_indicator)
            _orient(by_indicator, gaps, u, v, counts)
            _fit_whole(counts, unit, rows, cells, whole)

            for k in range(len(totals)):
                fill_table(pairs[k], totals[k], first, low, high, by_indicator)
                _orient(by_indicator, gaps, u, v, counts)
                n_cells = list_cells(counts, unit, rows, cells)
                for b in range(width):
                    marginal[b] = 0.0
                for c in range(n_cells):
                    marginal[cells.children[c]] += cells.counts[c]

                n_states = list_cells(as_table, unit, total, states)
                for c in range(n_states):
                    states.probabilities[c] = whole.shares[states.children[c]]
                strength, without_edge = _likeliest(states, n_states, unit)
                _tilt_to_marginal(whole, rows, marginal, strength, cells, n_cells, factors)
                with_edge = _likeliest(cells, n_cells, unit)[1]
                gains[k, row_start(low, d) + high] = with_edge - without_edge
                support[k, row_start(low, d) + high] = total[0]
