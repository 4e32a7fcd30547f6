"""Tables that smooth themselves, against counting again without each row."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from oracles import dependent, fit, never_falls, seeds, skeleton
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score

from pgm_mixtrees import ChowLiuTree, TreeImputer, TreeMixture, TreeMixtureCV
from pgm_mixtrees._fitting.training import read_table_to_fit
from pgm_mixtrees._kernels.back_off import Columns, Estimates, back_off_tables
from pgm_mixtrees._kernels.leave_one_out import STRENGTHS
from pgm_mixtrees._kernels.normal_evidence import LEAST_VARIANCE, Ratios, normal_ratios
from pgm_mixtrees._learn.em.driver import Stop, Stopping
from pgm_mixtrees._learn.select.learner import Adapted, Learner
from pgm_mixtrees._learn.trees.edges import EdgeRule


def counted(cells, weights, shape):
    counts = np.zeros(shape)
    np.add.at(counts, tuple(cells.T), weights)
    return counts


def left_out_probabilities(cells, weights, estimate, shape):
    """Of each row, from the counts of all the others."""
    others = (np.arange(len(cells)) != row for row in range(len(cells)))
    tables = (estimate(counted(cells[kept], weights[kept], shape)) for kept in others)
    return np.array([table[tuple(cell)] for table, cell in zip(tables, cells)])


def mixed(evidence, table, strength):
    return (evidence + strength * table) / (evidence.sum(axis=1, keepdims=True) + strength)


def strength_by_recounting(cells, weights, estimate_with, shape):
    logs = [
        weights @ np.log(left_out_probabilities(cells, weights, estimate_with(one), shape))
        for one in STRENGTHS
    ]
    return np.exp(np.average(np.log(STRENGTHS), weights=np.exp(logs - np.max(logs))))


@given(seeds)
def test_the_formula_equals_counting_again_without_each_row(seed):
    rng, shape = np.random.default_rng(seed), (4, 3)
    target = rng.dirichlet(np.ones(3), 4)
    # Whole rows share their cells. The last row has a small responsibility, and a cell to itself.
    cells = np.vstack([rng.integers(3, size=(rng.integers(1, 25), 2)), [3, 1]])
    weights = np.append(np.ones(len(cells) - 1), 0.3)
    counts = counted(cells, weights, shape)
    tilt = target * counts.sum() / (counts.sum(axis=1) @ target)

    def tilted_with(strength):
        return lambda counts: mixed(tilt * counts.sum(axis=0), target, strength)

    tilted = tilted_with(strength_by_recounting(cells, weights, tilted_with, shape))

    def table_with(strength):
        return lambda counts: mixed(counts, tilted(counts), strength)

    strength = strength_by_recounting(cells, weights, table_with, shape)
    held_out = left_out_probabilities(cells, weights, table_with(strength), shape)

    groups = np.array([0, 1, 2, 3, 0, 1, 2])
    columns = Columns(np.array([0, 4, 7]), np.zeros(2, bool), np.zeros(7), groups)
    found = Estimates(target.flatten(), target.flatten(), np.empty(12), np.empty(1), np.empty(1))
    edge = np.array([0], np.int32), np.array([1]), np.array([0])
    back_off_tables(columns, *edge, counts.ravel(), 1.0, 1.0, found)
    np.testing.assert_allclose(found.tables.reshape(shape), table_with(strength)(counts))
    np.testing.assert_allclose(found.held_out.reshape(shape)[tuple(cells.T)], held_out)
    np.testing.assert_allclose(found.pseudocounts.reshape(shape), strength * tilted(counts))
    assert found.scores[0] == pytest.approx(weights @ np.log(held_out))


@given(seeds)
def test_a_normal_without_a_row_equals_the_regression_on_the_others(seed):
    rng, scores = np.random.default_rng(seed), np.linspace(-2, 2, 6)
    cells = np.vstack([rng.integers(6, size=(20, 2)), [[0, 0], [0, 5], [5, 0], [5, 5]]])
    counts = counted(cells, 1.0, (6, 6))
    ratios = Ratios(np.empty((6, 6)), np.empty((6, 6)))
    normal_ratios(counts, np.ones((6, 6)), scores, scores, 0.0, 1.0, ratios)

    def density(rows, x, y):
        line = np.polynomial.Polynomial.fit(*scores[rows].T, 1)
        variance = np.mean((scores[rows[:, 1]] - line(scores[rows[:, 0]])) ** 2)
        return norm.pdf(y, line(x), np.sqrt(variance + LEAST_VARIANCE))

    for row, cell in enumerate(cells):
        expected = density(np.delete(cells, row, 0), *scores[cell]) / density(cells, *scores[cell])
        assert ratios.without[tuple(cell)] == pytest.approx(expected, rel=0.01)


def test_columns_of_many_random_labels_do_no_harm():
    X, rng = dependent(3000, 4), np.random.default_rng(0)
    noisy = X.assign(**{name: rng.integers(150, size=3000).astype(str) for name in ("x", "y")})
    model, plain = fit("TreeMixtureCV", noisy[:1500], n_components=1), ChowLiuTree().fit(X[:1500])
    assert skeleton(plain.trees_[0]) <= skeleton(model.trees_[0])
    apart = ChowLiuTree(edge_penalty=np.inf).fit(noisy[["x", "y"]][:1500])
    true_edges = plain.score(X[1500:]) + apart.score(noisy[["x", "y"]][1500:])
    assert model.score(noisy[1500:]) > true_edges - 0.05
    assert ChowLiuTree().fit(noisy[:1500]).score(noisy[1500:]) < true_edges - 1


def test_every_component_keeps_a_lookup_that_the_whole_table_shows():
    X = dependent(1200, 6)
    X["code"] = np.random.default_rng(0).zipf(1.5, 1200).clip(max=16)
    X["name"] = "level " + X.code.astype(str)
    drawn = fit("TreeMixtureCV", X, n_components=32).sample(5000, random_state=0)
    assert (drawn.name == "level " + drawn.code.astype(str)).mean() > 0.99


@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_objective_never_falls_on_labels_or_numbers(missing):
    X = dependent(600, 6, missing=missing)
    X["size"] = np.random.default_rng(0).normal(2 * (X.a == "p"))
    rows = read_table_to_fit(TreeMixtureCV()._settings(), X, None, None).rows
    learner = Learner(rows, EdgeRule(), lambda: None)
    adapted = learner.step(1.7, Adapted(learner.start(4, "random", (0,))))
    run = learner.finish(adapted, 1.7, Stopping(max_iter=20, tol=0.0))
    assert len(run.history) == 20 and never_falls(run.history) and run.stop is Stop.MAX_ITER


def test_a_column_that_is_mostly_zero_is_filled_by_its_cause():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.lognormal(size=1500), "pool": rng.random(1500) < 0.08})
    X["area"] = X.pool * (200 + 100 * X["size"] + rng.normal(0, 30, 1500)).round()
    hidden = rng.random(1500) < 0.2
    holed = X.assign(area=X.area.mask(hidden))
    filled = TreeImputer(TreeMixtureCV(effort=0.2), random_state=0).fit_transform(holed).area
    assert filled[hidden & ~X.pool].mean() < 1
    assert filled[hidden & X.pool].mean() == pytest.approx(X.area[hidden & X.pool].mean(), rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_tight_line_is_followed_from_few_rows(seed):
    rng, x = np.random.default_rng(seed), np.arange(1.0, 101)
    X = pd.DataFrame({"x": x, "y": 2 * x + rng.normal(size=100)})
    hidden = rng.permutation(100) % 4
    holed = X.mask(np.column_stack([hidden == 0, hidden == 1]))
    errors = (TreeImputer(random_state=0).fit_transform(holed) - X)[holed.isna()]
    assert np.sqrt((errors**2).mean()).max() < 3


def test_a_marginal_is_right_where_another_column_decides_the_gaps():
    rng = np.random.default_rng(0)
    y = rng.normal(size=4000)
    x = 0.8 * y + 0.6 * rng.normal(size=4000)
    X = pd.DataFrame({"x": np.where((y > 0) & (rng.random(4000) < 0.6), np.nan, x), "y": y})
    assert X.x.mean() < -0.25
    model = fit("TreeMixtureCV", X, effort=0.1)
    assert model.describe("x").loc["x", "mean"] == pytest.approx(x.mean(), abs=0.05)


def test_weights_that_sum_to_one_are_taken_as_shares():
    X = dependent(400)
    plain, scaled = (fit("TreeMixtureCV", X, sample_weight=np.full(400, w)) for w in (1, 1 / 400))
    assert scaled.score(X) == pytest.approx(plain.score(X), abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_default_mixture_finds_plain_groups(seed):
    rng = np.random.default_rng(seed)
    groups = rng.choice(3, 1000, p=[0.5, 0.3, 0.2])
    chances = np.array([[0.85] * 8, [0.15] * 8, [0.85] * 4 + [0.15] * 4])
    X = pd.DataFrame(rng.random((1000, 8)) < chances[groups])
    assert adjusted_rand_score(groups, TreeMixture(3, random_state=0).fit(X).predict(X)) > 0.8
    papers = TreeMixture(3, shrinkage=0, equivalent_sample_size=0, random_state=0).fit(X)
    assert [len(tree.edges) for tree in papers.trees_] == [7] * 3
