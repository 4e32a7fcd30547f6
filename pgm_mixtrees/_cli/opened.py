"""A saved model as the commands see it: names and labels are typed as text."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import pandas as pd

import pgm_mixtrees as library

from .._data.columns import TIMES, Column
from .._data.scales import Scale
from .._data.units import DAY
from .._fitted.distribution import Distribution
from .._fitted.record import Fitted, record_of
from .._io.archive import Saved, read_archive
from .._io.model_format import record_from
from .._io.tables.column_types import Known
from .._io.tables.conventions import Notation
from .._io.tables.dates import DateFormat
from .._io.tables.first_file import FirstFile
from .._io.tables.reading import TABLES
from .._io.tables.spelling import spell, tidy
from .._io.tables.times import Times
from .._wording import listed
from .files import is_model

_MOST_LISTED = 30  # columns, in a message


def column_named(text: str, names: Collection[str], role: str) -> str:
    """The name, if it is one of `names`. The error suggests the nearest."""
    if tidy(text) in names:
        return tidy(text)
    folded = {name.lower(): name for name in names}
    near = get_close_matches(text.lower(), folded, 1)
    hint = (
        f"Did you mean {folded[near[0]]!r}?"
        if near
        else f"The columns are {listed(names, _MOST_LISTED)}."
    )
    if all(tidy(part) in names for part in text.split(",")):
        hint = "Name each column by itself, with no commas."
    elif role == "The variable" and tidy(text.partition("=")[0]) in names:
        hint = "Put --given before what is known."
    raise ValueError(f"{role} {text!r} is not a column. {hint}")


def _scale(column: Column) -> Scale | None:
    """The scale of a column that is binned, or that holds a few dates or times."""
    return column.measure if column.kind in TIMES else column.scale


def _held(column: Column) -> Known:
    scale = _scale(column)
    if column.cuts is None and scale is None:
        return column.labels[: column.n_values]
    # Durations and times of day are read by their notation.
    noun = scale.unit.noun if scale else "number"
    return {"number": float, "date": pd.Timestamp}.get(noun, str)


def _iso_notation(scale: Scale) -> DateFormat | Times:
    if scale.unit.noun != "date":
        return Times(is_duration=scale.unit.noun == "duration")
    if getattr(scale.unit.example, "tzinfo", None):
        return DateFormat("%Y-%m-%d %H:%M:%S%z", zone="+00:00")
    return DateFormat("%Y-%m-%d") if scale.step >= DAY else DateFormat()


@dataclass
class Opened:
    path: Path
    fitted: Fitted
    arguments: Mapping[str, Any]  # of the estimator

    @classmethod
    def of(cls, path: Path) -> Opened:
        if not path.exists():
            raise FileNotFoundError(f"There is no model {path}. `mixtrees fit` makes one.")
        if path.name.lower().endswith(TABLES) and not is_model(path):
            raise click.UsageError(f"{path} is a table, but MODEL must be a file made by `fit`.")

        def without_estimator(saved: Saved) -> Opened | None:
            if "_mixture" not in saved.state:
                return None
            return cls(path, record_from(saved.kind, saved.state), saved.parameters)

        return read_archive(path, without_estimator) or cls.of_model(path, library.load(path))

    @classmethod
    def of_model(cls, path: Path, model: Any) -> Opened:
        fitted = record_of(model)
        if fitted is None:
            raise ValueError(
                f"{path} holds a {type(model).__name__}, which is no model of a table."
            )
        opened = cls(path, fitted, model.get_params(deep=False))
        opened.model = model
        return opened

    @cached_property
    def model(self) -> Any:
        """The estimator. It imports scikit-learn, which takes longer than most commands."""
        return library.load(self.path)

    @cached_property
    def first_file(self) -> FirstFile:
        return FirstFile.of_state(self.fitted.reading)

    @cached_property
    def notations(self) -> dict[Hashable, Notation]:
        """How to read each column of amounts, dates or times. Stored ones had no spelling."""
        stored = {
            name: _iso_notation(scale)
            for name, column in zip(self.fitted.schema.names, self.fitted.schema.columns)
            if (scale := _scale(column)) and scale.unit.noun != "number"
        }
        return {**stored, **self.first_file.notations}

    def spelled(self, name: Hashable, value: Any) -> Any:
        """An amount or a date as its column spelled it. A label or a bin stays as it is."""
        notation = self.first_file.notations.get(name)
        if notation is None or isinstance(value, str) or pd.isna(value):
            return value
        return notation.write(value)

    def column(self, name: Hashable) -> Column:
        variables = self.fitted.variables
        return variables.columns[variables.position(name)]

    def check_tables(self) -> None:
        if not self.fitted.has_tables:
            kind = "Gaussian classifier" if self.fitted.is_gaussian else "structure, with no tables"
            raise ValueError(
                f"{self.path} is a {kind}, which cannot do this. Fit one with another --model."
            )

    @property
    def joint(self) -> Distribution:
        self.check_tables()
        return self.fitted.joint

    @cached_property
    def known(self) -> dict[Hashable, Known]:
        """For each variable, its labels, or else the type of its values."""
        schema = self.fitted.variables if self.fitted.is_gaussian else self.joint.schema
        return {name: _held(column) for name, column in zip(schema.names, schema.columns)}

    @cached_property
    def names(self) -> dict[str, Hashable]:
        """Each variable under the name that a file or a flag gives it."""
        return {tidy(spell(name)): name for name in self.known}

    def variable(self, text: str, role: str) -> Hashable:
        if text in self.fitted.schema.ignored:
            raise ValueError(
                f"{text!r} was left out as an identifier. To use it, fit with "
                f"--categorical {text!r}."
            )
        return self.names[column_named(text, self.names, role)]
