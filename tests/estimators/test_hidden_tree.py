"""Hidden trees against the sum over their hidden variables, and against pgmpy."""

import itertools
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from oracles import dependent
from pgmpy.inference import VariableElimination
from scipy import sparse

import pgm_mixtrees as pm
from pgm_mixtrees._fitted.record import record_of
from pgm_mixtrees._learn.em import hidden_tree
from pgm_mixtrees._model.marginals import edge_marginals

NAMES, STATES = list("abcd"), list("pqr")
EVERY_ROW = pd.DataFrame(itertools.product(STATES, repeat=4), columns=NAMES)


def quick(n_states=3, **options):
    return pm.HiddenTree(n_states, **{"max_iter": 6, "random_state": 0} | options)


@cache
def fitted(n_ensemble):
    return quick(n_ensemble=n_ensemble).fit(dependent(300, 4, missing=0.1))


@cache
def joint(n_ensemble):
    """P(a, b, c, d): the product of each network's tables, summed over its hidden variables."""
    model, total = fitted(n_ensemble), 0
    for weight, network in zip(model.weights_, model.trees_):
        axes = {name: axis for axis, name in enumerate(network)}
        factors = [(cpd.values, [axes[name] for name in cpd.variables]) for cpd in network.cpds]
        total += weight * np.einsum(*itertools.chain(*factors), [axes[name] for name in NAMES])
    return total


def given(table, row):
    """The joint, with zeros where it disagrees with the observed cells."""
    fits = [np.array(STATES) == x if pd.notna(x) else np.ones(3) for x in row]
    return table * np.einsum("a,b,c,d->abcd", *fits)


@pytest.mark.parametrize("n_ensemble", [1, 2])
def test_every_answer_is_the_sum_over_the_hidden_variables(n_ensemble):
    model, table = fitted(n_ensemble), joint(n_ensemble)
    np.testing.assert_allclose(np.exp(model.score_samples(EVERY_ROW)), table.ravel(), rtol=1e-12)
    rows = dependent(40, 4, seed=1, missing=0.4)
    parts = [given(table, row) for row in rows.to_numpy()]
    np.testing.assert_allclose(np.exp(model.score_samples(rows)), [part.sum() for part in parts])
    modes = [[STATES[np.einsum(part, range(4), [j]).argmax()] for j in range(4)] for part in parts]
    assert model.impute(rows).to_numpy().tolist() == modes
    assert model.predict_proba(rows).shape == (40, n_ensemble)

    evidence, rest = {"b": "q", "c": {"p", "r"}}, table[:, 1] * np.array([1, 0, 1])[:, None]
    rest /= rest.sum()
    for engine in None, VariableElimination:
        found = model.query(["d", "a"], evidence, engine=engine)
        np.testing.assert_allclose(found.values, rest.sum(axis=1).T)
    marginals = model.marginals(evidence)
    assert marginals["variable"].unique().tolist() == ["a", "c", "d"]
    expected = np.concatenate([np.einsum(rest, range(3), [j]) for j in range(3)])
    np.testing.assert_allclose(marginals["probability"], expected, atol=1e-15)
    best = np.unravel_index(rest.argmax(), rest.shape)
    assert model.map_query(None, evidence) == {v: STATES[x] for v, x in zip("acd", best)}


def test_each_cell_is_explained_by_the_rest_of_its_row():
    table = joint(2)
    expected = [-np.log(table / table.sum(axis=j, keepdims=True)).ravel() for j in range(4)]
    np.testing.assert_allclose(fitted(2).explain(EVERY_ROW), np.transpose(expected))
    assert set(fitted(2).outliers(EVERY_ROW)["column"]) <= set(NAMES)


def test_samples_and_drawn_gaps_follow_the_joint():
    model, expected = fitted(2), joint(2)[0] / joint(2)[0].sum()
    blank = pd.DataFrame({"a": ["p"] * 8000} | dict.fromkeys("bcd"))
    for rows in model.sample(8000, {"a": "p"}, 0), model.impute(blank, random_state=0):
        assert list(rows) == NAMES
        shares = rows.value_counts(list("bcd"), normalize=True)
        found = [shares.get(key, 0) for key in itertools.product(STATES, repeat=3)]
        np.testing.assert_allclose(found, expected.ravel(), atol=0.02)


def test_its_network_has_the_chow_liu_edges_among_its_latents():
    X = dependent(300, 4).rename(columns={"d": "hidden_a"})
    model = quick(root_node="b").fit(X)
    network = model.to_pgmpy()
    hidden = {"a": "hidden_a_", "b": "hidden_b", "c": "hidden_c", "hidden_a": "hidden_hidden_a"}
    assert network.check_model() and network.latents == set(hidden.values())
    edges = {(hidden[u], hidden[v]) for u, v in pm.ChowLiuTree("b").fit(X).to_pgmpy().edges}
    assert set(network.edges) == edges | {(parent, v) for v, parent in hidden.items()}
    theirs = VariableElimination(network).query(["a"], {"c": "q"}, show_progress=False)
    np.testing.assert_allclose(model.query(["a"], {"c": "q"}).values, theirs.values)
    assert list(model.state_names_) == list(X)
    with pytest.raises(ValueError, match="n_ensemble=1"):
        fitted(2).to_pgmpy()


