"""Naive Bayes and its augmented kin: the same edges in every class, with tables of its own.

The components come in groups, with one for each class. Only AODE has more than one group.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
from scipy.special import gammaln, rel_entr

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._limits import BYTES_COUNTED, BYTES_WITH_GAPS, MAX_STAR_CELLS, check_memory, check_trees
from ..._model.forests import Forests, starts_of
from ..._model.mixture import Mixture, posterior
from ..._wording import DROP_COLUMNS, Advice, InputError
from ..em.driver import Run, Stop, run_em
from ..em.single_tree import TABLE_STOPPING
from ..em.steps import Problem
from ..em.training_set import TrainingSet
from ..tables.free import LIGHT_ROW, CellPrior, Dirichlet, FreeTables
from ..trees.chow_liu import Trees, chow_liu
from ..trees.edges import EdgeRule
from ..trees.family import Family
from ..weighting import WeightedBlock, WeightedRows, by_class

STRENGTHS = 2.0 ** np.arange(0, 8)  # imaginary rows a line, among which back-off chooses
DAMPING = 0.5  # telling classes apart wants less smoothing than the likeliest, above all in AODE
TOLERANCE = 1e-8  # nats a row in each group, for EM on the tables
SMOOTH_PRIORS = 0.5, 10.0  # imaginary rows in smooth tables: independent, and as the whole data
CELL_FLOOR = 0.02  # in each cell, so that a sharp lower-order table is not trusted twice


@dataclass(frozen=True, eq=False)
class ClassRows:
    """Rows with classes, and how to smooth their counts: by `alpha`, or by backing off."""

    data: TrainingSet
    n_classes: int
    alpha: float | Literal["auto"] = 0.0

    @property
    def rows(self) -> Rows:
        return self.data.rows

    @cached_property
    def weighted(self) -> WeightedRows:
        classes = np.arange(self.n_classes)
        return WeightedRows.by(self.rows, partial(by_class, classes), self.n_classes)

    @cached_property
    def masses(self) -> np.ndarray:
        return self.weighted.parts.sum(WeightedBlock.masses)

    @cached_property
    def states(self) -> np.ndarray:
        return self.weighted.state_counts()

    @property
    def grouped(self) -> ClassRows:
        """With a few labels in place of each smooth column's states."""
        return replace(self, data=self.data.grouped) if self.data.ordered else self

    def class_information(self) -> np.ndarray:
        """(d,): each column's mutual information with the class, over the rows that hold it."""
        arities = self.rows.arities
        starts = starts_of(arities)[:-1]
        per_class = np.add.reduceat(self.states, starts, axis=1)
        rows = np.maximum(per_class.sum(axis=0), 1e-300)
        apart = np.repeat(per_class / rows, arities, axis=1) * self.states.sum(axis=0)
        gains = np.add.reduceat(rel_entr(self.states, apart).sum(axis=0), starts)
        return np.maximum(gains / rows, 0.0)

    def edgeless(self) -> Trees:
        return Trees(Forests.edgeless(self.rows.arities, self.n_classes), self.states.ravel())

    def tree(self, rule: EdgeRule) -> Trees:
        """The forest with the most information given the class."""
        family = self.data.family()  # its limit on all pairs comes first
        check_trees(self.rows.arities, self.n_classes, "Merge classes")
        n_bytes = BYTES_COUNTED if self.rows.complete else BYTES_WITH_GAPS
        check_memory(self.rows.arities, self.n_classes * n_bytes, "Merge classes")
        rule = self.data.problem(family, replace(rule, shared=True)).rule
        return chow_liu(self.weighted, family, rule)

    def stars(self, hubs: np.ndarray) -> Trees:
        """For each hub a group in which it is the parent of all other columns."""
        arities, counter = self.rows.arities, self.data.grouped.counter
        cells = self.n_classes * max(int(arities[hubs].sum() * arities.sum()), counter.n_pairs)
        if cells > MAX_STAR_CELLS:
            raise InputError(
                f"The tables of all pairs of features need {cells:,} cells, past the limit of "
                f"{MAX_STAR_CELLS:,}. ",
                DROP_COLUMNS,
                ", merge rare labels, or use ",
                Advice("TANClassifier.", "--model tan."),
            )
        parents = np.where(np.arange(len(arities)) == hubs[:, None], -1, hubs[:, None])
        forests = Forests(arities, np.repeat(parents.astype(np.int32), self.n_classes, axis=0))
        # Only groups of fine states are counted in all pairs. Those counts come by subtraction,
        # which loses a row that is far lighter than the others.
        if self.data.ordered or self.rows.least_weight < LIGHT_ROW * self.rows.total:
            owners = np.tile(np.arange(self.n_classes), len(hubs))
            weighted = WeightedRows.by(self.rows, partial(by_class, owners), len(owners))
            return Trees(forests, weighted.table_counts(forests))
        return Trees(forests, self.weighted.parts.sum(counter.count).table_counts(forests))

    def _lower_order(self, forests: Forests, left_out: float = 0.0) -> np.ndarray:
        """What each cell backs off to: P(x | class) under a parent, and P(x) at a root."""
        one, each = (Forests.edgeless(forests.arities, k) for k in (1, self.n_classes))
        overall = one.normalise(self.states.sum(axis=0) + Dirichlet(1.0).counts(one))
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
        evidence = np.array([np.bincount(table[used], line, n_tables) for line in terms])
        best = (evidence >= evidence.max(axis=0) - 1e-6).argmax(axis=0)
        return STRENGTHS[best][table]

    def imaginary(self, forests: Forests, counts: np.ndarray, left_out: float = 0.0) -> np.ndarray:
        if self.alpha != "auto":
            return np.full(len(counts), float(self.alpha))
        lower = self._lower_order(forests, left_out)
        if (forests.parents < 0).all():
            return lower
        backed_off = DAMPING * self._strengths(forests, counts) * lower + CELL_FLOOR
        return np.where(forests.per_cell(forests.parents >= 0), backed_off, lower)

    def _family(self, forests: Forests, counts: np.ndarray) -> Family:
        if self.data.ordered:  # only the tables of labels take imaginary rows cell by cell
            labels = self.data.ordered.label_cells(forests)
            forests, counts = labels.grouped, labels.grouped_counts(counts)
        prior = CellPrior(self.grouped.imaginary(forests, counts))
        return self.data.family_of(FreeTables(self.data.grouped.counter, prior), *SMOOTH_PRIORS)

    def fit_tables(self, trees: Trees) -> Run:
        """Smooth the counts; if cells are missing, go on by EM on the observed ones."""
        forests, counts, _ = trees
        groups, is_edgeless = len(forests) // self.n_classes, (forests.parents < 0).all()
        masses = np.tile(self.masses, groups)
        if is_edgeless and not self.data.ordered:  # a family would bring its limit on all pairs
            smoothed = counts + self.imaginary(forests, counts)
            return Run(Mixture.from_counts(forests, masses, smoothed), stop=Stop.CONVERGED)
        family = self._family(forests, counts)
        if self.rows.complete or is_edgeless:
            return Run(family.fit(forests, masses, counts), stop=Stop.CONVERGED)
        owners = np.tile(np.arange(self.n_classes), groups)
        weighted = WeightedRows.by(self.rows, partial(by_class, owners), len(owners))
        problem = Problem(self.rows, family, learns_edges=False, known_weights=weighted)
        start = family.fit_start(forests, masses, counts)
        return run_em(problem, Run(start), TABLE_STOPPING._replace(tol=TOLERANCE * groups))

    def leave_one_out(self, trees: Trees) -> np.ndarray:
        """Each group's log loss when every row is scored by the counts without it."""
        forests, counts, _ = trees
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
    is_own_class = np.arange(len(priors))[:, None] == block.classes
    losses = []
    for group in np.arange(len(without)).reshape(-1, len(priors)):
        scores = np.where(
            is_own_class, *(block.scores(model.select(group)) for model in (without, with_row))
        )
        right = (posterior(scores, priors)[1] * is_own_class).sum(axis=0)
        losses.append(block.total(-np.log(right + 1e-6)))  # bounded per row
    return np.array(losses)
