import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from oracles import density_joint, posterior
from sklearn.impute import KNNImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from pgm_mixtrees import (
    ChowLiuTree,
    TANClassifier,
    TreeImputer,
    TreeMixtureCV,
    TreeMixtureRegressor,
    bootstrap,
)


def curved(n_rows, seed):
    rng = np.random.default_rng(seed)
    x, kind = rng.uniform(-2, 2, n_rows), rng.choice(["flat", "bent"], n_rows)
    mean, deviation = np.where(kind == "bent", x**2, 0.0), 0.2 + 0.1 * (x + 2)
    X = pd.DataFrame({"x": x, "kind": kind})
    return X, pd.Series(rng.normal(mean, deviation), name="y"), mean


@pytest.fixture(scope="module")
def regressor():
    return TreeMixtureRegressor(effort=0.3, random_state=0).fit(*curved(800, 0)[:2])


def test_a_regressor_discretizes_its_features_and_its_target_if_that_is_given(regressor):
    X, y, _ = curved(50, 1)
    with_target = regressor.discretize(X.assign(y=y))
    assert with_target["y"].cat.categories.tolist() == regressor.state_names_["y"]
    assert all(value in interval_of(state) for value, state in zip(y, with_target["y"]))
    pd.testing.assert_frame_equal(regressor.discretize(X), with_target[["x", "kind"]])


def interval_of(state):
    return pd.Interval(*map(float, state[1:-1].split(",")))


def test_the_mean_is_near_the_true_one_and_intervals_hold_their_share(regressor):
    X, y, mean = curved(2000, 1)
    assert np.std(regressor.predict(X) - mean) < 0.2 * np.std(mean)
    high, low = regressor.predict_quantiles(X, [0.95, 0.05]).T
    assert 0.86 < y.between(low, high).mean() < 0.95
    assert (high - low)[X["x"] > 1].mean() > 1.3 * (high - low)[X["x"] < -1].mean()


def test_a_prediction_is_the_mean_under_the_pgmpy_networks(regressor):
    row = pd.DataFrame({"x": [np.nan], "kind": ["bent"]})
    states = regressor.state_names_
    shares = posterior(density_joint(regressor), states, ["y"], {"kind": "bent"})
    y = curved(800, 0)[1]
    means = y.groupby(
        regressor.discretize(row.iloc[[0] * 800].assign(y=y.array))["y"].array, observed=False
    ).mean()
    # A state keeps the mean of what is drawn in it, which is near that of its rows.
    assert regressor.predict(row)[0] == pytest.approx(shares @ means, rel=1e-3)
    described = regressor.describe("y", {"kind": "bent"}).loc["y", "mean"]
    assert described == pytest.approx(regressor.predict(row)[0])


def test_a_regressor_answers_on_dask_and_is_resampled(regressor):
    X, y, _ = curved(800, 0)
    found = regressor.predict_quantiles(dd.from_pandas(X, 2), [0.1, 0.9]).compute()
    np.testing.assert_allclose(found, regressor.predict_quantiles(X, [0.1, 0.9]))
    answer = bootstrap(regressor, X, y, n_resamples=3, random_state=0).query("y", {"kind": "bent"})
    assert (answer["low"] < answer["high"]).all()


def test_a_date_is_predicted_as_a_date():
    days = np.arange(200)
    X, y = days[:, None], pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    model = TreeMixtureRegressor(effort=0.05, random_state=0).fit(X, pd.Series(y))
    assert abs(model.predict(X) - y).mean() < pd.Timedelta(days=4)
    assert model.score(X, pd.Series(y)) > 0.99


def test_a_target_of_labels_or_with_gaps_is_refused():
    X = curved(30, 0)[0]
    with pytest.raises(ValueError, match="holds labels.*TreeMixtureClassifier"):
        TreeMixtureRegressor().fit(X, X["kind"].array)
    with pytest.raises(ValueError, match="target is missing.*position 0"):
        TreeMixtureRegressor().fit(X, X["x"].mask(X.index == 0).array)


def test_the_imputer_beats_neighbours_in_a_pipeline():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(
        rng.normal(size=(400, 1)) + rng.normal(size=(400, 4)) / 2, columns=[*"abcd"]
    )
    X, y = truth.mask(rng.random(truth.shape) < 0.2), truth.sum(axis=1)
    imputer = TreeImputer(
        TreeMixtureCV(numbers="smooth", ensemble=True, effort=0.2), random_state=0
    )
    pipeline = make_pipeline(imputer, LinearRegression()).set_output(transform="pandas").fit(X, y)
    filled = imputer.transform(X)
    assert pipeline.score(X, y) > 0.9 and filled.where(X.notna()).equals(X)
    assert np.std(filled.values - truth.values) < np.std(
        KNNImputer().fit_transform(X) - truth.values
    )
    drawn = imputer.set_params(sample_posterior=True).transform(X)
    assert drawn.equals(imputer.transform(X)) and drawn.std().mean() > filled.std().mean()


@pytest.mark.parametrize("as_rows", [pd.DataFrame, np.asarray])
def test_rows_that_are_drawn_one_at_a_time_spread_like_one_batch(as_rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    X = np.column_stack([x, x + rng.normal(0, 0.4, 1000)])
    imputer = TreeImputer(ChowLiuTree(numbers="smooth"), sample_posterior=True, random_state=0)
    rows = np.column_stack([x[:150], np.full(150, np.nan)])
    together = imputer.fit(X).transform(rows)
    alone = np.vstack([imputer.transform(as_rows(row[None])) for row in rows])
    for filled in together, alone:
        errors = filled[:, 1] - filled[:, 0]
        assert errors.std() == pytest.approx(0.4, abs=0.08) and abs(errors.mean()) < 0.12


def test_the_imputer_says_what_it_cannot_do():
    X = pd.DataFrame({"a": [1.0, 2.0, np.nan], "empty": np.nan})
    with pytest.warns(UserWarning, match="'empty' had no value"):
        TreeImputer(ChowLiuTree()).fit(X)
    with pytest.raises(ValueError, match="must be a density"):
        TreeImputer(TANClassifier()).fit(X)


@pytest.mark.parametrize("kind", ["array", "sparse", "pandas", "polars", "dask"])
def test_indicators_are_those_of_scikit_learn(kind, tmp_path):
    import dask.dataframe as dd
    import polars as pl
    from scipy import sparse
    from sklearn.impute import SimpleImputer

    from pgm_mixtrees import ChowLiuTree, load

    X = pd.DataFrame(np.random.default_rng(0).integers(3, size=(30, 3)), columns=[*"abc"]) * 1.0
    X.loc[:3, "c"] = X.loc[2:5, "a"] = np.nan
    new = X.assign(b=X["c"])
    convert = {
        "array": np.array,
        "sparse": sparse.csr_array,
        "pandas": pd.DataFrame,
        "polars": lambda rows: pl.DataFrame({name: rows[name].to_numpy() for name in rows}),
        "dask": lambda rows: dd.from_pandas(rows, 2),
    }[kind]
    TreeImputer(ChowLiuTree(), add_indicator=True).fit(convert(X)).save(tmp_path / "model")
    model = load(tmp_path / "model")
    peer = SimpleImputer(add_indicator=True).fit(X.to_numpy() if kind in ("array", "sparse") else X)
    found = model.transform(convert(new))
    found = found.toarray() if kind == "sparse" else np.array(found, float)
    assert not np.isnan(found).any()
    np.testing.assert_array_equal(found[:, 3:], new[["a", "c"]].isna())
    assert model.get_feature_names_out().tolist() == peer.get_feature_names_out().tolist()
