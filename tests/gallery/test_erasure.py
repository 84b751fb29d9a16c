"""When `remove` returns, nothing in the file was computed from the removed images."""

import io
import sqlite3
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

from hsgcore import Gallery, Plugin, hookimpl
from hsgcore.features import projection
from hsgcore.gallery import GalleryError, upkeep
from hsgcore.synthetic import synthetic_faces
from tests.gallery.samples import (
    COSINE,
    REMEMBERING,
    is_remembered,
    make_gallery,
    name,
    people,
    person,
    registry_with,
)

SELECTING = {**COSINE, "selector": "ivfpq:min_images=100,keep=60"}


def table(path, table_name):
    with closing(sqlite3.connect(path)) as file:
        return b"".join(data for (data,) in file.execute(f"SELECT data FROM {table_name}"))


@pytest.fixture
def refits(monkeypatch):
    calls, refit = [], upkeep.refit
    monkeypatch.setattr(upkeep, "refit", lambda *given: calls.append(refit(*given)))
    return calls


@pytest.mark.parametrize(
    "recipe",
    [{"preset": "eigenface"}, {"preset": "default"}, {"extractors": ["whiten", "kpca"]}, SELECTING],
    ids=["eigenface", "default", "kpca", "selector"],
)
def test_the_state_is_that_of_a_gallery_that_never_held_them(tmp_path, recipe):
    held = make_gallery(tmp_path / "held.hsg", range(40), **recipe)
    never = make_gallery(tmp_path / "never.hsg", [*range(7), *range(8, 40)], **recipe)
    before = table(held, "state")
    with Gallery.open(held) as gallery:
        gallery.remove(name(7))
    assert before != table(held, "state") == table(never, "state")
    assert table(held, "codes") == table(never, "codes")
    assert bool(table(held, "codes")) == ("selector" in recipe)


@pytest.mark.parametrize("has_plugins", [True, False])
def test_what_any_plugin_kept_of_them_goes(tmp_path, has_plugins):
    path = make_gallery(tmp_path / "g.hsg", range(40), **REMEMBERING)
    assert all(is_remembered(vector, path.read_bytes()) for vector in person(3))
    with Gallery.open(path, registry=REMEMBERING["registry"] if has_plugins else None) as gallery:
        gallery.remove(name(3))
        assert gallery.info(check=True).has_fitted_state == has_plugins
    erased = path.read_bytes()
    assert not any(is_remembered(vector, erased) for vector in person(3))
    with Gallery.open(path, registry=REMEMBERING["registry"]) as gallery:
        matches = gallery.identify(people([3, 4], 1, start=4)[0])
        assert [match.identity for match in matches] == [None, name(4)]
        assert path.read_bytes() == erased
        gallery.enroll(person(50), identity="new")
        assert gallery.info().has_fitted_state


def test_an_acceptor_that_keeps_more_than_a_few_numbers_is_refitted(tmp_path):
    @dataclass
    class Cohort:
        """Keeps the gallery's features."""

        def fit(self, gallery, seed):
            self.cohort = 2 * gallery.features(np.arange(len(gallery.labels)))[0]

        def state(self):
            return {"cohort": self.cohort}

        def restore(self, state):
            self.cohort = state["cohort"]

        def score(self, gallery, probes, ranking, top):
            return np.ones((len(probes[0]), top))

    class Hooks:
        @hookimpl
        def hsg_acceptors(self):
            yield Plugin("cohort", Cohort, api=1)

    options = {**COSINE, "acceptor": "cohort", "registry": registry_with(Hooks())}
    path = make_gallery(tmp_path / "g.hsg", range(40), **options)
    assert is_remembered(person(3)[0], path.read_bytes())
    with Gallery.open(path, **options) as gallery:
        gallery.remove(name(3))
        assert gallery.info().calibration == "the acceptor hsg-test/cohort"
    assert not is_remembered(person(3)[0], path.read_bytes())


def test_removing_someone_whom_no_fit_saw_refits_nothing(tmp_path, monkeypatch, refits):
    monkeypatch.setattr(projection, "MAX_FITTING_IMAGES", 80)
    path = make_gallery(tmp_path / "g.hsg", range(60), **REMEMBERING)
    is_seen = [is_remembered(person(number)[0], path.read_bytes()) for number in range(60)]
    with Gallery.open(path, **REMEMBERING) as gallery:
        gallery.enroll(person(70), identity="late")
        gallery.remove("late", name(is_seen.index(False)))
        assert len(refits) == 1
        gallery.remove(name(is_seen.index(True)))
        assert len(refits) == 2


def test_the_index_follows_changes_between_fits(tmp_path, refits):
    path = make_gallery(tmp_path / "g.hsg", range(60), **SELECTING)
    codes = table(path, "codes")
    with Gallery.open(path) as gallery:
        gallery.enroll(*people([70, 71]))
        first, second = np.split(np.frombuffer(table(path, "codes")[len(codes) :], np.uint8), 2)
        assert first.tobytes() in path.read_bytes()
        gallery.remove(name(70))
        assert table(path, "codes") == codes + second.tobytes()
        assert first.tobytes() not in path.read_bytes()
        matches = gallery.identify(people([5, 70, 71], 1, start=4)[0])
    assert [match.identity for match in matches] == [name(5), None, name(71)]
    assert len(refits) == 1


def test_a_file_that_another_tool_holds_in_wal_mode_is_erased_too(tmp_path):
    path = make_gallery(tmp_path / "g.hsg")
    with closing(sqlite3.connect(path)) as tool, Gallery.open(path) as gallery:
        assert tool.execute("PRAGMA journal_mode = WAL").fetchone() == ("wal",)
        tool.execute("SELECT * FROM header").fetchall()
        gallery.enroll(person(50), identity=name(50))
        gallery.remove(name(3), name(50))
        on_disk = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert name(4).encode() in on_disk
    for number in (3, 50):
        assert name(number).encode() not in on_disk
        assert person(number)[0].tobytes()[:16] not in on_disk


def test_an_image_is_removed_in_any_form(tmp_path):
    images, identities = synthetic_faces(2, 5, 16)

    def png(image):
        Image.fromarray(image).save(file := io.BytesIO(), "PNG")
        return file

    with Gallery(tmp_path / "g.hsg", **COSINE) as gallery:
        gallery.enroll(images, identities)
        forms = [Image.fromarray(images[0]), images[1], png(images[2]).getvalue(), png(images[3])]
        assert gallery.remove(images=forms) == 4
        assert gallery.remove(images=images[5]) == gallery.remove(images=png(images[6])) == 1
        with pytest.raises(GalleryError, match="position 1 is not enrolled"):
            gallery.remove(images=[images[4], images[0]])
        assert gallery.remove(images=images[7:9]) == 2
        assert list(gallery.info(images=True).paths.values()) == [["array#4"], ["array#9"]]
