"""A stored gallery must open in every later release. Never regenerate a format's .sql file."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hsgcore import Gallery
from hsgcore.errors import PluginError, RecipeError
from hsgcore.gallery import calibration_cache
from hsgcore.gallery.contents import packed, unpacked
from hsgcore.registry import Registry
from tests.gallery.samples import from_dump, rewrite_header, stored_header
from tests.gallery.stored import EXPECTED, PROBES, images_of


@pytest.fixture
def format_1(tmp_path):
    return from_dump("format-1.sql", tmp_path / "old.hsg")


def names(gallery):
    return [match.identity for match in gallery.identify(PROBES)]


@pytest.mark.parametrize("dump", ["format-1.sql", "format-2.sql"])
def test_each_format_answers_and_can_be_changed(tmp_path, dump):
    with Gallery.open(from_dump(dump, tmp_path / "stored.hsg")) as gallery:
        assert gallery.info(check=True).images == 22
        assert names(gallery) == EXPECTED
        report = gallery.enroll(images_of(1, 4)[[0, 1, 3]], identity="001")
        assert (report.already_enrolled, report.added) == (2, 1)
        gallery.remove("002")
        assert names(gallery) == [None if name == "002" else name for name in EXPECTED]


def test_a_calibration_of_another_release_is_measured_anew(format_1):
    rewrite_header(format_1, stored_header(format_1) | {"calibration": {"method": "other"}})
    with Gallery.open(format_1) as gallery:
        assert names(gallery) == EXPECTED


def test_reading_format_1_writes_nothing_and_calibrates_once(format_1, tmp_path, monkeypatch):
    monkeypatch.setattr(calibration_cache, "LEAST_IMAGES", 1)
    monkeypatch.setattr(calibration_cache, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    format_1.chmod(0o400)
    before, runs = format_1.read_bytes(), []
    for _ in range(2):
        tasks = set()
        with Gallery.open(format_1, progress=lambda task, *_, heard=tasks: heard.add(task)) as old:
            runs.append((old.identify(PROBES), "Calibrating" in tasks))
            assert old.info().format == 1
    assert runs == [(runs[0][0], True), (runs[0][0], False)]
    assert format_1.read_bytes() == before


def test_the_next_change_migrates_all_that_it_holds(format_1):
    with Gallery.open(format_1) as gallery:
        before, matches = gallery.info(images=True), gallery.identify(PROBES)
        gallery.rename("001", "001")
        after = gallery.info(check=True, images=True)
        assert (before.format, after.format) == (1, 2)
        assert (after.paths, after.recipe) == (before.paths, before.recipe)
        assert names(gallery) == [match.identity for match in matches]


def test_an_interrupted_migration_leaves_format_1_as_it_was(format_1):
    def interrupt(task, done, total):
        if task == "Fitting extractors":
            raise KeyboardInterrupt

    before = format_1.read_bytes()
    with Gallery.open(format_1, progress=interrupt) as gallery:
        with pytest.raises(KeyboardInterrupt):
            gallery.remove("002")
        assert names(gallery) == EXPECTED
    assert format_1.read_bytes() == before


@pytest.mark.parametrize("has_plugins", [True, False])
def test_migration_clears_what_remained_of_removed_people(format_1, has_plugins):
    with closing(sqlite3.connect(format_1)) as file, file:
        state = unpacked(file.execute("SELECT data FROM state").fetchone()[0])
        state["0.0.mean"] += np.float32(0.001)  # As if someone more had been averaged in.
        file.execute("UPDATE state SET data = ?", (packed(state),))
    remains = state["0.0.mean"].tobytes()
    assert remains in format_1.read_bytes()
    with Gallery.open(format_1, registry=None if has_plugins else Registry()) as gallery:
        gallery.rename("011", "eleven")
        if not has_plugins:
            with pytest.raises(PluginError):
                names(gallery)
    assert remains not in format_1.read_bytes()
    with Gallery.open(format_1) as gallery:
        assert names(gallery) == ["eleven" if name == "011" else name for name in EXPECTED]


@pytest.mark.parametrize("migrated", [False, True])
def test_format_1_accepts_the_preset_that_made_it(format_1, migrated):
    released = {
        "extractors": [
            "hsgcore/resize:size=32+32",
            "hsgcore/equalize",
            "hsgcore/pixels:size=none,normalize=none",
            "hsgcore/fisherface:components=96,ridge=0.3",
        ],
        "grouper": "hsgcore/sequential",
        "decision": "hsgcore/vote:balance=0.4",
        "group_size": 8192,
        "keep": 16,
        "levels": {"last": {"group_size": 16, "matcher": "hsgcore/collaborative:ridge=0.05"}},
    }
    header = stored_header(format_1)
    rewrite_header(format_1, header | {"recipe": header["recipe"] | released})
    if migrated:
        with Gallery.open(format_1, registry=Registry()) as gallery:
            gallery.remove("002")
    with Gallery.open(format_1, preset="fast") as gallery:
        assert gallery.info().recipe["selector"] == "none"
    for other in ({"preset": "default"}, {"preset": "fast", "keep": 3}):
        with pytest.raises(RecipeError, match="contradicts"):
            Gallery.open(format_1, **other)


def test_a_photo_that_format_1_read_sideways_is_still_known(format_1, tmp_path):
    plain, turned = tmp_path / "plain.jpg", tmp_path / "turned.jpg"
    image = Image.fromarray(images_of(30, 1)[0])
    image.save(plain)
    image.save(turned, xmp=b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>')
    with Gallery.open(format_1) as gallery:
        gallery.enroll(plain, identity="Ada")  # What version 0.1 made of the turned one.
        assert gallery.enroll(turned, identity="Ada").already_enrolled == 1
        assert gallery.remove(images=turned) == 1


def test_the_documented_reader_gives_the_features(format_1, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "gallery-format.md").read_text(encoding="utf-8")
    with Gallery.open(format_1) as gallery:
        gallery.remove("002")
    monkeypatch.chdir(format_1.parent)
    format_1.rename("staff.hsg")
    exec(page.split("```python")[1].split("```")[0], found := {})
    pixels = images_of(11, 2)[:, ::2, ::2].reshape(2, -1) / 255
    np.testing.assert_allclose(found["features"][-2:], pixels, atol=1e-6)
    assert found["identities"][-2:] == ["011", "011"]
