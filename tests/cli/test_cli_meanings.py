"""Cells whose meaning their column or their file tells, in Python and on the command line alike."""

import datetime as dt
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from cli_support import refused, rows, run
from click.testing import CliRunner
from openpyxl import Workbook

from pgm_mixtrees import ChowLiuTree, load, read_table
from pgm_mixtrees._cli import main
from pgm_mixtrees._io.tables import centuries, folders

FIT = "-o m --model tree"
HOUR = pd.Timedelta(hours=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(centuries, "this_year", lambda: 2026)


def table(cells, name="x"):
    """Each cell twice, beside a column that keeps rows with a gap from being empty."""
    return pd.DataFrame({name: [*cells, *cells], "side": np.repeat(["left", "right"], len(cells))})


def saved(frame, path="t.csv", **options):
    writers = {
        ".csv": lambda: frame.to_csv(path, index=False, **options),
        ".xlsx": lambda: frame.to_excel(path, index=False),
        ".parquet": lambda: frame.to_parquet(path),
        ".sav": lambda: pyreadstat.write_sav(frame, path, **options),
        ".por": lambda: pyreadstat.write_por(frame, path, **options),
        ".dta": lambda: pyreadstat.write_dta(frame, path, **options),
        ".xpt": lambda: pyreadstat.write_xport(frame, path, **options),
    }
    writers[Path(path).suffix]()
    return path


def read(path, flags="", **options):
    """The cells of a `table` in Python. The command's model must have just those values."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        frame = read_table(path, **options)
    name, column = frame.columns[0], frame.iloc[: len(frame) // 2, 0]
    run(f"fit {path} {FIT} {flags}")
    states = load("m").state_names_[name]
    if column.dtype.kind != "f":
        assert set(states) == set(column.dropna())
    return [None if pd.isna(cell) else cell for cell in column]


def both_refuse(path, in_python, in_command):
    with pytest.raises(ValueError, match=in_python):
        read_table(path)
    Path("m").write_text("old")
    assert re.search(in_command, refused(f"fit {path} {FIT}"))
    assert Path("m").read_text() == "old"


def days(*texts):
    return [pd.Timestamp(np.datetime64(text, "us")) for text in texts]


@pytest.mark.parametrize(
    "cells, labels",
    [
        (["Yes", "yes", "yes", "YES", "No", "No", "NO"], ["yes"] * 4 + ["No"] * 3),
        (["YES", "yes", "Yes"], ["Yes"] * 3),
        (["New York", "NEW YORK", "new\u00a0 york", "New York"], ["New York"] * 4),
        (["PayPal", "PayPal", "paypal", "Plan A", "plan a"], ["PayPal"] * 3 + ["Plan A"] * 2),
        (["ÉTÉ", "été", "été", "МОСКВА", "Москва"], ["été"] * 3 + ["Москва"] * 2),
    ],
)
@pytest.mark.parametrize("path", ["t.csv", "t.parquet"])
def test_a_word_takes_its_commonest_spelling(cells, labels, path):
    assert read(saved(table(cells), path)) == labels
    assert rows(f"score m {path}")["unseen_labels"].isna().all()
    assert rows(f"impute m {path}")["x"].tolist() == cells * 2
    assert read_table(path, text="x")["x"].tolist() == cells * 2


@pytest.mark.parametrize(
    "cells",
    [["Aa", "aa"], ["AABB", "aabb"], ["mPa", "MPa"], ["a1", "A1"], ["Type Aa", "Type aa"]],
)
def test_codes_that_differ_in_case_stay_apart(cells):
    with pytest.warns(UserWarning, match="'x'.*ignore_case=True.*text='x'"):
        assert read_table(saved(table(cells)))["x"].tolist() == cells * 2
    assert "--ignore-case" in run(f"fit t.csv {FIT}").stderr
    assert read("t.csv", "--text x", text="x") == cells


def test_the_files_of_a_folder_share_spellings_and_codes():
    Path("parts").mkdir()
    saved(pd.DataFrame({"a": ["YES", "YES", "yes"], "b": "NA"}), "parts/1.csv")
    saved(pd.DataFrame({"a": ["yes", "yes", "no"], "b": ["ZA", "BW", "ZA"]}), "parts/2.csv")
    assert re.search(r"(?m)^b +3 labels +0 ", run(f"fit parts {FIT}").stdout)
    assert load("m").state_names_ == {"a": ["no", "yes"], "b": ["BW", "NA", "ZA"]}


@pytest.mark.parametrize(
    "text",
    [
        "shop,n\na,1\nb,2\na,4\nTotal,7\n",
        "shop,n,mean,note\na,1,2.5,u\nb,2,3.5,v\na,4,3,u\n\nGrand Total:,7,3.0,\n",
        "shop;sum\na;1.000,50 €\nb;-2,25 €\na;3,00 €\nSumme;1.001,25 €\n",
        "shop,share\na,33.3%\nb,33.3%\na,33.3%\nTOTAL,100.0%\n",
        "shop,n\n" + "a,1\nb,2\n" * 3 + ",9\n",
    ],
)
def test_a_last_row_of_sums_is_left_out(text):
    Path("t.csv").write_text(text, "utf-8")
    with pytest.warns(UserWarning, match="holds the totals .* left out"):
        shops = read_table("t.csv")["shop"]
    assert set(shops) == {"a", "b"}
    assert "left out" in run(f"fit t.csv {FIT}").stderr
    assert load("m").state_names_["shop"] == ["a", "b"]
    assert len(run("score m t.csv").stdout.splitlines()) == 1 + len(shops)


@pytest.mark.parametrize("last", ["Total,8,30", "Total,7,99", "Total,,"])
def test_a_last_row_that_is_not_the_sums_stays(last):
    Path("t.csv").write_text(f"firm,n,k\nShell,1,10\nBP,2,10\nEni,4,20\n{last}\n")
    with pytest.warns(UserWarning, match="footer_rows=1"):
        assert len(read_table("t.csv")) == 4


def test_totals_in_a_workbook_and_in_a_file_of_many_pieces(monkeypatch):
    monkeypatch.setattr(folders, "PIECE_BYTES", 2000)
    frame = pd.DataFrame({"shop": [*"ab" * 900, "Total"], "n": [*[1, 2] * 900, 2700]})
    Path("parts").mkdir()
    for source in saved(frame, "t.xlsx"), Path(saved(frame, "parts/t.csv")).parent:
        assert "Read 1,800 rows" in run(f"fit {source} {FIT}").stdout


@pytest.mark.parametrize(
    "name, years",
    [
        ("x", [1941, 2005]),
        ("x", [1931, 1944, 1958, 1969, 1983, 1994, 2005]),
        ("x", [1941, 1955, 1968, 2005]),
        ("x", [*range(1915, 1990)]),
        ("x", [2027, 2031, 2035]),
        ("x", [1998, 2003, 2024, 2029]),
        ("x", [1950, 1961]),
        ("birth_date", [1927, 1935]),
        ("expiry", [2027, 2041, 2055]),
    ],
)
def test_years_of_two_digits(name, years):
    path = saved(table([f"1/18/{year % 100:02}" for year in years], name))
    assert read_table(path)[name].tolist() == days(*(f"{year}-01-18" for year in years * 2))
    assert f"{years[0]}-01-18 to {years[-1]}-01-18" in run(f"fit {path} {FIT}").stdout
    # One row by itself is read as the first file was, and written as it was typed.
    Path("new.csv").write_text(f"{name},side\n1/18/{years[0] % 100:02},left\n,right\n")
    assert rows("score m new.csv")["unseen_labels"].isna().all()
    assert rows("impute m new.csv")[name].str.fullmatch(r"\d+/\d+/\d\d").all()


def test_a_century_that_the_years_leave_open_is_asked_for():
    path = saved(table(["1/18/27", "1/18/41", "1/18/55"]))
    both_refuse(path, "'x'.*1927 to 1955.*2027 to 2055.*latest_year=", "--latest-year 2026 or")
    for latest, first in (2026, 1927), (2066, 2027):
        assert read(path, f"--latest-year {latest}", latest_year=latest)[0].year == first


@pytest.mark.parametrize("form", ["{:%d/%m/}{:04}", "{:%d %b }{:04} 13:05"])
def test_far_years(form):
    years = [9999, 1500, 2024]
    cells = [form.format(dt.date(2000, 12, 31), year) for year in years]
    found = read_table(saved(table(cells)))["x"][:3]
    assert [(day.year, day.month, day.day) for day in found] == [(y, 12, 31) for y in years]
    assert "1500-12-31" in run(f"fit t.csv {FIT}").stdout


@pytest.mark.parametrize(
    "path, cells",
    [
        *((path, ["ZA", "NA", "BW"]) for path in ("t.csv", "t.xlsx")),
        ("t.csv", ["EMEA", "NA", "APAC"]),
        *(
            (f"t.{kind}", ["high", "NA", "N/A", "null"])
            for kind in ("parquet", "sav", "dta", "xpt")
        ),
    ],
)
def test_na_is_a_label_among_codes_and_in_declared_text(path, cells):
    assert read(saved(table([*cells, ""]), path)) == [*cells, None]
    filled = rows(f"impute m {path}", keep_default_na=False)["x"].tolist()
    assert filled[: len(cells)] == cells and filled[-1] in cells
    assert read_table(path, na="NA")["x"].isna().sum() == 4


@pytest.mark.parametrize("cells", [["yes", "no"], ["YES", "NO"], ["Gd", "TA", "Ex"], [1, 2]])
def test_na_is_a_gap_among_other_labels(cells):
    assert read(saved(table([*cells, "NA"]))) == [*cells, None]


def test_na_among_codes_is_not_overwritten_in_a_later_file():
    read(saved(table(["ZA", "BW"])))
    Path("new.csv").write_text("x,side\nNA,left\n")
    assert run("impute m new.csv").stdout == "x,side\nNA,left\n"


def test_na_as_a_label_and_as_a_gap_in_one_file_is_pointed_out():
    Path("t.csv").write_text("land,n\nZA,1\nNA,NA\nBW,2\n")
    with pytest.warns(UserWarning, match="'land'.*na='NA'"):
        assert read_table("t.csv").isna().sum().tolist() == [0, 1]


@pytest.mark.parametrize(
    "cells",
    [["1.1", "1.2", "1.10", "2.0"], ["3.9", "3.10", "3.11", "3.12"], ["2.2", "2.20", "2.3"]],
)
def test_versions_are_not_merged(cells):
    both_refuse(path := saved(table(cells)), "versions.*text='x'", "--decimal '.'.*--text 'x'")
    assert read(path, "--text x", text="x") == cells
    assert read(path, "--decimal .", decimal=".") == list(map(float, cells))


@pytest.mark.parametrize(
    "cells", [["1.10", "1.1", "2.25", "3.99"], ["1.9", "1.10", "1.05", "1.25"]]
)
def test_prices_with_and_without_a_last_zero_are_numbers(cells):
    assert read(saved(table(cells))) == list(map(float, cells))


@pytest.mark.parametrize(
    "cells, values",
    [
        (["12:30", "09:05", "00:00"], [dt.time(12, 30), dt.time(9, 5), dt.time(0)]),
        (["12:30 AM", "1:05 PM", "12:00 PM"], [dt.time(0, 30), dt.time(13, 5), dt.time(12)]),
        (["9:05:30.25", "23:59:59.50"], [dt.time(9, 5, 30, 250000), dt.time(23, 59, 59, 500000)]),
        (["25:00:00", "0:30:00", "-1:30:00"], [25 * HOUR, HOUR / 2, -1.5 * HOUR]),
    ],
)
def test_times_of_day_and_durations(cells, values):
    assert read(saved(table([*cells, ""]))) == [*values, None]
    assert set(rows("sample m -n 99 --seed 0")["x"]) == set(rows("impute m t.csv")["x"]) == {*cells}


@pytest.mark.parametrize("form", ["2:{:02}", "2024-01-{:02}"])
def test_text_keeps_times_and_iso_dates_as_labels(form):
    cells = [form.format(i) for i in range(1, 31)]
    assert read(saved(table(cells)), "--text x", text="x") == cells


def test_a_word_among_times_is_refused():
    path = saved(table(["12:30", "13:00", "12:75", "14:00"]))
    both_refuse(path, "'x' holds times, but line 4 has '12:75'", "--na '12:75'.*--text 'x'")


def test_stored_times_of_day_and_durations():
    times, spans = [dt.time(12, 30), dt.time(0), dt.time(9)], [2 * HOUR, HOUR / 2, 0 * HOUR]
    for values in times, spans, [25 * HOUR, 50 * HOUR]:
        (book := Workbook()).active.append(["x", "side"])
        for row in table(values).to_numpy().tolist():
            book.active.append(row)
        book.save("t.xlsx")
        for path in "t.xlsx", saved(table(values), "t.parquet"):
            assert read(path) == values
    assert read(saved(table(values))) == values  # as pandas writes them: 1 days 01:00:00


def test_a_zone_of_dateutil_is_as_good_as_its_name():
    noons = pd.date_range("2024-03-01 11:00", periods=60, tz="UTC")
    named, other = (
        table(range(60)).assign(x=noons.repeat(2).tz_convert(zone))
        for zone in ("Europe/Paris", "dateutil/Europe/Paris")
    )
    ChowLiuTree(numbers="smooth").fit(other).save("m")
    expected = ChowLiuTree(numbers="smooth").fit(named).score_samples(named)
    np.testing.assert_allclose(load("m").score_samples(other), expected)


def spss(day):
    return (dt.datetime.fromisoformat(day) - dt.datetime(1582, 10, 14)).total_seconds()


@pytest.mark.parametrize(
    "suffix, form, numbers, values",
    [
        ("sav", "TIME8", [90000, 180000], [25 * HOUR, 50 * HOUR]),
        ("sav", "DTIME11", [3600, 7200], [HOUR, 2 * HOUR]),
        ("sav", "TIME5", [45000, 0], [dt.time(12, 30), dt.time(0)]),
        ("sav", "QYR8", [spss("2024-04-01")], days("2024-04-01")),
        ("sav", "MOYR8", [spss("1600-02-01"), spss("2024-03-01")], days("1600-02", "2024-03")),
        ("sav", "DATETIME23.2", [spss("2024-01-31 13:05:00.100")], days("2024-01-31T13:05:00.1")),
        ("dta", "%tm", [768, -1], days("2024-01", "1959-12")),
        ("dta", "%tq", [257], days("2024-04")),
        ("dta", "%th", [129], days("2024-07")),
        ("dta", "%tw", [3329, 51], days("2024-01-08", "1960-12-23")),
        ("dta", "%ty", [2024], days("2024")),
        ("dta", "%tdDD/NN/CCYY", [23406, -1], days("2024-01-31", "1959-12-31")),
        ("dta", "%tcCCYY-NN-DD_HH:MM", [86_400_500], days("1960-01-02T00:00:00.5")),
        ("dta", "%tcHH:MM", [45_000_000], [dt.time(12, 30)]),
        ("dta", "%tcHH:MM", [23406 * 86_400_000 + 60_000], days("2024-01-31T00:01")),
        ("xpt", "MMYY7.", [23406], days("2024-01-31")),
        ("xpt", "YYQ6.", [23406], days("2024-01-31")),
        ("xpt", "DTDATE9.", [86_400], days("1960-01-02")),
        ("xpt", "TIME8.", [90000], [25 * HOUR]),
        ("xpt", "DOLLAR8.", [23406], [23406]),
    ],
)
def test_declared_dates_and_durations(suffix, form, numbers, values):
    frame = table([*numbers, np.nan])
    assert read(saved(frame, f"t.{suffix}", variable_format={"x": form})) == [*values, None]


@pytest.mark.parametrize("form", ["%tm", "%tq", "%th", "%tw", "%td", "%tc"])
def test_stata_dates_agree_with_pandas(form):
    numbers = np.random.default_rng(0).integers(-400, 400, 50).astype(float)
    path = saved(table(numbers), "t.dta", variable_format={"x": form})
    assert read_table(path)["x"].tolist() == pd.read_stata(path)["x"].tolist()


def test_a_date_past_the_year_9999_names_its_column():
    far, near = 6.306e12, [spss("2024-01-31"), spss("2024-02-01")]
    both_refuse(saved(table([far]), "t.sav", variable_format={"x": "DATE11"}), "'x'", "'x'.*9999")
    path = saved(table([far, *near]), "t.sav", variable_format={"x": "DATE11"})
    both_refuse(path, "'x'.*row 1", "'x'.*--na '6306000000000'")
    found = read(path, "--na 6306000000000", na="6306000000000")
    assert found == [None, *days("2024-01-31", "2024-02-01")]


def test_a_float_of_32_bits_keeps_its_digits():
    frame = table(np.float32([5.1, 0.3, 123456792]))
    frame.to_stata("t.dta", write_index=False)
    assert read_table("t.dta")["x"][:3].tolist() == [5.1, 0.3, 123456792]
    run(f"fit t.dta {FIT}")
    assert run("impute m t.dta").stdout.split()[1] == "5.1,left"
    run(f"impute m {saved(frame, 't.parquet')} -o out.xlsx")
    assert read_table("out.xlsx")["x"][0] == 5.1


def test_an_old_stata_file_takes_an_encoding():
    cells = ["Москва", "Тверь"]
    frame = table([cell.encode("cp1251").decode("latin-1") for cell in cells])
    frame.to_stata("t.dta", write_index=False, version=114)
    assert read("t.dta", "--encoding windows-1251", encoding="cp1251") == cells
    assert "--encoding" in refused(f"fit t.dta {FIT} --encoding utf-8")


@pytest.mark.parametrize("path", ["t.sav", "t.dta"])
def test_codes_with_the_same_value_label_stay_apart(path):
    labels = {"x": dict(enumerate(["low", ".", "mid", ".", "high"], 1))}
    levels = ["low", ". (2)", "mid", ". (4)", "high"]
    assert read(saved(table([1, 2, 3, 4, 5]), path, variable_value_labels=labels)) == levels
    assert load("m").state_names_["x"] == levels


@pytest.mark.parametrize("labels", [{}, {"x": dict(enumerate("ABCDE", 1))}])
def test_nominal_codes_have_no_order(labels):
    codes = np.repeat([1, 2, 3, 4, 5, np.nan], [45, 7, 8, 5, 35, 3])
    path = saved(
        table(codes), "t.sav", variable_value_labels=labels, variable_measure={"x": "nominal"}
    )
    levels = [*"ABCDE"] if labels else [1, 2, 3, 4, 5]
    assert read_table(path)["x"].dtype == pd.CategoricalDtype(levels, ordered=False)
    run(f"fit {path} {FIT}")
    assert set(rows(f"impute m {path}")["x"][-3:]) == {levels[0]}


def test_names_and_amounts_that_spss_calls_nominal_are_no_categories():
    frame = pd.DataFrame({"who": [f"p{i}" for i in range(30)], "pay": np.arange(30) * 1001})
    found = read_table(saved(frame, "t.sav", variable_measure=dict.fromkeys(frame, "nominal")))
    assert "category" not in set(map(str, found.dtypes))


@pytest.mark.parametrize("path", ["t.xpt", "t.por"])
def test_transport_files(path):
    assert read(saved(table([3, 11, np.nan]), path)) == [3, 11, None]


@pytest.mark.parametrize(
    "form, cell, moment",
    [
        ('"dd/MM/yyyy"', "01/02/2024", "2024-02-01"),
        ("MM-dd-yy", "01-02-99", "1999-01-02"),
        ("\"yyyyMMdd'T'HHmm\"", "20240102T1305", "2024-01-02T13:05"),
        ("'d MMM yyyy'", "'1 Feb 2024'", "2024-02-01"),
        ("", "2024-01-02T13:05:00", "2024-01-02T13:05"),
    ],
)
def test_an_arff_date_has_its_declared_format(form, cell, moment):
    head = f"@relation r\n@attribute 'the day' date {form}\n@attribute side {{a}}\n@data\n"
    Path("t.arff").write_text(head + f"{cell},a\n?,a\n" * 2)
    assert read("t.arff") == [*days(moment), None]
    Path("t.arff").write_text(head + f"{cell},a\n" * 2 + "soon,a\n")
    both_refuse("t.arff", "'the day'.*row 3 has 'soon'", "'the day'")


AWKWARD = {
    "=cmd": ["=1+1", "@home", "- no", "plain"],
    "a_x0041_b": ["a_x0041_b", "_x005F_", "two\nlines", 'a "b", c; d'],
    "land": ["NA", "ZA", "BW", "ZA"],
    "code": ["007", "7", "012", "TRUE"],
    "old": ["31/12/1850", "01/02/1900", "30/12/1899", "01/03/2024"],
    "zoned": [f"2024-01-31T1{i}:05:00+01:00" for i in range(4)],
    "slot": ["9:30", "12:00", "0:00", "23:59"],
    "took": ["25:00:00", "00:30:00", "-01:00:00", "50:00:00"],
    "fee": ["$1,037.50", "-$2.00", "$0.25", "$80.00"],
    "rate": ["5%", "7%", "-1%", "0%"],
}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_what_is_written_is_read_back(suffix):
    whole = pd.concat([pd.DataFrame(AWKWARD)] * 3, ignore_index=True)
    expected = read_table(saved(whole, "whole.csv"))
    run(f"fit {saved(whole.mask(np.eye(*whole.shape, dtype=bool)))} {FIT}")
    for command in "impute m t.csv", "sample m -n 60 --seed 0":
        run(f"{command} -o out.{suffix}")
        found = read_table(f"out.{suffix}")
        assert list(found) == list(expected)
        for name in expected:
            assert set(found[name]) == set(expected[name]), (command, name)
        scored = rows(f"score m out.{suffix}")
        assert scored["unseen_labels"].isna().all() and not scored["missing_cells"].any()
        run(f"predict m out.{suffix} --target =cmd")
        run(f"fit out.{suffix} -o again --model tree")
        assert list(load("again").state_names_) == list(AWKWARD)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_decimal_commas_are_read_back_as_the_same_numbers(suffix):
    saved(table(["2,130", "7,886", "4,161", ""]), sep=";")
    run(f"fit t.csv {FIT} --decimal ,")
    for command in "impute m t.csv", "sample m -n 3 --seed 0":
        run(f"{command} -o out.{suffix}")
        run(f"score m out.{suffix} -o scored.parquet")
        assert pd.read_parquet("scored.parquet")["x"].between(1, 9).all()


@pytest.mark.parametrize("mode", ["binned", "smooth"])
@pytest.mark.parametrize("path", ["t.csv", "parts"])
def test_times_of_day_take_a_range(mode, path):
    minutes = np.arange(480, 960)
    slots = [f"{minute // 60}:{minute % 60:02}" for minute in minutes]
    frame = pd.DataFrame({"slot": slots, "late": np.where(minutes >= 720, "yes", "no")})
    Path("parts").mkdir()
    saved(frame), saved(frame[:200], "parts/a.csv"), saved(frame[200:], "parts/b.csv")
    said = run(f"fit {path} {FIT} --numbers {mode}").stdout
    assert re.search(r"(?m)^slot +times of day.* 08:00:00 to 15:59:00", said)
    drawn = rows("sample m -n 200 --seed 0 --given 'slot>=12:00'")
    assert drawn["slot"].between("12:00", "16:30").all() and (drawn["late"] == "yes").mean() > 0.8


@pytest.mark.parametrize("command", ["impute", "score", "predict"])
def test_an_error_leaves_the_output_as_it_was(command):
    run(f"fit {saved(table(['31/01/2024', '01/02/2024']))} {FIT}")
    Path("bad.csv").write_text("x,side\n31/01/2024,left\nsoon,left\n")
    Path("bell.csv").write_text("x,side,note\n31/01/2024,left,\a\n")
    Path("out.xlsx").write_text("old")
    before = set(Path().iterdir())
    for path in "bad.csv", "bell.csv":
        result = CliRunner().invoke(main, [command, "m", path, "-o", "out.xlsx"])
        assert result.exit_code == 1 and "Unexpected" not in result.stderr
        assert Path("out.xlsx").read_text() == "old" and set(Path().iterdir()) == before
