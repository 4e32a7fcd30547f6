"""The step function of a mixture, which also learns edges where cells are missing.

With gaps, EM on the tables of fixed edges is still exact. New edges are scored on the rows that
hold both cells, so they are only a proposal, which is kept if the objective rises.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..._model.mixture import Mixture
from ..trees.chow_liu import trees_of
from .steps import Expectation, Iteration, Pause, Problem, e_step, evaluate, m_step, objective

TRIAL_STEPS = 2  # exact steps on its tables that a proposal gets in which to catch up


class Proposal(NamedTuple):
    model: Mixture
    fallback: Mixture | None = None  # the exact step, if there is a choice


def propose(problem: Problem, expectation: Expectation) -> Proposal:
    """The M step if it is exact. Otherwise the best edges by the rows that hold both cells."""
    if problem.has_exact_m_step:
        return Proposal(m_step(problem, expectation))
    exact, statistics = m_step(problem.with_fixed_edges(), expectation), expectation.statistics
    family, rule = problem.family, problem.rule
    new = trees_of(expectation.weighted, family, rule, statistics.masses, statistics.pairs)
    kept = new.forests.parents == exact.forests.parents
    if kept.all():
        return Proposal(exact)
    # The edgeless forests of a start are no answer where a spanning tree is asked for.
    fallback = exact if problem.rule.allows(exact.forests) else None
    return Proposal(new.with_tables_of(exact, kept), fallback)


@dataclass(eq=False)
class MixtureStep:
    """An M step and then an E step, which gives the objective and serves the next M step."""

    problem: Problem
    least_gain: float  # that proposed edges must bring
    pause: Pause
    n_left: int  # steps; the last needs no statistics
    _expectation: Expectation | None = None  # of the model that was returned last

    @property
    def _now(self) -> Problem:
        return self.problem.with_fixed_edges() if self.pause.left else self.problem

    def _expect(self, model: Mixture) -> float:
        """Take the E step, and return the objective."""
        self._expectation = None  # two sets of responsibilities need not fit in memory
        self._expectation = e_step(self._now, model)
        return self._objective

    @property
    def _expected(self) -> Expectation:
        assert self._expectation is not None
        return self._expectation

    @property
    def _objective(self) -> float:
        model, _, statistics = self._expected
        return objective(self.problem, model, statistics.log_likelihood)

    def _catches_up(self, wanted: float) -> bool:
        fixed = self.problem.with_fixed_edges()
        return any(
            self._expect(m_step(fixed, self._expected)) >= wanted for _ in range(TRIAL_STEPS)
        )

    def __call__(self, model: Mixture) -> Iteration:
        wanted = (self._objective if self._expectation else self._expect(model)) + self.least_gain
        model, fallback = propose(self._now, self._expected)
        self.pause = self.pause._replace(left=max(self.pause.left - 1, 0))
        self.n_left -= 1
        if fallback is None and not self.n_left:
            self._expectation = None
            return Iteration(model, evaluate(self.problem, model), self.pause)
        if self._expect(model) < wanted and fallback is not None:
            self.pause = Pause(2 * self.pause.length + 1, 2 * self.pause.length + 1)
            if not self._catches_up(wanted):
                self._expect(fallback)
        return Iteration(self._expected.model, self._objective, self.pause)
