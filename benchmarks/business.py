"""Tables with dozens of columns, many labels, zeros and formulas: questions, fills and costs."""

from __future__ import annotations

import copy
import dataclasses
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import public_data
from measuring import in_fresh_process, megabytes, seconds, show, timed
from scipy.stats import binom
from sklearn.ensemble import HistGradientBoostingRegressor

import pgm_mixtrees as pm

ASKED = ["adult", "hotel", "wa_churn", "taxis", "diamonds", "california"]
FILLED = ["ames", "attrition", "hotel", "mlc_churn"]
BUSINESS = ["ames", "attrition", "hotel", "loans", "mlc_churn", "wa_churn", "taxis"]
MODELS = {
    "`TreeMixtureCV()`": partial(pm.TreeMixtureCV, random_state=0, verbose=False),
    "One smooth tree": partial(pm.ChowLiuTree, numbers="smooth"),
}
FITTED_ROWS, N_QUESTIONS, LEAST_ROWS, DRAWN_ROWS = 2000, 600, 30, 400_000


def business_split(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = public_data.whole_table(name).drop(columns="emp_title", errors="ignore")
    rows = rows.sample(frac=1, random_state=0)
    cut = int(0.7 * len(rows))
    return rows.iloc[:cut].iloc[:3000], rows.iloc[cut:].iloc[:2000]


def _measurements(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.select_dtypes("number") if rows[name].nunique() > 20]


def _in_fifths(rows: pd.DataFrame, fitted: pd.DataFrame) -> np.ndarray:
    """(columns, rows): the position of each label, or of a measurement's fifth of `fitted`."""
    measured = _measurements(fitted)
    return np.array(
        [
            np.searchsorted(fitted[name].quantile([0.2, 0.4, 0.6, 0.8]), rows[name])
            if name in measured
            else pd.Index(fitted[name].unique()).get_indexer(rows[name])
            for name in fitted
        ],
        np.int16,
    )


class Question(NamedTuple):
    columns: np.ndarray  # that of the event, and then those of the conditions
    values: np.ndarray

    def count(self, cells: np.ndarray) -> tuple[int, int]:
        """The rows that meet the event and the conditions, and those that meet the conditions."""
        meets = cells[self.columns] == self.values[:, None]
        given = meets[1:].all(axis=0)
        return np.count_nonzero(given & meets[0]), np.count_nonzero(given)


def _questions(cells: np.ndarray, rng: np.random.Generator) -> list[Question]:
    found: list[Question] = []
    while len(found) < N_QUESTIONS:
        columns = rng.choice(len(cells), rng.integers(2, 5), replace=False)
        question = Question(
            columns, cells[columns, rng.integers(cells.shape[1], size=len(columns))]
        )
        if question.count(cells)[1] >= LEAST_ROWS:
            found.append(question)
    return found


def question_split(name: str, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = public_data.whole_table(name).select_dtypes(exclude="datetime").dropna()
    rows = rows.sample(frac=1, random_state=seed)
    return rows.iloc[:FITTED_ROWS], rows.iloc[FITTED_ROWS:]


def judge_answers(model: Any, fitted: pd.DataFrame, rest: pd.DataFrame) -> dict[str, float]:
    """The answers are read off a large sample of the networks. Rules bind rows, not queries."""
    networks = copy.copy(model)
    networks._record = dataclasses.replace(model._fitted, rules=None)
    tables = fitted, rest, networks.sample(DRAWN_ROWS, random_state=0)
    cells = [_in_fifths(rows, fitted) for rows in tables]
    questions = _questions(cells[0], np.random.default_rng(0))
    counts = np.array([[question.count(one) for question in questions] for one in cells])
    (hits, rows), (counted, truth, answers) = counts[0].T, counts[..., 0] / counts[..., 1].clip(1)
    tail = np.minimum(binom.cdf(hits, rows, answers), binom.sf(hits - 1, rows, answers))
    error = np.sqrt(np.mean((answers - truth) ** 2) / np.mean((counted - truth) ** 2))
    return {"contradicted": np.mean(tail < 0.005), "error": error}


def _size(write: Callable[[Path], object]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        write(file := Path(folder, "file.html"))
        return file.stat().st_size


def _fit(method: str, rows: pd.DataFrame) -> tuple[Any, dict[str, float]]:
    model, duration = timed(lambda: MODELS[method]().fit(rows))
    return model, {"trees": len(model.weights_), "time": duration, "file": _size(model.save)}


def answering(method: str, name: str) -> dict[str, float]:
    fitted, rest = question_split(name)
    model, costs = _fit(method, fitted)
    return judge_answers(model, fitted, rest) | costs


def scoring(method: str, name: str) -> dict[str, float]:
    train, test = business_split(name)
    model, costs = _fit(method, train)
    return {"test nats": model.score(test)} | costs


def _boosting(rows: pd.DataFrame) -> pd.DataFrame:
    coded = rows.apply(lambda c: c if c.dtype.kind == "f" else c.astype("category"))
    filled = rows.copy()
    for name in _measurements(rows):
        others, gaps = coded.drop(columns=name), rows[name].isna()
        model = HistGradientBoostingRegressor(random_state=0).fit(others[~gaps], rows[name][~gaps])
        filled.loc[gaps, name] = model.predict(others[gaps])
    return filled


IMPUTERS = {
    "`TreeImputer()`": lambda rows: pm.TreeImputer(random_state=0).fit_transform(rows),
    "One smooth tree": lambda rows: MODELS["One smooth tree"]().fit(rows).impute(rows),
    "Boosting, column by column": _boosting,
}


def with_hidden_cells(rows: pd.DataFrame, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows with their dates as seconds, and the same with a tenth of the cells hidden."""
    dates = rows.select_dtypes("datetime")
    rows = rows.assign(
        **{name: (dates[name] - pd.Timestamp(0)).dt.total_seconds() for name in dates}
    )
    return rows, rows.mask(np.random.default_rng(seed).random(rows.shape) < 0.1)


def fill_errors(filled: pd.DataFrame, rows: pd.DataFrame, holed: pd.DataFrame) -> pd.Series:
    names = _measurements(rows)
    truth = rows[names].where(holed[names].isna())
    squares = ((filled[names] - truth) ** 2).mean() / ((holed[names].mean() - truth) ** 2).mean()
    return np.sqrt(squares)


def filling(method: str, name: str) -> dict[str, float]:
    rows, holed = with_hidden_cells(business_split(name)[0])
    filled, duration = timed(lambda: IMPUTERS[method](holed))
    return {"error": fill_errors(filled, rows, holed).mean(), "time": duration}


def _warm(job: Callable, method: str, name: str) -> dict[str, float]:
    warnings.simplefilter("ignore")
    MODELS["`TreeMixtureCV()`"]().fit(public_data.mixed("penguins"))  # compiled code is loaded
    return job(method, name)


_TEXTS = {"time": seconds, "file": megabytes, "peak memory": megabytes, "trees": "{:.0f}".format}


def _compare(title: str, job: Callable, methods: dict, names: list[str], quick: bool) -> None:
    names, lines = names[: 1 if quick else None], []
    for method in methods:
        results, peaks = zip(*(in_fresh_process(_warm, job, method, name) for name in names))
        table = pd.DataFrame(results).assign(**{"peak memory": peaks})
        for place, (measure, values) in enumerate(table.items()):
            text = _TEXTS.get(measure, "{:.3f}".format)
            label = measure if place else f"{method}: {measure}"
            lines.append([label, *map(text, values), text(values.mean())])
    show(title, ["", *names, "Mean"], lines)


run_answering = partial(_compare, "Plain questions", answering, MODELS, ASKED)
run_scoring = partial(_compare, "Business tables", scoring, MODELS, BUSINESS)
run_filling = partial(_compare, "Filling gaps in wide tables", filling, IMPUTERS, FILLED)
