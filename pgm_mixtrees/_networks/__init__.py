"""Records to pgmpy and back. pgmpy takes seconds to import, so it is imported on use."""

from .building import Edge, check_free, dag, factor, forest_edges, hub_network, trees
from .engine import engine_joint
from .gaussian import gaussian_network
from .reading import from_trees

__all__ = [
    "Edge",
    "check_free",
    "dag",
    "engine_joint",
    "factor",
    "forest_edges",
    "from_trees",
    "gaussian_network",
    "hub_network",
    "trees",
]
