"""Each kind of column is read as its user means it, with default settings."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cli_support import refused, run
from doors import CommandLine, Python, door  # noqa: F401
from scipy import sparse

import pgm_mixtrees as pm

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_modes = pytest.mark.parametrize("numbers", ["binned", "smooth"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def yes_or_no(rng, chances):
    return np.where(rng.random(len(chances)) < chances, "yes", "no")


def quick_imputer():
    return pm.TreeImputer(pm.ChowLiuTree(numbers="smooth"))


def test_one_decision_is_shown(door, rng):
    n = 600
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D")
    X = pd.DataFrame(
        {
            "labels": rng.choice(["a", "b"], n),
            "codes": rng.choice([101, 205, 310, 999_000], n),
            "scale": rng.integers(1, 6, n),
            "count": rng.poisson(1.5, n),
            "measurement": rng.normal(size=n).round(3),
            "date": days.strftime("%Y-%m-%d"),
            "time of day": [f"{m // 60:02}:{m % 60:02}" for m in rng.integers(480, 1080, n)],
            "identifier": [f"row {i}" for i in range(n)],
        }
    )
    assert door.fit(X).model.column_kinds_ == {name: name for name in X}
    if isinstance(door, CommandLine):
        for words in "4 codes", "a scale", "a count", "dates in", "times of day", "an identifier":
            assert words in door.said


@both_modes
def test_a_range_lets_in_no_neighbour(door, rng, numbers):
    stars = rng.choice([3, 3.5, 4, 4.5, 5], 2000)
    dose = np.where(rng.random(2000) < 0.7, 0, rng.choice([0.25, 0.5, 1, 1.5, 2], 2000))
    X = pd.DataFrame({"stars": stars, "back": yes_or_no(rng, np.where(stars == 5, 0.95, 0.1))})
    door.fit(X.assign(dose=dose), numbers=numbers)
    at_most = {"stars": pd.Interval(-np.inf, 4.5)}, "stars<=4.5"
    counted = (X["back"][stars <= 4.5] == "yes").mean()
    assert door.chance("back", "yes", *at_most) == pytest.approx(counted, abs=0.015)
    assert set(door.sample(300, *at_most)["stars"]) == {3, 3.5, 4, 4.5}
    drawn = door.sample(300, {"dose": pd.Interval(0.25, np.inf, "left")}, "dose>=0.25")
    assert set(drawn["dose"]) == {0.25, 0.5, 1, 1.5, 2}


@both_modes
def test_a_day_as_the_upper_end_is_all_of_that_day(door, rng, numbers):
    when = pd.Timestamp("2024-01-25") + pd.to_timedelta(rng.integers(10 * 1440, size=1500), "min")
    door.fit(pd.DataFrame({"when": when, "late": when.day == 31}), numbers=numbers)
    two_days = {"when": slice("2024-01-30", "2024-01-31")}, "when=2024-01-30..2024-01-31"
    days = pd.to_datetime(door.sample(600, *two_days)["when"]).dt.day
    assert set(days) == {30, 31} and (days == 31).mean() == pytest.approx(0.5, abs=0.1)
    after = door.sample(200, {"when": slice(dt.date(2024, 2, 1), None)}, "when>2024-01-31")
    assert (pd.to_datetime(after["when"]).dt.month == 2).all()
    noon = door.sample(200, {"when": slice(None, "2024-01-25 12:00")}, "when<=2024-01-25 12:00")
    assert pd.to_datetime(noon["when"]).max() <= pd.Timestamp("2024-01-25 12:00")


@pytest.mark.parametrize("seen", [range(7), [0, 1, 2, 4, 5, 6], [0, 2, 4, 6]])
@pytest.mark.parametrize("name", ["TANClassifier", "NaiveBayesClassifier"])
def test_a_count_that_was_not_seen_keeps_its_order(door, rng, name, seen):
    late = rng.choice(seen, 1500)
    X = pd.DataFrame({"late": late, "town": rng.choice(["a", "b"], 1500)})
    door.fit(X.assign(default=yes_or_no(rng, (late / 6) ** 2)), name, "default")
    two, three, four, six, *beyond = door.chances(
        pd.DataFrame({"late": [2, 3, 4, 6, 7, 12], "town": "a"}), "yes"
    )
    assert two <= three <= four and six > 0.95 and beyond == [six, six]
    with pytest.raises(ValueError, match="7 is not a state of 'late'"):
        door.model.query(["default"], {"late": 7})
    if isinstance(door, CommandLine):
        assert "not a state" in refused("query model default --given late=7")


@both_modes
def test_a_count_that_was_not_seen_fills_like_the_nearest(door, rng, numbers):
    late = rng.poisson(1.5, 1500).clip(max=6)
    door.fit(pd.DataFrame({"late": late, "risk": np.where(late > 4, "hi", "lo")}), numbers=numbers)
    assert door.impute(pd.DataFrame({"late": [12], "risk": None}))["risk"].tolist() == ["hi"]


def test_a_sparse_count_that_was_not_seen_is_read_as_a_dense_one(rng):
    X = rng.poisson(0.7, (400, 3)).clip(max=3)
    model, later = pm.NaiveBayesClassifier().fit(X, X[:, 0] > 1), np.array([[9, 0, 1], [3, 0, 1]])
    found = model.predict_proba(sparse.csr_array(later))
    np.testing.assert_array_equal(found, model.predict_proba(later[[1, 1]]))
    with pytest.raises(ValueError, match="9 in column 0"):
        model.set_params(handle_unknown="error").predict(later)


@pytest.mark.filterwarnings("ignore:Labels not seen")
@pytest.mark.parametrize("codes", [[101, 205, 310, 412], [1, 2, 3, 4], [10, 20, 30, 40]])
def test_a_code_that_was_not_seen_stays_unknown(door, rng, codes):
    which = rng.integers(4, size=1200)
    y = yes_or_no(rng, np.array([0.1, 0.9, 0.2, 0.95])[which])
    door.fit(pd.DataFrame({"code": np.array(codes)[which], "y": y}), "TANClassifier", "y")
    found = door.chances(pd.DataFrame({"code": [codes[-1] + 1]}), "yes")
    assert found[0] == pytest.approx((y == "yes").mean(), abs=0.01)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("shares", [[45, 7, 8, 5, 35], [30, 4, 6, 10, 50], [8, 44, 5, 38, 5]])
def test_gaps_get_a_likely_code(door, rng, shares, first):
    code = first + rng.choice(5, 1500, p=np.array(shares) / 100)
    X = pd.DataFrame({"code": code, "noise": rng.choice(["a", "b"], 1500)})
    filled = door.fit(X, numbers="smooth").impute(X.assign(code=np.nan))["code"]
    assert (filled == code).mean() > 0.75 * max(shares) / 100


def test_declared_codes_are_in_no_order(rng):
    party = pd.Categorical(rng.choice([1, 2, 3, 4, 5], 1000, p=[0.3, 0.2, 0.2, 0.15, 0.15]))
    X = pd.DataFrame({"party": party, "noise": rng.normal(size=1000)})
    imputer = quick_imputer().fit(X)
    assert imputer.column_kinds_["party"] == "labels"
    assert (imputer.transform(X.assign(party=np.nan))["party"] == 1).mean() > 0.9


@both_modes
def test_only_real_postcodes_are_drawn_or_filled(door, rng, numbers):
    codes, shares = rng.choice(np.arange(10_000, 99_999), 40), 1 / np.arange(1, 41) ** 1.2
    X = pd.DataFrame({"zip": rng.choice(codes, 450, p=shares / shares.sum()), "n": "x"})
    assert (X["zip"].value_counts() == 1).any()
    drawn = door.fit(X, numbers=numbers).sample(4000)["zip"]
    assert drawn.isin(codes).all() and not door.warnings
    assert (drawn == codes[0]).mean() == pytest.approx((X["zip"] == codes[0]).mean(), abs=0.03)
    assert door.impute(X[:1].assign(zip=np.nan))["zip"].tolist() == [codes[0]]


def _with_exceptions(rng, step, share, n=600):
    prices = rng.lognormal(12, 0.5, n) // step * step
    return prices + (np.arange(n) < share * n) * rng.integers(1, step, n)


GRIDS = {
    "five hundreds": (lambda rng: _with_exceptions(rng, 500, 1 / 600), lambda x: x % 500 == 0),
    "hundreds": (lambda rng: _with_exceptions(rng, 100, 0.09), lambda x: x % 100 == 0),
    "some thousands": (lambda rng: _with_exceptions(rng, 1000, 0.6), lambda x: x % 1000 == 0),
    "ninety-nines": (
        lambda rng: rng.integers(2000, size=600) + np.where(rng.random(600) < 0.9, 0.99, 0.5),
        lambda x: (100 * x).round() % 100 == 99,
    ),
    "forty hours": (
        lambda rng: np.where(rng.random(600) < 0.02, 40, rng.normal(40, 9, 600)),
        lambda x: x == 40,
    ),
}


@both_modes
@pytest.mark.parametrize("case", GRIDS)
def test_round_numbers_keep_their_share(door, rng, case, numbers):
    make, is_round = GRIDS[case]
    X = pd.DataFrame({"x": make(rng), "n": "x"})
    drawn, share = door.fit(X, numbers=numbers).sample(5000)["x"], is_round(X["x"]).mean()
    assert is_round(drawn).mean() == pytest.approx(
        share, abs=0.05 * np.sqrt(share * (1 - share)) + 0.002
    )
    assert drawn.nunique() > 300


@both_modes
@pytest.mark.parametrize(
    "wild, n_wild, digits", [(999_999, 1, 1), (999_999, 1, -1), (-3e7, 2, 1), (-999, 25, 0)]
)
def test_a_wild_value_harms_no_other_row(door, rng, numbers, wild, n_wild, digits):
    x = rng.normal(size=500)
    clean = pd.DataFrame(
        {"x": x.round(2), "y": (100 + 10 * x + rng.normal(0, 5, 500)).round(digits)}
    )
    dirty = clean.assign(y=clean["y"].mask(clean.index < n_wild, wild))

    def errors(table):
        door.fit(table, numbers=numbers)
        fills = {name: door.impute(clean.assign(**{name: np.nan}))[name] for name in clean}
        return np.sqrt(((pd.DataFrame(fills) - clean) ** 2).mean())

    assert (errors(clean) * 1.2 > errors(dirty)).all()
    if wild == -999:
        assert len(door.warnings) == 1 and "-999 in" in door.warnings[0]
        assert (door.sample(3000)["y"] == wild).mean() == pytest.approx(0.05, abs=0.015)
    elif (n_wild, digits) == (1, 1):
        assert door.sample(3000)["y"].between(50, 150).all()


@pytest.mark.parametrize("slips", [[123_456, 7e5], [1e6, -55_555.5], [500], [np.inf]])
def test_a_few_slips_move_no_fill_of_a_short_table(rng, slips):
    X = pd.DataFrame({"y": np.r_[slips, rng.normal(100, 10, 40).round(1)], "n": "x"})
    assert quick_imputer().fit(X).transform(X[:1].assign(y=np.nan))["y"].item() == pytest.approx(
        100, abs=4
    )


def test_a_bin_with_no_value_moves_no_fill(rng):
    X = pd.DataFrame({"y": rng.normal(100, 10, 40).round(1), "n": "x"})
    model = pm.ChowLiuTree(n_bins={"y": [-1e6, 0, 100, 200]}).fit(X)
    assert model.describe().loc["y", "mean"] == pytest.approx(100, abs=4)


def test_a_wild_target_moves_no_prediction(rng):
    X = pd.DataFrame({"x": rng.normal(size=300)})
    y = 100 + 5 * X["x"].to_numpy()
    model = pm.TreeMixtureRegressor(effort=0.01, random_state=0).fit(X, np.r_[999_999, y[1:]])
    assert abs(model.predict(X) - y).mean() < 2 and model.predict_quantiles(X).max() < 120


@both_modes
def test_an_end_of_time_moves_no_other_date(door, rng, numbers):
    days = [str(dt.date(2020, 1, 1) + dt.timedelta(int(n))) for n in rng.integers(700, size=500)]
    X = pd.DataFrame({"ends": ["9999-12-31"] * 10 + days[10:], "n": "x"})
    filled = door.fit(X, numbers=numbers).impute(X[:1].assign(ends=None))["ends"].item()
    assert "2020-11" < filled < "2021-02" and len(door.warnings) == 1
    drawn = door.sample(2000)["ends"]
    assert drawn[drawn != "9999-12-31"].between("2020", "2022").all()


FORMS = {
    "timestamps": lambda days: days,
    "iso": lambda days: days.strftime("%Y-%m-%d"),
    "with times": lambda days: days.strftime("%Y-%m-%dT09:30:00Z"),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("form", FORMS)
def test_dates_are_dates_by_default_and_keep_their_form(rng, form, tmp_path):
    day = rng.permutation(400)
    every = pd.Series(FORMS[form](pd.date_range("2023-01-01", periods=400)))
    X = pd.DataFrame({"day": every.array[day], "late": day >= 200})
    classifier = pm.TANClassifier().fit(X[["day"]][:300], X["late"][:300])
    assert classifier.score(X[["day"]][300:], X["late"][300:]) > 0.95
    pm.ChowLiuTree().fit(X).save(tmp_path / "model")
    tree, gaps = pm.load(tmp_path / "model"), X.assign(day=X["day"].mask(X.index < 100))
    for table in tree.sample(100, random_state=0), quick_imputer().fit_transform(gaps):
        assert table["day"].dtype == X["day"].dtype and table["day"].isin(every).all()
        assert ((table["day"] >= every[200]) == table["late"]).mean() > 0.85
    for other in FORMS["timestamps"], FORMS["iso"]:  # a later table keeps its own form
        later = pd.DataFrame({"day": other(pd.DatetimeIndex(["2023-02-01", None])), "late": True})
        assert tree.impute(later)["day"].dtype == later["day"].dtype


def test_a_few_dates_are_states_in_order(door):
    X = pd.DataFrame({"wave": ["2020-01-01", "2021-01-01", "2022-01-01"] * 30})
    door.fit(X.assign(y=np.where(X["wave"] > "2021-06", "yes", "no")), "TANClassifier", "y")
    assert len(door.model.state_names_["wave"]) == 3
    assert door.chances(pd.DataFrame({"wave": ["2023-01-01"]}), "yes")[0] > 0.9
    assert door.chance("y", "no", {"wave": slice(None, "2021-01-01")}, "wave<=2021-01-01") > 0.9
    assert door.chance("y", "yes", {"wave": pd.Timestamp("2022")}, "wave=2022-01-01") > 0.9


def test_text_that_only_looks_like_dates_or_times_is_labels():
    X = pd.DataFrame(
        {"a": ["2024-13-45", "2024-01-01"], "b": ["45:10", "12:30"], "c": ["1:1", "x"]}
    )
    assert set(pm.ChowLiuTree().fit(X).column_kinds_.values()) == {"labels"}


@both_modes
@pytest.mark.parametrize("form", ["{:02}:{:02}", "{}:{:02}", "{:02}:{:02}:00", None])
@pytest.mark.parametrize("step", [5, 60])
def test_times_of_day_are_numbers(door, rng, numbers, form, step):
    write = form.format if form else dt.time
    minutes = rng.choice(np.arange(8 * 60, 16 * 60, step), 500)
    X = pd.DataFrame({"slot": [write(*divmod(m, 60)) for m in minutes], "lunch": minutes >= 720})
    drawn = door.fit(X, numbers=numbers).sample(200, {"slot": slice("12:00", None)}, "slot>=12:00")
    later = {str(write(*divmod(m, 60))) for m in range(720, 960, step)}
    assert set(map(str, drawn["slot"])) <= later and drawn["lunch"].mean() > 0.85


def test_durations_are_cut_by_default(rng):
    X = pd.DataFrame({"took": pd.to_timedelta(rng.integers(3000, size=300), "min")})
    model = pm.ChowLiuTree().fit(X)
    assert model.column_kinds_ == {"took": "duration"} and len(model.state_names_["took"]) == 5
    assert model.sample(99, {"took": slice("25:00", None)})["took"].min() >= pd.Timedelta(hours=25)


@both_modes
def test_a_pair_is_no_evidence_for_a_column_that_is_cut(rng, numbers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame({"age": rng.integers(90, size=400), "few": rng.integers(4, size=400)})
    model = CommandLine().fit(X, numbers=numbers).model
    for pair in (0, 25), [0, 25], range(25):
        with pytest.raises(ValueError, match=r"'age'.*pd\.Interval.*set"):
            model.query(["few"], {"age": pair})
    assert set(model.sample(99, {"age": {3, 60}}, 0)["age"]) == {3, 60}
    assert set(model.sample(99, {"few": (0, 3)}, 0)["few"]) == {0, 3}
    drawn = run("sample model -n 99 --seed 0 --given age=3 --given age=60").stdout.splitlines()
    assert {line.split(",")[0] for line in drawn[1:]} == {"3", "60"}


@pytest.mark.filterwarnings("ignore:Labels not seen")
@pytest.mark.parametrize("n_rare", [0, 12])
def test_a_misspelt_label_scores_below_every_right_one(door, rng, n_rare):
    town = rng.choice(["Leeds", "York", "Hull"], 500, p=[0.8, 0.18, 0.02]).astype(object)
    town[:n_rare] = [f"village {i}" for i in range(n_rare)]
    door.fit(pd.DataFrame({"town": town, "visits": rng.integers(3, size=500)}))
    *right, wrong = door.scores(pd.DataFrame({"town": ["Leeds", "Hull", "Leds"], "visits": 1}))
    assert wrong < min(right)
    *right, wrong = door.scores(pd.DataFrame({"town": "York", "visits": [0, 1, 2, 50]}))
    assert wrong < min(right)


def test_an_imputer_gives_the_fitted_columns_in_their_order(rng):
    X = pd.DataFrame({"a": rng.normal(size=50), "b": rng.normal(100, size=50)})
    imputer = quick_imputer().set_output(transform="pandas").fit(X)
    for later in X[["b", "a"]], X.assign(c=1)[["c", "b", "a"]], pl.from_pandas(X[["b", "a"]]):
        pd.testing.assert_frame_equal(imputer.transform(later), X)


def test_polars_in_gives_polars_samples(rng, tmp_path):
    X = pl.DataFrame(
        {
            "x": rng.normal(size=60),
            "n": [1, 2, None] * 20,
            "text": ["a", "b"] * 30,
            "flag": [True, False] * 30,
            "level": pl.Series(["lo", "hi"] * 30, dtype=pl.Enum(["lo", "mid", "hi"])),
            "kind": pl.Series(["p", "q"] * 30, dtype=pl.Categorical),
            "day": [dt.date(2020, 1, 1) + dt.timedelta(3 * i) for i in range(60)],
        }
    )
    pm.ChowLiuTree().fit(X).save(tmp_path / "model")
    assert pm.load(tmp_path / "model").sample(20).schema == X.schema
    classifier = pm.TANClassifier().fit(X, [0, 1] * 30, sample_weight=[0] + [1] * 59)
    assert isinstance(classifier.sample(2), pl.DataFrame)
    assert isinstance(Python().fit(X.to_pandas()).sample(2), pd.DataFrame)
