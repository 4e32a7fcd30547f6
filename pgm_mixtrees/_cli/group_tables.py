"""The groups of a `TreeClustering` or of `LatentClasses` in words."""

from dataclasses import replace
from typing import Any

import pandas as pd

from .._data.inputs import is_dask
from .._fitted.profiles import profiles
from .._fitted.record import Fitted
from .._io.tables.spelling import spell
from .._views.group_tables import TextTable, profiles_table, sizes_table, tables_beside
from .terminal import say, say_table
from .training import Roles

SHOWN_TRAITS = 5  # of each group, each of another column


def analyse_columns_beside(model: Any, frame: Any, roles: Roles) -> None:
    """Keep the tables of --covariate and --outcome in the model's record."""
    frame = frame.compute() if is_dask(frame) else frame
    X, _, weights = roles.split(frame)

    def beside(names: tuple[str, ...]) -> pd.DataFrame:
        labels = dict.fromkeys({*names} & {*roles.categorical}, "category")
        return frame[list(dict.fromkeys(names))].astype(labels)

    regression = model.regress(X, beside(roles.covariates), weights) if roles.covariates else None
    outcomes = model.outcomes(X, beside(roles.outcomes), weights) if roles.outcomes else None
    model._hold(replace(model._fitted, regression=regression, outcomes=outcomes))


def _say_text_table(table: TextTable) -> None:
    say(f"{table.title}. {table.note}")
    say_table([table.head, *table.rows], "<" + ">" * (len(table.head) - 1))
    say()


def _say_traits(fitted: Fitted) -> None:
    """The answers that are most over-represented in each group."""
    traits = profiles(fitted.joint).query("probability > overall")
    for k, weight in enumerate(fitted.mixture.weights):
        rows = [[f"Group {k}, {weight:.1%} of the rows", "in the group", "overall"]]
        telling = traits[traits["component"] == k].drop_duplicates("variable").head(SHOWN_TRAITS)
        for _, name, state, here, overall in telling.itertuples(index=False):
            rows.append([f"  {spell(name)} = {spell(state)}", f"{here:.0%}", f"{overall:.0%}"])
        say_table(rows, "<>>")
        say()


def say_groups(fitted: Fitted, resamples: Any = None) -> None:
    """The table of sizes, the profiles, and any covariates and outcomes."""
    names = [f"Group {k}" for k in range(len(fitted.mixture))]
    _say_text_table(sizes_table(fitted))
    if resamples:
        _say_text_table(profiles_table(fitted, resamples.profiles(), names))
    elif len(names) == 1:
        say("The rows form a single group.")
    else:
        _say_traits(fitted)
        say("`mixtrees show MODEL --data DATA` prints the whole profiles, with intervals.")
        say()
    for table in tables_beside(fitted, names):
        _say_text_table(table)
