"""`objective="conditional"`."""

import numpy as np
import pandas as pd
import pytest
from oracles import labelled, observed
from pgmpy.inference import VariableElimination
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import log_loss

import pgm_mixtrees as pm
from pgm_mixtrees._data.blocks import Block
from pgm_mixtrees._data.rows import MemoryParts, Rows
from pgm_mixtrees._learn.classify.augmented import ClassRows
from pgm_mixtrees._learn.classify.conditional import Descent
from pgm_mixtrees._learn.classify.logit_basis import States
from pgm_mixtrees._learn.em.training_set import TrainingSet
from pgm_mixtrees._learn.splits import N_FOLDS, split
from pgm_mixtrees._model.messages import pass_messages
from pgm_mixtrees._model.mixture import posterior

SEEDED = {"random_state": 0, "verbose": False}
MODELS = {
    "naive": lambda: pm.NaiveBayesClassifier(),
    "tan": lambda: pm.TANClassifier(),
    "spode": lambda: pm.SPODEClassifier(),
    "aode": lambda: pm.AODEClassifier(),
    "multinet": lambda: pm.MultinetClassifier(2, **SEEDED),
    "mixture": lambda: pm.TreeMixtureClassifier(2, n_ensemble=2, effort=0, **SEEDED),
}


def conditional(name, **options):
    return MODELS[name]().set_params(objective="conditional", **options)


def rows_of(codes, arities, classes, weights=None):
    block = Block.of(codes, weights=weights, classes=classes, keep=True)
    total = len(classes) if weights is None else weights.sum()
    gaps, smooth = (codes < 0).any(axis=1), np.zeros(len(codes), bool)
    return Rows(MemoryParts.of([block]), arities, gaps, smooth, len(classes), total)


