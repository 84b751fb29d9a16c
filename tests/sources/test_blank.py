import cv2
import numpy as np
import pytest

from hsgcore.errors import UnusableImage
from hsgcore.sources import read_source, refuse_blank
from hsgcore.synthetic import synthetic_faces

FACE = synthetic_faces(1, 1, size=64)[0][0]


@pytest.mark.parametrize("colour", [0, 12, 128, 255, (0, 0, 255), (250, 120, 10)])
@pytest.mark.parametrize("shape", [(32, 32), (112, 92), (240, 320)])
@pytest.mark.parametrize(("noise", "shading"), [(0, 0), (1, 0), (4, 0), (0, 10), (2, 10)])
def test_flat_frames_are_refused(colour, shape, noise, shading):
    frame = np.full(shape + np.shape(colour), colour, float)
    frame += np.random.default_rng(0).normal(0, noise, frame.shape)
    frame.T[:] += np.linspace(0, shading, shape[0])
    with pytest.raises(UnusableImage, match="no face"):
        refuse_blank(frame.clip(0, 255).astype(np.uint8))


def test_a_covered_cameras_compressed_noise_is_refused():
    frame = np.random.default_rng(0).normal(8, 4, (480, 640, 3)).clip(0, 255).astype(np.uint8)
    with pytest.raises(UnusableImage, match="no face"):
        refuse_blank(cv2.imdecode(cv2.imencode(".jpg", frame)[1], cv2.IMREAD_COLOR))


def test_an_image_of_a_few_pixels_is_refused():
    with pytest.raises(UnusableImage, match="1x1 pixels is too small"):
        refuse_blank(FACE[:1, :1])


def is_refused(image):
    try:
        refuse_blank(image)
    except UnusableImage:
        return True
    return False


def test_faint_faces_small_faces_and_vectors_pass():
    canvas = np.full((1500, 2000), 255, np.uint8)
    canvas[600:664, 800:864] = FACE
    usable = [FACE // 32, FACE // 8 + 200, canvas, np.zeros(4, np.float32)]
    assert not any(map(is_refused, usable))


def test_every_dark_face_of_yale_b_passes(shared):
    samples = read_source(shared / "data/yaleb").samples
    assert [sample.path for sample in samples if is_refused(sample.load())] == []
