"""A model and its columns in words."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from .._tables.spelling import spell
from .opened import Opened
from .terminal import counted, say_table

_KINDS = {
    "ChowLiuStructure": "the edges of a Chow-Liu tree",
    "TANStructure": "the edges of a tree-augmented naive Bayes network",
    "NaiveBayesClassifier": "a naive Bayes classifier",
    "TANClassifier": "a tree-augmented naive Bayes (TAN) classifier",
    "SPODEClassifier": "a super-parent (SPODE) classifier",
    "AODEClassifier": "an averaged one-dependence (AODE) classifier",
    "MultinetClassifier": "a multinet classifier",
    "TreeMixtureClassifier": "a mixture classifier",
    "GaussianClassifier": "a Gaussian classifier",
}
_STATES_WIDTH = 56


def describe(opened: Opened) -> str:
    model, kind = opened.model, _KINDS.get(type(opened.model).__name__)
    if kind is None:
        count = len(model.weights_)
        shared = " with the same edges" * model._shared
        kind = f"a mixture of {count:,} trees{shared}" if count > 1 else "a Chow-Liu tree"
        return f"{kind} over {counted(len(model.state_names_), 'column')}"
    if hasattr(model, "n_components_"):
        count, each = len(model.network_weights_), model.n_components_
        kind += f" with {counted(count, 'tree')}"
        kind += f" ({count // each} runs of {each})" * (count > each)
    if hasattr(model, "covariance"):
        kind += f" with {model.covariance} covariance"
    return f"{kind}, for {spell(opened.target)}" if opened.target is not None else kind


def _some(states: Sequence[Any]) -> str:
    """As many states as fit on a line."""
    text = ", ".join(map(spell, states[:_STATES_WIDTH]))
    return text if len(text) <= _STATES_WIDTH else text[: _STATES_WIDTH - 3].rstrip(", ") + "..."


def _how_read(opened: Opened) -> dict[Hashable, tuple[str, str]]:
    model, how = opened.model, {}
    if hasattr(model, "_schema"):
        how = dict.fromkeys(model.ignored_columns_, ("left out: an identifier", ""))
        for name, column in zip(model._schema.names, model._schema.columns):
            if column.cuts is not None:
                cuts = f"cut at {_some(column.cuts)}" if column.cuts else "no cut is of use"
                how[name] = f"numbers in {counted(len(column.labels), 'bin')}", cuts
            elif column.labels:
                how[name] = counted(len(column.labels), "label"), _some(column.labels)
            else:
                how[name] = "empty", ""
    else:
        how = dict.fromkeys(model._names, ("numbers", ""))
    if opened.is_classifier:
        classes = model.classes_.tolist()
        how[opened.target] = f"target, {counted(len(classes), 'class')}", _some(classes)
    return how


def say_columns(
    opened: Opened,
    order: Iterable[Hashable] | None = None,
    missing: Mapping[Hashable, int] | None = None,
    unused: Mapping[Any, str] | None = None,
) -> None:
    """How each column was read. `missing` and `unused` are known only while fitting."""
    how = _how_read(opened) | {name: (why, "") for name, why in (unused or {}).items()}
    rows = [["column", "read as", "missing", "states"]]
    for name in order or how:
        gaps = f"{missing[name]:,}" if missing and name in missing else ""
        rows.append([spell(name), how[name][0], gaps, how[name][1]])
    say_table(*((rows, "<<><") if missing else ([row[:2] + row[3:] for row in rows], "<<<")))
