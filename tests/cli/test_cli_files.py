"""Files as people save them, through the command line."""

import gzip
import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from cli_support import patients, refused, rows, run

from pgm_mixtrees import load

TABLE = patients(60)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, name="t.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def fitted(name, flags=""):
    run(f"fit {name} -o m --model tree {flags}")
    return load("m")


def test_every_spelling_gives_the_model_of_the_clean_file():
    Path("t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    TABLE.to_excel("t.xlsx", index=False)
    TABLE.to_parquet("t.parquet")
    texts = [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,,,\n", 3),
        "Clinic list\n" + CLEAN,
    ]
    names = [
        "t.csv.gz",
        "t.xlsx",
        "t.parquet",
        *(write(x, f"{i}.csv") for i, x in enumerate(texts)),
    ]
    clean = fitted(write(CLEAN))
    for name in names:
        model = fitted(name)
        assert model.state_names_ == clean.state_names_, name
        assert model.score(TABLE) == pytest.approx(clean.score(TABLE)), name


def test_another_encoding_is_named_and_never_guessed():
    write("a,b\ncafé,x\nthé,y\n", encoding="cp1252")
    assert "--encoding" in refused("fit t.csv -o m")
    assert fitted("t.csv", "--encoding cp1252").state_names_["a"] == ["café", "thé"]


def test_missing_cells_are_counted():
    write("a,b\n" + "".join(f"{x},u\n" for x in ["", "?", "NA", "N/A", "NaN", "null", "-", "x"]))
    assert re.search(r"a +2 labels +6 ", run("fit t.csv -o m --model tree").stdout)
    assert re.search(r"a +6 labels +2 ", run("fit t.csv -o m --model tree --na -").stdout)


def test_a_model_remembers_what_cells_mean():
    write("a,b\n1.5,Yes\n-999,YES\n2.5,no\n")
    fitted("t.csv", "--na -999 --ignore-case")
    found = rows("score m t.csv --na other")
    assert found["missing_cells"].tolist() == [0, 1, 0] and found["unseen_labels"].isna().all()
    assert run("query m a --given b=YES").stdout == run("query m a --given b=yes").stdout


@pytest.mark.parametrize("command", ["predict", "score", "impute"])
def test_cells_are_written_back_as_typed(command):
    lines = ["a;b;c;extra", "None;007;1,50;3.0", "none ;7;2,5;1e3", "TRUE;7;0,25;N/A"]
    fitted(write("\n".join(lines)), "--drop extra")
    found = run(f"{command} m t.csv").stdout.splitlines()
    assert [";".join(line.split(";")[:4]) for line in found] == lines
    assert load("m").state_names_["b"] == ["007", "7"]


def test_filled_cells_are_spelled_like_their_neighbours():
    fitted(write("n;x;s\n3;1,5;a\n;;a\n3;1,5;?\n;;\n"))
    result = run("impute m t.csv")
    assert result.stdout == "n;x;s\n" + "3;1,5;a\n" * 4
    assert "missing in 1 row, first in line 5" in result.stderr


def test_names_may_differ_in_case_where_that_leaves_no_doubt():
    fitted(write("a,b\nx,u\n"))
    write("B,A\n,x\n", "new.csv")
    assert run("impute m new.csv").stdout == "B,A\nu,x\n"
    fitted(write("ab,Ab\nx,u\n"))
    write("AB,c\nx,u\n", "new.csv")
    assert "lacks the column(s) 'ab', 'Ab'" in refused("impute m new.csv")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "xlsx", "parquet"])
