"""Plain questions on which a model and the rows differ by more than chance.

A question asks for one label or bin of a column, given those of up to two others. Rows drawn from
the model point to the worst of the many questions, and these get an exact binomial test.

A model with rules has two distributions: that of its networks, which follow the rules only roughly,
and that of its samples, which keep them. Rows from either are the model's own. So a question is a
misfit only if the rows differ from both, and its p-value is the larger of the two (an
intersection-union test).
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, rel_entr
from scipy.stats import hypergeom

from .._data.inputs import Table, as_table
from .._data.rows import some_rows
from .._model.forests import starts_of
from .._model.inference import MISSING, Evidence, sample
from .._model.mixture import log
from .._threads import spans
from .._wording import InputError, counted
from .distribution import Distribution, blocks_of
from .probability import log_probability
from .record import Fitted

LEVEL = 0.05  # the chance of any false alarm in a table
FEWEST_ROWS = 30  # that meet the conditions of a question
MAX_CHECKED_COLUMNS = 2000
MAX_CHECKED_BINS = 2000  # the commonest, over all columns
MAX_CHECKED_ROWS = 20_000
DRAWN_PER_ROW, FEWEST_DRAWN = 5, 5000  # rows drawn from the model, for each real one and in all
MAX_WORK = 3 * 10**10  # conditions × rows × bins
EXACT_TESTS, MAX_LISTED = 30, 20
_BATCH_CELLS = 2**23
_RULES_CAVEAT = (
    "Answers follow the rules only roughly. An answer that is off was not counted if the model's "
    "samples, which keep the rules, agree with the rows."
)
_TUNED_CAVEAT = "The joint fit was checked, not the answers for the target that were tuned from it."


class Statement(NamedTuple):
    """The event that a column has a given label, or falls in a given displayed bin."""

    column: int
    state: int  # of the column's `readable`


class Misfit(NamedTuple):
    event: Statement
    conditions: tuple[Statement, ...]
    model: float
    observed: float
    rows: float  # that meet the conditions, and have a value in the event's column
    p_value: float  # times the number of questions tried


class Check(NamedTuple):
    misfits: list[Misfit]  # worst first
    n_questions: int
    allows_for_rules: bool
    skips_predictor: bool  # networks tuned for the target, which answer plain questions about it

    @property
    def verdict(self) -> str:
        """What was found, in a sentence for the command line and the report."""
        if not self.n_questions:
            return "There are too few rows to check the model's answers against their counts."
        tried = f"Of {counted(self.n_questions, 'plain question')}"
        allowed = (
            "chance and the model's rules explain" if self.allows_for_rules else "chance allows"
        )
        found = "some are" if self.misfits else "none was found to be"
        return f"{tried}, {found} answered further from the rows than {allowed}."

    @property
    def caveat(self) -> str:
        """What the check leaves out, or an empty text."""
        caveats = [_RULES_CAVEAT] * self.allows_for_rules + [_TUNED_CAVEAT] * self.skips_predictor
        return " ".join(caveats) if self.n_questions else ""


class _Binned(NamedTuple):
    """Weighted rows, with each fine state replaced by its displayed bin."""

    states: np.ndarray  # (columns, rows), negative in a gap
    weights: np.ndarray

    @classmethod
    def of(cls, joint: Distribution, codes: np.ndarray, weights: np.ndarray) -> _Binned:
        states = [
            np.append(column.bin_of_state, MISSING).astype(np.int16)[line.clip(MISSING)]
            for column, line in zip(joint.schema.columns, codes)
        ]
        return cls(np.array(states), weights)

    @classmethod
    def of_table(
        cls, joint: Distribution, table: Table, weights: np.ndarray, handle_unknown: str
    ) -> _Binned:
        blocks = blocks_of(joint.schema, table, joint.kind, handle_unknown, dense=True)
        return cls.of(joint, np.hstack([block.codes for block in blocks]), weights)

    def count_one(self, event: Statement, conditions: list[Statement]) -> tuple[float, float]:
        """Of the rows that meet the conditions: those with the event, and those with any value."""
        meets = self.states[event.column] >= 0
        for j, state in conditions:
            meets &= self.states[j] == state
        has_event = meets & (self.states[event.column] == event.state)
        return float(self.weights[has_event].sum()), float(self.weights[meets].sum())

    def indicators(self, statements: np.ndarray) -> np.ndarray:
        """(statements + 1, rows): whether each statement holds. An added last one always does."""
        holds = self.states[statements[:, 0]] == statements[:, 1:]
        return np.vstack([holds, np.ones(len(self.weights), bool)])

    def counts(self, statements: np.ndarray, conditions: np.ndarray) -> np.ndarray:
        """(2, conditions, statements): the weighted counts for P(statement | condition).

        The first is of the rows where both hold. The second is of those where the condition holds
        and the statement's column is observed.
        """
        holds = self.indicators(statements)
        targets = (np.vstack([holds[:-1], self.states >= 0]) * self.weights).astype(np.float32).T
        batches = (conditions[s] for s in spans(len(conditions), _BATCH_CELLS // len(targets)))
        counts = np.vstack(
            [(holds[pairs[:, 0]] & holds[pairs[:, 1]]).astype("f") @ targets for pairs in batches]
        )
        hits, known = np.split(counts.astype(float), [len(statements)], axis=1)
        return np.array([hits, known[:, statements[:, 0]]])


def _commonest_statements(joint: Distribution, rows: _Binned) -> np.ndarray:
    """(n, 2): the column and the bin of each of the most frequent statements."""
    arities = joint.schema.readable.arities
    counts = np.concatenate(
        [np.bincount(line + 1, rows.weights, n + 1)[1:] for line, n in zip(rows.states, arities)]
    )
    columns = np.repeat(np.arange(len(arities)), arities)
    statements = np.column_stack([columns, np.arange(len(columns)) - starts_of(arities)[columns]])
    return statements[np.sort(np.argsort(-counts, kind="stable")[:MAX_CHECKED_BINS])]


def _conditions(
    rows: _Binned, statements: np.ndarray, n_drawn: int, rng: np.random.Generator
) -> np.ndarray:
    """(n, 2): the one or two statements to condition on, by position; -1 stands for none.

    If there are too many pairs, a random sample of them is taken.
    """
    holds = rows.indicators(statements)[:-1].astype(np.float32)
    together = (holds * rows.weights.astype(np.float32)) @ holds.T
    singles = np.flatnonzero(together.diagonal() >= FEWEST_ROWS)
    pairs = np.argwhere(np.triu(together >= FEWEST_ROWS, 1))
    room = MAX_WORK // ((len(rows.weights) + n_drawn) * len(statements))
    singles = np.column_stack([singles, np.full(len(singles), -1)])
    return np.vstack([[-1, -1], singles, rng.permutation(pairs)[:room]])


def _g_statistics(seen: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Half the G statistic of each question, comparing the real rows with the model's sample."""
    pooled = (seen[0] + drawn[0]) / np.maximum(seen[1] + drawn[1], 1e-300)
    pooled = pooled.clip(1e-12, 1 - 1e-12)
    of_seen, of_drawn = (
        rel_entr(hits, n * pooled) + rel_entr((n - hits).clip(0), n * (1 - pooled))
        for hits, n in (seen, drawn)
    )
    return of_seen + of_drawn


