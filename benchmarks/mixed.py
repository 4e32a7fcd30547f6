"""Tables with numbers: filling gaps, making synthetic rows, and predicting a number."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import public_data
from measuring import in_fresh_process, megabytes, seconds, show, timed
from sklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import pgm_mixtrees as pm

TARGETS = {
    "penguins": "body_mass_g",
    "mpg": "mpg",
    "titanic": "age",
    "abalone": "rings",
    "wine_white": "alcohol",
    "california": "median_house_value",
    "diamonds": "price",
}
Sampler = Callable[[int, int], pd.DataFrame]  # of a number of rows and a seed


def split(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = public_data.mixed(name).dropna().sample(frac=1, random_state=0)
    cut = int(0.7 * len(rows))
    return rows.iloc[:cut].iloc[:10_000], rows.iloc[cut:].iloc[:2000]


def _numeric(frame: pd.DataFrame) -> list[str]:
    return list(frame.select_dtypes("number"))


def _categories(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype({name: "category" for name in frame if name not in _numeric(frame)})


def _relative_error(found: pd.Series, truth: pd.Series, mean: float) -> float:
    return float(np.sqrt(((found - truth) ** 2).mean() / ((mean - truth) ** 2).mean()))


def _with_sklearn(imputer: object, train: pd.DataFrame, holed: pd.DataFrame) -> pd.DataFrame:
    """Numbers are standardised, and labels one-hot. It sees the test rows' other cells too."""
    both, numeric = pd.concat([train, holed]), _numeric(train)
    mean, deviation = train[numeric].mean(), train[numeric].std()
    labels = [name for name in train if name not in numeric]
    one_hot = [pd.get_dummies(both[n], dtype=float).mask(both[n].isna(), axis=0) for n in labels]
    coded = np.hstack([(both[numeric] - mean) / deviation, *one_hot])
    filled = imputer.fit_transform(coded)[len(train) :, : len(numeric)]
    return pd.DataFrame(filled, holed.index, numeric) * deviation + mean


def _forest_imputer() -> IterativeImputer:
    return IterativeImputer(ExtraTreesRegressor(30, random_state=0, n_jobs=-1), random_state=0)


def _hidden_trees(train: pd.DataFrame) -> pm.HiddenTree:
    return pm.HiddenTree(n_ensemble=4, random_state=0).fit(train)


IMPUTERS = {
    "`TreeImputer()`": lambda a, b: pm.TreeImputer(random_state=0).fit(a).transform(b),
    "`HiddenTree(n_ensemble=4)`": lambda a, b: _hidden_trees(a).impute(b),
    "`KNNImputer()`": partial(_with_sklearn, KNNImputer()),
    "`IterativeImputer()`": partial(_with_sklearn, IterativeImputer(random_state=0)),
    "The same with 30 extra trees": partial(_with_sklearn, _forest_imputer()),
}


def filling(method: str, name: str) -> dict[str, float]:
    train, test = split(name)
    hidden = pd.DataFrame(np.random.default_rng(0).random(test.shape) < 0.2, test.index, list(test))
    filled, duration = timed(lambda: IMPUTERS[method](train, test.mask(hidden)))
    errors = [
        _relative_error(filled[c][hidden[c]], test[c][hidden[c]], train[c].mean())
        for c in _numeric(test)
    ]
    return {"error": float(np.mean(errors)), "time": duration}


def _pool(train: pd.DataFrame) -> Sampler:
    model = pm.TreeMixtureCV(random_state=0).fit(train)
    return lambda n_rows, seed: model.sample(n_rows, random_state=seed)


def _hidden_pool(train: pd.DataFrame) -> Sampler:
    model = _hidden_trees(train)
    return lambda n_rows, seed: model.sample(n_rows, random_state=seed)


