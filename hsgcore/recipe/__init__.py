"""Recipes: which plugins run, with which settings. Flags, TOML and Python all end here."""

from hsgcore.recipe.model import (
    DEFAULT_PRESET,
    LAST,
    NONE,
    Branch,
    Recipe,
    RecipeLike,
    branches_of,
)
from hsgcore.recipe.tables import read_toml

__all__ = [
    "DEFAULT_PRESET",
    "LAST",
    "NONE",
    "Branch",
    "Recipe",
    "RecipeLike",
    "branches_of",
    "read_toml",
]
