"""Running the command in process, in an empty folder."""

import io
import shlex

import numpy as np
import pandas as pd
from click.testing import CliRunner

from pgm_mixtrees._cli import main


def run(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def refused(line):
    """The one line that explains a mistake."""
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    *before, last = result.stderr.splitlines()
    assert result.exit_code in (1, 2) and not result.stdout
    assert last.startswith("Error: ") and "Unexpected" not in last
    assert all(line.startswith(("Warning", "Reading", "Going", "Passed")) for line in before)
    return last


def rows(line, **options):
    return pd.read_csv(io.StringIO(run(line).stdout), **options)


def patients(n=240, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.4
    fever = ill ^ (rng.random(n) < 0.15)
    return pd.DataFrame(
        {
            "fever": np.where(fever, "high", "normal"),
            "cough": np.where(fever ^ (rng.random(n) < 0.2), "yes", "no"),
            "visits": rng.integers(0, 3, n) + ill,
            "weight": (rng.normal(70, 5, n) + 8 * ill).round(1),
            "status": np.where(ill, "ill", "well"),
        }
    )
