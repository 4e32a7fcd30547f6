"""What TreeMixtureCV and its kin promise, and the temperature that it tunes."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import (
    dependent,
    every_row,
    fit,
    joint_of,
    labelled,
    make,
    network,
    never_falls,
    random_tree,
    scores,
    seeds,
    skeleton,
    table,
)
from sklearn.metrics import adjusted_rand_score

from pgm_mixtrees import ChowLiuTree, TreeMixture
from pgm_mixtrees._learn.select import ensemble as learning

ML = {"equivalent_sample_size": 0, "shrinkage": 0}
SEARCHES = [
    ("TreeMixtureCV", {}),
    ("TreeMixtureCV", {"ensemble": False}),
    ("TreeMixtureClassifier", {"n_ensemble": 3}),
    ("MultinetClassifier", {"n_components": "auto"}),
]


def random_trees(count, d, n_states, seed=0):
    rng, states = np.random.default_rng(seed), {f"v{j}": list(range(n_states)) for j in range(d)}
    return TreeMixture.from_trees([random_tree(rng, states) for _ in range(count)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sizes", [None, [1, 2, 4]])
def test_two_chains_that_differ_only_in_dependence_are_found(seed, sizes):
    def chain(order):
        tables = dict.fromkeys("ABCDEFGH", 0.1 + 0.7 * np.eye(3)) | {order[0]: np.full(3, 1 / 3)}
        return network(dict(zip(order[1:], order)), tables)

    truth = TreeMixture.from_trees([chain("ABCDEFGH"), chain("CFAHDBGE")])
    chains = map(TreeMixture.from_trees, truth.trees_)
    X = pd.concat(own.sample(1000, random_state=2 * seed + k) for k, own in enumerate(chains))
    model = fit("TreeMixtureCV", X, n_components=sizes, ensemble=False, effort=1, random_state=seed)
    assert [skeleton(tree) in map(skeleton, truth.trees_) for tree in model.trees_] == [True] * 2
    ours, best = (adjusted_rand_score(np.arange(2000) < 1000, m.predict(X)) for m in (model, truth))
    assert ours > best - 0.03


@pytest.mark.parametrize("count", [1, 3])
def test_a_small_true_mixture_is_found(count):
    truth = random_trees(count, 10, 3)
    X, test = truth.sample(2000, random_state=0), truth.sample(5000, random_state=9)
    model = fit("TreeMixtureCV", X, ensemble=False, effort=1)
    assert len(model.weights_) == count
    assert model.score(test) > truth.score(test) - 0.05


def test_a_table_of_counts_serves_as_well_as_its_rows():
    truth = random_trees(3, 5, 2, seed=1)
    X = truth.sample(50_000, random_state=0)
    counts = X.value_counts().reset_index()
    model = fit("TreeMixtureCV", counts[X.columns], sample_weight=counts["count"], effort=0.2)
    assert model.score(X) > truth.score(X) - 0.005 > ChowLiuTree().fit(X).score(X) + 0.05


def test_the_results_describe_the_model_and_the_validation_rows():
    truth = random_trees(2, 6, 3)
    X, held = truth.sample(800, random_state=0), truth.sample(300, random_state=1)
    model = make("TreeMixtureCV", n_components=[3, 1, 2]).fit(X, X_val=held)
    results = pd.DataFrame(model.cv_results_)
    best = results.iloc[model.best_index_]
    assert set(results.n_components) == {1, 2, 3}
    assert not results.duplicated(list(model.best_params_)).any()
    assert best.criterion == results.criterion.max()
    assert best[list(model.best_params_)].to_dict() == model.best_params_
    assert best.validation_score == pytest.approx(model.score(held))
    assert (best.n_components, best.n_iter) == (len(model.weights_), model.n_iter_)
    assert never_falls(model.history_)
    assert len(TreeMixture(**model.best_params_, tol=1).fit(X).weights_) == best.n_components
    assert results.n_runs.tolist() == (results.index == model.best_index_).tolist()


def test_the_choice_is_refitted_on_all_rows():
    X = table(a="x" * 300 + "y" * 100, b="u" * 270 + "v" * 30 + "u" * 20 + "v" * 80)
    model = fit("TreeMixtureCV", X, n_components=1)
    np.testing.assert_allclose(400 * model.query(["a", "b"]).values, pd.crosstab(X.a, X.b), atol=1)


def test_an_ensemble_is_one_mixture_of_its_runs():
    X = random_trees(3, 5, 3).sample(600, random_state=0)
    model = fit("TreeMixtureCV", X, ensemble=True, n_components=3)
    assert len(model.weights_) == 3 * len(model.runs_) > 3
    states = model.state_names_
    joint = sum(w * joint_of(tree, states) for w, tree in zip(model.weights_, model.trees_))
    np.testing.assert_allclose(np.exp(model.score_samples(every_row(states))), joint.ravel())
    np.testing.assert_allclose(model.query(list(states)).values, joint)


@pytest.mark.parametrize(("name", "options"), SEARCHES)
@pytest.mark.parametrize(
    "X",
    [
        dependent(1),
        dependent(2),
        dependent(6, missing=0.4),
        dependent(10, 1),
        table(a="xxxx", b="1111"),
    ],
    ids=["one row", "two rows", "gaps", "one column", "constant"],
)
def test_tiny_tables_give_a_distribution(name, options, X):
    model = fit(name, X, **options)
    assert np.exp(scores(model, every_row(model.state_names_))).sum() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_classes_of_one_row_survive_being_held_out(seed):
    X, y = labelled(60)
    y[:12] = [f"rare {i}" for i in range(12)]
    model = fit("TreeMixtureClassifier", X, y, random_state=seed, n_ensemble=2)
    assert np.isfinite(model.cv_results_["criterion"]).all()
    shares = y.value_counts(normalize=True)[model.classes_]
    np.testing.assert_allclose(model.query("kind").values, shares)
    assert (model.predict_proba(X)[np.arange(60), model.classes_.searchsorted(y)] > 0.005).all()


@pytest.mark.parametrize(("name", "options"), SEARCHES)
def test_neither_threads_nor_joblib_settings_change_the_choice(name, options):
    X, y = labelled(150, missing=0.05)
    alone = fit(name, X, y, n_jobs=1, **options)
    with joblib.parallel_config(prefer="processes"):
        assert np.array_equal(scores(fit(name, X, y, n_jobs=3, **options), X), scores(alone, X))


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("room", [0, 1, 10])
def test_a_search_keeps_to_the_trees_that_there_is_room_for(monkeypatch, room, ensemble):
    monkeypatch.setattr(learning, "TRIAL_CELLS", room * (3 + 7 * 9))
    X = random_trees(12, 8, 3).sample(3000, random_state=0)
    model = fit("TreeMixtureCV", X, ensemble=ensemble, effort=0.1)
    assert max(model.cv_results_["n_components"]) <= max(room, 1)
    assert (len(model.weights_) > 1) == (room == 10)


@pytest.mark.parametrize("temperature", [1.0, 2.5])
def test_a_step_at_a_temperature(temperature):
    X, start = dependent(300), fit("TreeMixture", dependent(300, seed=1))
    states = start.state_names_
    cells = tuple(X[v].map(own.index) for v, own in states.items())

    def tempered(model):
        joints = np.array([joint_of(tree, states)[cells] for tree in model.trees_])
        return model.weights_[:, None] * joints ** (1 / temperature)

    model = TreeMixture(2, init=start, temperature=temperature, max_iter=1, **ML)
    with pytest.warns(UserWarning, match="did not converge"):
        model.fit(X)
    shares = tempered(start) / tempered(start).sum(axis=0)
    trees = [ChowLiuTree(equivalent_sample_size=0).fit(X, sample_weight=own) for own in shares]
    expected = shares.mean(axis=1) @ np.exp([tree.score_samples(X) for tree in trees])
    np.testing.assert_allclose(np.exp(model.score_samples(X)), expected)
    objective = temperature * np.log(tempered(model).sum(axis=0)).mean()
    assert model.history_[-1] == pytest.approx(objective)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_tempered_objective_never_falls(missing):
    model = fit("TreeMixture", dependent(missing=missing), temperature=1.4, init="random", tol=1e-5)
    assert model.n_iter_ > 3 and never_falls(model.history_)


@pytest.mark.parametrize("init", ["merge", "independent", "split", "random"])
def test_a_very_light_row_stays_possible_without_smoothing(init):
    X = dependent(4)
    model = fit("TreeMixture", X, sample_weight=[1e-12, 1e6, 1, 1], init=init, **ML)
    assert np.isfinite(model.score_samples(X)).all() and np.isfinite(model.history_).all()


@pytest.mark.parametrize("name", ["ChowLiuTree", "TreeMixture", "TreeMixtureCV"])
def test_the_tree_is_found_where_a_column_decides_whether_its_neighbour_is_missing(name):
    tables = {"age": [0.5, 0.5], "pressure": [[0.9, 0.1], [0.3, 0.7]]}
    tables["tablets"] = [[0.9, 0.1], [0.15, 0.85]]
    truth = network({"pressure": "age", "tablets": "pressure"}, tables)
    X = TreeMixture.from_trees(truth).sample(20_000, random_state=0)
    hidden = (X.age == 0) & (np.random.default_rng(0).random(len(X)) < 0.9)
    X["pressure"] = X.pressure.mask(hidden)
    assert X.pressure.mean() > 0.6
    model = fit(name, X, **{} if name == "ChowLiuTree" else {"n_components": 1})
    assert skeleton(model.trees_[0]) == skeleton(truth)
    assert model.query("pressure").values[1] == pytest.approx(0.4, abs=0.015)
    assert skeleton(fit("ChowLiuStructure", X).dag_) == skeleton(truth)


@given(seeds, st.sampled_from([0.1, 0.4]))
def test_with_gaps_the_structure_is_that_of_the_unsmoothed_tree(seed, missing):
    X = dependent(80, 5, seed, missing)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its tables need not converge
        tree = fit("ChowLiuTree", X, equivalent_sample_size=0).trees_[0]
    assert set(fit("ChowLiuStructure", X).dag_.edges) == set(tree.edges)


def test_the_search_says_why_each_run_stopped():
    X = np.random.default_rng(0).integers(3, size=(2000, 20))  # noise: any fit soon overfits
    held = make("TreeMixtureCV", n_components=6, effort=0).fit(X[:1000], X_val=X[1000:])
    assert held.converged_ and held.cv_results_["n_steps"].max() < 10
    single = fit("TreeMixtureCV", X, n_components=1)
    assert single.runs_[0].stop_reason_ == "converged"


def test_many_trees_classify_letters_better_than_one(data_folder):
    table = pd.read_csv(data_folder / "tables" / "letter.csv.gz")
    X, y = table.drop(columns="class")[:4000], table["class"][:4000]
    many, one = (
        fit("TreeMixtureClassifier", X[:3000], y[:3000], n_components=size, n_ensemble=2)
        for size in (16, 1)
    )
    assert many.score(X[3000:], y[3000:]) > one.score(X[3000:], y[3000:]) + 0.1


def test_columns_of_many_states_get_the_smoothing_that_they_need():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(20 * rng.integers(10, size=(4000, 1)) + rng.integers(20, size=(4000, 3)))
    model = fit("TreeMixtureCV", X[:3000], n_components=1, categorical="all")
    assert model.score(X[3000:]) > -3 * np.log(200) + 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": "auto"}, "n_components.*None.*'auto'"),
        ({"n_components": []}, "n_components is empty"),
        ({"n_components": [2, 0]}, "n_components.*got 0"),
        ({"ensemble": "no"}, "ensemble must be one of"),
        ({"effort": -1}, "effort must be"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit("TreeMixtureCV", dependent(20), **options)


def test_one_hot_columns_are_hardly_smoothed_where_a_cell_is_truly_zero():
    X = pd.get_dummies(dependent(1500, 4))
    model = fit("TreeMixtureCV", X, effort=0.2)
    drawn = model.sample(5000, random_state=0).to_numpy().reshape(-1, 4, 3)
    assert (drawn.sum(axis=2) == 1).all(axis=1).mean() > 0.9
