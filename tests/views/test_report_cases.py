"""A reader's questions to the pages of public and made-up tables, in Chromium and in Firefox."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from browsers import ASK, DESK, PHONE, UNTIL_READY, open_page
from cli_support import run
from report_support import two_classes
from scipy.stats import binomtest
from sklearn.metrics import mutual_info_score

import pgm_mixtrees as mt
from pgm_mixtrees._model.rounding import packed, rounded

# The table, the flags of `fit`, and whether the report is given the rows.
PAGES = {
    "titanic": ("mixed/titanic", "", False),
    "heart": ("tables/heart_cleveland", "--target class", True),
    "credit": ("tables/german_credit", "--target class", False),
}
BRIEF_EM = {"numbers": "smooth", "max_iter": 5, "tol": 1, "random_state": 0}
MODELS = {
    "tree": mt.ChowLiuTree(),
    "mixture": mt.TreeMixture(3, n_init=1, random_state=0),
    "smooth": mt.TreeMixture(2, n_init=1, **BRIEF_EM),
    "classifier": mt.TANClassifier(),
    "rounded": mt.TreeMixture(2, n_ensemble=2, **BRIEF_EM),
}
TEXTS = "selector => [...document.querySelectorAll(selector)].map(e => e.innerText)"
CARD = """name => [...document.querySelectorAll("#columns article")]
    .find(card => card.querySelector("h3").textContent === name).innerText"""


def fit_with_numbers(model, X, y):
    """Fit on more kinds of column, and return the table of all the model's variables."""
    rng = np.random.default_rng(0)
    X = X.assign(
        size=X.a + X.d + rng.normal(size=len(X)), age=20 * X.d + rng.integers(60, size=len(X))
    )
    X["cents"] = np.exp(X["size"]).round(2) * ((X.b > 0) & (X.d > 0))
    if model.numbers == "smooth":
        X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(X.age * 9 + X.c, "D")
    model.fit(X, y)
    if getattr(model, "n_ensemble", 1) > 1:  # with one table that is not rounded
        mixture = rounded(model._fitted.mixture)
        mixture.table(0, mixture.forests.order[0, 0])[0, :3] = [0.5, 0.3, 0.2]
        model._fitted.mixture.tables[:] = mixture.tables
        assert packed(mixture).references.any()
    return X.assign(**{"class": y}) if hasattr(model, "classes_") else X


@pytest.fixture(scope="session")
def made(request, tmp_path_factory):
    """Makes a page once, and gives its address, its model and its table."""
    folder = tmp_path_factory.mktemp("pages")

    @cache
    def make(name):
        page, (X, y) = folder / f"{name}.html", two_classes()
        if name in MODELS:
            model, X = MODELS[name], fit_with_numbers(MODELS[name], X, y)
            mt.report(model, page)
        elif name == "groups":  # b follows a in two groups of three, of which one is small
            trees = [mt.ChowLiuTree().fit(X[y == label]).trees_[0] for label in ("no", "no", "yes")]
            model = mt.TreeMixture.from_trees(trees, [0.3, 0.1, 0.6])
            mt.report(model, page)
        elif name == "mpg":
            X = pd.read_csv(request.getfixturevalue("data_folder") / "mixed/mpg.csv.gz")
            model = mt.TreeMixtureRegressor(effort=0.01, random_state=0)
            mt.report(model.fit(X[["cylinders", "weight"]], X.mpg), page)
        elif name == "regressor":
            X = X[::5].assign(y=X.a + np.linspace(0, 1, len(X)))
            model = mt.TreeMixtureRegressor(effort=0.001, random_state=0).fit(X[["a", "b"]], X.y)
            mt.report(model, page, X=X, n_resamples=3)
        else:
            table, flags, has_rows = PAGES[name]
            path = request.getfixturevalue("data_folder") / f"{table}.csv.gz"
            run(f"fit {path} -o {folder / name} {flags}")
            run(f"report {folder / name} -o {page}" + f" --data {path} --resamples 20" * has_rows)
            model, X = mt.load(folder / name), pd.read_csv(path)
        return page.as_uri(), model, X

    return make


class Reader:
    def __init__(self, page, made):
        self.page, self.made = page, made

    def open(self, name, question="", size=DESK):
        address, self.model, self.table = self.made(name)
        open_page(self.page, address + question, size)

    def ask(self, *typed):
        return self.page.evaluate(ASK, [text.split("=") for text in typed])

    def type(self, label, text):
        """With real keys, which a field may filter."""
        self.page.evaluate("s => document.querySelector(s).focus()", label)
        self.page.keyboard.type(text)

    def texts(self, selector):
        return self.page.evaluate(TEXTS, selector)

    def card(self, name):
        return self.page.evaluate(CARD, name)

    @property
    def summary(self):
        return self.texts("#summary")[0]


@pytest.fixture
def reader(any_page, made):
    return Reader(any_page, made)


