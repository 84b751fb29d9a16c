import pytest

from hsgcore import Gallery, match_faces
from hsgcore.errors import InputError
from hsgcore.synthetic import synthetic_faces
from tests.gallery.samples import people


def assert_answers_as_a_gallery(path, first, others, **recipe):
    """Returns the answers."""
    answers = [match_faces(first, other, **recipe) for other in others]
    with Gallery.open(path, create=True, **recipe) as gallery:
        gallery.enroll(first, identity="A")
        expected = [gallery.identify(other)[0] for other in others]
    assert [(bool(each), each.score, each.boxes[1]) for each in answers] == [
        (bool(each), pytest.approx(each.score, rel=1e-9), each.box) for each in expected
    ]
    return [answer.match for answer in answers]


@pytest.mark.parametrize("preset", [None, "fast", "paper", "lbp"])
def test_crops_are_answered_as_by_a_gallery_of_the_first(tmp_path, preset):
    images, _ = synthetic_faces(3, 2)
    assert_answers_as_a_gallery(tmp_path / "g.hsg", images[0], images[1:4], preset=preset)


def test_vectors_are_answered_as_by_a_gallery_of_the_first(tmp_path):
    vectors, _ = people(range(2), count=2)
    assert assert_answers_as_a_gallery(tmp_path / "g.hsg", vectors[0], vectors[1:3]) == [
        True,
        False,
    ]


@pytest.mark.parametrize("preset", [None, "default"])
def test_photos_are_answered_as_by_a_gallery_of_the_first(tmp_path, shared, models, preset):
    lfw = shared / "data" / "lfw"
    first, same = sorted((lfw / "Lucy_Liu").iterdir())[:2]
    others = [same.read_bytes(), lfw / "Mike_Krzyzewski" / "Mike_Krzyzewski_0001.jpg"]
    answers = assert_answers_as_a_gallery(tmp_path / "g.hsg", first, others, preset=preset)
    assert preset or answers == [True, False]


def test_several_images_are_refused():
    images, _ = synthetic_faces(1, 3)
    with pytest.raises(InputError, match="has 2"):
        match_faces(images[0], images[1:])
