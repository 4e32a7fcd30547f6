"""A family of tables that the package does not know serves every fit under a fixed prior."""

from dataclasses import dataclass

import numpy as np
import pytest
from oracles import dependent, fit, never_falls

import pgm_mixtrees as pm
from pgm_mixtrees._learn.em.training_set import TrainingSet
from pgm_mixtrees._learn.trees.family import Family
from pgm_mixtrees._model.mixture import Mixture


@dataclass(frozen=True, eq=False)
class UniformRoots(Family):
    """Free tables, but the first column is uniform."""

    counter: object

    def gains(self, pairs):
        return pairs.gains()

    def fit(self, forests, masses, counts):
        is_first = forests.per_cell(np.arange(len(forests.arities)) == 0)
        return Mixture.from_counts(forests, masses, np.where(is_first, 1.0, counts + 1e-9))

    def log_prior(self, model):
        return 0.0


@pytest.mark.parametrize("name", ["ChowLiuTree", "TreeMixture", "TreeClustering"])
def test_a_new_family_needs_only_its_class_and_one_line(name, monkeypatch):
    monkeypatch.setattr(TrainingSet, "_family_of", lambda _, free, *__: UniformRoots(free.counter))
    X = dependent(300).query("a != 'p' or b == 'p'")
    model = fit(name, X)
    np.testing.assert_allclose(model.query(["a"]).values, 1 / 3)
    assert never_falls(getattr(model, "history_", [0]))
    resampled = pm.bootstrap(model, X, n_resamples=2, random_state=0).query("a")
    np.testing.assert_allclose(resampled[["low", "high"]], 1 / 3)
