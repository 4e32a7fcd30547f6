"""Coverage of intervals, detection of odd rows, and what both cost. Prints Markdown tables.

MIXTREES_DATA=FOLDER python benchmarks/certainty.py [--quick] [PART ...]
"""

from __future__ import annotations

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import public_data
import statsmodels.api as sm
from measuring import best_time, chosen, environment, seconds, show
from r_peers import cpu_timed, in_r
from scipy.special import expit

import pgm_mixtrees as pm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import multiple_imputation as chains  # noqa: E402
import swapped_cells as swaps  # noqa: E402


def coverage(quick: bool) -> None:
    n_tables, n_copies = (40, 5) if quick else (1000, 20)
    ways = {
        "`impute(X, random_state=…)` of one model": chains.copies_from_one_model,
        "`bootstrap(model, X).impute(X)`": chains.copies_from_resamples,
    }
    lines = []
    for label, copies_of in ways.items():
        tables = (chains.with_gaps(seed) for seed in range(n_tables))
        ends = np.array(
            [chains.rubin(copies_of(X, n_copies, seed)) for seed, X in enumerate(tables)]
        )
        covered = (ends[:, 0] <= chains.LOG_ODDS_RATIO) & (ends[:, 1] >= chains.LOG_ODDS_RATIO)
        lines.append([label, f"{covered.mean():.1%}", f"{np.diff(ends).mean():.2f}"])
    show(f"Multiple imputation, {n_tables:,} tables", ["", "Coverage", "Mean width"], lines)


SLOPES = ["educ", "IQ", "exper"]
WAGE_DRAWS, WAGE_COPIES = 30, 4


