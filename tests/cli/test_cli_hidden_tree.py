"""`--model hidden-tree`, and the commands that follow it."""

import numpy as np
from cli_support import patients, refused, rows, run

import pgm_mixtrees as pm


def test_a_hidden_tree_is_fitted_shown_and_asked_in_its_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients().to_csv("p.csv", index=False)
    said = run("fit p.csv -o m --model hidden-tree --hidden-states 4 --runs 2 --max-iter 5").stdout
    assert "an ensemble of 2 hidden trees of 4 states over 5 columns" in said
    model = pm.load("m")
    assert len(model.state_names_["weight"]) > 20

    expected = model.query(["status"], {"fever": "high"}).values
    answer = run("query m status --given fever=high").stdout
    assert all(f"{p:.3f}"[:4] in answer for p in expected)
    shown = run("show m").stdout + run("show m --table cough").stdout + run("query m").stdout
    assert "P(cough | fever)" in shown and "hidden_" not in shown
    assert list(rows("sample m -n 5")) == list(patients())
    scores = rows("score m p.csv -o -")["log_probability"]
    np.testing.assert_allclose(scores, model.score_samples(patients()), rtol=1e-5)


def test_flags_of_other_models_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients().to_csv("p.csv", index=False)
    assert "--components does not" in refused("fit p.csv -o m --model hidden-tree --components 2")
    assert "--hidden-states does not" in refused("fit p.csv -o m --model tree --hidden-states 2")
    assert "Lower --hidden-states" in refused(
        "fit p.csv -o m --model hidden-tree --hidden-states 4000"
    )
