"""Formula: a column follows from others by arithmetic, to its rounding."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .rule import Rule, Verdict
from .sums import Sum
from .variables import Sheet, Variable

# If the parts were rounded after the total was made, their errors add up. That is allowed for
# only where the total's standard deviation is so many times those errors.
SPREAD_OVER_ROUNDING = 30


@dataclass(frozen=True, eq=False)
class Formula(Rule):
    left: Sum
    right: Sum
    has_rounded_parts: bool = False
    derivable: tuple[int, ...] = ()

    kind = "formula"
    learned_fields = "has_rounded_parts", "derivable"

    @property
    def text(self) -> str:
        return f"{self.left.text} = {self.right.text}"

    @cached_property
    def difference(self) -> Sum:
        return self.left.minus(self.right)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.difference.variables

    @property
    def is_one_hot(self) -> bool:
        return all(variable.is_flag for variable in self.variables)

    def _tolerance(self, values: np.ndarray) -> np.ndarray:
        error = self.difference.float_error(values)
        if self.has_rounded_parts:
            return error + self.left.rounding(values) + self.difference.rounding(values)
        sides = [side for side in (self.left, self.right) if len(side.variables) == 1]
        return error + (sides[0].rounding(values) if sides else 0.0)

    def check(self, values: np.ndarray) -> Verdict:
        errors = abs(self.difference.of(values))
        return Verdict(~np.isnan(errors), errors > self._tolerance(values))

    def is_exact(self, values: np.ndarray) -> bool:
        """Whether nearly all rows keep it with no rounding."""
        errors = abs(self.difference.of(values))
        return bool(
            (errors > self.difference.float_error(values)).sum() <= 0.05 * np.isfinite(errors).sum()
        )

    def with_tolerance(self, sheet: Sheet) -> Formula:
        verdict = self.check(sheet.values)
        if not verdict.broken.any():
            return self
        loose, values = replace(self, has_rounded_parts=True), sheet.values[:, verdict.applies]
        is_fine = (
            self.left.of(values).std() > SPREAD_OVER_ROUNDING * loose._tolerance(values).mean()
        )
        return loose if is_fine and 2 * loose.check(values).counts[1] < verdict.counts[1] else self

    def fitted(self, sheet: Sheet) -> Formula:
        order = self.difference.by_spread(sheet.values)
        if not self.is_exact(sheet.values):  # the left side was rounded, so it is the one to derive
            left = [variable.index for variable in self.left.variables]
            order = tuple(sorted(order, key=lambda j: j not in left))
        return replace(self.with_tolerance(sheet), derivable=order)

    def solve(self, values: np.ndarray, j: int, rng: np.random.Generator | None) -> np.ndarray:
        return self.difference.solved(values, j, 0.0)
