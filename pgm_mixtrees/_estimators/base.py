"""What all estimators share: checked arguments, one fitted record, and saving."""

import copy
import inspect
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial, wraps
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .._arguments import checked, seed_of
from .._data.columns import Kind
from .._data.inputs import as_table, is_dask
from .._data.schema import Schema, report_unseen
from .._data.sources import Training
from .._docstrings import documented
from .._fitted.record import Fitted, record_of
from .._fitting.progress import progress_bar
from .._fitting.rules import rules_of
from .._fitting.task import Task
from .._fitting.training import read_rows, read_table_to_fit
from .._io.archive import Saved, write_archive
from .._io.model_format import State, record_from, state_of
from .._learn.em.runs import Monitor
from .._learn.select.recipes import Recipe
from .._model.mixture import Mixture
from .._threads import threads

F = TypeVar("F", bound=Callable[..., Any])


@cache  # a signature takes as long to read as a small tree to fit
def argument_names(kind: type) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)


def _answer(
    method: Callable[..., Any], model: Any, others: Any, options: Any, X: Any, **seeded: Any
) -> Any:
    return method(model, X, *others, **options | seeded)


def rowwise(method: F) -> F:
    """Let a method that answers row by row take a Dask DataFrame, and answer lazily."""

    @wraps(method)
    def wrapper(self: Any, X: Any, *others: Any, **options: Any) -> Any:
        record_of(self)  # an unfitted model fails now, also on Dask
        if not is_dask(X):
            with threads(checked("n_jobs", getattr(self, "n_jobs", None))):
                return method(self, X, *others, **options)
        from .._data.partitions import map_rows

        state = options.get("random_state")
        frozen = copy.copy(self)  # a later fit must not change the answer
        answer = partial(_answer, method, frozen, others, options)
        return map_rows(answer, X, None if state is None else seed_of(state))

    return wrapper  # type: ignore[return-value]


class Saveable(BaseEstimator):
    """An estimator that `load` can open. A subclass gives its state, and takes it back."""

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        raise NotImplementedError

    @property
    def _kind(self) -> type:
        """The public class of this package that the estimator is, or that its class extends."""
        return next(c for c in type(self).__mro__ if c.__module__.startswith("pgm_mixtrees."))

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in argument_names(self._kind)}

    def _saved(self) -> Saved:
        arguments = {
            name: value._saved() if isinstance(value, Saveable) else value
            for name, value in self._arguments().items()
        }
        state = self._state() if self.__sklearn_is_fitted__() else {}
        return Saved(self._kind.__name__, arguments, state)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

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
        write_archive(self._saved(), path)


class Estimator(Saveable):
    """A model of a table. All that a fit finds is in one `Fitted` record."""

    _record: Fitted | None = None
    _cache: dict[str, Any] | None  # of what the user may edit, such as networks

    def __sklearn_is_fitted__(self) -> bool:
        return self._record is not None

    def __mixtrees_record__(self) -> Fitted:
        self._check_fitted()
        return cast(Fitted, self._record)

    @property
    def _fitted(self) -> Fitted:
        return self.__mixtrees_record__()

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's `locals()` unchanged, as scikit-learn asks."""
        for name, value in arguments.items():
            if value is not self:
                setattr(self, name, value)

    def _settings(self) -> SimpleNamespace:
        """The arguments, checked."""
        owner, arguments = self._kind.__name__, self._arguments().items()
        return SimpleNamespace(**{name: checked(name, value, owner) for name, value in arguments})

    def _hold(self, fitted: Fitted) -> None:
        """Replace the whole fitted state at once, so that a failed fit leaves the old one."""
        for name in self._record.attributes if self._record else ():
            self.__dict__.pop(name, None)
        self.__dict__.update(fitted.attributes, _record=fitted, _cache={})

    def _state(self) -> State:
        return state_of(self._fitted)

    def _restore(self, state: State) -> None:
        self._hold(record_from(self._kind.__name__, state))

    def _cached(self, build: Callable[[Fitted], Any], key: str = "networks") -> Any:
        fitted = self._fitted
        if self._cache is None:
            raise AttributeError("This copy builds nothing, so that it can be listed quickly.")
        if key not in self._cache:
            self._cache[key] = build(fitted)
        return self._cache[key]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_cache": {}} if "_cache" in state else state

    def _get_fitted_attr_html(self, *arguments: Any, **options: Any) -> Any:
        # scikit-learn's diagram reads every attribute, which would build all networks.
        bare = copy.copy(self)
        bare._cache = None
        return super(Estimator, bare)._get_fitted_attr_html(*arguments, **options)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows its trees above scikit-learn's diagram."""
        bundle = super()._repr_mimebundle_(**options)
        if "text/html" in bundle and self.__sklearn_is_fitted__():
            from .._views.notebook import picture_html

            bundle["text/html"] = picture_html(self) + bundle["text/html"]
        return bundle

    @property
    def _repr_html_(self) -> Callable[[], str]:
        super()._repr_html_  # noqa: B018  # it is absent if the user has asked for text
        return lambda: self._repr_mimebundle_()["text/html"]

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the table fitted on."""
        return len(self._fitted.inputs or self._fitted.schema.inputs)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns, if all are strings."""
        names = self._fitted.inputs or self._fitted.schema.inputs
        if not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_ needs column names that are all strings.")
        return np.array(names, object)


