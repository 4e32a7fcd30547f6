"""The accelerated EM of a single tree against plain EM."""

from itertools import islice

import numpy as np
import pytest
from oracles import dependent

import pgm_mixtrees as pm
from pgm_mixtrees._fitting.training import read_table_to_fit
from pgm_mixtrees._learn.em.known_weights import accelerated_em, known_weights
from pgm_mixtrees._learn.em.single_tree import start_tree
from pgm_mixtrees._learn.em.steps import em
from pgm_mixtrees._learn.em.training_set import TrainingSet
from pgm_mixtrees._learn.trees.edges import EdgeRule


@pytest.mark.parametrize("smoothing", [0.0, 1.0])
def test_leaps_never_fall_and_reach_plain_ems_optimum_in_fewer_steps(smoothing):
    X = dependent(300, 4, missing=0.6)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(X))
    data = TrainingSet(read_table_to_fit(pm.ChowLiuTree()._settings(), X, None, weights).rows)
    problem = data.problem(data.family(smoothing), EdgeRule())
    start, fixed = start_tree(problem).model, problem.with_fixed_edges()
    plain = [objective for _, objective in em(fixed, start, 600)]
    rounds = accelerated_em(fixed, known_weights(fixed, start), start)
    leaping = [objective for _, objective in islice(rounds, 41)]
    assert leaping[0] == pytest.approx(plain[0], abs=1e-12)
    assert np.diff(leaping).min() > -1e-12
    assert leaping[8] > plain[3 * 8]
    assert leaping[-1] == pytest.approx(plain[-1], abs=1e-7)
