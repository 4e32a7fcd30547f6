"""Groups are found and counted, shares are not bent, and weights count as rows."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from oracles import density_joint, dependent, fit, posterior, seeds
from pgmpy.inference import VariableElimination
from sklearn.base import is_clusterer
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_validate

from pgm_mixtrees import (
    ChowLiuTree,
    LatentClasses,
    TreeClustering,
    TreeMixture,
    TreeMixtureCV,
    bootstrap,
    survey_weights,
)


def yes_no(n_rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    chances = np.array([[0.85] * 8, [0.15] * 8, [0.85] * 4 + [0.15] * 4])
    answers = np.where(rng.random((n_rows, 8)) < chances[groups], "y", "n")
    return pd.DataFrame(answers, columns=list("abcdefgh")), groups


def chains(n_groups, n_rows=2000):
    rng = np.random.default_rng(0)
    groups, answers = rng.integers(n_groups, size=n_rows), np.zeros((n_rows, 8), int)
    moves = (rng.random(answers.shape) > 0.8) * rng.integers(1, 3, answers.shape)
    walks = (rng.integers(3, size=(n_rows, 1)) + moves.cumsum(axis=1)) % 3
    for group in range(n_groups):
        answers[np.ix_(groups == group, rng.permutation(8))] = walks[groups == group]
    return pd.DataFrame(answers), groups


@pytest.fixture(scope="module")
def survey():
    X, groups = yes_no()
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return X, groups, TreeClustering(range(1, 6), random_state=0).fit(X)


def test_latent_classes_are_found_and_counted(survey):
    X, groups, model = survey
    assert model.n_components_ == 3 and adjusted_rand_score(groups, model.labels_) > 0.78
    assert model.labels_.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(model.weights_, [0.5, 0.3, 0.2], atol=0.05)


def test_the_table_of_sizes_follows_its_definitions(survey):
    X, _, model = survey
    sizes, shares = model.selection_, model.predict_proba(X)
    entropy, counts = -(shares * np.log(shares)).sum(), X.value_counts()
    expected = {
        "edges": sum(len(tree.edges) for tree in model.trees_),
        "log_likelihood": model.score_samples(X).sum(),
        "n_parameters": model.n_parameters_,
        "bic": model.bic(X),
        "icl": model.bic(X) + 2 * entropy,
        "entropy": 1 - entropy / 1000 / np.log(3),
        "smallest_share": model.weights_.min(),
        "aic": model.aic(X),
        "sabic": model.bic(X) + model.n_parameters_ * np.log(1002 / 24 / 1000),
        "agreement": 1.0,
        "g2": 2 * ((counts * np.log(counts / 1000)).sum() - model.score_samples(X).sum()),
        "df": 2**8 - 1 - model.n_parameters_,
    }
    assert sizes.index.tolist() == [1, 2, 3, 4, 5] and sizes["bic"].idxmin() == 3
    assert list(sizes) == list(expected) and sizes.loc[3].to_dict() == pytest.approx(expected)


def test_profiles_are_the_queries_given_each_group(survey):
    profiles, model = survey[2].profiles(), survey[2]
    assert list(profiles) == ["component", "variable", "state", "probability", "overall"]
    assert len(profiles) == 3 * 16
    for component, variable, state, probability, overall in profiles[::7].itertuples(index=False):
        for evidence, expected in ({"component": component}, probability), ({}, overall):
            found = model.query(variable, evidence).get_value(**{variable: state})
            assert found == pytest.approx(expected)
    apart = (profiles["probability"] - profiles["overall"]).abs().round(9)
    assert apart.groupby(profiles["component"]).is_monotonic_decreasing.all()


def test_groups_that_differ_only_in_dependence():
    X, groups = chains(2)
    with pytest.warns(UserWarning, match="2 groups overlap"):
        model = TreeClustering(range(1, 4), random_state=0).fit(X)
    assert adjusted_rand_score(groups, model.labels_) > 0.25
    assert TreeClustering([1, 2], random_state=0).fit(chains(1)[0]).n_components_ == 1


def test_a_scale_with_gaps_and_items_that_go_together():
    rng = np.random.default_rng(0)
    groups, noise = rng.integers(2, size=600), rng.normal(size=(600, 6))
    noise[:, 1] = 0.7 * noise[:, 0] + 0.7 * noise[:, 1]
    answers = np.searchsorted([-1.3, -0.45, 0.45, 1.3], 1.6 * groups[:, None] - 0.8 + noise)
    X = pd.DataFrame(answers).mask(rng.random(answers.shape) < 0.08)
    model = TreeClustering(range(1, 4), random_state=0).fit(X)
    assert model.n_components_ == 2 and adjusted_rand_score(groups, model.labels_) > 0.7
    assert all(tree.has_edge(0, 1) for tree in model.trees_)
    assert bootstrap(model, X, n_resamples=5, random_state=0).edges_["share"].max() == 1


def test_a_best_size_at_the_end_of_the_range_is_doubted():
    with pytest.warns(UserWarning, match="2, the largest tried"):
        TreeClustering([1, 2], random_state=0).fit(yes_no()[0])


def test_measurements_keep_the_gap_between_their_groups():
    X, species = load_iris(return_X_y=True)
    labels = TreeClustering(3, effort=0.4, random_state=0).fit_predict(X)
    assert adjusted_rand_score(species, labels) > 0.85


def test_skew_is_not_taken_for_groups():
    logs = np.random.default_rng(0).multivariate_normal([0] * 3, 0.5 + 0.5 * np.eye(3), 400)
    logs[:, 2] = logs[:, 1] + np.random.default_rng(1).normal(size=400)
    assert TreeClustering([1, 2], effort=0.2, random_state=0).fit(np.exp(logs)).n_components_ == 1


@pytest.mark.parametrize("spell", [float, "{}".format])
def test_the_groups_of_a_real_survey_come_out_again(data_folder, spell):
    X = pd.read_csv(data_folder / "surveys" / "election.csv.gz").iloc[:, :12]
    X = X.map(spell, na_action="ignore")
    first, second = (TreeClustering(3, random_state=seed).fit(X) for seed in (0, 1))
    assert adjusted_rand_score(first.labels_, second.labels_) > 0.9
    assert len({frozenset(tree.edges) for tree in first.trees_}) == 1
    assert first.selection_.loc[3, "agreement"] > 0.8 and "g2" not in first.selection_


def test_groups_that_do_not_repeat_are_doubted():
    noise = np.random.default_rng(0).integers(3, size=(150, 12))
    with pytest.warns(UserWarning, match="4 groups do not repeat"):
        model = LatentClasses(4, effort=0.1, random_state=0).fit(noise)
    assert model.selection_.loc[4, "agreement"] < 0.5


@pytest.mark.parametrize("kind", [TreeClustering, LatentClasses])
def test_one_row_is_one_group_and_a_fit_needs_effort(kind):
    X = yes_no(50)[0]
    assert kind().fit(X[:1]).selection_.index.tolist() == [1] and is_clusterer(kind())
    with pytest.raises(ValueError, match="effort must be above 0"):
        kind(3, effort=0).fit(X)


def test_an_empty_group_is_named():
    X = pd.DataFrame({"a": list("xyx"), "b": list("uvv")})
    with pytest.warns(UserWarning) as caught:
        model = TreeClustering(2, effort=0.02, random_state=0).fit(X)
    assert any("include an empty one" in str(warning.message) for warning in caught)
    with pytest.raises(ValueError, match="Group 1 is empty"):
        model.outcomes(X, [1.0, 2.0, 3.0])


def test_with_a_penalty_a_fit_is_no_worse_than_latent_classes():
    X = yes_no()[0]
    for n_init in 1, 10:
        forests, classes = (
            TreeMixture(3, edge_penalty=penalty, n_init=n_init, random_state=0).fit(X)
            for penalty in ("bic", np.inf)
        )
        assert not any(tree.edges for tree in classes.trees_)
        assert forests.bic(X) <= classes.bic(X) + 0.5


def share(model, variable, state, evidence=None):
    return model.query([variable], evidence).get_value(**{variable: state})


def test_smoothing_moves_no_plain_share():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "skewed": np.where(rng.random(1000) < 0.8, "common", rng.integers(100, size=1000)),
            "wide": rng.integers(40, size=1000).astype(str),
            "coin": rng.random(1000) < 0.5,
        }
    )
    found = share(TreeMixtureCV(random_state=0).fit(X), "skewed", "common")
    assert found == pytest.approx((X["skewed"] == "common").mean(), abs=0.025)


@pytest.mark.parametrize("numbers", ["binned", "smooth"])
def test_tolls_and_cash_tips_keep_their_shares(data_folder, numbers):
    X = pd.read_csv(data_folder / "mixed" / "taxis.csv.gz").drop(columns=["pickup", "dropoff"])
    model = TreeMixtureCV(numbers=numbers, effort=0.3, random_state=0).fit(X)
    assert 1 - model.query("tolls").values[0] == pytest.approx((X["tolls"] > 0).mean(), abs=0.01)
    assert 1 - model.query("tip", {"payment": "cash"}).values[0] < 0.03


@settings(max_examples=12)
@given(seeds)
def test_the_search_keeps_the_share_of_every_label(seed):
    rng = np.random.default_rng(seed)
    n_rows, last, columns = int(rng.choice([20, 100, 600])), 0, {}
    for name in "abcd"[: rng.integers(1, 5)]:
        size = rng.choice([2, 5, 40])
        own = rng.choice(size, n_rows, p=rng.dirichlet(np.full(size, 0.3)))
        columns[name] = last = np.where(rng.random(n_rows) < rng.random(), last % size, own)
    X = pd.DataFrame(columns)
    model = TreeMixtureCV(ensemble=seed % 2, effort=0.02, categorical="all", random_state=0).fit(X)
    for name, state, found in model.marginals().itertuples(index=False):
        expected = (X[name] == state).mean()
        assert abs(found - expected) <= 2 * np.sqrt(expected * (1 - expected) / n_rows) + 0.005


def test_an_explicit_uniform_prior_keeps_its_meaning():
    X = pd.DataFrame({"a": list("x" * 9 + "y")})
    assert share(TreeMixture(equivalent_sample_size=10).fit(X), "a", "x") == pytest.approx(0.7)


@pytest.mark.parametrize("engine", [None, VariableElimination])
def test_the_component_is_a_variable_only_when_named(engine):
    X = dependent(n_columns=3)
    model = fit("TreeMixture", X)
    found = model.query(["component"], {"a": "p"}, engine=engine)
    np.testing.assert_allclose(
        found.values, model.predict_proba(X[:1].assign(a="p", b=None, c=None))[0]
    )
    alone = TreeMixture.from_trees(model.trees_[1:])
    expected = posterior(density_joint(alone), alone.state_names_, ["b"], {"a": "p"})
    evidence = {"a": "p", "component": 1}
    np.testing.assert_allclose(model.query("b", evidence, engine=engine).values, expected)
    both = model.query(["b", "component"], {"a": "p"}, engine=engine).values
    np.testing.assert_allclose(both[:, 1] / both[:, 1].sum(), expected)
    assert list(model.sample(2, evidence)) == list(model.state_names_) == list("abc")
    assert (
        set(model.marginals(evidence)["variable"])
        == set(model.map_query(None, evidence))
        == {*"bc"}
    )
    with pytest.raises(ValueError, match="7 is not a state of 'component'"):
        model.query("b", {"component": 7})
    assert fit("TreeMixture", X.rename(columns={"a": "component"})).component_node_ == "component_"


@pytest.mark.parametrize("method", ["score", "aic", "bic", "description_length"])
def test_a_table_of_counts_scores_as_its_rows(method):
    X = dependent(n_columns=3)
    counts = X.value_counts().reset_index()
    measure, weights = getattr(fit("TreeMixture", X), method), counts.pop("count")
    assert measure(counts, sample_weight=weights) == pytest.approx(measure(X))
    parts = dd.from_pandas(counts.assign(w=weights), 2)
    assert measure(parts[list(X)], sample_weight=parts["w"]) == pytest.approx(measure(X))


def test_weights_are_routed_to_the_score():
    X, weights = dependent(), np.arange(200) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        tree = (
            ChowLiuTree().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        )
        found = cross_validate(tree, X, cv=2, params={"sample_weight": weights})["test_score"]
    alone = ChowLiuTree().fit(X[100:], sample_weight=weights[100:])
    assert found[0] == pytest.approx(
        alone.score(X[:100].iloc[np.repeat(range(100), weights[:100])])
    )


def test_population_weights_make_no_edges_once_they_are_scaled():
    rng = np.random.default_rng(0)
    X, weights = pd.DataFrame(rng.integers(3, size=(500, 6))), rng.uniform(500, 4000, 500)
    with pytest.warns(UserWarning, match=r"500 rows count as 1,...,....*survey_weights\(w\)"):
        assert ChowLiuTree(edge_penalty="bic").fit(X, sample_weight=weights).trees_[0].edges
    scaled = survey_weights(pd.Series(weights, name="w"))
    assert scaled.name == "w" and scaled.sum() == pytest.approx(
        weights.sum() ** 2 / (weights**2).sum()
    )
    assert not ChowLiuTree(edge_penalty="bic").fit(X, sample_weight=scaled).trees_[0].edges
    with pytest.raises(ValueError, match="negative"):
        survey_weights([1, -1])


def test_the_search_does_not_depend_on_how_the_rows_are_stored():
    X, search = dependent(300, 3), TreeMixtureCV(n_components=[1], random_state=0)
    expected = search.fit(X).cv_results_["validation_score"]
    np.testing.assert_allclose(
        search.fit(dd.from_pandas(X, 3)).cv_results_["validation_score"], expected
    )
