"""A forest without tables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._limits import MAX_INFORMATION_COLUMNS, MAX_TREE_INFORMATION_COLUMNS

# Gives the (d, d) table of mutual information, which takes about as long as the fit.
PairInformation = Callable[[], np.ndarray]


class Structure(NamedTuple):
    """What a structure learner finds. Information is in nats, and conditional on any class."""

    parents: np.ndarray  # (d,), -1 for a root
    edge_information: np.ndarray  # (d,): of each column with its parent
    pair_information: PairInformation | None  # None if there are too many columns
    class_information: np.ndarray | None = None  # (d,): of each column with the class

    def information_table(self) -> np.ndarray:
        if self.pair_information is None:
            raise TooWideError(
                f"mutual_information_ is limited to {MAX_INFORMATION_COLUMNS:,} columns, or "
                f"{MAX_TREE_INFORMATION_COLUMNS:,} in a ChowLiuTree, and there are "
                f"{len(self.parents):,}. A tree that an earlier release saved has none. Fit a "
                "ChowLiuStructure, or read the weights of the edges of dag_."
            )
        return self.pair_information()


class TooWideError(ValueError, AttributeError):
    """Also an AttributeError, so that listing an estimator's attributes does not fail."""
