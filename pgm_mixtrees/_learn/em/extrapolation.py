"""SQUAREM (Varadhan and Roland, 2008), for where plain EM crawls, as when a cell is seldom seen.

One iteration is two EM steps, an extrapolation along them, and a third step from there. If that
lost likelihood, the second step's model is kept, so the objective never falls.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .steps import Iteration

LONGEST = 48.0  # extrapolation, in steps; longer ones mostly fail
SHORTEST = 1.0  # this one ends at the second step's model


class Update(NamedTuple):
    """One step of plain EM."""

    objective: float  # of the model that it was taken from
    model: Any


class Coordinates(NamedTuple):
    """In which a model's parameters are extrapolated."""

    vector: Callable[[Any], np.ndarray]
    model: Callable[[np.ndarray, Any], Any]  # shaped like a given one; None if it is not valid


@dataclass(eq=False)
class Extrapolated:
    """A step function. Each iteration depends only on its model, so a run can be resumed."""

    update: Callable[[Any], Update]
    coordinates: Coordinates
    _next: Update | None = None  # from the model that was returned last

    def _extrapolate(self, start: Any, first: Any, second: Any) -> Any:
        a, b, c = map(self.coordinates.vector, (start, first, second))
        change, bend = b - a, a - 2 * b + c
        length = min(np.sqrt(np.square(change).sum() / (np.square(bend).sum() + 1e-300)), LONGEST)
        while length > SHORTEST:
            model = self.coordinates.model(a + length * (2 * change + length * bend), second)
            if model is not None:
                return model
            length /= 2
        return second

    def __call__(self, model: Any) -> Iteration:
        first = self._next or self.update(model)
        second = self.update(first.model)
        third = self.update(self._extrapolate(model, first.model, second.model))
        model = third.model if third.objective >= second.objective else second.model
        self._next = self.update(model)
        return Iteration(model, self._next.objective)
