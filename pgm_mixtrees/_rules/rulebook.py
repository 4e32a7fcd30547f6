"""All the rules of a model, and the derivation of a row's cells from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.schema import Schema
from .calendar import Calendar
from .formula import Formula
from .implication import DoesNotApply
from .order import Order
from .parsing import parse
from .rule import Rule
from .variables import Variable, variables_of


class Entry(NamedTuple):
    rule: Rule
    rows: int  # of the table fitted on, that it applies to
    exceptions: int


class Derivations:
    """Which rule derives which column. No column has two, and none follows from itself."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.by_column: dict[int, Rule] = {}
        # Exact rules choose first, and of those the longest: a total follows from its parts.
        for rule in sorted(rules, key=lambda r: (isinstance(r, Order), -len(r.indices))):
            self._add(rule)

    def inputs(self, j: int) -> set[int]:
        """The column, and all that it is derived from."""
        found, pending = {j}, [j]
        while pending:
            rule = self.by_column.get(pending.pop())
            pending += (new := set(rule.indices if rule else ()) - found)
            found |= new
        return found

    def _add(self, rule: Rule) -> None:
        """Let the rule derive a column, if one is left for it."""
        if isinstance(rule, Formula) and rule.is_one_hot:  # its last column would get all errors
            return
        for j in rule.derivable:
            others = (self.inputs(i) for i in rule.indices if i != j)
            if j not in self.by_column and not any(j in inputs for inputs in others):
                self.by_column[j] = rule
                return

    def in_order(self) -> list[tuple[int, Rule]]:
        return sorted(self.by_column.items(), key=lambda pair: len(self.inputs(pair[0])))


@dataclass(frozen=True, eq=False)
class Rulebook:
    """Values are (columns, rows), as in `variables.py`. `free` marks the cells that may change."""

    entries: tuple[Entry, ...] = ()

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def rules(self) -> list[Rule]:
        return [entry.rule for entry in self.entries]

    def table(self) -> pd.DataFrame:
        lines = [(rule.text, rule.kind, *counts) for rule, *counts in self.entries]
        table = pd.DataFrame(lines, columns=["rule", "kind", "rows", "exceptions"])
        return table.astype({"rows": np.int64, "exceptions": np.int64})

    def saved(self) -> list[tuple[Any, ...]]:
        return [(rule.text, rule.learned, *counts) for rule, *counts in self.entries]

    @classmethod
    def of_saved(cls, saved: Sequence[tuple[Any, ...]], schema: Schema) -> Rulebook:
        variables, entries = variables_of(schema), []
        for text, learned, rows, exceptions in saved:
            (rule,) = parse(text, variables)
            entries.append(Entry(rule.with_learned(learned), rows, exceptions))
        return cls(tuple(entries))

    def variables(self, schema: Schema) -> list[Variable]:
        """Those of the schema's columns that some rule reads."""
        used = {j for rule in self.rules for j in rule.indices}
        used |= {r.slack.parent for r in self.rules if isinstance(r, Order) and r.slack}
        return [variable for variable in variables_of(schema) if variable.index in used]

    @cached_property
    def derivations(self) -> Derivations:
        return Derivations(self.rules)

    @cached_property
    def _equations(self) -> list[Rule]:
        """The rules that can be solved for a column, with the exact ones before the orders."""
        return sorted((r for r in self.rules if r.derivable), key=lambda r: isinstance(r, Order))

    def related(self, columns: Iterable[int]) -> list[int]:
        """These columns, and all whose change may change them."""
        found, size = set(columns), 0
        while len(found) > size:
            size = len(found)
            found.update(*(r.indices for r in self._equations if found.intersection(r.derivable)))
        return sorted(found)

    def broken(self, values: np.ndarray) -> np.ndarray:
        """(rules, rows): whether each row breaks each rule."""
        found = [rule.check(values).broken for rule in self.rules]
        return np.array(found, bool).reshape(len(self), values.shape[1])

    def _solve_last_unknowns(
        self, values: np.ndarray, unknown: np.ndarray, rng: np.random.Generator | None
    ) -> None:
        """Solve each rule in the rows where it has one unknown cell, until there are none."""
        progress = True
        while progress:
            progress = False
            for rule in self._equations:
                if progress and isinstance(rule, Order):  # an exact rule may yet give its cell
                    break
                is_last = unknown[rule.indices].sum(axis=0) == 1
                for j in rule.derivable if is_last.any() else ():
                    progress |= _set(rule, j, values, is_last & unknown[j], rng)
                    unknown[j] &= ~is_last

    def derived(
        self, values: np.ndarray, free: np.ndarray, rng: np.random.Generator | None
    ) -> np.ndarray:
        """A copy in which the free cells that follow from others do so."""
        values, unknown = values.copy(), free.copy()
        self._solve_last_unknowns(values, unknown, rng)
        for rule in self.rules:
            if isinstance(rule, Calendar):
                _set(rule, rule.variable.index, values, unknown[rule.variable.index], rng)
        for target, rule in self.derivations.in_order():
            pending = np.ones(values.shape[1], bool)
            for j in dict.fromkeys([target, *rule.derivable]):
                _set(rule, j, values, pending & unknown[j], rng)
                pending &= ~unknown[j]
            unknown[rule.indices] &= pending
            self._solve_last_unknowns(values, unknown, rng)
        return values

    def blanked(self, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """A copy with a gap in each free cell that does not apply."""
        found = values.copy()
        for rule in self.rules:
            if isinstance(rule, DoesNotApply):
                j = rule.consequence.variable.index
                found[j, rule.condition.met(values) & free[j]] = np.nan
        return found

    def completed(
        self, values: np.ndarray, free: np.ndarray, rng: np.random.Generator | None
    ) -> np.ndarray:
        return self.blanked(self.derived(values, free, rng), free)


def _set(
    rule: Rule, j: int, values: np.ndarray, where: np.ndarray, rng: np.random.Generator | None
) -> bool:
    """Solve for column j in some rows, if there are any. A gap that was drawn stays a gap."""
    if not len(rows := np.flatnonzero(where)):
        return False
    old = values[j, rows]
    new = rule.solve(values if where.all() else values[:, rows], j, rng)
    values[j, rows] = np.where(np.isnan(new + old), old, new)
    return True
