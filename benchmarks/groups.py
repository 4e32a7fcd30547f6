"""Finding and counting the true groups of simulated surveys, beside StepMix."""

from __future__ import annotations

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import public_data
from measuring import installed, seconds, show
from r_peers import cpu_timed
from sklearn.metrics import adjusted_rand_score

import pgm_mixtrees as pm

SHARES = [0.5, 0.3, 0.2]
STAY = 0.8
CHOOSING_SEEDS = 2  # those with which all sizes are fitted, and not only the true one


class Survey(NamedTuple):
    answers: pd.DataFrame
    groups: np.ndarray
    orders: list[np.ndarray] | None = None  # of the columns in each group's chain


def yes_no(n_rows: int, rng: np.random.Generator) -> Survey:
    groups = rng.choice(3, n_rows, p=SHARES)
    chances = np.array([[0.85] * 8, [0.15] * 8, [0.85] * 4 + [0.15] * 4])
    return Survey(
        pd.DataFrame(np.where(rng.random((n_rows, 8)) < chances[groups], "y", "n")), groups
    )


def likert(n_rows: int, rng: np.random.Generator) -> Survey:
    groups = rng.choice(3, n_rows, p=SHARES)
    means = np.repeat([[0.8, 0, -0.8], [-0.8, 0.8, 0], [0, -0.8, 0.8]], 4, axis=1)
    noise = rng.normal(size=(n_rows, 12))
    noise[:, 1::4] = 0.7 * noise[:, ::4] + np.sqrt(1 - 0.7**2) * noise[:, 1::4]
    answers = 1 + np.searchsorted([-1.3, -0.45, 0.45, 1.3], means[groups] + noise)
    return Survey(pd.DataFrame(answers).mask(rng.random(answers.shape) < 0.08), groups)


def chains(n_groups: int, n_rows: int, rng: np.random.Generator) -> Survey:
    groups, answers = rng.integers(n_groups, size=n_rows), np.zeros((n_rows, 8), int)
    moves = (rng.random(answers.shape) > STAY) * rng.integers(1, 3, answers.shape)
    walks = (rng.integers(3, size=(n_rows, 1)) + moves.cumsum(axis=1)) % 3
    orders = [rng.permutation(8) for _ in range(n_groups)]
    for group, order in enumerate(orders):
        answers[np.ix_(groups == group, order)] = walks[groups == group]
    return Survey(pd.DataFrame(answers), groups, orders)


SURVEYS = {
    "Yes/no, 1,000": partial(yes_no, 1000),
    "Likert, 600": partial(likert, 600),
    "Likert, 2,000": partial(likert, 2000),
    "Two chains, 2,000": partial(chains, 2, 2000),
    "One chain, 2,000": partial(chains, 1, 2000),
}


def score_from_the_truth(survey: Survey) -> float:
    """The training score of EM that starts from the true chains."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    step, trees = np.where(np.eye(3), STAY, (1 - STAY) / 2), []
    for order in map(np.ndarray.tolist, survey.orders):
        trees.append(DiscreteBayesianNetwork(list(zip(order, order[1:]))))
        trees[-1].add_cpds(TabularCPD(order[0], 3, np.full((3, 1), 1 / 3)))
        trees[-1].add_cpds(*(TabularCPD(v, 3, step, [u], [3]) for u, v in zip(order, order[1:])))
    start = pm.TreeMixture.from_trees(trees)
    return pm.TreeMixture(len(trees), init=start).fit(survey.answers).score(survey.answers)


class Found(NamedTuple):
    picked: float  # NaN if the size was given
    index: float  # adjusted Rand, at the true number of groups
    duration: float  # of choosing among 1 to 8
    shortfall: float = np.nan  # in training score, behind EM from the truth


def ours(survey: Survey, seed: int) -> Found:
    X, size = survey.answers, survey.groups.max() + 1
    model = pm.TreeClustering(size, random_state=seed).fit(X)
    found = Found(np.nan, adjusted_rand_score(survey.groups, model.labels_), np.nan)
    if seed < CHOOSING_SEEDS:
        chosen, duration = cpu_timed(lambda: pm.TreeClustering(random_state=seed).fit(X))
        found = found._replace(picked=chosen.n_components_, duration=duration)
    if survey.orders is None:
        return found
    return found._replace(shortfall=score_from_the_truth(survey) - model.score(X))


def stepmix(survey: Survey, seed: int) -> Found:
    X = survey.answers.apply(lambda column: pd.Series(pd.factorize(column, sort=True)[0]))
    X, kind = X.where(X >= 0), "categorical_nan" if (X < 0).any(axis=None) else "categorical"
    make = partial(installed("stepmix.stepmix").StepMix, measurement=kind, n_init=3, progress_bar=0)
    models, duration = cpu_timed(lambda: [make(k, random_state=seed).fit(X) for k in range(1, 9)])
    index = adjusted_rand_score(survey.groups, models[survey.groups.max()].predict(X))
    return Found(1 + int(np.argmin([model.bic(X) for model in models])), index, duration)


def _line(name: str, method: str, results: list[Found], size: int) -> list[str]:
    picked, index, duration, shortfall = np.array(results).T
    close = "" if np.isnan(shortfall).all() else f"{(shortfall <= 0.01).sum()} of {len(results)}"
    right = f"{(picked == size).sum()} of {np.isfinite(picked).sum()}"
    rand = f"{index.mean():.2f}" if size > 1 else ""
    return [f"{name}: {method}", right, rand, close, seconds(np.nanmean(duration))]


def run(quick: bool) -> None:
    warnings.simplefilter("ignore")
    methods = {"`TreeClustering()`": (ours, 10)}
    if installed("stepmix"):
        methods["StepMix"] = (stepmix, CHOOSING_SEEDS)
    else:
        print("Skipped StepMix: it is not installed.\n")
    X, party = public_data.table("vote")
    vote, lines = Survey(X, pd.factorize(party)[0]), []
    ours(likert(100, np.random.default_rng(0)), CHOOSING_SEEDS)  # compiled code is loaded
    for name, make in (SURVEYS | {"vote, against party": lambda rng: vote}).items():
        for method, (find, n_seeds) in methods.items():
            surveys = [make(np.random.default_rng(seed)) for seed in range(1 if quick else n_seeds)]
            results = [find(survey, seed) for seed, survey in enumerate(surveys)]
            lines.append(_line(name, method, results, surveys[0].groups.max() + 1))
    header = ["", "Picks the true number", "Rand index", "Reaches the optimum", "Time for 1 to 8"]
    show("Groups", header, lines)
