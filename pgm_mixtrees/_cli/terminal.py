"""Text for a person to read: results on standard output, and all else on standard error."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence

import click

# Control characters, and those that reverse the direction of text.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

# What the library's messages say, and what gets a user of the command line out.
_FLAGS = {
    r"Pass categorical='all'": "Name them with --categorical",
    r"name (it|them) in categorical=": r"name \1 with --categorical",
    r"categorical=\[(.*?)\]": r"--categorical \1",
    r"categorical(=| (?=names))": "--categorical ",
    r"Raise max_iter or tol, or pass X_val to stop early": "Raise --max-iter",
    r"Raise max_iter or regularization": "Raise --max-iter",
    r", or raise (alpha|equivalent_sample_size)": "",
    r"Raise regularization": "Try --covariance diagonal",
    r"Drop (nearly empty )?columns": r"Leave out \1columns with --drop",
    r"drop (it|the column)": r"leave \1 out with --drop",
    r", merge rare labels, or fit complete 0/1 data[^.]*\.sparse[^.]*": ", or merge rare labels",
    r"use marginals\(\) for each one separately": "name none, to get each one separately",
    r"approximate=True": "--approximate",
    r"bin y first, for example with pandas.qcut": "group its values, or fit without --target",
    r"Unknown label type: y": "The --target column",
    r"written by save\(\) or by": "written by",
    r"draw\(model, kind=.(\w+).\)": r"--kind \1",
    r"kind=.(\w+).": r"--kind \1",
    r"root_node=?": "--root ",
    r"random_state=?": "--seed ",
    r"n_bins=?": "--bins ",
    r"Use n_init to keep the best run instead": "Leave out one of them",
    r"n_ensemble=?": "--runs ",
    r"n_jobs=?": "--jobs ",
    r"n_components=?": "--components ",
    r"sample_weight=?": "--weight ",
    r"Choose a component from": "Choose a --component from",
    r", or use save\(\) to keep the whole model": "",
    r", which export returns": "",
    r"shared_structure(=True)?": "--model shared-mixture",
    r"(edge|max|image|shared)_(penalty|iter|components|nodes|shape|layout)=?": r"--\1-\2 ",
    r"features (?=must be one or two|applies only)": "--feature ",
    r"but kind is": "but --kind is",
    r"This [A-Z]\w+ (?=keeps no)": "This model ",
    r"a TreeMixture or TreeMixtureCV that was fitted to data": "a mixture with no --target",
    r"a TreeMixtureCV or a TreeMixtureClassifier": "a mixture whose size `fit` chose",
    r"a GaussianClassifier, not a \w+": "only --model gaussian",
    r"Draw that of a ChowLiuStructure of the data instead": "Use --kind trees",
    r"(use|such as) TANClassifier": r"\1 --model tan",
    r"use NaiveBayesClassifier": "use --model naive-bayes",
}
_PHRASES = [(re.compile(phrase), flag) for phrase, flag in _FLAGS.items()]
# Quoted text is the user's own, and is passed over.
_SPOKEN = re.compile(r"(?<![\w/.-])(?:'[^']*'|\"[^\"]*\")|(?<![/.-])\b(?:" + "|".join(_FLAGS) + ")")


def with_flags(message: str) -> str:
    """A message of the library, with its Python arguments put as flags."""

    def flag(found: re.Match[str]) -> str:
        for phrase, replacement in _PHRASES:
            if own := phrase.match(message, found.start()):
                return own.expand(replacement)
        return found[0]

    return re.sub(r"(--[a-z-]+) (?=[ .,])", r"\1", _SPOKEN.sub(flag, message))


def safe(text: str) -> str:
    """Text that a terminal can show, and does not obey."""
    encoding = sys.stdout.encoding or "utf-8"
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(line: str = "") -> None:
    click.echo(safe(line))


def note(line: str) -> None:
    click.echo(safe(line), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def say_table(rows: Iterable[Sequence[str]], align: str) -> None:
    """Rows in columns, each aligned as its mark in `align` says: < or >."""
    cells = [[safe(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells)]
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths)]
        padded = [c + gap if side == "<" else gap + c for c, gap, side in zip(row, gaps, align)]
        say("  ".join(padded).rstrip())
