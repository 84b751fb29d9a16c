"""Calibrations of galleries that hold none, such as those of format 1, kept between runs.

Searching never writes to a gallery, so they go in the user's cache folder. Each is a few numbers
that name nobody, and is measured again if it is lost.
"""

import hashlib
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from platformdirs import user_cache_path

from hsgcore._util.files import written_whole
from hsgcore.contracts import State
from hsgcore.errors import InputError
from hsgcore.gallery.contents import packed, unpacked
from hsgcore.gallery.header import Header
from hsgcore.recipe import Recipe

LEAST_IMAGES = 200
"""A smaller gallery is calibrated in moments."""


def path_for(header: Header, recipe: Recipe) -> Path | None:
    if header.images < LEAST_IMAGES:
        return None
    key = hashlib.sha256(f"{metadata.version('hsgcore')} {header.revision} {recipe}".encode())
    return user_cache_path("hsgcore", appauthor=False) / "calibrations" / f"{key.hexdigest()}.npz"


def read(path: Path) -> State | None:
    try:
        return unpacked(path.read_bytes()) or None
    except OSError:
        return None


def write(path: Path, numbers: State) -> None:
    with suppress(InputError, OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with written_whole(path) as partial:
            partial.write_bytes(packed(numbers))
