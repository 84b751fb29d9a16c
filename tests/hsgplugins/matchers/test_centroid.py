import numpy as np
import pytest

from hsgcore import Engine
from hsgcore.arrays import unit_rows
from hsgcore.products import Members, Products
from hsgplugins.matchers.centroid import Centroid


def plain_scores(members, labels, probes, centring):
    members, probes = unit_rows(members), unit_rows(probes)
    centre = centring * np.mean([members[labels == one].mean(0) for one in set(labels)], axis=0)
    members, probes = unit_rows(members - centre), unit_rows(probes - centre)
    centroids = unit_rows(np.array([members[labels == label].sum(0) for label in labels]))
    return probes @ (0.99 * centroids + 0.01 * members).T


@pytest.mark.parametrize("centring", [0, 0.7])
@pytest.mark.parametrize("labelled", [True, False])
def test_it_agrees_with_a_plain_reading(centring, labelled):
    random = np.random.default_rng(0)
    members, probes = (random.normal(1, 1, (3, n, 16)).astype(np.float32) for n in (12, 4))
    labels = random.integers(5, size=(3, 12)) if labelled else np.tile(np.arange(12), (3, 1))
    known = Members.of(members, labels=labels if labelled else None)
    found = Centroid(centring).score_products(Products.of(members, probes)._replace(members=known))
    expected = [
        plain_scores(*group, centring) for group in zip(members, labels, probes, strict=True)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_persons_mean_beats_a_nearer_image_and_their_closest_image_is_reported():
    angles = np.radians([-20, 24, 15, 0])
    *gallery, probe = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)

    def answer(matcher):
        engine = Engine(extractors=[], matcher=matcher, flat=True)
        [result] = engine.fit(np.array(gallery), ["Ada", "Ada", "Grace"]).search(probe[None])
        return result.identities[0], result.images[0]

    assert answer("cosine") == ("Grace", 2)
    assert answer("centroid:centring=0") == ("Ada", 0)
