import cv2
import numpy as np
import pytest
from PIL import Image

from hsgcore import Gallery
from hsgcore.synthetic import synthetic_faces
from tests.benchmarks.strangers import people_of, protocol
from tests.gallery.samples import COSINE, make_gallery, name, people, person, write_folders


def summary(findings):
    return [(finding.kind, finding.identity, finding.other) for finding in findings]


def audited(path, pairs, **recipe):
    with Gallery(path, **recipe) as gallery:
        gallery.enroll([file for file, _ in pairs], [identity for _, identity in pairs])
        return gallery.audit()


@pytest.mark.parametrize(("size", "count"), [(1, 1), (1, 4), (2, 1), (3, 4), (80, 1), (80, 4)])
def test_a_sound_gallery_has_no_findings(tmp_path, size, count):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(size), count)) as gallery:
        assert gallery.audit() == []


@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
def test_each_kind_is_found_once(tmp_path, preset):
    vectors, names = people(range(30))
    names[5] = name(7)
    names[8] = "alias"
    with Gallery(tmp_path / "g.hsg", preset=preset) as gallery:
        gallery.enroll(np.vstack([vectors, vectors[40] + 0.001]), [*names, name(10)])
        found = summary(gallery.audit())
    assert sorted(found[:2]) == [
        ("mislabelled", name(7), name(1)),
        ("same-person", "alias", name(2)),
    ]
    assert found[2:] == [("duplicate", name(10), name(10))]


@pytest.mark.parametrize("strays", [1, 2])
def test_wrong_labels_are_never_grounds_for_merging(tmp_path, strays):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(12), 5, 256)) as gallery:
        gallery.enroll(person(0, 1, start=5, dimensions=256), identity=name(11))
        if strays > 1:
            gallery.enroll(person(0, 1, start=6, dimensions=256), identity=name(11))
        assert summary(gallery.audit()) == [("mislabelled", name(11), name(0))] * strays


def test_a_few_clips_give_no_findings(shared, models, tmp_path):
    with Gallery(tmp_path / "g.hsg", preset="photo") as gallery:
        for signer in "ABC":
            clip = min((shared / "data" / "clips" / signer).iterdir())
            assert gallery.enroll(clip, identity=signer).findings == []
        assert gallery.audit() == []


def test_two_people_are_enough_to_show_a_wrong_label(tmp_path):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", range(2))) as gallery:
        enrolled = gallery.enroll(person(0, 1, start=9), identity=name(1))
    assert summary(enrolled.findings) == [("mislabelled", name(1), name(0))]


def test_enrolling_checks_only_what_it_adds(tmp_path):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", **COSINE)) as gallery:
        second_name = gallery.enroll(person(3, 2, start=9), identity="alias")
        assert summary(second_name.findings) == [("same-person", "alias", name(3))]
        assert gallery.enroll(person(50), identity="new").findings == []
        assert "alias" in gallery


def test_a_resized_copy_is_a_duplicate_of_its_original(tmp_path):
    images, identities = synthetic_faces(5, 3, 96)
    folder = write_folders(tmp_path / "faces", images, identities)
    Image.fromarray(cv2.resize(images[4], (72, 72), interpolation=cv2.INTER_AREA)).save(
        copy := tmp_path / "copy.jpg", quality=95
    )
    with Gallery(tmp_path / "g.hsg", detector="none") as gallery:
        gallery.enroll(folder)
        (finding,) = gallery.enroll(copy, identity=identities[4]).findings
    assert (finding.kind, finding.image) == ("duplicate", str(copy))
    assert finding.other_image.endswith("4.png")


def test_ten_wrong_labels_in_orl(shared, tmp_path):
    pairs = [(file, name) for name, files in people_of("orl").items() for file in files]
    random = np.random.default_rng(1)
    wrong = random.choice(400, 10, replace=False)
    for row, other in zip(wrong, (wrong + random.integers(10, 390, 10)) % 400, strict=True):
        pairs[row] = pairs[row][0], pairs[other][1]
    found = [finding.image for finding in audited(tmp_path / "g.hsg", pairs, preset="default")]
    hits = len({str(pairs[row][0]) for row in wrong} & set(found))
    assert hits >= 9
    assert len(found) - hits <= 2


def test_second_names_in_orl(shared, tmp_path):
    people = list(people_of("orl").items())[:20]
    pairs = [(file, name) for name, files in people for file in files[:5]]
    pairs += [(file, f"{name} again") for name, files in people[:5] for file in files[5:7]]
    found = summary(audited(tmp_path / "g.hsg", pairs, preset="default"))
    assert len(found) >= 4
    assert set(found) <= {("same-person", f"{name} again", name) for name, _ in people[:5]}


def test_a_clubs_two_mistakes_lead_the_list(models, tmp_path):
    assert len(audited(tmp_path / "a.hsg", protocol("lfw-club")[0], preset="photo")) <= 1
    pairs = protocol("lfw-club-mistakes")[0]
    found = audited(tmp_path / "b.hsg", pairs, preset="photo")
    assert {(finding.kind, finding.image) for finding in found[:2]} == {
        ("mislabelled", str(pairs[-2][0])),
        ("same-person", str(pairs[-1][0])),
    }
