"""The RECIPE flags that several commands share, and the command that prints them back."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from hsgcore.cli.console import JsonFlag, print_json
from hsgcore.errors import RecipeError


def _flag(name: str, kind: Any, metavar: str | None, meaning: str) -> Any:
    return Annotated[kind | None, typer.Option(name, metavar=metavar, help=meaning)]


_FLAGS = {
    "preset": _flag("--preset", str, "NAME", "A named recipe; `hsg plugins` lists them."),
    "recipe": _flag("--recipe", Path, "FILE.toml", "A recipe file."),
    "detector": _flag("--detector", str, "PLUGIN", "Finds faces in photos; or none."),
    "extractors": _flag("--extractor", list[str], "PLUGIN", "Repeat it to make a chain."),
    "per_group": _flag("--per-group", str, "PLUGIN", "Refitted in each group; or none."),
    "grouper": _flag("--grouper", str, "PLUGIN", "Splits the gallery."),
    "regrouper": _flag("--regrouper", str, "PLUGIN", "Splits the candidates at later levels."),
    "matcher": _flag("--matcher", str, "PLUGIN", "Scores a group's members."),
    "decision": _flag("--decision", str, "PLUGIN", "Turns image scores into identity scores."),
    "acceptor": _flag("--acceptor", str, "PLUGIN", "Decides between a name and unknown."),
    "selector": _flag("--selector", str, "PLUGIN", "Narrows a large gallery first; or none."),
    "group_size": _flag("--group-size", int, "N", "Images in a group."),
    "keep": _flag("--keep", int, "N", "Candidates that each group passes on."),
    "flat": _flag("--flat/--hierarchical", bool, None, "One group of everything, or levels."),
    "seed": _flag("--seed", int, "N", "Seeds every random choice."),
    "settings": _flag("--set", list[str], "KEY=VALUE", "Any recipe key, as in levels.2.keep=3."),
}


def with_recipe_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags to a command, which receives those given as `flags`, for `Recipe.build`.

    A flag whose name is among the command's own parameters is left to the command.
    """
    declared = dict(inspect.signature(command).parameters)
    del declared["flags"]
    added = {
        name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in _FLAGS.items()
        if name not in declared
    }

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in added}
        flags = {name: value for name, value in given.items() if value not in (None, [])}
        for setting in flags.pop("settings", ()):
            assign(flags, setting)
        command(**arguments, flags=flags)

    parameters = declared | added
    wrapper.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    wrapper.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return wrapper


def assign(flags: dict[str, Any], setting: str) -> None:
    key, equals, value = setting.partition("=")
    *tables, last = key.strip().replace("-", "_").split(".")
    table: Any = flags
    for name in tables:
        table = table.setdefault(name, {}) if isinstance(table, dict) else None
    if not equals or not isinstance(table, dict):
        raise RecipeError(f"--set {setting}: write KEY=VALUE, as in levels.2.keep=3")
    table[last] = value.strip()


@with_recipe_flags
def recipe(as_json: JsonFlag = False, *, flags: dict[str, Any]) -> None:
    """Check a recipe and print it in full, as a file for --recipe.

    A PLUGIN is written NAME or NAME:key=value,key=value.
    """
    from hsgcore.engine import Engine

    checked = Engine(**flags).recipe
    if as_json:
        print_json(checked.to_dict())
    else:
        print(checked.to_toml(), end="")
