"""--data: the rows that a model was fitted on, read again to learn how sure it is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

import pgm_mixtrees as library

from .._data.survey import survey_weights
from .._wording import counted
from .files import PATH, Command, count_option, options, seed_option
from .job import Job
from .opened import Opened, column_named
from .table_flags import Reading, reads_tables
from .terminal import note
from .training import check_weights

MAX_RESAMPLES = 100_000
ENSEMBLE_RESAMPLES = 20  # by default, since each takes about as long as the fit


class Weight(NamedTuple):
    flag: str
    column: str


def takes_weight(command: Command) -> Command:
    """Add the two flags for weights that `fit` has. The command gets either as `weight`."""

    @click.option("--weight", metavar="COLUMN", help="As it was given to `fit`.")
    @click.option("--survey-weight", metavar="COLUMN", help="As it was given to `fit`.")
    @wraps(command)
    def wrapper(weight: str | None, survey_weight: str | None, **others: Any) -> None:
        if weight and survey_weight:
            raise click.UsageError("Give either --weight or --survey-weight.")
        flag, column = ("--weight", weight) if weight else ("--survey-weight", survey_weight)
        command(**others, weight=Weight(flag, column) if column else None)

    return wrapper


class FittedRows(NamedTuple):
    """The arguments of `bootstrap` and `report`. A class is one of the columns."""

    X: pd.DataFrame
    sample_weight: np.ndarray | None


def _weights(job: Job, weight: Weight, used: pd.Series) -> np.ndarray:
    name = column_named(weight.column, list(job.cells.frame), weight.flag)
    weights = job.cells.only([name]).read(job.conventions, {name: float}).frame[name][used]
    check_weights(weights, weight.flag)
    return weights.to_numpy() if weight.flag == "--weight" else survey_weights(weights.to_numpy())


def fitted_rows(job: Job, weight: Weight | None) -> FittedRows:
    """Return the job's rows and weights, without the rows that `fit` leaves out."""
    used, target = ~job.is_blank, job.opened.fitted.target_name
    if target is not None:
        if target not in job.names.values():
            raise ValueError(f"The table lacks the column {target!r}. Give the one that `fit` had.")
        if unlabelled := (used & job.typed[target].isna()).sum():
            note(f"The refits leave out {counted(unlabelled, 'row')} with no {target}.")
        used &= job.typed[target].notna()
    return FittedRows(job.typed[used], _weights(job, weight, used) if weight else None)


@dataclass(frozen=True)
class Data:
    """What --data and its flags say."""

    path: Path
    reading: Reading
    weight: Weight | None
    n_resamples: int | None
    seed: int

    def arguments(self, opened: Opened) -> dict[str, Any]:
        """The keyword arguments that `bootstrap` and `report` have in common."""
        rows = fitted_rows(Job.read(opened, self.path, self.reading), self.weight)
        count = {"n_resamples": self.n_resamples} if self.n_resamples else {}
        return {**rows._asdict(), **count, "random_state": self.seed}

    def resamples(self, opened: Opened, arguments: dict[str, Any] | None = None) -> Any:
        """Bootstrap the model. Passing `arguments` spares a second reading of the table."""
        arguments = arguments or self.arguments(opened)
        if opened.fitted.n_members > 1:
            arguments = {"n_resamples": ENSEMBLE_RESAMPLES, **arguments}
        return library.bootstrap(opened.model, **arguments)


def takes_data(
    purpose: str, usual_resamples: str = f"200, or {ENSEMBLE_RESAMPLES} of an ensemble"
) -> Any:
    """Add --data and its flags, which the command gets as `data`. That is None without --data."""

    def decorate(command: Command) -> Command:
        @options(
            click.option(
                "--data", type=PATH, help=f"The table that the model was fitted on, {purpose}."
            ),
            takes_weight,
            count_option(
                "--resamples",
                most=MAX_RESAMPLES,
                help=f"Refits to --data; by default {usual_resamples}.",
            ),
            seed_option(None, "The seed of those refits; by default 0."),
        )
        @reads_tables
        @wraps(command)
        def wrapper(
            data: Path | None,
            reading: Reading,
            weight: Weight | None,
            resamples: int | None,
            seed: int | None,
            **others: Any,
        ) -> None:
            if data is None and (weight or resamples or seed is not None or reading != Reading()):
                raise click.UsageError(
                    "--resamples, --seed, weights and the flags for reading a table need --data."
                )
            command(**others, data=data and Data(data, reading, weight, resamples, seed or 0))

        return wrapper

    return decorate
