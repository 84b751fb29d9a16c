"""The base of `Protocol` and `Experiment`."""

from collections.abc import Mapping
from typing import Any, Self

from hsgcore.recipe.tables import Table, validating


class Settings(Table):
    """A table that also takes its fields by position, and whose mistakes raise `RecipeError`."""

    def __init__(self, /, *values: Any, **named: Any) -> None:
        names = list(type(self).model_fields)
        if len(values) > len(names):
            raise TypeError(f"{type(self).__name__} takes at most {len(names)} arguments")
        with validating(type(self).__name__.lower()):
            super().__init__(**dict(zip(names, values, strict=False)), **named)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes` on top."""
        return type(self)(**(dict(self) | dict(changes)))
