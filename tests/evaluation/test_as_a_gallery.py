"""The lab reports what a stored gallery of the same images answers."""

from dataclasses import replace

import numpy as np
import pytest

from hsgcore import Gallery
from hsgcore.evaluation import Protocol, compare, evaluate
from hsgcore.sources import array_source, read_source
from hsgcore.synthetic import synthetic_faces
from tests.lab import SMALL_GROUPS, presets, source

IMAGES, NAMES = map(np.array, synthetic_faces(16, 5, size=32))
PERSON, SHOT = np.divmod(np.arange(len(NAMES)), 5)


def check_against_gallery(folder, enrolled, probes, rate, **recipe):
    found = evaluate(enrolled, probes, false_accept_rate=rate, **recipe)
    with Gallery(folder / f"{len(enrolled.samples)}.hsg", **recipe) as gallery:
        gallery.enroll(enrolled)
        matches = gallery.identify(probes, false_accept_rate=rate)
        assert (found.gallery, found.people) == (len(gallery), len(gallery.identities))
        known = np.isin(probes.identities, gallery.identities)
    main_faces = {match.path: match for match in reversed(matches)}
    answers = [main_faces.get(sample.path) for sample in probes.samples]
    given = np.array([getattr(match, "identity", None) or "" for match in answers])
    right = given == np.array(probes.identities)
    assert found.named.value == right[known].mean()
    assert found.misnamed.value == ((given != "") & ~right)[known].mean()
    assert found.false_accepts.value == (given != "")[~known].mean()
    outcome = found.outcomes[0]
    scores = [-np.inf if match is None else match.candidates[0].score for match in answers]
    assert outcome.scores[np.argsort(outcome.probes), 0] == pytest.approx(scores, abs=1e-4)
    return found


def sides(people):
    enrolled = (SHOT < 2) & (people > PERSON)
    return [array_source(IMAGES[rows], NAMES[rows]) for rows in (enrolled, SHOT == 4)]


@pytest.mark.parametrize("preset", presets())
def test_every_preset_from_one_person_up(tmp_path, preset):
    for people in (1, 2, 10):
        check_against_gallery(tmp_path, *sides(people), 0.1, preset=preset)


def test_a_hierarchy_with_repeated_images_in_any_order(tmp_path):
    rows = np.random.default_rng(0).permutation(np.flatnonzero((SHOT < 3) & (PERSON < 12)))
    images = IMAGES[[*rows, *rows[:6]]]
    enrolled = array_source(images, [*NAMES[rows], *NAMES[rows[:5]], "someone else"])
    found = check_against_gallery(tmp_path, enrolled, sides(1)[1], 0.2, **SMALL_GROUPS)
    assert found.gallery == 36
    assert 0 < found.named.low < found.named.value < found.named.high
    assert [reason[:29] for _, reason in found.failures] == ["the same image is enrolled as"]


@pytest.mark.parametrize("preset", ["photo", "default"])
def test_whole_photos(tmp_path, shared, models, preset):
    club = shared / "protocols" / "lfw-club"
    enrolled, probes = (read_source(club / name) for name in ("gallery.csv", "probes.csv"))
    probes = replace(probes, samples=probes.samples[::24])
    for images in (2, 30):
        some = replace(enrolled, samples=enrolled.samples[:images])
        check_against_gallery(tmp_path, some, probes, 0.01, preset=preset)


def test_a_closed_set_grid_fits_the_acceptor_on_one_split():
    def scored(protocol, **options):
        comparison = compare(source(), ["paper"], protocol=protocol, **options)
        return [outcome.has_scores for outcome in comparison.evaluations[0].outcomes]

    grid, twice = {"keep": [1]}, Protocol(repeats=2)
    assert scored(twice, grid=grid) == [True, False]
    assert scored(twice) == scored(twice, grid=grid, false_accept_rate=0.01) == [True, True]
    assert scored(Protocol(repeats=2, withhold=2), grid=grid) == [True, True]
