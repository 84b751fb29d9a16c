"""Searching through a selector, beside exhaustive search and a plain nearest neighbour."""

import pickle

import numpy as np
import pytest

from hsgcore import Engine
from hsgcore.errors import InputError, PluginError, RecipeError
from hsgcore.search.labels import Numbered
from hsgcore.search.selection import codes_of
from hsgcore.synthetic import synthetic_faces
from hsgplugins.selectors.ivfpq import IvfPq

SELECTOR = "ivfpq:min_images=100,keep=60"
NEAREST = {"extractors": "pixels", "matcher": "cosine", "group_size": 20, "keep": 4}


def people(count=600, each=4, dimensions=32, noise=0.5):
    random = np.random.default_rng(0)
    centres = random.standard_normal((count, 1, dimensions), np.float32)
    vectors = centres + noise * random.standard_normal((count, each + 1, dimensions), np.float32)
    return vectors[:, 1:].reshape(-1, dimensions), np.arange(count).repeat(each), vectors[:200, 0]


GALLERY, LABELS, PROBES = people()


@pytest.fixture(scope="module")
def engine():
    return Engine(selector=SELECTOR, **NEAREST).fit(GALLERY, LABELS)


def cosines(probes, gallery):
    lengths = np.outer(np.linalg.norm(probes, axis=1), np.linalg.norm(gallery, axis=1))
    return probes @ gallery.T / lengths


def opened(engine, reads, **changes):
    def read(rows):
        reads.append(len(rows))
        return (GALLERY[rows],)

    stored = {"state": engine.index.state(), "codes": engine.index.codes} | changes
    return engine.open_index(engine.index.pipeline, read, Numbered(LABELS, range(600)), **stored)


def test_the_levels_find_the_nearest_neighbour_with_its_exact_score(engine):
    answers, exact = engine.search(PROBES, top=1).answers, cosines(PROBES, GALLERY)
    assert engine.levels == [3, 1]
    assert (answers.images[:, 0] == exact.argmax(axis=1)).all()
    assert answers.scores[:, 0] == pytest.approx(exact.max(axis=1), abs=1e-5)


def test_the_path_starts_from_the_picks(engine):
    first, last = engine.search(PROBES[:2], trace=True)[1].path
    exact = cosines(PROBES, GALLERY)[1]
    assert len(set(np.concatenate(first.groups))) == 60
    for group, scores in zip(first.groups, first.scores, strict=True):
        assert scores == pytest.approx(exact[group], abs=1e-5)
    # The picks are dealt out, so that the best do not knock each other out of one group.
    assert set(np.argsort(-exact)[:8]) <= set(last.groups[0])


def test_a_full_ranking_holds_everyone_once(engine):
    for result, exact in zip(
        engine.search(PROBES[:3], top=None), cosines(PROBES, GALLERY), strict=False
    ):
        assert sorted(result.identities) == list(range(600))
        assert result.identities == LABELS[result.images].tolist()
        assert result.reached == sorted(result.reached, reverse=True)
        assert result.reached[-1] == 0
        best = exact.reshape(600, 4).max(axis=1)[result.identities]
        assert np.corrcoef(best, np.arange(600))[0, 1] < -0.8


def test_one_person_who_fills_the_picks_leaves_room_for_others():
    gallery, labels, probes = people(count=8, each=150)
    results = Engine(selector=SELECTOR, **NEAREST).fit(gallery, labels).search(probes, top=5)
    assert [result.identities[0] for result in results] == list(range(8))
    assert all(len(set(result.identities)) == 5 for result in results)


@pytest.mark.parametrize("selector", ["none", "ivfpq", "ivfpq:min_images=100,keep=2400"])
def test_a_small_gallery_or_none_is_searched_exhaustively(selector):
    index = Engine("fast", selector=selector).fit(GALLERY, LABELS).index
    assert (index.selects, index.codes) == (False, None)
    assert not [name for name in index.state() if name.startswith("select")]


def test_an_opened_index_reads_only_the_candidates(engine):
    reads = []
    index = opened(engine, reads)
    assert list(index.search((PROBES[:1],))) == list(engine.search(PROBES[:1]))
    assert sum(reads) <= 61


def test_a_search_that_would_read_everything_twice_reads_it_once(engine):
    reads = []
    found = opened(engine, reads).search((PROBES,))
    assert (found.answers.images == engine.search(PROBES).answers.images).all()
    assert sum(reads) <= len(GALLERY) + 1


def test_images_added_later_get_the_codes_that_a_fit_gives(engine):
    index = engine.index
    assert (codes_of(index.pipeline, index.state(), (GALLERY[-9:],)) == index.codes[-9:]).all()
    assert codes_of(index.pipeline, {}, (GALLERY,)) is None


def test_damage_is_an_input_error(engine):
    state, codes = engine.index.state(), engine.index.codes
    for changes in (
        {"codes": codes[1:]},
        {"codes": codes[:, 1:]},
        {"codes": np.full_like(codes, 255)},
        {"state": state | {"selector.words": state["selector.words"][1:]}},
        {"state": state | {"selector.centres": state["selector.centres"] * np.nan}},
        {"state": {name: state[name] for name in state if name != "selector.axes"}},
    ):
        with pytest.raises(InputError, match=r"codes|state"):
            opened(engine, [], **changes)


def test_an_engine_pickles(engine):
    assert list(pickle.loads(pickle.dumps(engine)).search(PROBES)) == list(engine.search(PROBES))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_faces_are_named_as_by_exhaustive_search(preset):
    images, names = synthetic_faces(40, 6, size=32)
    is_probe, names = np.arange(240) % 6 == 0, np.array(names)
    right = {}
    for selector in "none", "ivfpq:min_images=100,keep=100":
        engine = Engine(preset, detector="none", selector=selector)
        results = engine.fit(images[~is_probe], names[~is_probe]).search(images[is_probe])
        right[engine.index.selects] = sum(names[is_probe] == [r.identities[0] for r in results])
    assert right[True] >= right[False] - 1 >= 20


def test_descriptor_sets_alone_cannot_be_selected_from():
    images, names = synthetic_faces(3, 2)
    engine = Engine(extractors="edges", matcher="elastic", selector="ivfpq:min_images=1")
    with pytest.raises(RecipeError, match="needs vectors"):
        engine.fit(images, names)


class Repeating(IvfPq):
    def lookup(self, codes):
        return self

    def select(self, probes, count):
        return np.zeros((len(probes), count), int), np.zeros((len(probes), count))


def test_a_selector_that_repeats_rows_is_named():
    with pytest.raises(PluginError, match="Repeating"):
        Engine(selector=Repeating(min_images=1), **NEAREST).fit(GALLERY, LABELS)


@pytest.mark.parametrize("preset", ["fast", "default"])
def test_presets_keep_up_on_vectors_whose_directions_all_matter(preset):
    gallery, labels, probes = people(count=1000, dimensions=400, noise=2.2)
    exact = (labels[cosines(probes, gallery).argmax(axis=1)] == np.arange(200)).mean()
    found = Engine(preset).fit(gallery, labels).search(probes, top=1).answers.labels[:, 0]
    assert (found == np.arange(200)).mean() >= exact > 0.5
