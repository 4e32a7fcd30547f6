"""States and probabilities in a reader's words, and in the order that a reader expects."""

import re
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from .._data.columns import Column
from .drawing.labels import text_of

MAX_LABEL = 200  # characters
MOST_STEPS = 1000  # over a column whose bins are named by their first and last values
LEAST_COUNT = 5  # of rows, that a page states: a smaller one could point to a row

_WHOLE_MINUTE = re.compile(r"(-\d\d \d\d:\d\d):00$")
_BELOW = r"<=?|≤|under|below|less than|fewer than|up to"
_ABOVE = r">=?|≥|over|above|more than"
_AMOUNT = re.compile(
    rf"\s*(?:(?P<below>{_BELOW})|(?P<above>{_ABOVE}))?[\s(\[$€£]*"
    r"(?P<number>-?(?:inf\b|\d+(?:,\d{3})*(?:\.\d+)?))",
    re.IGNORECASE,
)


def percent(share: float) -> str:
    """Format a probability. Only an impossible event reads 0%, and only a certain one 100%."""
    if not 0 < share < 1 - 1e-12:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def row_count(rows: float) -> str:
    return f"<{LEAST_COUNT}" if 0 < round(rows) < LEAST_COUNT else f"{rows:,.0f}"


def reading_order(label: str) -> tuple[Any, ...]:
    """A key that puts <100 before 100<=X<500, and item2 before item10."""
    pieces = re.split(r"(\d+)", label.casefold())
    natural = [float(piece) if i % 2 else piece for i, piece in enumerate(pieces)]
    amount = _AMOUNT.match(label)
    if amount is None:
        return 1, natural
    side = -1 if amount["below"] else 1 if amount["above"] else 0
    return 0, float(amount["number"].replace(",", "")), side, natural


def _between(ends: list[str], beyond: str) -> list[str]:
    return [f"up to {ends[0]}", *map(" to ".join, pairwise(ends)), f"{beyond} {ends[-1]}"]


def _rounded_bins(cuts: tuple[float, ...], decimals: int, width: float) -> list[str]:
    """Name each bin by its first and last value: (15.5, 20.5] of whole numbers is "16 to 20".

    If the column is many steps wide, a bin starts where the last one ends: 7.8601 is no plain edge.
    """
    step = Decimal(1).scaleb(-decimals)
    highs = [(Decimal(repr(cut)) / step).to_integral_value(ROUND_FLOOR) * step for cut in cuts]
    texts = [[f"{(x + 0).normalize():f}" for x in (high, high + step)] for high in highs]
    if width > MOST_STEPS * float(step):
        return _between([high for high, _ in texts], "over")
    middle = [(low, high) for (_, low), (high, _) in pairwise(texts)]
    between = [low if low == high else f"{low} to {high}" for low, high in middle]
    return [f"up to {texts[0][0]}", *between, f"{texts[-1][1]} or more"]


def bins_in_words(column: Column) -> list[str]:
    """What a reader would call the bins of a column, in place of (-inf, 15.5]."""
    cuts, scale = column.cuts, column.scale
    if not cuts or scale is None:
        return ["any value"]
    is_number = scale.unit.noun == "number"
    if (
        is_number
        and scale.decimals is not None
        and (np.diff(cuts) * 10**scale.decimals > 0.999).all()
    ):
        labels = _rounded_bins(cuts, scale.decimals, scale.span[1] - scale.span[0])
        lowest = scale.unit.text(float(scale.span[0]))  # such as the 0 of "up to 0"
        if labels[0] == f"up to {lowest}":
            labels[0] = lowest
            if labels[1].startswith(f"{lowest} to "):
                labels[1] = f"over {labels[1]}".replace(" to ", ", up to ")
        return labels
    ends = [_WHOLE_MINUTE.sub(r"\1", scale.unit.text(cut)) for cut in cuts]
    return _between(ends, "after" if scale.unit.noun in ("date", "time") else "over")


@dataclass(frozen=True, eq=False)
class ShownVariable:
    """A variable with its displayed labels in reading order. Several states may share a label."""

    name: str
    column: Column
    labels: list[str]
    places: np.ndarray  # for each state, the index of its label

    @classmethod
    def of(cls, name: object, column: Column) -> "ShownVariable":
        labels = [text_of(state, MAX_LABEL) for state in column.readable.states]
        order = list(range(len(labels)))
        if column.cuts is not None and column.labels:
            labels[: column.readable.n_values] = bins_in_words(column.readable)
        elif column.dtype != "ordered" and all(isinstance(x, str) for x in column.labels):
            values = order[: column.n_values]  # that of a gap stays last
            order[: len(values)] = sorted(values, key=lambda state: reading_order(labels[state]))
        in_order = [labels[state] for state in order]
        return cls(
            text_of(name, MAX_LABEL), column, in_order, np.argsort(order)[column.bin_of_state]
        )

    @cached_property
    def idle(self) -> str:
        """The reason why the model ignores the column, or an empty text."""
        if len(self.places) > 1:
            return ""
        if not self.column.labels:
            return "it had no values"
        return "it had one value only" if self.column.cuts is None else "no split of it was of use"

    @property
    def is_curved(self) -> bool:
        """Whether it has fine states, which curves show better than its labels do."""
        return self.column.bins is not None and self.column.smooth

    def summed(self, by_state: np.ndarray, axis: int = -1) -> np.ndarray:
        """Sum an axis over states into an axis over displayed labels."""
        by_state = np.moveaxis(by_state, axis, 0)
        by_label = np.zeros((len(self.labels), *by_state.shape[1:]))
        np.add.at(by_label, self.places, by_state)
        return np.moveaxis(by_label, 0, axis)

    def place_of_bin(self, state: int) -> int:
        """The index in `labels` of a displayed bin, which is a state of the column's `readable`."""
        return int(self.places[np.argmax(self.column.bin_of_state == state)])

    def finding(self, label: int) -> str:
        return f"{self.name} is {self.labels[label]}"
