import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hsgcore import Gallery
from hsgcore.gallery import GalleryError, database
from tests.gallery.samples import COSINE, answers, make_gallery, name, people, person

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
FITTED = {"extractors": ["pixels", "eigenface:components=20"], "matcher": "cosine"}


def run_writers(mode, path):
    done = subprocess.run(
        [sys.executable, "-m", "tests.gallery.writers", mode, path],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@forks
def test_kills_lose_no_acknowledged_write_and_leave_no_half_of_one(tmp_path):
    torn, written = map(int, run_writers("kill", tmp_path / "g.hsg").split())
    assert torn >= 3
    assert written >= 12


@forks
def test_processes_that_create_and_write_at_once_all_succeed(tmp_path):
    run_writers("race", tmp_path / "g.hsg")
    with Gallery.open(tmp_path / "g.hsg") as gallery:
        assert gallery.info(check=True).identities == {name(n): 4 for n in range(18)}
        probes, names = people(range(18), 1, start=4, dimensions=4096)
        assert [match.identity for match in gallery.identify(probes)] == names


def test_threads_with_a_gallery_each_or_one_between_them_all_succeed(tmp_path):
    def enroll(number):
        with Gallery.open(shared.path) as separate:
            (separate if number % 2 else shared).enroll(person(number), identity=name(number))

    with Gallery.open(tmp_path / "g.hsg", create=True, **COSINE) as shared:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(enroll, range(8)))
        assert shared.identities == [name(number) for number in range(8)]


def test_a_writer_that_is_overtaken_by_a_founder_takes_on_its_frames(tmp_path):
    random = np.random.default_rng(0)
    small, large = (random.integers(0, 255, (2, side, side), np.uint8) for side in (12, 20))
    path = tmp_path / "g.hsg"

    def overtake(task, done, total):
        if not path.exists():
            with Gallery(path, **COSINE) as other:
                other.enroll(small, identity="first")

    with Gallery(path, progress=overtake, **COSINE) as gallery:
        gallery.enroll(large, identity="second")
        assert [match.identity for match in gallery.identify(large)] == ["second"] * 2
        assert gallery.identities == ["first", "second"]


@forks
def test_a_write_that_the_system_has_no_room_for_changes_nothing(tmp_path):
    path = make_gallery(tmp_path / "g.hsg", dimensions=4096)
    before = path.read_bytes()
    assert "the disk is full" in run_writers("starve", path)
    assert path.read_bytes() == before


def test_a_gallery_carries_on_once_there_is_room_again(tmp_path, monkeypatch):
    with Gallery.open(make_gallery(tmp_path / "g.hsg", dimensions=4096)) as gallery:
        late = person(99, 50, dimensions=4096)
        monkeypatch.setattr(database, "_WRITER_SETTINGS", ["PRAGMA max_page_count = 1"])
        with pytest.raises(GalleryError, match="is unchanged: the disk is full"):
            gallery.enroll(late, identity="late")
        assert len(gallery) == 48
        monkeypatch.undo()
        assert gallery.enroll(late, identity="late").added == 50


def test_an_interrupted_refit_takes_its_enrollment_with_it(tmp_path):
    def interrupt(task, done, total):
        if task == "Calibrating":
            raise KeyboardInterrupt

    with Gallery.open(make_gallery(tmp_path / "g.hsg"), progress=interrupt) as gallery:
        before = answers(gallery, person(3))
        with pytest.raises(KeyboardInterrupt):
            gallery.enroll(person(50), identity="late")
        assert "late" not in gallery
        assert answers(gallery, person(3)) == before


def test_a_lock_that_is_never_lifted_is_named(tmp_path, monkeypatch):
    path = make_gallery(tmp_path / "g.hsg")
    monkeypatch.setattr(database, "LONGEST_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(GalleryError, match="locked by another program"):
            Gallery.open(path)


@pytest.mark.parametrize("selector", ["none", "ivfpq:min_images=40,keep=20"])
def test_damage_anywhere_is_named_or_changes_no_answer(tmp_path, selector):
    whole = make_gallery(tmp_path / "g.hsg", selector=selector, **FITTED).read_bytes()
    probes, random = people(range(14), 1, start=4)[0], np.random.default_rng(0)
    with Gallery.open(tmp_path / "g.hsg") as gallery:
        expected = answers(gallery, probes)
    pages = np.frombuffer(whole, np.uint8).reshape(-1, 65536)
    starts = np.arange(len(pages)) * 65536
    used = [start + np.flatnonzero(page) for start, page in zip(starts, pages, strict=True)]
    places = np.concatenate([[*page[:8], *random.choice(page, 12)] for page in used])
    copies = [whole[:length] for length in (1, 50, 65536, len(whole) - 65536, len(whole) - 100)]
    copies += [whole[:at] + bytes([whole[at] ^ 0x84]) + whole[at + 1 :] for at in places]
    messages = []
    for index, copy in enumerate(copies):
        (path := tmp_path / f"{index}.hsg").write_bytes(copy)
        try:
            with Gallery.open(path) as gallery:
                assert answers(gallery, probes) == expected
        except GalleryError as error:
            messages.append(str(error))
        assert path.read_bytes() == copy
        path.unlink()
    assert len(messages) > len(copies) / 2
    assert all("damaged" in m or "not a gallery" in m or "newer" in m for m in messages)


def test_a_newer_format_is_named(tmp_path):
    path = make_gallery(tmp_path / "g.hsg")
    with closing(sqlite3.connect(path)) as other:
        other.execute("PRAGMA user_version = 3")
    with pytest.raises(GalleryError, match=r"format 3.*upgrade"):
        Gallery.open(path, create=True)


@pytest.mark.parametrize("kind", ["text", "one byte", "database", "database with no tables"])
def test_another_file_is_never_overwritten(tmp_path, kind):
    path = tmp_path / "notes"
    if kind.startswith("database"):
        with closing(sqlite3.connect(path)) as other:
            other.execute("CREATE TABLE t (a)" if kind == "database" else "PRAGMA user_version = 1")
    else:
        path.write_text("dear diary\n" * 40 if kind == "text" else "\n")
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(GalleryError, match="is not a gallery"), Gallery(path) as gallery:
        gallery.enroll(person(0), identity="a")
    assert (path.read_bytes(), path.stat().st_mode) == before
    assert list(tmp_path.iterdir()) == [path]


def test_missing_files_and_folders_are_named(tmp_path):
    with pytest.raises(GalleryError, match="does not exist"):
        Gallery.open(tmp_path / "g.hsg")
    with pytest.raises(GalleryError, match="cannot create"):
        Gallery.open(tmp_path / "nowhere" / "g.hsg", create=True)
    with pytest.raises(GalleryError, match="one ordinary file"):
        Gallery.open(tmp_path, create=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("touched", [False, True])
def test_it_is_one_file_for_its_owner_alone(tmp_path, touched):
    path = tmp_path / "we?ird #name%20.hsg"
    if touched:
        path.touch(0o644)
    assert make_gallery(path).stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_an_open_gallery_sees_other_writers_and_a_restored_copy(tmp_path):
    path, copy = make_gallery(tmp_path / "g.hsg"), make_gallery(tmp_path / "copy.hsg")
    with Gallery.open(path) as gallery, Gallery.open(path) as other:
        probe = person(3, 1, start=4)
        assert gallery.identify(probe)[0].identity == name(3)
        other.remove(name(3))
        assert gallery.identify(probe)[0].identity is None
        copy.replace(path)
        assert gallery.identify(probe)[0].identity == name(3)
