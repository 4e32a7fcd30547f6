"""The shapes in which discriminative training may change the logits of a table.

The change to a table is P Z Cᵀ, where the columns of P and C are patterns over the states of the
parent and of the child, and training chooses Z. Cells that share a pattern learn from one
another's rows: neighbouring ordered states do, and so do all the parent states.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._data.columns import Column
from ..._model.forests import Forests

KNOTS = 6  # of the broken line by which ordered states move together
ALONE = 0.3  # how freely one of them moves apart from that line, since whole numbers may be codes
# A feature's logits follow a numeric target in a straight line, which makes its mean additive.
# So much less freely, they may bend with it, and move whatever it is.
BEND, LEVEL = 0.2, 0.3


class States(NamedTuple):
    """What is known of a column's states."""

    size: int
    n_ordered: int = 0  # how many of them, from the first, are in order
    fine: bool = False  # whether those are too many to move alone
    trend: tuple[float, ...] = ()  # for a number that is to be predicted, its standardised values

    @classmethod
    def of(cls, column: Column) -> "States":
        is_ordered = column.measure is not None or column.dtype == "ordered"
        n_ordered = column.n_values if is_ordered else 0
        return cls(len(column.states), n_ordered, fine=column.bins is not None)

    def as_parent(self) -> sparse.csr_array:
        """(states, patterns) over the rows of a child's table, the last of which moves them all."""
        parts = [self.patterns(), np.ones((self.size, 1))]
        if self.trend:
            parts = [np.c_[list(self.trend)], BEND * parts[0], LEVEL * parts[1]]
        return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")

    def patterns(self) -> sparse.csr_array:
        """(states, patterns): each state alone, and a tent at each knot."""
        alone = sparse.eye_array(self.size, format="csr")
        if self.n_ordered < 3:
            return alone
        n_knots = min(KNOTS, (self.n_ordered + 1) // 2)
        positions = np.linspace(0, n_knots - 1, self.n_ordered)
        tents = np.zeros((self.size, n_knots))
        tents[: self.n_ordered] = np.maximum(1 - abs(positions[:, None] - np.arange(n_knots)), 0)
        alone = alone[:, self.n_ordered :] if self.fine else ALONE * alone
        return sparse.hstack([alone, sparse.csr_array(tents)], format="csr")


@lru_cache(maxsize=512)
def _table_patterns(parent: States | None, child: States) -> sparse.coo_array:
    """(cells, parameters) of one table."""
    if parent is None:
        return child.patterns().tocoo()
    return sparse.kron(parent.as_parent(), child.patterns(), "csr").tocoo()


def logit_basis(forests: Forests, columns: Sequence[States]) -> sparse.csr_array:
    """(cells, parameters): what each parameter adds to the logits of all the tables."""
    starts_by_kind = defaultdict(list)  # tables of one kind are laid out together, for speed
    for parents, starts in zip(forests.parents.tolist(), forests.offsets.tolist()):
        for child, u, start in zip(columns, parents, starts):
            starts_by_kind[columns[u] if u >= 0 else None, child].append(start)
    values, cells, parameters, n_parameters = [], [], [], 0
    for kind, starts in starts_by_kind.items():
        table = _table_patterns(*kind)
        first_parameters = n_parameters + table.shape[1] * np.arange(len(starts))
        values.append(np.tile(table.data, len(starts)))
        cells.append(np.add.outer(starts, table.row).ravel())
        parameters.append(np.add.outer(first_parameters, table.col).ravel())
        n_parameters += table.shape[1] * len(starts)
    places = np.concatenate(cells), np.concatenate(parameters)
    return sparse.csr_array((np.concatenate(values), places), (forests.n_cells, n_parameters))
