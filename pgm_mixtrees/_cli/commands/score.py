"""`mixtrees score`."""

from __future__ import annotations

from typing import Any

import click
import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ..._data.inputs import as_table
from ..._fitted import unusual
from ..._io.tables.spelling import spell
from ..._threads import threads
from ..._wording import counted
from ..job import Job, on_rows
from ..table_flags import reads_tables
from ..terminal import note

_NAMED_ROWS = 5  # the most unusual ones, on standard error
_WORTH_NAMING = 3.0  # an outlier score: odds of 20 to 1


def _log_probabilities(job: Job) -> np.ndarray:
    opened, model = job.opened, job.opened.model
    if not opened.fitted.is_gaussian:
        return opened.joint.score_samples(as_table(job.typed))
    joint, classes = model.predict_joint_log_proba(job.typed), job.typed[opened.fitted.target_name]
    codes = pd.Index(model.classes_, dtype=object).get_indexer(classes.astype(object))
    return np.where(codes < 0, logsumexp(joint, axis=1), joint[np.arange(len(joint)), codes])


def _spelled(job: Job, names: pd.Series, values: pd.Series) -> list[str]:
    pairs = zip(names, values)
    return [
        "" if pd.isna(value) else spell(job.opened.spelled(name, value)) for name, value in pairs
    ]


def _explanation(job: Job) -> list[tuple[str, Any]]:
    joint, table = job.opened.joint, as_table(job.typed)
    odd, surprises = (find(joint, table, "ignore") for find in (unusual.outliers, unusual.explain))
    names = ["" if name is None else spell(name) for name in odd["column"]]
    values, expected = (_spelled(job, odd["column"], odd[part]) for part in ("value", "expected"))
    for row in np.argsort(-odd["score"].to_numpy(), kind="stable")[:_NAMED_ROWS]:
        if odd["score"].iloc[row] > _WORTH_NAMING:
            note(
                f"Unusual: {odd.index.name} {odd.index[row]} has {names[row]} = {values[row]}, "
                f"where the rest of it suggests {expected[row] or 'a gap'}."
            )
    added = {"outlier_score": odd["score"], "odd_column": names, "odd_value": values}
    by_column = [(f"surprise_{spell(name)}", nats) for name, nats in surprises.items()]
    rule = [("broken_rule", odd["rule"].fillna(""))] if joint.rules else []
    return [*added.items(), ("expected_value", expected), *rule, *by_column]


@click.command()
@on_rows
@click.option(
    "--explain",
    is_flag=True,
    help="Add an outlier score that allows for gaps and unseen labels, each row's oddest cell, and "
    "each cell's surprise.",
)
@reads_tables
@threads(None)
def score(explain: bool, **files: Any) -> None:
    """Write DATA with each row's log-probability, in nats. Unusual rows score lowest.

    Missing cells are summed out, which raises a row's score. A label that the model has not seen
    scores below its rarest one. The columns missing_cells and unseen_labels mark such rows.
    """
    job = Job.start(**files)
    scores, marks = _log_probabilities(job), np.full(len(job.typed), "", object)
    for name in job.unseen.columns[job.unseen.any()]:
        rows = job.unseen[name].to_numpy()
        marks[rows] += [f"; {spell(name)}={spell(label)}" for label in job.typed[name][rows]]
    job.write_with(
        [
            ("log_probability", scores),
            ("missing_cells", job.typed[list(job.names.values())].isna().sum(axis=1)),
            ("unseen_labels", [mark.removeprefix("; ") for mark in marks]),
            *(_explanation(job) if explain else ()),
        ]
    )
    note(f"The mean log-probability of {counted(len(scores), 'row')} is {scores.mean():.4f}.")
