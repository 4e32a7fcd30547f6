"""The arithmetic of formulas and orders: sums of products and logarithms."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .variables import Variable, number_text

SPREAD_ROWS = 2000  # that are enough to compare the columns of a sum


class Factor(NamedTuple):
    variable: Variable
    power: float = 1.0
    log_shift: float | None = None  # if it is log(variable + shift)

    @property
    def text(self) -> str:
        """Without the sign of its power."""
        text = self.variable.text
        if self.log_shift is not None:
            text = f"log({text}{f' + {number_text(self.log_shift)}' if self.log_shift else ''})"
        return text if abs(self.power) == 1 else f"{text}^{number_text(abs(self.power))}"

    def of(self, cells: np.ndarray) -> np.ndarray:
        cells = cells if self.log_shift is None else np.log(cells + self.log_shift)
        return cells if self.power == 1 else cells**self.power

    def inverse(self, results: np.ndarray, near: np.ndarray) -> np.ndarray:
        """Undo the power and any logarithm. Of two roots, take the one with the sign of `near`."""
        if self.power % 2 == 1:
            results = np.sign(results) * abs(results) ** (1 / self.power)
        else:
            is_negative = (self.power % 2 == 0) & (near < 0)
            results = results ** (1 / self.power) * np.where(is_negative, -1, 1)
        return results if self.log_shift is None else np.exp(results) - self.log_shift


class Term(NamedTuple):
    coefficient: float
    factors: tuple[Factor, ...] = ()

    @classmethod
    def plain(cls, variable: Variable, coefficient: float = 1.0) -> Term:
        return cls(coefficient, (Factor(variable),))

    @property
    def is_linear(self) -> bool:
        return len(self.factors) == 1 and self.factors[0][1:] == (1, None)

    @property
    def text(self) -> str:
        """Without its sign."""
        size = abs(self.coefficient)
        above = [factor.text for factor in self.factors if factor.power > 0]
        below = [factor.text for factor in self.factors if factor.power < 0]
        divisor = float(f"{1 / size:.10g}") if size else 0.0
        if above and divisor and 1 / divisor == size and len(repr(size)) > 8 + len(repr(divisor)):
            below.append(number_text(divisor))
        elif size != 1 or not above:
            above.insert(0, number_text(size))
        return " / ".join([" * ".join(above), *below])

    def of(self, values: np.ndarray) -> np.ndarray:
        start = np.full(values.shape[1], float(self.coefficient))
        return math.prod((f.of(values[f.variable.index]) for f in self.factors), start=start)

    def rounding(self, values: np.ndarray) -> np.ndarray:
        """A bound on the term's error from the rounding of its columns. Whole factors are exact."""
        found, size = np.zeros(values.shape[1]), abs(self.of(values))
        for factor in self.factors:
            cells, step = values[factor.variable.index], factor.variable.step
            if self.is_linear:
                found += abs(self.coefficient) * step / 2
            elif step != 1:
                found += np.nan_to_num(
                    size * abs(factor.of(cells + step / 2) / factor.of(cells) - 1)
                )
        return found


class Sum(NamedTuple):
    terms: tuple[Term, ...]

    @classmethod
    def plain(cls, *variables: Variable) -> Sum:
        return cls(tuple(map(Term.plain, variables)))

    @property
    def text(self) -> str:
        signed = (f"{'-' if term.coefficient < 0 else '+'} {term.text}" for term in self.terms)
        text = " ".join(signed)
        return text[2:] if text[0] == "+" else f"-{text[2:]}"

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(factor.variable for term in self.terms for factor in term.factors)

    def minus(self, other: Sum) -> Sum:
        return Sum((*self.terms, *(Term(-t.coefficient, t.factors) for t in other.terms)))

    @np.errstate(all="ignore")
    def of(self, values: np.ndarray) -> np.ndarray:
        """NaN where a cell is missing, or the result is not a number."""
        total = sum((term.of(values) for term in self.terms), np.zeros(values.shape[1]))
        return np.where(np.isfinite(total), total, np.nan)

    @np.errstate(all="ignore")
    def float_error(self, values: np.ndarray) -> np.ndarray:
        sizes = sum((abs(term.of(values)) for term in self.terms), np.zeros(values.shape[1]))
        return sizes * max(variable.precision for variable in self.variables)

    @np.errstate(all="ignore")
    def rounding(self, values: np.ndarray) -> np.ndarray:
        return sum((term.rounding(values) for term in self.terms), np.zeros(values.shape[1]))

    @np.errstate(all="ignore")
    def solved(self, values: np.ndarray, j: int, total: np.ndarray | float) -> np.ndarray:
        """The values of column j, rounded as it is, at which the sum is `total`.

        They are NaN if it occurs twice, and where a column would get its first negative value.
        """
        places = [(t, f) for t in self.terms for f in t.factors if f.variable.index == j]
        if len(places) != 1:
            return np.full(values.shape[1], np.nan)
        ((term, factor),) = places
        rest = Sum(tuple(other for other in self.terms if other is not term))
        beside = Term(term.coefficient, tuple(f for f in term.factors if f is not factor))
        variable, results = factor.variable, (total - rest.of(values)) / beside.of(values)
        found = variable.rounded(factor.inverse(results, values[j]))
        is_fit = np.isfinite(found) & ((found >= 0) | (variable.bounds[0] < 0))
        return np.where(is_fit & ((found <= 1) | (not variable.is_flag)), found, np.nan)

    @np.errstate(all="ignore")
    def by_spread(self, values: np.ndarray) -> tuple[int, ...]:
        """The columns that it can be solved for, from the one that loses least by being derived.

        That is the one that varies most, unless it has few or round values, which would be lost.
        """
        values = values[:, ~np.isnan(self.of(values))][:, :SPREAD_ROWS]
        indices = [v.index for v in self.variables]
        keys = {}
        for term in self.terms if values.size else ():
            for factor in term.factors:
                j = factor.variable.index
                typical = np.median(values, axis=1, keepdims=True) + np.zeros(values.shape[1])
                typical[j] = values[j]
                spread = np.nan_to_num(np.std(term.of(typical)))
                if indices.count(j) == 1:
                    keys[j] = len(np.unique(values[j])), float(f"{spread:.3g}")
        most = max((distinct for distinct, _ in keys.values()), default=0)
        return tuple(sorted(keys, key=lambda j: (2 * keys[j][0] < most, -keys[j][1])))
