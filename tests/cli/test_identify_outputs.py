"""The table, the CSV file and the pictures of `hsg identify`."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hsgcore import Gallery
from hsgcore.synthetic import synthetic_faces
from tests.cli.running import command_in, files_under
from tests.gallery.samples import write_folders
from tests.photos import lfw_photo

IMAGES, IDENTITIES = synthetic_faces(13, 6)
NAME = IDENTITIES[0]
KNOWN, STRANGER = f"faces/{NAME}/0.png", f"others/{IDENTITIES[-1]}/0.png"


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("enrolled")
    write_folders(folder / "faces", IMAGES[:72], IDENTITIES[:72])
    write_folders(folder / "others", IMAGES[72:], IDENTITIES[72:])
    with Gallery.open(folder / "g.hsg", create=True, preset="fast") as gallery:
        gallery.enroll(folder / "faces")
    return folder


@pytest.fixture
def hsg(enrolled, tmp_path, monkeypatch, capfd):
    shutil.copytree(enrolled, tmp_path, dirs_exist_ok=True)
    return command_in(tmp_path, monkeypatch, capfd)


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_table_explains_an_unknown_face_and_ends_with_who_was_seen(hsg):
    nearest = json.loads(hsg("identify", "g.hsg", STRANGER, "--json").out)[0]["candidates"][0]
    lines = hsg("identify", "g.hsg", STRANGER, KNOWN, f"faces/{NAME}/1.png").out.splitlines()
    assert lines[1].endswith(f"nearest is {nearest['identity']}; 0.9900 was needed")
    assert lines[-1] == f"Seen: {NAME} (2 times). 1 face is unknown."
    strict = hsg("identify", "g.hsg", STRANGER, "--false-accept-rate", 1e-6).out
    assert "0.999999 was needed" in strict
    assert "Seen: nobody who is enrolled." in strict


def test_a_person_named_unknown_is_no_stranger(hsg):
    hsg("rename", "g.hsg", NAME, "unknown")
    lines = hsg("identify", "g.hsg", KNOWN, STRANGER, "--csv", "seen.csv").out.splitlines()
    assert ['"unknown" (enrolled)' in line.split("nearest")[0] for line in lines[1:3]] == [
        True,
        False,
    ]
    cells = [(row["identity"], row["known"]) for row in rows_of("seen.csv")]
    assert cells == [("unknown", "True"), ("", "False")]


def test_names_stay_text_in_a_terminal_and_a_spreadsheet(hsg):
    name = "=1+1\u202e\x1b[2J"
    runs = [
        hsg("rename", "g.hsg", NAME, name),
        hsg("identify", "g.hsg", KNOWN, "--top", 2, "--csv", "seen.csv"),
        hsg("verify", "g.hsg", name, KNOWN),
        hsg("info", "g.hsg", "--images"),
    ]
    for run in runs:
        assert r"=1+1\u202e\x1b[2J" in run.out
        assert not {"\u202e", "\x1b"} & set(run.out + run.err)
    assert rows_of("seen.csv")[0]["identity"] == r"'=1+1\u202e\x1b[2J"


def test_the_csv_file_agrees_with_json_and_keeps_its_header_with_no_faces(hsg, tmp_path):
    faces = json.loads(hsg("identify", "g.hsg", KNOWN, "others", "--json", "--csv", "a.csv").out)
    rows = rows_of("a.csv")
    assert [(row["path"], row["identity"] or None, float(row["score"])) for row in rows] == [
        (face["path"], face["identity"], face["score"]) for face in faces
    ]
    (tmp_path / STRANGER).write_bytes((tmp_path / STRANGER).read_bytes()[:200])
    assert hsg("identify", "g.hsg", STRANGER, "--csv", "b.csv").status == 3
    assert (tmp_path / "b.csv").read_text().strip().split(",") == list(rows[0])


@pytest.mark.parametrize(
    ("flag", "name"),
    [("--annotate", "a.png"), ("--annotate", "out"), ("--csv", "a.csv"), ("--explain", "e.png")],
)
def test_an_output_is_replaced_only_when_told_to(hsg, tmp_path, flag, name):
    assert hsg("identify", "g.hsg", KNOWN, flag, name).status == 0
    before = files_under(tmp_path)
    refused = hsg("identify", "g.hsg", STRANGER, flag, name)
    assert (refused.status, "--overwrite" in refused.err) == (1, True)
    assert files_under(tmp_path) == before
    assert hsg("identify", "g.hsg", STRANGER, flag, name, "--overwrite").status == 0
    after = files_under(tmp_path)
    assert after.keys() == before.keys()
    assert after != before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([KNOWN, "--annotate", KNOWN, "--overwrite"], "is an input"),
        ([KNOWN, "--annotate", "link.png", "--overwrite"], "is an input"),
        (["others", "--annotate", STRANGER, "--overwrite"], "is an input"),
        (["loose", "--annotate", "loose", "--overwrite"], "is an input"),
        (["list.csv", "--csv", "list.csv", "--overwrite"], "is an input"),
        ([KNOWN, "--annotate", "g.hsg", "--overwrite"], "must end in"),
        ([KNOWN, "--annotate", "a.xyz"], "must end in"),
        ([KNOWN, "--annotate", "a.mp4"], "is an image"),
        ([KNOWN, "--annotate", "nowhere/a.png"], "folder does not exist"),
        ([KNOWN, "--annotate", "a.png", "--explain", "a.png"], "two outputs"),
        ([KNOWN, STRANGER, "--annotate", "a.png"], "give --annotate a folder"),
    ],
)
def test_a_wrong_output_is_refused_and_nothing_is_written(hsg, tmp_path, arguments, cause):
    os.link(KNOWN, "link.png")
    os.mkdir("loose")
    Image.open(KNOWN).save("loose/a.jpg")
    Path("list.csv").write_text(f"{KNOWN},{NAME}\n")
    before, entries = files_under(tmp_path), set(os.listdir())
    status, _, err = hsg("identify", "g.hsg", *arguments)
    assert (status, cause in err) == (1, True), err
    assert (files_under(tmp_path), set(os.listdir())) == (before, entries)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(("flag", "name"), [("--annotate", "p.png"), ("--csv", "p.csv")])
def test_a_fifo_is_refused(hsg, flag, name):
    os.mkfifo(name)
    status, _, err = hsg("identify", "g.hsg", KNOWN, flag, name, "--overwrite")
    assert (status, f"{name}: it is not a regular file" in err) == (1, True)


@pytest.mark.parametrize(("flag", "name"), [("--annotate", "a.png"), ("--csv", "a.csv")])
def test_a_failed_write_names_the_file_and_keeps_the_old_one(
    hsg, tmp_path, monkeypatch, flag, name
):
    def fill_the_disk(path, *content, **options):
        path.touch()
        raise OSError(28, "No space left on device")

    (tmp_path / name).write_text("old")
    before = files_under(tmp_path)
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    status, _, err = hsg("identify", "g.hsg", KNOWN, flag, name, "--overwrite")
    assert (status, err) == (1, f"Error: cannot write {name}: No space left on device\n")
    assert files_under(tmp_path) == before


def test_a_group_photo_is_numbered_as_enroll_counts_and_a_repeated_name_is_flagged(
    hsg, shared, models
):
    twin, other = lfw_photo(shared, "Lucy_Liu"), lfw_photo(shared, "Mike_Krzyzewski")
    Image.fromarray(np.hstack([twin, other, twin])).save("group.png")
    assert "photo preset" in hsg("enroll", "p.hsg", "group.png", "--identity", "L", "--face", 2).err
    out = hsg("identify", "p.hsg", "group.png", "--csv", "seen.csv").out
    cells = [(row["face"], row["identity"], row["repeated"]) for row in rows_of("seen.csv")]
    assert cells == [("1", "", "False"), ("2", "L", "True"), ("3", "L", "True")]
    assert out.count("this name is given twice") == 2
    too_strict = hsg("identify", "p.hsg", "group.png", "--detector", "yunet:confidence=1")
    assert (too_strict.status, "no face found" in too_strict.err) == (3, True)


def test_a_video_has_a_row_for_each_track_and_can_be_annotated(hsg, shared, models):
    clips = shared / "data" / "clips" / "A"
    assert hsg("enroll", "v.hsg", clips / "again.mkv", "--identity", "A").status == 0
    run = hsg("identify", "v.hsg", clips / "brother.mkv", "--csv", "a.csv", "--annotate", "out")
    (row,) = rows_of("a.csv")
    assert (run.status, row["identity"], "Start (s)" in run.out) == (0, "A", True)
    assert float(row["end"]) > float(row["start"]) + 1
    assert os.listdir("out") == ["brother.mp4"]
