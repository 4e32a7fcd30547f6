"""Choosing a mixture's size, priors and start on held-out rows."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .blocks import Block
from .chow_liu import Prior
from .edges import EdgeRule
from .em import Problem, Run, climb
from .fitting import fit_tree, start_model, whole_data_pairs
from .model import Mixture
from .rows import Rows
from .runs import Monitor


class Settings(NamedTuple):
    n_components: int
    shrinkage: float
    equivalent_sample_size: float
    init: str


def _side(seed: int, share: float, held_out: bool, block: Block) -> Block:
    rng = np.random.default_rng([seed, block.n_rows, zlib.crc32(block.head(64).tobytes())])
    chosen = rng.permutation(block.n_rows) < int(share * block.n_rows + rng.random())
    return block.take(np.flatnonzero(chosen == held_out))


def split(rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
    """Rows to fit and rows to hold out. A table too small to split serves as both."""
    train, held = (rows.derive(partial(_side, seed, share, side)) for side in (False, True))
    return (train, held) if train.n_rows and held.n_rows else (rows, rows)


@dataclass(eq=False)
class Search:
    rows: Rows
    score: Callable[[Mixture], float]
    rule: EdgeRule
    seed: int
    monitor: Monitor
    tried: dict[Settings, Run] = field(default_factory=dict)

    @cached_property
    def _pairs(self) -> Any:
        return whole_data_pairs(self.rows)

    def problem(self, settings: Settings) -> Problem:
        pairs = self._pairs.scaled_to(settings.shrinkage) if settings.shrinkage else None
        return Problem(self.rows, Prior(settings.equivalent_sample_size, pairs), self.rule)

    def fit(self, settings: Settings, number: int = 0) -> Run:
        problem = self.problem(settings)
        if settings.n_components == 1:
            model = fit_tree(problem, tol=1e-6).model
            return Run(model, [problem.step(model, last=True).objective], True, self.score(model))
        rng = np.random.default_rng([self.seed, number])
        start = start_model(problem, settings.n_components, settings.init, rng, self.monitor.tick)
        return climb(problem, Run(start), 60, 1e-4, self.score, self.monitor.tick)

    @property
    def best(self) -> Settings:
        return max(self.tried, key=lambda settings: self.tried[settings].validation)

    def run(self, sizes: list[int] | None, n_ensemble: int) -> list[Run]:
        for size in sizes or [1, 2, 4, 8, 16, 32]:
            settings = Settings(size, 10.0 * (size > 1), 1.0, "independent")
            self.tried[settings] = self.fit(settings)
            if self.best != settings:
                break
        return [self.tried[self.best], *(self.fit(self.best, i) for i in range(1, n_ensemble))]


def choose(
    rows: Rows,
    held_out: Rows | None,
    judge: Callable[[Rows, Mixture], float],
    rule: EdgeRule,
    seed: int,
    monitor: Monitor,
    sizes: list[int] | None = None,
    n_ensemble: int = 1,
    effort: float = 1.0,
) -> tuple[Mixture, list[Run], Search]:
    train, held = (rows, held_out) if held_out else split(rows, 0.2, seed)
    search = Search(train.compacted(), partial(judge, held), rule, seed, monitor)
    runs = search.run(sizes, n_ensemble)
    return Mixture.pool([run.model for run in runs]), runs, search
