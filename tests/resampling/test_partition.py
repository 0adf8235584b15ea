"""The packed sort of random keys."""

import numpy as np
import pytest

from tcore.resampling._partition import argsort_random_keys


@pytest.mark.parametrize("n", [10, 5_000, 2**16, 2**16 + 1])
@pytest.mark.parametrize("offset", [0, -1e6])
def test_argsort_random_keys_matches_numpy(n, offset):
    keys = offset + np.random.default_rng(n).permutation(n) ** 1.5
    np.testing.assert_array_equal(argsort_random_keys(keys), np.argsort(keys))


def test_argsort_random_keys_keeps_units_apart():
    labels = np.arange(2**18)[::-1] // 2
    keys = labels + np.tile([1e-9, 1 - 1e-9], 2**17)
    np.testing.assert_array_equal(labels[argsort_random_keys(keys)], labels[::-1])


def test_argsort_random_keys_accepts_constant():
    np.testing.assert_array_equal(argsort_random_keys(np.ones(5_000)), np.arange(5_000))
