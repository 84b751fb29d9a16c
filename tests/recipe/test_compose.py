import numpy as np
import pytest

from hsgcore import Engine
from hsgcore.errors import PluginError, RecipeError
from hsgcore.synthetic import synthetic_faces

IMAGES, NAMES = synthetic_faces(12, 5, size=16)


class Rows:
    takes, gives, stateless = "image", "set", True
    calls = 0

    def transform(self, batch):
        self.calls += 1
        return batch


class MeanRow:
    takes, gives, stateless = "set", "vector", True

    def transform(self, batch):
        return batch.mean(axis=1)


class Centre:
    takes, gives, stateless = "vector", "vector", False

    def fit(self, batch, labels, seed):
        assert labels is None
        self.mean = batch.mean(axis=0)

    def transform(self, batch):
        return batch - self.mean

    def state(self):
        return {"mean": self.mean}

    def restore(self, state):
        self.mean = state["mean"]


class Reverse:
    def partition(self, features, sizes, seed):
        return np.tile(np.arange(features.shape[1])[::-1], (len(features), 1))


class Chebyshev:
    def __init__(self, takes="vector"):
        self.takes = takes

    def score(self, members, probes):
        gaps = abs(probes[:, :, None] - members[:, None])
        return -gaps.reshape(*gaps.shape[:3], -1).max(axis=3)


@pytest.mark.parametrize(
    "parts",
    [
        {
            "extractors": [Rows(), MeanRow(), Centre()],
            "per_group": Centre(),
            "matcher": Chebyshev(),
        },
        {"extractors": [Rows()], "matcher": Chebyshev("set")},
    ],
)
def test_own_objects_need_no_packaging(parts):
    engine = Engine(**parts, grouper=Reverse(), regrouper="similarity", group_size=8, keep=3)
    results = engine.fit(IMAGES, NAMES).search(IMAGES[::7])
    assert [result.images[0] for result in results] == list(range(0, 60, 7))
    assert engine.order.tolist() == list(range(59, -1, -1))
    assert engine.recipe.to_dict()["grouper"] == "<Reverse>"


def test_one_object_can_serve_two_engines():
    centre = Centre()
    first = Engine(extractors=["pixels", centre]).fit(IMAGES, NAMES)
    before = list(first.search(IMAGES[:3]))
    Engine(extractors=["pixels", centre]).fit(255 - IMAGES, NAMES)
    assert list(first.search(IMAGES[:3])) == before


def test_a_prefix_that_branches_share_runs_once():
    rows = Rows()
    engine = Engine(branches=[{"extractors": [rows, MeanRow()]}, {"extractors": [rows, MeanRow()]}])
    engine.fit(IMAGES[:9], NAMES[:9])
    assert rows.calls == 1


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"extractors": ["pixels", "pixels"]}, "pixels gives vectors, but pixels takes images"),
        ({"extractors": [Rows()]}, "Rows gives descriptor sets, but l2 takes vectors"),
        ({"preset": "paper", "per_group": "pixels"}, "takes images"),
        (
            {"preset": "paper", "levels": {3: {"matcher": Chebyshev("set")}}},
            "takes descriptor sets",
        ),
    ],
)
def test_a_mismatch_is_refused_before_any_image(recipe, message):
    with pytest.raises(RecipeError, match=message):
        Engine(**recipe)


def test_a_chain_for_vectors_refuses_images():
    with pytest.raises(RecipeError, match="such as pixels"):
        Engine(extractors=["eigenface"]).fit(IMAGES, NAMES)


def broken(plugin, **attributes):
    vars(plugin).update(attributes)
    return plugin


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"matcher": object()}, "needs score or score_products"),
        ({"per_group": broken(Centre(), fit=None)}, "needs fit"),
        ({"per_group": broken(Centre(), transform=lambda batch: batch * np.nan)}, "NaN"),
        ({"per_group": broken(Centre(), transform=lambda batch: batch[:1, 0])}, "one vector"),
        ({"grouper": broken(Reverse(), partition=lambda *_: np.zeros((1, 60), int))}, "once"),
        ({"matcher": broken(Chebyshev(), score=lambda *_: np.zeros(3))}, "gave scores"),
        (
            {"matcher": broken(Chebyshev(), score=lambda m, p: np.nan * Chebyshev().score(m, p))},
            "finite score",
        ),
    ],
)
def test_a_broken_contract_is_named(recipe, message):
    with pytest.raises(PluginError, match=message):
        Engine(extractors=["pixels"], group_size=8, **recipe).fit(IMAGES, NAMES).search(IMAGES)
