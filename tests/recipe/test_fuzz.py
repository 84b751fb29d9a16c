"""Mangled plugin names and recipes give a recipe or an `HsgError`, and nothing else."""

import random

import pytest

from hsgcore import Engine, HsgError, Recipe
from hsgcore.registry import default_registry

PIECES = [*",:=+x/.-[]{}\"'\n\0é²٣", "none", "1e999", "nan", "-1", "9" * 30, "true", "last", ""]
VALUES = [True, -1, 0, 2**70, 0.5, "", "²", "none", "last", [], [[]], {}, {"1": 3}, [{"levels": 0}]]


def mangled(text, draw):
    for _ in range(draw.randint(1, 3)):
        start = draw.randrange(len(text) + 1)
        text = text[:start] + draw.choice(PIECES) + text[start + draw.choice([0, 1, 4]) :]
    return text


def outcomes(attempts):
    found = set()
    for attempt in attempts:
        try:
            attempt()
            found.add("result")
        except HsgError:
            found.add("refusal")
    return found


def test_plugin_names():
    registry, draw = default_registry(), random.Random(0)
    names = ["gabor", "lbp", "eigenface", "pixels", "sift", "equalize"]
    texts = [mangled(registry.pin("extractor", draw.choice(names)), draw) for _ in range(1500)]
    attempts = (lambda text=text: registry.create("extractor", text) for text in texts)
    assert outcomes(attempts) == {"result", "refusal"}


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_recipe_files(preset, tmp_path):
    draw, text = random.Random(1), Recipe.build(preset).to_toml()

    def attempt():
        (tmp_path / "r.toml").write_text(mangled(text, draw), "utf-8")
        Engine(recipe=tmp_path / "r.toml")

    assert outcomes([attempt] * 400) == {"result", "refusal"}


def test_values_of_the_wrong_kind():
    keys = [*Recipe.model_fields, "preset"]
    tables = [{key: value} for key in keys for value in VALUES]
    tables += [{"levels": {"2": table}} for table in tables] + [{"branches": [t]} for t in tables]
    attempts = (lambda table=table: Engine(recipe=table) for table in tables)
    assert outcomes(attempts) == {"result", "refusal"}
