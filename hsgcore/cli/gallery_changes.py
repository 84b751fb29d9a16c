"""The commands that change a gallery: enroll, remove, rename and refit."""

import sys
import warnings
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsgcore._util.text import counted, escaped
from hsgcore.cli import SOME_IMAGES_UNUSED
from hsgcore.cli.console import notice, shell_command
from hsgcore.cli.gallery_findings import described, mending_command
from hsgcore.cli.gallery_opening import GalleryArgument, opened
from hsgcore.cli.models import offer_to_fetch
from hsgcore.cli.recipe_flags import with_recipe_flags
from hsgcore.cli.scheduler import SchedulerFlag
from hsgcore.cli.wording import notice_unused
from hsgcore.errors import RecipeError

if TYPE_CHECKING:
    from hsgcore.gallery import Enrollment, Gallery

_MOST_SUSPICIONS_SHOWN = 10
_StoredRate = Annotated[
    float | None,
    typer.Option(
        "--false-accept-rate",
        metavar="FRACTION",
        help="Store the share of strangers that may get a name. A new gallery has 0.01.",
    ),
]


@with_recipe_flags
def enroll(
    path: GalleryArgument,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help="A folder with a sub-folder for each person, a list file or an array file.",
        ),
    ],
    identity: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The one person shown. SOURCE may then be images, videos or a folder of them.",
        ),
    ] = None,
    face: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Take this face of a photo, as identify numbers them."
        ),
    ] = None,
    rate: _StoredRate = None,
    scheduler: SchedulerFlag = None,
    *,
    flags: dict[str, Any],
) -> None:
    """Add people to a gallery, which is created if need be. Get their consent first."""
    from hsgcore.gallery import MissingModelsWarning

    warnings.simplefilter("ignore", MissingModelsWarning)  # The report's notice says the same.
    with opened(path, scheduler, create=True, false_accept_rate=rate, **flags) as gallery:
        if sys.stderr.isatty():  # Choosing costs time, and only a terminal is asked.
            choice = gallery.choose_recipe(sources, identity=identity)
            if choice and choice.lacks_models:
                offer_to_fetch()
        report = gallery.enroll(sources, identity=identity, face=face)
        holdings = _holdings(gallery)
    _notice_what_was_read(report, path)
    _notice_suspicions(report, path)
    repeats = f"; {report.already_enrolled:,} already enrolled" if report.already_enrolled else ""
    print(f"Enrolled {counted(report.added, 'image')}{repeats}. {holdings}")
    if report.failures:
        raise typer.Exit(SOME_IMAGES_UNUSED)


def _notice_what_was_read(report: "Enrollment", path: str) -> None:
    if report.notice:
        notice(report.notice)
    for name, framing in report.framings:
        notice(escaped(f"{name}: {framing}"))
    for photo, faces in report.several_faces:
        notice(escaped(f"{photo}: {faces} faces; enrolled the largest and most central"))
    if report.several_faces:
        notice("`hsg identify --annotate` numbers a photo's faces, and --face N enrolls another.")
    notice_unused(report.failures, report.skipped)
    if report.lacks_models:
        refit = shell_command("refit", path, "--preset", "photo")
        notice(f"Once the models are here, this moves the gallery to them: {refit}")


def _notice_suspicions(report: "Enrollment", path: str) -> None:
    audit = shell_command("audit", path)
    if report.findings is None:
        notice(f"The gallery is too large to check for wrong labels now. Run: {audit}")
        return
    for finding in report.findings[:_MOST_SUSPICIONS_SHOWN]:
        notice(f"Suspect: {described(finding)}\n  To mend it: {mending_command(finding, path)}")
    if len(report.findings) > _MOST_SUSPICIONS_SHOWN:
        notice(f"For all {len(report.findings):,} suspects, run: {audit}")


def remove(
    path: GalleryArgument,
    identities: Annotated[
        list[str] | None, typer.Argument(metavar="IDENTITY", help="Whom to erase.")
    ] = None,
    images: Annotated[
        list[str] | None,
        typer.Option("--image", "--images", metavar="PATH", help="One enrolled image. Repeatable."),
    ] = None,
) -> None:
    """Erase people, or single images, from a gallery."""
    if not identities and not images:
        raise RecipeError("name an identity to remove, or give --image PATH")
    with opened(path) as gallery:
        removed = gallery.remove(*identities or (), images=images or ())
        holdings = _holdings(gallery)
    print(f"Removed {counted(removed, 'image')}. {holdings}")


def rename(
    path: GalleryArgument,
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    merge: Annotated[
        bool, typer.Option("--merge", help="NEW is enrolled too, and they are one person.")
    ] = False,
    images: Annotated[
        list[str] | None,
        typer.Option(
            "--image", "--images", metavar="PATH", help="Move only this image to NEW. Repeatable."
        ),
    ] = None,
) -> None:
    """Change a person's name, merge two names, or correct one image's label."""
    with opened(path) as gallery:
        changed = counted(gallery.rename(old, new, merge=merge, images=images or None), "image")
    if images:
        print(escaped(f"Moved {changed} from '{old}' to '{new}'."))
    else:
        print(escaped(f"Renamed '{old}' to '{new}', with {changed}."))


@with_recipe_flags
def refit(
    path: GalleryArgument,
    rate: _StoredRate = None,
    scheduler: SchedulerFlag = None,
    *,
    flags: dict[str, Any],
) -> None:
    """Fit a gallery anew, or move it to another recipe.

    A recipe with other features, as with --preset photo, reads the enrolled photos again. Nothing
    changes unless they are all still there and unchanged.
    """
    with opened(path, scheduler, false_accept_rate=rate) as gallery:
        read_again = gallery.refit(**flags)
        holdings = _holdings(gallery)
    reading = f", reading {counted(read_again, 'image')} again" if read_again else ""
    print(f"Refitted{reading}. {holdings}")


def _holdings(gallery: "Gallery") -> str:
    people = counted(gallery.identity_count, "identity", "identities")
    return f"The gallery holds {counted(len(gallery), 'image')} of {people}."
