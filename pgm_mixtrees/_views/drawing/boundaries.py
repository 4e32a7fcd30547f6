"""The decision regions of a Gaussian classifier, over one or two of its features."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..._data.inputs import as_table
from ..._data.numbers import read_numbers
from ..._data.targets import read_classes
from ..._fitted.classes import Classes
from ..._fitted.record import Fitted, record_of
from ..._gaussian.model import Normal, pooled_variances
from ..._model.mixture import log
from ..._wording import Advice, InputError, Option, counted, listed
from .canvas import GREY, INK, MARKERS, PALETTE, TITLE_SIZE, as_typed, figure_of, one_axes
from .diagram import largest
from .labels import text_of, width_of

MAX_CLASSES = 40
_GRID = 300  # points along each axis
_REACH = 2.7  # standard deviations shown about each mean: a little past the outer ellipse


def _chosen(fitted: Fitted, features: Any) -> list[int]:
    names = fitted.schema.names
    if features is None:
        priors, means = fitted.target.priors, fitted.gaussians.means
        between = priors @ (means - priors @ means) ** 2
        return sorted(largest(between / pooled_variances(fitted.normals, priors), 2).tolist())
    features = list(features) if np.iterable(features) and features not in names else [features]
    chosen = [names.index(name) for name in features if name in names]
    if not 1 <= len(set(chosen)) == len(features) <= 2:
        raise InputError(
            Option("features"), f" must be one or two of {listed(names)}, got {features!r}."
        )
    return chosen


def _rows(fitted: Fitted, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows to scatter, and the position of each one's class; -1 if that is not given."""
    if X is None and y is not None:
        raise ValueError("y gives the classes of the rows in X. Pass X too.")
    values = np.empty((0, len(fitted.schema.names)))
    if X is not None:
        table = as_table(X)
        values = read_numbers(table, fitted.schema.locate(table, fitted.kind))
    if y is None:
        return values, np.full(len(values), -1)
    cells, known = read_classes(y, len(values)), fitted.target.labels.astype(object).tolist()
    labels = cells.values.astype(object).tolist()
    if unseen := [labels[i] for i in np.unique(cells.index) if labels[i] not in known]:
        raise ValueError(f"y holds {listed(unseen)}, but the classes are {listed(known)}.")
    positions = np.array([known.index(label) if label in known else -1 for label in labels])
    return values, positions[cells.index]


def _leads(classes: Classes, costs: Any, normals: list[Normal], points: np.ndarray) -> np.ndarray:
    """(classes, points): each class's margin over the best other, 0 on its decision boundary."""
    joint = np.column_stack([n.log_density(points, []) for n in normals]) + log(classes.priors)
    merits = np.maximum(classes.merits(joint, costs), -1e300).T
    if len(merits) == 1:
        return np.ones_like(merits)
    second, first = np.sort(merits, axis=0)[-2:]
    return merits - np.where(merits == first, second, first)


def _style(c: int) -> dict[str, Any]:
    if c < 0:
        return {"color": GREY, "marker": "o"}
    return {"color": PALETTE[c % len(PALETTE)], "marker": MARKERS[c % (len(MARKERS) - 1)]}


def _plane(
    ax: Axes, classes: Classes, costs: Any, normals: list[Normal], spans: np.ndarray
) -> None:
    x, y = np.meshgrid(*np.linspace(spans[0], spans[1], _GRID).T)
    leads = _leads(classes, costs, normals, np.column_stack([x.ravel(), y.ravel()]))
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


def _line(ax: Axes, classes: Classes, costs: Any, normals: list[Normal], spans: np.ndarray) -> None:
    points = np.linspace(spans[0], spans[1], 4 * _GRID)
    x, across = points[:, 0], ax.get_xaxis_transform()
    for c, (normal, lead) in enumerate(zip(normals, _leads(classes, costs, normals, points))):
        colour = _style(c)["color"]
        ax.plot(x, classes.priors[c] * np.exp(normal.log_density(points, [])), color=colour)
        ax.fill_between(x, 0, 1, where=lead > 0, color=colour, alpha=0.13, lw=0, transform=across)
    ax.set_ylabel("prior × density")


def draw_boundaries(model: Any, ax: Axes | None, X: Any, y: Any, features: Any) -> Figure:
    fitted = record_of(model)
    if fitted is None or not fitted.is_gaussian:
        raise InputError(
            Option("kind", "boundaries"),
            Advice(
                f" takes a GaussianClassifier, not a {type(model).__name__}. Use kind='trees'.",
                " takes only --model gaussian. Use --kind trees.",
            ),
        )
    if len(fitted.target.labels) > MAX_CLASSES:
        raise InputError(
            f"Boundaries are drawn for at most {MAX_CLASSES} classes, and there are "
            f"{len(fitted.target.labels):,}. Fit on fewer classes, or use ",
            Option("kind", "trees"),
            ".",
        )
    chosen, (values, classes) = _chosen(fitted, features), _rows(fitted, X, y)
    values = values[:, chosen]
    normals = [
        Normal(mean[chosen], covariance[np.ix_(chosen, chosen)], fitted.gaussians.least[chosen])
        for mean, covariance in zip(fitted.gaussians.means, fitted.gaussians.covariances)
    ]
    ends = [normal.mean + s * normal.scale for normal in normals for s in (-_REACH, _REACH)]
    reach = np.vstack([values, *ends])
    low, high = np.nanmin(reach, axis=0), np.nanmax(reach, axis=0)
    spans = np.array([low, high]) + np.outer([-0.04, 0.04], high - low)
    labels = [text_of(label, 30) for label in fitted.target.labels]
    columns = 1 + len(labels) // 21
    ax = one_axes(ax, 380 + columns * (45 + max(map(width_of, labels))), 320)

    (_plane if len(chosen) == 2 else _line)(ax, fitted.target, model.cost_matrix, normals, spans)
    size = float(np.clip(4000 / max(len(values), 1), 2, 14))
    rung = -0.025 * ax.get_ylim()[1]  # over one feature, each class has a row under the curves
    for c in np.unique(classes):
        rows = values[classes == c]
        heights = rows[:, 1] if len(chosen) == 2 else np.full(len(rows), rung * (max(c, 0) + 1))
        style = {"linewidths": 0, "alpha": 0.7, "rasterized": len(values) > 5000, **_style(c)}
        ax.scatter(rows[:, 0], heights, size, **style)
    ax.set_xlim(*spans[:, 0])
    names = [text_of(fitted.schema.names[j], 50) for j in chosen]
    texts = [ax.set_xlabel(names[0]), *map(ax.set_ylabel, names[1:])]
    others = len(fitted.schema.names) - len(chosen)
    summed = f", with {counted(others, 'other feature')} summed out" if others else ""
    ax.set_title(f"Decision regions{summed}", fontsize=TITLE_SIZE)
    key = [Line2D([], [], linestyle="", **_style(c)) for c in range(len(labels))]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
    legend = ax.legend(key, ["-"] * len(key), frameon=False, fontsize=9, handletextpad=0.2, **place)
    for text, label in zip(legend.get_texts(), labels):  # legend() may skip a label like "_a"
        text.set_text(label)
    as_typed([*texts, *legend.get_texts()])
    return figure_of(ax)
