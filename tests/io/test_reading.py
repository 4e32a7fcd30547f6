import csv
import datetime as dt
import gzip
import io
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgm_mixtrees._io.tables.cells import RawTable, type_value
from pgm_mixtrees._io.tables.column_types import settle
from pgm_mixtrees._io.tables.contents import contents_of, merged
from pgm_mixtrees._io.tables.conventions import Conventions
from pgm_mixtrees._io.tables.converting import convert
from pgm_mixtrees._io.tables.distinct import columns_of
from pgm_mixtrees._io.tables.reading import read_cells, read_table
from pgm_mixtrees._io.tables.spelling import number

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = "pet,age,weight\ncat,3,4.5\ndog,,12.25\nsmall café,11,0.5\n"
ROWS = [["pet", "age", "weight"], ["cat", 3, 4.5], ["dog", None, 12.25], ["small café", 11, 0.5]]
EXPECTED = pd.DataFrame(
    {
        "pet": ["cat", "dog", "small café"],
        "age": pd.array([3, None, 11], dtype="Int64"),
        "weight": [4.5, 12.25, 0.5],
    }
)


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return write


def values(column):
    return [None if pd.isna(value) else value for value in column.tolist()]


def one_column(cells, sep=";"):
    return f"id{sep}x\n" + "".join(f'r{i}{sep}"{cell}"\n' for i, cell in enumerate(cells))


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "double spacing": CLEAN.replace("\n", "\r\r\n"),
    "byte order mark": "\ufeff" + CLEAN,
    "spaces": CLEAN.replace(",", " , ").replace("cat", ' "cat"').replace("dog", "dog\u00a0"),
    "empty rows": "\n" + CLEAN.replace("dog", ",,\n\n  \ndog") + ",,\n\n",
    "title": "Pets\n" + CLEAN,
    "padded title": "Pets,,\n,,\n" + CLEAN,
    "title with a comma": "Pets, 2024\n\n" + CLEAN,
    "notes": "Pets\nExported,2024-01-31\nBy,the clinic\n\n" + CLEAN,
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": CLEAN.replace("5\n", "5,\n"),
    "separate accent": CLEAN.replace("é", "e\u0301"),
    "other spellings of numbers": CLEAN.replace("3,", "3.0,").replace("0.5", "5e-1"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_spellings_of_one_table(file, content):
    pd.testing.assert_frame_equal(read_table(file(content)), EXPECTED)


def test_formats_of_one_table(file, workbook, tmp_path):
    EXPECTED.astype({"age": float}).set_index("pet").to_parquet(tmp_path / "table.parquet")
    offset = [
        ["Pets"],
        [],
        *([None, *row] for row in ROWS[:2]),
        [],
        *([None, *r] for r in ROWS[2:]),
    ]
    for path in (
        file(gzip.compress(CLEAN.encode()), "TABLE.CSV.GZ"),
        file(CLEAN.replace(",", "\t"), "table.tsv"),
        workbook(notes=[["Read me"], ["Weights are in kg"]], pets=offset),
        tmp_path / "table.parquet",
    ):
        pd.testing.assert_frame_equal(read_table(path), EXPECTED)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_asked_for(file, encoding):
    path = file(CLEAN.encode(encoding))
    with pytest.raises(ValueError, match="\\bencoding\\b"):
        read_table(path)
    pd.testing.assert_frame_equal(read_table(path, encoding=encoding), EXPECTED)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b, a\n1,2,3\n", {}, "2 columns named 'a'"),
        ("a,b\n1,2\n1,2,3\n4,5\n", {}, "line 3 has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", {}, "line 2 has 3 cells"),
        ("a,b,c\nx,1,2\nSmith, J,5,\ny,1,2\n", {}, "line 3 has 4 cells"),
        ('a,b\n"x\ny",2\n3\n', {}, "line 4 has 1 cell"),
        ('a,b\nx,"2\ny,3\n', {}, "line 2: a quote"),
        ('a,b\nx,1\ny,"3', {}, "line 3: a quote"),
        ('a,b\n"x,1\ny,2\n"z,3\n', {}, "line 2: a quote"),
        ("a,,c\n1,2,3\n", {}, "column 2 has no name"),
        ("height, cm;weight, kg\n1,5;2,5\n", {}, "\\bsep\\b"),
        ("x\n1,5\n2,5\n3,5\n", {}, "\\bsep\\b"),
        ("name\nAnn\nSmith, J\nBob\n", {}, "line 3 has 2 cells"),
        ("Pets, 2024\n" + CLEAN, {}, "\\bskip\\b"),
        (CLEAN, {"skip": 9}, "skip=9"),
        (CLEAN, {"skip": -1}, "\\bskip\\b"),
        (CLEAN, {"sep": ",,"}, "\\bsep\\b"),
        (CLEAN, {"decimal": ";"}, "\\bdecimal\\b"),
        (CLEAN, {"decimal": ","}, "'weight'.*'4.5'.*line 2"),
        (CLEAN, {"encoding": "klingon"}, "\\bencoding\\b"),
        (CLEAN, {"sheet": "pets"}, "\\bsheet\\b"),
        (CLEAN, {"text": ["Age"]}, "'Age'.*'age'"),
    ],
)
def test_malformed_or_ambiguous(file, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_table(file(content), **options)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx", "t.parquet", "t.xls"])
def test_content_that_does_not_fit_the_suffix(file, name):
    with pytest.raises(ValueError, match=name):
        read_table(file(CLEAN, name))


def test_options_settle_the_layout(file):
    pd.testing.assert_frame_equal(read_table(file("Pets, 2024\n" + CLEAN), skip=1), EXPECTED)
    assert values(read_table(file("x\n1,5\n2,5\n"), sep=";")["x"]) == [1.5, 2.5]
    assert values(read_table(file("x\na, b\nc, d\n", "t.tsv"))["x"]) == ["a, b", "c, d"]
    assert list(read_table(file(",a\n0,x\n1,y\n"))) == ["Unnamed: 0", "a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1.5,x\n2.5,x\n", "line 1 looks like data"),
        ("a,b\nx,y\na,b\nu,v\n", "line 3 repeats the header"),
        ("a,b\nx,1\ny,2\nTotal,4\n", "line 4 looks like a row of totals"),
        ("a\nred\nred.\n", "'red' and 'red.'"),
    ],
)
def test_doubtful_rows_are_kept_with_a_warning(file, content, message):
    with pytest.warns(UserWarning, match=message):
        assert len(read_table(file(content))) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["", "?", "NA", "N/A", "NaN", "null", "3"], {}, [None] * 6 + [3]),
        (["NA", "-", "", "x"], {"na": "-"}, ["NA", None, None, "x"]),
        (["-999", "-999.0", "2"], {"na": ["-999"]}, [None, None, 2]),
        (["None", "TRUE", "007", "7"], {}, ["None", "TRUE", "007", "7"]),
        (["007", "7"], {}, ["007", "7"]),
        (["TRUE", "FALSE"], {}, ["TRUE", "FALSE"]),
        (["1.10", "1.1"], {"text": "x"}, ["1.10", "1.1"]),
        (["2", "3", "4", "5more"], {}, ["2", "3", "4", "5more"]),
        (["9007199254740993", ""], {}, [9007199254740993, None]),
        (["9" * 20, "1"], {}, ["9" * 20, "1"]),
        (["Yes", "YES", "no"], {"ignore_case": True}, ["yes", "yes", "no"]),
        (["1.234,5", "2.000", "\u22121\u00a0000"], {}, [1234.5, 2000.0, -1000.0]),
        (["1,234.5", "2,000"], {}, [1234.5, 2000.0]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["1,000", "café"], {}, ["1,000", "café"]),
    ],
)
def test_column_types(file, cells, options, expected):
    found = values(read_table(file(one_column(cells)), **options)["x"])
    assert [(type(value), value) for value in found] == [(type(x), x) for x in expected]


