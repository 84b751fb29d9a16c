import json
import shutil

import numpy as np
import pytest

from hsgcore import Gallery
from hsgcore.errors import InputError
from hsgcore.gallery import GalleryError, enrolling, upkeep
from hsgcore.sources import content_digest
from hsgcore.synthetic import synthetic_faces
from tests.gallery.samples import (
    COSINE,
    answers,
    make_gallery,
    name,
    people,
    person,
    write_folders,
)


@pytest.fixture
def gallery(tmp_path):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(40))) as opened:
        yield opened


def test_the_same_image_again_changes_no_byte(gallery):
    before = gallery.path.read_bytes()
    report = gallery.enroll(person(3), identity=name(3))
    assert (report.added, report.already_enrolled, report.failures) == (0, 4, [])
    assert gallery.path.read_bytes() == before


def test_an_image_under_a_second_name_is_reported_and_left_out(gallery):
    report = gallery.enroll(
        np.vstack([person(3, 1), person(77, 1), person(77, 1)]), ["a", "b", "c"]
    )
    assert report.added == 1
    assert [name(3) in str(report.failures[0]), "'b'" in str(report.failures[1])] == [True, True]
    assert set(gallery.identities) & set("abc") == {"b"}


def test_small_changes_refit_nothing_and_growth_does(gallery, monkeypatch):
    refits, refit = [], upkeep.refit
    monkeypatch.setattr(upkeep, "refit", lambda *given: refits.append(refit(*given)))
    gallery.enroll(person(50), identity="new")
    gallery.remove(name(0))
    assert not refits
    assert gallery.identify(person(50, 1, start=4))[0].identity == "new"
    assert gallery.identify(person(0, 1, start=4))[0].identity is None
    gallery.enroll(*people(range(60, 64)))
    assert len(refits) == 1
    assert gallery.info().changes_since_fit == 0


@pytest.mark.parametrize("dimensions", [64, 5000])
def test_whatever_the_history_the_removed_leave_no_bytes(tmp_path, dimensions):
    random, path = np.random.default_rng(1), tmp_path / "g.hsg"
    count = 20 if dimensions == 64 else 3
    vectors, names = people(range(100), count, dimensions=dimensions)
    mixed = random.permutation(len(names))
    gone = random.permutation(100)[:12]
    with Gallery.open(path, create=True, **COSINE) as gallery:
        for rows in np.array_split(mixed, 3):
            gallery.enroll(vectors[rows], np.array(names)[rows])
        gallery.rename(name(gone[0]), "another-name")

        def traces(data):
            own = [v for n in gone for v in person(n, count, dimensions=dimensions)]
            marks = [m for v in own for m in (v[:4].tobytes(), v[-4:].tobytes(), content_digest(v))]
            marks += [b"another-name", *(name(n).encode() for n in gone)]
            return [mark in data for mark in marks]

        assert np.mean(traces(path.read_bytes())) > 0.9
        for identity in ["another-name", *map(name, gone[1:])]:
            assert gallery.remove(identity) == count
        assert not any(traces(path.read_bytes()))
        assert gallery.info(check=True).images == 88 * count
    assert list(tmp_path.iterdir()) == [path]


def test_a_fitted_state_that_quotes_the_removed_is_refitted(tmp_path):
    path = make_gallery(tmp_path / "g.hsg", range(40), extractors=["pixels", "kpca"])
    assert path.read_bytes().count(person(3)[0].tobytes()) == 2
    with Gallery.open(path) as gallery:
        gallery.remove(name(3))
        assert gallery.info().has_fitted_state
    assert not any(vector.tobytes() in path.read_bytes() for vector in person(3))


def test_after_a_removal_the_basis_is_that_of_a_gallery_that_never_held_them(tmp_path):
    recipe, probes = {"preset": "whitened"}, people(range(40), 1, start=4)[0]
    with (
        Gallery.open(make_gallery(tmp_path / "a.hsg", range(40), **recipe)) as gallery,
        Gallery.open(make_gallery(tmp_path / "b.hsg", range(39), **recipe)) as without,
    ):
        gallery.remove(name(39))
        assert answers(gallery, probes) == answers(without, probes)


def test_freed_slots_are_used_again(gallery):
    size = gallery.path.stat().st_size
    for number in range(100, 104):
        gallery.remove(gallery.identities[0])
        gallery.enroll(person(number), identity=name(number))
    assert gallery.path.stat().st_size == size
    probes, names = people([*range(4, 40), *range(100, 104)], 1, start=4)
    assert [match.identity for match in gallery.identify(probes)] == names


def test_a_removal_with_one_wrong_name_removes_nobody(gallery):
    with pytest.raises(GalleryError, match=f"Did you mean '{name(2)}'"):
        gallery.remove(name(1), name(2).upper())
    assert len(gallery) == 160


def test_an_emptied_gallery_keeps_nothing_and_can_start_again(tmp_path):
    path = make_gallery(tmp_path / "g.hsg", preset="whitened")
    with Gallery.open(path) as gallery:
        gallery.remove(gallery.identities)
        assert np.count_nonzero(np.fromfile(path, np.uint8)) < 2000
        with pytest.raises(GalleryError, match="is empty"):
            gallery.identify(person(0))
        assert gallery.enroll(person(0, dimensions=32), identity="a").added == 4


