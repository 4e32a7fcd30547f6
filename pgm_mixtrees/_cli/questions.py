"""`mixtrees query` and `mixtrees sample`."""

import itertools
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from .._arguments import seed_of
from .._data.scales import Scale
from .._data.units import DAY
from .._fitted.disclosure import warn_of_real_values
from .._fitted.summaries import is_ordered
from .._io.tables.amounts import Amounts
from .._io.tables.distinct import Distinct
from .._io.tables.spelling import is_number, spell
from .._model.gaussian import Gaussians
from .._wording import listed
from .certainty import Data, takes_data
from .files import (
    check_table_output,
    free_name,
    model_argument,
    seed_option,
    stores_dates,
    table_output,
    write_rows,
)
from .given import evidence_of, given_option
from .opened import Opened
from .terminal import say, say_table

Evidence = dict[Hashable, object]

MAX_SAMPLED_CELLS = 10**8
_ROUNDS_TO_ZERO = 5e-5
_QUANTILES = (0.05, 0.5, 0.95)
_LEVEL = 0.95
_DIGITS = 6  # of a mean or a quantile, in a terminal
_BAR = 20  # characters, for a probability of 1


def _class_given_numbers(opened: Opened, asked: list[Hashable], given: Evidence) -> pd.DataFrame:
    model, target = opened.model, opened.target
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


def _answer(opened: Opened, asked: list[Hashable], given: Evidence) -> pd.DataFrame:
    if isinstance(opened.fitted.model, Gaussians):
        return _class_given_numbers(opened, asked, given)
    if not asked:
        return _with_states_spelled(opened, opened.joint.marginals(given))
    states, values = opened.joint.query(asked, given)
    spelled = [[opened.spelled(name, state) for state in states[name]] for name in asked]
    return _joint(asked, spelled, values)


def _with_intervals(
    answer: pd.DataFrame, resamples: Any, asked: list[Hashable], given: Evidence, level: float
) -> pd.DataFrame:
    found = resamples.query(asked, given, level) if asked else resamples.marginals(given, level)
    for name, ends in zip(("low", "high"), found.iloc[:, -2:].to_numpy().T):
        answer[free_name(name, answer)] = ends
    return answer


def _with_states_spelled(opened: Opened, answer: pd.DataFrame) -> pd.DataFrame:
    states = list(map(opened.spelled, answer["variable"], answer["state"]))
    return answer.assign(state=pd.Series(states, dtype=object))


def _described(
    opened: Opened, asked: list[Hashable] | None, given: Evidence, levels: Sequence[float]
) -> pd.DataFrame:
    described = opened.joint.describe(asked, given, levels).astype(object)
    described.columns = ["mean", "std", *(f"{100 * level:g}%" for level in levels)]
    described.insert(0, "variable", pd.Series(described.index, described.index, object))
    return described


def _rounded(value: object, scale: Scale | None) -> str:
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        in_days = scale and scale.steps.min() >= DAY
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


def _say_probabilities(answer: pd.DataFrame, n_numbers: int) -> None:
    """The last columns hold a probability, and perhaps the ends of its interval."""
    rows, first = [[*map(spell, answer), ""]], answer.shape[1] - n_numbers
    for line in answer.to_numpy(object).tolist():
        bar = "#" * round(_BAR * line[first])
        rows.append([*map(spell, line[:first]), *map(_shown, line[first:]), bar])
    say_table(rows, "<" * first + ">" * n_numbers + "<")


def _most_probable(
    opened: Opened, asked: list[Hashable], given: Evidence, approximate: bool
) -> pd.DataFrame:
    best = opened.joint.map_query(asked or None, given, approximate)
    answer = pd.DataFrame(best.items(), columns=["variable", "state"], dtype=object)
    return _with_states_spelled(opened, answer)


def _say_states(answer: pd.DataFrame) -> None:
    say_table([list(answer), *([*map(spell, line)] for line in answer.to_numpy())], "<<")


@click.command()
@model_argument
@click.argument("variables", metavar="[VARIABLE]...", nargs=-1)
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
@takes_data("for an interval round each probability")
def query(
    model_path: Path,
    variables: tuple[str, ...],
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
    if describe and most_probable:
        raise click.UsageError("Ask for one of --describe and --most-probable.")
    if data and (describe or most_probable):
        raise click.UsageError("--data gives intervals only for probabilities.")
    if level and not data:
        raise click.UsageError("--level needs --data.")
    opened = Opened.of(model_path)
    check_table_output(output, model_path, *([data.path] if data else []))
    asked = [opened.variable(text, "The variable") for text in variables]
    evidence = evidence_of(opened, given)
    if most_probable:
        answer = _most_probable(opened, asked, evidence, approximate)
    elif describe:
        _check_ordered(opened, asked)
        answer = _described(opened, asked or None, evidence, sorted(set(levels)) or _QUANTILES)
    else:
        answer = _answer(opened, asked, evidence)
    if data:
        opened.check_tables()
        answer = _with_intervals(answer, data.resamples(opened), asked, evidence, level or _LEVEL)
    if output:
        write_rows(answer, output, raw)
    elif most_probable:
        _say_states(answer)
    elif describe:
        _say_described(opened, answer)
    else:
        _say_probabilities(answer, 3 if data else 1)
        answered = asked or dict.fromkeys(answer.get("variable", ()))
        if smooth := [name for name in answered if opened.column(name).bins]:
            say()
            _say_described(opened, _described(opened, smooth, evidence, _QUANTILES))


def _check_ordered(opened: Opened, asked: list[Hashable]) -> None:
    labels = [name for name in asked or opened.known if not is_ordered(opened.column(name))]
    if labels and (asked or len(labels) == len(opened.known)):
        raise ValueError(
            f"Labels in no order have no mean: {listed(labels)}. Leave out --describe."
        )


def _shown(probability: float) -> str:
    """Four places, but what is merely rare does not look impossible."""
    return f"{probability:.1e}" if 0 < probability < _ROUNDS_TO_ZERO else f"{probability:.4f}"


@click.command()
@model_argument
@click.option(
    "-n", "--rows", type=click.IntRange(1), metavar="N", default=10, help="How many; by default 10."
)
@given_option
@seed_option(None, "Makes the rows repeatable.")
@table_output
def sample(
    model_path: Path,
    rows: int,
    given: tuple[str, ...],
    seed: int | None,
    output: Path | None,
    raw: bool,
) -> None:
    """Draw rows from MODEL, as CSV. A binned column gets only the median of the bin drawn."""
    opened = Opened.of(model_path)
    check_table_output(output, model_path)
    most = MAX_SAMPLED_CELLS // len(opened.joint.schema.inputs)
    if rows > most:
        raise ValueError(f"--rows is limited to {most:,} for this model. Draw several files.")
    drawn = opened.joint.sample(
        rows, evidence_of(opened, given), np.random.default_rng(seed_of(seed))
    )
    notations = {name: n for name, n in opened.first_file.notations.items() if name in drawn}
    for name, notation in notations.items():
        if isinstance(notation, Amounts) or not stores_dates(output):
            drawn[name] = Distinct.of_series(drawn[name]).mapped(notation.write)
    # One table has one decimal mark.
    has_commas = any(isinstance(n, Amounts) and n.decimal == "," for n in notations.values())
    write_rows(drawn, output, raw, "," if has_commas else ".")
    opened.warn_of_medians("sample", drawn.columns)
    warn_of_real_values(opened.fitted, "The sampled rows hold")
