import multiple_imputation as chains
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse, stats

import pgm_mixtrees as mt
from pgm_mixtrees._evaluate import bootstrap as module
from pgm_mixtrees._fitted.record import record_of


def chain(names, n_rows, flip=0.1, seed=0):
    rng, columns = np.random.default_rng(seed), {}
    values = rng.random(n_rows) < 0.5
    for name in names:
        values = columns[name] = values ^ (rng.random(n_rows) < flip)
    return pd.DataFrame(columns).astype(int)


@pytest.fixture(scope="module")
def groups():
    """Two chains through the same columns in different orders, and a column that tells which."""
    X = pd.concat([chain("abcd", 300), chain("acbd", 200, seed=1)], ignore_index=True)
    y = np.repeat([0, 1], [300, 200])
    noise = np.random.default_rng(0).random((2, 500)) < 0.05
    return X.assign(e=y ^ noise[0], f=y ^ noise[1]), y


def test_a_chain_is_sure_and_the_edges_of_coins_are_not():
    coins = np.random.default_rng(1).integers(2, size=(3, 500))
    X = chain("abcdef", 500).assign(**dict(zip("xyz", coins)))
    model = mt.ChowLiuTree().fit(X)
    edges = mt.bootstrap(model, X, random_state=0).edges_
    assert list(edges) == ["u", "v", "component", "share", "in_model"]
    own = edges[edges.in_model]
    assert set(zip(own.u, own.v)) == set(model.trees_[0].edges)
    has_coin = own.u.isin(list("xyz")) | own.v.isin(list("xyz"))
    assert (~has_coin).sum() == 5 and own.share[~has_coin].min() > 0.95
    assert own.share[has_coin].mean() < 0.7
    assert edges.share.sum() == pytest.approx(8)  # every resample is a spanning tree


MODELS = [
    mt.ChowLiuStructure(),
    mt.TANStructure("class"),
    mt.ChowLiuTree(edge_penalty="bic"),
    mt.TreeMixture(2, n_ensemble=2, random_state=0),
    mt.TreeMixture(2, shared_structure=True, n_init=1, random_state=0),
    mt.TreeMixtureCV(n_components=2, effort=0.01, random_state=0),
    mt.TreeClustering(2, effort=0.1, random_state=0),
    mt.NaiveBayesClassifier(),
    mt.TANClassifier(objective="conditional"),
    mt.SPODEClassifier(),
    mt.AODEClassifier(),
    mt.MultinetClassifier(2, n_ensemble=2, priors=[0.5, 0.5], random_state=0),
    mt.TreeMixtureClassifier(2, n_ensemble=2, effort=0.01, random_state=0),
    mt.GaussianClassifier("tree"),
]


def networks_of(model):
    return next(
        filter(None, (getattr(model, name, None) for name in ("trees_", "networks_"))), None
    ) or [model.dag_]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_model_is_resampled_and_a_saved_one_alike(groups, model, tmp_path):
    X, y = groups
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.02)
    model.fit(X, y).save(tmp_path / "model")
    before = record_of(model)
    resamples = mt.bootstrap(model, X, y, n_resamples=4, random_state=0, n_jobs=1)
    again = mt.bootstrap(mt.load(tmp_path / "model"), X, y, n_resamples=4, random_state=0, n_jobs=2)
    pd.testing.assert_frame_equal(resamples.edges_, again.edges_)
    own = resamples.edges_.query("in_model")
    expected = {
        (k, *edge) for k, network in enumerate(networks_of(model)) for edge in network.edges
    }
    assert set(zip(own.component, own.u, own.v)) == expected and own.share.mean() > 0.5
    assert record_of(model) is before and len(resamples) == 4
    if hasattr(model, "query") and getattr(model, "objective", "joint") == "joint":
        answer = resamples.query(["b"], {"a": 1})
        np.testing.assert_allclose(answer.probability, model.query(["b"], {"a": 1}).values)
        assert (answer.high - answer.low).between(0.005, 0.5).all()


