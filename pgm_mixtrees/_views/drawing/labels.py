"""Users' names as text that is safe to draw, and the room that it takes."""

import re
from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.textpath import text_to_path

FONT_SIZE, LINE = 9.0, 11.0  # points
LONGEST_WORD = 32  # characters that stay on one line rather than break in the middle
HINTING = 1.04  # makes text a little wider than its outline
# matplotlib's own font has no Chinese, Japanese or Korean; these are the systems' usual ones.
_CJK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "Arial Unicode MS",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
)


def text_of(name: object, limit: int = 72) -> str:
    """One printable line. A long one loses its middle, since names often differ at their end."""
    text = str(name)
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[-((limit - 1) // 2) :]}"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def wrapped(name: object) -> str:
    """Up to three lines of about equal length, broken between words where there are any."""
    text = text_of(name)
    count = 1 if len(text) <= 20 else 2 if len(text) <= 44 else 3
    breaks = [found.end() for found in re.finditer(r"[ _/-]+(?=.)|[a-z](?=[A-Z])", text)]
    cuts = [0]
    for i in range(1, count):
        even = len(text) * i // count
        near = [cut for cut in breaks if abs(cut - even) <= 12 and cut > cuts[-1]]
        if near or len(text) - cuts[-1] > LONGEST_WORD:
            cuts.append(min(near, key=lambda cut: abs(cut - even), default=max(even, cuts[-1] + 1)))
    return "\n".join(text[a:b].rstrip() for a, b in zip(cuts, [*cuts[1:], len(text)]))


def _missing(text: str) -> set[str]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    return {c for c in set(text) - {"\n"} if not font.get_char_index(ord(c))}


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """The properties under which matplotlib shows these texts as they are."""
    families = list(matplotlib.rcParams["font.family"])
    if _missing("".join(texts)):
        installed = font_manager.get_font_names()
        families += [name for name in ("DejaVu Sans", *_CJK_FONTS) if name in installed]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def width_of(text: str, size: float = FONT_SIZE) -> float:
    """In points. A character from another font counts as a wide one."""
    missing, font = _missing(text), font_manager.FontProperties(size=size)

    def width(line: str) -> float:
        known = "".join(c for c in line if c not in missing)
        drawn = text_to_path.get_text_width_height_descent(known, font, False)[0] if known else 0
        return drawn + 1.15 * size * (len(line) - len(known))

    return max(map(width, text.split("\n")))


def box_of(label: str) -> np.ndarray:
    """The width and height of a node."""
    return np.array([max(HINTING * width_of(label) + 10, 20), LINE * (label.count("\n") + 1) + 6])
