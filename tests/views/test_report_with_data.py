"""What the report adds when it is given the rows, and its curves."""

import re

import numpy as np
import pandas as pd
import pytest
from report_support import page_of, studied, tables_of, two_classes
from scipy import stats
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score

import pgm_mixtrees as mt
from pgm_mixtrees._model import summary
from pgm_mixtrees._views.report.dependencies import dependencies_of
from pgm_mixtrees._views.report.held_out import fit_of
from pgm_mixtrees._views.report.overlap import overlap_of


@pytest.fixture(scope="module")
def data():
    return two_classes()


def test_a_classifier_shows_its_held_out_fit_confusion_and_calibration(data):
    X, y = data
    model = mt.TANClassifier().fit(X, y)
    subject = studied(model, X, y)
    fit, held = fit_of(subject), subject.study.held_out
    expected = cross_val_score(model, X, y, cv=StratifiedKFold(shuffle=True, random_state=0)).mean()
    right, loss = fit.measures
    assert (
        float(right.model[:-1]) == pytest.approx(100 * expected, abs=1.5)
        and right.baseline == "60.0%"
    )
    assert loss[1:] == (f"{log_loss(held.truth, held.probabilities):.3f}", "0.673")
    np.testing.assert_array_equal(
        fit.confusion.counts, confusion_matrix(held.truth, held.predicted)
    )
    assert fit.confusion.counts.sum(axis=1).tolist() == [600, 400]
    assert sum(band.rows for band in fit.calibration.bands) == 1000
    assert all(abs(b.stated - b.seen) < 0.08 for b in fit.calibration.bands if b.rows > 100)


def test_what_was_learned_by_heart_gets_no_credit():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.integers(15, size=(300, 8))), np.append(rng.integers(2, size=299), 2)
    model = mt.TANClassifier(alpha=0.01).fit(X, y)
    right = fit_of(studied(model, X, y)).measures[0]
    assert model.score(X, y) > 0.95 and float(right.model[:-1]) < 60
    right, score = fit_of(studied(mt.ChowLiuTree().fit(X), X)).measures
    assert float(right.model[:-1]) < 10 and float(score.model) < float(score.baseline)


def test_a_density_is_set_beside_unrelated_columns_and_counts_are_rows():
    counts = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    weights = [540, 60, 40, 360]
    model = mt.ChowLiuTree().fit(counts, sample_weight=weights)
    fit = fit_of(studied(model, counts, None, weights))
    right, score = fit.measures
    assert right[1:] == ("90.0%", "59.0%") and "1,000 held-out rows" in fit.summary
    assert float(score.model) == pytest.approx(-stats.entropy(weights), abs=0.01)
    apart = stats.entropy([600, 400]) + stats.entropy([580, 420])
    assert float(score.baseline) == pytest.approx(-apart, abs=0.01)


def test_support_and_shares_of_rows_are_counted(data):
    X, y = data
    lines = tables_of(mt.TANClassifier("a", alpha=50).fit(X, y), X, y)[0]["b"].lines
    assert [line.support for line in lines] == pytest.approx(pd.crosstab(y, X.a).to_numpy().ravel())
    model = mt.TreeMixture(2, n_init=1, temperature=2, random_state=0).fit(X)
    expected = np.bincount(model.predict(X), minlength=2) / 1000
    np.testing.assert_allclose(overlap_of(studied(model, X)).likeliest, expected)


def test_each_run_of_an_ensemble_too_large_to_summarise_has_all_the_rows(data, monkeypatch):
    monkeypatch.setattr(summary, "MAX_WORK", 1)
    X = data[0]
    model = mt.TreeMixture(2, n_ensemble=3, random_state=0).fit(X)
    for trees in tables_of(model), tables_of(model, X):
        rows = [sum(line.support for line in tables["b"].lines) for tables in trees]
        np.testing.assert_allclose(rows, 3000 * model.weights_, rtol=0.03)


def test_links_say_how_sure_they_are_and_look_it(data, tmp_path):
    X = data[0].assign(e=np.random.default_rng(1).integers(3, size=1000))
    model = mt.ChowLiuTree().fit(X)
    assert dependencies_of(studied(model, X)).strongest[0].certainty == 1
    page = page_of(model, tmp_path, X=X, n_resamples=40)
    assert "40 refits" in page and "How sure: 100%" in page
    dashes = re.findall(r'class="edge plain".*?stroke-dasharray="(.*?)"', page)
    assert len(dashes) == 4 and 1 <= dashes.count("none") < 4


