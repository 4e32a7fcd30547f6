"""The flags that name rules, and the list of a model's rules."""

from functools import wraps
from typing import Any

import click

from .._fitted.record import Fitted
from .._wording import counted
from .files import Command, options
from .terminal import say, say_table


def takes_rules(command: Command) -> Command:
    """Add --rule and --no-rules, and pass them as `rules`: None if neither is given."""

    @options(
        click.option(
            "--rule",
            metavar="TEXT",
            multiple=True,
            help="A rule for drawn and filled rows to keep, such as 'end >= start', in place of "
            "those that would be found. Repeatable.",
        ),
        click.option("--no-rules", is_flag=True, help="Seek no rules."),
    )
    @wraps(command)
    def wrapper(rule: tuple[str, ...], no_rules: bool, **given: Any) -> None:
        if rule and no_rules:
            raise click.UsageError("Give either --rule or --no-rules.")
        command(**given, rules=list(rule) if rule or no_rules else None)

    return wrapper


def say_rules(fitted: Fitted, most: int | None = None) -> None:
    """Print the first rules of a model that has any, with their rows and exceptions."""
    entries = fitted.rules.entries if fitted.rules else ()
    say(f"Drawn and filled rows keep {counted(len(entries), 'rule')}:")
    rows = [[f"  {n:,}", f"{broken:,}", rule.text] for rule, n, broken in entries[:most]]
    say_table([["rows", "exceptions", ""], *rows], ">><")
    if len(rows) < len(entries):
        say(f"`mixtrees show` lists the other {len(entries) - len(rows)}.")
