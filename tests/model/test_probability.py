"""`probability` against the whole joint, and `check_fit` against plain counts."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from oracles import (
    MODELS,
    density_joint,
    dependent,
    fit,
    labelled,
    random_mixture,
    restricted,
    seeds,
)
from scipy.stats import binom

import pgm_mixtrees as pm
from pgm_mixtrees._rules.rulebook import Rulebook


def statement(rng, states, least=0):
    """Labels and sets of labels, for some of the variables."""
    said = {}
    for j in rng.permutation(len(states))[: rng.integers(least, len(states) + 1)]:
        name, own = list(states.items())[j]
        some = [own[i] for i in rng.permutation(len(own))[: rng.integers(1, len(own) + 1)]]
        said[name] = some[0] if rng.random() < 0.5 else set(some)
    return said


def assert_exact(model, states, joint, rng):
    event, evidence = statement(rng, states, 1), statement(rng, states)
    known = restricted(joint, states, evidence)
    if not known.any():
        with pytest.raises(ValueError, match="probability zero"):
            model.probability(event, evidence)
        return
    expected = restricted(known, states, event).sum() / known.sum()
    assert model.probability(event, evidence) == pytest.approx(expected, abs=1e-10)


@given(seeds)
def test_probability_is_that_of_the_whole_joint(seed):
    rng = np.random.default_rng(seed)
    model, states, joint = random_mixture(rng)
    for _ in range(5):
        assert_exact(model, states, joint, rng)


@pytest.mark.parametrize("name", [*MODELS, "TreeClustering", "HiddenTree", "TreeMixtureRegressor"])
def test_every_model_with_queries_has_it(name):
    X, y = labelled(80, 3)
    model = fit(name, X, y.map(ord) if name.endswith("Regressor") else y)
    factor = model.query(list(model.marginals()["variable"].unique()))
    states = {v: factor.state_names[v] for v in factor.variables}

    @settings(max_examples=15)
    @given(seeds)
    def check(seed):
        assert_exact(model, states, factor.values, np.random.default_rng(seed))

    check()
    assert list(model.check_fit(X, y.map(ord) if name.endswith("Regressor") else y)) == [
        *("question", "model", "observed", "rows", "p_value")
    ]


@pytest.fixture(scope="module")
def fares():
    rng = np.random.default_rng(0)
    stars = rng.integers(1, 6, 3000)
    table = pd.DataFrame({"stars": stars, "fare": rng.gamma(2 * stars, 5).round(2)})
    return table, pm.ChowLiuTree(numbers="smooth").fit(table)


def over(x):
    return pd.Interval(x, np.inf)


def test_ranges_are_near_the_counts_and_obey_the_rules_of_probability(fares):
    table, model = fares
    chance = model.probability
    assert chance({"fare": over(50)}) == pytest.approx((table.fare > 50).mean(), abs=0.005)
    both = chance({"fare": over(50), "stars": over(3)})
    assert both == pytest.approx(table.eval("fare > 50 and stars > 3").mean(), abs=0.01)
    assert both == pytest.approx(
        chance({"fare": over(50)}, {"stars": {4, 5}}) * chance({"stars": over(3)})
    )
    assert chance({"fare": over(50)}) + chance({"fare": pd.Interval(-np.inf, 50)}) == pytest.approx(
        1
    )


def test_a_range_of_labels_is_their_set():
    table = dependent().map("pqr".index)
    model, states = pm.TreeMixture(2, random_state=0).fit(table), dict.fromkeys(table, [0, 1, 2])
    joint = density_joint(model, states)
    expected = joint[1:, :, :2].sum() / joint[:, :, :2].sum()
    assert model.probability({"a": over(0)}, {"c": pd.Interval(0, 1, "both")}) == pytest.approx(
        expected
    )
    assert model.probability({"component": 1}) == pytest.approx(model.weights_[1])


def test_the_event_and_the_evidence_may_cut_the_same_state(fares):
    chance = fares[1].probability
    expected = chance({"fare": over(30.2)}) / chance({"fare": over(30.1)})
    assert chance({"fare": over(30.2)}, {"fare": over(30.1)}) == pytest.approx(expected)
    assert chance({"fare": over(30.1)}, {"fare": over(30.2)}) == pytest.approx(1)
    assert chance({"fare": pd.Interval(0, 30.1)}, {"fare": over(30.1)}) == 0
    assert [chance({"fare": over(30.1)}, {"fare": x}) for x in (30.1, 30.11)] == [0, 1]


@pytest.mark.parametrize(
    "event, evidence, message",
    [
        ({"fair": 3}, None, "Unknown variable 'fair'"),
        ({"stars": 3}, {"fair": 3}, "Unknown variable 'fair'"),
        ({"stars": 9}, None, "not a state of 'stars'"),
        ({"fare": pd.Interval(5, 5, "neither")}, None, "holds none of the values"),
        ({"stars": 3}, {"fare": over(1e6)}, "holds none of the values"),
        ({}, None, "at least one variable"),
        ("stars", None, "event must map variables to values"),
    ],
)
def test_a_wrong_question_is_explained(fares, event, evidence, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fares[1].probability(event, evidence)


def two_parents(n_rows=1000, n_others=8):
    """c is a xor b, mostly, so that no pair of columns shows it."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(n_rows, 2 + n_others))).rename(
        columns={0: "a", 1: "b"}
    )
    return table.assign(c=table.a ^ table.b ^ (rng.random(n_rows) < 0.2).astype(int))


