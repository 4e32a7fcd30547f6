"""The parametric bootstrap test of a number of groups against one fewer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._data.blocks import Block
from ..._data.rows import KEEP_CELLS, MemoryParts, Rows
from ..._learn.em.steps import Problem
from ..._learn.select.group_search import GroupSearch
from ..._model.inference import MISSING, sample
from ..._model.mixture import Mixture
from ..._wording import InputError

TIE = 1e-3  # nats, within which two gains are equal


def _gain(search: GroupSearch, size: int) -> tuple[float, Mixture]:
    """The nats that the last group adds to the objective, and the model without it."""
    fewer, more = search.fit_once(size - 1), search.fit_once(size)
    return (more.history[-1] - fewer.history[-1]) * search.whole.rows.total, fewer.model


def _gaps_of_units(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """(d, units): the gaps of each row, as often as it counts. A fraction is left to chance."""
    blocks = rows.parts.sum(lambda block: [block])
    weights = np.concatenate([block.weighted(np.ones(block.n_rows)) for block in blocks])
    ends = np.floor(np.cumsum(np.r_[rng.random(), weights])).astype(np.int64)
    return np.repeat(np.hstack([block.codes < 0 for block in blocks]), np.diff(ends), axis=1)


def _drawn_like(rows: Rows, model: Mixture, rng: np.random.Generator) -> Rows:
    gaps = _gaps_of_units(rows, rng)
    codes = sample(model, gaps.shape[1], rng)
    codes[gaps] = MISSING
    return rows.with_parts(MemoryParts.of([Block.of(codes, keep=True)]))


def bootstrap_p_value(
    search: GroupSearch, size: int, problem_of: Callable[[Rows], Problem], n_resamples: int
) -> float:
    """The parametric bootstrap p-value of `size` groups against one fewer.

    The real and the simulated tables get the same search, so a missed optimum biases nothing.
    """
    rows = search.whole.rows
    if not size <= rows.total <= (most := KEEP_CELLS // len(rows.arities)):
        raise InputError(
            f"The test draws tables of as many rows as these count for, {rows.total:,.6g}, and "
            f"that must be from {size} to {most:,}. Scale the weights, or test a sample of rows."
        )
    observed, null = _gain(search, size)

    def gain_by_chance(number: int) -> float:
        rng = np.random.default_rng([search.seed, number])
        drawn = problem_of(_drawn_like(rows, null, rng))
        return _gain(replace(search, whole=drawn, seed=int(rng.integers(2**62))), size)[0]

    gains = np.array(search.monitor.side_by_side(gain_by_chance, range(n_resamples)))
    return float((1 + (gains >= observed - TIE).sum()) / (1 + n_resamples))
