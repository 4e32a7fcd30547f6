"""Tables to report on, and the parts of a report before they become a page."""

from dataclasses import replace

import numpy as np
import pandas as pd

import pgm_mixtrees as mt
from pgm_mixtrees._evaluate.report import subject_of
from pgm_mixtrees._evaluate.resampling import Sample
from pgm_mixtrees._evaluate.study import study_of
from pgm_mixtrees._views.drawing.diagram import diagram_of
from pgm_mixtrees._views.drawing.scene import scenes_of
from pgm_mixtrees._views.report.tables import node_tables


def two_classes():
    """In the first class b follows a, in the second c does; only d differs by itself."""
    rng, y = np.random.default_rng(0), np.repeat(["no", "yes"], [600, 400])
    a, b, c = rng.integers(3, size=(3, 1000))
    follows = rng.random(1000) < 0.8
    b, c = np.where(follows & (y == "no"), a, b), np.where(follows & (y == "yes"), a, c)
    d = (rng.random(1000) < np.where(y == "yes", 0.9, 0.2)).astype(int)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d}), y


def page_of(model, folder, **options):
    mt.report(model, folder / "report.html", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def studied(model, X, y=None, sample_weight=None, n_resamples=5):
    study = study_of(Sample.read(model, X, y, sample_weight), n_resamples, 0, False)
    return replace(subject_of(model), study=study)


def tables_of(model, *rows):
    """For each tree, the table of each column by its name."""
    subject = studied(model, *rows) if rows else subject_of(model)
    diagram = diagram_of(subject.fitted, None)
    return [
        {
            diagram.names[node.variable]: table
            for node, table in zip(scene.nodes, node_tables(subject, diagram, scene))
        }
        for scene in scenes_of(diagram, 200, False, (500, 500))[0]
    ]
