"""`hsg models`, and the offer to fetch them."""

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsgcore import models
from hsgcore.cli.console import JsonFlag, notice, print_json, print_table, progress_display

if TYPE_CHECKING:
    from hsgcore.features.choice import RecipeChoice
    from hsgcore.registry import Registry
    from hsgcore.sources import Source

app = typer.Typer()
_has_asked = False


@app.callback(invoke_without_command=True)
def list_models(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the pretrained models, or fetch them.

    HSG_MODELS names their folder.
    """
    if context.invoked_subcommand:
        return
    if as_json:
        print_json([_described(model) for model in models.MODELS.values()])
        return
    print_table(
        ["Name", "MB", "Licence", "Present"],
        [
            [model.name, _megabytes([model]), model.licence, "yes" if model.is_present else "no"]
            for model in models.MODELS.values()
        ],
    )
    notice(f"Their folder is {models.folder()}")
    if models.missing():
        notice("`hsg models fetch` downloads the missing ones.")


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="All of them, if none is named.")
    ] = None,
) -> None:
    """Download models from their makers, and check their hashes."""
    with progress_display() as progress:
        fetched = models.fetch(*names or (), progress=progress)
    for model in fetched:
        notice(f"Fetched {model.name} ({model.licence}) to {model.path}")
    if not fetched:
        notice(f"Nothing to fetch: {models.folder()} is up to date.")


def choose_aloud(
    flags: Mapping[str, Any],
    source: "Source",
    registry: "Registry | None" = None,
    say: Callable[[str], None] = notice,
) -> "RecipeChoice":
    """`choose_recipe`, after an offer to fetch the models. It says what it chose."""
    from hsgcore.features.choice import choose_recipe

    choice = choose_recipe(flags, source, registry)
    if choice.lacks_models and offer_to_fetch():
        choice = choose_recipe(flags, source, registry)
    if choice.notice:
        say(choice.notice)
    return choice


def offer_to_fetch() -> bool:
    """Ask a terminal, once in a run, whether to fetch the missing models; True if they came."""
    global _has_asked
    if _has_asked or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    _has_asked = True
    missing = models.missing()
    question = (
        f"Recognizing people in photos needs pretrained models ({_megabytes(missing)} MB). "
        "Download them from GitHub now? [y/N] "
    )
    print(question, end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        return False
    fetch([model.name for model in missing])
    return True


def _described(model: models.Model) -> dict[str, object]:
    return {
        "name": model.name,
        "size": model.size,
        "licence": model.licence,
        "present": model.is_present,
        "path": str(model.path),
        "url": model.url,
        "sha256": model.sha256,
    }


def _megabytes(some: list[models.Model]) -> str:
    return f"{sum(model.size for model in some) / 1e6:.1f}"
