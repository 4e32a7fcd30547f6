"""The edges of one Bayesian network, without its tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .marginals import edge_information, hub_information
from .mixture import Mixture


class Graph(NamedTuple):
    """A forest over d variables. A class may be one more parent of each, as variable d.

    All mutual information is in nats, and is conditional on the class if that is a parent.
    """

    parents: np.ndarray  # (d,), -1 for a root
    information: np.ndarray  # (d,): of each variable with its parent
    weight: float = 1.0  # of this network in its model
    members: tuple[int, ...] = ()  # the components, or Gaussian classes, that hold its parameters
    from_class: np.ndarray | None = None  # (d,): the information on the edges from the class
    given_class: int | None = None  # the class that it describes, if each has its own networks
    is_pruned: bool = False  # whether the network links all pairs, and these are the strongest

    def edges(self) -> Iterator[tuple[int, int]]:
        """Each parent and its child. The edges from the class come last."""
        yield from ((u, v) for v, u in enumerate(self.parents.tolist()) if u >= 0)
        if self.from_class is not None:
            yield from ((len(self.parents), v) for v in range(len(self.parents)))


def component_graphs(mixture: Mixture, d: int) -> list[Graph]:
    """A graph for each component, over its first `d` variables."""
    parents, information = mixture.forests.parents[:, :d], edge_information(mixture)[:, :d]
    return [
        Graph(*parts, (k,)) for k, parts in enumerate(zip(parents, information, mixture.weights))
    ]


def augmented_graph(mixture: Mixture, members: np.ndarray, priors: np.ndarray) -> Graph:
    """The graph that these components share. There is one component for each class."""
    group = mixture.select(members)
    return Graph(
        group.forests.parents[0, :-1],
        priors @ edge_information(group)[:, :-1],
        mixture.weights[members].sum(),
        tuple(members.tolist()),
        from_class=hub_information(group)[:-1],
    )
