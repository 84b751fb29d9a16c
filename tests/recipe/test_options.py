"""Spelling a recipe out, as a gallery and the lab do, must not change any option."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from hsgcore import Plugin, hookimpl
from hsgcore.errors import PluginError, RecipeError
from hsgcore.recipe.upgrades import from_format_1
from hsgcore.registry import Registry


def options(
    flip=False,
    count=3,
    gain=0.5,
    label="a,b=c",
    word="none",
    sizes=(1, 2),
    unset=None,
    activation=np.tanh,
    shape: tuple[int, int] = (3, 3),
    names: tuple[str, ...] = ("max", "box"),
    most: int | None = 5,
    limit: float = float("inf"),
    empty: tuple[int, ...] = (),
    folder=Path("/models"),
):
    return SimpleNamespace(**locals(), takes="image", gives="vector")


@pytest.fixture(scope="module")
def registry():
    found = Registry.discover()
    hooks = hookimpl(lambda: [Plugin("options", options, api=1)])
    found.register(SimpleNamespace(hsg_extractors=hooks), "mine")
    return found


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("", {}),
        ("flip=true,count=4,gain=2", {"flip": True, "count": 4, "gain": 2.0}),
        ("flip=false,count=2.5", {"count": 2.5}),
        ("shape=4x5,sizes=7,most=none", {"shape": (4, 5), "sizes": (7,), "most": None}),
        ("names=flux+index", {"names": ("flux", "index")}),
    ],
)
def test_options_are_the_same_when_spelt_out(registry, text, changed):
    pinned = registry.pin("extractor", f"options:{text}")
    for spelling in (f"options:{text}", pinned):
        assert vars(registry.create("extractor", spelling)) == vars(options(**changed))
    assert registry.pin("extractor", pinned) == pinned


def test_an_unannotated_option_is_checked_against_its_default(registry):
    with pytest.raises(RecipeError, match=r"flip=maybe: .*boolean"):
        registry.create("extractor", "options:flip=maybe")


def test_a_format_1_recipe_keeps_the_value_that_its_plugin_received(registry):
    upgraded = from_format_1({"extractors": ["mine/options:flip=false"]}, False, registry)
    assert registry.create("extractor", upgraded["extractors"][0]).flip is True


def test_a_package_that_is_not_installed_says_how_to_get_it():
    with pytest.raises(PluginError, match=r"pip install \./plugins/hsg-dlib"):
        Registry().preset("dlib")
