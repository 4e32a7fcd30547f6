"""What stands behind an answer: events, bins, rows, plain counts and the check of a fit."""

import re

import numpy as np
import pandas as pd
import pytest
from cli_support import patients, refused, rows, run

import pgm_mixtrees as mt

TABLE = patients().assign(n=lambda table: 1 + table.index % 3)
TABLE.loc[:19, "cough"] = None


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidence")
    TABLE.to_csv(folder / "t.csv", index=False)
    run(f"fit {folder}/t.csv -o {folder}/tree --model tree --drop n")
    run(f"fit {folder}/t.csv -o {folder}/pool --components 2 --runs 2 --weight n")
    return folder


@pytest.fixture(autouse=True)
def folder(fitted, monkeypatch):
    monkeypatch.chdir(fitted)


def test_an_event_gets_its_probability_its_interval_and_its_count():
    line = "query tree --event 'weight>75' --event cough=yes --given fever=high"
    (found,) = rows(f"{line} --data t.csv --resamples 9 -o -").itertuples()
    event = {"weight": pd.Interval(75, np.inf), "cough": "yes"}
    expected = mt.load("tree").probability(event, {"fever": "high"})
    assert found.probability == pytest.approx(expected) and found.low < expected < found.high
    like = TABLE.dropna().query("fever == 'high'")
    assert (found.count, found.rows) == (
        len(like.query("weight > 75 and cough == 'yes'")),
        len(like),
    )
    assert re.search(f"weight>75, cough=yes +{expected:.4f}", run(line).stdout)


def test_counts_stand_beside_the_answers_and_follow_the_weights():
    line = "query pool status cough --given visits=0 --given visits=3 --data t.csv --weight n"
    result, like = run(line), TABLE.query("visits in (0, 3)").dropna()
    found, counts = rows(f"{line} -o -"), like.groupby(["status", "cough"])["n"].sum()
    assert found["count"].tolist() == counts.tolist() and "low" not in found
    np.testing.assert_allclose(found["observed"], counts / counts.sum())
    assert f"{counts.iloc[0]} of {counts.sum()}" in result.stdout and "--resamples" in result.stderr
    everything = rows("query tree --given fever=high --data t.csv --resamples 2 -o -")
    edges, high = mt.load("tree").bin_edges_["weight"], TABLE.query("fever == 'high'")
    expected = pd.cut(high["weight"], edges).value_counts(sort=False).tolist()
    assert everything.query("variable == 'weight'")["count"].tolist() == expected


def test_an_answer_says_its_bins_and_about_how_many_rows_stand_behind_it():
    model = mt.load("tree")
    said = run("query tree status --given weight=70").stdout
    state = model.state_names_["weight"][np.searchsorted(model.bin_edges_["weight"], 70) - 1]
    assert f"weight=70 is read as any value in {state}." in said
    assert f"About {240 * model.probability({'weight': 70}):.0f} of the 240 fitted rows" in said
    assert "All of the 240 fitted rows" in run("query tree status -o -").stderr
    assert "Few rows" in run("query tree cough --given visits=3 --given fever=normal").stdout
    assert "No rows" in run("query tree cough --given visits=3 --given status=well").stdout
    outside = run("query tree status --given weight=700")
    assert "No rows" in outside.stdout and "outside the column's range" in outside.stderr
    assert run("query tree status --given weight=60 --given weight=80").stdout.count("read as") == 2
    assert state in run("sample tree --given weight=70").stderr


def test_fit_shows_the_worst_misfit_or_says_that_it_found_none():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 2)), columns=["a", "b"])
    table.assign(c=table.a ^ table.b).to_csv("xor.csv", index=False)
    said = run("fit xor.csv -o m --model tree").stdout
    (worst,) = mt.load("m").check_fit(pd.read_csv("xor.csv")).itertuples()
    assert f"{worst.question}  {worst.model:.1%}  {worst.observed:.1%}  of {worst.rows:.0f}" in said
    assert "none was found to be answered further" in run("fit xor.csv -o m --target c").stdout
    assert "rules" not in said
    table.assign(c=table.a + table.b).to_csv("sum.csv", index=False)
    said = run("fit sum.csv -o m --model tree --rule 'c = a + b'").stdout
    assert "the model's rules explain" in said and "follow the rules only roughly" in said


@pytest.mark.parametrize(
    "flags, words",
    [
        ("--event nose=long", "--event 'nose' is not a column"),
        ("--event weight=heavy", "--event 'weight' takes a number"),
        ("--event 'weight>900'", "holds none of the values"),
        ("status --event cough=yes", "either variables or an --event"),
        ("--describe --event cough=yes", "one of"),
    ],
)
def test_a_wrong_event_is_explained(flags, words):
    assert words in refused(f"query tree {flags}")
