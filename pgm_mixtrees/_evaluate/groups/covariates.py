"""A multinomial logit of the group on covariates, by the two steps of Bakk & Kuha (2018).

P(row | group) stays as it was fitted. The coefficients maximise the likelihood of the rows given
their covariates, in which the group is summed out, so no row is ever assigned to one.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, ndtr, softmax

from ..._model.mixture import log
from ..._wording import InputError, counted, warn
from .membership import ExternalVariable, Membership

INTERCEPT = "(intercept)"
# Log odds for each standard deviation of a term. A coefficient or an error above it has run off.
MOST_LOG_ODDS = 15.0


class Logit(NamedTuple):
    """Coefficients are flat: for each group but the first, one for each term."""

    design: np.ndarray  # (rows, terms)
    likelihoods: np.ndarray  # (rows, K): log P(row | group), but for a constant in each row
    weights: np.ndarray  # (rows,)

    def _log_priors(self, coefficients: np.ndarray) -> np.ndarray:
        odds = self.design @ coefficients.reshape(-1, self.design.shape[1]).T
        return log_softmax(np.pad(odds, ((0, 0), (1, 0))), axis=1)

    def probabilities(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, K) each: of the groups given the covariates, and given the answers too."""
        logs = self._log_priors(coefficients)
        return np.exp(logs), softmax(logs + self.likelihoods, axis=1)

    def by_term(self, by_group: np.ndarray) -> np.ndarray:
        """(rows, coefficients): derivatives by the coefficients, from those by the log odds."""
        return (by_group[:, 1:, None] * self.design[:, None]).reshape(len(by_group), -1)

    def loss(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood, and its gradient."""
        prior, posterior = self.probabilities(coefficients)
        of_rows = logsumexp(self._log_priors(coefficients) + self.likelihoods, axis=1)
        return -self.weights @ of_rows, self.weights @ self.by_term(prior - posterior)

    def changes(self, probabilities: np.ndarray) -> np.ndarray:
        """(K, rows, coefficients): how `by_term` of a softmax moves with each of its logits."""
        units = np.eye(probabilities.shape[1])
        steps = (probabilities[:, [k]] * (unit - probabilities) for k, unit in enumerate(units))
        return np.array([self.by_term(step) for step in steps])

    def information(self, coefficients: np.ndarray) -> np.ndarray:
        """The Hessian of the loss."""
        prior, posterior = map(self.changes, self.probabilities(coefficients))
        return np.vstack((self.design.T * self.weights) @ (prior - posterior)[1:])


def _terms(covariates: Sequence[ExternalVariable]) -> tuple[list[Hashable], np.ndarray]:
    """Their names, and their values (rows, terms). The first of a column's labels is its base."""
    names: list[Hashable] = [INTERCEPT]
    columns = [np.ones((len(covariates[0].values), 1))]
    for name, labels, values in covariates:
        base = int(labels is not None and len(labels) > 1)
        names += [name] if labels is None else [f"{name}={label}" for label in labels[base:]]
        columns.append(values[:, base:])
    return names, np.hstack(columns)


def _standardiser(names: list[Hashable], design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The matrix that gives each term but the intercept a mean of 0 and a variance of 1."""
    means = np.average(design, axis=0, weights=weights)
    deviations = np.sqrt(np.average((design - means) ** 2, axis=0, weights=weights))
    means[0], deviations[0] = 0.0, 1.0
    deviations[deviations <= 1e-12 * np.abs(means)] = np.inf  # a constant, which is refused below
    matrix = np.diag(1 / deviations)
    matrix[0] -= means / deviations
    left_over = np.abs(np.diag(np.linalg.qr(design @ matrix, mode="r"))) / np.sqrt(len(design))
    if len(redundant := np.flatnonzero(np.append(left_over, 0.0)[: len(names)] < 1e-7)):
        raise InputError(
            f"The term {names[redundant[0]]!r} is constant, or follows from the terms before it, "
            "so it has no coefficient of its own. Leave it out."
        )
    return matrix


def _check_separation(names: list[Hashable], found: np.ndarray, information: np.ndarray) -> None:
    """Where a term separates groups, the likelihood rises without end and has no curvature."""
    curvatures, directions = np.linalg.eigh(information)
    errors = np.sqrt(directions**2 @ (1 / np.maximum(curvatures, 1e-12)))
    if max(errors.max(), np.abs(found).max()) > MOST_LOG_ODDS:
        sizes = np.maximum(errors, np.abs(found)).reshape(-1, len(names))[:, 1:]
        raise InputError(
            f"The covariate {names[1 + sizes.max(axis=0).argmax()]!r} separates the groups "
            "perfectly, or nearly so, and its coefficient has no finite estimate. Merge its rare "
            "labels, or leave it out."
        )


def regress(membership: Membership, covariates: Sequence[ExternalVariable]) -> pd.DataFrame:
    if not covariates:
        raise InputError("The covariates have no columns. Give at least one.")
    names, design = _terms(covariates)
    used = ~np.isnan(design).any(axis=1)
    membership.check_groups(used, " among the rows that have every covariate")
    if not used.all():
        warn(
            f"The regression leaves out {counted((~used).sum(), 'row')} with a gap in a covariate."
        )
    standardiser = _standardiser(names, design[used], membership.weights[used])
    likelihoods = log(membership.responsibilities / membership.model.weights)
    design = np.where(used[:, None], design, 0.0) @ standardiser
    # Weights of a mean of at least 1 keep the tolerances apart from the weights' scale.
    scale = 1 / min(membership.weights.mean(), 1.0)
    logit = Logit(design, likelihoods, membership.weights * used * scale)

    size = len(membership.model)
    start = np.zeros((size - 1, len(names)))
    start[:, 0] = np.log(membership.model.weights[1:] / membership.model.weights[0])
    options = {"method": "trust-exact", "jac": True, "hess": logit.information, "tol": 1e-7}
    found = minimize(logit.loss, start.ravel(), **options, options={"maxiter": 200}).x
    information = logit.information(found)
    _check_separation(names, found, information)

    in_units = np.kron(np.eye(size - 1), standardiser)
    to_influence = scale * np.linalg.solve(information, in_units.T)
    prior, posterior = logit.probabilities(found)
    errors = membership.standard_errors(
        logit.by_term(posterior - prior) @ to_influence,
        logit.changes(posterior) @ to_influence,
        np.zeros((size, len(found))),  # the intercepts take the place of the shares
    )
    coefficients = in_units @ found
    columns = {
        "component": np.repeat(np.arange(1, size), len(names)),
        "term": pd.Series(names * (size - 1), dtype=object),
        "coef": coefficients,
        "std_error": errors,
        "p_value": 2 * ndtr(-np.abs(coefficients / errors)),
    }
    return pd.DataFrame(columns)
