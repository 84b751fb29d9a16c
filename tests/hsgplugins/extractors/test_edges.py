import numpy as np
import pytest

from hsgcore.synthetic import synthetic_faces
from hsgplugins.extractors.edges import Edges
from hsgplugins.matchers.elastic import Elastic

Y, X = np.mgrid[:96, :80].astype(np.float32)


def central_cell(image):
    return Edges().transform(np.float32(image)[None]).reshape(24, 16, 12)[12, 8]


@pytest.mark.parametrize("direction", range(8))
def test_a_slope_fills_the_bin_of_its_direction(direction):
    angle = direction * np.pi / 4
    cell = central_cell(0.5 + 0.004 * (X * np.cos(angle) + Y * np.sin(angle)))
    expected = np.eye(8)[direction] / np.cbrt(1.3)  # An even slope, over itself plus the floor.
    np.testing.assert_allclose(cell[:8], expected, atol=0.02)


@pytest.mark.parametrize("direction", range(4))
def test_a_valley_fills_the_ridge_bin_of_its_direction(direction):
    angle = direction * np.pi / 4
    across = (X - 42) * np.cos(angle) + (Y - 49.5) * np.sin(angle)
    assert central_cell(across**2 / 4000)[8:].argmax() == direction


def test_a_flat_part_of_an_image_is_exactly_zero():
    image = np.random.default_rng(0).random((1, 96, 80), np.float32)
    image[:, 40:] = 0.8
    assert not Edges().transform(image)[:, 16:].any()


def test_with_elastic_a_shifted_and_partly_covered_face_finds_itself():
    faces = np.float32(synthetic_faces(8, 1, size=96)[0] / 255)
    probes = np.roll(faces, (4, 12), axis=(1, 2))
    probes[:, 60:] = np.random.default_rng(0).random(probes[:, 60:].shape)
    scores = Elastic().score(Edges().transform(faces)[None], Edges().transform(probes)[None])
    assert scores[0].argmax(axis=1).tolist() == list(range(8))


def test_a_grid_finer_than_the_image_is_refused():
    with pytest.raises(ValueError, match="a pixel for each cell"):
        Edges(size=(8, 8))
