"""Smooth numbers: the cases that five bins get wrong, and exactness against the whole joint."""

import datetime as dt
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from oracles import (
    CLASSIFIERS,
    ESTIMATORS,
    MODELS,
    density_joint,
    fit,
    posterior,
    scores,
    seeds,
    skeleton,
)
from pgmpy.inference import VariableElimination
from scipy import sparse, stats

from pgm_mixtrees import (
    ChowLiuStructure,
    ChowLiuTree,
    NaiveBayesClassifier,
    TANClassifier,
    TreeMixture,
    TreeMixtureCV,
    load,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tree(X, **options):
    return ChowLiuTree(numbers="smooth", **options).fit(X)


def searched(X, **options):
    return TreeMixtureCV(numbers="smooth", effort=0.2, random_state=0, **options).fit(X)


def mixed(seed=0, n_rows=300, missing=0.0):
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=n_rows)
    x = rng.normal(2 * group)
    frame = pd.DataFrame(
        {
            "x": x.round(2),
            "y": np.exp(x / 2 + rng.normal(size=n_rows) / 3).round(1),
            "label": np.array(["a", "b"])[group ^ (rng.random(n_rows) < 0.1)],
            "stars": np.clip(x + rng.normal(size=n_rows), 0, 3).round(),
        }
    )
    return frame.mask(rng.random(frame.shape) < missing)


def chance(model, variable, state, evidence):
    return model.query([variable], evidence).get_value(**{variable: state})


def test_samples_keep_the_spread_and_the_cents(rng):
    amounts = rng.lognormal(10, 1, 3000).round(2)
    drawn = tree(pd.DataFrame({"pay": amounts})).sample(20_000, random_state=0)["pay"]
    assert drawn.nunique() > 500 and (drawn == drawn.round(2)).all()
    assert drawn.std() == pytest.approx(amounts.std(), rel=0.2)
    assert amounts.min() <= drawn.min() and drawn.max() <= amounts.max()


def test_mostly_zero_stays_so(rng):
    cost = np.where(rng.random(3000) < 0.8, 0, rng.lognormal(5, 1.5, 3000).round(2))
    X = pd.DataFrame({"cost": cost, "noise": rng.normal(size=3000)})
    drawn = searched(X).sample(50_000, random_state=0)["cost"]
    assert (drawn == 0).mean() == pytest.approx(0.8, abs=0.025)
    assert drawn.mean() == pytest.approx(cost.mean(), rel=0.15)


@pytest.mark.parametrize("root", ["age", "retired"])
@pytest.mark.parametrize("learn", [tree, searched])
def test_a_step_stays_sharp(rng, root, learn):
    age = rng.integers(18, 91, 3000)
    model = learn(pd.DataFrame({"age": age, "retired": age >= 65}), root_node=root)
    assert chance(model, "retired", True, {"age": 62}) < 0.1
    assert chance(model, "retired", True, {"age": 68}) > 0.9


@pytest.mark.parametrize("root", ["x", "y"])
def test_a_u_shape_is_found_and_followed(rng, root):
    x = rng.uniform(-1, 1, 2000)
    y = x**2 + rng.normal(size=2000) / 20
    X = pd.DataFrame({"x": x, "y": y, "weak": x + rng.normal(size=2000) * 2})
    model = tree(X, root_node=root, edge_penalty="bic")
    assert {"x", "y"} in skeleton(model.trees_[0])
    assert np.std(model.impute(X.assign(y=np.nan))["y"] - y) < 0.3 * y.std()


def test_codes_in_no_order_still_decide_a_label(rng):
    code = rng.integers(15, size=1500)
    X = pd.DataFrame({"code": code, "kind": np.array(list("abcab" * 3))[rng.permutation(15)][code]})
    model = tree(X)
    assert model.state_names_["code"] == list(range(15))
    assert model.impute(X.assign(kind=None))["kind"].tolist() == X["kind"].tolist()
    pairs = model.impute(X.assign(code=np.nan)).astype({"code": int}).drop_duplicates()
    assert len(pairs.merge(X.drop_duplicates())) == 3  # a code that goes with its label


