import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from cli_support import patients, refused, rows, run
from click.testing import CliRunner
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import XMLBIFReader
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import pgm_mixtrees as library
from pgm_mixtrees._cli import main
from pgm_mixtrees._cli.terminal import with_flags
from pgm_mixtrees._io.networks import building
from pgm_mixtrees._wording import InputError, Option

TABLE = patients()


@pytest.fixture(scope="module")
def first_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        TABLE.to_csv("t.csv", index=False)
        run("fit t.csv -o tree --model tree")
        run("fit t.csv -o tan --target status")
    return folder


@pytest.fixture(autouse=True)
def folder(first_files, tmp_path, monkeypatch):
    shutil.copytree(first_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_fit_is_the_library_on_the_same_table():
    expected = library.ChowLiuTree().fit(TABLE).score_samples(TABLE)
    np.testing.assert_allclose(library.load("tree").score_samples(TABLE), expected)
    assert isinstance(library.load("tan"), library.TANClassifier)


def test_fit_says_how_it_read_each_column():
    table = TABLE.assign(id=[f"p{i}" for i in range(240)], junk=1, w=2, nothing=None)
    table.loc[:6, "cough"] = None
    table.to_csv("more.csv", index=False)
    said = run("fit more.csv -o m --drop junk --weight w --model tree --numbers smooth").stdout
    for line in [
        "Read 240 rows and 9 columns",
        r"cough +2 labels +7 +no, yes",
        r"weight +numbers, smooth +0 +[\d.]+ to [\d.]+ +answers cut at",
        r"id +left out: an identifier",
        r"junk +left out: --drop",
        r"w +row weights",
        r"nothing +empty +240",
    ]:
        assert re.search(f"(?m)^{line}", said), line


def test_plain_fit_is_the_librarys_default_and_says_what_it_found():
    said, model = run("fit t.csv -o m").stdout, library.load("m")
    assert model.get_params() == library.TreeMixtureCV(random_state=0).get_params()
    assert re.search(r"Strongest links +nats\n(.*\n)*  (fever +cough|cough +fever) +0\.\d+", said)
    results = pd.DataFrame(model.cv_results_)
    one_tree = results.query("n_components == 1")["validation_score"].max()
    assert re.search(f"one tree.* {one_tree:.3f}", said)
    assert f"{results['validation_score'][model.best_index_]:.3f}" in said
    run("fit t.csv -o m --components auto")
    assert library.load("m").ensemble is False


def test_the_seed_decides_the_file():
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        run(f"fit t.csv -o {name} --components 2 --seed {seed}")
    a, b, c = (library.load(name).score_samples(TABLE).tolist() for name in "abc")
    assert a == b != c


def test_weights_are_repeated_rows():
    counted = TABLE.drop(columns="weight").value_counts().reset_index()
    counted.to_csv("counted.csv", index=False)
    run("fit counted.csv -o a --model tree --weight count")
    run("fit t.csv -o b --model tree --drop weight")
    np.testing.assert_allclose(*(library.load(name).score_samples(TABLE) for name in "ab"))


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("--model tree --root cough --edge-penalty bic --bins 3", "ChowLiuTree"),
        ("--components 2", "TreeMixture"),
        ("--model shared-mixture --components 2", "TreeMixture"),
        ("--components auto", "TreeMixtureCV"),
        ("--target status --model naive-bayes", "NaiveBayesClassifier"),
        ("--target status --model tan", "TANClassifier"),
        ("--target status --model spode", "SPODEClassifier"),
        ("--target status --model aode", "AODEClassifier"),
        ("--target status --model multinet", "MultinetClassifier"),
        ("--target status --model mixture --components 2", "TreeMixtureClassifier"),
    ],
)
def test_every_model_serves_every_command(flags, kind):
    run(f"fit t.csv -o m {flags}")
    model = library.load("m")
    assert type(model).__name__ == kind
    assert all(name in run("show m").stdout for name in TABLE)
    assert "P(cough" in run("show m --table cough --component 0").stdout
    answer = rows("query m status --given cough=yes -o -")
    np.testing.assert_allclose(
        answer["probability"], model.query("status", {"cough": "yes"}).values
    )
    assert (
        rows("predict m t.csv --target status")["predicted_status"] == TABLE["status"]
    ).mean() > 0.8
    assert np.isfinite(rows("score m t.csv")["log_probability"]).all()
    pd.testing.assert_frame_equal(rows("impute m t.csv"), TABLE)
    assert set(rows("sample m")) == set(TABLE)


