import numpy as np
import pytest

from hsgcore import Gallery
from hsgcore.errors import InputError, RecipeError
from hsgcore.gallery import GalleryError
from hsgcore.sources import read_source
from hsgcore.synthetic import synthetic_faces
from hsgplugins.acceptors._closeness import closeness_to
from hsgplugins.acceptors._many import HeldOutCalibration
from tests.benchmarks.gallery import extracted, rates, small_gallery_rates
from tests.gallery.samples import COSINE, make_gallery, name, people, person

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


@pytest.mark.parametrize("samples", [20, 100, 2000])
@pytest.mark.parametrize("law", ["normal", "exponential", "gumbel"])
def test_few_samples_do_not_understate_the_rate(law, samples):
    draw, met = getattr(np.random.default_rng(0), law), []
    for _ in range(100):
        seen, fresh = draw(size=samples), draw(size=2000)
        scale = HeldOutCalibration.measured(seen, seen, np.arange(samples))
        met.append(np.mean(scale.scores(fresh, fresh) >= 0.99))
    assert 0.0005 < np.mean(met) < 0.012


def test_closeness_is_the_correlation_with_a_least_squares_blend():
    vectors = person(0, 9) / np.linalg.norm(person(0, 9), axis=1, keepdims=True)
    own, probes = vectors[:5], vectors[5:]
    blends = np.linalg.lstsq(own.T, probes.T)[0].T @ own
    cosines = np.vecdot(blends, probes) / np.linalg.norm(blends, axis=1)
    np.testing.assert_allclose(np.tanh(closeness_to(own, probes)), cosines, atol=1e-3)


def test_pie_open(shared, tmp_path):
    folder = shared / "protocols" / "pie-open"
    with Gallery.open(tmp_path / "g.hsg", create=True) as gallery:
        gallery.enroll(folder / "gallery.csv")
        strangers, known = rates(gallery, read_source(folder / "probes.csv"))
    assert strangers <= 0.02
    assert known >= 0.95


def test_small_galleries_of_real_faces(shared):
    orl = extracted(shared / "data" / "orl")
    for size in (1, 2, 3, 10):
        strangers, known = small_gallery_rates(*orl, size, 5, trials=6)
        assert strangers <= 0.05
        assert known >= 0.7


@pytest.mark.parametrize("protocol", ["orl-5", "yaleb-lighting"])
def test_built_one_person_at_a_time_it_is_as_accurate(shared, tmp_path, protocol):
    source, probes = (
        read_source(shared / "protocols" / protocol / f"{side}.csv")
        for side in ("gallery", "probes")
    )
    with Gallery(tmp_path / "once.hsg") as once, Gallery(tmp_path / "steps.hsg") as steps:
        once.enroll(source)
        for identity in once.identities:
            own = [sample.file for sample in source.samples if sample.identity == identity]
            steps.enroll(own, identity=identity)
        rank1 = [rates(gallery, probes, false_accept_rate=1)[1] for gallery in (once, steps)]
    assert rank1[1] >= rank1[0] - 0.01
