"""The container of a model file: data only, checksummed and versioned.

`model_format.py` says what an estimator puts in it, and docs/model-format.md describes both.
"""

import datetime
import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, MappingView, Set
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from .._data.columns import Column, Kind, objects
from .._data.pieces import Pieces
from .._data.scales import Scale
from .._data.schema import Schema
from .._data.units import unit_like
from .._limits import MAX_STATES
from .._model.forests import Forests
from .._model.mixture import Mixture
from .._model.rounding import Packed, packed, unpacked
from .._wording import Advice, InputError
from .atomic import replacing
from .old_columns import scale_of_quantiles, upgraded

MAGIC, VERSION = b"pgm_mixtrees", 3
_MALFORMED = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError),
    *(zipfile.BadZipFile, zlib.error),
)


class Saved(NamedTuple):
    """An estimator as data."""

    kind: str
    parameters: dict[str, Any]
    state: dict[str, Any]


def _zone(moment: datetime.datetime) -> str | None:
    return getattr(moment.tzinfo, "key", getattr(moment.tzinfo, "zone", None))


def _zoned(moment: Any, zone: str | None) -> Any:
    if zone is None:
        return moment
    # Given the name, pandas 2 takes the zone from pytz, as it did for the fitted table.
    return moment.astimezone(zone if isinstance(moment, pd.Timestamp) else ZoneInfo(zone))


def _duration(count: int, unit: Any = "ns") -> pd.Timedelta:
    return pd.Timedelta(np.timedelta64(count, unit))


def _frame_parts(frame: pd.DataFrame) -> tuple[Any, ...]:
    dtypes = [str(dtype) for dtype in frame.dtypes]
    return frame.to_numpy(), frame.index, frame.columns, dtypes, frame.index.name


def _frame(values: Any, index: Any, columns: Any, dtypes: Any = (), name: Any = None) -> Any:
    return pd.DataFrame(values, index.rename(name), columns).astype(dict(zip(columns, dtypes)))


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random = np.random.RandomState(_generator(state).bit_generator)
    random.set_state(state)
    return random


def _generator(state: dict[str, Any]) -> np.random.Generator:
    kinds = "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"
    bits = {kind: getattr(np.random, kind) for kind in kinds}[state["bit_generator"]]()
    bits.state = state
    return np.random.Generator(bits)


def checked_forests(arities: Any, parents: Any) -> Forests:
    """Validate forests from a file, since the kernels check no bounds."""
    arities, parents = np.array(arities, np.int64), np.array(parents, np.int32, order="C")
    (d,) = arities.shape
    if arities.min() < 1 or arities.max() > MAX_STATES or parents.shape[1:] != (d,):
        raise ValueError("its forests do not fit its columns")
    if parents.min() < -1 or parents.max() >= d:
        raise ValueError("a parent is not a column")
    ancestors = np.append(parents, np.full((len(parents), 1), -1), axis=1)
    for _ in range(d.bit_length()):
        ancestors = np.take_along_axis(ancestors, ancestors, axis=1)
    if (ancestors >= 0).any():
        raise ValueError("its edges form a cycle")
    return Forests(arities, parents)


# In the order of the file. Format 1 has the first four parts of a column and of a mixture, and
# format 2 the first nine of a column.
_COLUMN_PARTS = (
    *("labels", "dtype", "cuts", "medians"),
    *("scale", "bins", "smooth", "nominal", "gap_state"),
    *("kind", "n_other", "wild"),
)
_SCALE_PARTS = "lows", "highs", "means", "span", "origin", "step", "wild"


def _scale_parts(scale: Scale) -> tuple[Any, ...]:
    parts = "unit.example", "unit.dtype", "pieces.table", "decimals", *_SCALE_PARTS
    return attrgetter(*parts)(scale)


def _scale(example: Any, dtype: str | None, table: Any, decimals: int | None, *parts: Any) -> Scale:
    pieces = Pieces.of_table(table, decimals)
    return Scale(unit_like(example, dtype), pieces, **dict(zip(_SCALE_PARTS, parts, strict=True)))


