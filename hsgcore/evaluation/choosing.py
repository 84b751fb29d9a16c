"""Naming an experiment's recipes, and settling what they leave open by looking at the images."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hsgcore.evaluation.experiment import named_recipes
from hsgcore.features.choice import RecipeChoice, choose_recipe
from hsgcore.recipe import DEFAULT_PRESET, Recipe
from hsgcore.registry import Registry
from hsgcore.sources import Source

Arguments = Mapping[str, Any]
"""Those of `Recipe.build`."""

_USUAL_PRESETS = ("eigenface", "whitened", "paper", DEFAULT_PRESET)


@dataclass
class RecipeChooser:
    """Builds recipes as a new gallery of `source` would. With None, they stay as given."""

    source: Source | None
    registry: Registry | None = None
    choose: Callable[[Arguments, Source, Registry | None], RecipeChoice] = choose_recipe

    def named(self, recipes: Iterable[tuple[str, Arguments]]) -> dict[str, Recipe]:
        return named_recipes((name, self._built(self._settled(each))) for name, each in recipes)

    def lone(self, arguments: Arguments) -> dict[str, Recipe]:
        """One recipe, called after its file or its preset."""
        settled = self._settled(arguments)
        name = settled.get("preset") or "custom"
        if isinstance(file := settled.get("recipe"), str | Path):
            name = Path(file).stem
        return {name: self._built(settled)}

    def usual(self, changes: Arguments, has_grid: bool) -> dict[str, Recipe]:
        """What to compare when no recipe is named: a few presets, and the one for these images."""
        chosen = self.lone(changes)
        if has_grid or "custom" in chosen:
            return chosen
        presets = (preset for preset in _USUAL_PRESETS if preset not in chosen)
        return self.named((preset, {"preset": preset, **changes}) for preset in presets) | chosen

    def _settled(self, arguments: Arguments) -> Arguments:
        if self.source is None:
            return arguments
        return self.choose(arguments, self.source, self.registry).arguments

    def _built(self, arguments: Arguments) -> Recipe:
        return Recipe.build(registry=self.registry, **arguments)
