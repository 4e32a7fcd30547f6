"""The groups of a mixture: how many the rows call for, and what each is like."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.text import Text

from ..._fitted.record import record_of
from ..._model.forests import starts_of
from ..._model.marginals import hub_information, state_marginals
from ..._wording import Advice, InputError, Option, counted
from ..words import ShownVariable
from .annotations import names_of_components
from .canvas import (
    BLUE,
    GREY,
    INK,
    KEY_SIZE,
    PALETTE,
    RING,
    Zoom,
    figure_of,
    finish,
    one_axes,
    panels,
)
from .diagram import largest
from .labels import FONT_SIZE, HINTING, literal, text_of, width_of

MAX_VARIABLES, MAX_LABELS = 25, 7
# In points.
BAR, BAR_HEIGHT, LINE, BETWEEN, HEAD, SWATCH = 96.0, 14.0, 18.0, 9.0, 28.0, 7.0
SMALL = 7.0  # text in a bar or a key
_OTHERS = "#cfd4da"
_LUMINANCE, _DARK = (0.3, 0.59, 0.11), 0.5  # text is white on a colour darker than that


def draw_selection(selection: pd.DataFrame, chosen: int, ax: object) -> Figure:
    ax = one_axes(ax)
    ax.plot(selection["bic"], "o-", color=BLUE, markersize=4, label="BIC")
    ax.plot(
        selection["icl"],
        "s--",
        color=GREY,
        markersize=3,
        linewidth=1,
        label="ICL: also charges for overlap",
    )
    ax.plot(chosen, selection.loc[chosen, "bic"], "o", label="chosen", **RING)
    ax.set_xticks(selection.index[:: 1 + len(selection) // 20])
    ax.margins(0.07, 0.1)
    ax.legend(frameon=False, fontsize=KEY_SIZE)
    return finish(
        ax, f"BIC chooses {counted(chosen, 'group')}", "groups", "criterion (lower is better)"
    )


class _Profile(NamedTuple):
    """The distribution of one variable in each group, and last in all rows."""

    name: str
    labels: list[str]
    colours: list[Any]
    shares: np.ndarray  # (groups + 1, labels)

    @classmethod
    def of(cls, variable: ShownVariable, by_state: np.ndarray) -> "_Profile":
        shares, column = variable.summed(by_state), variable.column
        labels, name = [text_of(label, 24) for label in variable.labels], text_of(variable.name, 36)
        is_ordered = column.measure is not None or column.dtype == "ordered"
        if is_ordered or len(labels) <= 2:
            shades = colormaps["Blues"](np.linspace(0.15, 0.85, len(labels)))
            return cls(name, labels, list(shades), shares)
        if len(labels) <= MAX_LABELS:
            return cls(name, labels, list(PALETTE[: len(labels)]), shares)
        shown = np.sort(largest(shares.max(axis=0), MAX_LABELS - 1))
        rest = np.delete(shares, shown, axis=1).sum(axis=1)
        labels = [*(labels[i] for i in shown), f"{len(labels) - len(shown):,} others"]
        return cls(
            name,
            labels,
            [*PALETTE[: len(shown)], _OTHERS],
            np.column_stack([shares[:, shown], rest]),
        )

    @property
    def key(self) -> list[tuple[str, Any]]:
        """The entries of the legend. A long scale shows only its two ends."""
        entries = list(zip(self.labels, self.colours))
        if len(entries) <= MAX_LABELS:
            return entries
        return [entries[0], ("…", self.colours[len(entries) // 2]), entries[-1]]


def _key_widths(profile: _Profile) -> list[float]:
    return [SWATCH + 9 + HINTING * width_of(label, SMALL) for label, _ in profile.key]


def _paint(ax: Axes, profiles: list[_Profile], headings: list[str], left: float) -> None:
    texts: list[Text] = []
    boxes: list[Rectangle] = []

    def write(x: float, y: float, text: str, size: float, ha: str, colour: str = INK) -> None:
        style = {"fontsize": size, "color": colour, "va": "center", "ha": ha, **literal([text])}
        texts.append(ax.text(x, y, text, in_layout=False, **style))

    lefts = left + (BAR + BETWEEN) * np.arange(len(headings) + 1)
    for x, heading in zip(lefts, headings):
        write(x + BAR / 2, HEAD / 2 - 2, heading, FONT_SIZE, "center")
    for line, profile in enumerate(profiles):
        top = HEAD + LINE * line
        middle = top + BAR_HEIGHT / 2
        write(left - BETWEEN, middle, profile.name, FONT_SIZE, "right")
        for x, shares in zip(lefts, profile.shares):
            for share, colour in zip(shares, profile.colours):
                boxes.append(Rectangle((x, top), BAR * share, BAR_HEIGHT, facecolor=colour))
                if BAR * share > 3 * SMALL:
                    ink = "white" if np.dot(to_rgb(colour), _LUMINANCE) < _DARK else INK
                    write(x + BAR * share / 2, middle, f"{share:.0%}", SMALL, "center", ink)
                x += BAR * share
        x = lefts[-1]
        for (label, colour), width in zip(profile.key, _key_widths(profile)):
            boxes.append(Rectangle((x, middle - SWATCH / 2), SWATCH, SWATCH, facecolor=colour))
            write(x + SWATCH + 2, middle, label, SMALL, "left")
            x += width
    colours = [box.get_facecolor() for box in boxes]
    ax.add_collection(PatchCollection(boxes, facecolors=colours, linewidths=0), autolim=False)
    ax.add_artist(Zoom(texts, []))


def draw_profiles(model: object, ax: object, max_components: int, component_names: Any) -> Figure:
    fitted = record_of(model)
    if fitted is None or not fitted.has_components or len(fitted.mixture) < 2:
        raise InputError(
            Advice(f"This {type(model).__name__}", "This model"),
            " has no groups to compare. ",
            Option("kind", "profiles"),
            " takes a mixture of at least two trees.",
        )
    mixture, schema = fitted.mixture, fitted.variables
    names = names_of_components(fitted, component_names, "Group")
    groups, shares = np.sort(largest(mixture.weights, max_components)), state_marginals(mixture)
    by_column = np.split(
        np.vstack([shares[groups], mixture.weights @ shares]), starts_of(schema.arities)[1:], axis=1
    )
    shown = np.sort(largest(hub_information(mixture), MAX_VARIABLES))
    profiles = [
        _Profile.of(ShownVariable.of(schema.names[j], schema.columns[j]), by_column[j])
        for j in shown
    ]
    headings = [f"{text_of(names[k], 18)}\n{mixture.weights[k]:.0%}" for k in groups] + [
        "All rows\n"
    ]

    notes = []
    if len(groups) < len(mixture):
        notes.append(f"The {len(groups)} largest of {len(mixture):,} groups.")
    if len(shown) < len(schema.names):
        notes.append(f"The {len(shown)} of {len(schema.names):,} columns that differ most.")
    left = HINTING * max(width_of(profile.name) for profile in profiles) + BETWEEN
    width = left + (BAR + BETWEEN) * len(headings) + max(sum(_key_widths(p)) for p in profiles)
    (panel,) = panels(ax, np.array([[width, HEAD + LINE * len(profiles)]]), [""], [], notes)
    _paint(panel, profiles, headings, left)
    return figure_of(panel)
