import json

import pytest

from hsgcore import Engine, Recipe
from hsgcore.errors import RecipeError
from hsgcore.evaluation import Experiment, Protocol, run_experiment
from hsgcore.evaluation.experiment import shipped_experiments
from hsgcore.evaluation.grid import parse_axes
from tests.lab import source
from tests.test_docs import blocks

FUSED = {"branches": [{"extractors": ["pixels"]}, {"extractors": ["pixels", "eigenface"]}]}


def expanded(grid, **recipes):
    built = {name: Recipe.build(recipe=recipe) for name, recipe in recipes.items()}
    return {each.name: each.recipe for each in Experiment(built, grid).contenders()}


def test_flags_keep_a_plugins_options_together():
    grid = parse_axes(["keep=2, 3", "grouper=annealed:metric=l1,weight=0,random", "keep=4"])
    assert grid == {"keep": ["2", "3", "4"], "grouper": ["annealed:metric=l1,weight=0", "random"]}


@pytest.mark.parametrize(
    ("key", "value", "changes"),
    [
        ("group-size", "20", {"group_size": 20}),
        ("levels.2.keep", 3, {"levels": {"2": {"keep": 3}}}),
        ("grouper.weight", 0, {"grouper": "annealed:metric=l1,weight=0"}),
        ("eigenface.whiten", False, {"per_group": "eigenface:whiten=false"}),
        (
            "extractors.1.normalize",
            "none",
            {"extractors": ["pixels:normalize=none"], "takes_vectors": True},
        ),
        ("extractors", ["equalize", "pixels"], {"extractors": ["equalize", "pixels"]}),
    ],
)
def test_any_setting_can_vary(key, value, changes):
    (recipe,) = expanded({key: [value]}, a={"preset": "paper"}).values()
    assert recipe == Recipe.build("paper", **changes)


def test_a_branch_can_vary():
    found = expanded({"branches.2.weight": [1, 3]}, a=FUSED)
    assert [branch.weight for branch in found["a branches.2.weight=3"].branches] == [1, 3]


def test_a_setting_skips_recipes_that_it_cannot_touch():
    grid = {"keep": [2, 3], "annealed.sweeps": [1]}
    found = expanded(grid, flat={"preset": "eigenface"}, tree={"preset": "paper"})
    assert list(found) == ["flat", *(f"tree keep={keep} annealed.sweeps=1" for keep in (2, 3))]
    found = expanded({"keep": [2, 3], "flat": [True, False]}, a={"preset": "paper"})
    assert list(found) == ["a flat=true", "a keep=2 flat=false", "a keep=3 flat=false"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('recipes = ["paper"]\n[grid]\nkep = [2]', "Did you mean 'keep'"),
        ('recipes = ["paper"]\n[grid]\nkeep = 2', "list of values"),
        ('recipes = ["paper"]\n[grid]\nlbp.radius = [2]', "changes none"),
        ('recipes = ["paper"]\n[grid]\neigenface.ridg = [2]', "Did you mean 'ridge'"),
        (f'recipes = ["paper"]\n[grid]\nkeep = {[1] * 50}\nseed = {[1] * 50}', "limit"),
        ('recipes = ["paper", "paper"]', "more than one"),
        ('recipes = ["paper"]\nbaseline = "papr"', "Did you mean 'paper'"),
        ('recipes = ["paper"]\nrank = 0', "rank must"),
        ('[recipes]\npreset = "paper"', r"\[\[recipes\]\]"),
        ("[protocl]", "Did you mean 'protocol'"),
        ("", "no recipe"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(RecipeError, match=message):
        run_experiment(Experiment.load(tmp_path / "mine.toml"), source())


@pytest.mark.parametrize("name", shipped_experiments())
def test_shipped_experiments_compose_and_print_back(name):
    experiment = Experiment.load(name)
    contenders = experiment.contenders()
    assert all(Engine(recipe=each.recipe) for each in contenders)
    assert "Whitened PCA, flat" in [each.name for each in contenders]
    assert Experiment.from_dict(json.loads(json.dumps(experiment.to_dict()))) == experiment


def test_the_papers_groupings_regroup_as_they_group():
    recipes = Experiment.load("paper-groupings").recipes
    for name in ("Similarity", "Random", "Mean dissimilarity"):
        assert recipes[name].regrouper == recipes[name].grouper


def test_the_orl_table_is_near_the_papers(shared):
    experiment = Experiment.load("paper-orl")
    experiment.protocol = Protocol(repeats=3)
    for each in run_experiment(experiment, shared / "data" / "orl").evaluations[:6]:
        assert each.levels == ([1] if each.name == "Eigenface" else [4, 1])
        assert 0.9 < each.rank().value < 0.97


def test_the_guides_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "guide.toml").write_text(blocks("evaluation.md", "toml")[0])
    assert len(run_experiment(Experiment.load("guide.toml"), source()).evaluations) == 3
    exec(blocks("evaluation.md", "python")[0], {})
    assert "Difference(value=" in capsys.readouterr().out
    assert (tmp_path / "report.html").exists()
