import numpy as np
import pytest

from hsgcore.arrays import median


@pytest.mark.parametrize("shape", [(1,), (2,), (7,), (8, 3), (5, 4)])
def test_the_median_is_numpys(shape):
    values = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(median(values), np.median(values, axis=0))