def test_pictures_show_each_edges_true_pair_of_columns():
    shown = record_of(fitted(2)).shown.mixture
    pairs = edge_marginals(shown)
    for v, u in enumerate(shown.forests.parents[0]):
        expected = np.einsum(joint(2), range(4), [u, v] if u >= 0 else [v])
        np.testing.assert_allclose(shown.forests.table(pairs, 0, v).squeeze(), expected)


def groups(n_rows, seed):
    """Eight yes/no items, whose rates depend on which of four groups a row is in."""
    rng, rates = np.random.default_rng(seed), 0.1 + 0.8 * np.eye(4).repeat(2, axis=1)
    rates += np.roll(rates, 1, axis=1) * (rates < 0.5) * 0.8
    return (rng.random((n_rows, 8)) < rates[rng.integers(4, size=n_rows)]).astype(np.int8), rates


def test_it_learns_what_no_tree_can():
    (X, rates), test = groups(3000, 0), groups(3000, 1)[0]
    truth = np.log(np.where(test[:, None], rates, 1 - rates).prod(axis=2).mean(axis=1)).mean()
    assert pm.ChowLiuTree().fit(X).score(test) < truth - 0.15
    model = quick(8, max_iter=20).fit(X)
    assert truth - 0.05 < model.score(test) < truth + 0.01
    assert model.score(sparse.csr_array(test)) == pytest.approx(model.score(test))


def test_held_out_rows_choose_the_iteration():
    X, held = dependent(60, 6), dependent(260, 6)[60:]
    model = quick(16, max_iter=60, equivalent_sample_size=0.01).fit(X, X_val=held)
    assert len(model.validation_scores_) == model.n_iter_ + hidden_tree.PATIENCE
    assert model.score(held) == pytest.approx(model.validation_scores_.max())


def test_weights_count_as_rows():
    counts = np.round(5000 * joint(1).ravel()) * (EVERY_ROW["a"] != "r") + 1
    model = quick(max_iter=30).fit(EVERY_ROW, sample_weight=counts, X_val=dependent(300, 4)[:0:-1])
    expected = counts.groupby(EVERY_ROW["a"]).sum() / counts.sum()
    np.testing.assert_allclose(model.query(["a"]).values, expected, atol=0.02)


def test_a_large_table_is_sampled(monkeypatch):
    monkeypatch.setattr(hidden_tree, "MOST_CELLS", 8 * 600)
    X = groups(3000, 0)[0]
    assert quick(8, max_iter=15).fit(X).score(X) > pm.ChowLiuTree().fit(X).score(X)


def test_numbers_are_smooth_and_their_gaps_are_filled_with_means():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    X = pd.DataFrame({"x": x, "square": x**2 + 0.1 * rng.normal(size=600), "side": x > 0})
    model = pm.HiddenTree(max_iter=20, random_state=0).fit(X.mask(rng.random(X.shape) < 0.1))
    assert len(model.state_names_["x"]) > 20 and model.query(["x"]).values.shape == (5,)
    filled = model.impute(X.assign(square=np.nan))["square"]
    assert (filled - X["square"]).std() < 0.7 * X["square"].std()  # a line explains nothing
    assert model.describe(["x"], {"side": True}).at["x", "mean"] == pytest.approx(0.8, abs=0.15)
    assert model.sample(200, random_state=0)["x"].nunique() > 150


def test_threads_dask_and_files_change_nothing(tmp_path):
    import dask.dataframe as dd

    X = dependent(300, 4, missing=0.1)
    expected, path = fitted(2).score_samples(X), tmp_path / "hidden.model"
    fitted(2).save(path)
    others = [quick(n_ensemble=2, n_jobs=n).fit(X) for n in (1, 3)]
    for other in *others, pm.load(path), pickle.loads(pickle.dumps(fitted(2))):
        np.testing.assert_array_equal(other.score_samples(X), expected)
        assert other.n_states_ == 3 and len(other.trees_[1].latents) == 4
    streamed = quick(n_ensemble=2).fit(dd.from_pandas(X, npartitions=3))
    np.testing.assert_allclose(streamed.score_samples(X), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_states": 0}, "n_states"), ({"n_states": "many"}, "auto"), ({"n_states": 4000}, "limit")],
)
def test_bad_sizes_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pm.HiddenTree(**options).fit(dependent())


def test_it_is_no_start_for_a_mixture():
    with pytest.raises(ValueError, match="cannot start a mixture"):
        pm.TreeMixture(2, init=fitted(2)).fit(dependent(300, 4))


def test_a_resample_has_the_edges_of_its_own_rows():
    X = dependent(300, 4).assign(coin=np.random.default_rng(0).integers(2, size=300))
    model = quick(max_iter=2).fit(X)
    resamples = pm.bootstrap(model, X, n_resamples=8, random_state=0)
    edges = resamples.edges_
    with_coin = (edges[["u", "v"]] == "coin").any(axis=1)
    assert edges["in_model"].sum() == 4 and with_coin.sum() > 1
    assert (resamples.query(["a"], {"b": "p"}).eval("high - low") > 0).all()
