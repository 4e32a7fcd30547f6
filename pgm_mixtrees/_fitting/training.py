"""From the arguments of `fit` to coded rows, and to the rule for choosing edges."""

import math
from collections.abc import Hashable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from .._data import sources
from .._data.inputs import as_table, is_dask
from .._data.rows import Rows
from .._data.schema import Schema, report_unseen
from .._data.schema_builder import SchemaBuilder
from .._data.sources import Labelled, Training, read_training, rows_of
from .._data.survey import warn_of_population_weights
from .._learn.trees.edges import EdgeRule
from .._wording import Option

DEFAULT_SHRINKAGE = 10.0
# The best of many chance edges gains a few nats, and the shrinkage rows a few more. Such edges let
# one tree stand in for several groups.
DEFAULT_PENALTY = 7.0


def names_of(X: Any) -> list[Hashable]:
    return as_table(X._meta if is_dask(X) else X).names


def read_table_to_fit(
    settings: SimpleNamespace, X: Any, y: Any, sample_weight: Any, *, dense: bool = False
) -> Training:
    """Settle the schema, and encode. `dense` rules out the kernels for sparse binary rows."""
    X = X if is_dask(X) else as_table(X)
    choices = settings.categorical, settings.n_bins, settings.numbers, settings.missing_as_state
    measured = getattr(settings, "measured", ())
    counts_pairs = getattr(settings, "counts_pairs", True)
    builder = SchemaBuilder(names_of(X), *choices, y is not None, measured, counts_pairs)
    if is_dask(X):
        from .._data.partitions import read_partitions

        training = read_partitions(X, y, sample_weight, builder)
    else:
        training = read_training(Labelled.to_fit(X, y, sample_weight), builder, dense)
    warn_of_population_weights(training.rows)
    return training


def read_rows(
    schema: Schema, X: Any, handle_unknown: str, sample_weight: Any = None, *, dense: bool = False
) -> Rows:
    """Read a table to fit or validate on, under a schema that is already settled."""
    schema = schema.handling(handle_unknown)
    if is_dask(X):
        from .._data.partitions import encode_partitions

        return encode_partitions(schema, X, sample_weight, handle_unknown)
    data = Labelled.to_fit(as_table(X), None, sample_weight)
    encoded = sources.encode(schema, data.table, data.weights, dense=dense)
    report_unseen(encoded.unseen, handle_unknown)
    return rows_of(schema, encoded.blocks, encoded.incomplete)


def _pairs(schema: Schema, settings: SimpleNamespace, argument: str) -> list[tuple[int, int]]:
    pairs = set()
    for edge in getattr(settings, argument, ()):
        u, v = sorted(schema.position(name, f"node in {argument}") for name in edge)
        if u == v:
            raise ValueError(f"{argument} joins {schema.names[u]!r} to itself. Remove that edge.")
        pairs.add((u, v))
    return sorted(pairs)


def edge_rule(settings: SimpleNamespace, schema: Schema, total: float) -> EdgeRule:
    """Build the rule from whichever of the root, penalty and constraints an estimator has.

    `total` is the weight of all rows.
    """
    root_node = getattr(settings, "root_node", None)
    penalty: Any = getattr(settings, "edge_penalty", 0.0)
    root = 0 if root_node is None else schema.position(root_node, Option("root_node"))
    per_parameter = {"aic": 1.0, "bic": 0.5 * math.log(max(total, 1.0))}.get(penalty)
    # An infinite penalty becomes a huge one, so that no edges cost 0 and not NaN.
    per_edge = 0.0 if isinstance(penalty, str) else min(penalty, 1e200)
    required = _pairs(schema, settings, "required_edges")
    forbidden = _pairs(schema, settings, "forbidden_edges")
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
    shared = bool(getattr(settings, "shared_structure", False))
    must, must_not = (np.array(edges, np.int64).reshape(-1, 2) for edges in (required, forbidden))
    return EdgeRule(root, per_edge, per_parameter, shared, must, must_not)


def settled(arguments: Mapping[str, Any], n_components: int) -> dict[str, Any]:
    """Return the arguments of a `TreeMixture`, with each prior that is "auto" set to a number."""
    penalty, shrinkage = arguments["edge_penalty"], arguments["shrinkage"]
    if penalty == "auto":
        is_default = shrinkage == "auto" and n_components > 1 and not arguments["shared_structure"]
        penalty = DEFAULT_PENALTY if is_default else 0.0
    if shrinkage == "auto":
        shrinkage = DEFAULT_SHRINKAGE if arguments["edge_penalty"] in ("auto", 0) else 0.0
    return {**arguments, "edge_penalty": penalty, "shrinkage": shrinkage * (n_components > 1)}
