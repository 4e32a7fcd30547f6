"""An ensemble is shown by one tree, which is checked against its queries and networkx."""

from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from oracles import dependent
from report_support import page_of, studied, tables_of, two_classes
from scipy.special import rel_entr

import pgm_mixtrees as mt
from pgm_mixtrees._views.drawing.diagram import summary_diagram
from pgm_mixtrees._views.report.dependencies import dependencies_of

TABLE = dependent(300, 6)


@pytest.fixture(scope="module")
def model():
    yield mt.TreeMixture(3, n_ensemble=3, max_iter=5, tol=1, random_state=0).fit(TABLE)
    plt.close("all")


def best_tree(model, names, evidence=None):
    graph = nx.Graph()
    for pair in combinations(names, 2):
        joint = model.query(pair, evidence).values
        graph.add_edge(*pair, weight=rel_entr(joint, np.outer(joint.sum(1), joint.sum(0))).sum())
    return {frozenset(e[:2]): e[2] for e in nx.maximum_spanning_tree(graph).edges(data="weight")}


def edges_of(diagram, tree):
    return {
        frozenset(diagram.names[v] for v in edge): tree.information[child]
        for edge, child in tree.edges().items()
    }


def test_it_is_the_maximum_spanning_tree_on_the_models_pair_information(model):
    diagram = summary_diagram(model, 6)
    (tree,) = diagram.trees
    assert edges_of(diagram, tree) == pytest.approx(best_tree(model, list(TABLE)))


def test_a_multinet_has_one_for_each_class():
    X, y = two_classes()
    model = mt.MultinetClassifier(2, n_ensemble=2, random_state=0).fit(X, y)
    diagram = summary_diagram(model, 6)
    for label, tree in zip(model.classes_, diagram.trees, strict=True):
        expected = best_tree(model, list(X), {"class": label})
        assert edges_of(diagram, tree) == pytest.approx(expected) and label in tree.title


def test_draw_shows_it_unless_components_are_asked_for(model):
    figure = mt.draw(model)
    assert len(figure.axes) == 1
    assert any("ensemble of 9 trees" in text.get_text() for text in figure.findobj(plt.Text))
    assert len(mt.draw(model, max_components=4).axes) == 4
    resamples = mt.bootstrap(model, TABLE, n_resamples=3, random_state=0)
    assert len(mt.draw(model, resamples=resamples).axes) == 1
    assert len(mt.draw(model, resamples=resamples, max_components=2).axes) == 2


def test_the_report_gives_the_whole_models_tables_and_how_sure_each_link_is(model, tmp_path):
    (tables,) = tables_of(model)
    for name, table in tables.items():
        if table.keys != [name]:
            joint = model.query([*table.keys, name]).values
            shares = [line.shares for line in table.lines]
            np.testing.assert_allclose(shares, joint / joint.sum(axis=1, keepdims=True))
            np.testing.assert_allclose([line.support for line in table.lines], 300 * joint.sum(1))
    assert dependencies_of(studied(model, TABLE)).strongest[0].certainty == 1
    page = page_of(model, tmp_path)
    assert page.count('class="tree"') == 1 and "The model has 9 trees" in page
    with pytest.raises(ValueError, match="trees of an ensemble"):
        page_of(model, tmp_path, component_names=["a"])
