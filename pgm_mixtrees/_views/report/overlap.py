"""How clearly the rows fall into a mixture's groups."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.blocks import Block
from ..._model.inference import sample
from ..._model.mixture import Mixture, posterior
from .subject import Subject

DRAWN_ROWS = 4000  # which puts a share within about 1.5 points
DRAWN_CELLS = 2 * 10**8  # over all trees, so that a huge model takes about a second


class Overlap(NamedTuple):
    likeliest: np.ndarray  # (K,): the fraction of the rows whose modal component each is
    certainty: float  # the mean probability of a row's likeliest component


def _sums(mixture: Mixture, block: Block) -> Overlap:
    shares = posterior(block.scores(mixture), mixture.weights)[1]
    likeliest = np.bincount(shares.argmax(axis=0), block.weights, len(mixture))
    return Overlap(likeliest.astype(float), block.total(shares.max(axis=0)))


def overlap_of(subject: Subject) -> Overlap:
    """Measure the groups' separation on the rows if they are given, or else on a model's sample."""
    mixture = subject.fitted.mixture
    if subject.study and subject.study.rows:
        counts, certainty = subject.study.rows.parts.sum(partial(_sums, mixture))
    else:
        n_rows = min(DRAWN_ROWS, 1 + DRAWN_CELLS // mixture.forests.parents.size)
        drawn = sample(mixture, n_rows, np.random.default_rng(0))
        counts, certainty = _sums(mixture, Block.of(drawn))
    return Overlap(counts / counts.sum(), certainty / counts.sum())
