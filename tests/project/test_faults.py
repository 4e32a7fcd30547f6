"""Faults of the machine, and of other systems, from which a fit recovers."""

import errno
import io
import os
import stat
import sys

import click
import pytest
from cli_support import patients, run

import pgm_mixtrees as library
from pgm_mixtrees._cli import main
from pgm_mixtrees._cli.commands import compare
from pgm_mixtrees._fitting import progress
from pgm_mixtrees._io import atomic


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(atomic, "_WAITS", (0, 0))


def refuse_to_replace(monkeypatch, times):
    """As Windows does while another program has the file open."""
    replace, refusals = os.replace, iter(range(times))

    def replace_or_refuse(source, target):
        if str(source).endswith(".part") and next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_or_refuse)


def mixture(**options):
    return library.TreeMixture(2, random_state=0, **options).fit(patients())


@pytest.mark.parametrize("times, warnings", [(1, 0), (4, 1)])
def test_a_fit_goes_on_while_its_checkpoint_is_open(monkeypatch, recwarn, times, warnings):
    refuse_to_replace(monkeypatch, times)
    assert mixture(checkpoint="run").score(patients()) == mixture().score(patients())
    assert sum("checkpoint run is in use" in str(w.message) for w in recwarn) == warnings
    assert os.listdir() == ["run"]


def test_a_file_that_stays_open_is_named(monkeypatch):
    refuse_to_replace(monkeypatch, 100)
    with pytest.raises(PermissionError, match="open or protected: 'my.model'$"):
        mixture().save("my.model")
    assert os.listdir() == []


def test_the_scratch_file_is_a_visible_sibling_with_ordinary_rights(tmp_path):
    (ordinary := tmp_path / "ordinary").touch()
    with atomic.replacing("my.model") as scratch:
        assert scratch.parent.samefile(tmp_path) and scratch.name.startswith("my.model.")
    assert stat.S_IMODE(os.stat("my.model").st_mode) == stat.S_IMODE(ordinary.stat().st_mode)


def test_a_star_is_taken_as_typed_on_windows(monkeypatch, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\nx,*\ny,1\nx,2\n")
    monkeypatch.setattr(
        sys, "argv", ["mixtrees", "fit", "t.csv", "-o", "m", "--model", "tree", "--na", "*"]
    )
    windows = type(os)("os")
    vars(windows).update(vars(os), name="nt")
    monkeypatch.setattr(click.core, "os", windows)
    with pytest.raises(SystemExit):
        main()
    assert library.load("m").state_names_["b"] == [1, 2]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_unasked_only_in_a_terminal(monkeypatch, is_terminal):
    monkeypatch.setattr(progress, "_LONG_FIT", 0)
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    stream.isatty = lambda: is_terminal
    mixture()
    assert ("iterations" in stream.getvalue()) == is_terminal


@pytest.mark.parametrize(
    "line", ["fit t.csv -o m --components 2", "compare t.csv --target status --model tan"]
)
def test_progress_in_a_log_can_be_asked_for(monkeypatch, line):
    monkeypatch.setattr(progress, "_LONG_FIT", 0)
    monkeypatch.setattr(compare, "_BAR_DELAY", 0)
    patients().to_csv("t.csv", index=False)
    assert "/s]" not in run(line).stderr and "/s]" in run(f"{line} --progress").stderr
