"""`LatentClasses` is poLCA's model, and what is inferred about groups has the right size."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import surveys

from pgm_mixtrees import LatentClasses, TreeClustering, bootstrap, load

# From poLCA 1.6: items, classes, log-likelihood, parameters, BIC, G² and its degrees of freedom.
POLCA = {
    "carcinoma": (7, 3, -293.705, 23, 697.14, 15.26, 95),
    "values": (4, 2, -504.468, 9, 1057.31, 2.72, 6),
    "cheating": (4, 2, -440.027, 9, 931.94, 7.76, 6),
    "gss82": (4, 3, -2754.545, 20, 5650.93, 21.89, 15),
    "election": (12, 3, -21311.55, 110, 43446.69, None, None),
}


@pytest.fixture(scope="module")
def fitted():
    study = surveys.study(4000, 0)
    return study, LatentClasses(3, effort=0.2, random_state=0).fit(study.answers)


@pytest.mark.parametrize("name", POLCA)
def test_the_published_fits(data_folder, name):
    n_items, size, log_likelihood, n_parameters, bic, g2, df = POLCA[name]
    X = pd.read_csv(data_folder / "surveys" / f"{name}.csv.gz").iloc[:, :n_items]
    model = LatentClasses(size, random_state=0).fit(X)
    line = model.selection_.loc[size]
    assert line["log_likelihood"] == pytest.approx(log_likelihood, abs=0.02)
    assert line["bic"] == pytest.approx(bic, abs=0.05) and line["n_parameters"] == n_parameters
    assert line.get("g2") == pytest.approx(g2, abs=0.05) and line.get("df") == df
    assert not any(tree.edges for tree in model.trees_)


def test_the_published_effect_of_grades_on_cheating(data_folder):
    X = pd.read_csv(data_folder / "surveys" / "cheating.csv.gz")
    grades = X.pop("GPA")
    with pytest.warns(UserWarning, match="leaves out 4 rows"):
        found = LatentClasses(2, random_state=0).fit(X).regress(X, grades).set_index("term")
    assert found.loc["GPA", ["coef", "std_error"]].tolist() == pytest.approx(
        [-0.84, 0.28], abs=0.05
    )


def test_a_table_of_counts_gives_what_its_rows_give(tmp_path):
    study = surveys.study(600, 1)
    rows = study.answers.iloc[:, 2:7].assign(
        high=study.covariates["x"] > 0, left=study.outcomes["left"]
    )
    counts = rows.value_counts().reset_index()
    counts.loc[len(counts)] = [*counts.iloc[0, :-1], 0]
    found = []
    for table, weights in (rows, None), (counts, counts.pop("count")):
        X = table.iloc[:, :5]
        LatentClasses(2, effort=0.2, random_state=0).fit(X, sample_weight=weights).save(
            tmp_path / "m"
        )
        model = load(tmp_path / "m")
        tables = model.regress(X, table["high"], weights), model.outcomes(X, table["left"], weights)
        found.append([model.selection_, *tables])
    for of_rows, of_counts in zip(*found):
        pd.testing.assert_frame_equal(of_rows, of_counts, rtol=1e-4)


def test_sizes_that_the_table_cannot_identify():
    X = surveys.study(300, 0).answers[list("abgh")]
    assert LatentClasses(effort=0.1, random_state=0).fit(X).selection_.index.tolist() == [1, 2, 3]
    with pytest.warns(UserWarning, match="19 parameters, but the table can identify at most 15"):
        LatentClasses(4, effort=0.1, random_state=0).fit(X)


def test_covariates_and_outcomes_are_not_pulled_together(fitted):
    study, model = fitted
    found = model.regress(study.answers, study.covariates)
    assert list(found) == ["component", "term", "coef", "std_error", "p_value"]
    assert found["term"].tolist() == ["(intercept)", "x"] * 2
    truth = np.c_[surveys.INTERCEPTS, surveys.SLOPES][1:].ravel()
    assert (abs(found["coef"] - truth) < 3 * found["std_error"]).all()
    assert found["std_error"].max() < 0.12

    found = model.outcomes(study.answers, study.outcomes)
    assert list(found) == ["component", "outcome", "state", "estimate", "std_error"]
    for state, truth in ("mean", surveys.MEANS), ("yes", surveys.CHANCES):
        own = found[found["state"] == state]
        assert (abs(own["estimate"] - truth) < 3 * own["std_error"]).all()
    by_label = study.outcomes["spend"].groupby(model.labels_).mean()
    assert by_label[2] < surveys.MEANS[2] - 0.1  # what the correction is for


def test_with_sure_groups_they_are_a_plain_logit_and_plain_means():
    study = surveys.study(500, 0)
    X = pd.DataFrame(dict.fromkeys("abcd", study.groups))
    model = LatentClasses(3, effort=0.2, random_state=0).fit(X)
    covariates = pd.DataFrame(
        {"x": 50 + 10 * study.covariates["x"], "left": study.outcomes["left"]}
    )
    design = sm.add_constant(covariates.assign(left=(covariates["left"] == "yes") * 1.0))
    logit, found = (
        sm.MNLogit(model.labels_, design).fit(disp=0, cov_type="HC0"),
        model.regress(X, covariates),
    )
    assert found["term"].tolist()[:3] == ["(intercept)", "x", "left=yes"]
    for ours, theirs in (
        ("coef", logit.params),
        ("std_error", logit.bse),
        ("p_value", logit.pvalues),
    ):
        np.testing.assert_allclose(found[ours], theirs.to_numpy().T.ravel(), rtol=1e-3, atol=1e-9)
    spend = study.outcomes["spend"].mask(X.index % 7 == 0)
    found, by_group = model.outcomes(X, spend), spend.groupby(model.labels_)
    np.testing.assert_allclose(found["estimate"], by_group.mean(), rtol=1e-5)
    np.testing.assert_allclose(found["std_error"], by_group.sem(ddof=0), rtol=1e-4)


@pytest.mark.filterwarnings("ignore:The 2 groups overlap")
def test_standard_errors_include_the_doubt_about_the_groups():
    """Against the spread over surveys. That doubt is most of it, since the outcome is precise."""
    found = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        groups = rng.random(1000) < 0.3
        X = pd.DataFrame(rng.random((1000, 4)) < np.where(groups, 0.8, 0.2)[:, None])
        X = X.astype(float).mask(rng.random(X.shape) < 0.05)
        model = LatentClasses(2, effort=0.1, random_state=0, n_jobs=1).fit(X)
        found.append(model.outcomes(X, groups + rng.normal(0, 0.1, 1000)))
    by_group = pd.concat(found).groupby("component")
    np.testing.assert_allclose(by_group["std_error"].mean(), by_group["estimate"].std(), rtol=0.3)


def test_groups_with_edges_and_scales_take_outcomes():
    rng = np.random.default_rng(0)
    groups, noise = rng.random(1500) < 0.3, rng.normal(size=(1500, 6))
    noise[:, 1] = 0.7 * (noise[:, 0] + noise[:, 1])
    X = pd.DataFrame(np.searchsorted([-0.4, 0.4, 1.2, 2], 1.6 * groups[:, None] + noise))
    X = X.mask(rng.random(X.shape) < 0.05)
    model = TreeClustering(2, effort=0.1, random_state=0).fit(X)
    found = model.outcomes(X, groups + rng.normal(size=1500))
    assert model.trees_[0].has_edge(0, 1) and found["std_error"].between(0.03, 0.08).all()
    assert (abs(found["estimate"] - [0, 1]) < 3 * found["std_error"]).all()


def test_what_cannot_be_estimated_is_refused_by_its_cause(fitted):
    (X, covariates, outcomes, _), model = fitted
    x, labels = covariates["x"], model.labels_
    refusals = {
        "X has 4,000 rows, but the covariates have 10": covariates[:10],
        "their indexes differ": covariates[::-1],
        "fitted on 'a'": X["a"],
        "'sure' separates the groups": covariates.assign(sure=model.predict_proba(X)[:, 1]),
        "'kind=True' separates the groups": covariates.assign(kind=labels == 2),
        "'twice' is constant, or follows": covariates.assign(twice=2 * x),
        "'year' is constant": covariates.assign(year=2020.1),
        "'name' has 4,000 labels": covariates.assign(name=X.index.astype(str)),
        "'x' holds an infinite value": covariates.assign(x=x.where(x < 2, np.inf)),
        "'x' has no value": covariates.assign(x=np.nan),
    }
    for message, wrong in refusals.items():
        with pytest.raises(ValueError, match=message):
            model.regress(X, wrong)
    is_far = model.predict_proba(X)[:, 1] < 1e-4
    with pytest.raises(ValueError, match="Group 1 is empty among the rows that have 'spend'"):
        model.outcomes(X, outcomes["spend"].where(is_far))
    single = LatentClasses(1).fit(X)
    for call in lambda: single.outcomes(X, outcomes), lambda: single.lr_test(X):
        with pytest.raises(ValueError, match="has one group"):
            call()


def test_the_ratio_test_wants_a_true_group_and_no_further_one():
    X = surveys.study(400, 0).answers
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    true, extra = (LatentClasses(k, effort=0.1, random_state=0).fit(X) for k in (3, 4))
    assert true.lr_test(X, 9, random_state=0) == 0.1
    assert extra.lr_test(X, 9, random_state=0) == extra.lr_test(X, 9, random_state=0) > 0.1


def test_profiles_and_shares_get_intervals(fitted):
    study, model = fitted
    found = bootstrap(model, study.answers, n_resamples=40, random_state=0).profiles()
    is_share = found["variable"] == "component"
    own = found[~is_share].drop(columns=["low", "high"]).reset_index(drop=True)
    pd.testing.assert_frame_equal(own, model.profiles())
    np.testing.assert_allclose(found.loc[is_share, "probability"], model.weights_)
    widths = found["high"] - found["low"]
    assert found["probability"].between(found["low"], found["high"]).all()
    assert widths.between(0.02, 0.15).all()  # a swap of two groups would make one 0.6 wide
