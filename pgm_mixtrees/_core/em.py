"""EM for mixtures of trees (Meilă & Jordan, 2000), and for trees on incomplete rows.

E step: weigh each row in each component by its responsibility.
M step: each component becomes the Chow-Liu tree of its weighted rows.

With missing cells the M step for fixed edges is still exact, from the expected counts of their
tables. New edges are only a proposal, which `climb` keeps if the objective does not fall.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .blocks import Block
from .chow_liu import Prior, batches, chow_liu, count_pairs
from .edges import EdgeRule
from .model import Forests, Mixture
from .rows import Parts, Rows, Weighted, by_class, posterior, weigh

PATIENCE = 3  # iterations without a better validation score, and one more for every 4 done
TRIAL_STEPS = 2  # exact steps that a proposal gets in which to catch up


def expect(model: Mixture, block: Block, temperature: float = 1.0) -> Weighted:
    """The E step. A `temperature` above 1 spreads each row over more components."""
    scores = block.scores(model)
    scores /= temperature
    scores, responsibilities = posterior(scores, model.weights)
    return weigh(block, responsibilities, scores * temperature)


def _expect_known(owners: np.ndarray, model: Mixture, block: Block) -> Weighted:
    """The E step where each component belongs to a class, and the classes are known."""
    weights = by_class(owners, block).weights
    scores = np.where(weights > 0, block.scores(model), 0.0)
    return Weighted(block, weights, (scores * weights).sum())


def _collect(model: Mixture | None, count: Any, weighted: Weighted) -> tuple[Any, ...]:
    """All that one pass over a block yields."""
    block, weights, log_likelihood = weighted
    families = 0 if model is None else block.families(model, weights)
    pairs = 0 if count is None else count(weighted)
    return log_likelihood, weights.sum(axis=1, dtype=np.float64), families, pairs


class Step(NamedTuple):
    objective: float  # of the model that went in, per row
    model: Mixture  # the next one
    fallback: Mixture | None = None  # the exact step, if `model` is only a proposal


@dataclass(frozen=True, eq=False)
class Problem:
    """What is to be maximised."""

    rows: Rows
    prior: Any  # gives `families(forests)`
    rule: EdgeRule = field(default_factory=EdgeRule)
    temperature: float = 1.0
    relearn: bool = True  # False keeps the edges as they are
    owners: np.ndarray | None = None  # each component's class, if it is not hidden

    def objective(self, model: Mixture, log_likelihood: float, imaginary: np.ndarray) -> float:
        prior = (imaginary * np.where(model.tables > 0, model.logs, 0.0)).sum()
        return float(log_likelihood + prior - self.rule.penalty(model.forests)) / self.rows.total

    def step(self, model: Mixture, relearn: bool = True, last: bool = False) -> Step:
        """One iteration, in one pass over the rows. The `last` finds only the objective."""
        rows, forests = self.rows, model.forests
        rule = self.rule if self.relearn and relearn and not last else None
        refit = not last and (rule is None or not rows.complete)
        assign: Any = partial(expect, temperature=self.temperature)
        if self.owners is not None:
            assign = partial(_expect_known, self.owners)
        weighted = rows.parts.map(partial(assign, model))
        count = rule and partial(count_pairs, rows.layout, batches(rows, len(model))[0])
        log_likelihood, masses, expected, pairs = weighted.sum(
            partial(_collect, model if refit else None, count)
        )
        imaginary = self.prior.families(forests)
        objective = self.objective(model, log_likelihood, imaginary)
        if refit:
            model = Mixture.from_counts(forests, masses, expected + imaginary)
        if rule is None:
            return Step(objective, model)
        best, counts = chow_liu(rows, weighted, len(model), rule, self.prior, pairs)
        if rows.complete:
            return Step(objective, self._fitted(best, masses, counts, weighted))
        kept = best.parents == forests.parents
        if kept.all():
            return Step(objective, model)
        counts = loosened(best, counts)
        counts[best.per_cell(kept)] = (expected + imaginary)[forests.per_cell(kept)]
        proposal = Mixture.from_counts(best, masses, counts)
        return Step(objective, proposal, model if rule.allows(forests) else None)

    def trees_of(self, weighted: Parts, masses: np.ndarray, **options: Any) -> Mixture:
        """The M step alone. With missing cells it is a start for EM, not a maximum."""
        forests, counts = chow_liu(
            self.rows, weighted, len(masses), self.rule, self.prior, **options
        )
        if self.rows.complete:
            return self._fitted(forests, masses, counts, weighted)
        return Mixture.from_counts(forests, masses, loosened(forests, counts))

    def _fitted(
        self, forests: Forests, masses: np.ndarray, counts: np.ndarray, weighted: Parts
    ) -> Mixture:
        model = Mixture.from_counts(forests, masses, counts)
        if self.prior.uniform or not (len(model) == 1 or self.rows.faint):
            return model
        # Only a direct count tells an empty cell from a very light one.
        counts = weighted.sum(lambda own: own.block.families(model, own.weights))
        return Mixture.from_counts(forests, masses, counts + self.prior.families(forests))


def loosened(forests: Forests, counts: np.ndarray) -> np.ndarray:
    """Counts with no zero. EM cannot leave a zero, though incomplete rows may need that cell."""
    sums = forests.line_sums(counts)
    return counts + Prior(1e-3).even(forests) * np.where(sums > 0, np.minimum(sums, 1.0), 1.0)


@dataclass(frozen=True, eq=False)
class Run:
    """A model and the objective at each iteration that led to it."""

    model: Mixture
    history: list[float] = field(default_factory=list)
    converged: bool = False
    validation: float = -np.inf
    pause: int = 0  # after a failed proposal, the edges are left alone for so many steps,
    wait: int = 0  # of which so many are left


def climb(
    problem: Problem,
    run: Run,
    max_iter: int,
    tol: float,
    validate: Callable[[Mixture], float] | None = None,
    callback: Callable[[Run], None] | None = None,
) -> Run:
    """Iterate until the objective gains less than `tol`, or the validation score stops rising."""
    best, history, pause, wait = run, list(run.history), run.pause, run.wait
    step = problem.step(run.model, not wait)
    while len(history) < max_iter:
        last, floor, proposed = len(history) + 1 == max_iter, step.objective, step.fallback
        wait = max(wait - 1, 0)
        model, step = step.model, problem.step(step.model, not wait, last and not proposed)
        if proposed is not None and step.objective < floor + tol:
            model, step = _try_longer(problem, model, floor + tol, proposed)
            wait = pause = 2 * pause + 1
        settled = bool(history) and step.objective - floor < tol
        history.append(step.objective)
        score = validate(model) if validate else -np.inf
        if score >= best.validation or not best.history:
            best = Run(model, list(history), settled, score, pause, wait)
        if callback:
            callback(best)
        if settled or len(history) - len(best.history) >= PATIENCE + len(best.history) // 4:
            return replace(best, converged=True)
    return best


def _try_longer(
    problem: Problem, proposal: Mixture, floor: float, fallback: Mixture
) -> tuple[Mixture, Step]:
    """Refit a proposal's tables until it passes `floor`, or else fall back."""
    step = problem.step(proposal, relearn=False)
    for _ in range(TRIAL_STEPS):
        proposal, step = step.model, problem.step(step.model, relearn=False)
        if step.objective >= floor:
            return proposal, step
    return fallback, problem.step(fallback, relearn=False)
