"""Every cell given the rest of its row, against the joint distribution listed in full."""

import itertools

import numpy as np
from hypothesis import given
from oracles import seeds

from pgm_mixtrees._gaussian.model import Normal, log_ratios, log_ratios_without
from pgm_mixtrees._model.cell_given_rest import given_rest
from pgm_mixtrees._model.forests import Forests
from pgm_mixtrees._model.mixture import Mixture


def mixture_with_zeros(rng):
    d, count = rng.integers(1, 6), rng.integers(1, 4)
    parents = np.full((count, d), -1, np.int32)
    for forest in parents:
        order = rng.permutation(d)
        for i in range(1, d):
            forest[order[i]] = order[rng.integers(i)] if rng.random() < 0.8 else -1
    forests = Forests(rng.integers(1, 4, d), parents)
    counts = rng.random(forests.n_cells) * (rng.random(forests.n_cells) < 0.7)
    return Mixture.from_counts(forests, rng.random(count), counts)


def listed_joint(mixture):
    joint = np.zeros(mixture.arities)
    for row in itertools.product(*map(range, mixture.arities)):
        for k, parents in enumerate(mixture.forests.parents):
            cells = [
                mixture.table(k, v)[row[u] if u >= 0 else 0, row[v]] for v, u in enumerate(parents)
            ]
            joint[row] += mixture.weights[k] * np.prod(cells)
    return joint


@given(seeds)
def test_each_cell_is_as_in_the_listed_joint_even_where_its_row_is_impossible(seed):
    rng = np.random.default_rng(seed)
    mixture = mixture_with_zeros(rng)
    joint, rows = (
        listed_joint(mixture),
        rng.integers(-1, mixture.arities, (6, len(mixture.arities))),
    )
    scores, probabilities = given_rest(mixture, rows)
    by_column = np.split(probabilities, np.cumsum(mixture.arities)[:-1], axis=1)
    for (i, row), v in itertools.product(enumerate(rows), range(joint.ndim)):
        kept = tuple(slice(None) if j == v or x < 0 else slice(x, x + 1) for j, x in enumerate(row))
        expected = np.moveaxis(joint[kept], v, 0).reshape(joint.shape[v], -1).sum(axis=1)
        np.testing.assert_allclose(np.exp(scores[i, v]), expected.sum(), rtol=1e-10)
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(by_column[v][i], expected / expected.sum(), rtol=1e-10)


def test_hundreds_of_unlikely_cells_below_a_gap_do_not_underflow():
    # The leaves say 0 by a factor of 10^1500, but the root rules that out for their hub.
    forests = Forests(np.full(502, 2), np.array([[-1, 0, *[1] * 500]], np.int32))
    tables = np.array([0.5, 0.5, 0, 1, 0, 1, *[0.999, 0.001, 0.001, 0.999] * 500])
    scores = given_rest(
        Mixture(forests, np.ones(1), tables), np.array([[0, -1, *[0] * 500]])
    ).scores
    np.testing.assert_allclose(
        scores[0, [0, 2]], [500 * np.log(0.001), np.log(0.5) + 499 * np.log(0.001)]
    )


@given(seeds)
def test_gaussian_cells_are_summed_out_as_if_one_by_one(seed):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(3, 4, 6))
    normals = [Normal(rng.normal(size=4), f @ f.T, np.full(4, 1e-9)) for f in factors]
    values = np.where(rng.random((12, 4)) < 0.3, np.nan, rng.normal(size=(12, 4)))
    values[0, 0] = 1e12
    found = log_ratios_without(normals, values)
    for j in range(4):
        expected = log_ratios(normals, np.where(np.arange(4) == j, np.nan, values))
        np.testing.assert_allclose(found[:, j], expected, rtol=1e-9, atol=1e-9)
