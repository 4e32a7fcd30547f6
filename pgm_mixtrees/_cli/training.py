"""What `fit` and `compare` share: the part that each column plays."""

import dataclasses
import warnings
from collections.abc import Hashable
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

from .._data.columns import objects
from .._data.schema_builder import LikelyCodes
from .._data.survey import survey_weights
from .._data.targets import ManyClasses
from .._data.units import unit_of
from .._io.tables.cells import Findings, Typed
from .._io.tables.conventions import Conventions
from .._io.tables.profiles import Profiles, profiles_of, worth_profiling
from .._io.tables.reading import text_columns
from .._io.tables.spelling import tidy
from .._limits import MAX_STATES
from .._wording import listed
from .doubts import (
    point_out_codes,
    point_out_columns,
    point_out_lone_column,
    point_out_many_classes,
)
from .files import Command, count_option, options, seed_option
from .opened import column_named
from .table_flags import Reading
from .width import check_width

jobs_and_progress = options(
    count_option("--jobs", most=1024, help="Threads; by default all."),
    click.option("--progress", is_flag=True, help="Show progress, even outside a terminal."),
)


def check_weights(weights: pd.Series, flag: str) -> None:
    """Refuse a column of weights with a bad cell. Its index says where each row stands."""
    right = pd.to_numeric(weights, errors="coerce").astype(float).between(0, np.inf, "left")
    if not right.all():
        raise ValueError(
            f"The {flag} {weights.name!r} must be a number of at least 0 in every row, and is not "
            f"in {weights.index.name} {right.idxmin()}."
        )


class TrainingTable(NamedTuple):
    frame: Any  # of pandas or of Dask
    n_rows: int  # in the files, usable or not
    names: list[str]  # with the dropped columns
    findings: Findings
    profiles: Profiles


@dataclasses.dataclass(frozen=True)
class Roles:
    """What the flags say about the columns."""

    target: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    skip_unlabelled: bool = False
    missing_as_state: tuple[str, ...] = ()
    is_survey: bool = False  # whether `weight` holds sampling weights, and not counts
    covariates: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    # No flag: whether the target is known to be a class, before it is read.
    classifies: bool = False

    @property
    def _weight_flag(self) -> str:
        return "--survey-weight" if self.is_survey else "--weight"

    @property
    def beside(self) -> list[str]:
        """The columns that are analysed by group, and take no part in the fit."""
        return list(dict.fromkeys([*self.covariates, *self.outcomes]))

    def check(self, names: list[str]) -> None:
        point_out_lone_column(names)
        flags = {
            "--target": [self.target],
            self._weight_flag: [self.weight],
            "--drop": self.drop,
            "--text": self.text,
            "--categorical": self.categorical,
            "--missing-as-state": self.missing_as_state,
            "--covariate": self.covariates,
            "--outcome": self.outcomes,
        }
        for flag, given in flags.items():
            for name in filter(None, given):
                column_named(name, names, flag)
        apart = [*filter(None, [self.target, self.weight]), *set(self.drop), *self.beside]
        if twice := {name for name in apart if apart.count(name) > 1}:
            first = "--covariate or --outcome" if self.beside else "--target"
            raise ValueError(f"{listed(twice)} can be only one of {first}, --weight and --drop.")
        if len(apart) == len(names):
            raise ValueError(f"No column is left to learn from beside {listed(apart)}.")

    def usable_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Check each row's class and weight while the index still says where it stands."""
        if self.target and (absent := frame[self.target].isna()).any():
            if not self.skip_unlabelled:
                raise ValueError(
                    f"The --target {self.target!r} is missing in {frame.index.name} "
                    f"{absent.idxmax()}. Fill it in, or leave such rows out with --skip-unlabelled."
                )
            frame = frame[~absent]
        is_class = self.target and (self.classifies or frame[self.target].dtype.kind not in "iufM")
        if is_class and frame[self.target].nunique() > MAX_STATES:
            raise ValueError(
                f"The --target {self.target!r} is past the limit of {MAX_STATES:,} classes. Group "
                "its values, or if they are numbers use --model regressor."
            )
        if self.weight:
            check_weights(frame[self.weight], self._weight_flag)
        return frame

    def conventions(self, reading: Reading) -> Conventions:
        """Amounts and dates are converted, except where a flag asks for labels."""
        labels = {self.target if self.classifies else None, *self.categorical}
        return dataclasses.replace(reading.conventions, convert=True, unconverted=labels)

    def point_out(self, typed: Typed, profiles: Profiles) -> None:
        settled = {self.weight, *self.text, *self.categorical}
        point_out_columns(typed.frame, typed.findings, {*settled, self.target})
        doubtful = {name: profile for name, profile in profiles.items() if name not in settled}
        point_out_codes(doubtful, typed.findings)
        warnings.simplefilter("ignore", LikelyCodes)  # the estimator's knows no --na

    def point_out_classes(self, table: TrainingTable) -> None:
        warnings.simplefilter("ignore", ManyClasses)  # the estimator's knows no --categorical
        if self.target and self.target not in self.categorical:
            point_out_many_classes(self.target, table.profiles.get(self.target))

    def table(self, path: Path, reading: Reading, counts_pairs: bool = False) -> TrainingTable:
        """The columns of one file that are not dropped, and its rows that can be used."""
        cells = reading.cells(path)
        names = cells.frame.columns.tolist()
        self.check(names)
        if self.drop:
            cells = cells.only({*names} - {*self.drop})
        if counts_pairs and not (self.weight or self.skip_unlabelled):  # so all rows are used
            features = cells.frame.drop(columns=[self.target]) if self.target else cells.frame
            check_width(features, reading.conventions, bins_by_class=bool(self.target))
        typed = cells.read(self.conventions(reading), text_columns(names, self.text))
        profiles = profiles_of(typed.frame[worth_profiling(typed.findings)])
        self.point_out(typed, profiles)
        usable = self.usable_rows(typed.frame)
        return TrainingTable(usable, len(typed.frame), names, typed.findings, profiles)

    def split(self, frame: Any) -> tuple[Any, Any, Any]:
        """Split a table into X, y and the weights."""
        apart = self.target, self.weight
        y, weights = (frame[name] if name else None for name in apart)
        others = [*filter(None, apart), *self.beside]
        X = frame.drop(columns=others) if others else frame
        return X, y, survey_weights(weights) if self.is_survey else weights

    def labels(self, table: TrainingTable | None = None) -> list[Hashable] | None:
        """The features that are declared categorical, and --text that a model would convert."""
        contents = table.findings.contents if table else {}
        words = {name: list(contents[name].words) for name in self.text if name in contents}
        dated = [name for name in words if words[name] and unit_of(objects(words[name]), None)]
        apart = {self.target, self.weight, *self.drop, *self.beside}
        return [
            name for name in dict.fromkeys([*self.categorical, *dated]) if name not in apart
        ] or None

    @property
    def gap_states(self) -> bool | list[str] | None:
        """The estimators' `missing_as_state`."""
        if not all(self.missing_as_state):  # the flag was given with no name
            return True
        if clash := {self.target, self.weight, *self.drop, *self.beside} & {*self.missing_as_state}:
            raise click.UsageError(f"--missing-as-state takes features, and not {listed(clash)}.")
        return list(self.missing_as_state) or None


