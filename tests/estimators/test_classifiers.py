import itertools

import numpy as np
import pandas as pd
import pytest
from oracles import (
    AUGMENTED,
    CLASSIFIERS,
    dependent,
    every_row,
    fit,
    joint_of,
    labelled,
    make,
    observed,
    skeleton,
    table,
)
from pgmpy.inference import VariableElimination
from scipy.special import logit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import CategoricalNB

from pgm_mixtrees import (
    AODEClassifier,
    ChowLiuTree,
    MultinetClassifier,
    NaiveBayesClassifier,
    SPODEClassifier,
    TANClassifier,
    TANStructure,
    TreeMixture,
)

UNSMOOTHED = {"equivalent_sample_size": 0, "shrinkage": 0}


@pytest.mark.parametrize("alpha", [0.01, 1, 5])
@pytest.mark.parametrize("priors", [None, [0.1, 0.2, 0.7]])
def test_naive_bayes_equals_categorical_nb(alpha, priors):
    rng = np.random.default_rng(0)
    X, y = rng.integers([2, 3, 7, 1], size=(100, 4)), rng.integers(3, size=100)
    weights = rng.random(100)
    ours = NaiveBayesClassifier(alpha=alpha, priors=priors).fit(X, y, weights)
    theirs = CategoricalNB(alpha=alpha, class_prior=priors).fit(X, y, weights)
    for method in "predict_joint_log_proba", "predict_log_proba", "predict_proba", "predict":
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)
    assert ours.score(X, y, weights) == pytest.approx(theirs.score(X, y, weights))


def test_an_unseen_label_and_a_missing_cell():
    model = NaiveBayesClassifier(alpha=1).fit(table(x="aaabbb", z="uuvvvv"), list("nnnppp"))
    assert model.predict_proba(table(x="_", z="u"))[0] == pytest.approx([0.75, 0.25])
    with pytest.warns(UserWarning, match="'NEW' in column 'x'") as caught:
        found = model.predict_proba(pd.DataFrame({"x": ["NEW"], "z": ["u"]}))
    assert found[0] == pytest.approx([0.75, 0.25]) and len(caught) == 1


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_missing_feature_changes_the_rule(name):
    model = fit(name, table(x="aaabbbaaaa"), list("nnnnnnpppp"))
    assert model.predict(table(x="_")).tolist() == ["n"]
    assert model.predict_proba(table(x="_"))[0] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("name", AUGMENTED[:3])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_probabilities_equal_variable_elimination(name, missing):
    X, y = labelled(missing=missing)
    model = fit(name, X, y, priors=[0.2, 0.3, 0.5])
    network = model.to_pgmpy()
    assert network.check_model() and model.networks_[0].edges == network.edges
    engine = VariableElimination(network)
    for row, found in zip(observed(X[:12]), model.predict_proba(X)):
        answer = engine.query(["kind"], row, show_progress=False)
        assert answer.state_names["kind"] == list(model.classes_)
        np.testing.assert_allclose(found, answer.values, atol=1e-9)


@pytest.mark.parametrize(
    "name, options",
    [
        *((name, {}) for name in CLASSIFIERS),
        ("MultinetClassifier", {"n_components": 2, "n_ensemble": 2}),
        ("TreeMixtureClassifier", {"n_components": 3}),
    ],
)
@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_networks_hold_the_whole_model(name, options, missing):
    X, y = labelled(missing=missing)
    model = fit(name, X, y, **options)
    features = model.state_names_
    states = features | {"kind": list(model.classes_)}
    joint = 0
    for k, (weight, network) in enumerate(zip(model.network_weights_, model.networks_)):
        assert network.check_model()
        if name == "MultinetClassifier":
            own = joint_of(network, features)[..., None] * (
                model.classes_ == model.network_classes_[k]
            )
        else:
            own = joint_of(network, states)
        joint = joint + weight * own
    found = model.predict_joint_log_proba(every_row(features))
    np.testing.assert_allclose(np.exp(found).ravel(), joint.ravel(), atol=1e-12)
    np.testing.assert_allclose(model.query(list(states)).values, joint, atol=1e-12)
    for row, shares in zip(observed(X[:4]), model.predict_proba(X)):
        for engine in None, VariableElimination:
            np.testing.assert_allclose(model.query("kind", row, engine=engine).values, shares)


