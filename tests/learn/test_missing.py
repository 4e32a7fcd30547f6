import numpy as np
import pandas as pd
import pytest
from oracles import (
    DENSITIES,
    MODELS,
    STRUCTURES,
    density_joint,
    dependent,
    fit,
    joint_of,
    labelled,
    network,
    observed,
    restricted,
    scores,
    skeleton,
    table,
    thorough,
)

from pgm_mixtrees import ChowLiuTree, TANClassifier, TreeMixture

UNSMOOTHED = {
    "ChowLiuTree": {"equivalent_sample_size": 0},
    "TreeMixture": {"equivalent_sample_size": 0, "shrinkage": 0, "tol": 1e-10},
    "NaiveBayesClassifier": {"alpha": 0},
    "TANClassifier": {"alpha": 0},
    "SPODEClassifier": {"alpha": 0},
    "AODEClassifier": {"alpha": 0},
    "MultinetClassifier": {"equivalent_sample_size": 0, "shrinkage": 0},
}


@pytest.mark.parametrize("name", UNSMOOTHED)
@pytest.mark.parametrize("columns", ["ab", "ba"])
def test_incomplete_rows_count_in_fitting(name, columns):
    X = table(a="xxxy", b="u__v")[list(columns)]
    model = fit(name, X, [0] * 4, **UNSMOOTHED[name])
    assert model.query(["a"]).get_value(a="x") == pytest.approx(0.75, abs=1e-4)


@pytest.mark.parametrize("name", ["ChowLiuTree", "TreeMixture"])
def test_an_incomplete_row_is_scored(name):
    model = fit(name, table(a="xxy", b="uuv"), **UNSMOOTHED[name])
    assert model.score_samples(table(a="_", b="u")) == pytest.approx([np.log(2 / 3)])


def test_the_tables_are_a_fixed_point_of_brute_force_em():
    X = dependent(60, 4, missing=0.3)
    model = ChowLiuTree(equivalent_sample_size=2).fit(X)
    states, joint = model.state_names_, density_joint(model)
    rows = [restricted(joint, states, row) for row in observed(X)]
    counts = sum(row / row.sum() for row in rows) + 2 / joint.size
    for cpd in model.trees_[0].get_cpds():
        family = np.einsum(counts, range(4), [list(X).index(v) for v in cpd.variables])
        np.testing.assert_allclose(cpd.values, family / family.sum(axis=0), atol=1e-4)


@pytest.mark.parametrize(
    "name", [*DENSITIES, "TANClassifier", "SPODEClassifier", "MultinetClassifier"]
)
def test_tables_are_consistent_when_gaps_depend_on_an_observed_column(name):
    noisy = [[0.8, 0.2], [0.3, 0.7]]
    truth = network({"b": "a", "c": "b"}, {"a": [0.5, 0.5], "b": noisy, "c": noisy})
    X = TreeMixture.from_trees(truth).sample(20_000, random_state=0)
    hidden = np.random.default_rng(0).random(len(X)) < np.where(X.c == 1, 0.8, 0.1)
    X = X.assign(b=X.b.mask(hidden))
    assert abs(X.b.mean() - 0.45) > 0.1  # the rows that hold b are a biased sample
    options = {"SPODEClassifier": {"super_parent": "b"}}.get(name, thorough(name))
    model = fit(name, X, np.zeros(len(X), int), **options)
    expected = joint_of(truth, dict.fromkeys("abc", [0, 1]))
    np.testing.assert_allclose(model.query(["a", "b", "c"]).values, expected, atol=0.012)


def test_tan_is_consistent_too_when_gaps_depend_on_the_class():
    X, y = labelled(20_000, 3)
    hidden = np.random.default_rng(0).random(len(X)) < np.where((y == "P") & (X.b == "p"), 0.8, 0.1)
    whole, partial = (TANClassifier().fit(own, y) for own in (X, X.assign(c=X.c.mask(hidden))))
    np.testing.assert_allclose(
        *(m.query(["kind", "c"]).values for m in (whole, partial)), atol=0.01
    )


@pytest.mark.parametrize("name", MODELS + STRUCTURES)
def test_an_empty_row_an_empty_column_and_a_pair_never_seen_together(name):
    X = dependent(120).assign(empty=np.nan)
    X.loc[:59, "a"] = X.loc[60:, "b"] = X.loc[0] = None
    model = fit(name, X)
    assert model.state_names_["empty"] == ["(missing)"]
    if name in STRUCTURES:
        assert len(skeleton(model.dag_, "class")) == 5
        assert model.mutual_information_.loc["a", "b"] == 0
        return
    assert np.isfinite(scores(model, X)).all()
    assert np.exp(scores(model, X[:1])).sum() == pytest.approx(1)
    assert model.query(["a", "b"]).values.all()
    assert model.sample(5)["empty"].isna().all()
    if name in DENSITIES:
        assert model.impute(X).isna().any().tolist() == [False] * 5 + [True]
        assert all(tree.check_model() for tree in model.trees_)


@pytest.mark.parametrize("name", MODELS)
def test_a_table_with_no_values_at_all(name):
    X = pd.DataFrame({"a": [None] * 4, "b": [np.nan] * 4})
    assert np.exp(scores(fit(name, X), X)).sum() == pytest.approx(4)


def test_a_pair_seen_together_twice_does_not_outweigh_a_real_edge():
    X = dependent(400, 3, n_states=2)
    X["rare"] = pd.Series(["m", "n"], [X.c.eq("p").idxmax(), X.c.eq("q").idxmax()])
    edges = skeleton(ChowLiuTree().fit(X).to_pgmpy(), "rare")
    assert edges == skeleton(ChowLiuTree().fit(X[["a", "b", "c"]]).to_pgmpy())


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT], ids=str)
def test_every_spelling_of_a_gap_is_missing(gap):
    X = pd.DataFrame({"a": ["x", gap, "y", "x"], "b": [1, 2, gap, 1]}, dtype=object)
    for data in X, X.to_numpy(), X.to_numpy().tolist():
        assert list(ChowLiuTree().fit(data).state_names_.values()) == [["x", "y"], [1, 2]]


def test_masked_cells_are_missing():
    X = np.ma.masked_equal([[1, 1], [2, 2], [1, -9]], -9)
    assert ChowLiuTree().fit(X).impute(X).tolist() == [[1, 1], [2, 2], [1, 1]]


def test_a_fifth_of_baudio_missing_costs_little(data_folder):
    data = np.load(data_folder / "binary" / "baudio.npz")
    train, test = data["train"], data["test"]
    holed = np.where(np.random.default_rng(0).random(train.shape) < 0.2, np.nan, train)
    assert ChowLiuTree().fit(holed).score(test) > ChowLiuTree().fit(train).score(test) - 0.15


def test_imputation_beats_the_mode_on_mushroom(data_folder):
    X = pd.read_csv(data_folder / "tables" / "mushroom.csv.gz").sample(frac=1, random_state=0)
    train, test = X[:6000], X[6000:]
    hidden = (np.random.default_rng(0).random(test.shape) < 0.2) & test.notna().to_numpy()
    filled = ChowLiuTree().fit(train).impute(test.mask(hidden))
    by_mode = test.mask(hidden).fillna(train.mode().iloc[0])
    ours, theirs = ((own == test).to_numpy()[hidden].mean() for own in (filled, by_mode))
    assert ours > theirs + 0.1
