"""Choosing a mixture's size, priors, temperature and start on held-out rows.

The search changes one setting at a time, for as long as that helps and its budget lasts. It lets
the size grow in stages, so that the other settings are mostly tuned on small, cheap models.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import costs
from .blocks import Block
from .candidates import Fitter, Settings
from .edges import EdgeRule
from .em import Run
from .limits import SEARCH_CELLS, most_trees
from .model import Mixture
from .rows import Rows
from .runs import Monitor
from .starts import STARTS

GRIDS = {
    "shrinkage": (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0),
    "temperature": (1.0, 1.4, 2.0, 3.0, 5.0),
    "equivalent_sample_size": (0.02, 0.1, 0.5, 3.0, *(20.0 * 5**i for i in range(8))),
}
DIRECTIONS = (
    {"shrinkage": 1},
    {"temperature": 1},
    {"temperature": 1, "shrinkage": -1, "equivalent_sample_size": -1},  # one smoothing for another
    {"equivalent_sample_size": 1},
)
# The share of the budget that one larger candidate may cost, and the share to be left after.
STAGES = ((1 / 80, 0.88), (1 / 12, 0.55), (1 / 4, 0.0), (1.0, 0.0))
BUDGET = 20e9  # in the units of `costs`
LEAST_STEPS = 2500  # a large table's budget instead, in iterations of one tree
MAX_TREES, MAX_POOLED_TREES, MAX_RUNS = 512, 2048, 32


@dataclass(frozen=True)
class Goal:
    """What is asked of a search."""

    sizes: Sequence[int] | None = None
    n_ensemble: int | None = 1  # runs to pool; None is as many as the budget allows
    effort: float = 1.0
    classify: Callable[[Rows, Mixture], float] | None = None  # judges, in place of the likelihood
    first: Settings = Settings(2, shrinkage=10.0, temperature=1.4)
    max_iter: int = 100
    tol: float = 1e-3


class Trial(NamedTuple):
    n_iter: int
    validation_score: float
    criterion: float


def pooled(runs: list[Run]) -> Mixture:
    return Mixture.pool([run.model for run in runs])


class Search:
    def __init__(self, fitter: Fitter, held: Rows, goal: Goal, unit: float) -> None:
        self.fitter, self.goal, self.unit = fitter, goal, unit
        self.score = partial(goal.classify or Rows.mean_score, held)
        # A classifier's score rises slowly and unevenly, so it must not stop a run.
        self.validate = None if goal.classify else self.score
        self.copies = 1 if goal.n_ensemble == 1 else 2  # runs for each candidate
        # What twice the trees must gain. A pool is past reading anyway, so it is charged less.
        self.per_doubling = (1.5 if self.copies == 1 else 0.2) / max(held.n_rows, held.total)
        self.left = self.budget = goal.effort * max(BUDGET, LEAST_STEPS * unit)
        self.room = most_trees(held.arities, SEARCH_CELLS)
        self.most = min(MAX_TREES, fitter.rows.total, self.room // (goal.n_ensemble or 2))
        self.tried: dict[Settings, Trial] = {}
        self.runs: dict[Settings, list[Run]] = {}  # of the single trees, and of `current`
        self.current = goal.first  # the best mixture so far

    def cost(self, settings: Settings, n_iter: int | None = None, number: int = 0) -> float:
        """Of one run; by default, one as long as those of the current best."""
        if n_iter is None:
            n_iter = self.tried[self.current].n_iter if self.current in self.tried else 10
            if self.validate and settings.n_components > self.current.n_components:
                n_iter //= 2  # more trees overfit sooner
        steps = 1.25 * n_iter + 4 if self.validate else n_iter
        if (settings.n_components, settings.init, number) not in self.fitter.starts:
            steps += STARTS[settings.init]
        return steps * (settings.n_components * self.unit + costs.PER_STEP)

    def fit(self, settings: Settings, numbers: range) -> list[Run]:
        per_step = (settings.n_components * self.unit + costs.PER_STEP) * len(numbers)
        max_iter = int(min(max(self.left / per_step, 30), self.goal.max_iter))
        paid = sum(self.cost(settings, 0, number) for number in numbers)
        task = partial(self.fitter.fit, settings, max_iter, self.validate)
        runs = self.fitter.monitor.in_parallel(task, numbers)
        self.left -= paid + sum(
            self.cost(settings, len(run.history), numbers[0]) - self.cost(settings, 0, numbers[0])
            for run in runs
        )
        return runs

    def most_runs(self, settings: Settings) -> int:
        fitting = min(MAX_RUNS, max(2, min(MAX_POOLED_TREES, self.room) // settings.n_components))
        return self.goal.n_ensemble or fitting

    def _judge(self, settings: Settings, runs: list[Run]) -> Trial:
        score = criterion = self.score(pooled(runs))
        if len(runs) > 1 and self.goal.classify is None:
            # What a pool of n runs falls short of an endless one goes about as 1/n.
            gain = score - float(np.mean([self.score(run.model) for run in runs]))
            criterion += gain * (1 - len(runs) / self.most_runs(settings))
        criterion -= self.per_doubling * math.log2(settings.n_components)
        return Trial(max(len(run.history) for run in runs), score, criterion)

    def _move(self, limit: float, **changes: Any) -> bool:
        """Try a change, if it costs no more than `limit`. Keep it if it is better."""
        settings = self.current._replace(**changes)
        if settings in self.tried or self.copies * self.cost(settings) > limit:
            return False
        runs = self.fit(settings, range(self.copies))
        standing = self.tried.get(self.current)
        self.tried[settings] = trial = self._judge(settings, runs)
        if standing and trial.criterion <= standing.criterion:
            return False
        self.runs.pop(self.current, None)
        self.current, self.runs[settings] = settings, runs
        return True

    def _beside(self, steps: dict[str, int]) -> dict[str, Any]:
        """The values that lie so many steps from the current ones."""
        changes = {}
        for name, step in steps.items():
            place = GRIDS[name].index(getattr(self.current, name)) + step
            changes[name] = GRIDS[name][min(max(place, 0), len(GRIDS[name]) - 1)]
        return changes

    @property
    def _other_start(self) -> str:
        return "split" if self.current.init == "independent" else "independent"

    def _tune(self, reserve: float) -> None:
        self._move(self.left - reserve, init=self._other_start)
        for direction in DIRECTIONS:
            before = self.current
            for sign in 1, -1:
                steps = {name: sign * step for name, step in direction.items()}
                while self._move(self.left - reserve, **self._beside(steps)):
                    pass
                if self.current != before:
                    break
        for init in "merge", "random":  # these take far more iterations
            if self.copies * self.cost(self.current._replace(init=init), 40) < self.left / 30:
                self._move(self.left, init=init)

    def _grow(self, share: float) -> None:
        """Double the size while that helps, perhaps with another change, or else redouble it."""
        while True:
            size = self.current.n_components
            moves: list[dict[str, Any]] = [
                {"n_components": 2 * size},
                {"n_components": 2 * size, **self._beside({"temperature": 1})},
                {"n_components": 2 * size, "init": self._other_start},
                {"n_components": 2 * size, **self._beside({"shrinkage": 1})},
                {"n_components": 4 * size},
            ]
            limit = min(share * self.budget, self.left)
            moves = [own for own in moves if own["n_components"] <= self.most]
            # Once a doubling has failed, tuning the present size is the cheaper bet.
            limits = [limit] + [min(limit, self.left / 12)] * len(moves)
            if not any(self._move(most, **own) for most, own in zip(limits, moves)):
                return

    def _look_back(self, sizes: Sequence[int]) -> None:
        """Try the start that finds true groups, where it is cheap.

        From the other starts more trees may help only because they make up for a poor optimum.
        """
        before = self.current
        for size in sizes if self.copies == 1 else ():
            plain = self.goal.first._replace(n_components=size, temperature=1.0, init="merge")
            if self.cost(plain, 40) < self.left / 12:
                self._move(self.left, **plain._asdict())
        if self.current != before:
            self._tune(0.0)

    def _single_trees(self) -> None:
        best = -math.inf
        for size in GRIDS["equivalent_sample_size"]:
            settings = Settings(1, equivalent_sample_size=size)
            self.runs[settings] = self.fit(settings, range(1))
            self.tried[settings] = trial = self._judge(settings, self.runs[settings])
            if size >= 20:  # only tables with far more cells than rows want this much
                if trial.criterion < best + 0.01:
                    return
                self.current = self.current._replace(equivalent_sample_size=size)
            best = max(best, trial.criterion)

    def _free_sizes(self) -> None:
        for share, reserve in STAGES:
            self._move(math.inf)
            self._grow(share)
            self._tune(reserve * self.budget)
        moved = True
        while moved:  # the sizes between the doublings, and the smaller ones again
            size = self.current.n_components
            near = (size // 2, size * 3 // 4, size + 1 if size < 8 else size * 3 // 2)
            moved = any(self._move(self.left, n_components=n) for n in near if 1 < n <= self.most)
        self._look_back(range(2, min(self.current.n_components, 8) + 1))

    def _given_sizes(self, sizes: list[int]) -> None:
        self.current = self.current._replace(n_components=sizes[0])
        for again in False, True:  # each size is tried once, whatever it costs
            for size in sizes:
                self._move(self.left if again else math.inf, n_components=size)
            self._tune(0.0)
        self._look_back(sizes)

    def run(self) -> Settings:
        """Search, and return the best settings."""
        sizes = self.goal.sizes
        if sizes is None or 1 in sizes:
            self._single_trees()
        if larger := [size for size in sizes or () if size > 1]:
            self._given_sizes(larger)
        elif sizes is None and self.room >= 2 * (self.goal.n_ensemble or 2):
            self._free_sizes()
        return max(self.runs, key=lambda settings: self.tried[settings].criterion)

    def restart(self, settings: Settings) -> None:
        """Spend what is left on other random starts, and keep the best run."""
        for number in range(1, 6):
            if self.cost(settings, number=number) > self.left:
                return
            runs = self.fit(settings, range(number, number + 1))
            trial = self._judge(settings, runs)
            if trial.criterion > self.tried[settings].criterion:
                self.tried[settings], self.runs[settings] = trial, runs


def _side(seed: int, share: float, held_out: bool, block: Block) -> Block:
    rng = np.random.default_rng([seed, block.n_rows, zlib.crc32(block.head(64).tobytes())])
    weights = block.weights
    if weights is not None and (weights % 1 == 0).all() and 1 < weights.max(initial=0) < 2**53:
        # In a table of counts, a line that was held out whole would be one never met in fitting.
        drawn = rng.binomial(weights.astype(np.int64), share).astype(np.float64)
        own = drawn if held_out else weights - drawn
        return replace(block, weights=own).take(np.flatnonzero(own))
    chosen = rng.permutation(block.n_rows) < int(share * block.n_rows + rng.random())
    return block.take(np.flatnonzero(chosen == held_out))


def split(rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
    """Rows to fit and rows to hold out. A table too small to split serves as both."""
    train, held = (rows.derive(partial(_side, seed, share, side)) for side in (False, True))
    return (train, held) if train.n_rows and held.n_rows else (rows, rows)


class Choice(NamedTuple):
    settings: Settings
    runs: list[Run]  # to be pooled
    tried: dict[Settings, Trial]


def choose(
    rows: Rows, held_out: Rows | None, goal: Goal, rule: EdgeRule, seed: int, monitor: Monitor
) -> Choice:
    """Search, and fit the best candidate to all of `rows`. They are split if none are held out."""
    train, held = (rows, held_out) if held_out else split(rows, 0.2, seed)
    fitter = Fitter(train.compacted(), rule, goal.tol, seed, monitor)
    search = Search(fitter, held, goal, costs.per_tree(train))
    best = search.run()
    n_runs = goal.n_ensemble if best.n_components > 1 else 1
    n_iter, validate = search.tried[best].n_iter, search.validate
    if n_runs is None:
        affordable = (0.8 * search.budget + search.left) / search.cost(best, n_iter, number=-1)
        n_runs = min(2 + 2 * int(max(affordable, 0) / 2), search.most_runs(best))
    elif goal.n_ensemble == 1 and best.n_components > 1:
        search.restart(best)
    runs = search.runs[best]
    if train is not rows:  # there is nothing left to validate on, so go as far as was best before
        fitter, validate = replace(fitter, rows=rows.compacted(), starts={}), None
        refit = partial(fitter.fit, best, math.ceil(n_iter / 3), None)
        runs = monitor.in_parallel(refit, [run.model for run in runs])
    task = partial(fitter.fit, best, max(n_iter, 30) if validate else n_iter, validate)
    runs = [*runs, *monitor.in_parallel(task, range(len(runs), n_runs))]
    # Each run stopped where the search wanted it to.
    return Choice(best, [replace(run, converged=True) for run in runs], search.tried)
