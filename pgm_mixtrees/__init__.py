"""Chow-Liu trees, TAN and mixtures of trees as native pgmpy networks."""

# ruff: noqa: F405
import importlib as _importlib
import typing as _typing
from importlib.metadata import version as _version

__version__ = _version("pgm_mixtrees")
__all__ = [
    "AODEClassifier",
    "ChowLiuStructure",
    "ChowLiuTree",
    "DigitFeatures",
    "GaussianClassifier",
    "HiddenTree",
    "LatentClasses",
    "MultinetClassifier",
    "NaiveBayesClassifier",
    "SPODEClassifier",
    "TANClassifier",
    "TANStructure",
    "TreeClustering",
    "TreeImputer",
    "TreeMixture",
    "TreeMixtureCV",
    "TreeMixtureClassifier",
    "TreeMixtureRegressor",
    "audit",
    "bootstrap",
    "draw",
    "edge_probabilities",
    "export",
    "load",
    "read_table",
    "report",
    "survey_weights",
    "synthesize",
]

if _typing.TYPE_CHECKING:
    from ._public import *  # noqa: F403
else:
    # scikit-learn and numba take seconds to import, and `mixtrees --help` needs neither.
    def __getattr__(name: str) -> _typing.Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module("._public", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
