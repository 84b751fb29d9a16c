import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from hsgcore.albums.linkage import average_linkage
from hsgcore.arrays import unit_rows


def clustered(sizes, noise, seed):
    random = np.random.default_rng(seed)
    people = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    vectors = random.normal(size=(len(sizes), 48))[people]
    vectors += noise * random.normal(size=vectors.shape)
    return unit_rows(vectors.astype(np.float32)), people


@pytest.mark.parametrize("seed", range(4))
def test_it_follows_scipy_where_clusters_overlap(seed):
    vectors, people = clustered(np.random.default_rng(seed).integers(1, 12, 120), 1.0, seed)
    expected = fcluster(linkage(vectors, "average", "cosine"), 1 - 0.35, "distance")
    assert adjusted_rand_score(expected, people) < 0.98
    assert adjusted_rand_score(expected, average_linkage(vectors, 0.35)) > 0.97


def test_it_finds_large_and_small_clusters_without_comparing_all_pairs():
    vectors, people = clustered([1500, 300, *[5] * 1500, *[1] * 700], 0.4, 0)
    found = average_linkage(vectors, 0.7)
    assert adjusted_rand_score(people, found) > 0.999
    assert abs(len(set(found)) - len(set(people))) < 20


def test_a_chain_of_neighbours_is_not_one_cluster():
    angles = np.linspace(0, np.pi / 2, 50)
    arc = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    found = average_linkage(arc, 0.95)
    assert found[0] != found[-1]


def test_one_vector_identical_vectors_and_zeros():
    assert average_linkage(np.ones((1, 1), np.float32), 0.5).tolist() == [0]
    assert not average_linkage(np.full((700, 4), 0.5, np.float32), 0.9).any()
    assert len(set(average_linkage(np.zeros((300, 4), np.float32), 0.5))) == 300
