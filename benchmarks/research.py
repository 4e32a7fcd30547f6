"""Groups that can be published: the same again, equal to poLCA's, with honest errors.

MIXTREES_DATA=FOLDER python benchmarks/research.py [--quick] [PART ...]
"""

from __future__ import annotations

import sys
import warnings
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import public_data
from measuring import chosen, environment, seconds, show, timed
from r_peers import cpu_timed, in_r
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import pgm_mixtrees as pm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import surveys  # noqa: E402

# The items and the classes of each, and the log-likelihood of poLCA 1.6.
PUBLISHED = {
    "carcinoma": (7, 3, -293.705),
    "values": (4, 2, -504.468),
    "cheating": (4, 2, -440.027),
    "gss82": (4, 3, -2754.545),
    "election": (12, 3, -21311.55),
}


def repeats(quick: bool) -> None:
    penguins, iris = public_data.mixed("penguins"), load_iris()
    election = public_data.survey("election").iloc[:, :12]
    tables = {
        "penguins' measurements": (penguins.filter(regex="_(mm|g)$"), 3, penguins["species"]),
        "iris": (iris.data, 3, iris.target),
        "election": (election, 3, None),
        "election, as text": (election.map("answer {}".format, na_action="ignore"), 3, None),
        "bfi": (public_data.survey("bfi").iloc[:, :25], 4, None),
    }
    lines = []
    for name, (X, size, species) in tables.items():
        models = [pm.TreeClustering(size, random_state=seed) for seed in range(2 if quick else 5)]
        labels, durations = zip(*(cpu_timed(partial(model.fit_predict, X)) for model in models))
        between = np.mean([adjusted_rand_score(*pair) for pair in combinations(labels, 2)])
        right = [] if species is None else [adjusted_rand_score(species, one) for one in labels]
        own = np.mean([model.selection_.loc[size, "agreement"] for model in models])
        figures = f"{between:.2f}", f"{own:.2f}", f"{min(right):.2f}" if right else ""
        lines.append([f"{name}, {size} groups", *figures, seconds(np.median(durations))])
    header = ["Rand index", "Between seeds", "`agreement`", "With the species, worst", "CPU time"]
    show("Groups that come out again", header, lines)


def sizes(quick: bool) -> None:
    X = public_data.survey("bfi").iloc[: 300 if quick else None, :25]
    pm.TreeClustering(2, effort=0.1).fit(X[:200])  # compiled code is loaded
    (model, cpu), clock = timed(lambda: cpu_timed(lambda: pm.TreeClustering(random_state=0).fit(X)))
    agreement = model.selection_.loc[model.n_components_, "agreement"]
    line = ["bfi", model.n_components_, f"{agreement:.2f}", seconds(clock), seconds(cpu)]
    show("`TreeClustering()`", ["", "Groups", "`agreement`", "Time", "CPU time"], [line])


def classes(quick: bool) -> None:
    lines, n_seeds = [], 2 if quick else 20
    for name, (n_items, size, published) in PUBLISHED.items():
        X = public_data.survey(name).iloc[:, :n_items]
        models = [pm.LatentClasses(size, random_state=seed, n_jobs=1) for seed in range(n_seeds)]
        duration = np.median([cpu_timed(partial(model.fit, X))[1] for model in models])
        worst = min(model.selection_.loc[size, "log_likelihood"] for model in models)
        peer = in_r("poLCA", size, X)
        theirs = ["", ""] if peer is None else [f"{peer.iloc[0, 0]:.3f}", seconds(peer.iloc[0, 1])]
        lines.append([f"{name}, {size}", published, f"{worst:.3f}", seconds(duration), *theirs])
    header = ["Log-likelihood", "Known", f"Worst of {n_seeds} seeds", "CPU time", "poLCA"]
    show("`LatentClasses`", [*header, "CPU time"], lines)


def _estimates(kind: type, study: surveys.Study, n_resamples: int) -> list[np.ndarray]:
    """For the slopes, the means, the chances and the shares: (estimate, low, high) of each."""
    X, model = study.answers, kind(3, effort=0.1, random_state=0, n_jobs=1)
    counts = pd.crosstab(study.groups, model.fit_predict(X))
    order = linear_sum_assignment(counts, maximize=True)[1]  # the component of each true group

    def with_ends(frame: pd.DataFrame, name: str) -> np.ndarray:
        return frame[[name]].to_numpy() + frame[["std_error"]].to_numpy() * [0, -1.96, 1.96]

    slopes = with_ends(model.regress(X, study.covariates).query("term == 'x'"), "coef")
    # Against the base that the model took, so that the intervals are the ones that it gave.
    shift = surveys.SLOPES[np.argmin(order)]
    slopes = np.vstack([np.full(3, np.nan), slopes + shift])[order][1:]
    outcomes = model.outcomes(X, study.outcomes).groupby("state")
    found = [with_ends(outcomes.get_group(state), "estimate")[order] for state in ("mean", "yes")]
    if n_resamples:
        resamples = pm.bootstrap(model, X, n_resamples=n_resamples, random_state=0, n_jobs=1)
        shares = resamples.profiles().query("variable == 'component'")
        found.append(shares[["probability", "low", "high"]].to_numpy()[order])
    return [slopes, *found]


def inference(quick: bool) -> None:
    truths = {
        "`regress`, slopes": surveys.SLOPES[1:],
        "`outcomes`, means": surveys.MEANS,
        "`outcomes`, shares": surveys.CHANCES,
        "`profiles`, the groups' shares": surveys.true_shares(),
    }
    designs = (pm.LatentClasses, surveys.study, 150, 39), (pm.TreeClustering, surveys.rated, 80, 0)
    lines = []
    for kind, make, n_surveys, n_resamples in designs:
        studies = (make(1000, seed) for seed in range(5 if quick else n_surveys))
        results = zip(*(_estimates(kind, study, n_resamples) for study in studies))
        for (label, truth), result in zip(truths.items(), results):
            estimate, low, high = np.moveaxis(result, 2, 0)
            bias = np.abs(np.nanmean(estimate, axis=0) / truth - 1).max()
            covered = ((low <= truth) & (truth <= high))[~np.isnan(estimate)].mean()
            lines.append(
                [f"`{kind.__name__}`: {label}", len(result), f"{bias:.1%}", f"{covered:.1%}"]
            )
    show("Inference", ["", "Surveys", "Largest bias", "Coverage of 95% intervals"], lines)


def level(quick: bool) -> None:
    p_values = []
    for seed in range(5 if quick else 100):
        study = surveys.study(400, seed)
        X = study.answers[study.groups < 2].iloc[:, :5]
        model = pm.LatentClasses(3, effort=0.1, random_state=seed, n_jobs=1).fit(X)
        p_values.append(model.lr_test(X, 9, random_state=seed))
    rejected = [f"{np.mean(np.array(p_values) <= level):.0%}" for level in (0.1, 0.2, 0.5)]
    show(
        f"`lr_test` of a third group, in {len(p_values)} surveys of two",
        ["Level", "10%", "20%", "50%"],
        [["Rejected", *rejected]],
    )


PARTS = {part.__name__: part for part in (repeats, sizes, classes, inference, level)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts, quick = chosen(PARTS, __doc__)
    print(environment())
    for part in parts:
        part(quick)
