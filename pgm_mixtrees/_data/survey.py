"""Sampling weights, as opposed to the frequency weights that `sample_weight` takes."""

from typing import Any

import numpy as np
import pandas as pd

from .._wording import Advice, warn
from .blocks import Block
from .inputs import is_dask
from .rows import Rows
from .targets import read_weights

SUSPICIOUS_MEAN = 2.0  # of weights with fractions, which can be no counts of rows


def survey_weights(w: Any) -> Any:
    """Scale sampling weights so that they sum to Kish's effective sample size, (Σw)² / Σw².

    ``sample_weight`` counts rows. Weights that add up to a population would make a few hundred
    answers count as millions, and every chance pattern in them as certain.

    Parameters
    ----------
    w : array-like of shape (n_rows,)
        The weight of each row, at any scale.

    Returns
    -------
    Series or ndarray
        For ``sample_weight``; a Series if `w` is one.

    Examples
    --------
    >>> survey_weights([1000, 1000, 4000])
    array([0.33333333, 0.33333333, 1.33333333])
    """
    if is_dask(w):
        return w * float((w.sum() / (w.astype(float) ** 2).sum()).compute())
    weights = read_weights(w, len(w))
    if weights is None or not weights.any():
        raise ValueError("No weight is above zero. At least one must be.")
    weights /= weights.max()  # so that squares neither overflow nor vanish
    weights *= weights.sum() / np.square(weights).sum()
    return pd.Series(weights, w.index, name=w.name) if isinstance(w, pd.Series) else weights


def _fractions(block: Block) -> int:
    return 0 if block.weights is None else int(np.count_nonzero(block.weights % 1))


def warn_of_population_weights(rows: Rows) -> None:
    if rows.total > SUSPICIOUS_MEAN * rows.n_rows and rows.parts.sum(_fractions):
        warn(
            f"By their weights, the {rows.n_rows:,} rows count as {rows.total:,.0f}, which makes "
            "chance patterns look certain. If they are sampling weights, ",
            Advice("pass survey_weights(w) as sample_weight.", "use --survey-weight."),
        )
