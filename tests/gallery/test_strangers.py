import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from hsgcore import Gallery
from hsgcore.errors import InputError, RecipeError
from hsgcore.gallery import GalleryError
from hsgcore.sources import read_source
from hsgcore.synthetic import synthetic_faces
from tests.benchmarks.strangers import (
    UNUSUAL_KINDS,
    draw,
    drawn_rates,
    people_of,
    protocol,
    rates,
    some,
    strangers_among,
    unusual_kind,
    unusual_rates,
)
from tests.gallery.samples import COSINE, make_gallery, name, people, person, write_folders

STRANGERS = people(range(1000, 3000), 1)[0]


def accepted(gallery, probes, **options):
    return np.mean([bool(match) for match in gallery.identify(probes, 1, **options)])


@pytest.mark.parametrize("preset", ["default", "paper", "whitened"])
def test_the_rate_asked_for_is_about_the_rate_met(tmp_path, preset):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(200), preset=preset)) as gallery:
        scores = np.array([match.score for match in gallery.identify(STRANGERS, 1)])
        assert accepted(gallery, STRANGERS) == np.mean(scores >= 0.99) <= 0.025
        assert 0.04 < accepted(gallery, STRANGERS, false_accept_rate=0.1) < 0.14
        assert accepted(gallery, STRANGERS[:50], false_accept_rate=1) == 1
        assert accepted(gallery, people(range(200), 1, start=4)[0]) > 0.95


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("size", [1, 2, 3, 10])
def test_small_galleries_of_vectors_tell_their_own_from_strangers(tmp_path, size, count):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(size), count, preset="default")) as g:
        assert accepted(g, STRANGERS[:500]) <= 0.05
        assert accepted(g, people(range(size), 10, start=4)[0]) >= 0.9


@pytest.mark.parametrize(("size", "count"), [(1, 1), (1, 8), (2, 1), (3, 8)])
def test_small_galleries_of_images_refuse_most_strangers_and_a_blank(tmp_path, size, count):
    images, identities = (np.array(each) for each in synthetic_faces(30, 8, seed=5))
    rows = (np.arange(size)[:, None] * 8 + np.arange(count)).ravel()
    with Gallery.open(tmp_path / "g.hsg", create=True, detector="none") as gallery:
        gallery.enroll(images[rows], identities[rows])
        assert accepted(gallery, images[rows]) == 1
        assert accepted(gallery, images[24::3]) < 0.1
        with pytest.raises(InputError, match="no face"):
            gallery.identify(np.full((1, 48, 48), 128, np.uint8))


def test_the_rate_is_stored_and_checked(tmp_path):
    path = make_gallery(tmp_path / "g.hsg", false_accept_rate=0.5, **COSINE)
    with Gallery.open(path) as gallery:
        assert 0.25 < accepted(gallery, STRANGERS[:300]) < 0.75
        for wrong in (0, 5, -1, float("nan"), "1%"):
            with pytest.raises(RecipeError, match="fraction"):
                gallery.identify(STRANGERS[:1], false_accept_rate=wrong)


def test_scores_lie_in_the_unit_range_and_never_rise(tmp_path):
    for size in (4, 30):
        with Gallery.open(make_gallery(tmp_path / f"{size}.hsg", range(size))) as gallery:
            matches = gallery.identify(people(range(50), 1, start=4)[0], top=100)
        scores = np.array([[each.score for each in match.candidates] for match in matches])
        assert scores.shape == (50, size)
        assert (np.diff(scores, prepend=1, append=0) <= 0).all()


def test_one_person_under_two_names_does_not_lock_the_others_out(tmp_path):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(20))) as gallery:
        gallery.enroll(person(0, start=10), identity="alias")
        assert accepted(gallery, people(range(20), 2, start=4)[0]) == 1


@pytest.mark.parametrize("size", [1, 3, 30])
def test_verify_refuses_a_stranger_whose_nearest_is_the_one_claimed(tmp_path, size):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(size))) as gallery:
        assert gallery.verify(name(0), person(0, 1, start=4)).identity == name(0)
        nearest = [match.candidates[0].identity for match in gallery.identify(STRANGERS[:40])]
        assert sum(map(bool, map(gallery.verify, nearest, STRANGERS))) <= 2
        if size > 1:
            other = gallery.verify(name(0), person(1, 1, start=4))
            assert (other.identity, other.candidates[0].identity) == (None, name(0))
            assert other.score < 0.99
        with pytest.raises(GalleryError, match="not enrolled"):
            gallery.verify("nobody", STRANGERS[0])
        with pytest.raises(InputError, match="one image"):
            gallery.verify(name(0), STRANGERS[:2])