def test_a_second_parent_is_found_with_its_true_counts():
    table = two_parents().mask(np.random.default_rng(1).random((1000, 11)) < 0.05)
    model = pm.ChowLiuTree().fit(table)
    (found,) = model.check_fit(table).itertuples()
    parts = [part.split(" = ") for part in found.question[2:-1].replace(" |", ",").split(", ")]
    (name, value), *conditions = [(name, int(value)) for name, value in parts]
    assert {name, *dict(conditions)} == {"a", "b", "c"}
    cells = table.query(" and ".join(f"{n} == {v}" for n, v in conditions))[name].dropna()
    assert (found.rows, found.observed) == (len(cells), pytest.approx((cells == value).mean()))
    assert found.model == pytest.approx(model.probability({name: value}, dict(conditions)))
    hits, chance = (cells == value).sum(), binom(len(cells), found.model)
    n_questions = 22 + 22 * 20 + 22 * 20 // 2 * 18
    tail = min(chance.cdf(hits), chance.sf(hits - 1))
    assert found.p_value == pytest.approx(2 * tail * n_questions, rel=1e-6, abs=0)


def test_a_table_of_counts_is_checked_as_its_rows_are():
    table = two_parents(n_others=0)
    model, counts = pm.ChowLiuTree().fit(table), table.value_counts().reset_index()
    found = model.check_fit(counts.drop(columns="count"), sample_weight=counts["count"])
    pd.testing.assert_frame_equal(found, model.check_fit(table))
    assert len(found) == 1


def test_the_models_own_rows_seldom_raise_an_alarm(fares):
    table = dependent(300, 4).assign(fare=fares[0].fare[:300])
    model = pm.TreeMixture(2, numbers="smooth", max_iter=3, tol=1, random_state=0).fit(table)
    alarms = [len(model.check_fit(model.sample(500, random_state=s))) > 0 for s in range(1, 41)]
    assert np.mean(alarms) <= 0.05


@pytest.fixture(scope="module")
def with_a_rule():
    """A heavy prior blurs the rule, and one tree cannot follow c = a xor b either."""
    table = two_parents(n_others=0).assign(town=np.arange(1000) % 6)
    table["region"] = table.town // 2
    model = pm.ChowLiuTree(equivalent_sample_size=300, rules=["town gives region"])
    return table, model.fit(table)


def test_rows_that_keep_the_rules_and_rows_of_the_networks_are_both_the_models_own(with_a_rule):
    table, model = with_a_rule
    without_rules = pm.ChowLiuTree(equivalent_sample_size=300).fit(table)
    assert not without_rules.check_fit(model.sample(1000, random_state=0)).empty
    for source in model, without_rules:
        alarms = [len(model.check_fit(source.sample(1000, random_state=s))) > 0 for s in range(20)]
        assert np.mean(alarms) <= 0.05


def test_beside_a_rule_a_second_parent_is_found_once(with_a_rule):
    table, model = with_a_rule
    (question,) = model.check_fit(table)["question"]
    assert set(re.findall(r"(\w+) =", question)) == {"a", "b", "c"}
    huge = model.check_fit(table, sample_weight=np.full(1000, 1e9))
    assert huge["p_value"].between(0, 0.05).all() and len(huge)


def test_a_model_that_cannot_draw_rows_is_checked_by_its_networks(with_a_rule, monkeypatch):
    table, model = with_a_rule
    monkeypatch.setattr(Rulebook, "broken", lambda _, values: np.ones((1, values.shape[1]), bool))
    with pytest.raises(ValueError, match="No rows can be drawn"):
        model.sample(10)
    assert model.check_fit(table)["question"].str.contains("region").any()


def test_a_shifted_column_is_listed_once_and_not_with_each_idle_condition():
    table = two_parents().assign(idle=np.arange(1000) > 3).drop(columns="c")
    found = pm.ChowLiuTree().fit(table).check_fit(table.assign(a=table.a & table.index % 2))
    assert len(found) <= 2 and found["question"][0].startswith("P(a = ")


def test_other_rows_are_told_apart_and_too_few_are_not_judged(fares):
    table, model = fares
    assert "fare in " in model.check_fit(table.assign(fare=table.fare / 2))["question"][0]
    assert model.check_fit(table[:10].assign(stars=1)).empty
