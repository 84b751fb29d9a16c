"""The tuned engine beside the method as one would write it from the paper."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from hsgcore import Engine
from hsgcore.synthetic import synthetic_faces

# Squared whitened distances lie between 0 and about 3.
TOLERANCE = 0.01


@pytest.fixture(scope="module")
def faces():
    images, names = synthetic_faces(40, 11, size=24, seed=1)
    probes = np.arange(len(images)) % 11 == 0
    return images[~probes], np.array(names)[~probes], images[probes]


def unit(images):
    vectors = images.reshape(len(images), -1).astype(float)
    vectors -= vectors.mean(axis=1, keepdims=True)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def eigenface_scores(members, probe, whiten=True, components=None, drop=0, metric="sqeuclidean"):
    pca = PCA(len(members) - 1, whiten=whiten, svd_solver="full").fit(members)
    kept = slice(drop, components and drop + components)
    # scikit-learn whitens to unit variance, the engine to unit scatter.
    scale = np.sqrt(len(members) - 1) if whiten else 1
    inside, outside = (pca.transform(x)[:, kept] / scale for x in (members, probe[None]))
    return -cdist(outside, inside, metric)[0]


def test_paper_climbs_as_a_plain_pca_per_group_does(faces):
    gallery, names, probes = faces
    engine = Engine("paper", per_group="eigenface:whiten=true,ridge=0", group_size=20, keep=4)
    results = engine.fit(gallery, names).search(probes, trace=True)
    assert engine.levels == [20, 4, 1]
    vectors, agreed = unit(gallery), 0
    for probe, result in zip(unit(probes), results, strict=True):
        candidates = engine.order
        for groups, keep in ((20, 4), (4, 5)):  # 4 groups of 5 top the last group up to 20.
            candidates = np.concatenate(
                [
                    group[np.argsort(-eigenface_scores(vectors[group], probe))[:keep]]
                    for group in np.split(candidates, groups)
                ]
            )
        scores = eigenface_scores(vectors[candidates], probe)
        if set(candidates) == set(result.path[-1].groups[0]):
            agreed += 1
            assert result.images[0] == candidates[scores.argmax()]
            assert result.scores[0] == pytest.approx(scores.max(), abs=TOLERANCE)
    assert agreed >= 0.9 * len(probes)  # The rest part at a near-tie.


@pytest.mark.parametrize(
    ("per_group", "matcher", "reference"),
    [
        ("eigenface:whiten=true,ridge=0", "l2", {}),
        ("eigenface", "l2", {"whiten": False}),
        ("eigenface:whiten=true,ridge=0,components=8,drop=2", "l2", {"components": 8, "drop": 2}),
        ("eigenface:whiten=true,ridge=0", "cosine", {"metric": "cosine"}),
        ("eigenface:components=6", "l1", {"whiten": False, "components": 6, "metric": "cityblock"}),
    ],
)
def test_every_group_is_scored_as_scikit_learn_scores_it(faces, per_group, matcher, reference):
    gallery, names, probes = faces
    engine = Engine("paper", grouper="random", per_group=per_group, matcher=matcher, group_size=23)
    results = engine.fit(gallery, names).search(probes[:3], trace=True)
    vectors = unit(gallery)
    for probe, result in zip(unit(probes), results, strict=False):
        for step in result.path:
            for group, scores in zip(step.groups, step.scores, strict=True):
                expected = eigenface_scores(vectors[group], probe, **reference)
                expected += matcher == "cosine"
                assert scores == pytest.approx(expected, abs=TOLERANCE)


@pytest.mark.parametrize("grouper", ["random", "similarity", "dissimilarity", "annealed"])
def test_unwhitened_hierarchy_finds_the_nearest_neighbour(faces, grouper):
    gallery, names, probes = faces
    engine = Engine(
        "paper", per_group="eigenface", grouper=grouper, regrouper=grouper, group_size=12
    )
    results = engine.fit(gallery, names).search(probes[:15])
    assert len(engine.levels) > 3
    nearest = cdist(unit(probes[:15]), unit(gallery)).argmin(axis=1)
    assert [result.images[0] for result in results] == nearest.tolist()


def test_flat_ranking_is_by_each_identitys_nearest_image(faces):
    gallery, names, probes = faces
    results = Engine("eigenface").fit(gallery, names).search(probes, top=None)
    distances = cdist(probes.reshape(len(probes), -1), gallery.reshape(len(gallery), -1))
    for result, row in zip(results, distances, strict=True):
        assert result.identities[:10] == list(dict.fromkeys(names[row.argsort()]))[:10]


def test_separately_matched_branches_add_their_standard_scores(faces):
    gallery, names, probes = faces
    branches = [
        {"extractors": ["pixels"], "matcher": "l1", "weight": 3},
        {"extractors": ["pixels:normalize=unit"], "matcher": "cosine"},
    ]
    result = Engine(branches=branches, flat=True).fit(gallery, names).search(probes[:1])[0]
    l1 = -cdist(probes[:1].reshape(1, -1), gallery.reshape(len(gallery), -1), "cityblock")[0]
    cosine = unit(gallery) @ unit(probes)[0]
    fused = 0.75 * (l1 - l1.mean()) / l1.std() + 0.25 * (cosine - cosine.mean()) / cosine.std()
    assert result.scores == pytest.approx(fused[result.images], abs=1e-3)
    assert result.images[0] == fused.argmax()


def test_jointly_matched_branches_weigh_their_cosines(faces):
    gallery, names, probes = faces
    branches = [{"extractors": ["pixels"], "weight": 3}, {"extractors": ["pixels:normalize=unit"]}]
    engine = Engine(branches=branches, matcher="cosine").fit(gallery, names)
    raw = 1 - cdist(probes[:1].reshape(1, -1), gallery.reshape(len(gallery), -1), "cosine")[0]
    fused = 0.75 * raw + 0.25 * unit(gallery) @ unit(probes)[0]
    assert engine.search(probes[:1])[0].scores[0] == pytest.approx(fused.max(), abs=1e-5)
