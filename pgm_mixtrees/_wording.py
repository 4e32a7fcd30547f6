"""Wording shared by errors and warnings."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from typing import Any


def listed(items: Iterable[Any], limit: int = 12) -> str:
    """The first few items, quoted."""
    items = list(items)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(repr, items[:limit])) + more


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pgm_mixtrees."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
