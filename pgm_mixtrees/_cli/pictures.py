"""What the commands share that write a model as a picture, a page or a network file."""

from pathlib import Path
from typing import Any

import click

import pgm_mixtrees as library

from .._views.drawing import save_figure
from .certainty import Data
from .files import PATH, check_output, model_argument, options
from .opened import Opened


def model_to_file(help: str) -> Any:
    output = click.option("-o", "--output", type=PATH, required=True, help=help)
    return options(model_argument, output)


names_option = click.option(
    "--component-name",
    "component_names",
    metavar="NAME",
    multiple=True,
    callback=lambda ctx, parameter, names: list(names) or None,
    help="What to call a mixture's groups. Give it once for each, in their order.",
)


def open_for(model_path: Path, output: Path, data: Data | None = None) -> Opened:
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
