"""`mixtrees draw`."""

import re
from pathlib import Path
from typing import Any

import click

from ..._views.drawing import KINDS, SUFFIXES
from ..certainty import Data, takes_data
from ..files import count_option
from ..opened import Opened
from ..pictures import check_suffix, model_to_file, names_option, open_for, save_picture
from ..terminal import note


def _from_data(opened: Opened, data: Data, kind: str) -> dict[str, Any]:
    """The arguments of `draw` that come from --data."""
    if kind == "trees":
        return {"resamples": data.resamples(opened)}
    if kind not in ("curves", "boundaries"):
        raise click.UsageError("--data applies only to --kind trees, curves and boundaries.")
    rows = data.arguments(opened)["X"]
    return {"X": rows, "y": rows.get(opened.fitted.target_name) if kind == "boundaries" else None}


def _shape(ctx: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+)[x,](\d+)", text)):
        raise click.BadParameter(f"{text!r} is not a height and a width, such as 8x8.")
    return int(found[1]), int(found[2])


@click.command()
@model_to_file("A .png, .svg or .pdf file to write.")
@click.option(
    "--kind",
    type=click.Choice(KINDS),
    default="trees",
    help="The trees (default), a heat map of mutual information, the EM curve, the sizes "
    "tried, a Gaussian classifier's boundaries, the edges between numbers as curves, or the "
    "profiles of a mixture's groups.",
)
@count_option(
    "--max-components",
    help="Draw only the heaviest trees; by default 6, and of an ensemble its summary tree.",
)
@count_option(
    "--max-nodes",
    least=2,
    default=300,
    help="Draw only the columns with the strongest edges; by default 300.",
)
@click.option("--shared-layout", is_flag=True, help="Give a column one place in all trees.")
@click.option(
    "--image-shape", metavar="HxW", callback=_shape, help="Put the columns on a grid of pixels."
)
@click.option(
    "--feature",
    "axes",
    metavar="COLUMN",
    multiple=True,
    help="An axis of boundaries or of a curve; up to 2.",
)
@names_option
@takes_data("to dash the unsure edges of trees, or to scatter over curves and boundaries")
def draw(
    model_path: Path, output: Path, axes: tuple[str, ...], data: Data | None, **settings: Any
) -> None:
    """Draw MODEL. An edge's width shows its mutual information."""
    opened = open_for(model_path, output, data)
    check_suffix(output, *SUFFIXES)
    features = [opened.variable(text, "--feature") for text in axes] or None
    if data:
        settings |= _from_data(opened, data, settings["kind"])
    save_picture(opened.model, output, features=features, **settings)
    note(f"Wrote {output}.")
