"""What the report says. `test_report_browser.py` uses it as a reader does."""

import re

import numpy as np
import pandas as pd
import pytest
from report_support import page_of, tables_of, two_classes
from sklearn.exceptions import NotFittedError
from sklearn.metrics import mutual_info_score

import pgm_mixtrees as mt
from pgm_mixtrees._evaluate.report import subject_of
from pgm_mixtrees._views.drawing.diagram import diagram_of
from pgm_mixtrees._views.drawing.labels import wrapped
from pgm_mixtrees._views.report import asking
from pgm_mixtrees._views.report.contrasts import contrasts_of
from pgm_mixtrees._views.report.dependencies import dependencies_of
from pgm_mixtrees._views.report.overlap import overlap_of
from pgm_mixtrees._views.words import percent, reading_order


@pytest.fixture(scope="module")
def data():
    return two_classes()


def words_of(page):
    """What a reader sees."""
    page = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(re.sub(r"<[^>]*>", " ", page).split())


def contrasts(model):
    subject = subject_of(model)
    overlap = overlap_of(subject) if subject.has_groups else None
    return contrasts_of(subject, diagram_of(model, 2), overlap).parts


@pytest.mark.parametrize(
    "model",
    [
        mt.ChowLiuTree("c"),
        mt.TreeMixture(2, random_state=0),
        mt.NaiveBayesClassifier(),
        mt.TANClassifier(priors=[0.1, 0.9]),
        mt.AODEClassifier(),
        mt.MultinetClassifier(2, random_state=0),
        mt.TreeMixtureClassifier(2, n_ensemble=1, random_state=0),
    ],
    ids=str,
)
def test_every_table_is_that_of_the_pgmpy_network(data, model):
    model.fit(*data)
    networks = getattr(model, "trees_", None) or model.networks_
    for network, tables in zip(networks, tables_of(model), strict=True):
        assert set(tables) == set(network)
        for name, table in tables.items():
            cpd = network.get_cpds(name)
            shown = np.ravel([line.shares for line in table.lines])
            np.testing.assert_allclose(shown, cpd.get_values().T.ravel(), atol=1e-12)
            if parents := cpd.variables[1:]:
                states = [list(map(str, cpd.state_names[name])) for name in cpd.variables]
                assert (table.keys, table.head) == (parents, states[0])
                keys = [tuple(line.keys) for line in table.lines]
                assert keys == list(pd.MultiIndex.from_product(states[1:]))


