"""Fitting a Gaussian to each class, by EM where cells are missing."""

from dataclasses import dataclass

import numpy as np

from .._learn.em.driver import Run, Stopping, drive
from .._learn.em.extrapolation import Coordinates, Extrapolated, Update
from .model import FLOOR, Gaussians, find_gaps
from .tree import gaussian_tree


def _observed_moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The weight, mean and sum of squared deviations of each column's observed cells."""
    # Measured from one of its own values, a constant column has a variance of exactly 0.
    origin, seen = np.nan_to_num(np.fmin.reduce(values)), ~np.isnan(values)
    masses, offsets = weights @ seen, np.where(seen, values - origin, 0.0)
    shift = weights @ offsets / np.where(masses > 0, masses, 1.0)
    return masses, origin + shift, weights @ ((offsets - shift) * seen) ** 2


@dataclass(frozen=True, eq=False)
class _Maximiser:
    """The M step for the covariances."""

    form: str
    masses: np.ndarray  # (C,)
    prior_rows: float  # the prior's weight; in it the features are independent
    spread: np.ndarray  # (d,): their variances in those rows
    constant: np.ndarray  # (d,) bool

    def __call__(self, scatters: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        masses, (count, d, _) = self.masses[:, None, None], scatters.shape
        if self.form == "shared":
            scatters, masses = scatters.sum(axis=0, keepdims=True), masses.sum()
        covariances = (scatters + self.prior_rows * np.diag(self.spread)) / (
            masses + self.prior_rows
        )
        # A constant must look the same in every class, or it would speak for the largest.
        flat = np.flatnonzero(self.constant)
        covariances[:, flat, flat] = self.spread[flat] if self.prior_rows else 0.0
        if self.form == "diagonal":
            return covariances * np.eye(d), np.full((count, d), -1, np.int32)
        if self.form == "tree":
            trees, parents = zip(*map(gaussian_tree, covariances))
            return np.array(trees), np.array(parents)
        return np.repeat(covariances, count // len(covariances), axis=0), None


def fit_gaussians(
    values: np.ndarray,
    weights: np.ndarray,
    classes: np.ndarray,
    form: str,
    prior_rows: float,
    max_iter: int,
    tol: float,
) -> tuple[Gaussians, int, bool]:
    """The Gaussians, the iterations taken, and whether they converged. Complete rows take one."""
    groups = [(values[classes == c], weights[classes == c]) for c in range(classes.max() + 1)]
    gaps = [find_gaps(rows) for rows, _ in groups]
    held, centre, total = _observed_moments(values, weights)
    seen, means, squares = map(np.array, zip(*(_observed_moments(*group) for group in groups)))
    # The variance within classes; for a feature that has none, that between them.
    constant, within = total == 0, squares.sum(axis=0)
    spread = np.where(within > 0, within, total) / np.where(constant, 1.0, held)
    spread[constant] = np.maximum(centre[constant] ** 2, 1.0)
    maximise = _Maximiser(form, np.bincount(classes, weights), prior_rows, spread, constant)

    variances = np.divide(squares, seen, out=np.tile(spread, (len(seen), 1)), where=squares > 0)
    model = Gaussians(
        np.where(seen > 0, means, centre),
        variances[:, None, :] * np.eye(len(spread)),
        None,
        np.where(constant, spread, FLOOR * spread),
    )

    def update(model: Gaussians) -> Update:
        normals = model.normals()
        moments = (n.expected_moments(*rows, gap) for n, rows, gap in zip(normals, groups, gaps))
        means, scatters, totals = map(np.array, zip(*moments))
        prior = sum(n.log_prior(spread) for n in normals[: 1 if form == "shared" else None])
        objective = (totals.sum() + prior_rows * prior) / weights.sum()
        return Update(objective, Gaussians(means, *maximise(scatters), model.least))

    if not any(gaps):
        return update(model).model, 1, True
    extrapolated = Extrapolated(update, _coordinates(np.sqrt(spread)))
    run = drive(extrapolated, Run(update(model).model), Stopping(max_iter, tol))
    return run.model, len(run.history), run.stop.is_final


def _coordinates(deviations: np.ndarray) -> Coordinates:
    """Means and covariances in the units of each feature's deviation."""
    square = np.outer(deviations, deviations)

    def vector(model: Gaussians) -> np.ndarray:
        return np.append(model.means / deviations, model.covariances / square)

    def model(vector: np.ndarray, like: Gaussians) -> Gaussians | None:
        means, covariances = np.split(vector, [like.means.size])
        covariances = covariances.reshape(like.covariances.shape)
        if np.linalg.eigvalsh(covariances).min() <= -FLOOR:
            return None
        means = means.reshape(like.means.shape)
        return like._replace(means=means * deviations, covariances=covariances * square)

    return Coordinates(vector, model)
