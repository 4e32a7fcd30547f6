"""What ``objective="conditional"`` does to the joint fit of any discrete classifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._arguments import seed_of
from ..._data.schema import Schema
from ..._fitted.record import Form
from ..._fitting.progress import progress_bar
from ..._learn.classify.augmented import ClassRows
from ..._learn.classify.conditional import NO_REFIT, ConditionalFit, Refit
from ..._learn.classify.logit_basis import States
from ..._learn.em.runs import Monitor
from ..._learn.select.refits import members_of, pooled_like
from ..._model.classes import with_priors
from ..._model.mixture import Mixture
from ..._model.rounding import rounded


@dataclass(frozen=True, eq=False)
class Discriminative:
    """Trains a joint fit for P(class | row). The members of an ensemble are trained apart."""

    form: Form
    schema: Schema
    data: ClassRows
    priors: np.ndarray

    def _members(self, joint: Mixture) -> list[Mixture]:
        return members_of(joint) if self.form is Form.TREES else [joint]

    def _fit(self, monitor: Monitor) -> ConditionalFit:
        return ConditionalFit(self.data, list(map(States.of, self.schema.columns)), monitor)

    def _applied(self, refit: Refit, joint: Mixture, monitor: Monitor) -> Mixture:
        if refit == NO_REFIT:
            return joint
        members = self._fit(monitor).apply(refit, self._members(joint))
        if self.form is not Form.TREES:
            return members[0]
        return with_priors(rounded(pooled_like(joint, members)), self.priors)

    def apply(self, refit_params: Mapping[str, Any], joint: Mixture) -> Mixture:
        """Train with the settings that an earlier fit chose, as for a resample."""
        return self._applied(Refit(**refit_params), joint, Monitor())

    def choose(
        self, joint: Mixture, learn: Callable[[ClassRows], Mixture], settings: SimpleNamespace
    ) -> tuple[Mixture, dict[str, Any]]:
        """The predictor, and the attributes that tell of it. `learn` gives a fold's joint fit."""
        seed = seed_of(getattr(settings, "random_state", 0))  # without one, a fit is repeatable
        with progress_bar(getattr(settings, "verbose", False), "Refit") as progress:
            monitor = Monitor(progress)
            search = self._fit(monitor).search(lambda fold: self._members(learn(fold)), seed)
            found = {"refit_params_": search.best._asdict(), "refit_results_": search.results()}
            return self._applied(search.best, joint, monitor), found
