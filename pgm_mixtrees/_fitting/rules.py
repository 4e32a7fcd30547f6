"""From the argument `rules` and the table to a model's rules."""

from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from .._data.inputs import SparseTable, as_table, is_dask
from .._data.rows import add, some_rows
from .._data.schema import Schema
from .._data.sources import Labelled
from .._limits import MAX_RULE_COLUMNS, MAX_RULE_ROWS
from .._rules.finding import found_rules, given_rules
from .._rules.rulebook import Rulebook
from .._rules.variables import Sheet, read_values, variables_of
from .._wording import InputError, Option, warn

_Part = tuple[np.ndarray, np.ndarray, pd.Index]  # values, weights and the names of some rows


def _size(data: Labelled) -> list[int]:
    return [data.table.n_rows]


def _read(schema: Schema, chosen: np.ndarray, starts: list[int], data: Labelled) -> list[_Part]:
    rows = chosen - starts[data.partition]
    rows = rows[(rows >= 0) & (rows < data.table.n_rows)]
    if not len(rows):
        return []
    table = data.table.take(rows) if len(rows) < data.table.n_rows else data.table
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    return [(read_values(schema, table, variables_of(schema)), weights, data.table.index[rows])]


def read_sheet(schema: Schema, X: Any, sample_weight: Any = None) -> tuple[Sheet, pd.Index]:
    """The rows that rules are learned from, and their names. Dask gives the same as memory."""
    if is_dask(X):
        from .._data.partitions import Partitions

        over_parts = partial(Partitions.of(X, sample_weight=sample_weight).reduce, combine=add)
    else:
        data = Labelled.read(as_table(X), None, sample_weight)
        over_parts = partial(lambda function: function(data))
    starts = list(accumulate(over_parts(_size), initial=0))
    chosen = some_rows(starts[-1], MAX_RULE_ROWS)
    values, weights, names = zip(*over_parts(partial(_read, schema, chosen, starts)))
    sheet = Sheet(variables_of(schema), np.concatenate(values, axis=1), np.concatenate(weights))
    return sheet, names[0].append(list(names[1:]))


def rules_of(rules: Any, schema: Schema, X: Any, sample_weight: Any = None) -> Rulebook | None:
    """Find the rules, or check the given ones. Return None if `rules` is None."""
    if rules is None:
        return None
    is_sparse = not is_dask(X) and isinstance(as_table(X), SparseTable)
    if rules == "auto" and (is_sparse or len(schema.names) > MAX_RULE_COLUMNS):
        where = "a sparse matrix" if is_sparse else f"more than {MAX_RULE_COLUMNS} columns"
        warn(f"No rules are sought in {where}. ", Option("rules", None), " ends this notice.")
        return Rulebook()
    if is_sparse and rules:
        raise InputError(Option("rules"), " need a dense table. Convert it with X.toarray().")
    if not rules:
        return Rulebook()
    sheet, names = read_sheet(schema, X, sample_weight)
    return found_rules(sheet) if rules == "auto" else given_rules(rules, sheet, names)