def _wage_draw(wages: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """500 rows, and the same with gaps in two columns that depend on two others."""
    rng = np.random.default_rng(seed)
    full = wages.iloc[rng.integers(len(wages), size=500)].reset_index(drop=True)
    z = (full - full.mean()) / full.std()
    chances = {"educ": expit(-0.95 - 0.7 * z["lwage"]), "IQ": expit(-0.95 + 0.7 * z["exper"])}
    return full, full.assign(**{c: full[c].mask(rng.random(500) < p) for c, p in chances.items()})


def _wage_regression(table: pd.DataFrame) -> Any:
    return sm.OLS(table["lwage"], sm.add_constant(table.drop(columns="lwage").astype(float))).fit()


def slopes(quick: bool) -> None:
    wages = public_data.survey("wage2")
    fulls, tables = zip(*(_wage_draw(wages, seed) for seed in range(2 if quick else WAGE_DRAWS)))
    truth = _wage_regression(wages).params[SLOPES].to_numpy()
    # A draw's own slopes are unbiased, and to compare with them takes out most of the noise.
    without_gaps = np.array([_wage_regression(full).params[SLOPES] for full in fulls])

    def pooled(seed: int) -> pd.DataFrame:
        X, model = tables[seed], pm.TreeMixtureCV(random_state=seed).fit(tables[seed])
        resamples = pm.bootstrap(model, X, n_resamples=WAGE_COPIES, random_state=seed)
        return resamples.pool(X, _wage_regression)

    ours = cpu_timed(lambda: pd.concat(map(pooled, range(len(tables)))))
    results, lines = {"`bootstrap(TreeMixtureCV().fit(X), X)`": ours}, []
    stacked = pd.concat(X.assign(draw=seed) for seed, X in enumerate(tables))
    if (peer := in_r("mice", WAGE_COPIES, stacked)) is not None:
        results["mice"] = peer.set_index("term"), peer["seconds"][0]
    for label, (found, duration) in results.items():
        estimate, low, high = (
            np.column_stack([found.loc[term, name] for term in SLOPES])
            for name in ("estimate", "low", "high")
        )
        errors = pd.DataFrame(100 * (estimate - without_gaps) / truth)
        biases = [f"{bias:+.0f} ± {error:.0f}" for bias, error in zip(errors.mean(), errors.sem())]
        covered, mean = ((low <= truth) & (truth <= high)).mean(), errors.mean().abs().mean()
        lines.append(
            [label, *biases, f"{mean:.1f}", f"{covered:.0%}", seconds(duration / len(tables))]
        )
    header = ["Bias, %", *SLOPES, "Mean absolute", "Coverage", "CPU time"]
    show(f"Slopes in wage2, {len(tables)} draws", header, lines)


def intervals(quick: bool) -> None:
    n_tables, covered = 20 if quick else 200, []
    for seed in range(n_tables):
        X = chains.complete(np.random.default_rng(seed))
        resamples = pm.bootstrap(pm.ChowLiuTree().fit(X), X, random_state=seed)
        low, high = resamples.query("c", {"a": 1}).loc[1, ["low", "high"]]
        covered.append(low <= chains.STAY**2 + (1 - chains.STAY) ** 2 <= high)
    show(
        f"Intervals of a query, {n_tables} tables",
        ["", "Coverage"],
        [["P(c | a)", f"{np.mean(covered):.1%}"]],
    )


def outliers(quick: bool) -> None:
    smooth = {"numbers": "smooth"}
    models = {
        '`ChowLiuTree(numbers="smooth")`': pm.ChowLiuTree(**smooth),
        "`TreeClustering()`": pm.TreeClustering(random_state=0),
        '`TreeMixtureCV(numbers="smooth")`': pm.TreeMixtureCV(random_state=0, **smooth),
    }
    detectors = {
        "`IsolationForest()`": swaps.isolation_forest,
        "`LocalOutlierFactor()`": swaps.local_outlier_factor,
        **{label: partial(swaps.outliers, model) for label, model in models.items()},
    }
    ways = {"new rows": (swaps.area_on_new_rows, 3), "own rows": (swaps.area_on_own_rows, 10)}
    header, lines = ["AUC"], [[label] for label in detectors]
    for name in ["penguins"] if quick else ["penguins", "mpg"]:
        clean = public_data.mixed(name).dropna()
        for way, (area, n_seeds) in ways.items():
            header.append(f"{name}, {way}")
            for line, detector in zip(lines, detectors.values()):
                areas = [area(detector, clean, seed) for seed in range(1 if quick else n_seeds)]
                line.append(f"{np.mean(areas):.3f}")
    show("Swapped cells", header, lines)


def speed(quick: bool) -> None:
    (X, y), lines = public_data.table("german_credit"), []
    for model in pm.ChowLiuTree(), pm.TANClassifier():
        fit = best_time(partial(model.fit, X, y))
        duration = best_time(partial(pm.bootstrap, model, X, y, verbose=False))
        lines.append([f"`{model}`", seconds(duration), f"{duration / fit:.0f}"])
    show("200 resamples of german_credit", ["", "Time", "Over one fit"], lines)

    widths, y = (50, 200) if quick else (100, 400, 1600), np.arange(1000) % 2
    lines = [["`ChowLiuTree`"], ["`TANClassifier`"]]
    for width in widths:
        X = np.random.default_rng(0).integers(2, size=(1000, width))
        for line, model in zip(lines, (pm.ChowLiuTree().fit(X), pm.TANClassifier().fit(X, y))):
            line.append(seconds(best_time(partial(model.explain, X))))
    show("`explain` on 1,000 binary rows", ["Columns", *map(str, widths)], lines)


def posterior(quick: bool) -> None:
    lines = []
    for width in (20, 100) if quick else (20, 100, 500):
        steps = np.random.default_rng(0).choice(4, (10_000, width), p=[0.7, 0.1, 0.1, 0.1])
        X = steps.cumsum(axis=1) % 4  # a chain
        duration = best_time(partial(pm.edge_probabilities, X), budget=2)
        fit = best_time(partial(pm.ChowLiuStructure().fit, X))
        lines.append([width, seconds(duration), f"{duration / fit:.0f}"])
    header = ["Columns", "Time", "Over one fit"]
    show("`edge_probabilities` on 10,000 rows of 4 states", header, lines)


PARTS = {part.__name__: part for part in (coverage, slopes, intervals, posterior, outliers, speed)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts, quick = chosen(PARTS, __doc__)
    print(environment("scikit-learn"))
    for part in parts:
        part(quick)
