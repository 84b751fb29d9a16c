import pickle
from dataclasses import dataclass

import numpy as np
import pytest

from hsgcore import Engine
from hsgcore.contracts import Box, Detection
from hsgcore.errors import HsgError, RecipeError, UnusableImage
from hsgcore.features.detection import FoundFace
from hsgcore.features.faces import FaceFinder
from hsgcore.features.framing import PHOTOS
from hsgcore.recipe import branches_of
from hsgcore.sources import array_source
from tests.features.test_framing import Squares, picture

GROUP = picture(400, 600, (250, 150, 100), (420, 160, 80), (20, 20, 60))
LANDMARKS = np.float32([(0.3, 0.3), (0.7, 0.3), (0.5, 0.5), (0.3, 0.8), (0.7, 0.8)])


@dataclass
class Loose(Squares):
    """Its boxes are wider than the squares, and it skips small ones."""

    least: int = 0

    def detect(self, images):
        return [
            [Box(x - 30, y - 30, w + 60, h + 60) for x, y, w, h in boxes if w >= self.least]
            for boxes in super().detect(images)
        ]


class Upright(Squares):
    """It sees a square only if its top left corner is the brightest."""

    def detect(self, images):
        [image], [boxes] = images, super().detect(images)
        return [[box for box in boxes if image[box.top, box.left] == 255]]


class Landmarked(Squares):
    def detect(self, images):
        return [
            [Detection(box, LANDMARKS * box.width + box[:2], 0.9) for box in boxes]
            for boxes in super().detect(images)
        ]


class Templated:
    takes, gives, stateless = "image", "vector", True
    input_size, template = (40, 40), LANDMARKS * 20 + 10

    def transform(self, batch):
        return batch.reshape(len(batch), -1)


def finder_with(detector, extractor="pixels"):
    recipe = Engine(detector=detector, extractors=[extractor]).composed
    return FaceFinder(recipe, PHOTOS, PHOTOS)


def main_crop(finder, image):
    return finder.crop(image, finder.find(image)[0], branches_of(finder.recipe)[0])


def test_boxes_are_clipped_but_the_crop_is_of_the_whole_box():
    image, finder = picture(400, 600, (10, 330, 60)), finder_with(Loose())
    assert finder.find(image) == finder.detect(image) == [Box(0, 300, 100, 100)]
    expected = Loose().crop(image, Box(-20, 300, 120, 120))
    np.testing.assert_array_equal(main_crop(finder, image), expected)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gives_the_upright_crop_and_a_box_in_its_own_pixels(turns):
    image = np.minimum(picture(400, 600, (100, 50, 80)), 220)
    image[50:70, 100:130] = 255
    finder, turned = finder_with(Upright()), np.ascontiguousarray(np.rot90(image, turns))
    assert finder.find(turned) == Squares().detect([turned])[0]
    np.testing.assert_array_equal(main_crop(finder, turned), main_crop(finder, image))
    assert finder.detect(turned) == []


@pytest.mark.parametrize("turns", range(4))
def test_landmarks_are_turned_back_and_survive_pickling(turns):
    image = np.arange(35).reshape(5, 7)
    points = np.array([(0, 0), (4, 1), (2, 2), (1, 3), (3, 4)])
    face = FoundFace.of(Detection((0, 0, 2, 2), points, 0.5), image.shape, turns)
    face = pickle.loads(pickle.dumps(face))
    x, y = face.landmarks.astype(int).T
    np.testing.assert_array_equal(image[y, x], np.rot90(image, turns)[points[:, 1], points[:, 0]])
    assert (face.turns, face.confidence) == (turns, 0.5)


def test_a_template_is_used_only_where_there_are_landmarks():
    aligned = main_crop(finder_with(Landmarked(), Templated()), GROUP)
    np.testing.assert_allclose(Squares().detect([aligned])[0], [(10, 10, 20, 20)], atol=1)
    assert main_crop(finder_with(Squares(), Templated()), GROUP).shape == (20, 20)
    assert main_crop(finder_with(Landmarked()), GROUP).shape == (20, 20)


@pytest.mark.parametrize(
    ("choice", "box"),
    [
        (1, (250, 150, 100, 100)),
        (3, (20, 20, 60, 60)),
        ((400, 140, 110, 120), (420, 160, 80, 80)),
        ((240, 100, 360, 200), (250, 150, 100, 100)),
        ((550, 350, 70, 40), (550, 350, 50, 40)),
    ],
)
def test_a_face_is_chosen_by_number_or_by_box(choice, box):
    assert finder_with(Squares()).choosing(choice).find(GROUP) == [box]


@pytest.mark.parametrize(
    ("choice", "cause"), [(4, "no face 4: it has 3 faces"), ((600, 0, 9, 9), "outside")]
)
def test_a_choice_that_the_photo_lacks_is_named(choice, cause):
    with pytest.raises(UnusableImage, match=cause):
        finder_with(Squares()).choosing(choice).find(GROUP)


@pytest.mark.parametrize("choice", [0, -1, True, 1.5, "1", (1, 2, 3), (0, 0, 0, 9), (1, (2, 3))])
def test_a_choice_that_is_no_face_is_refused(choice):
    with pytest.raises(HsgError, match="face= takes"):
        finder_with(Squares()).choosing(choice)


def test_only_the_recipes_own_detector_can_search_harder():
    finder = finder_with(Loose(least=90))
    assert (len(finder.find(GROUP)), len(finder.searching_with(Loose()).find(GROUP))) == (1, 3)
    with pytest.raises(RecipeError, match="own detector"):
        finder.searching_with(Squares())


def test_a_lone_photo_is_searched_once_unless_the_options_change():
    searches = []

    class Counting(Loose):
        def detect(self, images):
            searches.append(self.least)
            return super().detect(images)

    recipe = finder_with(Counting(least=90)).recipe
    finder = FaceFinder.for_source(recipe, array_source([GROUP]), PHOTOS)
    assert len(finder.find(GROUP.copy())) == 1
    assert len(finder.searching_with(Counting()).find(GROUP)) == 3
    assert searches == [90, 0]
