"""Pictures and the report of hidden trees name the columns, and answer from the whole model."""

import browsers
import numpy as np
import pytest
from oracles import dependent
from sklearn.metrics import mutual_info_score

import pgm_mixtrees as pm


@pytest.fixture(scope="module")
def model():
    return pm.HiddenTree(4, n_ensemble=2, max_iter=5, random_state=0).fit(dependent(300, 5))


def test_one_tree_of_the_columns_is_drawn(model):
    (ax,) = pm.draw(model).axes
    assert sorted(text.get_text() for text in ax.texts) == list("abcde")


def test_the_heat_map_is_the_whole_models(model):
    found = pm.draw(model, kind="information").axes[0].images[0].get_array()
    assert found.shape == (5, 5)
    for v, name in enumerate("bcde", 1):
        counts = np.round(1e9 * model.query(["a", name]).values)
        assert found[0, v] == pytest.approx(mutual_info_score(None, None, contingency=counts), 1e-5)


def test_the_report_answers_as_python_does(model, chromium, tmp_path):
    path, evidence = tmp_path / "report.html", {"b": "p", "e": "q"}
    pm.report(model, path, X=dependent(300, 5), n_resamples=3)
    page = browsers.open_page(chromium.new_page(offline=True), path.as_uri())
    found = page.evaluate(browsers.ASK, list(map(list, evidence.items())))
    text = page.evaluate("() => document.body.innerText")
    assert "a hidden variable" in text and "hidden_" not in text and "groups" not in text
    for name in "acd":
        np.testing.assert_allclose(found[name], model.query([name], evidence).values, atol=1e-9)
