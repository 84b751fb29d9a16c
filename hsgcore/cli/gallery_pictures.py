"""The pictures that `hsg identify` can write."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from hsgcore.errors import InputError

if TYPE_CHECKING:
    from hsgcore.gallery import Match


def refuse_to_overwrite(destination: Path | None) -> None:
    """After a shell has expanded `--annotate *.jpg`, the destination is somebody's photo."""
    if destination and destination.is_file() and destination.stat().st_size:
        raise InputError(f"{destination} exists: delete it, or choose another name")


def write_annotated(matches: Sequence["Match"], destination: Path) -> None:
    """One picture, or a folder with a picture for each image."""
    from hsgcore.report.annotate import FORMATS, annotate

    photos = [list(faces) for _, faces in groupby(matches, lambda match: id(match.sample))]
    if photos and photos[0][0].sample.load().ndim == 1:
        raise InputError("--annotate needs images, not vectors")
    if destination.suffix.lower() in FORMATS:
        if len(photos) > 1:
            raise InputError(f"there are {len(photos)} images: give --annotate a folder")
        files = [destination] * len(photos)
    else:
        files = [destination / name for name in _distinct_names([own[0].path for own in photos])]
        for file in files:
            refuse_to_overwrite(file)
        destination.mkdir(parents=True, exist_ok=True)
    for faces, file in zip(photos, files, strict=True):
        labels = [(face.box, face.identity or "unknown") for face in faces]
        annotate(faces[0].sample.load(), labels, file)


def write_explanation(
    matches: Sequence["Match"], identities: Sequence[str], destination: Path
) -> None:
    """The way through the groups of one image's main face."""
    from hsgcore.report.explain import draw_path

    if len({id(match.sample) for match in matches}) > 1:
        raise InputError("--explain draws one image's search, but there are several")
    for match in matches[:1]:
        assert match.result is not None
        title = f"{match.path}: {match.identity or 'unknown'}"
        draw_path(match.result, identities, destination, title)


def _distinct_names(paths: Sequence[str]) -> list[str]:
    stems = [Path(path).stem[:60] for path in paths]
    if len({stem.casefold() for stem in stems}) == len(stems):
        return [f"{stem}.jpg" for stem in stems]
    return [f"{number}-{stem}.jpg" for number, stem in enumerate(stems, 1)]
