import io
import itertools
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from pgmpy.base import DAG
from scipy.stats import multivariate_normal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import mutual_info_score

import pgm_mixtrees as mt
from pgm_mixtrees._views.drawing import save_figure
from pgm_mixtrees._views.drawing.diagram import diagram_of
from pgm_mixtrees._views.drawing.layout import lay_out
from pgm_mixtrees._views.drawing.trees import EDGE_COLOURS

ODD_NAMES = ["$5_$", "<b>x</b>", 7, ("a", 1), "年龄", "_hidden", r"$\frac{$"]
no_cjk_font = pytest.mark.filterwarnings("ignore:Glyph .* missing from")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def chain(names, n_rows, flips, seed=0):
    rng, columns = np.random.default_rng(seed), {}
    values = rng.random(n_rows) < 0.5
    for name, flip in zip(names, itertools.cycle(flips)):
        values = columns[name] = values ^ (rng.random(n_rows) < flip)
    return pd.DataFrame(columns).astype(int)


@pytest.fixture(scope="module")
def data():
    parts = chain("abcde", 700, [0.05, 0.1, 0.2]), chain("abdce", 300, [0.1], seed=1)
    return pd.concat(parts, ignore_index=True), np.repeat(["no", "yes"], [700, 300])


@pytest.fixture(scope="module")
def mixture(data):
    return mt.TreeMixture(8, edge_penalty=0, random_state=0).fit(data[0])


@pytest.fixture(scope="module")
def clouds():
    rng, y = np.random.default_rng(0), np.repeat(["_a", "$b_$"], 100)
    X = rng.normal(size=(200, 3)) @ [[1, 0.5, 0], [0, 1, 0.3], [0, 0, 1]]
    X[100:] = 1.5 * X[100:] + [3, 0, 2]
    return pd.DataFrame(X, columns=["u", "v", "$w_$"]), y


def graph_of(parents, name=str):
    graph = nx.DiGraph()
    graph.add_nodes_from(map(name, range(len(parents))))
    edges = [(name(u), name(v), 1 / (1 + v % 7)) for v, u in enumerate(parents) if u >= 0]
    graph.add_weighted_edges_from(edges)
    return graph


def places(ax):
    return {text.get_text(): np.array(text.get_position()) for text in ax.texts}


def drawn_edges(ax, gid="edges"):
    """Each line's width and colour, by the labels that lie nearest to its ends."""
    (lines,) = [layer for layer in ax.collections if layer.get_gid() == gid]
    centres = places(ax)

    def nearest(point):
        return min(centres, key=lambda name: np.hypot(*(centres[name] - point)))

    return {
        (nearest(line[0]), nearest(line[-1])): (width, to_hex(colour))
        for line, width, colour in zip(lines.get_segments(), lines.get_lw(), lines.get_colors())
    }


def legend_of(figure):
    return figure.legends[0] if figure.legends else figure.axes[-1].get_legend()


def assert_apart(figure, artists):
    figure.draw_without_rendering()
    boxes = np.array([artist.get_window_extent().extents for artist in artists])
    low, high = boxes[:, :2], boxes[:, 2:]
    overlaps = (np.minimum(high[:, None], high) > np.maximum(low[:, None], low)).all(axis=2)
    assert not np.triu(overlaps, 1).any()
    assert (low >= 0).all() and (high <= figure.bbox.size).all()


def assert_readable(figure):
    axes = [panel for ax in figure.axes for panel in (ax, *ax.child_axes)]
    texts = [text for ax in axes for text in (*ax.texts, ax.title) if text.get_text()]
    assert_apart(figure, texts + figure.legends)


