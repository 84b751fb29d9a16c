"""The recipe's keys, their types and their defaults."""

import os
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, Self

import tomli_w
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hsgcore.errors import RecipeError
from hsgcore.options import Spec
from hsgcore.recipe.overlays import DEFAULT_PRESET as DEFAULT_PRESET
from hsgcore.recipe.overlays import expanded, overlaid
from hsgcore.recipe.tables import Count, Number, Seed, Table, plain, read_toml, validating
from hsgcore.registry import Registry, default_registry
from hsgcore.registry.hookspecs import Kind

NONE = "none"
LAST = "last"
MAX_WEIGHT = 1e12
_KEYS_THAT_TAKE_NONE = ("detector", "selector", "per_group")
_PLUGIN_KEYS: dict[str, Kind] = {
    "detector": "detector",
    "extractors": "extractor",
    "selector": "selector",
    "grouper": "grouper",
    "regrouper": "grouper",
    "per_group": "extractor",
    "matcher": "matcher",
    "last_matcher": "matcher",
    "decision": "decision",
    "acceptor": "acceptor",
}


def _tidied(choice: Any) -> Any:
    if isinstance(choice, int | float | list | tuple | dict | type):
        raise ValueError('write a plugin as "NAME:key=value", or pass an instance')
    return str(Spec.parse(choice)) if isinstance(choice, str) else choice


def _level_name(name: Any) -> str:
    if name != LAST and not (str(name).isdecimal() and int(name) > 0):
        raise ValueError(f'levels are numbered from 1, or called "{LAST}"')
    return name if name == LAST else str(int(name))


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Choice = Annotated[Any, AfterValidator(_tidied)]
"""A plugin as text, or an object that meets its contract."""
Choices = Annotated[tuple[Choice, ...], BeforeValidator(_listed)]
LevelName = Annotated[str, BeforeValidator(_level_name)]
LevelNames = Annotated[tuple[LevelName, ...], BeforeValidator(_listed), Field(min_length=1)]


class Level(Table):
    """Settings of one level. Those left unset are the recipe's."""

    regrouper: Choice = None
    per_group: Choice = None
    matcher: Choice = None
    group_size: Count | None = None
    keep: Count | None = None
    groups: Count | None = None


class LevelSettings(NamedTuple):
    """What holds at one level."""

    regrouper: Any
    per_group: Any
    matcher: Any
    group_size: int
    keep: int
    groups: int | None


class ForVectors(Table):
    """Settings that replace the recipe's on ready-made vectors, which skip some branches."""

    selector: Choice = None
    decision: Choice = None
    last_matcher: Choice = None
    last_group_size: Count | None = None


class Branch(Table):
    """One chain of extractors to fuse with others."""

    detector: Choice = None
    extractors: Choices = ()
    per_group: Choice = None
    matcher: Choice = None
    weight: Annotated[Number, Field(gt=0, le=MAX_WEIGHT)] = 1.0
    levels: LevelNames | None = None
    """The levels at which it is scored; all if unset."""
    grey: bool | None = None
    """Whether even an extractor that takes colour is given grey images."""

    def applies(self, level: int, last: bool) -> bool:
        return self.levels is None or str(level) in self.levels or (last and LAST in self.levels)


