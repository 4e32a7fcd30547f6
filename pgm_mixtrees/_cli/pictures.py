"""`mixtrees draw`, `report` and `export`: a model as another kind of file."""

import re
from pathlib import Path
from typing import Any

import click

import pgm_mixtrees as library

from .._views.drawing import KINDS, SUFFIXES, save_figure
from .certainty import Data, takes_data
from .files import PATH, check_output, model_argument, options
from .opened import Opened
from .terminal import note


def _model_to_file(help: str) -> Any:
    output = click.option("-o", "--output", type=PATH, required=True, help=help)
    return options(model_argument, output)


def _limit(flag: str, least: int, help: str, default: int | None = None) -> Any:
    return click.option(flag, type=click.IntRange(least), metavar="N", default=default, help=help)


_names_option = click.option(
    "--component-name",
    "component_names",
    metavar="NAME",
    multiple=True,
    callback=lambda ctx, parameter, names: list(names) or None,
    help="What to call a mixture's groups. Give it once for each, in their order.",
)


def _open(model_path: Path, output: Path, data: Data | None = None) -> Opened:
    opened = Opened.of(model_path)
    check_output(output, [model_path, data.path] if data else [model_path])
    return opened


def check_suffix(output: Path, *suffixes: str) -> None:
    if output.suffix.lower() not in suffixes:
        raise click.UsageError(f"The name of --output {output} must end in {', '.join(suffixes)}.")


def save_picture(model: Any, output: Path, **settings: Any) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")  # whatever the user's settings, a command opens no window
    figure = library.draw(model, **settings)
    try:
        save_figure(figure, output)
    finally:
        plt.close(figure)


def _from_data(opened: Opened, data: Data, kind: str) -> dict[str, Any]:
    """The arguments of `draw` that come from --data."""
    if kind == "trees":
        return {"resamples": data.resamples(opened)}
    if kind not in ("curves", "boundaries"):
        raise click.UsageError("--data applies only to --kind trees, curves and boundaries.")
    rows = data.arguments(opened)["X"]
    return {"X": rows, "y": rows.get(opened.target) if kind == "boundaries" else None}


def _shape(ctx: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+)[x,](\d+)", text)):
        raise click.BadParameter(f"{text!r} is not a height and a width, such as 8x8.")
    return int(found[1]), int(found[2])


@click.command()
@_model_to_file("A .png, .svg or .pdf file to write.")
@click.option(
    "--kind",
    type=click.Choice(KINDS),
    default="trees",
    help="The trees (default), a heat map of mutual information, the EM curve, the sizes "
    "tried, a Gaussian classifier's boundaries, the edges between numbers as curves, or the "
    "profiles of a mixture's groups.",
)
@_limit(
    "--max-components",
    1,
    "Draw only the heaviest trees; by default 6, and of an ensemble its summary tree.",
)
@_limit("--max-nodes", 2, "Draw only the columns with the strongest edges; by default 300.", 300)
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
@_names_option
@takes_data("to dash the unsure edges of trees, or to scatter over curves and boundaries")
def draw(
    model_path: Path, output: Path, axes: tuple[str, ...], data: Data | None, **settings: Any
) -> None:
    """Draw MODEL. An edge's width shows its mutual information."""
    opened = _open(model_path, output, data)
    check_suffix(output, *SUFFIXES)
    features = [opened.variable(text, "--feature") for text in axes] or None
    if data:
        settings |= _from_data(opened, data, settings["kind"])
    save_picture(opened.model, output, features=features, **settings)
    note(f"Wrote {output}.")


@click.command()
@_model_to_file("The .html file to write.")
@click.option("--title", help="The heading of the page; by default the model file's name.")
@_names_option
@takes_data("to show how sure the links are, and the fit on held-out rows", "20 to 100")
def report(
    model_path: Path, output: Path, title: str | None, data: Data | None, **settings: Any
) -> None:
    """Write one page, which works offline, that explains MODEL and answers questions about it."""
    opened = _open(model_path, output, data)
    check_suffix(output, ".html", ".htm")
    settings |= data.arguments(opened) if data else {}
    library.report(opened.model, output, title=title or model_path.stem, **settings)
    note(f"Wrote {output}. Open it in a browser.")


@click.command()
@_model_to_file("A .bif, .xmlbif or .xdsl file to write.")
@click.option(
    "--component", type=click.IntRange(0), metavar="K", help="One tree of several, counted from 0."
)
@click.option("--plain-names", is_flag=True, help="Use only ASCII letters, digits and _ in names.")
def export(model_path: Path, output: Path, **settings: Any) -> None:
    """Write one Bayesian network of MODEL. Any name that the format cannot hold is reported."""
    opened = _open(model_path, output)
    opened.check_tables()
    library.export(opened.model, output, **settings)
    note(f"Wrote {output}.")
