import numpy as np
import pytest
from scipy.stats import multivariate_normal

from hsgcore import Engine, Gallery
from hsgplugins.matchers.plda import Plda


def people(counts, seed=0):
    """Vectors whose first two features vary far more within a person than between people."""
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(counts)), counts)
    centres = random.normal(size=(len(counts), 6)) * [4, 4, 1, 1, 1, 1]
    noise = random.normal(size=(len(labels), 6)) * [6, 6, 0.1, 0.1, 0.1, 0.1]
    return np.float32(centres[labels] + noise + 3), labels


def test_scores_are_the_log_likelihood_ratio_of_the_two_covariance_model():
    vectors, labels = people([3, 5, 8, 1] * 40)
    matcher = Plda(ridge=0.01)
    matcher.fit(vectors, labels, 0)
    vectors = vectors.astype(float)
    mean, each = vectors.mean(axis=0), [vectors[labels == label] for label in range(160)]
    within = sum(len(x) * np.cov(x.T, bias=True) for x in each) / (len(vectors) - len(each))
    between = np.mean(
        [np.outer(x.mean(0) - mean, x.mean(0) - mean) - within / len(x) for x in each], axis=0
    )
    total = between + within + 0.01 * vectors.var(axis=0).mean() * np.eye(6)
    one_person = multivariate_normal(
        np.tile(mean, 2), np.block([[total, between], [between, total]])
    )
    anyone = multivariate_normal(mean, total)
    members, probes = vectors[:10], vectors[5:9] + 0.1
    expected = [
        [one_person.logpdf(np.r_[p, m]) - anyone.logpdf(p) - anyone.logpdf(m) for m in members]
        for p in probes
    ]
    scores = matcher.score(np.float32(members)[None], np.float32(probes)[None])
    np.testing.assert_allclose(scores[0], expected, atol=2e-3)


@pytest.mark.parametrize("flat", [True, False])
def test_it_learns_to_ignore_what_varies_within_a_person(flat):
    vectors, labels = people([8] * 40)

    def rank1(matcher):
        engine = Engine(extractors=["eigenface"], matcher=matcher, flat=flat)
        results = engine.fit(vectors[::2], labels[::2]).search(vectors[1::2])
        return np.mean([result.identities[0] for result in results] == labels[1::2])

    assert rank1("plda:ridge=0.001") > 0.9
    assert rank1("l2") < 0.5


def test_a_reopened_gallery_keeps_what_it_learnt(tmp_path):
    vectors, labels = people([8] * 12)
    names = [f"person {label}" for label in labels]
    recipe = {"extractors": ["eigenface"], "matcher": "plda:ridge=0.001"}
    with Gallery.open(tmp_path / "g.hsg", create=True, recipe=recipe) as gallery:
        gallery.enroll(vectors[::2], names[::2])
    with Gallery.open(tmp_path / "g.hsg") as gallery:
        found = [match.candidates[0].identity for match in gallery.identify(vectors[1::2])]
    assert np.mean(np.array(found) == names[1::2]) > 0.9
