"""`mixtrees demo`."""

import math
from pathlib import Path
from typing import Any

import click
import pandas as pd

from ... import ChowLiuTree, TreeMixture
from ..._views.drawing import SUFFIXES
from ..files import PATH, check_output
from ..pictures import check_suffix, save_picture
from ..terminal import note, say, say_table

SHAPE, N_TREES = (8, 8), 12


def _digits() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Black and white images, as rows to fit and rows to hold out."""
    from sklearn.datasets import load_digits

    names = [f"r{row}c{column}" for row in range(SHAPE[0]) for column in range(SHAPE[1])]
    ink = pd.DataFrame(load_digits().data >= 8, columns=names)
    # Declared, so that a pixel that is always blank in fitting may still be inked later.
    pixels = ink.map({False: "blank", True: "ink"}.get).astype(
        pd.CategoricalDtype(["blank", "ink"])
    )
    held = pixels.sample(frac=0.25, random_state=0)
    return pixels.drop(held.index), held


def _ask_pgmpy(tree: Any) -> None:
    from pgmpy.inference import VariableElimination

    parent, child, _ = max(tree.edges(data="weight"), key=lambda edge: edge[2])
    say(f"The heaviest tree is a pgmpy {type(tree).__name__}. VariableElimination(tree) answers:")
    engine, rows = VariableElimination(tree), []
    for evidence in {}, {child: "ink"}, {child: "blank"}:
        factor = engine.query([parent], evidence, show_progress=False)
        given = "".join(f" | {name} = {state}" for name, state in evidence.items())
        rows.append([f"  P({parent} = ink{given})", f"{factor.get_value(**{parent: 'ink'}):.3f}"])
    say_table(rows, "<>")


@click.command()
@click.option(
    "-o", "--output", type=PATH, default="mixtrees-demo.png", help="By default mixtrees-demo.png."
)
def demo(output: Path) -> None:
    """Fit a mixture of trees to scikit-learn's digits, query it through pgmpy, and draw it."""
    check_output(output, [])
    check_suffix(output, *SUFFIXES)
    train, held = _digits()
    say(f"Learning from {len(train):,} handwritten digits of 8 x 8 black or white pixels.")
    note("The first run compiles the kernels, and takes longer.")
    # This start groups images that look alike, so that each tree lies on a recognisable digit.
    mixture = TreeMixture(N_TREES, init="independent", random_state=0, tol=1e-3, verbose=False)
    models = {
        # No edge can gain more than a nat for each row.
        "independent pixels": ChowLiuTree(edge_penalty=len(train)),
        "one Chow-Liu tree": ChowLiuTree(),
        f"mixture of {N_TREES} trees": mixture,
    }
    bits = {name: -model.fit(train).score(held) / math.log(2) for name, model in models.items()}
    say()
    say(f"Bits per image on {len(held)} held-out digits (fewer is better):")
    say_table([[f"  {name}", f"{value:.2f}"] for name, value in bits.items()], "<>")
    say()
    _ask_pgmpy(mixture.trees_[0])
    save_picture(mixture, output, image_shape=SHAPE, max_components=N_TREES)
    say()
    say(f"Saved a picture of the trees as {output}.")
    say("Next, try your own table: mixtrees fit TABLE.csv -o my.model")
