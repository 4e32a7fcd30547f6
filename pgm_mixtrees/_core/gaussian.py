"""A Gaussian for each class, fitted by EM to rows in which NaN marks a missing cell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from .edges import EdgeRule, Gains
from .model import Forests
from .threads import spans

FLOOR = 1e-10  # the least variance in any direction, in standard units, at which a density exists


class Gaps(NamedTuple):
    """Rows that lack equally many cells, so that their small systems are solved in one batch."""

    rows: np.ndarray  # (n,)
    patterns: np.ndarray  # (distinct, k): the columns lacked
    pattern_of: np.ndarray  # (n,)


def find_gaps(values: np.ndarray) -> list[Gaps]:
    missing, found = np.isnan(values), []
    sizes = missing.sum(axis=1)
    for k in np.unique(sizes[sizes > 0]).tolist():
        rows = np.flatnonzero(sizes == k)
        for span in spans(len(rows), 2**21 // k**2):
            columns = np.nonzero(missing[rows[span]])[1].reshape(-1, k)
            patterns, pattern_of = np.unique(columns, axis=0, return_inverse=True)
            found.append(Gaps(rows[span], patterns, pattern_of.ravel()))
    return found


class Regression(NamedTuple):
    """One feature given its parents."""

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

    def _complete(self, scores: np.ndarray, gaps: list[Gaps]) -> Iterator[tuple[Gaps, np.ndarray]]:
        """Set each missing standard score to its expectation; yield each pattern's covariance."""
        for group in gaps:
            rows, columns = group.rows[:, None], group.patterns[group.pattern_of]
            scores[rows, columns] = 0.0
            pull = np.take_along_axis(scores[group.rows] @ self.precision, columns, axis=1)
            blocks = self.precision[group.patterns[:, :, None], group.patterns[:, None, :]]
            covariances = np.linalg.inv(blocks)
            scores[rows, columns] = -np.einsum("nij,nj->ni", covariances[group.pattern_of], pull)
            yield group, covariances

    def log_density(self, values: np.ndarray, gaps: list[Gaps]) -> np.ndarray:
        """Of the observed cells: p(observed) = p(completed row) / p(completion | observed)."""
        scores, units = (values - self.mean) / self.scale, np.log(self.scale * np.sqrt(2 * np.pi))
        logs = np.full(len(values), np.log(self.whitener.diagonal()).sum() - units.sum())
        for group, covariances in self._complete(scores, gaps):
            volumes = 0.5 * np.linalg.slogdet(covariances)[1] + units[group.patterns].sum(axis=1)
            logs[group.rows] += volumes[group.pattern_of]
        white = scores @ self.whitener.T
        return logs - 0.5 * np.einsum("ij,ij->i", white, white)

    def expected_moments(
        self, values: np.ndarray, weights: np.ndarray, gaps: list[Gaps]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The E step: the mean of the rows, and their scatter about it."""
        scores, scatter = (values - self.mean) / self.scale, np.zeros_like(self.precision)
        for group, covariances in self._complete(scores, gaps):
            masses = np.bincount(group.pattern_of, weights[group.rows])[:, None, None]
            cells = group.patterns[:, :, None] * len(scatter) + group.patterns[:, None, :]
            np.add.at(scatter.ravel(), cells.ravel(), (masses * covariances).ravel())
        shift = weights @ scores / weights.sum()
        scores = (scores - shift) * np.sqrt(weights)[:, None]
        scatter = (scatter + scatter.T) / 2 + scores.T @ scores
        return self.mean + shift * self.scale, scatter * np.outer(self.scale, self.scale)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        """The inverse covariance times a vector."""
        return self.precision @ (vector / self.scale) / self.scale

    def regressions(self, parents: np.ndarray | None) -> list[Regression]:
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
            found.append(Regression(above, intercept, slopes, deviation, information))
        return found


def chow_liu(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The covariance of the closest Gaussian tree, and each feature's parent in it."""
    d, scale = len(covariance), np.sqrt(covariance.diagonal())
    units = np.outer(scale, scale)
    correlation = np.divide(covariance, units, out=np.zeros((d, d)), where=units > 0)
    information = -0.5 * np.log(np.maximum(1 - correlation[np.triu_indices(d)] ** 2, FLOOR))
    arities = np.ones(d, np.int64)
    parents = EdgeRule().best_parents(Gains(information[None], np.ones(1), None), arities)
    # In a tree, the correlation of two features is the product of those on the path between them.
    implied, order = np.eye(d), Forests(arities, parents).order[0]
    for position, v in enumerate(order[1:], 1):
        u, earlier = parents[0, v], order[:position]
        implied[v, earlier] = implied[earlier, v] = correlation[u, v] * implied[u, earlier]
    return implied * units, parents[0]


def _observed_moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The weight, mean and sum of squared deviations of each column's observed cells."""
    # Measured from one of its own values, a constant column has a variance of exactly 0.
    origin, seen = np.nan_to_num(np.fmin.reduce(values)), ~np.isnan(values)
    masses, offsets = weights @ seen, np.where(seen, values - origin, 0.0)
    shift = weights @ offsets / np.where(masses > 0, masses, 1.0)
    return masses, origin + shift, weights @ ((offsets - shift) * seen) ** 2


class Gaussians(NamedTuple):
    means: np.ndarray  # (C, d)
    covariances: np.ndarray  # (C, d, d)
    parents: np.ndarray | None  # (C, d), for the forms that are forests
    least: np.ndarray  # (d,): stands in for a lower variance

    def normals(self) -> list[Normal]:
        return [Normal(*own, self.least) for own in zip(self.means, self.covariances)]


@dataclass(frozen=True, eq=False)
class _Maximiser:
    """The M step for the covariances."""

    form: str
    masses: np.ndarray  # (C,)
    imaginary: float  # rows, in which the features are independent
    spread: np.ndarray  # (d,): their variances
    constant: np.ndarray  # (d,) bool

    def __call__(self, scatters: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        masses, (count, d, _) = self.masses[:, None, None], scatters.shape
        if self.form == "shared":
            scatters, masses = scatters.sum(axis=0, keepdims=True), masses.sum()
        covariances = (scatters + self.imaginary * np.diag(self.spread)) / (masses + self.imaginary)
        # A constant must look the same in every class, or it would speak for the largest.
        flat = np.flatnonzero(self.constant)
        covariances[:, flat, flat] = self.spread[flat] if self.imaginary else 0.0
        if self.form == "diagonal":
            return covariances * np.eye(d), np.full((count, d), -1, np.int32)
        if self.form == "tree":
            trees, parents = zip(*map(chow_liu, covariances))
            return np.array(trees), np.array(parents)
        return np.repeat(covariances, count // len(covariances), axis=0), None


def fit(
    values: np.ndarray,
    weights: np.ndarray,
    classes: np.ndarray,
    form: str,
    imaginary: float,
    max_iter: int,
    tol: float,
) -> tuple[Gaussians, int, bool]:
    """The Gaussians, the iterations taken, and whether they converged. Complete rows take one."""
    groups = [(values[classes == c], weights[classes == c]) for c in range(classes.max() + 1)]
    gaps = [find_gaps(own) for own, _ in groups]
    held, centre, total = _observed_moments(values, weights)
    seen, means, squares = map(np.array, zip(*(_observed_moments(*group) for group in groups)))
    # The variance within classes; for a feature that has none, that between them.
    constant, within = total == 0, squares.sum(axis=0)
    spread = np.where(within > 0, within, total) / np.where(constant, 1.0, held)
    spread[constant] = np.maximum(centre[constant] ** 2, 1.0)
    maximise = _Maximiser(form, np.bincount(classes, weights), imaginary, spread, constant)

    variances = np.divide(squares, seen, out=np.tile(spread, (len(seen), 1)), where=squares > 0)
    model = Gaussians(
        np.where(seen > 0, means, centre),
        variances[:, None, :] * np.eye(len(spread)),
        None,
        np.where(constant, spread, FLOOR * spread),
    )
    units = np.sqrt(spread)
    for iteration in range(1, max_iter + 1):
        steps = zip(model.normals(), groups, gaps)
        means, scatters = map(np.array, zip(*(n.expected_moments(*g, own) for n, g, own in steps)))
        old, model = model, Gaussians(means, *maximise(scatters), model.least)
        change = max(
            abs((model.means - old.means) / units).max(),
            abs((model.covariances - old.covariances) / np.outer(units, units)).max(),
        )
        if change <= tol or not any(gaps):
            return model, iteration, True
    return model, max_iter, False
