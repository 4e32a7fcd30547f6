import os
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import pgm_mixtrees as mt
from pgm_mixtrees._fitted.record import record_of

dask = pytest.importorskip("dask", reason="the dask extra is not installed")
dd = pytest.importorskip("dask.dataframe", reason="the dask extra is not installed")

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(num_workers=1):
        yield


def survey(n=360, missing=0.0, seed=0):
    """Mixed columns. The last rows alone hold one label and one class."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(2, size=n)

    def noisy(values, size):
        return np.where(rng.random(n) < 0.7, values, rng.integers(size, size=n)) % size

    town = noisy(kind, 3)
    rooms = noisy(town + kind, 4)
    frame = pd.DataFrame(
        {
            "town": pd.array(np.array(["Pécs", "Oslo", "是"])[town], "string[pyarrow]"),
            "rooms": pd.array(rooms + 1, "Int64"),
            "owner": noisy(rooms * kind, 2).astype(bool),
            "size": pd.Categorical.from_codes(noisy(rooms, 2) * 2, ["s", "m", "l"], ordered=True),
            "income": rng.normal(rooms + 2 * kind),
        }
    )
    for name in "town", "rooms", "size", "income":
        frame.loc[rng.random(n) < missing, name] = None
    frame.loc[n - 3 :, "town"] = "Zug"
    y = pd.Series(np.array(["no", "yes"])[kind], name="loan")
    y[n - 12 :] = "late"
    return frame, y, pd.Series(rng.integers(0, 4, n) / 2 + (np.arange(n) >= n - 12), name="w")


def cut(data, bounds=(0, 0, 100, 100, 101, 250, None)):
    """Partitions with indexes that repeat, as those of files do. The first and third are empty."""
    parts = [data.iloc[a:b].reset_index(drop=True) for a, b in zip(bounds, bounds[1:])]
    return joined(parts)


def joined(parts, read=None):
    with dask.config.set({"dataframe.convert-string": False}):
        read = read or (lambda number: parts[number])
        return dd.from_map(read, range(len(parts)), meta=parts[0][:0], enforce_metadata=False)


def both(model, *data):
    return clone(model).fit(*map(cut, data)), clone(model).fit(*data)


def assert_same_model(one, other):
    assert repr(one.state_names_) == repr(other.state_names_)
    assert_array_equal(
        record_of(one).mixture.forests.parents, record_of(other).mixture.forests.parents
    )
    assert_allclose(record_of(one).mixture.weights, record_of(other).mixture.weights, atol=1e-8)
    assert_allclose(record_of(one).mixture.tables, record_of(other).mixture.tables, atol=1e-8)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    "structure",
    [
        mt.ChowLiuStructure("owner", forbidden_edges=[("rooms", "income")]),
        mt.TANStructure("loan", edge_penalty="bic", required_edges=[("town", "size")]),
    ],
    ids=["tree", "TAN"],
)
def test_structures_match(structure, missing):
    X, y, weights = survey(missing=missing)
    found, expected = both(structure, X.assign(loan=y), y, weights)
    assert list(found.dag_.edges) == list(expected.dag_.edges)
    assert_frame_equal(found.mutual_information_, expected.mutual_information_, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "missing"),
    [
        (mt.ChowLiuTree(equivalent_sample_size=0), 0),
        (mt.ChowLiuTree("size", edge_penalty="aic", n_bins=3), 0.05),
        (mt.TreeMixture(2, n_init=1, max_iter=3, random_state=0), 0),
        (
            mt.TreeMixture(
                3, n_init=1, init="random", shared_structure=True, max_iter=3, random_state=0
            ),
            0,
        ),
        (mt.TreeMixture(2, init="random", n_init=2, n_jobs=2, max_iter=4, random_state=0), 0.05),
    ],
    ids=lambda value: " ".join(repr(value).split()),
)
def test_densities_match_step_for_step(model, missing):
    found, expected = both(model, *survey(missing=missing))
    assert_same_model(found, expected)
    assert_allclose(getattr(found, "history_", 0), getattr(expected, "history_", 0), rtol=1e-10)
    assert_frame_equal(found.sample(9, random_state=0), expected.sample(9, random_state=0))
    assert "Zug" in found.state_names_["town"]


def test_the_search_matches_given_the_same_held_out_rows():
    X, held = survey()[0], survey(seed=1)[0]
    search = mt.TreeMixtureCV(n_components=2, effort=0.1, random_state=0)
    found, expected = (
        clone(search).fit(cut(X, (0, 0, None)), X_val=cut(held, (0, 99, None))),
        search.fit(X, X_val=held),
    )
    assert found.best_params_ == expected.best_params_
    assert found.score(held) == pytest.approx(expected.score(held), abs=1e-6)


@pytest.mark.parametrize(
    ("model", "missing"),
    [
        (mt.NaiveBayesClassifier(priors=[0.2, 0.3, 0.5]), 0.05),
        (mt.TANClassifier(), 0.05),
        (mt.SPODEClassifier(), 0),
        (mt.AODEClassifier(alpha=0.5), 0),
        (mt.MultinetClassifier(edge_penalty=1.0), 0),
    ],
    ids=repr,
)
def test_classifiers_match(model, missing):
    X, y, weights = survey(missing=missing)
    found, expected = both(model, X, y, weights)
    assert_same_model(found, expected)
    assert_array_equal(found.classes_, ["late", "no", "yes"])
    assert found.class_node_ == "loan"
    assert found.score(*map(cut, (X, y, weights))) == pytest.approx(expected.score(X, y, weights))


def test_the_conditional_refit_does_not_depend_on_the_partitions():
    X, y, _ = survey()
    found, expected = both(mt.NaiveBayesClassifier(objective="conditional"), X, y)
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-6)


def test_the_mixture_classifier_holds_out_rows_of_its_own():
    X, y, _ = survey()
    model = mt.TreeMixtureClassifier(2, random_state=0).fit(*(cut(a, (0, 0, None)) for a in (X, y)))
    assert model.score(*survey(seed=1)[:2]) > 0.75


def test_parquet_files_are_read_with_their_own_indexes_and_categories(tmp_path):
    X, y, weights = survey(missing=0.05)
    table = X.assign(loan=y, w=weights)
    for number, part in enumerate([table[:0], table[:200], table[200:]]):
        part = part.astype({"town": "category"}).reset_index(drop=True)
        part.to_parquet(tmp_path / f"{number}.parquet")
    files = dd.read_parquet(tmp_path)
    found = mt.NaiveBayesClassifier().fit(files[list(X)], files.loan, files.w)
    expected = mt.NaiveBayesClassifier().fit(X, y, weights)
    assert sorted(found.state_names_["town"]) == expected.state_names_["town"]
    assert_allclose(found.predict_proba(files).compute(), expected.predict_proba(X))


def test_a_few_columns_of_many_files_are_read_in_step(tmp_path):
    """Dask joins the files into fewer partitions when only some of their columns are asked for."""
    X, y, weights = survey()
    table, names = X.assign(loan=y, w=weights), ["rooms", "owner"]
    for number in range(9):
        table[40 * number : 40 * number + 40].to_parquet(tmp_path / f"{number}.pq", index=False)
    files = dd.read_parquet(tmp_path)
    found = mt.TANClassifier().fit(files[names], files.loan)
    assert_same_model(found, mt.TANClassifier().fit(X[names], y))
    assert found.score(files[names], files.loan) == pytest.approx(found.score(X, y))
    tree = mt.ChowLiuTree().fit(files[names])
    assert tree.bic(files[names]) == pytest.approx(tree.bic(X))
    scored = files.assign(score=tree.score_samples(files[names]))
    assert_allclose(scored.compute().score, tree.score_samples(X))
    drawn = files.assign(filled=tree.impute(files[names], random_state=0)["rooms"]).compute()
    held = drawn["rooms"].notna().to_numpy()
    assert drawn["filled"][held].tolist() == drawn["rooms"][held].tolist()


def test_unknown_categories_are_gathered():
    X = survey()[0]
    lazy = cut(X).astype({"town": "category", "rooms": "category"})
    assert not lazy.town.cat.known
    tree = mt.ChowLiuTree().fit(lazy)
    assert sorted(tree.state_names_["town"]) == ["Oslo", "Pécs", "Zug", "是"]
    assert_allclose(tree.score_samples(lazy).compute(), mt.ChowLiuTree().fit(X).score_samples(X))


def test_partitions_may_differ_in_types_and_in_the_order_of_columns():
    parts = [
        pd.DataFrame({"a": [1, 2, 2], "b": ["x", "y", "x"], "c": [True, False, True]}),
        pd.DataFrame({"b": [np.nan] * 2, "a": [3.0, np.nan], "c": [None, True]}),
    ]
    found, expected = (mt.ChowLiuTree().fit(X) for X in (joined(parts), pd.concat(parts)))
    assert_same_model(found, expected)


def test_identifiers_and_bins_are_settled_over_all_partitions():
    n = 30_000
    X = pd.DataFrame({"id": [f"r{i}" for i in range(n)], "time": np.arange(n) ** 2 / 7})
    X["day"] = np.arange(n) // 1000  # ten values in a partition, and thirty in all
    with pytest.warns(UserWarning) as caught:
        tree = mt.ChowLiuTree().fit(cut(X, (0, 10_000, 20_000, None)))
    assert len(caught) == 1 and "'id'" in str(caught[0].message)
    assert tree.ignored_columns_ == ["id"] and list(tree.bin_edges_) == ["time", "day"]
    for name, edges in tree.bin_edges_.items():
        assert_allclose(pd.cut(X[name], edges).value_counts(normalize=True), [0.2] * 5, atol=1e-3)


def test_classes_in_other_partitions_are_matched_by_the_known_index():
    X, y, _ = survey()
    found = mt.TANClassifier().fit(dd.from_pandas(X, 3), dd.from_pandas(y, 5))
    assert_same_model(found, mt.TANClassifier().fit(X, y))


def test_bad_input_is_named():
    X, y, weights = survey()
    model = mt.NaiveBayesClassifier()
    for arguments, cause in [
        ((cut(X), y), "y must be a Dask Series"),
        ((cut(X), cut(y), weights.to_numpy()), "sample_weight must be a Dask Series"),
        ((cut(X), cut(y, (0, None))), "y has 1 partitions, but X has 6"),
        ((cut(X, (0, 9, None)), cut(y, (0, 8, None))), r"partition \d, y has \d+ rows but X has"),
        ((cut(X), cut(y.mask(y.index == 251))), "In partition 5: The class label is missing"),
        ((cut(X), cut(y), cut(weights - (y.index == 100) * 9)), "In partition 3: .* negative"),
        ((cut(X), cut(y), cut(weights * 0)), "no row has a sample_weight above zero"),
        ((cut(X[:0]), cut(y[:0])), "it has no rows"),
        ((cut(X[[]]), cut(y)), "0 feature"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            model.fit(*arguments)
    with pytest.raises(ValueError, match="lacks the column.*'town'"):
        model.fit(X, y).predict(cut(X.drop(columns="town")))


def test_unseen_labels_are_reported_once_for_all_partitions_and_passes():
    X = survey()[0]
    new = X.copy()
    new.loc[[5, 300], "town"] = ["Bern", "Rome"]
    model = mt.TreeMixture(
        2, n_init=1, init="random", max_iter=3, tol=1e9, warm_start=True, random_state=0
    )
    with pytest.warns(UserWarning, match="'Bern', 'Rome' in column 'town'") as caught:
        model.fit(X, X_val=cut(new))
    assert len(caught) == 1
    with pytest.raises(ValueError, match="does not know these labels: 'Bern', 'Rome'"):
        model.fit(cut(new))
    assert_same_model(*(clone(model).set_params(init=model).fit(T) for T in (cut(X), X)))


READS = Counter()  # global, as Dask may copy what a task holds


def counted(X):
    parts = [X[:100], X[100:200], X[200:]]

    def read(number):
        count_read(number)
        return parts[number]

    READS.clear()
    return joined(parts, read)


def count_read(number):
    READS[number] += 1


def test_answers_are_lazy_and_keep_the_index():
    X, y, _ = survey(missing=0.1)
    X.index = X.index[::-1] * 2
    density, classifier = (
        mt.TreeMixture(2, n_init=1, random_state=0).fit(X),
        mt.TANClassifier().fit(X, y),
    )
    methods = [density.score_samples, density.predict, density.predict_proba, density.impute]
    methods += [classifier.predict, classifier.predict_proba, classifier.predict_log_proba]
    methods += [classifier.predict_joint_log_proba, classifier.explain]
    for method in methods:
        lazy = method(counted(X))
        assert not READS
        found, expected = pd.DataFrame(lazy.compute()), method(X)
        assert_array_equal(found.index, X.index)
        assert_frame_equal(
            found,
            pd.DataFrame(expected).set_axis(X.index),
            check_dtype=False,
            check_column_type=False,
        )
        assert list(map(str, pd.DataFrame(lazy._meta).dtypes)) == list(map(str, found.dtypes))
        assert len(method(cut(X)).compute()) == len(X)
    for name in "score", "bic", "aic", "description_length":
        assert getattr(density, name)(cut(X)) == pytest.approx(getattr(density, name)(X))


def test_a_lazy_answer_is_that_of_the_model_when_it_was_asked():
    X = survey()[0]
    tree = mt.ChowLiuTree().fit(X)
    lazy, expected = tree.score_samples(cut(X)), tree.score_samples(X)
    tree.fit(X[::2])
    assert_allclose(lazy.compute(), expected)


def test_random_imputation_is_seeded_and_differs_between_partitions():
    X = survey()[0]
    tree, gaps = mt.ChowLiuTree().fit(X), X.assign(income=np.nan)
    one, again, other = (
        tree.impute(joined([gaps, gaps]), random_state=seed).compute().income for seed in (1, 1, 2)
    )
    assert one.notna().all() and one.equals(again) and not one.equals(other)
    assert not one[: len(X)].equals(one[len(X) :])


def test_an_iteration_reads_each_partition_once():
    X, reads = survey()[0], []
    for max_iter in 2, 5:
        mt.TreeMixture(2, n_init=1, init="random", max_iter=max_iter, tol=0, random_state=0).fit(
            counted(X)
        )
        reads.append(READS.copy())
    assert reads[1] - reads[0] == {0: 3, 1: 3, 2: 3}


def test_a_fit_whose_files_failed_goes_on_from_its_checkpoint(tmp_path):
    X = survey()[0]
    model = mt.TreeMixture(2, n_init=1, init="random", max_iter=6, tol=0, random_state=0)

    def read(number):
        count_read(number)
        if READS[1] == 7:
            raise OSError("the disk is gone")
        return [X[:200], X[200:]][number]

    READS.clear()
    resumable = clone(model).set_params(checkpoint=tmp_path / "run")
    with pytest.raises(OSError, match="the disk is gone"):
        resumable.fit(joined([X, X], read))
    assert 0 < mt.load(tmp_path / "run").n_iter_ < 6
    assert_allclose(resumable.fit(cut(X)).history_, model.fit(X).history_, rtol=1e-10)


def test_no_result_of_a_task_holds_rows():
    """So they neither move between workers nor reach the client."""
    import cloudpickle
    from dask.callbacks import Callback

    def largest_result(n):
        X, y, _ = survey(n)
        table, sizes = cut(X.drop(columns="income").assign(loan=y), (0, n // 2, None)), []
        with Callback(
            posttask=lambda key, result, *_: sizes.append(len(cloudpickle.dumps(result)))
        ):
            mt.TreeMixture(2, n_init=1, init="random", max_iter=1).fit(table)
            mt.TANClassifier().fit(table.drop(columns="loan"), table.loan).score(table, table.loan)
        return max(sizes)

    assert largest_result(40_000) < largest_result(400) + 1000


def test_a_worker_is_lost_during_em(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    X = survey()[0]
    parts, trigger = [X[i : i + 40] for i in range(0, len(X), 40)], str(tmp_path / "trigger")
    model = mt.TreeMixture(2, n_init=1, init="random", max_iter=6, tol=0, random_state=0)
    undisturbed, client_id = clone(model).fit(joined(parts)), os.getpid()

    def read(number):
        assert os.getpid() != client_id
        if number == 4 and os.path.exists(trigger):
            os.rename(trigger, trigger + ".pulled")
            os._exit(1)  # the worker dies in the middle of a pass, with the sums that it holds
        return parts[number]

    saves, move = [], os.replace

    def saved(*paths):
        saves.append(move(*paths))
        if len(saves) == 2:  # two iterations are done
            open(trigger, "x").close()

    monkeypatch.setattr(os, "replace", saved)
    model.set_params(checkpoint=tmp_path / "run")
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, **local
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        before = set(client.run(os.getpid).values())
        model.fit(joined(parts, read))
        scores = model.score_samples(joined(parts, read)).compute()
        client.wait_for_workers(2, timeout=120)  # its nanny starts another
        assert len(before - set(client.run(os.getpid).values())) == 1
    assert_array_equal(model.history_, undisturbed.history_)
    assert_array_equal(record_of(model).mixture.tables, record_of(undisturbed).mixture.tables)
    assert_allclose(scores, undisturbed.score_samples(X))
    assert_same_model(model, clone(undisturbed).fit(X))
