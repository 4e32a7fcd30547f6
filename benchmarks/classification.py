"""Classifiers and their peers on the same folds, and digit recognition."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import public_data
from joblib import Parallel, delayed
from measuring import installed, show
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import CategoricalNB

import pgm_mixtrees as pm

SETS = "splice mushroom nursery car vote kr_vs_kp letter german_credit heart_cleveland adult"
MANY_ROWS = 2000  # past which the mixtures get only the first two folds
MEASURES = ("Error", "%", 2), ("Log loss", "Nats", 3), ("Time for a fold", "CPU seconds", 2)

# Each method takes (training rows, their classes, test rows), and gives P(class) by label.
Method = Callable[[pd.DataFrame, pd.Series, pd.DataFrame], pd.DataFrame]


def _plain(make: Any, X: pd.DataFrame, y: pd.Series, test: pd.DataFrame) -> pd.DataFrame:
    model = make().fit(X, y)
    return pd.DataFrame(model.predict_proba(test), columns=model.classes_)


def _coded(X: pd.DataFrame, y: pd.Series, test: pd.DataFrame) -> list[pd.DataFrame]:
    """Our bins and labels as codes, for the peers that take nothing else. 0 is a missing cell."""
    model = pm.NaiveBayesClassifier().fit(X, y)
    edges, states = model.bin_edges_, model.state_names_

    def codes(column: pd.Series) -> np.ndarray:
        if column.name in edges:
            return pd.cut(column, edges[column.name]).cat.codes.to_numpy() + 1
        return pd.Index(states[column.name]).get_indexer(column) + 1

    return [frame.apply(codes) for frame in (X, test)]


def _categorical_nb(X: pd.DataFrame, y: pd.Series, test: pd.DataFrame) -> pd.DataFrame:
    X, test = _coded(X, y, test)
    return _plain(partial(CategoricalNB, min_categories=X.max().to_numpy() + 2), X, y, test)


def _agrum_tan(X: pd.DataFrame, y: pd.Series, test: pd.DataFrame) -> pd.DataFrame:
    """Scored from its tables, since its own `predict_proba` is slow and shifts the threshold."""
    X, test = ("v" + frame.astype(str) for frame in _coded(X, y, test))
    X.columns = test.columns = [f"x{j}" for j in range(X.shape[1])]
    X = X.loc[:, X.nunique() > 1]
    test = test[X.columns].where(test.isin(X.to_dict("list")), X.mode().iloc[0], axis=1)
    codes, classes = pd.factorize(y)
    options = {"learningMethod": "TAN", "prior": "Smoothing", "priorWeight": 0.5}
    network = installed("pyagrum.skbn").createBNClassifier(**options).fit(X, codes).bn_
    index = {n: pd.Index(network[n].labels()).get_indexer(test[n])[:, None] for n in test}
    index["y"] = np.arange(len(classes))
    tables = map(network.cpt, index)
    logs = sum(np.log(t.toarray()[tuple(index[n] for n in t.names[::-1])]) for t in tables)
    return pd.DataFrame(softmax(logs, axis=1), columns=classes)


def _boosting(X: pd.DataFrame, y: pd.Series, test: pd.DataFrame, **options: Any) -> pd.DataFrame:
    text = dict.fromkeys(X.select_dtypes(exclude="number"), "category")
    make = partial(HistGradientBoostingClassifier, early_stopping=False, random_state=0, **options)
    return _plain(make, X.astype(text), y, test.astype(text))


def _methods() -> dict[str, Method | None]:
    seeded = {"random_state": 0, "verbose": False}
    ours = {
        "Naive Bayes": pm.NaiveBayesClassifier,
        "TAN": pm.TANClassifier,
        "SPODE": pm.SPODEClassifier,
        "AODE": pm.AODEClassifier,
        "Multinet": partial(pm.MultinetClassifier, **seeded),
        "Mixture classifier": partial(pm.TreeMixtureClassifier, **seeded),
    }
    for name in "Naive Bayes", "TAN", "Mixture classifier":
        ours[f"{name}, conditional"] = partial(ours[name], objective="conditional")
    return {name: partial(_plain, make) for name, make in ours.items()} | {
        "`CategoricalNB`": _categorical_nb,
        "pyAgrum's TAN": _agrum_tan if installed("pyagrum.skbn") else None,
        "Gradient boosting": _boosting,
        "Boosting, `l2_regularization=1`": partial(_boosting, l2_regularization=1),
    }


def _fold(method: Method, X: pd.DataFrame, y: pd.Series, train: Any, test: Any) -> list[float]:
    """The error in percent, the log loss, and the seconds of CPU."""
    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # unseen labels and binned whole numbers are expected
        found = method(X.iloc[train], y.iloc[train], X.iloc[test])
    right = found.columns.to_numpy() == y.iloc[test].to_numpy()[:, None]
    wrong = ~right[np.arange(len(test)), found.to_numpy().argmax(axis=1)]
    loss = -np.log(np.maximum((found.to_numpy() * right).sum(axis=1), 1e-15))
    return [100 * wrong.mean(), loss.mean(), time.process_time() - start]


def _cells(values: list[float], digits: int, n_tables: int) -> list[str]:
    if not values:
        return ["not installed"] * (n_tables + 1)
    return [f"{value:.{digits}f}" for value in (*values, np.mean(values))]


def run(quick: bool) -> None:
    names, methods = ["car", "vote", "heart_cleveland"] if quick else SETS.split(), _methods()
    found: dict[str, list[np.ndarray]] = {label: [] for label in methods}
    splitter = RepeatedStratifiedKFold(n_splits=2, n_repeats=1 if quick else 5, random_state=0)
    for name in names:
        X, y = public_data.table(name)
        for label, method in methods.items():
            if method:
                is_slow = label.startswith("Mixture") and len(X) > MANY_ROWS
                splits = islice(splitter.split(X, y), 2 if is_slow else None)
                folds = (delayed(_fold)(method, X, y, *fold) for fold in splits)
                found[label].append(np.mean(Parallel(-1)(folds), axis=0))
    for j, (title, unit, digits) in enumerate(MEASURES):
        lines = [
            [label, *_cells([means[j] for means in by_table], digits, len(names))]
            for label, by_table in found.items()
        ]
        show(title, [unit, *names, "Mean"], lines)


def run_digits(quick: bool) -> None:
    names = ["optdigits_orig"] if quick else ["mnist", "optdigits_orig"]
    models = {
        "`MultinetClassifier(1)`": pm.MultinetClassifier(1),
        "`MultinetClassifier(1, shrinkage=10)`": pm.MultinetClassifier(1, shrinkage=10),
        "`MultinetClassifier(8)`": pm.MultinetClassifier(8),
    }
    lines = [[label] for label in models]
    for name in names:
        images, labels, train = public_data.digits(name)
        features = pm.DigitFeatures().fit_transform(images)
        for line, model in zip(lines, models.values()):
            model.set_params(random_state=0, verbose=False, handle_unknown="ignore")
            model.fit(features[train], labels[train])
            line.append(f"{100 * model.score(features[~train], labels[~train]):.2f}%")
    show("Digits", ["Test accuracy", *names], lines)
