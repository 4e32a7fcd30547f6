import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from oracles import (
    DENSITIES,
    MODELS,
    dependent,
    fit,
    network,
    observed,
    posterior,
    random_mixture,
    random_tree,
    restricted,
    seeds,
    table,
    thorough,
)
from pgmpy.factors.discrete import DiscreteFactor
from pgmpy.inference import BeliefPropagation, VariableElimination
from scipy.stats import chi2

from pgm_mixtrees import ChowLiuTree, TreeMixture

STAYS = [[0.9, 0.1], [0.1, 0.9]]


def random_case(seed):
    """A model, and possible evidence of labels and sets that leaves some variable open."""
    rng = np.random.default_rng(seed)
    model, states, joint = random_mixture(rng)
    cell = np.unravel_index(rng.choice(joint.size, p=joint.ravel()), joint.shape)
    evidence, kinds = {}, rng.integers(3, size=len(states))
    kinds[rng.integers(len(kinds))] = 0
    for (name, own), code, kind in zip(states.items(), cell, kinds):
        if kind:
            evidence[name] = own[code] if kind == 1 else {own[code], own[rng.integers(len(own))]}
    free = [name for name, kind in zip(states, kinds) if kind != 1]
    asked = [free[i] for i in rng.permutation(len(free))[: rng.integers(1, len(free) + 1)]]
    return model, states, joint, evidence, free, asked


def assert_follows(draws, states, expected):
    """A chi-squared test, which also fails on any draw of probability zero."""
    codes = [[states[name].index(x) for x in draws[name]] for name in states]
    counts = np.zeros(expected.shape)
    np.add.at(counts, tuple(codes), 1)
    assert not counts[expected == 0].any()
    expected = expected * len(draws)
    rare = expected < 10
    seen, due = (np.append(a[~rare], a[rare].sum()) for a in (counts, expected))
    assert ((seen - due) ** 2 / np.maximum(due, 10)).sum() < chi2.isf(1e-6, len(seen))


@given(seeds)
@settings(max_examples=200)
def test_every_query_agrees_with_the_whole_joint(seed):
    model, states, joint, evidence, free, asked = random_case(seed)
    expected = posterior(joint, states, asked, evidence)
    answer = model.query(asked, evidence)
    assert isinstance(answer, DiscreteFactor) and answer.variables == asked
    assert answer.state_names == {name: states[name] for name in asked}
    np.testing.assert_allclose(answer.values, expected, rtol=0, atol=1e-9)

    found = model.marginals(evidence)
    assert list(found) == ["variable", "state", "probability"]
    assert list(zip(found.variable, found.state)) == [(v, s) for v in free for s in states[v]]
    each = np.concatenate([posterior(joint, states, [v], evidence) for v in free])
    np.testing.assert_allclose(found.probability, each, rtol=0, atol=1e-9)

    for variables, names in (asked, asked), (None, free):
        best = model.map_query(variables, evidence)
        values = posterior(joint, states, names, evidence)
        assert list(best) == names
        chosen = values[tuple(states[v].index(best[v]) for v in names)]
        assert chosen == pytest.approx(values.max(), abs=1e-9)


@given(seeds)
@settings(max_examples=80)
def test_pgmpys_engine_gives_the_same_answer(seed):
    model, states, joint, evidence, _, asked = random_case(seed)
    answer = model.query(asked, evidence, engine=VariableElimination)
    assert answer.variables == asked
    expected = posterior(joint, states, asked, evidence)
    np.testing.assert_allclose(answer.values, expected, rtol=0, atol=1e-9)


@given(seeds)
@settings(max_examples=30)
def test_samples_follow_the_exact_distribution(seed):
    model, states, joint, evidence, _, _ = random_case(seed)
    for known in {}, evidence:
        draws = model.sample(4000, known, random_state=seed)
        expected = posterior(joint, states, list(states), known)
        assert_follows(draws, states, expected)
        assert_follows(draws[:1000], states, expected)  # the components are shuffled


