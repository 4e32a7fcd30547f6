"""How a fit went: the climb of EM, and the candidates of a search."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .canvas import GREY, MARKERS, ORANGE, PALETTE, figure_of, one_axes


def _finish(ax: Axes, title: str, x: str, y: str) -> Figure:
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, fontsize=10.5)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="#e3e7eb", linewidth=0.6)
    ax.set_axisbelow(True)
    return figure_of(ax)


def draw_history(model: Any, ax: Any) -> Figure:
    runs = getattr(model, "runs_", [])
    if not runs:
        raise ValueError(
            f"This {type(model).__name__} keeps no history of EM. kind='history' takes a "
            "TreeMixture or TreeMixtureCV that was fitted to data."
        )
    ax, few = one_axes(ax), len(runs) <= len(PALETTE)
    for i, run in enumerate(runs):
        style: dict[str, Any] = {"color": PALETTE[i if few else 0], "alpha": 1 if few else 0.5}
        style.update(marker="o", markersize=3, markevery=1 if run.n_iter_ <= 40 else [-1])
        ax.plot(np.arange(1, run.n_iter_ + 1), run.history_, label=f"run {i}", **style)
    if few and len(runs) > 1:
        ax.legend(frameon=False, fontsize=8, loc="lower right", ncols=1 + len(runs) // 6)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    title = "EM" if len(runs) == 1 else f"EM, {len(runs)} pooled runs"
    title += "" if model.converged_ else " (not converged)"
    return _finish(ax, title, "iteration", "objective (nats per row)")


def _symbol(label: str, marker: str, colour: Any, **style: Any) -> Line2D:
    return Line2D([], [], linestyle="", marker=marker, color=colour, label=label, **style)


def draw_search(model: Any, ax: Any) -> Figure:
    if not hasattr(model, "cv_results_"):
        raise ValueError(
            f"This {type(model).__name__} has no cv_results_. kind='search' takes a TreeMixtureCV "
            "or a TreeMixtureClassifier."
        )
    keys = "n_components", "validation_score", "shrinkage", "init"
    sizes, scores, shrinkages, starts = (np.asarray(model.cv_results_[key]) for key in keys)
    best = getattr(model, "best_index_", np.nanargmax(scores))
    ax, tried = one_axes(ax, 500, 290), np.unique(sizes)
    tops = [np.fmax.reduce(scores[sizes == size]) for size in tried]
    key = ax.plot(tried, tops, color=GREY, linewidth=1, label="best of each size", zorder=1)

    amounts, ranks = np.unique(shrinkages, return_inverse=True)
    colours = colormaps["viridis"](np.linspace(0.05, 0.85, len(amounts)))
    for i in range(0, len(amounts), 1 + len(amounts) // 9):
        key.append(_symbol(f"shrinkage {amounts[i]:.4g}", "o", colours[i]))
    for i, start in enumerate(dict.fromkeys(starts.tolist())):
        own, marker = starts == start, MARKERS[i % len(MARKERS)]
        style = {"marker": marker, "edgecolors": "white", "linewidths": 0.5, "zorder": 2}
        ax.scatter(sizes[own], scores[own], 38, colours[ranks[own]], **style)
        key.append(_symbol(f"init {start}", marker, GREY, fillstyle="none"))
    ring = {"fillstyle": "none", "markersize": 13, "markeredgewidth": 1.5, "linestyle": ""}
    key += ax.plot(sizes[best], scores[best], "o", color=ORANGE, label="chosen", **ring)

    ax.set_xscale("log", base=2)
    ticks = [tried[0]]
    for size in tried:  # sizes that lie close together share a label
        if np.log(size / ticks[-1]) > np.log(tried[-1] / tried[0]) / 14:
            ticks.append(size)
    ax.set_xticks(ticks, map(str, ticks))
    ax.minorticks_off()
    ax.margins(0.07)
    ax.legend(handles=key, frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    what = "log P(class | row)" if hasattr(model, "classes_") else "log-likelihood"
    title = f"Search: {len(sizes)} candidate{'s' * (len(sizes) > 1)}"
    return _finish(ax, title, "components", f"held-out {what} (nats per row)")
