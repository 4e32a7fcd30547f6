"""What a column of a file holds. The contents of its chunks add up to those of the whole."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..._data.kinds import MAX_WHOLE_NUMBERS
from .amounts import AmountsSeen, parts_of_amount
from .conventions import Conventions
from .dates import DatesSeen, shape_of
from .distinct import BULK, Distinct, plain_numbers
from .spelling import (
    CODE,
    EXACT_IN_INT64,
    MARKS,
    Cell,
    Example,
    Texts,
    by_pattern,
    number,
    spell,
    tidy,
)
from .times import TimesSeen, is_time
from .versions import dotted_cells

# Bounds the memory spent on a streamed column; a model takes far fewer labels anyway.
_MOST_TRACKED = 10_000
# A word among numbers is a label of a scale, as in 1, 2, 3, "more", unless there are this many
# different numbers; or the second figure, if they go beyond the usual points of a scale.
_MEASURED, _MEASURED_OFF_SCALE, _SCALE = 5, 3, frozenset(range(11))
# Words among a measurement are entry errors if they are this few, or as rare as one in ten cells.
_FEW_WORDS, _NUMBERS_TO_A_WORD = 2, 9
_DIGIT = re.compile(r"\d")
# What no number holds. The letters left out are those of 1e5, Inf and _x000D_.
_NOT_IN_NUMBERS = re.compile(r"[^\W\d_eEinfIxD]|[:/%$€£]|\d-")
# If none of a column's first words looks like a date, a time or an amount, it holds labels.
_TELLING_WORDS = 1000


class Trait(Enum):
    """What a cell may tell about its column."""

    WORD = auto()
    DIGITLESS = auto()  # a word that can be no date or amount
    ZERO = auto()
    NONZERO = auto()
    CODE = auto()  # 007
    POINT = auto()  # a number only with a decimal point: 1.5
    COMMA = auto()  # a number only with a decimal comma: 1,5
    OPEN_POINT = auto()  # another number with each decimal mark: 1.234
    OPEN_COMMA = auto()  # 1,234


SHOWS_MARK = {".": Trait.POINT, ",": Trait.COMMA}


class _ParsedCell(NamedTuple):
    text: str
    number: float | None
    traits: tuple[Trait, ...]
    fractions: tuple[str, ...] = ()  # the decimal marks with which it is no whole number


@lru_cache(maxsize=1024, typed=True)  # the columns of a wide table hold much the same cells
def _parse(cell: Cell) -> _ParsedCell:
    text, point = tidy(spell(cell)), number(cell, ".")
    comma = number(cell, ",") if "." in text or "," in text else point
    found = comma if point is None else point
    if found is None:
        digitless = () if _DIGIT.search(text) else (Trait.DIGITLESS,)
        return _ParsedCell(text, None, (Trait.WORD, *digitless))
    traits = [Trait.NONZERO if found else Trait.ZERO]
    if CODE.match(text) or (isinstance(found, int) and abs(found) >= EXACT_IN_INT64):
        traits.append(Trait.CODE)
    if comma is None or point is None:
        traits.append(Trait.POINT if comma is None else Trait.COMMA)
    elif point != comma:
        traits.append(Trait.OPEN_COMMA if "," in text else Trait.OPEN_POINT)
    fractions = [mark for mark, value in zip(MARKS, (point, comma)) if isinstance(value, float)]
    return _ParsedCell(text, found, tuple(traits), tuple(fractions))


def _is_word(cell: Cell, conventions: Conventions) -> bool:
    """A quick test for plain text. Most words pass it, and nothing else."""
    is_text = isinstance(cell, str) and _NOT_IN_NUMBERS.search(cell)
    return bool(is_text) and not conventions.is_missing(cell)


def _may_have_notation(words: Iterable[str]) -> bool:
    patterns = by_pattern(filter(_DIGIT.search, islice(words, _TELLING_WORDS)))
    return any(shape_of(text) or is_time(text) or parts_of_amount(text) for text in patterns)


def _tracked(counts: Counter[str]) -> Counter[str]:
    return Counter(dict(islice(counts.items(), _MOST_TRACKED)))


@dataclass
class Contents:
    stored: bool = False  # whether the file declares a type that is neither number nor text
    is_declared: bool = False  # whether it declares text or categories
    number_cells: int = 0
    word_cells: int = 0
    numbers: set[float] = field(default_factory=set)  # no more than tell that there are many
    words: Counter[str] = field(default_factory=Counter)  # the cells that hold each
    examples: dict[Trait, Example] = field(default_factory=dict)  # the first cell with each
    fractions: set[str] = field(default_factory=set)  # the marks with which some cell is one
    markers: Counter[str] = field(default_factory=Counter)  # of missing values
    dotted: Counter[str] = field(default_factory=Counter)  # numbers that may be versions
    # Only of a column that may be converted. `bare` is what it holds with the units taken off.
    dates: DatesSeen = DatesSeen()
    times: TimesSeen = TimesSeen()
    amounts: AmountsSeen = AmountsSeen()
    bare: Contents | None = None

    @classmethod
    def of(cls, column: Distinct, conventions: Conventions) -> Contents:
        holds_stored_times = column.array.dtype.kind in "mM" and conventions.has_usual_markers
        if holds_stored_times and column.cells[BULK:]:  # all are alike, so the first few tell
            codes = np.minimum(column.codes, BULK - 1)
            column = column._replace(cells=column.cells[:BULK], codes=codes)
        contents = cls._as_typed(column, conventions)
        if Trait.POINT in contents.examples:
            contents.dotted = dotted_cells(column)
        may_convert = conventions.converts(column.name) or column.name in conventions.notations
        if may_convert and _may_have_notation(contents.words):
            contents._find_notations(column, conventions)
        return contents

    @classmethod
    def _as_typed(cls, column: Distinct, conventions: Conventions) -> Contents:
        dtype, counts, rows = column.array.dtype, column.counts(), column.first_rows()
        contents = cls(stored=dtype.kind in "bmM" or str(dtype) == "category")

        def add(code: int) -> None:
            parsed = _parse(column.cells[code])
            if conventions.is_missing(column.cells[code]):
                contents.markers[parsed.text] += int(counts[code])
                return
            contents._count(parsed, int(counts[code]))
            for trait in parsed.traits:
                if trait not in contents.examples:
                    contents.examples[trait] = column.example(rows[code])

        for code in range(min(len(column.cells), BULK)):
            add(code)
        if later := column.cells[BULK:]:
            same = contents._more_of_the_same(later, conventions)
            contents.number_cells += int(counts[BULK:][same].sum())
            others = BULK + np.flatnonzero(~same)
            for code, n_cells in zip(others.tolist(), counts[others].tolist()):
                is_full = len(contents.words) >= _MOST_TRACKED
                if is_full and _is_word(column.cells[code], conventions):
                    contents.word_cells += n_cells
                else:
                    add(code)
        return contents

    def _count(self, parsed: _ParsedCell, n_cells: int) -> None:
        if parsed.number is None:
            self.word_cells += n_cells
            if len(self.words) < _MOST_TRACKED:
                self.words[parsed.text] += n_cells
            return
        self.number_cells += n_cells
        self.fractions.update(parsed.fractions)
        if len(self.numbers) <= MAX_WHOLE_NUMBERS:
            self.numbers.add(parsed.number)

    def _more_of_the_same(self, cells: list[Cell], conventions: Conventions) -> np.ndarray:
        """Mark the cells that need no closer look, such as most in a long numeric column."""
        if len(self.numbers) <= MAX_WHOLE_NUMBERS:
            return np.zeros(len(cells), bool)
        if not isinstance(cells[0], str):
            found = plain_numbers(cells, ".", conventions)
            return ~np.isnan(found) if self.fractions == set(MARKS) else found == np.round(found)
        # Until a fraction has shown its mark, only whole numbers are the same.
        mark = max(self.fractions & self.marks, default="")
        return ~np.isnan(plain_numbers(cells, mark, conventions))

    def _find_notations(self, column: Distinct, conventions: Conventions) -> None:
        cells, rows = column.texts(conventions), column.first_rows()
        counts = column.counts() * np.fromiter(map(bool, cells), bool)
        texts = Texts(cells, counts, by_pattern(cells), lambda code: column.example(rows[code]))
        is_duration = any(isinstance(cell, dt.timedelta) for cell in column.cells[:BULK])
        self.dates = DatesSeen.of(texts)
        self.times = TimesSeen.of(texts, is_duration)
        self.amounts = AmountsSeen.of(texts)
        if self.amounts.shapes:
            self.bare = self._as_typed(column.without_units(), conventions)

    def __add__(self, later: Contents) -> Contents:
        # A type is declared only if every chunk that has values declares it.
        filled = [chunk for chunk in (self, later) if chunk.n_values] or [self, later]
        return Contents(
            all(chunk.stored for chunk in filled),
            self.is_declared or later.is_declared,
            self.number_cells + later.number_cells,
            self.word_cells + later.word_cells,
            self.numbers if len(self.numbers) > MAX_WHOLE_NUMBERS else self.numbers | later.numbers,
            _tracked(self.words + later.words),
            later.examples | self.examples,
            self.fractions | later.fractions,
            self.markers + later.markers,
            _tracked(self.dotted + later.dotted),
            self.dates + later.dates,
            self.times + later.times,
            self.amounts + later.amounts,
            (self.bare or self) + (later.bare or later) if self.bare or later.bare else None,
        )

    @property
    def n_values(self) -> int:
        return self.number_cells + self.word_cells

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell shows."""
        return {mark for mark, trait in SHOWS_MARK.items() if trait in self.examples}

    @property
    def is_numeric(self) -> bool:
        """Whether the column is meant to hold numbers, so that a word in it is an error."""
        if self.stored or Trait.CODE in self.examples or not self.numbers:
            return False
        if not self.words:
            return True
        n = sum(map(math.isfinite, self.numbers))  # among words, "inf" may be short for infant
        if not n:
            return False
        if self.word_cells == 1:
            is_scale = n < (_MEASURED if self.numbers <= _SCALE else _MEASURED_OFF_SCALE)
            return not is_scale or self.number_cells >= MAX_WHOLE_NUMBERS
        mostly_distinct = n >= _MEASURED and 2 * n > self.number_cells
        is_measured = len(self.numbers) > MAX_WHOLE_NUMBERS or mostly_distinct
        numbers_to_a_word = 1 if self.fractions else _NUMBERS_TO_A_WORD
        words_are_rare = self.number_cells >= numbers_to_a_word * self.word_cells
        return is_measured and (len(self.words) <= _FEW_WORDS or words_are_rare)

    @property
    def holds_dates(self) -> bool:
        """Whether most cells are dates."""
        return 2 * self.dates.cells > self.n_values

    @property
    def holds_times(self) -> bool:
        """Whether most cells are times of day or durations."""
        return 2 * self.times.cells > self.n_values

    @property
    def holds_amounts(self) -> bool:
        """Whether numbers have units or brackets. (1), (2) and (3) alone are labels."""
        if self.bare is None or not self.bare.is_numeric:
            return False
        is_measured = bool(self.number_cells or self.bare.fractions)
        return bool(self.amounts.units) or (self.amounts.has_brackets and is_measured)


TableContents = dict[Hashable, Contents]


def contents_of(
    columns: Iterable[Distinct], conventions: Conventions, declared: Container[Hashable] = ()
) -> TableContents:
    """`declared` names the columns that the file itself declares to be text or categories."""
    table = {column.name: Contents.of(column, conventions) for column in columns}
    for name, contents in table.items():
        contents.is_declared = name in declared
    return table


def merged(parts: Iterable[TableContents]) -> TableContents:
    """The contents of a table from those of its chunks, in order."""
    whole: TableContents = {}
    for part in parts:
        whole |= {name: whole.get(name, Contents()) + more for name, more in part.items()}
    return whole
