"""Pictures of fitted models. matplotlib is imported on use."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..._arguments import checked
from ..._io.atomic import replacing
from ..._wording import InputError, Option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("trees", "information", "history", "search", "boundaries", "curves", "profiles")
USUAL_COMPONENTS = 6
SUFFIXES = (".png", ".svg", ".pdf")
# A huge picture gets a lower resolution, so that matplotlib can hold it and a viewer open it.
DPI, MAX_SIDE, MAX_PIXELS = 200, 30_000, 5e7
# The kinds of picture that take each argument.
_USES = {
    "shared_layout": ["trees"],
    "image_shape": ["trees"],
    "X": ["boundaries", "curves"],
    "y": ["boundaries"],
    "features": ["boundaries", "curves"],
    "component_names": ["trees", "profiles"],
    "resamples": ["trees"],
    "probabilities": ["trees"],
}


def _check_use(arguments: list[str], kind: str) -> None:
    for name in arguments:
        if kind not in _USES[name]:
            kinds = [part for use in _USES[name] for part in (" or ", Option("kind", use))][1:]
            but = ", but ", Option("kind"), f" is {kind!r}."
            raise InputError(Option(name), " applies only to ", *kinds, *but)


def draw(
    model: Any,
    ax: Any = None,
    *,
    kind: str = "trees",
    max_components: int | None = None,
    max_nodes: int = 300,
    shared_layout: bool = False,
    image_shape: tuple[int, int] | None = None,
    X: Any = None,
    y: Any = None,
    features: Sequence[Hashable] | None = None,
    component_names: Sequence[str] | Mapping[int, str] | None = None,
    resamples: Any = None,
    probabilities: Any = None,
) -> Figure:
    """Draw a fitted model.

    Parameters
    ----------
    model : fitted structure, density or classifier, or a pgmpy tree
        A pgmpy network may also be a forest, or have a class node above its tree. The table that
        :func:`edge_probabilities` gives is drawn as a heat map.
    ax : matplotlib Axes, or a list with one for each tree, optional
        Where to draw; the picture shrinks to fit. By default a new pyplot figure, as large as the
        picture needs.
    kind : str, default="trees"
        - "trees": with the root on top, and each edge as wide as its information. An ensemble is
          drawn as its summary tree, the maximum spanning tree on its own pair information.
        - "information": a heat map of the mutual information of all pairs.
        - "history": the objective at each iteration of EM.
        - "search": the sizes in ``cv_results_``, or the criteria in ``selection_``.
        - "boundaries": the decision regions of a :class:`GaussianClassifier`.
        - "curves": edges between numbers, each as the median of one given the other, with bands.
        - "profiles": each column's distribution in the groups of a mixture, side by side.
    max_components : int, optional
        The most trees, curves or groups to draw; by default 6. The heaviest are drawn, and the
        picture says so. With it, or with `component_names`, an ensemble's own trees are drawn.
    max_nodes : int, default=300
        The most variables to draw in a tree, up to 2,000. Those with the strongest edges are
        drawn, and the picture says so. It does not apply with `image_shape`.
    shared_layout : bool, default=False
        Give a variable the same place in every tree, and mark the edges that differ.
    image_shape : (int, int), optional
        The columns are the pixels of an image with this height and width, row by row. Each tree
        is drawn on that grid, over its mean image.
    X : table, optional
        Rows to scatter over the boundaries or the curves.
    y : array-like of shape (n_rows,), optional
        Their classes.
    features : pair of hashable, optional
        The axes of the boundaries; the other features are summed out. By default the two that
        each separate the classes best. For curves, the one pair to draw, edge or not.
    component_names : list of str, or dict from position to str, optional
        What to call the components of a mixture, in the order of ``weights_``.
    resamples : Resamples, optional
        What :func:`bootstrap` gave for this model. An edge that under 90% of them have is dashed,
        and one that under half have is dotted.
    probabilities : DataFrame, optional
        In place of `resamples`, for a single tree: what :func:`edge_probabilities` gave for its
        columns. An edge is dashed in the same way, and labelled unless it rounds to 100%.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> from pgm_mixtrees import ChowLiuTree
    >>> tree = ChowLiuTree().fit(pd.DataFrame({"a": list("xxyy"), "b": list("uuvv")}))
    >>> figure = draw(tree)
    """
    from . import boundaries, curves, edge_curves, groups, heat_map, pixels, trees
    from .annotations import names_of_components, with_certainty, with_names, with_probabilities
    from .diagram import diagram_of, summary_diagram

    checked("kind", kind)
    limit = checked(
        "max_components", USUAL_COMPONENTS if max_components is None else max_components
    )
    max_nodes = checked("max_nodes", max_nodes)
    given = {
        "shared_layout": shared_layout or None,
        "image_shape": image_shape,
        "X": X,
        "y": y,
        "features": features,
        "component_names": component_names,
        "resamples": resamples,
        "probabilities": probabilities,
    }
    _check_use([name for name, value in given.items() if value is not None], kind)
    if resamples is not None and probabilities is not None:
        raise InputError("An edge can show resamples or probabilities, not both. Pass one.")

    if isinstance(model, pd.DataFrame):
        return heat_map.draw_probabilities(model, ax)
    if kind == "information":
        return heat_map.draw_information(model, ax)
    if kind == "history":
        return curves.draw_history(model, ax)
    if kind == "search":
        return curves.draw_search(model, ax)
    if kind == "boundaries":
        return boundaries.draw_boundaries(model, ax, X, y, features)
    if kind == "curves":
        return edge_curves.draw_curves(model, ax, limit, X, features)
    if kind == "profiles":
        return groups.draw_profiles(model, ax, limit, component_names)
    wants_components = max_components is not None or component_names is not None
    diagram = (diagram_of if wants_components else summary_diagram)(model, limit)
    if component_names is not None:
        names = names_of_components(diagram.fitted, component_names, "Component")
        diagram = with_names(diagram, names)
    if resamples is not None:
        if not hasattr(resamples, "edges_"):
            raise TypeError(
                f"resamples must be what bootstrap returns, got a {type(resamples).__name__}."
            )
        edges = resamples.edges_ if wants_components else resamples._shown_edges
        diagram = with_certainty(diagram, edges)
    if probabilities is not None:
        diagram = with_probabilities(diagram, probabilities)
    if image_shape is not None:
        return pixels.draw_pixels(diagram, ax, image_shape, shared_layout)
    return trees.draw_trees(diagram, ax, max_nodes, shared_layout)


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a PNG, SVG or PDF file, by the suffix. If that fails, an old file stays whole."""
    import matplotlib

    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"Cannot write a picture to {path}. End its name in .png, .svg or .pdf.")
    width, height = figure.get_size_inches()
    dpi = min(DPI, MAX_SIDE / max(width, height), (MAX_PIXELS / (width * height)) ** 0.5)
    # Labels stay searchable, and journals refuse the default Type 3 fonts.
    fonts = matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42})
    with fonts, replacing(path) as scratch:
        figure.savefig(scratch, format=suffix[1:], dpi=dpi)
