"""One type for each column of a file, settled from the contents of all its chunks."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NoReturn

from ..._data.units import is_number
from ..._wording import InputError, Option, warn
from .amounts import POINT_CURRENCIES, Amounts
from .contents import SHOWS_MARK, Contents, TableContents, Trait
from .conventions import NA_MARKERS, Conventions, Notation
from .dates import DateFormat, DatesSeen
from .labels import commonest_spellings, markers_as_labels, point_out_similar_labels
from .spelling import MARKS, MOST_STRAYS, Ambiguous, Example
from .times import Times, TimesSeen
from .versions import version_pair

# What a fitted model holds in a column: `float` (any number), `str` (any text), `pd.Timestamp`
# (any date), or its labels.
Known = type | Iterable[Hashable]


@dataclass(frozen=True)
class ColumnType:
    """What the cells of a column become. "stored" is a type that the file itself declares."""

    kind: Literal["whole", "fraction", "date", "time", "text", "labels", "stored"]
    decimal: str = "."
    labels: tuple[Hashable, ...] = ()
    notation: Notation | None = None
    # The label of each rarer spelling, and of each marker of a gap that is a label here.
    spellings: Mapping[str, str] = field(default_factory=dict)


def decimal_mark(table: TableContents, conventions: Conventions) -> str | None:
    """The decimal mark of a table's plain numbers, if it is given or they show just one."""
    if conventions.decimal:
        return conventions.decimal
    marks = {mark for column in table.values() if column.is_numeric for mark in column.marks}
    marks -= {","} if conventions.sep == "," else set()
    return marks.pop() if len(marks) == 1 else None


def markers_in_use(table: TableContents, conventions: Conventions) -> list[str]:
    """The markers of a missing value that the table uses. A new `na` must repeat them."""
    if not conventions.has_default_markers:
        return list(conventions.na)
    used = {
        marker
        for contents in table.values()
        for marker in contents.markers.keys() - _kept_markers(contents, conventions)
    }
    return [marker for marker in NA_MARKERS if marker in used]


def _kept_markers(
    contents: Contents, conventions: Conventions, known: Iterable[Hashable] = ()
) -> list[str]:
    """The markers of a missing value, such as NA, that are real labels in this column."""
    markers = [marker for marker in NA_MARKERS if marker in contents.markers]
    if not (markers and conventions.has_default_markers):
        return []
    labels = {*contents.words, *contents.numbers, *known}
    return markers_as_labels(markers, labels, contents.is_declared)


def na_option(new: Iterable[str], markers: Iterable[str]) -> Option:
    """The option that marks `new` cells as missing, as well as the `markers` in use."""
    first, *others = dict.fromkeys([*new, *markers])
    return Option("na", [first, *others] if others else first)


def settle(
    table: TableContents, conventions: Conventions, known: Mapping[Hashable, Known]
) -> dict[Hashable, ColumnType]:
    """One type for each column. Those in `known` take the type given there."""

    def holds_numbers(name: Hashable) -> bool:
        held = known.get(name)
        if held is None:
            return table[name].is_numeric and not table[name].is_declared
        return held is float or (not isinstance(held, type) and any(map(is_number, held)))

    numeric = {name for name in table if holds_numbers(name)}
    marks = {mark for name in numeric for mark in table[name].marks}
    chooser = _TypeChooser(conventions, marks, markers_in_use(table, conventions))
    types = {}
    for name, contents in table.items():
        held = known.get(name)
        try:
            if held is None:
                found = chooser.converted(name, contents)
            else:
                found = chooser.converted_as_before(name, contents, held)
            types[name] = found or chooser.plain(name, contents, held, name in numeric)
        except Ambiguous as doubt:
            as_text = ", or keep the column as labels with ", Option("text", name)
            raise InputError(*doubt.parts, *(as_text if held is None else ()), ".") from None
    return types


