"""The decision regions of a Gaussian classifier, over one or two of its features."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._core.gaussian import Normal
from .._core.model import log
from .._estimators.classifiers.gaussian import GaussianClassifier
from .._tables.inputs import as_table
from .._tables.targets import read_classes
from .._wording import listed
from .canvas import GREY, INK, MARKERS, PALETTE, as_typed, figure_of, one_axes
from .labels import text_of, width_of

MAX_CLASSES = 40
_GRID = 300


def _chosen(model: GaussianClassifier, features: Any) -> list[int]:
    names = model._names
    if features is None:
        between = model.priors_ @ (model.means_ - model.priors_ @ model.means_) ** 2
        within = model.priors_ @ np.array([normal.scale for normal in model._normals]) ** 2
        return sorted(np.argsort(-between / within, kind="stable")[:2].tolist())
    features = list(features) if np.iterable(features) and features not in names else [features]
    chosen = [names.index(name) for name in features if name in names]
    if not 1 <= len(set(chosen)) == len(features) <= 2:
        raise ValueError(f"features must be one or two of {listed(names)}, got {features!r}.")
    return chosen


def _rows(model: GaussianClassifier, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows to scatter, and the position of each one's class; -1 if that is not given."""
    if X is None and y is not None:
        raise ValueError("y gives the classes of the rows in X. Pass X too.")
    values = np.empty((0, len(model._names))) if X is None else model._values(as_table(X))
    if y is None:
        return values, np.full(len(values), -1)
    cells, known = read_classes(y, len(values)), model.classes_.astype(object).tolist()
    labels = cells.values.astype(object).tolist()
    if unseen := [labels[i] for i in np.unique(cells.index) if labels[i] not in known]:
        raise ValueError(f"y holds {listed(unseen)}, but the classes are {listed(known)}.")
    return values, np.array([known.index(own) if own in known else -1 for own in labels])[
        cells.index
    ]


def _leads(model: GaussianClassifier, normals: list[Normal], points: np.ndarray) -> np.ndarray:
    """(classes, points): by how much a class beats the best other. It is 0 on its boundary."""
    joint = np.column_stack([own.log_density(points, []) for own in normals]) + log(model.priors_)
    logs, costs = model._normalised(joint), model._costs(model.classes_)
    merits = (np.maximum(logs, -1e300) if costs is None else -np.exp(logs) @ costs).T
    if len(merits) == 1:
        return np.ones_like(merits)
    second, first = np.sort(merits, axis=0)[-2:]
    return merits - np.where(merits == first, second, first)


def _style(c: int) -> dict[str, Any]:
    if c < 0:
        return {"color": GREY, "marker": "o"}
    return {"color": PALETTE[c % len(PALETTE)], "marker": MARKERS[c % (len(MARKERS) - 1)]}


def _plane(ax: Axes, model: GaussianClassifier, normals: list[Normal], spans: np.ndarray) -> None:
    x, y = np.meshgrid(*np.linspace(spans[0], spans[1], _GRID).T)
    leads = _leads(model, normals, np.column_stack([x.ravel(), y.ravel()]))
    angles = np.linspace(0, 2 * np.pi, 120)
    circle = np.array([np.cos(angles), np.sin(angles)])
    for c, (normal, lead) in enumerate(zip(normals, leads.reshape(-1, _GRID, _GRID))):
        colour = _style(c)["color"]
        if lead.max() > 0:
            ax.contourf(x, y, lead, [0, 2 * lead.max()], colors=[colour], alpha=0.13, zorder=0)
        if lead.max() > 0 > lead.min():
            ax.contour(x, y, lead, [0], colors=INK, linewidths=0.9, zorder=3)
        ellipse = (np.linalg.cholesky(normal.correlation) @ circle).T * normal.scale
        for radius, dashes in ((1, "-"), (2, "--")):
            ax.plot(*(normal.mean + radius * ellipse).T, dashes, color=colour, linewidth=1)
    ax.set_ylim(*spans[:, 1])


def _line(ax: Axes, model: GaussianClassifier, normals: list[Normal], spans: np.ndarray) -> None:
    points = np.linspace(spans[0], spans[1], 4 * _GRID)
    x, across = points[:, 0], ax.get_xaxis_transform()
    for c, (normal, lead) in enumerate(zip(normals, _leads(model, normals, points))):
        colour = _style(c)["color"]
        ax.plot(x, model.priors_[c] * np.exp(normal.log_density(points, [])), color=colour)
        ax.fill_between(x, 0, 1, where=lead > 0, color=colour, alpha=0.13, lw=0, transform=across)
    ax.set_ylabel("prior × density")


def draw_boundaries(model: Any, ax: Any, X: Any, y: Any, features: Any) -> Figure:
    if not isinstance(model, GaussianClassifier):
        raise ValueError(
            f"kind='boundaries' takes a GaussianClassifier, not a {type(model).__name__}. "
            "Use kind='trees'."
        )
    if len(model.classes_) > MAX_CLASSES:
        raise ValueError(
            f"Boundaries are drawn for at most {MAX_CLASSES} classes, and there are "
            f"{len(model.classes_):,}. Fit on fewer classes, or use kind='trees'."
        )
    chosen, (values, classes) = _chosen(model, features), _rows(model, X, y)
    values = values[:, chosen]
    normals = [
        Normal(mean[chosen], covariance[np.ix_(chosen, chosen)], model._least[chosen])
        for mean, covariance in zip(model.means_, model.covariances_)
    ]
    reach = np.vstack([values, *(n.mean + s * n.scale for n in normals for s in (-2.7, 2.7))])
    low, high = np.nanmin(reach, axis=0), np.nanmax(reach, axis=0)
    spans = np.array([low, high]) + np.outer([-0.04, 0.04], high - low)
    labels = [text_of(label, 30) for label in model.classes_]
    columns = 1 + len(labels) // 21
    ax = one_axes(ax, 380 + columns * (45 + max(map(width_of, labels))), 320)

    (_plane if len(chosen) == 2 else _line)(ax, model, normals, spans)
    size = float(np.clip(4000 / max(len(values), 1), 2, 14))
    rung = -0.025 * ax.get_ylim()[1]  # over one feature, each class has a row under the curves
    for c in np.unique(classes):
        own = values[classes == c]
        heights = own[:, 1] if len(chosen) == 2 else np.full(len(own), rung * (max(c, 0) + 1))
        style = {"linewidths": 0, "alpha": 0.7, "rasterized": len(values) > 5000, **_style(c)}
        ax.scatter(own[:, 0], heights, size, **style)
    ax.set_xlim(*spans[:, 0])
    texts = [
        put(text_of(model._names[j], 50)) for put, j in zip((ax.set_xlabel, ax.set_ylabel), chosen)
    ]
    others = len(model._names) - len(chosen)
    summed = f", with {others:,} other feature{'s' * (others > 1)} summed out" if others else ""
    ax.set_title(f"Decision regions{summed}", fontsize=10.5)
    key = [Line2D([], [], linestyle="", **_style(c)) for c in range(len(labels))]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
    legend = ax.legend(key, ["-"] * len(key), frameon=False, fontsize=9, handletextpad=0.2, **place)
    for text, label in zip(legend.get_texts(), labels):  # legend() may skip a label like "_a"
        text.set_text(label)
    as_typed([*texts, *legend.get_texts()])
    return figure_of(ax)