def _suspects(
    statements: np.ndarray, conditions: np.ndarray, scores: np.ndarray
) -> Iterator[list[Statement]]:
    """Yield the worst questions as [event, *conditions]. No two share a pair of columns.

    Nor is a column asked about again after its marginal. Else one misfit would fill the list, with
    one idle condition after another.
    """
    seen: set[tuple[int, ...]] = set()
    events = scores.argmax(axis=1)
    worst = scores.max(axis=1)
    for i in np.argsort(-worst, kind="stable")[: np.count_nonzero(worst > 0)]:
        parts = [Statement(*statements[s].tolist()) for s in (events[i], *conditions[i]) if s >= 0]
        columns = sorted(part.column for part in parts)
        pairs = set(combinations(columns, min(2, len(columns))))
        if seen.isdisjoint(pairs) and (parts[0].column,) not in seen:
            seen |= pairs
            yield parts


def _log_probability(joint: Distribution, statements: list[Statement]) -> float:
    arities = joint.mixture.arities
    starts, soft = starts_of(arities), np.zeros(arities.sum())
    for j, state in statements:
        soft[starts[j] : starts[j + 1]] = log(1.0 * (joint.schema.columns[j].bin_of_state == state))
    return log_probability(joint.mixture, Evidence(np.full(len(arities), MISSING), soft))


def _binomial_test(hits: float, n: float, chance: float) -> float:
    """The two-sided p-value, as twice the smaller tail. Weighted counts need not be whole."""
    at_least = betainc(hits, n - hits + 1, chance) if hits > 0 else 1.0
    at_most = betainc(n - hits, hits + 1, 1 - chance) if hits < n else 1.0
    return 2 * float(min(at_least, at_most))


def _fisher_test(one: tuple[float, float], other: tuple[float, float]) -> float:
    """The two-sided p-value for two counts of (hits, rows), as twice the smaller tail."""
    hits, n, other_hits, other_n = map(round, (*one, *other))
    margins = n + other_n, hits + other_hits, n
    return 2 * float(min(hypergeom.cdf(hits, *margins), hypergeom.sf(hits - 1, *margins)))


