"""From a table in memory to blocks of coded rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from .._limits import MAX_STATES
from .._threads import spans
from .._wording import InputError, Option, Part
from .blocks import Block
from .columns import Column, Factorized
from .inputs import SparseTable, Table
from .rows import KEEP_CELLS, MemoryParts, RowCount, Rows, add, block_size
from .schema import Schema, Unseen
from .schema_builder import SchemaBuilder
from .sparse_blocks import SparseBlock
from .sparse_codes import encode_sparse, sparse_columns
from .targets import class_column, least_weight, read_classes, read_weights

# The sparse kernels are the quicker past NARROW columns with under SPARSE_SHARE of non-zero cells.
# Past WIDE columns they always serve, as the tables of all pairs would take gigabytes.
NARROW, WIDE, SPARSE_SHARE = 500, 8192, 0.015


class Labelled(NamedTuple):
    """A table with the weights and classes of its rows, less the rows of weight zero."""

    table: Table
    weights: np.ndarray | None = None
    classes: Factorized | None = None
    partition: int = 0  # of a Dask DataFrame

    @classmethod
    def read(cls, table: Table, y: Any = None, sample_weight: Any = None) -> Labelled:
        weights = read_weights(sample_weight, table.n_rows)
        classes = None if y is None else read_classes(y, table.n_rows)
        if weights is None or weights.all():
            return cls(table, weights, classes)
        kept = np.flatnonzero(weights)
        classes = classes and classes._replace(index=classes.index[kept])
        return cls(table.take(kept), weights[kept], classes)

    @classmethod
    def to_fit(cls, table: Table, y: Any, sample_weight: Any) -> Labelled:
        check_not_empty(table.n_rows, table.n_columns)
        data = cls.read(table, y, sample_weight)
        check_not_empty(data.table.n_rows, table.n_columns, weighted=True)
        return data

    def class_codes(self, target: Column | None) -> np.ndarray | None:
        if self.classes is None or target is None:
            return None
        codes = target.encode(self.classes)[0]
        return codes.astype(np.int8 if len(target.labels) <= 127 else np.int16)

    def target(self) -> Column | None:
        return self.classes and class_column(self.classes.tally(self.weights, None, 1))


class Training(NamedTuple):
    schema: Schema
    rows: Rows
    target: Column | None = None


def check_not_empty(n_rows: int, n_columns: int, weighted: bool = False) -> None:
    if not n_columns:
        raise ValueError(
            f"The table is empty: it has 0 feature(s) (shape=({n_rows}, 0)) while a minimum of 1 "
            "is required."
        )
    if not n_rows:
        weightless: list[Part] = ["no row has a ", Option("sample_weight"), " above zero"]
        cause = weightless if weighted else ["it has no rows"]
        raise InputError("The table is empty: ", *cause, ". At least one row is needed.")


def merge_unseen(unseen: Unseen, more: Unseen) -> Unseen:
    """The unseen labels of two parts of a table; no more of them than a column may have."""
    return {
        name: list(dict.fromkeys([*unseen.get(name, ()), *more.get(name, ())]))[:MAX_STATES]
        for name in unseen | more
    }


def _learn_dense(
    data: Labelled, builder: SchemaBuilder, classes: np.ndarray | None, n_classes: int
) -> tuple[Schema, np.ndarray, np.ndarray]:
    """Settle and encode each column in turn, so that only the codes are ever held whole."""
    builder.check_width(data.table.n_numeric)
    table, small = data.table, data.table.small()
    columns: list[Column | None] = [None] * table.n_columns
    incomplete, pending = np.zeros(table.n_columns, bool), list(range(table.n_columns))
    if small is None:
        codes = np.empty((table.n_columns, table.n_rows), np.int8)
    else:  # complete columns of 0 and 1 are their own codes
        codes, columns = small.values, builder.binary_columns(small.dtype, True, True)
        not_binary = (small.low != 0) | (small.high != 1)
        pending = np.flatnonzero(not_binary | builder.has_own_states).tolist()
    for j in pending:
        cells = (small or table).cells(j)
        tally = cells.tally(data.weights, classes, n_classes)
        columns[j] = column = builder.column(j, tally)
        if column is not None:
            if len(column.labels) > 127:
                codes = codes.astype(np.int16, copy=False)
            codes[j] = column.encode(cells)[0]
            incomplete[j] = tally.missing and not column.gap_state
    schema = builder.finish(columns)
    if len(schema.names) < len(columns):
        kept = schema.locate(table)
        codes, incomplete = codes[kept], incomplete[kept]
    return schema, codes, incomplete


def _dense_blocks(
    loader: Callable[[slice], np.ndarray],
    n_rows: int,
    arities: np.ndarray,
    weights: np.ndarray | None,
    classes: np.ndarray | None,
) -> list[Block]:
    return [
        Block(
            partial(loader, rows),
            rows.stop - rows.start,
            None if weights is None else weights[rows],
            None if classes is None else classes[rows],
            keep=n_rows * len(arities) <= KEEP_CELLS,
        )
        for rows in spans(n_rows, block_size(n_rows, arities))
    ]


def _slicer(codes: np.ndarray) -> Callable[[slice], np.ndarray]:
    return lambda rows: codes[:, rows]


class Encoded(NamedTuple):
    blocks: list[Block]
    unseen: Unseen
    incomplete: np.ndarray  # whether each column has negative codes


def encode(
    schema: Schema,
    table: Table,
    weights: np.ndarray | None = None,
    classes: np.ndarray | None = None,
    *,
    dense: bool = False,
    model: str = "the model",
) -> Encoded:
    """The table's rows, in order. Sparse input is made dense one block at a time, if at all."""
    where, d = schema.locate(table, model), len(schema.names)
    if not isinstance(table, SparseTable):
        codes, unseen = schema.encode(table, where)
        blocks = _dense_blocks(_slicer(codes), table.n_rows, schema.arities, weights, classes)
        return Encoded(blocks, unseen, codes.min(axis=1, initial=0) < 0)
    in_place = where == list(range(table.n_columns))
    coded, unseen = encode_sparse(schema, table.data if in_place else table.data[:, where])
    few = d > NARROW and coded.stored.nnz < SPARSE_SHARE * table.n_rows * d
    ones = coded.ones(schema.arities) if not dense and (few or d > WIDE) else None
    if ones is not None:
        block = SparseBlock.of_ones(ones, schema.arities, weights=weights, classes=classes)
        return Encoded([block], unseen, np.zeros(d, bool))
    blocks = _dense_blocks(coded.dense, table.n_rows, schema.arities, weights, classes)
    return Encoded(blocks, unseen, coded.incomplete())


