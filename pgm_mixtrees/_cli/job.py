"""What `predict`, `score` and `impute` share: a model, and the user's table read for it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from .._io.tables.cells import RawTable
from .._io.tables.conventions import Conventions, Notation
from .._io.tables.spelling import spell
from .._wording import counted, listed, warn
from .files import (
    check_table_output,
    data_argument,
    free_name,
    model_argument,
    options,
    table_output,
    write_rows,
)
from .opened import Opened
from .table_flags import Reading
from .terminal import note

on_rows = options(model_argument, data_argument, table_output)


def _matched_columns(columns: list[str], names: dict[str, Hashable]) -> dict[Hashable, Hashable]:
    """The variable that each column holds. Case is overlooked where that leaves no doubt."""
    found: dict[Hashable, Hashable] = {text: names[text] for text in columns if text in names}
    spare = [text for text in columns if text not in names]
    wanted, matched = [text for text in names if text not in found], []
    for text in wanted:
        same = [column for column in spare if column.lower() == text.lower()]
        rivals = [name for name in wanted if name.lower() == text.lower()]
        if len(same) == len(rivals) == 1:
            found[same[0]] = names[text]
            matched += same
    if matched:
        note(f"Matched {listed(matched)} to the model's column(s), which differ only in case.")
    return found


@dataclass
class Job:
    """A table that is read for a fitted model, and where to write the answers."""

    opened: Opened
    cells: RawTable
    names: dict[Hashable, Hashable]  # the variable in each column that holds one
    typed: pd.DataFrame  # the variables of the model, under its names and with its labels
    unseen: pd.DataFrame  # which of those cells hold a label that it does not know
    notations: dict[Hashable, Notation]  # of its amounts and dates, as this file spells them
    conventions: Conventions
    output: Path | None = None
    raw: bool = False

    @classmethod
    def start(
        cls,
        model_path: Path,
        data: Path,
        output: Path | None,
        raw: bool,
        reading: Reading,
        target: str | None = None,
    ) -> Job:
        """Read the model and the table, which need not hold the class or the `target`."""
        opened = Opened.of(model_path)
        check_table_output(output, model_path, data)
        job = replace(cls.read(opened, data, reading, target), output=output, raw=raw)
        if (empty := job.typed.isna().all(axis=1)).any():
            warn(
                f"Every cell that the model uses is missing in {counted(empty.sum(), 'row')}, "
                f"first in {empty.index.name} {empty.idxmax()}. Such a row is kept and answered."
            )
        return job

    @classmethod
    def read(cls, opened: Opened, data: Path, reading: Reading, target: str | None = None) -> Job:
        reading = replace(reading, first=opened.first_file)
        optional = opened.fitted.target_name, target and opened.variable(target, "--target")
        needed = [text for text, name in opened.names.items() if name not in optional]
        cells = reading.later_cells(data, needed)
        names = _matched_columns(list(cells.frame), opened.names)
        found = set(names.values())
        if absent := [text for text in needed if opened.names[text] not in found]:
            raise ValueError(
                f"{data} lacks the column(s) {listed(absent)}, which the model uses. Add them, "
                "with empty cells if their values are unknown."
            )
        known = {text: opened.known[name] for text, name in names.items()}
        usual = opened.notations
        notations = {text: usual[name] for text, name in names.items() if name in usual}
        conventions = replace(reading.conventions, notations=notations)
        typed, findings = cells.only(names).read(conventions, known)
        typed = typed.rename(columns=names).reindex(columns=list(opened.known))
        notations = {
            names[text]: findings.types[text].notation or n for text, n in notations.items()
        }
        unseen = pd.DataFrame(False, typed.index, typed.columns)
        for name, held in opened.known.items():
            if not isinstance(held, type):
                unseen[name] = typed[name].notna() & ~typed[name].isin(list(held))
                _point_out_case(name, typed[name][unseen[name]].unique(), held)
                unseen[name] &= not opened.column(name).n_other  # which holds all new labels
        return cls(opened, cells, names, typed, unseen, {**usual, **notations}, reading.conventions)

    @cached_property
    def decimal(self) -> str:
        return self.cells.decimal(self.conventions)

    @cached_property
    def is_blank(self) -> pd.Series:
        """Whether each line of the file is empty."""
        return (self.cells.frame.isna() | self.cells.frame.isin([""])).all(axis=1)

    def write(self, frame: pd.DataFrame) -> None:
        write_rows(frame, self.output, self.raw, self.decimal, self.cells)

    def write_with(self, added: list[tuple[str, Any]]) -> None:
        """Write the table with new columns after the user's, none of which is replaced."""
        columns, renamed = dict(self.cells.frame.items()), []
        for name, values in added:
            columns[free := free_name(name, columns)] = values
            renamed += [free] * (free != name)
        if renamed:
            note(f"The usual names were taken, so the new columns include {listed(renamed)}.")
        self.write(pd.DataFrame(columns, index=self.cells.frame.index))


def _point_out_case(name: Hashable, unseen: Iterable[Hashable], labels: Iterable[Hashable]) -> None:
    folded = {label.lower(): label for label in labels if isinstance(label, str)}
    for label in [label for label in unseen if spell(label).lower() in folded][:1]:
        warn(
            f"Column {name!r} has {label!r} where the model has {folded[spell(label).lower()]!r}. "
            "--ignore-case makes them one."
        )
