import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import (
    CLASSIFIERS,
    DENSITIES,
    ESTIMATORS,
    MODELS,
    STRUCTURES,
    dependent,
    fit,
    make,
    of_features,
    scores,
    seeds,
    table,
    thorough,
)
from sklearn.exceptions import NotFittedError

from pgm_mixtrees import ChowLiuTree, NaiveBayesClassifier, TreeMixture

# These tables hold no real groups, which a model of two of them says.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:The . groups")

LEVELS = pd.CategoricalDtype(["lo", "mid", "hi"], ordered=True)
DAYS = [dt.date(2020, 1, 1), dt.date(2021, 1, 1)]
KINDS = {  # two labels in sorted order, and the type of a column that holds them and a gap
    "text": (["café", "是"], "str" if pd.__version__ >= "3" else object),
    "string": (["", " a"], "string"),
    "Int64": ([1, 2], "Int64"),
    "huge": ([2**63 + 1, 2**63 + 2], "UInt64"),
    "whole floats": ([-1, 300], float),
    "infinite": ([-np.inf, np.inf], float),
    "boolean": ([False, True], "boolean"),
    "bools": ([False, True], object),
    "mixed": ([1, "x"], object),
    "tuples": ([(1, 2), (3, 4)], object),
    "dates": (DAYS, object),
    "times": ([pd.Timestamp(day, tz="Asia/Tokyo") for day in DAYS], "datetime64[ns, Asia/Tokyo]"),
    "category": ([3, 7], "category"),
    "arrow ints": ([1, 2], "int64[pyarrow]"),
    "arrow text": (["a", "b"], pd.ArrowDtype(pa.string())),
}


def typed(values):
    return [(type(value), value) for value in values]


