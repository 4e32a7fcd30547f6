"""The report in Chromium: with a mouse, by keyboard alone, on a phone and in print."""

import browsers
import numpy as np
import pandas as pd
import pytest
from browsers import ASK, DESK, PHONE
from oracles import dependent
from report_support import two_classes

import pgm_mixtrees as mt


@pytest.fixture(scope="module")
def data():
    return two_classes()


@pytest.fixture
def visit(chromium, tmp_path):
    """Opens a model's report offline. It must ask for nothing else, and log no error."""
    page, path, events = chromium.new_page(offline=True), tmp_path / "report.html", []
    page.set_default_timeout(10_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda event: events.append(event))
    page.on("request", lambda event: event.url == path.as_uri() or events.append(event))

    def open_report(model, viewport=DESK, **options):
        mt.report(model, path, **options)
        return browsers.open_page(page, path.as_uri(), viewport)

    yield open_report
    page.close()
    assert not events


@pytest.fixture(scope="module")
def wide_tables():
    rng = np.random.default_rng(0)
    first = rng.integers(10, size=500)
    columns = {f"column{j}": (first + rng.integers(2, size=500)) % 10 for j in range(12)}
    return mt.ChowLiuTree().fit(pd.DataFrame(columns).map("quite_a_long_label_{}".format))


