"""Writing a network for other tools, with every name and label accounted for."""

import itertools
import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .._arguments import checked
from .._fitted.record import Form, record_of
from .._wording import Advice, InputError, Option, Part, listed, warn
from .atomic import replacing
from .networks import writing
from .networks.building import latent_network, networks

_MAX_REPORTED = 20  # renamings in the warning; `export` returns them all
_KEYWORDS = "network|variable|probability|property|type|discrete|default|table"
# pgmpy's reader of BIF takes "table2" or "defaulted" for a keyword and a number.
_MISREAD = "(table|default)(?=[-eE0-9])"
_WORD = rf"(?!(?:{_KEYWORDS})$)[A-Za-z](?:-?[A-Za-z0-9_])*"
_IDENTIFIER = "[A-Za-z][A-Za-z0-9_]*"
_GENIE_LETTER = r"A-Za-z\x80-\U0010ffff"  # all that is not ASCII counts as one
_GENIE_IDENTIFIER = f"[{_GENIE_LETTER}][{_GENIE_LETTER}0-9_]*"
# What XML can hold, less the line breaks and outer spaces that its readers alter.
_TEXT = r"(?!\s)[^\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+(?<!\s)"
_SIGNS = {
    "<=|≤": "le",
    ">=|≥": "ge",
    "<": "lt",
    ">": "gt",
    r"\+": "plus",
    r"(?<!\w)-|-(?!\w)": "minus",
    "%": "pct",
}


class _Format(NamedTuple):
    write: Callable[..., None]
    name: str  # the patterns of what it holds unchanged
    label: str
    fold: Callable[[str], str] = str  # names that fold to the same text are confused
    genie: str = "(?s:.*)"  # what GeNIe, whose format it may be, takes for a name or a label


_FORMATS = {
    ".bif": _Format(writing.bif, f"(?!.*{_MISREAD}){_WORD}", f"{_WORD}|[0-9]+", str.lower),
    ".xmlbif": _Format(writing.xmlbif, _TEXT, _TEXT),
    ".bifxml": _Format(writing.xmlbif, _TEXT, _TEXT),
    ".xml": _Format(writing.xmlbif, _TEXT, _TEXT),
    ".xdsl": _Format(writing.xdsl, rf"(?!.*\s){_TEXT}", _TEXT, genie=_GENIE_IDENTIFIER),
}


def _identifier(text: str) -> str:
    """A spelling that every format holds, and that still tells "<5" from ">5"."""
    text = re.sub(r"^\(([-+.\w]+), ([-+.\w]+)[\])]$", r"from \1 to \2", text)  # a bin
    for sign, word in _SIGNS.items():
        text = re.sub(sign, f" {word} ", text)
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = re.sub(r"(?![\x00-\x7f])\w", lambda letter: f"u{ord(letter[0]):04x}", text)
    text = re.sub(_MISREAD, r"\1_", "_".join(re.findall("[A-Za-z0-9]+", text)))
    return text if re.fullmatch(_WORD, text) else f"x_{text}"


def _spell(items: list[Any], pattern: str, fold: Callable[[str], str] = str) -> list[str]:
    """Give the items distinct names that match `pattern`. Those that already match keep theirs."""
    holds = re.compile(pattern).fullmatch
    texts, taken = list(map(str, items)), set()
    for i in sorted(range(len(items)), key=lambda i: (not holds(texts[i]), texts[i] != items[i])):
        if not holds(texts[i]) or fold(texts[i]) in taken:
            stem = _identifier(texts[i])
            options = (f"{stem}_{n}" if n > 1 else stem for n in itertools.count(1))
            texts[i] = next(text for text in options if fold(text) not in taken)
        taken.add(fold(texts[i]))
    return texts


def _network(model: object, component: int | None) -> Any:
    fitted = record_of(model)
    if fitted and not fitted.has_tables:
        fitted = None  # `states_of` says what can be exported
    if fitted and fitted.form is Form.SHARED and component is None:
        names = ("z" + "_" * n for n in itertools.count())
        return latent_network(fitted, next(z for z in names if z not in fitted.schema.positions))
    last = len(fitted.predicting.network_components) - 1 if fitted else 0
    if component is None and last:
        raise InputError(
            f"The model has {last + 1} networks, and a file holds one. Choose a ",
            Option("component"),
            f" from 0 to {last}",
            Advice(", or use save() to keep the whole model.", "."),
        )
    k = 0 if component is None else checked("component", component)
    if k > last:
        raise ValueError(f"There is no component {k}: they are numbered from 0 to {last}.")
    return networks(fitted, slice(k, k + 1))[0] if fitted else model


