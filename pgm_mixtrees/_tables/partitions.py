"""Dask DataFrames as a source of rows. Dask does all scheduling; only statistics come back."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable
from functools import partial, reduce
from typing import Any

import dask
import numpy as np
import pandas as pd

from .._core.blocks import Block
from .._core.rows import Rows, add
from .._core.threads import threads
from .columns import Column, Tally
from .inputs import as_table, is_dask
from .judging import SchemaBuilder
from .schema import Schema, report_unseen
from .sources import Labelled, Training, check_not_empty, encode
from .targets import class_column

_CLASS, _WEIGHT = "__mixtrees_class__", "__mixtrees_weight__"
_FAN_IN = 4


def _add_copies(*results: Any) -> Any:
    # A task may be run again after a worker is lost, so its inputs must stay as they are.
    return reduce(add, results[1:], copy.deepcopy(results[0]))


def _reduced(function: Callable[[Any], Any], partitions: list[Any], combine: Any) -> Any:
    """Apply `function` to each partition, and combine the results in a fixed tree."""
    sent = dask.delayed([function], traverse=False, pure=False)  # one copy serves all the tasks
    level = [dask.delayed(_call, pure=False)(sent, partition) for partition in partitions]
    while len(level) > 1:
        groups = [level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN)]
        level = [dask.delayed(combine, pure=False)(*group) for group in groups]
    return level[0].compute()


def _call(sent: list[Callable[[Any], Any]], partition: Any) -> Any:
    with threads(1):  # the scheduler spreads the work
        return sent[0](partition)


def _through(open_blocks: Any, functions: tuple[Any, ...], partition: Any) -> Any:
    results = (reduce(lambda x, f: f(x), functions, block) for block in open_blocks(partition))
    return reduce(add, results)


class DaskParts:
    """Blocks that are read, encoded and mapped afresh in every pass, one task a partition."""

    def __init__(self, partitions: list[Any], open_blocks: Any, functions: tuple = ()) -> None:
        self.partitions, self.open_blocks, self.functions = partitions, open_blocks, functions

    def map(self, function: Callable[[Any], Any]) -> DaskParts:
        return DaskParts(self.partitions, self.open_blocks, (*self.functions, function))

    def sum(self, function: Callable[[Any], Any]) -> Any:
        task = partial(_through, self.open_blocks, (*self.functions, function))
        return _reduced(task, self.partitions, _add_copies)

    def first(self, function: Callable[[Any], Any]) -> Any:
        opened = partial(_first_block, self.open_blocks)
        return DaskParts(self.partitions[:1], opened, self.functions).sum(function)


def _first_block(open_blocks: Any, partition: Any) -> list[Block]:
    return open_blocks(partition)[:1]


def _partitions(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    as_table(X._meta)  # checks the names
    for name, extra, key in ("y", y, _CLASS), ("sample_weight", sample_weight, _WEIGHT):
        if extra is None:
            continue
        if not is_dask(extra) or extra.ndim != 1:
            raise TypeError(
                f"With a Dask DataFrame, {name} must be a Dask Series of the same rows."
            )
        X = X.assign(**{key: extra})
    return X.to_delayed()


def _labelled(partition: pd.DataFrame) -> Labelled:
    table = as_table(partition.drop(columns=[_CLASS, _WEIGHT], errors="ignore"))
    return Labelled.read(table, partition.get(_CLASS), partition.get(_WEIGHT))


def _class_tally(partition: pd.DataFrame) -> list[Tally]:
    data = _labelled(partition)
    assert data.classes is not None
    return [data.classes.tally(data.weights, None, 1).shortened()]


def _tallies(names: list[Hashable], target: Column | None, partition: pd.DataFrame) -> list[Tally]:
    data = _labelled(partition)
    classes, n_classes = data.class_codes(target), len(target.labels) if target else 1
    columns = data.table.small() or data.table
    cells = (columns.cells(data.table.names.index(name)) for name in names)
    return [one.tally(data.weights, classes, n_classes).shortened() for one in cells]


def _add_tallies(*results: list[Tally]) -> list[Tally]:
    return [reduce(add, tallies).shortened() for tallies in zip(*results)]


def _blocks(schema: Schema, target: Column | None, unknown: str, partition: Any) -> list[Block]:
    data = _labelled(partition)
    encoded = encode(schema, data.table, data.weights, data.class_codes(target))
    report_unseen(encoded.unseen, unknown)
    return encoded.blocks


def _survey(block: Block) -> tuple[int, float, np.ndarray]:
    total = block.n_rows if block.weights is None else block.weights.sum()
    return block.n_rows, total, block.codes.min(axis=1, initial=0) < 0


def _rows(partitions: list[Any], schema: Schema, target: Column | None, unknown: str) -> Rows:
    parts = DaskParts(partitions, partial(_blocks, schema, target, unknown))
    n_rows, total, incomplete = parts.sum(_survey)
    check_not_empty(n_rows, len(schema.names))
    return Rows(parts, schema.arities, incomplete, n_rows, float(total))


def encode_partitions(schema: Schema, X: Any, sample_weight: Any, unknown: str) -> Rows:
    """The rows of a Dask DataFrame under a known schema."""
    schema.locate(as_table(X._meta))
    return _rows(_partitions(X, None, sample_weight), schema, None, unknown)


def learn_partitions(X: Any, y: Any, sample_weight: Any, builder: SchemaBuilder) -> Training:
    """Settle labels and bins over all partitions."""
    check_not_empty(1, len(builder.names))
    partitions, target = _partitions(X, y, sample_weight), None
    if y is not None:
        target = class_column(_reduced(_class_tally, partitions, _add_tallies)[0])
        check_not_empty(len(target.labels), 1)
    tallies = _reduced(partial(_tallies, builder.names, target), partitions, _add_tallies)
    schema = builder.finish([builder.judge(j, tally) for j, tally in enumerate(tallies)])
    return Training(schema, _rows(partitions, schema, target, "error"), target)


def _framed(method: Any, seed: int | None, partition: Any, partition_info: Any = None) -> Any:
    number = partition_info["number"] if partition_info else 0
    with threads(1):
        options = {} if seed is None else {"random_state": np.random.default_rng([seed, number])}
        result = method(partition, **options)
    if isinstance(result, pd.DataFrame):
        return result
    kind = pd.Series if result.ndim == 1 else pd.DataFrame
    return kind(result, index=partition.index, dtype=result.dtype)


def map_rows(method: Callable[..., Any], X: Any, seed: int | None = None) -> Any:
    """A lazy collection of `method`'s results. With a `seed`, each partition draws its own way."""
    task = partial(_framed, method, seed)
    meta = task(dask.dataframe.utils.clear_known_categories(X._meta))

    def run(partition: Any, partition_info: Any = None) -> Any:
        return task(partition, partition_info)

    return X.map_partitions(run, meta=meta, enforce_metadata=False)
