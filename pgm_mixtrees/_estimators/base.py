"""What all estimators share: saving, reading tables, and checking parameters."""

from __future__ import annotations

import copy
import inspect
import math
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from tqdm import tqdm

from .. import _storage
from .._core.blocks import Block
from .._core.em import Run
from .._core.limits import MAX_STATES
from .._core.rows import Rows
from .._core.threads import thread_map, threads
from .._tables import sources
from .._tables.inputs import as_table, is_dask
from .._tables.judging import SchemaBuilder
from .._tables.schema import Schema, report_unseen
from .._wording import listed, warn

F = TypeVar("F", bound=Callable[..., Any])


def check_number(name: str, value: Any, low: float = 0, *, whole: bool = False) -> Any:
    right_type = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (right_type and low <= value < math.inf):
        kind = "whole" if whole else "finite"
        raise ValueError(f"{name} must be a {kind} number of at least {low}, got {value!r}.")
    return int(value) if whole else float(value)


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    if not isinstance(value, Hashable) or value not in choices:
        raise ValueError(f"{name} must be one of {listed(choices)}, got {value!r}.")
    return value


def count_or_auto(name: str, value: Any) -> int | None:
    if isinstance(value, str):
        check_choice(f"{name}, if not a number,", value, ("auto",))
        return None
    return check_number(name, value, 1, whole=True)


