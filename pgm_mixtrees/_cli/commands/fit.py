"""`mixtrees fit`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

from ..._data.inputs import is_dask
from ..._io.tables.cells import Typed
from ..._io.tables.profiles import worth_profiling
from ..._io.tables.reading import TABLES
from ..._limits import MAX_STATES
from ..._wording import counted
from ..files import PATH, check_output, count_option, find_tables, is_model
from ..findings import check_of, say_check, say_held_out_score, say_importances, say_links
from ..group_tables import analyse_columns_beside, say_groups
from ..models import CLASSIFIERS, DENSITIES, REGRESSOR, takes
from ..opened import Opened
from ..request import Request
from ..rules import say_rules, takes_rules
from ..summary import describe, say_columns_read, say_weights
from ..table_flags import Reading, reads_tables
from ..terminal import note, say
from ..training import Roles, TrainingTable, column_flag, learns

CONNECT_SECONDS = 10
SHOWN_RULES = 12
# Cells up to which a search gets a folder in memory. It makes thousands of passes, and Dask takes
# a while over each, however few the rows.
_SMALL_TABLE = 2**22
_MOST_COMPONENTS, _MOST_RUNS = 10_000, 1000


@contextmanager
def _streamed(
    files: dict[Path, Path], reading: Reading, roles: Roles, scheduler: str | None, jobs: int | None
) -> Iterator[TrainingTable]:
    try:
        import dask
        from distributed import Client

        from ..._io.tables.folders import open_folder
    except ImportError:
        raise click.ClickException(
            'Folders, patterns and --scheduler need Dask: pip install "pgm_mixtrees[dask]".'
        ) from None
    for path in filter(is_model, files):
        raise click.UsageError(f"{path} is a model, but DATA must be tables.")
    with ExitStack() as stack:
        if not scheduler:
            stack.enter_context(dask.config.set(num_workers=jobs))
        else:
            try:
                client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
            except (OSError, ValueError) as error:
                raise OSError(f"No Dask scheduler answers at --scheduler {scheduler}.") from error
            if not client.nthreads():
                note(f"Waiting for a worker to join {scheduler}.")
        note(f"Reading {counted(len(files), 'file')} through Dask.")
        opening = open_folder(
            files,
            reading.layout,
            roles.conventions(reading),
            text=roles.text,
            drop=roles.drop,
            check=roles.check,
            prepare=roles.usable_rows,
            cluster=bool(scheduler),
        )
        folder = stack.enter_context(opening)
        profiles = folder.profiles(worth_profiling(folder.findings))
        roles.point_out(Typed(folder.first.frame, folder.findings), profiles)
        names = list(folder.first.frame)
        yield TrainingTable(folder.frame, folder.n_rows, names, folder.findings, profiles)


def _count(ctx: click.Context, parameter: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text == "auto":
        return text
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_COMPONENTS:
        raise click.BadParameter(
            f"{text!r} is neither a number from 1 to {_MOST_COMPONENTS:,} nor auto."
        )
    return int(text)


def _penalty(ctx: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    if text is None or text.lower() in ("aic", "bic"):
        return text and text.lower()
    nats = click.FLOAT(text, parameter, ctx)
    if not nats >= 0:
        raise click.BadParameter(f"{text!r} is not aic, bic or a number of at least 0.")
    return nats


def _check_model_file(path: Path, inputs: list[Path], flag: str) -> None:
    check_output(path, inputs, flag)
    if path.name.lower().endswith(TABLES) or str(path) == "-":
        raise click.UsageError(f"{flag} {path} will hold a model. Name it like survey.model.")


def _rows_for(model: object, table: TrainingTable) -> Any:
    is_small = table.n_rows * len(table.names) <= _SMALL_TABLE
    if is_dask(table.frame) and is_small and takes(type(model), "effort"):
        return table.frame.compute().reset_index(drop=True)
    return table.frame


def _say_fitted(opened: Opened, table: TrainingTable, request: Request, source: str) -> None:
    roles = request.roles
    size = f"{counted(table.n_rows, 'row')} and {counted(len(table.names), 'column')}"
    say(f"Read {size} of {source}.")
    if roles.target and (unlabelled := table.n_rows - table.findings.n_values(roles.target)):
        say(f"Left out {counted(unlabelled, 'row')} with no {roles.target}.")
    say_weights(opened, roles)
    say()
    say_columns_read(opened, table, roles)
    say()
    if opened.fitted.counts_groups:
        say_groups(opened.fitted)
    elif opened.fitted.predicts:
        say_importances(opened.fitted)
    elif opened.fitted.trials:
        say_links(opened.fitted)
        say_held_out_score(opened.fitted)
    if opened.fitted.rules:
        say_rules(opened.fitted, SHOWN_RULES)
        say()
    if check := check_of(opened.fitted, table, roles):
        say_check(opened.fitted, check)
    say(f"Saved {opened.path}: {describe(opened)}.")


@click.command()
@click.argument("data", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The model file to write.")
@click.option(
    "--model",
    "name",
    type=click.Choice(list(dict.fromkeys([*DENSITIES, *CLASSIFIERS, REGRESSOR]))),
    metavar="KIND",
    help=f"{', '.join(DENSITIES)}; with --target: {', '.join(CLASSIFIERS)}, {REGRESSOR}.",
)
@click.option(
    "--components",
    "n_components",
    metavar="N|auto",
    callback=_count,
    help="Trees in one mixture, groups, or trees for each class in a multinet. auto chooses.",
)
@count_option(
    "--runs",
    "n_ensemble",
    most=_MOST_RUNS,
    help="Runs of EM in the ensemble, each of --components trees.",
)
@count_option(
    "--hidden-states",
    "n_states",
    most=MAX_STATES,
    help="For --model hidden-tree: the states of each hidden variable; by default up to 32.",
)
@click.option("--root", "root_node", metavar="COLUMN", help="The column at the top of each tree.")
@click.option(
    "--edge-penalty",
    metavar="aic|bic|NATS",
    callback=_penalty,
    help="Leave out edges that gain less than this, which gives a forest. inf leaves out all.",
)
@click.option(
    "--covariance",
    type=click.Choice(["full", "shared", "diagonal", "tree"]),
    help="For --model gaussian; by default full.",
)
@click.option(
    "--objective",
    type=click.Choice(["joint", "conditional"]),
    help="conditional trains a classifier's tables for prediction alone. By default joint.",
)
@count_option("--max-iter", help="The most EM iterations.")
@takes_rules
@column_flag("--covariate", "For groups: a column that may say who joins which.", name="covariates")
@column_flag("--outcome", "For groups: a column to compare among them.", name="outcomes")
@learns
@click.option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster.")
@click.option("--checkpoint", type=PATH, help="Save each iteration here, and resume from it.")
@reads_tables
def fit(
    data: tuple[Path, ...],
    output: Path,
    name: str | None,
    scheduler: str | None,
    seed: int,
    jobs: int | None,
    progress: bool,
    roles: Roles,
    reading: Reading,
    **settings: Any,
) -> None:
    """Learn a model from DATA: a CSV, Excel, Parquet, SPSS, Stata, SAS or ARFF file.

    The model is an ensemble of mixtures of trees, which tunes itself. With --target it is a
    tree-augmented naive Bayes classifier (tan), or a regressor if the target has more than 20
    different numbers.

    A folder, a pattern or several files are streamed through Dask, and may exceed memory.
    """
    from ..._estimators.loading import save_with_reading  # not for --help

    request = Request.of(name, roles, settings, seed, jobs, progress)
    request.estimator()  # a wrong flag is refused before any reading
    roles = request.roles
    one_file = len(data) == 1 and data[0].exists() and not data[0].is_dir()
    files = {data[0]: Path(data[0].name)} if one_file else find_tables(data)
    _check_model_file(output, [*files], "--output")
    if settings["checkpoint"]:
        _check_model_file(settings["checkpoint"], [*files, output], "--checkpoint")
        if settings["checkpoint"].exists():
            note(f"Going on from the checkpoint {settings['checkpoint']}.")

    with ExitStack() as stack:
        if one_file and not scheduler:
            table = roles.table(data[0], reading, request.counts_pairs)
        elif name == "gaussian":
            raise click.UsageError("--model gaussian takes one file, and no --scheduler.")
        else:
            table = stack.enter_context(_streamed(files, reading, roles, scheduler, jobs))
        request = request.suited_to(table)
        model = request.estimator()
        model.fit(*roles.split(table.frame if scheduler else _rows_for(model, table)))
        save_with_reading(model, reading.remembered(table.findings).state(), output)
        if roles.beside:  # after saving, so that a covariate that is refused costs no fit
            analyse_columns_beside(model, table.frame, roles)
            model.save(output)
        source = next(iter(files)) if len(files) == 1 else counted(len(files), "file")
        _say_fitted(Opened.of_model(output, model), table, request, str(source))
