"""What `fit` has found: the strongest links, and how well the model does."""

import numpy as np

from .._fitted.record import Fitted
from .._wording import counted
from .terminal import say, say_table

SHOWN_LINKS = 8


def say_links(fitted: Fitted) -> None:
    from .._views.report.dependencies import dependencies_of  # it brings in matplotlib
    from .._views.report.subject import Subject

    links = dependencies_of(Subject.of(fitted)).strongest[:SHOWN_LINKS]
    if not links:
        say("No link between two columns is stronger than chance could make it.")
    else:
        rows = [[f"  {link.first}", link.second, f"{link.information:.3f}"] for link in links]
        say_table([["Strongest links", "", "nats"], *rows], "<<>")
    say()


def say_held_out_score(fitted: Fitted) -> None:
    """That of the best size, beside that of one tree."""
    results = fitted.attributes["cv_results_"]
    sizes, scores = results["n_components"], results["validation_score"]
    best, one_tree = int(np.nanargmax(results["criterion"])), np.nanmax(scores[sizes == 1])
    rows = [["Log-probability of a held-out row (higher is better)", "nats"]]
    if sizes[best] > 1:
        rows.append([f"  the best size, {counted(sizes[best], 'tree')}", f"{scores[best]:.3f}"])
    rows.append(
        ["  one tree" + ", which no mixture beats" * int(sizes[best] == 1), f"{one_tree:.3f}"]
    )
    say_table(rows, "<>")
    say()
