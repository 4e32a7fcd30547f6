"""The mean of an outcome in each group, corrected for rows put in the wrong one.

If an outcome depends on a row's answers only through its group, its expectation is the groups'
means weighted by the row's responsibilities. So the means are the coefficients of a regression on
the responsibilities. That is the BCH estimator with proportional assignment (Vermunt, 2010).
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .membership import ExternalVariable, Membership


def _means(membership: Membership, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(K,) each: the means of `values`, which may have gaps, and their standard errors."""
    shares = membership.responsibilities * ~np.isnan(values)[:, None]
    values, weighted = np.nan_to_num(values), shares.T * membership.weights
    inverse = np.linalg.inv(weighted @ shares)
    means, leverage = inverse @ (weighted @ values), shares @ inverse
    expected = shares @ means
    # If a group becomes likelier for a row, the row's expected value moves toward its mean.
    changes = -(shares * (means - expected[:, None])).T[:, :, None] * leverage
    own = (values - expected)[:, None] * leverage
    return means, membership.standard_errors(own, changes, membership.weights @ changes)


def outcomes_by_group(membership: Membership, outcomes: Sequence[ExternalVariable]) -> pd.DataFrame:
    lines = []
    for name, labels, values in outcomes:
        membership.check_groups(~np.isnan(values[:, 0]), f" among the rows that have {name!r}")
        means, errors = np.stack([_means(membership, column) for column in values.T], axis=2)
        if labels is not None:  # the correction may carry a rare label's share below 0
            means = means.clip(0.0) / means.clip(0.0).sum(axis=1, keepdims=True)
        states = labels or ["mean"]
        lines += [
            (k, name, states[s], means[k, s], errors[k, s]) for k, s in np.ndindex(means.shape)
        ]
    return pd.DataFrame(lines, columns=["component", "outcome", "state", "estimate", "std_error"])
