"""`synthesize` and `audit`, also on the command line, and rules in what people read."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cli_support import refused, run
from planted_rules import amounts, end, never, one_hot

import pgm_mixtrees as pm


def rides(n, seed=0):
    rng = np.random.default_rng(seed)
    X = never(rng, n)[0].rename(columns={"y": "tip"}).assign(fare=amounts(rng, n))
    X["total"], X["miles"] = (X.fare + X.tip).round(2), (X.fare * rng.uniform(0.3, 0.4, n)).round(1)
    X["seats"] = pd.Series(rng.integers(1, 5, n), dtype="Int64").mask(rng.random(n) < 0.2)
    X["cab"] = pd.Categorical(rng.choice(["green", "yellow"], n))
    return pd.concat([X, end(rng, n)[0]], axis=1)


def synthesize(X, *size, **options):
    return pm.synthesize(X, *size, effort=0.02, random_state=0, **options)


def test_the_table_comes_back_as_it_was_but_for_identifiers():
    X = rides(500).assign(zone=[f"z{i % 7}" if i > 15 else f"once {i}" for i in range(500)])
    with pytest.warns(UserWarning, match="identifiers.*'id'"):
        rows = synthesize(X.assign(id=[f"ride {i}" for i in range(500)]))
    pd.testing.assert_series_equal(rows.dtypes, X.dtypes)
    assert len(rows) == 500 and rows.seats.isna().mean() == pytest.approx(0.2, abs=0.07)
    assert set(rows.zone) == {f"z{i}" for i in range(7)}
    np.testing.assert_allclose(rows.total, rows.fare + rows.tip)
    assert pm.audit(X, rows).passed.all()


def test_polars_arrays_and_evidence():
    X = rides(100)[["payment", "tip", "fare"]]
    rows = synthesize(pl.from_pandas(X), 30, evidence={"payment": "cash"})
    assert rows.schema == pl.from_pandas(X).schema and rows["tip"].to_list() == [0] * 30
    assert synthesize(X[["tip", "fare"]].to_numpy(np.float32), 7).dtype == np.float32


def test_a_one_hot_group_comes_out_whole_and_in_its_shares():
    X = one_hot(np.random.default_rng(0), 1000)[0].astype(bool)
    rows = synthesize(X, 5000)
    assert (rows.sum(axis=1) == 1).all() and (rows.dtypes == X.dtypes).all()
    np.testing.assert_allclose(rows.mean(), X.mean(), atol=0.025)


@pytest.mark.parametrize("has_holdout", [False, True])
def test_the_audit_passes_real_rows_and_catches_copies_and_shuffles(has_holdout):
    X, rng = rides(400), np.random.default_rng(0)

    def alarms(rows):
        checks = pm.audit(X, rows, rides(400, 2) if has_holdout else None)
        return set(checks.measure[~checks.passed])

    assert alarms(rides(400, 1)) == set()
    assert alarms(X) == {"copies", "distance to nearest real row"}
    assert alarms(X.assign(miles=X.miles + 0.01)) == {"distance to nearest real row"}
    shuffled = X.apply(
        lambda column: column.sample(frac=1, random_state=rng).reset_index(drop=True)
    )
    assert alarms(shuffled) == {"pair distance", "rows keeping all rules", "detector AUC"}
    assert "column distance" in alarms(rides(400, 1).assign(cab="green"))


def test_the_audit_names_what_it_lacks():
    with pytest.raises(ValueError, match="synthetic lacks the column.*'tip'"):
        pm.audit(rides(50), rides(50).drop(columns="tip"))
    with pytest.raises(ValueError, match="synthetic has 3"):
        pm.audit(rides(50), rides(3))


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = rides(120)[["payment", "tip", "fare", "total"]].replace("cash", "<b>cash")
    X.assign(fare=X.fare.map("${:.2f}".format)).to_csv("rides.csv", index=False)
    said = run("synthesize rides.csv -o new.csv -n 60 --seed 0").stdout
    new = pm.read_table("new.csv")
    assert "No row is a copy" in said and "$" in (tmp_path / "new.csv").read_text()
    assert len(new) == 60 and np.allclose(new.total, new.fare + new.tip)
    assert "would replace" in refused("synthesize rides.csv -o rides.csv")

    fitting = "fit rides.csv -o model --model hidden-tree --hidden-states 2"
    for said in run(fitting).stdout, run("show model").stdout:
        assert "total = tip + fare" in said
    run("report model -o page.html")
    assert "if payment = &#39;&lt;b&gt;cash&#39; then" in (tmp_path / "page.html").read_text(
        "utf-8"
    )
    assert "keep" not in run(f"{fitting} --no-rules").stdout
    assert "total >= fare" in run("fit rides.csv -o model --model tree --rule total>=fare").stdout
    assert "is broken by" in refused("fit rides.csv -o model --model tree --rule total<fare")
    assert "either" in refused("fit rides.csv -o model --rule total>=fare --no-rules")
