"""Model files, reports and samples hold no value that points to one row."""

import io
import re
import zipfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from cli_support import refused, run
from doors import CommandLine, door  # noqa: F401
from hypothesis import given, settings
from oracles import make, seeds

import pgm_mixtrees as pm

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
both_modes = pytest.mark.parametrize("numbers", ["binned", "smooth"])

SAVED = [
    name
    for name in pm.__all__
    if hasattr(getattr(pm, name), "save") and name != "DigitFeatures"  # which takes no table
]
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


def held_in(*paths):
    """All the text of some model files and pages, and all their numbers."""
    texts, numbers = [], []
    for path in map(Path, paths):
        if not zipfile.is_zipfile(path):
            texts.append(path.read_text("utf-8"))
            continue
        with zipfile.ZipFile(path) as archive:
            texts.append(archive.read("model.json").decode())
            arrays = [archive.read(name) for name in archive.namelist() if name.endswith(".npy")]
        loaded = (np.load(io.BytesIO(array)) for array in arrays)
        numbers += [array.ravel() for array in loaded if array.dtype.kind in "iuf"]
    text = "\n".join(texts)
    written = _NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text) + text)
    return text, np.concatenate([np.array(written, float), *numbers])


def assert_none_held(secrets, *paths):
    text, numbers = held_in(*paths)
    if isinstance(secrets[0], pd.Timestamp):
        assert not np.isin([secret.value / 1000 for secret in secrets], numbers).any()
        secrets = [secret.isoformat(mark) for secret in secrets for mark in "T "]
    if isinstance(secrets[0], str):
        assert not [secret for secret in secrets if secret in text]
    else:
        assert not np.isin(secrets, numbers).any()


def planted(rng, kinds):
    """A random table, and the values that it holds once: among others, or among gaps."""
    n_rows, columns, secrets = int(rng.integers(30, 150)), {}, {}
    draw = {
        "text": lambda n: [f"secret-{x}" for x in rng.integers(10**9, size=n)],
        "whole": lambda n: rng.integers(10**9, 10**10, n).tolist(),
        "cents": lambda n: rng.lognormal(14, 1, n).round(2).tolist(),
        "moments": lambda n: pd.to_datetime(rng.integers(10**9, size=n), unit="s").tolist(),
    }
    for kind in kinds:
        secrets[kind] = draw[kind](int(rng.integers(10, n_rows + 1)))
        others = [[None], draw[kind](1), draw[kind](4)][rng.integers(3)]
        cells = [*secrets[kind], *(others * n_rows)][:n_rows]
        columns[kind] = pd.Series(cells).sample(frac=1, random_state=rng).to_numpy()
    return pd.DataFrame(columns).assign(plain=rng.integers(3, size=n_rows)), secrets


@pytest.mark.parametrize("name", SAVED)
@settings(max_examples=2)
@given(seed=seeds)
def test_no_estimator_passes_on_a_planted_value(name, seed, tmp_path):
    rng = np.random.default_rng([seed, SAVED.index(name)])
    takes_labels = name != "GaussianClassifier"
    X, secrets = planted(rng, ["whole", "cents", *["text", "moments"] * takes_labels])
    model, y = make(name), np.arange(len(X)) % 2
    quick = {"estimator": make("TreeMixtureCV", numbers="smooth"), "max_iter": 10}
    quick |= {"numbers": rng.choice(["binned", "smooth"]).item()}
    model.set_params(**{key: quick[key] for key in quick.keys() & model.get_params().keys()})
    if name == "TreeMixtureRegressor":
        y = secrets["target"] = rng.lognormal(14, 1, len(X)).round(2).tolist()
    model.fit(X, y).save(tmp_path / "model")
    pm.report(model, tmp_path / "page.html")
    sampler = getattr(model, "estimator_", model)
    drawn = sampler.sample(300, random_state=0) if hasattr(sampler, "sample") else {}
    for column, values in secrets.items():
        assert_none_held(values, tmp_path / "model", tmp_path / "page.html")
        assert column not in drawn or drawn[column].isin(values).sum() <= 1


