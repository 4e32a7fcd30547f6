"""`mixtrees predict`."""

from collections.abc import Hashable, Sequence
from typing import Any

import click
import numpy as np
import pandas as pd

from ..._data.inputs import as_table
from ..._data.scales import Scale
from ..._data.units import Unit
from ..._fitted.predicting import column_posteriors, quantile_positions
from ..._fitted.record import Purpose
from ..._io.tables.spelling import spell
from ..._threads import threads
from ..._wording import counted
from ..job import Job, on_rows
from ..table_flags import reads_tables
from ..terminal import note

NewColumns = list[tuple[str, Any]]  # the name and the cells of each

_INTERVAL = 0.9


def _spelled(job: Job, name: Hashable, values: Sequence[Any]) -> pd.Series:
    notation = job.notations.get(name) if name in job.opened.first_file.notations else None
    cells = [notation.write(x) if notation and not isinstance(x, str) else x for x in values]
    return pd.Series(cells, job.typed.index, object)


def _probabilities(job: Job, name: Hashable, states: list[Any], table: np.ndarray) -> NewColumns:
    names = [f"probability_{spell(job.opened.spelled(name, state))}" for state in states]
    return list(zip(names, table.T))


def _posteriors(job: Job, name: Hashable) -> np.ndarray:
    joint, rows = job.opened.joint, job.typed.copy()
    rows[name] = None  # so that a label which the model has not seen there brings no warning
    posteriors = column_posteriors(joint, as_table(rows), joint.schema.position(name))
    for position in np.flatnonzero(np.isnan(posteriors[:, 0]))[:1]:
        place = f"{rows.index.name} {rows.index[position]}"
        raise ValueError(f"The model gives {place} probability zero, so it cannot predict from it.")
    return posteriors


def _write_component(job: Job) -> None:
    posteriors = job.opened.joint.responsibilities(as_table(job.typed))
    note("Giving each row's component. To predict a column instead, name it with --target.")
    components = list(range(posteriors.shape[1]))
    best = "component", posteriors.argmax(axis=1)
    job.write_with([best, *_probabilities(job, None, components, posteriors)])


def _write_label(job: Job, name: Hashable, best: list[Any], others: NewColumns) -> None:
    job.write_with([(f"predicted_{spell(name)}", _spelled(job, name, best)), *others])
    truth = job.typed[name].astype(object)
    if not isinstance(job.opened.known[name], type) and truth.notna().any():
        right = (truth == pd.Series(best, truth.index, object))[truth.notna()]
        note(f"Right in {right.mean():.1%} of the {counted(len(right), 'row')} that give {name}.")


def _write_class(job: Job, name: Hashable, explain: bool) -> None:
    model = job.opened.model
    others = _probabilities(job, name, model.classes_.tolist(), model.predict_proba(job.typed))
    if explain:
        effects = model.explain(job.typed.drop(columns=[name]))
        others += [(f"effect_{spell(feature)}", effect) for feature, effect in effects.items()]
    _write_label(job, name, model.predict(job.typed).tolist(), others)  # it may weigh costs


def _write_state(job: Job, name: Hashable) -> None:
    column, posteriors = job.opened.column(name), _posteriors(job, name)
    states = column.states
    labels = posteriors[:, : column.n_values - 1] if column.n_other else posteriors
    best = [states[code] for code in labels.argmax(axis=1)]
    _write_label(job, name, best, _probabilities(job, name, states, posteriors))


def _write_number(job: Job, name: Hashable, scale: Scale, level: float) -> None:
    column, posteriors = job.opened.column(name), _posteriors(job, name)
    valued = posteriors[:, : column.n_values]  # given that it is no gap
    means = scale.expected(valued)
    low, high = quantile_positions(scale, valued, [(1 - level) / 2, (1 + level) / 2]).T
    is_plain = scale.unit.noun == "number" and name not in job.notations
    added: NewColumns = []
    for prefix, positions in ("predicted", means), ("low", low), ("high", high):
        values = positions if is_plain else scale.unit.values(scale.rounded(positions))
        added.append((f"{prefix}_{spell(name)}", _spelled(job, name, pd.Series(values).tolist())))
    if name != job.opened.fitted.target_name:
        in_bins = posteriors @ np.eye(len(column.readable.states))[column.bin_of_state]
        added += _probabilities(job, name, column.readable.states, in_bins)
    job.write_with(added)
    _report_error(job, name, scale.unit, np.array([means, low, high]), level)


def _report_error(job: Job, name: Hashable, unit: Unit, found: np.ndarray, level: float) -> None:
    """Print the prediction error. `found` holds the means, lows and highs as scale positions."""
    known = job.typed[name].notna().to_numpy()
    truth = unit.positions(job.typed[name][known].to_numpy(object))
    if not np.isfinite(truth).any():
        return
    means, low, high = found[:, known]
    error = abs(truth - means)[np.isfinite(truth)].mean()
    size = f"{error:.4g}" if unit.noun == "number" else pd.Timedelta(error, "us").round("s")
    inside = ((low <= truth) & (truth <= high)).mean()
    note(
        f"In the {counted(len(truth), 'row')} that give {name}, the prediction is off by {size} "
        f"on average, and {inside:.1%} lie within their {100 * level:g}% interval."
    )


@click.command()
@on_rows
@click.option("--target", metavar="COLUMN", help="Predict this column from all the others.")
@click.option(
    "--interval",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="SHARE",
    help=f"How often a number should lie between its low and high; by default {_INTERVAL}.",
)
@click.option("--explain", is_flag=True, help="Add what each cell gives to the class's log-odds.")
@reads_tables
@threads(None)
def predict(target: str | None, interval: float | None, explain: bool, **files: Any) -> None:
    """Write DATA with each row's predicted class and the probability of every class.

    A smooth number gets its mean and an interval. A model with no target gives each row's
    component, unless --target names a column.
    """
    job = Job.start(**files, target=target)
    opened = job.opened
    name = opened.variable(target, "--target") if target else opened.fitted.target_name
    is_class = opened.fitted.purpose is Purpose.CLASSIFICATION and name == opened.fitted.target_name
    column = None if name is None else opened.column(name)
    scale = column.scale if column and (column.bins or interval) else None
    if explain and not is_class:
        raise click.UsageError("--explain needs a classifier, and its own target.")
    if interval and not scale:
        raise click.UsageError("--interval needs a target of numbers or dates, and not of labels.")
    if name is None:
        _write_component(job)
    elif is_class:
        _write_class(job, name, explain)
    elif scale:
        _write_number(job, name, scale, interval or _INTERVAL)
    else:
        _write_state(job, name)
