"""A number for every pair of variables: their information, or the probability of their edge."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from ..._fitted.record import Fitted
from ..._model.marginals import pair_information
from ..._wording import Advice, InputError
from .annotations import probability_table
from .canvas import ORANGE, TITLE_SIZE, figure_of, one_axes, size_of
from .diagram import summary_diagram
from .labels import literal, text_of, width_of

MAX_STATES_IN_ALL = 4000  # the marginals of all pairs of states then take 128 MB
MAX_LABELLED = 200  # variables for which the picture grows, so that each has a label


def _table(fitted: Fitted | None) -> tuple[np.ndarray, str]:
    if fitted is None:
        raise ValueError(
            "kind='information' needs a fitted model, or a pgmpy tree with its CPDs and one parent "
            "for each node. Pass the estimator that this graph came from."
        )
    if fitted.is_gaussian:
        within = [normal.pair_information() for normal in fitted.normals]
        return np.average(within, 0, fitted.target.priors), "Mutual information given the class"
    if not fitted.has_tables:
        given = "" if fitted.graphs[0].from_class is None else " given the class"
        return fitted.structure.information_table(), f"Mutual information{given}"
    model = fitted.exact.mixture
    if model.arities.sum() > MAX_STATES_IN_ALL:
        raise InputError(
            f"The heat map of a model is limited to {MAX_STATES_IN_ALL:,} states in all variables, "
            f"and there are {model.arities.sum():,}. ",
            Advice("Draw that of a ChowLiuStructure of the data instead.", "Use --kind trees."),
        )
    d = len(fitted.variables.names)  # without any hidden variables
    return pair_information(model)[:d, :d], "Mutual information under the model"


def _heat_map(
    ax: Any, table: np.ndarray, names: Sequence[Hashable], norm: Normalize, unit: str
) -> tuple[Axes, float]:
    """Paint the table, and return its axes and the side of a cell in points."""
    d, labels = len(table), [text_of(name, 40) for name in names]
    grows = d <= MAX_LABELLED
    side = float(np.clip(12.0 * d, 220, max(480, 7.6 * d) if grows else 700))
    margin = max(width_of(label, min(9, side / d / 1.3) if grows else 9) for label in labels)
    room = side if ax is None else size_of(one_axes(ax)).min() * 0.6
    ax = one_axes(ax, side * 1.1 + margin + 85, side + margin + 55)
    step = math.ceil(5.5 * d / room)  # label every variable if there is room for 4 pt
    style = {"fontsize": min(9, room * step / d / 1.35), **literal(labels)}

    masked = np.ma.array(table, mask=np.eye(d, dtype=bool))
    image = ax.imshow(masked, "Blues", norm, origin="upper")
    ax.set_xticks(range(0, d, step), labels[::step], rotation=90, **style)
    ax.set_yticks(range(0, d, step), labels[::step], **style)
    ax.tick_params(length=0)
    ax.set_facecolor("#d9d9d9")
    ax.grid(False)
    ax.spines[:].set_color("#c3cad2")
    inset = ax.inset_axes((1.03, 0.25, min(0.04, 12 / room), 0.5))
    ax.figure.colorbar(image, cax=inset, label=unit).outline.set_visible(False)
    return ax, room / d


def draw_information(model: object, ax: Any) -> Figure:
    diagram = summary_diagram(model, 2)
    table, title = _table(diagram.fitted)
    d, names = len(table), diagram.names
    if diagram.fitted and d > len(names):  # a multinet's trees leave out the class
        names = diagram.fitted.variables.names
    # On a linear scale, two columns that repeat each other would bleach all the rest.
    norm = PowerNorm(0.5, 0, max(table.max(), 1e-3))
    ax, cell = _heat_map(ax, table, names[:d], norm, "nats")
    ends = [tuple(edge) for edge in diagram.trees[0].edges() if max(edge) < d]
    if len(diagram.trees) == 1 and ends:
        u, v = np.array(ends).T
        size = min(0.35 * cell, 5) ** 2
        ax.scatter([*u, *v], [*v, *u], size, ORANGE, linewidths=0)
        title += "\n(dots: the edges of the tree)"
    ax.set_title(title, fontsize=TITLE_SIZE)
    return figure_of(ax)


def draw_probabilities(probabilities: pd.DataFrame, ax: Any) -> Figure:
    table = probability_table(probabilities)
    ax, _ = _heat_map(ax, table, list(probabilities.columns), Normalize(0, 1), "probability")
    ax.set_title("Probability of each edge", fontsize=TITLE_SIZE)
    return figure_of(ax)
