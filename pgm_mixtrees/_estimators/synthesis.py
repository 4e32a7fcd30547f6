"""A synthetic table in one call."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import checked, seed_of
from .._data.inputs import FrameTable, Table, as_table, in_library
from .._docstrings import documented
from .._fitted.distribution import Distribution, Given
from .._rules.implication import Condition, NeverTogether
from .._rules.rulebook import Entry, Rulebook
from .._rules.variables import read_values, variables_of
from .._threads import threads
from .search import TreeMixtureCV

FEW_OTHERS = 0.1  # of a column's labels, up to which "(other)" gives way to labels that recur


def _without_few_others(joint: Distribution, table: Table, evidence: Given) -> Distribution:
    """No real row holds "(other)". Where it is common it stays, lest the other shares swell."""
    entries = list(joint.rules.entries) if joint.rules else []
    pooled = [v for v in variables_of(joint.schema) if v.column.n_other]
    values = read_values(joint.schema, table, pooled)
    for variable in pooled:
        is_few = variable.column.n_other <= FEW_OTHERS * np.isfinite(values[variable.index]).sum()
        if is_few and (evidence is None or variable.name not in evidence):
            is_other = Condition(variable, (variable.other,))
            entries.append(Entry(NeverTogether(is_other, is_other.opposite), 0, 0))
    return replace(joint, rules=Rulebook(tuple(entries)))


def _like(table: Table, drawn: pd.DataFrame) -> Any:
    """In the kind of table, and the types, that the user gave."""
    if not isinstance(table, FrameTable):
        return drawn.to_numpy(table.data.dtype)
    types = dict(zip(table.names, table.data.dtypes))
    for j, (name, cells) in enumerate(drawn.items()):
        with suppress(TypeError, ValueError):  # a rule has put a gap among whole numbers
            if cells.dtype != types[name] and (cells.notna().all() or types[name].kind != "b"):
                drawn.isetitem(j, cells.astype(types[name]))
    return in_library(drawn, table.library)


@documented
def synthesize(
    X: Any,
    n_samples: int | None = None,
    *,
    evidence: Given = None,
    rules: Any = "auto",
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool | str = "auto",
    effort: float = 1.0,
    categorical: Any = "auto",
) -> Any:
    """New rows that behave like those of a table, and keep its rules.

    Parameters
    ----------
    X : DataFrame or array
        The real rows, in memory. Cells may be missing.
    n_samples : int, optional
        The number of new rows. By default as many as `X` has.
    {evidence auto_rules random_state n_jobs verbose}
    effort : float, default=1.0
        Scales the number of trees, and with it the time.
    categorical : "auto", "all" or list of columns, default="auto"
        Columns whose values are all kept as labels, also those that only one row holds.

    Returns
    -------
    table
        Like `X`: its columns in their order and types, with gaps where it has them. Identifiers
        are left out, with a warning.

    See Also
    --------
    audit : Compares the new rows with the real ones.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> minutes = np.random.default_rng(0).gamma(9, 20, 200).round(1)
    >>> bills = pd.DataFrame({"minutes": minutes, "charge": (0.17 * minutes).round(2)})
    >>> new = synthesize(bills, 50, random_state=0, effort=0.1)
    >>> bool((abs(new["charge"] - 0.17 * new["minutes"]) < 0.01).all())
    True
    """
    table, seed = as_table(X), seed_of(random_state)
    n_rows = table.n_rows if n_samples is None else checked("n_samples", n_samples)
    model = TreeMixtureCV(
        effort=effort,
        random_state=seed,
        n_jobs=n_jobs,
        verbose=verbose,
        categorical=categorical,
        missing_as_state=True,
        rules=rules,
    )
    joint = _without_few_others(model.fit(table)._fitted.joint, table, evidence)
    with threads(n_jobs):
        return _like(table, joint.sample(n_rows, evidence, np.random.default_rng(seed)))
