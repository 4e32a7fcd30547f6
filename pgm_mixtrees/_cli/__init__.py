"""The `mixtrees` command. Every mistake ends in one line on standard error."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from .terminal import note, with_flags

# In the order of use. A module is imported only when its command runs, so --help imports none.
_COMMANDS = {
    "demo": "See it work on handwritten digits, with no data of your own.",
    "fit": "Learn a model from a table.",
    "show": "Print a model's columns, trees and tables.",
    "draw": "Draw a model as PNG, SVG or PDF.",
    "report": "Write a web page that explains a model.",
    "query": "Ask for exact probabilities, given what is known.",
    "predict": "Add each row's predicted class, number or component.",
    "score": "Add each row's log-probability, to find unusual rows.",
    "impute": "Fill in a table's missing cells.",
    "sample": "Draw new rows from a model.",
    "synthesize": "Write a synthetic copy of a table, and audit it.",
    "compare": "Cross-validate the classifiers on a table.",
    "export": "Write a network for other tools: BIF, XMLBIF or XDSL.",
}
_INTERRUPTED = 130  # the exit status that shells give to Ctrl-C


def _explained(error: Exception) -> str:
    if isinstance(error, click.UsageError) and error.ctx:
        return f"{error.format_message()} See '{error.ctx.command_path} --help'."
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns; `fit` streams a folder of files."
    if isinstance(error, ValueError | OSError):
        return with_flags(error)
    return (
        f"Unexpected {type(error).__name__}: {error}. This is a fault in mixtrees; "
        "set MIXTREES_TRACEBACK=1 for the details."
    )


def _drop_unwritten_output() -> None:
    """Discard output that cannot be written, or Python would try again on exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _no_collection() -> Iterator[None]:
    """Pause the garbage collector, which slows a short command, during imports and on exit."""
    was_enabled = gc.isenabled()
    gc.disable()
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        with _no_collection():
            return getattr(import_module(f".commands.{cmd_name}", __name__), cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        shown: set[str] = set()

        def show(message: Warning | str, *_: Any) -> None:
            if str(message) not in shown:
                shown.add(str(message))
                note(f"Warning: {with_flags(message)}")

        with warnings.catch_warnings():
            # Other categories are for programmers.
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = show  # type: ignore[assignment]
            try:
                return super().invoke(ctx)
            except EOFError as error:  # click would take it for Ctrl-D at a prompt
                raise OSError(f"A file ends too soon: {error}.") from error

    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, click would turn --na "*" into file names. `fit` expands its own patterns.
        options |= {"standalone_mode": False, "windows_expand_args": False}
        try:
            sys.exit(super().main(*args, **options))
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(error.exit_code)
        except click.Abort:
            note("Interrupted.")
            sys.exit(_INTERRUPTED)
        except Exception as error:
            if os.environ.get("MIXTREES_TRACEBACK"):
                raise
            _drop_unwritten_output()
            note("Error: " + " ".join(line.strip() for line in _explained(error).split("\n")))
            sys.exit(getattr(error, "exit_code", 1))


@click.group(
    "mixtrees",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pgm_mixtrees")
def main() -> None:
    """Learn a readable probability model of a table, draw it, and ask it questions.

    \b
    mixtrees fit survey.csv -o survey.model
    mixtrees report survey.model -o survey.html
    mixtrees query survey.model income --given age=40
    """