def test_an_order_that_always_holds(rng):
    low = rng.uniform(0, 100, 1000)
    X = pd.DataFrame({"lo": low, "hi": low + rng.uniform(0.1, 5, 1000)})
    assert (tree(X).impute(X.assign(hi=np.nan))["hi"] < low).mean() < 0.1


def test_a_normal_pair_has_the_textbook_answers(rng):
    x, noise = rng.normal(size=(2, 20_000))
    X = pd.DataFrame({"x": x, "y": 0.8 * x + 0.6 * noise})
    found = tree(X).describe(["y"], {"x": 1.0}).loc["y"]
    expected = [0.8, 0.6, *stats.norm(0.8, 0.6).ppf([0.05, 0.5, 0.95])]
    np.testing.assert_allclose(found, expected, atol=0.05)
    information = ChowLiuStructure(numbers="smooth").fit(X).dag_["x"]["y"]["weight"]
    assert information == pytest.approx(-np.log(0.6), abs=0.02)
    assert tree(X).n_parameters_ < 30


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_dates_decide_a_class(rng, name):
    day = rng.permutation(1000)
    X = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")})
    model = fit(name, X[:600], day[:600] < 500, numbers="smooth")
    assert model.score(X[600:], day[600:] < 500) > 0.97
    drawn = model.sample(200, random_state=0)["day"]
    assert drawn.dtype == X["day"].dtype and (drawn == drawn.dt.normalize()).all()