@given(seeds)
def test_incomplete_rows_are_scored_clustered_and_imputed_exactly(seed):
    rng = np.random.default_rng(seed)
    model, states, joint = random_mixture(rng)
    X = model.sample(12, random_state=seed).astype(object)
    X = X.mask(rng.random(X.shape) < rng.random((12, 1)))
    scores, shares, filled = model.score_samples(X), model.predict_proba(X), model.impute(X)
    first = TreeMixture.from_trees(model.trees_[:1]).score_samples(X)
    np.testing.assert_allclose(shares[:, 0], model.weights_[0] * np.exp(first - scores), atol=1e-9)
    for row, score, full in zip(observed(X), scores, observed(filled)):
        assert score == pytest.approx(np.log(restricted(joint, states, row).sum()), abs=1e-9)
        for name, own in states.items():
            values = posterior(joint, states, [name], row)
            assert values[own.index(full[name])] == pytest.approx(values.max(), abs=1e-9)


@given(seeds)
@settings(max_examples=20)
def test_random_imputation_draws_jointly_from_the_posterior(seed):
    model, states, joint, evidence, free, _ = random_case(seed)
    row = {name: None if name in free else evidence[name] for name in states}
    draws = model.impute(pd.DataFrame([row] * 3000, dtype=object), random_state=seed)
    known = {name: value for name, value in row.items() if value is not None}
    assert_follows(draws, states, posterior(joint, states, list(states), known))


@pytest.mark.parametrize("name", DENSITIES)
def test_draws_repeat_with_their_seed(name):
    X = dependent(missing=0.3)
    model = fit(name, X)
    for draw in lambda **o: model.sample(50, **o), lambda **o: model.impute(X, **o):
        assert draw(random_state=0).equals(draw(random_state=0))
        assert not draw(random_state=0).equals(draw(random_state=1))
    assert not model.sample(50).equals(model.sample(50))
    assert model.sample(0).shape == (0, 5)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("engine", [None, VariableElimination])
def test_an_integer_is_a_label_never_a_position(name, engine):
    model = fit(name, table(a="123" * 20, b="123" * 20), list("xyz") * 20, **thorough(name))
    assert model.query(["b"], {"a": 3}, engine=engine).get_value(b=3) > 0.8
    assert model.map_query("b", {"a": 3.0}) == {"b": 3}
    with pytest.raises(ValueError, match="0 is not a state of 'a'. Its states are 1, 2, 3"):
        model.query(["b"], {"a": 0}, engine=engine)


def test_the_label_case_without_smoothing():
    model = ChowLiuTree(equivalent_sample_size=0).fit(table(a="123", b="123"))
    assert model.query(["b"], {"a": 3}).values.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "name, options",
    [
        ("ChowLiuTree", {"equivalent_sample_size": 0}),
        ("TreeMixture", {"equivalent_sample_size": 0, "shrinkage": 0}),
        ("TANClassifier", {"alpha": 0}),
        ("SPODEClassifier", {"alpha": 0}),
        ("AODEClassifier", {"alpha": 0}),
        ("MultinetClassifier", {"equivalent_sample_size": 0, "shrinkage": 0}),
    ],
)
def test_impossible_evidence_is_an_error(name, options):
    model, evidence = fit(name, table(a="0011", b="0011", c="0011"), **options), {"a": 0, "c": 1}
    for ask in [
        lambda: model.query(["b"], evidence),
        lambda: model.query(["b"], evidence, engine=VariableElimination),
        lambda: model.query(["b"], {"a": {0}, "c": {1}}),
        lambda: model.marginals(evidence),
        lambda: model.map_query(evidence=evidence),
        lambda: model.sample(5, evidence),
    ]:
        with pytest.raises(ValueError, match="probability zero"):
            ask()
    rows = table(a="00", b="0_", c="01")
    with pytest.warns(UserWarning, match="1 row.*probability zero, first at position 1"):
        assert model.predict_proba(rows)[1].sum() == pytest.approx(1)
    if name in DENSITIES:
        assert model.score_samples(rows)[1] == -np.inf
        with pytest.raises(ValueError, match="position 1 has probability zero"):
            model.impute(rows)


