"""The user's pgmpy trees as records."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._data.columns import Column, plain
from ..._data.schema import Schema
from ..._limits import MAX_STATES
from ..._model.forests import Forests
from ..._model.mixture import Mixture
from ..._wording import listed


def aligned(factor: Any, schema: Schema, variables: list[int], what: str) -> np.ndarray:
    """A factor's values, with its axes and states in the schema's order."""
    names = [schema.names[j] for j in variables]
    values = np.asarray(factor.values, float).transpose([factor.variables.index(n) for n in names])
    for axis, j in enumerate(variables):
        named, states = list(factor.state_names[schema.names[j]]), schema.columns[j].states
        if not values.shape[axis] == len(named) == len(states) or set(named) != set(states):
            raise ValueError(
                f"{what} gives {schema.names[j]!r} {values.shape[axis]} states named "
                f"{listed(named)}, but elsewhere they are {listed(states)}. Give every CPD the "
                "same state_names."
            )
        if named != states:
            values = values.take([named.index(state) for state in states], axis)
    return values


def _label(state: object) -> object:
    return plain(state) if isinstance(state, np.generic) else state


def _read_tree(schema: Schema, tree: Any, what: str) -> tuple[list[int], list[np.ndarray]]:
    cpds, parents, tables = {cpd.variable: cpd for cpd in tree.get_cpds()}, [], []
    for v, name in enumerate(schema.names):
        above = list(tree.predecessors(name))
        if len(above) > 1:
            raise ValueError(
                f"In {what}, {name!r} has the parents {listed(above)}. A tree allows only one."
            )
        if list(cpds[name].variables[1:]) != above:
            raise ValueError(f"In {what}, the CPD of {name!r} does not match its parent. Redo it.")
        family = [*map(schema.position, above), v]
        table = aligned(cpds[name], schema, family, f"The CPD of {name!r} in {what}")
        sums = table.sum(axis=-1, keepdims=True)
        if not ((table >= 0).all() and np.allclose(sums, 1.0, rtol=0, atol=1e-6)):
            raise ValueError(
                f"In {what}, the CPD of {name!r} is not a distribution: each column must be "
                "non-negative and sum to 1. Correct it, or call its normalize()."
            )
        parents.append(family[0] if above else -1)
        # A table that is right but for rounding is kept bit for bit.
        tables.append((table / np.where(abs(sums - 1) > 1e-14, sums, 1.0)).ravel())
    return parents, tables


def read_trees(networks: Sequence[Any], weights: np.ndarray) -> tuple[Schema, Mixture]:
    from pgmpy.models import DiscreteBayesianNetwork

    for k, tree in enumerate(networks):
        if not isinstance(tree, DiscreteBayesianNetwork):
            raise TypeError(f"Tree {k} is a {type(tree).__name__}, not a DiscreteBayesianNetwork.")
        bare = set(tree.nodes) - {cpd.variable for cpd in tree.get_cpds()}
        if bare or not len(tree):
            raise ValueError(f"Tree {k} has no CPD for {listed(bare) or 'any node'}. Use add_cpds.")
        if set(tree.nodes) != set(networks[0].nodes):
            odd = set(tree.nodes) ^ set(networks[0].nodes)
            raise ValueError(f"Trees 0 and {k} differ in the nodes {listed(odd)}. Give each all.")
    names = list(networks[0].nodes)
    states = {cpd.variable: cpd.state_names[cpd.variable] for cpd in networks[0].get_cpds()}
    for name in names:
        if len(states[name]) > MAX_STATES:
            raise ValueError(
                f"{name!r} has {len(states[name]):,} states, past the limit of {MAX_STATES:,} in a "
                "column. Merge some."
            )
    schema = Schema(names, [Column(tuple(map(_label, states[name]))) for name in names], names)
    parents, tables = zip(*(_read_tree(schema, t, f"tree {k}") for k, t in enumerate(networks)))
    forests = Forests(schema.arities, np.array(parents, np.int32))
    return schema, Mixture(forests, weights, np.concatenate([t for tree in tables for t in tree]))
