"""Each compiled loop against plain NumPy, SciPy or networkx."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import seeds
from scipy.special import logsumexp, rel_entr, softmax
from threadpoolctl import threadpool_limits

from pgm_mixtrees._data.blocks import Block
from pgm_mixtrees._kernels import counting
from pgm_mixtrees._kernels.intrinsics import LANES
from pgm_mixtrees._kernels.spanning import best_forests
from pgm_mixtrees._kernels.transposing import transposed
from pgm_mixtrees._learn.tables.counts import Indicators
from pgm_mixtrees._learn.weighting import WeightedBlock
from pgm_mixtrees._model.forests import Forests, code_type
from pgm_mixtrees._model.mixture import Mixture, posterior

row_counts = st.sampled_from([1, 2, 7, 63, 64, 65, 513, 3100])


def random_codes(rng, n_rows, missing=0.0, widest=None):
    widest = widest or rng.choice([2, 3, 6, 130])
    arities = rng.integers(1, widest + 1, rng.integers(1, 3 if widest > 6 else 30))
    arities[rng.integers(len(arities))] = widest
    codes = rng.integers(arities[:, None], size=(len(arities), n_rows)).astype(code_type(arities))
    codes[rng.random(codes.shape) < missing] = -1
    return codes, arities


def random_forests(rng, arities, count):
    parents = np.full((count, len(arities)), -1, np.int32)
    for forest in parents:
        order = rng.permutation(len(arities))
        for i, v in enumerate(order):
            forest[v] = order[rng.integers(i)] if i and rng.random() < 0.8 else -1
    return Forests(arities, parents)


def layout_of(codes, arities):
    return Indicators.choose(arities, (codes < 0).any(axis=1), codes[:, :64])


def indicators(rng, n_rows):
    codes, arities = random_codes(rng, n_rows, rng.choice([0, 0.2]))
    layout = layout_of(codes, arities)
    return codes, layout.columns, layout.states


def product(codes, columns, states, weights):
    holds = (codes[columns] == states[:, None]).astype(float)
    return ((holds * weights) @ holds.T)[np.triu_indices(len(columns))]


def pair_table(codes, arities, weights, u, v):
    """Over the rows that hold both cells. A `u` of -1 gives the one line of a root."""
    above = codes[u] if u >= 0 else np.zeros_like(codes[v])
    table, both = (
        np.zeros((arities[u] if u >= 0 else 1, arities[v])),
        (above >= 0) & (codes[v] >= 0),
    )
    np.add.at(table, (above[both], codes[v, both]), weights[both])
    return table


@given(seeds, row_counts)
def test_counting_bits(seed, n_rows):
    codes, columns, states = indicators(np.random.default_rng(seed), n_rows)
    expected = product(codes, columns, states, 1.0)
    bits = np.zeros((len(columns), -(-n_rows // 64) * 8), np.uint8)
    out = np.full_like(expected, np.nan)
    counting.pack_bits(codes, columns, states, bits)
    counting.count_bits(bits.view(np.uint64), out)
    assert np.array_equal(out, expected)


@given(seeds, row_counts, st.integers(1, LANES))
def test_counting_lists_and_products(seed, n_rows, count):
    rng = np.random.default_rng(seed)
    coded = indicators(rng, n_rows)
    weights = rng.random((count, n_rows)) * (rng.random((count, n_rows)) < 0.8)
    expected = np.array([product(*coded, line) for line in weights])
    out = np.full_like(expected, np.nan)
    counting.count_lists(counting.list_indicators(*coded), weights, out)
    np.testing.assert_allclose(out, expected, rtol=1e-12)
    out[:] = np.nan
    counting.count_products(*coded, weights[0], out[0])
    np.testing.assert_allclose(out[0], expected[0], rtol=1e-12)


@given(seeds, row_counts, st.sampled_from([0, 0.3]), st.sampled_from([0.0, 2.5]), st.booleans())
def test_information_and_tables_from_pair_counts(seed, n_rows, missing, imaginary, whole):
    rng = np.random.default_rng(seed)
    codes, arities = random_codes(rng, n_rows, missing)
    weights = rng.random((2, n_rows)) < 0.7 if whole else rng.random((2, n_rows))
    counts = layout_of(codes, arities).count(WeightedBlock(Block.of(codes), weights))
    for (u, v), gain in zip(zip(*np.triu_indices(len(arities))), counts.gains(imaginary).values[1]):
        if u < v:
            table = pair_table(codes, arities, weights[1], u, v)
            table += imaginary / table.size
            apart = np.outer(table.sum(axis=1), table.sum(axis=0)) / (table.sum() or 1)
            assert gain == pytest.approx(rel_entr(table, apart).sum(), abs=1e-9)
    forests = random_forests(rng, arities, 2)
    cells = counts.table_counts(forests)
    for (k, v), u in np.ndenumerate(forests.parents):
        expected = pair_table(codes, arities, weights[k], u, v)
        np.testing.assert_allclose(forests.table(cells, k, v), expected, atol=1e-9)


@given(seeds, row_counts, st.sampled_from([2, 3, 6, 300]))
def test_scoring_and_counting_complete_rows(seed, n_rows, widest):
    rng = np.random.default_rng(seed)
    codes, arities = random_codes(rng, n_rows, widest=widest)
    forests, weights = random_forests(rng, arities, 2), rng.random((2, n_rows))
    cells = rng.random(forests.n_cells) * (rng.random(forests.n_cells) < 0.98)
    mixture, block = Mixture.from_counts(forests, np.ones(2), cells), Block.of(codes)
    scores, counts = np.zeros((2, n_rows)), block.table_counts(mixture, weights)
    for (k, v), u in np.ndenumerate(forests.parents):
        scores[k] += forests.table(mixture.logs, k, v)[codes[u] if u >= 0 else 0, codes[v]]
        expected = pair_table(codes, arities, weights[k], u, v)
        np.testing.assert_allclose(forests.table(counts, k, v), expected, rtol=1e-12)
    np.testing.assert_allclose(block.scores(mixture), scores, rtol=1e-12)


@given(seeds, st.integers(1, 40), st.sampled_from([1, 3, 1000]), st.sampled_from([0, 0.5, 0.95]))
def test_the_spanning_forest_is_kruskals_with_ties_to_the_earlier_pair(seed, d, levels, barred):
    rng = np.random.default_rng(seed)
    pairs, root = list(zip(*np.triu_indices(d))), int(rng.integers(d))
    gains = np.where(
        rng.random(len(pairs)) < barred, -np.inf, rng.integers(levels, size=len(pairs))
    )
    graph = nx.empty_graph(d)
    for position, ((u, v), gain) in enumerate(zip(pairs, gains)):
        if u < v and gain >= 0:
            graph.add_edge(u, v, weight=gain - position / len(pairs))
    forest, expected = nx.maximum_spanning_tree(graph), np.full(d, -1)
    for nodes in nx.connected_components(forest):
        for u, v in nx.bfs_edges(forest, root if root in nodes else min(nodes)):
            expected[v] = u
    parents = np.empty((1, d), np.int32)
    rounding = rng.normal(0, 1e-12, len(pairs))
    best_forests((gains + rounding)[None], np.array([1024.0]), root, parents)
    assert parents[0].tolist() == expected.tolist()


@given(seeds, st.integers(1, 40))
def test_the_order_of_nodes_is_depth_first(seed, d):
    forests = random_forests(np.random.default_rng(seed), np.full(d, 2), 3)
    for parents, order in zip(forests.parents, forests.order):
        graph = nx.DiGraph(list(zip(parents.tolist(), range(d))))
        assert [-1, *order] == list(nx.dfs_preorder_nodes(graph, -1))


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("shape", [(1, 1), (15, 40), (16, 16), (17, 33), (300, 70)])
def test_transposing(shape, dtype):
    codes = np.random.default_rng(0).integers(-2, 127, shape).astype(dtype)
    assert np.array_equal(transposed(codes), codes.T)


@given(seeds, row_counts, st.sampled_from([1e-9, 1.0, 40.0, 1e4]))
def test_responsibilities_are_scipys_softmax(seed, n_rows, spread):
    rng = np.random.default_rng(seed)
    scores, weights = -spread * rng.random((5, n_rows)), rng.dirichlet(np.ones(5))
    scores[1:][rng.random((4, n_rows)) < 0.2] = -np.inf
    joint = scores + np.log(weights)[:, None]
    of_rows, shares = posterior(np.asfortranarray(scores), weights)
    np.testing.assert_allclose(of_rows, logsumexp(joint, axis=0), rtol=1e-14, atol=1e-15)
    np.testing.assert_allclose(shares, softmax(joint, axis=0), rtol=2e-15, atol=1e-99)
    assert not shares[np.isinf(joint)].any()


def test_a_weighted_total_does_not_depend_on_the_threads_of_blas():
    values, weights = np.random.default_rng(0).random((2, 16_384))
    block, totals = Block.of(np.zeros((1, len(values)), np.int8), weights=weights), set()
    for count in 1, 2:
        with threadpool_limits(count):
            totals.add(tuple(block.total(np.roll(values, shift)) for shift in range(20)))
    assert len(totals) == 1
