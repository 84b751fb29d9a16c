import faiss
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hsgplugins.selectors import _inverted_file
from hsgplugins.selectors.ivfpq import IvfPq


def people(dimensions, noise, count=1500):
    random = np.random.default_rng(0)
    centres = random.standard_normal((count, 1, dimensions), np.float32)
    vectors = centres + noise * random.standard_normal((count, 3, dimensions), np.float32)
    return vectors[:, 1:].reshape(-1, dimensions), np.arange(count).repeat(2), vectors[:300, 0]


def fitted(gallery, labels, **options):
    selector = IvfPq(**options)
    selector.fit(gallery, labels, 0)
    return selector


def test_codes_and_scores_mean_what_the_state_says():
    gallery, labels, probes = people(16, 0.3, count=300)
    selector = fitted(gallery, labels, metric="l2")
    state, codes = selector.state(), selector.encode(gallery)
    short, short_probes = ((x - state["mean"]) @ state["axes"] for x in (gallery, probes))
    clusters = codes[:, 0] + 256 * codes[:, 1].astype(int)
    assert (clusters == cdist(short, state["centres"]).argmin(axis=1)).all()
    numbers = np.stack([codes[:, 2:] & 15, codes[:, 2:] >> 4], axis=2).reshape(len(codes), -1)
    decoded = state["words"][np.arange(8), numbers].reshape(short.shape)
    assert np.square(decoded - short).sum() < 0.15 * np.square(short).sum()
    rows, scores = selector.lookup(codes).select(probes, 20)
    distances = np.take_along_axis(cdist(short_probes, decoded, "sqeuclidean"), rows, axis=1)
    assert -scores == pytest.approx(distances, abs=0.03)


def test_it_scans_as_many_clusters_as_the_vectors_need(monkeypatch):
    monkeypatch.setattr(_inverted_file, "_LEAST_CODES_SCANNED", 0)
    shares = []
    for dimensions, noise in (12, 0.1), (128, 1.2):
        gallery, labels, probes = people(dimensions, noise)
        selector = fitted(gallery, labels)
        rows = selector.lookup(selector.encode(gallery)).select(probes, 30)[0]
        nearest = cdist(probes, gallery, "cosine").argmin(axis=1)
        assert (rows == nearest[:, None]).any(axis=1).mean() >= 0.98
        shares.append(selector.state()["scan"])
    assert shares[0] < 0.2 < 0.6 < shares[1]


def test_it_declines_where_the_code_loses_the_matches():
    gallery, labels, _ = people(200, 1.4)
    assert fitted(gallery, labels).candidates(50_000) < 2000
    assert fitted(gallery, labels, dimensions=16).candidates(50_000) == 50_000


def test_clusters_that_hold_too_few_codes_are_made_up_for(monkeypatch):
    monkeypatch.setattr(_inverted_file, "_LEAST_CODES_SCANNED", 0)
    gallery, labels, _ = people(12, 0.1)
    selector, far = fitted(gallery, labels), gallery[gallery[:, 0] > 1.5]
    rows = selector.lookup(selector.encode(far)).select(-np.eye(12, dtype=np.float32)[:1], 5)[0]
    assert len(set(rows[0])) == 5
    assert rows.min() >= 0


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_vectors_scale_does_not_matter(scale):
    gallery, labels, probes = people(16, 0.1, count=300)
    selector = fitted(gallery * scale, labels, metric="l2")
    rows = selector.lookup(selector.encode(gallery * scale)).select(probes * scale, 1)[0]
    assert (labels[rows[:, 0]] == np.arange(300)).mean() > 0.98


def test_the_programs_own_faiss_keeps_its_threads():
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(3)
    gallery, labels, probes = people(8, 0.1, count=50)
    selector = fitted(gallery, labels)
    selector.lookup(selector.encode(gallery)).select(probes, 3)
    after = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(before)
    assert after == 3
