"""`mixtrees synthesize`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

import pgm_mixtrees as library

from ..._io.tables.spelling import tidy
from ..files import (
    MAX_SAMPLED_CELLS,
    PATH,
    check_table_output,
    data_argument,
    seed_option,
    write_drawn,
)
from ..rules import takes_rules
from ..table_flags import Reading, reads_tables
from ..terminal import note, say, say_table
from ..training import Roles


def _columns(flag: str, help: str) -> Any:
    return click.option(flag, metavar="COLUMN", multiple=True, help=f"{help} Repeatable.")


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
@click.option("--raw", is_flag=True, help="In CSV, put no ' before a cell such as =1+1.")
@click.option(
    "-n", "--rows", type=click.IntRange(1), metavar="N", help="By default as many as DATA has."
)
@takes_rules
@_columns("--drop", "Leave a column out.")
@_columns("--categorical", "Keep each value of a column as a label.")
@_columns("--text", "Read a column as text, even where it looks like numbers.")
@seed_option(None, "Makes the rows repeatable.")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Threads; by default all.")
@click.option("--progress", is_flag=True, help="Show progress, even outside a terminal.")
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
    **columns: tuple[str, ...],
) -> None:
    """Write new rows that behave like those of DATA and keep its rules, and print their audit."""
    if str(output) == "-":
        raise click.UsageError("--output must be a file, since the audit is printed.")
    check_table_output(output, data)
    drop, text, categorical = (
        tuple(map(tidy, columns[k])) for k in ("drop", "text", "categorical")
    )
    roles = Roles(None, None, drop, text, categorical, False, ())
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
