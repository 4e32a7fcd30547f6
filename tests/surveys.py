"""A survey whose groups have a known cause and known effects. The benchmarks use it too."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

SLOPES = np.array([0.0, 1.0, -1.0])  # of each group's log odds on the covariate
INTERCEPTS = np.array([0.0, -0.6, -1.2])
MEANS = np.array([1.0, 2.0, 3.0])  # of the numeric outcome, which is skewed
CHANCES = np.array([0.2, 0.5, 0.8])  # of the other outcome's "yes"
SAYS_YES = np.array([[0.8] * 8, [0.2] * 8, [0.8] * 4 + [0.2] * 4])  # the entropy is about 0.7


class Study(NamedTuple):
    answers: pd.DataFrame
    covariates: pd.DataFrame
    outcomes: pd.DataFrame
    groups: np.ndarray


def _chances(x):
    return softmax(INTERCEPTS + SLOPES * x[:, None], axis=1)


def true_shares():
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    return weights @ _chances(points) / weights.sum()


def study(n_rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    groups = rng.multinomial(1, _chances(x)).argmax(axis=1)
    answers = np.where(rng.random((n_rows, 8)) < SAYS_YES[groups], "y", "n")
    outcomes = {
        "spend": MEANS[groups] + rng.exponential(size=n_rows) - 1,
        "left": np.where(rng.random(n_rows) < CHANCES[groups], "yes", "no"),
    }
    tables = pd.DataFrame(answers, columns=list("abcdefgh")), {"x": x}, outcomes
    return Study(*map(pd.DataFrame, tables), groups)


def rated(n_rows, seed):
    """The same study on a scale of five points, with gaps and two items that overlap."""
    found, rng = study(n_rows, seed), np.random.default_rng([seed, 1])
    noise = rng.normal(size=(n_rows, 8))
    noise[:, 1] = 0.7 * noise[:, 0] + np.sqrt(1 - 0.7**2) * noise[:, 1]
    leanings = 2.3 * (SAYS_YES[found.groups] - 0.5)
    answers = pd.DataFrame(1 + np.searchsorted([-1.3, -0.45, 0.45, 1.3], leanings + noise))
    return found._replace(answers=answers.mask(rng.random(answers.shape) < 0.05))
