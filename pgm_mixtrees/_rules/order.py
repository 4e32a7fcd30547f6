"""Order: one column is at least another, or at least the sum of its parts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .rule import Rule, Verdict
from .slack import Slack
from .sums import Sum
from .variables import Sheet, Variable

# Two sides are close if their difference has this share of their standard deviation, or less.
# The states of the columns are then too wide to hold it.
CLOSE = 0.15
BLURRED = 1.5  # the growth of its mean deviation, once each cell is redrawn within its bin
SPIKE_SHARE = 0.2  # of the rows with one difference, such as a fixed surcharge
OVER_SLACK = 3.0  # a derived column's standard deviation, over that of the difference
FEWEST_ROWS = 30  # from which a difference is modelled


@dataclass(frozen=True, eq=False)
class Order(Rule):
    greater: Sum
    lesser: Sum
    is_strict: bool = False
    slack: Slack | None = None  # the distribution of the difference, if the sides are close
    derivable: tuple[int, ...] = ()

    kind = "order"
    learned_fields = "slack", "derivable"

    @property
    def text(self) -> str:
        return f"{self.greater.text} {'>' if self.is_strict else '>='} {self.lesser.text}"

    @cached_property
    def difference(self) -> Sum:
        return self.greater.minus(self.lesser)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.difference.variables

    def check(self, values: np.ndarray) -> Verdict:
        slack, error = self.difference.of(values), self.difference.float_error(values)
        return Verdict(~np.isnan(slack), slack <= error if self.is_strict else slack < -error)

    def differences(self, values: np.ndarray) -> np.ndarray:
        """The larger side minus the smaller in each row, and NaN where the rule is broken."""
        step = min(variable.step for variable in self.variables)
        found = np.where(self.check(values).broken, np.nan, self.difference.of(values).clip(0))
        return (np.rint(found / step) * step).round(9) if step else found

    @np.errstate(all="ignore")
    def looseness(self, values: np.ndarray) -> float:
        """The standard deviation of the difference, over that of the narrower side."""
        slack = self.differences(values)
        kept = ~np.isnan(slack)
        if kept.sum() < FEWEST_ROWS or not (self.greater.variables and self.lesser.variables):
            return np.inf
        sides = [side.of(values)[kept].std() for side in (self.greater, self.lesser)]
        return float(np.nan_to_num(slack[kept].std() / min(sides), nan=np.inf))

    def _is_lost(self, values: np.ndarray) -> bool:
        """Whether the columns' states would blur the difference, or it often has one value."""
        values = values[:, ~np.isnan(self.differences(values))]
        real, rng = self.differences(values), np.random.default_rng(0)
        for variable in self.variables:
            values[variable.index] = variable.drawn(variable.states(values[variable.index]), rng)
        own, drawn = (
            np.nanmean(abs(x - np.median(real))) for x in (real, self.difference.of(values))
        )
        commonest = np.unique(real, return_counts=True)[1].max()
        return bool(drawn > BLURRED * own or commonest > SPIKE_SHARE * len(real))

    def fitted(self, sheet: Sheet) -> Order:
        if self.looseness(sheet.values) > CLOSE or not self._is_lost(sheet.values):
            return self
        order = self.difference.by_spread(sheet.values)
        whole = [s.variables[0].index for s in (self.greater, self.lesser) if len(s.variables) == 1]
        if whole and whole[0] in order[:2]:  # an end follows from its start, unless it is round
            distinct = [len(np.unique(sheet.values[j])) for j in (whole[0], order[0])]
            if 2 * distinct[0] >= distinct[1]:
                order = tuple(sorted(order, key=lambda j: j != whole[0]))
        differences = self.differences(sheet.values)
        least = OVER_SLACK * np.nanstd(differences)
        order = (*order[:1], *(j for j in order[1:] if np.nanstd(sheet.values[j]) > least))
        return replace(self, slack=Slack.of(differences, sheet, order[:1]), derivable=order)

    @property
    def learned(self) -> dict[str, Any]:
        return {"slack": self.slack and tuple(self.slack), "derivable": self.derivable}

    def with_learned(self, learned: dict[str, Any]) -> Rule:
        return super().with_learned(learned | {"slack": (s := learned["slack"]) and Slack(*s)})

    def solve(self, values: np.ndarray, j: int, rng: np.random.Generator | None) -> np.ndarray:
        if self.slack and j in self.derivable:
            return self.difference.solved(values, j, self.slack.given(values, rng))
        step = next(variable.step for variable in self.variables if variable.index == j)
        return self.difference.solved(values, j, step * self.is_strict)
