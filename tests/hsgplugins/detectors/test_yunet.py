import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from hsgcore.contracts import Box
from hsgcore.models import MODELS
from hsgplugins.detectors._yunet import YuNet
from hsgplugins.detectors.yunet import YuNetDetector
from tests.photos import group_photo, holds, lfw_photo, scaled


@pytest.fixture
def photo(shared, models):
    return lfw_photo(shared, "Aaron_Eckhart")


def only_face(image, **options):
    [[face]] = YuNetDetector(**options).detect([image])
    return face


def test_the_networks_outputs_are_read_as_opencv_reads_them(photo):
    image, model = np.ascontiguousarray(photo[10:234, 30:222]), MODELS["yunet"]
    reference = cv2.FaceDetectorYN.create(str(model.path), "", (192, 224), 0.8)
    [expected] = reference.detect(np.ascontiguousarray(image[..., ::-1]))[1]
    cells = YuNet(model.read()).cells(image, 0.8)
    confidence, centre, size, landmarks = np.split(cells[cells[:, 0].argmax()], [1, 3, 5])
    np.testing.assert_allclose([*centre - size / 2, *size, *landmarks, *confidence], expected, 1e-3)


@pytest.mark.parametrize("factor", [0.25, 0.6, 3, 12])
def test_landmarks_keep_their_place_at_any_scale(photo, factor):
    found = only_face(scaled(photo, factor)).landmarks
    np.testing.assert_allclose((found + 0.5) / factor - 0.5, only_face(photo).landmarks, atol=7)


@pytest.mark.parametrize("degrees", [-35, 25])
def test_the_crop_undoes_a_tilt(photo, degrees):
    tilted = np.array(Image.fromarray(photo).rotate(degrees, Image.BICUBIC))
    crops = [YuNetDetector().crop(image, only_face(image)) for image in (photo, tilted)]
    assert np.corrcoef([crop.ravel() for crop in crops])[0, 1] > 0.9


def test_landmarks_are_found_in_a_bare_box_and_in_a_crop(photo):
    face, detector = only_face(photo), YuNetDetector()
    in_box = detector.locate_landmarks(photo, Box(70, 75, 110, 110))
    np.testing.assert_allclose(in_box, face.landmarks, atol=5)
    in_crop = detector.locate_landmarks(photo[80:185, 80:170], None)
    np.testing.assert_allclose(in_crop + 80, face.landmarks, atol=6)


def test_smallest_sets_how_small_a_face_is_found(photo):
    crowd, [centre] = group_photo([photo], (1500, 3000), face_width=28)
    assert YuNetDetector(smallest=0.05).detect([crowd]) == [[]]
    assert holds(only_face(crowd, smallest=0.008), centre)


def test_pictures_of_no_face_give_no_box(models):
    pictures = [data.coffee(), data.brick(), data.rocket(), data.cat(), data.coins()]
    assert YuNetDetector().detect(pictures) == [[]] * len(pictures)