@pytest.mark.parametrize(
    ("cells", "sep"),
    [(["1,234"], ";"), (["1.234"], ";"), (["1,5"], ","), (["1,234"], ","), (["1.5", "2,5"], ";")],
)
def test_doubtful_decimal_mark(file, cells, sep):
    with pytest.raises(ValueError, match="'x'.*line 2.*decimal="):
        read_table(file(one_column(cells, sep)))


def test_decimal_mark_from_the_rest_of_the_file(file):
    assert read_table(file("a;b\n1.234;0,5\n"))["a"].tolist() == [1234]
    assert read_table(file("a,b\n1.234,x\n"))["a"].tolist() == [1.234]


@pytest.mark.parametrize(
    "cells",
    [
        ["34", "abc", "51", "27"],
        ["1.5", "abc", "2.5", "3.5"],
        ["0", "abc", *"01" * 20],
        ["18", *["abc"] * 30, *range(19, 60)],
    ],
)
def test_stray_word_among_numbers(file, cells):
    path = file(one_column(cells))
    with pytest.raises(ValueError, match="'x'.*line 3.*'abc'.*na=.*text="):
        read_table(path)
    assert read_table(path, na="abc")["x"].isna().sum() == cells.count("abc")
    assert read_table(path, text="x")["x"].tolist() == [str(cell) for cell in cells]


