"""A gallery's recipe: the form that is stored, and holding later use to it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hsgcore.engine import Engine
from hsgcore.errors import InputError, PluginError, RecipeError
from hsgcore.gallery.store import Header
from hsgcore.options import Spec, as_text
from hsgcore.recipe import Recipe
from hsgcore.registry import Registry, default_registry
from hsgcore.registry.hookspecs import Kind


class Choices:
    """The recipe that a caller asked for, if any, as the arguments of `Recipe.build`."""

    def __init__(self, given: Mapping[str, Any], registry: Registry | None) -> None:
        self._given = {key: value for key, value in given.items() if value is not None}
        self._registry = registry
        self._agreed: Header | None = None

    def applied(self, stored: Header | None, binding: bool) -> Header:
        """The header to work under. A `binding` recipe may differ only in where its files are."""
        if stored and (not self._given or (self._agreed and self._agreed.recipe == stored.recipe)):
            return stored
        whole = "preset" in self._given or "recipe" in self._given
        base: dict[str, Any] = {} if whole or stored is None else {"recipe": stored.recipe}
        recipe = Recipe.build(registry=self._registry, **base, **self._given).pinned(self._registry)
        if not all(isinstance(plugin, str) for plugin in recipe.plugins()):
            raise RecipeError(
                "a gallery stores its plugins by name: register the object as a plugin"
            )
        table = recipe.to_dict()
        fingerprints = _fingerprints(Engine(recipe=table, registry=self._registry))
        asked = replace(stored or Header({}, {}), recipe=table, fingerprints=fingerprints)
        if stored and binding:
            _refuse_differences(stored, asked, self._registry)
        self._agreed = asked
        return asked


def _refuse_differences(stored: Header, asked: Header, registry: Registry | None) -> None:
    held, wanted = (
        Recipe.model_validate(header.recipe).with_plugins(_in_full(header, registry)).to_dict()
        for header in (stored, asked)
    )
    wanted.setdefault("detector", held.get("detector"))
    wanted["takes_vectors"] = held.get("takes_vectors")
    if found := list(_differences(held, wanted)):
        more = f", and {len(found) - 3} more" * (len(found) > 3)
        raise RecipeError(
            f"that contradicts the gallery's recipe: {'; '.join(found[:3])}{more}. "
            "Leave the recipe out, or enroll into a new gallery."
        )


def engine_for(header: Header, **options: Any) -> Engine:
    """An engine whose plugins give the features that they gave at enrollment."""
    try:
        engine = Engine(recipe=header.recipe, **options)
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


def _fingerprints(engine: Engine) -> dict[str, str]:
    pairs = zip(engine.recipe.plugins(), engine.composed.plugins(), strict=True)
    found = {name: getattr(plugin, "fingerprint", None) for name, plugin in pairs}
    return {name: str(fingerprint) for name, fingerprint in found.items() if fingerprint}


def _in_full(header: Header, registry: Registry | None) -> Callable[[Kind, str], str]:
    """Spells out a plugin so that equal settings read alike, and files go by their content."""

    def spelt(kind: Kind, plugin: str) -> str:
        entry, _, values = (registry or default_registry()).resolve(kind, plugin)
        fingerprint = header.fingerprints.get(plugin)
        options = {
            key: fingerprint if fingerprint and isinstance(value, Path) else as_text(value)
            for key, value in values.items()
        }
        return str(Spec(entry.qualified_name, options))

    return spelt


def _differences(held: Any, wanted: Any, key: str = "") -> Iterator[str]:
    if isinstance(held, dict) and isinstance(wanted, dict):
        for name in held | wanted:
            yield from _differences(held.get(name), wanted.get(name), f"{key}.{name}".lstrip("."))
    elif held != wanted:
        yield f"{key} is {_brief(held)}, not {_brief(wanted)}"


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return " + ".join(map(_brief, value))
    if isinstance(value, dict):
        return f"({_brief(list(value.values()))})"
    return "unset" if value is None else str(value).removeprefix("hsgcore/")