def test_an_image_is_removed_by_its_content_or_by_its_old_path(tmp_path, monkeypatch):
    folder = write_folders(tmp_path / "faces", *synthetic_faces(2, 3, 16))
    monkeypatch.chdir(tmp_path)
    first, second, *_ = sorted(folder.glob("*/*"))
    with Gallery.open("g.hsg", create=True, **COSINE) as gallery:
        gallery.enroll("faces")
        moved = shutil.move(first, tmp_path / "moved.png")
        second.unlink()
        assert gallery.remove(images=[moved, second.relative_to(tmp_path)]) == 2
        assert list(gallery.info().identities.values()) == [1, 3]
        with pytest.raises(GalleryError, match="not enrolled"):
            gallery.remove(images=moved)


def test_a_path_that_several_images_came_from_removes_none(gallery):
    gallery.enroll(person(50), identity="new")
    with pytest.raises(GalleryError, match="2 different images"):
        gallery.remove(images="array#0")


def test_renaming_merges_only_when_asked(gallery):
    gallery.rename(name(1), " Zoe\u0308 ")
    assert gallery.identify(person(1, 1, start=4))[0].identity == "Zo\xeb"
    with pytest.raises(GalleryError, match="merge"):
        gallery.rename(name(2), "Zo\xeb")
    with pytest.raises(InputError, match="empty"):
        gallery.rename(name(2), " ")
    gallery.rename(name(2), "Zo\xeb", merge=True)
    assert gallery.info().identities["Zo\xeb"] == 8


def test_identities_stay_text(tmp_path):
    names = ["007", "7", "123456789012345678", "1e3", "x'); DROP TABLE images;--", "李雷"]
    with Gallery.open(tmp_path / "g.hsg", create=True, **COSINE) as gallery:
        gallery.enroll(people(range(6), 1)[0], names)
    with Gallery.open(tmp_path / "g.hsg") as gallery:
        assert [match.identity for match in gallery.identify(people(range(6), 1)[0])] == names


def test_one_image_or_vector_needs_no_list(tmp_path):
    images = synthetic_faces(2, 1, 24)[0]
    with Gallery.open(tmp_path / "g.hsg", create=True, **COSINE) as gallery:
        gallery.enroll(images[0], identity="grey")
        gallery.enroll(np.dstack([images[1]] * 3), identity="colour")
        assert [gallery.identify(image)[0].identity for image in images] == ["grey", "colour"]
        assert gallery.identify([images[0] / 255])[0].identity == "grey"
        with pytest.raises(InputError, match="the gallery holds images"):
            gallery.enroll(person(0)[0], identity="vector")
        with pytest.raises(InputError, match="no names"):
            gallery.enroll(images)


@pytest.mark.parametrize("unseen", ["Ada\u200b King", "Ada  King", "\u202eAda King"])
def test_a_name_that_differs_only_invisibly_is_refused(gallery, unseen):
    gallery.rename(name(0), "Ada King")
    before = gallery.path.read_bytes()
    for change in (
        lambda: gallery.enroll(person(50), identity=unseen),
        lambda: gallery.enroll(person(50, 2), [f"{unseen}!", "Ada King!"]),
        lambda: gallery.rename(name(1), unseen, merge=True),
    ):
        with pytest.raises(InputError, match="only in invisible") as raised:
            change()
        assert str(raised.value).isprintable()
    assert gallery.path.read_bytes() == before
    assert gallery.rename("Ada King", unseen) == 4
    with pytest.raises(GalleryError, match="Did you mean"):
        gallery.remove("Ada King")


def test_an_image_under_another_name_can_be_moved_as_the_message_says(tmp_path):
    image = next(write_folders(tmp_path / "faces", *synthetic_faces(2, 2, 16)).glob("*/*"))
    with Gallery(tmp_path / "g.hsg", **COSINE) as gallery:
        gallery.enroll(tmp_path / "faces")
        (failure,) = gallery.enroll(image, identity="Ada").failures
        assert f"use rename with images={str(image)!r}" in failure.reason
        assert gallery.rename(image.parent.name, "Ada", images=str(image)) == 1
        assert gallery.enroll(image, identity="Ada").already_enrolled == 1
        with pytest.raises(GalleryError, match=f"not enrolled as '{image.parent.name}'"):
            gallery.rename(image.parent.name, "Grace", images=image)


def test_results_turn_into_json(gallery):
    report = gallery.enroll(np.vstack([person(3, 1), person(50, 1)]), identity="new")
    matches = gallery.identify(person(1, 1, start=4), top=2, false_accept_rate=0.05)
    enrolled, info, (match,) = json.loads(
        json.dumps([report.to_dict(), gallery.info().to_dict(), matches.to_dicts()])
    )
    assert (enrolled["added"], enrolled["failures"][0]["path"]) == (1, "array#0")
    assert (info["images"], info["identities"]["new"]) == (161, 1)
    assert (match["identity"], match["threshold"], match["box"]) == (name(1), 0.95, None)
    assert match["candidates"][0]["score"] == match["score"] >= match["threshold"]


def test_enrolling_checks_its_own_images_up_to_a_size(gallery, monkeypatch):
    report = gallery.enroll(person(3, 1, start=4), identity=name(5))
    assert report.added == 1
    assert [(found.kind, found.other) for found in report.findings] == [("mislabelled", name(3))]
    assert gallery.enroll(person(50), identity="new").findings == []
    assert [{found.identity, found.other} for found in gallery.audit()] == [{name(3), name(5)}]
    monkeypatch.setattr(enrolling, "MAX_IMAGES_CHECKED", len(gallery))
    assert gallery.enroll(person(6, 1, start=4), identity=name(7)).findings is None
