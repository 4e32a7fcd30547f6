"""Past a limit comes an error, before the memory that it guards is asked for."""

import os
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from oracles import ESTIMATORS, dependent, fit
from scipy import sparse

from pgm_mixtrees import ChowLiuStructure


@contextmanager
def refused(message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            yield
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def wide(n_columns, n_states):
    return pd.DataFrame(dict.fromkeys(range(n_columns), pd.Categorical(range(n_states))))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_states_in_a_column(name):
    X = pd.DataFrame({"a": 0, "city": [f"c{i % 4097}" for i in range(10_000)]})
    with refused("'city' has 4,097 distinct values.*limit of 4,096.*Merge"):
        fit(name, X)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_thousand_states_are_allowed(name):
    X = pd.DataFrame({"city": [f"c{i % 1000}" for i in range(2000)], "a": [0, 1] * 1000})
    assert len(fit(name, X).state_names_["city"]) == 1000


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "NaiveBayesClassifier"])
def test_total_states(name):
    X = wide(40, 500)
    with refused("16,500 states in total.*limit.*Drop columns"):
        fit(name, X)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "NaiveBayesClassifier"])
def test_too_many_numbers_are_refused_before_any_column_is_read(name, monkeypatch):
    monkeypatch.delattr("pgm_mixtrees._data.schema_builder.infer_column")
    with refused("20,000 columns of numbers.*limit.*Drop columns"):
        fit(name, np.random.default_rng(0).normal(size=(50, 20_000)))


def test_all_the_states_of_smooth_columns_count(monkeypatch):
    monkeypatch.setattr("pgm_mixtrees._limits.MAX_INDICATORS", 100)
    X = np.random.default_rng(0).normal(size=(200, 10))
    assert sum(map(len, fit("ChowLiuTree", X).state_names_.values())) == 50
    with refused(r"[3-5] of the columns already have 1\d\d states in total"):
        fit("ChowLiuTree", X, numbers="smooth")


def test_naive_bayes_counts_no_pairs_and_has_no_such_limit():
    X = wide(40, 500)
    assert fit("NaiveBayesClassifier", X).score(X, np.arange(500) % 2) == 1


@pytest.mark.parametrize("name", ["SPODEClassifier", "AODEClassifier"])
def test_the_tables_of_all_pairs(name):
    X = wide(20, 500)
    with refused("past the limit.*TANClassifier"):
        fit(name, X)


@pytest.mark.parametrize("name", ["TANStructure", "TANClassifier", "MultinetClassifier"])
def test_tables_for_many_classes(name):
    X = wide(2, 2000)
    with refused("may need.*past the limit"):
        fit(name, X, np.arange(2000))


@pytest.mark.parametrize(
    "name", ["TreeMixture", "TreeMixtureCV", "MultinetClassifier", "TreeMixtureClassifier"]
)
def test_components(name):
    with refused("past the limit.*fewer.*components"):
        fit(name, dependent(20), n_components=10**12)


def test_the_square_table_of_information():
    model = ChowLiuStructure().fit(sparse.eye_array(5001, format="csr"))
    with refused("limited to 5,000 columns.*dag_"):
        _ = model.mutual_information_


def test_the_trees_of_the_start_are_counted(monkeypatch):
    """Fifteen trees are within the limit, but the start builds 22 and then merges them."""
    monkeypatch.setattr("pgm_mixtrees._limits.MAX_WORKING_CELLS", 20 * 10 * 11)
    with pytest.raises(ValueError, match="tables of 22 trees may need.*past the limit"):
        fit("TreeMixture", wide(2, 10), n_components=15)
    assert len(fit("TreeMixture", wide(2, 10), n_components=15, init="random").weights_) == 15


CAPPED = """
import resource, numpy as np, pandas as pd, pgm_mixtrees as pm
resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9, 6 * 10**9))
X = pd.DataFrame(dict.fromkeys("ab", pd.Categorical(range(4096))))
for model in pm.TreeMixture(15, init="random"), pm.TANClassifier(), pm.MultinetClassifier():
    try:
        model.set_params(n_jobs=1).fit(X, np.arange(4096) % 15)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not cap the address space")
def test_a_fit_that_the_memory_cannot_hold_is_refused():
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, env=one_thread)
    assert done.stdout.count(b"GB of memory, more than this system grants") == 3, done.stderr