def _sequential_cart(train: pd.DataFrame) -> Sampler:
    """Each column from a tree on those before it, with a donor from the leaf, as synthpop does."""
    coded = _categories(train).apply(lambda c: c.cat.codes if c.dtype == "category" else c)
    coded, trees = np.column_stack([np.zeros(len(train)), coded]), []
    for j, name in enumerate(train, 1):
        kind = DecisionTreeRegressor if name in _numeric(train) else DecisionTreeClassifier
        trees.append(kind(min_samples_leaf=5, random_state=0).fit(coded[:, :j], coded[:, j]))

    def sample(n_rows: int, seed: int) -> pd.DataFrame:
        rng, drawn, columns = np.random.default_rng(seed), np.zeros((n_rows, 1)), {}
        for j, (name, tree) in enumerate(zip(train, trees), 1):
            leaves = pd.Series(range(len(train))).groupby(tree.apply(coded[:, :j])).indices
            donors = [rng.choice(leaves[leaf]) for leaf in tree.apply(drawn)]
            drawn, columns[name] = np.c_[drawn, coded[donors, j]], train[name].array[donors]
        return pd.DataFrame(columns)

    return sample


SAMPLERS = {
    "`TreeMixtureCV()`": _pool,
    "`HiddenTree(n_ensemble=4)`": _hidden_pool,
    "Sequential CART with donors": _sequential_cart,
}


def _copies(rows: pd.DataFrame, train: pd.DataFrame) -> float:
    return len(rows.merge(train.drop_duplicates())) / len(rows)


def sampling(method: str, name: str) -> dict[str, float]:
    train, test = split(name)
    sample, duration = timed(lambda: SAMPLERS[method](train))
    drawn, is_drawn = [sample(len(test), seed) for seed in range(3)], np.repeat([0, 1], len(test))
    judge = HistGradientBoostingClassifier(random_state=0)
    areas = [
        cross_val_score(
            judge, _categories(pd.concat([test, rows])), is_drawn, cv=3, scoring="roc_auc"
        )
        for rows in drawn
    ]
    return {
        "AUC": float(np.mean(areas)),
        "copies of training rows": _copies(pd.concat(drawn), train),
        "copies among the test rows": _copies(test, train),
        "time": duration,
    }


REGRESSORS = {
    "`TreeMixtureRegressor()`": pm.TreeMixtureRegressor(random_state=0),
    "`HistGradientBoostingRegressor()`": HistGradientBoostingRegressor(random_state=0),
}


def predicting(method: str, name: str) -> dict[str, float]:
    (train, test), target = split(name), TARGETS[name]
    X = _categories(pd.concat([train, test]).drop(columns=target))
    known, asked, truth = X.iloc[: len(train)], X.iloc[len(train) :], test[target]
    model, duration = timed(lambda: REGRESSORS[method].fit(known, train[target]))
    found = {"error": _relative_error(model.predict(asked), truth, train[target].mean())}
    if hasattr(model, "predict_quantiles"):
        found["held by 5–95%"] = truth.between(
            *model.predict_quantiles(asked, [0.05, 0.95]).T
        ).mean()
    return found | {"time": duration}


def _all_tables(job: Callable, method: str, names: list[str]) -> list[dict[str, float]]:
    warnings.simplefilter("ignore")
    job(method, "penguins")  # compiled code is loaded
    return [job(method, name) for name in names]


def _compare(title: str, job: Callable, methods: dict, quick: bool) -> None:
    names, lines = list(TARGETS)[: 2 if quick else None], []
    for method in methods:
        results, peak = in_fresh_process(_all_tables, job, method, names)
        for place, (measure, values) in enumerate(pd.DataFrame(results).items()):
            text = seconds if measure == "time" else "{:.3f}".format
            label = measure if place else f"{method}: {measure}"
            label += f" (peak memory {megabytes(peak)})" * (measure == "time")
            lines.append([label, *map(text, values), text(values.mean())])
    show(title, ["", *names, "Mean"], lines)


run_filling = partial(_compare, "Filling gaps in numbers", filling, IMPUTERS)
run_sampling = partial(_compare, "Synthetic rows", sampling, SAMPLERS)
run_predicting = partial(_compare, "Predicting a number", predicting, REGRESSORS)