def people(rng):
    """Columns that are private."""
    comments = [f"my own words {i}x" for i in range(25)]
    return {
        "phones": rng.integers(2 * 10**9, 10**10, 100),
        "salaries": rng.lognormal(11, 0.4, 45).round(),
        "few salaries": rng.lognormal(11, 0.4, 12).round(),
        "comments": comments + [None] * 1975,
        "comments among none": comments + ["none"] * 1975,
        "names": [f"Name {i}x" for i in range(25)],
        "addresses": [f"user{i % 208}@example.org" for i in range(300)],
    }


@both_modes
@pytest.mark.parametrize("case", people(np.random.default_rng(0)))
def test_private_columns_are_not_passed_on(door, case, numbers):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"private": people(rng)[case]})
    X["town"] = rng.choice(["Leeds", "York"], len(X))
    secrets = [value for value in X["private"].dropna().unique().tolist() if value != "none"]
    door.fit(X, numbers=numbers)
    if isinstance(door, CommandLine):
        run("report model -o page.html")
    else:
        door.model.save("model")
        pm.report(door.model, "page.html", X=X if case == "phones" else None)
    assert_none_held(secrets, "model", "page.html")
    drawn = door.sample(2000)
    assert "private" not in drawn or drawn["private"].isin(secrets).mean() < 0.01


@both_modes
@pytest.mark.parametrize("digits", [0, 2])
def test_the_extremes_of_a_long_tail_are_not_drawn(door, numbers, digits):
    x = np.random.default_rng(0).lognormal(8, 1.5, 600).round(digits)
    drawn = door.fit(pd.DataFrame({"x": x, "n": "x"}), numbers=numbers).sample(20_000)["x"]
    assert x.min() < drawn.min() and drawn.max() < x.max()
    assert drawn.mean() == pytest.approx(x.mean(), rel=0.15)


def jobs(n_single):
    titles = ["nurse"] * 6 + ["clerk"] * 2 + [f"title {i}" for i in range(n_single)]
    return pd.DataFrame({"job": titles, "night": [True] * 6 + [False] * (2 + n_single)})


def test_ten_labels_that_occur_once_become_one_state():
    def states(X, sample_weight=None, **options):
        return pm.ChowLiuTree(**options).fit(X, sample_weight=sample_weight).state_names_["job"]

    assert states(jobs(10)) == states(dd.from_pandas(jobs(10), 4)) == ["clerk", "nurse", "(other)"]
    assert states(jobs(10), [0.3] * 18) == ["clerk", "nurse", "(other)"]
    assert states(jobs(11), [1] * 18 + [2]) == ["clerk", "nurse", "title 10", "(other)"]
    assert len(states(jobs(9))) == 11
    assert (
        len(states(jobs(10), categorical=["job"])) == len(states(jobs(10).astype("category"))) == 12
    )


@pytest.mark.filterwarnings("error")
def test_what_the_state_of_other_labels_does(door):
    model = door.fit(jobs(20)).model
    new = pd.DataFrame({"job": ["pilot", "title 3"], "night": False})
    both = model.query(["job", "night"]).values[-1, 0]
    np.testing.assert_allclose(door.scores(new), np.log(both / 20))
    assert door.impute(new.assign(night=None))["night"].tolist() == [False, False]
    assert door.impute(new.assign(job=None))["job"].tolist() == ["clerk", "clerk"]
    drawn = model.impute(jobs(20).assign(job=None), random_state=0)["job"]
    assert set(drawn) == {"clerk", "nurse"} and "(other)" in set(door.sample(50)["job"])
    assert door.chance("night", False, {"job": "(other)"}, "job=(other)") > 0.9
    with pytest.raises(ValueError, match=r"'title 3' is not a state.*\(other\).*categorical"):
        model.query(["night"], {"job": "title 3"})
    if isinstance(door, CommandLine):
        assert "2 labels, and 20 in (other)" in door.said
        assert "--categorical" in refused("query model night --given job=pilot")


def test_thousands_of_job_titles_need_no_flag(data_folder, tmp_path):
    source = data_folder / "business" / "loans.csv.gz"
    said = run(f"fit {source} -o {tmp_path / 'model'} --model naive-bayes --target grade").stdout
    titles = pd.read_csv(source)["emp_title"].str.strip().value_counts()
    assert len(titles) > 4096 and "in (other)" in said
    kept = pm.load(tmp_path / "model").state_names_["emp_title"][:-1]
    assert len(kept) > 700 and (titles.reindex(kept).dropna() > 1).all()
