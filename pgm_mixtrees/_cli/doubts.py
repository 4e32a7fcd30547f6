"""Columns that a model can take, but hardly as the user means them."""

import re
from collections.abc import Collection, Hashable

import pandas as pd

from .._data.kinds import MAX_WHOLE_NUMBERS
from .._io.tables.cells import Findings
from .._io.tables.column_types import na_option
from .._io.tables.dates import DateFormat
from .._io.tables.profiles import ColumnProfile, Profiles
from .._io.tables.spelling import spell
from .._wording import counted, warn

_NUMBER = r"\d[\d.,\s]*"
_UNCONVERTED = {
    "amounts": re.compile(rf"[-+(]?[$€£¥₹]\s?-?{_NUMBER}\)?|[-+]?{_NUMBER}([%$€£¥₹]|\s\D{{1,4}})"),
    "dates": re.compile(r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3})\1\d{1,4}([ T].*)?"),
}
_NEARLY_ALL = 0.9
_MOST_NAMED = 5  # columns, in the warning of one code


def point_out_columns(
    frame: pd.DataFrame, findings: Findings, settled: Collection[str | None]
) -> None:
    """Warn of doubtful columns in a typed table, except those that a flag has `settled`."""
    for name, read in findings.types.items():
        contents = findings.contents[name]
        if name in settled or read.notation:
            continue
        if read.kind == "text":
            _point_out_unconverted(name, contents.words)
        if read.kind != "whole" or len(contents.numbers) <= MAX_WHOLE_NUMBERS:
            continue
        if name == "Unnamed: 0" or _counts_rows(frame[name]):
            warn(
                f"Column {name!r} looks like a row number, from which a model learns only how the "
                f"file is sorted. Leave it out with --drop {name!r}."
            )


def point_out_many_classes(name: str, profile: ColumnProfile | None) -> None:
    if profile and profile.is_measured:
        warn(
            f"Each of the many numbers in the --target {name!r} is a class of its own. If they "
            "measure something, use --model regressor. If they are codes, name it with "
            "--categorical."
        )


def _counts_rows(column: pd.Series) -> bool:
    steps = column.dropna().diff().iloc[1:]
    return len(steps) > 0 and bool((steps == 1).all())


def _point_out_unconverted(name: Hashable, labels: Collection[str]) -> None:
    if len(labels) <= MAX_WHOLE_NUMBERS:  # they make good labels, whatever they look like
        return
    for kind, pattern in _UNCONVERTED.items():
        found = list(filter(pattern.fullmatch, labels))
        if len(found) > _NEARLY_ALL * len(labels):
            warn(
                f"Column {name!r} holds {kind} such as {min(found)!r}, which are read as labels "
                "with no order. To have them used as numbers, write them as plain numbers. "
                "Otherwise name the column with --drop or --text."
            )


def point_out_lone_column(names: Collection[str]) -> None:
    if len(names) == 1 and re.search(r"\s", name := min(names)):
        warn(f"The table has only one column, {name!r}. If spaces part its cells, give --sep ' '.")


def point_out_codes(profiles: Profiles, findings: Findings) -> None:
    """Warn of values that may stand for "missing", in all columns at once."""
    places: dict[str, list[str]] = {}
    for name, profile in profiles.items():
        notation = findings.types[name].notation
        for code in profile.suspected_codes():
            text = notation.write(code) if isinstance(notation, DateFormat) else spell(code)
            cells = counted(profile.ends[code], "cell")
            places.setdefault(text, []).append(f"{cells} of {name!r}")
    if not places:
        return
    found = []
    for text, where in places.items():
        n_more = len(where[_MOST_NAMED:])
        more = f" and {counted(n_more, 'more column')}" if n_more else ""
        found.append(f"{text} in {', '.join(where[:_MOST_NAMED])}{more}")
    warn(
        f"Values far from all others may be codes: {'; '.join(found)}. If they mean missing, use ",
        na_option(places, findings.markers),
        ", which applies to every column.",
    )