def rows_of(schema: Schema, blocks: list[Block], incomplete: np.ndarray) -> Rows:
    size = reduce(add, map(RowCount.of, blocks))
    n_rows, total = size.n_rows, float(size.total)
    least = min(least_weight(block.weights) for block in blocks)
    parts, is_sparse = MemoryParts.of(blocks), isinstance(blocks[0], SparseBlock)
    columns = schema.arities, incomplete, schema.smooth
    return Rows(parts, *columns, n_rows, total, least, is_sparse, schema.unordered, schema.values)


def read_training(data: Labelled, builder: SchemaBuilder, dense: bool) -> Training:
    """Settle the schema of a table, and encode it."""
    table, target = data.table, data.target()
    classes, n_classes = data.class_codes(target), len(target.labels) if target else 1
    if isinstance(table, SparseTable):
        schema = builder.finish(
            sparse_columns(table.data, builder, data.weights, classes, n_classes)
        )
        blocks, _, incomplete = encode(schema, table, data.weights, classes, dense=dense)
    else:
        schema, codes, incomplete = _learn_dense(data, builder, classes, n_classes)
        blocks = _dense_blocks(_slicer(codes), table.n_rows, schema.arities, data.weights, classes)
    schema = replace(schema, library=table.library)
    return Training(schema, rows_of(schema, blocks, incomplete), target)