def test_alpha_is_added_after_the_edges_are_chosen():
    X, y = labelled(40)
    network = TANClassifier("d", alpha=9).fit(X, y).to_pgmpy()
    assert set(network.edges) == set(TANStructure("kind", "d").fit(X, y).dag_.edges)
    rows = X.assign(kind=y).astype("category")
    for name in X:
        cpd = network.get_cpds(name)
        counts = rows.groupby(cpd.variables, observed=False).size().to_numpy() + 9
        counts = counts.reshape(cpd.values.shape)
        np.testing.assert_allclose(cpd.values, counts / counts.sum(axis=0))


@pytest.mark.parametrize("name", AUGMENTED)
def test_default_smoothing_rules_nothing_out_and_fades(name):
    X, y = labelled(15)
    model = fit(name, X, y)
    assert np.isfinite(model.predict_joint_log_proba(every_row(model.state_names_))).all()
    X, y = labelled(300)
    options = {"super_parent": "b"} if name == "SPODEClassifier" else {}
    auto, plain = (fit(name, X, y, np.full(300, 1e6), alpha=a, **options) for a in ("auto", 0))
    for found, expected in zip(auto.networks_, plain.networks_, strict=True):
        for node in expected:
            tables = (network.get_cpds(node).values for network in (found, expected))
            np.testing.assert_allclose(*tables, atol=1e-3)


def test_the_super_parent_has_the_least_leave_one_out_loss():
    X, y = labelled(30, 3)
    X, priors = X.astype("category"), y.value_counts(normalize=True)
    model, losses = SPODEClassifier(alpha=1).fit(X, y), dict.fromkeys(X, 0.0)
    for hub, i in itertools.product(X, X.index):
        without = SPODEClassifier(hub, alpha=1, priors=priors).fit(X.drop(i), y.drop(i))
        losses[hub] -= without.predict_log_proba(X.loc[[i]])[0, "PQR".index(y[i])] / 30
    assert model.cv_log_loss_.to_dict() == pytest.approx(losses, abs=1e-3)
    assert model.super_parent_ == min(losses, key=losses.get)
    assert set(model.to_pgmpy().successors(model.super_parent_)) == set(X) - {model.super_parent_}
    assert not hasattr(model.set_params(super_parent="d").fit(X, y), "cv_log_loss_")


