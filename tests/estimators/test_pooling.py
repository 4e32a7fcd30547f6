"""Multiple imputation keeps a regression's slopes, and `pool` follows Rubin's rules."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

from pgm_mixtrees import ChowLiuTree, bootstrap

ESTIMATES, ERRORS = [1.0, 1.4, 0.7, 1.2, 1.1], [0.30, 0.35, 0.28, 0.33, 0.31]


def related(n_rows=1500):
    """No tree holds these: y has three causes, which go together."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.multivariate_normal([0] * 3, 0.4 + 0.6 * np.eye(3), n_rows), columns=[*"abc"]
    )
    X = X.assign(c=np.where(X["c"] > 0, "yes", "no"))
    X["y"] = X["a"] - X["b"] + (X["c"] == "yes") + rng.normal(size=n_rows)
    hidden = rng.random((2, n_rows)) < np.where(X["y"] > 0, 0.45, 0.15)
    return X, X.assign(a=X["a"].mask(hidden[0]), c=X["c"].mask(hidden[1]))


def regression(table):
    return smf.ols("y ~ a + b + c", table).fit()


@pytest.fixture(scope="module")
def small():
    X = related(60)[1]
    return X, bootstrap(ChowLiuTree().fit(X), X, n_resamples=5, random_state=0)


def test_the_copies_keep_slopes_that_the_model_lacks():
    full, X = related()
    model, truth = ChowLiuTree(numbers="smooth").fit(X), regression(full).params
    found = bootstrap(model, X, n_resamples=6, random_state=0).pool(X, regression)
    assert list(found) == ["estimate", "std_error", "low", "high", "fmi"]
    np.testing.assert_allclose(found["estimate"], truth, atol=0.1)
    assert abs(regression(model.impute(X, random_state=0)).params - truth).max() > 0.15


def test_the_copies_keep_a_curve_that_the_model_has():
    x = np.random.default_rng(0).uniform(-2, 2, 1000)
    y = x**2 + np.random.default_rng(1).normal(0, 0.2, 1000)
    X = pd.DataFrame({"x": x, "y": np.where((x > 1) & (np.arange(1000) % 3 > 0), np.nan, y)})
    resamples = bootstrap(ChowLiuTree(numbers="smooth").fit(X), X, n_resamples=2, random_state=0)
    assert abs((resamples.impute(X)[0]["y"] - y)[X["y"].isna()].mean()) < 0.15


def test_a_copy_has_the_table_s_own_rows_in_their_order(small):
    X, resamples = small
    shuffled = X.set_axis(np.arange(60)[::-1] // 2)
    for table in shuffled, shuffled[:3]:
        copy = resamples.impute(table)[0]
        assert copy.notna().all(axis=None)
        pd.testing.assert_frame_equal(copy.mask(table.isna().to_numpy()), table)
    copy = resamples.impute(pl.from_pandas(X))[0]
    assert copy["y"].to_list() == X["y"].tolist() and not copy["a"].null_count()


@pytest.mark.parametrize(
    ("df_resid", "expected"),  # by mice 3's pool.scalar
    [
        (np.inf, [1.08, 0.423768805, 0.195907536, 1.96409246, 0.49582941]),
        (20, [1.08, 0.423768805, 0.0687607769, 2.09123922, 0.561591668]),
    ],
)
def test_pool_equals_that_of_mice(small, df_resid, expected):
    X, resamples = small
    pairs = iter([(pd.Series({"x": q}), pd.Series({"x": e})) for q, e in zip(ESTIMATES, ERRORS)])

    def analysis(table):
        params, bse = pair = next(pairs)
        result = type("Result", (), {"params": params, "bse": bse, "df_resid": df_resid})
        return pair if df_resid == np.inf else result

    assert resamples.pool(X, analysis).loc["x"].tolist() == pytest.approx(expected)


def test_what_cannot_be_pooled_is_refused(small):
    X, resamples = small
    with pytest.raises(TypeError, match="It returned a float"):
        resamples.pool(X, lambda table: 1.0)
    terms = iter("xxxxz")
    with pytest.raises(ValueError, match="'x', 'z' lack an estimate"):
        resamples.pool(X, lambda table: [pd.Series({next(terms): 1.0})] * 2)
    with pytest.raises(ValueError, match="no finite value for 'x'"):
        resamples.pool(X, lambda table: [pd.Series({"x": np.nan})] * 2)
    with pytest.raises(ValueError, match="at least 2 copies"):
        bootstrap(ChowLiuTree().fit(X), X, n_resamples=1).pool(X, regression)
