import logging
import random
import warnings
from functools import cache
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy import readwrite
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import XDSLReader, XMLBIFReader
from sklearn.exceptions import NotFittedError

import pgm_mixtrees as mt
from pgm_mixtrees import export


class BIFReader(readwrite.BIFReader):
    """pgmpy's reader, which builds its grammars once: that takes most of a second."""

    @staticmethod
    @cache
    def get_variable_grammar():
        return readwrite.BIFReader.get_variable_grammar(None)

    @staticmethod
    @cache
    def get_probability_grammar():
        return readwrite.BIFReader.get_probability_grammar(None)


READERS = {"bif": BIFReader, "xmlbif": XMLBIFReader, "xdsl": XDSLReader}
every_format = pytest.mark.parametrize("suffix", READERS)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

rng = np.random.default_rng(0)
X = pd.DataFrame({name: rng.choice(list("pqrs"[:n]), 80) for name, n in zip("bza", (2, 3, 4))})
y = pd.Series(rng.choice(["no", "yes"], 80), name="sick")
AWKWARD = {
    "petal length (cm)": ["1,000", "café", "cafe", "是", "否"],
    "blood": ["A+", "A-", "A_plus", "a+"],
    "Blood": ["<5", ">5", "", " ", "a b", "a\nb"],
    "defaulted": ["table", "default", "x//y", '"q"', "<b>&", "};"],
    "table": [1, "1", 2.5, -3],
    "well-off": ["so-so", "3", "007", "type", "E"],
    7: [False, True],
    "7": ["(-inf, 1.5]", "(1.5, inf)"],
    ("a", 1): ["only one"],
}


def chain(states):
    """Each node has the two before it as parents."""
    network, names, draws = DiscreteBayesianNetwork(), list(states), np.random.default_rng(0)
    network.add_nodes_from(names)
    for j, name in enumerate(names):
        parents = names[max(j - 2, 0) : j]
        sizes, size = [len(states[u]) for u in parents], len(states[name])
        table = draws.dirichlet(np.ones(size), int(np.prod(sizes))).T
        network.add_edges_from([(u, name) for u in parents])
        labels = {v: states[v] for v in [name, *parents]}
        network.add_cpds(TabularCPD(name, size, table, parents, sizes, labels))
    return network


def assert_holds(path, network, changes):
    """The file holds exactly the network, but for the changes reported."""
    found = READERS[path.suffix[1:].replace("bifxml", "xmlbif")](str(path)).get_model()
    new = {(name, state): text for name, state, text in changes.to_numpy()}
    assert found.check_model() and len(found) == len(network)
    for cpd in network.cpds:
        family = [new.get((name, None), name) for name in cpd.variables]
        other = found.get_cpds(family[0])
        assert other.variables == family
        labels = [new.get((cpd.variable, s), s) for s in cpd.state_names[cpd.variable]]
        assert other.state_names[family[0]] == labels and len(set(labels)) == len(labels)
        np.testing.assert_array_equal(other.values, cpd.values)


@every_format
@pytest.mark.parametrize("model", [mt.ChowLiuTree("a"), mt.TANClassifier()], ids=["tree", "TAN"])
def test_plain_models_come_back_exactly(model, suffix, tmp_path):
    path = tmp_path / f"model.{suffix}"
    changes = export(model.fit(X, y), path)
    assert changes.empty
    assert_holds(path, model.to_pgmpy(), changes)


@every_format
def test_tiny_probabilities_are_not_rounded(suffix, tmp_path):
    network = chain({"a": ["u", "v"], "b": ["u", "v"]})
    network.cpds[0].values[:] = [1.2345678901234567e-20, 1.0]
    network.cpds[1].values[:] = [[1e-300, 1 / 3], [1.0, 2 / 3]]
    path = tmp_path / f"model.{suffix}"
    assert_holds(path, network, export(network, path))


