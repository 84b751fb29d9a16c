import re
from importlib import import_module

import pytest

from hsgcore.cli.scaffold import write_package
from hsgcore.conformance import assert_conforms
from hsgcore.errors import InputError, RecipeError
from hsgcore.registry import Registry
from hsgcore.registry.hookspecs import KINDS


@pytest.mark.parametrize("kind", sorted(KINDS))
def test_every_kind_of_new_plugin_conforms(kind, tmp_path, monkeypatch):
    source = write_package(tmp_path / f"new-{kind}", kind)
    monkeypatch.syspath_prepend(source.parents[1])
    registry = Registry.discover()
    registry.register(import_module(f"new_{kind}"), "new")
    assert_conforms(f"new-{kind}", kind, registry=registry)


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/pyproject.toml").write_text("my work")
    with pytest.raises(InputError, match="already exists"):
        write_package(tmp_path / "mine")
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["my work"]


@pytest.mark.parametrize("name", ["3d", 'a"b', "a.b", "trailing-", "class", "json", "numpy", "lbp"])
def test_a_name_that_would_not_work_is_refused(name, tmp_path):
    with pytest.raises(RecipeError, match=re.escape(repr(name))):
        write_package(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_a_misspelt_kind_gets_a_suggestion(tmp_path):
    with pytest.raises(RecipeError, match="Did you mean 'matcher'"):
        write_package(tmp_path / "mine", "macher")
