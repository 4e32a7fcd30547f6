"""Learning edges where cells are missing.

EM on the tables of fixed edges is still exact. New edges are scored on the rows that hold both
cells, so they are only a proposal, which is kept if the objective rises.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..._model.mixture import Mixture
from ..trees.chow_liu import trees_of
from .steps import Expectation, Iteration, Problem, e_step, m_step, objective

TRIAL_STEPS = 2  # exact steps on its tables that a proposal gets in which to catch up


@dataclass
class Pause:
    """After a failed proposal the edges are left alone, each time for twice as long."""

    length: int = 0
    left: int = 0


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


def em_with_proposals(
    problem: Problem, model: Mixture, least_gain: float, pause: Pause
) -> Iterator[Iteration]:
    """As `em`, but new edges must gain at least `least_gain`. It keeps `pause` up to date."""
    fixed = problem.with_fixed_edges()

    def expect(model: Mixture) -> tuple[Expectation, float]:
        expectation = e_step(fixed if pause.left else problem, model)
        return expectation, objective(problem, model, expectation.statistics.log_likelihood)

    def caught_up(expectation: Expectation, wanted: float) -> tuple[Expectation, float] | None:
        for _ in range(TRIAL_STEPS):
            expectation, reached = expect(m_step(fixed, expectation))
            if reached >= wanted:
                return expectation, reached
        return None

    expectation, reached = expect(model)
    while True:
        yield Iteration(expectation.model, reached)
        proposal = propose(fixed if pause.left else problem, expectation)
        pause.left = max(pause.left - 1, 0)
        wanted = reached + least_gain
        expectation, reached = expect(proposal.model)
        if proposal.fallback is not None and reached < wanted:
            pause.length = pause.left = 2 * pause.length + 1
            expectation, reached = caught_up(expectation, wanted) or expect(proposal.fallback)
