"""Rounded tables stay near the fitted ones, and are stored without loss."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm_mixtrees._model.forests import Forests
from pgm_mixtrees._model.mixture import Mixture
from pgm_mixtrees._model.rounding import packed, rounded, unpacked


def random_mixture(seed, sharpness=3.0):
    rng = np.random.default_rng(seed)
    parents = np.array([[rng.integers(-1, v) for v in range(5)] for _ in range(3)], np.int32)
    forests = Forests(rng.integers(3, 9, 5), parents)
    return Mixture.from_counts(forests, np.ones(3), rng.random(forests.n_cells) ** sharpness)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([1.0, 5.0, 40.0]))
def test_rounded_tables_are_near_and_come_back_exactly(seed, sharpness):
    fitted = random_mixture(seed, sharpness)
    model = rounded(fitted)
    np.testing.assert_allclose(model.tables, fitted.tables, rtol=0.011, atol=1e-150)
    stored = packed(model)
    assert not len(stored.positions)
    np.testing.assert_array_equal(unpacked(model.forests, stored), model.tables)


def test_a_table_like_an_earlier_one_is_stored_as_their_difference():
    one = random_mixture(1)
    model = rounded(Mixture.ensemble([one, random_mixture(1, 3.01), one]))
    stored = packed(model)
    assert (stored.references[6:][one.forests.parents >= 0] > 0).all()
    assert not stored.differences[:, model.forests.offsets[6, 0] :].any()
    np.testing.assert_array_equal(unpacked(model.forests, stored), model.tables)


def test_cells_that_are_not_rounded_are_kept_as_they_are():
    fitted = random_mixture(0)
    assert packed(fitted) is None
    tables, width = rounded(fitted).tables, fitted.arities[0]
    tables[:width] = np.append(0.0, np.full(width - 1, 1 / (width - 1)))
    model = replace(fitted, tables=tables)
    np.testing.assert_array_equal(unpacked(model.forests, packed(model)), tables)