def test_the_components_of_a_pool_keep_their_places_and_each_run_has_all_the_rows():
    rng = np.random.default_rng(0)
    X = (rng.random((500, 1)) < 0.5) ^ (rng.random((500, 8)) < 0.1)  # two groups of about one size
    model = mt.TreeMixture(2, edge_penalty="bic", n_ensemble=3, random_state=0).fit(X)
    own = [model.query(0, {"component": k}).values for k in range(6)]
    assert np.ptp(own, axis=0).min() > 0.6
    for refit in mt.bootstrap(model, X, n_resamples=8, random_state=0)._refits:
        np.testing.assert_allclose(np.bincount(refit.mixture.members, refit.mixture.weights), 1 / 3)
        new = [refit.joint.query(0, {"component": k})[1] for k in range(6)]
        np.testing.assert_allclose(new, own, atol=0.1)


def test_an_interval_is_that_of_the_beta_distribution_and_counts_are_rows():
    counts = pd.DataFrame({"low": ["x", "y"], "n": [30, 70]})
    for X, weights in (
        (counts[["low"]], counts.n),
        (counts.loc[counts.index.repeat(counts.n), ["low"]], None),
    ):
        model = mt.ChowLiuTree(equivalent_sample_size=0).fit(X, sample_weight=weights)
        resamples = mt.bootstrap(model, X, n_resamples=600, sample_weight=weights, random_state=0)
        answer = resamples.query("low", level=0.8)
        assert list(answer) == ["low", "probability", "low_2", "high"]
        assert answer.iloc[0, :2].tolist() == ["x", pytest.approx(0.3)]
        assert answer.iloc[0, 2:].tolist() == pytest.approx(
            stats.beta(30, 70).interval(0.8), abs=0.01
        )
        np.testing.assert_allclose(resamples.marginals(level=0.8).high, answer.high)


def test_imputations_differ_by_what_is_unknown_of_the_model_too():
    X = pd.DataFrame({"a": [0, 1] * 10 + [None] * 980})
    model = mt.ChowLiuTree().fit(X)
    resamples = mt.bootstrap(model, X, n_resamples=60, random_state=0)
    copies = resamples.impute(X)
    assert len(copies) == 60 and all(copy.a[:20].equals(X.a[:20]) for copy in copies)
    # A share among 20 rows has the deviation 0.11. Draws from the one model would show 0.016.
    assert np.std([copy.a.mean(skipna=False) for copy in copies]) == pytest.approx(0.11, abs=0.03)
    assert resamples.impute(X)[7].equals(copies[7])


def test_smooth_numbers_keep_their_states_and_are_drawn_within_them():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    X = pd.DataFrame({"x": x.round(2), "y": (x + rng.normal(0, 0.5, 300)).round(2)})
    X.loc[:59, "y"] = None
    model = mt.ChowLiuTree(numbers="smooth").fit(X)
    resamples = mt.bootstrap(model, X, n_resamples=10, random_state=0)
    answer = resamples.query("y", {"x": pd.Interval(0, np.inf)})
    assert answer.y.tolist() == model.query("y").state_names["y"]
    assert (answer.low < answer.high).all()
    filled = pd.concat(resamples.impute(X)).loc[lambda frame: frame.index < 60]
    assert filled.y.nunique() > 100 and filled.x.corr(filled.y) > 0.8


def test_wide_sparse_rows_stay_sparse():
    X = sparse.random_array((200, 600), density=0.005, rng=0, format="csr").astype(bool).astype(int)
    edges = mt.bootstrap(mt.ChowLiuTree().fit(X), X, n_resamples=2, random_state=0).edges_
    assert edges.in_model.sum() == 599 and edges.share.sum() == pytest.approx(599)


