"""Errors whose message is written for the user: the command line shows it with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class HsgError(Exception):
    """The work could not be done."""


class RecipeError(HsgError, ValueError):
    """A recipe, or another choice of settings, is wrong in itself."""


class PluginError(HsgError):
    """A plugin could not be loaded, or broke its contract."""


class InputError(HsgError, ValueError):
    """The data given cannot be used."""


class UnusableImage(InputError):
    """One image cannot be used; the rest of its source can."""


class ClusterError(HsgError):
    """A Dask cluster cannot be reached, or cannot do the work."""


_spells_flags = False


def spell_arguments_as_flags() -> None:
    """The command calls this once, so that messages name what its user types."""
    global _spells_flags
    _spells_flags = True


def argument(name: str, value: object = None) -> str:
    """An argument for a message: `merge=True` in Python, and `--merge` under the command."""
    if not _spells_flags:
        return f"{name}={'' if value is None else repr(value)}"
    flag = f"--{name.replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {value}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown ...": the nearest valid word, or else all of them."""
    choices = sorted(set(known))
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none."
