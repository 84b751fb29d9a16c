"""A recipe under every combination of some settings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from hsgcore.errors import RecipeError
from hsgcore.options import as_text
from hsgcore.recipe import Recipe
from hsgcore.recipe.settings import with_setting
from hsgcore.registry import Registry

MAX_POINTS = 2000
Grid = dict[str, list[Any]]

_MEANINGLESS_IF_FLAT = re.compile(
    r"(levels\.\w+\.)?(keep|groups|group_size|depth|grouper|regrouper)(\.\w+)?"
)


def parse_axes(texts: Sequence[str]) -> Grid:
    """From `KEY=A,B,C`. A comma before `key=` belongs to a plugin's options."""
    grid: Grid = {}
    for text in texts:
        key, equals, values = text.partition("=")
        if not equals or not key.strip() or not values.strip(", "):
            raise RecipeError(f"--grid {text}: write KEY=A,B,C, as in keep=2,3,4")
        listed = re.split(r",(?!\s*[\w-]+\s*=)", values)
        grid.setdefault(key.strip(), []).extend(filter(None, map(str.strip, listed)))
    return grid


def flattened(table: Any, prefix: str = "") -> Grid:
    """With dotted keys, which TOML reads as nested tables."""
    if not isinstance(table, Mapping):
        raise RecipeError("a grid is a table of lists, as in keep = [2, 3, 4]")
    grid: Grid = {}
    for key, values in table.items():
        name = f"{prefix}{key}".replace("-", "_")
        if isinstance(values, Mapping):
            grid |= flattened(values, f"{name}.")
        elif isinstance(values, list | tuple | range) and values:
            grid[name] = list(values)
        else:
            raise RecipeError(f"grid: {name} needs a list of values")
    if prod(map(len, grid.values())) > MAX_POINTS:
        raise RecipeError(f"the grid is past the limit of {MAX_POINTS:,} combinations")
    return grid


def variants(
    recipe: Recipe, grid: Grid, registry: Registry | None
) -> Iterator[tuple[dict[str, str], Recipe]]:
    """Each distinct point with its recipe. A setting that cannot touch the recipe is left out."""
    seen = set()
    # Plugins are chosen before their options are set.
    keys = sorted(grid, key=lambda key: key.count("."))
    for values in product(*(grid[key] for key in keys)):
        changed, point = recipe, {}
        settings = sorted(zip(keys, values, strict=True), key=lambda pair: pair[0] != "flat")
        for key, value in settings:
            if changed.flat and _MEANINGLESS_IF_FLAT.fullmatch(key):
                continue
            if (result := with_setting(changed, key, value, registry)) is not None:
                changed, point[key] = result, as_text(value)
        if (mark := tuple(point.items())) not in seen:
            seen.add(mark)
            yield {key: point[key] for key in grid if key in point}, changed
