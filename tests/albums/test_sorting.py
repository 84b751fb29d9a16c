import json
import os
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics.cluster import pair_confusion_matrix

from hsgcore import Gallery, sort_faces
from hsgcore.sources import read_source
from hsgcore.synthetic import synthetic_faces
from tests.cli.running import files_under
from tests.gallery.samples import COSINE, people
from tests.photos import lfw_photo


def pairwise_f(truth, found):
    (_, wrongly_joined), (wrongly_split, joined) = pair_confusion_matrix(truth, found)
    return 200 * joined / (2 * joined + wrongly_joined + wrongly_split)


def persons(album):
    return [face.person for face in album]


def test_people_are_found_with_no_count_and_numbered_by_size():
    vectors, names = people(range(30), count=3)
    extra, extra_names = people([7], count=4, start=3)
    album = sort_faces(np.concatenate([vectors, extra]), **COSINE)
    assert pairwise_f(names + extra_names, persons(album)) == 100
    assert persons(album)[:24:3] == [2, 3, 4, 5, 6, 7, 8, 1]
    assert [len(faces) for faces in album.people.values()] == [7] + [3] * 29
    assert json.loads(json.dumps(album.to_dict()))["faces"][0] == {
        "path": "array#0",
        "box": None,
        "person": 2,
    }


def test_a_higher_rate_joins_more():
    vectors, _ = people(range(30))
    counts = [
        len(sort_faces(vectors, false_accept_rate=rate, **COSINE).people)
        for rate in (1e-100, 1e-4, 0.3, 1)
    ]
    assert counts[0] == 120
    assert counts[1] == 30 > counts[2] > counts[3] == 1


@pytest.mark.parametrize("preset", ["default", "fast", "paper", "sift"])
def test_any_recipe_does_far_better_than_chance(preset):
    images, names = synthetic_faces(12, 4)
    found = persons(sort_faces(images, preset=preset, false_accept_rate=0.03))
    shuffled = np.random.default_rng(0).permutation(found)
    assert pairwise_f(names, found) > 2 * pairwise_f(names, shuffled)


def test_one_or_two_faces_make_an_album():
    images, _ = synthetic_faces(2, 1)
    assert persons(sort_faces(images[:1])) == [1]
    assert len(sort_faces(images)) == 2


def test_files_of_one_name_and_images_in_memory_are_all_written(tmp_path):
    images, _ = synthetic_faces(1, 4)
    paths = [tmp_path / "a" / "x.png", tmp_path / "b" / "X.png", tmp_path / "c" / ".x.png"]
    for path, image in zip(paths, images, strict=False):
        path.parent.mkdir()
        Image.fromarray(image).save(path)
    sort_faces([*paths, images[3]], into=tmp_path / "out", false_accept_rate=1, **COSINE)
    written = read_source(tmp_path / "out").samples
    assert {sample.load().tobytes() for sample in written} == {image.tobytes() for image in images}
    assert len({sample.path.casefold() for sample in written}) == 4


def test_lfw_album(shared, models):
    source = read_source(shared / "protocols" / "lfw-album" / "photos.csv")
    main_faces = {face.path: face.person for face in reversed(sort_faces(source))}
    found = [main_faces[sample.path] for sample in source.samples]
    assert pairwise_f(source.identities, found) >= 95


def test_a_stray_image_named_first_does_not_choose_the_recipe(shared, models):
    album = sort_faces([shared / "faults" / "black.png", shared / "data" / "lfw" / "Lucy_Liu"])
    assert ("photo preset" in album.notice, len(album.failures)) == (True, 1)


def test_renamed_folders_enroll_rightly_group_photos_included(shared, models, tmp_path):
    names = ["Lucy_Liu", "Mike_Krzyzewski"]
    album = tmp_path / "album"
    album.mkdir()
    for name in names:
        Image.fromarray(lfw_photo(shared, name, 1)).save(album / f"{name}.png")
    # The faces are close together, and at the photo's edges.
    group = np.hstack([lfw_photo(shared, name, 2)[55:, 65:185] for name in names])
    Image.fromarray(np.pad(group, [(0, 200), (0, 0), (0, 0)])).save(album / "group.png")
    before = files_under(album)

    faces = sort_faces(album, into=tmp_path / "sorted")
    assert files_under(album) == before
    for name in names:
        (person,) = [face.person for face in faces if name in face.path]
        os.rename(tmp_path / "sorted" / f"person-{person:03}", tmp_path / "sorted" / name)
        assert (tmp_path / "sorted" / name / f"{name}.png").read_bytes() in before.values()
    with Gallery.open(tmp_path / "g.hsg", create=True) as gallery:
        report = gallery.enroll(tmp_path / "sorted")
        assert report.several_faces == []
        assert (report.failures, Counter(gallery.image_identities)) == ([], dict.fromkeys(names, 2))
        gallery.remove(images=[album / f"{name}.png" for name in names])
        assert [gallery.identify(lfw_photo(shared, name, 3))[0].identity for name in names] == names
