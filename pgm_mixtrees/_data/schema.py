"""The columns of a fitted model: labels to codes, and back."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from .._model.forests import code_type, starts_of
from .._model.inference import MISSING, Evidence
from .._model.mixture import log
from .._wording import InputError, Option, Part, listed, warn
from .columns import TIMES, Column, Kind
from .evidence import find, is_several, likelihood_of, state_of
from .inputs import Table

Unseen = dict[Hashable, list[Any]]


def locate(names: list[Hashable], table: Table, width: int, model: str) -> list[int]:
    """The position in `table` of each named column. `width` is that of the table fitted on."""
    if not table.named and table.n_columns != width:
        raise ValueError(
            f"X has {table.n_columns} features, but {model} is expecting {width} features as input."
        )
    if table.names == names:
        return list(range(len(names)))
    positions = {name: j for j, name in enumerate(table.names)}
    absent = [name for name in names if name not in positions]
    if absent:
        way_out = (
            "Add them; a column of missing cells is summed out."
            if table.named
            else "An array's columns are named 0, 1, …: pass a DataFrame with those names."
        )
        raise ValueError(f"The table lacks the column(s) {listed(absent)}. {way_out}")
    return [positions[name] for name in names]


def report_unseen(unseen: Unseen, handle_unknown: str, in_scores: bool = False) -> None:
    if not unseen or handle_unknown == "ignore":
        return
    found = [f"{listed(labels, 5)} in column {name!r}" for name, labels in unseen.items()]
    text = "; ".join(found[:8]) + (f"; and {len(found) - 8} more columns" if found[8:] else "")
    if handle_unknown == "start":
        raise ValueError(
            f"The model to start from does not know these labels: {text}. Start afresh, or "
            "declare them as categories in its own fit."
        )
    if handle_unknown == "error":
        raise ValueError(
            f"Labels not seen in fitting: {text}. Correct them, or use handle_unknown='warn' to "
            "go on."
        )
    how = "score below the rarest known one" if in_scores else "are treated as missing"
    warn(f"Labels not seen in fitting {how}: {text}.")


@dataclass(frozen=True, eq=False)
class Schema:
    names: list[Hashable]
    columns: list[Column]
    inputs: list[Hashable]  # the columns of the table fitted on, identifiers included
    library: str = "pandas"  # or "polars": that of the table fitted on, in which samples are given

    @classmethod
    def of_numbers(cls, names: list[Hashable]) -> Schema:
        """Of a Gaussian model, whose columns are numbers with no states."""
        return cls(names, [Column((), cuts=())] * len(names), names)

    @cached_property
    def arities(self) -> np.ndarray:
        return np.array([len(column.labels) or 1 for column in self.columns], np.int64)

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def n_plain(self) -> np.ndarray:
        """(d,): `Column.n_plain` of each column."""
        return np.array([column.n_plain for column in self.columns])

    @cached_property
    def smooth(self) -> np.ndarray:
        """(d,): whether each column has smooth tables."""
        return np.array([column.smooth for column in self.columns])

    @cached_property
    def unordered(self) -> dict[int, np.ndarray]:
        """For each smooth column with wild values, whether each state holds one."""
        scales = {
            j: c.measure for j, c in enumerate(self.columns) if c.smooth and (c.scale or c.wild)
        }
        return {
            j: np.append(scale.wild_states, [False] * self.columns[j].gap_state).astype(bool)
            for j, scale in scales.items()
            if scale and scale.wild
        }

    @cached_property
    def values(self) -> dict[int, np.ndarray]:
        """For each smooth column of numbers or times, the mean of each state that has a value."""
        return {j: c.measure.means for j, c in enumerate(self.columns) if c.smooth and c.measure}

    @cached_property
    def readable(self) -> Schema:
        """The schema with displayed bins in place of fine states."""
        return replace(self, columns=[column.readable for column in self.columns])

    @cached_property
    def literal(self) -> Schema:
        """The schema in which a count not seen in fitting is unknown, and not its nearest one."""
        columns = [
            replace(c, kind=Kind.CODES) if c.takes_nearest and c.kind not in TIMES else c
            for c in self.columns
        ]
        return replace(self, columns=columns)

    def handling(self, handle_unknown: str) -> Schema:
        """Return `literal` if an unseen label is to be an error, and otherwise this schema."""
        return self.literal if handle_unknown in ("error", "start") else self

    @property
    def ignored(self) -> list[Hashable]:
        return [name for name in self.inputs if name not in self.positions]

    def with_column(self, name: Hashable, column: Column) -> Schema:
        names, columns, inputs = [*self.names, name], [*self.columns, column], [*self.inputs, name]
        return Schema(names, columns, inputs, self.library)

    def with_hidden(self, n_states: int) -> Schema:
        """With a hidden variable for each column, which is named after it."""
        names, taken = [], set(self.inputs)
        for column in self.names:
            name = f"hidden_{column}"
            while name in taken:
                name += "_"
            names.append(name)
            taken.add(name)
        columns = [Column(tuple(range(n_states)))] * len(names)
        return Schema([*self.names, *names], [*self.columns, *columns], [*self.inputs, *names])

    def position(self, name: Hashable, role: Part = "variable") -> int:
        if (j := find(self.positions, name)) is not None:
            return j
        if find(dict.fromkeys(self.ignored, 0), name) is not None:
            raise InputError(
                "The ",
                role,
                f" {name!r} was left out as an identifier. To use it, fit with ",
                Option("categorical", [name]),
                ".",
            )
        raise InputError("Unknown ", role, f" {name!r}. The columns are {listed(self.names)}.")

    def free_name(self, name: str) -> str:
        """The name, with as many underscores after it as tell it from every column."""
        return self.free_name(f"{name}_") if name in self.inputs else name

    def check_free(self, name: Hashable, argument: str) -> None:
        """Refuse the name for a new node, if a column has it."""
        if name in self.positions:
            raise ValueError(
                f"The node name {name!r} clashes with a column. Choose another with {argument}=."
            )

    def locate(self, table: Table, model: str = "the model") -> list[int]:
        """The position of each column in `table`: by name, unless an array was fitted on."""
        is_alike = table.named and table.n_columns == len(self.inputs)
        if is_alike and self._is_of_array and all(isinstance(name, str) for name in table.names):
            warn("X has feature names, but the model was fitted without. They are read in order.")
            return cast(list[int], self.names)
        return locate(self.names, table, len(self.inputs), model)

    @cached_property
    def _is_of_array(self) -> bool:
        return self.inputs == list(range(len(self.inputs)))

    def encode(self, table: Table, where: list[int]) -> tuple[np.ndarray, Unseen]:
        """Codes of shape (columns, rows), from the table's columns at `where`."""
        small, dtype, unseen = table.small(), code_type(self.arities), {}
        pending: Iterable[int]
        if small is None:
            codes, pending = np.empty((len(where), table.n_rows), dtype), range(len(where))
        else:
            in_place = where == list(range(table.n_columns))
            codes = (small.values if in_place else small.values[where]).astype(dtype, copy=False)
            pending = np.flatnonzero(small.high[where] >= self.n_plain).tolist()
        for j in pending:
            codes[j], labels = self.columns[j].encode((small or table).cells(where[j]))
            if labels:
                unseen[self.names[j]] = labels
        return codes, unseen

    def discretize(self, table: Table, model: str) -> tuple[pd.DataFrame, Unseen]:
        """The table with the name of its state in each cell."""
        codes, unseen = self.encode(table.densified(), self.locate(table, model))
        states = {
            j: pd.Categorical.from_codes(
                of_column.clip(MISSING), pd.Index(c.states, tupleize_cols=False)
            )
            for j, (of_column, c) in enumerate(zip(codes, self.columns))
        }
        frame = pd.DataFrame(states, table.index)
        frame.columns = pd.Index(self.names, tupleize_cols=False)
        return frame, unseen

    def surprise(self, table: Table) -> dict[int, np.ndarray]:
        """For some columns, log P(state) - log P(cell): the surprisal that the state leaves out.

        It is above zero for a smooth number beyond its range, and for each label in "(other)".
        """
        found = {}
        for j, (position, column) in enumerate(zip(self.locate(table), self.columns)):
            if column.scale and column.bins:
                cells = table.cells(position)
                nats = column.scale.surprise(column.scale.unit.positions(cells.values))
                found[j] = np.append(nats, 0.0)[cells.index]
            elif column.n_other:
                is_other = column.encode(table.cells(position))[0] == column.n_values - 1
                found[j] = is_other * np.log(column.n_other)
        return found

    def decode(self, codes: np.ndarray, rng: np.random.Generator | None = None) -> pd.DataFrame:
        columns = {j: column.decode(codes[j], rng) for j, column in enumerate(self.columns)}
        for j, values in columns.items():
            if values.dtype == object:  # pandas would guess a type from the values drawn
                columns[j] = pd.Series(values, dtype=object, copy=False)
        frame = pd.DataFrame(columns, copy=False)
        frame.columns = pd.Index(self.names, tupleize_cols=False)
        return frame

    def evidence(self, evidence: Mapping[Hashable, Any] | None) -> Evidence:
        """Code a mapping from variables to a label, a number, a range, or a set of those."""
        if evidence is not None and not hasattr(evidence, "items"):
            raise TypeError(f"evidence must map variables to values, got {evidence!r}.")
        row, soft, starts = np.full(len(self.names), MISSING), None, starts_of(self.arities)
        for name, value in () if evidence is None else evidence.items():
            j = self.position(name)
            if (state := state_of(self.columns[j], value)) is not None:
                row[j] = state
                continue
            soft = np.zeros(starts[-1]) if soft is None else soft
            soft[starts[j] : starts[j + 1]] = log(likelihood_of(name, self.columns[j], value))
        return Evidence(row, soft)

    def listed(self, variables: Any) -> list[Hashable]:
        """Return the names as a list. A single name stands for a list of one."""
        several = is_several(variables, self.positions) or isinstance(variables, Iterator)
        return list(variables) if several else [variables]

    def asked(self, variables: list[Hashable], evidence: Evidence) -> list[int]:
        """The positions of the variables of a query."""
        asked = [self.position(name) for name in variables]
        if not asked or len(set(asked)) < len(asked):
            raise ValueError(f"Ask for at least one variable, and each once; got {variables!r}.")
        observed = [self.names[j] for j in asked if evidence.row[j] >= 0]
        if observed:
            raise ValueError(
                f"{listed(observed)} cannot be both asked for and in the evidence. Remove one."
            )
        return asked
