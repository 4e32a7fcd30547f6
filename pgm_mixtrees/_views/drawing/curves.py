"""How a fit went: the objective of EM, and the sizes that were tried."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..._fitted.record import record_of
from ..._wording import Advice, InputError, Option, counted
from .canvas import BLUE, GREY, KEY_SIZE, PALETTE, RING, finish, one_axes
from .groups import draw_selection


def draw_history(model: object, ax: object) -> Figure:
    fitted = record_of(model)
    if fitted is None or not fitted.runs or fitted.classes:
        raise InputError(
            Advice(f"This {type(model).__name__}", "This model"),
            " keeps no history of EM. ",
            Option("kind", "history"),
            Advice(
                " takes a TreeMixture or TreeMixtureCV that was fitted to data.",
                " takes a mixture with no --target.",
            ),
        )
    runs = fitted.runs
    ax, few = one_axes(ax), len(runs) <= len(PALETTE)
    for i, (history, _) in enumerate(runs):
        style: dict[str, Any] = {"color": PALETTE[i if few else 0], "alpha": 1 if few else 0.5}
        style.update(marker="o", markersize=3, markevery=1 if len(history) <= 40 else [-1])
        ax.plot(np.arange(1, len(history) + 1), history, label=f"run {i}", **style)
    if few and len(runs) > 1:
        ax.legend(frameon=False, fontsize=KEY_SIZE, loc="lower right", ncols=1 + len(runs) // 6)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    title = "EM" if len(runs) == 1 else f"EM, {len(runs)} runs of an ensemble"
    if fitted.trials:
        title += ", after the search"
        hint = "Only the final fit is shown. For a whole curve, fit a given number of trees."
        ax.text(0.5, 0.96, hint, transform=ax.transAxes, ha="center", size=KEY_SIZE, color=GREY)
        ax.margins(y=0.1)
    title += "" if all(run.stop.is_converged for run in runs) else " (not converged)"
    return finish(ax, title, "iteration", "objective (nats per row)")


def draw_search(model: object, ax: object) -> Figure:
    fitted = record_of(model)
    if fitted and fitted.counts_groups:
        return draw_selection(fitted.attributes["selection_"], len(fitted.mixture), ax)
    if fitted is None or not fitted.trials:
        raise InputError(
            Advice(f"This {type(model).__name__}", "This model"),
            " keeps no record of a search. ",
            Option("kind", "search"),
            Advice(
                " takes a model of groups, a TreeMixtureCV or a TreeMixtureClassifier.",
                " takes a mixture whose size `fit` chose.",
            ),
        )
    results = fitted.trials
    sizes, scores = results["n_components"], results["validation_score"]
    ax, tried = one_axes(ax, 560, 320), np.unique(sizes)
    tops = [np.fmax.reduce(scores[sizes == size]) for size in tried]
    ax.plot(tried, tops, color=GREY, linewidth=1, zorder=1)
    ax.scatter(sizes, scores, 24, BLUE, zorder=2)
    best = int(np.nanargmax(results["criterion"]))
    ax.plot(sizes[best], scores[best], "o", **RING)

    ax.set_xscale("log", base=2)
    ticks = [tried[0]]
    for size in tried:  # sizes that lie close together share a label
        if np.log(size / ticks[-1]) > np.log(tried[-1] / tried[0]) / 14:
            ticks.append(size)
    ax.set_xticks(ticks, map(str, ticks))
    ax.minorticks_off()
    ax.margins(0.07)
    what = "log P(class | row)" if fitted.classes else "log-likelihood"
    title = f"Of {counted(len(tried), 'size')}, the best is {counted(sizes[best], 'tree')}"
    x = "trees in each member of the ensemble" if fitted.n_members > 1 else "trees"
    return finish(ax, title, x, f"held-out {what} (nats per row)")
