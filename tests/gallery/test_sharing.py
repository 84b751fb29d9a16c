"""One file, with other threads and programs at work on it."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hsgcore import Gallery
from hsgcore.gallery import GalleryError, database
from hsgcore.gallery.contents import Contents
from hsgcore.synthetic import synthetic_faces
from tests.gallery.samples import COSINE, make_gallery, name, people, person, write_folders

SELECTING = {**COSINE, "selector": "ivfpq:min_images=100,keep=30"}
TRY_TO_WRITE = """
import sqlite3, sys
sqlite3.connect(sys.argv[1], timeout=0).execute("BEGIN IMMEDIATE")
"""


def named(gallery, *numbers):
    return [match.identity for match in gallery.identify(people(numbers, 1, start=4)[0])]


def during(task, action):
    """A `progress` that runs `action` the first time that it hears of the task."""
    actions = [action]

    def progress(heard, done, total):
        if heard == task and actions:
            actions.pop()()

    return progress


@pytest.fixture(autouse=True)
def _no_long_waits(monkeypatch):
    monkeypatch.setattr(database, "LONGEST_WAIT_SECONDS", 2)


def test_a_copy_over_an_open_gallery_that_was_built_alike_is_noticed(tmp_path):
    path = make_gallery(tmp_path / "staff.hsg", range(12))
    new = make_gallery(tmp_path / "new.hsg", range(1, 13))
    assert path.read_bytes()[:100] == new.read_bytes()[:100]
    with Gallery.open(path) as gallery:
        assert named(gallery, 0, 12) == [name(0), None]
        shutil.copyfile(new, path)
        assert named(gallery, 0, 12) == [None, name(12)]
        gallery.enroll(person(50), identity=name(50))
    with Gallery.open(path) as gallery:
        assert list(gallery.info(check=True).identities) == [*map(name, [*range(1, 13), 50])]


@pytest.mark.parametrize("put", [shutil.copyfile, shutil.move])
def test_a_backup_that_is_restored_during_a_change_is_left_as_it_is(tmp_path, put):
    path, backup = make_gallery(tmp_path / "g.hsg"), make_gallery(tmp_path / "b.hsg", range(3))
    restored = backup.read_bytes()
    with Gallery.open(path, progress=during("Calibrating", lambda: put(backup, path))) as gallery:
        with pytest.raises(GalleryError, match="was replaced"):
            gallery.enroll(person(50), identity="late")
        assert len(gallery) == 12
    assert path.read_bytes() == restored


def test_readers_go_on_with_the_old_state_while_a_writer_refits(tmp_path):
    path, seen = make_gallery(tmp_path / "g.hsg", dimensions=8192), []
    # More than SQLite's cache holds, which it would otherwise write at once, under a full lock.
    vectors, names = people(range(20, 30), 70, dimensions=8192)
    probes = people([3, 20], 1, start=70, dimensions=8192)[0]

    def search():
        with ThreadPoolExecutor(1) as thread, Gallery.open(path) as other:
            for reader in (gallery, other):
                seen.append([m.identity for m in thread.submit(reader.identify, probes).result()])

    with Gallery.open(path, progress=during("Calibrating", search)) as gallery:
        gallery.enroll(vectors, names)
        assert seen == [[name(3), None]] * 2
        assert [match.identity for match in gallery.identify(probes)] == [name(3), name(20)]


@pytest.mark.parametrize("recipe", [COSINE, SELECTING], ids=["in memory", "selected"])
def test_a_search_in_flight_survives_a_commit(tmp_path, monkeypatch, recipe):
    path = make_gallery(tmp_path / "g.hsg", range(40), **recipe)
    read, pending = Contents.features, [name(0)]

    def read_after_a_commit(contents, rows):
        if pending and len(rows) > 1:
            removed = pending.pop()
            with Gallery.open(path) as writer:
                writer.remove(removed)
                writer.enroll(person(50), identity="in their slots")
        return read(contents, rows)

    monkeypatch.setattr(Contents, "features", read_after_a_commit)
    with Gallery.open(path) as gallery:
        assert named(gallery, 0, 1, 50) == [None, name(1), "in their slots"]


def test_a_search_in_flight_survives_a_move_to_another_recipe(tmp_path):
    images, identities = synthetic_faces(3, 2, 16)
    with Gallery(tmp_path / "g.hsg", **COSINE) as writer:
        writer.enroll(write_folders(tmp_path / "faces", images, identities))
        progress = during("Reading images", lambda: writer.refit(extractors="pixels:size=8"))
        with Gallery.open(writer.path, progress=progress) as gallery:
            matches = gallery.identify(images, false_accept_rate=1)
    assert [match.identity for match in matches] == list(identities)


def test_a_selected_search_reads_only_its_candidates(tmp_path, monkeypatch):
    path = make_gallery(tmp_path / "g.hsg", range(300), **SELECTING)
    read, rows_read = Contents.features, set()
    monkeypatch.setattr(
        Contents, "features", lambda contents, rows: rows_read.update(rows) or read(contents, rows)
    )
    with Gallery.open(path) as gallery:
        assert named(gallery, 7) == [name(7)]
        assert len(rows_read) < len(gallery) / 3
        assert gallery.verify(name(7), person(7, 1, start=4))
        assert not gallery.verify(name(8), person(7, 1, start=4))


def test_reading_a_folder_that_holds_the_gallery_keeps_its_lock(tmp_path):
    write_folders(tmp_path, *synthetic_faces(2, 2, 16))
    path, attempts = tmp_path / "g.hsg", []

    def identify_and_intrude():
        assert len(gallery.identify(tmp_path)) == 4
        command = [sys.executable, "-I", "-c", TRY_TO_WRITE, path]
        attempts.append(subprocess.run(command, capture_output=True, text=True).stderr)

    with Gallery(path, extractors=["pixels", "eigenface"]) as gallery:
        gallery.enroll(tmp_path)
    with Gallery.open(path, progress=during("Fitting extractors", identify_and_intrude)) as gallery:
        gallery.refit()
    assert "database is locked" in attempts[0]


def test_sqlite_is_given_a_plain_path_since_it_refuses_the_uri_of_a_share(tmp_path, monkeypatch):
    connect, given = sqlite3.connect, set()

    def recording(address, *arguments, **options):
        given.add((str(address), options.get("uri", False)))
        return connect(address, *arguments, **options)

    monkeypatch.setattr(sqlite3, "connect", recording)
    path = make_gallery(tmp_path / "g.hsg", range(2))
    assert given == {(str(path), False)}
