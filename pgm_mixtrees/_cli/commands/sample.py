"""`mixtrees sample`."""

from pathlib import Path

import click
import numpy as np

from ..._arguments import seed_of
from ..._io.tables.amounts import Amounts
from ..._io.tables.distinct import Distinct
from ..files import (
    check_table_output,
    is_tabbed,
    model_argument,
    seed_option,
    stores_dates,
    table_output,
    write_rows,
)
from ..given import evidence_of, given_option
from ..opened import Opened
from ..support import bins_read, warn_of_values_outside
from ..terminal import note

MAX_SAMPLED_CELLS = 10**8


@click.command()
@model_argument
@click.option(
    "-n", "--rows", type=click.IntRange(1), metavar="N", default=10, help="How many; by default 10."
)
@given_option
@seed_option(None, "Makes the rows repeatable.")
@table_output
def sample(
    model_path: Path,
    rows: int,
    given: tuple[str, ...],
    seed: int | None,
    output: Path | None,
    raw: bool,
) -> None:
    """Draw rows from MODEL, as CSV."""
    opened = Opened.of(model_path)
    check_table_output(output, model_path)
    most = MAX_SAMPLED_CELLS // len(opened.joint.schema.inputs)
    if rows > most:
        raise ValueError(f"--rows is limited to {most:,} for this model. Draw several files.")
    evidence = evidence_of(opened, given)
    drawn = opened.joint.sample(rows, evidence, np.random.default_rng(seed_of(seed)))
    warn_of_values_outside(opened, evidence)
    for remark in bins_read(opened, evidence):
        note(remark)
    notations = {name: n for name, n in opened.first_file.notations.items() if name in drawn}
    for name, notation in notations.items():
        if isinstance(notation, Amounts) or not stores_dates(output):
            drawn[name] = Distinct.of_series(drawn[name]).mapped(notation.write)
    # One table has one decimal mark.
    has_commas = any(isinstance(n, Amounts) and n.decimal == "," for n in notations.values())
    if is_tabbed(output):  # where 1.234 would be read by the mark of the model's file
        has_commas |= opened.first_file.decimal == ","
    write_rows(drawn, output, raw, "," if has_commas else ".")
