import numpy as np
import pytest
from PIL import Image

from hsgcore.contracts import Box
from hsgcore.errors import InputError
from hsgcore.report.annotate import annotate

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


@pytest.mark.parametrize("box", [None, Box(-9, 20, 60, 60)])
def test_a_tiny_crop_is_enlarged_and_keeps_its_label_in_view(tmp_path, box):
    picture = drawn(tmp_path, PHOTO[:32, :32], [(box, "a long name\n" * 4)])
    assert picture.shape == (320, 320, 3)
    assert picture.max(axis=2).min() < 100


@pytest.mark.parametrize(
    ("name", "cause"), [("a.txt", "must end in"), ("no/a.png", "cannot write")]
)
def test_a_bad_destination_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        annotate(PHOTO, [], tmp_path / name)
