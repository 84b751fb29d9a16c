"""A gallery's recipe in the form that is stored, and the engine that runs it."""

from collections.abc import Mapping
from typing import Any

from hsgcore.engine import Engine
from hsgcore.errors import HsgError, InputError, PluginError, RecipeError
from hsgcore.gallery.header import Header
from hsgcore.recipe import Recipe
from hsgcore.recipe.tables import plain, validating
from hsgcore.recipe.upgrades import from_format_1
from hsgcore.registry import Registry


def stored_recipe(header: Header) -> Recipe:
    with validating("the gallery's recipe"):
        return Recipe.model_validate(plain(header.recipe))


def with_recipe(header: Header, arguments: Mapping[str, Any], registry: Registry) -> Header:
    """The header with the recipe that `Recipe.build` makes of these arguments."""
    recipe = Recipe.build(registry=registry, **arguments).pinned(registry)
    if not all(isinstance(plugin, str) for plugin in recipe.plugins()):
        raise RecipeError("a gallery stores its plugins by name: register the object as a plugin")
    table = recipe.to_dict()
    return header.changed(
        recipe=table,
        recipe_format=2,
        fingerprints=_fingerprints(Engine(recipe=table, registry=registry)),
        preset=arguments.get("preset"),
        open_choices=None,
    )


def upgraded(header: Header, registry: Registry) -> Header:
    """With a recipe of format 1 spelt as it is today, if its plugins are here."""
    try:
        return _upgraded(header, registry)
    except HsgError:
        return header


def engine_for(header: Header, registry: Registry, **options: Any) -> Engine:
    """An engine whose plugins give the features that they gave at enrollment."""
    try:
        header = _upgraded(header, registry)
        engine = Engine(recipe=stored_recipe(header), registry=registry, **options)
        found = _fingerprints(engine)
    except (InputError, PluginError, RecipeError) as error:
        raise PluginError(f"the gallery's recipe cannot run here: {error}") from None
    for plugin, fingerprint in header.fingerprints.items():
        if found.get(plugin) != fingerprint:
            raise PluginError(
                f"{plugin} is not the model that this gallery was enrolled with: its fingerprint "
                f"is {found.get(plugin)}, not {fingerprint}. Restore that model, or enroll anew."
            )
    return engine


def _upgraded(header: Header, registry: Registry) -> Header:
    if header.recipe_format == 2:
        return header
    before = stored_recipe(header)
    table = from_format_1(before.to_dict(), bool(header.holds_vectors), registry)
    after = Recipe.model_validate(table).pinned(registry)
    spellings = dict(zip(before.plugins(), after.plugins(), strict=True))
    fingerprints = {spellings.get(name, name): text for name, text in header.fingerprints.items()}
    return header.changed(recipe=after.to_dict(), recipe_format=2, fingerprints=fingerprints)


def _fingerprints(engine: Engine) -> dict[str, str]:
    pairs = zip(engine.recipe.plugins(), engine.composed.plugins(), strict=True)
    found = {name: getattr(plugin, "fingerprint", None) for name, plugin in pairs}
    return {name: str(fingerprint) for name, fingerprint in found.items() if fingerprint}