def random_evidence(rng, X):
    """As Python takes it, and as a reader types it."""
    evidence, typed = {}, []
    for name in rng.permutation(X.columns)[: rng.integers(len(X.columns))].tolist():
        value, other = sorted(rng.choice(X[name].dropna(), 2))
        text, other_text = (
            str(np.datetime64(x, "D") if name == "day" else x) for x in (value, other)
        )
        value, other = (pd.Timestamp(x) if name == "day" else x for x in (value, other))
        way = rng.integers(3) if X[name].nunique() > 20 else None
        if way in (None, 0):
            evidence[name] = value
            typed.append([name if way is None else f"{name}: exactly", text])
        elif way == 1 and name != "day":
            evidence[name] = pd.Interval(value, np.inf, "both")
            typed.append([f"{name}: from", text])
        else:
            evidence[name] = pd.Interval(value, other, "both")
            typed += [[f"{name}: from", text], [f"{name}: to", other_text]]
    return evidence, typed


@pytest.mark.parametrize("name", MODELS)
def test_the_page_answers_as_marginals_does(reader, name):
    reader.open(name)
    rng = np.random.default_rng(0)
    for _ in range(10):
        evidence, typed = random_evidence(rng, reader.table)
        answers = reader.page.evaluate(ASK, typed)
        for column, expected in reader.model.marginals(evidence).groupby("variable"):
            np.testing.assert_allclose(answers[column], expected.probability, rtol=0, atol=1e-9)


def test_an_answer_is_near_the_count_and_says_how_many_rows_stand_behind_it(reader):
    reader.open("titanic")
    assert "All 891 rows" in reader.summary
    answers = reader.ask("sex=female", "pclass=2")
    low, high = binomtest(70, 76).proportion_ci()  # what the rows themselves leave open
    assert low < answers["survived"][1] < high
    rows = int(re.search(r"About (\d+) of the 891 rows", reader.summary)[1])
    assert rows == round(891 * reader.model.probability({"sex": "female", "pclass": 2}))
    assert rows == pytest.approx(76, rel=0.15) and not reader.texts("#support strong")
    reader.ask("pclass=1", "sibsp=8")
    assert reader.texts("#support strong") and "none" in reader.summary
    reader.ask("pclass=1", "sibsp=8", "embarked=Q")
    assert reader.texts("#support strong") == ["No rows"]
    reader.ask("parch=3")  # five rows
    assert reader.texts("#support strong") == ["Few rows"]


def test_a_number_gets_the_range_that_holds_most_of_it_and_a_picture(reader):
    reader.open("mpg")
    bars = "() => document.querySelector('.spread .now').getAttribute('d')"
    before = reader.page.evaluate(bars)
    reader.ask("cylinders=8")
    for name, text in ("mpg", reader.summary), ("weight", reader.card("weight")):
        shown = re.search(r"([\d.]+) on average .*;\s90% from ([\d.]+) to ([\d.]+)", text).groups()
        expected = reader.model.describe([name], {"cylinders": 8}).loc[name, ["mean", 0.05, 0.95]]
        assert list(map(float, shown)) == pytest.approx(expected.tolist(), rel=1e-3)
    # Large engines use much fuel, so the tallest bar moves to the left.
    peaks = [
        np.argmin([float(y) for y in re.findall(r"V(-?[\d.]+)h", path)])
        for path in (reader.page.evaluate(bars), before)
    ]
    assert peaks[0] <= peaks[1] < 12 and reader.page.evaluate(bars) != before


def test_tab_alone_goes_from_the_top_of_the_page_to_its_end(reader):
    reader.open("groups")
    reader.page.evaluate("""() => {
        window.stops = [];
        addEventListener("focusin", ({ target }) => stops.push(target));
        for (const tree of document.querySelectorAll(".tree")) tree.open = true;
    }""")
    for _ in range(40):
        reader.page.keyboard.press("Tab")
        if reader.page.evaluate("() => stops.at(-1).closest('#variables') !== null"):
            break
    stops = reader.page.evaluate(
        "() => stops.map(e => e.closest('section, nav').id + ' ' + e.tagName)"
    )
    assert stops[0] == " A" and stops[-1] == "variables SUMMARY" and stops.count("trees g") == 3


def test_what_speaks_for_a_class_is_ranked_by_its_chance(reader):
    reader.open("heart")
    lines = [line.split("\t") for line in reader.texts("#contrasts article:last-child tbody tr")]
    findings, chances = [line[0] for line in lines], [float(line[-2][:-1]) for line in lines]
    assert "ca is 3" in findings and chances == sorted(chances, reverse=True)
    assert chances[findings.index("ca is 3")] == pytest.approx(100 * 17 / 20, abs=5)
    assert min(int(line[-1]) for line in lines) >= 10
    shares = reader.model.marginals().query("variable != 'class' and 303 * probability >= 10")
    given = [{name: state} for name, state, _ in shares.itertuples(index=False)]
    best = sorted(100 * reader.model.query("class", one).values[1] for one in given)[::-1]
    assert chances == pytest.approx(best[: len(chances)], abs=0.051)


