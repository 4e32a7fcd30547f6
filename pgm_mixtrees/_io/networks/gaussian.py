"""A Gaussian as a pgmpy network."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from ..._fitted.record import Fitted
from ..._gaussian.model import LinearCPD
from .building import with_edges

if TYPE_CHECKING:
    from pgmpy.models import LinearGaussianBayesianNetwork


def _network(names: list[Hashable], regressions: list[LinearCPD]) -> LinearGaussianBayesianNetwork:
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    edges = [
        (names[u], name, information)
        for name, regression in zip(names, regressions)
        for u, information in zip(regression.parents, regression.information)
    ]
    network = with_edges(LinearGaussianBayesianNetwork(), names, edges)
    network.cpds = [
        LinearGaussianCPD(
            name,
            [regression.intercept, *regression.slopes],
            regression.deviation,
            [names[u] for u in regression.parents],
        )
        for name, regression in zip(names, regressions)
    ]
    return network


def gaussian_networks(fitted: Fitted) -> list[LinearGaussianBayesianNetwork]:
    """Build a linear Gaussian network for each class."""
    forests = fitted.gaussians.parents
    return [
        _network(fitted.schema.names, normal.regressions(None if forests is None else forests[c]))
        for c, normal in enumerate(fitted.normals)
    ]
