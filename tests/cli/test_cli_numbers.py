"""Numbers and dates at the command line: smooth models, ranges, means and intervals."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from cli_support import refused, rows, run

import pgm_mixtrees as library


def loans(n=300):
    rng = np.random.default_rng(0)
    days, age, borrows = rng.integers(0, 700, n), rng.integers(18, 80, n), rng.random(n) < 0.3
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D"),
            "late": np.where(days > 350, "yes", "no"),
            "age": age,
            "price": (500 + days + rng.normal(0, 50, n)).round(2),
            "borrows": np.where(borrows, "yes", "no"),
            "rate": np.where(borrows, rng.uniform(2, 9, n).round(1), np.nan),
            "band": rng.choice(["<12", "20..60", "other"], n),
            "visits": rng.integers(0, 4, n),
        }
    )


TABLE = loans()


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("numbers"))
        typed = {
            "day": TABLE["day"].dt.strftime("%d/%m/%Y"),
            "price": TABLE["price"].map("${:,.2f}".format),
        }
        TABLE.assign(**typed).to_csv("t.csv", index=False)
        run("fit t.csv -o smooth --components 2 --numbers smooth --missing-as-state rate")
    return folder


@pytest.fixture(autouse=True)
def folder(fitted, monkeypatch):
    monkeypatch.chdir(fitted)


def given(*statements):
    return " ".join(f"--given {shlex.quote(statement)}" for statement in statements)


@pytest.mark.parametrize(
    "flags, numbers",
    [
        ("--model groups --components 1", "smooth"),
        ("--model groups --components 1 --bins 4", "smooth"),
        ("--model groups --components 1 --numbers binned", "binned"),
        ("--components 1", "binned"),
        ("--model tree", "binned"),
        ("--model tree --numbers smooth", "smooth"),
        ("--target late", "binned"),
        ("--target late --numbers smooth", "smooth"),
    ],
)
def test_dates_and_amounts_are_numbers_in_every_model(flags, numbers):
    run(f"fit t.csv -o m --drop rate --drop band {flags}")
    model = library.load("m")
    assert model.numbers == numbers and {"day", "price", "age"} == set(model.bin_edges_)
    late = rows(f"query m late {given('day=01/10/2024')} -o -")
    assert late["probability"][1] > 0.9


def test_fit_is_the_library_on_the_converted_table():
    options = {"numbers": "smooth", "missing_as_state": ["rate"], "random_state": 0}
    expected = library.TreeMixture(2, **options).fit(TABLE).score_samples(TABLE)
    np.testing.assert_allclose(rows("score smooth t.csv")["log_probability"], expected)


DAY = pd.Timestamp("2023-03-01")


@pytest.mark.parametrize(
    "statements, evidence",
    [
        (["age<30"], {"age": pd.Interval(-np.inf, 30, "left")}),
        (["age <= 30"], {"age": pd.Interval(-np.inf, 30, "both")}),
        (["age>30"], {"age": pd.Interval(30, np.inf)}),
        (["age=30.."], {"age": pd.Interval(30, np.inf, "both")}),
        (["age=20..60"], {"age": pd.Interval(20, 60, "both")}),
        (["age>20", "age<=60"], {"age": pd.Interval(20, 60)}),
        (["price=$600.50..$1,000"], {"price": pd.Interval(600.5, 1000, "both")}),
        (["day<01/03/2023"], {"day": pd.Interval(pd.Timestamp("2000"), DAY, "left")}),
        (["day>=2023-03-01"], {"day": pd.Interval(DAY, pd.Timestamp("2030"), "both")}),
        (["visits<2"], {"visits": [0, 1]}),
        (["band<12"], {"band": "<12"}),
        (["band=20..60"], {"band": "20..60"}),
        (["rate="], {"rate": np.nan}),
    ],
)
def test_ranges_and_the_labels_that_look_like_them(statements, evidence):
    found = rows(f"query smooth {given(*statements)} -o -")["probability"]
    np.testing.assert_allclose(found, library.load("smooth").marginals(evidence)["probability"])


@pytest.mark.parametrize(
    "flags, message",
    [
        (given("age<12", "age>60"), "one range from low to high"),
        (given("age=30", "age>60"), "values, or one range"),
        (given("age<3"), "run from 18 to 79"),
        (given("age<young"), "takes a number"),
        (given("day=soon"), "a date such as '31/01/2024'"),
        (given("late<3"), "not a state of 'late'"),
        ("band --describe", "no mean: 'band'"),
    ],
)
def test_a_wrong_question_is_explained(flags, message):
    assert message in refused(f"query smooth {flags}")


def test_means_and_quantiles():
    expected = library.load("smooth").describe(["price", "age"], {"late": "yes"}, [0.1, 0.9])
    found = rows("query smooth price age --given late=yes --quantile .1 --quantile .9 -o -")
    assert list(found) == ["variable", "mean", "std", "10%", "90%"]
    np.testing.assert_allclose(found.iloc[:, 1:], expected.astype(float))
    said = run("query smooth price --given late=yes").stdout
    assert float(re.search(r"(?m)^price +([\d.]+)", said)[1]) == pytest.approx(
        found["mean"][0], 1e-5
    )


def test_samples_are_real_values_in_range_and_keep_their_gaps():
    drawn = rows(f"sample smooth -n 300 --seed 0 {given('day=01/01/2024..31/01/2024')}")
    assert drawn["day"].str.endswith("/01/2024").all() and drawn["price"].nunique() > 250
    assert drawn["price"].str.fullmatch(r"\$(\d,)?\d+\.\d\d").all()
    assert drawn["rate"][drawn["borrows"] == "no"].isna().mean() > 0.95
    assert rows("impute smooth t.csv")["rate"].isna().tolist() == TABLE["rate"].isna().tolist()


def test_a_binned_model_spreads_its_numbers_too():
    run("fit t.csv -o m --model tree --missing-as-state")
    assert "(missing)" in library.load("m").state_names_["rate"]
    assert rows("sample m -n 100 --seed 0")["price"].nunique() > 90 and not run("sample m").stderr


def test_any_smooth_column_is_predicted_with_an_interval():
    found = rows("predict smooth t.csv --target age --interval .5")
    evidence = TABLE.drop(columns="age").iloc[0].to_dict()
    model = library.load("smooth")
    expected = model.describe(["age"], evidence, [0.25, 0.75]).iloc[0]
    assert found["predicted_age"][0] == pytest.approx(expected["mean"])
    assert found[["low_age", "high_age"]].iloc[0].tolist() == pytest.approx(expected[2:], abs=0.5)
    bins = found.filter(like="probability_").iloc[0]
    np.testing.assert_allclose(bins, model.query(["age"], evidence).values)
    assert "of labels" in refused("predict smooth t.csv --target late --interval .5")


def test_a_measured_target_gets_a_regressor():
    small = TABLE[["day", "price", "age"]][:80]
    small.to_csv("small.csv", index=False)
    assert "a regressor" in run("fit small.csv -o m --target price").stderr
    model, result = library.load("m"), run("predict m small.csv -o out.csv")
    found = pd.read_csv("out.csv")
    np.testing.assert_allclose(found["predicted_price"], model.predict(small))
    quantiles = model.predict_quantiles(small, [0.05, 0.95])
    np.testing.assert_allclose(found[["low_price", "high_price"]], quantiles)
    assert f"off by {abs(found['predicted_price'] - small['price']).mean():.4g}" in result.stderr
    small.drop(columns="price").to_csv("new.csv", index=False)
    np.testing.assert_allclose(rows("predict m new.csv")["predicted_price"], model.predict(small))
    assert "--model regressor" in refused("fit small.csv -o m --target price --model tan")
    assert "--model mixture" in refused("fit t.csv -o m --target late --model regressor")
    assert "--target" in refused("fit t.csv -o m --model regressor")


def test_printed_tables_sum_fine_states_into_bins():
    run("fit t.csv -o m --model tree --numbers smooth --root day")
    lines = run("show m --table price").stdout.splitlines()[4:]
    joint = library.load("m").query(["day", "price"]).values
    printed = [list(map(float, line.split()[-5:])) for line in lines]
    np.testing.assert_allclose(printed, joint / joint.sum(axis=1, keepdims=True), atol=1e-4)


def test_stored_times_with_a_zone_are_read_from_text_later():
    table = TABLE[["day", "late"]].assign(took=pd.to_timedelta(TABLE["price"].round(), "s"))
    table["day"] = table["day"].dt.tz_localize("Europe/Berlin")
    table.to_parquet("t.parquet"), table.to_csv("zoned.csv", index=False)
    run("fit t.parquet -o m --components 1 --numbers smooth")
    expected = library.load("m").score_samples(table)
    for name in "t.parquet", "zoned.csv":
        np.testing.assert_allclose(rows(f"score m {name}")["log_probability"], expected)
    late = rows(f"query m late {given('took>00:19:00', 'day>2023-06-01')} -o -")
    assert late["probability"][1] > 0.9


def test_ordered_labels_can_be_compared():
    scale = pd.CategoricalDtype(["never", "rarely", "often", "always"], ordered=True)
    answers = pd.Categorical.from_codes(TABLE["visits"], dtype=scale)
    library.ChowLiuTree().fit(TABLE[["band"]].assign(how=answers)).save("m")
    named = run(f"query m {given('how=rarely', 'how=often')}").stdout
    assert run(f"query m {given('how>never', 'how<=often')}").stdout == named
    assert "No label of 'how' is >always" in refused(f"query m {given('how>always')}")
