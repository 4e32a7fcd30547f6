"""The search for formulas: forward regression, on the values and on their logarithms."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..formula import Formula
from ..rule import EXCEPTION_SHARE, passes_permutation_test
from ..sums import Factor, Sum, Term
from ..variables import Sheet, Variable

SEARCH_ROWS, FEWEST_ROWS = 600, 12
MOST_TERMS, MOST_FACTORS = 14, 4
LEAST_GAIN = 0.04  # the share of the remaining variance that another term must explain
NEAR = 0.12  # the residual, over the standard deviation, below which a fit may be a formula
TRIMMED = 0.03  # the share of rows with the largest residuals, which may be exceptions
FEWEST_STEPS = 3  # for each term, in a rounded column's standard deviation; fewer fit by luck


class _ForwardFit(NamedTuple):
    chosen: list[int]
    slopes: np.ndarray
    error: float  # the residuals' standard deviation, over that of the target


def _standardised(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardise columns without their extremes, which may be errors. Return the scales too."""
    found, deviations = np.full(columns.shape, np.nan), np.ones(len(columns))
    for j, cells in enumerate(columns):
        if len(known := cells[np.isfinite(cells)]) >= FEWEST_ROWS:
            low, high = np.quantile(known, [0.01, 0.99], method="nearest")
            inside = (cells >= low) & (cells <= high)
            if low < high and np.isfinite(deviation := cells[inside].std()) and deviation:
                deviations[j] = deviation
                found[j, inside] = (cells[inside] - cells[inside].mean()) / deviation
    return found, deviations


