"""Whether the recipe that a caller gives is the one that a gallery has."""

import json
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from hsgcore.errors import HsgError, RecipeError
from hsgcore.gallery.header import Header
from hsgcore.gallery.recipes import stored_recipe, upgraded, with_recipe
from hsgcore.options import Spec, as_text
from hsgcore.registry import Registry
from hsgcore.registry.hookspecs import API_VERSION, Kind, Preset

_DIFFERENCES_NAMED = 3
_KEYS_OF_EXTRACTION = ("detector", "extractors", "grey")


def on_top_of(stored: Header, given: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments for `Recipe.build`. Keys without a preset or a recipe change the stored recipe."""
    is_whole = "preset" in given or "recipe" in given
    return dict(given) if is_whole or not stored.recipe else {"recipe": stored.recipe, **given}


def agreed(stored: Header, given: Mapping[str, Any], registry: Registry) -> Header:
    """The stored header, if `given` differs from its recipe only in where model files are."""
    differences: list[str] = []
    for wanted in _readings(stored, given, registry):
        located = with_files_of(wanted, stored)
        held = _in_full(upgraded(located, registry), registry)
        asked = _in_full(wanted, registry)
        # A detector is added for whole photos, and format 1 knew no selector or acceptor.
        left_open = {"takes_vectors"} | ({"detector"} - set(asked))
        if stored.first_format == 1:
            left_open |= {"selector", "acceptor"} - set(given)
        found = list(_differences(held, asked | {key: held.get(key) for key in left_open}))
        if not found:
            return located
        differences = differences or found
    if (unnamed := len(differences) - _DIFFERENCES_NAMED) > 0:
        differences[_DIFFERENCES_NAMED:] = [f"and {unnamed} more"]
    raise RecipeError(
        f"that contradicts the gallery's recipe: {'; '.join(differences)}. "
        "Leave the recipe out, or move the gallery to it with refit."
    )


def extracts_alike(stored: Header, wanted: Header, registry: Registry) -> bool:
    """Whether the stored features serve the wanted recipe. An unset detector is the stored one."""
    try:
        held = _in_full(upgraded(with_files_of(wanted, stored), registry), registry)
    except HsgError:  # The old recipe's plugins are gone.
        return False
    asked = {"detector": held.get("detector")} | _in_full(wanted, registry)
    return _extraction(held) == _extraction(asked)


def with_files_of(wanted: Header, stored: Header) -> Header:
    """The stored header, with each model file where `wanted` has found the same model."""
    places = {fingerprint: plugin for plugin, fingerprint in wanted.fingerprints.items()}
    moved = {}
    for plugin, fingerprint in stored.fingerprints.items():
        if fingerprint in places:
            name, options = Spec.parse(plugin)
            found = Spec.parse(places[fingerprint]).options
            paths = {key: text for key, text in found.items() if Path(text).is_absolute()}
            moved[plugin] = str(Spec(name, options | paths))
    if all(plugin == spelling for plugin, spelling in moved.items()):
        return stored
    recipe = stored_recipe(stored).with_plugins(lambda _, plugin: moved.get(plugin, plugin))
    fingerprints = {moved.get(name, name): text for name, text in stored.fingerprints.items()}
    return stored.changed(recipe=recipe.to_dict(), fingerprints=fingerprints)


def _readings(stored: Header, given: Mapping[str, Any], registry: Registry) -> Iterator[Header]:
    """What `given` means today, and what it meant when the gallery was made."""
    arguments = on_top_of(upgraded(stored, registry), given)
    yield with_recipe(stored, arguments, registry)
    if stored.preset:
        presets = _FormerPresets(registry, {stored.preset: stored.recipe})
        yield with_recipe(stored, arguments, presets)
    if stored.first_format == 1:
        tables = json.loads(files(__package__).joinpath("format1_presets.json").read_bytes())
        former = with_recipe(stored, arguments, _FormerPresets(registry, tables))
        yield upgraded(former.changed(recipe_format=1), registry)


class _FormerPresets(Registry):
    """A registry in which some presets have the recipes that they once had."""

    def __init__(self, registry: Registry, tables: Mapping[str, Any]) -> None:
        vars(self).update(vars(registry))
        self._tables = tables

    def preset(self, name: str) -> Preset:
        table = self._tables.get(name.removeprefix("hsgcore/"))
        return Preset(name, "", table, api=API_VERSION) if table else super().preset(name)


def _in_full(header: Header, registry: Registry) -> dict[str, Any]:
    """The recipe, spelt so that equal settings read alike and files go by their content."""

    def spelt(kind: Kind, plugin: str) -> str:
        entry, _, values = registry.resolve(kind, plugin)
        fingerprint = header.fingerprints.get(plugin)
        options = {
            key: fingerprint if fingerprint and isinstance(value, Path) else as_text(value)
            for key, value in values.items()
        }
        return str(Spec(entry.qualified_name, options))

    return stored_recipe(header).with_plugins(spelt).to_dict()


def _extraction(table: dict[str, Any]) -> list[list[Any]]:
    parts = [table, *table.get("branches", ())]
    return [[part.get(key) for key in _KEYS_OF_EXTRACTION] for part in parts]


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
