"""A folder with a sub-folder per identity."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from hsgcore.errors import InputError, argument
from hsgcore.sources.formats import has_video_content, is_image_file
from hsgcore.sources.samples import Sample, Source, clean_identity, printable

MAX_DEPTH = 100

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
# Images that show nobody: frames marked as spoilt, and a lighting rig's lights-off frame.
_NOT_A_FACE = re.compile(r"(\.bad|_Ambient\.pgm)$")


def read_folder(folder: str, labelled: bool, videos: bool) -> Source:
    files = list(_files(folder, None, False, {os.path.realpath(folder)}, depth=0))
    visible = {path: top for path, top, hidden in files if not (hidden or _NOT_A_FACE.search(path))}
    used = set(filter(_is_image, visible))
    if videos and (clips := list(filter(has_video_content, visible.keys() - used))):
        # A phone saves a moment of video beside each live photo, under the same name.
        photos = {os.path.splitext(path)[0] for path in used}
        used.update(clip for clip in clips if os.path.splitext(clip)[0] not in photos)
    samples = [Sample(printable(path), top, path) for path, top in visible.items() if path in used]
    loose = [sample.path for sample in samples if not sample.identity]
    if labelled and loose:
        others = f" and {len(loose) - 1} more are" if len(loose) > 1 else " is"
        raise InputError(
            f"{loose[0]}{others} in no person's folder. Put each image in a sub-folder named "
            "after its person; to enroll a folder of one person, add "
            f"{argument('identity', 'NAME')}"
        )
    if labelled:
        _refuse_wrapper(folder, samples)
    return Source(printable(folder), samples, skipped=len(files) - len(samples))


def _refuse_wrapper(folder: str, samples: list[Sample]) -> None:
    """An unpacked archive often adds a level, which would give everyone that level's name."""
    if len({sample.identity for sample in samples}) != 1:
        return
    places = [Path(str(sample.content)).relative_to(folder).parts for sample in samples]
    if len({parts[1] for parts in places if len(parts) > 2}) > 1:
        inner = printable(os.path.join(folder, places[0][0]))
        raise InputError(
            f"all the images are under {inner}, which has sub-folders of its own. If those are "
            "the people, give that folder; if they are one person's albums, add "
            f"{argument('identity', 'NAME')}"
        )


def _files(
    folder: str, top: str | None, hidden: bool, visited: set[str], depth: int
) -> Iterator[tuple[str, str | None, bool]]:
    """Each file's path, the name of its top folder, and whether it is the system's own."""
    if depth > MAX_DEPTH:
        start = printable(str(Path(folder).parents[depth - 2]))
        raise InputError(f"{start} has folders nested past the limit of {MAX_DEPTH} levels")
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=_natural_order)
    except PermissionError:
        if hidden:
            return
        raise
    for entry in entries:
        is_hidden = hidden or entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS
        if not _is_folder(entry):
            yield entry.path, top, is_hidden
        elif (real := os.path.realpath(entry.path)) not in visited:
            # Links are followed, but never in a circle, nor twice for one person.
            below = visited if top else set(visited)
            below.add(real)
            person = top or clean_identity(entry.name)
            yield from _files(entry.path, person, is_hidden, below, depth + 1)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def _is_image(path: str) -> bool:
    try:
        return is_image_file(path)
    except OSError:  # It may be one; loading it will name the cause.
        return True


def _natural_order(entry: os.DirEntry[str]) -> tuple[list[str | int], str]:
    """2.pgm before 10.pgm, on every file system."""
    parts = re.split(r"([0-9]+)", clean_identity(entry.name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], entry.name
