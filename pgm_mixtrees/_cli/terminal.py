"""Text for a person to read: results on standard output, and all else on standard error."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence

import click

from .._wording import Advice, Option, Part, parts_of

# Control characters, and those that reverse the direction of text.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

# The flags that are not simply their keyword with dashes.
_FLAGS = {
    "features": "--feature",
    "n_bins": "--bins",
    "n_components": "--components",
    "n_ensemble": "--runs",
    "n_jobs": "--jobs",
    "n_resamples": "--resamples",
    "n_states": "--hidden-states",
    "component_names": "--component-name",
    "random_state": "--seed",
    "root_node": "--root",
    "rules": "--rule",
    "sample_weight": "--weight",
}


def flag_of(option: Option) -> str:
    """An option as it is typed. A list of values repeats the flag."""
    flag = _FLAGS.get(option.keyword, "--" + option.keyword.replace("_", "-"))
    if option.value is ... or option.value is True:
        return flag
    if option == ("rules", None):
        return "--no-rules"
    if option.keyword == "kind":  # one of our words; the user's own text is quoted
        return f"{flag} {option.value}"
    values = option.value if isinstance(option.value, list) else [option.value]
    return " ".join(f"{flag} {value!r}" for value in values)


def with_flags(message: Exception | str) -> str:
    """An error or warning in the terms of the command line."""

    def spelled(part: Part) -> str:
        if isinstance(part, Option):
            return flag_of(part)
        return part.command if isinstance(part, Advice) else part

    return "".join(map(spelled, parts_of(message)))


def safe(text: str) -> str:
    """Text that a terminal can show, and does not obey."""
    encoding = sys.stdout.encoding or "utf-8"
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(line: str = "") -> None:
    click.echo(safe(line))


def note(line: str) -> None:
    click.echo(safe(line), err=True)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def say_table(rows: Iterable[Sequence[str]], align: str) -> None:
    """Rows in columns, each aligned as its mark in `align` says: < or >."""
    cells = [[safe(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths)]
        padded = [c + gap if side == "<" else gap + c for c, gap, side in zip(row, gaps, align)]
        lines.append("  ".join(padded).rstrip())
    click.echo("\n".join(lines))