def _trimmed_fit(design: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares without the worst rows. It returns the coefficients, and the rows used."""
    kept, size = np.arange(len(y)), len(y) - math.ceil(TRIMMED * len(y))
    for is_last in False, False, True:
        rows = design[kept]
        gram = rows.T @ rows
        slopes = np.linalg.solve(gram + 1e-13 * len(y) * np.eye(len(gram)), rows.T @ y[kept])
        kept = kept if is_last else np.argpartition(abs(y - design @ slopes), size - 1)[:size]
    return slopes, kept


def _gains(design: np.ndarray, residuals: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each column's adjusted partial R² given the design, in the rows where it is observed."""
    known, cells, size = (~np.isnan(columns)).astype(float), np.nan_to_num(columns), design.shape[1]
    products = (design[:, :, None] * design[:, None]).reshape(-1, size * size)
    grams = (known @ products).reshape(-1, size, size) + 1e-10 * np.eye(size)
    sums = np.stack([cells @ design, (known * residuals) @ design], axis=2)
    explained = sums.transpose(0, 2, 1) @ np.linalg.solve(grams, sums)
    own, counts = (cells**2).sum(axis=1) - explained[:, 0, 0], known.sum(axis=1)
    shared = cells @ residuals - explained[:, 0, 1]
    gains = shared**2 / (own * (known @ residuals**2 - explained[:, 1, 1]))
    is_usable = (own > 1e-10 * counts) & (counts >= FEWEST_ROWS + 2 * size) & np.isfinite(gains)
    return np.where(is_usable, gains - (1 - gains) * 8 / (counts - size), 0.0)


def _forward(y: np.ndarray, columns: np.ndarray, barred: list[int], most: int) -> _ForwardFit:
    chosen: list[int] = []
    rows = np.flatnonzero(~np.isnan(y))
    while len(rows) >= FEWEST_ROWS:
        design = np.vstack([np.ones(len(rows)), columns[chosen][:, rows]]).T
        slopes, kept = _trimmed_fit(design, y[rows])
        residuals = y[rows[kept]] - design[kept] @ slopes
        fit = _ForwardFit(chosen, slopes[1:], float(residuals.std()))
        if fit.error < 1e-7 or len(chosen) == most:
            return fit
        gains = _gains(design[kept], residuals, columns[:, rows[kept]])
        gains[[*barred, *chosen]] = 0.0
        if gains[best := int(gains.argmax())] < LEAST_GAIN:
            return fit
        chosen, rows = [*chosen, best], rows[~np.isnan(columns[best, rows])]
    return _ForwardFit([], np.zeros(0), 1.0)


def _shortest(number: float, error: float) -> float:
    """The number with the fewest digits, or one over such a number, within `error` of this one."""
    if abs(number) <= error:
        return 0.0
    for digits in range(15):
        for tried in float(f"{number:.{digits}e}"), 1 / float(f"{1 / number:.{digits}e}"):
            if abs(tried - number) <= error:
                return tried
    return number


def _with_rare_terms(formula: Formula, sheet: Sheet) -> Formula:
    """Add parts that are nearly always 0, such as late fees. They looked like exceptions."""
    broken = formula.check(sheet.values).broken
    if not 0 < broken.mean() < 4 * TRIMMED:
        return formula
    errors = formula.difference.of(sheet.values[:, broken])
    for variable in sheet.variables:
        cells = sheet.values[variable.index, broken]
        for sign in (1.0, -1.0) if variable.is_amount and variable not in formula.variables else ():
            if np.isclose(errors, sign * cells, rtol=0.01, atol=0).sum() >= 2:
                right = Sum((*formula.right.terms, Term.plain(variable, sign)))
                longer = Formula(formula.left, right, formula.has_rounded_parts)
                if longer.check(sheet.values).broken.sum() <= broken.sum() - 2:
                    return _with_rare_terms(longer, sheet)
    return formula


def _refitted(target: Variable, terms: list[Term], sheet: Sheet) -> Formula | None:
    """Refit the terms by least squares, and round each coefficient as far as its error allows."""
    y, cells = sheet.values[target.index], np.array([t.of(sheet.values) for t in terms])
    known = np.isfinite(y + cells.sum(axis=0))
    if known.sum() < FEWEST_ROWS + len(terms):
        return None
    y, cells = y[known], cells[:, known]
    # The search's own coefficients tell the exceptions, however far out those lie.
    errors = abs(y - cells.sum(axis=0) - np.median(y - cells.sum(axis=0)))
    kept = errors <= np.quantile(errors, 1 - TRIMMED)
    y, cells = y[kept], cells[:, kept] / np.array([[term.coefficient] for term in terms])
    means, sizes = cells.mean(axis=1), cells.std(axis=1).clip(1e-300)
    design = ((cells - means[:, None]) / sizes[:, None]).T
    slopes = np.linalg.lstsq(design, y - y.mean(), rcond=None)[0]
    noise = max((y - y.mean() - design @ slopes).std(), target.precision * y.std())
    if noise > max(2 * target.step, 0.02 * y.std()):
        return None
    deviations = noise * np.sqrt(abs(np.diag(np.linalg.pinv(design.T @ design))))
    for width in 6.0, 1.0, 0.01:
        rounded = np.array(list(map(_shortest, slopes / sizes, width * deviations / sizes)))
        rounded[abs(rounded) * np.ptp(cells, axis=1) < target.step] = 0.0
        parts = [Term(c, t.factors) for c, t in zip(rounded.tolist(), terms) if c]
        parts.sort(key=lambda term: (term.coefficient < 0, term.factors[0].variable.index))
        rest = float((y - rounded @ cells).mean())
        constants = dict.fromkeys([0.0, _shortest(rest, width * noise / math.sqrt(len(y)))])
        for constant in constants if parts else ():
            place = 0 if parts[0].coefficient < 0 else len(parts)
            right = Sum((*parts[:place], *[Term(constant)] * bool(constant), *parts[place:]))
            formula = _with_rare_terms(
                Formula(Sum.plain(target), right).with_tolerance(sheet), sheet
            )
            if formula.check(sheet.values).holds(sheet.weights):
                return formula
    return None


def _near_fits(y: np.ndarray, columns: np.ndarray, own: int, most: int) -> Iterator[_ForwardFit]:
    """The forward regressions that nearly fit y, with and without any near copies of it.

    A near copy of the target, such as a total with tax, would hide its other formulas.
    """
    rows, everything = np.flatnonzero(~np.isnan(y)), set(range(len(columns)))
    gains = _gains(np.ones((len(rows), 1)), y[rows], columns[:, rows])
    copies = set(np.flatnonzero(gains > 1 - NEAR**2).tolist()) - {own}
    searches = [({own}, most), *[({own, *copies}, most)] * bool(copies)]
    searches += [(everything - {copy}, 1) for copy in sorted(copies, key=lambda i: -gains[i])[:3]]
    fits = (_forward(y, columns, list(barred), size) for barred, size in searches)
    return iter({tuple(f.chosen): f for f in fits if f.error < NEAR and f.chosen}.values())


def _candidates(amounts: list[Variable], sheet: Sheet) -> Iterator[tuple[Variable, list[Term]]]:
    """Targets, each with terms whose sum is near it but for a constant."""
    cells = sheet.some(SEARCH_ROWS).values[[variable.index for variable in amounts]]
    is_number = np.array([[variable.noun == "number"] for variable in amounts])
    numbers = np.where(is_number, cells, np.nan)
    (plain, sizes), (logs, log_sizes) = _standardised(cells), _standardised(np.log(abs(numbers)))
    shifted = (0.0, logs, log_sizes), (1.0, *_standardised(np.log1p(numbers)))
    for j, target in enumerate(amounts):
        if len(target.points) < 3:
            continue
        for fit in _near_fits(plain[j], plain, j, MOST_TERMS):
            slopes = fit.slopes * sizes[j] / sizes[fit.chosen]
            yield target, [Term.plain(amounts[i], c) for i, c in zip(fit.chosen, slopes) if c]
        for fit in _near_fits(logs[j], logs, j, MOST_FACTORS):
            powers = np.rint(2 * fit.slopes * log_sizes[j] / log_sizes[fit.chosen]) / 2
            factors = tuple(Factor(amounts[i], p) for i, p in sorted(zip(fit.chosen, powers)) if p)
            ratios = sheet.values[target.index] / (term := Term(1.0, factors)).of(sheet.values)
            ratios = ratios[np.isfinite(ratios) & (ratios != 0)]
            if factors and len(ratios) and not term.is_linear:
                yield target, [Term(float(np.median(ratios)) or 1.0, factors)]
        for shift, columns, deviations in shifted:
            fit = _forward(plain[j], columns, [j], 1)
            if fit.error < NEAR and fit.chosen:
                slope, factor = fit.slopes[0] * sizes[j], Factor(amounts[fit.chosen[0]], 1, shift)
                yield target, [Term(slope / deviations[fit.chosen[0]], (factor,))]


def _one_hot_groups(sheet: Sheet) -> Iterator[Formula]:
    """Flags that exclude each other are gathered, from left to right, until every row has one."""
    flags = [variable for variable in sheet.variables if variable.is_flag]
    ones = (sheet.values[[flag.index for flag in flags]] == 1).astype(np.float32)
    both, used = ones @ ones.T, set()
    excludes = both <= 0.1 * np.minimum.outer(both.diagonal(), both.diagonal())
    excludes &= both <= EXCEPTION_SHARE * sheet.n_rows
    for first in range(len(flags)):
        group, best, fewest = [first], None, np.inf
        for i in range(first + 1, len(flags)) if first not in used else ():
            if i not in used and excludes[i, group].all():
                group.append(i)
                formula = Formula(Sum.plain(*(flags[k] for k in group)), Sum((Term(1.0),)))
                if (count := formula.check(sheet.values).counts[1]) < fewest:
                    best, fewest = (formula, list(group)), count
        if best and passes_permutation_test(
            best[0], sheet, flags[first], len(flags) ** len(best[1])
        ):
            used.update(best[1])
            yield best[0]


def _as_total(formula: Formula) -> Formula:
    """A difference, such as a = b - c, as the sum b = a + c."""
    terms = formula.right.terms
    added = [term for term in terms if term.coefficient > 0]
    if (
        len(added) != 1
        or len(terms) < 2
        or any(not t.is_linear or abs(t.coefficient) != 1 for t in terms)
    ):
        return formula
    parts = sorted(set(formula.variables) - {added[0].factors[0].variable}, key=lambda v: v.index)
    return Formula(Sum((added[0],)), Sum.plain(*parts), formula.has_rounded_parts)


def _complexity(formula: Formula) -> tuple[int, ...]:
    terms = formula.right.terms
    digits = sum(len(Term(t.coefficient).text) for t in terms)
    negatives = sum(t.coefficient < 0 or any(f.power < 0 for f in t.factors) for t in terms)
    last = -formula.variables[0].index
    return len(formula.variables), formula.has_rounded_parts, digits, negatives, last


@np.errstate(all="ignore")
def formulas(sheet: Sheet) -> list[Formula]:
    """Find formulas, the exact and simple first. Most come once for each column in them."""
    amounts = [variable for variable in sheet.variables if variable.is_amount]
    exact, rounded = [], []
    for target, terms in _candidates(amounts, sheet) if len(amounts) > 1 else ():
        if not terms or not (formula := _refitted(target, terms, sheet)):
            continue
        size = len(formula.variables)
        if not passes_permutation_test(formula, sheet, target, len(amounts) ** size, size):
            continue
        least_spread = FEWEST_STEPS * (size - 1) * target.step
        if formula.is_exact(sheet.values):
            exact.append(_as_total(formula))
        # A date is the source of its year with decimals, and not the other way round.
        elif target.noun != "date" and np.nanstd(sheet.values[target.index]) >= least_spread:
            rounded.append(formula)
    return [
        *_one_hot_groups(sheet),
        *sorted(exact, key=_complexity),
        *sorted(rounded, key=_complexity),
    ]
