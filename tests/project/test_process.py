"""What the package does to the process that imports it, seen from a fresh one."""

import os
import subprocess
import sys

import pandas as pd

import pgm_mixtrees

GLOBAL_STATE = """
import logging, multiprocessing, os, random, sys, threading, warnings
import joblib, matplotlib, numba, numpy as np, pandas as pd, scipy.stats, sklearn.base

def state():
    return {
        "numpy": repr(np.random.get_state()),
        "random": random.getstate(),
        "errors": np.geterr(),
        "logging": (logging.root.level, logging.root.handlers[:]),
        "warnings": warnings.filters[:],
        "environment": dict(os.environ),
        "backend": dict.__getitem__(matplotlib.rcParams, "backend"),
        "processes": multiprocessing.get_start_method(allow_none=True),
        "threads": [thread.name for thread in threading.enumerate()],
        "recursion": sys.getrecursionlimit(),
    }

def check(before):
    changed = {key: (before[key], now) for key, now in state().items() if now != before[key]}
    assert not changed, changed

X = np.where(np.eye(40, 4), np.nan, np.arange(160).reshape(40, 4) ** 2 % 7 % 3)
before = state()
import pgm_mixtrees as pm
model = pm.TreeMixture(2, n_init=2, n_jobs=2, verbose=True).fit(X)
model.sample(5), model.impute(X, random_state=0), model.marginals()
pm.TreeMixtureCV(effort=0.02).fit(X)
pm.TANClassifier().fit(X, np.arange(40) % 2).predict(X)
assert "pgmpy" not in sys.modules and "matplotlib.pyplot" not in sys.modules
check(before)

from pgmpy.inference import VariableElimination
before = state()
model.query([0], {1: 1}, engine=VariableElimination)
check(before)
"""

HASH_ORDER = """
import pandas as pd, pgm_mixtrees as pm
X = pd.DataFrame({name: ["x", 1, "y", b"z"] for name in "edcba"})
model = pm.ChowLiuTree(required_edges={("a", "b"), ("c", "b")}).fit(X)
print(model.state_names_, model.sample(9, {"a": {"x", "y"}}, random_state=0).values.tolist())
"""


def run(code, folder=None, **variables):
    command, variables = [sys.executable, "-c", code], os.environ | variables
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_no_global_state_changes_and_pgmpy_is_imported_on_use():
    assert run(GLOBAL_STATE) == ""


def test_results_do_not_depend_on_hash_order():
    assert run(HASH_ORDER, PYTHONHASHSEED="1") == run(HASH_ORDER, PYTHONHASHSEED="2") != ""


COMMAND = """
import sys
from pgm_mixtrees._cli import main
try:
    main({!r}.split())
except SystemExit as end:
    assert not end.code
print(*sys.modules)
"""


def test_a_command_imports_only_what_it_needs(tmp_path):
    pgm_mixtrees.ChowLiuTree().fit(pd.DataFrame({"a": [0, 1], "b": [0, 1]})).save(tmp_path / "m")
    assert not {"numpy", "pandas"} & set(run(COMMAND.format("--help")).split())
    imported = set(run(COMMAND.format("query m a --given b=1"), tmp_path).split())
    assert "numba" in imported and not {"sklearn", "pgmpy", "matplotlib"} & imported