class Recipe(Table):
    """A whole recipe. Make one with `Recipe.build`."""

    detector: Choice = None
    """If it is unset rather than "none", a gallery or an evaluation of whole photos adds one."""
    extractors: Choices = ()
    branches: tuple[Branch, ...] = ()
    grey: bool | None = None
    takes_vectors: bool | None = None
    """Whether ready-made vectors may skip the stages that take images. Presets set it."""
    vectors: ForVectors | None = None
    selector: Choice = NONE
    grouper: Choice = "random"
    regrouper: Choice = "sequential"
    per_group: Choice = NONE
    matcher: Choice = "l2"
    decision: Choice = "nearest"
    acceptor: Choice = "calibrated"
    group_size: Count = 50
    keep: Count = 5
    depth: Count | None = None
    flat: bool = False
    seed: Seed = 0
    levels: dict[LevelName, Level] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.extractors and self.branches:
            raise ValueError("give `extractors` or `branches`, not both")
        if self.grey and self.branches:
            raise ValueError("with `branches`, set `grey` in each branch")
        if self.levels.get("1", Level()).regrouper is not None:
            raise ValueError("level 1 is split by `grouper`; `regrouper` starts at level 2")
        last = self.levels.get(LAST, Level())
        if (last.regrouper, last.keep, last.groups) != (None, None, None):
            raise ValueError("the last level is one group: set per_group, matcher or group_size")
        return self

    @classmethod
    def build(
        cls,
        preset: str | None = None,
        recipe: "RecipeLike | None" = None,
        *,
        registry: Registry | None = None,
        **changes: Any,
    ) -> "Recipe":
        """A preset, a TOML file or a mapping, with `changes` on top. None changes nothing."""
        if preset is not None and recipe is not None:
            raise RecipeError("give a preset or a recipe, not both")
        registry = registry or default_registry()
        with validating("recipe"):
            changes = plain(changes)
            if recipe is None:
                return cls.model_validate(expanded({"preset": preset, **changes}, registry))
            is_file = isinstance(recipe, str | os.PathLike)
            base = dict(read_toml(recipe) if is_file else plain(recipe))  # type: ignore[arg-type]
            return cls.model_validate(overlaid(expanded(base, registry), changes))

    def settings(self, level: int, last: bool = False) -> LevelSettings:
        """The recipe's settings, under that level's, under the last level's."""
        settings: dict[str, Any] = {key: getattr(self, key, None) for key in LevelSettings._fields}
        for name in [str(level), LAST] if last else [str(level)]:
            if name in self.levels:
                settings |= {key: value for key, value in self.levels[name] if value is not None}
        return LevelSettings(**settings)

    def for_vectors(self) -> "Recipe":
        """With the `vectors` table applied."""
        given = self.vectors or ForVectors()
        plugins = plain({"selector": given.selector, "decision": given.decision})
        levels = dict(self.levels)
        if last := plain({"matcher": given.last_matcher, "group_size": given.last_group_size}):
            levels[LAST] = levels.get(LAST, Level()).model_copy(update=last)
        return self.model_copy(update=plugins | {"levels": levels})

    def scoring(self, branch: Branch, level: int, last: bool) -> tuple[Any, Any]:
        """A branch's `per_group` and `matcher`. With a matcher of its own it inherits neither."""
        if branch.matcher is not None:
            return NONE if branch.per_group is None else branch.per_group, branch.matcher
        settings = self.settings(level, last)
        per_group = settings.per_group if branch.per_group is None else branch.per_group
        return per_group, settings.matcher

    def with_plugins(self, replace: Callable[[Kind, Any], Any]) -> "Recipe":
        """This recipe with `replace(kind, choice)` in the place of every plugin."""
        return Recipe.model_validate(_replaced(plain(self), replace))

    def plugins(self) -> list[Any]:
        """Every plugin, in an order that is the same for a recipe's names and for its objects."""
        found: list[Any] = []
        _replaced(plain(self), lambda _, choice: found.append(choice))
        return found

    def pinned(self, registry: Registry | None = None) -> "Recipe":
        """With every named plugin's package and options spelt out: the form to store."""
        pin = (registry or default_registry()).pin
        return self.with_plugins(lambda kind, c: pin(kind, c) if isinstance(c, str) else c)

    def to_table(self) -> dict[str, Any]:
        """Dicts and lists that `build` reads back, with plugin objects left in place."""
        table = plain(self)
        del table["extractors" if self.branches else "branches"]
        return {key: value for key, value in table.items() if key != "levels" or value}

    def to_dict(self) -> dict[str, Any]:
        """`to_table` as plain data: an object appears as its class's name."""
        return _replaced(self.to_table(), lambda _, c: c if isinstance(c, str) else _label(c))

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())

    def __str__(self) -> str:
        return self.to_toml()


def branches_of(recipe: Recipe) -> tuple[Branch, ...]:
    """Its branches, or its one chain of extractors as a branch."""
    return recipe.branches or (
        Branch.model_construct(extractors=recipe.extractors, grey=recipe.grey),
    )


RecipeLike = Recipe | Mapping[str, Any] | str | os.PathLike[str]


def _label(plugin: object) -> str:
    return f"<{type(plugin).__name__}>"


def _replaced(value: Any, replace: Callable[[Kind, Any], Any], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _replaced(item, replace, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, replace, key) for item in value]
    if key in _PLUGIN_KEYS and not (key in _KEYS_THAT_TAKE_NONE and value == NONE):
        return replace(_PLUGIN_KEYS[key], value)
    return value
