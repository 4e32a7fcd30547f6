"""What the user adds to a diagram: names for its components, and how sure its edges are."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._fitted.record import Fitted
from ..._wording import InputError, Option, counted, listed
from .diagram import NO_INFORMATION, Diagram, ShownTree
from .labels import text_of


class Sureness(NamedTuple):
    word: str
    least: float  # share of the resamples
    meaning: str
    dashes: tuple[float, ...]  # the lengths of a stroke and of a gap, in points


SURENESS = (
    Sureness("sure", 0.9, "in at least 90% of resamples", ()),
    Sureness("likely", 0.5, "in 50% to 90%", (7.0, 3.0)),
    Sureness("unsure", 0.0, "in under 50%", (1.5, 3.0)),
)


def sureness_of(share: float | None) -> Sureness:
    """The level of certainty for an edge's bootstrap frequency. With None it is the highest."""
    return next(level for level in SURENESS if share is None or share >= level.least)


def with_certainty(diagram: Diagram, edges: pd.DataFrame) -> Diagram:
    """Give each edge its bootstrap frequency, from the ``edges_`` of the model's resamples."""
    own = edges[edges["in_model"]]
    shares = dict(zip(zip(own["component"], own["u"], own["v"]), own["share"]))

    def certainty(tree: ShownTree) -> np.ndarray:
        found = np.ones(len(tree.parents))
        for v in tree.edges().values():
            edge = tree.number, diagram.names[tree.parents[v]], diagram.names[v]
            if edge not in shares:
                raise InputError(
                    Option("resamples"),
                    f" are of another model, which lacks the edge {edge[1:]!r}. Call bootstrap "
                    "on this one.",
                )
            found[v] = shares[edge]
        # An edge that carries nothing is kept by every resample only because ties break alike.
        return found * (tree.information > NO_INFORMATION)

    return replace(diagram, trees=[replace(t, certainty=certainty(t)) for t in diagram.trees])


def probability_table(probabilities: Any) -> np.ndarray:
    """The values of what `edge_probabilities` returns, checked."""
    is_frame = isinstance(probabilities, pd.DataFrame)
    if is_frame and probabilities.index.equals(probabilities.columns):
        table = probabilities.apply(pd.to_numeric, errors="coerce").to_numpy(float)
        if table.size and ((table >= 0) & (table <= 1)).all():
            return table
    raise InputError(
        "Expected what edge_probabilities returns: a DataFrame of numbers from 0 to 1, with the "
        "same index as columns. To draw the tree of a table, fit a model to it first."
    )


def with_probabilities(diagram: Diagram, probabilities: Any) -> Diagram:
    """Give each edge its posterior probability, from the table of `edge_probabilities`."""
    table, tree = probability_table(probabilities), diagram.trees[0]
    if len(diagram.trees) > 1 or diagram.has_class:
        raise InputError(
            "probabilities are those of a single tree without a class. For this model, pass "
            "resamples instead."
        )
    places = {name: j for j, name in enumerate(probabilities.columns)}
    if differing := places.keys() ^ set(diagram.names):
        raise InputError(
            f"Only one of the tree and the probabilities has {listed(differing)}. Call "
            "edge_probabilities on the columns that the tree was fitted on."
        )
    order = np.array([places[name] for name in diagram.names])
    certainty = np.where(tree.parents >= 0, table[order[tree.parents], order], 1.0)
    return replace(diagram, trees=[replace(tree, certainty=certainty)], is_posterior=True)


def names_of_components(fitted: Fitted | None, given: Any, noun: str) -> list[str]:
    """The user's `component_names`, checked. Those not given are the noun and a number."""
    count = len(fitted.mixture) if fitted and fitted.has_components else 0
    names = [f"{noun} {k}" for k in range(count)]
    if given is None:
        return names
    if not count:
        raise InputError(Option("component_names"), " applies only to a mixture of trees.")
    if isinstance(given, Collection) and not isinstance(given, str | Mapping):
        given = dict(enumerate(given)) if len(given) == count else given
    if not isinstance(given, Mapping) or not set(given) <= set(range(count)):
        raise InputError(
            Option("component_names"),
            f" must give {counted(count, 'name')}, one for each component from 0 to {count - 1}; "
            f"got {given!r}.",
        )
    return [text_of(given.get(k, name), 60) for k, name in enumerate(names)]


def with_names(diagram: Diagram, names: list[str]) -> Diagram:
    """Name each tree. `names` has one for each of the model's components."""
    return replace(diagram, trees=[replace(t, name=names[t.number]) for t in diagram.trees])