def _report(changes: list[tuple[Any, Any, str]], refused: list[str], path: Path) -> None:
    """One warning of what is written differently, and of what GeNIe would refuse."""
    renamed, retyped = [], []
    for name, state, text in changes:
        if str(name if state is None else state) == text:
            retyped.append(name)
        else:
            what = f"column {name!r}" if state is None else f"{state!r} of {name!r}"
            renamed.append(f"{what} is {text!r}")
    notes: list[Part] = []
    if renamed:
        shown, rest = renamed[:_MAX_REPORTED], renamed[_MAX_REPORTED:]
        more = f"; and {len(rest):,} more" if rest else ""
        notes.append(f"Renamed in {path.name}: {'; '.join(shown)}{more}")
        notes += [Advice(", which export returns" * bool(more), ""), ". " if retyped else "."]
    if retyped:
        notes.append(
            f"{path.name} holds only text, so the names or labels of "
            f"{listed(dict.fromkeys(retyped))} will be read back as text."
        )
    if refused:
        notes += [
            " " * bool(notes),
            f"GeNIe's rules for identifiers do not allow {listed(dict.fromkeys(refused))}. To open "
            f"{path.name} there, export it with ",
            Option("plain_names", True),
            ".",
        ]
    if notes:
        warn(*notes)


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    component: int | None = None,
    plain_names: bool = False,
) -> pd.DataFrame:
    """Write one Bayesian network as BIF, XMLBIF or XDSL, for other tools.

    Every probability is written in full. A name or label that the format cannot hold is renamed,
    with a warning, and no two get the same name. If writing fails, a file at `path` stays whole.

    Parameters
    ----------
    model : fitted density, fitted discrete classifier or pgmpy DiscreteBayesianNetwork
        A mixture with a shared structure is written whole, with a node ``z`` for the component.
    path : str or path-like
        The suffix chooses the format: ``.bif``, ``.xmlbif`` (or ``.bifxml`` or ``.xml``), or
        ``.xdsl``.
    component : int, optional
        For a model of several networks, the position of one in its ``trees_`` or ``networks_``.
    plain_names : bool, default=False
        Rename all that is not an ASCII letter followed by letters, digits and underscores, for
        tools that are stricter than pgmpy, such as GeNIe.

    Returns
    -------
    DataFrame
        A row for each name or label that is not read back as it was: its ``variable``, its
        ``state`` (None for the variable's own name), and the text ``written``.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgm_mixtrees import ChowLiuTree
    >>> table = pd.DataFrame({"a": list("xxxy"), "b": list("uuvv")})
    >>> export(ChowLiuTree().fit(table), "tree.bif").empty
    True
    """
    path = Path(path)
    form = _FORMATS.get(path.suffix.lower())
    if form is None:
        raise ValueError(f"Cannot tell the format of {path}. End its name in {listed(_FORMATS)}.")
    network = _network(model, component)
    states = writing.states_of(network)
    plain = f"(?={_IDENTIFIER}$)" if plain_names else ""
    names = dict(zip(states, _spell(list(states), f"{plain}(?:{form.name})", form.fold)))
    labels = {names[v]: _spell(named, f"{plain}(?:{form.label})") for v, named in states.items()}

    changes: list[tuple[Any, Any, str]] = []
    for v, name in names.items():
        changes += [(v, None, name)] if v != name else []
        changes += [(v, old, new) for old, new in zip(states[v], labels[name]) if old != new]
    written = itertools.chain(names.values(), *labels.values())
    refused = [text for text in written if not re.fullmatch(form.genie, text)]
    _report(changes, refused, path)  # first, so that a warning made an error leaves no file
    with replacing(path) as scratch:
        form.write(network, names, labels, scratch)
    return pd.DataFrame(changes, columns=["variable", "state", "written"], dtype=object)
