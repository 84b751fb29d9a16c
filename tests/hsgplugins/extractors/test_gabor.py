import numpy as np
import pytest
from scipy.signal import fftconvolve
from skimage.filters import gabor_kernel

from hsgcore.errors import RecipeError
from hsgcore.synthetic import synthetic_faces
from hsgplugins.extractors.gabor import Gabor, _samples

FACES = (synthetic_faces(2, 1)[0][:, :, 4:44] / 255).astype(np.float32)


def magnitudes(image, wavelength, sigma, angle):
    """By scikit-image's kernel, less enough of its envelope to ignore a flat image."""
    kernel = gabor_kernel(1 / wavelength, angle, sigma_x=sigma, sigma_y=sigma, n_stds=6)
    kernel -= abs(kernel) * kernel.sum() / abs(kernel).sum()
    padded = np.pad(image, [(side // 2, side // 2) for side in kernel.shape], mode="symmetric")
    return abs(fftconvolve(padded.astype(float), kernel, "valid"))


def plain_reading(image, gabor, kept):
    def weights(length, cells, sigma):
        places = (kept(length, sigma) + 0.5) / length * cells
        gaps = places - (np.arange(cells)[:, None] + 0.5)
        bell = np.exp(-(gaps**2) / (2 * gabor.pooling**2))
        return bell / bell.sum(axis=1, keepdims=True)

    (height, width), (columns, rows) = image.shape, gabor.grid
    bands = []
    for wavelength in gabor.wavelengths:
        sigma = gabor.sigma * wavelength
        angles = np.linspace(0, np.pi, gabor.orientations, endpoint=False)
        maps = np.array([magnitudes(image, wavelength, sigma, angle) for angle in angles])
        maps = maps[:, kept(height, sigma)][:, :, kept(width, sigma)]
        energy = np.sqrt((maps**2).mean(axis=0))
        maps /= energy + gabor.floor * energy.mean()
        cells = weights(height, rows, sigma) @ maps @ weights(width, columns, sigma).T
        bands.append(cells.ravel() / np.linalg.norm(cells))
    return np.concatenate(bands)


@pytest.mark.parametrize(
    "gabor", [Gabor((3, 6), grid=(4, 5)), Gabor((4.5,), 5, 0.4, (3, 2), 0.6, floor=2)]
)
def test_features_are_pooled_magnitudes_of_scikit_images_wavelets(gabor):
    for face, features in zip(FACES, gabor.transform(FACES), strict=True):
        np.testing.assert_allclose(features, plain_reading(face, gabor, _samples), atol=5e-4)
        from_every_pixel = plain_reading(face, gabor, lambda length, _: np.arange(length))
        assert features @ from_every_pixel / len(gabor.wavelengths) > 0.995


@pytest.mark.parametrize("width", [40, 33])
@pytest.mark.parametrize("columns", [4, 5])
def test_mirror_is_the_left_half_of_an_images_features_plus_its_reflections(width, columns):
    faces = FACES[:, :, :width]
    plain = Gabor((4,), grid=(columns, 3))
    both = plain.transform(faces) + plain.transform(faces[:, :, ::-1])
    left = both.reshape(2, -1, columns)[:, :, : (columns + 1) // 2].reshape(2, -1)
    np.testing.assert_allclose(
        Gabor((4,), grid=(columns, 3), mirror=True).transform(faces),
        left / np.linalg.norm(left, axis=1, keepdims=True),
        atol=1e-5,
    )


def test_brightness_and_contrast_change_nothing():
    np.testing.assert_allclose(
        Gabor().transform(0.3 * FACES + 0.5), Gabor().transform(FACES), atol=1e-4
    )


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (48, 48)])
def test_a_flat_frame_of_any_size_gives_zeros(shape):
    assert not Gabor().transform(np.full((2, *shape), 0.7, np.float32)).any()


def test_too_many_features_are_refused():
    with pytest.raises(RecipeError, match="smaller grid"):
        Gabor(grid=(1000, 1000))


def test_normalising_by_cell_centres_the_roots_and_evens_their_lengths():
    images = np.random.default_rng(0).random((2, 24, 20), np.float32)
    options = {"wavelengths": (4, 6), "orientations": 4, "grid": (2, 3)}
    roots = np.sqrt(Gabor(**options).transform(images)).reshape(2, 8, 6)
    cells = Gabor(**options, normalize="cell").transform(images).reshape(2, 8, 6)
    for image, cell in np.ndindex(2, 6):
        lengths = roots[image].std(axis=0) * np.sqrt(8)
        centred = roots[image, :, cell] - roots[image, :, cell].mean()
        expected = centred / (lengths[cell] + 0.1 * lengths.mean())
        np.testing.assert_allclose(cells[image, :, cell], expected, atol=1e-4)
