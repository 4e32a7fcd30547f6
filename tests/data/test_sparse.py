import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import rel_entr
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB

import pgm_mixtrees as mt
from pgm_mixtrees._data import sources
from pgm_mixtrees._data.inputs import as_table
from pgm_mixtrees._data.sparse_blocks import SparseBlock
from pgm_mixtrees._fitted.record import record_of

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def shortcut(monkeypatch):
    """Send every complete binary matrix down the sparse path, however dense it is."""
    monkeypatch.setattr(sources, "WIDE", 0)


@pytest.fixture(params=[0, sources.WIDE], ids=["shortcut", "dense blocks"])
def either_path(request, monkeypatch):
    monkeypatch.setattr(sources, "WIDE", request.param)


def baskets(n=400, d=30, seed=0):
    """Rows of three kinds, each with its own likely columns, and their kinds."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=n)
    X = rng.random((n, d)) < (rng.random((3, d)) ** 3 * 0.5 + 0.02)[kind]
    X[:, 1::3] |= X[:, ::3] & (rng.random((n, d // 3)) < 0.6)
    return X.astype(np.int64), kind


def wide(n, d, per_row, seed=0):
    rng = np.random.default_rng(seed)
    columns = (d * rng.random(n * per_row) ** 3).astype(int)
    cells = np.repeat(np.arange(n), per_row), columns
    return sparse.csr_array((np.ones(n * per_row, bool), cells), (n, d))


def assert_same_model(one, other):
    assert one.state_names_ == other.state_names_
    assert_array_equal(
        record_of(one).mixture.forests.parents, record_of(other).mixture.forests.parents
    )
    assert_allclose(record_of(one).mixture.weights, record_of(other).mixture.weights, atol=1e-9)
    assert_allclose(record_of(one).mixture.tables, record_of(other).mixture.tables, atol=1e-9)


def edges(structure):
    return {(u, v): weight for u, v, weight in structure.dag_.edges(data="weight")}


@st.composite
def problems(draw):
    """Binary tables that are full of ties, with weights, smoothing, penalties and constraints."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = rng.choice([1, 3, 8, 30, 120]), rng.integers(1, 36)
    X = rng.random((n, d)) < rng.choice([0, 0.01, 0.03, 0.1, 0.5, 0.95, 1], d)
    if draw(st.booleans()):  # columns that never meet, with very unequal counts
        X = rng.choice(d + 1, n, p=rng.dirichlet(np.full(d + 1, 0.5)))[:, None] == np.arange(d)
    for _ in range(rng.integers(4)):
        X[:, rng.integers(d)] = X[:, rng.integers(d)] ^ (rng.random() < 0.3)
    weights = [None, rng.integers(1, 4, n), rng.exponential(size=n) ** 3 + 1e-3][rng.integers(3)]
    weights = weights if weights is None else weights * rng.choice([1, 1, 1e-3])
    pairs = [(u, v) for u in range(d) for v in range(u)]
    pairs = [pairs[i] for i in rng.permutation(len(pairs))]
    n_required, barred = rng.integers(3), int(len(pairs) * rng.choice([0, 0, 0.2, 0.9]))
    options = {
        "root_node": int(rng.integers(d)),
        "equivalent_sample_size": rng.choice([0, 0.1, 1, 10, 200]),
        "edge_penalty": [0.0, 0.0, 0.0, 0.02, 0.5, "aic", "bic"][rng.integers(7)],
        "required_edges": pairs[:n_required],
        "forbidden_edges": pairs[n_required : n_required + barred],
    }
    return X, weights, options


@settings(max_examples=600)
@given(problem=problems())
def test_the_shortcut_gives_the_tree_of_the_dense_path(shortcut, problem):
    X, weights, options = problem
    matrix = sparse.csr_array(X)
    dense, found = (mt.ChowLiuTree(**options).fit(T, sample_weight=weights) for T in (X, matrix))
    assert isinstance(
        sources.encode(record_of(found).schema, as_table(matrix)).blocks[0], SparseBlock
    )
    assert_same_model(found, dense)
    assert_allclose(found.score_samples(matrix), dense.score_samples(X), atol=1e-7)


