"""Many table files, or a large one, as one Dask DataFrame that is read by the usual rules."""

import itertools
import re
import tempfile
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

import dask
import dask.dataframe as dd
import pandas as pd

from ..._wording import InputError, Option, listed, warn
from .cells import Findings, NoRowsError, RawTable
from .column_types import ColumnType
from .contents import TableContents, contents_of, merged
from .conventions import Conventions
from .converting import convert
from .distinct import columns_of
from .formats import PARQUET, open_parquet, parquet_cells, text_lines, text_rows, text_table
from .header import SAMPLE, TableLayout, table_of
from .profiles import Profiles, joined, profiles_of
from .reading import read_cells, text_columns
from .statistical import STATISTICAL
from .totals import TOTAL
from .workbooks import WORKBOOK

PIECE_BYTES = 2**23  # of text
PIECE_CELLS = 2**23  # of Parquet, unless one row group has more
_HEAD_LINES = 10 * SAMPLE  # in the first piece, since some of them may be blank
_TAIL_BYTES = 2**16  # in which the last row is looked for
_MOST_DOUBTS = 5  # that are shown; files of one source have the same

Source = TypeVar("Source")


@dataclass(frozen=True)
class Piece:
    """A file, or a span of its bytes or row groups."""

    path: Path
    layout: TableLayout
    keys: Mapping[str, str] = field(default_factory=dict)  # from folders named like year=2024
    span: range | None = None
    above: int = 0  # lines above the span
    top: RawTable | None = None  # the first rows of the file, with its header

    def _cells(self) -> RawTable:
        path, layout = self.path, self.layout
        if self.span is None:
            return read_cells(path, layout)
        if path.suffix.lower() in PARQUET:
            return parquet_cells(path, self.span)
        lines = text_lines(path, layout.encoding, self.span)
        if self.top is None:
            rows, sep = text_table(path, lines, layout.sep, layout.skip)
            return table_of(path, rows, sep, layout)
        rows = list(text_rows(path, lines, self.above, self.top.sep or ","))
        return table_of(path, [self.top.header, *rows], self.top.sep, TableLayout(skip=0))

    def read(self) -> RawTable:
        cells = self._cells()
        frame = cells.frame.assign(**{k: v for k, v in self.keys.items() if k not in cells.frame})
        return replace(cells, frame=frame.rename_axis(f"{self.path}, {frame.index.name}"))


def _spans_of_text(path: Path) -> Iterator[tuple[range, int]]:
    """Spans of whole rows, and the lines above each. The first is short, to find the header in."""
    start = above = 0
    with open(path, "rb") as file:
        block = b"".join(itertools.islice(file, _HEAD_LINES))
        while block:
            # An odd number of quotes means that a cell runs on, unless the quote is a stray one.
            is_open = block.count(b'"') % 2
            for line in itertools.islice(file, SAMPLE * is_open):
                block += line
                if line.count(b'"') % 2:
                    break
            yield range(start, start + len(block)), above
            start, above = start + len(block), above + block.count(b"\n")
            block = file.read(PIECE_BYTES) + file.readline()


def _may_end_in_totals(path: Path) -> bool:
    with open(path, "rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    cells = (re.split(r'[,;\t|"]', line) for line in reversed(lines))
    first = next((cell.strip() for row in cells for cell in row if cell.strip()), "")
    return bool(TOTAL.fullmatch(first))


