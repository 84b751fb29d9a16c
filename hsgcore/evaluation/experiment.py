"""Experiments: named recipes, a grid over them, and a protocol. Flags, TOML and Python end here."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field, InstanceOf, field_validator

from hsgcore.errors import RecipeError, suggestion
from hsgcore.evaluation.answering import MOST_RANKS
from hsgcore.evaluation.grid import MAX_POINTS, Grid, flattened, variants
from hsgcore.evaluation.protocols import Protocol
from hsgcore.evaluation.settings import Settings
from hsgcore.recipe import Recipe
from hsgcore.recipe.tables import Integer, Number, read_toml, validating
from hsgcore.registry import Registry

MAX_JSON_BYTES = 2**28
_SHIPPED = Path(__file__).with_name("experiments")


class Contender(NamedTuple):
    """One row of a comparison: a named recipe at one point of the grid."""

    family: str
    point: dict[str, str]
    recipe: Recipe
    pinned: Recipe
    """With every plugin's package and options spelt out."""

    @property
    def name(self) -> str:
        settings = " ".join(f"{key}={value}" for key, value in self.point.items())
        return f"{self.family} {settings}".strip()


class Experiment(Settings):
    """What to compare and how, apart from the data.

    Every recipe is tested against `baseline`, by default the first, on its rate at `rank`.
    `false_accept_rate` is the one that a gallery would be set to, and `by` is a column of the
    probes' list by which to break the results down.
    """

    model_config = ConfigDict(frozen=False)

    recipes: dict[str, InstanceOf[Recipe]]
    grid: Annotated[Grid, BeforeValidator(lambda table: flattened(table))] = Field(default={})
    protocol: InstanceOf[Protocol] = Field(default_factory=Protocol)
    baseline: str | None = None
    rank: Integer = 1
    title: str = ""
    about: str = ""
    false_accept_rate: Annotated[Number, Field(gt=0, le=1)] | None = None
    by: str | None = None

    @field_validator("rank")
    @classmethod
    def _refuse_ranks_not_kept(cls, rank: int) -> int:
        if not 1 <= rank <= MOST_RANKS:
            raise ValueError(f"the rank must be from 1 to {MOST_RANKS}, not {rank}")
        return rank

    @classmethod
    def load(cls, name: str | os.PathLike[str], registry: Registry | None = None) -> "Experiment":
        """A shipped experiment by name, a TOML file, or the JSON results of an earlier run."""
        shipped = shipped_experiments()
        path = shipped.get(str(name), Path(name))
        if not path.suffix and (path.is_dir() or not path.exists()):
            raise RecipeError(f"unknown experiment {str(name)!r}. {suggestion(str(name), shipped)}")
        read = _read_results if path.suffix.lower() == ".json" else read_toml
        return cls.from_dict(read(path), registry)

    @classmethod
    def from_dict(cls, table: Mapping[str, Any], registry: Registry | None = None) -> "Experiment":
        entries, protocol = table.get("recipes", []), table.get("protocol", {})
        if not isinstance(entries, list):
            raise RecipeError("experiment: write recipes as [[recipes]]")
        if not isinstance(protocol, Mapping):
            raise RecipeError("experiment: write protocol as [protocol]")
        if len(entries) > MAX_POINTS:
            raise RecipeError(f"this is past the limit of {MAX_POINTS:,} recipes")
        named = []
        with validating("experiment"):
            for number, entry in enumerate(entries, 1):
                keys = dict(entry) if isinstance(entry, Mapping) else {"preset": entry}
                name = str(keys.pop("name", keys.get("preset", f"recipe {number}")))
                named.append((name, Recipe.build(recipe=keys, registry=registry)))
        built: dict[str, Any] = {"recipes": named_recipes(named), "protocol": Protocol(**protocol)}
        return cls(**(dict(table) | built))

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `from_dict` reads back, with the presets written out."""
        table = dict(self) | {
            "protocol": self.protocol.to_dict(),
            "recipes": [{"name": name, **each.to_dict()} for name, each in self.recipes.items()],
        }
        return {key: value for key, value in table.items() if value}

    def contenders(self, registry: Registry | None = None) -> list[Contender]:
        if not self.recipes:
            raise RecipeError("there is no recipe to run")
        grid, found = flattened(self.grid), []
        for family, recipe in self.recipes.items():
            found += [
                Contender(family, point, variant, variant.pinned(registry))
                for point, variant in variants(recipe, grid, registry)
            ]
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


def named_recipes(named: Iterable[tuple[str, Recipe]]) -> dict[str, Recipe]:
    named = list(named)
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            raise RecipeError(f"more than one recipe is called {name!r}")
    return dict(named)


def shipped_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}


def _read_results(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise RecipeError(f"cannot read {path}: it is not a file")
    if path.stat().st_size > MAX_JSON_BYTES:
        raise RecipeError(f"{path} is past the limit of {MAX_JSON_BYTES // 2**20} MiB for results")
    try:
        return dict(json.loads(path.read_bytes())["experiment"].items())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise RecipeError(f"{path} is not the output of `hsg compare --json`") from None
