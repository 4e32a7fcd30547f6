"""A classifier's log loss, −Σ log P(class | row), and its gradient in the logits of its tables.

The class is a root in every tree. A *branch* is a tree with the class set to one of its states,
so P(features | class) is a mixture of that class's branches. P(class) is held fixed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._model.classes import without_class
from ..._model.mixture import Mixture, posterior

# Added to the probability of a row's class, so that a row which a table rules out has a loss.
TRAINING_FLOOR = 1e-90
HELD_OUT_FLOOR = 1e-6  # so that no one row decides
MAX_LOGIT = 40.0  # of a change: no exponential overflows, however far a line search goes


class Branches(NamedTuple):
    """A classifier as a mixture over the features alone."""

    mixture: Mixture
    classes: np.ndarray  # of each component, ascending

    @classmethod
    def ensemble(cls, members: list[Branches]) -> Branches:
        classes = np.concatenate([member.classes for member in members])
        order = np.argsort(classes, kind="stable")
        mixture = Mixture.ensemble([member.mixture for member in members])
        return cls(mixture.select(order), classes[order])

    def by_class(self, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each class, and a view of its branches' part of `values`."""
        classes, starts = np.unique(self.classes, return_index=True)
        return zip(classes, np.split(values, starts[1:]))

    def posteriors(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """P(branch | row), of shape (branches, rows); and P(the row's own class | row)."""
        posteriors = posterior(block.scores(self.mixture), self.mixture.weights)[1]
        right = np.zeros(block.n_rows)
        for c, of_class in self.by_class(posteriors):
            right += of_class.sum(axis=0) * (block.classes == c)
        return posteriors, right

    def held_out_loss(self, rows: Rows) -> float:
        """Summed over the rows."""
        return float(rows.parts.sum(partial(_held_out_loss, self)))


def _held_out_loss(branches: Branches, block: Block) -> float:
    right = branches.posteriors(block)[1]
    return block.total(-np.log(np.maximum(right, HELD_OUT_FLOOR)))


class _Sums(NamedTuple):
    """The loss, and what the model expects without the rows' classes less what it does with."""

    loss: float
    table_counts: np.ndarray
    masses: np.ndarray


def _sums(branches: Branches, block: Block) -> _Sums:
    excess, right = branches.posteriors(block)
    # It becomes P(branch | row) − P(branch | row, class), or 0 if only the floor holds the row up.
    for c, of_class in branches.by_class(excess):
        of_class *= block.weighted((right - (block.classes == c)) / (right + TRAINING_FLOOR))
    loss = block.total(-np.log(right + TRAINING_FLOOR))
    return _Sums(loss, block.table_counts(branches.mixture, excess), excess.sum(axis=1))


@dataclass(frozen=True, eq=False)
class ClassLoss:
    """The classifiers that `start` becomes when a `change` is added to the logit of each cell.

    The cells of the class's own tables stand for the weights of the branches.
    """

    start: Mixture  # with the class last
    frequencies: np.ndarray  # of the classes in the rows, which the user's priors may not be

    @cached_property
    def _class_cells(self) -> np.ndarray:
        """(K, classes): where P_k(class) lies in the tables."""
        assert (self.start.forests.parents[:, -1] < 0).all()
        return self.start.forests.offsets[:, -1:] + np.arange(len(self.frequencies))

    @cached_property
    def _start_masses(self) -> np.ndarray:
        """(K, classes): P(tree, class)."""
        return self.start.weights[:, None] * self.start.tables[self._class_cells]

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """The class and the tree of each branch."""
        classes, trees = np.nonzero(self._start_masses.T)
        return classes, trees

    @cached_property
    def _layout(self) -> Mixture:
        """The branches. In place of a probability, a cell holds its position in `start`."""
        classes, trees = self._places
        numbered = Mixture(self.start.forests, self.start.weights, np.arange(self.n_cells))
        by_class = [
            without_class(numbered.select(trees[classes == c]), c) for c in np.unique(classes)
        ]
        return Mixture.ensemble(by_class)

    @property
    def n_cells(self) -> int:
        return self.start.forests.n_cells

    def _changed(self, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tables; and P(tree | class), of shape (K, classes)."""
        factors = np.exp(np.clip(change, -MAX_LOGIT, MAX_LOGIT))
        masses = self._start_masses * factors[self._class_cells]
        given_class = masses / np.maximum(masses.sum(axis=0), 1e-300)
        return self.start.forests.normalise(self.start.tables * factors), given_class

    def _branches(self, tables: np.ndarray, given_class: np.ndarray) -> Branches:
        (classes, trees), layout = self._places, self._layout
        weights = given_class[trees, classes] * self.frequencies[classes]
        return Branches(Mixture(layout.forests, weights, tables[layout.tables]), classes)

    def branches(self, change: np.ndarray) -> Branches:
        return self._branches(*self._changed(change))

    def joint(self, change: np.ndarray) -> Mixture:
        """The classifier in the form of `start`, and with the same P(class)."""
        tables, given_class = self._changed(change)
        masses = given_class * self._start_masses.sum(axis=0)
        weights = masses.sum(axis=1)
        live = weights > 0
        tables[self._class_cells[live]] = masses[live] / weights[live, None]
        return replace(self.start, weights=weights, tables=tables)

    def with_gradient(self, change: np.ndarray, rows: Rows) -> tuple[float, np.ndarray]:
        """The loss of the rows, and its gradient in `change`."""
        tables, given_class = self._changed(change)
        sums = rows.parts.sum(partial(_sums, self._branches(tables, given_class)))
        counts = np.bincount(self._layout.tables, sums.table_counts, self.n_cells)
        masses = np.zeros_like(given_class)
        masses.T[self._places] = sums.masses
        # Through the softmax: of each row of a CPT, and of the trees in each class.
        gradient = counts - tables * self.start.forests.row_sums(counts)
        gradient[self._class_cells] = masses - given_class * masses.sum(axis=0)
        return sums.loss, gradient
