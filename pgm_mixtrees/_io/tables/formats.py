"""The rows of text files and Parquet files, from the readers of those formats."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..._wording import InputError, Option
from .cells import RawTable, Row
from .header import SAMPLE, column_names

PARQUET = (".parquet", ".pq")
_SEPARATORS = (",", ";", "\t", "|")


def text_lines(path: Path, encoding: str | None, span: range | None = None) -> list[str]:
    """The lines of a text file, or of a span of its bytes."""
    encoding = encoding or "utf-8"
    way_out = "Name its ", Option("encoding"), ", such as cp1252 (Western Windows) or utf-16."
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else open(path, "rb") as file:
            if span:
                file.seek(span.start)
            text = file.read(len(span) if span else -1).decode(encoding)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}). Copy it again.") from error
    except LookupError as error:
        raise InputError(
            Option("encoding", encoding), " is unknown. Try utf-8 or cp1252."
        ) from error
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding} text. ", *way_out) from error
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text: it has a NUL character. ", *way_out)
    return io.StringIO(text, newline="").readlines()


def text_table(
    path: Path, lines: list[str], sep: str | None, skip: int | None
) -> tuple[list[Row], str]:
    """The rows from the top of a text file, and its separator."""
    start, lines = skip or 0, [*(line.removeprefix("\ufeff") for line in lines[:1]), *lines[1:]]
    # Excel's way to declare the separator.
    if declared := lines and re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        sep, start = sep or declared[1], max(start, 1)
    sep = _separator(path, lines[start:]) if sep is None else _checked_separator(sep)
    return list(text_rows(path, lines[start:], start, sep)), sep


def _checked_separator(sep: str) -> str:
    sep = "\t" if sep in ("tab", r"\t") else sep
    if len(sep) != 1 or sep in '"\r\n':
        raise InputError(
            Option("sep"), f" takes one character, such as ';', or the word tab, not {sep!r}."
        )
    return sep


def _separator(path: Path, lines: list[str]) -> str:
    """The separator that splits the most rows into the same number of cells."""
    sample = list(islice(filter(str.strip, lines), SAMPLE))
    even_rows = {}
    for sep in _SEPARATORS:
        try:
            widths = [len(row) for row in csv.reader(sample, delimiter=sep, skipinitialspace=True)]
        except csv.Error:
            continue  # A cell past the reader's limit: with this separator the rows do not split.
        split = Counter(width for width in widths if width > 1)
        if split and (2 * split.total() >= len(widths) or widths[0] > 1):
            even_rows[sep] = max(split.values()) / len(widths)
    best = [sep for sep, share in even_rows.items() if share == max(even_rows.values())]
    tabbed = ".tsv" in map(str.lower, path.suffixes)
    if tabbed and ("\t" in best or not any(sep in line for sep in best for line in sample[:1])):
        return "\t"
    if len(best) > 1:
        raise InputError(
            f"The cells of {path} could be separated by {best[0]!r} or by {best[1]!r}. "
            "Say which with ",
            Option("sep"),
            ".",
        )
    return best[0] if best else ","


def text_rows(path: Path, lines: list[str], above: int, sep: str) -> Iterator[Row]:
    """The rows in `lines`, which stand below `above` other lines of the file."""
    # With one more line, a quote left open on the last also runs over a line's end.
    padded = [*lines, "\n"]
    dialect: dict[str, Any] = {"delimiter": sep, "skipinitialspace": True}
    reader = csv.reader(padded, **dialect)
    shared: dict[str, str] = {}
    first = 0
    try:
        for row in reader:
            if reader.line_num - first > 1:
                # A stray quote would swallow rows. Elsewhere a space may follow a closing quote.
                next(csv.reader(padded[first : reader.line_num], strict=True, **dialect))
            # Equal cells share one string, which saves most of the memory.
            yield above + first + 1, tuple(map(shared.setdefault, row, row))
            first = reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {above + first + 1}: a quote is left open or a cell is too long "
            f'({error}). Close the quote, and write a quote inside a quoted cell as "".'
        ) from error


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"{path} is not a readable Parquet file: {reason}") from error


def parquet_cells(path: Path, groups: range | None, keep_empty: bool = False) -> RawTable:
    """The cells of a Parquet file, or of some of its row groups."""
    with open_parquet(path) as file:
        groups = range(file.num_row_groups) if groups is None else groups
        first = 1 + sum(file.metadata.row_group(i).num_rows for i in range(groups.start))
        table = file.read_row_groups(groups, use_pandas_metadata=True)
        # Beside a null, whole numbers would become floats, and booleans objects.
        nullable = {
            column.type: pd.array(np.zeros(0, column.type.to_pandas_dtype())).dtype
            for column in table.columns
            if column.null_count and (pa.types.is_integer(column.type) or column.type == pa.bool_())
        }
        frame = table.to_pandas(types_mapper=nullable.get)
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    return declared_cells(path, frame, keep_empty, first)


def declared_cells(path: Path, frame: pd.DataFrame, keep_empty: bool, first: int = 1) -> RawTable:
    """The cells of a file that declares its columns' types. Its rows are counted from `first`."""
    frame.columns = column_names(path, list(frame.columns))
    frame.index = pd.RangeIndex(first, first + len(frame), name="row")
    for name, column in frame.items():
        sample = column.dropna().head(1) if column.dtype == object else ()
        if any(isinstance(x, (bytes, dict, list, np.ndarray)) for x in sample):
            raise ValueError(
                f"{path}: column {name!r} holds lists, records or bytes. "
                "Remove it, or store it as text."
            )
    if not keep_empty and all(column.hasnans for _, column in frame.items()):
        frame = frame.dropna(how="all")
    kinds = {name: pd.api.types.infer_dtype(column) for name, column in frame.items()}
    text = frozenset(name for name, kind in kinds.items() if kind in ("string", "categorical"))
    return RawTable(frame, text=text)
