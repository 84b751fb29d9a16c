import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from hsgcore.products import Products
from hsgplugins.matchers.collaborative import Collaborative


@pytest.mark.parametrize(("members", "dimensions"), [(1, 5), (12, 40), (30, 3), (75, 90)])
@pytest.mark.parametrize("probes", [1, 4])
def test_scores_are_ridge_coefficients_of_unit_vectors(members, dimensions, probes):
    random = np.random.default_rng(members)
    vectors = random.normal(size=(9, members + probes, dimensions))
    vectors = np.float32(vectors * random.uniform(0.01, 100, (9, members + probes, 1)))
    vectors[1, 0] = vectors[1, members - 1]
    vectors[2, 0] = vectors[2, -1] = 0
    scores = Collaborative(0.05).score_products(Products.of(*np.split(vectors, [members], axis=1)))
    for group, result in zip(vectors, scores, strict=True):
        unit = normalize(group.astype(float)).T
        ridge = Ridge(0.05, fit_intercept=False).fit(unit[:, :members], unit[:, members:])
        np.testing.assert_allclose(result, ridge.coef_.reshape(result.shape), atol=1e-4)


@pytest.mark.parametrize("probes", [1, 4])
def test_with_gamma_scores_are_kernel_ridge_predictions_of_each_member(probes):
    vectors = np.random.default_rng(0).normal(size=(3, 20 + probes, 6)).astype(np.float32)
    products = Products.of(*np.split(vectors, [20], axis=1))
    scores = Collaborative(0.02, gamma=0.5).score_products(products)
    for group, result in zip(vectors, scores, strict=True):
        unit = normalize(group.astype(float))
        kernel = (np.exp(0.5 * unit @ unit[:20].T) - 1) / (np.exp(0.5) - 1)
        ridge = KernelRidge(0.02, kernel="precomputed").fit(kernel[:20], np.eye(20))
        np.testing.assert_allclose(result, ridge.predict(kernel[20:]), atol=1e-4)


def test_pooled_scores_are_each_persons_total():
    vectors = np.random.default_rng(0).normal(size=(1, 7, 9)).astype(np.float32)
    products = Products.of(vectors[:, :5], vectors[:, 5:])
    products.members.labels = np.array([[4, 9, 4, 2, 9]])
    a, b, c, d, e = Collaborative().score_products(products)[0].T
    pooled = Collaborative(pooled=True).score_products(products)[0].T
    np.testing.assert_allclose(pooled, [a + c, b + e, a + c, d, b + e], atol=1e-6)
