"""A Gaussian as a pgmpy network."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from .._core.gaussian import Regression
from .building import with_edges

if TYPE_CHECKING:
    from pgmpy.models import LinearGaussianBayesianNetwork


def gaussian_network(
    names: list[Hashable], regressions: list[Regression]
) -> LinearGaussianBayesianNetwork:
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    edges = [
        (names[u], name, information)
        for name, own in zip(names, regressions)
        for u, information in zip(own.parents, own.information)
    ]
    network = with_edges(LinearGaussianBayesianNetwork(), names, edges)
    network.cpds = [
        LinearGaussianCPD(
            name, [own.intercept, *own.slopes], own.deviation, [names[u] for u in own.parents]
        )
        for name, own in zip(names, regressions)
    ]
    return network