def test_codes_that_differ_in_case_stay_apart(file):
    with pytest.warns(UserWarning, match="'x'.*ignore_case=True") as caught:
        assert read_table(file(one_column(["Aa", "aa", "AA"])))["x"].nunique() == 3
    assert [warning.filename for warning in caught] == [__file__]


def test_workbook_cells(workbook):
    rows = [["mixed", "day", 2024], [True, dt.datetime(2024, 1, 31), "3"], [1, None, 4]]
    table = read_table(workbook(data=rows))
    assert {name: values(table[name]) for name in table} == {
        "mixed": ["TRUE", "1"],
        "day": [pd.Timestamp("2024-01-31"), None],
        "2024": [3, 4],
    }


def test_a_formula_gives_its_saved_result(workbook, tmp_path):
    # openpyxl saves no results, so put one in as a spreadsheet program would.
    source, saved = workbook(data=[["a", "b"], [1, "=A2+1"]]), tmp_path / "saved.xlsx"
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", old.read(name)))
    assert read_table(saved).to_dict("list") == {"a": [1], "b": [2]}


def test_workbook_faults(workbook):
    path = workbook(first=[["a", "b"], [1, "=A2+1"]], pets=ROWS)
    pd.testing.assert_frame_equal(read_table(path, sheet="pets"), EXPECTED)
    for sheet, message in [(None, "\\bsheet\\b"), ("x", "'pets'"), ("first", "B2 has no saved")]:
        with pytest.raises(ValueError, match=message):
            read_table(path, sheet=sheet)
    # A remark beside a row must not make that row the header.
    with pytest.raises(ValueError, match="row 4 has 3 cells"):
        read_table(workbook(data=[["a", "b"], ["p", "q"], [], ["r", "s", "hm"], ["t", "u"]]))


def test_parquet_keeps_declared_types(tmp_path):
    frame = pd.DataFrame(
        {
            "zip": ["10115", "?"],
            "flag": [True, None],
            "level": pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], ordered=True),
            "day": pd.to_datetime(["2024-01-31", None]),
            "single": np.float32([0.1, 2]),
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert values(table["zip"]) == ["10115", None]
    assert values(table["flag"]) == [True, None]
    assert values(table["single"]) == [0.1, 2.0]
    pd.testing.assert_frame_equal(table[["level", "day"]], frame[["level", "day"]])
    pd.DataFrame({"nested": [[1], [2]]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="'nested'"):
        read_table(tmp_path / "t.parquet")


def test_cells_stay_as_typed(file):
    path = file("Title\na;b\n007;1,50\n;\n\nTRUE;?\n")
    cells = read_cells(path, keep_empty=True)
    assert cells.frame.to_numpy().tolist() == [["007", "1,50"], ["", ""], ["TRUE", "?"]]
    assert (cells.frame.index.tolist(), cells.sep, cells.title_lines) == ([3, 4, 6], ";", 1)
    assert cells.decimal(Conventions()) == ","
    assert read_cells(file("a\nx\n\ny\n\n"), keep_empty=True).frame["a"].tolist() == ["x", "", "y"]


@pytest.mark.parametrize(
    ("typed", "known", "expected"),
    [
        ("7", ["7", "007", "x"], "7"),
        ("3.0", ["3", "5more"], "3"),
        ("07", ["7", "007"], "07"),
        ("7", str, "7"),
        ("007", [7, 8], 7),
        (" 3.0", [3, 4], 3),
        ("9", [3, 4], 9),
        ("5more", [3, 4], "5more"),
        ("007", float, 7.0),
        ("1,5", float, 1.5),
        ("TRUE", [False, True], True),
        ("1", [False, True], "1"),
        ("2024-01-31", [pd.Timestamp("2024-01-31")], pd.Timestamp("2024-01-31")),
        ("2024-01-31T00:00", [dt.date(2024, 1, 31)], dt.date(2024, 1, 31)),
        ("?", ["a"], None),
        ("NA", ["NA", "DE"], "NA"),
        ("'=1+1", ["=1+1"], "=1+1"),
        ("YES", ["Yes"], "Yes"),
        ("AA", ["Aa"], "AA"),
    ],
)
def test_typed_value_against_a_model(typed, known, expected):
    found = type_value("x", typed, known, Conventions())
    assert (type(found), found) == (type(expected), expected)


def test_stored_cells_against_a_model(workbook):
    cells = read_cells(workbook(data=[["a", "b", "c", "d"], [7, True, 1.5, "YES"]]))
    known = {"a": ["007", "7"], "b": ["True"], "c": ["1.50", "x"], "d": ["Yes"], "absent": float}
    with pytest.warns(UserWarning, match="'1.5' is taken for the model's label '1.50'"):
        typed = cells.read(Conventions(ignore_case=True), known).frame
    assert typed.to_numpy().tolist() == [["7", "True", "1.50", "Yes"]]
    with pytest.raises(ValueError, match="'d'.*row 2.*'YES'"):
        cells.read(Conventions(), {"d": float})


def test_a_code_that_lost_its_zeros_matches_unless_the_file_has_both(file):
    known = {"a": ["007", "012"]}
    with pytest.warns(UserWarning, match="'a', '7' is taken for the model's label '007'"):
        typed = read_cells(file("a\n7\n12\n9\n")).read(Conventions(), known).frame
    assert typed["a"].tolist() == ["007", "012", "9"]
    typed = read_cells(file("a\n7\n007\n")).read(Conventions(), known).frame
    assert typed["a"].tolist() == ["7", "007"]


def test_columns_that_a_model_does_not_use_are_not_judged(file):
    cells = read_cells(file("a,b\n1.5,7\n2.5,7\n3.5,7\noops,7\n"))
    typed = cells.only(["b"]).read(Conventions(), {"b": ["7", "x"]}).frame
    assert typed.to_dict("list") == {"b": ["7"] * 4}


@given(st.lists(st.sampled_from(["1", "2", "2.5", "007", "", "?"]), min_size=2), st.data())
def test_chunks_get_the_types_of_the_whole(cells, data):
    frame, conventions = pd.DataFrame({"x": cells}, dtype=object), Conventions()
    cut = data.draw(st.integers(0, len(cells)))
    chunks = [frame[:cut], frame[cut:]]
    whole = RawTable(frame).read(conventions, {}).frame
    contents = merged(contents_of(columns_of(chunk), conventions) for chunk in chunks)
    types = settle(contents, conventions, {})
    for chunk in chunks:
        typed = convert(columns_of(chunk), chunk.index, types, conventions)
        pd.testing.assert_frame_equal(typed, whole.loc[chunk.index])


@pytest.mark.parametrize(("last", "expected"), [("0.5", 0.5), ("007", "007"), ("2,5", 2.5)])
def test_the_last_cell_of_a_long_column_counts(file, last, expected):
    assert read_table(file(one_column([*range(50), last])))["x"].iloc[-1] == expected


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers())
def test_numbers_read_back_exactly(value):
    assert number(repr(value), ".") == number(repr(value).replace(".", ","), ",") == value