def test_from_any_format_to_any(suffix):
    gaps = TABLE.astype({"visits": "Int64"})
    gaps.loc[:3, "visits"], gaps.loc[4:6, "fever"] = None, None
    gaps.to_parquet("t.parquet")
    gaps.to_excel("t.xlsx", index=False)
    expected = fitted(write(gaps.to_csv(index=False))).impute(gaps)
    readers = {"xlsx": pd.read_excel, "parquet": pd.read_parquet, "tsv": pd.read_table}
    for source in "t.csv", "t.xlsx", "t.parquet":
        run(f"impute m {source} -o out.{suffix}")
        found = readers.get(suffix, pd.read_csv)(f"out.{suffix}")
        assert found["visits"].dtype.kind == "i"
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_parquet_keeps_its_types_when_filled():
    values = [date(2024, 1, 31), Decimal("1.5"), True, pd.Timestamp("2024-01-31 09:00"), "x"]
    whole = pd.DataFrame([values] * 2, columns=list("abcde"))
    whole.to_parquet("whole.parquet")
    pd.DataFrame([values, [None] * 4 + ["x"]], columns=list("abcde")).to_parquet("t.parquet")
    fitted("t.parquet")
    run("impute m t.parquet -o out.parquet")
    found, expected = (pq.read_table(f"{name}.parquet").to_pylist() for name in ("out", "whole"))
    assert found == expected


def test_codes_that_differ_in_case():
    write("a,b\naa,u\nAa,u\nAA,v\n")
    assert re.search("'a'.*--ignore-case", run("fit t.csv -o m --model tree").stderr)
    assert len(load("m").state_names_["a"]) == 3
    write("a,b\naa,U\n", "new.csv")
    assert "--ignore-case" in run("score m new.csv").stderr
    assert fitted("t.csv", "--ignore-case").state_names_["a"] == ["aa"]


def test_a_model_matches_the_labels_of_another_file():
    fitted(write("n,code,doors,flag\n3,007,2,TRUE\n7,012,4,FALSE\n,007,5more,TRUE\n"))
    expected = rows("score m t.csv")["log_probability"][:2].tolist()
    write("n,code,doors,flag\n3.0,7,2.0,true\n007,12,4,False\n", "new.csv")
    pd.DataFrame(
        {"n": [3.0, 7], "code": [7, 12], "doors": [2, 4], "flag": [True, False]}
    ).to_parquet("new.parquet")
    for name in "new.csv", "new.parquet":
        assert rows(f"score m {name}")["log_probability"].tolist() == pytest.approx(expected)
        assert "'7' is taken for the model's label '007'" in run(f"score m {name}").stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,b\n34,u\nabc,u\n51,v\n27,v\n", "'age'.*line 3.*--na.*--text"),
        ("a,b,a\n1,2,3\n", "2 columns named 'a'"),
        ("a,b\n1,2\n1,2,3\n4,5\n", "line 3 has 3 cells"),
        ("a;b\n1.234;x\n", "'a'.*--decimal"),
        ("a,b\n", "no rows"),
    ],
)
def test_a_faulty_file(text, message):
    assert re.search(message, refused(f"fit {write(text)} -o m"))


def test_only_the_columns_in_use_are_judged():
    write("age,b\n34,u\nabc,u\n51,v\n27,v\n")
    fitted("t.csv", "--drop age")
    assert len(rows("score m t.csv")) == 4
    write("age,c\n1,2\n", "new.csv")
    assert "lacks the column(s) 'b'" in refused("score m new.csv")


def test_labels_stay_text():
    labels = ["=1+1", "<b>x</b>", "$5_$", "-", "-1"]
    fitted(write("a,b\n" + "".join(f"{label},u\n" for label in labels)))
    result = run("impute m t.csv")
    assert result.stdout.split()[1:] == [f"{x},u" for x in ["'=1+1", *labels[1:]]]
    assert "--raw" in result.stderr
    assert run("impute m t.csv --raw").stdout == Path("t.csv").read_text()
    # What was written is read back as the same labels.
    assert rows(f"score m {write(result.stdout, 'again.csv')}")["unseen_labels"].isna().all()
    run("impute m t.csv -o out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(x, "s") for x in labels]
    assert all(label in run("query m a").stdout for label in labels)
    run("report m -o m.html")
    assert "<b>x</b>" not in Path("m.html").read_text("utf-8")


def test_a_terminal_is_not_sent_control_characters():
    write('"a\x1b]0;x\x07",b\n\x1b[2J,u\n"two\nlines\u202e",v\n')
    said = run("fit t.csv -o m --target b").output + run("show m").output + run("query m").output
    said += refused("query m --given b=\x1b") + refused("query m nose")
    assert r"\x1b[2J" in said and r"two\nlines" in said
    assert not re.search("[\x07\x1b\u202e]", said)