def test_mistakes_name_their_way_out(groups, monkeypatch, capsys):
    X, y = groups
    tan = mt.TANClassifier().fit(X, y)
    with pytest.raises(ValueError, match="Pass them as y, or as a column 'class'"):
        mt.bootstrap(tan, X)
    with pytest.raises(ValueError, match=r"lacks the class\(es\) 2"):
        mt.bootstrap(tan, X, y + 1)
    with pytest.raises(ValueError, match=r"No row has the model's class\(es\) 1"):
        mt.bootstrap(tan, X[:9], y[:9])
    with pytest.raises(ValueError, match="n_resamples must be"):
        mt.bootstrap(tan, X, y, n_resamples=0)
    with pytest.raises(TypeError, match="Cannot resample a str"):
        mt.bootstrap("model", X)
    with pytest.warns(UserWarning, match="count as 500, but these count as 250"):
        resamples = mt.bootstrap(tan, X.assign(**{"class": y})[::2], n_resamples=2, verbose=True)
    assert "2/2" in capsys.readouterr().err
    with pytest.raises(ValueError, match="level must be a number between 0 and 1"):
        resamples.query("a", level=95)
    with pytest.raises(ValueError, match="only edges_"):
        mt.bootstrap(mt.ChowLiuStructure().fit(X), X, n_resamples=1).impute(X)
    monkeypatch.setattr(module, "MAX_WORKING_CELLS", 1000)
    with pytest.raises(ValueError, match=r"past the limit .* Lower n_resamples to \d+"):
        mt.bootstrap(tan, X, y)


def test_multiple_imputation_covers_the_truth():
    """With so few tables only a gross fault shows. benchmarks/certainty.py has the figure."""
    tables = [(chains.with_gaps(seed), 5, seed) for seed in range(40)]
    proper, improper = (
        np.array([chains.rubin(copies_of(*table)) for table in tables])
        for copies_of in (chains.copies_from_resamples, chains.copies_from_one_model)
    )
    assert (
        (proper[:, 0] < chains.LOG_ODDS_RATIO) & (proper[:, 1] > chains.LOG_ODDS_RATIO)
    ).sum() >= 36
    assert 1.2 < np.diff(proper).mean() / np.diff(improper).mean() < 1.7


def test_the_copies_of_columns_that_are_mostly_zero_differ_no_more_than_they_must():
    rng, spreads = np.random.default_rng(0), []
    for seed in range(3):
        normals = rng.multivariate_normal([0] * 3, linalg.toeplitz([1, 0.7, 0.49]), 500)
        X = pd.DataFrame(np.maximum(normals - 0.4, 0), columns=list("abc"))
        X["b"] = X.b.mask(rng.random(500) < 0.6)
        model = mt.ChowLiuTree(numbers="smooth").fit(X)
        copies = mt.bootstrap(model, X, n_resamples=8, random_state=seed).impute(X)
        spreads.append(np.std([copy.b.corr(copy.c) for copy in copies]))
    assert np.mean(spreads) < 0.08  # from its 200 whole rows alone, about 0.06


def test_an_imputer_is_resampled_as_its_model(groups):
    imputer = mt.TreeImputer(mt.ChowLiuTree()).fit(groups[0])
    both = (
        mt.bootstrap(m, groups[0], n_resamples=3, random_state=0)
        for m in (imputer, imputer.estimator_)
    )
    pd.testing.assert_frame_equal(*(resamples.edges_ for resamples in both))


def test_refits_of_overlapping_groups_spread_as_fits_to_new_rows_do():
    def rows(seed):
        rng = np.random.default_rng(seed)
        return (rng.random((600, 1)) < 0.35) ^ (rng.random((600, 6)) < 0.3)

    model = mt.TreeMixture(2, edge_penalty=1e9, init="independent", n_init=1, random_state=0)
    refits = mt.bootstrap(model.fit(rows(0)), rows(0), n_resamples=25, random_state=0)._refits
    # Converged fits to 25 such tables have a deviation of 0.043. Refits that stop early have 0.026.
    assert np.std([refit.mixture.weights[0] for refit in refits]) > 0.034


def test_resamples_have_the_settings_of_the_fit_and_not_later_ones():
    X = chain("abc", 200)
    model = mt.ChowLiuTree().fit(X).set_params(edge_penalty=1e6)
    assert mt.bootstrap(model, X, n_resamples=3, random_state=0).edges_.share.tolist() == [1, 1]


def test_resamples_of_hidden_trees_keep_their_number_of_states():
    X = chain("ab", 100)  # a hair fewer rows would get 7 states
    resamples = mt.bootstrap(mt.HiddenTree(max_iter=1).fit(X), X, n_resamples=20, random_state=0)
    assert {refit.mixture.arities[-1] for refit in resamples._refits} == {8}
