"""`mixtrees sample`."""

from pathlib import Path

import click
import numpy as np

from ..._arguments import seed_of
from ..files import (
    MAX_SAMPLED_CELLS,
    check_table_output,
    count_option,
    model_argument,
    seed_option,
    table_output,
    write_drawn,
)
from ..given import evidence_of, given_option
from ..opened import Opened
from ..support import bins_read, warn_of_values_outside
from ..terminal import note


@click.command()
@model_argument
@count_option("-n", "--rows", default=10, help="How many; by default 10.")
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
    write_drawn(drawn, opened.first_file, output, raw)
