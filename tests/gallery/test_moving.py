"""`refit` with another recipe."""

import shutil

import numpy as np
import pytest
from PIL import Image

from hsgcore import Gallery
from hsgcore.gallery import GalleryError
from hsgcore.synthetic import synthetic_faces
from tests.gallery.samples import COSINE, answers, make_gallery, people, write_folders

IMAGES, IDENTITIES = synthetic_faces(4, 4, 24)
SMALL = {"extractors": ["pixels:size=8", "eigenface"], "matcher": "l1"}


@pytest.fixture
def sources(tmp_path):
    np.savez(tmp_path / "more.npz", images=IMAGES[8:], identities=IDENTITIES[8:])
    return [write_folders(tmp_path / "faces", IMAGES[:8], IDENTITIES[:8]), tmp_path / "more.npz"]


def test_a_moved_gallery_answers_as_one_enrolled_anew(tmp_path, sources):
    with (
        Gallery(tmp_path / "moved.hsg", preset="whitened") as moved,
        Gallery(tmp_path / "new.hsg", preset="lbp") as new,
    ):
        for gallery in (moved, new):
            gallery.enroll(sources)
            gallery.rename(IDENTITIES[0], "Ada")
        assert moved.refit(preset="lbp") == 16
        assert moved.info(check=True, images=True) == new.info(images=True)
        assert answers(moved, IMAGES[::3]) == answers(new, IMAGES[::3])


def test_every_missing_or_changed_image_is_listed_and_nothing_changes(tmp_path, sources):
    with Gallery(tmp_path / "g.hsg", **COSINE) as gallery:
        gallery.enroll(sources)
        gallery.enroll(IMAGES[0].T, identity="in memory")
        gone, changed, *_ = sorted(sources[0].glob("*/*"))
        gone.unlink()
        Image.fromarray(IMAGES[0] // 2).save(changed)
        np.savez(sources[1], images=IMAGES[8:15], identities=IDENTITIES[8:15])
        before = gallery.path.read_bytes()
        with pytest.raises(GalleryError, match=r"is unchanged.* 4 images") as raised:
            gallery.refit(**SMALL)
    listed = [line.strip().partition(": ")[0] for line in str(raised.value).splitlines()[1:]]
    assert listed == [str(gone), str(changed), f"{sources[1]}#7", "array#0"]
    assert gallery.path.read_bytes() == before


def test_a_recipe_with_the_same_features_needs_no_photos(tmp_path, sources):
    with Gallery(tmp_path / "g.hsg", **COSINE) as gallery:
        gallery.enroll(sources[0])
        shutil.rmtree(sources[0])
        assert gallery.refit(matcher="l1", keep=2) == 0
        assert [gallery.info().recipe[key] for key in ("matcher", "keep")] == ["hsgcore/l1", 2]


def test_ready_made_vectors_move_from_the_file_alone(tmp_path):
    probes = people(range(14), 1, start=4)[0]
    with (
        Gallery.open(make_gallery(tmp_path / "moved.hsg")) as moved,
        Gallery.open(make_gallery(tmp_path / "new.hsg", preset="default")) as new,
    ):
        moved.refit(preset="default")
        assert answers(moved, probes) == answers(new, probes)


def test_an_image_that_is_enrolled_during_the_move_moves_too(tmp_path, sources):
    pending = [sources[1]]

    def enroll_more(task, done, total):
        if task == "Reading images" and pending:
            other.enroll(pending.pop())

    with Gallery(tmp_path / "g.hsg", **COSINE) as other:
        other.enroll(sources[0])
        with Gallery.open(other.path, progress=enroll_more) as gallery:
            assert gallery.refit(**SMALL) == len(gallery) == 16
