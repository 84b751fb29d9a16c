import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from hsgcore.errors import InputError
from hsgplugins.extractors.fisherface import Fisherface

RNG = np.random.default_rng(0)
LABELS = np.repeat([7, 3, 11, 40], [10, 25, 15, 30])
DATA = (RNG.normal(size=(41, 100))[LABELS] + RNG.normal(size=(80, 100))).astype(np.float32)


def features(labels=LABELS, **options):
    fisherface = Fisherface(**options)
    fisherface.fit(DATA, labels, 0)
    return fisherface.transform(DATA)


def test_without_a_ridge_it_is_scikit_learns_lda_after_pca():
    reduced = PCA(20, svd_solver="full").fit_transform(DATA.astype(float))
    expected = LinearDiscriminantAnalysis(solver="eigen").fit_transform(reduced, LABELS)
    found = features(pca=20, ridge=1e-9)
    np.testing.assert_allclose(found * np.sign(found[0] * expected[0]), expected, atol=2e-3)


def test_components_keeps_the_most_telling():
    np.testing.assert_allclose(features(components=2), features()[:, :2], atol=1e-3)


def test_with_one_image_each_it_keeps_the_distances():
    found = features(np.arange(80))
    ratios = np.linalg.norm(found[1:] - found[0], axis=1) / np.linalg.norm(
        DATA[1:] - DATA[0], axis=1
    )
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-4)


def test_it_asks_for_identities():
    assert Fisherface.uses_identities
    with pytest.raises(InputError, match="identity"):
        features(None)


@pytest.mark.parametrize(("decay", "kept"), [(1, 40), (0.5, 8)])
def test_strong_axes_are_kept_past_the_limits(decay, kept):
    random, labels = np.random.default_rng(0), np.arange(2000) // 2
    vectors = random.normal(size=(1000, 40))[labels] + random.normal(size=(2000, 40))
    vectors = (vectors * decay ** np.arange(40)).astype(np.float32)
    fisherface = Fisherface(components=8, pca=10, ridge=0.3, strong=0.3)
    fisherface.fit(vectors, labels, 0)
    assert fisherface.transform(vectors).shape == (2000, kept)
