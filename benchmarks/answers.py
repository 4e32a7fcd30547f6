"""The size and speed of the default reports, and the cost and false alarms of `check_fit`.

MIXTREES_DATA=FOLDER python benchmarks/answers.py [--quick] [PART ...]
"""

from __future__ import annotations

import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from business import BUSINESS, business_split
from measuring import chosen, environment, megabytes, seconds, show, timed

import pgm_mixtrees as pm

sys.path.append(str(Path(__file__).parents[1] / "tests"))

_TIME_SINCE_OPENING = "() => document.body.getBoundingClientRect() && performance.now()"
# Sets one control after another, and times each answer until the page is laid out anew.
_TIME_ANSWERS = """() => [...document.querySelectorAll("#columns form")].flatMap(form => {
    const control = form.querySelector("select, [type=text]");
    if (!control) return [];
    const start = performance.now();
    control.value = control.options ? "0" : "40";
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
    document.body.getBoundingClientRect();
    return [performance.now() - start];
})"""


@cache
def _fitted(name: str, quick: bool) -> tuple[Any, pd.DataFrame]:
    train = business_split(name)[0][: 300 if quick else None]
    return pm.TreeMixtureCV(random_state=0, verbose=False).fit(train), train


def _difference(page: Any, model: Any, table: pd.DataFrame) -> float:
    """The largest between the page and the library, given a label and a range of some rows."""
    import browsers

    shown, largest = list(page.evaluate(browsers.ASK, [])), 0.0
    states, cut = model.state_names_, model.bin_edges_
    labels = [name for name in shown if name not in cut and 1 < len(states[name]) <= 12]
    numbers = [name for name in shown if name in cut and table[name].dtype.kind in "if"]
    for label, number in zip(labels[:3], numbers):
        low, state = float(table[number].median()), states[label][0]
        typed = [[label, str(state)], [f"{number}: from", str(low)]]
        found = page.evaluate(browsers.ASK, typed)
        answers = model.marginals({label: state, number: pd.Interval(low, np.inf, "both")})
        for name, expected in answers.groupby("variable")["probability"]:
            if len(found.get(name, ())) == len(expected):  # the page has its own order
                largest = max(largest, abs(np.sort(found[name]) - np.sort(expected)).max())
    return largest


def pages(quick: bool) -> None:
    import browsers

    lines = []
    with tempfile.TemporaryDirectory() as name:
        folder, writing = Path(name), {}
        for name in ["wa_churn"] if quick else BUSINESS:
            model = _fitted(name, quick)[0]
            writing[name] = timed(partial(pm.report, model, folder / f"{name}.html"))[1]
        with browsers.chromium() as chromium, browsers.firefox_page(folder) as firefox:
            both = chromium.new_page(offline=True), firefox
            for name, written in writing.items():
                path, (model, train) = folder / f"{name}.html", _fitted(name, quick)
                times, differences = [], []
                for page in both:
                    opening = browsers.open_page(page, path.as_uri()).evaluate(_TIME_SINCE_OPENING)
                    answers = page.evaluate(_TIME_ANSWERS)
                    times.append(np.array([opening, np.median(answers), max(answers)]) / 1000)
                    differences.append(_difference(page, model, train))
                cells = ["; ".join(map(seconds, pair)) for pair in zip(*times)]
                size = megabytes(path.stat().st_size)
                lines.append([name, size, seconds(written), *cells, f"{max(differences):.0e}"])
    header = ["", "Page", "Writing", "Opening", "An answer", "The slowest", "Largest difference"]
    show("The default report, in Chromium; in Firefox", header, lines)


def check_fit(quick: bool) -> None:
    lines, n_tables = [], 2 if quick else 5
    for name in ["wa_churn"] if quick else BUSINESS:
        model, train = _fitted(name, quick)
        tree = pm.ChowLiuTree(numbers="smooth").fit(train)
        under_tree = len(tree.check_fit(train))
        found, time = timed(partial(model.check_fit, train))
        drawn = (model.sample(len(train), random_state=1 + seed) for seed in range(n_tables))
        alarms = sum(not model.check_fit(rows).empty for rows in drawn)
        lines.append([name, seconds(time), len(found), under_tree, f"{alarms} of {n_tables}"])
    header = ["", "Time", "Questions found", "Under one tree", "False alarms on its own samples"]
    show("`check_fit` of `TreeMixtureCV()` on its training rows", header, lines)


PARTS = {part.__name__: part for part in (pages, check_fit)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts, quick = chosen(PARTS, __doc__)
    print(environment())
    for part in parts:
        part(quick)