def additive(n_rows, seed=0, missing=0.0):
    """Six features that share a cause and add up to the class: no tree fits them."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(n_rows, 1))
    X = pd.DataFrame(np.where(rng.normal(size=(n_rows, 6)) + common > 0, "hi", "lo"))
    odds = (X == "hi").to_numpy() @ [4.0, -4.0, 3.0, -3.0, 2.0, 2.0] - 2
    y = pd.Series(np.where(rng.random(n_rows) < expit(odds), "yes", "no"), name="y")
    return X.add_prefix("x").mask(rng.random(X.shape) < missing), y


@pytest.mark.parametrize("name", MODELS)
def test_the_loss_is_that_of_the_joint_and_its_gradient_equals_finite_differences(name):
    start = MODELS[name]().fit(*labelled(60))._fitted.mixture
    rng, arities, n_classes = np.random.default_rng(0), start.arities[:-1], start.arities[-1]
    codes = rng.integers(arities[:, None], size=(len(arities), 40)).astype(np.int8)
    codes[rng.random(codes.shape) < 0.15] = -1
    classes, weights = np.arange(40) % n_classes, rng.random(40)
    data = ClassRows(TrainingSet(rows_of(codes, arities, classes, weights)), n_classes)
    columns = [States(3), States(3, 3), States(3, 3, fine=True), States(3)]
    descent = Descent(start, data, columns)
    at = rng.normal(0, 0.5, descent.basis.shape[1])
    value, gradient = descent.objective(at)

    for step in 1e-6 * rng.normal(size=(8, len(at))):
        rise = descent.objective(at + step)[0] - descent.objective(at - step)[0]
        assert rise / 2 == pytest.approx(gradient @ step, rel=1e-5)

    joint = descent.joint(at)

    def score(features, c):
        rows = np.vstack([features, np.full(40, c)]).T
        return posterior(pass_messages(joint, rows).scores, joint.weights)[0]

    given = np.array([score(codes, c) - score(0 * codes - 1, c) for c in range(n_classes)])
    right = posterior(given, np.bincount(classes, weights))[1][classes, np.arange(40)]
    ridge = 0.01 * at @ at
    assert value * weights.sum() == pytest.approx(ridge - weights @ np.log(right))


@pytest.mark.parametrize("name", MODELS)
def test_refitted_networks_are_valid_and_pgmpy_predicts_the_same(name, tmp_path):
    X, y = additive(300, missing=0.05)
    weights, priors = np.random.default_rng(0).uniform(0.5, 1.5, 300), [0.3, 0.7]
    model = conditional(name, priors=priors).fit(X, y, weights)
    joint = MODELS[name]().set_params(priors=priors).fit(X, y, weights)
    assert model.refit_params_["n_steps"] > 0
    assert sorted(sorted(n.edges) for n in model.networks_) == sorted(
        sorted(n.edges) for n in joint.networks_
    )
    assert model.query("y").values == pytest.approx(priors)

    rows = pd.concat([X.dropna()[:1], X[X.isna().any(axis=1)][:2]])
    expected = np.zeros((3, 2))
    for k, (network, weight) in enumerate(zip(model.networks_, model.network_weights_)):
        assert network.check_model()
        whole = VariableElimination(network).query(list(network), show_progress=False)
        for i, evidence in enumerate(observed(rows)):
            for c, label in enumerate(model.classes_):
                if "y" in network or model.network_classes_[k] == label:
                    known = {**evidence, "y": label} if "y" in network else evidence
                    expected[i, c] += weight * whole.reduce(known.items(), False).values.sum()
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-12)

    model.save(tmp_path / "model")
    loaded = pm.load(tmp_path / "model")
    assert loaded.refit_params_ == model.refit_params_ and loaded.objective == "conditional"
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_naive_bayes_becomes_as_good_as_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    (X, y), (test, truth) = additive(2000), additive(2000, seed=1)
    logistic = LogisticRegression(C=10).fit(X == "hi", y).predict_proba(test == "hi")
    ours = conditional("naive").fit(X, y).predict_proba(test)
    joint = pm.NaiveBayesClassifier().fit(X, y).predict_proba(test)
    assert log_loss(truth, ours) < 1.02 * log_loss(truth, logistic) < 0.8 * log_loss(truth, joint)


def test_a_joint_fit_that_is_right_is_kept():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=5000)
    X = rng.random((5000, 5)) < np.where(y, 0.75, 0.3)[:, None]
    model = conditional("naive").fit(X, y)
    assert model.refit_params_ == {"sharpness": 1.0, "n_steps": 0}
    joint = pm.NaiveBayesClassifier().fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), joint.predict_proba(X))


def test_copied_columns_do_not_make_it_overconfident():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    clue = np.where(rng.random(600) < 0.75, y, 1 - y)
    model = conditional("naive").fit(np.tile(clue[:, None], 8), y)
    assert model.predict_proba([[1] * 8])[0, 1] == pytest.approx(y[clue == 1].mean(), abs=0.05)


def test_sparse_rows_and_threads_give_the_same_refit():
    X, y = additive(300)
    X = (X == "hi").astype(int)
    model = conditional("naive", n_jobs=1).fit(X.to_numpy(), y)
    for rows in X.to_numpy(), sparse.csr_array(X.to_numpy()):
        other = conditional("naive", n_jobs=2).fit(rows, y)
        assert other.refit_params_ == model.refit_params_
        np.testing.assert_allclose(other.predict_proba(rows), model.predict_proba(rows), atol=1e-6)


@pytest.mark.parametrize("name", ["naive", "multinet", "mixture"])
def test_rare_classes_zero_priors_and_tiny_tables(name):
    X, y = additive(60)
    y[0] = "once"
    model = conditional(name, priors=[0, 0.5, 0.5]).fit(X, y)
    shares = model.predict_proba(X)
    assert (shares[:, 0] == 0).all() and shares.sum(axis=1) == pytest.approx(1)
    assert conditional(name).fit(X[:2], ["a", "b"]).refit_params_["n_steps"] == 0
    assert (conditional(name).fit(X[:9], ["a"] * 9).predict_proba(X[:2]) == 1).all()


def test_cells_that_are_impossible_stay_so():
    X, y = additive(200)
    X["sure"] = np.where((y == "yes") & (X.x0 == "hi"), "s", "t")
    model = conditional("naive", alpha=0).fit(X, y)
    assert model.refit_params_["n_steps"] > 0
    assert (model.predict_proba(X[X.sure == "s"])[:, 0] == 0).all()


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 41.0), np.linspace(0.5, 2, 40)])
def test_folds_hold_out_each_row_once_and_no_class_whole(weights):
    classes = np.repeat([0, 1, 2], [1, 2, 37])
    rows = rows_of(np.arange(40, dtype=np.int8)[None], np.array([40]), classes, weights)
    whole, held_out = np.ones(40) if weights is None else weights, np.zeros(40)
    for number in range(N_FOLDS):
        train, held = (part.parts.items[0] for part in split(rows, number, 0))
        sides = [np.bincount(side.codes[0], side.weights, 40) for side in (train, held)]
        assert set(train.classes) == {0, 1, 2} and sum(sides) == pytest.approx(whole)
        held_out += sides[1]
    assert (held_out <= whole).all() and np.flatnonzero(held_out < whole).tolist() == [0]


def test_an_unknown_objective_is_refused():
    with pytest.raises(ValueError, match="objective must be one of 'joint', 'conditional'"):
        pm.TANClassifier(objective="elr").fit(*additive(20))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["naive", "multinet", "mixture"])
def test_the_joint_fit_answers_about_the_features(name, tmp_path):
    X, y = additive(300)
    conditional(name).fit(X, y).save(tmp_path / "model")
    model, plain = pm.load(tmp_path / "model"), MODELS[name]().fit(X, y)
    assert model.refit_params_["n_steps"] > 0 and not hasattr(plain, "joint_")
    assert model.joint_.objective == "joint" and not hasattr(model.joint_, "refit_params_")
    np.testing.assert_allclose(model.joint_.predict_proba(X), plain.predict_proba(X))
    for asked in ["x1"], ["y", "x1"]:
        found, expected = (one.query(asked, {"x0": "hi"}).values for one in (model, plain))
        np.testing.assert_allclose(found, expected)
    assert model.sample(50, random_state=0).equals(plain.sample(50, random_state=0))
    rows = X[:3].assign(x2=None)
    for evidence, expected in zip(observed(rows), model.predict_proba(rows)):
        np.testing.assert_allclose(model.query("y", evidence).values, expected)


def test_a_file_without_the_joint_fit_warns_of_questions_about_features():
    model = conditional("tan").fit(*additive(100))
    model._hold(model._fitted.predicting)  # as format 2 has it
    assert not hasattr(model, "joint_")
    for ask in model.sample, model.marginals, model.map_query, lambda: model.query(["y", "x1"]):
        with pytest.warns(UserWarning, match="does not describe the features.*objective='joint'"):
            ask()


def test_resamples_have_both_fits():
    X, y = additive(300)
    model = conditional("naive").fit(X, y)
    resamples = pm.bootstrap(model, X, y, n_resamples=30, random_state=0)
    for asked, evidence in ("y", X.iloc[0].to_dict()), ("x1", {"y": "yes"}):
        found = resamples.query(asked, evidence)
        assert (found["low"] < found["probability"]).all()
        assert (found["probability"] < found["high"]).all()


@pytest.mark.parametrize("name", ["naive", "mixture"])
def test_fine_states_are_refitted_smoothly(name):
    def draw(n_rows, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(n_rows, 4)) + 1.5 * rng.normal(size=(n_rows, 1)))
        chance = expit(X @ [1.5, -1.5, 1, 0.5])
        return X.mask(rng.random(X.shape) < 0.02), rng.random(n_rows) < chance

    tables, (test, truth) = [draw(500, seed) for seed in (4, 3, 2, 0)], draw(3000, 1)
    model = conditional(name, numbers="smooth")
    others = [conditional(name, numbers="binned"), MODELS[name]().set_params(numbers="smooth")]
    ours, binned, joint = (  # on one table, a mixture's loss varies by several percent
        np.mean([log_loss(truth, one.fit(*table).predict_proba(test)) for table in tables])
        for one in (model, *others)
    )
    assert ours < binned and ours < (0.8 if name == "naive" else 1.03) * joint
    line = pd.DataFrame({0: np.linspace(-2.5, 2.5, 200), 1: 0.0, 2: 0.0, 3: 0.0})
    assert np.diff(model.predict_proba(line)[:, 1]).min() > -0.01
