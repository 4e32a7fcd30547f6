"""Making drawn and filled rows keep the rules, by changing as few of their cells as it takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._data.columns import Kind
from .._data.evidence import range_of, state_of
from .._data.pieces import Range
from .._data.schema import Schema
from .._model import inference
from .._model.forests import starts_of
from .._model.inference import MISSING
from .._model.mixture import Mixture
from .._rules.lookup import Lookup
from .._rules.rulebook import Rulebook
from .._rules.variables import Variable
from .._threads import spans
from .._wording import InputError, Option, listed

REDRAWS = 6  # of a row's offending cells, before a sample drops the row or a fill mends it
MOST_MENDS = 20  # of single cells, in one row
BATCH_CELLS = 2**21
# A sample is given up once it has drawn so many rows, and kept less than this share of them.
PATIENCE, LEAST_KEPT = 3000, 0.002
_MENDED_ROWS = 400  # at a time, since each is tried with all states of a column


class Draft(NamedTuple):
    """Drawn or filled rows before the rules are applied. Each part is (columns, rows)."""

    codes: np.ndarray
    values: np.ndarray  # as rules see them
    free: np.ndarray  # whether a cell may change

    def take(self, rows: np.ndarray) -> Draft:
        return Draft(*(part[:, rows] for part in self))


@dataclass(frozen=True, eq=False)
class RuleKeeper:
    """Enforces rules: it derives cells, redraws those that offend, and then rejects or repairs."""

    schema: Schema
    mixture: Mixture
    book: Rulebook

    @cached_property
    def variables(self) -> list[Variable]:
        return self.book.variables(self.schema)

    def _outside(self, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The free cells that were derived to lie beyond their column's range."""
        found = np.zeros(values.shape, bool)
        for variable in filter(lambda variable: variable.unit, self.variables):
            cells, (low, high) = values[variable.index], variable.bounds
            found[variable.index] = (cells < low) | (cells > high)
        return found & free

    def _broken(self, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """(rules, rows): whether a row breaks a rule, and has a free cell that the rule reads."""
        can_change = [free[rule.indices].any(axis=0) for rule in self.book.rules]
        return self.book.broken(values) & can_change

    def _suspects(self, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The free cells whose change may set their row right."""
        found, outside = np.zeros(values.shape, bool), self._outside(values, free)
        for rule, broken in zip(self.book.rules, self._broken(values, free)):
            if broken.any():
                found[self.book.related(rule.indices)] |= broken
        for j in np.flatnonzero(outside.any(axis=1)).tolist():
            found[self.book.related([j])] |= outside[j]
        return found & free

    def redrawn(self, draft: Draft, rng: np.random.Generator) -> np.ndarray:
        """The values, with offending cells drawn again given the rest. `draft` changes too."""
        values = self.book.completed(draft.values, draft.free, rng)
        rows, d = np.arange(values.shape[1]), len(values)
        for _ in range(REDRAWS):
            suspects = self._suspects(values[:, rows], draft.free[:, rows])
            rows, suspects = rows[suspects.any(axis=0)], suspects[:, suspects.any(axis=0)]
            if not len(rows):
                break
            codes = np.where(suspects, MISSING, draft.codes[:, rows]).astype(np.int16)
            for batch in inference.incomplete_rows(self.mixture, codes):
                some, drawn = batch.positions, inference.draw_missing(self.mixture, batch, rng)
                drawn = np.where(batch.possible, drawn[:, :d].T, draft.codes[:, rows[some]])
                codes[:, some] = np.where(suspects[:, some], drawn, codes[:, some])
            for variable in self.variables:
                j = variable.index
                is_new = suspects[j] & (codes[j] != variable.other)
                draft.codes[j, rows[is_new]] = codes[j, is_new]
                draft.values[j, rows[is_new]] = variable.drawn(codes[j, is_new], rng)
            values[:, rows] = self.book.completed(draft.values[:, rows], draft.free[:, rows], rng)
        return values

    def _completed(self, draft: Draft, pinned: np.ndarray) -> np.ndarray:
        derived = self.book.derived(draft.values, draft.free & ~pinned, None)
        return self.book.blanked(derived, draft.free)

    def _faults(self, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """A penalty for each row. A broken rule costs more than any values beyond their range."""
        faults = self._broken(values, free).sum(axis=0) + self._outside(values, free).mean(axis=0)
        for rule in self.book.rules:  # moving to a key that a lookup lacks does not mend it
            if isinstance(rule, Lookup):
                faults += rule.is_unlisted(values) & free[rule.source.index]
        return faults

    def _faults_with(
        self, draft: Draft, pinned: np.ndarray, j: int, tried: np.ndarray
    ) -> np.ndarray:
        """For `tried` (rows, candidates): the faults of each row with each value in column j."""
        rows = np.repeat(np.arange(len(tried)), tried.shape[1])
        trial, pinned = draft.take(rows), pinned[:, rows]
        trial.values[j], pinned[j] = tried.ravel(), True
        faults = self._faults(self._completed(trial, pinned), trial.free).reshape(tried.shape)
        return np.where(np.isnan(tried), np.inf, faults)

    def _best_change(
        self, draft: Draft, pinned: np.ndarray, variable: Variable, probabilities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For one column: each row's best value, and a cost that ranks it against other columns'.

        The value is the posterior mean or mode, over the states that leave the fewest faults.
        """
        j, points, scale = variable.index, variable.points, variable.column.measure
        tried = np.where(np.arange(len(points)) == variable.other, np.nan, points)
        faults = self._faults_with(draft, pinned, j, np.tile(tried, (len(probabilities), 1)))
        left = (probabilities + 1e-12) * (faults == faults.min(axis=1, keepdims=True))
        guesses = [tried[left.argmax(axis=1)]]
        if scale and variable.unit and variable.column.kind is not Kind.CODES:
            means = scale.rounded(scale.expected(left)) / variable.size
            guesses.insert(0, means if variable.is_cut else points[variable.states(means)])
        values = self._completed(draft, pinned)
        guesses += [rule.solve(values, j, None) for rule in self.book.rules if j in rule.indices]
        faults = self._faults_with(draft, pinned, j, tried := np.column_stack(guesses))
        best = tried[np.arange(len(tried)), faults.argmin(axis=1)]
        return best, faults.min(axis=1) - left.sum(axis=1) / (2 * len(values))

    def _posteriors(self, draft: Draft) -> np.ndarray:
        codes = np.where(draft.free, MISSING, draft.codes).astype(np.int16)
        batches = inference.incomplete_rows(self.mixture, codes)
        return np.concatenate([inference.cell_posteriors(self.mixture, b) for b in batches])

    def _mend(self, draft: Draft) -> np.ndarray:
        """Repair rows greedily: change the cell that lowers the penalty most, while one does."""
        posteriors, starts = self._posteriors(draft), starts_of(self.schema.arities)
        pinned, is_open = np.zeros(draft.free.shape, bool), np.ones(len(posteriors), bool)
        for _ in range(MOST_MENDS):
            values = self._completed(draft, pinned)
            suspects = self._suspects(values, draft.free) & is_open
            changes, costs = values.copy(), np.full(values.shape, np.inf)
            for variable in (v for v in self.variables if suspects[v.index].any()):
                rows = np.flatnonzero(suspects[j := variable.index])
                own = posteriors[rows, starts[j] : starts[j] + len(variable.points)]
                best = self._best_change(draft.take(rows), pinned[:, rows], variable, own)
                changes[j, rows], costs[j, rows] = best
            is_open = costs.min(axis=0) < self._faults(values, draft.free) - 0.75 / len(values)
            if not is_open.any():
                break
            cells = costs.argmin(axis=0)[is_open], np.flatnonzero(is_open)
            draft.values[cells], pinned[cells] = changes[cells], True
        return self._completed(draft, pinned)

    def filled(self, draft: Draft, rng: np.random.Generator | None) -> np.ndarray:
        """The values of rows whose free cells hold draws, or without `rng` best guesses."""
        values = self.redrawn(draft, rng) if rng else self.book.completed(*draft[1:], None)
        rows = np.flatnonzero(self._suspects(values, draft.free).any(axis=0))
        for some in spans(len(rows), _MENDED_ROWS):
            values[:, rows[some]] = self._mend(draft.take(rows[some]))
        return values

    def _draft(self, n_rows: int, given: _RuleEvidence, rng: np.random.Generator) -> Draft:
        codes = inference.sample(self.mixture, n_rows, rng)[: len(self.schema.names)]
        values, free = np.full(codes.shape, np.nan), np.ones(codes.shape, bool)
        for variable in self.variables:
            values[variable.index] = variable.drawn(codes[variable.index], rng)
        for j, value in given.points.items():
            values[j] = value
        free[given.held] = False
        return Draft(codes, values, free)

    def sample(
        self, n_rows: int, evidence: Mapping[Any, Any], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw codes and values by rejection. `self` must be conditioned on the evidence."""
        given, n_drawn, n_kept = _RuleEvidence.of(self.variables, evidence), 0, 0
        parts: list[tuple[np.ndarray, np.ndarray]] = []
        breaks, most = np.zeros(len(self.book)), max(BATCH_CELLS // len(self.schema.names), 1)
        while n_kept < n_rows or not parts:
            wanted = (n_rows - n_kept) * (n_drawn + 1) // (n_kept + 1) + 8 * bool(parts)
            draft = self._draft(min(wanted, most, PATIENCE + 10 * n_kept), given, rng)
            broken = self.book.broken(values := self.redrawn(draft, rng))
            is_kept = ~broken.any(axis=0) & given.are_in_range(self.variables, values)
            if n_drawn <= 2 * n_kept:  # evidence may leave no way to stay within the usual ranges
                is_kept &= ~self._outside(values, draft.free).any(axis=0)
            parts.append((draft.codes[:, is_kept], values[:, is_kept]))
            n_drawn, n_kept = n_drawn + len(is_kept), n_kept + int(is_kept.sum())
            breaks += broken.sum(axis=1)
            if n_drawn > 2 * n_kept and given.ranges.keys() & self.book.derivations.by_column:
                given = given.holding(self.book.derivations.by_column.keys())
            elif n_drawn >= 2 * PATIENCE and n_kept < LEAST_KEPT * n_drawn:
                raise self._conflict(breaks, evidence)
        codes, values = (np.concatenate(some, axis=1)[:, :n_rows] for some in zip(*parts))
        return codes, values

    def _conflict(self, breaks: np.ndarray, evidence: Mapping[Any, Any]) -> InputError:
        positions = {self.schema.positions.get(name): name for name in evidence}
        rules = self.book.rules
        concerned = [[j for j in self.book.related(r.indices) if j in positions] for r in rules]
        worst = int(np.argmax(breaks + [bool(columns) / 2 for columns in concerned]))
        names = [positions[j] for j in concerned[worst]] or list(evidence)
        beside = f"the evidence on {listed(names)}" if names else "the other rules"
        return InputError(
            f"No rows can be drawn that keep both the rule {rules[worst].text!r} and {beside}. "
            f"{'Change the evidence, or fit' if names else 'Fit'} with other rules or with ",
            Option("rules", None),
            ".",
        )


@dataclass(frozen=True)
class _RuleEvidence:
    """The evidence on the columns that rules read, by their positions."""

    held: list[int]  # columns that stay as they are drawn
    points: dict[int, float]  # the values given for columns that are cut
    ranges: dict[int, Range]  # of columns that may change within them

    @classmethod
    def of(cls, variables: list[Variable], evidence: Mapping[Any, Any]) -> _RuleEvidence:
        held, points, ranges = [], {}, {}
        for variable in (variable for variable in variables if variable.name in evidence):
            value, unit = evidence[variable.name], variable.unit
            if unit and (wanted := range_of(variable.name, variable.column, value)):
                ranges[variable.index] = wanted
                continue
            held.append(variable.index)
            is_point = variable.is_cut and state_of(variable.column, value) is not None
            if unit and is_point and not np.isnan(position := unit.position(value)):
                points[variable.index] = position / variable.size
        return cls(held, points, ranges)

    def holding(self, columns: Any) -> _RuleEvidence:
        """Draw these columns and derive their inputs, since a derived value seldom hits a range."""
        ranges = {j: wanted for j, wanted in self.ranges.items() if j not in columns}
        return replace(self, held=[*self.held, *(self.ranges.keys() - ranges)], ranges=ranges)

    def are_in_range(self, variables: list[Variable], values: np.ndarray) -> np.ndarray:
        found = np.ones(values.shape[1], bool)
        for variable in (variable for variable in variables if variable.index in self.ranges):
            found &= self.ranges[variable.index].holds(values[variable.index] * variable.size)
        return found
