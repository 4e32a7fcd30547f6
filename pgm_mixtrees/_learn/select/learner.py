"""One run of a mixture whose tables smooth themselves.

1. Start from independent columns around random centres.
2. Take some *adaptive steps*: EM steps in which the edges, the strengths and the back-off targets
   are all learned anew. They maximise no one objective, so held-out rows say how many to take.
3. Hold those fixed, which makes them a Dirichlet prior, and go on by plain EM.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..._data.rows import Rows
from ..._model.forests import Forests
from ..._model.inference import sample
from ..._model.mixture import Mixture
from ..em.driver import Run, Stop, Stopping, after_steps, run_em
from ..em.steps import Problem, evaluate
from ..tables.back_off import BackOffTables
from ..tables.free import CellPrior, FreeTables
from ..tables.marginals import expected_totals, with_marginals
from ..trees.chow_liu import chow_liu
from ..trees.edges import EdgeRule
from ..weighting import WeightedBlock, WeightedRows, responsibilities

# Steps without edges in each kind of start. Those find groups that differ in their marginals, but
# spend components on dependence that an edge would give.
STEPS_WITHOUT_EDGES = {"independent": 6, "random": 0}
TOLERANCE = 1e-3  # nats a row, below which a step is not worth taking


class Schedule(NamedTuple):
    """All that a run needs, beside its rows and its start."""

    n_components: int
    init: str
    temperature: float
    n_steps: int  # adaptive ones
    n_iter: int  # of EM under the fixed prior; the first is the last adaptive step


class Adapted(NamedTuple):
    model: Mixture
    pseudocounts: np.ndarray = np.zeros(0)  # in its tables, beside the counts; none at a start


@dataclass(eq=False)
class Learner:
    """Fits mixtures of self-smoothing trees to one set of rows."""

    rows: Rows
    rule: EdgeRule
    tick: Callable[[], None]  # is called after each step

    @classmethod
    def of(cls, rows: Rows, rule: EdgeRule, tick: Callable[[], None] = lambda: None) -> Learner:
        return cls(rows.weighing_at_least_one().compacted(), rule, tick)

    @cached_property
    def tables(self) -> BackOffTables:
        return replace(BackOffTables.of(self.rows), shortlists=True)

    @cached_property
    def tree(self) -> Mixture:
        """A single tree, from the rows that hold both cells of each edge."""
        forests, counts, _ = chow_liu(WeightedRows.together(self.rows), self.tables, self.rule)
        return self._adapted(forests, np.ones(1), counts).model

    def _adapted(self, forests: Forests, masses: np.ndarray, counts: np.ndarray) -> Adapted:
        self.tick()
        found = self.tables.estimate(forests, counts)
        effective = found.optimism.reshape(forests.parents.shape)
        model = Mixture(forests, masses / masses.sum(), found.tables, effective)
        return Adapted(model, found.pseudocounts)

    def _weigh(self, model: Mixture, temperature: float) -> tuple[WeightedRows, np.ndarray]:
        """The E step: the rows in each component, and the mass of each."""
        weigh = partial(responsibilities, model, temperature=temperature)
        weighted = WeightedRows.by(self.rows, weigh, len(model))
        return weighted, weighted.parts.sum(WeightedBlock.masses)

    def _around_centres(self, size: int, rng: np.random.Generator) -> Mixture:
        """The centres are drawn from the tree, so they do not depend on how rows are stored."""
        states = self.tables.states
        logs = states.bumps(sample(self.tree, size, rng))
        forests = Forests.edgeless(states.arities, size)
        return Mixture.from_counts(
            forests, np.ones(size), (states.marginals * np.exp(logs)).ravel()
        )

    def start(self, size: int, init: str, seed: tuple[int, ...]) -> Mixture:
        if size == 1:
            return self.tree
        centres = self._around_centres(size, np.random.default_rng(seed))
        return after_steps(self._step_without_edges, centres, STEPS_WITHOUT_EDGES[init])

    def _step_without_edges(self, model: Mixture) -> Mixture:
        weighted, masses = self._weigh(model, 1.0)
        return self._adapted(model.forests, masses, weighted.table_counts(model.forests)).model

    def step(self, temperature: float, before: Adapted) -> Adapted:
        """One adaptive step."""
        weighted, masses = self._weigh(before.model, temperature)
        forests, counts, _ = chow_liu(weighted, self.tables, self.rule)
        if not self.rows.complete:
            counts = _with_gaps(before.model, weighted, forests, counts)
        return self._adapted(forests, masses, counts)

    def finish(
        self, adapted: Adapted, temperature: float, stopping: Stopping, score: float = -np.inf
    ) -> Run:
        """Plain EM on the tables, and then the rows' own marginals. `score` is the held-out one."""
        model, family = adapted.model, FreeTables(None, CellPrior(adapted.pseudocounts))
        weigh = partial(responsibilities, temperature=temperature)
        problem = Problem(self.rows, family, self.rule, weigh, learns_edges=False)
        is_exact = len(model) == 1 and self.rows.complete
        stop = Stop.CONVERGED if is_exact else Stop.UNFINISHED
        run = run_em(problem, Run(model, [evaluate(problem, model)], stop, score), stopping)
        fitted = replace(run.model, effective=model.effective)
        totals = self._totals if self.rows.complete else expected_totals(self.rows, fitted)
        return replace(run, model=with_marginals(fitted, totals))

    @cached_property
    def _totals(self) -> np.ndarray:
        return WeightedRows.together(self.rows).state_counts()[0]

    def follow(self, start: Mixture, temperature: float, n_steps: int, n_iter: int) -> Run:
        """A run with the steps of a `Schedule`, which held-out rows have set."""
        adapted = after_steps(partial(self.step, temperature), Adapted(start), n_steps)
        run = self.finish(adapted, temperature, Stopping(n_iter, TOLERANCE))
        return run if run.stop.is_final else replace(run, stop=Stop.VALIDATION)


def _expected_counts(model: Mixture, weighted: WeightedBlock) -> np.ndarray:
    return weighted.block.table_counts(model, weighted.weights)


def _with_gaps(
    model: Mixture, weighted: WeightedRows, forests: Forests, observed: np.ndarray
) -> np.ndarray:
    """The `observed` counts, but for the edges that `model` has too, its expected counts.

    Those are unbiased where gaps depend on other cells. They are scaled down to the rows that were
    observed, since what the model fills in is no further evidence.
    """
    kept, counts = forests.parents == model.forests.parents, observed.copy()
    if kept.any():
        expected = weighted.parts.sum(partial(_expected_counts, model))
        rows, all_rows = (
            np.add.reduceat(cells, layout.offsets.ravel()).reshape(kept.shape)
            for cells, layout in ((observed, forests), (expected, model.forests))
        )
        expected *= model.forests.per_cell(rows / np.maximum(all_rows, 1e-300))
        counts[forests.per_cell(kept)] = expected[model.forests.per_cell(kept)]
    return counts