def test_a_gaussian_classifier():
    assert "--drop" in refused("fit t.csv -o m --target status --model gaussian")
    numbers_only = "--drop fever --drop cough"
    run(f"fit t.csv -o m --target status --model gaussian --covariance tree {numbers_only}")
    model, X = library.load("m"), TABLE[["visits", "weight"]]
    found = rows("predict m t.csv")[["probability_ill", "probability_well"]]
    np.testing.assert_allclose(found, model.predict_proba(X))
    expected = model.predict_proba(pd.DataFrame({"visits": [np.nan], "weight": [75]}))[0]
    np.testing.assert_allclose(
        rows("query m status --given weight=75 -o -")["probability"], expected
    )
    assert f"{X['weight'][TABLE['status'] == 'ill'].mean():.5g}" in run("show m").stdout
    for line in "sample m", "impute m t.csv", "query m weight", "export m -o m.bif":
        assert "Gaussian" in refused(line)


def test_models_saved_from_python():
    array = np.array([[0, 0], [1, 1], [1, 1]])
    library.ChowLiuTree(equivalent_sample_size=0).fit(array).save("numbered")
    assert rows("query numbered 1 --given 0=1 -o -")["probability"].tolist() == [0, 1]
    Path("n.csv").write_text("1,0\n1,\n")
    assert run("impute numbered n.csv").stdout == "1,0\n1,1\n"
    library.TANStructure("status").fit(TABLE).save("edges")
    assert "status is a parent of every feature" in run("show edges").stdout
    assert "structure" in refused("query edges fever")


def test_show_prints_the_edges_and_tables():
    run("fit t.csv -o m --model tree --root status")
    tree = library.load("m").to_pgmpy()
    assert re.search(rf"\| \+-cough +{tree['fever']['cough']['weight']:.3f}", run("show m").stdout)
    no, yes = tree.get_cpds("cough").values[:, 0]
    assert re.search(f"high +{no:.4f} +{yes:.4f}", run("show m --table cough").stdout)


def test_query_agrees_with_pgmpy():
    engine = VariableElimination(library.load("tan").to_pgmpy())
    factor = engine.query(["status", "cough"], {"visits": 2}, show_progress=False)
    for _, row in rows("query tan status cough --given visits=2.0 -o -").iterrows():
        expected = factor.get_value(status=row["status"], cough=row["cough"])
        assert row["probability"] == pytest.approx(expected)
    assert f"{factor.get_value(status='ill', cough='no'):.4f}" in (
        run("query tan status cough --given visits=2").stdout
    )


def test_kinds_of_evidence_and_question():
    model = library.load("tree")
    bin_of_70 = model.state_names_["weight"][np.searchsorted(model.bin_edges_["weight"], 70) - 1]
    expected = model.query("status", {"weight": 70, "visits": {0, 1}}).values
    for weight in 70, bin_of_70:
        found = rows(
            f"query tree status --given 'weight={weight}' --given visits=0 --given visits=1 -o -"
        )
        np.testing.assert_allclose(found["probability"], expected)
    assert set(rows("query tree --given cough=no -o -")["variable"]) == set(TABLE) - {"cough"}
    best = rows("query tree fever status --given cough=yes --most-probable -o -")
    assert dict(best.values) == model.map_query(["fever", "status"], {"cough": "yes"})


def test_names_and_labels_with_an_equals_sign():
    Path("e.csv").write_text("a,a=b,probability\n>=5,c,x\n<5,d,y\n")
    run("fit e.csv -o m --model tree")
    for given in "a=>=5", "a=b=c":
        assert rows(f"query m probability --given {given} -o -")["probability_2"][0] > 0.6


def test_predict_keeps_rows_and_columns():
    shuffled = TABLE.iloc[::-1, ::-1].assign(note="n", predicted_status="mine")
    shuffled.to_csv("new.csv", index=False)
    found, model = rows("predict tan new.csv --explain"), library.load("tan")
    pd.testing.assert_frame_equal(found.iloc[:, :7], shuffled.reset_index(drop=True))
    assert found["predicted_status_2"].tolist() == model.predict(shuffled).tolist()
    np.testing.assert_allclose(found["probability_ill"], model.predict_proba(shuffled)[:, 0])
    np.testing.assert_allclose(found["effect_fever"], model.explain(shuffled)["fever"])
    right = model.score(TABLE, TABLE["status"])
    assert f"{right:.1%}" in run("predict tan t.csv").stderr


