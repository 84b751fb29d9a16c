import json

import pytest
from PIL import Image

from hsgcore.synthetic import synthetic_faces
from tests.cli.running import command_in, files_under
from tests.gallery.samples import write_folders

IMAGES, IDENTITIES = synthetic_faces(13, 6)
FIRST, STRANGER = f"faces/{IDENTITIES[0]}/0.png", f"others/{IDENTITIES[-1]}/0.png"


@pytest.fixture
def hsg(tmp_path, monkeypatch, capfd):
    """Runs the command beside `faces`, `others` and `g.hsg`, in which `faces` is enrolled."""
    run = command_in(tmp_path, monkeypatch, capfd)
    write_folders(tmp_path / "faces", IMAGES[:72], IDENTITIES[:72])
    write_folders(tmp_path / "others", IMAGES[72:], IDENTITIES[72:])
    run.enrolled = run("enroll", "g.hsg", "faces")
    return run


def test_enroll_reports_on_stdout_and_says_the_framing_on_stderr(hsg):
    assert hsg.enrolled.status == 0
    assert hsg.enrolled.out == "Enrolled 72 images. The gallery holds 72 images of 12 identities.\n"
    assert "faces: ready-cropped faces" in hsg.enrolled.err
    assert "0 images; 72 already enrolled" in hsg("enroll", "g.hsg", "faces").out


def test_identify_names_the_enrolled_and_not_a_stranger(hsg):
    status, out, _ = hsg("identify", "g.hsg", FIRST, STRANGER, "--json", "--top", 3)
    known, unknown = json.loads(out)
    assert (status, known["path"], known["identity"]) == (0, FIRST, IDENTITIES[0])
    assert known["candidates"][0]["score"] >= 0.99 > unknown["candidates"][0]["score"]
    assert (unknown["identity"], len(unknown["candidates"])) == (None, 3)
    assert "unknown" in hsg("identify", "g.hsg", STRANGER).out
    assert "unknown" not in hsg("identify", "g.hsg", STRANGER, "--false-accept-rate", 1).out


def test_bad_files_are_named_and_the_rest_proceed(hsg, tmp_path):
    (tmp_path / "others" / ".DS_Store").write_bytes(b"\0\0")
    (tmp_path / STRANGER).write_bytes((tmp_path / STRANGER).read_bytes()[:200])
    for command in ("identify", "enroll"):
        status, out, err = hsg(command, "g.hsg", "others")
        assert (status, STRANGER in err, "Skipped 1 file" in err) == (3, True, True)
    assert "Enrolled 5 images" in out
    assert hsg("identify", "g.hsg", STRANGER, "--json")[:2] == (3, "[]\n")
    status, _, err = hsg("enroll", "new.hsg", STRANGER, "--identity", "x")
    assert (status, STRANGER in err, (tmp_path / "new.hsg").exists()) == (1, True, False)


def test_a_stray_among_expanded_names_does_not_stop_the_rest(hsg, tmp_path):
    (tmp_path / "Thumbs.db").write_bytes(bytes(range(256)))
    status, out, err = hsg("identify", "g.hsg", "Thumbs.db", FIRST)
    assert (status, IDENTITIES[0] in out, "Not used: Thumbs.db" in err) == (3, True, True)


def test_a_second_name_for_an_image_is_reported(hsg):
    status, _, err = hsg("enroll", "g.hsg", FIRST, "--identity", "alias")
    assert (status, f"already enrolled as '{IDENTITIES[0]}'" in err) == (3, True)


def test_verify(hsg):
    assert hsg("verify", "g.hsg", IDENTITIES[0], FIRST, "--check").status == 0
    status, out, _ = hsg("verify", "g.hsg", IDENTITIES[6], FIRST)
    assert (status, out.startswith("no match")) == (0, True)
    status, out, _ = hsg("verify", "g.hsg", IDENTITIES[0], STRANGER, "--check", "--json")
    assert (status, json.loads(out)["match"]) == (1, False)


def test_rename_remove_refit_and_info(hsg):
    assert hsg("remove", "g.hsg", IDENTITIES[6], "--image", FIRST).out.startswith("Removed 7")
    assert hsg("rename", "g.hsg", IDENTITIES[0], "007\x1b[2J").status == 0
    assert hsg("refit", "g.hsg", "--false-accept-rate", 0.001).status == 0
    info = json.loads(hsg("info", "g.hsg", "--json").out)
    assert (info["images"], info["identities"]["007\x1b[2J"]) == (65, 5)
    assert info["false_accept_rate"] == 0.001
    assert "007\\x1b[2J" in hsg("info", "g.hsg").out


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["enroll", "g.hsg", "others", "--preset", "paper"], 2, "contradicts"),
        (["enroll", FIRST, "others"], 1, "is not a gallery"),
        (["enroll", "g.hsg", STRANGER], 1, "--identity"),
        (["identify", "missing.hsg", FIRST], 1, "does not exist"),
        (["identify", "g.hsg", FIRST, "--false-accept-rate", 5], 2, "fraction"),
        (["identify", "g.hsg", "--annotate", FIRST, STRANGER], 1, "exists"),
        (["identify", "g.hsg", "others", "--explain", "e.png"], 1, "one image"),
        (["remove", "g.hsg"], 2, "name an identity"),
        (["remove", "g.hsg", IDENTITIES[0], "nobody"], 1, "'nobody' is not enrolled"),
    ],
)
def test_mistakes_are_named_and_touch_no_file(hsg, tmp_path, arguments, status, cause):
    before, outcome = files_under(tmp_path), hsg(*arguments)
    assert (outcome.status, cause in outcome.err) == (status, True), outcome.err
    assert files_under(tmp_path) == before


def test_pictures(hsg, tmp_path):
    assert hsg("identify", "g.hsg", FIRST, "--annotate", "a.png", "--explain", "e.svg").status == 0
    assert Image.open(tmp_path / "a.png").mode == "RGB"
    assert "<svg" in (tmp_path / "e.svg").read_text()
    assert hsg("identify", "g.hsg", FIRST, STRANGER, "--annotate", "out").status == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["1-0.jpg", "2-0.jpg"]


def test_each_face_of_a_photo_is_answered_and_only_the_main_one_enrolled(hsg, shared):
    everyone = sorted((shared / "data" / "lfw").glob("*/*_0001.jpg"))
    photos = everyone[:2]
    names = [photo.parent.name for photo in photos]
    for photo, who in zip(photos, names, strict=True):
        assert "whole photos" in hsg("enroll", "p.hsg", photo, "--identity", who).err
    pair = Image.new("RGB", (500, 250))
    for index, photo in enumerate(photos):
        pair.paste(Image.open(photo), (250 * index, 0))
    pair.save("pair.png")
    faces = json.loads(hsg("identify", "p.hsg", "pair.png", "--json").out)
    assert [f["identity"] for f in sorted(faces, key=lambda f: f["box"]["left"])] == names
    _, out, err = hsg("enroll", "p.hsg", "pair.png", "--identity", "pair")
    assert ("Enrolled 1 image" in out, "pair.png: 2 faces" in err) == (True, True)
