"""Classifiers and the regressor on wide tables: noise, importances, and the additive model."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import AUGMENTED, CLASSIFIERS, fit, labelled, skeleton
from pgmpy.inference import VariableElimination
from scipy.special import rel_entr
from sklearn.linear_model import LinearRegression

import pgm_mixtrees as pm
from pgm_mixtrees._learn.select.learner import Learner

QUICK = {"effort": 0.02, "random_state": 0, "verbose": False}


@pytest.fixture(scope="module")
def benchmark():
    sys.path.append(folder := str(Path(__file__).parents[2] / "benchmarks"))
    import prediction

    sys.path.remove(folder)
    return prediction


@pytest.fixture(scope="module")
def tables(benchmark, data_folder):
    return [benchmark.split(*pair) for pair in benchmark.CLASSES.items()]


@pytest.mark.parametrize("name", [*AUGMENTED, "MultinetClassifier"])
def test_noise_does_no_harm_on_business_tables(name, benchmark, tables):
    losses = {}
    for noise in benchmark.NOISES:
        noisy = [benchmark.with_noise(data, noise) for data in tables]
        models = [getattr(pm, name)(handle_unknown="ignore").fit(*data[:2]) for data in noisy]
        losses[noise] = np.mean([benchmark.log_loss(m, *d[2:]) for m, d in zip(models, noisy)])
        importances, is_noise = (
            models[2].feature_importances_,
            noisy[2].X.columns.str.match("noise"),
        )
        assert importances[is_noise].max(initial=0) < min(0.003, 0.1 * importances.max())
    assert max(losses.values()) < 1.03 * losses["As it is"]
    assert name != "TANClassifier" or losses["As it is"] < 0.505


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_column_of_many_random_labels_does_no_harm(name, benchmark):
    X, y = labelled(3000)
    plain = benchmark.Split(X[:1500], y[:1500], X[1500:], y[1500:])
    losses = []
    for data in plain, benchmark.with_noise(plain, "500 labels"):
        model = fit(name, data.X, data.y, handle_unknown="ignore")
        losses.append(benchmark.log_loss(model, data.X_test, data.y_test))
    assert losses[1] < 1.03 * losses[0]
    assert model.feature_importances_[-1] < 0.1 * model.feature_importances_.max()


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_importance_is_the_information_given_the_other_features(name):
    X, y = labelled(300)
    model = fit(name, X.assign(key=[f"row {i}" for i in X.index]), y)
    joint, expected = model.query([*X, "kind"]).values, []
    for j in range(X.shape[1]):
        rest = joint.sum(axis=j, keepdims=True)
        without = rest / rest.sum(axis=-1, keepdims=True) * joint.sum(axis=-1, keepdims=True)
        expected.append(rel_entr(joint, without).sum())
    np.testing.assert_allclose(model.feature_importances_, [*expected, 0], atol=0.01)


def test_gaussian_importances_are_what_masking_a_column_costs():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    X = rng.normal(size=(len(y), 3)) + rng.normal(size=(len(y), 1)) + np.outer(y, [2, 1, 0])
    model = pm.GaussianClassifier().fit(X, y)
    tables = [X, *(np.where(hidden, np.nan, X) for hidden in np.eye(3))]
    whole, *masked = (model.predict_log_proba(one)[np.arange(len(y)), y].mean() for one in tables)
    np.testing.assert_allclose(model.feature_importances_, whole - np.array(masked), atol=0.015)


def test_tan_finds_a_pair_that_depends_only_given_the_class_in_a_wide_table():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(1200, 1)) * (rng.random((1200, 60)) < 0.5)  # all go together
    X[:, -2:] = rng.integers(3, size=(1200, 2))
    y = X[:, -2:].sum(axis=1) % 3
    assert pm.TANClassifier().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


@pytest.mark.parametrize("alpha", ["auto", 1])
def test_tan_keeps_required_and_forbidden_edges(alpha):
    X, y = labelled()
    free = skeleton(pm.TANClassifier(alpha=alpha).fit(X, y).to_pgmpy().subgraph(X))
    barred = next(iter(free))
    wanted = next({u, v} for u in X for v in X if u != v and {u, v} not in map(set, free))
    model = pm.TANClassifier(alpha=alpha, required_edges=[wanted], forbidden_edges=[barred])
    edges = list(map(set, skeleton(model.fit(X, y).to_pgmpy().subgraph(X))))
    assert wanted in edges and set(barred) not in edges and len(edges) == X.shape[1] - 1


@pytest.mark.parametrize("name", ["TANClassifier", "MultinetClassifier"])
@pytest.mark.parametrize("penalty", [0, "bic"])
def test_weights_that_are_shares_give_the_same_classifier(name, penalty):
    X, y = labelled()
    found, expected = (fit(name, X, y, w, edge_penalty=penalty) for w in (1 / len(X), None))
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))


def test_a_multinet_is_resampled_at_the_temperatures_that_it_chose(monkeypatch, tmp_path):
    X, y = labelled(90)
    pm.MultinetClassifier("auto", random_state=0).fit(X, y).save(tmp_path / "model")
    model, used = pm.load(tmp_path / "model"), []
    model.cv_results_["temperature"][:] = 2.0 + model.cv_results_["class"]

    follow = Learner.follow

    def watched(learner, start, temperature, *steps, **named):
        used.append(temperature)
        return follow(learner, start, temperature, *steps, **named)

    monkeypatch.setattr(Learner, "follow", watched)
    pm.bootstrap(model, X, y, n_resamples=1)
    assert used == [2.0, 3.0, 4.0]


def wide(n_rows, seed):
    """Ten numbers that add up to the target, and two that do not count."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 12))).add_prefix("x")
    return X, (X.iloc[:, :10].sum(axis=1) + rng.normal(size=n_rows)).rename("y")


