"""The model that `fit` is asked for, with the defaults that follow from the flags and the table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import click

from .._data.kinds import MAX_WHOLE_NUMBERS
from .models import GROUPS, REGRESSOR, build, choose, takes
from .terminal import note
from .training import Roles, TrainingTable


@dataclass(frozen=True)
class Request:
    name: str  # as in --model
    roles: Roles
    settings: dict[str, Any]  # by the estimators' keywords; None where no flag is given
    seed: int
    jobs: int | None
    progress: bool

    @classmethod
    def of(
        cls,
        name: str | None,
        roles: Roles,
        settings: dict[str, Any],
        seed: int,
        jobs: int | None,
        progress: bool,
    ) -> Request:
        settings = settings | {"categorical": roles.labels(), "missing_as_state": roles.gap_states}
        if roles.beside and (roles.target or (name := name or "groups") not in GROUPS):
            raise click.UsageError(
                f"--covariate and --outcome need --model {' or '.join(GROUPS)}, and no --target."
            )
        asks_for_classes = bool(name or roles.target in roles.categorical)
        roles = replace(roles, classifies=asks_for_classes and name != REGRESSOR)
        name = name or ("tan" if roles.target else "mixture")
        return cls(name, roles, settings, seed, jobs, progress)

    @property
    def counts_pairs(self) -> bool:
        return self.name not in ("naive-bayes", "gaussian")

    def suited_to(self, table: TrainingTable) -> Request:
        """Adapt the request to the table's labels, and to a target that needs a regressor."""
        roles, target = self.roles, self.roles.target
        suited = replace(self, settings=self.settings | {"categorical": roles.labels(table)})
        if self.name == REGRESSOR:
            return suited
        profile = table.profiles.get(target)
        if profile and profile.is_measured and not roles.classifies:
            note(
                f"The --target {target!r} has more than {MAX_WHOLE_NUMBERS} different values, so "
                "the model is a regressor. If they are codes of classes, name it with "
                "--categorical."
            )
            return replace(suited, name=REGRESSOR)
        roles.point_out_classes(table)
        return suited

    def estimator(self) -> Any:
        kind, settings = choose(self.name, bool(self.roles.target), self.settings)
        verbose = {"verbose": True} if self.progress and takes(kind, "verbose") else {}
        return build(kind, self.name, self.seed, self.jobs, **settings, **verbose)
