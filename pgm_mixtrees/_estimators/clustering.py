"""Finding the groups in a table, and counting them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from types import SimpleNamespace
from typing import Any

from .._docstrings import documented
from .groups import Groups


@documented
class TreeClustering(Groups):
    """Latent class analysis in which the groups keep the dependencies that pay for themselves.

    Columns that go together within the groups get an edge, and are not taken for further groups.
    All groups have the same edges, unless the rows pay for different ones. The number of groups is
    the one with the lowest BIC. The result offers all that a density does.

    Parameters
    ----------
    {group_sizes}
    edge_penalty : float, "aic" or "bic", default="bic"
        As in :class:`TreeMixture`. ``float("inf")`` gives groups without edges.
    {equivalent_sample_size}
    effort : float, default=1.0
        Scales the number of starts.
    {root_node random_state n_jobs verbose smooth_columns handle_unknown rules}

    Attributes
    ----------
    {group_attributes}
    """

    def __init__(
        self,
        n_components: int | Iterable[int] | None = None,
        *,
        edge_penalty: float | str = "bic",
        equivalent_sample_size: float = 1.0,
        effort: float = 1.0,
        root_node: Hashable = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        numbers: str = "smooth",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        rules: Any = None,
    ) -> None:
        self._store(locals())


@documented
class LatentClasses(Groups):
    """The textbook latent class model, as in poLCA: columns are independent within each group.

    It has no edges and no prior, and the points of a scale are labels. The number of groups is the
    one with the lowest BIC. The result offers all that a density does.

    Parameters
    ----------
    {group_sizes}
    effort : float, default=1.0
        Scales the number of random starts, which is 30 for each size.
    {random_state n_jobs verbose columns handle_unknown rules}

    Attributes
    ----------
    {group_attributes}

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame([list("yyyy")] * 60 + [list("nnnn")] * 40, columns=list("abcd"))
    >>> LatentClasses(random_state=0).fit(table).weights_.round(2)
    array([0.6, 0.4])
    """

    def __init__(
        self,
        n_components: int | Iterable[int] | None = None,
        *,
        effort: float = 1.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        numbers: str = "binned",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        rules: Any = None,
    ) -> None:
        self._store(locals())

    def _settings(self) -> SimpleNamespace:
        arguments = vars(super()._settings())
        return SimpleNamespace(**arguments, edge_penalty=math.inf, equivalent_sample_size=0.0)
