"""The commands that look into a gallery: info and audit."""

from typing import Annotated

import typer

from hsgcore._util.text import counted
from hsgcore.cli.console import JsonFlag, inert, print_json, print_table
from hsgcore.cli.gallery_findings import described, mending_command
from hsgcore.cli.gallery_opening import GalleryArgument, opened


def info(
    path: GalleryArgument,
    images: Annotated[bool, typer.Option("--images", help="List each person's images.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check a gallery for damage and say what it holds."""
    import tomli_w

    with opened(path) as gallery:
        held = gallery.info(check=True, images=images)
    if as_json:
        print_json(held.to_dict())
        return
    facts: list[list[object]] = [
        ["Format", held.format],
        ["Images", f"{held.images:,}"],
        ["Identities", f"{len(held.identities):,}"],
        ["Holds", held.holds or "nothing yet"],
        ["Preset", held.preset or "-"],
        ["False-accept rate", f"{held.false_accept_rate:g}"],
        ["Calibrated on", held.calibration or "-"],
        ["Fitted basis", "yes" if held.has_fitted_state else "none"],
        ["Changes since the last fit", f"{held.changes_since_fit:,}"],
    ]
    print_table(["", ""], facts)
    print(f"\nRecipe:\n{inert(tomli_w.dumps(held.recipe))}")
    if held.paths:
        rows = [(name, image) for name, paths in sorted(held.paths.items()) for image in paths]
        print_table(["Identity", "Image"], rows)
    elif held.identities:
        print_table(["Identity", "Images"], held.identities.items())


def audit(path: GalleryArgument, as_json: JsonFlag = False) -> None:
    """List likely wrong labels, people with two names, and duplicate images.

    The most suspect come first, each with the command that would mend it. Nothing is changed.
    """
    with opened(path) as gallery:
        findings, images = gallery.audit(), counted(len(gallery), "image")
    if as_json:
        print_json([each.to_dict() | {"command": mending_command(each, path)} for each in findings])
        return
    for number, finding in enumerate(findings, 1):
        print(f"{number}. {described(finding)}\n   {mending_command(finding, path)}\n")
    if findings:
        print(
            f"{counted(len(findings), 'finding')} in {images}. Look at the images before mending."
        )
    else:
        print(f"Nothing looks wrong in {images}.")
