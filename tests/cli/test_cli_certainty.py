"""--data, `impute --copies` and `score --explain`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_support import patients, refused, rows, run

import pgm_mixtrees as mt


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("certainty"), patients()
    table["pulse"] = (table.weight + np.random.default_rng(1).normal(0, 2, len(table))).round()
    table.loc[:39, "cough"] = None
    table.assign(n=2).to_csv(folder / "t.csv", index=False)
    for name, flags in {"tree": "--model tree --numbers smooth", "tan": "--target status"}.items():
        run(f"fit {folder}/t.csv --drop n {flags} -o {folder}/{name}")
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_a_query_gets_the_intervals_of_bootstrap():
    line = "query tan status --given fever=high --data t.csv --resamples 30 --level 0.8"
    resamples = mt.bootstrap(mt.load("tan"), pd.read_csv("t.csv"), n_resamples=30, random_state=0)
    expected = resamples.query("status", {"fever": "high"}, 0.8)
    pd.testing.assert_frame_equal(rows(f"{line} -o -")[list(expected)], expected, check_dtype=False)
    assert f"{expected.low[0]:.4f}  {expected.high[0]:.4f}  " in run(line).stdout
    everything = rows("query tree --data t.csv --resamples 5 -o -")
    assert everything.probability.between(everything.low, everything.high).all()


def test_weights_are_asked_for_again():
    run("fit t.csv --model tree --weight n -o weighted")
    line = "query weighted fever --data t.csv --resamples 3"
    assert "count as 480, but these count as 240" in run(line).stderr
    assert not run(f"{line} --weight n").stderr
    run("fit t.csv --model tree --survey-weight pulse -o weighted")
    assert not run(f"{line} --survey-weight pulse").stderr


def test_a_report_and_pictures_take_the_data():
    Path("blank.csv").write_text(Path("t.csv").read_text() + ",,,,,,\nhigh,yes,1,70,,70,2\n")
    result = run("report tan -o r.html --data blank.csv --resamples 4")
    assert "leave out 1 row with no status" in result.stderr and "Warning" not in result.stderr
    page = Path("r.html").read_text("utf-8")
    assert "4 refits" in page and "On 240 held-out rows" in page and "Called ill" in page
    run("draw tree -o t.svg --data t.csv --resamples 4 --component-name Everyone")
    assert "in under 50%" in (picture := Path("t.svg").read_text("utf-8")) and "Everyone" in picture
    run("draw tree -o t.svg --kind curves --feature weight --feature pulse --data t.csv")
    assert ">rows<" in Path("t.svg").read_text("utf-8")


def test_copies_keep_the_users_cells_and_differ_in_the_gaps():
    line, table = "impute tree t.csv --copies 3 --seed 1", pd.read_csv("t.csv")
    found = rows(line)
    assert list(found) == [*table, "copy"] and found["copy"].tolist() == sorted([1, 2, 3] * 240)
    copies = [copy.drop(columns="copy").reset_index(drop=True) for _, copy in found.groupby("copy")]
    for copy in copies:
        pd.testing.assert_frame_equal(copy.mask(table.isna()), table)
    assert found.cough.notna().all() and not copies[0].equals(copies[1])
    assert rows(line).equals(found)


def test_a_score_names_the_odd_cell():
    table = pd.read_csv("t.csv")
    table.loc[50, "weight"], table.loc[60, "fever"] = 700, "hihg"
    table.to_csv("typos.csv", index=False)
    assert "line 52 has weight = 700, where" in run("score tree typos.csv --explain").stderr
    found, model = rows("score tree typos.csv --explain"), mt.load("tree")
    top = found.nlargest(2, "outlier_score")
    assert top.odd_column.tolist() == ["weight", "fever"] and top.odd_value.tolist() == [
        "700",
        "hihg",
    ]
    np.testing.assert_allclose(found.outlier_score, model.outliers(table).score.sort_index())
    np.testing.assert_allclose(found.surprise_pulse, model.explain(table).pulse)
    assert "surprise_status" in rows("score tan typos.csv --explain")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("query tan status --resamples 5", "need --data"),
        ("query tan status --level 0.9", "--level needs --data"),
        ("query tan --most-probable --data t.csv", "only for probabilities"),
        ("query tan status --data t.csv -o t.csv", "would replace t.csv"),
        ("query tan status --data t.csv --weight fever", "'fever'"),
        ("draw tan -o t.png --kind information --data t.csv", "--data applies only"),
        ("report tree -o r.html --component-name a --component-name b", "--component-name must"),
        ("impute tree t.csv --weight n", "only to --copies"),
        ("impute tree t.csv --copies 99999", "limited to"),
    ],
)
def test_mistakes(line, words):
    assert words in refused(line)
