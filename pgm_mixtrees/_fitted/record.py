"""The record of a fit. Views, files and the command line read nothing else of an estimator."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._data.schema import Schema
from .._gaussian.model import Gaussians, Normal
from .._learn.em.driver import Run, Stop
from .._model.classes import class_shares, given_classes
from .._model.hidden import outline
from .._model.marginals import edge_information
from .._model.mixture import Mixture
from .._model.structure import PairInformation, Structure
from .._model.summary import can_summarise, summary_tree
from .census import Census
from .classes import Classes
from .distribution import Distribution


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
    census: Census | None = None  # of the rows fitted on; files of format 1 have none
    pair_information: PairInformation | None = None  # in the rows of a single tree
    outline_of: Fitted | None = None  # see `shown`

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}  # and nothing cached

    @property
    def mixture(self) -> Mixture:
        assert isinstance(self.model, Mixture)
        return self.model

    @property
    def n_members(self) -> int:
        """How many mixtures were pooled; in a multinet, for each class."""
        if not isinstance(self.model, Mixture) or self.form is Form.AUGMENTED:
            return 1
        count = len(np.unique(self.model.member_of))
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
            predicts = self.classes is not None or self.is_regressor
            tree = summary_tree(self.mixture, len(self.variables.names) - 1 if predicts else root)
            return replace(self, model=tree, form=Form.TREES, runs=None, outline_of=self)
        owners, priors = self.network_classes, self.target.priors
        possible = np.flatnonzero(priors)
        parts = [self.mixture.select(np.flatnonzero(owners == c)) for c in possible]
        trees = Mixture.pool([summary_tree(part, root) for part in parts], priors[possible])
        return replace(self, model=trees, outline_of=self)

    @property
    def is_summary(self) -> bool:
        """Whether this is the `shown` of an ensemble."""
        return self.outline_of is not None and self.outline_of.form is not Form.HIDDEN

    @property
    def exact(self) -> Fitted:
        """The reverse of `shown`, for questions that reach past one edge."""
        return self.outline_of or self

    @property
    def structure(self) -> Structure:
        """That of a structure learner, or of a single tree."""
        if isinstance(self.model, Structure):
            return self.model
        (parents,), (information,) = self.mixture.forests.parents, edge_information(self.mixture)
        return Structure(parents, information, self.pair_information)

    @property
    def is_regressor(self) -> bool:
        """Whether the last variable of the schema is a number to be predicted."""
        return self.kind == "TreeMixtureRegressor"

    @property
    def is_conditional(self) -> bool:
        """Whether a classifier was fitted for P(class | row) alone."""
        return "refit_params_" in self.attributes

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
    def joint(self) -> Distribution:
        """The distribution of all variables, a classifier's class among them."""
        if self.classes is not None:
            self.schema.check_free(self.class_name, "class_node")
        return Distribution(self.variables, self.mixture, self.kind, self.is_conditional)

    @cached_property
    def given_classes(self) -> dict[int, Mixture]:
        """P(features | class), for each class that is possible."""
        possible = np.flatnonzero(self.target.priors).tolist()
        return dict(zip(possible, given_classes(self.mixture, possible)))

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
        return class_shares(self.mixture).argmax(axis=1)


def record_of(model: object) -> Fitted | None:
    """The record of one of this package's models of a table. It raises if that is not fitted."""
    return model.__mixtrees_record__() if hasattr(model, "__mixtrees_record__") else None
