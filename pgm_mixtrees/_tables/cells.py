"""From cells as they were typed to columns of numbers and labels.

`column_types` settles one type per column from any number of chunks, and `convert` applies those
types to one chunk. Both look at a column's distinct values, not at its rows.
"""

from __future__ import annotations

import datetime as dt
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

MISSING = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")

# What a fitted model holds in a column: `float` (any number), `str` (any text), or its labels.
Known = type[float] | type[str] | Iterable[Hashable]

_MARKS = (".", ",")
_SPACES = " \u00a0\u2009\u202f\u2019"
_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}([{other}{_SPACES}])\d{{3}}(?:\1\d{{3}})*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, other in (_MARKS, _MARKS[::-1])
}
_PLAIN = {mark: re.compile(rf"-?(?:0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?") for mark in _MARKS}
_CODE = re.compile(r"[-+]?0\d")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PADDING = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")
_NUMBERS = (int, float, Decimal, np.integer, np.floating)
# With more distinct numbers than this, the estimators take a column for a measurement.
_FEW = 20
# Bounds the memory spent on a streamed column; a model takes far fewer labels anyway.
_MOST_TRACKED = 10_000


@dataclass(frozen=True)
class Conventions:
    """How the cells of a file are spelled."""

    decimal: str | None = None
    na: Collection[str] = MISSING
    ignore_case: bool = False
    # The file's separator, if it has one. It hints at the decimal mark.
    sep: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *_MARKS):
            raise ValueError(f"--decimal must be '.' or ',', not {self.decimal!r}.")

    def text(self, value: Any) -> str:
        """The label that a cell spells."""
        text = tidy(spell(value))
        return text.lower() if self.ignore_case else text

    def is_missing(self, value: Any) -> bool:
        """Whether a cell is empty or holds a marker of a missing value."""
        if isinstance(value, str) and tidy(value) in self._markers:
            return True
        # -999 is also typed -999.0, and a workbook holds it as a number.
        if self._marker_numbers and not _CODE.match(tidy(spell(value))):
            return number(value, self.decimal or ".") in self._marker_numbers
        return isinstance(value, float) and math.isinf(value) and spell(value) in self._markers

    @cached_property
    def _markers(self) -> set[str]:
        return {"", *(tidy(spell(marker)) for marker in self.na)}

    @cached_property
    def _marker_numbers(self) -> set[float | None]:
        return {number(marker, self.decimal or ".") for marker in self.na} - {None}


@dataclass(frozen=True)
class ColumnType:
    """What the cells of a column become. "stored" is a type that the file itself declares."""

    kind: Literal["whole", "fraction", "text", "labels", "stored"]
    decimal: str = "."
    labels: tuple[Hashable, ...] = ()


