"""What ``objective="conditional"`` does to the joint fit of any discrete classifier."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from ..._arguments import seed_of
from ..._data.columns import Column
from ..._data.schema import Schema
from ..._fitting.progress import progress_bar
from ..._learn.classify.augmented import ClassRows
from ..._learn.classify.conditional import ConditionalFit, Refit
from ..._learn.classify.logit_basis import States
from ..._learn.em.runs import Monitor
from ..._model.mixture import Mixture


class Pool(NamedTuple):
    """A joint fit, as the members that are refitted apart."""

    members: list[Mixture]
    learn: Callable[[ClassRows], list[Mixture]]  # fits such members to other rows
    combine: Callable[[list[Mixture]], Mixture] = Mixture.pool  # makes the classifier of them


def _states(column: Column) -> States:
    is_ordered = column.measure is not None or column.dtype == "ordered"
    n_ordered = column.n_values if is_ordered else 0
    return States(len(column.states), n_ordered, fine=column.bins is not None)


def refitted(
    pool: Pool, settings: SimpleNamespace, schema: Schema, data: ClassRows
) -> tuple[Mixture, dict[str, Any]]:
    """The classifier, and the attributes that tell of its refit."""
    seed = seed_of(getattr(settings, "random_state", 0))  # without one, a fit is repeatable
    columns = [_states(column) for column in schema.columns]
    with progress_bar(getattr(settings, "verbose", False), "Refit") as progress:
        refit = ConditionalFit(data, columns, pool.learn, Monitor(progress)).run(pool.members, seed)
    attributes = {"refit_params_": refit.chosen._asdict(), "refit_results_": refit.results()}
    return pool.combine(refit.members), attributes


def refitted_as(
    chosen: Mapping[str, Any], members: list[Mixture], schema: Schema, data: ClassRows
) -> list[Mixture]:
    """With no rehearsal, by the ``refit_params_`` of an earlier fit."""
    columns = [_states(column) for column in schema.columns]
    return ConditionalFit(data, columns, lambda _: members, Monitor()).apply(
        Refit(**chosen), members
    )
