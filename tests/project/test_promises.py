"""The public interface of each release still stands, and imports run one way."""

import ast
from collections import Counter
from pathlib import Path

import pytest
from saved import api

import pgm_mixtrees

PACKAGE = Path(pgm_mixtrees.__file__).parent
LAYERS = [
    *("_wording", "_limits", "_arguments", "_docstrings", "_threads", "_kernels", "_model"),
    *(
        "_data",
        "_learn",
        "_gaussian",
        "_rules",
        "_fitted",
        "_io",
        "_views",
        "_fitting",
        "_evaluate",
    ),
    *("_estimators", "_digits", "_public", "_cli"),
]


def test_every_released_name_argument_and_flag_is_kept():
    paths = Path(api.__file__).parent.glob("api-*.txt")
    released = {line for path in paths for line in path.read_text().splitlines()}
    now = set(api.lines())
    assert len(released) > 900 and released - now == set()
    # A program written for a release cannot give what a later one requires.
    known = {line.split("(")[0] for line in released if "(" in line}
    new = (line for line in now - released if line.endswith("required"))
    assert [line for line in new if line.split("(")[0] in known] == []


def imported_layers(path, folder=PACKAGE):
    depth = len(path.relative_to(folder).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == depth and node.module:
            yield node.module.split(".")[0]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    used = {name for path in paths for name in imported_layers(path)}
    assert paths and used <= set(LAYERS[: LAYERS.index(layer) + 1])


LEARNING = ["splits", "weighting", "trees", "tables", "em", "select", "classify", "structures"]


@pytest.mark.parametrize("part", LEARNING)
def test_a_part_of_learning_imports_only_from_those_before_it(part):
    folder = PACKAGE / "_learn"
    paths = [*folder.glob(f"{part}.py"), *folder.glob(f"{part}/*.py")]
    used = {name for path in paths for name in imported_layers(path, folder)}
    assert paths and used <= set(LEARNING[: LEARNING.index(part) + 1])


def test_no_two_classes_and_no_three_files_share_a_name():
    paths = [path for path in PACKAGE.rglob("*.py") if path.stem != "__init__"]
    nodes = (node for path in paths for node in ast.parse(path.read_text("utf-8")).body)
    classes = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in classes.items() if count > 1] == []
    assert [name for name, count in Counter(path.stem for path in paths).items() if count > 2] == []
