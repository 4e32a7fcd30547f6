"""Settling and encoding the columns of a sparse matrix, in time that goes with its non-zeros."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._model.forests import code_type
from .._model.inference import MISSING, UNSEEN
from .columns import Column, Factorized, plain
from .schema import Schema, Unseen
from .schema_builder import SchemaBuilder


def sparse_columns(
    matrix: sparse.csr_array,
    builder: SchemaBuilder,
    weights: np.ndarray | None,
    classes: np.ndarray | None,
    n_classes: int,
) -> list[Column | None]:
    """What `builder` would make of each column of the dense matrix."""
    n_rows, d = matrix.shape
    stored = np.bincount(matrix.indices, minlength=d)
    columns = builder.binary_columns(matrix.dtype, stored < n_rows, stored > 0)
    not_binary = matrix.indices[(matrix.data != 1) | (matrix.dtype.kind == "c")]
    pending = np.union1d(not_binary, np.flatnonzero(builder.has_own_states))
    if not len(pending):
        return columns
    by_column = matrix.tocsc()
    weights = np.ones(n_rows) if weights is None else weights
    classes = np.zeros(n_rows, np.int8) if classes is None else classes
    sizes, masses = (np.bincount(classes, by_row, n_classes) for by_row in (None, weights))
    lightest = weights.min()
    for j in pending.tolist():
        entries = slice(by_column.indptr[j], by_column.indptr[j + 1])
        its_weights, its_classes = (a[by_column.indices[entries]] for a in (weights, classes))
        # The zeros of each class count as one row, with all their weight.
        zeros = np.flatnonzero(sizes - np.bincount(its_classes, minlength=n_classes))
        rest = np.maximum(masses - np.bincount(its_classes, its_weights, n_classes), lightest)
        values = np.append(by_column.data[entries], np.zeros(len(zeros), matrix.dtype))
        tally = Factorized.of(builder.names[j], values).tally(
            np.append(its_weights, rest[zeros]), np.append(its_classes, zeros), n_classes
        )
        columns[j] = builder.column(j, tally)
    return columns


class SparseCodes(NamedTuple):
    """The codes of the stored cells, and for each column the code of all its other cells."""

    stored: sparse.csr_array
    background: np.ndarray

    def dense(self, rows: slice) -> np.ndarray:
        """The codes of some rows, of shape (columns, rows)."""
        part = self.stored[rows].tocoo()
        codes = np.repeat(self.background[:, None], part.shape[0], axis=1)
        codes[part.col, part.row] = part.data
        return codes

    def incomplete(self) -> np.ndarray:
        found = self.background < 0
        found[self.stored.indices[self.stored.data < 0]] = True
        return found

    def ones(self, arities: np.ndarray) -> sparse.csr_array | None:
        """The matrix for a `SparseBlock`, if the columns are complete and binary."""
        varies = arities > 1  # in a constant column, a missing cell is as good as the constant
        if arities.max() > 2 or (varies & (self.incomplete() | (self.background != 0))).any():
            return None
        index_type = np.int32 if max(self.stored.nnz, *self.stored.shape) < 2**31 else np.int64
        columns, starts = (a.astype(index_type) for a in (self.stored.indices, self.stored.indptr))
        values = (varies[columns] & (self.stored.data > 0)).astype(np.float64)
        ones = sparse.csr_array((values, columns, starts), self.stored.shape)
        ones.eliminate_zeros()
        return ones


def encode_sparse(schema: Schema, matrix: sparse.csr_array) -> tuple[SparseCodes, Unseen]:
    """Encode a matrix whose columns are those of `schema`."""
    n_plain = schema.n_plain.copy()
    values, columns, dtype = matrix.data, matrix.indices, code_type(schema.arities)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: the sparse matrix holds complex numbers.")
    with np.errstate(invalid="ignore"):
        codes = values.astype(dtype)
    # Where the labels are 0, 1, 2, …, a value is its own code, or else it has none.
    odd = np.flatnonzero((codes != values) | (codes < 0) | (codes >= n_plain[columns]))
    codes[odd] = np.where(values[odd] == values[odd], UNSEEN, MISSING)
    # But a count has a nearest state, which its column knows.
    for j in np.unique(columns[odd]).tolist():
        n_plain[j] *= not schema.columns[j].takes_nearest
    odd = np.union1d(odd, np.flatnonzero(n_plain[columns] == 0)) if len(odd) else odd
    new = odd[(codes[odd] == UNSEEN) & (n_plain[columns[odd]] > 0)]
    found: dict[int, list] = {}
    for j, value in sorted(set(zip(columns[new].tolist(), values[new].tolist()))):
        found.setdefault(j, []).append(plain(value))

    background: np.ndarray = np.zeros(len(n_plain), dtype)
    odd = odd[np.argsort(columns[odd], kind="stable")]
    bounds = np.searchsorted(columns[odd], np.arange(len(n_plain) + 1))
    for j in np.flatnonzero(n_plain == 0).tolist():
        entries = odd[bounds[j] : bounds[j + 1]]
        zero = np.zeros(int(len(entries) < matrix.shape[0]), values.dtype)
        its, labels = schema.columns[j].encode(Factorized.of(j, np.append(values[entries], zero)))
        codes[entries], background[j] = its[: len(entries)], its[len(entries) :].sum()
        if labels:
            found[j] = labels
    stored = sparse.csr_array((codes, columns, matrix.indptr), matrix.shape)
    return SparseCodes(stored, background), {schema.names[j]: found[j] for j in sorted(found)}
