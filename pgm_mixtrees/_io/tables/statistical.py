"""The files of SPSS, Stata and SAS, which declare the type and labels of each column."""

import codecs
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._data.grids import EXACT_IN_FLOAT
from ..._data.kinds import MAX_WHOLE_NUMBERS
from ..._wording import InputError, Option, listed, warn
from . import epochs
from .cells import RawTable
from .distinct import widened
from .formats import declared_cells
from .spelling import spell, tidy
from .weka import ARFF, arff_frame

# For each suffix, pyreadstat's function and the package's formats of dates.
_READERS = {
    ".sav": ("read_sav", epochs.SPSS),
    ".zsav": ("read_sav", epochs.SPSS),
    ".por": ("read_por", epochs.SPSS),
    ".dta": ("read_dta", epochs.STATA),
    ".sas7bdat": ("read_sas7bdat", epochs.SAS),
    ".xpt": ("read_xport", epochs.SAS),
}
STATISTICAL = (*_READERS, ARFF)
_Code = Any  # a number or a text, as in its column
# With this many values that one row holds, a column is no list of codes, whatever it is declared.
_MANY_SINGLES = 10


def statistical_cells(path: Path, encoding: str | None, keep_empty: bool) -> RawTable:
    read = arff_frame if path.suffix.lower() == ARFF else _frame
    return declared_cells(path, read(path, encoding), keep_empty)


def _frame(path: Path, encoding: str | None) -> pd.DataFrame:
    function, formats = _READERS[path.suffix.lower()]
    frame, about, missing = _read(path, function, encoding)
    columns = {}
    for name, column in frame.items():
        stored = about.readstat_variable_types[name]
        is_text = stored == "string"
        if count := not is_text and epochs.count_of(formats, about.original_variable_types[name]):
            columns[name] = _times(path, column, count)
            continue
        if stored == "float":
            column = column.where(column % 1 == 0, widened(column.to_numpy(np.float32)))
        elif not is_text and column.dtype == object:  # whole numbers with gaps
            column = column.astype(float).astype("Int64")
        labels = {
            code: label
            for code, label in about.variable_value_labels.get(name, {}).items()
            # Stata's missing values .a to .z come as letters.
            if isinstance(code, str) == is_text
            and not any(span["lo"] <= code <= span["hi"] for span in missing.get(name, ()))
        }
        columns[name] = _with_labels(column, labels, about.variable_measure[name] == "nominal")
    return pd.DataFrame(columns)


def _read(path: Path, function: str, encoding: str | None) -> tuple[pd.DataFrame, Any, Any]:
    """The values, pyreadstat's record of the file, and each column's ranges of missing codes."""
    import pyreadstat

    read = getattr(pyreadstat, function)
    options: dict[str, Any] = {"disable_datetime_conversion": True}
    if encoding and function == "read_por":
        raise InputError(f"{path} has its own character set. Leave out ", Option("encoding"), ".")
    try:
        if encoding:
            options["encoding"] = codecs.lookup(encoding).name  # iconv knows fewer aliases
        frame, about = read(path, **options)
        if function != "read_sav":
            return frame, about, {}
        # Only so does it tell which codes it has turned into gaps.
        declared = read(path, metadataonly=True, user_missing=True, **options)[1]
        return frame, about, declared.missing_ranges
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        UnicodeError,
        LookupError,
    ) as error:
        raise InputError(
            f"{path} is not a readable {path.suffix} file ({error}). Save it again, or as .csv. "
            "If its text is the cause, name its ",
            Option("encoding"),
            ", such as cp1252.",
        ) from error


def _times(path: Path, column: pd.Series, count: epochs.Ticks) -> pd.Series:
    numbers = column.to_numpy(float)
    times = pd.Series(epochs.counted_times(numbers, count))
    is_lost = times.isna() & column.notna()
    if not is_lost.any():
        return times
    if count.kind != "duration" and 2 * is_lost.sum() < column.count():
        # As stray cells among dates, they are refused with the usual ways out.
        return times.astype(object).mask(is_lost, column.map(spell))
    row = is_lost.idxmax()
    raise ValueError(
        f"{path}: column {column.name!r} is declared as dates or times, but {spell(numbers[row])} "
        f"in row {row + 1} lies outside the years 1 to 9999. Correct it, or the column's format."
    )


def _are_codes(column: pd.Series) -> bool:
    """Whether a column holds whole numbers that recur. SPSS calls any text nominal, too."""
    if column.dtype.kind not in "iuf":
        return False
    counts = column.value_counts()
    values = counts.index.to_numpy(float)
    are_whole = (values == values.round()).all() and (abs(values) < EXACT_IN_FLOAT).all()
    return bool(are_whole) and len(counts) > 0 and (counts == 1).sum() < _MANY_SINGLES


def _with_labels(column: pd.Series, labels: Mapping[_Code, str], is_nominal: bool) -> pd.Series:
    """The column as categories, unless it is a measurement with a few labelled codes."""
    are_codes = is_nominal and _are_codes(column)
    if not labels:
        if not are_codes:
            return column
        return column.astype(pd.CategoricalDtype(np.unique(column.dropna()).astype(np.int64)))
    values = set(column.dropna().unique().tolist()) - {""}
    if len(values - labels.keys()) > MAX_WHOLE_NUMBERS and not are_codes:
        if used := sorted(values & labels.keys()):
            warn(
                f"Column {column.name!r} keeps its values, since few have a label: "
                f"{listed(f'{spell(code)} = {labels[code]}' for code in used)}. "
                "If those mean missing, name them with ",
                Option("na"),
                ".",
            )
        return column
    codes = sorted(values | labels.keys())
    names = [tidy(labels.get(code, "")) or spell(code) for code in codes]
    # Scales often label only their ends and middle, and give all points between them one filler.
    uses = Counter(names)
    names = [f"{name} ({spell(c)})" if uses[name] > 1 else name for c, name in zip(codes, names)]
    positions = pd.Index(codes).get_indexer(column)
    return pd.Series(pd.Categorical.from_codes(positions, names, ordered=not is_nominal))
