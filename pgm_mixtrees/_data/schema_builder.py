"""The user's choices about how columns are read, and the schema that follows from them."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from .._limits import check_indicators
from .._wording import Advice, InputError, InputWarning, Option, listed, warn
from .columns import Column, Tally
from .kinds import ColumnOptions
from .schema import Schema
from .sorted_values import looks_like_a_code
from .states import infer_column

_AS_LABELS = Advice("in categorical=.", "with --categorical.")


class LikelyCodes(InputWarning):
    """Some numbers look like codes for "missing"."""


@dataclass
class SchemaBuilder:
    """Settles the columns of one table, and reports what it did unasked."""

    names: list[Hashable]
    categorical: Any
    n_bins: int | Mapping[Hashable, Any] | None
    numbers: str
    missing_as_state: bool | Collection[Hashable]
    supervised: bool
    measured: Collection[Hashable] = ()  # never labels, however few their values
    counts_pairs: bool = True  # whether the limit on the states of all columns applies
    _n_states: int = 0  # of the columns so far, and how many of them there are
    _n_columns: int = 0
    _codes: list[str] = field(default_factory=list)  # for "missing", each with its column

    def __post_init__(self) -> None:
        if isinstance(self.categorical, str):
            self.categorical = set(self.names if self.categorical == "all" else ())
        self.categorical = set(self.categorical)
        for argument in "categorical", "n_bins", "missing_as_state":
            named = getattr(self, argument)
            if isinstance(named, Collection) and named and (unknown := {*named} - {*self.names}):
                raise InputError(
                    Option(argument),
                    f" names the unknown column(s) {listed(unknown)}. "
                    f"The columns are {listed(self.names)}.",
                )

    def _options(self, name: Hashable) -> ColumnOptions:
        by_column = isinstance(self.n_bins, Mapping)
        bins = self.n_bins.get(name) if isinstance(self.n_bins, Mapping) else self.n_bins
        must_bin = (by_column and bins is not None) or name in self.measured
        smooth = self.numbers == "smooth"
        as_labels = name in self.categorical
        return ColumnOptions(as_labels, bins, must_bin, smooth, self.supervised, len(self.names))

    def _has_gap_state(self, name: Hashable, tally: Tally) -> bool:
        if isinstance(self.missing_as_state, Collection):
            return name in self.missing_as_state
        return bool(self.missing_as_state) and tally.missing

    def _note_codes(self, name: Hashable, column: Column) -> None:
        if (column.scale or column.wild) and (scale := column.measure):
            codes = [x for x in scale.wild if looks_like_a_code(scale.unit, x)]
            self._codes += [f"{scale.unit.text(code)} in {name!r}" for code in codes]

    def _count_states(self, column: Column) -> None:
        self._n_states, self._n_columns = self._n_states + len(column.labels), self._n_columns + 1
        if self.counts_pairs:
            size = f"{self._n_columns:,} of the columns already have {self._n_states:,}"
            check_indicators(self._n_states - self._n_columns, size)

    def column(self, j: int, tally: Tally) -> Column | None:
        name = self.names[j]
        column = infer_column(name, tally, self._options(name))
        if column:
            self._note_codes(name, column)
            self._count_states(column)
        if column and column.labels and self._has_gap_state(name, tally):
            return column.with_gap_state()
        return column

    @property
    def has_own_states(self) -> np.ndarray:
        """(d,): whether the user names a column for bins or a gap state, which `column` makes."""
        arguments = self.n_bins, self.missing_as_state
        named = {name for names in arguments if isinstance(names, Collection) for name in names}
        return np.array([name in named for name in self.names])

    def binary_columns(self, dtype: np.dtype, has_zero: Any, has_one: Any) -> list[Column | None]:
        """What `column` makes of complete 0/1 columns, at once. The flags broadcast to (d,)."""
        off, on = (False, True) if dtype.kind == "b" else (0, 1)

        @cache
        def column(has_zero: bool, has_one: bool, nominal: bool) -> Column:
            return Column((off,) * has_zero + (on,) * has_one, str(dtype), nominal=nominal)

        nominal = [name in self.categorical for name in self.names]
        flags = np.broadcast_arrays(has_zero, has_one, nominal)
        return list(map(column, *(flag.tolist() for flag in flags)))

    def check_width(self, n_numeric: int) -> None:
        """Refuse a table that is too wide at once, since settling a column takes milliseconds."""
        if self.counts_pairs:
            size = f"The {n_numeric:,} columns of numbers have at least as many"
            check_indicators(n_numeric, size)

    def finish(self, columns: list[Column | None]) -> Schema:
        """The schema of all columns but the identifiers, which are None."""
        kept = [j for j, column in enumerate(columns) if column is not None]
        schema = Schema([self.names[j] for j in kept], list(filter(None, columns)), self.names)
        if not kept:
            raise InputError(
                f"Every column looks like an identifier ({listed(self.names)}): its values are "
                "nearly all distinct. ",
                Advice("Pass categorical='all'", "Name them with --categorical"),
                " to model them as labels.",
            )
        if len(kept) < len(columns):
            warn(
                f"Left out as identifiers, since their values are nearly all distinct: "
                f"{listed(schema.ignored, 50)}. To keep one, name it ",
                _AS_LABELS,
            )
        if self._codes:
            warn(
                f"Values far from all others may be codes: {'; '.join(self._codes[:12])}. They "
                "keep their share, but count in no mean. If they mean missing, make them gaps.",
                category=LikelyCodes,
            )
        return schema
