import copy
import pickle
import re

import numpy as np
import pytest
from oracles import CLASSIFIERS, DENSITIES, ESTIMATORS, MODELS, fit, labelled, make, scores
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import parametrize_with_checks


def expected_failures(estimator):
    name, failures = type(estimator).__name__, {}
    if name in DENSITIES:
        reason = "it takes whatever has predict_proba for a classifier, and counts its classes"
        failures |= {f"check_estimator_sparse_{kind}": reason for kind in ("array", "matrix")}
    return failures


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [make(name) for name in ESTIMATORS], expected_failed_checks=expected_failures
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


@pytest.mark.parametrize("name", ESTIMATORS)
def test_pickle_copy_and_clone(name, raw):
    X, y = raw
    model = fit(name, X, y)
    fresh = pickle.dumps(model)
    for other in pickle.loads(fresh), copy.deepcopy(model), clone(model).fit(X, y):
        if name in MODELS:
            np.testing.assert_array_equal(scores(other, X), scores(model, X))
        else:
            assert other.mutual_information_.equals(model.mutual_information_)
    built = [getattr(model, own, None) for own in ("dag_", "trees_", "networks_")]
    assert any(built) and b"pgmpy" not in pickle.dumps(model)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_notebook_shows_an_estimator_without_building_networks(name, raw):
    X, y = raw
    model = fit(name, X.rename(columns={"b": "class"} if name in MODELS else {}), y.to_numpy())
    page = estimator_html_repr(model)
    assert name in page and "DiscreteBayesianNetwork with" not in page


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_argument_is_documented(name):
    model = make(name)
    entries = re.findall(r"(?m)^ *(\w+(?:, \w+)*) : ", type(model).__doc__.split("Attributes")[0])
    assert sorted(", ".join(entries).split(", ")) == sorted(model.get_params())
