"""The candidates of a search: their settings, and fitting them with as much shared as can be."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .chow_liu import Prior
from .edges import EdgeRule
from .em import Problem, Run, climb
from .fitting import fit_tree, whole_data_pairs
from .model import Mixture
from .rows import Rows
from .runs import Monitor
from .starts import start_model


class Settings(NamedTuple):
    n_components: int
    shrinkage: float = 0.0
    equivalent_sample_size: float = 0.5
    temperature: float = 1.0
    init: str = "independent"


@dataclass(eq=False)
class Fitter:
    """Fits candidates to one set of rows. Those of one size and `init` share their starts."""

    rows: Rows
    rule: EdgeRule
    tol: float
    seed: int
    monitor: Monitor
    starts: dict[tuple[int, str, int], Mixture] = field(default_factory=dict)

    @cached_property
    def _pairs(self) -> Any:
        return whole_data_pairs(self.rows)

    def fit(
        self,
        settings: Settings,
        max_iter: int,
        validate: Callable[[Mixture], float] | None,
        start: int | Mixture,
    ) -> Run:
        """One run, from a model or from the random start of that number."""
        pairs = self._pairs.scaled_to(settings.shrinkage) if settings.shrinkage else None
        prior, tick = Prior(settings.equivalent_sample_size, pairs), self.monitor.tick
        problem = Problem(self.rows, prior, self.rule, settings.temperature)
        if settings.n_components == 1:
            model = fit_tree(problem, tol=1e-6).model
            return Run(model, [problem.step(model, last=True).objective], True)
        if isinstance(start, int):
            key = settings.n_components, settings.init, start
            if key not in self.starts:
                rng = np.random.default_rng([self.seed, start])
                self.starts[key] = start_model(problem, key[0], key[1], rng, tick)
            start = self.starts[key]
        return climb(problem, Run(start), max_iter, self.tol, validate, tick)