def _pieces(whole: Piece) -> list[Piece]:
    path, suffix = whole.path, whole.path.suffix.lower()
    if suffix in PARQUET:
        with open_parquet(path) as file:
            groups, cells = file.num_row_groups, file.metadata.num_rows * file.metadata.num_columns
        step = max(1, PIECE_CELLS * groups // max(cells, 1))
        return [replace(whole, span=range(groups)[i : i + step]) for i in range(0, groups, step)]
    # A compressed file cannot be entered in the middle, and UTF-16 has no byte that ends a line.
    whole_only = suffix in (".gz", *WORKBOOK, *STATISTICAL)
    whole_only |= "\n".encode(whole.layout.encoding or "utf-8") != b"\n"
    if whole_only or whole.layout.footer_rows or path.stat().st_size <= PIECE_BYTES:
        return [whole]
    if _may_end_in_totals(path):  # which only the sums of the whole file can tell
        return [whole]
    first, *others = (replace(whole, span=s, above=n) for s, n in _spans_of_text(path))
    top = first.read().only(())
    return [first, *(replace(piece, top=top) for piece in others)]


class _Found(NamedTuple):
    """What a piece holds. `cells` has no rows."""

    cells: RawTable
    n_rows: int
    contents: TableContents


def _look(conventions: Conventions, drop: Collection[Hashable], piece: Piece) -> _Found | None:
    try:
        cells = piece.read()
    except NoRowsError:
        return None
    kept = cells.frame.drop(columns=list(drop), errors="ignore")
    contents = contents_of(columns_of(kept), replace(conventions, sep=cells.sep), cells.text)
    empty = replace(cells, frame=cells.frame.iloc[:0].copy())
    return _Found(empty, len(cells.frame), contents) if len(cells.frame) else None


@dataclass(frozen=True)
class _Reader:
    types: dict[Hashable, ColumnType]
    conventions: Conventions
    prepare: Callable[[pd.DataFrame], pd.DataFrame]

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = columns_of(frame[list(self.types)])
        typed = convert(columns, frame.index, self.types, self.conventions)
        return self.prepare(typed).reset_index(drop=True)

    def __call__(self, piece: Piece) -> pd.DataFrame:
        return self.typed(piece.read().frame)

    def store(self, piece: Piece, path: Path) -> Path:
        self(piece).to_parquet(path)
        return path


class Folder(NamedTuple):
    frame: dd.DataFrame
    n_rows: int
    first: RawTable  # the first file's layout and names, with no rows
    findings: Findings

    def profiles(self, names: list[Hashable]) -> Profiles:
        """ColumnProfile some numeric columns, which costs one pass over the files."""
        parts = self.frame[names].to_delayed() if names else []
        return joined(dask.compute(*map(dask.delayed(profiles_of), parts)))


@contextmanager
def open_folder(
    files: Mapping[Path, Path],
    layout: TableLayout,
    conventions: Conventions,
    *,
    text: Collection[str],
    drop: Collection[Hashable],
    check: Callable[[list[str]], None],
    prepare: Callable[[pd.DataFrame], pd.DataFrame],
    cluster: bool,
) -> Iterator[Folder]:
    """Type the columns of `files`, each given with its path within the folder named.

    `check` is given the names of the columns. `prepare` is applied to each typed piece, whose index
    still says where a row stands.
    """
    pieces = []
    for path, within in files.items():
        pairs = (unquote(part).partition("=") for part in within.parts[:-1])
        keys = {k: v.replace("__HIVE_DEFAULT_PARTITION__", "") for k, is_key, v in pairs if is_key}
        pieces += _pieces(Piece(path.absolute(), layout, keys))
    look = dask.delayed(partial(_look, conventions, drop), pure=False)
    looked = dask.compute(*(look(dask.delayed(piece, traverse=False)) for piece in pieces))
    pieces, found = [piece for piece, part in zip(pieces, looked) if part], [*filter(None, looked)]
    if not found:
        raise ValueError(f"There are no rows of data in {listed(map(str, files), 3)}.")

    first = found[0].cells
    check(list(first.frame))
    for piece, part in zip(pieces, found):
        if odd := part.contents.keys() ^ found[0].contents.keys():
            raise InputError(
                f"{pieces[0].path} and {piece.path} differ in the column(s) {listed(sorted(odd))}. "
                "Give files of one table, or leave those columns out with ",
                Option("drop"),
                ".",
            )
    for doubt in [doubt for part in found for doubt in part.cells.doubts][:_MOST_DOUBTS]:
        warn(*doubt)
    known = text_columns(list(first.frame), text)
    conventions = replace(conventions, sep=first.sep)
    contents = merged(part.contents for part in found)
    findings = Findings.of(contents, conventions, known)
    reader = _Reader(findings.types, conventions, prepare)
    n_rows = sum(part.n_rows for part in found)

    def frame_of(read: Callable[[Source], pd.DataFrame], parts: list[Source]) -> dd.DataFrame:
        # Dask would turn a column of dates or booleans with gaps into text.
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_map(read, parts, meta=reader.typed(first.frame), enforce_metadata=False)

    # EM makes many passes. Parquet is quick to read again, but text is parsed once and kept.
    frame = frame_of(reader, pieces)
    if all(piece.path.suffix.lower() in PARQUET for piece in pieces):
        yield Folder(frame, n_rows, first, findings)
    elif cluster:
        yield Folder(frame.persist(), n_rows, first, findings)
    else:
        with tempfile.TemporaryDirectory(prefix="mixtrees-") as scratch:
            store = dask.delayed(reader.store, pure=False)
            stored = dask.compute(
                *(
                    store(dask.delayed(piece, traverse=False), Path(scratch, f"{i}.parquet"))
                    for i, piece in enumerate(pieces)
                )
            )
            yield Folder(frame_of(_restored, list(stored)), n_rows, first, findings)


def _restored(path: Path) -> pd.DataFrame:
    # Given `read_parquet` itself, Dask would read a file once for each selection of columns.
    return pd.read_parquet(path)
