import datetime as dt
import enum
import hashlib
import io
import json
import os
import pickle
import zipfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import dependent, fit, labelled, random_mixture, seeds
from saved import write
from sklearn.base import BaseEstimator, clone

import pgm_mixtrees as pm
from pgm_mixtrees import ChowLiuTree, TreeMixture, load

KEPT = sorted(Path(write.__file__).parent.glob("format-*/*.mixtrees"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model"


def reloaded(model, path):
    model.save(path)
    return load(path)


def rewrite(path, change):
    """Edit a file as its documentation describes it, and mend the checksum."""
    with zipfile.ZipFile(io.BytesIO(path.read_bytes().split(b"\n", 1)[1])) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"])
    change(document["estimator"], members)
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)
    digest = hashlib.sha256(body.getvalue()).hexdigest()
    path.write_bytes(f"pgm_mixtrees 1 {digest}\n".encode() + body.getvalue())


@pytest.mark.parametrize("model", write.estimators(), ids=lambda model: type(model).__name__)
def test_every_estimator_comes_back_exactly(model, tmp_path):
    other = reloaded(write.fitted(model), tmp_path / "my model.v2")
    assert os.listdir(tmp_path) == ["my model.v2"]
    assert type(other) is type(model) and repr(other) == repr(model)
    assert write.answers(other) == write.answers(model)
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_") and hasattr(model, name):
            assert (
                repr(getattr(other, name)).split(" at 0x")[0]
                == (repr(getattr(model, name)).split(" at 0x")[0])
            )
    if hasattr(model, "sample"):
        pd.testing.assert_frame_equal(*(m.sample(30, random_state=0) for m in (model, other)))


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_files_of_earlier_releases_give_their_answers(path):
    found, expected = write.answers(load(path)), json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(found.pop("numbers"), expected.pop("numbers"), atol=1e-9)
    assert found == expected


def test_a_file_of_each_kind_is_kept():
    public = [getattr(pm, name) for name in pm.__all__]
    kinds = {k.__name__ for k in public if isinstance(k, type) and issubclass(k, BaseEstimator)}
    assert {path.stem for path in KEPT} == kinds


@given(seeds)
def test_every_probability_is_kept_to_the_bit(path, seed):
    model = random_mixture(np.random.default_rng(seed))[0]
    other = reloaded(model, path)
    assert other.weights_.tolist() == model.weights_.tolist()
    for ours, theirs in zip(other.trees_, model.trees_):
        assert [c.values.tolist() for c in ours.cpds] == [c.values.tolist() for c in theirs.cpds]


scalars = st.text() | st.integers() | st.floats(allow_nan=False) | st.binary() | st.dates()
labels = scalars | st.tuples(scalars, st.booleans())


@given(labels, st.lists(labels, min_size=1, max_size=5))
def test_any_name_and_labels_are_kept(path, name, values):
    X = pd.DataFrame({0: pd.Series(values, dtype=object)})
    X.columns = pd.Index([name], dtype=object, tupleize_cols=False)
    model = ChowLiuTree(categorical="all").fit(X)
    other = reloaded(model, path)
    assert repr(other.state_names_) == repr(model.state_names_) and other.score(X) == model.score(X)


@pytest.mark.parametrize(
    "label",
    [
        True,
        Decimal("1.50"),
        Fraction(1, 3),
        UUID(int=5),
        frozenset([1]),
        dt.time(1, 2, 3, 4),
        dt.timedelta(1, 2, 3),
        dt.datetime(2020, 6, 1, tzinfo=ZoneInfo("Europe/Paris")),
        pd.Timestamp("2020-01-01 00:00:00.000000001", tz="Asia/Tokyo"),
        pd.Timedelta(1, "ns"),
        pd.Period("2020Q1"),
        pd.Interval(0.5, np.inf, "left"),
    ],
    ids=lambda label: type(label).__name__,
)
def test_rarer_labels_are_kept(path, label):
    model = ChowLiuTree().fit(pd.DataFrame({"a": [label, "other"]}))
    assert repr(reloaded(model, path).state_names_) == repr(model.state_names_)


def test_arguments_are_kept_well_enough_to_fit_again(path):
    X, y = labelled()
    costs = pd.DataFrame(np.arange(9).reshape(3, 3), list("RQP"), list("PQR"))
    for model in [
        ChowLiuTree(required_edges=nx.Graph([("b", "e")]).edges, categorical=X.columns.values),
        ChowLiuTree(np.str_("c"), edge_penalty=np.inf, categorical=X.columns, n_bins=np.int8(3)),
        TreeMixture(init=fit("TreeMixture", X)),
        TreeMixture(2, random_state=np.random.RandomState(0)),
        TreeMixture(2, random_state=np.random.default_rng(0)),
        pm.TANClassifier(priors=y.value_counts(normalize=True), cost_matrix=costs),
    ]:
        other = reloaded(model.fit(X, y), path)
        assert clone(other).fit(X, y).score(X, y) == clone(model).fit(X, y).score(X, y)


def test_a_subclass_is_saved_as_the_class_it_extends(path):
    class Mine(ChowLiuTree):
        pass

    assert type(reloaded(Mine().fit(dependent()), path)) is ChowLiuTree


def test_equal_models_give_equal_files(tmp_path):
    for name in "ab":
        fit("TreeMixture", dependent()).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path, model = tmp_path / "model", ChowLiuTree().fit(dependent())
    path.write_text("old")
    colour = enum.Enum("Colour", "RED BLUE")
    with pytest.raises(TypeError, match="Cannot save.*Colour"):
        ChowLiuTree().fit(pd.DataFrame({"a": list(colour)})).save(path)
    for error in OSError("No space left on device"), KeyboardInterrupt():

        def fail(_, error=error):
            raise error

        monkeypatch.setattr(os, "fsync", fail)
        with pytest.raises(type(error)):
            model.save(path)
    assert os.listdir(tmp_path) == ["model"] and path.read_text() == "old"
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        model.save(tmp_path / "absent" / "model")
    with pytest.raises(OSError, match="not a plain file"):
        model.save(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_saving_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "model", tmp_path / "latest"
    target.touch(0o600)
    link.symlink_to(target)
    ChowLiuTree().fit(dependent()).save(str(link))
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert load(target).n_features_in_ == 5


def test_any_truncation_or_changed_byte_is_found(path):
    ChowLiuTree().fit(dependent(10, 2)).save(path)
    whole = path.read_bytes()
    for i in [*range(90), *range(90, len(whole), 17), len(whole) - 1]:
        for damaged in whole[:i], whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="damaged"):
                load(path)


def test_a_newer_or_foreign_file_is_named(path):
    model = ChowLiuTree().fit(dependent())
    model.save(path)
    path.write_bytes(path.read_bytes().replace(b"pgm_mixtrees 3 ", b"pgm_mixtrees 99 ", 1))
    with pytest.raises(ValueError, match="version 99, newer.*Upgrade"):
        load(path)
    for content in pickle.dumps(model), b"a,b\n1,2\n":
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a pgm_mixtrees model"):
            load(path)


def test_an_argument_that_a_file_lacks_takes_its_default(path):
    model = ChowLiuTree("b", equivalent_sample_size=3).fit(dependent())
    model.save(path)
    rewrite(path, lambda saved, _: saved.__setitem__(1, {"dict": [["root_node", "b"]]}))
    assert load(path).get_params() == ChowLiuTree("b").get_params()
    assert load(path).score(dependent()) == model.score(dependent())


def array(number, values):
    def change(_, members):
        np.save(buffer := io.BytesIO(), np.array(values))
        members[f"{number}.npy"] = buffer.getvalue()

    return change


def state(saved, name):
    return dict(saved[2]["dict"])[name]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda saved, _: saved.__setitem__(0, "load"), "no estimator 'load'"),
        (lambda saved, _: saved.__setitem__(0, "Density"), "no estimator 'Density'"),
        (lambda saved, _: saved[1]["dict"].append(["new", 1]), "has no 'new'"),
        (lambda saved, _: saved[2]["dict"].append(["predict", 1]), "has no 'predict'"),
        (lambda saved, _: saved[1]["dict"].append(["n_bins", {"new": []}]), "'new'"),
        (lambda saved, _: state(saved, "_schema")["schema"][1].pop(), "do not fit its columns"),
        (lambda _, members: members.pop("3.npy"), "3.npy"),
        (array(1, [[-1, 2]]), "parent is not a column"),
        (array(1, [[1, 0]]), "cycle"),
        (array(2, [np.nan]), "distributions"),
        (array(3, [0.5] * 12), "distributions"),
        (array(3, [0.5] * 2), "do not fit its forests"),
        (array(3, [None]), "allow_pickle"),
    ],
)
def test_contents_that_make_no_model_are_refused(path, change, message):
    ChowLiuTree().fit(dependent(50, 2)).save(path)
    rewrite(path, change)
    with pytest.raises(ValueError, match=f"cannot read.*{message}"):
        load(path)