@every_format
@pytest.mark.parametrize("plain", [False, True])
def test_awkward_labels_are_kept_or_reported(suffix, plain, tmp_path, caplog):
    network, path = chain(AWKWARD), tmp_path / f"model.{suffix}"
    with caplog.at_level(logging.WARNING), pytest.warns(UserWarning, match="Renamed") as caught:
        changes = export(network, path, plain_names=plain)
    assert len(caught) == 1 and not caplog.records
    assert_holds(path, network, changes)
    written = dict(zip(changes["state"], changes["written"]))
    assert "cafe" not in written and "A_plus" not in written
    if plain or suffix == "bif":
        expected = {"<5": "lt_5", "A-": "A_minus", "A+": "A_plus_2", "café": "cafe_2"}
        assert expected.items() <= written.items()
        assert written["(-inf, 1.5]"] == "from_minus_inf_to_1_5"
    else:
        assert not {"1,000", "café", "是", "A+", "<5", "<b>&", "(1.5, inf)"} & set(written)


pieces = st.sampled_from(["table", "default", "variable", "e", "A", "a", "_2", "1", " ", "-"])
texts = st.text(max_size=3) | st.lists(pieces, max_size=3).map("".join) | st.integers(-1, 2)


@every_format
@settings(max_examples=6)
@given(st.dictionaries(texts, st.lists(texts, min_size=1, max_size=4, unique=True), min_size=12))
def test_any_names_and_labels(suffix, tmp_path, states):
    network, path = chain(states), tmp_path / f"model.{suffix}"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        changes = export(network, path)
    assert len(caught) == (not changes.empty or any("GeNIe" in str(w.message) for w in caught))
    assert_holds(path, network, changes)


def test_numbers_become_text_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="only text.*'n'"):
        changes = export(chain({"n": [0, 1], "s": ["u"]}), tmp_path / "model.bif")
    assert changes.to_numpy().tolist() == [["n", 0, "0"], ["n", 1, "1"]]


def test_xdsl_that_genie_would_refuse_is_warned_of(tmp_path):
    network, path = chain({"größe": ["A+", "low", "3rd"], "b": ["u", "v"]}), tmp_path / "model.xdsl"
    with pytest.warns(UserWarning, match=r"GeNIe.* allow 'A\+', '3rd'\. .*plain_names=True"):
        assert_holds(path, network, export(network, path))
    with pytest.warns(UserWarning, match="Renamed") as caught:
        assert_holds(path, network, export(network, path, plain_names=True))
    assert "GeNIe" not in str(caught[0].message)
    identifiers = [tag.get("id", "none") for tag in ElementTree.parse(path).iter()]
    assert all(text.isidentifier() and text[0].isalpha() for text in identifiers)


def test_in_xdsl_the_last_parent_varies_fastest(tmp_path):
    network = chain({"a": ["u", "v"], "b": ["u", "v", "w"], "c": ["u", "v"]})
    export(network, tmp_path / "model.xdsl")
    node = ElementTree.parse(tmp_path / "model.xdsl").find(".//cpt[@id='c']")
    assert node.findtext("parents") == "a b"
    third = float(node.findtext("probabilities").split()[2])
    assert third == network.get_cpds("c").get_value(a="u", b="v", c="u")


@every_format
def test_a_writer_is_asked_only_to_write(suffix, tmp_path, monkeypatch):
    name = READERS[suffix].__name__.replace("Reader", "Writer")
    real = getattr(readwrite, name)
    monkeypatch.setattr(readwrite, name, lambda model: SimpleNamespace(write=real(model).write))
    model, path = mt.TANClassifier().fit(X, y), tmp_path / f"model.{suffix}"
    assert_holds(path, model.to_pgmpy(), export(model, path))


def test_editing_the_cached_network_does_not_change_what_is_exported(tmp_path):
    model, path = mt.ChowLiuTree().fit(X), tmp_path / "model.bifxml"
    model.trees_[0].cpds[0].values[:] = [1.0, 0.0]
    assert_holds(path, mt.ChowLiuTree().fit(X).to_pgmpy(), export(model, path))


