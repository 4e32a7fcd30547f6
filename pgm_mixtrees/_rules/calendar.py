"""Calendar: dates fall only on some days or hours, each with its observed frequency."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from .parts import PARTS, WEEKDAYS, DatePart
from .rule import Rule, Verdict
from .variables import Sheet, Variable

DRAWS = 20_000  # from which the model's own distribution of a date part is estimated


def tally(part: DatePart, seconds: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    places = (part.of(seconds) - part.values.start).astype(np.int64)
    return np.bincount(places, weights, len(part.values))


def model_distribution(part: DatePart, variable: Variable, seconds: np.ndarray) -> np.ndarray:
    """The distribution of a date part, such as the weekday, in dates drawn by the model."""
    states = np.resize(variable.states(seconds), len(seconds) * -(-DRAWS // len(seconds)))
    return tally(part, variable.drawn(states, np.random.default_rng(0))) / len(states)


@dataclass(frozen=True, eq=False)
class Calendar(Rule):
    variable: Variable
    part_name: str
    allowed: tuple[int, ...]
    # A drawn date stays with a probability for each value of the part. The others go to the
    # values that the model gives too seldom, so that as few as possible are moved.
    stays: np.ndarray = field(default_factory=lambda: np.zeros(0))
    arrivals: np.ndarray = field(default_factory=lambda: np.zeros(0))

    kind = "calendar"
    learned_fields = "stays", "arrivals"

    @property
    def part(self) -> DatePart:
        return PARTS[self.part_name]

    @property
    def allows_all(self) -> bool:
        return len(self.allowed) == len(self.part.values)

    def _range_text(self, first: int, last: int) -> str:
        if self.part_name == "time":
            return "..".join(f"{slot // 2:02}:{slot % 2 * 30:02}" for slot in (first, last + 1))
        ends = dict.fromkeys([first, last])
        return "..".join(WEEKDAYS[x] if self.part_name == "weekday" else str(x) for x in ends)

    @property
    def text(self) -> str:
        subject, allowed = f"{self.part_name}({self.variable.text})", self.allowed
        if self.allows_all:
            return f"{subject} keeps its shares"
        firsts = [value for value in allowed if value - 1 not in allowed]
        lasts = [value for value in allowed if value + 1 not in allowed]
        return f"{subject} in ({', '.join(map(self._range_text, firsts, lasts))})"

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (self.variable,)

    def check(self, values: np.ndarray) -> Verdict:
        seconds = values[self.variable.index]
        applies = ~np.isnan(seconds)
        return Verdict(applies, applies & ~np.isin(self.part.of(seconds), self.allowed))

    def fitted(self, sheet: Sheet) -> Calendar:
        applies, broken = self.check(sheet.values)
        if not (kept := applies & ~broken).any():
            return self
        seconds, weights = sheet.values[self.variable.index, kept], sheet.weights[kept]
        wanted = tally(self.part, seconds, weights) / weights.sum()
        drawn = model_distribution(self.part, self.variable, seconds)
        lacking = (wanted - drawn).clip(0) + 1e-9 * wanted
        stays = (wanted / drawn.clip(1e-9)).clip(max=1.0)
        return replace(self, stays=stays, arrivals=lacking / lacking.sum())

    def solve(self, values: np.ndarray, j: int, rng: np.random.Generator | None) -> np.ndarray:
        part, seconds = self.part, values[j].copy()
        if rng is None:
            rows = np.flatnonzero(self.check(values).broken)
            tried = np.array([part.nearest(seconds[rows], value) for value in self.allowed])
            low, high = self.variable.bounds
            distances = abs(tried - seconds[rows]) + 1e12 * ((tried < low) | (tried > high))
            seconds[rows] = tried[distances.argmin(axis=0), np.arange(len(rows))]
            return seconds
        rows = np.flatnonzero(~np.isnan(seconds))
        places = (part.of(seconds[rows]) - part.values.start).astype(np.int64)
        rows = rows[rng.random(len(rows)) >= self.stays[places]]
        seconds[rows] = part.nearest(
            seconds[rows], rng.choice(part.values, len(rows), p=self.arrivals)
        )
        return seconds
