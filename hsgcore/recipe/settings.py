"""Changing one setting of a recipe by its dotted key, for grids and for scikit-learn."""

import copy
from typing import Any

from hsgcore.options import Spec, as_text
from hsgcore.recipe.model import NONE, Recipe
from hsgcore.registry import Registry
from hsgcore.registry.hookspecs import Kind


def with_setting(
    recipe: Recipe, key: str, value: Any, registry: Registry | None = None
) -> Recipe | None:
    """The changed recipe, or None if it has no such setting.

    A key is a recipe key (`keep`, `levels.2.keep`), a place (`extractors.1.size`), or an option of
    a plugin wherever that is used (`eigenface.components`).
    """
    head, *rest = path = key.split(".")
    if not rest or (head == "levels" and len(path) == 3):
        for name in reversed(rest):
            value = {name: value}
        return Recipe.build(recipe=recipe, registry=registry, **{head: value})
    if head in Recipe.model_fields:
        table = _set(recipe.to_table(), path, value)
        return None if table is None else Recipe.build(recipe=table, registry=registry)
    touched = []

    def with_option(kind: Kind, choice: Any) -> Any:
        if _name_of(choice) != head or (changed := _set(choice, rest, value)) is None:
            return choice
        touched.append(choice)
        return changed

    changed = recipe.with_plugins(with_option)
    return changed if touched else None


def _name_of(choice: Any) -> str:
    """An object goes by its class in lower case, as in scikit-learn's `make_pipeline`."""
    if isinstance(choice, str):
        return Spec.parse(choice).name.rpartition("/")[2].replace("-", "_")
    return type(choice).__name__.lower()


def _set(node: Any, path: list[str], value: Any) -> Any:
    """A copy of part of a recipe with `value` at `path`; None if there is no such place."""
    if not path:
        return value
    head, *rest = path
    if isinstance(node, str) and node != NONE and not rest:
        spec = Spec.parse(node)
        return str(Spec(spec.name, spec.options | {head: as_text(value)}))
    if hasattr(node, "set_params"):
        return copy.deepcopy(node).set_params(**{"__".join(path): value})
    if isinstance(node, dict) and (inner := _set(node.get(head), rest, value)) is not None:
        return node | {head: inner}
    if isinstance(node, list) and head.isdecimal() and 0 < int(head) <= len(node):
        at = int(head) - 1
        if (inner := _set(node[at], rest, value)) is not None:
            return [*node[:at], inner, *node[at + 1 :]]
    return None