@pytest.mark.parametrize(
    "model",
    [
        mt.TANStructure("class"),
        mt.GaussianClassifier(),
        mt.MultinetClassifier(numbers="smooth"),
        mt.TANClassifier(numbers="smooth", objective="conditional"),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("error")
def test_every_kind_of_model_takes_its_rows(data, model, tmp_path):
    X, y = data[0][::5], data[1][::5]
    X = X.assign(e=X.a + np.linspace(0, 1, 200))
    page = page_of(model.fit(X, y), tmp_path, X=X.assign(other=1), y=y, n_resamples=2)
    assert "2 refits" in page and ("Called yes" in page) == hasattr(model, "classes_")
    for words in "do not describe the data", "The joint fit was checked":
        assert (words in page) == hasattr(model, "refit_params_")
    with pytest.raises(ValueError, match="y is of use only with the rows"):
        page_of(model, tmp_path, y=y)


def test_the_worst_misfit_is_shown_with_its_count_and_no_count_points_to_a_row(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 2)), columns=["a", "b"])
    X = X.assign(c=X.a ^ X.b, d=np.where(X.index == 7, "rare", "usual"))
    model = mt.ChowLiuTree("d").fit(X)
    (worst,), page = model.check_fit(X).itertuples(), page_of(model, tmp_path, X=X, n_resamples=2)
    assert (
        f"it says {worst.model:.1%}, and the rows have {worst.observed * worst.rows:.0f} of" in page
    )
    assert set(re.findall(r'class="support">(&lt;\d|\d\b)', page)) == {"&lt;5"}
    page = page_of(model.fit(X[["a", "d"]]), tmp_path, X=X, n_resamples=2)
    assert "none was found to be answered further from the rows than chance allows" in page
    X = X.assign(c=X.a + X.b)
    page = page_of(mt.ChowLiuTree(rules=["c = a + b"]).fit(X), tmp_path, X=X, n_resamples=2)
    assert "chance and the model&#39;s rules explain" in page and "rules only roughly" in page


def test_tables_of_smooth_columns_are_curves():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    X = pd.DataFrame(
        {"x": x, "y": 2 * x + rng.normal(size=4000), "z": x + rng.normal(size=4000) > 0}
    )
    tables = tables_of(mt.ChowLiuTree(numbers="smooth").fit(X))[0]
    (spread,), (band,), (chances,) = (tables[name].plots for name in "xyz")
    (curve,), (median,) = spread.curves, band.curves
    width = curve.x[1] - curve.x[0]
    np.testing.assert_allclose(curve.y / width, stats.norm.pdf(curve.x), atol=0.06)
    np.testing.assert_allclose(median.y, 2 * median.x, atol=0.45)
    heights = band.areas[0].y[::-1][: len(median.x)] - band.areas[0].y[: len(median.x)]
    assert np.median(heights) == pytest.approx(2 * stats.norm.ppf(0.95), rel=0.1)
    np.testing.assert_allclose(chances.curves[1].y, stats.norm.cdf(chances.curves[1].x), atol=0.08)
    assert len(tables["y"].lines) == len(tables["y"].head) == 5


def test_a_regressor_is_set_beside_the_average_and_its_trees_are_no_groups(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200)})
    y = (2 * X.x + rng.normal(size=200)).rename("price")
    model = mt.TreeMixtureRegressor(effort=0.001, random_state=0).fit(X, y)
    error, covered = fit_of(studied(model, X.assign(price=y), n_resamples=2)).measures
    assert float(error.model) == pytest.approx(1, abs=0.2) and float(covered.model[:-1]) > 80
    assert float(error.baseline) == pytest.approx(y.std(), rel=0.02)
    page = page_of(model, tmp_path)
    assert "<h1>Predicting price" in page and "Group" not in page.split("<script")[0]
    answer = mt.bootstrap(model, X, y, n_resamples=3).query("price", {"x": 1.0})
    assert (answer.low < answer.high).all()