def column_flag(flag: str, help: str, multiple: bool = True, name: str = "") -> Any:
    def tidied(ctx: click.Context, parameter: click.Parameter, value: Any) -> Any:
        if value is not None and not all(map(tidy, value if multiple else [value])):
            raise click.BadParameter("it takes the name of a column.")
        return tuple(map(tidy, value)) if multiple else value and tidy(value)

    help += " Repeatable." * multiple
    return click.option(
        flag, *filter(None, [name]), metavar="COLUMN", multiple=multiple, callback=tidied, help=help
    )


def learns(command: Command) -> Command:
    """Add the flags of `Roles`, passed as `roles`, and those that every model takes."""

    @options(
        column_flag("--target", "The column that a classifier predicts.", multiple=False),
        click.option("--skip-unlabelled", is_flag=True, help="Leave out rows with no --target."),
        column_flag("--weight", "A column that says how many rows each counts as.", multiple=False),
        column_flag("--survey-weight", "A column of sampling weights, at any scale.", False),
        column_flag("--drop", "Leave a column out."),
        column_flag("--categorical", "Keep each value of a column as a label: no bins."),
        column_flag("--text", "Read a column as text, even where it looks like numbers."),
        click.option(
            "--missing-as-state",
            metavar="[COLUMN]",
            multiple=True,
            is_flag=False,
            flag_value="",
            callback=lambda ctx, parameter, names: tuple(map(tidy, names)),
            help='Take a gap in this column, or with no name in any, for "does not apply". '
            "Repeatable.",
        ),
        click.option(
            "--numbers",
            type=click.Choice(["binned", "smooth"]),
            help="Cut numbers and dates into a few bins, or model them smoothly. By default "
            "binned in a tree, a mixture of --components N and the classifiers, and else smooth.",
        ),
        count_option(
            "--bins",
            "n_bins",
            least=2,
            most=MAX_STATES,
            help="Bins in a numeric column. By default 5, or as many as the --target justifies.",
        ),
        seed_option(0, "The seed of every random choice; by default 0."),
        jobs_and_progress,
    )
    @wraps(command)
    def wrapper(**given: Any) -> None:
        if survey_weight := given.pop("survey_weight"):
            if given["weight"]:
                raise click.UsageError("Give either --weight or --survey-weight.")
            given |= {"weight": survey_weight, "is_survey": True}
        flags = [field.name for field in dataclasses.fields(Roles) if field.name in given]
        roles = Roles(**{name: given.pop(name) for name in flags})
        if roles.skip_unlabelled and not roles.target:
            raise click.UsageError("--skip-unlabelled needs a --target.")
        command(**given, roles=roles)

    return wrapper
