import numpy as np
import pytest
from skimage.transform import estimate_transform

from hsgcore.features.alignment import align, similarity_transform, transformed_points, warp

TEMPLATE = np.array([(10, 12), (30, 12), (20, 22), (12, 30), (28, 30)])


@pytest.mark.parametrize("seed", range(5))
def test_the_transform_is_scikit_images(seed):
    points = np.random.default_rng(seed).uniform(0, 500, (5, 2))
    expected = estimate_transform("similarity", points, TEMPLATE).params[:2]
    np.testing.assert_allclose(similarity_transform(points, TEMPLATE), expected, atol=1e-9)


@pytest.mark.parametrize("zoom", [0.5, 1, 2.3, 5.5])
def test_a_face_of_any_size_lands_on_the_template(zoom):
    """Each pixel holds its own coordinates, so the crop shows where it came from."""
    image = np.dstack([*np.indices((256, 256))[::-1], np.zeros((256, 256))]).astype(np.uint8)
    turn = zoom * np.array([[0.8, -0.6], [0.6, 0.8]])
    landmarks = transformed_points(np.column_stack([turn, [128, 128]]), TEMPLATE - 20)
    crop = align(image, landmarks, TEMPLATE, (44, 40))
    assert crop.shape == (44, 40, 3)
    np.testing.assert_allclose(crop[TEMPLATE[:, 1], TEMPLATE[:, 0], :2], landmarks, atol=1.01)


def test_a_large_face_is_averaged_rather_than_sampled():
    stripes = np.tile(np.uint8([0, 254]), (400, 200))
    crop = warp(stripes, np.array([[1 / 8, 0, -2], [0, 1 / 8, -2]]), (40, 40))
    assert np.abs(crop.astype(int) - 127).max() < 25


@pytest.mark.parametrize("landmarks", [np.full((5, 2), 9000), 10 * TEMPLATE + 9000])
def test_landmarks_that_coincide_or_lie_outside_give_a_black_crop(landmarks):
    assert not align(np.full((50, 50), 200, np.uint8), landmarks, TEMPLATE, (44, 40)).any()
