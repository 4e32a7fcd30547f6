"""`mixtrees synthesize`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

import pgm_mixtrees as library

from ..files import (
    MAX_SAMPLED_CELLS,
    PATH,
    check_table_output,
    count_option,
    data_argument,
    raw_option,
    seed_option,
    write_drawn,
)
from ..rules import takes_rules
from ..table_flags import Reading, reads_tables
from ..terminal import note, say, say_table
from ..training import Roles, column_flag, jobs_and_progress


def _say_audit(real: pd.DataFrame, drawn: pd.DataFrame) -> None:
    from ..._evaluate.auditing import FEWEST_ROWS  # not for --help

    if min(len(real), len(drawn)) < FEWEST_ROWS:
        note(f"An audit needs {FEWEST_ROWS} real and {FEWEST_ROWS} new rows, so there is none.")
        return
    checks = library.audit(real, drawn).itertuples(index=False)
    rows = [["", "synthetic", "real", "", ""]]
    for measure, synthetic, usual, passed, finding in checks:
        rows.append(
            [measure, f"{synthetic:.3f}", f"{usual:.3f}", "ok" if passed else "ALARM", finding]
        )
    say()
    say_table(rows, "<>><<")


@click.command()
@data_argument
@click.option(
    "-o", "--output", type=PATH, required=True, help="A .csv, .tsv, .xlsx or .parquet file."
)
@raw_option
@count_option("-n", "--rows", help="By default as many as DATA has.")
@takes_rules
@column_flag("--drop", "Leave a column out.")
@column_flag("--categorical", "Keep each value of a column as a label.")
@column_flag("--text", "Read a column as text, even where it looks like numbers.")
@seed_option(None, "Makes the rows repeatable.")
@jobs_and_progress
@reads_tables
def synthesize(
    data: Path,
    output: Path,
    raw: bool,
    rows: int | None,
    rules: list[str] | None,
    seed: int | None,
    jobs: int | None,
    progress: bool,
    reading: Reading,
    **columns: Any,
) -> None:
    """Write new rows that behave like those of DATA and keep its rules, and print their audit."""
    if str(output) == "-":
        raise click.UsageError("--output must be a file, since the audit is printed.")
    check_table_output(output, data)
    roles = Roles(**columns)
    table = roles.table(data, reading, counts_pairs=True)
    if rows and rows > (most := MAX_SAMPLED_CELLS // len(table.frame.columns)):
        raise ValueError(f"--rows is limited to {most:,} for this table. Draw several files.")
    drawn = library.synthesize(
        table.frame,
        rows,
        rules="auto" if rules is None else rules,
        random_state=seed,
        n_jobs=jobs,
        verbose=progress or "auto",
        categorical=roles.labels(table) or "auto",
    )
    write_drawn(drawn, reading.remembered(table.findings), output, raw)
    _say_audit(table.frame[list(drawn)], drawn)
