"""Smooth tables from counts: a normal table for each edge, and then its corrections."""

import numpy as np

from .compiling import helper, kernel
from .corrections import correct
from .normal_tables import normal_table
from .tilting import line_total

LABEL_PRIOR = 2.0  # pseudocounts for each label that follow the column in the whole component
LEAST_FLOOR = 1e-100  # so that no cell is zero, however heavy the rows


@helper
def _sums(counts: np.ndarray, s: np.ndarray, t: np.ndarray, sums: np.ndarray) -> float:
    """Of s, t, s², t² and s t, into `sums`. Return the rows."""
    by_state, rows = np.zeros((3, len(t))), 0.0
    for u in range(len(s)):
        for x in range(len(t)):
            by_state[0, x] += counts[u, x]
            by_state[1, x] += counts[u, x] * s[u]
            by_state[2, x] += counts[u, x] * s[u] * s[u]
    for a in range(5):
        sums[a] = 0.0
    for x in range(len(t)):
        rows += by_state[0, x]
        sums[0] += by_state[1, x]
        sums[1] += by_state[0, x] * t[x]
        sums[2] += by_state[2, x]
        sums[3] += by_state[0, x] * t[x] * t[x]
        sums[4] += by_state[1, x] * t[x]
    return rows


@kernel
def _normal_joint(
    counts: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    prior: np.ndarray,
    prior_rows: float,
    floor: float,
    stretch: tuple[float, float],
    joint: np.ndarray,
) -> None:
    """The joint distribution of two smooth columns.

    prior : the means of the five statistics in `prior_rows` pseudocounts.
    floor : the probability that is spread as if the columns were independent, for stray rows.
    stretch : factors for the deviations of the two scores.
    """
    means = np.empty(5)
    rows = _sums(counts, down[0], across[0], means) + prior_rows
    for a in range(5):
        means[a] = (means[a] + prior_rows * prior[a]) / rows
    for a, b, product in (0, 0, 2), (1, 1, 3), (0, 1, 4):
        covariance = means[product] - means[a] * means[b]
        means[product] += covariance * (stretch[a] * stretch[b] - 1)
    normal_table(means, rows, down, across, joint)
    for u in range(len(joint)):
        line, shares, stray = joint[u], across[2], floor * down[2, u]
        for x in range(len(line)):
            line[x] = (1 - floor) * line[x] + stray * shares[x]


@kernel
def _normals_by_label(
    counts: np.ndarray,
    across: np.ndarray,
    prior_rows: float,
    floor: float,
    stretch: float,
    table: np.ndarray,
) -> None:
    """The distribution of a smooth column for each label, which is a line of `counts`."""
    alone, means = np.zeros((3, 1)), np.empty(5)
    alone[2, 0] = 1.0
    rows = _sums(counts, np.zeros(len(counts)), across[0], means) + prior_rows
    means[1], means[3] = means[1] / rows, (means[3] + prior_rows) / rows
    backed_off = LABEL_PRIOR if len(counts) > 1 else 1e-300
    for label in range(len(counts)):
        line = slice(label, label + 1)
        _normal_joint(
            counts[line], alone, across, means, backed_off, floor, (1.0, stretch), table[line]
        )


@kernel
def smooth_tables(
    arities: np.ndarray,
    starts: np.ndarray,
    smooth: np.ndarray,
    axes: np.ndarray,
    correlations: np.ndarray,
    stretches: np.ndarray,
    parents: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    independent_rows: float,
    related_rows: float,
    tables: np.ndarray,
    corrections: np.ndarray,
) -> None:
    """Fill every table that has a smooth column, and the parameters (K, d) of its `corrections`.

    axes : (3, all states); the score, log(share) + score² / 2, and the share in the whole data.
    independent_rows, related_rows : pseudocounts that have those shares. The second kind also
        has the `correlations` (d, d).
    stretches : (K, d); the factor for the deviation of each column in each component.
    """
    prior, prior_rows = np.zeros(5), independent_rows + related_rows
    prior[2], prior[3] = 1.0, 1.0
    for k in range(len(parents)):
        for v in range(len(arities)):
            u = parents[k, v]
            height, width, at = arities[u] if u >= 0 else 1, arities[v], offsets[k, v]
            smooth_parent = u >= 0 and smooth[u]
            if not (smooth_parent or smooth[v]):
                continue
            found = counts[at : at + height * width].reshape(height, width)
            table = tables[at : at + height * width].reshape(height, width)
            across = axes[:, starts[v] : starts[v + 1]].copy()
            down = axes[:, starts[max(u, 0)] : starts[max(u, 0) + 1]].copy()
            rows = line_total(counts[at : at + height * width])
            floor = max(independent_rows / (rows + independent_rows), LEAST_FLOOR)
            if not smooth_parent:  # labels have no order, so each line is corrected alone
                _normals_by_label(found, across, prior_rows, floor, stretches[k, v], table)
                for a in range(height):
                    corrections[k, v] += correct(table[a : a + 1], found[a : a + 1], np.int64(2))
            elif smooth[v]:
                prior[4] = correlations[u, v] * related_rows / prior_rows
                stretch = stretches[k, u], stretches[k, v]
                _normal_joint(found, down, across, prior, prior_rows, floor, stretch, table)
                corrections[k, v] = correct(table, found, np.int64(3))
            else:  # a label given a smooth column, by Bayes' rule
                by_label, given = found.T.copy(), np.empty((width, height))
                _normals_by_label(by_label, down, prior_rows, floor, stretches[k, u], given)
                for x in range(width):
                    of_label = line_total(by_label[x]) + prior_rows * across[2, x]
                    for a in range(height):
                        table[a, x] = of_label * given[x, a]
                corrections[k, v] = correct(table, found, 3 * (width - 1))
