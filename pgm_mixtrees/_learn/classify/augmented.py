"""Naive Bayes and its augmented kin: the same edges in every class, with tables of its own.

The components come in groups, with one for each class. Only AODE has more than one group.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
from scipy.special import rel_entr, xlogy

from ..._data.blocks import Block
from ..._data.rows import Rows
from ..._kernels.back_off import Estimates
from ..._limits import BYTES_COUNTED, BYTES_WITH_GAPS, MAX_STAR_CELLS, check_memory, check_trees
from ..._model.forests import Forests, starts_of
from ..._model.mixture import Mixture, posterior
from ..._wording import DROP_COLUMNS, Advice, InputError
from ..em.driver import Run, Stop, run_em
from ..em.single_tree import TABLE_STOPPING
from ..em.steps import Problem
from ..em.training_set import TrainingSet
from ..tables.back_off import BackOff, BackOffTables
from ..tables.free import LIGHT_ROW, CellPrior, FreeTables
from ..trees.chow_liu import Trees, chow_liu
from ..trees.edges import EdgeRule
from ..trees.family import Family
from ..weighting import WeightedBlock, WeightedRows, by_class

TOLERANCE = 1e-8  # nats a row in each group, for EM on the tables
LEAST_HUB_GAIN = 1e-4  # nats a row; if no hub gains, all count alike


@dataclass(frozen=True, eq=False)
class ClassRows:
    """Rows with classes, and how to smooth their counts: by `alpha`, or by backing off."""

    data: TrainingSet
    n_classes: int
    alpha: float | Literal["auto"] = 0.0

    @property
    def rows(self) -> Rows:
        return self.data.rows

    def smoothed_by(self, alpha: float | Literal["auto"]) -> ClassRows:
        rows = self.rows.weighing_at_least_one() if alpha == "auto" else self.rows
        return ClassRows(
            self.data if rows is self.rows else TrainingSet(rows), self.n_classes, alpha
        )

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
        return self if self.data.grouped is self.data else replace(self, data=self.data.grouped)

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

    def trees(self, rule: EdgeRule) -> Trees:
        """The best forest of each class, or one for all if `rule` shares it.

        An edge gains its information. But if the tables back off and edges are free, it gains what
        it adds to the leave-one-out likelihood, lest a column of many labels draw all the edges.
        """
        family = self.data.family()  # its limit on all pairs comes first
        check_trees(self.rows.arities, self.n_classes, "Merge classes")
        n_bytes = BYTES_COUNTED if self.rows.complete else BYTES_WITH_GAPS
        check_memory(self.rows.arities, self.n_classes * n_bytes, "Merge classes")
        if self.alpha != "auto" or rule.penalises:
            return chow_liu(self.weighted, family, rule)
        grouped = self.grouped
        trees = chow_liu(grouped.weighted, BackOffTables.of(grouped.rows), rule)
        if grouped is self:
            return trees
        forests = Forests(self.rows.arities, trees.forests.parents)
        return Trees(forests, self.weighted.table_counts(forests))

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
        if self.grouped is not self or self.rows.least_weight < LIGHT_ROW * self.rows.total:
            owners = np.tile(np.arange(self.n_classes), len(hubs))
            weighted = WeightedRows.by(self.rows, partial(by_class, owners), len(owners))
            return Trees(forests, weighted.table_counts(forests))
        return Trees(forests, self.weighted.parts.sum(counter.count).table_counts(forests))

    def _whole_counts(self, trees: Trees) -> np.ndarray:
        """The counts of each table over the rows of all classes."""
        forests, counts, _ = trees
        first_classes = np.arange(len(forests)) // self.n_classes * self.n_classes
        if (forests.parents != forests.parents[first_classes]).any():
            everywhere = partial(_in_every_component, len(forests))
            return WeightedRows.by(self.rows, everywhere, len(forests)).table_counts(forests)
        shifts = forests.offsets[first_classes] - forests.offsets
        cells = forests.per_cell(shifts) + np.arange(forests.n_cells)
        return np.bincount(cells, counts)[cells]

    def _backed_off(self, trees: Trees) -> Estimates:
        """P(x | parent, class) backs off to P(x | parent), and that to P(x)."""
        tables = BackOff.of(self.rows)
        return tables.backed_off(trees.forests, trees.counts, self._whole_counts(trees), 1.0)

    def _family(self, trees: Trees) -> Family:
        if self.alpha == "auto":
            return FreeTables(None, CellPrior(self._backed_off(trees).pseudocounts))
        return self.data.additive_family(trees.forests, self.alpha)

    def fit_tables(self, trees: Trees) -> Run:
        """Smooth the counts; if cells are missing, go on by EM on the observed ones."""
        (forests, counts, _), family = trees, self._family(trees)
        groups = len(forests) // self.n_classes
        masses = np.tile(self.masses, groups)
        if self.rows.complete or (forests.parents < 0).all():
            model = family.fit(forests, masses, counts)
            log_likelihood = xlogy(counts, model.tables).sum() / self.rows.total
            return Run(model, [log_likelihood], Stop.CONVERGED)
        owners = np.tile(np.arange(self.n_classes), groups)
        weighted = WeightedRows.by(self.rows, partial(by_class, owners), len(owners))
        problem = Problem(self.rows, family, learns_edges=False, known_weights=weighted)
        start = family.fit_start(forests, masses, counts)
        return run_em(problem, Run(start), TABLE_STOPPING._replace(tol=TOLERANCE * groups))

    def hub_losses(self) -> np.ndarray:
        """(d,): the leave-one-out log loss with each column as the super-parent."""
        grouped = self.grouped  # one row is too much of a fine state's count
        return grouped.leave_one_out(grouped.stars(np.arange(len(self.rows.arities))))

    def hub_weights(self) -> np.ndarray:
        """(d,): for AODE. If tables back off, a hub counts by what it gains over naive Bayes."""
        if self.alpha != "auto":
            return np.ones(len(self.rows.arities))
        naive = self.grouped.leave_one_out(self.grouped.edgeless())
        return np.maximum(naive - self.hub_losses(), 0.0) + LEAST_HUB_GAIN

    def leave_one_out(self, trees: Trees) -> np.ndarray:
        """Each group's log loss when every row is scored by its class's tables without it."""
        forests, counts, _ = trees
        if self.alpha == "auto":
            tables = list(self._backed_off(trees)[:2])
        else:
            unit = min(1.0, self.rows.total / self.rows.n_rows)
            tables = [_smoothed(forests, counts, self.alpha, less) for less in (0.0, unit)]
        with_row, without = (Mixture(forests, np.ones(len(forests)), one) for one in tables)
        task = partial(_left_out_loss, with_row, without, self.masses / self.masses.sum())
        return self.rows.parts.sum(task) / self.rows.total


def _in_every_component(count: int, block: Block) -> WeightedBlock:
    return WeightedBlock(block, block.weighted(np.ones((count, block.n_rows), bool)))


def _smoothed(forests: Forests, counts: np.ndarray, alpha: float, less: float) -> np.ndarray:
    """Each cell's probability if `less` were taken from its own count alone."""
    kept = np.maximum(counts - less, 0.0) + alpha
    sums = forests.row_sums(counts + alpha) - (counts + alpha) + kept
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
