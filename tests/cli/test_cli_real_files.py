"""Files as surveys and businesses export them. Each message's advice is tested by following it."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_support import refused, rows, run

import pgm_mixtrees as library

FIT = "-o m --model tree"
DAYS = pd.to_datetime(["2024-01-31", "2024-02-01", "2024-03-15"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def advice(message, flag):
    """The words of a message that start at a flag, as far as they are flags and their values."""
    value = r"(?: (?:\d+|'[^']*'))?"
    return re.search(rf"{flag}{value}(?:(?: with)? --[-a-z]+{value})*", message)[0].replace(
        " with", ""
    )


def states(path="m"):
    return library.load(path).state_names_


def cells(line, sep=","):
    return rows(line, dtype=str, sep=sep, keep_default_na=False)


def sales(n=90):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 3, n)
    price = (1000 * kind + rng.uniform(5, 900, n)).round(2)
    return pd.DataFrame({"shop": np.array([*"abc"])[kind], "day": DAYS[kind], "price": price})


def spelled(table, date="%d/%m/%Y", price="US${:,.2f}".format):
    return table.assign(day=table["day"].dt.strftime(date), price=table["price"].map(price))


def in_euros(price):
    return f"{price:,.2f} €".translate(str.maketrans(".,", ",."))


def test_qualtrics_rows_are_no_respondents():
    Path("q.csv").write_text(
        'StartDate,Q1,Q2\nStart Date,"How old, in years?",Pet?\n'
        '"{""ImportId"":""startDate""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
        "2024-01-31 10:00:00,30,cat\n2024-01-31 11:00:00,40,dog\n"
    )
    result = run(f"fit q.csv {FIT} --drop StartDate")
    assert "Qualtrics export: left out 2 lines" in result.stderr
    assert states() == {"Q1": [30, 40], "Q2": ["cat", "dog"]}


@pytest.mark.parametrize("title", ["", "A survey\n\n"])
@pytest.mark.parametrize("upper, first", [("Id,Which?,,Age", "Id"), (",Which?,,", None)])
def test_two_header_rows(title, upper, first):
    lower = ",Cat,Dog," if first else "Id,Cat,Dog,Age"
    Path("t.csv").write_text(f"{title}{upper}\n{lower}\n" + "a,x,,3\nb,,y,4\n" * 3)
    flags = advice(refused(f"fit t.csv {FIT}"), "--header-rows") if first else "--header-rows 2"
    assert flags.startswith("--header-rows 2")
    run(f"fit t.csv {FIT} {flags}")
    assert list(states())[:3] == ["Id", "Which? Cat", "Which? Dog"]
    # A later file may have the same two rows, or the one that we write.
    run("score m t.csv -o scored.csv")
    assert len(rows("score m scored.csv")) == 6


def test_a_header_of_spans_alone():
    Path("t.csv").write_text("Which?,,\nCat,Dog,Fish\n" + "x,,z\n,y,z\nx,y,\n" * 3)
    assert "--header-rows 2" in run(f"fit t.csv {FIT}").stderr
    run(f"fit t.csv {FIT} --header-rows 2")
    assert list(states()) == ["Which? Cat", "Which? Dog", "Which? Fish"]


def test_no_header():
    Path("t.csv").write_text("5,1,1,2\n4,2,1,2\n5,1,3,4\n")
    flags = advice(refused(f"fit t.csv {FIT}"), "--header-rows")
    assert flags == "--header-rows 0" and "Read 3 rows" in run(f"fit t.csv {FIT} {flags}").stdout
    assert states()["column_4"] == [2, 4] and len(rows("impute m t.csv")) == 3


@pytest.mark.parametrize("notes", [["Source: our own survey"], [None, "n = 90", "* weighted"]])
@pytest.mark.parametrize("name", ["t.csv", "padded.csv", "t.xlsx"])
def test_notes_below_the_table(name, notes):
    table = sales()[["price", "shop"]]
    Path("t.csv").write_text(table.to_csv(index=False) + "\n".join(note or "" for note in notes))
    padded = pd.concat([table, pd.DataFrame({"price": notes})])
    padded.to_csv("padded.csv", index=False), padded.to_excel("t.xlsx", index=False)
    flags = advice(refused(f"fit {name} {FIT}"), "--footer-rows")
    assert "Read 90 rows" in run(f"fit {name} {FIT} {flags}").stdout


def test_totals_that_are_not_the_sums_are_pointed_out():
    Path("t.csv").write_text("shop,n\n" + "a,1\nb,2\n" * 3 + "Total,12\n")
    flags = advice(run(f"fit t.csv {FIT}").stderr, "--footer-rows")
    assert not run(f"fit t.csv {FIT} {flags}").stderr and states()["shop"] == ["a", "b"]


@pytest.mark.parametrize(
    "content, flag",
    [
        ("x,y\n" + "".join(f"{i}.5,NA\n" for i in range(30)) + "n.a.,1\nnone,1\n", "--na"),
        ("x,y\n" + "".join(f"{i}.5,a\n" for i in range(30)) + "oops,b\n", "--text"),
        ("x;y\n1.234;a\n2.345;b\n", "--decimal"),
    ],
)
def test_the_advice_on_cells_works(content, flag):
    Path("t.csv").write_text(content)
    run(f"fit t.csv {FIT} {advice(refused(f'fit t.csv {FIT}'), flag)}")
    assert "NA" not in states()["y"]


@pytest.mark.parametrize("code", [-99, -200, 9999])
@pytest.mark.parametrize("source", ["t.csv", "parts"])
def test_a_code_among_ages_is_named(code, source):
    ages = np.where(np.arange(200) % 10, np.arange(200) % 73 + 18, code)
    table = pd.DataFrame({"age": ages, "pet": ["cat", "dog", "NA", "cat"] * 50})
    Path("parts").mkdir()
    for name, part in {"t": table, "parts/a": table[:70], "parts/b": table[70:]}.items():
        part.to_csv(f"{name}.csv", index=False)
    result = run(f"fit {source} {FIT}")
    assert f"{min(code, 18)} to {max(code, 90)}" in result.stdout
    assert f"{code} in 20 cells of 'age'" in result.stderr
    result = run(f"fit {source} {FIT} {advice(result.stderr, '--na')}")
    assert re.search(r"(?m)^age .* 20 +18 to 90", result.stdout) and "may be" not in result.stderr
    assert states()["pet"] == ["cat", "dog"]


def test_failed_formulas_are_counted_as_gaps():
    pd.DataFrame({"x": [1, "#REF!", "#DIV/0!", 2], "y": [*"abab"]}).to_excel("t.xlsx", index=False)
    assert re.search(r"(?m)^x +2 labels +2 ", run(f"fit t.xlsx {FIT}").stdout)


def test_every_spelling_gives_the_same_model():
    table = sales()
    expected = None
    table.to_excel("native.xlsx", index=False)
    spelled(table).to_csv("uk.csv", index=False)
    spelled(table, "%m/%d/%Y", "USD {}".format).to_csv("us.csv", index=False)
    spelled(table, "%d.%m.%Y", in_euros).to_csv("de.csv", sep=";", index=False)
    spelled(table, "%d %b %Y").to_parquet("text.parquet")
    Path("parts").mkdir()
    # Only one of the files shows that the day comes first.
    for day, part in spelled(table).groupby("shop"):
        part.to_csv(f"parts/{day}.csv", index=False)
    for name in "native.xlsx", "uk.csv", "us.csv", "de.csv", "text.parquet", "parts":
        run(f"fit {name} {FIT}")
        scores = library.load("m").score_samples(table)
        expected = scores if expected is None else expected
        np.testing.assert_allclose(scores, expected)
        assert states()["day"] == DAYS.tolist()


def test_the_summary_gives_kind_gaps_and_range():
    table = spelled(sales()).assign(rate=[f"{i / 4}%" for i in range(90)])
    table.loc[:2, "price"] = None
    table.to_csv("t.csv", index=False)
    said, prices = run(f"fit t.csv {FIT}").stdout, sales()["price"][3:]
    assert re.search(r"(?m)^day +day-first dates.* 0 +2024-01-31 to 2024-03-15", said)
    assert re.search(rf"(?m)^price +US\$ amounts.* 3 +{prices.min()} to {prices.max()}", said)
    assert re.search(r"(?m)^rate +percentages.* 0 +0 to 22.25", said)


def test_an_ambiguous_column_is_refused_until_a_flag_settles_it():
    Path("t.csv").write_text("day,sum\n" + "01/02/2024,$5\n03/04/2024,€6\n" * 3, "utf-8")
    assert "--day-first or --month-first" in refused(f"fit t.csv {FIT}")
    as_text = advice(refused(f"fit t.csv {FIT} --day-first"), "--text")
    assert as_text == "--text 'sum'" and not Path("m").exists()
    for flag, months in ("--day-first", [2, 4]), ("--month-first", [1, 3]):
        run(f"fit t.csv {FIT} {flag} {as_text}")
        assert [day.month for day in states()["day"]] == months


@pytest.mark.parametrize("flag", ["--text day", "--categorical day", "--target day --model tan"])
def test_a_flag_that_asks_for_labels_keeps_them_as_typed(flag):
    spelled(sales()).to_csv("t.csv", index=False)
    run(f"fit t.csv {FIT} {flag}")
    assert rows("query m day -o -")["day"].tolist() == ["01/02/2024", "15/03/2024", "31/01/2024"]


def test_a_later_file_is_read_as_the_first_and_filled_in_its_own_spelling():
    spelled(sales(), "%d.%m.%Y", in_euros).to_csv("t.csv", sep=";", index=False)
    run(f"fit t.csv {FIT}")
    # By itself, this file would leave the order and the decimal mark open.
    Path("new.csv").write_text("shop;day;price\n;01.02.2024;\n;;2.500 €\nb;;\n", "utf-8")
    filled = cells("impute m new.csv", ";")
    assert filled["shop"].tolist() == ["b", "c", "b"]
    assert filled["day"].tolist() == ["01.02.2024", "15.03.2024", "01.02.2024"]
    assert re.fullmatch(r"1\.\d{3}(,\d\d?)? €", filled["price"][0])

    Path("iso.csv").write_text("shop,day,price\n,2024-03-15,\na,,\n")
    assert cells("impute m iso.csv")["day"].tolist() == ["2024-03-15", "2024-01-31"]
    Path("us.csv").write_text("shop,day,price\n,3/15/2024,\n")
    flags = advice(refused("impute m us.csv"), "--month-first")
    assert cells(f"impute m us.csv {flags}")["shop"].tolist() == ["c"]
    Path("dollars.csv").write_text("shop,day,price\na,,$5\n")
    assert "'$5' (line 2), but the model has '1,00 €'" in refused("impute m dollars.csv")


def test_a_workbook_is_filled_with_dates_and_numbers():
    table = sales()
    table.loc[0, ["day", "price"]] = None
    table.to_excel("t.xlsx", index=False)
    run(f"fit t.xlsx {FIT}"), run("impute m t.xlsx -o out.xlsx"), run("sample m -o new.xlsx")
    for name in "out.xlsx", "new.xlsx":
        found = pd.read_excel(name, engine="openpyxl")
        assert found["day"].isin(DAYS).all() and found["price"].dtype == float


def test_samples_answers_and_evidence_are_in_the_files_spelling():
    spelled(sales()).assign(rate=["5%", "7%"] * 45).to_csv("t.csv", index=False)
    run(f"fit t.csv {FIT}")
    drawn = cells("sample m -n 30 --seed 0")
    assert set(drawn["day"]) == set(DAYS.strftime("%d/%m/%Y"))
    assert drawn["price"].str.fullmatch(r"US\$(\d,)?\d+\.\d\d").all()
    assert cells("query m rate -o -")["rate"].tolist() == ["5%", "7%"]
    assert set(cells("predict m t.csv --target rate")["predicted_rate"]) <= {"5%", "7%"}
    for given in "day=01/02/2024", "day=2024-02-01", "price=US$1,437.50", "price=1437.5":
        best = cells(f"query m shop --given {shlex.quote(given)} --most-probable -o -")
        assert best["state"].tolist() == ["b"]
    assert run("query m --given rate=5%").stdout == run("query m --given rate=5").stdout
    assert "such as '31/01/2024'" in refused("query m --given day=1/31/2024")


def test_evidence_takes_the_first_files_decimal_comma():
    sales().to_csv("t.csv", sep=";", decimal=",", index=False)
    run(f"fit t.csv {FIT}")
    with_point = run("query m shop --given price=1437.5")
    assert run("query m shop --given price=1437,5").stdout == with_point.stdout
    grouped = run("query m shop --given price=1.437")
    assert (
        grouped.stdout.split("\n\n")[0] in with_point.stdout
        and "is read as 1437," in grouped.stderr
    )


def test_a_model_with_no_notations_keeps_its_labels():
    table = spelled(sales(), price="${:.0f}".format)[:9]
    library.ChowLiuTree().fit(table).save("m")
    table.to_csv("t.csv", index=False)
    scored = rows("score m t.csv")
    np.testing.assert_allclose(scored["log_probability"], library.load("m").score_samples(table))


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_byte_order_mark_is_kept(mark):
    Path("t.csv").write_bytes(mark + "pet,n\ncafé,1\n,1\n".encode())
    run(f"fit t.csv {FIT}"), run("impute m t.csv -o out.csv")
    expected = mark + "pet,n\ncafé,1\ncafé,1\n".encode()
    assert Path("out.csv").read_bytes() == run("impute m t.csv").stdout_bytes == expected


def test_too_many_columns_are_refused_before_they_are_read(monkeypatch):
    monkeypatch.setattr("pgm_mixtrees._cli.width.MAX_INDICATORS", 3)
    Path("t.csv").write_text("a,b,c,d,same,y\n0,x,1.5,1,1,u\n1,y,2.5,2,1.0,v\n1,x,2.5,2,NA,v\n")
    assert "At least 5 columns" in refused(f"fit t.csv {FIT}")
    run(f"fit t.csv {FIT} --drop a --drop b"), run("fit t.csv -o m --target y --model naive-bayes")
    run("fit t.csv -o m --target y")  # the class may leave c in one bin


def test_a_row_of_units_is_named_as_part_of_the_header():
    Path("t.csv").write_text("pet,weight\n,kg\n" + "".join(f"cat,{i}.5\n" for i in range(9)))
    run(f"fit t.csv {FIT} {advice(refused(f'fit t.csv {FIT}'), '--header-rows')}")
    assert list(states()) == ["pet", "weight kg"]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
def test_a_placeholder_among_dates_is_named(name):
    days = pd.Series([*pd.date_range("2024-01-01", periods=40), *[pd.Timestamp("1970-01-01")] * 3])
    pd.DataFrame({"day": days.dt.strftime("%d/%m/%Y"), "x": "a"}).to_csv("t.csv", index=False)
    stored = pd.DataFrame({"day": days, "x": "a"})
    stored.to_parquet("t.parquet"), stored.to_excel("t.xlsx", index=False)
    flags = advice(run(f"fit {name} {FIT}").stderr, "--na")
    assert re.search(
        r"(?m)^day +.*dates.* 3 +2024-01-01 to", run(f"fit {name} {FIT} {flags}").stdout
    )
