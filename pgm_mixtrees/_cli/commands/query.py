"""`mixtrees query`."""

import itertools
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

from ..._data.inputs import as_table
from ..._data.scales import Scale
from ..._data.units import DAY, is_number
from ..._fitted.plain_counts import CountedRows, Counts
from ..._fitted.probability import probability
from ..._fitted.summaries import is_ordered
from ..._io.tables.spelling import spell
from ..._wording import listed
from ..certainty import Data, takes_data
from ..files import check_table_output, free_name, model_argument, table_output, write_rows
from ..given import TypedEvidence, evidence_of, given_option
from ..opened import Opened
from ..support import bins_read, rows_like, warn_of_values_outside
from ..terminal import note, say, say_table

_ROUNDS_TO_ZERO = 5e-5
_QUANTILES = (0.05, 0.5, 0.95)
_LEVEL = 0.95
_DIGITS = 6  # of a mean or a quantile, in a terminal
_BAR = 20  # characters, for a probability of 1


def _class_given_numbers(
    opened: Opened, asked: list[Hashable], given: TypedEvidence
) -> pd.DataFrame:
    model, target = opened.model, opened.fitted.target_name
    if asked not in ([], [target]) or target in given or not all(map(is_number, given.values())):
        raise ValueError(
            f"A Gaussian classifier answers only for {target!r}, given one number for each of some "
            "features. For other questions, fit another --model."
        )
    names = opened.fitted.schema.names
    row = pd.DataFrame([[given.get(name) for name in names]], None, names, float)
    return _joint([target], [model.classes_.tolist()], model.predict_proba(row)[0])


def _joint(names: list[Hashable], states: list[list[Hashable]], values: np.ndarray) -> pd.DataFrame:
    frame = pd.DataFrame(itertools.product(*states), columns=names, dtype=object)
    frame[free_name("probability", names)] = values
    return frame


def _answer(opened: Opened, asked: list[Hashable], given: TypedEvidence) -> pd.DataFrame:
    if opened.fitted.is_gaussian:
        return _class_given_numbers(opened, asked, given)
    if not asked:
        return _with_states_spelled(opened, opened.joint.marginals(given))
    states, values = opened.joint.query(asked, given)
    spelled = [[opened.spelled(name, state) for state in states[name]] for name in asked]
    return _joint(asked, spelled, values)


class _Query(NamedTuple):
    """A query for one event, for the joint of some variables, or else for all the marginals."""

    asked: list[Hashable]
    event: TypedEvidence
    given: TypedEvidence

    def counts(self, rows: CountedRows, answer: pd.DataFrame) -> Counts:
        if self.event:
            return rows.of_event(self.event, self.given)
        if self.asked:
            return rows.of_states(self.asked, self.given)
        each = [rows.of_states([name], self.given) for name in dict.fromkeys(answer["variable"])]
        return Counts(*(np.concatenate([[], *(one[i] for one in each)]) for i in (0, 1)))

    def interval(self, resamples: Any, level: float) -> np.ndarray:
        """(2, answers): the low ends, and the high ones."""
        if self.event:
            return resamples._event_interval(self.event, self.given, level)
        if self.asked:
            return resamples.query(self.asked, self.given, level).iloc[:, -2:].to_numpy().T
        return resamples.marginals(self.given, level).iloc[:, -2:].to_numpy().T


def _from_data(
    opened: Opened, question: _Query, answer: pd.DataFrame, data: Data, level: float | None
) -> dict[str, np.ndarray]:
    """The columns that --data adds to an answer."""
    schema, arguments, added = opened.joint.schema, data.arguments(opened), {}
    if opened.fitted.n_members == 1 or level or data.n_resamples:
        resamples = data.resamples(opened, arguments)
        added["low"], added["high"] = question.interval(resamples, level or _LEVEL)
    else:
        note("For intervals, add --resamples 20. Each refits the whole ensemble.")
    table, weights = as_table(arguments["X"]), arguments["sample_weight"]
    rows = CountedRows(schema, table, np.ones(table.n_rows) if weights is None else weights)
    hits, totals = question.counts(rows, answer)
    return added | {
        "observed": hits / np.where(totals, totals, np.nan),
        "count": hits,
        "rows": totals,
    }


def _with_states_spelled(opened: Opened, answer: pd.DataFrame) -> pd.DataFrame:
    states = list(map(opened.spelled, answer["variable"], answer["state"]))
    return answer.assign(state=pd.Series(states, dtype=object))


def _described(
    opened: Opened, asked: list[Hashable] | None, given: TypedEvidence, levels: Sequence[float]
) -> pd.DataFrame:
    described = opened.joint.describe(asked, given, levels).astype(object)
    described.columns = ["mean", "std", *(f"{100 * level:g}%" for level in levels)]
    described.insert(0, "variable", pd.Series(described.index, described.index, object))
    return described


def _rounded(value: object, scale: Scale | None) -> str:
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        in_days = scale and scale.step >= DAY
        return spell(value.round("D" if in_days else "s")).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return np.format_float_positional(value, _DIGITS, fractional=False, trim="-")
    return spell(value)


def _say_described(opened: Opened, answer: pd.DataFrame) -> None:
    lines = answer.where(answer.notna(), None).to_numpy().tolist()
    rows = [
        [spell(name), *(_rounded(value, opened.column(name).scale) for value in values)]
        for name, *values in lines
    ]
    say_table([list(answer), *rows], "<" + ">" * (answer.shape[1] - 1))


