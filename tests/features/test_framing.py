import json

import numpy as np
import pytest

from hsgcore.contracts import Box
from hsgcore.errors import UnusableImage
from hsgcore.features.alignment import Region, cut
from hsgcore.features.cropping import cut_face
from hsgcore.features.framing import Framing, decide_framing, find_faces

PHOTOS = Framing("photos")


class Squares:
    """A detector for which every white square is a face."""

    def detect(self, images):
        from scipy.ndimage import find_objects, label

        return [
            [
                Box(x.start, y.start, x.stop - x.start, y.stop - y.start)
                for y, x in find_objects(label(image > 200)[0])
            ]
            for image in images
        ]

    def crop(self, image, box):
        return image if box is None else cut(image, Region(*box), (20, 20))


class Unsure(Squares):
    def is_sure(self, image, box):
        return False


def picture(height, width, *faces):
    image = np.full((height, width), 50, np.uint8)
    for left, top, side in faces:
        image[top : top + side, left : left + side] = 255
    return image


CROP, PHOTO = picture(120, 96, (8, 25, 80)), picture(400, 600, (300, 100, 120))
DARK_CROP, LANDSCAPE = picture(120, 96), picture(400, 600)
CROPS = decide_framing(Squares(), [CROP])


@pytest.mark.parametrize(
    ("images", "kind"),
    [
        ([CROP], "crops"),
        ([DARK_CROP], "crops"),
        ([PHOTO], "photos"),
        ([LANDSCAPE], "photos"),
        ([CROP, CROP, DARK_CROP, PHOTO], "crops"),
        ([PHOTO, PHOTO, LANDSCAPE, CROP], "photos"),
        ([picture(600, 480, (40, 125, 400)), picture(600, 480), picture(600, 480)], "crops"),
    ],
)
def test_a_source_is_framed_as_most_of_its_images_are(images, kind):
    assert decide_framing(Squares(), images).kind == kind


@pytest.mark.parametrize("framing", [CROPS, PHOTOS])
def test_a_framing_survives_json(framing):
    assert Framing.from_dict(json.loads(json.dumps(framing.to_dict()))) == framing


def test_crops_like_the_gallerys_need_no_detector():
    assert decide_framing(None, [CROP, DARK_CROP], CROPS) == CROPS
    assert find_faces(None, DARK_CROP, CROPS) == [None]


@pytest.mark.parametrize("detector", [Squares(), Unsure()])
@pytest.mark.parametrize("framing", [CROPS, PHOTOS])
@pytest.mark.parametrize("gallery", [None, CROPS, PHOTOS])
def test_a_whole_photo_is_never_taken_for_a_crop(detector, framing, gallery):
    assert find_faces(detector, PHOTO, framing, gallery) == [Box(300, 100, 120, 120)]
    with pytest.raises(UnusableImage, match="no face"):
        find_faces(detector, LANDSCAPE, framing, gallery)


def test_only_a_sure_face_makes_a_photo_of_an_image_shaped_like_the_crops():
    image = picture(180, 144, (50, 60, 40))
    assert find_faces(Unsure(), image, CROPS) == [None]
    assert find_faces(Squares(), image, CROPS) == [Box(50, 60, 40, 40)]


def test_the_main_face_weighs_size_against_distance_from_the_centre():
    image = picture(400, 400, (160, 160, 80), (0, 0, 110), (245, 190, 20))
    assert [box.width for box in find_faces(Squares(), image, PHOTOS)] == [80, 110, 20]


@pytest.mark.parametrize("probe", [PHOTO, picture(100, 100, (3, 3, 94))], ids=["photo", "tight"])
def test_a_probe_is_cut_to_match_a_gallery_of_crops(probe):
    gallery_crop = picture(120, 96, (12, 25, 72))
    gallery = decide_framing(Squares(), [gallery_crop])
    box = find_faces(Squares(), probe, decide_framing(Squares(), [probe], gallery), gallery)[0]
    [found] = Squares().detect([cut_face(Squares(), probe, box, gallery)])[0]
    np.testing.assert_allclose(found, (12, 25, 72, 72), atol=2)


def test_a_crop_is_cut_to_match_a_gallery_of_photos():
    assert cut_face(Squares(), CROP, None, PHOTOS).mean() > 245


def test_cut_is_a_slice_that_can_turn_and_pass_the_edge():
    image = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    square = Region(5, 8, 12, 12)
    np.testing.assert_array_equal(cut(image, square, (12, 12)), image[8:20, 5:17])
    turned = cut(image, square, (12, 12), np.pi / 2)
    np.testing.assert_allclose(turned, np.rot90(image[8:20, 5:17]), atol=1)
    padded = np.pad(image, [(3, 3), (2, 2), (0, 0)], mode="edge")
    np.testing.assert_array_equal(cut(image, Region(-2, -3, 44, 36), (36, 44)), padded)
    means = image.reshape(15, 2, 20, 2, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(cut(image, Region(0, 0, 40, 30), (15, 20)), means, atol=1)
