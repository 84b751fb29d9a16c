import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hsgcore import Engine, HsgError
from hsgcore.errors import InputError
from hsgcore.evaluation.trials import held_bytes
from hsgcore.search import pool
from hsgcore.synthetic import synthetic_faces


def clusters(people, each, dimensions=24, probes=60, noise=0.6):
    random = np.random.default_rng(people)
    centres = random.normal(size=(people, dimensions))
    labels, asked = np.repeat(np.arange(people), each), random.integers(people, size=probes)
    gallery, probes = (
        centres[who] + noise * random.normal(size=(len(who), dimensions)) for who in (labels, asked)
    )
    return gallery.astype(np.float32), labels, probes.astype(np.float32), asked


ONE_BLOCK = {"group_size": 12, "keep": 3}
SEVERAL_BLOCKS = {"group_size": 4, "keep": 2}


@pytest.mark.parametrize("shape", [ONE_BLOCK, SEVERAL_BLOCKS, {"flat": True}])
@pytest.mark.parametrize("regrouper", ["sequential", "random", "dissimilarity"])
def test_a_batch_gives_what_single_calls_give(shape, regrouper):
    gallery, labels, probes, _ = clusters(200, 6, probes=70)
    engine = Engine("paper", grouper="random", regrouper=regrouper, **shape).fit(gallery, labels)
    batch = engine.search(probes)
    for index in range(0, 70, 7):
        alone = engine.search(probes[index : index + 1])[0]
        assert alone.identities == batch[index].identities
        assert alone.scores == pytest.approx(batch[index].scores, abs=1e-3)


@pytest.mark.parametrize("shape", [ONE_BLOCK, SEVERAL_BLOCKS])
def test_everyone_is_ranked_by_level_reached_then_standing(shape):
    gallery, labels, probes, _ = clusters(300, 4, probes=5)
    engine = Engine("paper", grouper="random", **shape).fit(gallery, labels)
    assert (len(engine.index.hierarchy.blocks) > 1) == (shape is SEVERAL_BLOCKS)
    results = engine.search(probes, top=None, trace=True)
    for result, few in zip(results, engine.search(probes, top=30), strict=True):
        merit = {}
        for step in result.path:
            for group, scores in zip(step.groups, step.scores, strict=True):
                for label, standing in zip(
                    labels[group], (scores - scores.mean()) / scores.std(), strict=True
                ):
                    merit[label] = max(merit.get(label, (0, 0)), (step.level, standing))
        assert sorted(result.identities) == list(range(300))
        assert result.reached == [merit[label][0] for label in result.identities]
        ranked = np.array([100 * merit[label][0] + merit[label][1] for label in result.identities])
        assert (np.diff(ranked) < 1e-3).all()
        assert (np.diff(result.scores) <= 0).all()
        assert labels[result.images].tolist() == result.identities
        assert few.identities == result.identities[:30]


@pytest.mark.parametrize("shape", [ONE_BLOCK, SEVERAL_BLOCKS])
def test_a_path_shows_each_groups_best_going_on(shape):
    gallery, labels, probes, _ = clusters(300, 4, probes=1)
    engine = Engine("paper", grouper="random", **shape).fit(gallery, labels)
    path = engine.search(probes, trace=True)[0].path
    assert [len(step.groups) for step in path] == engine.levels
    arriving = np.arange(len(gallery))
    for step in path[:-1]:
        assert sorted(np.concatenate(step.groups)) == sorted(arriving)
        for group, scores, kept in zip(step.groups, step.scores, step.kept, strict=True):
            assert kept.tolist() == group[np.argsort(-scores, kind="stable")[: len(kept)]].tolist()
        arriving = np.concatenate(step.kept)
    assert sorted(path[-1].groups[0]) == sorted(arriving)
    assert engine.search(probes)[0].path is None


def test_the_seed_decides_the_groups():
    gallery, labels, probes, _ = clusters(50, 6)
    first, again, other = (Engine("paper", seed=seed).fit(gallery, labels) for seed in (1, 1, 2))
    assert list(first.search(probes)) == list(again.search(probes))
    assert first.order.tolist() != other.order.tolist()


def test_answers_do_not_depend_on_where_inner_products_come_from(monkeypatch):
    gallery, labels, probes, _ = clusters(100, 6, dimensions=256, probes=400, noise=2)
    with_table = Engine("paper", grouper="random", **ONE_BLOCK).fit(gallery, labels)
    monkeypatch.setattr(pool, "_MIN_TABLE_DIMENSIONS", 10**6)
    without = Engine("paper", grouper="random", **ONE_BLOCK).fit(gallery, labels)
    expected, found = with_table.search(probes).answers, without.search(probes).answers
    assert held_bytes(with_table) > held_bytes(without) + 600**2
    assert (expected.images == found.images).mean() > 0.99


def test_blocks_keep_no_tables_however_many_probes_come():
    gallery, labels, probes, _ = clusters(200, 6, dimensions=256, probes=500)
    engine = Engine("paper", grouper="random", regrouper="random", **SEVERAL_BLOCKS)
    before = held_bytes(engine.fit(gallery, labels))
    engine.search(probes)
    assert held_bytes(engine) == before


