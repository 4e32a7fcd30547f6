"""Observed frequencies, to set beside a model's probabilities."""

from typing import NamedTuple

import numpy as np

from .._data.evidence import likelihood_of, range_of
from .._data.inputs import Table
from .._data.schema import Schema
from .distribution import Given


class Counts(NamedTuple):
    hits: np.ndarray  # the rows that meet the evidence and have each answer
    rows: np.ndarray  # the denominators: those that meet it, and have no gap in what is asked


class CountedRows(NamedTuple):
    """A weighted table to count in. As in evidence, a number stands for its whole state."""

    schema: Schema
    table: Table
    weights: np.ndarray

    def _codes(self, name: object) -> np.ndarray:
        column = self.schema.columns[self.schema.position(name)]
        return column.encode(self.table.cells(self.table.names.index(name)))[0]

    def _holds(self, name: object, value: object) -> np.ndarray:
        column = self.schema.columns[self.schema.position(name)]
        if (wanted := range_of(name, column, value)) and column.measure:
            cells = self.table.cells(self.table.names.index(name))
            inside = wanted.holds(column.measure.unit.positions(cells.values))
            return np.append(inside, False)[cells.index]
        codes = self._codes(name)
        return (codes >= 0) & (likelihood_of(name, column, value)[codes.clip(0)] > 0)

    def meeting(self, statement: Given) -> np.ndarray:
        """Return each row's weight if it satisfies the whole statement, and otherwise 0."""
        weights = self.weights
        for name, value in (statement or {}).items():
            weights = weights * self._holds(name, value)
        return weights

    def _answerable(self, names: list, evidence: Given) -> np.ndarray:
        return self.meeting(evidence) * np.all([self._codes(name) >= 0 for name in names], axis=0)

    def of_event(self, event: dict, evidence: Given) -> Counts:
        weights = self._answerable(list(event), evidence)
        hits = weights[self.meeting(event) > 0].sum()
        return Counts(np.array([hits]), np.array([weights.sum()]))

    def of_states(self, names: list, evidence: Given) -> Counts:
        """Count the rows in each joint state of some variables, by displayed bins, in C order."""
        columns = [self.schema.columns[self.schema.position(name)] for name in names]
        bins = [c.bin_of_state[self._codes(name).clip(0)] for name, c in zip(names, columns)]
        shape = [len(column.readable.states) for column in columns]
        weights = self._answerable(names, evidence)
        hits = np.bincount(np.ravel_multi_index(bins, shape), weights, int(np.prod(shape)))
        return Counts(hits, np.full(len(hits), weights.sum()))
