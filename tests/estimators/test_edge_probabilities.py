"""The posterior over trees, against a sum over every spanning tree."""

import itertools
import math

import dask.dataframe as dd
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import dependent
from pgmpy.structure_score import BDeu
from scipy import sparse
from scipy.special import softmax

import pgm_mixtrees as pm
from pgm_mixtrees._learn.posterior import edge_marginals


def summed_over_trees(d, log_score):
    """`log_score` takes a tree's edges, which point away from node 0."""
    codes = itertools.product(range(d), repeat=d - 2)
    trees = [list(nx.bfs_edges(nx.from_prufer_sequence(code), 0)) for code in codes]
    table = np.zeros((d, d))
    for tree, probability in zip(trees, softmax(list(map(log_score, trees)))):
        table[tuple(np.transpose(tree))] += probability
    return table + table.T


def by_pgmpys_scores(X, equivalent_sample_size):
    score, names = BDeu(X, equivalent_sample_size=equivalent_sample_size), list(X)
    local = {(u, v): score.local_score(v, (u,)) for u, v in itertools.permutations(names, 2)}
    return summed_over_trees(
        len(names), lambda tree: math.fsum(local[names[u], names[v]] for u, v in tree)
    )


@pytest.mark.parametrize("prior", [1.0, 7.5])
@pytest.mark.parametrize("n_rows", [60, 50_000])
def test_it_is_the_sum_over_all_trees_also_with_constant_and_equal_columns(n_rows, prior):
    X = dependent(n_rows, 3)
    noise = np.random.default_rng(0).choice(list("xy"), n_rows)
    X = X.assign(same="x", copy=X["b"], noise=noise)
    found = pm.edge_probabilities(X, equivalent_sample_size=prior)
    assert list(found.index) == list(found.columns) == list(X)
    np.testing.assert_allclose(found, by_pgmpys_scores(X, prior), rtol=0, atol=1e-7)
    assert np.triu(found).sum() == pytest.approx(5, abs=1e-7)
    assert ((found > 0.05) & (found < 0.95)).any(axis=None)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 5), st.sampled_from([0, 1, 30, 1e3, 1e6]), st.integers(0, 2**32))
def test_even_tiny_probabilities_are_exact_at_any_scale(d, scale, seed):
    rng = np.random.default_rng(seed)
    logs = np.triu(scale * rng.integers(-2, 3, (d, d)) + rng.normal(size=(d, d)), 1)
    logs += logs.T
    expected = summed_over_trees(d, lambda tree: sum(logs[edge] for edge in tree))
    np.testing.assert_allclose(edge_marginals(logs), expected, rtol=1e-7, atol=1e-300)


def test_many_columns_keep_their_sum_in_any_order():
    rng = np.random.default_rng(0)
    logs = np.triu(1e4 * rng.integers(-3, 1, (120, 120)) + rng.normal(size=(120, 120)), 1)
    logs, order = logs + logs.T, rng.permutation(120)
    found, shuffled = edge_marginals(logs), np.ix_(order, order)
    assert np.triu(found).sum() == pytest.approx(119, abs=1e-7)
    np.testing.assert_allclose(edge_marginals(logs[shuffled]), found[shuffled], atol=1e-9)
    # Cayley's count: with equal weights, each edge is in 2 / d of the trees.
    np.testing.assert_allclose(edge_marginals(np.zeros((120, 120))), (1 - np.eye(120)) / 60)


def test_weights_count_rows():
    X, weights = dependent(30), np.arange(30) % 3 + 1
    expected = pm.edge_probabilities(X.loc[X.index.repeat(weights)])
    pd.testing.assert_frame_equal(pm.edge_probabilities(X, sample_weight=weights), expected)
    halves = pm.edge_probabilities(pd.concat([X, X]), sample_weight=np.tile(weights / 2, 2))
    pd.testing.assert_frame_equal(halves, expected)


def test_sparse_and_dask_tables():
    X = np.random.default_rng(0).random((80, 4)) < 0.3
    expected = pm.edge_probabilities(X)
    for table in sparse.csr_array(X), dd.from_pandas(pd.DataFrame(X), 3):
        np.testing.assert_allclose(pm.edge_probabilities(table), expected)


def test_columns_have_the_states_of_a_tree():
    X = dependent(80, 3, missing=0.1).assign(x=np.sin(np.arange(80)))
    options = {"n_bins": 3, "missing_as_state": True}
    states = pm.ChowLiuTree(**options).fit(X).discretize(X)
    np.testing.assert_allclose(pm.edge_probabilities(X, **options), by_pgmpys_scores(states, 1))


def test_one_column_and_two():
    assert pm.edge_probabilities(dependent(20)[["a"]]).to_numpy().tolist() == [[0]]
    np.testing.assert_allclose(pm.edge_probabilities(dependent(20, 2)), [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (dependent(20).assign(b=[None, "x"] * 10), {}, "gaps in 'b'.*missing_as_state=True"),
        (np.zeros((2, 501)), {}, "limited to 500 columns, and there are 501"),
        (dependent(20), {"equivalent_sample_size": 0}, "must be above 0"),
        (dependent(20), {"sample_weight": np.full(20, 1e12)}, "survey_weights"),
    ],
)
def test_what_is_refused(X, options, message):
    with pytest.raises(ValueError, match=message):
        pm.edge_probabilities(X, **options)


def test_pictures_show_the_probabilities():
    X = dependent(25)
    found, tree = pm.edge_probabilities(X), pm.ChowLiuTree("c").fit(X)
    image = pm.draw(found).axes[0].images[0]
    np.testing.assert_array_equal(image.get_array().filled(0), found)
    assert image.get_clim() == (0, 1)

    figure = pm.draw(tree, probabilities=found.iloc[::-1, ::-1])
    labels = [text.get_text() for text in figure.axes[0].texts if "%" in text.get_text()]
    expected = [f"{found.loc[u, v]:.0%}" for u, v in tree.dag_.edges]
    assert labels and sorted(labels) == sorted(text for text in expected if text != "100%")

    for model, table, message in [
        (tree, found.iloc[1:, 1:], "Only one of the tree and the probabilities has 'a'"),
        (pm.TANStructure("a").fit(X), found, "single tree without a class"),
        (X, None, "fit a model to it first"),
    ]:
        with pytest.raises(ValueError, match=message):
            pm.draw(model, probabilities=table)
    plt.close("all")