def smoothed_gains(X, imaginary):
    states = np.stack([~X, X]).astype(float)
    joint = np.einsum("anu,bnv->uvab", states, states) + imaginary / 4
    apart = joint.sum(3, keepdims=True) * joint.sum(2, keepdims=True) / (len(X) + imaginary)
    varies = X.any(axis=0) & ~X.all(axis=0)
    return rel_entr(joint, apart).sum(axis=(2, 3)) * np.outer(varies, varies)


def total_gain(tree, gains):
    parents = record_of(tree).mixture.forests.parents[0]
    return gains[parents, np.arange(len(parents))][parents >= 0].sum()


@settings(max_examples=100)
@given(problem=problems())
def test_the_tree_is_as_heavy_as_the_one_that_networkx_finds(shortcut, problem):
    X, imaginary = problem[0], problem[2]["equivalent_sample_size"]
    gains = smoothed_gains(X, imaginary)
    tree = mt.ChowLiuTree(equivalent_sample_size=imaginary).fit(sparse.csr_array(X))
    best = nx.maximum_spanning_tree(nx.from_numpy_array(np.triu(gains + 1, 1)))
    assert total_gain(tree, gains) == pytest.approx(best.size("weight") - len(gains) + 1, abs=1e-7)


def test_with_smoothing_the_rarest_partner_can_be_the_best(shortcut):
    counts = np.array([1, 2, 3, 5, 8, 20, 60, 400])
    X = np.repeat(np.eye(9, 8, dtype=bool), [*counts, 500], axis=0)
    gains = smoothed_gains(X, 4.0)
    assert gains[4, 0] > gains[4, 6] < gains[4, 7]  # the U shape
    tree = mt.ChowLiuTree(0, equivalent_sample_size=4.0).fit(sparse.csr_array(X))
    assert record_of(tree).mixture.forests.parents[0, 4] == 0
    assert_same_model(tree, clone(tree).fit(X))


def test_threads_do_not_change_the_tree():
    X = wide(2000, 2500, 4)
    assert_same_model(mt.ChowLiuTree(n_jobs=2).fit(X), mt.ChowLiuTree(n_jobs=1).fit(X.toarray()))


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_format_is_read(either_path, layout, kind):
    X = baskets(40, 9)[0]
    matrix, dense = getattr(sparse, f"{layout}_{kind}")(X), mt.ChowLiuTree().fit(X)
    assert_same_model(mt.ChowLiuTree().fit(matrix), dense)
    assert_allclose(dense.score_samples(matrix), dense.score_samples(X))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_labels_and_samples_keep_their_type(shortcut, dtype):
    X = baskets(40, 9)[0].astype(dtype)
    found, dense = mt.ChowLiuTree().fit(sparse.csr_array(X)), mt.ChowLiuTree().fit(X)
    assert repr(found.state_names_) == repr(dense.state_names_)
    assert found.sample(5, random_state=0).equals(dense.sample(5, random_state=0))


@pytest.mark.parametrize("repeat", [0.0, -1.0, 1.0], ids=["stored zero", "cancelled", "two"])
def test_duplicates_add_up_and_the_input_is_left_alone(shortcut, repeat):
    data = np.array([1, 1, repeat, 0, 1, 1, 1])
    columns, starts = np.array([2, 0, 2, 1, 0, 2, 1]), np.array([0, 3, 5, 7, 7])
    X = sparse.csr_array((data.copy(), columns.copy(), starts), (4, 3))
    assert_same_model(mt.ChowLiuTree().fit(X), mt.ChowLiuTree().fit(X.toarray()))
    assert_array_equal(X.data, data)
    assert_array_equal(X.indices, columns)


def test_a_very_light_row_stays_possible(shortcut):
    X, weights = sparse.csr_array([[1, 1], [0, 0], [1, 0], [0, 1]]), [1, 1, 1e-18, 0]
    tree = mt.ChowLiuTree(equivalent_sample_size=0).fit(X, sample_weight=weights)
    assert_allclose(np.exp(tree.score_samples(X)), [0.5, 0.5, 5e-19, 0], rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"edge_penalty": "bic", "required_edges": [(2, 29)]}])
def test_structures_match(either_path, options):
    X, y = baskets()
    weights = np.random.default_rng(1).integers(0, 3, len(X))
    for structure in mt.ChowLiuStructure(4, **options), mt.TANStructure("y", **options):
        dense, found = (clone(structure).fit(T, y, weights) for T in (X, sparse.csc_matrix(X)))
        assert edges(found) == pytest.approx(edges(dense))
        assert_allclose(found.mutual_information_, dense.mutual_information_, atol=1e-12)