def _tested(
    joint: Distribution,
    rows: _Binned,
    keeping_rules: _Binned | None,
    parts: list[Statement],
    n_tried: int,
) -> Misfit:
    event, *conditions = parts
    hits, n = rows.count_one(event, conditions)
    both, given = _log_probability(joint, parts), _log_probability(joint, conditions)
    chance = min(float(np.exp(both - given)), 1.0) if both > -np.inf else 0.0
    p_value = _binomial_test(hits, n, chance)
    if keeping_rules is not None:
        p_value = max(p_value, _fisher_test((hits, n), keeping_rules.count_one(event, conditions)))
    corrected = min(n_tried * p_value, 1.0)  # Bonferroni
    return Misfit(event, tuple(conditions), chance, hits / n, n, corrected)


def _sample_keeping_rules(
    joint: Distribution, n_rows: int, rng: np.random.Generator
) -> _Binned | None:
    """The model's own sample. None if it has no rules, or can draw no rows that keep them all."""
    if not joint.rules:
        return None
    try:
        table = as_table(joint.sample(n_rows, None, rng))
    except InputError:  # the check must not cost `fit` its model
        return None
    return _Binned.of_table(joint, table, np.ones(n_rows), "ignore")


def can_check(fitted: Fitted) -> bool:
    """Whether the model is meant to answer plain questions, and is within the limit."""
    is_small = len(fitted.variables.names) <= MAX_CHECKED_COLUMNS
    return fitted.has_tables and not fitted.lacks_joint and is_small


def check_fit(
    joint: Distribution, table: Table, weights: np.ndarray | None, handle_unknown: str
) -> Check:
    """Test conditional probabilities against counts. `table` must hold any class or target too."""
    if len(joint.schema.names) > MAX_CHECKED_COLUMNS:
        raise InputError(
            f"check_fit is limited to {MAX_CHECKED_COLUMNS:,} columns, and the model has "
            f"{len(joint.schema.names):,}. Compare single answers of probability() with counts."
        )
    rng = np.random.default_rng(0)
    weights = np.ones(table.n_rows) if weights is None else weights
    if table.n_rows > MAX_CHECKED_ROWS:
        kept = some_rows(table.n_rows, MAX_CHECKED_ROWS)
        table, weights = table.take(kept), weights[kept]
    rows = _Binned.of_table(joint, table, weights, handle_unknown)
    n_drawn = int(np.clip(DRAWN_PER_ROW * weights.sum(), FEWEST_DRAWN, MAX_CHECKED_ROWS))
    drawn = _Binned.of(joint, sample(joint.mixture, n_drawn, rng), np.ones(n_drawn))
    keeping_rules = _sample_keeping_rules(joint, n_drawn, rng)
    has_rules = keeping_rules is not None

    statements = _commonest_statements(joint, rows)
    conditions = _conditions(rows, statements, n_drawn * (2 if has_rules else 1), rng)
    seen = rows.counts(statements, conditions)
    columns = np.append(statements[:, 0], -1)
    is_apart = (columns[conditions][:, :, None] != columns[:-1]).all(axis=1)
    is_asked = is_apart & (seen[1] >= FEWEST_ROWS)
    n_questions = int(is_asked.sum())

    scores = _g_statistics(seen, drawn.counts(statements, conditions)) * is_asked
    if keeping_rules is not None:
        scores = scores.clip(max=_g_statistics(seen, keeping_rules.counts(statements, conditions)))
    suspects = zip(range(EXACT_TESTS), _suspects(statements, conditions, scores))
    tested = [_tested(joint, rows, keeping_rules, parts, n_questions) for _, parts in suspects]
    misfits = sorted((one for one in tested if one.p_value < LEVEL), key=lambda one: one.p_value)
    skips_predictor = joint.predictor is not None and joint.predictor.least_known <= 2
    return Check(misfits[:MAX_LISTED], n_questions, has_rules, skips_predictor)


def question_of(joint: Distribution, misfit: Misfit) -> str:
    """Write the question as text, such as P(survived = 1 | sex = female, age in (-inf, 12])."""

    def text(statement: Statement) -> str:
        column = joint.schema.columns[statement.column].readable
        is_bin = column.cuts is not None and statement.state < column.n_values
        name, state = joint.schema.names[statement.column], column.states[statement.state]
        return f"{name} {'in' if is_bin else '='} {state}"

    given = " | " * bool(misfit.conditions) + ", ".join(map(text, misfit.conditions))
    return f"P({text(misfit.event)}{given})"


def table_of(joint: Distribution, check: Check) -> pd.DataFrame:
    numbers = pd.DataFrame(
        [misfit[2:] for misfit in check.misfits], columns=list(Misfit._fields[2:]), dtype=float
    )
    questions = [question_of(joint, misfit) for misfit in check.misfits]
    numbers.insert(0, "question", pd.Series(questions, dtype=object))
    return numbers
