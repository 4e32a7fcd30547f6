"""`--objective`."""

import pytest
from cli_support import patients, refused, rows, run
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import pgm_mixtrees as library

TABLE = patients().assign(hot=lambda rows: rows.fever, flushed=lambda rows: rows.fever)
X, y = TABLE.drop(columns="status"), TABLE["status"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)


def test_fit_gives_the_librarys_model_whose_joint_fit_answers_about_features():
    said = run("fit t.csv -o m --target status --objective conditional").stdout
    first = X.columns[library.load("m").feature_importances_.argmax()]
    assert "conditional" in said and said.partition("would miss most")[2].split()[1] == first
    expected = library.TANClassifier(objective="conditional").fit(X, y).predict_proba(X)
    assert library.load("m").predict_proba(X) == pytest.approx(expected)
    assert not run("query m status --given fever=high").stderr
    for line in "query m fever", "sample m -n 2":
        assert not run(line).stderr


def test_compare_sets_the_objectives_side_by_side():
    line = "compare t.csv --target status --folds 3 --model aode --objective conditional -o -"
    alone, both = (rows(one).set_index("model") for one in (line, f"{line} --objective joint"))
    model = library.AODEClassifier(objective="conditional")
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = log_loss(y, cross_val_predict(model, X, y, cv=folds, method="predict_proba"))
    assert alone["log_loss"]["aode"] == both["log_loss"]["aode (conditional)"]
    assert alone["log_loss"]["aode"] == pytest.approx(expected)
    assert both["log_loss"]["aode"] != pytest.approx(expected)


@pytest.mark.parametrize(
    "line",
    [
        "fit t.csv -o m --model tree",
        "fit t.csv -o m --target status --model gaussian",
        "compare t.csv --target status --model gaussian",
    ],
)
def test_it_is_refused_where_it_does_not_apply(line):
    assert "does not apply" in refused(f"{line} --objective conditional")


def test_compare_spares_a_large_table_the_mixtures_search():
    TABLE[["fever", "cough", "status"]].sample(5001, replace=True, random_state=0).to_csv(
        "large.csv", index=False
    )
    assert "small one" in " ".join(
        run("compare large.csv --target status --folds 2").stderr.split()
    )
