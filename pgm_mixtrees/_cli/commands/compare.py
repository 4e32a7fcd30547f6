"""`mixtrees compare`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedKFold
from tqdm import tqdm

import pgm_mixtrees as library

from ..._data.inputs import as_table
from ..._data.sources import Labelled
from ..._wording import counted, parts_of, warn
from ..files import check_table_output, count_option, data_argument, table_output, write_rows
from ..models import CLASSIFIERS, build, takes
from ..table_flags import Reading, reads_tables
from ..terminal import note, say, say_table
from ..training import Roles, learns

BASELINE = "(most frequent class)"
_BAR_DELAY = 2  # seconds
# Past so many rows, a mixture's search in every fold would take minutes.
_MOST_SEARCHED_ROWS = 5000
_SMALL_MIXTURE = {"n_components": 8, "n_ensemble": 3}
_FLOOR = 1e-15  # the probability given to a class that a fold's training rows lack


def _cross_validate(
    model: Any, X: pd.DataFrame, y: np.ndarray, weights: Any, folds: list[Any], bar: tqdm
) -> list[float]:
    """The error, its standard error, the log loss, and the seconds for a fold."""
    posteriors, seconds = np.zeros((len(y), y.max() + 1)), []
    for train, test in folds:
        start = time.perf_counter()
        fitted = clone(model).fit(
            X.iloc[train], y[train], None if weights is None else weights[train]
        )
        posteriors[np.ix_(test, fitted.classes_)] = fitted.predict_proba(X.iloc[test])
        seconds.append(time.perf_counter() - start)
        bar.update()
    weights = np.ones(len(y)) if weights is None else weights
    error = np.average(posteriors.argmax(axis=1) != y, weights=weights)
    standard_error = np.sqrt(error * (1 - error) * (weights**2).sum()) / weights.sum()
    loss = np.average(
        -np.log(np.maximum(posteriors[np.arange(len(y)), y], _FLOOR)), weights=weights
    )
    # The median leaves out the first fold's loading of compiled code.
    return [error, standard_error, loss, float(np.median(seconds))]


def _candidate(name: str, seed: int, jobs: int | None, **settings: Any) -> Any:
    kind = getattr(library, CLASSIFIERS[name])
    # A rare label is bound to be absent from some fold's training rows.
    settings |= {"verbose": False, "handle_unknown": "ignore"}
    return build(kind, name, seed, jobs, **{k: v for k, v in settings.items() if takes(kind, k)})


def _candidates(
    names: Sequence[str], objectives: Sequence[str], make: Callable[..., Any]
) -> dict[str, Any]:
    """Each classifier with each objective that it has, by the name of its line in the table."""
    models = {}
    for name, objective in product(names, objectives):
        if objective == "joint" or takes(getattr(library, CLASSIFIERS[name]), "objective"):
            is_second = objective != "joint" and "joint" in objectives
            models[f"{name} ({objective})" if is_second else name] = make(name, objective=objective)
    return models


@click.command()
@data_argument
@click.option(
    "--model",
    "names",
    type=click.Choice(list(CLASSIFIERS)),
    metavar="KIND",
    multiple=True,
    help=f"{', '.join(CLASSIFIERS)}. Repeatable; by default all that suit the table.",
)
@click.option(
    "--objective",
    "objectives",
    type=click.Choice(["joint", "conditional"]),
    multiple=True,
    default=["joint"],
    help="conditional trains the tables for prediction alone. Give both to compare them.",
)
@count_option("--folds", "n_folds", least=2, default=5, help="By default 5.")
@learns
@table_output
@reads_tables
def compare(
    data: Path,
    names: tuple[str, ...],
    objectives: tuple[str, ...],
    n_folds: int,
    numbers: str | None,
    n_bins: int | None,
    seed: int,
    jobs: int | None,
    progress: bool,
    output: Path | None,
    raw: bool,
    roles: Roles,
    reading: Reading,
) -> None:
    """Cross-validate classifiers of the --target column of DATA, all on the same folds.

    The best comes first, by log loss, which also judges the probabilities. Bins are learned
    within each fold.
    """
    if not roles.target:
        raise click.UsageError("Name the column to predict with --target.")
    if "gaussian" in names and "joint" not in objectives:
        raise click.UsageError("--objective conditional does not apply to --model gaussian.")
    check_table_output(output, data)
    roles = replace(roles, classifies=True)
    read = roles.table(data, reading)
    roles.point_out_classes(read)
    X, classes, weights = roles.split(read.frame)
    rows = Labelled.to_fit(as_table(X), classes, weights)
    X, y, weights = rows.table.data, rows.class_codes(rows.target()), rows.weights
    assert y is not None
    y, sizes = y.astype(int), np.bincount(y)
    if len(sizes) < 2 or sizes.max() < n_folds:
        raise ValueError(
            f"{roles.target!r} has {counted(len(sizes), 'class')}, the largest with "
            f"{counted(sizes.max(), 'row')}. It needs two, and one with at least --folds rows."
        )
    folds = list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(X, y))
    numeric = all(dtype.kind in "iuf" for dtype in X.dtypes) and not roles.labels(read)
    settings: dict[str, Any] = {
        "numbers": numbers,
        "n_bins": n_bins,
        "categorical": roles.labels(read),
        "missing_as_state": roles.gap_states,
    }
    kinds = names or [name for name in CLASSIFIERS if numeric or name != "gaussian"]
    models = _candidates(kinds, objectives, partial(_candidate, seed=seed, jobs=jobs, **settings))
    results = []
    for name, model in {BASELINE: DummyClassifier(), **models}.items():
        if name.startswith("mixture") and not names and len(y) > _MOST_SEARCHED_ROWS:
            model.set_params(**_SMALL_MIXTURE)
            note("To spare the wait, the mixture is a small one. --model mixture searches in full.")
        # A bar for each, since their speeds differ a hundredfold.
        delay = 0 if progress or name.startswith("mixture") else _BAR_DELAY
        hidden = False if progress else None  # None hides it outside a terminal
        bar = tqdm(desc=name, total=n_folds, unit="fold", delay=delay, leave=False, disable=hidden)
        with bar:
            try:
                results.append([name, *_cross_validate(model, X, y, weights, folds, bar)])
            except ValueError as error:
                if names or name == "naive-bayes":  # what the simplest cannot take, none can
                    raise
                warn(f"{name} is left out. ", *parts_of(error))
    header = ["model", "error", "standard_error", "log_loss", "seconds"]
    table = pd.DataFrame(results, columns=header).sort_values("log_loss", kind="stable")
    if output:
        write_rows(table, output, raw)
        return
    lines = [[n, f"{e:.2%}", f"{s:.2%}", f"{x:.4f}", f"{t:.2f}"] for n, e, s, x, t in table.values]
    objective = "" if "joint" in objectives else ", with --objective conditional"
    say(f"{n_folds}-fold cross-validation of {roles.target} on {counted(len(y), 'row')}{objective}")
    say_table([[name.replace("_", " ") for name in header], *lines], "<>>>>")