def _column_parts(column: Column) -> tuple[Any, ...]:
    if column.bins and column.kind:  # their scale follows from that of the fine states
        column = replace(column, bins=replace(column.bins, scale=None))
    return attrgetter(*_COLUMN_PARTS)(column)


def _column(*parts: Any) -> Column:
    named = dict(zip(_COLUMN_PARTS, parts))
    column = Column(**named)
    if "kind" not in named:
        return upgraded(column)
    return column.with_bins(column.bins) if column.bins and column.kind else column


def _mixture_parts(mixture: Mixture) -> tuple[Any, ...]:
    stored = packed(mixture)
    tables = mixture.tables if stored is None else tuple(stored)
    forests = mixture.arities, mixture.forests.parents
    return *forests, mixture.weights, tables, mixture.effective, mixture.members


def _mixture(
    arities: Any,
    parents: Any,
    weights: Any,
    tables: Any,
    effective: Any = None,
    members: Any = None,
) -> Mixture:
    forests = checked_forests(arities, parents)
    if isinstance(tables, tuple):
        tables = unpacked(forests, Packed(*tables))
    weights, tables = np.array(weights, np.float64), np.array(tables, np.float64)
    if weights.shape != (len(forests),) or tables.shape != (forests.n_cells,):
        raise ValueError("its tables do not fit its forests")
    sums = np.append(forests.row_sums(tables), weights.sum())
    if min(tables.min(), weights.min()) < 0 or not (abs(sums - 1) < 1e-6).all():
        raise ValueError("its probabilities do not form distributions")
    if members is not None and (members.shape != weights.shape or members.dtype.kind != "i"):
        raise ValueError("its ensemble does not fit its forests")
    return Mixture(forests, weights, tables, effective, members)


# Tag: the type, how to take a value apart, and how to put it together. Subclasses come first.
_TYPES: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "estimator": (Saved, tuple, Saved),
    "schema": (Schema, lambda s: (s.names, s.columns, s.inputs, s.library), Schema),
    "column": (Column, _column_parts, _column),
    "kind": (Kind, lambda kind: [kind.value], Kind),
    "pieces": (Scale, _scale_parts, _scale),
    "scale": ((), list, scale_of_quantiles),  # only read, from format 2
    "mixture": (Mixture, _mixture_parts, _mixture),
    "float": (float, lambda x: [repr(x)], float),
    "tuple": (tuple, list, lambda *items: items),
    "set": (set, list, lambda *items: set(items)),
    "frozenset": (frozenset, list, lambda *items: frozenset(items)),
    "range": (range, lambda r: (r.start, r.stop, r.step), range),
    "dict": (dict, lambda d: map(list, d.items()), lambda *items: dict(items)),
    "bytes": (bytes, lambda b: [b.hex()], bytes.fromhex),
    "uuid": (UUID, lambda x: [x.hex], UUID),
    "decimal": (Decimal, lambda x: [str(x)], Decimal),
    "fraction": (Fraction, Fraction.as_integer_ratio, Fraction),
    "timestamp": (
        pd.Timestamp,
        lambda t: (t.isoformat(), _zone(t), t.unit),
        lambda text, zone, unit: _zoned(pd.Timestamp(text).as_unit(unit), zone),
    ),
    "datetime": (
        datetime.datetime,
        lambda t: (t.isoformat(), _zone(t)),
        lambda text, zone: _zoned(datetime.datetime.fromisoformat(text), zone),
    ),
    "date": (datetime.date, lambda d: [d.isoformat()], datetime.date.fromisoformat),
    "time": (datetime.time, lambda t: [t.isoformat()], datetime.time.fromisoformat),
    "duration": (pd.Timedelta, lambda t: [int(t.asm8.view("i8")), t.unit], _duration),
    "timedelta": (
        datetime.timedelta,
        lambda t: (t.days, t.seconds, t.microseconds),
        datetime.timedelta,
    ),
    "period": (pd.Period, lambda p: (str(p), p.freqstr), pd.Period),
    "interval": (pd.Interval, lambda i: (i.left, i.right, i.closed), pd.Interval),
    "objects": (
        np.ndarray,
        lambda a: (a.ravel().tolist(), a.shape),
        lambda x, s: objects(x).reshape(s),
    ),
    "index": (pd.Index, list, lambda *items: pd.Index(items, tupleize_cols=False)),
    "series": (pd.Series, lambda s: (s.to_numpy(), s.index), pd.Series),
    "frame": (pd.DataFrame, _frame_parts, _frame),
    "path": (os.PathLike, lambda p: [os.fspath(p)], str),
    "random_state": (np.random.RandomState, lambda r: [r.get_state(legacy=False)], _random_state),
    "generator": (np.random.Generator, lambda g: [g.bit_generator.state], _generator),
}


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS":
        value = float(value) if isinstance(value, np.floating) else value.item()
    if type(value) in (type(None), bool, int, str) or (
        type(value) is float and math.isfinite(value)
    ):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and value.dtype != object:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    for tag, (kind, parts, _) in _TYPES.items():
        if isinstance(value, kind):
            return {tag: [_encode(part, arrays) for part in parts(value)]}
    if isinstance(value, Set | MappingView | pd.api.extensions.ExtensionArray):
        return _encode(list(value), arrays)  # type: ignore[arg-type]  # such as a graph's edges
    raise TypeError(
        f"Cannot save {value!r}: a model file holds no {type(value).__name__}. "
        "Use text, numbers, bools or dates as names, labels and parameters."
    )