def of_every_kind():
    columns = {
        name: pd.Series([b, a, None, a] * 3, dtype=object).astype(dtype)
        for name, ((a, b), dtype) in KINDS.items()
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_labels_keep_their_type_and_value(name):
    X = of_every_kind().assign(levels=pd.Series(["hi", "lo"] * 6, dtype=LEVELS))
    before = X.copy()
    found = of_features(fit(name, X), "state_names_")
    assert found.pop("levels") == ["lo", "mid", "hi"]
    assert {k: typed(v) for k, v in found.items()} == {k: typed(v[0]) for k, v in KINDS.items()}
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("name", DENSITIES)
def test_results_hold_the_users_labels(name):
    X = of_every_kind().assign(levels=pd.Series(["hi", "lo", None] * 4, dtype=LEVELS))
    model = fit(name, X)
    filled, drawn = model.impute(X), model.sample(40, random_state=0)
    assert filled.notna().all(axis=None) and filled.dtypes.equals(X.dtypes)
    pd.testing.assert_frame_equal(filled.mask(X.isna()).isna(), X.isna())
    for column in X:
        assert filled[column][X[column].notna()].tolist() == X[column].dropna().tolist()
        assert set(drawn[column]) <= set(model.state_names_[column])
    same = ["Int64", "huge", "whole floats", "boolean", "mixed", "category", "levels", "times"]
    assert drawn.dtypes[same].equals(X.dtypes[same])
    assert model.sample(3, {"mixed": "x"}).dtypes["mixed"] == np.dtype(object)
    for column, (labels, _) in KINDS.items():
        assert typed(model.trees_[0].get_cpds(column).state_names[column]) == typed(labels)


def test_names_keep_their_type():
    names = ["petal length (cm)", 7, 2.5, ("a", 1), "是"]
    X = dependent().set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    model = ChowLiuTree(root_node=7).fit(X)
    for found in model.to_pgmpy(), model.sample(1), model.marginals().variable.unique():
        assert typed(found) == typed(names)
    assert not hasattr(model, "feature_names_in_")
    assert list(ChowLiuTree().fit(X.to_numpy()).to_pgmpy()) == [0, 1, 2, 3, 4]


@given(seeds, st.sampled_from([2, 3, 20]), st.sampled_from([0, 1, 108, 120, -3]))
def test_the_container_of_numbers_does_not_matter(seed, n_states, least):
    X = np.random.default_rng(seed).integers(n_states, size=(80, 9)) + least
    expected = ChowLiuTree().fit(X.astype(object))
    forms = [X, X.astype(">i4"), X.astype("f2"), np.asfortranarray(X, "f8"), X.tolist()]
    forms += [X.astype("u1")] * (least >= 0) + [X.astype(bool)] * (n_states == 2 and least == 0)
    frame = pd.DataFrame(X)
    forms += [frame, frame.astype({0: float}), frame.astype("Int16"), frame.astype("Sparse[int]")]
    for form in forms:
        model = ChowLiuTree().fit(form)
        assert model.state_names_ == expected.state_names_
        np.testing.assert_allclose(model.score_samples(X), expected.score_samples(form), atol=1e-12)


def test_nan_in_an_arrow_column_is_missing():
    X = pd.DataFrame({"a": pd.arrays.ArrowExtensionArray(pa.array([1.0, np.nan, None, 2.0, 1.0]))})
    model = ChowLiuTree().fit(X)
    assert model.state_names_ == {"a": [1, 2]} and model.impute(X).a.tolist() == [1, 1, 1, 2, 1]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_polars_equals_pandas(name):
    X = dependent(60, missing=0.1).assign(
        n=pd.array([2**60 + 1, 2**60 + 2, None] * 20, "Int64"),
        x=np.linspace(0, 1, 60),
        flag=pd.array([True, None, False, True] * 15),
        day=DAYS * 30,
        level=pd.Series(["hi", "lo"] * 30, dtype=LEVELS),
    )
    kinds = {"b": pl.Categorical, "level": pl.Enum(["lo", "mid", "hi"])}
    frame = pl.from_pandas(X).cast(kinds)
    ours, theirs = fit(name, frame, pl.Series([0, 1] * 30)), fit(name, X)
    assert ours.state_names_ == theirs.state_names_
    if name in MODELS:
        np.testing.assert_array_equal(scores(ours, frame), scores(theirs, X))
    if name in STRUCTURES:
        assert list(ours.dag_.edges) == list(theirs.dag_.edges)
    if name in DENSITIES:
        filled = ours.impute(frame)
        assert filled.schema == frame.schema
        assert filled.to_dict(as_series=False) == theirs.impute(X).to_dict("list")


@pytest.mark.parametrize("name", MODELS)
def test_rows_keep_their_order_and_columns_match_by_name(name):
    X = dependent(60, missing=0.1)
    model = fit(name, X)
    rows = X.loc[[9, 2, 9]].iloc[:, ::-1].assign(extra=[[1], [2], [3]])
    np.testing.assert_allclose(scores(model, rows), scores(model, X)[[9, 2, 9]])
    assert model.predict(rows).tolist() == model.predict(X)[[9, 2, 9]].tolist()
    framed = model.explain(rows) if name in CLASSIFIERS else model.impute(rows)
    assert framed.index.equals(rows.index) and list(framed) == list(rows)
    assert len(model.predict(X[:0])) == 0
    with pytest.raises(ValueError, match="no rows"):
        model.score(X[:0], [])
    with pytest.raises(ValueError, match="lacks the column.*'c'"):
        model.predict(X.drop(columns="c"))
    with pytest.raises(ValueError, match="pass a DataFrame"):
        model.predict(X.to_numpy())


@pytest.mark.parametrize("name", MODELS)
def test_an_unseen_label_counts_as_missing_in_predictions(name):
    X = dependent(60).assign(n=[0, 1, 30] * 20, x=np.linspace(0, 1, 60))
    model = fit(name, X)
    odd, gaps = X[:3].assign(a="NEW", n=2, x="text"), X[:3].assign(a=None, n=None, x=None)
    for method in "predict", "predict_proba", "explain" if name in CLASSIFIERS else "impute":
        with pytest.warns(UserWarning, match="'NEW' in column 'a'; 2 in column 'n'") as caught:
            getattr(model, method)(odd)
        assert [w.filename for w in caught] == [__file__]
    model.set_params(handle_unknown="ignore")
    np.testing.assert_array_equal(model.predict_proba(odd), model.predict_proba(gaps))
    with pytest.raises(ValueError, match="'NEW' in column 'a'"):
        model.set_params(handle_unknown="error").predict(odd)
    assert len(model.predict(X.astype({"a": pd.CategoricalDtype([*"rqp", "unused"])}))) == 60


def test_an_unseen_number_in_an_array_of_codes():
    model = ChowLiuTree().fit(np.array([[0, 0], [1, 1]], np.uint8))
    for value in 2, 127, 200, -1, 0.5:
        with pytest.warns(UserWarning, match=f"{value} in column 1"):
            found = model.score(np.array([[0, value]]))
        assert found == pytest.approx(model.score(np.array([[0, 1]])) + np.log(0.5))


def test_impute_touches_only_the_missing_cells():
    X = table(a="xxyy", b="uuvv").assign(n=[0.5, 0.5, 2.5, 2.5])
    model = ChowLiuTree(handle_unknown="ignore").fit(X)
    rows = pd.DataFrame({"note": [None, 1], "b": np.nan, "a": ["NEW", "y"], "n": [0.123, None]})
    before, filled = rows.copy(), model.impute(rows)
    assert filled[["a", "b", "n"]].values.tolist() == [["NEW", "u", 0.123], ["y", "v", 2.5]]
    assert filled.note.equals(rows.note) and rows.equals(before)
    narrow = pd.DataFrame({"a": pd.Categorical(["x", None]), "b": ["u", "v"], "n": [1, 3]})
    assert model.impute(narrow).a.tolist() == ["x", "y"]
    array = np.array([[1, 5], [2, 6], [2, np.nan]], np.float32)
    filled = ChowLiuTree().fit(array).impute(array)
    assert filled.dtype == np.float32 and filled[2, 1] == 6 and np.isnan(array[2, 1])
    times = np.array([[pd.Timestamp(1, unit="ns")], [None]], object)
    assert ChowLiuTree().fit(times).impute(times)[1, 0] == times[0, 0]


@pytest.mark.parametrize("name", DENSITIES)
def test_numbers_are_binned_by_quantiles(name):
    x = np.random.default_rng(0).lognormal(size=200)
    X = pd.DataFrame({"x": x, "big": x > np.median(x)})
    model = fit(name, X, n_bins=4, numbers="binned", **thorough(name))
    edges = model.bin_edges_["x"]
    bins = pd.cut(x, edges).codes
    assert list(model.bin_edges_) == ["x"] and np.bincount(bins).tolist() == [50] * 4
    assert model.impute(X[:1].assign(x=np.nan, big=True)).x[0] == pytest.approx(
        x[X.big].mean(), 0.1
    )
    states = model.state_names_["x"]
    for value, b in (-1e300, 0), (edges[2], 1), (np.nextafter(edges[2], 9), 2), (np.inf, 3):
        assert model.query("big", {"x": value}) == model.query("big", {"x": states[b]})
        expected = model.query(["x", "big"]).values[b, 1]
        assert model.score(X[:1].assign(x=value, big=True)) == pytest.approx(np.log(expected))
    assert model.sample(2, {"x": 0.321}).x.tolist() == [0.321, 0.321]
    drawn = model.sample(50, {"x": {0, states[3]}}, 0).x
    assert 10 < (drawn == 0).sum() < 40 and (drawn[drawn != 0] > edges[3]).all()


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=30), st.integers(2, 40))
def test_any_floats_fall_in_bins_that_are_all_used(values, n_bins):
    x = np.array([*values, 0.5])
    model = ChowLiuTree(n_bins=n_bins, equivalent_sample_size=0).fit(x[:, None])
    bins = np.searchsorted(model.bin_edges_[0][1:-1], x)
    counts = np.bincount(bins)
    assert counts.all() and len(counts) == len(set(model.state_names_[0])) <= n_bins
    np.testing.assert_allclose(model.score_samples(x[:, None]), np.log(counts[bins] / len(x)))
    assert np.isfinite(model.score_samples(model.sample(20, random_state=0))).all()


