"""Pictures of hidden trees name the columns, and show the whole model."""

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
