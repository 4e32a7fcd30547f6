"""Columns as rules see them: every cell is one float.

A number is itself, a time is in seconds, a label is its code, and a gap is NaN.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.binning import nearest
from .._data.columns import Column, Factorized
from .._data.grids import MOST_DECIMALS, digits_of
from .._data.inputs import Table
from .._data.rows import some_rows
from .._data.schema import Schema
from .._data.units import SECOND, Unit
from .._model.inference import MISSING
from .parts import DAY

KEYWORDS = {"if", "then", "in", "not", "is", "missing", "gives", "keeps"}
BARE_NAME = r"[^\W\d]\w*"


def number_text(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


@dataclass(frozen=True, eq=False)
class Variable:
    index: int  # of its column in the schema
    name: Hashable
    column: Column
    text: str  # its name in a rule

    @cached_property
    def unit(self) -> Unit | None:
        """That of its numbers or times. Labels have none."""
        column, scale = self.column, self.column.measure
        if scale is None or column.dtype == "ordered":
            return None
        if column.scale:
            return scale.unit
        is_distinct = len(np.unique(scale.means)) == column.n_values and np.isfinite(scale.means)
        return replace(scale.unit, dtype=column.dtype) if np.all(is_distinct) else None

    @property
    def noun(self) -> str:
        return self.unit.noun if self.unit else "label"

    @property
    def is_cut(self) -> bool:
        """Whether it is binned, so that a state holds many values."""
        return self.column.scale is not None

    @cached_property
    def is_flag(self) -> bool:
        """Whether it holds 0 and 1, or False and True."""
        return not self.is_cut and self.column.labels[: self.column.n_values] == (0, 1)

    @property
    def is_amount(self) -> bool:
        return self.unit is not None or self.is_flag

    @property
    def size(self) -> float:
        """What a value is multiplied by to give its position on the column's scale."""
        return 1.0 if self.noun in ("number", "label") else SECOND

    @property
    def other(self) -> float:
        """The value of the state "(other)", of which no rule speaks. NaN if there is none."""
        return self.column.n_values - 1 if self.column.n_other else np.nan

    @cached_property
    def points(self) -> np.ndarray:
        """A value for each state that has one: its only value, or else its mean."""
        scale = self.column.measure
        if self.unit is None or scale is None:
            return np.arange(self.column.n_values, dtype=float)
        return (scale.rounded(scale.means) if self.is_cut else scale.means) / self.size

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value that the model can draw."""
        if scale := self.column.scale:
            ends = np.array([*scale.extent, *scale.wild]) / self.size
            return ends.min(), ends.max()
        return self.points.min(initial=np.inf), self.points.max(initial=-np.inf)

    @cached_property
    def step(self) -> float:
        """What its values are rounded to; 0 if they are not."""
        scale = self.column.scale
        if scale and self.noun != "number":
            return min(scale.step / self.size, DAY)
        if self.noun == "date" and not (self.points % DAY).any():
            return DAY
        digits = scale.decimals if scale else int(digits_of(self.points, 1e-7).max(initial=0))
        return 0.0 if digits is None or digits > MOST_DECIMALS else 10.0**-digits

    @property
    def precision(self) -> float:
        """The relative error of arithmetic in its type."""
        return 1e-6 if "32" in str(self.column.dtype) and self.step != 1 else 1e-12

    def rounded(self, values: np.ndarray) -> np.ndarray:
        if not self.step:
            return values
        origin = self.points[0] if self.noun != "number" else 0.0
        return (origin + np.rint((values - origin) / self.step) * self.step).round(9) + 0.0

    def read(self, cells: Factorized) -> np.ndarray:
        if self.unit is None:
            codes = self.column.encode(cells)[0]
            return np.where(cells.index < 0, np.nan, codes)
        values = self.unit.positions(cells.values) / self.size
        values = np.where(np.isfinite(values), values, np.nan)
        if self.is_cut and self.noun == "number":  # as they are drawn: without the float's error
            with np.errstate(over="ignore", invalid="ignore"):
                rounded = self.rounded(values)
            is_close = abs(rounded - values) <= self.precision * abs(values)
            values = np.where(is_close, rounded, values)
        return np.append(values, np.nan)[cells.index]

    def states(self, values: np.ndarray) -> np.ndarray:
        """The state of each value, or the nearest one. A gap is MISSING."""
        if self.is_cut:
            found = np.searchsorted(self.column.cuts or (), values * self.size)
        else:
            order = np.argsort(self.points)
            found = np.append(order, 0)[nearest(self.points[order], values)]
        return np.where(np.isnan(values), MISSING, found)

    def drawn(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A value within each state."""
        has_value, values = codes < self.column.n_values, np.full(len(codes), np.nan)
        codes = codes[has_value]
        if scale := self.column.scale:
            values[has_value] = scale.at(codes, rng.random(len(codes))) / self.size
        else:
            values[has_value] = self.points[codes]
        return values

    def written(self, values: np.ndarray, unit: Unit | None = None) -> Any:
        """An array of the column's type, or of that of `unit`."""
        has_value = ~np.isnan(values)
        values, unit = values[has_value], unit or self.unit
        codes = self.states(values)
        if unit is None or (not self.is_cut and (self.points[codes] == values).all()):
            array = self.column.decode(codes)
        else:
            array = unit.values(values * self.size)
        if has_value.all():
            return array
        places = np.where(has_value, np.cumsum(has_value) - 1, -1)
        return pd.api.extensions.take(array, places, allow_fill=True)

    def value_text(self, value: float) -> str:
        if self.unit is None:
            label = self.column.labels[int(value)]
            return str(label) if isinstance(label, int | float) else quoted(str(label), "'")
        if self.noun == "number":
            return number_text(value)
        return quoted(self.unit.text(float(value * self.size)), "'")


def variables_of(schema: Schema) -> list[Variable]:
    """A name that is no plain word is in backticks. Names that read alike become positions."""
    counts, found = Counter(map(str, schema.names)), []
    for j, (name, column) in enumerate(zip(schema.names, schema.columns)):
        text = str(name)
        if counts[text] > 1:
            text = f"#{j}"
        elif not re.fullmatch(BARE_NAME, text) or text in KEYWORDS:
            text = quoted(text, "`")
        found.append(Variable(j, name, column, text))
    return found


def read_values(schema: Schema, table: Table, wanted: Iterable[Variable]) -> np.ndarray:
    """(columns, rows). Columns that are not `wanted` are NaN."""
    where, values = schema.locate(table), np.full((len(schema.names), table.n_rows), np.nan)
    for variable in wanted:
        values[variable.index] = variable.read(table.cells(where[variable.index]))
    return values


class Sheet(NamedTuple):
    """The rows that rules are learned from."""

    variables: list[Variable]
    values: np.ndarray  # (columns, rows)
    weights: np.ndarray

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray) -> Sheet:
        return Sheet(self.variables, self.values[:, rows], self.weights[rows])

    def some(self, most: int) -> Sheet:
        return self.take(some_rows(self.n_rows, most)) if self.n_rows > most else self
