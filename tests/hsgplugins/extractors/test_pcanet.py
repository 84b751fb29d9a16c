import numpy as np
import pytest
from scipy.ndimage import correlate
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.image import extract_patches_2d

from hsgcore.synthetic import synthetic_faces
from hsgplugins.extractors.pcanet import Pcanet

IMAGES = np.random.default_rng(0).random((6, 12, 10), np.float32).cumsum(axis=1) / 12


def fitted(images, **options):
    network = Pcanet(**options)
    network.fit(images, None, 0)
    return network


def filtered(image, filters):
    return [correlate(np.float64(image), f.reshape(3, 3), mode="reflect") for f in filters]


def test_each_stage_learns_the_principal_axes_of_its_centred_patches():
    state = fitted(IMAGES, size=(10, 12), filters=3, patch=3).state()
    second_inputs = [m for image in IMAGES for m in filtered(image, state["first"])]
    for maps, filters in ((IMAGES, state["first"]), (second_inputs, state["second"])):
        patches = [extract_patches_2d(np.pad(m, 1, "symmetric"), (3, 3)) for m in maps]
        patches = np.reshape(patches, (-1, 9))
        svd = TruncatedSVD(3, algorithm="arpack").fit(patches - patches.mean(1, keepdims=True))
        np.testing.assert_allclose(abs(svd.components_ @ filters.T), np.eye(3), atol=1e-3)


def test_features_are_roots_of_block_histograms_of_the_signs():
    network = fitted(IMAGES, size=(10, 12), filters=3, patch=3, block=(4, 6), features=None)
    state, counts = network.state(), []
    for first_map in filtered(IMAGES[0], state["first"]):
        codes = sum((m > 0) << bit for bit, m in enumerate(filtered(first_map, state["second"])))
        for top in (0, 6):
            for left in (0, 4, 8):
                counts += list(np.bincount(codes[top : top + 6, left : left + 4].ravel(), None, 8))
    expected = np.sqrt(np.divide(counts, sum(counts)))
    np.testing.assert_allclose(network.transform(IMAGES[:1])[0], expected, atol=1e-6)


def test_hashing_keeps_the_cosines():
    faces = np.float32(synthetic_faces(3, 2)[0] / 255)
    whole = fitted(faces, features=None).transform(faces)
    hashed = fitted(faces).transform(faces)
    assert hashed.shape[1] < whole.shape[1] / 10
    np.testing.assert_allclose(hashed @ hashed.T, whole @ whole.T, atol=0.02)


@pytest.mark.parametrize("options", [{"patch": 4}, {"size": (1024, 1024)}])
def test_impossible_options_are_refused(options):
    with pytest.raises(ValueError, match=r"odd|memory"):
        Pcanet(**options)


def test_a_large_gallery_gets_shorter_features_also_once_restored():
    restored = Pcanet(size=(10, 12))
    restored.restore(fitted(IMAGES.repeat(1000, axis=0), size=(10, 12)).state())
    assert restored.transform(IMAGES).shape == (6, 12_500)