def test_a_density_predicts_components_or_any_column():
    run("fit t.csv -o m --components 2")
    model = library.load("m")
    assert rows("predict m t.csv")["component"].tolist() == model.predict(TABLE).tolist()
    TABLE.drop(columns="cough").to_csv("new.csv", index=False)
    expected = model.query("cough", TABLE.drop(columns="cough").iloc[0].to_dict()).values[1]
    assert rows("predict m new.csv --target cough")["probability_yes"][0] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["tree", "tan"])
def test_score_marks_unseen_labels(name):
    Path("new.csv").write_text(
        "fever,cough,visits,weight,status\nhigh,no,1,70,ill\nhigh,odd,9,70,ill\nhigh,,?,70,ill\n"
        "high,no,1,70,odd\nhigh,no,1,70,well\n"
    )
    found = rows(f"score {name} new.csv", keep_default_na=False)
    assert found["unseen_labels"].tolist() == ["", "cough=odd; visits=9", "", "status=odd", ""]
    assert found["missing_cells"].tolist() == [0, 0, 2, 0, 0]
    p = np.exp(found["log_probability"])
    assert p[1] < p[0] < p[2] and p[3] == pytest.approx(min(p[0], p[4]) / 2)


def test_impute_is_the_librarys():
    gaps = TABLE.astype({"visits": "Int64"}).mask(
        np.random.default_rng(0).random(TABLE.shape) < 0.2
    )
    gaps.to_csv("gaps.csv", index=False)
    expected = library.load("tree").impute(gaps)
    pd.testing.assert_frame_equal(rows("impute tree gaps.csv"), expected, check_dtype=False)
    a, b, c = (run(f"impute tree gaps.csv --random --seed {seed}").stdout for seed in (1, 1, 2))
    assert a == b != c


def test_samples_follow_the_evidence():
    found = rows("sample tan -n 4000 --given cough=yes --seed 0")
    assert found["cough"].tolist() == ["yes"] * 4000
    expected = library.load("tan").query("status", {"cough": "yes"}).values[0]
    assert (found["status"] == "ill").mean() == pytest.approx(expected, abs=0.03)


def test_compare_agrees_with_scikit_learn():
    found = rows("compare t.csv --target status --folds 3 -o -").set_index("model")
    assert len(found) == 7 and found["log_loss"].is_monotonic_increasing
    X, y = TABLE.drop(columns="status"), TABLE["status"]
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    shares = cross_val_predict(library.TANClassifier(), X, y, cv=folds, method="predict_proba")
    assert found["log_loss"]["tan"] == pytest.approx(log_loss(y, shares))
    assert found["error"]["tan"] == pytest.approx(((shares[:, 0] > 0.5) != (y == "ill")).mean())


def test_compare_takes_a_class_with_one_row():
    pd.concat([TABLE, TABLE[:1].assign(status="away")]).to_csv("rare.csv", index=False)
    assert re.search(r"tan +\d+\.\d\d%", run("compare rare.csv --target status --model tan").stdout)


def test_pictures_report_and_export():
    run("draw tan -o t.svg")
    run("report tan -o t.html --title Clinic")
    assert "cough" in Path("t.svg").read_text() and "Clinic" in Path("t.html").read_text("utf-8")
    run("export tan -o t.xmlbif")
    assert set(XMLBIFReader("t.xmlbif").get_model().edges) == set(
        library.load("tan").to_pgmpy().edges
    )
    run("fit t.csv -o m --components 2")
    assert "--component" in refused("export m -o m.bif")


