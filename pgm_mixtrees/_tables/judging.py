"""The user's choices about how columns are read, and the schema that follows from them."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any

from .._wording import listed, warn
from .columns import MAX_WHOLE_NUMBERS, Column, Tally, has_fractions, judge
from .schema import Schema


@dataclass
class SchemaBuilder:
    """Judges the columns of one table, and reports what it did unasked."""

    names: list[Hashable]
    categorical: Any
    n_bins: int | None
    supervised: bool
    _binned_unasked: list[Hashable] = field(default_factory=list)

    def __post_init__(self) -> None:
        if isinstance(self.categorical, str) or not isinstance(self.categorical, Collection):
            if self.categorical not in ("auto", "all"):
                raise ValueError(
                    f"categorical must be 'auto', 'all' or a list of columns, got "
                    f"{self.categorical!r}."
                )
            self.categorical = set(self.names if self.categorical == "all" else ())
        self.categorical = set(self.categorical)
        unknown = self.categorical and self.categorical - set(self.names)
        if unknown:
            raise ValueError(
                f"categorical names the unknown column(s) {listed(unknown)}. "
                f"The columns are {listed(self.names)}."
            )

    def judge(self, j: int, tally: Tally) -> Column | None:
        name = self.names[j]
        column = judge(name, tally, name in self.categorical, self.n_bins, self.supervised)
        if column and column.cuts is not None and self.n_bins is None and not has_fractions(tally):
            self._binned_unasked.append(name)
        return column

    def finish(self, columns: list[Column | None]) -> Schema:
        """The schema of all columns but the identifiers, which are None."""
        kept = [j for j, column in enumerate(columns) if column is not None]
        schema = Schema([self.names[j] for j in kept], list(filter(None, columns)), self.names)
        if not kept:
            raise ValueError(
                f"Every column looks like an identifier ({listed(self.names)}): its values are "
                "nearly all distinct. Pass categorical='all' to model them as labels."
            )
        if len(kept) < len(columns):
            warn(
                f"Left out as identifiers, since their values are nearly all distinct: "
                f"{listed(schema.ignored, 50)}. To keep one, name it in categorical=."
            )
        if self._binned_unasked:
            warn(
                f"Binned the whole numbers of {listed(self._binned_unasked, 50)}, which have more "
                f"than {MAX_WHOLE_NUMBERS} distinct values. If they are codes, name them in "
                "categorical=."
            )
        return schema
