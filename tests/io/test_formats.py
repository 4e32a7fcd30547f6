"""The files of spreadsheets and statistics packages."""

import datetime as dt
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from pgm_mixtrees import read_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PETS = pd.DataFrame(
    {
        "pet": ["cat", "dog", "café"],
        "age": pd.array([3, None, 11], "Int64"),
        "weight": [4.5, 12.25, 0.5],
        "seen": pd.to_datetime(["2024-01-31", "2024-02-01", "2023-12-24"]).as_unit("us"),
    }
)


def values(column):
    return [None if pd.isna(value) else value for value in column]


def write_xls(path):
    sheet = (book := xlwt.Workbook()).add_sheet("pets")
    as_date = xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for i, row in enumerate([list(PETS), *PETS.to_numpy(object).tolist()]):
        for j, cell in enumerate(row):
            if not pd.isna(cell):
                sheet.write(i, j, cell, *[as_date] * isinstance(cell, dt.date))
    book.save(path)


def write_strict_xlsx(path):
    """ISO 29500 Strict has its own namespaces, and dates as text."""
    (book := openpyxl.Workbook(iso_dates=True)).active.append(list(PETS))
    for row in PETS.to_numpy(object).tolist():
        book.active.append(values(row))
    book.save(usual := path.with_stem("usual"))
    old, new = b"http://schemas.openxmlformats.org/%s/2006/", b"http://purl.oclc.org/ooxml/%s/"
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(path, "w") as strict:
        for name in source.namelist():
            content = source.read(name)
            for part in b"spreadsheetml", b"officeDocument":
                content = content.replace(old % part, new % part)
            strict.writestr(name, content)


WRITERS = {
    "old.xls": write_xls,
    "strict.xlsx": write_strict_xlsx,
    "open.ods": lambda path: PETS.to_excel(path, index=False, engine="odf"),
    "spss.sav": lambda path: pyreadstat.write_sav(PETS.astype({"age": float}), path),
    "stata.dta": lambda path: PETS.to_stata(path, write_index=False, version=118),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    found = read_table(tmp_path / name)
    pd.testing.assert_frame_equal(found.astype({"seen": "datetime64[us]"}), PETS)


@pytest.mark.parametrize(
    "suffix", ["xls", "ods", "xlsb", "sav", "dta", "sas7bdat", "xpt", "por", "arff"]
)
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"t.{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=f"t.{suffix} is not a readable"):
        read_table(tmp_path / f"t.{suffix}")


def test_spss_labels_are_ordered_and_declared_codes_are_gaps(tmp_path):
    frame = pd.DataFrame({"mood": [3, 1, 9, 1], "age": [30, -99, 41.5, 52]})
    labels = {"mood": {1: "low", 2: "fair", 3: "high", 9: "refused"}, "age": {-99: "unknown"}}
    missing = {"mood": [9], "age": [{"lo": -100, "hi": -1}]}
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges=missing)
    found = read_table(path)
    assert found["mood"].dtype == pd.CategoricalDtype(["low", "fair", "high"], ordered=True)
    assert values(found["mood"]) == ["high", "low", None, "low"]
    assert values(found["age"]) == [30, None, 41.5, 52]


def test_stata_labels_are_ordered_and_lettered_codes_are_gaps(tmp_path):
    frame, path = pd.DataFrame({"mood": [2, 1, "a"], "n": [1, 2, 3]}), tmp_path / "t.dta"
    labels = {"mood": {1: "low", 2: "high", "a": "refused"}}
    missing = {"mood": ["a"]}
    pyreadstat.write_dta(frame, path, variable_value_labels=labels, missing_user_values=missing)
    mood = read_table(path)["mood"]
    assert mood.dtype == pd.CategoricalDtype(["low", "high"], ordered=True)
    assert values(mood) == ["high", "low", None]


def test_a_measurement_with_a_labelled_code_keeps_its_numbers(tmp_path):
    frame, path = pd.DataFrame({"age": [*range(20, 60), 99]}), tmp_path / "t.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels={"age": {99: "refused"}})
    with pytest.warns(UserWarning, match="99 = refused.*na"):
        assert values(read_table(path, na="99")["age"]) == [*range(20, 60), None]


def test_arff(tmp_path):
    (path := tmp_path / "t.arff").write_text(
        "% a comment\n@RELATION pets\n@ATTRIBUTE 'the pet' {dog, 'big cat'}\n"
        '@attribute age INTEGER\n@attribute seen date "yyyy-MM-dd"\n@attribute code {1,2}\n'
        "@data\n'big cat',3.5,2024-01-31,2\n?,?,2024-02-01,1\n"
    )
    found = read_table(path)
    assert values(found["the pet"]) == ["big cat", None] and values(found["age"]) == [3.5, None]
    assert list(found["the pet"].cat.categories) == ["dog", "big cat"]
    assert values(found["seen"]) == PETS["seen"][:2].tolist() and found["code"].dtype == "category"


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_failed_formulas_are_gaps_and_excels_escape_is_undone(tmp_path, suffix):
    frame = pd.DataFrame({"x": [1.5, "#REF!", "#DIV/0!"], "y": ["yes", "yes_x000D_", "no"]})
    (frame.to_excel if suffix == "xlsx" else frame.to_csv)(tmp_path / f"t.{suffix}", index=False)
    found = read_table(tmp_path / f"t.{suffix}")
    assert values(found["x"]) == [1.5, None, None] and values(found["y"]) == ["yes", "yes", "no"]


@pytest.mark.parametrize("numbers", [[1.5, np.inf, -np.inf], [*range(50), np.inf], [np.inf, 1]])
def test_infinities_as_pandas_writes_them(tmp_path, numbers):
    pd.DataFrame({"x": numbers, "age": "inf", "who": "a"}).to_csv(tmp_path / "t.csv", index=False)
    assert read_table(tmp_path / "t.csv", skip=0)["x"].tolist() == numbers


def test_inf_among_words_is_a_word(tmp_path):
    (tmp_path / "t.csv").write_text("age\n" + "inf\n" * 30 + "adult\n")
    assert set(read_table(tmp_path / "t.csv")["age"]) == {"inf", "adult"}
