"""Numbers of versions or sections, such as 1.1 and 1.10, which only look like fractions."""

import re
from collections import Counter

from .distinct import Distinct

_DOTTED = re.compile(r"\d+\.\d+")
_MOST_VERSIONS = 2000  # a column with more different cells is a measurement


def dotted_cells(column: Distinct) -> Counter[str]:
    """The rows that hold each cell with digits on both sides of a point."""
    found: Counter[str] = Counter()
    if len(column.cells) > _MOST_VERSIONS:
        return found
    for cell, count in zip(column.cells, column.counts().tolist()):
        if isinstance(cell, str) and _DOTTED.fullmatch(text := cell.strip()):
            found[text] += count
    return found


def version_pair(dotted: Counter[str], n_numbers: int) -> tuple[str, str] | None:
    """Two cells that suggest versions: 1.1 and 1.10 among mostly one decimal, or 1.9 and 1.10."""
    padded = [text for text in dotted if text[-1] == "0" and text[-2] not in ".0"]
    if not padded:
        return None
    has_one_decimal = 2 * sum(n for text, n in dotted.items() if text[-2] == ".") > n_numbers
    has_hundredths = any(re.search(r"\.0\d|\.90$", text) for text in dotted)
    for text in padded:
        if has_one_decimal and text[:-1] in dotted:
            return text[:-1], text
        if not has_hundredths and text.endswith(".10") and (ninth := f"{text[:-2]}9") in dotted:
            return ninth, text
    return None
