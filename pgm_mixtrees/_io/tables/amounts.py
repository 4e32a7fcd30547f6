"""Amounts of money and percentages: a number, with a unit beside it or brackets round it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from .spelling import Cell, Example, Texts, by_pattern, first_of, spell, spells_number, tidy

# Any three capitals would also match part numbers, such as ABC 123.
_CODES = (
    "AED ARS AUD BDT BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR JPY KES KRW "
    "MXN MYR NGN NOK NZD PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
_CURRENCY = rf"[A-Z]{{0,3}}[$£¥\u20a0-\u20bf]|{_CODES.replace(' ', '|')}|kr\.?|zł|Kč|Rs\.?"
_AMOUNT = re.compile(
    rf"(?P<before>[-+\u2212(]?(?:(?P<first>{_CURRENCY})\s*)?[-\u2212(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,\s\u2019]*\d)?)"
    rf"(?P<after>\)?(?:\s*(?P<last>%|{_CURRENCY}))?\)?)"
)
# Where these are written, a comma before three digits groups thousands.
POINT_CURRENCIES = {"$", "US$", "USD", "£", "GBP", "¥", "JPY", "₹", "INR"}


class AmountParts(NamedTuple):
    """One cell, such as ``-US$`` ``1,037.50`` and nothing after."""

    before: str
    digits: str
    after: str
    unit: str
    is_negative: bool


def parts_of_amount(value: Cell) -> AmountParts | None:
    """The parts of an amount or of a bare number, or None if the cell is neither."""
    found = _AMOUNT.fullmatch(tidy(spell(value)))
    if not found or (found["first"] and found["last"]):
        return None
    before, digits, after = found["before"], found["digits"], found["after"]
    signs = len(re.findall("[-\u2212(]", before))
    if signs > 1 or before.count("(") != after.count(")"):
        return None
    if not spells_number(digits):
        return None
    return AmountParts(before, digits, after, found["first"] or found["last"] or "", signs == 1)


def without_units(cells: list[Cell]) -> list[Cell]:
    """Each amount as the bare number that it holds. Any other cell stays as it is."""
    bare, texts = list(cells), [tidy(cell) if isinstance(cell, str) else "" for cell in cells]
    for pattern, where in by_pattern(texts).items():
        if parts := parts_of_amount(pattern):
            start, sign = len(parts.before), "-" * parts.is_negative
            end = start + len(parts.digits)
            for i in where:
                bare[i] = sign + texts[i][start:end]
    return bare


@dataclass(frozen=True)
class Amounts:
    """How a column spells its amounts. In `positive` and `negative`, # stands for the digits."""

    unit: str
    positive: str
    negative: str
    decimal: str
    grouping: str  # between thousands
    places: int  # after the decimal mark, at the least

    def write(self, value: float) -> str:
        if math.isinf(value):
            return spell(value)
        whole, _, fraction = format(abs(Decimal(str(value))), "f").partition(".")
        fraction = fraction.rstrip("0").ljust(self.places, "0")
        digits = f"{int(whole):,}".replace(",", self.grouping)
        digits += self.decimal + fraction if fraction else ""
        return (self.negative if value < 0 else self.positive).replace("#", digits)


@dataclass(frozen=True, eq=False)
class AmountsSeen:
    """What the amounts in a column show. Those of its chunks add up."""

    units: dict[str, Example] = field(default_factory=dict)
    shapes: dict[str, AmountParts] = field(default_factory=dict)  # of each pattern

    @classmethod
    def of(cls, texts: Texts) -> AmountsSeen:
        seen = cls()
        for pattern, where in texts.patterns.items():
            if parts := parts_of_amount(pattern):
                seen.shapes[pattern] = parts
                if parts.unit and parts.unit not in seen.units:
                    seen.units[parts.unit] = texts.example(where[0])
        return seen

    def __add__(self, later: AmountsSeen) -> AmountsSeen:
        return AmountsSeen(first_of(self.units, later.units), first_of(self.shapes, later.shapes))

    @property
    def has_brackets(self) -> bool:
        return any("(" in cell.before for cell in self.shapes.values())

    def notation(self, decimal: str) -> Amounts:
        """The spelling of the first cells that have the unit."""
        cells = [cell for cell in self.shapes.values() if cell.unit or not self.units]
        forms = {cell.is_negative: f"{cell.before}#{cell.after}" for cell in reversed(cells)}
        positive = re.sub("[-+\u2212()]", "", forms.get(False) or forms[True])
        negative = forms.get(True, f"-{positive}")
        wholes, _, fractions = zip(*(cell.digits.partition(decimal) for cell in cells))
        grouping = re.sub(r"\d", "", "".join(wholes))[:1]
        places = min(map(len, fractions))
        return Amounts(cells[0].unit, positive, negative, decimal, grouping, places)
