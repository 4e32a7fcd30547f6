"""Putting the report together. Its limits keep the page small enough to send by mail."""

from dataclasses import replace
from functools import cache

import jinja2
import numpy as np

from ..._fitted.importance import most_important
from ..drawing.annotations import SURENESS, sureness_of, with_certainty, with_names
from ..drawing.diagram import PRUNED_NOTE, Diagram, diagram_of
from ..drawing.labels import FONT_SIZE, LINE, text_of
from ..drawing.scene import scenes_of
from ..group_tables import TextTable, profiles_table, sizes_table, tables_beside
from ..words import MAX_LABEL, percent, row_count
from . import asking, overview, plots
from .contrasts import contrasts_of
from .dependencies import dependencies_of
from .held_out import fit_of
from .misfits import misfits_of
from .overlap import overlap_of
from .subject import Subject
from .tables import node_tables

MAX_TREES, MAX_CLASS_TREES = 12, 30
MAX_NODES, MAX_NODES_IN_ALL = 200, 1200
MAX_IMPORTANCES = 12
ROOM = 560.0, 560.0  # points, for one tree


def _points(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def _diagram(subject: Subject) -> Diagram:
    """The diagram for the page, with as many trees as it can hold and the page's own notes."""
    fitted, notes = subject.fitted, []
    n_classes = len(fitted.classes.labels) if fitted.classes else 0
    n_nodes = min(len(subject.variables), MAX_NODES)
    limit = min(max(MAX_TREES, min(n_classes, MAX_CLASS_TREES)), MAX_NODES_IN_ALL // n_nodes)
    diagram = diagram_of(fitted, limit)
    share = sum(tree.weight for tree in diagram.trees)
    if len(diagram.trees) < len(fitted.graphs):
        notes.append(
            f"Shown are {len(diagram.trees)} of {len(fitted.graphs):,} trees, which "
            f"make up {percent(share)} of the model."
        )
    if fitted.is_summary:
        notes.append(
            f"The model has {len(fitted.exact.mixture):,} trees. Shown is their summary: the "
            "strongest links that form a tree, with the whole model's table for each."
        )
    if fitted.graphs[0].is_pruned:
        notes.append(PRUNED_NOTE)
    if len(subject.component_names) > 1:
        diagram = with_names(diagram, subject.component_names)
    if subject.study:
        diagram = with_certainty(diagram, subject.study.edges)
    return replace(diagram, notes=notes)


def _group_tables(subject: Subject) -> list[TextTable]:
    fitted, names = subject.fitted, subject.component_names
    if not fitted.counts_groups:
        return []
    tables = [sizes_table(fitted)]
    if subject.study and subject.study.profiles is not None:
        in_words = [
            variable.finding(variable.place_of_bin(state))
            for variable in subject.variables
            for state in range(len(variable.labels))
        ]
        tables.append(profiles_table(fitted, subject.study.profiles, names, in_words))
    return tables + tables_beside(fitted, names)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pgm_mixtrees._views", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        points=_points,
        percent=percent,
        rows=row_count,
        text=text_of,
        label=lambda text: text_of(text, MAX_LABEL),
        whole="{:,.0f}".format,
        sureness=sureness_of,
    )
    environment.globals.update(
        font_size=FONT_SIZE,
        line_height=LINE,
        plot_size=(plots.WIDTH, plots.HEIGHT),
        sureness_levels=SURENESS,
        max_embedded_megabytes=asking.MAX_EMBEDDED_BYTES // 10**6,
        max_embedded_columns=asking.MAX_EMBEDDED_COLUMNS,
        max_listed=overview.MAX_LISTED,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template("report.html")


def render(subject: Subject, title: str | None) -> str:
    diagram = _diagram(subject)
    scenes, notes = scenes_of(diagram, MAX_NODES, shared=False, room=ROOM)
    overlap = overlap_of(subject) if subject.has_groups else None
    dependencies, fit = dependencies_of(subject), fit_of(subject)
    columns, misfits = overview.columns_of(subject), misfits_of(subject)
    fitted = subject.fitted.exact
    return _template().render(
        title=overview.default_title(subject) if title is None else text_of(title, MAX_LABEL),
        subject=subject,
        overview=overview.overview_of(subject, overlap, dependencies, fit, misfits, columns),
        model=asking.embedded(subject) if subject.fitted.has_tables else None,
        fit=fit,
        misfits=misfits,
        rules=subject.fitted.rules.entries if subject.fitted.rules else (),
        contrasts=contrasts_of(subject, diagram, overlap),
        group_tables=_group_tables(subject),
        importances=most_important(fitted, MAX_IMPORTANCES) if fitted.predicts else [],
        dependencies=dependencies,
        diagram=diagram,
        trees=[(scene, node_tables(subject, diagram, scene)) for scene in scenes],
        notes=notes,
        columns=columns,
        idle={column.name for column in columns if column.idle},
    )