def test_each_level_uses_its_own_plugins():
    gallery, labels, probes, _ = clusters(50, 6, probes=1)
    levels = {1: {"matcher": "l1"}, "last": {"matcher": "cosine"}}
    engine = Engine(extractors=[], levels=levels, **ONE_BLOCK).fit(gallery, labels)
    first, second, *_, last = engine.search(probes, trace=True)[0].path
    gaps = gallery - probes[0]
    cosines = gallery @ probes[0] / np.linalg.norm(gallery, axis=1) / np.linalg.norm(probes)
    for step, expected in (
        (first, -abs(gaps).sum(1)),
        (second, -(gaps**2).sum(1)),
        (last, cosines),
    ):
        assert step.scores[0] == pytest.approx(expected[step.groups[0]], rel=1e-4, abs=1e-4)


FACES = synthetic_faces(6, 4, size=16)[0]
BLACK = np.zeros_like(FACES)
AWKWARD = {
    "duplicates": (np.repeat(FACES[::4], 20, axis=0), np.repeat(np.arange(6), 20)),
    "all the same": (np.repeat(FACES[:1], 30, axis=0), np.arange(30)),
    "some black": (np.concatenate([FACES, BLACK]), np.arange(48) // 4),
    "all black": (BLACK, np.arange(24) // 4),
    "one image": (FACES[:1], ["a"]),
    "one identity": (FACES, ["a"] * 24),
    "smaller than a group": (FACES[:3], ["a", "b", "c"]),
}


@pytest.mark.parametrize("gallery", AWKWARD)
@pytest.mark.parametrize(
    "recipe",
    [
        {"preset": "eigenface"},
        {"preset": "whitened"},
        {"preset": "paper"},
        {"preset": "paper", "grouper": "similarity", "regrouper": "annealed"},
        {
            "preset": "paper",
            "per_group": "eigenface:whiten=true,drop=3,ridge=0",
            "matcher": "cosine",
        },
        {"preset": "paper", "per_group": "eigenface:whiten=true,ridge=0", "matcher": "l1"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_awkward_galleries_give_finite_results(gallery, recipe):
    images, identities = AWKWARD[gallery]
    engine = Engine(**recipe, group_size=8, keep=2).fit(images, identities)
    for result in engine.search(np.concatenate([FACES[:2], BLACK[:1]]), top=None):
        assert sorted(result.identities) == sorted(set(identities))
        assert np.isfinite(result.scores).all()


def test_duplicates_do_not_hide_the_right_person():
    engine = Engine("paper", group_size=8, keep=2).fit(*AWKWARD["duplicates"])
    assert [result.identities[0] for result in engine.search(FACES[::4])] == list(range(6))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_vectors_does_not_matter(scale):
    gallery, labels, probes, _ = clusters(50, 6, dimensions=100)
    plain, scaled = (
        Engine("paper", grouper="random").fit(gallery * s, labels).search(probes * s, top=1)
        for s in (1, scale)
    )
    assert (plain.answers.labels == scaled.answers.labels).all()


def test_images_of_other_sizes_and_colours_are_brought_to_the_gallerys():
    engine = Engine("paper").fit([*FACES[:-1], FACES[-1].repeat(2, 0).repeat(2, 1)], range(24))
    probes = [FACES[3].repeat(3, 0).repeat(3, 1), np.dstack([FACES[5]] * 3), FACES[-1]]
    assert [result.identities[0] for result in engine.search(probes)] == [3, 5, 23]


def test_fitting_leaves_the_input_alone_and_forgets_the_earlier_gallery():
    gallery, labels, probes, _ = clusters(50, 6)
    before = gallery.copy()
    engine = Engine("paper").fit(FACES, range(24)).fit(gallery, labels)
    assert (gallery == before).all()
    gallery[:] = 0
    assert list(engine.search(probes)) == list(Engine("paper").fit(before, labels).search(probes))


def test_a_fitted_engine_pickles_and_serves_several_threads():
    gallery, labels, probes, _ = clusters(50, 6)
    engine = Engine("paper", **ONE_BLOCK).fit(gallery, labels)
    expected = list(engine.search(probes))
    with ThreadPoolExecutor(3) as threads:
        found = threads.map(pickle.loads(pickle.dumps(engine)).search, [probes] * 6)
        assert [list(results) for results in found] == [expected] * 6


def test_stored_state_and_order_give_the_same_answers(monkeypatch):
    # BLAS rounds a row by its place in a batch, and the batches follow the number of threads.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    gallery, labels, probes, _ = clusters(50, 6)
    recipe = {"preset": "paper", "extractors": ["eigenface:components=9"]}
    first = Engine(**recipe).fit(gallery, labels).index
    stored = {"state": first.projection.state(), "order": first.order}
    second = Engine(**recipe).build_index(first.pipeline, (gallery,), labels, **stored)
    assert (second.search((probes,)).answers.images == first.search((probes,)).answers.images).all()


def test_no_probes_give_no_results():
    assert len(Engine("paper").fit(FACES, range(24)).search(FACES[:0])) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda engine: engine.fit(FACES, range(5)), "24 images, but 5 identities"),
        (lambda engine: engine.fit(FACES[:0], []), "empty"),
        (lambda engine: engine.fit(FACES[:2], ["a", None]), "missing"),
        (lambda engine: engine.fit(FACES[:2], [[1], [2]]), "one name or number"),
        (lambda engine: engine.search(FACES[0]), "One image goes in a list"),
        (lambda engine: engine.search(FACES, top=0), "top must"),
        (lambda engine: engine.fit(np.eye(3), range(3)).search(np.eye(4)), "4 values"),
        (lambda engine: engine.fit(np.eye(3), range(3)).search(FACES), "holds vectors"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(Engine("paper").fit(FACES, range(24)))


def test_search_before_fit():
    with pytest.raises(HsgError, match="call fit"):
        Engine("paper").search(FACES)
