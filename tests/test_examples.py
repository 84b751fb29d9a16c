"""Every shell and Python example of the README and the task guides, on real faces."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from PIL import Image

from hsgcore.sources import read_source

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
# CI installs in a stage of its own, and tests download nothing.
NOT_RUN = re.compile(r"\b(pip|venv|git clone|hsg models fetch)\b")
PEOPLE = ["Ada", "Grace", *(f"person-{number}" for number in range(3, 9))]


@pytest.fixture(scope="module")
def user_files(shared, tmp_path_factory):
    """The files that the examples speak of."""
    folder, club = tmp_path_factory.mktemp("examples"), shared / "protocols" / "lfw-club"

    def copy(file, place):
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / place)

    photos = {}
    for side in ("gallery", "probes"):
        for sample in read_source(club / f"{side}.csv").samples:
            photos.setdefault(sample.identity, []).append(sample.file)
    *members, stranger = [*list(photos.values())[: len(PEOPLE)], list(photos.values())[-1]]
    for name, files in zip(PEOPLE, members, strict=True):
        for number, file in enumerate(files[:-1]):
            copy(file, f"photos/{name}/{number}.jpg")
            copy(file, f"album/{Path(file).name}")
    copy(members[0][-1], "visitor.jpg")
    copy(stranger[0], "stranger.jpg")
    group = Image.new("RGB", (750, 250))
    for place, file in enumerate([members[1][-1], members[0][-1], stranger[0]]):
        group.paste(Image.open(file), (250 * place, 0))
    group.save(folder / "group.jpg")
    for person in range(1, 11):
        for file in (shared / "data" / "orl" / f"s{person}").iterdir():
            copy(file, f"faces/s{person}/{file.name}")
    door, ada = sorted((shared / "data" / "clips" / "A").iterdir())
    copy(door, "door.mp4")
    copy(ada, "ada.mp4")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, user_files, models, tmp_path):
    folder = shutil.copytree(user_files, tmp_path / "work")
    scripts = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    variables = os.environ | {"PATH": scripts, "HSG_CACHE_DIR": str(tmp_path / "cache")}
    examples = re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S)
    assert examples
    # A page's Python examples build on one another, so one process runs the page in order.
    program = ["import subprocess"]
    for language, text in examples:
        if language == "sh":
            script = "\n".join(line for line in text.splitlines() if not NOT_RUN.search(line))
            text = f"subprocess.run(['bash', '-e', '-c', {script!r}], check=True)"
        program.append(text)
    (folder / "examples.py").write_text("\n".join(program), "utf-8")
    result = subprocess.run(
        [sys.executable, "-c", "import examples"],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
