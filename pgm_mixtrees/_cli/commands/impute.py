"""`mixtrees impute`."""

from __future__ import annotations

from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

import click
import numpy as np
import pandas as pd

import pgm_mixtrees as library

from ..._arguments import seed_of
from ..._data.inputs import as_table
from ..._io.tables.conventions import Notation
from ..._io.tables.distinct import Array
from ..._io.tables.spelling import spell
from ..._threads import threads
from ..._wording import counted
from ..certainty import MAX_RESAMPLES, Weight, fitted_rows, takes_weight
from ..files import count_option, free_name, seed_option
from ..job import Job, on_rows
from ..table_flags import reads_tables
from ..terminal import note

MAX_COPIED_CELLS = 10**8


def _spelled_like(column: pd.Series, values: Array, notation: Notation | None) -> Array:
    """New values for a column of cells, in the type that its file stores, or in its spelling."""
    kind = pd.api.types.infer_dtype(column)
    with suppress(ValueError, ArithmeticError):  # another label turns the column into text
        if kind in ("date", "decimal"):
            read = date.fromisoformat if kind == "date" else Decimal
            return np.array([read(spell(value)) for value in values], object)
    # Among a sheet's dates or numbers, text is only a marker of a gap.
    is_text = all(isinstance(cell, str) for cell in column.dropna().unique())
    return np.array(list(map(notation.write, values)), object) if notation and is_text else values


def _filled(job: Job, filled: pd.DataFrame) -> pd.DataFrame:
    """The user's cells, with the gaps as they are in `filled`."""
    fills, frame = {}, job.cells.frame
    for position, text in enumerate(frame):
        if text in job.names:
            name = job.names[text]
            rows = np.flatnonzero(job.typed[name].isna() & filled[name].notna())
            if len(rows):
                values, notation = filled[name].array[rows], job.notations.get(name)
                fills[position] = rows, _spelled_like(frame[text], values, notation)
    return as_table(frame).filled(fills)


def _copies(job: Job, count: int, weight: Weight | None, seed: int | None) -> list[pd.DataFrame]:
    job.opened.check_tables()
    if count > (most := MAX_COPIED_CELLS // max(job.cells.frame.size, 1)):
        raise ValueError(f"--copies is limited to {most:,} for this table. Write several files.")
    rows = fitted_rows(job, weight)._asdict()
    resamples = library.bootstrap(job.opened.model, **rows, n_resamples=count, random_state=seed)
    return resamples.impute(job.typed)


@click.command()
@on_rows
@click.option("--random", is_flag=True, help="Draw each row's values.")
@count_option(
    "--copies",
    most=MAX_RESAMPLES,
    help="Multiple imputation: N copies of DATA, one below the other, each drawn from its own "
    "refit of the model to DATA.",
)
@takes_weight
@seed_option(None, "Makes --random and --copies repeatable.")
@reads_tables
@threads(None)
def impute(
    random: bool, copies: int | None, weight: Weight | None, seed: int | None, **files: Any
) -> None:
    """Write DATA with each missing cell filled in, given the rest of its row.

    A label or a code gets its most probable value, and a number its mean. All other cells stay as
    they were typed.
    """
    if seed is not None and not (random or copies):
        raise click.UsageError("--seed applies only to --random and --copies.")
    if weight and not copies:
        raise click.UsageError(f"{weight.flag} applies only to --copies.")
    job = Job.start(**files)
    if copies:
        tables, number = _copies(job, copies, weight, seed), free_name("copy", job.cells.frame)
        job.write(pd.concat(_filled(job, t).assign(**{number: i}) for i, t in enumerate(tables, 1)))
    else:
        rng = np.random.default_rng(seed_of(np.random.default_rng(seed))) if random else None
        tables = [job.opened.joint.impute(as_table(job.typed), rng)]
        job.write(_filled(job, tables[0]))
    counts = (job.typed.isna() & tables[0].notna())[list(job.names.values())].sum()
    each = f", in each of {copies:,} copies that the column {number!r} numbers" if copies else ""
    n_columns = int(np.count_nonzero(counts))
    note(f"Filled {counted(counts.sum(), 'cell')} in {counted(n_columns, 'column')}{each}.")
