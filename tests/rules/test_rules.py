"""Rules are found, read and kept."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from oracles import seeds
from planted_rules import PLANTED, START, amounts, end, never, office_hours
from scipy import sparse

import pgm_mixtrees as pm

CASES = [(kind, table) for kind, tables in PLANTED.items() for table in tables]


def fit(X, rules="auto", sample_weight=None, **options):
    model = pm.ChowLiuTree(numbers="smooth", rules=rules, **options)
    return model.fit(X, sample_weight=sample_weight)


def bills(n=600):
    rng = np.random.default_rng(0)
    X = never(rng, n)[0].rename(columns={"y": "tip"}).assign(fare=amounts(rng, n))
    joint = rng.random(n) < 0.3
    X["kind"], X["partner"] = (
        np.where(joint, "joint", "single"),
        np.where(joint, amounts(rng, n), np.nan),
    )
    return X.assign(total=(X.fare + X.tip).round(2))


@pytest.mark.parametrize("is_dirty", [False, True], ids=["clean", "dirty"])
@pytest.mark.parametrize(("kind", "table"), CASES, ids=[table.__name__ for _, table in CASES])
@settings(max_examples=1)
@given(seed=seeds)
def test_a_planted_rule_is_found_and_kept(kind, table, is_dirty, seed):
    rng = np.random.default_rng([seed, CASES.index((kind, table)), is_dirty])
    clean, holds = table(rng, 1500)
    X = clean = clean.assign(noise=amounts(rng, 1500), coin=rng.choice(["h", "t"], 1500))
    if is_dirty:
        X = clean.copy()
        X.loc[:1, "y"] = (
            X.y.max() + pd.Timedelta(hours=31) if kind == "calendar" else X.y[2:4].array
        )
        X = X.mask(rng.random(X.shape) < 0.04)
    model = fit(X)
    assert kind in set(model.rules_.kind)
    assert not model.rules_.rule.str.contains("noise|coin").any()
    assert holds(model.sample(1000, random_state=0)).all()

    new = clean.iloc[10:130]
    holed = new.mask(rng.random(new.shape) < 0.3)
    for random_state in None, 0:
        filled = model.impute(holed, random_state=random_state)
        assert filled.notna().all(axis=None) and holds(filled).mean() > 0.98
        pd.testing.assert_frame_equal(filled.mask(holed.isna()), holed)
    pd.testing.assert_frame_equal(fit(X, list(model.rules_.rule)).rules_, model.rules_)


@settings(max_examples=8)
@given(seed=seeds)
def test_independent_columns_give_no_rule(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([15, 40, 200, 1000]))
    draws = [
        lambda: rng.random(n) < rng.choice([0.004, 0.05, 0.5]),
        lambda: rng.choice(list("abcdefgh"), n, p=rng.dirichlet([0.3] * 8)),
        lambda: rng.integers(n // 3, size=n).astype(str),
        lambda: rng.poisson(rng.choice([0.05, 2, 30]), n),
        lambda: amounts(rng, n) * rng.choice([1, 10]) * (rng.random(n) < rng.choice([0.1, 1])),
        lambda: np.where(rng.random(n) < rng.random(), np.nan, rng.normal(size=n)),
        lambda: START + pd.to_timedelta(rng.integers(3000, size=n), str(rng.choice(["D", "h"]))),
    ]
    X = pd.DataFrame({j: draws[j % len(draws)]() for j in range(35)})
    repeated = pd.concat([X] * 5) if n < 100 else X
    assert fit(repeated).rules_.rule.tolist() == []


def test_a_rare_label_is_not_ruled_away():
    X, _ = PLANTED["lookup"][0](np.random.default_rng(0), 2000)
    X.loc[:5, "y"] = "rare"
    model = fit(X)
    assert model.rules_.rule.tolist() == ["zone gives y"]
    assert (model.sample(20_000, random_state=0).y == "rare").mean() == pytest.approx(
        0.003, rel=0.5
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_lookup_knows_its_keys_whatever_their_floats(dtype):
    rng = np.random.default_rng(0)
    item = rng.integers(60, size=900)
    keys = (2016 + np.arange(60) / 366) if dtype == "float64" else np.unique(amounts(rng, 70))
    X = pd.DataFrame({"key": keys[item].astype(dtype), "y": rng.choice(list("abc"), 60)[item]})
    rows = fit(X).sample(500, random_state=0)
    assert (pd.concat([X, rows]).round(5).groupby("key").y.nunique() == 1).all()


def test_a_copy_of_a_total_hides_no_formula():
    X = PLANTED["formula"][4](np.random.default_rng(0), 500)[0]
    X["vat"] = (0.2 * X.y).round(2)
    rules = fit(X.assign(gross=(X.y + X.vat).round(2))).rules_.query("kind == 'formula'").rule
    assert set(rules) == {"y = price * count", "vat = 0.2 * y", "gross = y + vat"}


def test_a_total_is_derived_from_its_parts_so_that_a_flat_fare_stays(data_folder):
    X = pd.read_csv(data_folder / "mixed" / "taxis.csv.gz")[["fare", "tip", "tolls", "total"]]
    drawn = fit(X).sample(10_000, random_state=0)
    assert (drawn.fare == 52).mean() == pytest.approx((X.fare == 52).mean(), rel=0.25)


def test_a_cell_that_does_not_apply_stays_missing_but_the_imputer_fills_it():
    X = bills()
    X["note"] = X.partner.gt(20).map({True: "high", False: "low"}).where(X.partner.notna())
    X.loc[X.index[X.kind == "joint"][:9], "partner"] = np.nan
    model, is_single = fit(X), X.kind == "single"
    assert "if kind = 'single' then partner is missing" in set(model.rules_.rule)
    for rows in model.impute(X), model.impute(X, random_state=0), model.sample(500, random_state=0):
        assert (rows.partner.isna() == (rows.kind == "single")).all()
    assert model.impute(X.assign(kind=None))["kind"][X.partner.notna()].eq("joint").all()
    whole = pm.TreeImputer(pm.ChowLiuTree(rules="auto")).fit_transform(X)
    assert ((whole.partner == 0) == is_single).all() and whole.partner.dtype == float
    assert ((whole.note == "(missing)") == is_single).all()


def test_a_formula_is_solved_for_its_one_missing_term():
    X = bills()
    model = fit(X)
    for name in "fare", "tip", "total":
        np.testing.assert_allclose(model.impute(X.assign(**{name: np.nan}))[name], X[name])


def test_a_row_whose_cells_break_a_rule_is_filled_without_it_and_named():
    X = bills()
    model, wrong = fit(X), X.index[(X.payment == "card") & (X.tip > 0)][:2]
    X.loc[wrong[0], ["payment", "total"]] = "cash", np.nan
    X.loc[wrong[1], "total"] += 0.5
    filled, found = model.impute(X).loc[wrong[0]], model.outliers(X)
    assert filled.payment == "cash" and filled.total == pytest.approx(filled.fare + filled.tip)
    named = found.rule.dropna()
    assert named[wrong].tolist() == ["if payment = 'cash' then tip = 0", "total = tip + fare"]
    assert len(named) == 2 and set(wrong) <= set(found.index[:5])


@pytest.mark.parametrize(
    ("evidence", "meets"),
    [
        ({"total": 41.5}, lambda t: t.total == 41.5),
        ({"total": pd.Interval(41, 41.2)}, lambda t: t.total.between(41, 41.2, "right")),
        ({"total": 30, "payment": "cash"}, lambda t: t.fare == 30),
        ({"fare": slice(50, None), "partner": 20}, lambda t: (t.fare >= 50) & (t.kind == "joint")),
        ({"tip": {5, 10}}, lambda t: t.tip.isin([5, 10])),
    ],
)
def test_rules_are_kept_under_evidence(evidence, meets):
    rows = fit(bills()).sample(200, evidence, random_state=0)
    np.testing.assert_allclose(rows.total, rows.fare + rows.tip)
    assert len(rows) == 200 and meets(rows).all() and (rows.tip[rows.payment == "cash"] == 0).all()


def test_evidence_against_a_rule_is_an_error_that_names_both():
    with pytest.raises(ValueError, match="then tip = 0\" and the evidence on 'payment', 'tip'"):
        fit(bills()).sample(5, {"payment": "cash", "tip": 9})


def test_a_small_difference_and_the_hours_keep_their_distributions():
    rng = np.random.default_rng(0)
    X = office_hours(rng, 3000)[0].rename(columns={"y": "start"})
    X["start"] = X.start.where(
        (X.start.dt.hour < 12) | (rng.random(3000) < 0.4),
        X.start.dt.normalize() + pd.Timedelta(hours=10),
    )
    X["is_far"] = rng.random(3000) < 0.5
    X["end"] = X.start + pd.to_timedelta(rng.integers(5, 20, 3000) + 30 * X.is_far, "min")
    tables = X, fit(X).sample(10_000, random_state=0)
    real, drawn = (t.start.dt.hour.value_counts(normalize=True) for t in tables)
    assert abs(real - drawn).max(skipna=False) < 0.02
    real, drawn = ((t.end - t.start).dt.total_seconds().groupby(t.is_far).mean() for t in tables)
    np.testing.assert_allclose(drawn, real, rtol=0.05)


def test_rules_change_no_probability_and_survive_a_file(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.concat([bills(), end(rng, 600)[0], office_hours(rng, 600)[0].y.rename("at")], axis=1)
    model = fit(X.assign(large=X.fare > 30))
    model.save(tmp_path / "model")
    loaded = pm.load(tmp_path / "model")
    assert model.rules_.kind.nunique() == 6
    pd.testing.assert_frame_equal(loaded.rules_, model.rules_)
    pd.testing.assert_frame_equal(*(m.sample(50, random_state=0) for m in (loaded, model)))
    np.testing.assert_array_equal(fit(X).score_samples(X), fit(X, None).score_samples(X))


@pytest.mark.parametrize(
    "name", ["a b", "if", "x`y", "__import__('os').abort()", 3, ("a", 1), "é\n"]
)
def test_any_name_and_label_stays_text(name):
    X = bills()[["payment", "tip"]].replace("cash", 'it\'s "cash"')
    X.columns = pd.Index([name, "3"], tupleize_cols=False)
    found = fit(X).rules_
    assert len(found) == 1
    pd.testing.assert_frame_equal(fit(X, list(found.rule)).rules_, found)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("total = fare +", "at its end: expected a column"),
        ("total = fare + tips", "character 16: 'tips' is no column"),
        ("total >= payment", "'payment' does not hold numbers"),
        ("total = exec(fare)", "character 9"),
        ("if payment = 'cheque' then tip = 0", "'cheque' is no label of 'payment'"),
        ("weekday(fare) in (Mon)", "does not hold dates"),
        ("1 < 2", "names no column"),
        ("total = fare", r"broken by \d+ of the 600 rows.*index \d+, \d+"),
        ("payment gives kind", "broken by"),
    ],
)
def test_a_wrong_rule_gets_an_error_that_says_which_and_where(text, message):
    with pytest.raises(ValueError, match=message) as error:
        fit(bills(), ["total >= fare", text])
    assert repr(text) in str(error.value)


def test_given_rules_may_be_chains_and_any_arithmetic():
    X = bills().assign(due=lambda t: (2 * t.fare * t.tip / 3 - t.total).round(2))
    rows = fit(X, ["0 ≤ tip < total", "due == 2 * fare * tip / 3 - total"]).sample(
        300, random_state=0
    )
    assert (rows.tip < rows.total).all()
    np.testing.assert_allclose(rows.due, 2 * rows.fare * rows.tip / 3 - rows.total, atol=0.0051)


def test_dask_finds_the_same_rules_and_a_heavy_exception_counts():
    X = bills()
    pd.testing.assert_frame_equal(fit(dd.from_pandas(X, 3)).rules_, fit(X).rules_)
    X.loc[0, "total"] += 1
    assert "formula" in set(fit(X).rules_.kind)
    assert "formula" not in set(fit(X, sample_weight=[50] + [1] * 599).rules_.kind)


@pytest.mark.parametrize("X", [sparse.eye_array(9).tocsr(), np.eye(151)], ids=["sparse", "wide"])
def test_where_no_rules_are_sought_it_says_so(X):
    with pytest.warns(UserWarning, match="No rules are sought"):
        assert fit(X).rules_.empty
