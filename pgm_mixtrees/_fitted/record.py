"""The record of a fit. Views, files and the command line read nothing else of an estimator."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.schema import Schema
from .._gaussian.model import Gaussians, Normal
from .._gaussian.tree import gaussian_graphs
from .._learn.em.driver import Run, Stop
from .._model.classes import class_marginals, given_classes
from .._model.graph import Graph, augmented_graph, component_graphs
from .._model.hidden import outline
from .._model.mixture import Mixture
from .._model.structure import PairInformation, Structure
from .._model.summary import can_summarise, summary_tree
from .._rules.rulebook import Rulebook
from .classes import Classes
from .distribution import Distribution, Predictor
from .training_summary import TrainingSummary

# Of the features that a training row has. With fewer, a regressor's joint fit predicts better than
# its additive model, whose terms count on one another.
KNOWN_SHARE = 0.8


class Purpose(Enum):
    """What a model is for."""

    STRUCTURE = "it has edges, and no probabilities"
    DENSITY = "it answers for any variable given any others"
    GROUPS = "it is a density whose components can be read as groups of rows"
    CLASSIFICATION = "it predicts a class, which is the last of its variables"
    REGRESSION = "it predicts a number, which is the last of its variables"


class Form(Enum):
    """How the components of a mixture make up Bayesian networks."""

    TREES = "each is a network over all variables"
    SHARED = "they have the same edges, and form one network under a hidden parent"
    AUGMENTED = "each group, of one for every class, forms one network under the class"
    MULTINET = "each belongs to one class, and is a network over the features"
    HIDDEN = "each is a network over all variables and a hidden parent of each"


class RunReport(NamedTuple):
    history: np.ndarray
    stop: Stop

    @classmethod
    def of(cls, runs: Iterable[Run]) -> tuple[RunReport, ...]:
        return tuple(cls(np.array(run.history), run.stop) for run in runs)


@dataclass(frozen=True, eq=False)
class Fitted:
    kind: str  # the name of the estimator's class
    schema: Schema  # without the class
    model: Mixture | Structure | Gaussians  # in a classifier's mixture, the class is last
    form: Form = Form.TREES
    class_name: Hashable = None
    classes: Classes | None = None  # of a classifier
    runs: tuple[RunReport, ...] | None = None  # of an estimator that reports on EM
    # What else the fit found, by the name of the public attribute: `cv_results_`, `coef_`, …
    attributes: Mapping[str, Any] = field(default_factory=dict)
    inputs: list[Hashable] | None = None  # the columns fitted on, if the class was among them
    reading: Mapping[str, Any] | None = None  # how the command line read the table
    unfinished: Mapping[int, Run] | None = None  # in a checkpoint, the runs by number
    training_summary: TrainingSummary | None = (
        None  # of the rows fitted on; files of format 1 have none
    )
    pair_information: PairInformation | None = None  # in the rows of a single tree
    rules: Rulebook | None = None  # None if the fit neither sought any nor was given any
    regression: pd.DataFrame | None = None  # of groups on covariates, as `regress` gave it
    outcomes: pd.DataFrame | None = None  # of groups, as `outcomes` gave them
    predictor: Mixture | None = None  # `model`, trained discriminatively for its last variable
    settings: SimpleNamespace | None = None  # the checked arguments; a file has them apart
    outline_of: Fitted | None = None  # see `shown`

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}  # and nothing cached

    @property
    def purpose(self) -> Purpose:
        if isinstance(self.model, Structure):
            return Purpose.STRUCTURE
        if self.classes is not None:
            return Purpose.CLASSIFICATION
        if self.kind == "TreeMixtureRegressor":
            return Purpose.REGRESSION
        is_one_mixture = self.has_components and not self.mixture.member_of.any()
        return Purpose.GROUPS if is_one_mixture and len(self.mixture) > 1 else Purpose.DENSITY

    @property
    def trials(self) -> Mapping[str, np.ndarray]:
        """The sizes that were tried on held-out rows, as ``cv_results_``; empty if none was."""
        return self.attributes.get("cv_results_", {})

    @property
    def counts_groups(self) -> bool:
        """Whether the fit chose among numbers of groups, and so has a table of them."""
        return "selection_" in self.attributes

    @property
    def predicts(self) -> bool:
        """Whether the last variable is a class, or a number, that the model is to predict."""
        return self.purpose in (Purpose.CLASSIFICATION, Purpose.REGRESSION)

    @property
    def target_name(self) -> Hashable:
        """The name of the class or the number that the model was fitted for, or else None."""
        return self.variables.names[-1] if self.predicts else self.class_name

    @property
    def has_tables(self) -> bool:
        """Whether the model has CPTs, and so a `mixture` and a `joint`."""
        return isinstance(self.model, Mixture)

    @property
    def is_gaussian(self) -> bool:
        return isinstance(self.model, Gaussians)

    @property
    def has_components(self) -> bool:
        """Whether each graph is a component of a mixture over all the variables."""
        return self.has_tables and self.form in (Form.TREES, Form.SHARED)

    @cached_property
    def graphs(self) -> list[Graph]:
        """The edges of each network. All views and the bootstrap read a model's edges here."""
        model = self.model
        if isinstance(model, Structure):
            return [
                Graph(model.parents, model.edge_information, from_class=model.class_information)
            ]
        if isinstance(model, Gaussians):
            is_shared = "coef_" in self.attributes
            return gaussian_graphs(model, self.normals, self.target.priors, is_shared)
        if self.form is Form.HIDDEN:
            return self.shown.graphs
        if self.form is Form.AUGMENTED:
            priors = self.target.priors
            return [augmented_graph(model, group, priors) for group in self.network_components]
        if self.form is Form.MULTINET:
            graphs = component_graphs(model, len(self.schema.names))
            return [
                g._replace(given_class=c) for g, c in zip(graphs, self.network_classes.tolist())
            ]
        return component_graphs(model, len(self.variables.names))

    @property
    def node_names(self) -> list[Hashable]:
        """The names of the nodes of `graphs`. If the class is a node, it is the last."""
        graph = self.graphs[0]
        n_nodes = len(graph.parents) + (graph.from_class is not None)
        return [*self.schema.names, self.class_name][:n_nodes]

    @property
    def mixture(self) -> Mixture:
        assert isinstance(self.model, Mixture)
        return self.model

    @property
    def n_members(self) -> int:
        """The number of mixtures in the ensemble; in a multinet, in that of each class."""
        if not self.has_tables or self.form is Form.AUGMENTED:
            return 1
        count = len(np.unique(self.mixture.member_of))
        return max(1, count // len(self.target.labels)) if self.form is Form.MULTINET else count

    @cached_property
    def shown(self) -> Fitted:
        """What pictures and tables show.

        Of hidden trees, that is their one tree over the columns. Of an ensemble it is its summary
        tree, or in a multinet that of each class, unless it is too large for that.
        """
        if self.form is Form.HIDDEN:
            return replace(self, model=outline(self.mixture), form=Form.TREES, outline_of=self)
        if self.n_members == 1 or not can_summarise(self.mixture):
            return self
        root = int(self.mixture.forests.order[0, 0])
        if self.form is not Form.MULTINET:
            last = len(self.variables.names) - 1
            tree = summary_tree(self.mixture, last if self.predicts else root)
            return replace(self, model=tree, form=Form.TREES, runs=None, outline_of=self)
        owners, priors = self.network_classes, self.target.priors
        possible = np.flatnonzero(priors)
        parts = [self.mixture.select(np.flatnonzero(owners == c)) for c in possible]
        trees = Mixture.ensemble([summary_tree(part, root) for part in parts], priors[possible])
        return replace(self, model=trees, outline_of=self)

    @property
    def is_summary(self) -> bool:
        """Whether this record is the summary tree of an ensemble, as `shown` gives it."""
        return self.outline_of is not None and self.outline_of.form is not Form.HIDDEN

    @property
    def exact(self) -> Fitted:
        """The whole model that `shown` stands for. Questions about more than one edge need it."""
        return self.outline_of or self

    @property
    def structure(self) -> Structure:
        """The edges and the mutual information of a structure learner, or of a single tree."""
        if isinstance(self.model, Structure):
            return self.model
        (graph,) = self.graphs
        return Structure(graph.parents, graph.information, self.pair_information)

    @property
    def is_conditional(self) -> bool:
        """Whether a classifier was fitted for P(class | row) alone."""
        return "refit_params_" in self.attributes

    @property
    def lacks_joint(self) -> bool:
        """Whether `model` is such a classifier, without its joint fit: files of format 2 are."""
        return self.is_conditional and self.predictor is None

    @cached_property
    def predicting(self) -> Fitted:
        """The record of the networks that predict, which are the ones that the user is handed."""
        if self.predictor is None:
            return self
        return replace(self, model=self.predictor, predictor=None)

    @property
    def _least_known(self) -> float:
        """How many features must be known for `predictor` to answer."""
        if self.purpose is not Purpose.REGRESSION or self.training_summary is None:
            return 0.0
        return KNOWN_SHARE * float(
            (1 - self.training_summary.gaps[:-1] / self.training_summary.n_rows).sum()
        )

    @property
    def gaussians(self) -> Gaussians:
        assert isinstance(self.model, Gaussians)
        return self.model

    @property
    def target(self) -> Classes:
        assert self.classes is not None
        return self.classes

    @cached_property
    def variables(self) -> Schema:
        """The features, and after them the class, whose name may clash with one of theirs."""
        if self.classes is None:
            return self.schema
        return self.schema.with_column(self.class_name, self.classes.column)

    @cached_property
    def features(self) -> Schema:
        """The columns of the user's `X`: in a regressor's schema, all but the last."""
        schema = self.schema
        if self.purpose is not Purpose.REGRESSION:
            return schema
        return Schema(schema.names[:-1], schema.columns[:-1], schema.inputs[:-1])

    @cached_property
    def joint(self) -> Distribution:
        """The distribution of all variables, a classifier's class among them."""
        if self.classes is not None:
            self.schema.check_free(self.class_name, "class_node")
        predictor = None if self.predictor is None else Predictor(self.predictor, self._least_known)
        return Distribution(
            self.variables, self.mixture, self.kind, self.lacks_joint, self.rules, predictor
        )

    @cached_property
    def given_classes(self) -> dict[int, Mixture]:
        """P(features | class), for each class that is possible."""
        possible = np.flatnonzero(self.target.priors).tolist()
        return dict(zip(possible, given_classes(self.predicting.mixture, possible)))

    @cached_property
    def normals(self) -> list[Normal]:
        return self.gaussians.normals()

    @property
    def network_components(self) -> np.ndarray:
        """(networks, components in each)."""
        size = len(self.target.labels) if self.form is Form.AUGMENTED else 1
        return np.arange(len(self.mixture)).reshape(-1, size)

    @property
    def network_weights(self) -> np.ndarray:
        return self.mixture.weights[self.network_components].sum(axis=1)

    @property
    def network_classes(self) -> np.ndarray:
        """In a multinet, the position of each network's class."""
        return class_marginals(self.mixture).argmax(axis=1)


def record_of(model: object) -> Fitted | None:
    """The record of one of this package's models of a table. It raises if that is not fitted."""
    return model.__mixtrees_record__() if hasattr(model, "__mixtrees_record__") else None
