"""Photograph the report of docs/report.md. It needs Chromium and ".[test]".

Run it from anywhere: python docs/figures/report.py
"""

import sys
import tempfile
from pathlib import Path

from sklearn.datasets import load_wine

import pgm_mixtrees as mt

DOCS = Path(__file__).parents[1]
sys.path.append(str(DOCS.parent / "tests"))
import browsers  # noqa: E402

X, y = load_wine(return_X_y=True, as_frame=True)
y = y.map({0: "A", 1: "B", 2: "C"})
model = mt.TANClassifier(class_node="cultivar").fit(X, y)
with tempfile.TemporaryDirectory() as folder, browsers.chromium() as chromium:
    path = Path(folder, "wine.html")
    mt.report(model, path, X=X, y=y, title="Which cultivar?")
    page = chromium.new_page(offline=True)
    browsers.open_page(page, path.as_uri(), {"width": 1140, "height": 1060})
    page.get_by_label("alcohol: exactly").fill("13.4")
    page.get_by_label("malic_acid: from").fill("2.5")
    page.screenshot(path=DOCS / "images" / "report.png")
