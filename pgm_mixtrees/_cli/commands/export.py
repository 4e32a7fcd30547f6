"""`mixtrees export`."""

from pathlib import Path
from typing import Any

import click

import pgm_mixtrees as library

from ..pictures import model_to_file, open_for
from ..terminal import note


@click.command()
@model_to_file("A .bif, .xmlbif or .xdsl file to write.")
@click.option(
    "--component", type=click.IntRange(0), metavar="K", help="One tree of several, counted from 0."
)
@click.option("--plain-names", is_flag=True, help="Use only ASCII letters, digits and _ in names.")
def export(model_path: Path, output: Path, **settings: Any) -> None:
    """Write one Bayesian network of MODEL. Any name that the format cannot hold is reported."""
    opened = open_for(model_path, output)
    opened.check_tables()
    library.export(opened.model, output, **settings)
    note(f"Wrote {output}.")
