import numpy as np
import pytest

from hsgcore import Recipe
from hsgcore.search.plan import make_plan


def plan(images, **settings):
    return make_plan(Recipe.build(extractors=[], **settings), images)


@pytest.mark.parametrize(
    ("images", "settings", "levels"),
    [
        (5777, {}, [116, 12, 1]),
        (200, {}, [4, 1]),
        (74, {}, [1]),
        (1, {}, [1]),
        (5777, {"flat": True}, [1]),
        (5777, {"depth": 2}, [116, 1]),
        (7400, {"levels": {1: {"groups": 140}, 2: {"groups": 7}}}, [140, 7, 1]),
        (5777, {"levels": {2: {"groups": 1}}}, [116, 1]),
        (5777, {"levels": {1: {"groups": 1, "keep": 16}, "last": {"group_size": 16}}}, [1, 1]),
        (5777, {"group_size": 8192, "keep": 16, "levels": {"last": {"group_size": 16}}}, [1, 1]),
        (200, {"group_size": 5, "keep": 5}, [1]),
        (200, {"group_size": 1}, [1]),
        (1000, {"levels": {2: {"keep": 50}}}, [20, 1]),
        (3, {"levels": {1: {"groups": 9}}}, [1]),
    ],
)
def test_levels(images, settings, levels):
    assert plan(images, **settings).levels == levels


def test_the_last_group_is_topped_up():
    assert plan(200).merge[-1].sizes.tolist() == [50]
    assert plan(200, levels={"last": {"group_size": 10}}).levels == [4, 1, 1]


def test_a_million_images_are_grouped_in_blocks_of_about_128():
    made = plan(1_000_000)
    assert {len(block[0].sizes) for block in made.blocks} == {128, 129}
    assert made.levels[0] == 20_000
    assert made.merge[0].sizes.sum() < 1000


def test_any_settings_give_a_plan_that_shrinks_and_loses_nobody():
    random = np.random.default_rng(0)
    for _ in range(400):
        images = int(10 ** random.uniform(0, 4.6))
        size = int(10 ** random.uniform(0, 2.5))
        levels = {
            int(level): {
                str(random.choice(["groups", "keep", "group_size"])): int(random.integers(1, 60))
            }
            for level in random.integers(1, 5, size=random.integers(3))
        }
        made = plan(images, group_size=size, keep=int(random.integers(1, 9)), levels=levels)
        assert made.spans[-1].stop == images
        arriving = 0
        for span, cuts in zip(made.spans, made.blocks, strict=True):
            arriving += survivors_of(cuts, span.stop - span.start)
        survivors_of(made.merge, arriving)
        assert (made.merge or made.blocks[0])[-1].last
        assert made.levels[-1] == 1


def survivors_of(cuts, candidates):
    for cut in cuts:
        assert cut.sizes.sum() == candidates
        assert (cut.keeps >= 1).all()
        assert (cut.keeps <= cut.sizes).all()
        candidates = cut.survivors
    return candidates
