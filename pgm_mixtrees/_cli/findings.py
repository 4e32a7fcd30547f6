"""What `fit` has found: the strongest links, and how well the model does."""

import textwrap

import numpy as np

from .._data.inputs import as_table, is_dask
from .._data.sources import Labelled
from .._fitted.checking import MAX_CHECKED_ROWS, Check, can_check, check_fit, question_of
from .._fitted.importance import most_important
from .._fitted.record import Fitted
from .._io.tables.spelling import spell
from .._wording import counted
from .terminal import say, say_table
from .training import Roles, TrainingTable

SHOWN_LINKS, SHOWN_MISFITS = 8, 3


def check_of(fitted: Fitted, table: TrainingTable, roles: Roles) -> Check | None:
    """Run `check_fit` on the training table. Return None if the model cannot be checked."""
    if not can_check(fitted):
        return None
    frame = table.frame
    if is_dask(frame):
        share = MAX_CHECKED_ROWS / table.n_rows
        frame = (frame.sample(frac=share, random_state=0) if share < 1 else frame).compute()
    rows = Labelled.to_fit(as_table(frame), None, roles.split(frame)[2])
    return check_fit(fitted.joint, rows.table, rows.weights, "ignore")


def say_check(fitted: Fitted, check: Check) -> None:
    say(check.verdict)
    if check.misfits:
        rows = [["The clearest differences", "model", "rows", ""]]
        for one in check.misfits[:SHOWN_MISFITS]:
            answers = f"{one.model:.1%}", f"{one.observed:.1%}", f"of {one.rows:,.0f}"
            rows.append([f"  {question_of(fitted.joint, one)}", *answers])
        say_table(rows, "<>><")
    if check.caveat:
        say(textwrap.fill(check.caveat, 100))
    say()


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


def say_importances(fitted: Fitted) -> None:
    rows = [
        [f"  {spell(name)}", f"{nats:.3f}"] for name, nats in most_important(fitted, SHOWN_LINKS)
    ]
    if rows:
        say_table([["Columns that the prediction would miss most", "nats"], *rows], "<>")
    else:
        say("The prediction would miss no single column.")
    say()


def say_held_out_score(fitted: Fitted) -> None:
    """Print the held-out log-likelihood of the best size, beside that of one tree."""
    results = fitted.trials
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