def seed_of(random_state: Any) -> int:
    """One seed from any kind of random state. None leaves NumPy's global state alone."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**62))
    if isinstance(random_state, Integral):
        return check_number("random_state", random_state, whole=True)
    return int(check_random_state(random_state).randint(2**31 - 1))


def warn_unless_converged(runs: list[Run], way_out: str) -> None:
    if not all(run.converged for run in runs):
        steps = max(len(run.history) for run in runs)
        warn(f"EM did not converge in {steps} iterations. {way_out}", ConvergenceWarning)


class _Bar(tqdm):
    """tqdm's own lock would fix multiprocessing's start method, and its monitor never ends."""

    monitor_interval = 0
    _lock = threading.RLock()


@contextmanager
def progress_bar(verbose: Any, label: str) -> Iterator[Callable[[], object]]:
    """Yield a function that counts an iteration. "auto" shows the bar only on a long fit."""
    if not isinstance(verbose, Integral | None):
        check_choice("verbose", verbose, (True, False, "auto"))
    delay = 3.0 if verbose == "auto" else 0.0
    with _Bar(
        desc=label, unit=" iterations", delay=delay, disable=not verbose, mininterval=0.5
    ) as bar:
        yield bar.update


def rowwise(method: F) -> F:
    """Let a method that answers row by row take a Dask DataFrame, and answer lazily."""

    @wraps(method)
    def wrapper(self: Any, X: Any, **options: Any) -> Any:
        self._check_fitted()
        if not is_dask(X):
            with self._threads():
                return method(self, X, **options)
        from .._tables.partitions import map_rows

        state = options.get("random_state")
        frozen = copy.copy(self)  # a later fit must not change the answer
        return map_rows(partial(method, frozen), X, None if state is None else seed_of(state))

    return wrapper  # type: ignore[return-value]


class Estimator(BaseEstimator):
    """An estimator whose fitted state is the attributes named in `_saved`.

    The command line adds `_reading` after a fit: the options that the table was read with.
    """

    _saved: ClassVar[tuple[str, ...]] = ()
    _cache: dict[str, Any] | None

    @classmethod
    def _state_names(cls) -> tuple[str, ...]:
        return (*cls._saved, "_reading")

    def __getstate__(self) -> dict[str, Any]:
        # What is cached can be built again, and may have been edited by the user.
        state = dict(super().__getstate__())
        return state | {"_cache": {}} if "_cache" in state else state

    def _get_fitted_attr_html(self, *arguments: Any, **options: Any) -> Any:
        # A notebook's view of an estimator reads every attribute, which would build all networks.
        bare = copy.copy(self)
        bare._cache = None
        return super(Estimator, bare)._get_fitted_attr_html(*arguments, **options)

    def __sklearn_is_fitted__(self) -> bool:
        return self._saved[0] in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _set_fitted(self, **state: Any) -> None:
        """Replace the whole fitted state at once, so that a failed fit leaves the old one."""
        for name in self._state_names():
            self.__dict__.pop(name, None)
        self.__dict__.update(state, _cache={})

    def _cached(self, key: str, build: Callable[[], Any]) -> Any:
        self._check_fitted()
        cache = self._cache
        if cache is None:
            return "built on first use"
        if key not in cache:
            cache[key] = build()
        return cache[key]

    def _threads(self) -> Any:
        n_jobs = getattr(self, "n_jobs", None)
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
            raise ValueError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}.")
        return threads(n_jobs)  # type: ignore[arg-type]

    def _as_saved(self) -> _storage.Saved:
        # A user's subclass is saved as the class that it extends.
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("pgm_mixtrees."))
        parameters = {name: getattr(self, name) for name in inspect.signature(kind).parameters}
        state = {name: vars(self)[name] for name in self._state_names() if name in vars(self)}
        return _storage.Saved(kind.__name__, parameters, state)

    def _check_loaded(self) -> None:
        """Raise a ValueError unless the parts of a state that came from a file fit each other."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted estimator to one file, for :func:`~pgm_mixtrees.load`.

        The file holds data only, and keeps every name, label and probability exactly.
        If saving fails, a file already at `path` stays whole.

        Parameters
        ----------
        path : str or path-like
            The file to write. No suffix is added.
        """
        self._check_fitted()
        _storage.write(self._as_saved(), path)


class TableModel(Estimator):
    """An estimator of discrete variables, read from the columns of a table."""

    _schema: Schema
    n_bins: int | None
    categorical: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.categorical = inputs.string = inputs.allow_nan = inputs.sparse = True
        return tags

    @property
    def _fitted_schema(self) -> Schema:
        self._check_fitted()
        return self._schema

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the table fitted on."""
        return len(self._fitted_schema.inputs)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns, if all are strings."""
        return feature_names(self._fitted_schema.inputs)

    @property
    def state_names_(self) -> dict[Hashable, list[Any]]:
        """The states of each variable, in the order of its tables."""
        schema = self._fitted_schema
        return {name: column.states for name, column in zip(schema.names, schema.columns)}

    @property
    def bin_edges_(self) -> dict[Hashable, np.ndarray]:
        """The edges of each binned column, from -inf to inf. A bin includes its upper edge."""
        schema = self._fitted_schema
        return {
            name: np.array([-np.inf, *column.cuts, np.inf])
            for name, column in zip(schema.names, schema.columns)
            if column.cuts is not None
        }

    @property
    def ignored_columns_(self) -> list[Hashable]:
        """The columns left out as identifiers."""
        return self._fitted_schema.ignored

    @property
    def _unknown(self) -> str:
        choice = getattr(self, "handle_unknown", "warn")
        return check_choice("handle_unknown", choice, ("warn", "ignore", "error"))

    def _categorical(self) -> Any:
        return self.categorical

    def _learn(self, X: Any, y: Any, sample_weight: Any, *, dense: bool) -> sources.Training:
        """Read the table to fit. `dense` rules out the kernels for sparse binary rows."""
        self._unknown  # noqa: B018 (a wrong value should fail now, not at the first prediction)
        n_bins = None if self.n_bins is None else check_number("n_bins", self.n_bins, 2, whole=True)
        if n_bins and n_bins > MAX_STATES:
            raise ValueError(f"n_bins is past the limit of {MAX_STATES:,} states in a column.")
        table = as_table(X._meta if is_dask(X) else X)
        builder = SchemaBuilder(table.names, self._categorical(), n_bins, supervised=y is not None)
        if is_dask(X):
            from .._tables.partitions import learn_partitions

            return learn_partitions(X, y, sample_weight, builder)
        return sources.learn(sources.Labelled.to_fit(table, y, sample_weight), builder, dense)

    def _rows(self, schema: Schema, X: Any, weights: Any, unknown: str, dense: bool) -> Rows:
        """Read a table to fit or validate on, under a schema that is already settled."""
        if is_dask(X):
            from .._tables.partitions import encode_partitions

            return encode_partitions(schema, X, weights, unknown)
        data = sources.Labelled.to_fit(as_table(X), None, weights)
        encoded = sources.encode(schema, data.table, data.weights, dense=dense)
        report_unseen(encoded.unseen, unknown)
        return sources.rows_of(schema, encoded.blocks, encoded.incomplete)

    def _blocks(self, X: Any, *, dense: bool = False) -> list[Block]:
        name = type(self).__name__
        encoded = sources.encode(self._fitted_schema, as_table(X), dense=dense, model=name)
        report_unseen(encoded.unseen, self._unknown)
        return encoded.blocks

    def _per_row(self, X: Any, function: Callable[[Block], np.ndarray]) -> np.ndarray:
        return np.concatenate(list(thread_map(function, self._blocks(X))))


def feature_names(names: list[Hashable]) -> np.ndarray:
    if not all(isinstance(name, str) for name in names):
        raise AttributeError("feature_names_in_ needs column names that are all strings.")
    return np.array(names, object)


def warn_of_impossible_rows(scores: np.ndarray, what: str) -> None:
    rows = np.flatnonzero(np.isneginf(scores))
    if len(rows):
        warn(
            f"{len(rows)} row(s) have probability zero, first at position {rows[0]}; they get the "
            f"prior probabilities of the {what}. Fit with smoothing to avoid this."
        )