def test_long_evidence_does_not_underflow():
    children = range(1, 2001)
    tables = {0: [0.4, 0.6]} | dict.fromkeys(children, [[0.01, 0.99]] * 2)
    model = TreeMixture.from_trees([network(dict.fromkeys(children, 0), tables)] * 2, [0.3, 0.7])
    evidence, row = dict.fromkeys(children, 0), np.array([[np.nan] + [0] * 2000])
    np.testing.assert_allclose(model.query([0], evidence).values, [0.4, 0.6], atol=1e-9)
    np.testing.assert_allclose(model.marginals(evidence).probability, [0.4, 0.6], atol=1e-9)
    np.testing.assert_allclose(model.predict_proba(row), [[0.3, 0.7]], atol=1e-9)
    assert model.score(row) == pytest.approx(2000 * np.log(0.01))
    assert model.map_query(evidence=evidence) == {0: 1} and model.impute(row)[0, 0] == 1


@pytest.mark.parametrize("n_children", [32, 40])  # digits lost near the least float; then NaN
def test_pgmpys_underflow_is_an_error(n_children):
    children = range(1, n_children + 1)
    tables = {0: [0.37, 0.63]} | dict.fromkeys(children, [[1e-10, 1 - 1e-10]] * 2)
    model = TreeMixture.from_trees([network(dict.fromkeys(children, 0), tables)])
    with pytest.raises(ValueError, match="underflows.*Leave out engine="):
        model.query([0], dict.fromkeys(children, 0), engine=VariableElimination)


def test_overwhelming_evidence_for_a_barred_state_does_not_hide_the_other():
    children = range(1, 501)
    tables = {0: [0.0, 1.0]} | dict.fromkeys(children, [[0.99, 0.01], [0.01, 0.99]])
    model = TreeMixture.from_trees([network(dict.fromkeys(children, 0), tables)])
    assert model.query([0], dict.fromkeys(children, 0)).values.tolist() == [0, 1]


@pytest.mark.parametrize("length", [40, 10_000])
def test_a_long_chain(length):
    tables = {0: [0.5, 0.5]} | dict.fromkeys(range(1, length), STAYS)
    model = TreeMixture.from_trees([network({v: v - 1 for v in range(1, length)}, tables)])
    found = model.marginals({0: 0}).probability.to_numpy()[::2]
    np.testing.assert_allclose(found, 0.5 + 0.5 * 0.8 ** np.arange(1, length), atol=1e-9)
    assert found[38] == pytest.approx(0.500083, abs=5e-7)
    ends = model.query([length - 1, 0]).values
    np.testing.assert_allclose(ends[0, 0], 0.25 + 0.25 * 0.8 ** (length - 1), atol=1e-9)
    assert set(model.map_query(evidence={length - 1: 1}).values()) == {1}
    draws = model.sample(20, {length - 1: 1}, random_state=0).to_numpy()
    assert draws[:, -1].all() and abs(np.mean(np.diff(draws) != 0) - 0.1) < 0.04
    all_stay = np.log(0.5) + (length - 1) * np.log(0.9)
    assert model.score(np.zeros((1, length))) == pytest.approx(all_stay)
    assert len(model.to_pgmpy().edges) == length - 1


def test_a_star_of_ten_thousand_leaves():
    leaves = range(1, 10_001)
    tables = {0: [0.5, 0.5]} | dict.fromkeys(leaves, STAYS)
    model = TreeMixture.from_trees([network(dict.fromkeys(leaves, 0), tables)])
    evidence = {v: v % 2 for v in leaves[:-1]}  # one more says 1 than says 0
    found = model.marginals(evidence).probability
    np.testing.assert_allclose(found, [0.1, 0.9, 0.18, 0.82], atol=1e-9)
    np.testing.assert_allclose(model.query([10_000], evidence).values, [0.18, 0.82], atol=1e-9)
    assert model.map_query(evidence=evidence) == {0: 1, 10_000: 1}
    assert len(model.to_pgmpy().edges) == 10_000


