"""An ensemble of self-smoothing mixtures, of the sizes that held-out rows like best.

1. Hold out some rows, and try mixtures of more and more trees on the rest.
2. Pick the few trials whose average scores best on the held-out rows.
3. Run the schedule of each pick many times on all the rows, and average the runs.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.rows import Rows
from ..._limits import TRIAL_CELLS, most_trees
from ..._model.mixture import Mixture
from ..._model.rounding import rounded
from ..em.driver import Run
from ..em.runs import Monitor
from ..splits import hold_out, sample_of
from ..trees.edges import EdgeRule
from .learner import STEPS_WITHOUT_EDGES, Learner, Schedule
from .trials import SMALL_SIZE, HeldOut, Trial, Trials

SIZES, ENSEMBLE_SIZES = (2, 3, 4, 8, 16, 32, 64, 128, 256, 512), (2, 5, 16, 48, 144, 432)
HELD_OUT_SHARE = 0.2
TRIAL_ROWS = 50_000  # a larger table is tried on a sample of about so many
N_PICKS, FEWEST_RUNS, MOST_RUNS = 8, 3, 32
# Nats a row by which a member may trail the best. One that overfits more has learned its own rows
# by heart, and would take all the weight when their gaps are filled. Only whole rows of labels
# recur, and so are worth learning by heart.
WORST_MEMBER = 1.0
# The nats on all held-out rows that twice the trees must gain. The best of many trials wins a few
# by chance. Mixed sizes are past reading anyway, and are charged less. Several runs of one size
# average out the noise of a large trial, and cannot repeat the luck of a small one.
ONE_RUN_CHARGE, MIXED_SIZES_CHARGE, SEVERAL_RUNS_CHARGE = 10.0, 0.2, -3.0
# With an effort of 1, an ensemble has a tree for every 3 rows, within these bounds and cells.
ROWS_PER_TREE, FEWEST_TREES, MOST_TREES, MOST_CELLS = 3, 256, 4096, 4_000_000


@dataclass(frozen=True)
class Goal:
    """What the user asked for."""

    sizes: Sequence[int] | None = None  # to try; by default they grow while that helps
    n_runs: int | None = None  # all of one size; by default as many, and as varied, as fit
    effort: float = 1.0
    predicts: bool = False  # whether only the last column is judged, given the others
    max_iter: int = 30

    @property
    def doubling_charge(self) -> float:
        if self.n_runs is None:
            return MIXED_SIZES_CHARGE
        return ONE_RUN_CHARGE if self.n_runs == 1 else SEVERAL_RUNS_CHARGE

    def most_trees(self, rows: Rows, cells_per_tree: float) -> float:
        trees = np.clip(rows.total / ROWS_PER_TREE, FEWEST_TREES, MOST_TREES)
        return self.effort * min(trees, MOST_CELLS / cells_per_tree)

    def sizes_to_try(self, learner: Learner) -> list[int]:
        if self.sizes is not None:
            return list(self.sizes)
        rows = learner.rows
        sizes = SIZES if self.n_runs else ENSEMBLE_SIZES
        room = self.most_trees(rows, len(learner.tree.tables)) / max(self.n_runs or 0, FEWEST_RUNS)
        largest = min(max(room, 5), rows.total / 2, most_trees(rows.arities, TRIAL_CELLS))
        return [1, *(size for size in sizes if size <= largest)]


class Choice(NamedTuple):
    """The trials, and the runs that were made of them."""

    trials: list[Trial]
    criteria: np.ndarray  # of each trial: its score, less a charge for its size
    n_runs: np.ndarray  # of each trial
    runs: list[Run]  # trial by trial
    weights: np.ndarray  # of each run in the ensemble

    @property
    def best(self) -> int:
        return int(self.criteria.argmax())

    @property
    def model(self) -> Mixture:
        return average([run.model for run in self.runs], self.weights)

    def results(self) -> dict[str, np.ndarray]:
        """An entry for each trial."""
        schedules = zip(Schedule._fields, zip(*(trial.schedule for trial in self.trials)))
        found = {name: np.array(values) for name, values in schedules}
        return found | {
            "validation_score": np.array([trial.score for trial in self.trials]),
            "criterion": self.criteria,
            "n_runs": self.n_runs,
        }


def average(members: Sequence[Mixture], weights: np.ndarray | None = None) -> Mixture:
    """One mixture of the members' trees. The tables of several are rounded, to keep files small."""
    if len(members) > 1:
        members = list(map(rounded, members))
    return Mixture.ensemble(members, weights).heaviest_first()


