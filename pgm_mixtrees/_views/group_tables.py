"""The tables of a paper on groups, as text. The command line and the report both show them."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from .._fitted.record import Fitted
from .._io.tables.spelling import spell

# The columns of `selection_` that are shown: each one's heading and format.
_CRITERIA = {
    "edges": ("edges", ",.0f"),
    "bic": ("BIC", ",.1f"),
    "aic": ("AIC", ",.1f"),
    "log_likelihood": ("log-lik.", ",.1f"),
    "n_parameters": ("params", ",.0f"),
    "g2": ("G2", ",.1f"),
    "df": ("df", ",.0f"),
    "entropy": ("entropy", ".2f"),
    "smallest_share": ("smallest", ".1%"),
    "agreement": ("agreement", ".2f"),
}
MAX_PROFILE_LINES = 400
LEAST_P_VALUE = 0.001


class TextTable(NamedTuple):
    """A table of formatted cells. The first cell of each row is its heading."""

    title: str
    note: str
    head: list[str]
    rows: list[list[str]]


def sizes_table(fitted: Fitted) -> TextTable:
    selection = fitted.attributes["selection_"]
    shown = {name: how for name, how in _CRITERIA.items() if name in selection}
    rows = []
    for size, line in selection.iterrows():
        mark = "<- lowest BIC" * (size == len(fitted.mixture) and len(selection) > 1)
        rows.append([str(size), *(format(line[name], how[1]) for name, how in shown.items()), mark])
    note = (
        "Entropy is 1 if every row's group is certain. Agreement is 1 if independent fits find the "
        "same groups."
    )
    return TextTable("How many groups", note, ["groups", *(h for h, _ in shown.values()), ""], rows)


def profiles_table(
    fitted: Fitted, profiles: pd.DataFrame, names: Sequence[str], headings: Sequence[str] = ()
) -> TextTable:
    """Each state's probability in each group, with its bootstrap interval.

    `names` are the groups'. `headings` name all the states, in place of "column = state".
    """
    cells = {
        (line.component, line.variable, line.state): (
            f"{line.probability:.0%} ({100 * line.low:.0f}-{100 * line.high:.0f})"
        )
        for line in profiles.itertuples()
    }
    groups, node = range(len(names)), fitted.joint.component_node
    rows = [["share of the rows", *(cells[k, node, k] for k in groups)]]
    states = list(zip(*fitted.joint.readable_states[:2]))
    headings = headings or [f"{spell(name)} = {spell(state)}" for name, state in states]
    for heading, (name, state) in zip(headings, states[:MAX_PROFILE_LINES]):
        rows.append([heading, *(cells[k, name, state] for k in groups)])
    note = "The share of each answer in each group, with its 95% interval."
    if len(states) > MAX_PROFILE_LINES:
        note += f" Shown are the first {MAX_PROFILE_LINES} of {len(states):,} answers."
    return TextTable("Profiles", note, ["", *names], rows)


def _regression_table(regression: pd.DataFrame, names: Sequence[str]) -> TextTable:
    rows = []
    for k, term, coefficient, error, p_value in regression.itertuples(index=False):
        p = f"{p_value:.3f}" if p_value >= LEAST_P_VALUE else f"<{LEAST_P_VALUE}"
        rows.append([f"{names[k]}: {spell(term)}", f"{coefficient:.3g}", f"{error:.2g}", p])
    note = f"Log odds against {names[0]}, corrected for rows put in the wrong group."
    return TextTable("Who joins which group", note, ["", "coefficient", "std. error", "p"], rows)


def _amount(value: float, digits: int) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:#.{digits}g}"


def _outcomes_table(outcomes: pd.DataFrame, names: Sequence[str]) -> TextTable:
    rows = []
    for name, of_outcome in outcomes.groupby("outcome", sort=False):
        is_number = set(of_outcome["state"]) == {"mean"}
        for state, lines in of_outcome.groupby("state", sort=False):
            pairs = zip(lines["estimate"], lines["std_error"])
            if is_number:
                cells = [f"{_amount(mean, 4)} ({_amount(error, 2)})" for mean, error in pairs]
            else:
                cells = [f"{share:.1%} ({100 * error:.1f})" for share, error in pairs]
            rows.append([spell(name) + (", mean" if is_number else f" = {spell(state)}"), *cells])
    note = "With standard errors, and corrected for rows put in the wrong group."
    return TextTable("What follows from a group", note, ["", *names], rows)


def tables_beside(fitted: Fitted, names: Sequence[str]) -> list[TextTable]:
    """The tables of any covariates and distal outcomes. `names` are the groups' names."""
    tables = [] if fitted.regression is None else [_regression_table(fitted.regression, names)]
    return tables + ([] if fitted.outcomes is None else [_outcomes_table(fitted.outcomes, names)])
