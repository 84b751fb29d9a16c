"""Laying one table of recipe keys over another, and over its preset."""

from typing import Any

from hsgcore.errors import RecipeError
from hsgcore.recipe.tables import plain
from hsgcore.registry import Registry

DEFAULT_PRESET = "default"


def expanded(
    table: dict[str, Any], registry: Registry, seen: tuple[str, ...] = ()
) -> dict[str, Any]:
    """A table laid over its preset. One that names no features of its own changes the default."""
    preset = table.pop("preset", None)
    if preset is None and _names_features(table):
        return table
    preset = DEFAULT_PRESET if preset is None else str(preset)
    if preset in seen:
        raise RecipeError(f"the preset {preset!r} is based on itself")
    base = expanded(plain(registry.preset(preset).recipe), registry, (*seen, preset))
    return overlaid(base | {"takes_vectors": True}, table)


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A change holds throughout: it also replaces what the base says of it at single levels."""
    table = base | changes
    if _names_features(changes):
        # These describe the base's extractors, and go with them.
        for key in {"extractors", "branches", "takes_vectors", "vectors", "grey"} - set(changes):
            table.pop(key, None)
    changes_first_scores = _changes_first_scores(base, changes)
    if changes_first_scores and "selector" not in changes:
        table.pop("selector", None)
    if "branches" not in changes and isinstance(table.get("branches"), list):
        inherited = {"detector", "per_group", "matcher"} & set(changes)
        table["branches"] = [_inheriting(branch, inherited) for branch in table["branches"]]
    old_levels, new_levels = base.get("levels", {}), changes.get("levels", {})
    if _is_table_of_tables(old_levels) and _is_table_of_tables(new_levels):
        merged = {
            name: _without(old_levels.get(name, {}), set(changes)) | new_levels.get(name, {})
            for name in old_levels | new_levels
        }
        table["levels"] = {name: level for name, level in merged.items() if level}
    if "vectors" not in changes and isinstance(table.get("vectors"), dict):
        last = new_levels.get("last", {}) if _is_table_of_tables(new_levels) else {}
        replaced = {*changes, *(f"last_{key}" for key in (*changes, *last))}
        if "matcher" in changes or "matcher" in last:  # A decision suits one kind of scores.
            replaced.add("decision")
        if changes_first_scores:
            replaced.add("selector")
        table["vectors"] = _without(table["vectors"], replaced) or None
    return table


def _names_features(table: dict[str, Any]) -> bool:
    return "extractors" in table or "branches" in table


def _changes_first_scores(base: dict[str, Any], changes: dict[str, Any]) -> bool:
    """A selector stands in for its recipe's own first level, and a flat search is exhaustive."""
    return any(
        key in changes and changes[key] not in (base.get(key), False, "none")
        for key in ("branches", "matcher", "per_group", "flat")
    )


def _inheriting(branch: Any, keys: set[str]) -> Any:
    if not isinstance(branch, dict):  # Validation will name it.
        return branch
    # A branch for chosen levels exists for the sake of its own matcher, and so keeps it.
    return _without(branch, keys & {"detector"} if "levels" in branch else keys)


def _without(table: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def _is_table_of_tables(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(item, dict) for item in value.values())
