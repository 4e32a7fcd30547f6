"""Putting the report together. Its limits keep the page within a few megabytes."""

from __future__ import annotations

from typing import Any

import jinja2
import numpy as np

from .._drawing.diagram import Diagram, diagram_of
from .._drawing.labels import FONT_SIZE, LINE, text_of
from .._drawing.scene import scenes_of
from .._estimators.base import Estimator
from .contrasts import contrasts_of
from .dependencies import dependencies_of
from .tables import node_tables, percent

MAX_TREES, MAX_CLASS_TREES = 12, 30
MAX_NODES, MAX_NODES_IN_ALL = 200, 1200
MAX_LISTED = 300  # variables


def _points(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _facts(diagram: Diagram) -> list[str]:
    model, d = diagram.model, len(diagram.names) - diagram.has_class
    facts = [type(model).__name__]
    if hasattr(model, "classes_"):
        classes = _counted(len(model.classes_), "class", "classes")
        name = text_of(model._class_name)
        if (count := len(getattr(model, "network_weights_", []))) > 1:
            facts.append(_counted(count, "tree", "trees"))
        return [*facts, _counted(d, "feature", "features"), f"predicts “{name}”, with {classes}"]
    facts.append(_counted(len(diagram.names), "variable", "variables"))
    if hasattr(model, "weights_"):
        facts.append(_counted(len(model.weights_), "tree", "trees"))
        facts.append(_counted(model.n_parameters_, "parameter", "parameters"))
    return facts


def _variables(model: Any) -> list[tuple[str, str, list[str]]]:
    """Each column's name, how it was read, and its first states."""
    schema = getattr(model, "_schema", None)
    found: list[tuple[str, str, list[str]]] = []
    for name in schema.inputs[:MAX_LISTED] if schema else []:
        if name not in model._schema.positions:
            found.append((text_of(name), "left out as an identifier", []))
            continue
        column = model._schema.columns[model._schema.positions[name]]
        nouns = ("label", "labels") if column.cuts is None else ("bin", "bins")
        states = [text_of(state, 30) for state in column.labels[:8]]
        states += ["…"] * (len(column.labels) > 8)
        found.append((text_of(name), _counted(len(column.labels), *nouns), states))
    return found


def render(model: Any, title: str | None) -> str:
    if not isinstance(model, Estimator):
        raise TypeError(
            f"Cannot report on a {type(model).__name__}. Pass a fitted model of pgm_mixtrees; "
            "TreeMixture.from_trees makes one of pgmpy trees."
        )
    d = len(diagram_of(model, 1).names)
    most = max(MAX_TREES, min(len(getattr(model, "classes_", [])), MAX_CLASS_TREES))
    diagram = diagram_of(model, min(most, MAX_NODES_IN_ALL // min(d, MAX_NODES)))
    scenes, notes = scenes_of(diagram, MAX_NODES, False, (600.0, 560.0))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pgm_mixtrees", "_report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(points=_points, percent=percent, text=text_of)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template("report.html").render(
        title=type(model).__name__ if title is None else text_of(title, 200),
        facts=_facts(diagram)[title is None :],
        diagram=diagram,
        scenes=scenes,
        notes=notes,
        tables=[node_tables(diagram, scene) for scene in scenes],
        dependencies=dependencies_of(diagram),
        contrasts=contrasts_of(diagram),
        variables=_variables(model),
        n_columns=len(model._schema.inputs) if hasattr(model, "_schema") else d,
        font_size=FONT_SIZE,
        line=LINE,
    )