def test_the_class_of_tan_may_be_a_column_of_the_matrix():
    X = baskets()[0]
    dense, found = (mt.TANStructure(7).fit(T) for T in (X, sparse.csr_array(X)))
    assert edges(found) == pytest.approx(edges(dense))


@pytest.mark.parametrize(
    "options",
    [
        {"init": "merge", "temperature": 1.5},
        {"init": "independent", "edge_penalty": "aic"},
        {"init": "random", "shrinkage": 0.0, "root_node": 5},
        {"init": "random", "shared_structure": True},
        {"init": "random", "n_ensemble": 2, "n_init": 2},
    ],
    ids=str,
)
def test_em_takes_the_same_steps(either_path, options):
    X = baskets()[0]
    X[:, 8], X[:, 11] = 0, 1
    weights = np.random.default_rng(1).integers(0, 3, len(X)) / 2
    model = mt.TreeMixture(3, n_init=1, max_iter=6, random_state=0).set_params(**options)
    matrix = sparse.csr_array(X)
    dense, found = (clone(model).fit(T, sample_weight=weights) for T in (X, matrix))
    assert_same_model(found, dense)
    for own, other in zip(found.runs_, dense.runs_):
        assert_allclose(own.history_, other.history_, rtol=1e-10)
    assert_allclose(found.predict_proba(matrix), dense.predict_proba(X), atol=1e-9)


def test_the_search_chooses_the_same_model(shortcut):
    X = baskets(500, 12)[0]
    search = mt.TreeMixtureCV(n_components=[1, 2], effort=0.1, random_state=0)
    dense, found = (clone(search).fit(T[:400], X_val=T[400:]) for T in (X, sparse.csr_array(X)))
    assert found.best_params_ == dense.best_params_
    assert found.score(X) == pytest.approx(dense.score(X), abs=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        mt.NaiveBayesClassifier(priors=[0.2, 0.3, 0.5]),
        mt.TANClassifier(edge_penalty="aic"),
        mt.SPODEClassifier(),
        mt.AODEClassifier(alpha=0.5),
        mt.MultinetClassifier(),
        mt.MultinetClassifier(2, random_state=0),
        mt.TreeMixtureClassifier(2, random_state=0),
    ],
    ids=repr,
)
def test_classifiers_match(shortcut, model):
    X, y = baskets(300, 12)
    weights, matrix = np.random.default_rng(1).integers(0, 3, len(X)), sparse.csr_matrix(X)
    dense, found = (clone(model).fit(T, y, weights) for T in (X, matrix))
    assert_allclose(found.predict_proba(matrix), dense.predict_proba(X), atol=1e-7)
    assert_allclose(found.explain(matrix[:5]), dense.explain(X[:5]), atol=1e-6)


def test_naive_bayes_equals_scikit_learns(shortcut):
    X, y = baskets()
    X = sparse.csr_array(X)
    ours, theirs = mt.NaiveBayesClassifier(alpha=1).fit(X, y), BernoulliNB().fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def mixed_cells(seed):
    rng = np.random.default_rng(seed)
    X, y = baskets(300, 9, seed)
    X = X.astype(float)
    X[:, 0] *= rng.integers(1, 5, len(X))
    X[:, 1] *= rng.normal(y * 3)
    X[:, 2] *= -1
    X[:, 3] *= 300
    X[:, 4] = y + 1
    X[:, 5:7][rng.random((len(X), 2)) < 0.1] = np.nan
    return X, y


@pytest.mark.parametrize(
    "model", [mt.ChowLiuTree(n_bins=3), mt.TANClassifier(), mt.NaiveBayesClassifier()], ids=repr
)
def test_counts_numbers_and_missing_cells_are_read_as_in_an_array(shortcut, model, monkeypatch):
    monkeypatch.setattr(sources, "block_size", lambda n_rows, arities: 64)
    X, y = mixed_cells(0)
    weights = np.random.default_rng(0).random(len(X))
    dense, found = (clone(model).fit(T, y, weights) for T in (X, sparse.csr_array(X)))
    assert_same_model(found, dense)
    assert found.bin_edges_.keys() == {1}


