"""Experiments: named recipes, a grid over them, and a protocol. Flags, TOML and Python end here."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hsgcore.errors import RecipeError, suggestion
from hsgcore.evaluation.answering import MOST_RANKS
from hsgcore.evaluation.grid import MAX_POINTS, Grid, flattened, variants
from hsgcore.evaluation.protocols import Protocol
from hsgcore.recipe import Recipe, RecipeLike, read_toml

_SHIPPED = Path(__file__).with_name("experiments")
_KEYS = {
    "title": str,
    "about": str,
    "baseline": str,
    "rank": int,
    "false_accept_rate": float,
    "protocol": dict,
    "recipes": list,
    "grid": dict,
}


class Contender(NamedTuple):
    """One row of a comparison: a named recipe at one point of the grid."""

    family: str
    point: dict[str, str]
    recipe: Recipe

    @property
    def name(self) -> str:
        settings = " ".join(f"{key}={value}" for key, value in self.point.items())
        return f"{self.family} {settings}".strip()


@dataclass
class Experiment:
    """What to compare and how, apart from the data.

    Every recipe is tested against `baseline`, by default the first, on its rate at `rank`.
    """

    recipes: dict[str, Recipe]
    grid: Grid = field(default_factory=dict)
    protocol: Protocol = field(default_factory=Protocol)
    baseline: str | None = None
    rank: int = 1
    title: str = ""
    about: str = ""
    false_accept_rate: float | None = None

    @classmethod
    def load(cls, name: str | os.PathLike[str]) -> "Experiment":
        """A shipped experiment by name, a TOML file, or the JSON results of an earlier run."""
        shipped = shipped_experiments()
        path = shipped.get(str(name), Path(name))
        if not path.is_file() and not path.suffix:
            raise RecipeError(f"unknown experiment {str(name)!r}. {suggestion(str(name), shipped)}")
        if path.suffix.lower() != ".json":
            return cls.from_dict(read_toml(path))
        try:
            table = dict(json.loads(path.read_bytes())["experiment"])
        except (ValueError, KeyError, TypeError):
            raise RecipeError(f"{path} is not the output of `hsg compare --json`") from None
        return cls.from_dict(table)

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "Experiment":
        for key, value in table.items():
            if key not in _KEYS:
                raise RecipeError(f"experiment: unknown key {key!r}. {suggestion(key, _KEYS)}")
            if not isinstance(value, _KEYS[key]):
                kind = {
                    str: "text",
                    int: "a number",
                    float: "a fraction",
                    dict: f"[{key}]",
                    list: f"[[{key}]]",
                }
                raise RecipeError(f"experiment: write {key} as {kind[_KEYS[key]]}")
        named = []
        for number, entry in enumerate(table.get("recipes", ()), 1):
            keys = dict(entry) if isinstance(entry, Mapping) else {"preset": entry}
            named.append((str(keys.pop("name", keys.get("preset", f"recipe {number}"))), keys))
        return cls(
            named_recipes(named),
            flattened(table.get("grid", {})),
            Protocol().changed(table.get("protocol", {})),
            **{
                key: table[key]
                for key in ("baseline", "rank", "title", "about", "false_accept_rate")
                if key in table
            },
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `from_dict` reads back, with the presets written out."""
        table = vars(self) | {
            "protocol": self.protocol.to_dict(),
            "recipes": [{"name": name, **each.to_dict()} for name, each in self.recipes.items()],
        }
        return {key: value for key, value in table.items() if value}

    def contenders(self) -> list[Contender]:
        if not self.recipes:
            raise RecipeError("there is no recipe to run")
        if not 1 <= self.rank <= MOST_RANKS:
            raise RecipeError(f"rank must be from 1 to {MOST_RANKS}, not {self.rank}")
        if self.false_accept_rate is not None and not 0 < self.false_accept_rate <= 1:
            raise RecipeError("the false-accept rate is a fraction above 0 and up to 1")
        grid, found = flattened(self.grid), []
        for family, recipe in self.recipes.items():
            found += [Contender(family, *variant) for variant in variants(recipe, grid)]
            if len(found) > MAX_POINTS:
                raise RecipeError(f"this is past the limit of {MAX_POINTS:,} recipes")
        for key in grid:
            if not any(key in contender.point for contender in found):
                raise RecipeError(
                    f"grid: {key} changes none of the recipes. Give a recipe key such as keep, "
                    "or an option of a plugin in use such as eigenface.components; "
                    "a flat recipe has no groups to vary"
                )
        return found

    def baseline_among(self, contenders: list[Contender]) -> str:
        """The baseline's full name. A name without grid settings means its first point."""
        for contender in contenders:
            if self.baseline in (None, contender.name, contender.family):
                return contender.name
        names = [contender.name for contender in contenders]
        wrong = str(self.baseline)
        raise RecipeError(f"unknown baseline {wrong!r}. {suggestion(wrong, names)}")


def named_recipes(named: Iterable[tuple[str, RecipeLike]]) -> dict[str, Recipe]:
    named = list(named)
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            raise RecipeError(f"more than one recipe is called {name!r}")
    return {name: Recipe.build(recipe=recipe) for name, recipe in named}


def shipped_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}
