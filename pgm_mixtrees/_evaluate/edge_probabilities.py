"""How probable each edge is, over all trees."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import checked
from .._docstrings import documented
from .._fitting.training import names_of, read_table_to_fit
from .._learn.posterior import edge_marginals, log_bayes_factors
from .._limits import MAX_POSTERIOR_COLUMNS, MAX_POSTERIOR_ROWS
from .._threads import threads
from .._wording import InputError, listed


@documented
def edge_probabilities(
    X: Any,
    *,
    equivalent_sample_size: float = 1.0,
    sample_weight: Any = None,
    n_bins: Any = None,
    categorical: Any = "auto",
    missing_as_state: Any = False,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """The exact posterior probability of each edge, summed over all spanning trees.

    All trees are equally likely at first, and the rows weigh each by its BDeu score. The columns
    have the states that :class:`ChowLiuTree` gives them.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_rows, n_columns)
        A pandas, polars or Dask table of up to 500 columns. It may have gaps only where
        `missing_as_state` makes them a state.
    equivalent_sample_size : float, default=1.0
        The strength of the BDeu prior: pseudocounts, spread evenly over each pair's table.
    {sample_weight column_choices n_jobs}

    Returns
    -------
    DataFrame
        Columns by columns, symmetric, with 0 on the diagonal. Every tree has one edge fewer than
        columns, so that is the sum of the upper triangle. :func:`draw` shows it as a heat map.

    References
    ----------
    M. Meilă and T. Jaakkola, "Tractable Bayesian learning of tree belief networks", Statistics and
    Computing 16 (2006).

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"a": list("xxxyyy"), "b": list("uuuvvv"), "c": list("ppqqqq")})
    >>> edge_probabilities(table).round(2)
          a     b     c
    a  0.00  0.96  0.52
    b  0.96  0.00  0.52
    c  0.52  0.52  0.00
    """
    choices = {"n_bins": n_bins, "categorical": categorical, "missing_as_state": missing_as_state}
    settings = SimpleNamespace(numbers="binned", **{k: checked(k, v) for k, v in choices.items()})
    prior = checked("equivalent_sample_size", equivalent_sample_size, "edge_probabilities")
    if (d := len(names_of(X))) > MAX_POSTERIOR_COLUMNS:
        raise InputError(
            f"edge_probabilities is limited to {MAX_POSTERIOR_COLUMNS} columns, and there are "
            f"{d:,}. Drop columns, or bootstrap a ChowLiuStructure."
        )
    with threads(checked("n_jobs", n_jobs)):
        schema, rows, _ = read_table_to_fit(settings, X, None, sample_weight, dense=True)
        if not rows.complete:
            raise InputError(
                "The exact posterior needs complete rows, but there are gaps in "
                f"{listed(schema.names[j] for j in np.flatnonzero(rows.incomplete))}. Pass "
                "missing_as_state=True to make a gap a state, drop those rows, or bootstrap a "
                "ChowLiuStructure, which takes gaps."
            )
        if rows.total + prior > MAX_POSTERIOR_ROWS:
            raise InputError(
                f"The rows and equivalent_sample_size count as {rows.total + prior:.3g} rows. Past "
                f"{MAX_POSTERIOR_ROWS:.0e}, rounding would decide between edges. If the weights "
                "are sampling weights, pass survey_weights(w) as sample_weight."
            )
        probabilities = edge_marginals(log_bayes_factors(rows, prior))
    names = pd.Index(schema.names, tupleize_cols=False)
    return pd.DataFrame(probabilities, names, names)
