"""How one cell is spelled: as text, as a number, or as missing."""

import datetime as dt
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ..._data.grids import EXACT_IN_FLOAT
from ..._wording import InputError

# Text, or the number, truth value or date that a workbook or a Parquet file stores.
Cell = object
Key = TypeVar("Key")
Value = TypeVar("Value")

_INFINITIES = {"inf": math.inf, "-inf": -math.inf, "Inf": math.inf, "-Inf": -math.inf}

MARKS = (".", ",")
_SPACES = " \u00a0\u2009\u202f\u2019"
_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}([{other}{_SPACES}])\d{{3}}(?:\1\d{{3}})*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, other in (MARKS, MARKS[::-1])
}
PLAIN_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
PLAIN = {mark: re.compile(rf"{PLAIN_WHOLE}([{mark}][0-9]+)?") for mark in MARKS}
CODE = re.compile(r"[-+]?0\d")
_PADDING = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")
_NUMBERS = (int, float, Decimal, np.integer, np.floating)
# How text starts that a spreadsheet would run. In CSV, a quote in front keeps it text.
FORMULA = re.compile(r"\s*(?:[=@]|[-+]\s*\S)")
_MASK = bytes.maketrans(b"0123456789", b"1" * 10)
MOST_STRAYS = 5  # that are named in a message
EXACT_IN_INT64 = 2**63  # it holds every whole number below this


class Ambiguous(InputError):
    """A column can be read in two ways. The message is left open, so a caller can add a remedy."""


class Example(NamedTuple):
    """A cell to show in a message."""

    place: str
    text: str

    def __str__(self) -> str:
        return f"{self.text!r} ({self.place})"


class Texts(NamedTuple):
    """The different cells of a column, as text. A missing one is empty and counts no rows."""

    texts: list[str]
    counts: np.ndarray
    patterns: dict[str, list[int]]  # see `by_pattern`
    example: Callable[[int], Example]

    def examples(self, positions: np.ndarray, most: int = MOST_STRAYS) -> tuple[Example, ...]:
        """The first of the cells at these positions that are not missing."""
        return tuple(map(self.example, positions[self.counts[positions] > 0][:most].tolist()))


def by_pattern(texts: Iterable[str]) -> dict[str, list[int]]:
    """The positions of texts, under their pattern: the text with 1 for every digit.

    A column of dates or amounts has only a few patterns, so each is examined just once.
    """
    positions = defaultdict(list)
    for position, text in enumerate(texts):
        positions[text.encode(errors="replace").translate(_MASK)].append(position)
    return {pattern.decode(): where for pattern, where in positions.items()}


def first_of(earlier: dict[Key, Value], later: dict[Key, Value]) -> dict[Key, Value]:
    """The entries of both, in order, with the earlier value of a key that they share."""
    return earlier | later | earlier


def tidy(text: str) -> str:
    """Text without padding or the quote before a formula, and with each accent in one spelling."""
    text = text.replace("_x000D_", "\r")  # Excel's escape, which other programs pass on
    text = text.strip() if text.isascii() else unicodedata.normalize("NFC", _PADDING.sub("", text))
    return text[1:].lstrip() if text[:1] == "'" and FORMULA.match(text, 1) else text


def spell(value: Cell, decimal: str = ".") -> str:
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
    if isinstance(value, dt.timedelta):
        hours, rest = divmod(abs(value), dt.timedelta(hours=1))
        clock = (dt.datetime.min + dt.timedelta(0, rest.seconds, rest.microseconds)).time()
        return f"{'-' * (value.days < 0)}{hours:02}{str(clock)[2:]}"
    return str(value)


def number(value: Cell, decimal: str) -> int | float | None:
    """The number in a cell, or None. Whole numbers are ints."""
    if isinstance(value, str):
        if plain := PLAIN[decimal].fullmatch(value):
            return _whole(float(value.replace(",", "."))) if plain[1] else int(value)
        text = tidy(value)
        match = _NUMBER[decimal].fullmatch(text)
        if not match:
            return _INFINITIES.get(text)
        text = text.replace(match[1] or " ", "").replace(decimal, ".").replace("\u2212", "-")
        result = float(text)
        if not math.isfinite(result):
            return None
        return int(Decimal(text)) if text.lstrip("+-").isdigit() else _whole(result)
    if isinstance(value, float):
        return _whole(float(value))
    if not isinstance(value, _NUMBERS) or isinstance(value, bool):
        return None
    # Through its digits, so that a float32 0.1 is the 0.1 of other files.
    return int(value) if isinstance(value, (int, np.integer)) else _whole(float(str(value)))


def spells_number(value: Cell) -> bool:
    """Whether a cell is a number with one decimal mark or the other."""
    return any(number(value, mark) is not None for mark in MARKS)


def _whole(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) < EXACT_IN_FLOAT else value
