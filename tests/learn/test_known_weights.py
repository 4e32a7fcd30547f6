"""The accelerated EM of a single tree against plain EM."""

import numpy as np
import pytest
from oracles import dependent

import pgm_mixtrees as pm
from pgm_mixtrees._fitting.training import read_table_to_fit
from pgm_mixtrees._learn.em.driver import Run, Stopping, drive, run_em
from pgm_mixtrees._learn.em.gaps import MixtureStep
from pgm_mixtrees._learn.em.single_tree import start_tree
from pgm_mixtrees._learn.em.steps import Pause, Problem
from pgm_mixtrees._learn.em.training_set import TrainingSet
from pgm_mixtrees._learn.trees.edges import EdgeRule


@pytest.mark.parametrize("smoothing", [0.0, 1.0])
def test_extrapolation_never_falls_and_reaches_plain_ems_optimum_in_fewer_steps(smoothing):
    X = dependent(300, 4, missing=0.6)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(X))
    data = TrainingSet(read_table_to_fit(pm.ChowLiuTree()._settings(), X, None, weights).rows)
    problem = Problem(data.rows, data.family(smoothing), EdgeRule())
    start, fixed = start_tree(problem).model, problem.with_fixed_edges()
    plain = drive(MixtureStep(fixed, 0.0, Pause(), 600), Run(start), Stopping(600)).history
    extrapolated = run_em(fixed, Run(start), Stopping(40)).history
    assert np.diff(extrapolated).min() > -1e-12
    assert extrapolated[7] > plain[3 * 8]
    assert extrapolated[-1] == pytest.approx(plain[-1], abs=1e-7)
