"""Every public name. The package imports this on first use."""

# ruff: noqa: F401
from ._data.survey import survey_weights
from ._digits.features import DigitFeatures
from ._estimators.classifiers.augmented import (
    AODEClassifier,
    NaiveBayesClassifier,
    SPODEClassifier,
    TANClassifier,
)
from ._estimators.classifiers.gaussian import GaussianClassifier
from ._estimators.classifiers.mixtures import MultinetClassifier, TreeMixtureClassifier
from ._estimators.clustering import LatentClasses, TreeClustering
from ._estimators.hidden_tree import HiddenTree
from ._estimators.imputer import TreeImputer
from ._estimators.loading import load
from ._estimators.mixture import TreeMixture
from ._estimators.regressor import TreeMixtureRegressor
from ._estimators.search import TreeMixtureCV
from ._estimators.structure import ChowLiuStructure, TANStructure
from ._estimators.synthesis import synthesize
from ._estimators.tree import ChowLiuTree
from ._evaluate.auditing import audit
from ._evaluate.bootstrap import bootstrap
from ._evaluate.edge_probabilities import edge_probabilities
from ._evaluate.report import report
from ._io.export import export
from ._io.tables.reading import read_table
from ._views.drawing import draw
