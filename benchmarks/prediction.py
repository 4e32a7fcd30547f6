"""Predicting a class or a number on business tables, and what columns of noise do to that."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import public_data
from measuring import in_fresh_process, megabytes, seconds, show
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
)

import pgm_mixtrees as pm

CLASSES = {
    "german_credit": "class",
    "heart_cleveland": "class",
    "mlc_churn": "churn",
    "wa_churn": "churn",
    "attrition": "Attrition",
    "loans": "homeownership",
    "taxis": "payment",
}
NUMBERS = {"ames": "Sale_Price", "hotel": "avg_price_per_room", "attrition": "MonthlyIncome"}
SEEDED = {"random_state": 0, "verbose": False}


class Split(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series


def split(name: str, target: str) -> Split:
    if target == "class":
        X, y = public_data.table(name)
        rows = X.assign(**{target: y})
    else:
        rows = public_data.whole_table(name)
    rows = rows.drop(columns=["tip", "total"] * (name == "taxis"))  # they give the payment away
    rows = rows.dropna(subset=target).sample(frac=1, random_state=0)
    cut = int(0.7 * len(rows))
    train, test = rows.iloc[:cut].iloc[:3000], rows.iloc[cut:].iloc[:2000]
    return Split(train.drop(columns=target), train[target], test.drop(columns=target), test[target])


def _for_peers(X: pd.DataFrame) -> pd.DataFrame:
    """Dates as seconds, and text as categories."""
    dates = {name: X[name].dt.as_unit("s").astype("int64") for name in X.select_dtypes("datetime")}
    X = X.assign(**dates)
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))


def _linear(model: Any) -> Any:
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    labels = OneHotEncoder(handle_unknown="ignore", min_frequency=5, sparse_output=False)
    columns = (numbers, make_column_selector(dtype_include="number"))
    coder = make_column_transformer(columns, remainder=labels)
    return make_pipeline(FunctionTransformer(_for_peers), coder, model)


def _too_many_labels(X: pd.DataFrame) -> list[str]:
    return [name for name in X.select_dtypes("category") if X[name].nunique() > 255]


def _boosting(model: Any) -> Any:
    coder = make_column_transformer((TargetEncoder(), _too_many_labels), remainder="passthrough")
    frames = coder.set_output(transform="pandas") if hasattr(model, "predict_proba") else None
    return make_pipeline(FunctionTransformer(_for_peers), frames, model)


def _regularised_boosting() -> Any:
    model = HistGradientBoostingClassifier(learning_rate=0.05, early_stopping=True, random_state=0)
    return _boosting(model)


JOINT: dict[str, Callable[[], Any]] = {
    "Naive Bayes": pm.NaiveBayesClassifier,
    "TAN": pm.TANClassifier,
    "SPODE": pm.SPODEClassifier,
    "AODE": pm.AODEClassifier,
    "Multinet": pm.MultinetClassifier,
    "Mixture classifier": partial(pm.TreeMixtureClassifier, **SEEDED),
}
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "The base rate": DummyClassifier,
    "TAN": pm.TANClassifier,
    'TAN, `numbers="smooth"`': partial(pm.TANClassifier, numbers="smooth"),
    "TAN, conditional": partial(pm.TANClassifier, objective="conditional"),
    "Mixture classifier": JOINT["Mixture classifier"],
    "Mixture classifier, conditional": partial(
        JOINT["Mixture classifier"], objective="conditional"
    ),
    "Logistic regression": lambda: _linear(LogisticRegression(C=0.1, max_iter=1000)),
    "Gradient boosting": _regularised_boosting,
}
REGRESSORS: dict[str, Callable[[], Any]] = {
    "`TreeMixtureRegressor()`": partial(pm.TreeMixtureRegressor, **SEEDED),
    "Ridge regression": lambda: _linear(RidgeCV(np.logspace(-2, 3, 11))),
    "Gradient boosting": lambda: _boosting(HistGradientBoostingRegressor(random_state=0)),
}


def log_loss(model: Any, X: pd.DataFrame, y: pd.Series) -> float:
    right = (model.predict_proba(X) * (model.classes_ == y.to_numpy()[:, None])).sum(axis=1)
    return float(-np.log(np.maximum(right, 1e-15)).mean())


def _fit(make: Callable[[], Any], data: Split) -> tuple[Any, float]:
    start = time.process_time()
    return make().fit(data.X, data.y), time.process_time() - start


def classifying(method: str, name: str) -> dict[str, float]:
    data = split(name, CLASSES[name])
    model, duration = _fit(CLASSIFIERS[method], data)
    return {"log loss": log_loss(model, data.X_test, data.y_test), "CPU time": duration}


def regressing(method: str, name: str) -> dict[str, float]:
    data = split(name, NUMBERS[name])
    (model, duration), truth = _fit(REGRESSORS[method], data), data.y_test
    squares = [np.mean((truth - one) ** 2) for one in (model.predict(data.X_test), data.y.mean())]
    found = {"error": np.sqrt(squares[0] / squares[1])}
    if hasattr(model, "predict_quantiles"):
        ends = model.predict_quantiles(data.X_test, [0.05, 0.95]).T
        found["held by 5–95%"] = truth.between(*ends).mean()
    return found | {"CPU time": duration}


def _all_tables(job: Callable, method: str, names: list[str]) -> list[dict[str, float]]:
    warnings.simplefilter("ignore")
    X = public_data.mixed("penguins").dropna(subset="body_mass_g")
    if method.startswith(("TAN", "Mixture", "`Tree")):  # compiled code is loaded
        pm.TreeMixtureRegressor(effort=0.02).fit(X.drop(columns="body_mass_g"), X["body_mass_g"])
        pm.TANClassifier().fit(X.drop(columns="species"), X["species"])
    return [job(method, name) for name in names]


def _compare(title: str, job: Callable, methods: dict, tables: dict, quick: bool) -> None:
    names, lines = list(tables)[-1 if quick else 0 :], []
    for method in methods:
        results, peak = in_fresh_process(_all_tables, job, method, names)
        table = pd.DataFrame(results)
        costs = [seconds(table.pop("CPU time").mean()), megabytes(peak)]
        for place, (measure, values) in enumerate(table.items()):
            cells = [f"{value:.3f}" for value in (*values, values.mean())]
            lines.append([measure, *cells, "", ""] if place else [method, *cells, *costs])
    show(title, ["", *names, "Mean", "CPU time", "Peak memory"], lines)


run_classes = partial(_compare, "Classes of business tables", classifying, CLASSIFIERS, CLASSES)
run_numbers = partial(_compare, "Numbers of business tables", regressing, REGRESSORS, NUMBERS)


def _ten_columns(n_rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    numbers = {f"noise_{j}": rng.normal(size=n_rows) for j in range(5)}
    return numbers | {f"noise_{j}": rng.choice(list("abcde"), n_rows) for j in range(5, 10)}


def _many_labels(n_rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {"noise": rng.choice([f"label {j}" for j in range(500)], n_rows)}


NOISES = {"As it is": lambda *_: {}, "Ten columns": _ten_columns, "500 labels": _many_labels}


def with_noise(data: Split, noise: str) -> Split:
    rng = np.random.default_rng(0)
    X, X_test = (rows.assign(**NOISES[noise](len(rows), rng)) for rows in (data.X, data.X_test))
    return data._replace(X=X, X_test=X_test)


def run_noise(quick: bool) -> None:
    warnings.simplefilter("ignore")
    tables, lines = [split(*pair) for pair in list(CLASSES.items())[: 2 if quick else None]], []
    for method, make in JOINT.items():
        lines.append([method])
        for noise in NOISES:
            noisy = [with_noise(data, noise) for data in tables]
            losses = [log_loss(_fit(make, data)[0], data.X_test, data.y_test) for data in noisy]
            lines[-1].append(f"{np.mean(losses):.3f}")
    show("Columns of noise", ["Mean log loss", *NOISES], lines)