@pytest.mark.parametrize("size", [2, 3, 20])
def test_a_person_under_two_names_gets_one_of_them(tmp_path, size):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(size), preset="default")) as gallery:
        gallery.enroll(person(0, start=10), identity="alias")
        named = [match.identity for match in gallery.identify(person(0, 20, start=20))]
    assert set(named) <= {name(0), "alias"}


def test_wrong_labels_do_not_lock_the_others_out(tmp_path):
    vectors, names = people(range(60), 5)
    for row in range(0, 300, 20):
        names[row] = names[row - 37]
    with Gallery(tmp_path / "g.hsg", **COSINE) as gallery:
        gallery.enroll(vectors, names)
        assert accepted(gallery, people(range(60), 2, start=5)[0]) >= 0.97
        assert accepted(gallery, STRANGERS[:500]) <= 0.02


@pytest.mark.parametrize("added_later", [False, True])
def test_strangers_who_share_one_persons_trait_are_refused(tmp_path, added_later):
    face, trait = np.random.default_rng(9999).normal(size=(2, 256)).astype(np.float32)
    vectors, names = people(range(40), 5, dimensions=256)
    vectors[:-5] += face
    vectors[-5:] += 0.6 * (face + trait)
    with Gallery(tmp_path / "g.hsg", **COSINE) as gallery:
        for rows in np.split(np.arange(200), [195] if added_later else []):
            gallery.enroll(vectors[rows], [names[row] for row in rows])
        strangers = people(range(100, 300), 1, dimensions=256)[0]
        assert accepted(gallery, strangers + 0.6 * (face + trait)) <= 0.05
        assert (
            accepted(gallery, person(39, 10, start=5, dimensions=256) + 0.6 * (face + trait)) == 1
        )


@pytest.mark.parametrize(("size", "count"), [(1, 4), (3, 4), (12, 4), (6, 2)])
def test_a_distance_refuses_a_vector_of_another_scale_or_offset(tmp_path, size, count):
    path = make_gallery(tmp_path / "g.hsg", range(size), count, extractors=["pixels"], matcher="l2")
    probes = person(0, 3, start=4)
    with Gallery.open(path) as gallery:
        assert accepted(gallery, probes) == 1
        for changed in (50 * probes + 1000, 50 * probes, probes + 1000):
            assert accepted(gallery, changed) == 0


def test_an_angle_accepts_a_vector_of_another_scale(tmp_path):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(3))) as gallery:
        assert accepted(gallery, 50 * person(0, 3, start=4)) == 1


def test_a_person_whose_images_fill_the_last_group_is_named(tmp_path):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(12), 40, preset="fast")) as gallery:
        assert accepted(gallery, people(range(12), 5, start=40)[0]) >= 0.95
        assert accepted(gallery, STRANGERS[:500]) <= 0.03


def test_a_score_does_not_depend_on_the_other_probes(tmp_path):
    probes = np.vstack([person(0, 10, start=40), STRANGERS[:10]])
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(6), 40)) as gallery:
        together = [match.score for match in gallery.identify(probes)]
        alone = [gallery.identify(probe)[0].score for probe in probes]
    np.testing.assert_allclose(alone, together, atol=1e-3)


def test_the_demos_renderer_moves_no_threshold(tmp_path, monkeypatch):
    images, identities = synthetic_faces(1, 2)
    monkeypatch.setitem(sys.modules, "hsgcore.synthetic", None)
    with Gallery(tmp_path / "g.hsg", preset="lbp") as gallery:
        gallery.enroll(images[:1], identities[:1])
        assert accepted(gallery, images[:1]) == 1


def test_the_candidates_image_is_the_one_most_alike(tmp_path):
    images, identities = synthetic_faces(3, 4)
    folder = write_folders(tmp_path / "faces", images, identities)
    with Gallery(tmp_path / "g.hsg", detector="none") as gallery:
        gallery.enroll(folder)
        for match in gallery.identify(folder):
            assert match.candidates[0].image == match.path