def _try_sizes(trials: Trials, goal: Goal, monitor: Monitor) -> list[Trial]:
    sizes = goal.sizes_to_try(trials.learner)
    single = trials.of_size(1, "independent") if 1 in sizes else []
    grow = partial(trials.grow, [size for size in sizes if size > 1], goal.sizes is None)
    by_start = monitor.side_by_side(grow, list(STEPS_WITHOUT_EDGES))
    return single + sorted(sum(by_start, []), key=lambda trial: trial.size)


def _picks(trials: list[Trial], allowed: Sequence[int], count: int, held_out: HeldOut) -> list[int]:
    """Greedy ensemble selection (Caruana et al., 2004). A trial may be picked again."""
    picks: list[int] = []
    so_far = trials[0].row_scores
    for n_picks in range(1, count + 1):
        averages = {n: trials[n].row_scores.averaged_with(so_far, 1 / n_picks) for n in allowed}
        picks.append(max(allowed, key=lambda number: held_out.mean(averages[number])))
        so_far = averages[picks[-1]]
    return picks


class _Allotment(NamedTuple):
    """What a trial that is picked gets of the ensemble."""

    n_runs: int
    weight: float  # of those runs together


def _of_best_size(
    trials: list[Trial], best: Trial, n_runs: int, held_out: HeldOut
) -> dict[int, _Allotment]:
    """A given number of runs, from the trials that have the size of the `best`."""
    allowed = [number for number, trial in enumerate(trials) if trial.size == best.size]
    picks = Counter(_picks(trials, allowed, n_runs if best.size > 1 else 1, held_out))
    return {number: _Allotment(n, n / picks.total()) for number, n in picks.items()}


def _of_any_size(
    trials: list[Trial], goal: Goal, held_out: HeldOut, rows: Rows
) -> dict[int, _Allotment]:
    """The trials that score best together, with as many runs as the effort allows."""
    rows_recur = rows.complete and not rows.smooth.any()
    least_score = -np.inf if rows_recur else max(trial.score for trial in trials) - WORST_MEMBER
    allowed = [number for number, trial in enumerate(trials) if trial.score >= least_score]
    picks = _picks(trials, allowed, N_PICKS, held_out)
    trees = sum(trials[number].size for number in picks)
    cells = sum(len(trials[number].run.model.tables) for number in picks)
    repeats = min(goal.most_trees(rows, cells / trees) / trees, MOST_RUNS / N_PICKS)
    allotted = {}
    for number, count in Counter(picks).items():
        is_random = trials[number].size > 1  # a single tree would only be repeated
        n_runs = max(round(count * repeats), 1) if is_random else 1
        allotted[number] = _Allotment(n_runs, count / N_PICKS)
    return allotted


def fit_ensemble(
    rows: Rows, validation: Rows | None, goal: Goal, rule: EdgeRule, seed: int, monitor: Monitor
) -> Choice:
    """Try sizes on `validation`, or else on a part of the rows. Then fit the picks to all rows."""
    rows = rows.gathered()
    some = sample_of(rows, TRIAL_ROWS, seed)
    train, held = (
        (some, validation.gathered()) if validation else hold_out(some, HELD_OUT_SHARE, seed)
    )
    held_out, learner = HeldOut(held, goal.predicts), Learner.of(train, rule, monitor.tick)
    trials = _try_sizes(Trials(learner, held_out, seed, goal.max_iter, goal.n_runs), goal, monitor)

    scores = np.array([trial.score for trial in trials])
    charge = goal.doubling_charge * held_out.per_row
    criteria = scores - charge * np.log2([trial.size for trial in trials])
    if goal.n_runs:
        allotted = _of_best_size(trials, trials[criteria.argmax()], goal.n_runs, held_out)
    else:
        allotted = _of_any_size(trials, goal, held_out, rows)
    if train is not rows:
        learner = Learner.of(rows, rule, monitor.tick)

    def final_run(job: tuple[int, int]) -> Run:
        trial, repeat = trials[job[0]], job[1]
        if repeat:
            return trial.again(learner, learner.start(*trial.schedule[:2], (seed, 0, *job)))
        if train is rows:
            return trial.run
        # The trial's start led to a good optimum. A few groups to read must not be lost on the way.
        has_groups = goal.n_runs == 1 and 1 < trial.size <= SMALL_SIZE
        return trial.again(learner, trial.run.model if has_groups else trial.start)

    jobs = [(number, i) for number in sorted(allotted) for i in range(allotted[number].n_runs)]
    weights = np.array([allotted[number].weight / allotted[number].n_runs for number, _ in jobs])
    n_runs = np.bincount([number for number, _ in jobs], minlength=len(trials))
    return Choice(trials, criteria, n_runs, monitor.side_by_side(final_run, jobs), weights)
