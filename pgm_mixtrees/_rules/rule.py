"""What every kind of rule offers, and when a table counts as keeping one."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import bdtr

from .variables import Sheet, Variable

EXCEPTION_SHARE = 0.005  # of the rows that a rule applies to
SIGNIFICANCE = 1e-4  # the family-wise error rate: that a rule is found in independent columns
# Exceptions must be this much rarer than among independent columns. A rule that only says
# "this is rare" would make the rare thing impossible.
OF_CHANCE = 0.05


class Verdict(NamedTuple):
    """For each row, whether a rule applies to it, and whether it breaks the rule."""

    applies: np.ndarray
    broken: np.ndarray

    @property
    def counts(self) -> tuple[int, int]:
        return int(self.applies.sum()), int(self.broken.sum())

    def holds(self, weights: np.ndarray) -> bool:
        return bool(weights @ self.broken <= EXCEPTION_SHARE * (weights @ self.applies))


def is_significant(rows: Any, exceptions: Any, chance: Any, n_tried: float) -> Any:
    """A binomial test for so few exceptions, with Bonferroni's correction for `n_tried` rules.

    Under the null hypothesis, each row is an exception with the probability `chance`.
    """
    rows = np.maximum(rows, exceptions).astype(np.int64)
    p_value = bdtr(np.asarray(exceptions, np.int64), rows, np.clip(chance, 0.0, 1.0))
    return (p_value * n_tried < SIGNIFICANCE) & (exceptions <= OF_CHANCE * rows * chance)


def passes_permutation_test(
    rule: Rule, sheet: Sheet, variable: Variable, n_tried: float, spent: int = 0
) -> bool:
    """Whether the rows keep a rule that they would break with one column shuffled.

    `spent` rows are not counted: they are the degrees of freedom that fitting the rule took.
    """
    verdict = rule.check(sheet.values)
    rows, exceptions = verdict.counts
    if not rows or not verdict.holds(sheet.weights):
        return False
    values, rng = np.empty((len(sheet.values), rows)), np.random.default_rng(0)
    values[rule.indices] = sheet.values[rule.indices][:, verdict.applies]
    shuffles, broken = math.ceil(5000 / rows), 0
    for _ in range(min(shuffles, 10)):
        rng.shuffle(values[variable.index])
        broken += rule.check(values).counts[1]
    # The chance of an exception is itself estimated, so take a lower confidence bound.
    chance = max(broken - 2 * math.sqrt(broken), 0) / (min(shuffles, 10) * rows)
    return bool(is_significant(rows - spent, exceptions, chance, n_tried))


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule is its text, and the `learned_fields` that `fitted` estimates from the rows."""

    kind: ClassVar[str]
    learned_fields: ClassVar[tuple[str, ...]] = ()

    @property
    def text(self) -> str:
        raise NotImplementedError

    @property
    def variables(self) -> tuple[Variable, ...]:
        raise NotImplementedError

    @property
    def indices(self) -> list[int]:
        return list(dict.fromkeys(variable.index for variable in self.variables))

    def check(self, values: np.ndarray) -> Verdict:
        """Check the rule on each row of `values`, which are (columns, rows)."""
        raise NotImplementedError

    def fitted(self, sheet: Sheet) -> Rule:
        return self

    @property
    def learned(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.learned_fields}

    def with_learned(self, learned: dict[str, Any]) -> Rule:
        return replace(self, **{name: learned[name] for name in self.learned_fields})

    @property
    def derivable(self) -> tuple[int, ...]:
        """The columns that it can be solved for, with the best one to derive first."""
        return ()

    def solve(self, values: np.ndarray, j: int, rng: np.random.Generator | None) -> np.ndarray:
        """Values for column j that keep the rule, given the others. NaN where it offers none.

        Where it leaves a choice, they are drawn with `rng`, or without one are a best guess.
        """
        return np.full(values.shape[1], np.nan)
