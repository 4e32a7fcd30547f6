"""What comes with the rows: their weights and their classes."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._limits import MAX_STATES, MAX_WEIGHT, MIN_WEIGHT
from .._wording import Advice, InputError, InputWarning, Option, warn
from .columns import Column, Factorized, Tally, objects
from .kinds import MAX_WHOLE_NUMBERS
from .states import label_column
from .units import unit_of


class ManyClasses(InputWarning):
    """A classifier's target looks like a measurement."""


def _too_heavy() -> InputError:
    return InputError(
        Option("sample_weight"), f" is past the limit of {MAX_WEIGHT:g}. Scale it down."
    )


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers and no NaN: {error}.") from None
    except OverflowError:  # a whole number that no float holds
        raise _too_heavy() from None
    if not weights.ndim:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but there are {n_rows} rows. "
            "Give one weight for each row."
        )
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(bad):
        kind = "negative" if weights[bad[0]] < 0 else "NaN or infinite"
        raise ValueError(
            f"sample_weight is {kind} at row {bad[0]} ({weights[bad[0]]}). "
            "Weights must be finite and at least 0."
        )
    heaviest = weights.max(initial=0.0)
    if heaviest > MAX_WEIGHT:
        raise _too_heavy()
    if 0 < heaviest < MIN_WEIGHT:
        raise InputError(
            Option("sample_weight"),
            f" is below the limit of {MIN_WEIGHT:g} in every row. Scale it up.",
        )
    return weights


def least_weight(weights: np.ndarray | None) -> float:
    return np.inf if weights is None else float(weights.min(initial=np.inf))


def name_of(y: Any) -> Hashable:
    """The name that `y` carries, if any."""
    names = None if getattr(y, "ndim", 2) == 1 else getattr(y, "columns", None)
    name = getattr(y, "name", None) if names is None else names[0]
    return None if name == "" else name


def read_classes(y: Any, n_rows: int, what: str = "class") -> Factorized:
    """The class of each row, or other target, checked for length and gaps."""
    if isinstance(y, list | tuple) and not (y and isinstance(y[0], list | np.ndarray)):
        y = pd.Series(list(y))
    values = y.array if isinstance(y, pd.Series) else np.asarray(y)
    if isinstance(values, pd.arrays.NumpyExtensionArray | pd.Categorical):
        values = np.asarray(values)
    if values.ndim == 2 and values.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning  # `mixtrees query` does without it

        warn(
            "A column-vector y was passed when a 1d array was expected.",
            category=DataConversionWarning,
        )
        values = values[:, 0]
    if values.shape != (n_rows,):
        raise ValueError(
            f"y has shape {values.shape}, but X has {n_rows} rows: inconsistent numbers of "
            f"samples. y should be a 1d array with one {what} for each row."
        )
    cells = Factorized.of("y", values)
    absent = cells.index < 0
    if cells.values.dtype.kind == "f":
        absent |= np.append(np.isinf(cells.values), False)[cells.index]
    if absent.any():
        noun = "class label" if what == "class" else what
        raise ValueError(
            f"The {noun} is missing (NaN, None or infinite) in {absent.sum()} row(s), first "
            f"at position {absent.argmax()}. Fill in those rows, or drop them."
        )
    return cells


def read_measures(y: Any, n_rows: int) -> Factorized:
    """Read and check a regressor's target: a number or a time for each row."""
    cells = read_classes(y, n_rows, "target")
    if cells.values.dtype.kind == "b":
        return Factorized(cells.values.astype(np.float64), cells.index, "float64")
    if unit_of(cells.values, cells.dtype) is None:
        raise InputError(
            "Unknown label type: the target holds labels, such as "
            f"{cells.values[0]!r}, and a regressor needs numbers or times. Use ",
            Advice("TreeMixtureClassifier.", "--model mixture."),
        )
    return cells


def _check_not_a_measure(tally: Tally) -> None:
    if not tally.numeric or tally.distinct <= MAX_WHOLE_NUMBERS:
        return
    regressor = Advice("TreeMixtureRegressor", "--model regressor")
    if tally.has_fractions:
        raise InputError(
            Advice("Unknown label type: y", "The --target column"),
            " is continuous, with many distinct fractions. A classifier needs classes: ",
            Advice("bin y first, for example with pandas.qcut", "group its values"),
            ", or predict the number with ",
            regressor,
            ".",
        )
    lowest, highest = int(tally.values.min()), int(tally.values.max())
    counts_up = lowest in (0, 1) and highest - lowest == tally.distinct - 1
    if not counts_up and tally.distinct <= MAX_STATES:
        warn(
            f"Each of the {tally.distinct:,} numbers in the target is taken as a class. If they "
            "are amounts, predict them with ",
            regressor,
            ".",
            category=ManyClasses,
        )


def class_column(tally: Tally) -> Column:
    """The classes that occur, sorted."""
    _check_not_a_measure(tally)
    column = label_column("y", tally)
    return replace(column, dtype=None) if column.dtype in ("category", "ordered") else column


def class_array(column: Column) -> np.ndarray:
    """The labels as scikit-learn wants `classes_`."""
    if column.dtype is None:
        kinds = {type(label) for label in column.labels}
        return np.array(column.labels) if kinds in ({int}, {bool}) else objects(column.labels)
    dtype = pd.api.types.pandas_dtype(column.dtype)
    return np.array(column.labels, getattr(dtype, "numpy_dtype", dtype))
