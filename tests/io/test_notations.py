"""Amounts, percentages and dates: read in every spelling, and written back in the same."""

import csv
import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgm_mixtrees import read_table
from pgm_mixtrees._io.tables.cells import RawTable
from pgm_mixtrees._io.tables.column_types import settle
from pgm_mixtrees._io.tables.contents import contents_of, merged
from pgm_mixtrees._io.tables.conventions import Conventions
from pgm_mixtrees._io.tables.distinct import columns_of
from pgm_mixtrees._io.tables.profiles import ColumnProfile

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def write(path, columns, sep=","):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=sep).writerows([columns, *zip(*columns.values())])
    return path


@pytest.fixture
def column(tmp_path):
    def read(*cells, sep=",", **options):
        path = write(tmp_path / "t.csv", {"id": range(len(cells)), "x": cells}, sep)
        found = read_table(path, skip=0, **options)["x"]
        return [None if pd.isna(value) else value for value in found]

    return read


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize(
    "cells, numbers",
    [
        (["US$1,037.50", "US$5", ""], [1037.5, 5, None]),
        (["R$ 12,50", "R$ 1.037,00"], [12.5, 1037]),
        (["USD 5", "USD 1,200"], [5, 1200]),
        (["(12.50)", "1,037.50"], [-12.5, 1037.5]),
        (["($3.00)", "-$4.00", "$-5.00", "0"], [-3, -4, -5, 0]),
        (["12%", "0.5 %", "-3%", "NA"], [12, 0.5, -3, None]),
        (["1 234,5 €", "7 €"], [1234.5, 7]),
        (["CHF 1’234.50"], [1234.5]),
    ],
)
def test_amounts(column, cells, numbers, sep):
    assert column(*cells, sep=sep) == numbers


@pytest.mark.parametrize(
    "cells",
    [["(1)", "(2)"], ["ABC 123", "ABC 124"], ["$5-$10", "$10-$20"], ["1.2.10", "1.3.10"], ["007"]],
)
def test_what_only_looks_like_an_amount_or_a_date_stays_text(column, cells):
    assert column(*cells) == cells


def test_converting_can_be_turned_off(column):
    for cells in ["$5", "$6"], ["12%"], ["31/01/2024"], ["2024-01-31"], ["(12.50)"], ["12:30"]:
        assert column(*cells, convert=False) == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["31/01/2024", "01/02/2024"],
        ["1/31/2024", "2/1/2024"],
        ["31.01.2024", "01.02.2024"],
        ["31 Jan 2024", "1 Feb 2024"],
        ["January 31, 2024", "February 1, 2024"],
        ["31-JAN-2024", "01-FEB-2024"],
        ["2024-01-31", "2024-02-01T00:00:00"],
    ],
)
def test_dates(column, cells):
    assert column(*cells, "") == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01"), None]


def test_times_and_zones(column):
    assert column("1/31/2024 1:05 PM") == [pd.Timestamp("2024-01-31 13:05")]
    zoned = column("2024-01-31T13:05:00+01:00", "2024-01-31T12:05:00Z")
    assert zoned == [pd.Timestamp("2024-01-31 12:05", tz="UTC")] * 2


def test_days_up_to_the_twelfth_need_an_order(column):
    cells = "01/02/2024", "12/03/2024"
    with pytest.raises(ValueError, match="'01/02/2024'.*day_first=True or day_first=False"):
        column(*cells)
    assert [day.month for day in column(*cells, day_first=True)] == [2, 3]
    assert [day.month for day in column(*cells, day_first=False)] == [1, 12]


@pytest.mark.parametrize(
    "cells, message",
    [
        (["$5", "€6"], r"'€6' \(line 3\), but also '\$5'"),
        (["12%", "0.5", "14%"], r"'0.5' \(line 3\) has no %"),
        (["€1.234", "€2.345"], "two ways.*decimal"),
        (["31/01/2024", "01/31/2024"], "day first in '31/01/2024'.*month first in '01/31/2024'"),
        (["31/01/2024", "31/02/2024", "01/03/2024"], "line 3 has '31/02/2024'"),
        (["2024-01-31", "soon", "2024-02-01"], "line 3 has 'soon'.*na='soon'"),
        (["2024-01-31", "0", "2024-02-01"], "line 3 has '0'.*na='0'"),
        (["24-01-31", "24-02-15"], "two ways"),
        (["2024-01-31 10:00Z", "2024-01-31 10:00"], "time zone"),
    ],
)
def test_an_ambiguous_column_is_refused_and_can_be_kept_as_text(column, cells, message):
    with pytest.raises(ValueError, match=f"{message}.*text='x'"):
        column(*cells)
    assert column(*cells, text="x") == cells