def test_a_joint_of_a_million_cells_and_the_limit():
    states = dict.fromkeys(range(30), list(range(10)))
    rng = np.random.default_rng(0)
    model = TreeMixture.from_trees([random_tree(rng, states) for _ in range(2)])
    joint = model.query(range(6), {29: 3}).values
    assert joint.size == 10**6
    np.testing.assert_allclose(joint.sum(axis=(1, 2, 3, 4)), model.query([0, 5], {29: 3}).values)
    for engine in None, VariableElimination:
        with pytest.raises(ValueError, match="limit of 10,000,000.*marginals"):
            model.query(range(30), engine=engine)


def test_map_is_approximate_only_on_request():
    rng, states = np.random.default_rng(0), dict.fromkeys(range(40), [0, 1, 2])
    trees = [random_tree(rng, states) for _ in range(3)]
    model, evidence = TreeMixture.from_trees(trees), {0: 1}
    for own, variables in (model, None), (TreeMixture.from_trees(trees[:1]), range(1, 39)):
        with pytest.raises(ValueError, match="approximate=True"):
            own.map_query(variables, evidence)
    each = [TreeMixture.from_trees(tree).map_query(None, evidence) for tree in trees]
    best = model.score_samples(pd.DataFrame([evidence | own for own in each])).argmax()
    assert model.map_query(None, evidence, approximate=True) == each[best]


@pytest.fixture(scope="module")
def mixture():
    return fit("TreeMixture", dependent())


def test_nothing_is_left_to_ask_when_all_is_observed(mixture):
    evidence = dict.fromkeys("abcde", "p")
    assert mixture.map_query(evidence=evidence) == {} and mixture.marginals(evidence).empty
    assert observed(mixture.sample(1, evidence)) == [evidence]


def test_any_collection_is_a_set_of_labels_or_names(mixture):
    expected = mixture.query(["a", "c"], {"b": {"p", "r"}}).values
    for kind in list, tuple, np.array, pd.Index, pd.Series, lambda x: dict.fromkeys(x).keys():
        answer = mixture.query(kind(["a", "c"]), {"b": kind(["p", "r"])})
        np.testing.assert_array_equal(answer.values, expected)
    assert mixture.query("a", pd.Series({"b": "p"})) == mixture.query(["a"], {"b": ["p"]})


def test_a_known_tuple_is_one_label_or_name():
    X = pd.DataFrame({("x", 1): [(1, 2), (3, 4)] * 5, ("x", 2): ["u", "v"] * 5})
    assert ChowLiuTree().fit(X).map_query(("x", 2), {("x", 1): (3, 4)}) == {("x", 2): "v"}


def test_another_engine_serves_too(mixture):
    answer = mixture.query(["e", "a"], {"c": "q"}, engine=BeliefPropagation)
    np.testing.assert_allclose(answer.values, mixture.query(["e", "a"], {"c": "q"}).values)
    with pytest.raises(TypeError, match="class such as VariableElimination"):
        mixture.query("a", engine="ve")


@pytest.mark.parametrize(
    "variables, evidence, message",
    [
        (["nope"], {}, "Unknown variable 'nope'.*'a', 'b'"),
        (["a"], {"nope": "p"}, "Unknown variable 'nope'"),
        (["a"], {"b": "new"}, "'new' is not a state of 'b'.*'p', 'q', 'r'"),
        (["a"], {"b": {"p", "new"}}, "'new' is not a state"),
        (["a"], {"b": (["p"],)}, "is not a state"),
        (["a"], {"b": None}, "Leave an unobserved variable out"),
        (["a"], {"b": np.nan}, "Leave an unobserved variable out"),
        (["a"], {"b": set()}, "is empty"),
        (["a"], {"a": "p"}, "both asked for and in the evidence"),
        (["a", "a"], {}, "each once"),
        ([], {}, "at least one"),
    ],
)
def test_a_bad_query_is_named(mixture, variables, evidence, message):
    for ask in mixture.query, mixture.map_query:
        with pytest.raises(ValueError, match=message):
            ask(variables, evidence)


def test_other_bad_arguments_are_named(mixture):
    with pytest.raises(TypeError, match="evidence must map"):
        mixture.query(["a"], ["b"])
    with pytest.raises(ValueError, match="n_samples"):
        mixture.sample(-1)
