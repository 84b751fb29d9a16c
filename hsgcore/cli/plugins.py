"""`hsg plugins`: list, check and start plugins."""

from itertools import groupby
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsgcore.cli import FAILED
from hsgcore.cli.console import JsonFlag, inert, notice, print_json

if TYPE_CHECKING:
    from hsgcore.registry import Entry

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def plugins(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the installed plugins and their options, check one, or start a new one."""
    if context.invoked_subcommand:
        if as_json:
            raise typer.BadParameter("it goes with the listing only", param_hint="--json")
        return
    from hsgcore.registry import default_registry
    from hsgcore.registry.hookspecs import KINDS

    registry = default_registry()
    entries = sorted(registry.entries, key=lambda e: (KINDS.index(e.kind), e.name, e.package))
    if as_json:
        print_json([_described(entry) for entry in entries])
    else:
        print(inert("\n\n".join(_listed(entry) for entry in entries)))
    for problem in registry.problems:
        notice(f"Not loaded: {problem}")


def _described(entry: "Entry") -> dict[str, Any]:
    from hsgcore.options import as_text

    options = {
        name: {
            "default": None if option.required else as_text(option.default),
            "description": option.description,
        }
        for name, option in entry.options.items()
    }
    fields = {key: getattr(entry, key) for key in ("name", "kind", "package", "summary")}
    return fields | {"options": options}


def _listed(entry: "Entry") -> str:
    lines = [f"{entry.kind} {entry.name} ({entry.package})", f"  {entry.summary}"]
    for name, option in _described(entry)["options"].items():
        setting = (
            f"{name} (required)" if option["default"] is None else f"{name}={option['default']}"
        )
        lines.append(f"    {setting:<22}  {option['description']}".rstrip())
    return "\n".join(lines)


@app.command()
def check(
    name: Annotated[
        str, typer.Argument(help="A plugin, as NAME or NAME:key=value, or a whole package.")
    ],
) -> None:
    """Check that a plugin keeps its contract, and say what to fix."""
    from hsgcore import conformance

    failed = False
    for plugin, results in groupby(conformance.check(name), lambda result: result.plugin):
        print(inert(plugin))
        for result in results:
            failed |= result.status == "failed"
            status = "FAILED" if result.status == "failed" else result.status
            advice = f"\n{'':11}{result.message}" if result.message else ""
            print(inert(f"  {status:<9}{result.check}{advice}"), flush=True)
    if failed:
        raise typer.Exit(FAILED)


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The new folder, and so the package and plugin.")],
    kind: Annotated[
        str,
        typer.Option(
            help="detector, extractor, selector, grouper, matcher, decision, acceptor or preset."
        ),
    ] = "extractor",
) -> None:
    """Write an installable package with one working plugin and its test."""
    from hsgcore.cli.scaffold import write_package

    folder = Path(name)
    source = write_package(folder, kind)
    place = quote(str(folder if folder.is_absolute() else f"./{folder}"))
    print(inert(f"Wrote {folder}. The plugin is in {source}. Next:"))
    print(
        inert(
            f"  pip install pytest -e {place}\n  pytest {place}\n  hsg plugins check {folder.name}"
        )
    )
