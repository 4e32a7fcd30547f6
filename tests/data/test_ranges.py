"""A range holds exactly its values, whatever the column is like."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import seeds

from pgm_mixtrees import ChowLiuTree

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Values far from all")

COLUMNS = {
    "unrounded": lambda rng, n: rng.normal(size=n),
    "cents": lambda rng, n: rng.lognormal(0, 2, n).round(2),
    "whole": lambda rng, n: rng.integers(-5, 40, n),
    "stars": lambda rng, n: rng.integers(2, 11, n) / 2,
    "mostly zero": lambda rng, n: (rng.lognormal(size=n) * (rng.random(n) < 0.3)).round(1),
    "mostly round": lambda rng, n: rng.integers(900, size=n) * 500 + (rng.random(n) < 0.1) * 37,
    "with a code": lambda rng, n: np.where(rng.random(n) < 0.05, -999, rng.integers(18, 90, n)),
    "two clusters": lambda rng, n: rng.normal(1e4 * rng.integers(2, size=n)).round(1),
    "days": lambda rng, n: pd.Timestamp("2020") + pd.to_timedelta(rng.integers(300, size=n), "D"),
    "seconds": lambda rng, n: pd.to_timedelta(rng.integers(10**5, size=n), "s"),
}
cases = st.sampled_from(list(COLUMNS)), st.sampled_from([15, 60, 800]), st.booleans()


def chance(model, interval):
    try:
        return model.probability({"x": interval})
    except ValueError as error:
        assert "holds none" in str(error)
        return 0.0


@settings(max_examples=80)
@given(seeds, *cases, st.sampled_from(["left", "right"]))
def test_samples_lie_in_their_range_and_adjoining_ranges_add_up(seed, kind, n, smooth, closed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": COLUMNS[kind](rng, n)})
    X["high"] = X["x"] > X["x"].median()
    model = ChowLiuTree(numbers="smooth" if smooth else "binned").fit(X)
    free = model.sample(3000, random_state=seed)["x"]
    ends = sorted({*X["x"].sample(2, random_state=0), *free[:2]})
    parts = [pd.Interval(low, high, closed) for low, high in pairwise(ends)]
    chances = [chance(model, part) for part in parts]
    assert sum(chances) == pytest.approx(chance(model, pd.Interval(ends[0], ends[-1], closed)))
    for part, expected in zip(parts, chances):
        assert free.between(part.left, part.right, closed).mean() == pytest.approx(
            expected, abs=0.04
        )
        if expected:
            drawn = model.sample(100, {"x": part}, seed)["x"]
            assert drawn.between(part.left, part.right, closed).all()


@pytest.mark.parametrize("numbers", ["binned", "smooth"])
def test_a_range_of_numbers_that_recur_has_their_count(numbers):
    x = np.repeat(np.random.default_rng(0).lognormal(size=150).round(2), 3)
    model = ChowLiuTree(numbers=numbers, equivalent_sample_size=0).fit(pd.DataFrame({"x": x}))
    for low, high in np.sort(x[::9].reshape(-1, 2)):
        found = chance(model, pd.Interval(low, high, "both"))
        assert found == pytest.approx(((low <= x) & (x <= high)).mean(), abs=2e-3)