MISTAKES = {
    "fitt": "fit",
    "fit t.csv": "--output",
    "fit none.csv -o m": "no such file",
    "fit t.csv -o m --target Status": "Did you mean 'status'",
    "fit t.csv -o m --target ''": "--target",
    "fit t.csv -o m --target weight --model tan": "--target column is continuous",
    "fit t.csv -o m --target status --drop status": "only one of",
    "fit t.csv -o m --weight fever": "--weight 'fever'.*line 2",
    "fit t.csv -o m --model tan": "--target",
    "fit t.csv -o m --model tree --target status": "takes no --target",
    "fit t.csv -o m --model tree --components 2": "--components does not apply",
    "fit t.csv -o m --target status --checkpoint c": "--checkpoint does not apply",
    "fit t.csv -o m --target status --max-iter 3": "--max-iter does not apply",
    "fit t.csv -o m --target status --components 2": "apply to --model tan.*another --model",
    "fit t.csv -o m --checkpoint c": "--components",
    "fit t.csv -o m --runs 2": "--runs needs .*--components",
    "fit t.csv -o m --model tree --runs 2": "--runs does not apply",
    "fit t.csv -o m --model shared-mixture --components 2 --runs 2": "--runs .*one of them",
    "fit t.csv -o m --drop fever,cough": "no commas",
    "query tree fever cough=yes": "Put --given before",
    "draw tan -o t.png --kind search": "This model keeps no record of a search. --kind search",
    "fit t.csv -o m --components 0": "--components",
    "fit t.csv -o m --edge-penalty nan": "--edge-penalty",
    "fit t.csv -o m --root nose": "--root 'nose'",
    "fit t.csv -o m --encoding rot13": "--encoding",
    "fit t.csv -o other.csv": "will hold a model",
    "fit t.csv -o none/m": "folder does not exist",
    "fit t.csv -o .": "not a plain file",
    "fit tree -o m": "tree is a model",
    "predict t.csv tree": "t.csv is a table",
    "predict tree tan": "tan is a model",
    "predict tree t.csv -o out.doc": r"\.xlsx",
    "predict tree t.csv --explain": "classifier",
    "impute tree t.csv --seed 1": "--random",
    "show none": "no model",
    "show .": "directory",
    "show tree --component 1": "--component 1",
    "query tree nose": "'nose' is not a column",
    "query tree fever --given cough": "NAME=VALUE",
    "query tree fever --given cough=maybe": "'no', 'yes'",
    "query tree fever --given cough=": "'no', 'yes'",
    "query tree fever --given weight=heavy": "takes a number",
    "query tree fever --given fever=high": "both",
    "sample tree -n 1000000000000": "--rows is limited",
    "compare t.csv": "--target",
    "compare t.csv --target status --folds 999": "--folds",
    "draw tree -o t.gif": r"\.png",
    "draw tree -o t.png --image-shape 8x8": "--image-shape must",
    "draw tree -o t.png --kind boundaries": "--model gaussian",
    "draw tree -o t.png --kind history --shared-layout": "--shared-layout applies only to --kind",
    "report tree -o t.csv": r"\.html",
}


def test_a_mistake_gets_one_line_and_writes_nothing():
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line, message in MISTAKES.items():
        assert re.search(message, refused(line)), line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_library_messages_name_flags():
    TABLE.assign(id=[f"p{i}" for i in range(240)], zip=range(240)).to_csv("z.csv", index=False)
    said = run("fit z.csv -o m --components 3 --max-iter 1 --numbers binned").stderr
    assert said.count("with --categorical.") == 1 and "Raise --max-iter." in said
    assert "--categorical 'id'" in refused("query m id")
    assert (
        "--categorical"
        not in run("fit z.csv -o m --model tree --categorical id --categorical zip").stderr
    )
    error = InputError("Column 'n_bins' of a/n_bins.csv: ", Option("n_bins"), " is 1.")
    assert str(error) == "Column 'n_bins' of a/n_bins.csv: n_bins is 1."
    sent = pickle.loads(pickle.dumps(error))  # as from a Dask worker
    assert with_flags(sent) == "Column 'n_bins' of a/n_bins.csv: --bins is 1."


def test_a_file_error_names_a_keyword_in_python_and_a_flag_in_the_command():
    Path("two.csv").write_text("a;b\n1.234;x\n2.345;y\n")
    assert "--decimal ',' or --decimal '.'" in refused("fit two.csv -o m")
    with pytest.raises(ValueError, match="decimal=',' or decimal='.'.* text='a'"):
        library.read_table("two.csv")


@pytest.mark.parametrize(
    "form, said",
    [
        ("{} kg", "amounts"),
        ("{} Okt 2024", "dates"),
        ("10:{:02}", None),
        ("{}%", None),
        ("1.200.0{:02}", None),
        ("C{}", None),
        ("{}", None),
    ],
)
def test_what_is_not_converted_does_not_become_labels_in_silence(form, said):
    TABLE.assign(x=[form.format(1 + i % 28) for i in range(240)]).to_csv("x.csv", sep="|")
    line = "fit x.csv -o m --model tree --drop 'Unnamed: 0'"
    assert re.findall("'x' holds (amounts|dates)", run(line).stderr) == [said] * bool(said)
    assert "holds" not in run(f"{line} --text x").stderr


def test_a_row_number_is_pointed_out():
    TABLE.sort_values("status").assign(id=range(1001, 1241)).to_csv("n.csv")
    for line in "fit n.csv -o m --model tree", "compare n.csv --target status --model tan":
        assert re.findall("'(.*)' looks like a row number", run(line).stderr) == [
            "Unnamed: 0",
            "id",
        ]
        assert not run(f"{line} --drop id --drop 'Unnamed: 0'").stderr