class DiscreteModel(Estimator):
    """A model whose variables have states."""

    @property
    def _takes_sparse(self) -> bool:
        """Whether the estimator can use the kernels for sparse binary rows."""
        return True

    @contextmanager
    def _task(
        self,
        settings: SimpleNamespace,
        X: Any,
        y: Any,
        sample_weight: Any,
        schema: Schema | None = None,
    ) -> Iterator[Task]:
        """Read the table, in a new `schema` unless one is given. Start threads and a bar."""
        dense, seed = not self._takes_sparse, seed_of(getattr(settings, "random_state", 0))
        verbose = getattr(settings, "verbose", False)
        with threads(settings.n_jobs), progress_bar(verbose, "EM") as progress:
            if schema is None:
                data = read_table_to_fit(settings, X, y, sample_weight, dense=dense)
            else:
                data = Training(schema, read_rows(schema, X, "start", sample_weight, dense=dense))
            rules = rules_of(getattr(settings, "rules", None), data.schema, X, sample_weight)
            yield Task(self._kind.__name__, settings, *data, seed, Monitor(progress), rules)

    def _fit(self, task: Task) -> Fitted:
        """The fit itself, with any search."""
        raise NotImplementedError

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        """How to fit other rows as `fitted` was. Without a search or components, by `_fit`."""
        return lambda rows, _: self._fit(task.on(rows)).model

    def _predictor(self, task: Task, fitted: Fitted, joint: Any) -> Mixture | None:
        """A new `joint` fit after the discriminative training that `fitted` chose, if any."""
        return None

    def _resampled(self, data: Training) -> Fitted:
        """The record of the fitted rows under other weights, for `bootstrap`."""
        fitted = self._fitted
        task = Task(fitted.kind, fitted.settings or self._settings(), *data)
        model = self._recipe(task, fitted)(task.rows, fitted.model)
        predictor = self._predictor(task, fitted, model)
        return replace(fitted, model=model, predictor=predictor, classes=task.classes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.categorical = inputs.string = inputs.allow_nan = inputs.sparse = True
        return tags

    @property
    def state_names_(self) -> dict[Hashable, list[Any]]:
        """The states of each variable, in the order of its tables."""
        schema = self._fitted.schema
        return {name: column.states for name, column in zip(schema.names, schema.columns)}

    @property
    def bin_edges_(self) -> dict[Hashable, np.ndarray]:
        """The edges of each binned column, from -inf to inf. A bin includes its upper edge.

        Those between the two ends are times for a column of times. Fine states are not listed.
        """
        schema = self._fitted.schema.readable
        named = zip(schema.names, schema.columns)
        return {name: column.edges for name, column in named if column.cuts is not None}

    @rowwise
    @documented
    def discretize(self, X: Any) -> pd.DataFrame:
        """The table in the states of the model's networks, ready for pgmpy's own estimators.

        {parameters X}

        Returns
        -------
        DataFrame
            A categorical column for each variable, with `state_names_` as its categories. Gaps and
            unseen labels are missing. Identifiers are left out, and a target in `X` is kept.
        """
        table, fitted = as_table(X), self._fitted
        has_target = table.named and fitted.target_name in table.names
        schema = fitted.schema if has_target else fitted.features
        frame, unseen = schema.discretize(table, fitted.kind)
        report_unseen(unseen, getattr(self, "handle_unknown", "warn"))
        name = fitted.class_name
        if name is not None and name in table.names and name not in fitted.schema.positions:
            frame[name] = pd.Categorical(table.split(table.names.index(name))[1])
        return frame

    @property
    def column_kinds_(self) -> dict[Hashable, str]:
        """What each column was taken for, such as "labels", "count", "date" or "identifier"."""
        schema = self._fitted.schema
        kinds = {name: column.what for name, column in zip(schema.names, schema.columns)}
        return {name: kinds.get(name, Kind.IDENTIFIER).value for name in schema.inputs}

    @property
    def ignored_columns_(self) -> list[Hashable]:
        """The columns left out as identifiers."""
        return self._fitted.schema.ignored