@given(
    st.lists(st.lists(st.text('ab,;\t"\n 1', max_size=4), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t"),
)
def test_quoted_cells_come_back(tmp_path, rows, sep):
    rows = [["r", *row] for row in rows]
    stream = io.StringIO()
    csv.writer(stream, delimiter=sep, quoting=csv.QUOTE_ALL).writerows([["x", "y", "z"], *rows])
    (tmp_path / "t.csv").write_bytes(stream.getvalue().encode())
    assert read_cells(tmp_path / "t.csv").frame.to_numpy().tolist() == rows


def test_public_tables_agree_with_pandas(data_folder):
    paths = sorted((data_folder / "tables").glob("*.csv.gz"))
    assert paths
    for path in paths:
        table, expected = read_table(path), pd.read_csv(path, keep_default_na=False, na_values="")
        assert list(table) == list(expected)
        for name in table:
            assert values(table[name]) == values(expected[name]), (path.name, name)


ODD_CELLS = ["-0.0", "1e3", "-999", "-999.0", "?", " 4", "2.50", "12.345", "9007199254740993"]


@given(st.sampled_from([1, 8]), st.lists(st.sampled_from(ODD_CELLS), max_size=4))
def test_long_columns_read_as_python_reads_each_cell(divisor, odd):
    cells = [f"{i / divisor:g}" for i in range(-200, 300)] + odd
    frame, conventions = pd.DataFrame({"x": cells}, dtype=object), Conventions(na=("?", "-999"))
    found = RawTable(frame).read(conventions, {}).frame["x"]
    missing = [cell in ("?", "-999", "-999.0") for cell in cells]
    assert found.isna().tolist() == missing
    read = float if found.dtype == "float64" else Decimal
    assert found.dropna().tolist() == [read(c) for c, gap in zip(cells, missing) if not gap]


def test_long_parquet_columns_keep_their_digits_and_markers(tmp_path):
    tenths = np.arange(1000) / 10
    frame = pd.DataFrame({"a": tenths.astype("f4"), "b": tenths, "c": np.arange(1000) + 2**60})
    frame.to_parquet(tmp_path / "t.parquet")
    found = read_table(tmp_path / "t.parquet", na="99.9")
    assert found["a"].dropna().tolist() == found["b"].dropna().tolist() == tenths[:-1].tolist()
    assert found["c"].tolist() == frame["c"].tolist()