def tidy(text: str) -> str:
    """Text without padding, and with each accent in one spelling."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", _PADDING.sub("", text))


def spell(value: Any, decimal: str = ".") -> str:
    """A value as a person would type it into a cell. A missing one is empty."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, (bool, np.bool_)):
        return "TRUE" if value else "FALSE"
    if isinstance(value, _NUMBERS):
        return str(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def number(value: Any, decimal: str) -> int | float | None:
    """The number in a cell, or None. Whole numbers are ints."""
    if isinstance(value, str):
        if plain := _PLAIN[decimal].fullmatch(value):
            return _whole(float(value.replace(",", "."))) if plain[1] else int(value)
        text = tidy(value)
        match = _NUMBER[decimal].fullmatch(text)
        if not match:
            return None
        text = text.replace(match[1] or " ", "").replace(decimal, ".").replace("\u2212", "-")
        result = float(text)
        if not math.isfinite(result):
            return None
        return int(Decimal(text)) if text.lstrip("+-").isdigit() else _whole(result)
    if isinstance(value, float):
        return _whole(float(value))
    if not _is_number(value):
        return None
    # Through its digits, so that a float32 0.1 is the 0.1 of other files.
    return int(value) if isinstance(value, (int, np.integer)) else _whole(float(str(value)))


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def _whole(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """The code of each cell (-1 where it is missing), and the value of each code."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        # True equals 1, and would share its code.
        cells = [spell(cell) if isinstance(cell, (bool, np.bool_)) else cell for cell in column]
        column = pd.Series(cells, dtype=object)
    codes, values = pd.factorize(column)
    return codes, list(values.to_numpy()) if values.dtype.kind == "f" else values.tolist()


@dataclass
class _Survey:
    """What has been seen of a column. Examples are kept as (place, text), for messages."""

    stored: bool = False
    number_cells: int = 0
    word_cells: int = 0
    numbers: set[float] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    # Keys: "word"; "code" (007); "." or ",", the only decimal mark with which a cell is a number;
    # "point" (1.234) or "comma" (1,234), which are different numbers with each mark.
    examples: dict[str, tuple[str, str]] = field(default_factory=dict)
    fractions: set[str] = field(default_factory=set)

    def add(self, column: pd.Series, conventions: Conventions) -> None:
        self.stored |= column.dtype.kind in "bmM" or column.dtype == "category"
        codes, values = distinct(column)
        counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:].tolist()
        for code, value in enumerate(values):
            if conventions.is_missing(value):
                continue
            if len(self.numbers) > _FEW and self._is_more_of_the_same(value):
                self.number_cells += counts[code]
                continue
            for kind in self._count(value, counts[code]):
                if kind not in self.examples:
                    row = column.index[np.argmax(codes == code)]
                    self.examples[kind] = f"{column.index.name or 'row'} {row}", tidy(spell(value))

    def _is_more_of_the_same(self, value: Any) -> bool:
        """A quick test for most cells of a long numeric column, which tell nothing new."""
        if not isinstance(value, str):
            return isinstance(value, float) and len(self.fractions) == 2
        mark = "," if "," in value else "."
        plain = _PLAIN[mark].fullmatch(value)
        return bool(plain and (not plain[1] or (mark in self.examples and mark in self.fractions)))

    def _count(self, value: Any, cells: int) -> list[str]:
        text = tidy(spell(value))
        point = number(value, ".")
        comma = number(value, ",") if "." in text or "," in text else point
        found = comma if point is None else point
        if found is None:
            self.word_cells += cells
            if len(self.words) < _MOST_TRACKED:
                self.words.add(text)
            return ["word"]
        self.number_cells += cells
        if len(self.numbers) <= _FEW:
            self.numbers.add(found)
        kinds = []
        if _CODE.match(text) or (isinstance(found, int) and abs(found) >= 2**63):
            kinds.append("code")
        if point != comma:
            doubtful = "comma" if "," in text else "point"
            kinds.append("." if comma is None else "," if point is None else doubtful)
        for mark, reading in ((".", point), (",", comma)):
            if isinstance(reading, float):
                self.fractions.add(mark)
        return kinds

    @property
    def marks(self) -> set[str]:
        return self.examples.keys() & set(_MARKS)

    @property
    def is_numeric(self) -> bool:
        """Whether the column is meant to hold numbers, so that any word in it is a slip."""
        if self.stored or "code" in self.examples or not self.numbers:
            return False
        if not self.words:
            return True
        # A short scale such as 1, 2, 3, "more" is a set of labels.
        n = len(self.numbers)
        if self.word_cells == 1:
            scale = n < 3 or (n < 5 and self.numbers <= set(range(11)))
            return not scale or self.number_cells >= _FEW
        measured = n > _FEW or (n >= 5 and 2 * n > self.number_cells)
        words_are_rare = self.number_cells >= (1 if self.fractions else 9) * self.word_cells
        return measured and (len(self.words) <= 2 or words_are_rare)


def _surveys(chunks: Iterable[pd.DataFrame], conventions: Conventions) -> dict[Hashable, _Survey]:
    surveys: dict[Hashable, _Survey] = {}
    for chunk in chunks:
        for name, column in chunk.items():
            surveys.setdefault(name, _Survey()).add(column, conventions)
    return surveys


def decimal_mark(chunk: pd.DataFrame, conventions: Conventions) -> str:
    """The mark with which to write new numbers among these cells."""
    if conventions.decimal or conventions.sep in (None, ","):
        return conventions.decimal or "."
    surveys = _surveys([chunk], conventions).values()
    marks = {mark for survey in surveys if survey.is_numeric for mark in survey.marks}
    return "," if marks == {","} else "."


def column_types(
    chunks: Iterable[pd.DataFrame],
    conventions: Conventions,
    known: Mapping[Hashable, Known] | None = None,
) -> dict[Hashable, ColumnType]:
    """Settle one type for each column of a table that comes in chunks.

    Messages place a cell by its chunk's index, such as `line 7` for an index named "line".
    Columns in `known` take the type given there. Those that no chunk has are passed over.
    """
    known = known or {}
    labels = {name: tuple(held) for name, held in known.items() if not isinstance(held, type)}
    surveys = _surveys(chunks, conventions)

    def holds_numbers(name: Hashable) -> bool:
        held = known.get(name)
        if held is None:
            return surveys[name].is_numeric
        return held is float or any(map(_is_number, labels.get(name, ())))

    numeric = {name for name in surveys if holds_numbers(name)}
    table_marks = {mark for name in numeric for mark in surveys[name].marks}
    types = {}
    for name, survey in surveys.items():
        decimal = _decimal(name, survey, table_marks, conventions) if name in numeric else "."
        if name in labels:
            types[name] = ColumnType("labels", decimal, labels[name])
        elif name in numeric:
            _refuse_words(name, survey, fitted=name in known)
            whole = name not in known and decimal not in survey.fractions
            types[name] = ColumnType("whole" if whole else "fraction", decimal)
        else:
            _warn_of_twins(name, survey.words, conventions)
            types[name] = ColumnType("stored" if survey.stored and name not in known else "text")
    return types


def _decimal(name: Hashable, survey: _Survey, table: set[str], conventions: Conventions) -> str:
    """The decimal mark of a numeric column: as given, as its cells show, or as the others do."""

    def cell(kind: str) -> str:
        place, text = survey.examples[kind]
        return f"{text!r} ({place})"

    given, own = conventions.decimal, survey.marks
    way_out = f"or keep the column as labels with --text {name!r}."
    if len(own) == 2:
        raise ValueError(
            f"Column {name!r} has two decimal marks: {cell('.')} and {cell(',')}. "
            f"Correct the cells to one --decimal mark, {way_out}"
        )
    if given and own - {given}:
        raise ValueError(
            f"Column {name!r} holds {cell(*own)}, which is no number with --decimal {given!r}. "
            f"Correct it, {way_out}"
        )
    if given:
        return given
    if conventions.sep == ",":
        # Between commas, "1,2" is as likely two ticked boxes as a fraction.
        own, table = own - {","}, table - {","}
    if own:
        return min(own)
    doubt = next((kind for kind in (",", "comma", "point") if kind in survey.examples), None)
    if doubt is None:
        return "."
    if doubt != "," and len(table) == 1:
        return min(table)
    # 1.234 is a fraction unless something suggests decimal commas.
    if doubt == "point" and conventions.sep != ";" and not table:
        return "."
    raise ValueError(
        f"Column {name!r} holds {cell(doubt)}, which can be read in two ways. "
        f"Give the decimal mark with --decimal ',' or --decimal '.', {way_out}"
    )


def _refuse_words(name: Hashable, survey: _Survey, *, fitted: bool) -> None:
    if not survey.words:
        return
    place, word = survey.examples["word"]
    others = f" ({survey.word_cells} such cells in all)" if survey.word_cells > 1 else ""
    as_text = "" if fitted else f" To keep the column as labels, use --text {name!r}."
    raise ValueError(
        f"Column {name!r} holds numbers, but {place} has {word!r}{others}. "
        f"Correct it, or mark it as missing with --na {word!r}, which replaces the usual markers."
        f"{as_text}"
    )


def _warn_of_twins(name: Hashable, words: Iterable[str], conventions: Conventions) -> None:
    """Point out labels that are probably one label typed in two ways."""
    seen: dict[str, str] = {}
    for word in sorted(set(map(conventions.text, words))):
        key = " ".join(unicodedata.normalize("NFKC", word).lower().split()).removesuffix(".")
        other = seen.setdefault(key, word)
        if other == word:
            continue
        how, remedy = "in case", "--ignore-case makes them one"
        if other.lower() != word.lower():
            how, remedy = "slightly", "correct the file if they mean the same"
        warnings.warn(
            f"Column {name!r} has labels that differ only {how}, such as {other!r} and {word!r}. "
            f"They are kept apart; {remedy}.",
            stacklevel=5,
        )
        return


def convert(
    chunk: pd.DataFrame, types: Mapping[Hashable, ColumnType], conventions: Conventions
) -> pd.DataFrame:
    """Type the cells of one chunk. Numbers and text get the same dtype in every chunk."""
    columns = {name: _column(column, types[name], conventions) for name, column in chunk.items()}
    return pd.DataFrame(columns, index=chunk.index)


def type_value(name: Hashable, text: str, known: Known, conventions: Conventions) -> Any:
    """One typed value, as the label or number that it stands for. None if it is missing."""
    chunk = pd.DataFrame({name: [text]}, index=pd.Index(["value"], name="the given"))
    typed = convert(chunk, column_types([chunk], conventions, {name: known}), conventions)
    (value,) = typed[name].tolist()
    return None if pd.isna(value) else value


def _column(column: pd.Series, column_type: ColumnType, conventions: Conventions) -> Any:
    def text(value: Any) -> str | None:
        return None if conventions.is_missing(value) else conventions.text(value)

    def numeric(value: Any) -> float | None:
        return None if conventions.is_missing(value) else number(value, column_type.decimal)

    if column_type.kind == "stored":
        if column.dtype != "category":
            return column.array
        levels = [text(x) if isinstance(x, str) else x for x in column.cat.categories]
        codes, merged = pd.factorize(pd.Series(levels))
        codes = np.append(codes, -1)[column.cat.codes]
        return pd.Categorical.from_codes(codes, merged, ordered=column.cat.ordered)

    readers: dict[str, tuple[Callable[[Any], Any], Any]] = {
        "whole": (numeric, "Int64"),
        "fraction": (numeric, "float64"),
        "text": (text, pd.Series([""]).dtype),
        "labels": (_label_reader(column_type, conventions), object),
    }
    read, dtype = readers[column_type.kind]
    codes, values = distinct(column)
    # The code -1 takes the None at the end.
    return pd.Series([*map(read, values), None], dtype=dtype).take(codes).set_axis(column.index)


def _label_reader(column_type: ColumnType, conventions: Conventions) -> Callable[[Any], Any]:
    """A function from a cell to the model's label for it, or to its own value if there is none."""
    labels, decimal = column_type.labels, column_type.decimal
    exact = {tidy(label): label for label in labels if isinstance(label, str)}
    exact.update({label: label for label in labels if isinstance(label, str)})
    folded = {conventions.text(label): label for label in exact.values()}
    by_meaning: dict[Hashable, list[Hashable]] = {}
    for label in labels:
        by_meaning.setdefault(_meaning(label, "."), []).append(label)
    numeric = any(map(_is_number, labels))

    def read(value: Any) -> Any:
        typed, text = tidy(spell(value)), conventions.text(value)
        # A model that was fitted with NA as a label keeps it as one.
        if typed in exact:
            return exact[typed]
        if conventions.is_missing(value):
            return None
        # The writer puts a quote before a label that looks like a formula.
        for spelling in (text, re.sub(r"^'(?=[-+=@])", "", text)):
            if spelling in folded:
                return folded[spelling]
        kind, meaning = _meaning(value, decimal)
        matches = by_meaning.get((kind, meaning), [])
        if kind == "number" and isinstance(value, str):
            # Typed as text, 007 is the number 7 but not the label "7".
            matches = [label for label in matches if not isinstance(label, str)]
        if len(matches) == 1:
            return matches[0]
        return meaning if kind == "number" and numeric else text

    return read


def _meaning(value: Any, decimal: str) -> tuple[str, Hashable]:
    """What is the same in every file's spelling of a number, a truth value or a date."""
    found = number(value, decimal)
    if found is not None:
        return "number", found
    text = tidy(spell(value))
    if text.lower() in ("true", "false"):
        return "truth", text.lower()
    if _ISO_DATE.match(text):
        moment = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if not pd.isna(moment):
            return "date", moment
    return "text", text
