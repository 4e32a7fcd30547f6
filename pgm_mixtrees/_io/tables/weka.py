"""Weka's ARFF files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from .centuries import in_century, this_year
from .dates import moments_in
from .formats import text_lines

ARFF = ".arff"
_ATTRIBUTE = re.compile(
    r"""^([ \t]*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)(date|integer)\b(.*)""",
    re.IGNORECASE | re.MULTILINE,
)
# The letters of Java's SimpleDateFormat, as those of `strptime`.
_LETTERS = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"} | {
    java: f"%{python}" for java, python in zip("yMdDEHhmsSaZXz", "YmdjaHIMSfpzzZ")
}
_YEARS_AHEAD = 20  # up to which Java reads a year of two digits


def arff_frame(path: Path, encoding: str | None) -> pd.DataFrame:
    import arff

    text = "".join(text_lines(path, encoding)).removeprefix("\ufeff").replace("\r\n", "\n")
    date_formats = {}

    def redeclared(found: re.Match[str]) -> str:
        """Change declarations that the library misreads: it lacks dates, and truncates integers."""
        if found[3].lower() == "integer":
            return f"{found[1]}numeric"
        date_formats[_unquoted(found[2])] = _unquoted(found[4].strip()).replace("\\'", "'")
        return f"{found[1]}string"

    try:
        content = arff.loads(_ATTRIBUTE.sub(redeclared, text))
    except (arff.ArffException, ValueError) as error:
        raise ValueError(f"{path} is not a readable ARFF file. Correct this: {error}") from error
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    for name, kind in content["attributes"]:
        if isinstance(kind, list):
            frame[name] = pd.Categorical(frame[name], list(dict.fromkeys(filter(None, kind))))
        elif "y" in date_formats.get(name, ""):  # ISO dates and bare times are read from text
            frame[name] = _dates(path, frame[name], date_formats[name])
    return frame


def _unquoted(text: str) -> str:
    return text[1:-1] if text[:1] in ("'", '"') and text[0] == text[-1] else text


def _dates(path: Path, column: pd.Series, declared: str) -> pd.Series:
    def directive(found: re.Match[str]) -> str:
        return found[1] or _LETTERS.get(found[0]) or _LETTERS.get(found[2], found[0])

    form = re.sub(r"'([^']+)'|([A-Za-z])\2*", directive, declared)
    moments = moments_in(column.fillna("").tolist(), form)
    for row in np.flatnonzero(np.isnat(moments) & column.notna())[:1]:
        raise ValueError(
            f"{path}: column {column.name!r} is declared as dates like {declared!r}, but row "
            f"{row + 1} has {column[row]!r}. Correct it, or declare the column a string."
        )
    if "%y" in form:
        moments = in_century(moments, this_year() + _YEARS_AHEAD)
    return pd.Series(moments).dt.tz_localize("UTC" if "%z" in form.lower() else None)
