"""What an estimator that runs EM says of its runs."""

import numpy as np
from sklearn.utils import Bunch

from .base import Estimator


class ReportsRuns(Estimator):
    @property
    def runs_(self) -> list[Bunch]:
        """The ``history_``, ``n_iter_``, ``converged_`` and ``stop_reason_`` of each run.

        The reason is "converged", "validation" if held-out rows set the number of iterations,
        "stalled" if the objective fell and did not recover, "max_iter", or in a checkpoint
        "unfinished". The first two count as converged.
        """
        return [
            Bunch(
                history_=history,
                n_iter_=len(history),
                converged_=stop.is_converged,
                stop_reason_=stop.value,
            )
            for history, stop in self._fitted.runs or ()
        ]

    @property
    def history_(self) -> np.ndarray:
        """The objective per row after each iteration, up to the model returned.

        It never falls, but in a :class:`TreeMixture` with smooth numbers or `marginal_smoothing`,
        whose M steps are not exact.
        """
        if len(self.runs_) != 1:
            raise AttributeError("Only a single run of EM has a history_. See runs_.")
        return self.runs_[0].history_

    @property
    def n_iter_(self) -> int:
        """The iterations that led to the model; in an ensemble, those of its longest run."""
        return max((run.n_iter_ for run in self.runs_), default=0)

    @property
    def converged_(self) -> bool:
        """Whether every run converged, or was ended by held-out rows."""
        return all(run.converged_ for run in self.runs_)
