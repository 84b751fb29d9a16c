import subprocess
import sys

import pytest

from hsgcore import Engine
from hsgcore.errors import PluginError, RecipeError
from hsgcore.registry import Registry, default_registry

MATCHER = """
from dataclasses import dataclass
from hsgcore import Plugin, hookimpl

@dataclass
class Dot:
    '''The inner product.'''
    gain: float = 1.0
    def score_products(self, products):
        return self.gain * products.cross

@hookimpl
def {hook}():
    yield Plugin({name!r}, Dot, api={api})
"""


def matcher(name="dot", api=1, hook="hsg_matchers"):
    return MATCHER.format(name=name, api=api, hook=hook)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Discover plugins after installing distributions, each given as its module's source."""

    def discover(**sources):
        for package, source in sources.items():
            module = f"{package}_{tmp_path.name}"
            (tmp_path / f"{module}.py").write_text(source)
            info = tmp_path / f"{package}-1.dist-info"
            info.mkdir()
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
            (info / "entry_points.txt").write_text(f"[hsgcore]\nplugins = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)
        return Registry.discover()

    return discover


def test_every_built_in_loads():
    assert default_registry().problems == []


def test_a_package_is_found_by_entry_point(installed):
    registry = installed(acme=matcher())
    entry = registry.find("matcher", "dot")
    assert (entry.package, entry.summary) == ("acme", "The inner product.")
    engine = Engine(extractors=[], matcher="dot:gain=2", registry=registry)
    assert engine.fit([[1.0, 2.0]], ["a"]).search([[3.0, 4.0]])[0].scores == [22]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "no_such_module"),
        ("raise SystemExit(3)", "SystemExit"),
        ("def (", "SyntaxError"),
        (matcher("own") + "    raise OSError('halfway')", "halfway"),
        (matcher("own", hook="hsg_matcher"), "hsg_matcher"),
        (matcher("own", api=99), "API 99"),
        (matcher("a:b"), "only letters"),
    ],
)
def test_a_broken_package_is_reported_and_harms_no_other(installed, source, cause):
    registry = installed(broken=source, sound=matcher())
    (problem,) = registry.problems
    assert problem.package == "broken"
    assert cause in problem.message
    assert registry.create("matcher", "dot").gain == 1
    assert all(entry.package != "broken" for entry in registry.entries)
    with pytest.raises((PluginError, RecipeError), match=cause):
        registry.find("matcher", "own")


def test_one_name_twice_is_an_error_only_when_asked_for(installed):
    registry = installed(one=matcher(), two=matcher())
    assert registry.problems == []
    Engine("paper", registry=registry)
    with pytest.raises(RecipeError, match=r"one/dot.*two/dot|two/dot.*one/dot"):
        registry.find("matcher", "dot")
    assert registry.find("matcher", "two/dot").package == "two"


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("matcher", "cosin", "Did you mean 'cosine'"),
        ("matcher", "annealed", "its kind is grouper"),
        ("extractor", "eigenface:whitten=true", "Did you mean 'whiten'"),
        ("extractor", "eigenface:components=0", "greater than or equal to 1"),
        ("extractor", "eigenface:ridge=inf", "finite"),
        ("grouper", "annealed:metric=l3", "'l1' or 'l2'"),
    ],
)
def test_mistakes_get_a_suggestion(kind, text, message):
    with pytest.raises(RecipeError, match=message):
        default_registry().create(kind, text)


def test_a_missing_package_is_named():
    with pytest.raises(PluginError, match="needs the package hsg-absent"):
        default_registry().find("matcher", "hsg-absent/l2")


def test_finding_a_built_in_imports_no_other():
    code = (
        "import sys; from hsgcore.registry import default_registry;"
        "default_registry().create('matcher', 'cosine'); print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "hsgplugins.matchers.cosine" in imported
    assert "hsgplugins.extractors.gabor" not in imported
