"""`hsg models`, and the offer to fetch them."""

from typing import Annotated

import typer

from hsgcore import models
from hsgcore.cli.console import JsonFlag, notice, print_json, print_table, progress_display

app = typer.Typer()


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
        ["name", "MB", "licence", "present"],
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
        list[str] | None, typer.Argument(metavar="[NAME]...", help="All of them, if none is named.")
    ] = None,
) -> None:
    """Download models from their makers, and check their hashes."""
    with progress_display() as progress:
        fetched = models.fetch(*names or (), progress=progress)
    for model in fetched:
        notice(f"Fetched {model.name} ({model.licence}) to {model.path}")
    if not fetched:
        notice(f"Nothing to fetch: {models.folder()} is up to date.")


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