@pytest.fixture(scope="module")
def regressor(tmp_path_factory):
    file = tmp_path_factory.mktemp("regressor") / "model"
    pm.TreeMixtureRegressor(**QUICK).fit(*wide(600, 0)).save(file)
    return pm.load(file)


def test_the_regressor_comes_near_least_squares_and_keeps_its_coverage(regressor):
    X, y = wide(2000, 1)
    best = LinearRegression().fit(*wide(600, 0)).score(X, y)
    assert regressor.score(X, y) > best - 0.05 > regressor.joint_.score(X, y) + 0.1
    assert 0.86 < y.between(*regressor.predict_quantiles(X, [0.05, 0.95]).T).mean() < 0.94
    importances = regressor.feature_importances_
    assert importances[10:].max() < 0.1 * importances[:10].min()


def test_the_regressor_predicts_by_its_networks(regressor):
    X, (network,) = wide(2, 1)[0].mask(np.eye(2, 12, dtype=bool)), regressor.trees_
    assert network.check_model() and regressor.weights_ == pytest.approx([1])
    for (_, row), found in zip(regressor.discretize(X).iterrows(), regressor._posteriors(X)):
        answer = VariableElimination(network).query(["y"], dict(row.dropna()), show_progress=False)
        np.testing.assert_allclose(answer.values, found, atol=1e-12)
    described = regressor.describe(["y"], dict(X.iloc[0].dropna()))
    assert described["mean"].item() == pytest.approx(regressor.predict(X)[0])


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_joint_fit_answers_where_few_features_are_known(regressor):
    joint, X = regressor.joint_, wide(4, 1)[0]
    for asked, evidence in (["y"], {"x0": 1.0}), (["x0"], {"y": 3.0}):
        assert regressor.describe(asked, evidence).equals(joint.describe(asked, evidence))
    assert regressor.sample(9, random_state=0).equals(joint.sample(9, random_state=0))
    X.iloc[:2, :6] = np.nan
    assert np.isclose(regressor.predict(X), joint.predict(X)).tolist() == [True, True, False, False]


def test_an_interaction_keeps_the_joint_fit():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice([-1, 1], (400, 5)))
    y = 3 * X[0] * X[1] + rng.normal(size=400)
    model = pm.TreeMixtureRegressor(effort=0.3, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.8 and len(model.weights_) == len(model.joint_.weights_)


@pytest.mark.parametrize("y", [[2.5] * 40, [0.0] * 39 + [1.0], [1.0, 7.0] * 20])
def test_a_target_that_hardly_varies(y):
    X = wide(40, 0)[0].iloc[:, :3]
    model = pm.TreeMixtureRegressor(**QUICK).fit(X, y)
    assert model.predict(X).mean() == pytest.approx(np.mean(y), abs=0.05 + 0.1 * np.std(y))
    assert np.isfinite(model.feature_importances_).all()
    with pytest.raises(ValueError, match="target is missing.*position 39"):
        model.fit(X, [*y[:-1], np.nan])
