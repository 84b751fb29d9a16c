import numpy as np
import pytest
from skimage import data

from hsgcore.features.choice import choose_recipe
from hsgcore.recipe import Recipe
from hsgcore.sources import array_source, read_source

PHOTOS = array_source([data.astronaut()[::2, ::2]])
CROPS = array_source([data.astronaut()[70:175, 178:272]])
VECTORS = array_source(np.ones((3, 8), np.float32))


def test_photos_without_the_models_get_the_default_and_a_warning():
    choice = choose_recipe({"preset": None}, PHOTOS)
    assert (choice.arguments, choice.lacks_models) == ({"preset": "default"}, True)
    assert all(part in choice.notice for part in ("unknown", "hsg models fetch", "preset='photo'"))
    assert "\n" not in choice.notice


@pytest.mark.parametrize(
    ("given", "source", "preset"),
    [
        ({}, PHOTOS, "photo"),
        ({"seed": 3}, PHOTOS, "photo"),
        ({"detector": "yunet:smallest=0.1"}, PHOTOS, "photo"),
        ({"detector": "none"}, PHOTOS, "default"),
        ({"detector": "cascade"}, PHOTOS, "default"),
        ({}, CROPS, "default"),
        ({}, VECTORS, "default"),
    ],
)
def test_with_the_models_only_whole_photos_get_photo(models, given, source, preset):
    choice = choose_recipe(given, source)
    assert (choice.arguments, choice.lacks_models) == (given | {"preset": preset}, False)
    assert f"the {preset} preset" in choice.notice
    assert choose_recipe(choice.arguments, source) == (choice.arguments, None, False)


@pytest.mark.parametrize("name", ["orl", "yaleb", "pie", "umist"])
def test_research_crops_stay_with_the_default(shared, models, name):
    assert choose_recipe({}, read_source(shared / "data" / name)).arguments == {"preset": "default"}


@pytest.mark.parametrize(
    ("given", "source", "detector"),
    [
        ({"preset": "paper"}, PHOTOS, "cascade"),
        ({"recipe": {"extractors": ["lbp"]}}, PHOTOS, "cascade"),
        ({"preset": "paper", "detector": "none"}, PHOTOS, "none"),
        ({"preset": "paper"}, CROPS, None),
        ({"preset": "paper"}, VECTORS, None),
    ],
)
def test_an_unset_detector_is_filled_in_for_whole_photos(given, source, detector):
    choice = choose_recipe(given, source)
    assert Recipe.build(**choice.arguments).detector == detector
    assert (choice.notice is not None) == (detector == "cascade")


def test_the_models_change_the_detector_only_for_a_template(models):
    assert choose_recipe({"extractors": ["resnet"]}, PHOTOS).arguments["detector"] == "yunet"
    assert choose_recipe({"extractors": ["lbp"]}, PHOTOS).arguments["detector"] == "cascade"


def test_asking_for_photo_without_its_models_says_they_are_lacking():
    assert choose_recipe({"preset": "photo"}, PHOTOS) == ({"preset": "photo"}, None, True)