# pyAgrum misreads the order of the parents in XDSL.
@pytest.mark.parametrize("suffix", ["bif", "bifxml"])
def test_another_tool_reads_the_same_tables(suffix, tmp_path):
    gum = pytest.importorskip("pyagrum")
    # pyAgrum refuses a variable with one state.
    network = chain({name: states for name, states in AWKWARD.items() if len(states) > 1})
    path = tmp_path / f"model.{suffix}"
    with pytest.warns(UserWarning):
        changes = export(network, path)
    names = {name: text for name, state, text in changes.to_numpy() if state is None}
    found = gum.loadBN(str(path))
    for cpd in network.cpds:
        family = [names.get(name, name) for name in cpd.variables]
        table = found.cpt(family[0]).reorganize(family[::-1]).toarray()
        np.testing.assert_allclose(table, cpd.values, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [mt.TreeMixture(2, random_state=0), mt.AODEClassifier(), mt.MultinetClassifier()],
    ids=lambda model: type(model).__name__,
)
def test_one_of_several_networks(model, tmp_path):
    model, path = model.fit(X, y), tmp_path / "model.xdsl"
    networks = model.trees_ if isinstance(model, mt.TreeMixture) else model.networks_
    for component, message in {None: "Choose a component", 3: "no component 3", -1: "-1"}.items():
        with pytest.raises(ValueError, match=message):
            export(model, path, component=component)
    assert not path.exists()
    assert_holds(path, networks[1], export(model, path, component=1))


def test_a_shared_structure_is_written_whole(tmp_path):
    model = mt.TreeMixture(2, shared_structure=True, random_state=0).fit(X)
    with pytest.warns(UserWarning, match="'z_'"):
        changes = export(model, tmp_path / "model.xmlbif")
    assert_holds(tmp_path / "model.xmlbif", model.to_pgmpy("z_"), changes)


def test_xdsl_is_repeatable_and_lists_parents_first(tmp_path):
    model, before = mt.TANClassifier("a").fit(X, y), random.getstate()
    for name in "one.xdsl", "two.XDSL":
        export(model, tmp_path / name)
    assert random.getstate() == before
    assert (tmp_path / "one.xdsl").read_bytes() == (tmp_path / "two.XDSL").read_bytes()
    nodes = ElementTree.parse(tmp_path / "one.xdsl").iter("cpt")
    assert [node.get("id") for node in nodes][:2] == ["sick", "a"]


def test_mistakes_leave_the_old_file(tmp_path):
    path = tmp_path / "model.bif"
    path.write_text("old")
    for model, error, message in [
        (mt.ChowLiuTree(), NotFittedError, "not fitted"),
        (mt.ChowLiuStructure().fit(X), TypeError, "ChowLiuStructure.*discrete tables"),
        (mt.GaussianClassifier().fit([[0], [1]], [0, 1]), TypeError, "GaussianClassifier"),
        (DiscreteBayesianNetwork([("a", "b")]), ValueError, "No CPD"),
        (DiscreteBayesianNetwork(), ValueError, "no nodes"),
        (chain({"a b": ["u"]}), UserWarning, "column 'a b' is 'a_b'"),
    ]:
        with pytest.raises(error, match=message):
            export(model, path)
    with pytest.raises(ValueError, match=r"'\.bif'"):
        export(chain({"a": ["u"]}), tmp_path / "model.uai")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("kind", [mt.MultinetClassifier, mt.TreeMixtureClassifier])
def test_each_component_of_a_classifier_is_its_network(kind, tmp_path):
    model = kind(2, n_ensemble=2, random_state=0).fit(X, y)
    for k, network in enumerate(model.networks_):
        export(model, tmp_path / "part.xml", component=k)
        export(network, tmp_path / "whole.xml")
        assert (tmp_path / "part.xml").read_bytes() == (tmp_path / "whole.xml").read_bytes()
