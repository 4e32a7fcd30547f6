"""`mixtrees report`."""

from pathlib import Path
from typing import Any

import click

import pgm_mixtrees as library

from ..certainty import Data, takes_data
from ..pictures import check_suffix, model_to_file, names_option, open_for
from ..terminal import note


@click.command()
@model_to_file("The .html file to write.")
@click.option("--title", help="The heading of the page; by default the model file's name.")
@names_option
@takes_data("to show how sure the links are, and the fit on held-out rows", "20 to 100")
def report(
    model_path: Path, output: Path, title: str | None, data: Data | None, **settings: Any
) -> None:
    """Write one page, which works offline, that explains MODEL and answers questions about it."""
    opened = open_for(model_path, output, data)
    check_suffix(output, ".html", ".htm")
    settings |= data.arguments(opened) if data else {}
    library.report(opened.model, output, title=title or model_path.stem, **settings)
    note(f"Wrote {output}. Open it in a browser.")
