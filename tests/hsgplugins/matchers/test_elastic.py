import numpy as np
import pytest

from hsgcore.errors import RecipeError
from hsgplugins.matchers.elastic import Elastic

ROWS, COLUMNS, CHANNELS = 7, 5, 3
SMALL = {"channels": CHANNELS, "window": (3, 3), "step": (2, 3), "search": (5, 3)}


def grids(groups, count, seed):
    shape = groups, count, ROWS, COLUMNS * CHANNELS
    return np.random.default_rng(seed).random(shape, np.float32)


def window(grid, y, x):
    cells = grid.reshape(ROWS, COLUMNS, CHANNELS)
    return np.pad(cells, ((1, 1), (1, 1), (0, 0)), "edge")[y : y + 3, x : x + 3].ravel()


def plain_regions(member, probe):
    return [
        max(
            np.corrcoef(window(member, y, x), window(probe, near_y, near_x))[0, 1]
            for near_y in range(max(y - 1, 0), min(y + 2, ROWS))
            for near_x in range(max(x - 2, 0), min(x + 3, COLUMNS))
            if np.hypot((near_x - x) / 2.5, (near_y - y) / 1.5) <= 1
        )
        for y in (0, 3, 6)
        for x in (0, 2, 4)
    ]


def plain_discounts(probe):
    def to_itself(y, x, steps):
        near = [(np.clip(y + dy, 0, ROWS - 1), np.clip(x + dx, 0, COLUMNS - 1)) for dy, dx in steps]
        return min(np.corrcoef(window(probe, y, x), window(probe, *place))[0, 1] for place in near)

    axes = [(0, -1), (0, 1)], [(-1, 0), (1, 0)]
    smoothness = [max(to_itself(y, x, axis) for axis in axes) for y in (0, 3, 6) for x in (0, 2, 4)]
    return np.maximum(np.arctanh(smoothness) - 1, 0)


def test_it_matches_a_plain_reading():
    members, probes = grids(2, 3, 0), grids(2, 2, 1)
    probes[1, 1] = probes[1, 1, :1] + 0.2 * probes[1, 1]  # Streaks run down this one.
    expected = np.array(
        [
            [[plain_regions(member, probe) for member in group] for probe in facing]
            for group, facing in zip(members, probes, strict=True)
        ]
    )
    matcher = Elastic(**SMALL, tolerance=0.3)
    discounts = np.array([[plain_discounts(probe) for probe in facing] for facing in probes])
    assert discounts[1, 1].min() > 0.5 > discounts[0].max()
    regions = np.tanh(np.arctanh(expected) - discounts[:, :, None])
    np.testing.assert_allclose(matcher.score_regions(members, probes), regions, atol=1e-4)
    scores = np.exp((expected - 1) / 0.3).mean(axis=-1)
    np.testing.assert_allclose(matcher.score(members, probes), scores, rtol=1e-3)


def test_a_large_group_scores_as_its_parts_do():
    members, probes = grids(1, 300, 0), grids(1, 2, 1)
    matcher = Elastic(**SMALL)
    part = matcher.score(members[:, 250:], probes)
    np.testing.assert_allclose(matcher.score(members, probes)[..., 250:], part, rtol=1e-4)


def test_with_a_ridge_scores_are_kernel_ridge_coefficients():
    members, probes = grids(1, 6, 0), grids(1, 2, 1)
    kernel = 1 + np.corrcoef(members[0, :, ::2].reshape(6, -1)) + 0.1 * np.eye(6)
    coefficients = Elastic(**SMALL, ridge=0.1).score(members, probes)[0]
    plain = Elastic(**SMALL).score(members, probes)[0]
    np.testing.assert_allclose(coefficients @ kernel, plain, rtol=1e-3)


@pytest.mark.parametrize("level", [0, 0.7])
def test_flat_regions_match_nothing(level):
    flat = np.full_like(grids(1, 1, 0), level)
    assert not Elastic(**SMALL).score_regions(flat, flat).any()


def test_rows_that_are_not_whole_cells_are_refused():
    with pytest.raises(RecipeError, match="set channels"):
        Elastic().score(grids(1, 2, 0), grids(1, 1, 0))
