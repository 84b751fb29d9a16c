import io
import json

import numpy as np
import pytest
from PIL import Image

from hsgcore import embed_faces, match_faces, sort_faces
from hsgcore.cli.app import built_app
from hsgcore.synthetic import synthetic_faces
from tests.cli.running import command_in, files_under
from tests.gallery.samples import write_folders
from tests.photos import lfw_photo

IMAGES, IDENTITIES = synthetic_faces(6, 4)
FIRST, OTHER = f"faces/{IDENTITIES[0]}/0.png", f"faces/{IDENTITIES[-1]}/0.png"


@pytest.fixture
def hsg(tmp_path, monkeypatch, capfd):
    write_folders(tmp_path / "faces", IMAGES, IDENTITIES)
    (tmp_path / OTHER).write_bytes((tmp_path / f"faces/{IDENTITIES[-1]}/23.png").read_bytes())
    return command_in(tmp_path, monkeypatch, capfd)


def test_sort_prints_what_python_returns(hsg):
    status, out, err = hsg("sort", "faces", "--json")
    album = sort_faces("faces")
    assert (status, json.loads(out)) == (0, [face.to_dict() for face in album])
    assert err.count(album.notice) == 1
    summary = hsg("sort", "faces").out.splitlines()[-1]
    assert summary.startswith(f"Sorted 25 faces into {len(album.people)} people")


def test_match_fails_only_under_check(hsg):
    strict = ["--false-accept-rate", 1e-12, "--preset", "fast"]
    status, out, _ = hsg("match", FIRST, OTHER, "--json", *strict)
    expected = match_faces(FIRST, OTHER, false_accept_rate=1e-12, preset="fast").to_dict()
    assert (status, json.loads(out), expected["match"]) == (0, expected, False)
    assert hsg("match", FIRST, OTHER, "--check", *strict).status == 1
    assert hsg("match", FIRST, FIRST, "--check").out.startswith("match")


def test_embed_writes_a_source(hsg):
    assert hsg("embed", "faces", "--output", "f.npz", "--preset", "lbp").status == 0
    with np.load("f.npz") as saved:
        np.testing.assert_array_equal(saved["vectors"], embed_faces("faces", preset="lbp").vectors)
    assert "of 6 identities" in hsg("enroll", "g.hsg", "f.npz").out


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["sort", "faces", "--into", "faces"], 1, "new or empty"),
        (["sort", "faces", "--into", FIRST], 1, "new or empty"),
        (["sort", "v.npz", "--into", "new"], 1, "needs images"),
        (["sort", "faces", "--false-accept-rate", 0], 2, "fraction"),
        (["match", "faces", FIRST], 1, "has 25"),
        (["match", FIRST, "missing.png"], 1, "missing.png"),
        (["embed", "faces", "--output", "v.npz"], 1, "--overwrite"),
        (["embed", "v.npz", "--output", "v.npz", "--overwrite"], 1, "is an input"),
        (["embed", "faces", "--output", FIRST, "--overwrite"], 1, "must end in .npz"),
    ],
)
def test_mistakes_are_named_and_touch_no_file(hsg, tmp_path, arguments, status, cause):
    np.savez("v.npz", vectors=np.eye(8))
    before, run = files_under(tmp_path), hsg(*arguments)
    assert (run.status, cause in run.err) == (status, True), run.err
    assert files_under(tmp_path) == before


@pytest.mark.parametrize(
    "command",
    [
        ["enroll", "g.hsg", "a.png", "--identity", "A"],
        ["sort", "a.png"],
        ["match", "a.png", "a.png"],
        ["embed", "a.png", "--output", "a.npz"],
    ],
)
def test_only_a_terminal_is_asked_about_missing_models(hsg, shared, monkeypatch, command):
    Image.fromarray(lfw_photo(shared, "Lucy_Liu")).save("a.png")
    monkeypatch.setattr("hsgcore.cli.models._has_asked", False)
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    for is_terminal in (False, True):
        for stream in ("sys.stdin", "sys.stderr"):
            monkeypatch.setattr(f"{stream}.isatty", lambda answer=is_terminal: answer)
        outputs = [
            f"{is_terminal}{word}" if word.endswith(("hsg", "npz")) else word for word in command
        ]
        status, _, err = hsg(*outputs)
        assert (status, err.count("[y/N]"), err.count("hsg models fetch")) == (0, is_terminal, 1)


def test_help_lists_every_command_with_its_whole_summary(hsg):
    text = " ".join(hsg("--help").out.split())
    for command in built_app().registered_commands:
        first_sentence = command.callback.__doc__.split(".")[0]
        assert f"{command.name} {first_sentence}." in text
    assert "Work without a gallery: sort" in text
