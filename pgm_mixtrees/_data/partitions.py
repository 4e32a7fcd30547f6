"""Dask DataFrames as a source of rows. Dask does all scheduling; only statistics come back."""

from __future__ import annotations

import copy
import uuid
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import accumulate
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from dask.dataframe.utils import clear_known_categories

from .._threads import threads
from .._wording import InputError, parts_of
from .blocks import Block
from .columns import Column, Tally
from .inputs import as_table, is_dask
from .rows import Rows, add
from .schema import Schema, Unseen, locate, report_unseen
from .schema_builder import SchemaBuilder
from .sources import Labelled, Training, check_not_empty, encode, merge_unseen
from .targets import class_column, least_weight

_FAN_IN = 4  # results that one task adds up


class _OnPartitions:
    """A function for Dask to run on each partition, sent as it is and never hashed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.token = function, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.token

    def __call__(self, *parts: Any, partition_info: Any = None) -> Any:
        with threads(1):  # the scheduler spreads the work
            return self.function(partition_info["number"], *parts)

    def over(self, frame: Any, *others: Any, meta: Any) -> Any:
        options = {"enforce_metadata": False, "align_dataframes": False, "token": "mixtrees"}
        return frame.map_partitions(self, *others, meta=meta, **options)


def _beside(X: Any, name: str, values: Any) -> Any:
    """`values`, cut into the same partitions as `X`."""
    if not is_dask(values) or values.ndim != 1:
        raise TypeError(f"With a Dask DataFrame, {name} must be a Dask Series of the same rows.")
    if X.known_divisions and values.known_divisions and X.divisions != values.divisions:
        ends = [(part.divisions[0], part.divisions[-1]) for part in (X, values)]
        values = values.repartition(divisions=X.divisions) if ends[0] == ends[1] else values
    if values.npartitions != X.npartitions:
        raise ValueError(
            f"{name} has {values.npartitions} partitions, but X has {X.npartitions}. Take both "
            "from one Dask DataFrame."
        )
    return values


def _read(
    names: list[str], function: Callable[..., Any], number: int, frame: Any, *extras: Any
) -> Any:
    for name, values in zip(names, extras):
        if len(values) != len(frame):
            raise ValueError(
                f"In partition {number}, {name} has {len(values)} rows but X has {len(frame)}. "
                "Take both from one Dask DataFrame."
            )
    try:
        data = Labelled.read(as_table(frame), **dict(zip(names, extras)))
    except ValueError as error:  # its counts and positions are those of one partition
        raise InputError(f"In partition {number}: ", *parts_of(error)) from None
    return function(data._replace(partition=number))


class Partitions(NamedTuple):
    """A Dask DataFrame with the classes and weights of its rows, matched by position."""

    frame: Any
    extras: dict[str, Any]

    @classmethod
    def of(cls, X: Any, **extras: Any) -> Partitions:
        as_table(X._meta)  # checks the names
        return cls(X, {k: _beside(X, k, extra) for k, extra in extras.items() if extra is not None})

    def each(self, function: Callable[[Labelled], Any]) -> list[Any]:
        """A delayed result for each partition. Dask fuses it with the reading, so no rows move."""
        task = _OnPartitions(partial(_read, list(self.extras), function))
        return task.over(self.frame, *self.extras.values(), meta=(None, object)).to_delayed()

    def reduce(self, function: Callable[[Labelled], Any], combine: Callable[..., Any]) -> Any:
        """One pass. Results are combined in a fixed tree, whichever worker ends first."""
        level = self.each(function)
        while len(level) > 1:
            groups = [level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN)]
            level = [dask.delayed(_combined, pure=False)(combine, *group) for group in groups]
        return level[0].compute()


def _combined(combine: Callable[[Any, Any], Any], first: Any, *others: Any) -> Any:
    # A task may be run again after a worker is lost, so its inputs must stay as they are.
    return reduce(combine, others, copy.deepcopy(first))


_Place = tuple[int, int]  # of a block: its partition, and its number within that


def _anywhere(function: Callable[[Any], Any], place: _Place, value: Any) -> Any:
    return function(value)


def _numbered(function: Callable[..., Any], starts: dict, place: _Place, block: Block) -> Any:
    return function(starts[place], block)


def _size(place: _Place, block: Block) -> list[tuple[_Place, int]]:
    return [(place, block.n_rows)]


@dataclass(frozen=True)
class _Pipeline:
    """What a worker does with a partition: encode it, map its blocks, and add up the results."""

    schema: Schema
    target: Column | None
    steps: tuple[Callable[[_Place, Any], Any], ...] = ()
    n_blocks: int | None = None

    def then(self, function: Callable[[Any], Any]) -> _Pipeline:
        return self.with_step(partial(_anywhere, function))

    def with_step(self, step: Callable[[_Place, Any], Any]) -> _Pipeline:
        return replace(self, steps=(*self.steps, step))

    def _through(self, place: _Place, block: Block) -> Any:
        # A block lives for one pass, so nothing that is derived from it is worth keeping.
        return reduce(
            lambda value, step: step(place, value), self.steps, replace(block, keep=False)
        )

    def __call__(self, data: Labelled) -> Any:
        encoded = encode(self.schema, data.table, data.weights, data.class_codes(self.target))
        blocks = enumerate(encoded.blocks[: self.n_blocks])
        return reduce(add, (self._through((data.partition, i), block) for i, block in blocks))


class DaskParts(NamedTuple):
    """Blocks that are read, encoded and mapped afresh in every pass, one task a partition."""

    partitions: Partitions
    pipeline: _Pipeline
    leading: int  # the first partition that has rows

    def map(self, function: Callable[[Any], Any]) -> DaskParts:
        return self._replace(pipeline=self.pipeline.then(function))

    def map_numbered(self, function: Callable[[int, Block], Any]) -> DaskParts:
        places, sizes = zip(*self.partitions.reduce(self.pipeline.with_step(_size), add))
        starts = dict(zip(places, accumulate(sizes, initial=0)))
        return self._replace(pipeline=self.pipeline.with_step(partial(_numbered, function, starts)))

    def sum(self, function: Callable[[Any], Any]) -> Any:
        return self.partitions.reduce(self.pipeline.then(function), add)

    def first(self, function: Callable[[Any], Any]) -> Any:
        pipeline = replace(self.pipeline.then(function), n_blocks=1)
        return self.partitions.each(pipeline)[self.leading].compute()


@dataclass(frozen=True)
class _Summary:
    """What a first pass finds out."""

    sizes: list[int]  # of the partitions
    total: float
    least_weight: float
    incomplete: Any = False
    tallies: list[Tally] = field(default_factory=list)
    unseen: Unseen = field(default_factory=dict)

    @classmethod
    def of(cls, data: Labelled, **found: Any) -> _Summary:
        n_rows = data.table.n_rows
        total = n_rows if data.weights is None else data.weights.sum()
        return cls([n_rows], total, least_weight(data.weights), **found)

    def __add__(self, other: _Summary) -> _Summary:
        tallies = [(a + b).shortened() for a, b in zip(self.tallies, other.tallies)]
        return _Summary(
            self.sizes + other.sizes,
            self.total + other.total,
            min(self.least_weight, other.least_weight),
            self.incomplete | other.incomplete,
            tallies or self.tallies or other.tallies,
            merge_unseen(self.unseen, other.unseen),
        )


def _tally_classes(data: Labelled) -> _Summary:
    if not data.table.n_rows or data.classes is None:
        return _Summary.of(data)
    return _Summary.of(data, tallies=[data.classes.tally(data.weights, None, 1).shortened()])


def _tally_columns(names: list[Hashable], target: Column | None, data: Labelled) -> _Summary:
    if not data.table.n_rows:  # its types and categories may be mere placeholders
        return _Summary.of(data)
    classes, n_classes = data.class_codes(target), len(target.labels) if target else 1
    where = locate(names, data.table, len(names), "the model")  # files may order them differently
    cells = map((data.table.small() or data.table).cells, where)
    tallies = [column.tally(data.weights, classes, n_classes).shortened() for column in cells]
    return _Summary.of(data, tallies=tallies)


def _check_codes(schema: Schema, data: Labelled) -> _Summary:
    encoded = encode(schema, data.table)
    return _Summary.of(data, incomplete=encoded.incomplete, unseen=encoded.unseen)


def _summarise(partitions: Partitions, function: Callable[[Labelled], _Summary]) -> _Summary:
    summary = partitions.reduce(function, add)
    weighted = "sample_weight" in partitions.extras
    check_not_empty(sum(summary.sizes), len(partitions.frame.columns), weighted)
    return summary


def _rows(partitions: Partitions, pipeline: _Pipeline, summary: _Summary) -> Rows:
    parts = DaskParts(partitions, pipeline, int(np.flatnonzero(summary.sizes)[0]))
    size = sum(summary.sizes), float(summary.total), summary.least_weight
    schema = pipeline.schema
    columns = schema.arities, summary.incomplete, schema.smooth
    return Rows(parts, *columns, *size, unordered=schema.unordered, values=schema.values)


def encode_partitions(schema: Schema, X: Any, sample_weight: Any, unknown: str) -> Rows:
    """The rows of a Dask DataFrame under a known schema."""
    schema.locate(as_table(X._meta))
    partitions = Partitions.of(X, sample_weight=sample_weight)
    summary = _summarise(partitions, partial(_check_codes, schema))
    report_unseen(summary.unseen, unknown)
    return _rows(partitions, _Pipeline(schema, None), summary)


def read_partitions(X: Any, y: Any, sample_weight: Any, builder: SchemaBuilder) -> Training:
    """Settle labels and bins over all partitions."""
    check_not_empty(1, len(builder.names))
    partitions, target = Partitions.of(X, y=y, sample_weight=sample_weight), None
    if y is not None:
        target = class_column(_summarise(partitions, _tally_classes).tallies[0])
    summary = _summarise(partitions, partial(_tally_columns, builder.names, target))
    columns = [builder.column(j, tally) for j, tally in enumerate(summary.tallies)]
    schema = builder.finish(columns)
    kept = [(tally, column) for tally, column in zip(summary.tallies, columns) if column]
    incomplete = [tally.missing and not column.gap_state for tally, column in kept]
    summary = replace(summary, incomplete=np.array(incomplete))
    return Training(schema, _rows(partitions, _Pipeline(schema, target), summary), target)


def _scored(score: Callable[..., float], data: Labelled) -> np.ndarray:
    total, classes = _Summary.of(data).total, data.classes
    assert classes is not None
    mean = score(data.table, classes.values[classes.index], data.weights) if total else 0.0
    return np.array([mean * total, total, data.table.n_rows], np.float64)


def mean_score(score: Callable[..., float], X: Any, y: Any, sample_weight: Any) -> float:
    """The mean over all rows of ``score(X, y, sample_weight)``, taken partition by partition."""
    partitions = Partitions.of(X, y=_beside(X, "y", y), sample_weight=sample_weight)
    scores, total, n_rows = partitions.reduce(partial(_scored, score), add)
    check_not_empty(n_rows, 1, sample_weight is not None)
    return float(scores / total)


class _Seed(NamedTuple):
    """Gives each partition draws of its own."""

    value: int
    sorted_index: bool  # then no two partitions are alike

    def generator(self, number: int, partition: pd.DataFrame) -> np.random.Generator:
        contents = zlib.crc32(pd.util.hash_pandas_object(partition).values)
        # Dask numbers only the partitions that it computes, so the number is a last resort.
        return np.random.default_rng([self.value, contents, 0 if self.sorted_index else number])


def _answer(method: Callable[..., Any], seed: _Seed | None, number: int, partition: Any) -> Any:
    options = {} if seed is None else {"random_state": seed.generator(number, partition)}
    result = method(partition, **options)
    if isinstance(result, pd.DataFrame):
        return result
    kind = pd.Series if result.ndim == 1 else pd.DataFrame
    return kind(result, index=partition.index, dtype=result.dtype)


def map_rows(method: Callable[..., Any], X: Any, seed: int | None) -> Any:
    """A lazy collection of `method`'s results. With a `seed`, each partition draws its own way."""
    answer = partial(_answer, method, None if seed is None else _Seed(seed, X.known_divisions))
    return _OnPartitions(answer).over(X, meta=clear_known_categories(answer(0, X._meta)))