@pytest.mark.parametrize(
    "model",
    [
        mt.ChowLiuStructure(),
        mt.TANStructure("class"),
        mt.ChowLiuTree(edge_penalty=1e9),
        mt.SPODEClassifier(priors=[0, 1]),
        mt.MultinetClassifier(priors=[0, 1]),
        *map(mt.GaussianClassifier, ["full", "shared", "diagonal", "tree"]),
    ],
    ids=str,
)
@pytest.mark.parametrize("columns", ["abcd", "a"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_model_has_a_report(data, model, columns, tmp_path):
    page = page_of(model.fit(data[0][list(columns)], data[1]), tmp_path)
    assert page.count('role="button"') == page.count('class="sheet"') >= len(columns)
    assert "1,000 rows" in page and not re.search(r"\b(nan|None)\b", words_of(page))


def test_the_table_of_a_gaussian_node(data):
    X, y = data
    table = tables_of(mt.GaussianClassifier("tree", regularization=0).fit(X, y))[0]["b"]
    rows, (line,) = X[y == "no"], table.lines
    assert table.head[-1] == "correlation with a" and line.keys == ["no"]
    expected = rows.b.mean(), rows.b.std(ddof=0), rows.a.corr(rows.b)
    assert list(map(float, line.cells)) == pytest.approx(expected, abs=0.005)


def test_links_are_weighted_over_the_trees_and_those_of_the_class_are_among_them(data):
    X, y = data
    model = mt.MultinetClassifier(equivalent_sample_size=0, shrinkage=0, edge_penalty="bic")
    links = {link[:2]: link for link in dependencies_of(subject_of(model.fit(X, y))).strongest}
    assert set(links) == {("a", "b"), ("a", "c"), ("d", "class")}
    assert links["d", "class"].information == pytest.approx(mutual_info_score(X.d, y))
    for name, label, share in [("b", "no", 0.6), ("c", "yes", 0.4)]:
        found, rows = links["a", name], X[y == label]
        assert found.share == pytest.approx(share)
        assert found.information == pytest.approx(share * mutual_info_score(rows.a, rows[name]))
        state = int(re.search(r"a is (\d)", found.example)[1])
        given, overall = (rows[name][rows.a == state] == state).mean(), (rows[name] == state).mean()
        assert found.example == (
            f"Where class is {label}: when a is {state}, the chance that {name} is {state} rises "
            f"from {overall:.1%} to {given:.1%}."
        )


def test_links_that_chance_could_give_are_counted_and_not_listed():
    X = pd.DataFrame(np.random.default_rng(0).integers(3, size=(300, 5)), columns=list("abcde"))
    X["f"] = X.a
    strongest, n_noise = dependencies_of(subject_of(mt.ChowLiuTree().fit(X)))
    assert [link[:2] for link in strongest] == [("a", "f")] and n_noise == 4


def test_a_finding_comes_with_the_chance_of_the_class_given_it(data):
    X, y = data
    no, yes = contrasts(mt.MultinetClassifier(equivalent_sample_size=0, shrinkage=0).fit(X, y))
    assert (no.traits[0].what, yes.traits[0].what) == ("d is 0", "d is 1")
    assert yes.traits[0].cells == [f"{(y[X.d == 1] == 'yes').mean():.1%}", f"{X.d.sum()}"]
    assert yes.size == "base rate 40.0%"
    trait = contrasts(mt.GaussianClassifier().fit(X, y))[1].traits[0]
    assert trait[:2] == ("d", [f"{X.d[y == label].mean():.4g}" for label in ("yes", "no")])


def test_what_sets_groups_apart(data):
    X, y = data
    model = mt.MultinetClassifier(equivalent_sample_size=0, shrinkage=0).fit(X, y)
    no, yes = contrasts(mt.TreeMixture.from_trees(model.networks_, model.priors_))
    assert yes.traits[0].what == "d is 1"
    assert yes.traits[0].gauge == pytest.approx((X.d[y == "yes"].mean(), X.d.mean()))
    assert (no.links[0], yes.links[0]) == (("a", "b"), ("a", "c"))


def test_groups_that_overlap_are_said_to(data, tmp_path):
    tree = mt.ChowLiuTree().fit(data[0]).trees_[0]
    words = words_of(page_of(mt.TreeMixture.from_trees([tree, tree], [0.6, 0.4]), tmp_path))
    assert "They overlap" in words and "with a chance of 60%" in words
    assert "60.0% of the mix; the likeliest group for 100% of the rows" in words


def test_a_line_shows_the_rows_behind_it():
    counts = {("x", "u"): 200, ("x", "v"): 100, ("y", "u"): 4}
    X = pd.DataFrame([row for row, n in counts.items() for _ in range(n)], columns=["a", "b"])
    X["a"] = pd.Categorical(X.a, ["x", "y", "z"])
    lines = tables_of(mt.ChowLiuTree().fit(X))[0]["b"].lines
    assert [line.support for line in lines] == pytest.approx([300, 4, 0], abs=0.7)
    assert [line.doubt for line in lines] == ["", "few rows", "smoothing only"]


def test_it_opens_with_plain_words_and_marks_what_is_ignored(data, tmp_path):
    rng, (X, y) = np.random.default_rng(0), data
    X = X.assign(
        same=1, noise=rng.random(1000), key=[f"k{i}" for i in range(1000)], e=X.d + rng.random(1000)
    )
    X["b"] = X.b.mask(np.arange(1000) < 30)
    with pytest.warns(UserWarning, match="identifier"):
        model = mt.TreeMixtureClassifier(2, n_ensemble=1, numbers="binned", random_state=0)
        model.fit(X, y)
    page = page_of(model, tmp_path)
    words = words_of(page)
    assert (
        "1,000 rows of 7 columns" in words and "30 cells (0.4%) are missing, most in “b”" in words
    )
    assert re.search("ignores “same” .*one value.*“noise” .*no split.*“key” .*identifier", words)
    assert len(re.findall('class="node [a-z]* idle"', page)) == 4
    assert not re.search("TreeMixture|of the weight|-inf|λ|[Cc]omponent", words)


def test_a_long_list_of_rules_is_folded_and_no_small_count_is_given(tmp_path):
    X = pd.DataFrame({f"x{j}": np.arange(1000) % 3 for j in range(15)}).assign(gappy=[1, 2] * 500)
    X.loc[:2, "x1"], X.loc[:1, "gappy"] = [1, 2, 0], np.nan
    model = mt.ChowLiuTree(rules=[f"x0 gives x{j}" for j in range(1, 15)]).fit(X)
    words = words_of(page_of(model, tmp_path))
    assert "x0 gives x1 1,000 &lt;5" in words and "x0 gives x12 1,000 0 2 more" in words
    assert "Under 5 cells are missing" in words and "&lt;5 missing" in words


def test_labels_are_in_a_readers_order():
    for labels in (
        ["<100", "100<=X<500", "500<=X<1000", ">=1000", "no known savings"],
        ["Under 18", "18-24", "25-64", "65+"],
        ["-2", "-1", "0.25", "0.5", "$900", "$1,200"],
        ["<=50K", ">50K", "item2", "Item3", "item10"],
    ):
        assert sorted(labels[2:] + labels[1::-1], key=reading_order) == labels
    X = pd.DataFrame({"u": ["100<=X<500", "<100", "<100"], "v": ["b", "a", "a"]})
    lines = tables_of(mt.ChowLiuTree(equivalent_sample_size=0).fit(X))[0]["v"].lines
    assert [line[:2] for line in lines] == [
        (["<100"], ["100%", "0%"]),
        (["100<=X<500"], ["0%", "100%"]),
    ]


@pytest.mark.parametrize(
    ("values", "edges", "expected"),
    [
        (
            range(30),
            [-0.5, 15.5, 16.5, 20],
            ["up to -1", "0 to 15", "16", "17 to 20", "21 or more"],
        ),
        (np.arange(30) / 4, [0.005, 3], ["0", "0.01 to 3", "3.01 or more"]),
        (np.arange(30) * 1.01, [0.005, 3], ["0", "over 0, up to 3", "over 3"]),
        (np.arange(30) + 0.0001, [7.86, 10.51], ["up to 7.86", "7.86 to 10.51", "over 10.51"]),
        (np.arange(30) * 9999, [129_000], ["up to 129000", "over 129000"]),
        (np.sqrt(np.arange(30)), [1.5, 3], ["up to 1.5", "1.5 to 3", "over 3"]),
        (
            pd.date_range("2024-01-01", periods=30),
            ["2024-01-09", "2024-01-20 12:30"],
            ["up to 2024-01-09", "2024-01-09 to 2024-01-20 12:30", "after 2024-01-20 12:30"],
        ),
    ],
)
def test_bins_are_named_by_the_values_that_they_hold(values, edges, expected):
    model = mt.ChowLiuTree(n_bins={"x": edges}).fit(pd.DataFrame({"x": values}))
    assert subject_of(model).variables[0].labels == expected


def test_a_name_breaks_between_its_words():
    names = (
        "electroencephalographically",
        "yearsSinceLastPromotionAtWork",
        "immunohistochemistry result",
    )
    assert [wrapped(name).split("\n") for name in names] == [
        ["electroencephalographically"],
        ["yearsSinceLast", "PromotionAtWork"],
        ["immunohistochemistry", "result"],
    ]


def test_rare_is_not_shown_as_impossible():
    shares = [0, 1e-30, 0.1234, 1 - 1e-6, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "12.3%", ">99.9%", "100%"]


def test_components_take_the_users_names(data, tmp_path):
    model = mt.TreeMixture(2, random_state=0).fit(data[0])
    words = words_of(page_of(model, tmp_path, component_names=["Calm", "Busy"]))
    assert words.count("Calm") >= 2 and "Group 0" not in words
    assert "Group 0" in words_of(page_of(model, tmp_path, component_names={1: "Busy"}))
    with pytest.raises(ValueError, match="component_names must give 2 names"):
        page_of(model, tmp_path, component_names=["Calm"])
    with pytest.raises(ValueError, match="only to a mixture"):
        page_of(mt.TANClassifier().fit(*data), tmp_path, component_names=["a", "b"])


def test_many_components_make_a_small_page(data, tmp_path):
    trees = mt.TreeMixture(2, random_state=0).fit(data[0]).trees_ * 50
    page = page_of(mt.TreeMixture.from_trees(trees), tmp_path)
    assert page.count('class="tree"') == 12 and "Shown are 12 of 100 trees" in page
    assert len(page) < 200_000


def test_past_the_stated_size_the_page_offers_base_rates_and_the_likeliest_lines(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(asking, "MAX_EMBEDDED_BYTES", 1000)
    codes = np.append(np.arange(1500), [777] * 500)
    model = mt.ChowLiuTree(categorical="all").fit(pd.DataFrame({"u": codes, "v": codes}))
    page, tables = page_of(model, tmp_path), tables_of(model)[0]
    assert len(page) < 200_000 and "too large to answer in a page" in page
    assert "MB of tables" in page and "mixtrees query" in page
    root = [line[:2] for line in tables["u"].lines]
    assert (["777"], ["25.0%"]) in root and root[-1][0] == ["(1,476 more)"]
    notes = ["The 24 likeliest of 1,500 lines.", "The 10 likeliest of 1,500 values."]
    assert tables["v"].notes == notes
    np.testing.assert_allclose([sum(line.shares) for line in tables["v"].lines], 1)


def test_many_columns_make_a_small_page(tmp_path):
    X = np.random.default_rng(0).random((60, 1500)) < 0.3
    page = page_of(mt.ChowLiuTree().fit(X), tmp_path)
    assert page.count('class="sheet"') == 200 and "The 200 of 1,500 variables" in page
    assert len(page) < 700_000


def test_a_failed_report_leaves_the_old_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(NotFittedError):
        mt.report(mt.ChowLiuTree(), path)
    with pytest.raises(TypeError, match="Cannot report on a str"):
        mt.report("model", path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "model",
    [
        mt.TreeMixture(4, n_ensemble=2, random_state=0),
        mt.TreeMixtureClassifier(4, n_ensemble=1, effort=0.01, random_state=0),
    ],
    ids=["pool", "classifier"],
)
def test_links_of_many_trees_are_those_of_the_whole_model(data, model):
    links = dependencies_of(subject_of(model.fit(*data))).strongest
    assert {"a", "b"} in [set(link[:2]) for link in links]
    assert (("d", "class") in [link[:2] for link in links]) == hasattr(model, "classes_")
    for link in links:
        joint = model.query(link[:2]).values
        apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        assert link.information == pytest.approx((joint * np.log(joint / apart)).sum())


def test_groups_with_no_edges_are_not_called_unrelated(data, tmp_path):
    X = data[0].assign(e=data[0].d)[["d", "e"]]
    words = words_of(page_of(mt.TreeMixture(2, edge_penalty=1e9, random_state=0).fit(X), tmp_path))
    assert "The groups differ most in “" in words and "Within a group, no link" in words
