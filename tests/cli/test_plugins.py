import json
import os
import subprocess
import sys
import tomllib

import pytest

from hsgcore.registry.hookspecs import KINDS

FAULTY = """
from hsgcore import Plugin, hookimpl

class Worst:
    "Clears \\x1b[2J the screen."
    def decide(self, scores, labels, enrolled):
        return -scores

@hookimpl
def hsg_decisions():
    yield Plugin("worst", Worst, api=1)
    yield Plugin("later", Worst, api=99)
"""


@pytest.fixture
def python(tmp_path):
    """Runs a module in `tmp_path`, with its `site` folder on the path."""

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=environment
        )

    return run


@pytest.fixture
def plugins(python):
    return lambda *arguments: python("hsgcore", "plugins", *arguments)


@pytest.fixture
def install(tmp_path):
    def write(package, module, source):
        record = tmp_path / "site" / f"{module}-1.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[hsgcore]\n{module} = {module}\n")
        (record.parent / f"{module}.py").write_text(source)

    return write


def test_the_json_lists_every_kind_and_broken_plugins_go_to_standard_error(plugins, install):
    install("broken", "broken", "import absent_library")
    install("mine", "mine", FAULTY)
    result = plugins("--json")
    listed = {(item["kind"], item["name"]): item for item in json.loads(result.stdout)}
    assert result.returncode == 0
    assert {kind for kind, _ in listed} == set(KINDS)
    assert listed["decision", "worst"]["package"] == "mine"
    assert listed["extractor", "pixels"]["summary"].startswith("The image's grey levels")
    assert listed["extractor", "pixels"]["options"]["normalize"]["default"] == "none"
    assert listed["extractor", "onnx"]["options"]["model"]["default"] is None
    assert "absent_library" in result.stderr
    assert "written for plugin API 99" in result.stderr


def test_the_listing_shows_options_and_keeps_summaries_inert(plugins, install):
    install("mine", "mine", FAULTY)
    listing = plugins().stdout
    assert "decision worst (mine)\n  Clears \\x1b[2J the screen." in listing
    assert "normalize=none" in listing
    assert "model (required)" in listing


def test_check_passes_a_built_in_with_options(plugins):
    result = plugins("check", "pixels:normalize=unit")
    assert result.returncode == 0
    assert "passed   transform: spawned worker" in result.stdout


def test_check_fails_a_faulty_plugin_and_says_what_to_fix(plugins, install):
    install("mine", "mine", FAULTY)
    result = plugins("check", "worst")
    assert result.returncode == 1
    assert "FAILED   decide: higher is more alike" in result.stdout
    assert "Give the highest value" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["check", "pixles"], "Did you mean 'pixels'?"),
        (["check", "pixels:sise=8"], "Did you mean 'size'?"),
        (["check", "onnx"], "needs the option model"),
        (["new", "two words"], "cannot name a package"),
    ],
)
def test_wrong_usage_is_explained(plugins, arguments, says):
    result = plugins(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert says in result.stderr


def test_a_new_package_passes_its_own_test(plugins, python, install, tmp_path):
    assert plugins("new", "my-method").returncode == 0
    project = tomllib.loads((tmp_path / "my-method/pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["hsgcore"].values()
    install(project["name"], module, (tmp_path / f"my-method/src/{module}/__init__.py").read_text())
    assert "1 passed" in python("pytest", "my-method").stdout
