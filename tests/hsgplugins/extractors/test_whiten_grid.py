import numpy as np

from hsgplugins.extractors.whiten_grid import WhitenGrid


def test_it_turns_down_the_strongest_variation_and_keeps_the_mean():
    random = np.random.default_rng(0)
    mean, shadow = 5 + random.normal(size=(6, 12)), random.normal(size=(6, 12))
    grids = mean + random.normal(size=(200, 1, 1)) * shadow + random.normal(0, 0.3, (200, 6, 12))
    stage = WhitenGrid(components=1)
    stage.fit(np.float32(grids), None, 0)
    whitened = stage.transform(np.float32(grids))
    before, after = (np.linalg.svdvals((x - x.mean(0)).reshape(200, -1)) for x in (grids, whitened))
    np.testing.assert_allclose(whitened.mean(axis=0), grids.mean(axis=0), atol=1e-3)
    assert before[0] > 10 * before[1]
    assert after[0] < 1.2 * before[1]
    np.testing.assert_allclose(after[2:], before[2:], rtol=0.02)
