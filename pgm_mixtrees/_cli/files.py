"""The files that a command reads and writes, and the flags that name them."""

from __future__ import annotations

import glob
import io
import os
import sys
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

from .._io.archive import MAGIC
from .._io.tables.amounts import Amounts
from .._io.tables.cells import RawTable
from .._io.tables.distinct import Distinct
from .._io.tables.first_file import FirstFile
from .._io.tables.reading import TABLES
from .._io.tables.writing import TYPED_FORMATS, output_format, write_table
from .._wording import counted
from .terminal import note

Command = Callable[..., None]

MAX_SAMPLED_CELLS = 10**8


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)  # no shell on Windows does


PATH = _Path(path_type=Path, readable=False)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


model_argument = click.argument("model_path", metavar="MODEL", type=PATH)
data_argument = click.argument("data", type=PATH)
raw_option = click.option(
    "--raw", is_flag=True, help="In CSV, put no ' before a cell such as =1+1."
)
table_output = options(
    click.option(
        "-o", "--output", type=PATH, help="A .csv, .tsv, .csv.gz, .xlsx or .parquet file to write."
    ),
    raw_option,
)


def count_option(
    *names: str, help: str, least: int = 1, most: int | None = None, default: int | None = None
) -> Callable[[Command], Command]:
    """A flag that takes a whole number."""
    kind = click.IntRange(least, most)
    return click.option(*names, type=kind, metavar="N", default=default, help=help)


def seed_option(default: int | None, help: str) -> Callable[[Command], Command]:
    return count_option("--seed", least=0, most=2**32 - 1, default=default, help=help)


def is_model(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC) + 1) == MAGIC + b" "


def find_tables(names: Sequence[Path]) -> dict[Path, Path]:
    """The files that folders and patterns stand for, each with its path within its folder."""
    files: dict[Path, tuple[Path, Path]] = {}
    for name in names:
        paths = [name] if name.exists() else sorted(map(Path, glob.glob(str(name), recursive=True)))
        if not paths:
            raise FileNotFoundError(f"Cannot read {name}: there is no such file.")
        for path in paths:
            found = _tables_in(path) if path.is_dir() else [(path, Path(path.name))]
            # A file that is named twice counts once.
            files = {file.resolve(): (file, within) for file, within in found} | files
    if not files:
        raise FileNotFoundError(f"{names[0]} holds no {', '.join(TABLES)} file.")
    return dict(sorted(files.values()))


def _tables_in(folder: Path) -> Iterable[tuple[Path, Path]]:
    for path in folder.rglob("*"):
        within = path.relative_to(folder)
        # Spark, Excel and others keep their own records under such names.
        hidden = any(part.startswith((".", "_", "~$")) for part in within.parts)
        if path.name.lower().endswith(TABLES) and path.is_file() and not hidden:
            yield path, within


def check_output(output: Path, inputs: Iterable[Path], flag: str = "--output") -> None:
    """Fail before any work is done, if `output` cannot or must not be written."""
    target = Path(os.path.realpath(output))
    for path in inputs:
        linked = target.exists() and path.exists() and target.samefile(path)
        if linked or target == Path(os.path.realpath(path)):
            raise ValueError(f"{flag} {output} would replace {path}. Choose another name.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {output}: its folder does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {output}: it is not a plain file. Give {flag} a file's name.")
    if not all(os.access(path, os.W_OK) for path in (target, target.parent) if path.exists()):
        raise PermissionError(f"Cannot write {output}: permission is denied. Choose another place.")


def _format_of(output: Path | None) -> str:
    """The suffix that decides an output's format, which is empty for standard output."""
    return "" if output is None or str(output) == "-" else output_format(output)


def check_table_output(output: Path | None, *inputs: Path) -> None:
    if output and str(output) != "-":
        check_output(output, inputs)
        output_format(output)


def free_name(name: str, taken: Container[Hashable]) -> str:
    """`name`, numbered if the user has a column of that name."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    return free


def write_rows(
    frame: pd.DataFrame,
    output: Path | None,
    raw: bool,
    decimal: str = ".",
    source: RawTable | None = None,
) -> None:
    """Write to a file or to standard output. `source` is the table that the rows came from."""
    sep = ";" if decimal == "," or (source and source.sep == ";") else ","
    untyped: list[Hashable] = list(source.frame) if source and source.sep else []
    has_mark = bool(source and source.has_byte_order_mark)
    write = partial(write_table, frame, sep=sep, decimal=decimal, raw=raw, byte_order_mark=has_mark)
    if output and _format_of(output):
        write(output, untyped=untyped)
        note(f"Wrote {counted(len(frame), 'row')} to {output}.")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected table is UTF-8 with its own line ends, whatever the locale.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", newline="")
    write(sys.stdout)
    sys.stdout.flush()


def write_drawn(drawn: pd.DataFrame, first_file: FirstFile, output: Path | None, raw: bool) -> None:
    """Write new rows, with amounts and dates spelled as in the file that was fitted on."""
    notations = {name: n for name, n in first_file.notations.items() if name in drawn}
    for name, notation in notations.items():
        if isinstance(notation, Amounts) or _format_of(output) not in TYPED_FORMATS:
            drawn[name] = Distinct.of_series(drawn[name]).mapped(notation.write)
    # One table has one decimal mark.
    has_commas = any(isinstance(n, Amounts) and n.decimal == "," for n in notations.values())
    if ".tsv" in _format_of(output):  # where 1.234 would be read by the mark of the model's file
        has_commas |= first_file.decimal == ","
    write_rows(drawn, output, raw, "," if has_commas else ".")
