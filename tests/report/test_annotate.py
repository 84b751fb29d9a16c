import numpy as np
import pytest
from PIL import Image

from hsgcore.contracts import Box
from hsgcore.errors import InputError
from hsgcore.report.annotate import KNOWN_COLOUR, UNKNOWN_COLOUR, MarkedFace, annotate, draw_faces

PHOTO = np.full((400, 500), 128, np.uint8)


def drawn(tmp_path, image, faces):
    annotate(image, faces, tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as picture:
        return np.asarray(picture)


def test_the_box_is_outlined_with_its_name_below(tmp_path):
    picture = drawn(tmp_path, PHOTO, [(Box(100, 50, 120, 120), "Зоя")])
    changed = (picture != 128).any(axis=2)
    assert changed[50, 100:220].all()
    assert not changed[:50].any()
    assert not changed[60:160, 110:210].any()
    assert picture[170:200, 100:220].max(axis=2).min() < 40
    assert (picture != drawn(tmp_path, PHOTO, [(Box(100, 50, 120, 120), "Юля")])).any()


@pytest.mark.parametrize("box", [None, Box(0, 1, 32, 30)])
def test_a_tiny_crop_is_enlarged_and_named_in_a_caption(tmp_path, box):
    picture = drawn(tmp_path, PHOTO[:32, :32], [(box, "a long name\n" * 4)])
    assert (picture[20:300, 10:310] == 128).all()
    assert picture[320:].max(axis=2).min() < 100


def test_colour_tells_known_from_unknown_whatever_the_name():
    faces = [
        MarkedFace(Box(20, 20, 90, 90), "unknown"),
        MarkedFace(Box(300, 20, 90, 90), "", False),
    ]
    picture = draw_faces(PHOTO, faces)
    assert picture.shape == (400, 500, 3)
    assert (tuple(picture[20, 60]), tuple(picture[20, 340])) == (KNOWN_COLOUR, UNKNOWN_COLOUR)


@pytest.mark.parametrize("gap", [0, 10, 30])
def test_labels_hide_no_face_in_a_crowd(tmp_path, gap):
    step = 80 + gap
    boxes = [Box(x, y, 80, 80) for y in range(0, 321, step) for x in range(0, 421, step)]
    picture = drawn(tmp_path, PHOTO, [MarkedFace(box, "Augusta Ada King") for box in boxes])
    for left, top, *_ in boxes:
        face = picture[top : top + 80, left : left + 80].copy()
        face[:20, :28] = 128  # The corner, where a number may stand.
        assert (face[3:-3, 3:-3] == 128).all()
    if gap == 0:
        assert picture[400:].max(axis=2).min() < 100


def test_faces_are_numbered_in_the_order_given(tmp_path):
    faces = [MarkedFace(Box(left, 20, 90, 90), "Ada") for left in (20, 300)]
    assert (drawn(tmp_path, PHOTO, faces) != drawn(tmp_path, PHOTO, faces[::-1])).any()


@pytest.mark.parametrize(
    ("name", "cause"), [("a.txt", "must end in"), ("no/a.png", "cannot write")]
)
def test_a_bad_destination_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        annotate(PHOTO, [], tmp_path / name)
