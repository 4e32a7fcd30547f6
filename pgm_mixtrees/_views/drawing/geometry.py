"""Curves, and blocks set side by side. In points, y downwards."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

_STEPS = np.linspace(0, 1, 25)[:, None]


def bezier(*points: Iterable[float]) -> np.ndarray:
    n, t = len(points) - 1, _STEPS
    terms = (
        math.comb(n, i) * t**i * (1 - t) ** (n - i) * np.array(p) for i, p in enumerate(points)
    )
    return np.sum(list(terms), axis=0)


def elbows(*corners: tuple[float, float]) -> np.ndarray:
    """A path through right angles, each rounded off."""
    points = np.array(corners)
    parts = [points[:1]]
    for before, corner, after in zip(points, points[1:], points[2:]):
        ends = [end - corner for end in (before, after)]
        a, b = (corner + end * min(0.5, 6 / max(np.hypot(*end), 1e-9)) for end in ends)
        parts.append(bezier(a, corner, b)[::4])
    return np.vstack([*parts, points[-1:]])


@dataclass(eq=False)
class NodeLayout:
    size: np.ndarray = field(default_factory=lambda: np.zeros(2))
    centres: dict[int, np.ndarray] = field(default_factory=dict)
    routes: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)  # parent to child

    def add(self, other: NodeLayout, x: float, y: float) -> None:
        self.centres.update({v: centre + (x, y) for v, centre in other.centres.items()})
        self.routes.update({edge: route + (x, y) for edge, route in other.routes.items()})
        self.size = np.maximum(self.size, other.size + (x, y))


def shelves(sizes: np.ndarray, width: float, space: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners of blocks set in centred rows no wider than `width`, and the size of it all."""
    rows: list[list[int]] = [[]]
    used = 0.0
    for i, block_width in enumerate(sizes[:, 0]):
        if rows[-1] and used + block_width > width:
            rows.append([])
            used = 0.0
        rows[-1].append(i)
        used += block_width + space
    widths = [sizes[row, 0].sum() + space * (len(row) - 1) for row in rows]
    corners, y = np.zeros_like(sizes), 0.0
    for row, row_width in zip(rows, widths):
        steps = sizes[row, 0] + space
        corners[row, 0] = (max(widths) - row_width) / 2 + steps.cumsum() - steps
        corners[row, 1] = y
        y += sizes[row, 1].max() + space
    return corners, np.array([max(widths), y - space])
