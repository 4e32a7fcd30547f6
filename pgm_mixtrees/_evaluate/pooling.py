"""Rubin's rules, with the degrees of freedom of Barnard & Rubin (1999), as in R's mice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from .._wording import InputError, listed

LEAST_SHARE = 1e-4  # of the variance that is due to the gaps, so that degrees of freedom are finite


class Analysis(NamedTuple):
    """The result for one filled table."""

    estimates: pd.Series
    errors: pd.Series
    freedom: float  # the residual degrees of freedom, if the result states them

    @classmethod
    def of(cls, result: Any) -> Analysis:
        if hasattr(result, "params") and hasattr(result, "bse"):
            pair, freedom = (result.params, result.bse), getattr(result, "df_resid", math.inf)
        elif isinstance(result, tuple | list) and len(result) == 2:
            pair, freedom = (result[0], result[1]), math.inf
        else:
            raise TypeError(
                "The analysis must return a statsmodels result, or a pair of Series: estimates and "
                f"their standard errors. It returned a {type(result).__name__}."
            )
        # A multinomial model gives a table: a column of terms for each outcome.
        estimates, errors = (
            pd.DataFrame(x).unstack() if np.ndim(x) == 2 else pd.Series(x, dtype=float)
            for x in pair
        )
        return cls(estimates, errors, float(freedom))


def _by_term(values: Sequence[pd.Series], terms: pd.Index) -> np.ndarray:
    """(copies, terms)."""
    for one in values:
        if odd := set(terms) ^ set(one.index):
            raise InputError(
                f"The term(s) {listed(sorted(odd, key=str))} lack an estimate or a standard error "
                "in some copies. Give every copy the same terms, as by declaring the categories."
            )
    found = np.array([one if one.index.equals(terms) else one[terms] for one in values])
    if len(lacking := terms[~np.isfinite(found).all(axis=0)]):
        raise InputError(
            f"In some copies the analysis gave no finite value for {listed(lacking)}, so there is "
            "nothing to pool. Leave such terms out."
        )
    return found


def rubins_rules(results: Sequence[Any], level: float) -> pd.DataFrame:
    analyses, n_copies = [Analysis.of(result) for result in results], len(results)
    terms, complete_freedom = analyses[0].estimates.index, max(analyses[0].freedom, 1.0)
    estimates = _by_term([analysis.estimates for analysis in analyses], terms)
    within = np.square(_by_term([analysis.errors for analysis in analyses], terms)).mean(axis=0)
    between = (1 + 1 / n_copies) * estimates.var(axis=0, ddof=1)
    total = within + between
    share = between / np.maximum(total, np.finfo(float).tiny)

    least = np.maximum(share, LEAST_SHARE)
    freedom = (n_copies - 1) / least**2
    if math.isfinite(complete_freedom):
        observed = (complete_freedom + 1) / (complete_freedom + 3) * complete_freedom * (1 - least)
        freedom = freedom * observed / (freedom + observed)
    mean, margin = estimates.mean(axis=0), stats.t.ppf((1 + level) / 2, freedom) * np.sqrt(total)
    columns = {
        "estimate": mean,
        "std_error": np.sqrt(total),
        "low": mean - margin,
        "high": mean + margin,
        "fmi": share + (1 - share) * 2 / (freedom + 3),
    }
    return pd.DataFrame(columns, terms.rename("term") if terms.nlevels == 1 else terms)
