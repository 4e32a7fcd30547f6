"""The mutual information of every pair of variables."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from scipy.special import rel_entr

from .._core.messages import family_probabilities
from .._core.model import Mixture, starts_of
from .._estimators.classifiers.gaussian import GaussianClassifier
from .._estimators.structure import TANStructure, _Structure
from .canvas import ORANGE, figure_of, one_axes, size_of
from .diagram import Diagram, diagram_of, gaussian_information
from .labels import literal, text_of, width_of

MAX_STATES_IN_ALL = 4000


def implied_information(mixture: Mixture) -> np.ndarray:
    """(d, d): the exact information of each pair under the mixture, with zeros on the diagonal."""
    starts, forests = starts_of(mixture.arities), mixture.forests
    if starts[-1] > MAX_STATES_IN_ALL:
        raise ValueError(
            f"The heat map of a model is limited to {MAX_STATES_IN_ALL:,} states over all columns, "
            f"and there are {starts[-1]:,}. Draw that of a ChowLiuStructure of the data instead."
        )
    spans = [slice(a, b) for a, b in zip(starts, starts[1:])]
    pairs = np.zeros((starts[-1], starts[-1]))
    for k, shares in enumerate(forests.state_sums(family_probabilities(mixture))):
        own = np.zeros_like(pairs)
        for v in forests.order[k]:  # given its parent, a node is independent of all before it
            u, table = forests.parents[k, v], mixture.table(k, v)
            lines = table.T @ (own[spans[u]] if u >= 0 else own.diagonal()[None])
            own[spans[v]], own[:, spans[v]] = lines, lines.T
            own[spans[v], spans[v]] = np.diag(shares[spans[v]])
        pairs += mixture.weights[k] * own
    terms = rel_entr(pairs, np.maximum(np.outer(pairs.diagonal(), pairs.diagonal()), 1e-308))
    information = np.add.reduceat(np.add.reduceat(terms, starts[:-1]), starts[:-1], axis=1)
    np.fill_diagonal(information, 0.0)
    return np.maximum(information, 0.0)


def _table(diagram: Diagram) -> tuple[np.ndarray, str]:
    model = diagram.model
    if isinstance(model, _Structure):
        given = " given the class" if isinstance(model, TANStructure) else ""
        return model.mutual_information_.to_numpy(), f"Mutual information{given}"
    if isinstance(model, GaussianClassifier):
        within = sum(p * gaussian_information(model, c) for c, p in enumerate(model.priors_))
        return np.asarray(within), "Mutual information given the class"
    if not hasattr(model, "_mixture"):
        raise ValueError(
            "kind='information' needs a fitted model, or a pgmpy tree with its CPDs and one parent "
            "for each node. Pass the estimator that this graph came from."
        )
    return implied_information(model._mixture), "Mutual information under the model"


def draw_information(model: Any, ax: Any) -> Figure:
    diagram = diagram_of(model, 2)
    table, title = _table(diagram)
    d, names = len(table), diagram.names
    if d > len(names):  # a multinet's trees leave out the class
        names = [*names, model.class_node_]
    labels = [text_of(name, 40) for name in names[:d]]
    side = float(np.clip(12.0 * d, 220, max(480, 7.6 * d) if d <= 200 else 700))
    margin = max(width_of(label, min(9, side / d / 1.3) if d <= 200 else 9) for label in labels)
    room = side if ax is None else size_of(one_axes(ax)).min() * 0.6
    ax = one_axes(ax, side * 1.1 + margin + 85, side + margin + 55)
    step = math.ceil(5.5 * d / room)  # label every variable if there is room for 4 pt
    style = {"fontsize": min(9, room * step / d / 1.35), **literal(labels)}

    masked = np.ma.array(table, mask=np.eye(d, dtype=bool))
    # On a linear scale, two columns that repeat each other would bleach all the rest.
    image = ax.imshow(masked, "Blues", PowerNorm(0.5, 0, max(table.max(), 1e-3)), origin="upper")
    ax.set_xticks(range(0, d, step), labels[::step], rotation=90, **style)
    ax.set_yticks(range(0, d, step), labels[::step], **style)
    ax.tick_params(length=0)
    ax.set_facecolor("#d9d9d9")
    ax.grid(False)
    ax.spines[:].set_color("#c3cad2")
    ends = [tuple(edge) for edge in diagram.trees[0].edges() if max(edge) < d]
    if len(diagram.trees) == 1 and ends:
        u, v = np.array(ends).T
        size = min(0.35 * room / d, 5) ** 2
        ax.scatter([*u, *v], [*v, *u], size, ORANGE, linewidths=0)
        title += "\n(dots: the edges of the tree)"
    ax.set_title(title, fontsize=10.5)
    inset = ax.inset_axes((1.03, 0.25, min(0.04, 12 / room), 0.5))
    ax.figure.colorbar(image, cax=inset, label="nats").outline.set_visible(False)
    return figure_of(ax)
