"""From an estimator's root, penalty and constraints to the rule that chooses edges."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from .._core.edges import EdgeRule
from .._tables.schema import Schema
from .base import check_choice, check_number


def named_pairs(edges: Any, argument: str) -> list[tuple[Hashable, ...]]:
    if edges is None:
        return []
    if not isinstance(edges, Collection):  # an iterator would be empty in the next fit
        raise ValueError(f"{argument} must be a list of pairs of columns, got {edges!r}.")
    for edge in edges:
        if isinstance(edge, str) or not isinstance(edge, Collection) or len(edge) != 2:
            raise ValueError(f"{argument} must be a list of pairs of columns, but holds {edge!r}.")
    return [tuple(edge) for edge in edges]


def _pairs(schema: Schema, edges: Any, argument: str) -> list[tuple[int, int]]:
    pairs = set()
    for edge in named_pairs(edges, argument):
        u, v = sorted(schema.position(name, f"node in {argument}") for name in edge)
        if u == v:
            raise ValueError(f"{argument} joins {schema.names[u]!r} to itself. Remove that edge.")
        pairs.add((u, v))
    return sorted(pairs)


def edge_rule(
    schema: Schema,
    total: float,
    root_node: Hashable,
    edge_penalty: Any,
    required_edges: Any = (),
    forbidden_edges: Any = (),
    *,
    shared: bool = False,
) -> EdgeRule:
    """`total` is the weight of all rows."""
    root = 0 if root_node is None else schema.position(root_node, "root_node")
    per_edge, per_parameter = 0.0, None
    if isinstance(edge_penalty, str):
        aic = check_choice("edge_penalty, if not a number,", edge_penalty, ("aic", "bic")) == "aic"
        per_parameter = 1.0 if aic else 0.5 * math.log(max(total, 1.0))
    elif isinstance(edge_penalty, float) and edge_penalty == math.inf:
        per_edge = 1e200  # as good, and no edges then cost 0, not NaN
    else:
        per_edge = check_number("edge_penalty", edge_penalty)
    required = _pairs(schema, required_edges, "required_edges")
    forbidden = _pairs(schema, forbidden_edges, "forbidden_edges")
    joined, barred = DisjointSet(v for pair in required for v in pair), set(forbidden)
    for u, v in required:
        edge = schema.names[u], schema.names[v]
        if (u, v) in barred:
            raise ValueError(f"The edge {edge!r} is both required and forbidden. Remove one.")
        if not joined.merge(u, v):
            raise ValueError(
                f"The required edges form a cycle, closed by {edge!r}, and a tree has none. "
                "Remove one of its edges."
            )
    pairs = (np.array(edges, np.int64).reshape(-1, 2) for edges in (required, forbidden))
    return EdgeRule(root, per_edge, per_parameter, shared, *pairs)