START = pd.Timestamp("2024-03-20")
KINDS = {
    "zoned": lambda i: pd.Series(START + pd.to_timedelta(i, "D")).dt.tz_localize("Europe/Paris"),
    "seconds": lambda i: pd.Series(START + pd.to_timedelta(i * 61, "s")).dt.as_unit("s"),
    "durations": lambda i: pd.Series(pd.to_timedelta(i, "min")),
    "dates": lambda i: pd.Series([dt.date(2020, 1, 6) + dt.timedelta(7 * int(k)) for k in i]),
    "times": lambda i: pd.Series([dt.time(k // 60, k % 60) for k in i]),
    "decimals": lambda i: pd.Series([Decimal(int(k)) / 4 for k in i]),
    "nullable": lambda i: pd.Series(i * 25, dtype="Int32"),
    "single": lambda i: pd.Series(i / 10, dtype="float32"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_values_come_back_in_their_type_and_precision(rng, kind, tmp_path):
    i = rng.integers(400, size=500)
    X = pd.DataFrame({"v": KINDS[kind](i), "near": i + rng.normal(size=500)})
    tree(X).save(tmp_path / "model")
    model, possible = load(tmp_path / "model"), KINDS[kind](np.arange(400))
    gaps = X.assign(v=X["v"].mask(X.index < 100))
    for values in model.sample(300, random_state=0), model.impute(gaps):
        assert values["v"].dtype == X["v"].dtype and values["v"].isin(possible).all()
    filled = pd.Index(possible).get_indexer(model.impute(gaps)["v"])
    assert abs(filled - i)[:100].mean() < 15
    middle = model.describe(["near"], {"v": possible[200]}).loc["near", "mean"]
    assert middle == pytest.approx(200, abs=20)
    assert model.describe().index.tolist() == ["v", "near"]


def test_dates_have_bins_and_ranges_in_their_own_terms():
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=100), "late": np.arange(100) > 49})
    model = tree(X, n_bins={"day": ["2024-01-31", dt.date(2024, 2, 29)]})
    assert model.query("day").state_names["day"][1] == "(2024-01-31, 2024-02-29]"
    assert model.bin_edges_["day"][1] == pd.Timestamp("2024-01-31")
    february = pd.Interval(pd.Timestamp("2024-02-01"), pd.Timestamp("2024-02-29"), "both")
    assert chance(model, "late", True, {"day": february}) == pytest.approx(10 / 29, abs=0.06)


@pytest.mark.parametrize("numbers", ["binned", "smooth"])
def test_a_gap_that_means_does_not_apply(rng, numbers):
    borrows = rng.random(2000) < 0.1
    rate = np.where(borrows, rng.normal(5, 1, 2000).round(2), np.nan)
    X = pd.DataFrame({"borrows": np.where(borrows, "yes", "no"), "rate": rate})
    model = ChowLiuTree(numbers=numbers, missing_as_state=True).fit(X)
    drawn = model.sample(5000, random_state=0)
    assert drawn["rate"].isna().mean() == pytest.approx(0.9, abs=0.03)
    assert drawn["rate"][drawn["borrows"] == "yes"].isna().mean() < 0.03
    filled = model.impute(pd.DataFrame({"borrows": [None, None, "yes"], "rate": [5, None, None]}))
    assert filled["borrows"].tolist() == ["yes", "no", "yes"] and filled["rate"][1:].isna().all()
    assert chance(model, "borrows", "no", {"rate": None}) > 0.99
    assert model.describe().loc["rate", "mean"] == pytest.approx(np.nanmean(rate), abs=0.05)


def test_children_on_the_titanic(data_folder):
    X = pd.read_csv(data_folder / "mixed" / "titanic.csv.gz").dropna()
    children = X["survived"][X["age"] <= 12] == "yes"
    models = (TreeMixtureCV(random_state=seed).fit(X) for seed in range(3))
    found = np.mean([chance(m, "survived", "yes", {"age": pd.Interval(0, 12)}) for m in models])
    assert found == pytest.approx(children.mean(), abs=1.5 * children.sem())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("numbers", ["binned", "smooth"])
@pytest.mark.parametrize("closed", ["right", "left", "both", "neither"])
def test_a_range_takes_the_part_of_a_state_inside_it(numbers, closed):
    X = pd.DataFrame({"age": np.tile(np.arange(200), 10), "few": np.arange(2000) % 5})
    model = ChowLiuTree(numbers=numbers, edge_penalty=np.inf).fit(X)
    wanted = pd.Interval(30, 52, closed)
    inside = np.array([age for age in range(200) if age in wanted])
    expected = np.bincount(np.searchsorted(model.bin_edges_["age"][1:], inside), minlength=5)
    found = model.query("age", {"age": wanted}).values
    np.testing.assert_allclose(found, expected / len(inside), atol=2e-3)
    mean = model.describe("age", {"age": wanted}).loc["age", "mean"]
    assert mean == pytest.approx(inside.mean(), abs=0.05)
    assert model.sample(500, {"age": wanted}, 0)["age"].isin(inside).all()
    few = model.query("few", {"few": pd.Interval(3, np.inf, closed)}).values
    assert (few > 0).tolist() == [False, False, False, closed in ("left", "both"), True]


def test_ranges_that_cannot_be_meant_are_named():
    model = tree(mixed())
    with pytest.raises(ValueError, match="'x' holds none of the values"):
        model.query("y", {"x": pd.Interval(100, 200)})
    with pytest.raises(ValueError, match="'label' holds labels"):
        model.query("y", {"label": pd.Interval(0, 1)})
    with pytest.raises(ValueError, match="'label' hold.* no order"):
        model.describe(["label"])


def test_a_target_of_amounts_is_pointed_to_the_regressor(rng):
    with pytest.warns(UserWarning, match="TreeMixtureRegressor"):
        NaiveBayesClassifier().fit(mixed(), rng.integers(100, 5000, 300))


def test_an_absurd_number_scores_far_below_every_real_one(rng):
    X = pd.DataFrame({"age": rng.integers(18, 91, 500), "noise": rng.normal(size=500)})
    model = tree(X)
    found = model.score_samples(pd.DataFrame({"age": [90, 100, 999, np.inf], "noise": 0.0}))
    assert (np.diff(found) < 0).all() and found[2] < model.score_samples(X).min() - 50


@pytest.mark.parametrize("numbers", ["binned", "smooth"])
def test_a_users_own_edges(numbers):
    X = mixed()
    model = ChowLiuTree(numbers=numbers, n_bins={"x": [0, 1, 50], "y": 3, "stars": [1]}).fit(X)
    assert model.bin_edges_["x"].tolist() == [-np.inf, 0, 1, 50, np.inf]
    assert len(model.bin_edges_["y"]) == 4
    expected = pd.cut(X["x"], model.bin_edges_["x"]).value_counts(normalize=True, sort=False)
    np.testing.assert_allclose(model.query("x").values, expected, atol=0.02)
    for n_bins, words in ({"x": [2, 1]}, "rising"), ({"label": 3}, "labels"), ({"z": 3}, "unknown"):
        with pytest.raises(ValueError, match=words):
            ChowLiuTree(numbers=numbers, n_bins=n_bins).fit(X)


@settings(max_examples=8)
@given(seeds)
def test_every_answer_equals_the_whole_joint(seed):
    X = mixed(seed, 150, missing=0.1 * (seed % 2))
    model = TreeMixture(2, numbers="smooth", n_init=1, random_state=seed).fit(X)
    states, joint, edges = model.state_names_, density_joint(model), model.bin_edges_
    binned = ChowLiuTree().fit(X)
    assert edges["x"].tolist() == binned.bin_edges_["x"].tolist()
    # The M step of smooth tables is not exact, but the model returned is the best of its run.
    assert model.history_[-1] == pytest.approx(model.history_.max(), abs=1e-7)
    assert all(tree.check_model() for tree in model.trees_)

    def in_bins(name):  # from the names of the states alone
        tops = [float(state.split(", ")[1][:-1]) for state in states[name]]
        return np.eye(len(edges[name]) - 1)[np.searchsorted(edges[name][1:], tops)]

    row = X.dropna()[:1]
    fine = model.discretize(row).iloc[0].to_dict()
    cell = tuple(states[name].index(state) for name, state in fine.items())
    assert model.score_samples(row)[0] == pytest.approx(np.log(joint[cell]))

    expected = in_bins("y").T @ posterior(joint, states, ["y", "x"], {"stars": 1}) @ in_bins("x")
    for engine in None, VariableElimination:
        found = model.query(["y", "x"], {"stars": 1}, engine=engine)
        np.testing.assert_allclose(found.values, expected, atol=1e-9)
        assert found.state_names["x"] == binned.state_names_["x"]
    best = np.unravel_index(expected.argmax(), expected.shape)
    names = {name: binned.state_names_[name][i] for name, i in zip("yx", best)}
    assert model.map_query(["y", "x"], {"stars": 1}) == names
    of_x = model.marginals({"stars": 1}).query("variable == 'x'")["probability"]
    np.testing.assert_allclose(of_x, expected.sum(axis=0), atol=1e-9)

    in_first_bin = {s for s, held in zip(states["x"], in_bins("x")[:, 0]) if held}
    first_bin, number = binned.state_names_["x"][0], row["x"].iloc[0]
    for value, allowed in (first_bin, in_first_bin), (fine["x"],) * 2, (number, fine["x"]):
        expected = posterior(joint, states, ["label"], {"x": allowed})
        np.testing.assert_allclose(model.query("label", {"x": value}).values, expected, atol=1e-9)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_takes_smooth_numbers_with_gaps(name):
    X = mixed(missing=0.1)
    y = mixed()["x"] > 1
    options = {} if name == "TreeMixtureRegressor" else {"numbers": "smooth"}  # its only mode
    model = fit(name, X, y, **options)
    assert len(model.state_names_["x"]) > 20 and model.state_names_["stars"] == [0, 1, 2, 3]
    assert model.discretize(X).isna().equals(X.isna())
    if name.endswith("Structure"):
        assert {"x", "y"} in skeleton(model.dag_)
    if name in MODELS:
        assert np.isfinite(scores(model, X)).all()
        assert name not in CLASSIFIERS or model.score(X, y) > 0.9


@pytest.mark.parametrize("missing", [0.0, 0.1])
@pytest.mark.parametrize("name", ["ChowLiuTree", "TreeMixture", "TANClassifier"])
def test_weights_partitions_and_threads_change_nothing(rng, name, missing):
    X, counts = mixed(missing=missing), rng.integers(1, 4, 300)
    y, options = pd.Series(np.arange(300) % 2), {"numbers": "smooth"}
    options |= {"n_init": 1} if name == "TreeMixture" else {}
    again = X.index.repeat(counts)
    expected = scores(fit(name, X.loc[again], y[again], n_jobs=1, **options), X)
    weighted = fit(name, X, y, counts, n_jobs=2, **options)
    np.testing.assert_allclose(scores(weighted, X), expected, atol=1e-4)
    if not missing:
        parts = dd.from_pandas(X.assign(c=y, w=counts), 3)
        model = fit(name, parts[list(X)], parts["c"], parts["w"], **options)
        np.testing.assert_allclose(scores(model, X), expected, atol=1e-4)


def test_a_sparse_matrix_equals_its_array(rng):
    X = (rng.lognormal(size=(200, 3)) * (rng.random((200, 3)) < 0.4)).round(2)
    model = tree(sparse.csr_array(X))
    np.testing.assert_allclose(model.score_samples(sparse.csr_array(X)), tree(X).score_samples(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_checkpoint_goes_on_where_it_was(tmp_path):
    X, options = mixed(), {"numbers": "smooth", "init": "random", "n_init": 1, "random_state": 0}
    TreeMixture(3, max_iter=2, checkpoint=tmp_path / "file", **options).fit(X)
    resumed = TreeMixture(3, checkpoint=tmp_path / "file", **options).fit(X)
    whole = TreeMixture(3, **options).fit(X)
    assert whole.n_iter_ > 2 and resumed.n_parameters_ == whole.n_parameters_
    np.testing.assert_allclose(resumed.history_, whole.history_)


@pytest.mark.parametrize(
    "values",
    [
        [1.5] * 40,
        [0.5, 1.5] * 20,
        [-np.inf, np.inf, *np.arange(38) / 7],
        np.arange(40) * 1e300,
        np.arange(40) * 1e-300,
        np.arange(40) * 2**57,
        [np.nan] * 39 + [0.5],
    ],
)
def test_odd_columns_give_finite_answers(values):
    X = pd.DataFrame({"v": values, "w": np.arange(40) / 3, "c": ["p", "q"] * 20})
    for model in tree(X, equivalent_sample_size=0), fit("TreeMixture", X, numbers="smooth"):
        assert np.isfinite(model.score_samples(X[2:])).all()
        assert np.isfinite(model.sample(50, random_state=0)["v"]).all()
        assert np.isfinite(model.impute(X.assign(v=np.nan))["v"]).all()
        assert np.isfinite(model.describe().loc["v", ["mean", 0.5]]).all()


def test_tan_with_smooth_numbers_equals_variable_elimination():
    X = mixed()
    model = TANClassifier(numbers="smooth").fit(X.drop(columns="label"), X["label"])
    engine, states = VariableElimination(model.to_pgmpy()), model.discretize(X[:5])
    assert states["label"].tolist() == X["label"][:5].tolist()
    for row, expected in zip(states.to_dict("records"), model.predict_proba(X[:5])):
        del row["label"]
        np.testing.assert_allclose(
            engine.query(["label"], row, show_progress=False).values, expected
        )
