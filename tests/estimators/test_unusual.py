"""`explain` and `outliers` of a density."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import swapped_cells as swaps
from scipy import sparse
from sklearn.metrics import roc_auc_score

import pgm_mixtrees as mt


def people(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 90, n_rows)
    height = rng.normal(170, 9, n_rows)
    columns = {
        "age": age,
        "work": np.where((age >= 65) ^ (rng.random(n_rows) < 0.003), "retired", "working"),
        "height": height.round(1),
        "reach": (height + rng.normal(0, 3, n_rows)).round(1),
        "town": rng.choice(list("abcdef"), n_rows, p=[0.4, 0.3, 0.15, 0.1, 0.04, 0.01]),
    }
    return pd.DataFrame(columns, [f"p{i}" for i in range(n_rows)])


@pytest.fixture(scope="module")
def model():
    return mt.TreeMixture(2, numbers="smooth", n_init=1, random_state=0).fit(people(2000))


def test_a_cell_costs_what_its_row_would_gain_without_it(model):
    X = people(30, seed=1).assign(extra=1).iloc[:, ::-1]
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.25)
    X.loc["p0", "age"] = 999
    found = model.explain(X)
    assert found.index.equals(X.index) and found.columns.equals(X.columns)
    for name in X:
        gains = model.score_samples(X.assign(**{name: None})) - model.score_samples(X)
        np.testing.assert_allclose(found[name], gains, atol=1e-9)
    assert not found.to_numpy()[X.isna()].any() and found.age["p0"] > 50


@pytest.mark.filterwarnings("error")
def test_an_unseen_label_is_unusual_and_has_its_correction(model):
    X = people(200, seed=1)
    X.loc["p7", ["age", "work"]] = 80, "retierd"
    assert model.explain(X).stack().idxmax() == ("p7", "work")
    found = model.outliers(X)
    assert list(found) == ["score", "column", "value", "expected"]
    assert found.index[0] == "p7" and found.iloc[0, 1:].tolist() == ["work", "retierd", "retired"]
    assert found.score.is_monotonic_decreasing and set(found.index) == set(X.index)
    with pytest.raises(ValueError, match="retierd"):
        mt.ChowLiuTree(handle_unknown="error").fit(people(99)).outliers(X)


def test_two_ordinary_values_can_be_odd_together(model):
    X = people(200, seed=1).query("(age >= 65) == (work == 'retired')")
    X.loc["p3", ["height", "reach"]] = 160.0, 183.0
    _, column, value, expected = model.outliers(X).iloc[0]
    assert model.outliers(X).index[0] == "p3" and value == X.loc["p3", column]
    assert expected == pytest.approx({"height": 182, "reach": 160}[column], abs=3)


def test_gaps_make_a_row_no_more_ordinary_and_raise_no_alarm(model):
    X = people(3000, seed=2)
    with_gaps = X.mask(np.random.default_rng(0).random(X.shape) < 0.5)
    whole, gappy = (model.outliers(rows).score for rows in (X, with_gaps))
    assert roc_auc_score([0] * 3000 + [1] * 3000, [*whole, *gappy]) >= 0.5
    for scores in whole, gappy:  # odds of 20 to 1 mislead at most once in 20
        assert (scores > np.log(20)).mean() < 0.05
    blank = model.outliers(with_gaps[with_gaps.isna().all(axis=1)])
    assert len(blank) and blank.column.isna().all() and not blank.score.any()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_row_that_is_impossible_without_smoothing_comes_first():
    model = mt.ChowLiuTree(equivalent_sample_size=0).fit([[0, 0, 0], [1, 1, 1], [1, 1, 0]])
    X = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 0]])
    np.testing.assert_allclose(
        model.explain(X), [[0, 0, np.log(2)], [np.inf, np.inf, np.nan], [0, 0, 0]], atol=1e-12
    )
    found = model.outliers(X)
    assert found.index[0] == 1 and found.iloc[0].tolist() == [np.inf, 0, 1, 0]
    pd.testing.assert_frame_equal(model.outliers(sparse.csr_array(X)), found)
    assert model.outliers(X[:0]).shape == (0, 4) and model.explain(X[:0]).shape == (0, 3)


def test_dates_and_gaps_that_mean_something_are_given_back_as_they_are():
    rng = np.random.default_rng(0)
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=500), "D")
    borrows = rng.random(500) < 0.5
    X = pd.DataFrame({"joined": joined, "borrows": borrows, "rate": rng.normal(5, 1, 500).round(2)})
    X["rate"] = X.rate.where(borrows)
    model = mt.ChowLiuTree(numbers="smooth", missing_as_state=["rate"]).fit(X)
    X.loc[0, "joined"], X.loc[1, ["borrows", "rate"]] = pd.Timestamp("1920-05-01"), (False, 8.0)
    first, second = model.outliers(X)[:2].itertuples()
    assert (first.Index, first.column) == (0, "joined") and first.expected.year == 2021
    assert first.value == pd.Timestamp("1920-05-01")
    assert (second.Index, second.column) == (1, "rate") and pd.isna(second.expected)


@pytest.mark.parametrize("numbers", ["smooth", "binned"])
@pytest.mark.parametrize("fitted_on_them", [False, True])
def test_typos_in_titanic_are_in_the_top_ten(data_folder, numbers, fitted_on_them):
    clean = pd.read_csv(data_folder / "mixed/titanic.csv.gz").dropna().reset_index(drop=True)
    X = clean.copy()
    typos = {10: ("age", 999), 110: ("fare", 1e6), 210: ("fare", -50), 310: ("sex", "femael")}
    for row, (name, value) in typos.items():
        X.loc[row, name] = value
    top = mt.ChowLiuTree(numbers=numbers).fit(X if fitted_on_them else clean).outliers(X)[:10]
    assert {row: tuple(top.loc[row, ["column", "value"]]) for row in typos} == typos


def test_swapped_cells_in_penguins_are_found_better_than_by_the_usual_detectors(data_folder):
    clean = pd.read_csv(data_folder / "mixed/penguins.csv.gz").dropna()
    ours = partial(swaps.outliers, mt.TreeMixtureCV(numbers="smooth", random_state=0))
    detectors = ours, swaps.isolation_forest, swaps.local_outlier_factor
    area, *peers = (swaps.area_on_new_rows(detector, clean) for detector in detectors)
    assert area > max(peers)