def node(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def chosen_title(page):
    return page.locator(".sheet:visible h3").inner_text()


def test_a_hidden_tree_answers_as_python_does(visit):
    X, evidence = dependent(300, 5), {"b": "p", "e": "q"}
    model = mt.HiddenTree(4, n_ensemble=2, max_iter=5, random_state=0).fit(X)
    page = visit(model, X=X, n_resamples=3)
    found, text = page.evaluate(ASK, list(map(list, evidence.items()))), page.inner_text("body")
    assert "a hidden variable" in text and "hidden_" not in text and "groups" not in text
    for name in "acd":
        np.testing.assert_allclose(found[name], model.query([name], evidence).values, atol=1e-9)


def test_a_conditional_classifier_marks_an_answer_from_part_of_a_row(data, visit):
    page = visit(mt.NaiveBayesClassifier(objective="conditional").fit(*data))
    for names, mark in ("abc", ["Part of a row"]), ("abcd", []):
        page.evaluate(ASK, [[name, "1"] for name in names])
        assert page.locator("#support strong").all_inner_texts() == mark
    assert "rises from" in page.inner_text("body")  # by the joint fit


def test_a_group_can_be_set(data, visit):
    model = mt.TreeMixture(2, n_init=1, random_state=0).fit(data[0])
    answers = visit(model).evaluate(ASK, [["Group", "Group 1"], ["a", "2"]])
    np.testing.assert_allclose(answers["b"], model.query("b", {"component": 1, "a": 2}).values)


def test_a_gap_that_means_something_can_be_set_and_an_empty_range_is_named(visit):
    rate = np.where(np.arange(200) % 2, np.linspace(2, 9, 200), np.nan)
    X = pd.DataFrame({"borrows": np.arange(200) % 2, "rate": rate})
    model = mt.ChowLiuTree(numbers="smooth", missing_as_state=True).fit(X)
    page = visit(model)
    mean = model.describe("rate")["mean"].item()
    assert page.locator(".spread figcaption").inner_text().startswith(f"{mean:.4g} on average")
    page.get_by_label("rate: from").fill("50")
    assert "No value of rate" in page.locator("#outcome").inner_text()
    page.get_by_label("rate: does not apply").check()
    shown = page.locator("#columns data").first.get_attribute("value")
    assert float(shown) == pytest.approx(model.query("borrows", {"rate": np.nan}).values[0])


def test_hundreds_of_unlikely_answers_do_not_underflow(visit):
    y = np.arange(40) % 2
    model = mt.NaiveBayesClassifier(alpha=1e-6).fit(np.tile(y, (150, 1)).T, y)
    evidence = {j: int(j < 75) for j in range(149)}
    ask = "row => [...mixture.posterior(new Map(row.map((x, v) => [v, [1 - x, x]]))).nodes[150]]"
    answer = visit(model).evaluate(ask, list(evidence.values()))
    np.testing.assert_allclose(answer, model.query("class", evidence).values, atol=1e-9)


def test_what_is_impossible_is_said_to_be(visit):
    page = visit(
        mt.ChowLiuTree(equivalent_sample_size=0).fit(pd.DataFrame({"u": [0, 1], "v": [0, 1]}))
    )
    page.evaluate(ASK, [["u", "0"], ["v", "1"]])
    assert "no chance at all" in page.locator("#outcome").inner_text()
    assert page.locator("#columns data:visible").count() == 0
    page.get_by_role("button", name="Forget that v is 1").click()
    assert page.locator("#columns data").all_inner_texts() == ["100%", "0%"] * 2


def test_a_question_by_keyboard_alone(data, visit):
    model = mt.TANClassifier().fit(*data)
    page = visit(model)
    for key in ["Tab", "Enter", "Tab", "d", "Tab", "Tab", "ArrowDown", "ArrowDown"]:
        page.keyboard.press(key)
    assert page.locator("#columns h3").all_inner_texts() == ["d"]
    chance = model.query("class", {"d": 1}).values[1]
    assert f"yes: {chance:.1%} (base rate 40.0%)" in page.locator("#outcome").inner_text()
    for key in ["Shift+Tab", "Enter"]:
        page.keyboard.press(key)
    assert "yes: 40.0% (base" in page.locator("#outcome").inner_text()


def test_the_arrow_keys_reach_every_table_and_two_tabs_its_cells(wide_tables, visit):
    page, seen = visit(wide_tables), set()
    page.get_by_role("link", name="Trees and tables").press("Enter")
    for key in ["Tab"] * 3:
        page.keyboard.press(key)
    for _ in range(12):
        page.keyboard.press("ArrowRight")
        seen.add(chosen_title(page).split(",")[0])
    assert seen == set(wide_tables.state_names_)
    for key in ["ArrowLeft", "Tab", "Tab"]:
        page.keyboard.press(key)
    focused = "document.activeElement"
    assert page.evaluate(f"{focused}.matches('.sheet.chosen .overflows')")
    assert "Scroll sideways" in page.evaluate(f"getComputedStyle({focused}, '::before').content")
    page.keyboard.press("Escape")
    assert page.locator(".sheet:visible").count() == 0
    assert page.evaluate(f"{focused}.matches('.node')")


def test_a_table_stays_while_the_mouse_moves_and_a_search_finds_one(data, visit):
    model = mt.ChowLiuTree("a").fit(data[0])
    page = visit(model)
    node(page, "b").click()
    node(page, "c").hover()
    assert chosen_title(page) == "b, given a"
    expected = model.trees_[0].get_cpds("b").get_values().T.ravel()
    shown = page.locator(".sheet:visible td:not(.support)").all_inner_texts()
    assert shown == [f"{share:.1%}" for share in expected]
    page.locator(".tree input").fill("C")
    assert chosen_title(page) == "c, given a"


def test_on_a_phone_a_table_leaves_its_node_and_its_row_labels_in_view(wide_tables, visit):
    page = visit(wide_tables, PHONE)
    panel, cells = page.locator("aside"), page.locator(".sheet:visible .scroll")
    for name in ["column5", "column11", "column5"]:
        node(page, name).click()
        box = node(page, name).bounding_box()
        assert box["height"] >= 24 and 0 <= box["y"] <= panel.bounding_box()["y"] - box["height"]
        assert panel.evaluate("e => e.scrollTop") == cells.evaluate("e => e.scrollLeft") == 0
        cells.evaluate("e => e.scrollTo(500, 0)")
        panel.evaluate("e => e.scrollTo(0, 50)")
        assert cells.locator("tbody th").first.bounding_box()["x"] >= 0
    page.get_by_role("button", name="Close").click()
    assert cells.count() == 0 and page.evaluate("document.documentElement.scrollWidth") <= 390


def test_on_a_phone_the_tables_of_groups_scroll_and_name_bins_in_words(data, visit):
    X = pd.DataFrame(dict.fromkeys("abc", data[1][::4])).assign(size=np.arange(250))
    model = mt.LatentClasses([2], effort=0.01, random_state=0).fit(X)
    page = visit(model, PHONE, X=X, n_resamples=2)
    assert page.locator("#groups .scroll").first.evaluate("e => e.matches('.overflows')")
    assert "size is up to " in page.inner_text("#groups") and "inf" not in page.inner_text(
        "#groups"
    )


def test_print_has_every_table_and_a_long_list_of_labels_opens(wide_tables, visit):
    page = visit(wide_tables)
    last = page.locator("#variables .state", has_text="label_9").first
    assert not last.is_visible()
    page.get_by_text("2 more").first.click()
    assert last.is_visible()
    page.emulate_media(media="print")
    assert page.locator(".sheet:visible").count() == 12


def test_names_and_labels_stay_text(data, visit):
    names = ["<b>x</b>", '"><img src=x>', ("$5_$", 1), "年龄 {{ 7*7 }}"]
    labels = {0: "</script><b>", 1: "<!--<script>", 2: "=1+1 &amp;"}
    X = data[0].map(labels.get).set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    y = pd.Series(data[1], name="<b>y").map({"no": "<b>no", "yes": "<img>"})
    page = visit(mt.MultinetClassifier().fit(X, y), title="</title><b>t")
    assert page.title() == page.locator("h1").inner_text() == "</title><b>t"
    assert page.locator("#columns h3").all_inner_texts() == ["<b>y", *map(str, names)]
    for name in map(str, names):
        page.locator("#columns").get_by_label(name, exact=True).select_option(label="</script><b>")
        assert f"{name} is </script><b>" in page.locator("#known").inner_text()
        node(page, name).click()
        assert chosen_title(page).startswith(name)
        assert "</script><b>" in page.locator(".sheet:visible th").all_inner_texts()
    assert page.locator("b, img").count() == 0 and page.locator("script").count() == 2
    page = visit(mt.TreeMixture(2, n_init=1).fit(X), component_names=["</script><b>", "<img>"])
    assert page.locator("#columns tbody th").all_inner_texts()[:2] == ["</script><b>", "<img>"]
    assert page.locator("b, img").count() == 0


def test_labels_fit_their_boxes_and_the_page_fits_a_phone(data, visit):
    X = data[0].set_axis(["W" * 20, "illicit " * 12, "年龄" * 15, "x" * 70], axis=1)
    page = visit(mt.TANClassifier().fit(X, data[1]), PHONE)
    fits = """nodes => nodes.map(node =>
        node.getBBox().width <= node.querySelector('rect').getBBox().width + 0.01)"""
    assert page.locator(".node").evaluate_all(fits) == [True] * 5
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