@pytest.mark.parametrize("common", [0.0, 0.5, 1.0])
def test_a_common_value_leaves_bins_for_the_rest(common):
    x = np.r_[np.full(900, common), np.linspace(0.001, 0.999, 100)]
    counts = pd.cut(x, ChowLiuTree().fit(x[:, None]).bin_edges_[0]).value_counts()
    assert sorted(counts) == [25, 25, 25, 25, 900]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_whole_numbers_are_binned_past_twenty(name):
    X = pd.DataFrame({"few": np.arange(63) % 20, "age": np.arange(63) % 21, "zip": np.arange(63.0)})

    def binned(X, **options):
        return list(of_features(fit(name, X, **options), "bin_edges_"))

    assert binned(X) == ["age", "zip"] and binned(X, categorical=["zip"], n_bins=3) == ["age"]
    assert not binned(X.assign(zip=X.zip / 2), categorical="all")
    assert not binned(X.astype("category"))


def test_an_object_column_of_numbers_is_numeric():
    x = np.arange(40) / 4
    X = pd.DataFrame({"x": x, "objects": x.astype(object), "exact": list(map(Decimal, x))})
    edges = ChowLiuTree().fit(X).bin_edges_
    assert edges["x"].tolist() == edges["objects"].tolist() == edges["exact"].tolist()
    ones = pd.DataFrame({"a": [1, 1.0, np.int8(1), 2]}, dtype=object)
    assert typed(ChowLiuTree().fit(ones).state_names_["a"]) == typed([1, 2])


