import numpy as np
import pytest

from hsgcore import Engine, Gallery
from hsgcore.conformance import assert_conforms
from hsgcore.errors import UnusableImage
from hsgcore.sources import read_source
from tests.photos import group_photo, holds, lfw_photo, scaled

PEOPLE = ["Tiger_Woods", "Meryl_Streep", "Bill_Gates", "Angelina_Jolie", "John_Bolton"]


def face_of(photo):
    return photo[75:185, 80:170]


@pytest.fixture
def probes(shared):
    return [lfw_photo(shared, name, 5) for name in PEOPLE]


@pytest.fixture
def gallery(shared, models, tmp_path):
    with Gallery.open(tmp_path / "club.hsg", create=True, preset="photo") as gallery:
        gallery.enroll([lfw_photo(shared, name) for name in PEOPLE], PEOPLE)
        yield gallery


@pytest.mark.parametrize("name", ["yunet", "resnet", "photo"])
def test_the_pretrained_plugins_conform(models, name):
    assert_conforms(name)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda photo: np.rot90(photo), id="turned left"),
        pytest.param(lambda photo: np.rot90(photo, 2), id="upside down"),
        pytest.param(lambda photo: np.rot90(photo, 3), id="turned right"),
        pytest.param(lambda photo: photo[..., 1], id="grey"),
        pytest.param(face_of, id="tight crop"),
        pytest.param(lambda photo: scaled(photo, 0.25), id="small"),
        pytest.param(lambda photo: scaled(face_of(photo), 36), id="filling 4,000 pixels"),
    ],
)
def test_awkward_photos_find_their_person(gallery, probes, change):
    for name, probe in zip(PEOPLE[:3], probes, strict=False):
        image = np.ascontiguousarray(change(probe))
        main = gallery.identify(image)[0]
        assert main.candidates[0].identity == name
        left, top, width, height = main.box
        assert image[top : top + height, left : left + width].shape[:2] == (height, width)


def test_a_large_group_photo_needs_no_option(gallery, probes):
    photo, centres = group_photo(probes)
    matches = gallery.identify(photo)
    at_centres = [[m.identity for m in matches if holds(m.box, centre)] for centre in centres]
    assert at_centres == [[name] for name in PEOPLE]


def test_a_small_picture_of_no_face_is_not_taken_for_a_crop(gallery, probes):
    with pytest.raises(UnusableImage, match="no face found"):
        gallery.identify(np.ascontiguousarray(probes[0][200:, :50]))


def test_it_tells_apart_the_crops_of_forty_people(shared, models):
    enrolled, sought = (
        read_source(shared / "protocols" / "orl-1" / f"{side}.csv").samples[::step]
        for side, step in (("gallery", 1), ("probes", 9))
    )
    engine = Engine(preset="photo").fit(
        [s.load() for s in enrolled], [s.identity for s in enrolled]
    )
    results = engine.search([sample.load() for sample in sought])
    assert [result.identities[0] for result in results] == [sample.identity for sample in sought]
