"""One column: its distinct values, its states, and their codes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from .._limits import MAX_STATES
from .._model.inference import MISSING, UNSEEN
from .binning import nearest
from .pieces import Range
from .scales import Scale
from .units import Unit, is_number, unit_of

NO_VALUE = "(missing)"  # the state of a gap, and the one state of a column that has no values
OTHER = "(other)"  # the state of all labels that occur once, where there are many
REPEATED = 2  # the rows, or the weight of one row, from which a value counts as recurring
_WHOLE_ENDS = 16  # numbers at each end of a tally, which are never merged: they may be wild


class Kind(Enum):
    """What a column is. `kinds.py` decides it."""

    LABELS = "labels"
    CODES = "codes"  # whole numbers in no order
    SCALE = "scale"
    COUNT = "count"
    MEASUREMENT = "measurement"
    DATE = "date"
    TIME_OF_DAY = "time of day"
    DURATION = "duration"
    IDENTIFIER = "identifier"


KINDS_OF_TIME = {"date": Kind.DATE, "time": Kind.TIME_OF_DAY, "duration": Kind.DURATION}
TIMES = tuple(KINDS_OF_TIME.values())
_IN_ORDER = Kind.SCALE, Kind.COUNT, *TIMES


def objects(values: Sequence[Any] | np.ndarray) -> np.ndarray:
    """A flat array of objects, even if they are tuples."""
    return np.fromiter(values, object, len(values))


def array_of(series: pd.Series) -> Any:
    """A column's values: in NumPy, unless they are times or of one of pandas' own types."""
    in_numpy = isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM"
    return series.to_numpy() if in_numpy else series.array


def plain(label: Any) -> Any:
    """A label as a Python value. 1.0 and 1 are the same label, 1."""
    if isinstance(label, np.generic):
        if label.dtype.kind in "mM":
            return pd.Index([label])[0]
        label = float(label) if isinstance(label, np.floating) else label.item()
    return int(label) if isinstance(label, float) and label.is_integer() else label


def sorted_labels(labels: list[Any]) -> list[Any]:
    try:
        return sorted(labels)
    except TypeError:  # mixed types: numbers first, then the others by type and text
        return sorted(labels, key=lambda x: ("", x) if is_number(x) else (str(type(x)), str(x)))


class Factorized(NamedTuple):
    """A column as its distinct values and, for each row, which one it holds (-1 if missing)."""

    values: np.ndarray
    index: np.ndarray  # type: ignore[assignment]  # it hides the method of tuples
    dtype: str | None = None  # to give results in; "category" and "ordered" declare all `values`

    @classmethod
    def of(cls, name: Hashable, column: Any) -> Factorized:
        """From a NumPy or pandas array."""
        if isinstance(column, pd.arrays.SparseArray):
            column = column.to_dense()
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            kind = "ordered" if dtype.ordered else "category"
            return cls(objects(dtype.categories.tolist()), column.codes, kind)
        if dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
        if isinstance(dtype, np.dtype) and not dtype.isnative:
            return cls.of(name, column.astype(dtype.newbyteorder()))
        if zone := isinstance(dtype, pd.DatetimeTZDtype) and getattr(dtype.tz, "key", None):
            column = column.tz_convert(ZoneInfo(zone))  # pandas 2 fails on those of dateutil 4
        if dtype.kind == "f":  # Arrow tells NaN from null, but both are missing
            column = column if dtype in (np.float32, np.float64) else np.asarray(column, float)
        try:
            index, values = pd.factorize(column)
        except (TypeError, NotImplementedError) as error:
            raise TypeError(
                f"Column {name!r} holds values that cannot be labels ({error}). "
                "Convert them to text or numbers, or drop the column."
            ) from None
        if dtype.kind in "biuf":
            return cls(np.asarray(values, getattr(dtype, "numpy_dtype", dtype)), index, str(dtype))
        return cls(objects(pd.Index(values, tupleize_cols=False).tolist()), index)

    def tally(
        self, weights: np.ndarray | None, classes: np.ndarray | None, n_classes: int
    ) -> Tally:
        present = int(np.count_nonzero(self.index >= 0))
        values, size = self.values, len(self.values)
        if self.dtype in ("category", "ordered"):  # every level is a state, used or not
            counts: np.ndarray = np.broadcast_to(1.0, (size, n_classes))
            rows_of = np.full(size, REPEATED)
        else:
            cells = (self.index.astype(np.int64) + 1) * n_classes
            cells = cells if classes is None else cells + classes
            counts = np.bincount(cells, weights, (size + 1) * n_classes).reshape(-1, n_classes)[1:]
            if weights is None:
                rows_of = counts.sum(axis=1)
            else:
                rows = np.where(weights >= REPEATED, REPEATED, 1)
                rows_of = np.bincount(cells // n_classes, rows, size + 1)[1:].astype(np.int64)
            used = counts.any(axis=1)
            values, counts, rows_of = values[used], counts[used], rows_of[used]
        missing = present < len(self.index)
        return Tally(values, counts, rows_of, self.dtype, present, len(values), missing)


@dataclass(frozen=True, eq=False)
class Tally:
    """A column's weighted frequency table, by class. Those of the parts of a table add up."""

    values: np.ndarray
    counts: np.ndarray  # (values, classes)
    rows_of: np.ndarray  # with each value; one of weight REPEATED or more counts as that many
    dtype: str | None
    rows: int  # that hold a value
    distinct: int  # more than len(values) once the tally has been shortened
    missing: bool

    @cached_property
    def unit(self) -> Unit | None:
        """The unit of the values, if they are numbers or times."""
        return unit_of(self.values, self.dtype)

    @property
    def n_single(self) -> int:
        """The number of values that occur once, those that `shortened` dropped included."""
        return self.distinct - int(np.count_nonzero(self.rows_of >= REPEATED))

    @property
    def numeric(self) -> bool:
        return self.unit is not None and self.unit.noun == "number"

    @property
    def has_fractions(self) -> bool:
        if self.values.dtype.kind == "i" or self.unit is None:
            return False
        return bool(np.modf(self.unit.positions(self.values))[0].any())

    def __add__(self, other: Tally) -> Tally:
        same = self.values.dtype == other.values.dtype
        values = [t.values if same else t.values.astype(object) for t in (self, other)]
        index, merged = pd.factorize(np.concatenate(values))
        counts = np.zeros((len(merged), self.counts.shape[1]))
        np.add.at(counts, index, np.concatenate([self.counts, other.counts]))
        rows_of = np.bincount(index, np.r_[self.rows_of, other.rows_of]).astype(np.int64)
        distinct = len(merged) + self.distinct + other.distinct - len(index)
        dtypes = {t.dtype for t in (self, other) if len(t.values)}
        dtype = dtypes.pop() if len(dtypes) == 1 else "float64" if "float64" in dtypes else None
        missing = self.missing or other.missing
        return Tally(merged, counts, rows_of, dtype, self.rows + other.rows, distinct, missing)

    def shortened(self) -> Tally:
        """Bound the tally's size, by merging each number with its near neighbours if need be."""
        size = 2 * MAX_STATES
        if len(self.values) <= size:
            return self
        if self.unit is None:
            kept = np.argsort(-self.rows_of, kind="stable")[:size]
            values, counts, rows_of = self.values[kept], self.counts[kept], self.rows_of[kept]
            return replace(self, values=values, counts=counts, rows_of=rows_of)
        order = np.argsort(self.unit.positions(self.values))
        values, counts = self.values[order], self.counts[order]
        below = np.cumsum(counts.sum(axis=1))
        starts = np.unique(below * (size / below[-1]) // 1, return_index=True)[1]
        starts = np.union1d(starts, np.r_[:_WHOLE_ENDS, -_WHOLE_ENDS:0] % len(values))
        counts, rows_of = np.add.reduceat(counts, starts), self.rows_of[order[starts]]
        return replace(self, values=values[starts], counts=counts, rows_of=rows_of)


@dataclass(frozen=True, eq=False)
class Column:
    """The states of a variable.

    A column of numbers or times that is cut into intervals has `cuts`, and a `scale` for the values
    within them. If it is smooth, its states are many narrow intervals, the fine states, and `bins`
    are the few wider ones in which answers are displayed.
    """

    labels: tuple[Any, ...]
    dtype: str | None = None
    cuts: tuple[float, ...] | None = None
    medians: tuple[Any, ...] = ()  # of the bins in a file of format 1 or 2, which gives no others
    scale: Scale | None = None
    bins: Column | None = None
    smooth: bool = False  # whether its tables are smooth from each state to the next
    nominal: bool = False  # whether the user said that its values are mere labels
    gap_state: bool = False  # whether the last label stands for a missing cell
    kind: Kind | None = Kind.LABELS  # None in a file of format 1 or 2
    n_other: int = 0  # the labels in the state OTHER, which is the last one with a value
    wild: tuple[float, ...] = ()  # the positions of labels that lie far from the other numbers

    @property
    def states(self) -> list[Any]:
        return list(self.labels) or [NO_VALUE]

    @property
    def n_values(self) -> int:
        """The number of states, not counting the one for "missing"."""
        return len(self.labels) - self.gap_state

    @property
    def readable(self) -> Column:
        """The column as it is displayed: its bins, if it has fine states."""
        return self.bins or self

    @property
    def edges(self) -> np.ndarray:
        """The cuts as values, between -inf and inf."""
        cuts = self.cuts or ()
        if self.scale and self.scale.unit.noun != "number":
            return objects([-np.inf, *map(self.scale.unit.value, cuts), np.inf])
        return np.array([-np.inf, *cuts, np.inf])

    @cached_property
    def bin_of_state(self) -> np.ndarray:
        """For each state, the index of the displayed bin that holds it."""
        if self.bins is None:
            return np.arange(len(self.states))
        bins = np.searchsorted(self.bins.cuts or (), [*(self.cuts or ()), np.inf])
        return np.append(bins, [bins[-1] + 1] * self.gap_state).astype(np.int64)

    @cached_property
    def lookup(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def n_plain(self) -> int:
        """The number of labels if they are their own codes 0, 1, 2, …; otherwise 0."""
        return len(self.labels) if self.labels == tuple(range(len(self.labels))) else 0

    @cached_property
    def measure(self) -> Scale | None:
        """The column's scale. Labels that are numbers or times give one of point masses."""
        if self.scale or not self.n_values or self.nominal or self.dtype == "category":
            return self.scale
        labels = objects(self.labels[: self.n_values])
        unit = unit_of(labels, None)
        if unit is None or (isinstance(labels[0], str) and self.kind not in TIMES):
            return None
        return Scale.of_points(unit, unit.positions(labels), self.wild)

    @property
    def what(self) -> Kind:
        """The column's kind. For an older file it is guessed from whether the column was binned."""
        if self.kind or self.scale is None:
            return self.kind or Kind.LABELS
        return KINDS_OF_TIME.get(self.scale.unit.noun, Kind.MEASUREMENT)

    @property
    def takes_nearest(self) -> bool:
        """Whether its labels are in order, so that a number between them has a nearest one."""
        return self.cuts is None and self.dtype != "ordered" and self.kind in _IN_ORDER

    def with_bins(self, bins: Column) -> Column:
        """Attach displayed bins to a column of fine states. Their scale derives from its own."""
        assert self.scale is not None
        bin_of_state = replace(self, bins=bins).bin_of_state[: self.n_values]
        return replace(self, bins=replace(bins, scale=self.scale.merged(bin_of_state)))

    def with_gap_state(self) -> Column:
        labels = (*(label for label in self.labels if label != NO_VALUE), NO_VALUE)
        bins = self.bins and self.bins.with_gap_state()
        return replace(self, labels=labels, bins=bins, gap_state=True)

    def within(self, wanted: Range) -> Column:
        """The same states, each with its values restricted to a range."""
        if self.scale is None:
            return self
        scale = self.scale.within(wanted)
        if not self.medians:
            return replace(self, scale=scale)
        medians = scale.at(np.arange(self.n_values), np.full(self.n_values, 0.5))
        return replace(self, scale=scale, medians=tuple(map(scale.unit.value, medians)))

    def only(self, values: Iterable[Any]) -> Column:
        """The same states, where each that holds some of these values is restricted to them."""
        if self.scale is None:
            return self
        points = self.scale.unit.positions(objects(list(values)))
        points = np.unique(points[np.isfinite(points)])
        return replace(
            self, scale=self.scale.only(np.searchsorted(self.cuts or (), points), points)
        )

    def code(self, value: Any) -> int:
        """The state of a value that is given as evidence, or UNSEEN if it has none."""
        position = np.nan if self.scale is None else self.scale.unit.position(value)
        if position == position:
            return bisect_left(self.cuts or (), position)
        if self.gap_state and pd.isna(value) is True:
            return self.n_values
        code = self.lookup.get(plain(value), UNSEEN)
        if code == UNSEEN and self.kind in TIMES and (scale := self.measure) and not self.scale:
            same = np.flatnonzero(scale.means == scale.unit.position(value))  # in another form
            return int(same[0]) if len(same) else UNSEEN
        return code

    def _nearest(self, scale: Scale, values: np.ndarray) -> np.ndarray:
        """The nearest state to each value, outliers aside. A negative count has none."""
        positions, states = scale.unit.positions(values), np.argsort(scale.means)
        states = states[~np.isin(scale.means[states], self.wild)]
        points = scale.means[states]
        is_known = np.isfinite(positions)
        if scale.unit.noun == "number" and points[0] >= 0:
            is_known &= positions >= 0
        return np.where(is_known, states[nearest(points, positions)], UNSEEN)

    def _codes(self, values: np.ndarray) -> np.ndarray:
        """The state of each value in a row. Unlike evidence, a row may hold a new label."""
        if self.scale:
            positions = self.scale.unit.positions(values)
            codes, others = np.searchsorted(self.cuts or (), positions), np.isnan(positions)
            codes[others] = [self.code(value) for value in values[others].tolist()]
            return codes
        codes = np.array([self.code(value) for value in values.tolist()], np.int64)
        is_new = codes == UNSEEN
        if self.n_other:
            codes[is_new] = self.n_values - 1
        elif is_new.any() and self.takes_nearest and self.measure:
            codes[is_new] = self._nearest(self.measure, values[is_new])
        return codes

    def encode(self, cells: Factorized) -> tuple[np.ndarray, list[Any]]:
        """The code of each row, and the labels that are not known."""
        if self.scale is None and not self.gap_state and tuple(cells.values) == self.labels:
            return cells.index, []
        codes, gap = self._codes(cells.values), self.n_values if self.gap_state else MISSING
        encoded = np.append(codes, gap).astype(np.int16)[cells.index]
        if not (codes == UNSEEN).any():
            return encoded, []
        return encoded, list(map(plain, cells.values[np.unique(cells.index[encoded == UNSEEN])]))

    @cached_property
    def _results(self) -> Any:
        values = list(self.labels[: self.n_values] if self.cuts is None else self.medians)
        if values and self.dtype in ("category", "ordered"):
            categories = pd.Index(values, tupleize_cols=False)
            return pd.Categorical(categories, categories, ordered=self.dtype == "ordered")
        return array_of(pd.Series(values or [np.nan], dtype=self.dtype if values else None))

    def _values(self, codes: np.ndarray, rng: np.random.Generator | None) -> Any:
        if self.scale and not self.medians:
            assert rng is not None
            return self.scale.unit.values(self.scale.at(codes, rng.random(len(codes))))
        results = self._results
        if isinstance(results, pd.Categorical):
            return pd.Categorical.from_codes(codes, dtype=results.dtype, validate=False)
        if self.n_plain and isinstance(results, np.ndarray) and results.dtype != object:
            return codes.astype(results.dtype)
        return results.take(codes)

    def decode(self, codes: np.ndarray, rng: np.random.Generator | None = None) -> Any:
        """The values of some codes, as an array of the type that the column had.

        A number or time is drawn within its state, with `rng`.
        """
        if not self.gap_state:
            return self._values(codes, rng)
        gaps = codes == self.n_values
        values = self._values(np.where(gaps, 0, codes), rng)
        return pd.api.extensions.take(
            values, np.where(gaps, -1, range(len(codes))), allow_fill=True
        )
