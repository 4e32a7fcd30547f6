import copy
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from oracles import (
    CLASSIFIERS,
    DENSITIES,
    EVERY_ESTIMATOR,
    MODELS,
    STRUCTURES,
    fit,
    labelled,
    make,
    public,
    target_for,
)
from scipy import sparse
from sklearn.base import TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks, estimator_html_repr, get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks


def expected_failures(estimator):
    name, failures = type(estimator).__name__, {}
    if name in DENSITIES:
        reason = "it takes whatever has predict_proba for a classifier, and counts its classes"
        failures |= {f"check_estimator_sparse_{kind}": reason for kind in ("array", "matrix")}
    return failures


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [make(name) for name in EVERY_ESTIMATOR], expected_failed_checks=expected_failures
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def raw():
    """Text, numbers and gaps."""
    X, y = labelled(150, missing=0.1)
    return X.assign(x=np.random.default_rng(0).normal(2 * (y == "P"))), y


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_in_a_pipeline_a_search_and_a_calibration(name, raw):
    X, y = raw
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame.iloc[:, ::-1]), make(name))
    grid = {f"{name.lower()}__priors": [[0.0001, 0.0001, 0.9998], None]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(X, y).best_index_ == 1
    calibrated = CalibratedClassifierCV(make(name), cv=2).fit(X, y)
    assert calibrated.score(X, y) > 0.6
    np.testing.assert_allclose(calibrated.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("name", DENSITIES)
def test_a_density_in_a_search(name, raw):
    search = GridSearchCV(make(name), {"n_bins": [20, 2]}, cv=2, error_score="raise").fit(raw[0])
    assert search.best_params_ == {"n_bins": 2}  # wider bins are more probable


def test_bins_are_learned_within_each_fold(raw):
    X, y = raw
    folds = cross_validate(make("TANClassifier"), X, y, return_estimator=True, return_indices=True)
    for model, rows in zip(folds["estimator"], folds["indices"]["train"]):
        alone = fit("NaiveBayesClassifier", X.iloc[rows], y.iloc[rows])
        assert model.bin_edges_["x"].tolist() == alone.bin_edges_["x"].tolist()


def table_for(name, raw):
    """The table as it is, or as numbers for an estimator whose tags say that it takes no text."""
    X, y = raw
    if get_tags(make(name)).input_tags.string:
        return X, y
    return X.replace({"p": 0.0, "q": 1.0, "r": 3.0}).astype(float), y


def answers(model, X):
    """Numbers that tell one fit from another."""
    for method in "predict_joint_log_proba", "score_samples", "predict":
        if hasattr(model, method):
            return getattr(model, method)(X)
    if hasattr(model, "transform"):
        return model.transform(X.assign(x=np.nan))["x"].to_numpy()
    return model.mutual_information_.to_numpy()


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_pickle_copy_and_clone(name, raw):
    X, y = table_for(name, raw)
    model = fit(name, X, y)
    again = clone(model).fit(X, target_for(model, y))
    for other in pickle.loads(pickle.dumps(model)), copy.deepcopy(model), again:
        np.testing.assert_array_equal(answers(other, X), answers(model, X))
    owner = getattr(model, "estimator_", model)
    built = [getattr(owner, own, None) for own in ("dag_", "trees_", "networks_")]
    assert any(built) and b"pgmpy" not in pickle.dumps(model)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in EVERY_ESTIMATOR),
        ("TreeMixtureCV", {"ensemble": False}),
    ],
)
def test_a_seeded_fit_does_not_depend_on_the_order_of_the_rows(name, options, raw):
    X, y = table_for(name, raw)
    X, y = pd.concat([X, X[:30]]), pd.concat([y, y[:30]])  # equal rows of unequal weights
    rng = np.random.default_rng(0)
    weights, order = rng.uniform(0.5, 1.5, len(X)), rng.permutation(len(X))
    model = fit(name, X, y, weights, **options)
    shuffled = fit(name, X.iloc[order], y.iloc[order], weights[order], **options)
    np.testing.assert_allclose(answers(shuffled, X), answers(model, X), atol=1e-6)


def test_nor_does_a_conditional_fit():
    X, y = load_breast_cancer(return_X_y=True)
    X, order = X[:, :12], np.random.default_rng(0).permutation(len(y))
    model = fit("TANClassifier", X, y, objective="conditional")
    shuffled = fit("TANClassifier", X[order], y[order], objective="conditional")
    assert abs(model.predict_proba(X) - fit("TANClassifier", X, y).predict_proba(X)).max() > 0.05
    np.testing.assert_allclose(shuffled.predict_proba(X), model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_the_tags_and_the_feature_names_are_true(name, raw):
    (X, y), model = table_for(name, raw), make(name)
    tags, y = get_tags(model), target_for(model, y)
    assert tags.input_tags.allow_nan and tags.input_tags.sparse and not tags.non_deterministic
    assert tags.target_tags.required == name.endswith(("Classifier", "Regressor"))
    assert (tags.estimator_type == "clusterer") == hasattr(model, "fit_predict")
    assert not hasattr(model, "feature_names_in_") and not hasattr(model, "n_features_in_")
    names = model.fit(X, y).feature_names_in_
    assert names.dtype == object and names.tolist() == list(X) and model.n_features_in_ == 5
    model.fit(sparse.csr_array(X.isna().to_numpy(float)), y)
    assert not hasattr(model, "feature_names_in_") and model.n_features_in_ == 5


@pytest.mark.parametrize("name", [name for name in EVERY_ESTIMATOR if name not in STRUCTURES])
def test_a_model_of_an_array_reads_a_frame_in_order_and_warns(name, raw):
    X, y = table_for(name, raw)
    model = fit(name, X.to_numpy(), y)
    method = next(
        getattr(model, m) for m in ("predict_proba", "predict", "transform") if hasattr(model, m)
    )
    with pytest.warns(UserWarning, match="X has feature names, but"):
        found = method(X)
    np.testing.assert_array_equal(found, method(X.to_numpy()))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", sorted({*public(TransformerMixin)} & {*EVERY_ESTIMATOR}))
@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
    ],
)
def test_scikit_learns_checks_of_the_names_that_come_out(name, check):
    getattr(estimator_checks, check)(name, make(name))


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_a_notebook_shows_an_estimator_without_building_networks(name, raw):
    X, y = table_for(name, raw)
    model = fit(name, X.rename(columns={"b": "class"} if name in MODELS else {}), y.to_numpy())
    page = estimator_html_repr(model)
    assert name in page and "DiscreteBayesianNetwork with" not in page


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_every_argument_is_documented(name):
    model = make(name)
    entries = re.findall(r"(?m)^ *(\w+(?:, \w+)*) : ", type(model).__doc__.split("Attributes")[0])
    assert sorted(", ".join(entries).split(", ")) == sorted(model.get_params(deep=False))