@pytest.mark.parametrize("alpha", [0.5, "auto"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_aode_is_the_mean_of_the_joints_of_all_spodes(alpha, missing):
    X, y = labelled(missing=missing)
    each = [SPODEClassifier(hub, alpha=alpha).fit(X, y).predict_joint_log_proba(X) for hub in X]
    model = AODEClassifier(alpha=alpha).fit(X, y)
    expected = np.log(np.average(np.exp(each), axis=0, weights=model.network_weights_))
    atol = 2e-3 if missing else 1e-12
    np.testing.assert_allclose(model.predict_joint_log_proba(X), expected, atol=atol)
    assert np.allclose(model.network_weights_, 1 / 4) == (alpha != "auto")


def test_a_default_aode_weighs_its_super_parents_by_their_held_out_loss():
    X, y = labelled(600)
    X["noise"] = np.random.default_rng(5).choice(list("abc"), len(X))
    weights = AODEClassifier().fit(X, y).network_weights_
    losses = SPODEClassifier().fit(X, y).cv_log_loss_
    assert weights[-1] < 0.1 and (np.diff(weights[np.argsort(losses)]) < 1e-12).all()


@pytest.mark.parametrize(
    "classifier, options",
    [
        (MultinetClassifier(**UNSMOOTHED), {}),
        (TANClassifier(alpha=0), {"shared_structure": True}),
        (NaiveBayesClassifier(alpha=0), {"edge_penalty": np.inf}),
    ],
)
def test_a_mixture_whose_hidden_choice_is_the_class(classifier, options):
    X, y = labelled(300, 5)
    # A copy of the class for each component to be certain of, which can take no edge from the rest.
    rows = X.assign(kind=pd.Categorical(y))
    apart = [ChowLiuTree(equivalent_sample_size=0).fit(rows, None, y == c).trees_[0] for c in "PQR"]
    mixture = TreeMixture(init=TreeMixture.from_trees(apart), **UNSMOOTHED, **options).fit(rows)
    found = classifier.fit(X, y).predict_joint_log_proba(X)[range(300), rows.kind.cat.codes]
    np.testing.assert_allclose(found, mixture.score_samples(rows), atol=1e-9)


def test_with_no_edges_tan_and_the_multinet_are_naive_bayes():
    X, y = labelled(missing=0.1)
    expected = NaiveBayesClassifier(alpha=0).fit(X, y).predict_joint_log_proba(X)
    for model in TANClassifier(alpha=0), MultinetClassifier(**UNSMOOTHED):
        found = model.set_params(edge_penalty=1e9).fit(X, y).predict_joint_log_proba(X)
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_priors_replace_the_class_frequencies(name):
    X, y = labelled()
    plain, priors = fit(name, X, y), {"R": 0.0, "P": 0.9, "Q": 0.1}
    np.testing.assert_allclose(plain.priors_, y.value_counts(normalize=True).sort_index())
    expected = plain.predict_proba(X) / plain.priors_ * [0.9, 0.1, 0]
    for form in priors, pd.Series(priors), [0.9, 0.1, 0]:
        model = fit(name, X, y, priors=form)
        np.testing.assert_allclose(model.predict_proba(X), expected / expected.sum(1)[:, None])
    np.testing.assert_allclose(model.query("kind").values, [0.9, 0.1, 0])
    assert all(network.check_model() for network in model.networks_)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_costs_change_only_the_decision(name):
    X, y = labelled()
    costs = pd.DataFrame([[0, 1, 1], [9, 0, 9], [1, 2, 0]], list("PQR"), list("PQR"))
    plain = fit(name, X, y)
    expected = plain.classes_[(plain.predict_proba(X) @ costs.to_numpy()).argmin(axis=1)]
    assert (expected != plain.predict(X)).any()
    for form in costs.to_numpy(), costs.iloc[::-1, [1, 0, 2]]:
        model = fit(name, X, y, cost_matrix=form)
        np.testing.assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
        np.testing.assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"priors": [0.5, 0.5]},
        {"priors": [0.5, 0.6, -0.1]},
        {"priors": [1, 1, 1]},
        {"priors": "uniform"},
        {"priors": {"P": 0.5, "Q": 0.5}},
        {"priors": {"P": 0.5, "Q": 0.5, "R": 0, "S": 0}},
        {"priors": pd.Series([0.2, 0.3, 0.5], list("rqp"))},
        {"cost_matrix": np.eye(2)},
        {"cost_matrix": np.full((3, 3), np.nan)},
        {"cost_matrix": pd.DataFrame(np.eye(3), list("rqp"), list("rqp"))},
        {"alpha": -1},
        {"alpha": "laplace"},
        {"super_parent": "nope"},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SPODEClassifier(**options).fit(*labelled(30))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_explain_is_the_drop_in_log_odds(name):
    X, y = labelled(missing=0.1)
    model, rows = fit(name, X, y), X[:20]
    found, chosen = model.explain(rows.assign(extra=1)), model.predict_proba(rows).argmax(axis=1)

    def odds(frame):
        return logit(softmax(model.predict_joint_log_proba(frame), axis=1)[range(20), chosen])

    for column in X:
        expected = odds(rows) - odds(rows.assign(**{column: None}))
        np.testing.assert_allclose(found[column], expected, atol=1e-9)
    assert not found.extra.any() and not found[list(X)].to_numpy()[rows.isna()].any()


@pytest.mark.parametrize("name", [*AUGMENTED, "MultinetClassifier"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_whole_weights_equal_repeated_rows(name, missing):
    (X, y), rng = labelled(80, missing=missing), np.random.default_rng(0)
    X, weights = X.assign(x=rng.normal(2 * (y == "P"))), rng.poisson(2, 80)
    copies = X.index.repeat(weights)
    weighted, repeated = fit(name, X, y, weights), fit(name, X.loc[copies], y[copies])
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize(
    "name, options",
    [*((name, {}) for name in CLASSIFIERS), ("MultinetClassifier", {"n_components": 2})],
)
def test_threads_do_not_change_the_model(name, options):
    X, y = labelled(9000, missing=0.02)
    one, many = (fit(name, X, y, n_jobs=n_jobs, **options) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.predict_proba(X), many.predict_proba(X))


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize(
    "labels",
    [
        ["no", "是"],
        [-5, 2**40],
        [False, True],
        [0.5, 1.5],
        [1, "x"],
        [(0, 1), (1, 0)],
        [pd.Timestamp(2020, 1, 1), pd.Timestamp(2021, 1, 1)],
    ],
    ids=lambda labels: type(labels[1]).__name__,
)
def test_any_type_of_class_label(name, labels):
    X, y = table(a="uv" * 15), labels * 15
    model = fit(name, X, y)
    assert [(type(c), c) for c in model.predict(X).tolist()] == [(type(c), c) for c in y]
    assert model.classes_.tolist() == labels and model.score(X, y) == 1
    assert model.map_query("class", {"a": "v"}) == {"class": labels[1]}


@pytest.mark.parametrize("name", AUGMENTED)
def test_many_classes_are_never_binned_or_left_out(name):
    X = pd.DataFrame({"a": pd.Categorical(range(150)), "b": 0})
    for y in np.arange(150), [f"c{i}" for i in range(150)]:
        assert fit(name, X, y).score(X, y) == 1


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_degenerate_tables(name):
    X = dependent(40, 2).assign(constant="k")
    for columns, y in itertools.product([["a"], ["constant"], list(X)], [[0] * 39 + [1], [0] * 40]):
        model = fit(name, X[columns], y)
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
        assert model.predict_proba(X).all() and model.classes_.tolist() == sorted(set(y))
        assert not model.explain(X).constant.any()
    assert fit(name, X[:1], ["only"]).predict(X[:1]).tolist() == ["only"]


@pytest.mark.parametrize("name", [*CLASSIFIERS, "TANStructure"])
def test_bad_classes_are_named(name):
    X = dependent(30)
    for y, message in [
        (["a", None] * 15, "class label is missing.*15 row.*position 1"),
        (pd.array([1] * 29 + [None]), "class label is missing.*position 29"),
        (pd.Categorical([np.nan] + ["a"] * 29), "class label is missing.*position 0"),
        (np.linspace(0, 1, 30), "continuous"),
        ([0, 1], "one class for each row"),
        (np.zeros((30, 2)), "one class for each row"),
        (None, "y"),
    ]:
        with pytest.raises(ValueError, match=message):
            make(name).fit(X, y)


@pytest.mark.parametrize("name", AUGMENTED[:3])
def test_the_name_of_the_class_node(name):
    X, y = labelled(30)
    assert "kind" in fit(name, X, y).to_pgmpy()
    assert "class" in fit(name, X, y.to_numpy()).to_pgmpy()
    assert "label" in fit(name, X, y, class_node="label").to_pgmpy()
    clashing = X.rename(columns={"b": "class"})
    model = fit(name, clashing, y.to_numpy())
    assert len(model.predict(clashing)) == 30 and "label" in model.to_pgmpy(class_node="label")
    for ask in model.to_pgmpy, lambda: model.query("c"):
        with pytest.raises(ValueError, match="'class' clashes.*class_node="):
            ask()
    with pytest.warns(UserWarning, match="column named like y, 'kind'"):
        fit(name, X.assign(kind=y), y)


def test_default_smoothing_keeps_aode_near_its_published_error_on_letter(data_folder):
    X = pd.read_csv(data_folder / "tables" / "letter.csv.gz")
    y = X.pop("class")
    model = AODEClassifier(handle_unknown="ignore")
    assert 1 - cross_val_score(model, X, y, cv=2).mean() < 0.1025 + 0.025


def test_tan_on_car_equals_bnclassify(data_folder):
    X = pd.read_csv(data_folder / "tables" / "car.csv.gz")
    y = X.pop("class")
    model = TANClassifier(alpha=0.01, edge_penalty="aic").fit(X, y)
    assert len(skeleton(model.to_pgmpy())) == 9
    total = model.predict_joint_log_proba(X)[y.to_numpy()[:, None] == model.classes_].sum()
    assert total == pytest.approx(-13280.4, abs=0.1)


def test_a_multinet_runs_until_it_converges_and_says_if_it_cannot():
    X = np.random.default_rng(0).integers(3, size=(3000, 20))
    y = np.arange(len(X)) % 2
    model = MultinetClassifier(6, random_state=0).fit(X, y)
    assert model.converged_ and model.n_iter_ > 20 and len(model.runs_) == 2
    with pytest.warns(ConvergenceWarning, match="in 5 iterations. Raise max_iter"):
        model.set_params(max_iter=5).fit(X, y)
    assert not model.converged_ and model.n_iter_ == 5