SHAPES = {
    "chain": lambda v, rng: v - 1,
    "star": lambda v, rng: 0,
    "bush": lambda v, rng: rng.integers(v),
    "forest": lambda v, rng: rng.integers(v) if rng.random() < 0.6 else -1,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count, long", [(5, True), (40, False), (40, True), (200, True)])
def test_labels_do_not_overlap(shape, count, long):
    rng = np.random.default_rng(0)
    parents = [-1, *(SHAPES[shape](v, rng) for v in range(1, count))]
    figure = mt.draw(graph_of(parents, lambda v: "Was it WELL made? " * (long * v % 6) + str(v)))
    assert_readable(figure)
    assert len(figure.axes[0].texts) == count
    assert {text.get_fontsize() for text in figure.axes[0].texts} == {9}
    assert max(figure.get_size_inches()) < 8 + count / 4


@given(st.integers(0, 10**6), st.integers(1, 70), st.sampled_from([1, 2, 4, 70]), st.booleans())
def test_no_edge_passes_through_a_node(seed, count, reach, slack):
    rng = np.random.default_rng(seed)
    parents = {0: -1} | {v: int(rng.integers(max(-1, v - reach), v)) for v in range(1, count)}
    boxes = np.column_stack([rng.uniform(20, 120, count), rng.choice([17, 28, 39], count)])
    layout = lay_out(parents, boxes, rng.random(count), tuple(rng.uniform(150, 900, 2)), 22 * slack)
    centres = np.array([layout.centres[v] for v in parents])
    touching = (abs(centres[:, None] - centres) < (boxes[:, None] + boxes) / 2).all(axis=2)
    assert touching.sum() == count
    assert set(layout.routes) == {(u, v) for v, u in parents.items() if u >= 0}
    for (u, v), route in layout.routes.items():
        points = np.linspace(route[:-1], route[1:], 25).reshape(-1, 1, 2)
        assert not (abs(points - centres) < boxes / 2 - 0.01).all(axis=2).any()
        assert (points > -0.01).all() and (points < layout.size + 0.01).all()
        for node, end in ((u, route[0]), (v, route[-1])):
            assert (abs(end - centres[node]) / (boxes[node] / 2)).max() == pytest.approx(1)


def test_the_root_is_on_top_and_widths_follow_information(data):
    model = mt.ChowLiuStructure("c").fit(data[0])
    (ax,) = mt.draw(model).axes
    edges, centres = drawn_edges(ax), places(ax)
    assert set(edges) == set(model.dag_.edges)
    heights = {name: ax.transData.transform(centre)[1] for name, centre in centres.items()}
    assert all(heights[u] > heights[v] for u, v in edges)
    information = [mutual_info_score(data[0][u], data[0][v]) for u, v in edges]
    assert np.corrcoef(information, [width for width, _ in edges.values()])[0, 1] > 0.999999


def test_only_the_heaviest_components_are_drawn_and_it_says_so(mixture):
    figure = mt.draw(mixture, max_components=3)
    assert_readable(figure)
    assert len(figure.axes) == 3
    for k, ax in enumerate(figure.axes):
        assert ax.get_title().startswith(f"Component {k}: λ = ")
        assert float(ax.get_title().split()[-1]) == pytest.approx(mixture.weights_[k], abs=0.005)
        assert set(drawn_edges(ax)) == set(mixture.trees_[k].edges)
    assert legend_of(figure).get_title().get_text() == (
        f"The 3 heaviest of 8 components, with {mixture.weights_[:3].sum():.0%} of the weight."
    )


def test_the_heaviest_need_not_come_first(mixture):
    model = mt.TreeMixture.from_trees(mixture.trees_[:3], [0.1, 0.2, 0.7])
    assert mt.draw(model, max_components=1).axes[0].get_title() == "Component 2: λ = 0.70"


def test_every_class_of_a_multinet_gets_a_panel(data):
    model = mt.MultinetClassifier(3, random_state=0, priors=[0.99, 0.01]).fit(*data)
    titles = [ax.get_title().split(":")[0] for ax in mt.draw(model, max_components=2).axes]
    assert titles == ["class = no", "class = yes"]


def test_a_shared_layout_keeps_places_and_marks_what_differs(data):
    model = mt.MultinetClassifier().fit(*data)
    first, second = mt.draw(model, shared_layout=True).axes
    np.testing.assert_equal(places(first), places(second))
    for ax, network, other in zip((first, second), model.networks_, model.networks_[::-1]):
        colours = {edge: colour for edge, (_, colour) in drawn_edges(ax).items()}
        assert colours == {
            edge: EDGE_COLOURS["plain" if other.to_undirected().has_edge(*edge) else "one"]
            for edge in network.edges
        }
        assert len(set(colours.values())) == 2


def test_the_arcs_of_another_chain_go_round_the_labels():
    X = pd.concat([chain("ABCDEFGH", 300, [0.1]), chain("CFAHDBGE", 300, [0.1])])
    figure = mt.draw(mt.MultinetClassifier().fit(X, np.repeat([0, 1], 300)), shared_layout=True)
    for ax in figure.axes:
        (lines,) = [layer for layer in ax.collections if layer.get_gid() == "edges"]
        points = np.vstack(lines.get_segments())[:, None]
        assert not (abs(points - list(places(ax).values())) < 8).all(axis=2).any()


@pytest.mark.parametrize("source", ["classifier", "structure", "network", "copy"])
def test_the_class_edges_of_a_tan_lie_behind_its_tree(data, source):
    model = mt.TANClassifier().fit(*data)
    network = model.to_pgmpy()
    models = {"classifier": model, "network": network, "copy": network.copy()}
    (ax,) = mt.draw(models.get(source) or mt.TANStructure("class").fit(*data)).axes
    tree, fan = drawn_edges(ax), drawn_edges(ax, "class-edges")
    assert set(tree) == {edge for edge in network.edges if "class" not in edge}
    assert set(fan) == {("class", name) for name in "abcde"}
    layers = {layer.get_gid(): layer.zorder for layer in ax.collections}
    assert layers["class-edges"] < layers["edges"]
    assert max(width for width, _ in fan.values()) < max(width for width, _ in tree.values())


MODELS = [
    (mt.ChowLiuTree(), 1),
    (mt.ChowLiuTree(edge_penalty=1e9), 1),
    (mt.TreeMixture(2, shared_structure=True, random_state=0), 2),
    (mt.NaiveBayesClassifier(), 1),
    (mt.SPODEClassifier(), 1),
    (mt.AODEClassifier(), 5),
    (mt.MultinetClassifier(priors=[1, 0]), 2),
    (mt.TreeMixtureClassifier(2, n_ensemble=1, random_state=0), 2),
    (mt.GaussianClassifier("full"), 2),
    (mt.GaussianClassifier("shared"), 1),
    (mt.GaussianClassifier("diagonal"), 2),
    (mt.GaussianClassifier("tree"), 2),
]


@pytest.mark.parametrize("model, panels", MODELS, ids=str)
def test_every_model_draws_also_after_loading(data, model, panels, tmp_path):
    model.fit(*data).save(tmp_path / "model")
    model = mt.load(tmp_path / "model")
    figure = mt.draw(model)
    assert_readable(figure)
    assert len(figure.axes) == panels
    assert all(set(places(ax)) - {"class"} == set("abcde") for ax in figure.axes)
    assert len(mt.draw(model, image_shape=(1, 5), shared_layout=True).axes) == panels
    assert mt.draw(model, kind="information").axes[0].images[0].get_array().min() >= 0


@pytest.mark.parametrize("model", [mt.ChowLiuTree(), mt.TANClassifier(), mt.AODEClassifier()])
def test_one_constant_column(model):
    model.fit(pd.DataFrame({"a": ["x"] * 4}), [0, 0, 1, 1])
    assert "a" in places(mt.draw(model).axes[0])
    mt.draw(model, kind="information").draw_without_rendering()


def test_pgmpy_trees_without_weights(data):
    tree = mt.ChowLiuTree().fit(data[0]).trees_[0]
    copy = tree.copy()
    nx.set_edge_attributes(copy, None, "weight")
    assert drawn_edges(mt.draw(copy).axes[0]) == drawn_edges(mt.draw(tree).axes[0])
    bare = drawn_edges(mt.draw(DAG(list(tree.edges))).axes[0])
    assert set(bare) == set(tree.edges) and len(set(bare.values())) == 1


def test_a_chain_of_ten_thousand_is_cut_and_says_so():
    graph = nx.path_graph(10_000, nx.DiGraph)
    figure = mt.draw(graph, max_nodes=50)
    assert set(places(figure.axes[0])) == set(map(str, range(50)))
    assert "50 of 10,000 variables" in legend_of(figure).get_title().get_text()
    nx.set_edge_attributes(graph, 0.1, "weight")
    graph[7000][7001]["weight"] = 0.5
    assert set(places(mt.draw(graph, max_nodes=2).axes[0])) == {"7000", "7001"}
    with pytest.raises(ValueError, match="at most 2,000 nodes. Lower max_nodes"):
        mt.draw(graph, max_nodes=10_000)


@no_cjk_font
@pytest.mark.parametrize("kind", ["trees", "information"])
def test_names_stay_text(kind, tmp_path):
    X = chain(range(8), 100, [0.1])
    X.columns = pd.Index([*ODD_NAMES, "a\x00\nb"], tupleize_cols=False)
    model = mt.MultinetClassifier().fit(X, pd.Series(["$1_$", "<i>"] * 50, name="$^$"))
    save_figure(mt.draw(model, kind=kind), tmp_path / "picture.svg")
    texts = {tag.text for tag in ElementTree.parse(tmp_path / "picture.svg").iterfind(".//{*}text")}
    assert texts >= {*map(str, ODD_NAMES), r"a\x00\nb"}
    assert kind != "trees" or "$^$ = $1_$: λ = 0.50" in texts


def test_given_axes_are_used_and_labels_shrink_with_them(mixture):
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 5))
    assert mt.draw(graph_of([-1, *np.arange(39) // 3]), left) is figure
    assert mt.draw(mixture, right, max_components=4) is figure
    assert len(right.child_axes) == 4 and len(plt.get_fignums()) == 1
    assert_readable(figure)
    figure.set_size_inches(5, 3)
    assert_readable(figure)
    figure, axes = plt.subplots(2, 2)
    mt.draw(mixture, axes, max_components=4)
    assert [len(ax.texts) for ax in axes.flat] == [5] * 4
    with pytest.raises(ValueError, match="6 trees to draw but 4 axes"):
        mt.draw(mixture, axes)


def test_pixels_lie_on_their_grid_over_the_mean_image():
    X = chain([0, 3, 4, 1, 2, 5], 400, [0.1]).sort_index(axis=1).to_numpy() * [255, 9, 9, 9, 9, 9]
    model = mt.ChowLiuTree(equivalent_sample_size=0).fit(X)
    (ax,) = mt.draw(model, image_shape=(2, 3)).axes
    np.testing.assert_allclose(ax.images[0].get_array(), X.mean(axis=0).reshape(2, 3))
    cell = ax.images[0].get_extent()[1] / 3
    ends = np.array(ax.collections[0].get_segments()) // cell @ [1, 3]
    assert set(map(tuple, ends)) == {(0, 3), (3, 4), (4, 1), (1, 2), (2, 5)}


def test_the_heat_map_of_a_structure_is_that_of_the_data(data):
    shown = mt.draw(mt.ChowLiuStructure().fit(data[0]), kind="information").axes[0].images[0]
    for (i, u), (j, v) in itertools.permutations(enumerate(data[0]), 2):
        assert shown.get_array()[i, j] == pytest.approx(mutual_info_score(data[0][u], data[0][v]))


@pytest.mark.parametrize("penalty", [0, 8])
def test_the_heat_map_of_a_mixture_is_that_of_its_joint(data, penalty):
    X = data[0].assign(c=data[0].c + data[0].e, e=np.arange(1000) % 4)
    model = mt.TreeMixture(3, root_node="c", edge_penalty=penalty, random_state=0).fit(X)
    rows = pd.DataFrame(itertools.product(*model.state_names_.values()), columns=X.columns)
    joint = np.exp(model.score_samples(rows))
    shown = mt.draw(model, kind="information").axes[0].images[0].get_array()
    for (i, u), (j, v) in itertools.permutations(enumerate(X), 2):
        pair = pd.crosstab(rows[u], rows[v], joint, aggfunc="sum").to_numpy()
        expected = (pair * np.log(pair / np.outer(pair.sum(axis=1), pair.sum(axis=0)))).sum()
        assert shown[i, j] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("count", [5, 40, 200])
def test_the_labels_of_a_heat_map_do_not_overlap(count):
    X = chain([f"a rather long name, number {j}" for j in range(count)], 50, [0.2])
    figure = mt.draw(mt.ChowLiuStructure().fit(X), kind="information")
    labels = figure.axes[0].get_xticklabels() + figure.axes[0].get_yticklabels()
    assert len(labels) == 2 * count
    assert_apart(figure, labels)


def test_the_history_has_a_curve_for_each_run(data):
    model = mt.TreeMixture(2, n_ensemble=3, random_state=0).fit(data[0])
    curves = [line.get_ydata() for line in mt.draw(model, kind="history").axes[0].lines]
    np.testing.assert_equal(curves, [run.history_ for run in model.runs_])


def test_the_search_shows_every_candidate_and_rings_the_best(data):
    model = mt.TreeMixtureCV(n_components=[1, 2], random_state=0).fit(data[0])
    (ax,) = mt.draw(model, kind="search").axes
    tried = list(zip(model.cv_results_["n_components"], model.cv_results_["validation_score"]))
    marks = [tuple(xy) for dots in ax.collections for xy in dots.get_offsets()]
    assert marks == tried
    ring = tuple(ax.lines[-1].get_xydata()[0])
    assert ring in marks and ring[1] == tried[model.best_index_][1]


def test_the_ring_is_on_the_classifier_that_was_chosen_not_on_the_best_score(data):
    model = mt.TreeMixtureClassifier(2, n_ensemble=2, effort=0.01, random_state=0).fit(*data)
    model.cv_results_ |= {name: old[[0, 0]] for name, old in model.cv_results_.items()} | {
        "n_components": np.array([2, 64]),
        "validation_score": np.array([-0.51, -0.5]),
        "criterion": np.array([-0.52, -0.56]),
    }
    (ax,) = mt.draw(model, kind="search").axes
    assert tuple(ax.lines[-1].get_xydata()[0]) == (2, -0.51)
    assert ax.get_xlabel() == "trees in each member of the ensemble"


def test_a_small_share_of_the_weight_is_not_zero(data):
    tree = mt.ChowLiuTree().fit(data[0].iloc[:, :2]).to_pgmpy()
    (note,) = diagram_of(mt.TreeMixture.from_trees([tree] * 250), 1).notes
    assert note == "The 1 heaviest of 250 components, with 0.40% of the weight."


@pytest.mark.parametrize("covariance", ["full", "shared"])
@pytest.mark.parametrize("costs, odds", [(None, 1), ([[0, 4], [1, 0]], 4)])
def test_boundaries_lie_where_the_decision_changes(clouds, covariance, costs, odds):
    X, y = clouds
    model = mt.GaussianClassifier(covariance, cost_matrix=costs).fit(X, y)
    figure = mt.draw(model, kind="boundaries", X=X, y=y)
    figure.draw_without_rendering()
    (ax,) = figure.axes
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("u", "$w_$")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$b_$", "_a"]
    lines = [layer for layer in ax.collections if not getattr(layer, "filled", True)]
    points = np.vstack([path.vertices for line in lines for path in line.get_paths()])
    first, second = (
        multivariate_normal(mean[::2], spread[::2, ::2]).logpdf(points)
        for mean, spread in zip(model.means_, model.covariances_)
    )
    np.testing.assert_allclose(second - first, np.log(odds), atol=0.01)
    dots = [layer.get_offsets() for layer in ax.collections if not hasattr(layer, "filled")]
    np.testing.assert_equal(np.asarray(dots[1]), X[["u", "$w_$"]][:100].to_numpy())


def test_boundaries_over_chosen_features(clouds):
    model = mt.GaussianClassifier().fit(*clouds)
    ax = mt.draw(model, kind="boundaries", features=["v", "u"], X=clouds[0]).axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("v", "u")
    x, density = mt.draw(model, kind="boundaries", features="v").axes[0].lines[0].get_data()
    normal = multivariate_normal(model.means_[0, 1], model.covariances_[0, 1, 1])
    np.testing.assert_allclose(density, 0.5 * normal.pdf(x))


def test_mistakes_get_clear_errors_and_leave_no_figure(mixture, clouds):
    gaussian, boundaries = mt.GaussianClassifier().fit(*clouds), {"kind": "boundaries"}
    for model, options, message in [
        (mixture, {"kind": "pie"}, "kind must be one of 'trees'"),
        (mixture, {"max_components": 0}, "max_components must be a whole number"),
        (mixture, {"image_shape": (2, 3)}, "product is the 5 columns"),
        (mixture, {"image_shape": 5}, "a height and a width"),
        (mixture, {"kind": "search"}, "keeps no record of a search"),
        (mixture, boundaries, "takes a GaussianClassifier"),
        (gaussian, {"kind": "history"}, "keeps no history"),
        (gaussian, {"X": clouds[0]}, "X applies only to kind='boundaries'"),
        (gaussian, {**boundaries, "features": ["u", "z"]}, "one or two of 'u', 'v'"),
        (gaussian, {**boundaries, "y": clouds[1]}, "Pass X too"),
        (gaussian, {**boundaries, "X": clouds[0], "y": ["c"] * 200}, "y holds 'c'"),
        (DAG([("a", "c"), ("b", "c")]), {}, "'c' has the parents 'a', 'b'"),
        (DAG([("a", "b")]), {"kind": "information"}, "needs a fitted model"),
        (nx.cycle_graph(3, nx.DiGraph), {}, "has a cycle"),
    ]:
        with pytest.raises(ValueError, match=message):
            mt.draw(model, **options)
    with pytest.raises(NotFittedError):
        mt.draw(mt.TreeMixture(), kind="history")
    with pytest.raises(TypeError, match="Cannot show a list"):
        mt.draw(mixture.trees_)
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    "suffix, start", [("PNG", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_saving_changes_no_settings(mixture, tmp_path, suffix, start):
    before = dict(matplotlib.rcParams)
    figure = mt.draw(mixture, max_components=1)
    save_figure(figure, tmp_path / f"trees.{suffix}")
    assert (tmp_path / f"trees.{suffix}").read_bytes().startswith(start)
    assert dict(matplotlib.rcParams) == before and plt.gcf() is figure


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path, figure = tmp_path / "old.svg", plt.figure()
    path.write_text("old")
    figure.text(0, 0, r"$\broken$")
    with pytest.raises(ValueError, match="broken"):
        save_figure(figure, path)
    with pytest.raises(ValueError, match=r"\.png, \.svg or \.pdf"):
        save_figure(figure, tmp_path / "new.gif")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_the_users_style_does_not_break_the_layout(mixture):
    style = {"font.family": "monospace", "font.size": 20, "figure.autolayout": True}
    with matplotlib.rc_context(style):
        figure = mt.draw(mixture, max_components=2)
        assert_readable(figure)
        figure.savefig(io.BytesIO(), bbox_inches="tight")


def test_importing_the_package_imports_neither_matplotlib_nor_pgmpy():
    code = "import pgm_mixtrees, sys; print({'matplotlib', 'pgmpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_class_edges_are_on_the_scale_of_the_others(data):
    X, y = data
    model = mt.TANStructure("class").fit(X.assign(f=y), y)
    ax = mt.draw(model).axes[0]
    widths = sorted(w for layer in ax.collections if layer.get_gid() for w in layer.get_lw())
    weights = sorted(weight for *_, weight in model.dag_.edges(data="weight"))
    assert np.corrcoef(weights, widths)[0, 1] == pytest.approx(1)


def test_wide_trees_wrap_into_rows_under_the_users_names():
    X = chain([f"a rather long name {j}" for j in range(24)], 300, [0.4])
    model = mt.TreeMixture(4, n_init=1, init="random", random_state=0).fit(X)
    figure = mt.draw(model, component_names=["$a_$", "b", "c", "d"])
    assert figure.get_figwidth() < 14 and len({ax.get_position().y1 for ax in figure.axes}) > 1
    assert [ax.get_title().split(":")[0] for ax in figure.axes] == ["$a_$", "b", "c", "d"]
    figure.canvas.draw()
