"""The count of rows behind each cell of a tree's CPTs, observed or expected."""

from functools import partial

import numpy as np

from ..._data.blocks import Block
from ..._fitted.record import Fitted
from ..._learn.weighting import responsibilities
from ..._model.graph import Graph
from ..._model.marginals import edge_marginals
from ..._model.mixture import Mixture
from .subject import Subject


def _counts(whole: Mixture, places: np.ndarray, block: Block) -> np.ndarray:
    shares = responsibilities(whole, block).weights[places]
    is_possible = np.isfinite(block.scores(whole.select(places)))  # not so in another class
    return block.table_counts(whole.select(places), shares * is_possible)


def _sharing_rows(fitted: Fitted, graph: Graph) -> np.ndarray:
    """The components of the graph's own ensemble member, whose responsibilities sum to 1."""
    if graph.from_class is not None:
        return np.array(graph.members)
    member_of = fitted.mixture.member_of
    same_class = [other.given_class == graph.given_class for other in fitted.graphs]
    return np.flatnonzero((member_of == member_of[graph.members[0]]) & same_class)


def support_of(subject: Subject, graph: Graph) -> np.ndarray | None:
    """The rows behind each cell of the tables of a graph's components, or None if unknown."""
    fitted, together = subject.fitted, _sharing_rows(subject.fitted, graph)
    whole, places = fitted.mixture.select(together), np.searchsorted(together, graph.members)
    if not whole.weights[places].any():
        return None
    if subject.study and subject.study.rows:
        return subject.study.rows.parts.sum(partial(_counts, whole, places))
    if subject.training_summary is None or fitted.is_conditional:
        return None
    group, total = whole.select(places), subject.training_summary.total
    if graph.given_class is not None:
        total *= fitted.target.priors[graph.given_class]
    rows = total * group.weights / whole.weights.sum()
    return edge_marginals(group) * group.forests.per_cell(rows[:, None])