@pytest.mark.parametrize("binary", [True, False])
def test_unseen_labels_are_missing_cells_and_are_named(either_path, binary):
    X = baskets(300, 9)[0].astype(float) if binary else mixed_cells(0)[0]
    X[:, 7], X[:, 8] = 0, 1
    tree, new = mt.ChowLiuTree().fit(X), X[:50].copy()
    new[3, 7], new[4, 8] = 1, 0
    if not binary:
        new[5:9, 0], new[6, 3], new[7, 4] = [9, 0.5, -2, 257], 1, 0
    found = []
    for table in new, sparse.csr_array(new):
        with pytest.warns(UserWarning, match="1 in column 7; 0 in column 8") as caught:
            found.append(tree.score_samples(table))
        assert len(caught) == 1
        assert binary or "1 in column 3; 0 in column 4" in str(caught[0].message)
    assert_allclose(*found)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_imputation_returns_the_same_kind_of_matrix(kind):
    X = mixed_cells(0)[0]
    tree, matrix = mt.ChowLiuTree().fit(X), kind(X)
    filled = tree.impute(matrix)
    assert type(filled) is kind
    assert_array_equal(filled.toarray(), tree.impute(X))
    assert_array_equal(matrix.toarray(), X)


def test_impossible_rows_score_minus_infinity(shortcut):
    tree = mt.ChowLiuTree(equivalent_sample_size=0).fit(np.array([[1, 0, 1], [0, 1, 1]]))
    new = sparse.csr_array([[1, 0, 1], [0, 0, 1], [1, 1, 1]])
    assert_allclose(tree.score_samples(new), [np.log(0.5), -np.inf, -np.inf])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_an_empty_matrix_is_refused(shape):
    with pytest.raises(ValueError, match="empty"):
        mt.ChowLiuTree().fit(sparse.csr_array(shape))


@pytest.mark.filterwarnings("ignore:Labels not seen")
def test_a_hundred_thousand_columns_are_never_made_dense(tmp_path):
    X, y = wide(20_000, 100_000, 5), np.arange(20_000) % 2
    mt.ChowLiuTree().fit(X[:50, :900]).score(X[:50, :900])  # compiles before memory is traced
    tracemalloc.start()
    try:
        tree = mt.ChowLiuTree().fit(X)
        scores = tree.score_samples(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200e6  # one byte a cell would be 2 GB
    assert (record_of(tree).mixture.forests.parents >= 0).sum() == 99_999
    assert_allclose(scores[:20], tree.score_samples(X[:20].toarray()))

    model = mt.TreeMixture(2, init="random", max_iter=2, random_state=0).fit(X)
    assert model.history_[1] >= model.history_[0]
    model.save(tmp_path / "model")
    new = wide(500, 100_000, 5, seed=1)
    assert_array_equal(mt.load(tmp_path / "model").predict_proba(new), model.predict_proba(new))
    assert mt.MultinetClassifier().fit(X, y).score(X, y) > 0.9


def test_columns_that_all_tie_hang_from_the_first():
    tree = mt.ChowLiuTree().fit(sparse.eye_array(100_000))
    assert_array_equal(record_of(tree).mixture.forests.parents[0, 1:], 0)
    assert tree.score(sparse.eye_array(100_000)) > -np.log(100_000) - 3


def test_a_structure_does_not_keep_the_rows(shortcut):
    structure = mt.ChowLiuStructure().fit(sparse.csr_array(baskets()[0]))
    assert b"scipy.sparse" not in pickle.dumps(structure)


def test_wide_counts_are_refused_with_the_way_out():
    X = sparse.eye_array(20_000, format="lil")
    X[0, 1] = 2
    with pytest.raises(ValueError, match="complete 0/1 data"):
        mt.ChowLiuTree().fit(X)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, lambda X: X.astype(object)])
def test_options_that_name_a_column_of_zeros_and_ones_are_heeded(container):
    X = container(np.random.default_rng(0).integers(2, size=(50, 4)))
    model = mt.ChowLiuTree(missing_as_state=[0], n_bins={1: [0.5]}, categorical=[2]).fit(X)
    states = [[0, 1, "(missing)"], ["(-inf, 0.5]", "(0.5, inf)"], [0, 1], [0, 1]]
    assert list(model.state_names_.values()) == states
    assert list(model.describe().index) == [0, 1, 3]  # labels have no mean
    assert np.isfinite(model.score_samples(X)).all()