def test_many_whole_numbers_as_the_target_are_measured_unless_they_are_called_classes():
    TABLE[["fever"]].assign(age=np.arange(240) % 21 + 20).to_csv("a.csv", index=False)
    assert "--categorical" in run("fit a.csv -o m --target age").stderr
    assert isinstance(library.load("m"), library.TreeMixtureRegressor)
    assert "a class of its own" in run("fit a.csv -o m --target age --model tan").stderr
    assert not run("fit a.csv -o m --target age --categorical age").stderr
    assert len(library.load("m").classes_) == 21
    run("fit a.csv -o m --target age --na 40 --skip-unlabelled")
    assert len(library.load("m").classes_) == 20


def test_cells_parted_by_spaces_are_pointed_out():
    TABLE[["fever", "cough"]].to_csv("s.txt", sep=" ", index=False)
    assert "--sep ' '" in run("fit s.txt -o m --model tree").stderr
    assert "over 2 columns" in run("fit s.txt -o m --model tree --sep ' '").stdout


def test_a_pool_is_shown_without_building_all_its_networks(monkeypatch):
    said = run("fit t.csv -o m --target status --model mixture --components 2 --runs 3").stdout
    assert "6 trees from 3 runs" in said
    expected = library.load("m").networks_[4].get_cpds("cough").values
    built, build = [], building._network
    monkeypatch.setattr(building, "_network", lambda *parts: built.append(1) or build(*parts))
    shown = re.findall(
        r"\d\.\d{4}", run("show m --component 4 --table cough").stdout.split("P(")[1]
    )
    np.testing.assert_allclose(np.array(shown, float), expected.T.ravel(), atol=5e-5)
    assert len(built) <= 2  # the first, to check the name, and the one shown
    shown = run("show m").stdout
    assert "summary" in shown and "Component" not in shown and "0 to 5 with --component" in shown


def test_too_many_classes():
    pd.DataFrame({"a": "x", "price": range(5000)}).to_csv("p.csv", index=False)
    assert "'price' is past the limit" in refused("fit p.csv -o m --target price --model tan")
    run("fit p.csv -o m --target price")
    assert isinstance(library.load("m"), library.TreeMixtureRegressor)


def test_rows_without_a_class():
    TABLE.assign(status=TABLE["status"].mask(TABLE.index == 5)).to_csv("u.csv", index=False)
    assert re.search("line 7.*--skip-unlabelled", refused("fit u.csv -o m --target status"))
    assert "Left out 1 row" in run("fit u.csv -o m --target status --skip-unlabelled").stdout


def test_an_output_never_replaces_an_input():
    before = Path("t.csv").read_bytes()
    os.symlink("t.csv", "soft.csv")
    os.link("t.csv", "hard.csv")
    os.symlink("tree", "tree.png")
    for line in [
        *(f"impute tree t.csv -o {name}" for name in ("./t.csv", "soft.csv", "hard.csv")),
        "fit soft.csv -o t.csv",
        "fit t.csv -o m --components 2 --checkpoint m",
        "draw tree -o tree.png",
    ]:
        assert "would replace" in refused(line)
    assert Path("t.csv").read_bytes() == before


def test_an_unwritable_output_fails_before_the_fit(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # the tests may run as root
    assert "permission" in refused("fit t.csv -o m")


def test_an_interrupted_write_leaves_the_old_file(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    Path("out.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    assert CliRunner().invoke(main, "predict tan t.csv -o out.csv").exit_code == 130
    assert sorted(os.listdir()) == ["out.csv", "t.csv", "tan", "tree"]
    assert Path("out.csv").read_text() == "old"


def start(line, **options):
    command = [sys.executable, "-m", "pgm_mixtrees", *line.split()]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.skipif(os.name != "posix", reason="it needs signals and named pipes")
def test_ctrl_c():
    os.mkfifo("slow.csv")
    # A test runner may have been started with Ctrl-C ignored, which a child inherits.
    heeded = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start("fit slow.csv -o m", **heeded) as process, open("slow.csv", "w"):
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "Interrupted."
    assert process.returncode == 130 and not Path("m").exists()


def test_a_closed_pipe_is_quiet():
    with start("sample tree -n 50000", stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == ",".join(TABLE) + "\n"
        process.stdout.close()
        assert process.stderr.read() == ""


def test_demo():
    said = run("demo").stdout
    independent, tree, mixture = map(float, re.findall(r"(?m) (\d+\.\d\d)$", said))
    assert 64 > independent > tree > mixture > 0
    prior, *given = map(float, re.findall(r"(?m)^  P\(.* (\d\.\d+)$", said))
    assert min(given) < prior < max(given)
    assert matplotlib.image.imread("mixtrees-demo.png").std() > 0