@pytest.mark.parametrize(("case", "most"), [("orl-glasses", 0.05), ("two-cameras", 0.03)])
def test_one_unusual_person(shared, case, most):
    named, strangers = rates(*protocol(case), preset="default")
    assert named >= 0.9
    assert strangers <= most


# The scarf is a known limit, which docs/strangers.md gives.
@pytest.mark.parametrize("kind", [kind for kind in UNUSUAL_KINDS if "scarf" not in kind])
def test_a_few_unusual_people(shared, tmp_path, kind):
    usual, unusual = unusual_kind(kind, tmp_path)
    cases = [(8, 2, 7), (16, 4, 7), (24, 1, 7, True)]
    named, strangers = np.transpose([unusual_rates(usual, unusual, *case) for case in cases])
    assert named.mean() >= 0.8
    assert strangers.mean() <= 0.02
    assert strangers.max() <= 0.06


@pytest.mark.parametrize(
    ("others", "blur", "most"), [(0, 3, 0.02), (10, 3, 0.02), (0, 5, 0.02), (0, 8, 0.05)]
)
def test_one_blurred_image(shared, tmp_path, others, blur, most):
    orl = [[np.array(Image.open(file)) for file in files] for files in people_of("orl").values()]
    blurred = [cv2.GaussianBlur(images[0], (0, 0), blur) for images in orl]
    found = []
    for chosen in range(3):
        with Gallery(tmp_path / f"{chosen}.hsg", preset="default") as gallery:
            sharp = [image for images in orl[40 - others :] for image in images[:3]]
            gallery.enroll([blurred[chosen], *sharp], ["blurred", *np.repeat(range(others), 3)])
            found.append(accepted(gallery, blurred[3:30]))
    assert np.mean(found) <= most


def test_small_galleries_of_real_faces(shared):
    for count in (1, 3, 10):
        named, strangers = drawn_rates("orl", count, 5, draws=2, preset="default").mean(axis=0)
        assert named >= 0.7
        assert strangers <= 0.02


def test_pie_open(shared):
    enrolled, known, strangers = protocol("pie-open")
    named, strangers = rates(enrolled, known[::8], strangers[::3], preset="default")
    assert named >= 0.96
    assert strangers <= 0.015


def test_many_images_each_under_fast(shared):
    random, pie = np.random.default_rng(0), people_of("pie")
    enrolled, rest = draw(random, pie, 12, 85)
    strangers = strangers_among(random, pie, enrolled, 300)
    named, strangers = rates(enrolled, some(random, rest, 300), strangers, preset="fast")
    assert named >= 0.9
    assert strangers <= 0.03


def test_keypoints_are_judged_by_their_matcher(shared):
    recipe = {"extractors": ["sift:mode=keypoints"], "matcher": "keypoints"}
    named, strangers = drawn_rates("orl", 6, 5, draws=2, **recipe).mean(axis=0)
    assert named >= 0.8
    assert strangers <= 0.03


def test_a_club_with_and_without_mistakes(models):
    enrolled, known, strangers = protocol("lfw-club")
    named, false_accepts = rates(enrolled, known, strangers, preset="photo")
    assert named >= 0.95
    assert false_accepts <= 0.02
    mistaken = protocol("lfw-club-mistakes")[0]
    others = [(file, name) for file, name in known if f"{name}_again" != mistaken[-1][1]]
    assert rates(mistaken, others, strangers[:10], preset="photo")[0] >= named - 0.03


@pytest.mark.parametrize("split", ["orl-5", "yaleb-lighting"])
def test_built_one_person_at_a_time_it_is_as_accurate(shared, tmp_path, split):
    source, probes = (
        read_source(shared / "protocols" / split / f"{side}.csv") for side in ("gallery", "probes")
    )
    with Gallery(tmp_path / "once.hsg") as once, Gallery(tmp_path / "steps.hsg") as steps:
        once.enroll(source)
        for identity in once.identities:
            files = [sample.file for sample in source.samples if sample.identity == identity]
            steps.enroll(files, identity=identity)
        truth = [sample.identity for sample in probes.samples]
        answers = (gallery.identify(probes, 1, false_accept_rate=1) for gallery in (once, steps))
        rank1 = [np.equal([match.identity for match in each], truth).mean() for each in answers]
    assert rank1[1] >= rank1[0] - 0.01
