"""The cache of compiled code, seen from fresh processes that import a small package of kernels."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pgm_mixtrees._kernels import compiling

HELPER = """
from .compiling import helper

@helper
def factor():
    return {}
"""
KERNELS = """
from .compiling import kernel
from .helpers import factor

@kernel
def scale(x):
    return factor() * x

@kernel
def scale_twice(x):
    return scale(scale(x))
"""
PROGRAM = """
from numba.core import event
from package.kernels import scale_twice
{}
with event.install_recorder("numba:compile") as compilations:
    print(scale_twice(5), "compiled" if compilations.buffer else "loaded")
"""


@pytest.fixture
def run(tmp_path):
    package = tmp_path / "package"
    package.mkdir()
    shutil.copy(compiling.__file__, package)
    (package / "helpers.py").write_text(HELPER.format(2))
    (package / "kernels.py").write_text(KERNELS)

    def run(first="", **variables):
        (tmp_path / "program.py").write_text(PROGRAM.format(first))
        home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
        variables = os.environ | home | {"NUMBA_CACHE_DIR": ""} | variables
        command = [sys.executable, "-B", "program.py"]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        # Whatever is left in the package outlasts `pip uninstall`, and shadows a later install.
        assert {path.suffix for path in package.iterdir()} == {".py"}
        return done.stdout.strip()

    return run


def test_a_changed_helper_is_compiled_again(run, tmp_path):
    assert [run(), run()] == ["20 compiled", "20 loaded"]
    (tmp_path / "package" / "helpers.py").write_text(HELPER.format(3))
    assert run() == "45 compiled"


@pytest.mark.parametrize("part", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_replaced(run, tmp_path, part):
    run()
    (path,) = tmp_path.rglob(part)
    path.write_bytes(path.read_bytes()[:30])
    assert [run(), run(), run()] == ["20 compiled", "20 compiled", "20 loaded"]


def test_a_cache_that_cannot_be_written_is_no_error(run, tmp_path):
    # Permissions do not bind a superuser, so a file stands where the folder would go.
    block = "import pathlib, shutil; shutil.rmtree('home'); pathlib.Path('home').touch()"
    assert run(first=block) == "20 compiled"  # lost after the import, as when a disk fills up
    assert run() == "20 compiled"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("chosen", ["", "chosen"])
def test_the_users_own_functions_are_cached_where_they_were(run, tmp_path, chosen):
    run("import numba\n@numba.njit(cache=True)\ndef own(): pass\nown()", NUMBA_CACHE_DIR=chosen)
    (own,), (ours,) = (
        [path.relative_to(tmp_path).parts for path in tmp_path.rglob(pattern)]
        for pattern in ("*own*.nbi", "*scale*.nbi")
    )
    assert own[0] == (chosen or "__pycache__") and "pgm_mixtrees" not in own
    assert ours[0] == (chosen or "home") and "pgm_mixtrees" in ours


def _count_and_fail(calls):
    calls[0] += 1
    raise ValueError("from the loop")


def test_a_loop_that_fails_is_not_run_again(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    calls = np.zeros(1)
    with pytest.raises(ValueError, match="from the loop"):
        compiling.kernel(_count_and_fail)(calls)
    assert calls[0] == 1
