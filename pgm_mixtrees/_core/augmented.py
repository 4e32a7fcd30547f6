"""Naive Bayes and its augmented kin: the same edges in every class, with tables of its own.

The components come in groups, with one for each class. Only AODE has more than one group.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import gammaln, rel_entr

from .blocks import Block
from .chow_liu import Prior, chow_liu, count_pairs
from .edges import EdgeRule, Gains
from .em import Problem, Run, climb, loosened
from .fitting import TABLE_STEPS, state_counts
from .limits import MAX_WORKING_CELLS, check_trees
from .model import Forests, Mixture, starts_of
from .rows import Parts, Rows, by_class, posterior, weigh

STRENGTHS = 2.0 ** np.arange(0, 8)  # imaginary rows a line, among which back-off chooses
DAMPING = 0.5  # telling classes apart wants less smoothing than the likeliest, above all in AODE
FLOOR = 0.02  # added to each cell, so that a sharp lower-order table is not trusted twice


@dataclass(frozen=True, eq=False)
class _FixedPrior:
    counts: np.ndarray

    def families(self, forests: Forests) -> np.ndarray:
        return self.counts


@dataclass(frozen=True, eq=False)
class ClassRows:
    """Rows with classes, and how to smooth their counts: by `alpha`, or if None by backing off."""

    rows: Rows
    n_classes: int
    alpha: float | None = 0.0

    @cached_property
    def weighted(self) -> Parts:
        return self.rows.parts.map(partial(by_class, np.arange(self.n_classes)))

    @cached_property
    def masses(self) -> np.ndarray:
        return self.weighted.sum(lambda own: own.weights.sum(axis=1, dtype=np.float64))

    @cached_property
    def states(self) -> np.ndarray:
        return state_counts(self.rows, self.weighted)

    def class_information(self) -> np.ndarray:
        """(d,): each column's mutual information with the class, over the rows that hold it."""
        arities = self.rows.arities
        starts = starts_of(arities)[:-1]
        by_class = np.add.reduceat(self.states, starts, axis=1)
        rows = np.maximum(by_class.sum(axis=0), 1e-300)
        apart = np.repeat(by_class / rows, arities, axis=1) * self.states.sum(axis=0)
        gains = np.add.reduceat(rel_entr(self.states, apart).sum(axis=0), starts)
        return np.maximum(gains / rows, 0.0)

    def edgeless(self) -> tuple[Forests, np.ndarray]:
        return Forests.edgeless(self.rows.arities, self.n_classes), self.states.ravel()

    def tree(
        self, rule: EdgeRule, report: Callable[[Gains], None] | None = None
    ) -> tuple[Forests, np.ndarray]:
        """The forest with the most information given the class, and its counts."""
        assert self.rows.layout is not None  # its own limit comes first
        check_trees(self.rows.arities, self.n_classes, "Merge classes")
        rule = replace(rule, shared=True)
        return chow_liu(self.rows, self.weighted, self.n_classes, rule, Prior(), report=report)

    def stars(self, hubs: np.ndarray) -> tuple[Forests, np.ndarray]:
        """For each hub a group in which it is the parent of all other columns, and the counts."""
        arities, layout = self.rows.arities, self.rows.layout
        assert layout is not None
        cells = self.n_classes * max(int(arities[hubs].sum() * arities.sum()), layout.n_pairs)
        if cells > MAX_WORKING_CELLS // 8:
            raise ValueError(
                f"The tables of all pairs of features need {cells:,} cells, past the limit of "
                f"{MAX_WORKING_CELLS // 8:,}. Drop columns, merge rare labels, or use "
                "TANClassifier."
            )
        parents = np.where(np.arange(len(arities)) == hubs[:, None], -1, hubs[:, None])
        forests = Forests(arities, np.repeat(parents.astype(np.int32), self.n_classes, axis=0))
        counts = self.weighted.sum(partial(count_pairs, layout, slice(None)))
        return forests, counts.families(forests)

    def _lower_order(self, forests: Forests, left_out: float = 0.0) -> np.ndarray:
        """What each cell backs off to: P(x | class) under a parent, and P(x) at a root."""
        one, each = (Forests.edgeless(forests.arities, k) for k in (1, self.n_classes))
        overall = one.normalise(self.states.sum(axis=0) + Prior(1.0).even(one))
        overall, counts = np.tile(overall, self.n_classes), self.states.ravel()
        in_class = _ratio(each, counts, overall, left_out)
        state = forests.cell_states % len(in_class)
        return np.where(forests.per_cell(forests.parents >= 0), in_class[state], overall[state])

    def _strengths(self, forests: Forests, counts: np.ndarray) -> np.ndarray:
        """For each table, the weight of its back-off that makes its counts most likely."""
        d, lower, sums = len(forests.arities), self._lower_order(forests), forests.line_sums(counts)
        table = forests.per_cell(
            np.arange(len(forests))[:, None] // self.n_classes * d + np.arange(d)
        )
        used = counts > 0
        n, total, p, n_tables = counts[used], sums[used], lower[used], table[-1] + 1
        m = STRENGTHS[:, None]
        # The Dirichlet-multinomial likelihood, with each line's term shared among its cells.
        terms = gammaln(n + m * p) - gammaln(m * p) + n / total * (gammaln(m) - gammaln(total + m))
        evidence = np.array([np.bincount(table[used], own, n_tables) for own in terms])
        best = (evidence >= evidence.max(axis=0) - 1e-6).argmax(axis=0)
        return STRENGTHS[best][table]

    def imaginary(self, forests: Forests, counts: np.ndarray, left_out: float = 0.0) -> np.ndarray:
        if self.alpha is not None:
            return np.full(len(counts), float(self.alpha))
        lower = self._lower_order(forests, left_out)
        if (forests.parents < 0).all():
            return lower
        backed_off = DAMPING * self._strengths(forests, counts) * lower + FLOOR
        return np.where(forests.per_cell(forests.parents >= 0), backed_off, lower)

    def fit_tables(self, forests: Forests, counts: np.ndarray) -> Run:
        """Smooth the counts; if cells are missing, go on by EM on the observed ones."""
        groups, imaginary = len(forests) // self.n_classes, self.imaginary(forests, counts)
        masses, counts = np.tile(self.masses, groups), counts + imaginary
        if self.rows.complete or (forests.parents < 0).all():
            return Run(Mixture.from_counts(forests, masses, counts), converged=True)
        owners = np.tile(np.arange(self.n_classes), groups)
        problem = Problem(self.rows, _FixedPrior(imaginary), relearn=False, owners=owners)
        start = Mixture.from_counts(forests, masses, loosened(forests, counts))
        return climb(problem, Run(start), TABLE_STEPS, 1e-8 * groups)

    def leave_one_out(self, forests: Forests, counts: np.ndarray) -> np.ndarray:
        """Each group's log loss when every row is scored by the counts without it."""
        unit = min(1.0, self.rows.total / self.rows.n_rows)
        ones = np.ones(len(forests))
        with_row, without = (
            Mixture(forests, ones, _ratio(forests, counts, self.imaginary(forests, counts, x), x))
            for x in (0.0, unit)
        )
        task = partial(_left_out_loss, with_row, without, self.masses / self.masses.sum())
        return self.rows.parts.sum(task) / self.rows.total


def _ratio(forests: Forests, counts: np.ndarray, imaginary: np.ndarray, less: float) -> np.ndarray:
    """Each cell's smoothed probability if `less` were taken from its own count alone."""
    kept = np.maximum(counts - less, 0.0) + imaginary
    sums = forests.line_sums(counts + imaginary) - (counts + imaginary) + kept
    return np.divide(kept, sums, out=1.0 / forests.per_cell(forests.arities), where=sums > 1e-12)


def _left_out_loss(
    with_row: Mixture, without: Mixture, priors: np.ndarray, block: Block
) -> np.ndarray:
    own = np.arange(len(priors))[:, None] == block.classes
    losses = []
    for group in np.arange(len(without)).reshape(-1, len(priors)):
        scores = np.where(
            own, *(block.scores(model.select(group)) for model in (without, with_row))
        )
        right = (posterior(scores, priors)[1] * own).sum(axis=0)
        losses.append(weigh(block, own, -np.log(right + 1e-6)).log_likelihood)  # bounded per row
    return np.array(losses)
