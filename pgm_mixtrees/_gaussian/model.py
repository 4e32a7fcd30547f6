"""A Gaussian for each class, and its density at rows in which NaN marks a missing cell."""

from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from .._threads import spans

FLOOR = 1e-10  # the least variance in any direction, in standard units, at which a density exists
FAR = 1e4  # below minus this, log-densities are too large to subtract to 12 decimals
BATCH_CELLS = 2**21  # in the small systems that are solved at once: 16 MB


class MissingPatterns(NamedTuple):
    """Rows with equally many missing cells, whose linear systems are solved in one batch."""

    rows: np.ndarray  # (n,)
    patterns: np.ndarray  # (distinct, k): the columns lacked
    pattern_of: np.ndarray  # (n,)


def find_gaps(values: np.ndarray) -> list[MissingPatterns]:
    missing, found = np.isnan(values), []
    sizes = missing.sum(axis=1)
    for k in np.unique(sizes[sizes > 0]).tolist():
        rows = np.flatnonzero(sizes == k)
        for span in spans(len(rows), BATCH_CELLS // k**2):
            columns = np.nonzero(missing[rows[span]])[1].reshape(-1, k)
            patterns, pattern_of = np.unique(columns, axis=0, return_inverse=True)
            found.append(MissingPatterns(rows[span], patterns, pattern_of.ravel()))
    return found


class LinearCPD(NamedTuple):
    """The linear regression of one feature on its parents."""

    parents: np.ndarray
    intercept: float
    slopes: np.ndarray
    deviation: float
    information: np.ndarray  # shared with each parent, given the other parents


class Normal:
    """One Gaussian, factorised in standard units so that the features' scales do not matter."""

    def __init__(self, mean: np.ndarray, covariance: np.ndarray, least: np.ndarray) -> None:
        """`least` is the lowest variance allowed to each feature."""
        self.mean, self.scale = mean, np.sqrt(np.maximum(covariance.diagonal(), least))
        self.correlation = covariance / self.scale / self.scale[:, None]
        np.fill_diagonal(self.correlation, 1.0)
        variances, axes = np.linalg.eigh(self.correlation)
        self.singular = bool(variances[0] < FLOOR or (covariance.diagonal() < least).any())
        self.correlation += (axes * np.maximum(FLOOR - variances, 0.0)) @ axes.T
        lower = np.linalg.cholesky(self.correlation)
        self.whitener = solve_triangular(lower, np.eye(len(mean)), lower=True)
        self.precision = self.whitener.T @ self.whitener

    def _complete(
        self, scores: np.ndarray, gaps: list[MissingPatterns]
    ) -> Iterator[tuple[MissingPatterns, np.ndarray]]:
        """Set each missing standard score to its expectation; yield each pattern's covariance."""
        for group in gaps:
            rows, columns = group.rows[:, None], group.patterns[group.pattern_of]
            scores[rows, columns] = 0.0
            slope = np.take_along_axis(scores[group.rows] @ self.precision, columns, axis=1)
            blocks = self.precision[group.patterns[:, :, None], group.patterns[:, None, :]]
            covariances = np.linalg.inv(blocks)
            scores[rows, columns] = -np.einsum("nij,nj->ni", covariances[group.pattern_of], slope)
            yield group, covariances

    def _logs(
        self, scores: np.ndarray, completed: Iterable[tuple[MissingPatterns, np.ndarray]]
    ) -> np.ndarray:
        """log p(observed cells), as log p(completed row) − log p(completion | observed)."""
        units = np.log(self.scale * np.sqrt(2 * np.pi))
        logs = np.full(len(scores), np.log(self.whitener.diagonal()).sum() - units.sum())
        for group, covariances in completed:
            volumes = 0.5 * np.linalg.slogdet(covariances)[1] + units[group.patterns].sum(axis=1)
            logs[group.rows] += volumes[group.pattern_of]
        white = scores @ self.whitener.T
        return logs - 0.5 * np.einsum("ij,ij->i", white, white)

    def log_density(self, values: np.ndarray, gaps: list[MissingPatterns]) -> np.ndarray:
        """The log-density of each row's observed cells, with the missing ones integrated out."""
        scores = (values - self.mean) / self.scale
        return self._logs(scores, self._complete(scores, gaps))

    def expected_moments(
        self, values: np.ndarray, weights: np.ndarray, gaps: list[MissingPatterns]
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The E step: the mean of the rows, their scatter about it, and their log-likelihood."""
        scores, scatter = (values - self.mean) / self.scale, np.zeros_like(self.precision)

        def counted(
            group: MissingPatterns, covariances: np.ndarray
        ) -> tuple[MissingPatterns, np.ndarray]:
            masses = np.bincount(group.pattern_of, weights[group.rows])[:, None, None]
            cells = group.patterns[:, :, None] * len(scatter) + group.patterns[:, None, :]
            np.add.at(scatter.ravel(), cells.ravel(), (masses * covariances).ravel())
            return group, covariances

        total = weights @ self._logs(scores, starmap(counted, self._complete(scores, gaps)))
        shift = weights @ scores / weights.sum()
        scores = (scores - shift) * np.sqrt(weights)[:, None]
        summed = (scatter + scatter.T) / 2 + scores.T @ scores
        return self.mean + shift * self.scale, summed * np.outer(self.scale, self.scale), total

    def log_prior(self, variances: np.ndarray) -> float:
        """But for a constant, the mean log-density of independent features about the mean."""
        volume = np.log(self.whitener.diagonal() / self.scale).sum()
        return volume - 0.5 * self.precision.diagonal() @ (variances / self.scale**2)

    def gradients(self, values: np.ndarray, gaps: list[MissingPatterns]) -> np.ndarray:
        """The gradient of −`log_density` in each observed cell, and 0 in the missing ones."""
        scores = (values - self.mean) / self.scale
        for _ in self._complete(scores, gaps):
            pass
        return np.where(np.isnan(values), 0.0, scores @ self.precision / self.scale)

    def cells_given_rest(self, values: np.ndarray, gaps: list[MissingPatterns]) -> np.ndarray:
        """(rows, d): the log-density of each observed cell given the others; 0 where missing."""
        scores = (values - self.mean) / self.scale
        precisions = np.tile(self.precision.diagonal(), (len(values), 1))
        for group, covariances in self._complete(scores, gaps):
            for some in spans(
                len(group.rows), BATCH_CELLS // group.patterns[0].size // len(self.mean)
            ):
                patterns = group.pattern_of[some]
                links = self.precision[group.patterns[patterns]]  # (rows, gaps, d)
                # What the missing cells would have told is lost: the Schur complement.
                precisions[group.rows[some]] -= (covariances[patterns] @ links * links).sum(axis=1)
        precisions[np.isnan(values)] = 1.0
        squares = (scores @ self.precision) ** 2 / precisions
        logs = 0.5 * (np.log(precisions / (2 * np.pi)) - squares) - np.log(self.scale)
        return np.where(np.isnan(values), 0.0, logs)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        """The inverse covariance times a vector."""
        return self.precision @ (vector / self.scale) / self.scale

    def pair_information(self) -> np.ndarray:
        """(d, d): the mutual information of each pair of features, with zeros on the diagonal."""
        information = -0.5 * np.log(np.maximum(1 - self.correlation**2, FLOOR))
        np.fill_diagonal(information, 0.0)
        return information

    def regressions(self, parents: np.ndarray | None) -> list[LinearCPD]:
        """Each feature given its parent in a forest or, with None, given all earlier features."""
        found = []
        for v in range(len(self.mean)):
            above = np.arange(v) if parents is None else parents[[v]][parents[[v]] >= 0]
            among = self.correlation[np.ix_(above, above)]
            slopes = np.linalg.solve(among, self.correlation[above, v])
            left = max(self.correlation[v, v] - slopes @ self.correlation[above, v], FLOOR)
            information = 0.5 * np.log1p(slopes**2 / (left * np.linalg.inv(among).diagonal()))
            slopes = slopes * self.scale[v] / self.scale[above]
            intercept = float(self.mean[v] - slopes @ self.mean[above])
            deviation = float(np.sqrt(left) * self.scale[v])
            found.append(LinearCPD(above, intercept, slopes, deviation, information))
        return found


def log_densities(normals: list[Normal], values: np.ndarray) -> np.ndarray:
    """(rows, classes): the log-density of each row's observed cells in each class."""
    gaps = find_gaps(values)
    return np.column_stack([normal.log_density(values, gaps) for normal in normals])


def log_ratios(normals: list[Normal], values: np.ndarray) -> np.ndarray:
    """`log_densities` less a constant for each row.

    Far from the data, a term that all classes have in common would round their differences away.
    """
    first, means = normals[0], np.array([normal.mean for normal in normals])
    same_scale = np.all([normal.scale == first.scale for normal in normals], axis=0)
    independent = np.all([np.count_nonzero(n.correlation, axis=0) == 1 for n in normals], axis=0)
    idle = same_scale & independent & (means == first.mean).all(axis=0)
    values = np.where(idle, first.mean, values) if idle.any() else values
    logs = log_densities(normals, values)
    far = np.flatnonzero(logs.max(axis=1) < -FAR)
    shared = same_scale.all() and all((n.correlation == first.correlation).all() for n in normals)
    if shared and len(far):
        values, nearest = values[far], logs[far].argmax(axis=1)
        gaps, base = find_gaps(values), np.empty_like(values)
        for c in np.unique(nearest):
            base[nearest == c] = normals[c].gradients(values, gaps)[nearest == c]
        for c, normal in enumerate(normals):  # a² − b² = (a − b)(a + b)
            terms = (normal.mean - means[nearest]) * (normal.gradients(values, gaps) + base)
            logs[far, c] = 0.5 * terms.sum(axis=1)
    return logs


def log_ratios_without(normals: list[Normal], values: np.ndarray) -> np.ndarray:
    """(rows, d, classes): `log_ratios` with each cell summed out in turn."""
    logs, (n_rows, d) = log_densities(normals, values), values.shape
    # Where taking a cell's term off again would round the others away, they are added up anew.
    is_far = (logs.min(axis=1) < -FAR) | any(normal.singular for normal in normals)
    found, near, far = np.empty((n_rows, d, len(normals))), values[~is_far], values[is_far]
    gaps = find_gaps(near)
    for c, normal in enumerate(normals if len(near) else ()):
        found[~is_far, :, c] = logs[~is_far, c, None] - normal.cells_given_rest(near, gaps)
    for j in range(d if len(far) else 0):
        found[is_far, j] = log_ratios(normals, np.where(np.arange(d) == j, np.nan, far))
    return found


def pooled_variances(normals: list[Normal], priors: np.ndarray) -> np.ndarray:
    """(d,): the variance of each feature within the classes."""
    return priors @ np.array([normal.scale for normal in normals]) ** 2


class Gaussians(NamedTuple):
    means: np.ndarray  # (C, d)
    covariances: np.ndarray  # (C, d, d)
    parents: np.ndarray | None  # (C, d), for the forms that are forests
    least: np.ndarray  # (d,): stands in for a lower variance

    def normals(self) -> list[Normal]:
        return [Normal(*moments, self.least) for moments in zip(self.means, self.covariances)]
