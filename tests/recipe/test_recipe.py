import json
import tomllib

import pytest
from typer.testing import CliRunner

from hsgcore import Recipe
from hsgcore.cli.app import built_app
from hsgcore.errors import RecipeError
from hsgcore.options import Spec
from hsgcore.registry import default_registry

PAPER = """
takes_vectors = true
extractors = ["pixels:normalize=unit"]   # zero mean, unit norm
grouper = "annealed:metric=l1"
regrouper = "sequential"
per_group = "eigenface:whiten=true"
matcher = "l2"
decision = "nearest"
group_size = 50
keep = 5
"""
PRESETS = [entry.name for entry in default_registry().entries if entry.kind == "preset"]


def printed(*flags):
    result = CliRunner().invoke(built_app(), ["recipe", *flags], catch_exceptions=False)
    return result.stdout


def test_flags_toml_and_python_mean_the_same(tmp_path):
    path = tmp_path / "paper.toml"
    path.write_text(PAPER + "[levels.2]\nkeep = 3\n", encoding="utf-8-sig", newline="\r\n")
    flags = "--extractor pixels:normalize=unit --grouper annealed:metric=l1"
    flags += " --per-group eigenface:whiten=true --set levels.2.keep=3 --set takes_vectors=true"
    expected = Recipe.build("paper", levels={2: {"keep": 3}})
    assert Recipe.build(recipe=path) == expected
    assert printed(*flags.split()) == printed("--recipe", str(path)) == expected.to_toml()
    assert json.loads(printed(*flags.split(), "--json")) == expected.to_dict()


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_print_back(preset):
    recipe = Recipe.build(preset)
    assert Recipe.build(recipe=tomllib.loads(recipe.to_toml())) == recipe
    assert Recipe.build(recipe=recipe) == recipe
    pinned = recipe.pinned()
    assert Recipe.build(recipe=pinned.to_dict()).pinned() == pinned


def test_pinning_spells_out_what_could_drift():
    short = Recipe.build(extractors="pixels:size=8x9", grouper="annealed : weight = 1").pinned()
    long = Recipe.build(extractors="hsgcore/pixels:normalize=none,size=8X9", grouper="annealed")
    assert short.grouper == "hsgcore/annealed:metric=l2,weight=1,sweeps=8"
    assert short == long.pinned()


def test_a_recipe_without_features_changes_the_default():
    assert Recipe.build(seed=4) == Recipe.build("default", seed=4)


def test_a_change_holds_at_every_level_and_in_every_branch():
    base = {
        "branches": [{"extractors": ["pixels"], "matcher": "l1"}],
        "levels": {"last": {"matcher": "l1", "group_size": 9}, "1": {"matcher": "l1"}},
    }
    changed = Recipe.build(recipe=base, matcher="cosine").to_dict()
    assert changed["levels"] == {"last": {"group_size": 9}}
    assert "matcher" not in changed["branches"][0]
    assert not Recipe.build(recipe=base, extractors=["pixels"]).branches


def test_a_value_may_hold_commas_and_colons():
    spec = Spec.parse(r"x:radii=1,2,3, model=C:\a,b.onnx")
    assert spec.options == {"radii": "1,2,3", "model": r"C:\a,b.onnx"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "papr"}, "Did you mean 'paper'"),
        ({"preset": "paper", "groupsize": 3}, "Did you mean 'group_size'"),
        ({"preset": "paper", "levels": {2: {"kep": 3}}}, "levels.2: .*Did you mean 'keep'"),
        ({"preset": "paper", "levels": {0: {"keep": 3}}}, "numbered from 1"),
        ({"preset": "paper", "levels": 3}, "levels"),
        ({"preset": "paper", "levels": {"last": {"keep": 3}}}, "one group"),
        ({"preset": "paper", "keep": 0}, "keep: .*greater than or equal to 1"),
        ({"preset": "paper", "matcher": 3}, "write a plugin"),
        ({"preset": "paper", "matcher": "l2:fast"}, "NAME:key=value"),
        ({"preset": "paper", "recipe": {}}, "not both"),
        ({"extractors": ["pixels"], "branches": [{}]}, "not both"),
        ({"recipe": "no-such.toml"}, "cannot read no-such.toml"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(RecipeError, match=message):
        Recipe.build(**settings)


def test_bad_toml_names_its_line(tmp_path):
    (tmp_path / "r.toml").write_text("keep = 5\nmatcher = l2\n")
    with pytest.raises(RecipeError, match="line 2"):
        Recipe.build(recipe=tmp_path / "r.toml")


@pytest.mark.parametrize(
    ("changes", "kept"),
    [
        ({"keep": 3}, True),
        ({"flat": False}, True),
        ({"flat": True}, False),
        ({"matcher": "l1"}, False),
        ({"selector": "none"}, False),
    ],
)
def test_a_selector_goes_with_the_scores_that_it_stands_in_for(changes, kept):
    recipe = Recipe.build("default", **changes)
    assert (recipe.selector != "none") == (recipe.for_vectors().selector != "none") == kept


def test_vectors_may_have_a_selector_of_their_own():
    recipe = Recipe.build(selector="ivfpq:keep=9", vectors={"selector": "ivfpq:keep=5"})
    assert (recipe.selector, recipe.for_vectors().selector) == ("ivfpq:keep=9", "ivfpq:keep=5")