def _decode(value: Any, archive: zipfile.ZipFile, build: Callable[[Saved], Any]) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive, build) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, parts),) = value.items()
    if tag == "array":
        return np.load(io.BytesIO(archive.read(f"{parts}.npy")), allow_pickle=False)
    value = _TYPES[tag][2](*_decode(parts, archive, build))
    return build(value) if tag == "estimator" else value


def _checksum(version: int, body: bytes) -> bytes:
    """The file's checksum. From format 3 it covers the version number, which damage could lower."""
    return hashlib.sha256(b"%d" % version * (version >= 3) + body).hexdigest().encode()


def write_archive(saved: Saved, path: str | os.PathLike[str]) -> None:
    arrays: list[np.ndarray] = []
    members = {"model.json": json.dumps(_encode(saved, arrays)).encode()}
    for number, array in enumerate(arrays):
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"{number}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    body = buffer.getvalue()
    with replacing(path) as scratch:
        scratch.write_bytes(b"%s %d %s\n" % (MAGIC, VERSION, _checksum(VERSION, body)) + body)


def read_archive(path: str | os.PathLike[str], build: Callable[[Saved], Any]) -> Any:
    """Open a model file. `build` makes each estimator in it."""
    with open(path, "rb") as file:
        header = file.readline(200).removesuffix(b"\n").split(b" ")
        if len(header) != 3 or header[0] != MAGIC or not header[1].isdigit() or not int(header[1]):
            raise InputError(
                f"{path} is not a pgm_mixtrees model, or its start is damaged or truncated. ",
                Advice("Give a file written by save() or by ", "Give a file written by "),
                "`mixtrees fit`.",
            )
        body = file.read()
    if int(header[1]) > VERSION:
        raise ValueError(
            f"{path} has format version {int(header[1])}, newer than this release reads "
            f"({VERSION}), unless its first line is damaged. Upgrade pgm_mixtrees."
        )
    if _checksum(int(header[1]), body) != header[2]:
        raise ValueError(
            f"{path} is damaged: its checksum shows that it was truncated or altered after saving. "
            "Restore it, or save the model again."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            return _decode(json.loads(archive.read("model.json")), archive, build)
    except _MALFORMED as error:
        raise ValueError(
            f"{path} holds something that this release cannot read ({error}). It was altered, or "
            "saved by a newer release: upgrade pgm_mixtrees."
        ) from error