def test_a_value_outside_its_range_or_not_understood_is_said_to_be(reader):
    reader.open("titanic")
    low, high = re.search(r"range is ([\d.]+) to ([\d.]+)\.", reader.card("age")).groups()
    assert float(low) < 2 and 65 < float(high) <= 90
    outside = "outside the range"
    for text, words in ("200", outside), ("-5", outside), ("39,5", "not understood"), ("39.5", ""):
        reader.ask()
        reader.type("[aria-label='age: exactly']", text)
        (remark,) = reader.texts(".known .remark")
        assert words in remark and bool(words) == bool(remark) and remark in reader.summary
        assert ("No rows" in reader.summary) == (words == outside)
        assert ("%" in reader.card("sex")) == (text != "39,5")


def test_the_answer_says_which_bin_a_value_was_read_as(reader):
    reader.open("credit")
    for months in 16, 60:
        reader.ask(f"duration: exactly={months}")
        (read_as,) = re.findall(rf"duration is {months} \(read as (.*?)\)", reader.summary)
        edges = reader.model.bin_edges_["duration"]
        assert str(int(edges[edges < months][-1]) + 1) in read_as
    has_one_bin = len(reader.model.state_names_["age"]) == 1
    assert ("The model ignores it" in reader.card("age")) == has_one_bin


def test_a_groups_own_link_is_weak_in_each_other_group(reader):
    reader.open("groups")
    cards = [reader.texts(f"#contrasts article:nth-child({k + 1}) li") for k in range(3)]
    assert cards == [[], [], ["a ↔ c"]]  # a and b are weak in the average of the other two

    def information(pair, k):
        counts = np.round(1e9 * reader.model.query(pair, {"component": k}).values)
        return mutual_info_score(None, None, contingency=counts)

    assert all(information(["a", "c"], 2) > 2 * information(["a", "c"], k) for k in (0, 1))


@pytest.mark.parametrize("size", [PHONE, {"width": 320, "height": 568}], ids=["390", "320"])
def test_on_a_phone_the_answer_stays_in_view_and_no_card_overflows(reader, size):
    reader.open("credit", size=size)
    row = reader.table.select_dtypes(exclude="number").iloc[0, :7]
    reader.page.evaluate(ASK, list(map(list, row.items())))
    found = reader.page.evaluate("""() => {
        document.querySelector("#columns article:nth-child(9)").scrollIntoView();
        const box = (id) => document.getElementById(id).getBoundingClientRect();
        const wide = (e) => e.scrollWidth > e.clientWidth + 1;
        return {
            chips: document.querySelectorAll("#known button").length,
            edges: [0, box("outcome").top, box("support").bottom, box("summary").bottom],
            wide: [...document.querySelectorAll("html, article")].filter(wide).length,
            width: innerWidth,
        };
    }""")
    assert (found["chips"], found["width"], found["wide"]) == (7, size["width"], 0)
    assert found["edges"] == sorted(found["edges"]) and found["edges"][-1] < size["height"] / 3


def test_the_question_is_in_the_address(reader):
    reader.open("titanic")
    page = reader.page
    reader.ask("sex=female")
    first = reader.summary
    reader.type("[aria-label='age: from']", "20.5")
    second, address = reader.summary, page.evaluate("() => location.hash")
    assert address == "#sex=female&age=20.5+to" and "age is from 20.5" in second
    page.evaluate("() => document.querySelector('nav a[href=\"#trees\"]').click()")
    page.reload()
    page.evaluate(UNTIL_READY)
    fields = (
        "() => [...document.querySelectorAll('.known :is(select, [type=text])')].map(e => e.value)"
    )
    assert reader.summary == second and page.evaluate(fields) == ["0", "", "20.5", ""]
    page.go_back()
    assert reader.summary == first and page.evaluate(fields) == ["0"]
    reader.open("titanic", "#sex=<b>&deck=A")
    assert "“<b>” is not understood for sex" in reader.summary and "deck is A" in reader.summary


def test_a_search_with_no_match_says_so_and_bins_have_plain_edges(reader):
    reader.open("titanic")
    assert re.search(r"up to [\d.]+\s", reader.card("fare"))
    assert not re.search(r"\.\d{3}", " ".join(reader.texts("#columns tbody th")))
    for section in "#ask", "#trees":
        reader.type(f"{section} [type=search]", "zz")
        assert "has that in its name" in reader.texts(section)[0]


@pytest.mark.parametrize("name, target", [("heart", "class"), ("regressor", "y")])
def test_each_link_says_how_sure_it_is(reader, name, target):
    reader.open(name)
    links = reader.texts("#dependencies li")
    assert f"↔ {target}" in links[0] and "How sure: 100%" in links[0]
    assert all("How sure: " in link for link in links)


def test_without_the_rows_the_page_says_why_no_link_does(reader):
    reader.open("mpg")
    assert "can be told only from the data" in reader.texts("#dependencies")[0]
