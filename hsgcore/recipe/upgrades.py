"""Keeping the meaning of recipes that were stored in gallery format 1."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from hsgcore.options import Spec, as_text
from hsgcore.recipe.model import Recipe
from hsgcore.registry import Registry
from hsgcore.registry.hookspecs import Kind


def from_format_1(stored: Mapping[str, Any], vectors: bool, registry: Registry) -> dict[str, Any]:
    """A recipe that computes today what `stored` computed then. It needs the recipe's plugins."""

    def with_options_as_received(kind: Kind, text: str) -> str:
        """An option with no annotation arrived as text, and any text is true."""
        name, options = Spec.parse(text)
        for key, option in registry.find(kind, name).options.items():
            if key in options and not option.is_annotated and isinstance(option.default, bool):
                options[key] = as_text(bool(options[key]))
        return str(Spec(name, options))

    table = Recipe.model_validate(stored).with_plugins(with_options_as_received).to_dict()
    first_alike: dict[object, list[dict[str, Any]]] = {}
    for branch in table.get("branches") or [table]:
        stages = [registry.create("extractor", text) for text in branch.get("extractors", ())]
        # Only the first stage of a chain could ask for colour.
        colour = [getattr(stage, "colour", False) for stage in stages]
        if any(colour) and not colour[0]:
            branch["grey"] = True
        on_vectors = takewhile(lambda s: s.takes == s.gives == "vector", reversed(stages))
        key = repr([*on_vectors, branch.get("per_group"), branch.get("matcher")])
        first_alike.setdefault(key, []).append(branch)
    if vectors and len(first_alike) > 1:
        # Branches that vectors leave alike had the first one's weight; now their weights add up.
        for branches in first_alike.values():
            share = branches[0]["weight"] / len(branches)
            for branch in branches:
                branch["weight"] = share
    return table | {"takes_vectors": True}
