import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import exposure

from hsgcore.errors import RecipeError
from hsgcore.synthetic import synthetic_faces
from hsgplugins.extractors.contrast import Contrast
from hsgplugins.extractors.equalize import Equalize
from hsgplugins.extractors.gamma import Gamma
from hsgplugins.extractors.resize import Resize
from hsgplugins.extractors.tantriggs import TanTriggs

GREY = synthetic_faces(3, 2)[0][:, :, 4:44]
FACES = (GREY / 255).astype(np.float32)


def equalising_table(counts):
    return counts.cumsum() / counts.sum()


def test_global_equalisation_is_the_cumulative_histogram_from_black_to_white():
    for grey, result in zip(GREY, Equalize().transform(FACES), strict=True):
        shares = equalising_table(np.bincount(grey.ravel()))[grey]
        expected = (shares - shares.min()) / (1 - shares.min())
        np.testing.assert_allclose(result, expected, atol=0.51 / 255)


@pytest.mark.parametrize("clip", [2, 256])
def test_clahe_blends_the_clipped_histograms_of_neighbouring_tiles(clip):
    columns, rows, side = 3, 2, 128
    noise = np.random.default_rng(0).normal(0, 12, (rows * side, columns * side))
    grey = np.clip(noise + np.linspace(40, 200, columns * side), 0, 255).astype(np.uint8)

    def shares(tiles):
        places = (np.arange(tiles * side) / side - 0.5).clip(0, tiles - 1)
        return np.maximum(1 - abs(places - np.arange(tiles)[:, None]), 0)

    expected = np.zeros(grey.shape)
    for band, down in zip(np.vsplit(grey, rows), shares(rows), strict=True):
        for tile, across in zip(np.hsplit(band, columns), shares(columns), strict=True):
            counts = np.minimum(np.bincount(tile.ravel(), minlength=256), clip * tile.size / 256)
            counts = counts + (tile.size - counts.sum()) / 256
            expected += np.outer(down, across) * equalising_table(counts)[grey]
    result = Equalize("clahe", (columns, rows), clip).transform(np.float32(grey[None] / 255))
    # OpenCV hands the excess out in whole counts.
    np.testing.assert_allclose(result[0], expected, atol=2 / 255)


@pytest.mark.parametrize("options", [(0.2, 1, 2, 0.1, 10), (0.5, 0, 3, 0.3, 2)])
def test_tantriggs_follows_the_papers_equations(options):
    gamma, inner, outer, alpha, tau = options
    faces = FACES + np.random.default_rng(0).random(FACES.shape, np.float32) / 20
    for face, result in zip(faces, TanTriggs(*options).transform(faces), strict=True):
        image = face.astype(float) ** gamma
        image = gaussian_filter(image, inner) - gaussian_filter(image, outer)
        image /= np.mean(abs(image) ** alpha) ** (1 / alpha)
        image /= np.mean(np.minimum(tau, abs(image)) ** alpha) ** (1 / alpha)
        np.testing.assert_allclose((2 * result - 1) * tau, tau * np.tanh(image / tau), atol=5e-3)


def test_tantriggs_refuses_an_empty_band():
    with pytest.raises(RecipeError, match="inner must be smaller"):
        TanTriggs(inner=2, outer=2)


def test_contrast_is_detail_over_its_local_strength():
    for face, result in zip(FACES, Contrast(1.5, 3).transform(FACES), strict=True):
        detail = face - gaussian_filter(face.astype(float), 1.5)
        strength = gaussian_filter(abs(detail), 3)
        expected = 0.5 + detail / (strength + strength.mean() / 10) / 8
        np.testing.assert_allclose(result, expected.clip(0, 1), atol=1e-4)


@pytest.mark.parametrize("extractor", [TanTriggs(), Contrast()])
def test_lighting_filters_ignore_exposure_and_make_flat_frames_grey(extractor):
    np.testing.assert_allclose(
        extractor.transform(FACES / 4), extractor.transform(FACES), atol=5e-3
    )
    flat = np.float32([0, 0.3, 1])[:, None, None] * np.ones((9, 7), np.float32)
    np.testing.assert_array_equal(extractor.transform(flat), 0.5)


def test_gamma_is_scikit_images_and_its_offset_lifts_black_alone():
    np.testing.assert_allclose(
        Gamma(0.4, offset=0).transform(FACES), exposure.adjust_gamma(FACES, 0.4), atol=1e-6
    )
    ends = Gamma(0.5, offset=1 / 3).transform(np.float32([[[0, 1]]]))
    np.testing.assert_allclose(ends, [[[0.5, 1]]], atol=1e-6)


def test_resize_averages_to_width_by_height():
    expected = FACES.reshape(6, 12, 4, 10, 4).mean(axis=(2, 4))
    np.testing.assert_allclose(Resize((10, 12)).transform(FACES), expected, atol=1e-6)
    assert Resize((10, 12)).input_size == (12, 10)


@pytest.mark.parametrize("stage", [Resize(size=(5, 7)), Gamma()])
def test_filters_that_keep_colour_treat_each_channel_as_a_grey_image(stage):
    images = np.random.default_rng(0).random((2, 12, 10, 3), np.float32)
    channels = [stage.transform(images[..., channel].copy()) for channel in range(3)]
    np.testing.assert_allclose(stage.transform(images), np.stack(channels, axis=-1), atol=1e-6)
