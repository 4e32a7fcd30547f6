"""Never together, and does not apply: where one condition holds, so does another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .rule import Rule, Verdict
from .variables import Variable


class Condition(NamedTuple):
    """A cell has one of some values, or with no `values` is missing; or the opposite."""

    variable: Variable
    values: tuple[float, ...]
    is_negated: bool = False

    @property
    def text(self) -> str:
        name, texts = self.variable.text, list(map(self.variable.value_text, self.values))
        if not texts:
            return f"{name} is {'not ' * self.is_negated}missing"
        if len(texts) == 1:
            return f"{name} {'!' * self.is_negated}= {texts[0]}"
        return f"{name} {'not ' * self.is_negated}in ({', '.join(texts)})"

    @property
    def opposite(self) -> Condition:
        return self._replace(is_negated=not self.is_negated)

    def met(self, values: np.ndarray) -> np.ndarray:
        """Whether each row meets it. A gap meets no condition on values, nor its negation."""
        cells = values[self.variable.index]
        if not self.values:
            return np.isnan(cells) != self.is_negated
        is_among = cells == self.values[0] if len(self.values) == 1 else np.isin(cells, self.values)
        return ~is_among & ~np.isnan(cells) if self.is_negated else is_among


@dataclass(frozen=True, eq=False)
class NeverTogether(Rule):
    condition: Condition
    consequence: Condition

    kind = "never together"

    @property
    def text(self) -> str:
        return f"if {self.condition.text} then {self.consequence.text}"

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.condition.variable, self.consequence.variable

    def check(self, values: np.ndarray) -> Verdict:
        met = self.condition.met(values)
        broken = met & self.consequence.opposite.met(values)
        return Verdict(broken | (met & self.consequence.met(values)), broken)

    def solve(self, values: np.ndarray, j: int, rng: np.random.Generator | None) -> np.ndarray:
        for wanted in self.consequence, self.condition.opposite:
            if wanted.variable.index == j and wanted.values and not wanted.is_negated:
                return np.full(values.shape[1], wanted.values[0])
        return super().solve(values, j, rng)


class DoesNotApply(NeverTogether):
    """An implication whose consequence is that a cell is missing."""

    kind = "does not apply"


def implication(condition: Condition, consequence: Condition) -> NeverTogether:
    is_gap = not consequence.values and not consequence.is_negated
    return (DoesNotApply if is_gap else NeverTogether)(condition, consequence)
