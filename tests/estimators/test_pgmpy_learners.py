"""The structures beside pgmpy's own learners: their scores, and their other edge weights."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import dependent
from pgmpy import causal_discovery
from pgmpy.base import DAG
from pgmpy.metrics import StructureScore
from scipy import sparse
from sklearn.model_selection import GridSearchCV

import pgm_mixtrees as pm

X = dependent(300)


def agreement(first, second):
    return np.mean(first == second)


def pgmpys_tree(X, class_node, weights):
    """By its own learners where it has them, and else by their forerunner."""
    options = {"edge_weights_fn": weights, "show_progress": False}
    if not hasattr(causal_discovery, "ChowLiu"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            from pgmpy.estimators import TreeSearch

            search = TreeSearch(X, "b", n_jobs=1)
            return search.estimate("tan" if class_node else "chow-liu", class_node, **options)
    options |= {"root_node": "b", "n_jobs": 1}
    if class_node:
        return causal_discovery.TAN(class_node, **options).fit(X.astype("category")).causal_graph_
    return causal_discovery.ChowLiu(**options).fit(X.astype("category")).causal_graph_


@pytest.mark.parametrize("class_node", [None, "a"])
def test_each_edge_weight_gives_pgmpys_tree(class_node):
    rng, found = np.random.default_rng(0), set()
    table = {
        name: rng.integers(size, size=200) for name, size in zip("abcdef", [2, 2, 3, 4, 9, 12])
    }
    table = pd.DataFrame(table)
    model = pm.TANStructure(class_node, "b") if class_node else pm.ChowLiuStructure("b")
    for weights in "mutual_info", "adjusted_mutual_info", "normalized_mutual_info", agreement:
        graph = model.set_params(edge_weights_fn=weights).fit(table).dag_
        assert set(graph.edges) == set(pgmpys_tree(table, class_node, weights).edges)
        for u, v, weight in graph.edges(data="weight"):
            assert u == class_node or weight == pytest.approx(model.mutual_information_.loc[u, v])
        found.add(frozenset(graph.edges))
    assert len(found) >= 3


def test_another_weight_takes_gaps_constraints_and_sparse_rows_and_is_saved(tmp_path):
    def observed_only(first, second):
        assert min(first.min(), second.min()) >= 0
        return -1e-20 * agreement(first, second)

    model = pm.ChowLiuStructure(edge_weights_fn=observed_only, required_edges=[("a", "e")])
    graph = model.fit(dependent(100, missing=0.2)).dag_
    assert nx.is_tree(graph) and graph.has_edge("a", "e")
    ones = np.random.default_rng(0).random((50, 5)) < 0.3
    model = pm.ChowLiuStructure(edge_weights_fn="adjusted_mutual_info").fit(ones)
    model.save(tmp_path / "tree")
    again = pm.load(tmp_path / "tree").fit(sparse.csr_array(ones))
    assert set(again.dag_.edges) == set(model.dag_.edges)


@pytest.mark.parametrize(
    ("weights", "sample_weight", "message"),
    [
        ("gini", None, "if not a function, must be one of 'mutual_info'"),
        (lambda *_: np.nan, None, "gave nan"),
        (agreement, np.arange(300), "no sample_weight"),
    ],
)
def test_edge_weights_that_are_refused(weights, sample_weight, message):
    with pytest.raises(ValueError, match=message):
        pm.ChowLiuStructure(edge_weights_fn=weights).fit(X, sample_weight=sample_weight)


@pytest.mark.parametrize("model", [pm.ChowLiuStructure(edge_penalty=40), pm.TANStructure("a")])
def test_scores_are_those_of_pgmpys_learners(model):
    table = X.assign(noise=np.random.default_rng(0).choice(list("xy"), len(X)))
    graph, truth = model.fit(table).dag_, DAG(zip(table.columns, table.columns[1:]))
    # A search that may take no step hands its start back.
    options = {"return_type": "dag", "max_iter": 0, "show_progress": False}
    theirs = causal_discovery.HillClimbSearch("bic-d", graph, **options).fit(table)
    for metric in None, "structure_score", StructureScore("k2"):
        assert model.score(table, metric=metric) == pytest.approx(
            theirs.score(table, metric=metric)
        )
    assert model.score(true_graph=truth) == theirs.score(true_graph=truth) > 0


def test_numbers_are_scored_in_their_bins_and_a_class_may_be_y():
    table, bic = X.assign(x=np.sin(np.arange(len(X)))), {"metric": "structure_score"}
    expected = -pm.ChowLiuTree(equivalent_sample_size=0).fit(table).bic(table) / 2
    assert pm.ChowLiuStructure().fit(table).score(table, **bic) == pytest.approx(expected)
    features, y = table.drop(columns="a"), table["a"]
    model = pm.TANStructure("a").fit(features, y)
    assert model.score(features, y, **bic) == model.score(table, **bic)
    with pytest.raises(ValueError, match="lacks the class 'a'"):
        model.score(features)


def test_gaps_that_are_a_state_are_scored_as_one():
    table, bic = X.assign(n=[1, 2, None] * 100), {"metric": "structure_score"}
    labelled = X.assign(n=list("uvw") * 100)
    found = pm.ChowLiuStructure(missing_as_state=True).fit(table).score(table, **bic)
    assert found == pytest.approx(pm.ChowLiuStructure().fit(labelled).score(labelled, **bic))


def test_a_search_can_choose_the_penalty():
    search = GridSearchCV(
        pm.ChowLiuStructure(),
        {"edge_penalty": [np.inf, "bic"]},
        scoring=lambda model, rows: model.score(rows, metric="structure_score"),
        cv=2,
    )
    assert search.fit(X).best_params_ == {"edge_penalty": "bic"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either X or true_graph"),
        ({"X": X, "true_graph": DAG()}, "either X or true_graph"),
        ({"X": X, "metric": "SHD"}, "With X, metric must be one of .*'structure_score'"),
        ({"X": X.assign(b=X["b"].mask(X.index < 3))}, "complete rows, but 'b'"),
    ],
)
def test_scores_that_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        pm.ChowLiuStructure().fit(X).score(**arguments)
