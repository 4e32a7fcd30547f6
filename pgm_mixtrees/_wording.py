"""Errors and warnings that Python and the command line each put in their own terms.

A message is a sequence of parts: plain text, and the options that it names. Python spells an
option as a keyword, and `_cli.terminal` as a flag.
"""

import sys
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple


class Option(NamedTuple):
    """An argument that a message names, and perhaps a value for it."""

    keyword: str
    value: Any = ...

    def __str__(self) -> str:
        return self.keyword if self.value is ... else f"{self.keyword}={self.value!r}"


class Advice(NamedTuple):
    """A remedy in two wordings: one for Python, and one for the command line."""

    python: str
    command: str

    def __str__(self) -> str:
        return self.python


Part = str | Option | Advice


class Worded(Exception):
    """An error or warning that keeps the parts of its message."""

    def __init__(self, *parts: Part) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts


class InputError(Worded, ValueError):
    """A mistake in the user's data or arguments."""


class InputWarning(Worded, UserWarning):
    """Something in the user's data or arguments that may not be what was meant."""


def parts_of(message: Exception | str) -> tuple[Part, ...]:
    return message.parts if isinstance(message, Worded) else (str(message),)


def listed(items: Iterable[Any], limit: int = 12) -> str:
    """The first few items, quoted."""
    items = list(items)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(repr, items[:limit])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def warn(*parts: Part, category: type[Warning] = InputWarning) -> None:
    """Warn, pointing at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pgm_mixtrees."):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(*parts), stacklevel=level)


DROP_IT = Advice("drop it", "leave it out with --drop")
DROP_COLUMNS = Advice("Drop columns", "Leave out columns with --drop")