@pytest.mark.parametrize("name", [*CLASSIFIERS, "TANStructure"])
def test_classes_choose_the_bins(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": np.arange(300) / 100, "noise": rng.random(300)})
    y = np.digitize(X.x, [0.5, 2.2])
    edges = fit(name, X, y).bin_edges_
    np.testing.assert_allclose(edges["x"][1:-1], [0.495, 2.195], atol=0.005)
    assert edges["noise"].tolist() == [-np.inf, np.inf]
    assert len(fit(name, X, y, n_bins=7).bin_edges_["noise"]) == 8


@given(seeds)
def test_cuts_follow_fayyad_and_irani(seed):
    def entropy(y):
        p = np.unique(y, return_counts=True)[1] / len(y)
        return -p @ np.log2(p)

    def cuts(y):
        n, k = len(y), len(set(y))
        left = [(i * entropy(y[:i]) + (n - i) * entropy(y[i:])) / n for i in range(1, n)]
        if not left:
            return []
        i = 1 + np.argmin(np.round(left, 11))
        delta = (
            np.log2(3**k - 2)
            - k * entropy(y)
            + sum(len(set(s)) * entropy(s) for s in np.split(y, [i]))
        )
        if entropy(y) - left[i - 1] <= (np.log2(n - 1) + delta) / n:
            return []
        return [*cuts(y[:i]), i, *(i + c for c in cuts(y[i:]))]

    x = np.arange(40) + 0.5
    y = np.digitize(x + np.random.default_rng(seed).normal(0, 5, 40), [12, 26])
    edges = NaiveBayesClassifier().fit(x[:, None], y).bin_edges_[0][1:-1]
    assert np.searchsorted(x, edges).tolist() == cuts(y)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_identifier_is_left_out(name):
    X = dependent(1000, 3)
    named = X.assign(respondent=[f"r{i}" for i in range(1000)])[["respondent", *X]]
    with pytest.warns(UserWarning, match="identifiers.*'respondent'"):
        model = fit(name, named)
    assert model.ignored_columns_ == ["respondent"]
    assert list(of_features(model, "state_names_")) == list(X)
    assert model.n_features_in_ == 4
    if name in MODELS:
        np.testing.assert_array_equal(scores(model, named), scores(fit(name, X), X))
        np.testing.assert_array_equal(scores(model, named), scores(model, X))
        with pytest.raises(ValueError, match="left out as an identifier"):
            model.query(["respondent"])


def test_where_the_identifier_rule_starts():
    def frame(n_rows, distinct):
        return pd.DataFrame({"id": [f"r{i % distinct}" for i in range(n_rows)], "a": 0})

    for X in frame(9, 9), frame(40, 37), frame(50, 44), frame(50, 50).astype("category"):
        assert not ChowLiuTree().fit(X).ignored_columns_
    assert not ChowLiuTree(categorical=["id"]).fit(frame(50, 50)).ignored_columns_
    for X in frame(10, 10), frame(40, 38), frame(50, 45), frame(300, 208):
        with pytest.warns(UserWarning, match="'id'"):
            assert ChowLiuTree().fit(X).ignored_columns_ == ["id"]
    with pytest.raises(ValueError, match="Every column looks like an identifier"):
        ChowLiuTree().fit(frame(50, 50)[["id"]])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_rows_of_weight_zero_add_no_labels(name):
    model = fit(name, table(a="xyxz", b="1213").assign(c=[0, 1, 1, 0.5]), None, [1, 1, 1, 0])
    assert of_features(model, "state_names_") == {"a": ["x", "y"], "b": [1, 2], "c": [0, 1]}


GOOD = table(a="xyx", b="uvv")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_bad_input_is_named_and_leaves_the_model_as_it_was(name):
    model = fit(name, GOOD)
    for X, weights, error, message in [
        (GOOD[:0], None, ValueError, "empty.*no rows"),
        (GOOD[[]], None, ValueError, "empty"),
        (GOOD[["a", "b", "a"]], None, ValueError, "Duplicate column names: 'a'"),
        (GOOD.a, None, ValueError, "rows and columns"),
        ([[1, 2], [1], [2, 2]], None, ValueError, "differ in length"),
        (pa.table(GOOD), None, TypeError, "to_pandas"),
        (pl.DataFrame(GOOD).lazy(), None, TypeError, "collect"),
        (GOOD.assign(c=[[1], [2], [3]]), None, TypeError, "Column 'c'"),
        (GOOD.assign(c=1j), None, ValueError, "column 'c'"),
        (GOOD, [1, -1, 1], ValueError, "negative at row 1"),
        (GOOD, [1, 1, np.nan], ValueError, "NaN or infinite at row 2"),
        (GOOD, [1, 1, np.inf], ValueError, "NaN or infinite at row 2"),
        (GOOD, [1, 1, 1e308], ValueError, "sample_weight is past the limit"),
        (GOOD, [0, 0, 0], ValueError, "sample_weight above zero"),
        (GOOD, [1, 1], ValueError, "one weight for each row"),
        (GOOD, list("abc"), ValueError, "sample_weight must hold numbers"),
    ]:
        with pytest.raises(error, match=message):
            model.fit(X, [0, 1, 0], weights)
        assert of_features(model, "state_names_") == {"a": ["x", "y"], "b": ["u", "v"]}


@pytest.mark.parametrize(
    "options",
    [
        {"n_bins": 1},
        {"n_bins": 10**9},
        {"categorical": "a"},
        {"categorical": ["nope"]},
        {"categorical": iter("a")},
        {"handle_unknown": "raise"},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ChowLiuTree(**options).fit(GOOD)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_use_before_fitting_is_named(name, tmp_path):
    model = make(name)
    calls = dict.fromkeys(["predict", "predict_proba", "score_samples", "bic", "impute"], [GOOD])
    calls |= dict.fromkeys(["marginals", "map_query", "sample", "to_pgmpy"], [])
    calls |= {"query": ["a"], "explain": [GOOD], "save": [tmp_path / "model"]}
    for method in calls.keys() & dir(model):
        with pytest.raises(NotFittedError, match=f"{name} is not fitted"):
            getattr(model, method)(*calls[method])
    for attribute in dir(model):
        if attribute.endswith("_") and not attribute.startswith("_"):
            with pytest.raises(NotFittedError):
                getattr(model, attribute)


def test_validation_rows_warn_of_unseen_labels():
    with pytest.warns(UserWarning, match="'z' in column 'a'"):
        TreeMixture(2, random_state=0).fit(GOOD, X_val=table(a="xz", b="uv"))
