"""`mixtrees fit` finds groups, and knows sampling weights from counts."""

import numpy as np
import pandas as pd
import pytest
import surveys
from cli_support import refused, rows, run

from pgm_mixtrees import LatentClasses, TreeClustering, bootstrap, load, report


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    keen = rng.random(400) < 0.3
    answers = np.where(rng.random((400, 5)) < np.where(keen, 0.9, 0.1)[:, None], "yes", "no")
    pd.DataFrame(answers, columns=list("abcde")).to_csv("survey.csv", index=False)


def test_fit_prints_the_sizes_and_the_groups():
    shown = run("fit survey.csv -o m --model groups").stdout
    model = load("m")
    assert isinstance(model, TreeClustering) and model.n_components_ == 2
    (best,) = [line.split() for line in shown.splitlines() if "lowest BIC" in line]
    assert best[0] == "2" and best[2] == f"{model.selection_['bic'].min():,.1f}"
    assert f"Group 1, {model.weights_[1]:.1%} of the rows" in shown
    assert "= yes" in shown.split("Group 1")[1] and "Group 1, " in run("show m").stdout
    assert rows("predict m survey.csv")["component"].tolist() == model.labels_.tolist()


def test_groups_take_a_number_a_root_and_no_edges():
    run("fit survey.csv -o m --model groups --components 3 --edge-penalty inf --root b --bins 3")
    assert len(load("m").trees_) == 3 and not any(tree.edges for tree in load("m").trees_)
    line = "fit survey.csv -o m --model groups --max-iter 5"
    assert "--components 4 with --model mixture" in refused(line)
    run("fit survey.csv -o m --max-iter 5 --components 4 --model mixture")


def test_latent_classes_with_covariates_and_outcomes_in_fit_show_and_the_report(tmp_path):
    X, covariates, outcomes, _ = surveys.study(500, 0)
    outcomes = outcomes.assign(wave=X.index % 2).rename(columns={"left": "<b>left"})
    pd.concat([X, covariates, outcomes], axis=1).to_csv("study.csv", index=False)
    beside = "--covariate x --outcome spend --outcome <b>left --outcome wave --categorical wave"
    shown = run(f"fit study.csv -o m --model latent-classes --components 3 {beside}").stdout
    model = load("m")
    assert isinstance(model, LatentClasses) and list(model.state_names_) == list(X)
    slope = model.regress(X, covariates).iloc[1]
    share = model.outcomes(X, outcomes).query("state == 'yes'").iloc[2]
    size = bootstrap(model, X, n_resamples=20, random_state=0).profiles().iloc[0]
    always = [f"{model.selection_.loc[3, 'g2']:.1f}", f"{slope['coef']:.3g}", "wave = 1"]
    always.append(f"{share['estimate']:.1%} ({100 * share['std_error']:.1f})")
    interval = f"{size['probability']:.0%} ({100 * size['low']:.0f}-{100 * size['high']:.0f})"

    with_data = run("show m --data study.csv --resamples 20").stdout
    run("report m -o m.html --data study.csv --resamples 20")
    page = (tmp_path / "m.html").read_text()
    assert all(part in text for part in always for text in (shown, with_data, page))
    assert interval in with_data and interval in page and "<b>left" not in page

    plain = LatentClasses(3, effort=0.1, random_state=0).fit(X)
    report(plain, "m.html", X=X, covariates=covariates, n_resamples=2)
    assert f"{slope['coef']:.3g}" in (tmp_path / "m.html").read_text()


def test_columns_beside_the_groups_need_groups_and_a_role_of_their_own():
    assert "--model groups or latent-classes" in refused(
        "fit survey.csv -o m --model tree --outcome a"
    )
    assert "only one of --covariate" in refused("fit survey.csv -o m --covariate a --drop a")
    assert "--covariate" in refused("fit survey.csv -o m --covariate z")
    run("fit survey.csv -o m --model tree")
    assert "model of groups" in refused("show m --data survey.csv")


def test_sampling_weights_make_no_edges():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(3, size=(500, 6)), columns=list("abcdef"))
    table.assign(w=(weights := rng.integers(500, 4000, 500))).to_csv("w.csv", index=False)
    line = "fit w.csv -o m --model tree --edge-penalty bic"
    shown = run(f"{line} --weight w").stdout
    assert f"counts as {weights.sum():,} rows" in shown and "--survey-weight" in shown
    shown = run(f"{line} --survey-weight w").stdout
    assert f"counts as {weights.sum() ** 2 / (weights**2).sum():.0f} rows" in shown
    assert not load("m").trees_[0].edges
    assert "either" in refused(f"{line} --weight w --survey-weight w")
