import json
import shlex
import shutil
import subprocess

import pytest
from PIL import Image

from hsgcore.cli.console import shell_command
from tests.cli.running import command_in
from tests.gallery.samples import people, write_folders

VECTORS, IDENTITIES = people(range(12), count=8, dimensions=256)
IMAGES = (128 + 30 * VECTORS).clip(0, 255).astype("uint8").reshape(-1, 16, 16)
AWKWARD = "-O'Neil $(touch x)"


@pytest.fixture
def hsg(tmp_path, monkeypatch, capfd):
    """Beside a gallery of all but each person's last three images, which are in `spare`."""
    run = command_in(tmp_path, monkeypatch, capfd)
    names = [AWKWARD if name == IDENTITIES[0] else name for name in IDENTITIES]
    for folder, places in (("faces", range(5)), ("spare", range(5, 8))):
        rows = [row for row in range(len(names)) if row % 8 in places]
        write_folders(tmp_path / folder, IMAGES[rows], [names[row] for row in rows])
    run("enroll", "my g.hsg", "faces", "--extractor", "pixels", "--matcher", "cosine")
    return run


def test_a_sound_gallery_has_no_findings(hsg):
    assert hsg("audit", "my g.hsg")[:2] == (0, "Nothing looks wrong in 60 images.\n")
    assert hsg("audit", "my g.hsg", "--json").out == "[]\n"


@pytest.mark.parametrize(
    ("kind", "source", "name", "images"),
    [
        ("mislabelled", f"spare/{AWKWARD}/0.png", IDENTITIES[-1], 6),
        ("same-person", f"spare/{AWKWARD}", "alias", 8),
    ],
)
def test_a_mistake_is_suspected_and_its_command_mends_it(hsg, kind, source, name, images):
    enrolled = hsg("enroll", "my g.hsg", source, "--identity", name)
    (finding,) = json.loads(hsg("audit", "my g.hsg", "--json").out)
    assert (enrolled.status, finding["kind"], finding["other"]) == (0, kind, AWKWARD)
    assert finding["command"] in enrolled.err
    status, out, _ = hsg("audit", "my g.hsg")
    assert (status, finding["command"] in out) == (0, True)
    assert hsg(*shlex.split(finding["command"])[1:]).status == 0
    held = json.loads(hsg("info", "my g.hsg", "--images", "--json").out)
    assert (len(held["identities"]), len(held["paths"][AWKWARD])) == (12, images)
    assert hsg("audit", "my g.hsg", "--json").out == "[]\n"


def test_a_copy_is_found_and_its_command_removes_it(hsg):
    brighter = IMAGES[0].astype(int) + 1
    Image.fromarray(brighter.clip(0, 255).astype("uint8")).save("a copy.png")
    hsg("enroll", "my g.hsg", "a copy.png", "--identity", AWKWARD)
    (finding,) = json.loads(hsg("audit", "my g.hsg", "--json").out)
    assert (finding["kind"], finding["image"].endswith("a copy.png")) == ("duplicate", True)
    assert hsg(*shlex.split(finding["command"])[1:]).out.startswith("Removed 1 image")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_shell_reads_back_any_argument_and_the_terminal_sees_only_plain_text():
    words = [AWKWARD, "a\nb", "\x1b[2J7", "é\u202e'\\!", "", "Zoë"]
    command = shell_command(*words)
    assert command.isprintable()
    script = f"hsg() {{ printf '%s\\0' \"$@\"; }}; {command}"
    echoed = subprocess.run(["bash"], input=script.encode(), capture_output=True, check=True).stdout
    assert echoed.decode().split("\0")[:-1] == words