@dataclass(frozen=True)
class _TypeChooser:
    """Settles the type of a column, with what the rest of its table shows."""

    conventions: Conventions
    marks: set[str]  # the decimal marks of the numeric columns
    markers: list[str]

    def plain(
        self, name: Hashable, contents: Contents, held: Known | None, numeric: bool
    ) -> ColumnType:
        decimal = self._decimal(name, contents) if numeric else "."
        if held is not None and not isinstance(held, type):
            kept = _kept_markers(contents, self.conventions, held)
            return ColumnType("labels", decimal, tuple(held), spellings=dict(zip(kept, kept)))
        if not numeric:
            return self._text(name, contents, held)
        self._refuse_words(name, "numbers", contents)
        is_open = held is None and not self.conventions.decimal
        if versions := is_open and version_pair(contents.dotted, contents.number_cells):
            if name in self.conventions.unconverted:
                return ColumnType("text")
            raise Ambiguous(
                f"Column {name!r} holds {versions[0]!r} and {versions[1]!r}, which may be versions "
                "and not fractions. Confirm that they are numbers with ",
                Option("decimal", "."),
            )
        whole = held is None and decimal not in contents.fractions
        return ColumnType("whole" if whole else "fraction", decimal)

    def _text(self, name: Hashable, contents: Contents, held: Known | None) -> ColumnType:
        """The type of a column that is read as text, whose cells then stay as they are spelled."""
        conventions = self.conventions
        kept = _kept_markers(contents, conventions)
        spellings = {marker: conventions.text(marker) for marker in kept}
        if held is not None or contents.stored:
            return ColumnType("stored" if held is None else "text", spellings=spellings)
        if "NA" in kept and "NA" in self.markers and not contents.is_declared:
            warn(
                f"NA is read as a label among the codes of column {name!r}, though it is a gap in "
                "other columns. If it is a gap there too, use ",
                na_option([], self.markers),
                ".",
            )
        rarer = commonest_spellings(contents.words)
        spellings |= {text: conventions.text(label) for text, label in rarer.items()}
        point_out_similar_labels(
            name, set(map(conventions.text, contents.words.keys() - rarer.keys()))
        )
        return ColumnType("text", spellings=spellings)

    def converted(self, name: Hashable, contents: Contents) -> ColumnType | None:
        """The type of a column of amounts, dates or times, or None for any other."""
        if contents.stored:
            return None
        if contents.holds_dates:
            return self._dates(name, contents, None)
        if contents.holds_times:
            return self._times(name, contents, None)
        return self._amounts(name, contents, None) if contents.holds_amounts else None

    def converted_as_before(
        self, name: Hashable, contents: Contents, held: Known
    ) -> ColumnType | None:
        """The type of a column in which a model's first file had amounts, dates or times."""
        usual = self.conventions.notations.get(name)
        if usual is None:
            return None
        if isinstance(usual, DateFormat):
            found = self._dates(name, contents, usual)
        elif isinstance(usual, Times):
            found = self._times(name, contents, usual)
        else:
            found = self._amounts(name, contents, usual)
        if isinstance(held, type):
            return found
        return replace(found, kind="labels", labels=tuple(held))

    def _dates(self, name: Hashable, contents: Contents, usual: DateFormat | None) -> ColumnType:
        seen, day_first = contents.dates, self.conventions.day_first
        latest_year = self.conventions.latest_year
        self._refuse_strays(name, "dates", contents, seen)
        if not seen.cells:
            return ColumnType("date", notation=usual)
        if usual and day_first is None:
            day_first = usual.day_first
        if usual and latest_year is None and "%y" in usual.format:
            latest_year = usual.latest_year
        notation = seen.notation(name, day_first, latest_year)
        if usual and bool(usual.zone) != bool(notation.zone):
            way_out = "have a time zone. Add it, as in +01:00"
            raise Ambiguous(
                f"Column {name!r} holds {next(iter(seen.shapes.values()))}, but the model's times ",
                way_out if usual.zone else "have no time zone. Remove it",
            )
        return ColumnType("date", notation=notation)

    def _times(self, name: Hashable, contents: Contents, usual: Times | None) -> ColumnType:
        seen = contents.times
        self._refuse_strays(name, "times", contents, seen)
        if not seen.cells:
            return ColumnType("time", notation=usual)
        if usual and not usual.is_duration and seen.past_a_day:
            self._refuse(name, "times of day", seen.past_a_day, 1, [])
        return ColumnType("time", notation=seen.notation(usual.is_duration if usual else None))

    def _amounts(self, name: Hashable, contents: Contents, usual: Amounts | None) -> ColumnType:
        seen, bare = contents.amounts, contents.bare or contents
        unit = usual.unit if usual else next(iter(seen.units), "")
        for other in (cell for found, cell in seen.units.items() if found != unit):
            first = f"the model has {usual.write(1)!r}" if usual else f"also {seen.units[unit]}"
            raise Ambiguous(f"Column {name!r} holds {other}, but {first}. Give all in one unit")
        if unit == "%" and Trait.NONZERO in contents.examples:
            raise Ambiguous(
                f"Column {name!r} holds percentages, but {contents.examples[Trait.NONZERO]} has "
                "no % and may be a share of 1. Write it as text, with its %"
            )
        self._refuse_words(name, "amounts", bare)
        decimal = self._decimal_of_amounts(name, bare, unit, usual)
        notation = seen.notation(decimal) if seen.units or not usual else usual
        is_whole = decimal not in bare.fractions
        return ColumnType("whole" if is_whole else "fraction", decimal, notation=notation)

    def _decimal_of_amounts(
        self, name: Hashable, bare: Contents, unit: str, usual: Amounts | None
    ) -> str:
        """The decimal mark of amounts. With a unit, 12,50 is a fraction, and 1.234 may be 1234."""
        groups_by_commas = unit in POINT_CURRENCIES and Trait.OPEN_COMMA in bare.examples
        is_plain = unit in ("", "%") and self.conventions.sep != ";"
        has_point = is_plain and Trait.OPEN_POINT in bare.examples
        hint = usual.decimal if usual else "." if groups_by_commas or has_point else None
        # Between semicolons, too, either mark may be the decimal one.
        conventions = replace(self.conventions, sep=";", usual_decimal=hint)
        return _TypeChooser(conventions, set() if usual else self.marks, [])._decimal(name, bare)

    def _decimal(self, name: Hashable, contents: Contents) -> str:
        """The decimal mark of a numeric column: as given, as its cells show, or as others do."""
        conventions, cells = self.conventions, contents.examples
        given, shown, table = conventions.decimal, contents.marks, self.marks
        if shown == set(MARKS):
            raise Ambiguous(
                f"Column {name!r} has two decimal marks: {cells[Trait.POINT]} and "
                f"{cells[Trait.COMMA]}. Correct the cells to suit ",
                Option("decimal", "."),
                " or ",
                Option("decimal", ","),
            )
        if given and shown - {given}:
            raise Ambiguous(
                f"Column {name!r} holds {cells[SHOWS_MARK[min(shown)]]}, which is no number with ",
                Option("decimal", given),
                ". Correct it",
            )
        if given:
            return given
        if conventions.sep == ",":
            # Between commas, "1,2" is as likely two ticked boxes as a fraction.
            shown, table = shown - {","}, table - {","}
        if shown:
            return min(shown)
        doubts = Trait.COMMA, Trait.OPEN_COMMA, Trait.OPEN_POINT
        doubt = next((trait for trait in doubts if trait in cells), None)
        if doubt is None:
            return "."
        if doubt is not Trait.COMMA and len(table) == 1:
            return min(table)
        # 1.234 is a fraction unless something suggests decimal commas.
        usual = conventions.usual_decimal
        if doubt is Trait.OPEN_POINT and not table and conventions.sep != ";":
            return usual if usual and conventions.sep != "," else "."
        if usual and (doubt is not Trait.COMMA or usual == ","):
            return usual
        raise Ambiguous(
            f"Column {name!r} holds {cells[doubt]}, which can be read in two ways. "
            "Give the decimal mark with ",
            Option("decimal", ","),
            " or ",
            Option("decimal", "."),
        )

    def _refuse_strays(
        self, name: Hashable, kind: str, contents: Contents, seen: DatesSeen | TimesSeen
    ) -> None:
        if n_strays := contents.n_values - seen.cells:
            traits = Trait.DIGITLESS, Trait.ZERO, Trait.NONZERO
            others = [contents.examples[trait] for trait in traits if trait in contents.examples]
            strays = [*seen.strays, *others] or [contents.examples[Trait.WORD]]
            self._refuse(name, kind, strays[0], n_strays, [cell.text for cell in strays])

    def _refuse_words(self, name: Hashable, kind: str, contents: Contents) -> None:
        if contents.words:
            first = contents.examples[Trait.WORD]
            self._refuse(name, kind, first, contents.word_cells, sorted(contents.words))

    def _refuse(
        self, name: Hashable, kind: str, first: Example, n_cells: int, words: Sequence[str]
    ) -> NoReturn:
        others = f" ({n_cells} such cells in all)" if n_cells > 1 else ""
        raise Ambiguous(
            f"Column {name!r} holds {kind}, but {first.place} has {first.text!r}{others}. "
            "Correct it, or mark it as missing with ",
            na_option([first.text, *words[:MOST_STRAYS]], self.markers),
        )
