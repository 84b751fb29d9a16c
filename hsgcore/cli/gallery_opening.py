"""The arguments that the gallery commands share, and opening the gallery that they name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsgcore.cli.console import progress_display
from hsgcore.cli.scheduler import connected

if TYPE_CHECKING:
    from hsgcore.gallery import Gallery

GalleryArgument = Annotated[str, typer.Argument(metavar="GALLERY", help="The gallery's file.")]


@contextmanager
def opened(
    path: str, scheduler: str | None = None, create: bool = False, **options: Any
) -> Iterator["Gallery"]:
    """The gallery, showing its progress. With `create`, its first change makes the file."""
    from hsgcore.gallery import Gallery

    make: Any = Gallery if create else Gallery.open
    with (
        connected(scheduler) as client,
        progress_display() as progress,
        make(path, progress=progress, client=client, **options) as gallery,
    ):
        yield gallery