def european(text):
    return text.translate(str.maketrans(".,", ",."))


AMOUNTS = [
    lambda x: f"{'-' * (x < 0)}US${abs(x):,.2f}",
    lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}",
    lambda x: f"USD {x:.2f}",
    lambda x: european(f"R$ {x:,.2f}"),
    lambda x: european(f"{x:,.2f} €").replace(".", "\u00a0"),
    lambda x: f"{x:.2f}%",
    lambda x: european(f"{x:.2f} %"),
]
DATES = [
    *(f"{{0:{form}}}".format for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y-%m-%d")),
    *(f"{{0:{form}}}".format for form in ("%d %b %Y", "%d-%b-%Y", "%Y/%m/%d")),
    "{0.month}/{0.day}/{0.year}".format,
    "{0.day} {0:%B %Y}".format,
    "{0:%b} {0.day}, {0.year}".format,
]
TIMES = ["", " {0:%H:%M}", " {0:%H:%M:%S}", " {0:%I:%M %p}"]
MOMENTS = st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2200, 1, 1))
ROWS = st.lists(st.tuples(st.integers(-(10**9), 10**9), MOMENTS), max_size=12)
# These show the sign, the grouping, the order of day and month, and the padding.
TELLING = [(-123456, dt.datetime(2024, 1, 31, 13)), (5, dt.datetime(2024, 2, 3, 4, 5))]


def spelled(rows, amount, date, time):
    moments = [moment.replace(second=0, microsecond=0) for _, moment in rows]
    moments = [m if time else m.replace(hour=0, minute=0) for m in moments]
    numbers = [cents / 100 for cents, _ in rows]
    cells = {"sum": list(map(amount, numbers)), "day": [date(m) + time.format(m) for m in moments]}
    return numbers, moments, cells


@given(ROWS, *map(st.sampled_from, (AMOUNTS, DATES, TIMES, ",;\t|")))
def test_any_spelling_is_read_back(tmp_path_factory, rows, amount, date, time, sep):
    numbers, moments, cells = spelled([*rows, *TELLING], amount, date, time)
    path = write(tmp_path_factory.getbasetemp() / "any.csv", cells, sep)
    found = read_table(path, sep=sep)
    assert found["sum"].tolist() == numbers and found["day"].tolist() == moments


@given(ROWS, *map(st.sampled_from, (AMOUNTS, DATES, TIMES)), st.integers(0, 14))
def test_chunks_show_the_spelling_in_which_values_are_written(rows, amount, date, time, cut):
    numbers, moments, cells = spelled([*rows, *TELLING], amount, date, time)
    frame, conventions = pd.DataFrame(cells, dtype=object), Conventions(convert=True)
    chunks = (contents_of(columns_of(chunk), conventions) for chunk in (frame[:cut], frame[cut:]))
    types = settle(merged(chunks), conventions, {})
    assert types == RawTable(frame).read(conventions, {}).findings.types
    assert list(map(types["sum"].notation.write, numbers)) == cells["sum"]
    assert list(map(types["day"].notation.write, moments)) == cells["day"]


AGES = np.random.default_rng(0).integers(18, 91, 500).tolist()
SCALE = [1, 2, 3, 4, 5] * 40


@pytest.mark.parametrize(
    "values, codes",
    [
        *((AGES + [code] * 50, [code]) for code in (-99, -200, 9999, -1, 999.9, 500)),
        (AGES + [-9, -8, 998, 999] * 3, [-9, -8, 998, 999]),
        (SCALE + [9] * 5, [9]),
        (SCALE + [98, 99] * 5, [98, 99]),
        (SCALE + [-99] * 5, [-99]),
        (AGES, []),
        (AGES + [99] * 3, []),
        (AGES + [0] * 300, []),
        (list(range(-30, 31)) * 5, []),
        ([-2, -1, 0, 1, 2] * 40, []),
        ([-1, 0, 1] * 40, []),
        (list(range(10)) * 40, []),
        (np.random.default_rng(0).lognormal(5, 2, 3000).round().tolist(), []),
    ],
)
def test_codes_are_told_from_measurements_in_any_chunks(values, codes):
    whole, even, odd = (ColumnProfile.of(pd.array(v)) for v in (values, values[::2], values[1::2]))
    assert whole.suspected_codes() == codes
    assert even.joined(odd) == whole