def _say_probabilities(answer: pd.DataFrame, added: dict[str, np.ndarray]) -> None:
    """Print an answer, whose last column holds the probabilities, with the `added` columns."""
    probabilities = answer.iloc[:, -1].to_numpy(float)
    columns = [[spell(name), *map(spell, answer[name])] for name in answer.columns[:-1]]
    align = "<" * len(columns)
    shares = {answer.columns[-1]: probabilities} | {
        name: added[name] for name in ("low", "high", "observed") if name in added
    }
    columns += [[name, *map(_shown, values)] for name, values in shares.items()]
    if added:
        counts = zip(added["count"], added["rows"])
        columns.append(["count", *(f"{hits:,.0f} of {rows:,.0f}" for hits, rows in counts)])
    bars = ["", *("#" * round(_BAR * share) for share in probabilities)]
    say_table(list(zip(*columns, bars)), align.ljust(len(columns), ">") + "<")


def _most_probable(
    opened: Opened, asked: list[Hashable], given: TypedEvidence, approximate: bool
) -> pd.DataFrame:
    best = opened.joint.map_query(asked or None, given, approximate)
    answer = pd.DataFrame(best.items(), columns=["variable", "state"], dtype=object)
    return _with_states_spelled(opened, answer)


def _say_states(answer: pd.DataFrame) -> None:
    say_table([list(answer), *([*map(spell, line)] for line in answer.to_numpy())], "<<")


@click.command()
@model_argument
@click.argument("variables", metavar="[VARIABLE]...", nargs=-1)
@click.option(
    "--event",
    "statements",
    metavar="NAME=VALUE",
    multiple=True,
    help="Give only the probability of this, written like --given. Repeatable: all must hold.",
)
@given_option
@click.option("--describe", is_flag=True, help="Give only means, deviations and quantiles.")
@click.option(
    "--quantile",
    "levels",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    multiple=True,
    help="A quantile to --describe, in place of 0.05, 0.5 and 0.95. Repeatable.",
)
@click.option("--most-probable", is_flag=True, help="Give only the jointly most probable states.")
@click.option(
    "--approximate", is_flag=True, help="Let --most-probable answer past its exact limit."
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help=f"The coverage of the intervals that --data gives; by default {_LEVEL}.",
)
@table_output
@takes_data("for the plain count and an interval beside each probability")
def query(
    model_path: Path,
    variables: tuple[str, ...],
    statements: tuple[str, ...],
    given: tuple[str, ...],
    describe: bool,
    levels: tuple[float, ...],
    most_probable: bool,
    approximate: bool,
    level: float | None,
    data: Data | None,
    output: Path | None,
    raw: bool,
) -> None:
    """Print the joint distribution of the VARIABLEs, or with none, that of each column.

    Numbers are answered in bins, and smooth ones also by their mean and quantiles. -o - prints
    CSV with every digit.
    """
    describe = describe or bool(levels)
    if approximate and not most_probable:
        raise click.UsageError("--approximate applies only to --most-probable.")
    if describe + most_probable + bool(statements) > 1:
        raise click.UsageError("Ask for one of --describe, --most-probable and --event.")
    if statements and variables:
        raise click.UsageError("Name either variables or an --event.")
    if data and (describe or most_probable):
        raise click.UsageError("--data gives counts and intervals only for probabilities.")
    if level and not data:
        raise click.UsageError("--level needs --data.")
    opened = Opened.of(model_path)
    check_table_output(output, model_path, *([data.path] if data else []))
    asked = [opened.variable(text, "The variable") for text in variables]
    event, evidence = evidence_of(opened, statements, "--event"), evidence_of(opened, given)
    if event:
        chance = probability(opened.joint, event, evidence)
        answer = pd.DataFrame({"event": [", ".join(statements)], "probability": chance})
    elif most_probable:
        answer = _most_probable(opened, asked, evidence, approximate)
    elif describe:
        _check_ordered(opened, asked)
        answer = _described(opened, asked or None, evidence, sorted(set(levels)) or _QUANTILES)
    else:
        answer = _answer(opened, asked, evidence)
    added = _from_data(opened, _Query(asked, event, evidence), answer, data, level) if data else {}
    warn_of_values_outside(opened, event)
    remarks = bins_read(opened, event) + bins_read(opened, evidence)
    remarks += rows_like(opened, evidence, warn_of_values_outside(opened, evidence))
    if output:
        for name, values in added.items():
            answer[free_name(name, answer)] = values
        write_rows(answer, output, raw)
    elif most_probable:
        _say_states(answer)
    elif describe:
        _say_described(opened, answer)
    else:
        _say_probabilities(answer, added)
        answered = asked or dict.fromkeys(answer.get("variable", ()))
        if smooth := [name for name in answered if opened.column(name).bins]:
            say()
            _say_described(opened, _described(opened, smooth, evidence, _QUANTILES))
    if remarks and not output:
        say()
    for remark in remarks:
        (note if output else say)(remark)


def _check_ordered(opened: Opened, asked: list[Hashable]) -> None:
    labels = [name for name in asked or opened.known if not is_ordered(opened.column(name))]
    if labels and (asked or len(labels) == len(opened.known)):
        raise ValueError(
            f"Labels in no order have no mean: {listed(labels)}. Leave out --describe."
        )


def _shown(probability: float) -> str:
    """Format a probability to four places, but so that a rare event does not look impossible."""
    if np.isnan(probability):  # a share of no rows
        return ""
    return f"{probability:.1e}" if 0 < probability < _ROUNDS_TO_ZERO else f"{probability:.4f}"
