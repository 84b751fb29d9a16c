"""Removing and renaming. Both work without the recipe's plugins."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hsgcore.contracts import Ints
from hsgcore.errors import HsgError, UnusableImage, argument
from hsgcore.gallery import upkeep
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.editor import Editor
from hsgcore.gallery.errors import GalleryError
from hsgcore.gallery.names import enrolled_label, quoted, refuse_lookalikes
from hsgcore.gallery.session import Session
from hsgcore.sources import Sample, clean_identity, content_digest, printable, sources_of


class _Wanted(NamedTuple):
    """An image to remove."""

    name: str
    digests: list[bytes]
    """Empty if it is a file that cannot be read."""
    paths: list[str]
    """What it may have been enrolled from."""


def remove(session: Session, identities: Sequence[object], images: Any) -> int:
    header = session.file.read(lambda contents: contents.header)
    wanted = _wanted_images(images, header.holds_vectors)
    with session.editing() as editor:
        contents = editor.contents
        labels = [enrolled_label(contents, identity) for identity in identities]
        is_removed = np.isin(contents.labels, labels)
        for image in wanted:
            is_removed[_rows_of(image, contents)] = True
        rows: Ints = np.flatnonzero(is_removed)
        if len(rows):
            editor.remove(rows)
        _refit_if_possible(session, editor)
    return len(rows)


def rename(session: Session, old: object, new: object, merge: bool) -> int:
    with session.editing() as editor:
        label, names = enrolled_label(editor.contents, old), list(editor.contents.names)
        images = int(np.count_nonzero(editor.contents.labels == label))
        old_name, new_name = names.pop(label), clean_identity(str(new))
        if new_name != old_name:
            refuse_lookalikes([new_name], names)
            if new_name in names and not merge:
                raise GalleryError(
                    f"{quoted(new_name)} is enrolled too. If they are one person, "
                    f"use {argument('merge', True)}."
                )
            editor.rename(old_name, new_name)
        _refit_if_possible(session, editor)
    return images


def _refit_if_possible(session: Session, editor: Editor) -> None:
    """Erasure must not wait for a plugin that is missing, or that cannot fit what is left."""
    if upkeep.is_due(editor.header):
        try:
            upkeep.refit(editor, session.engine(editor.header))
        except GalleryError:
            raise
        except HsgError:
            pass  # The next search fits in memory, and reports what is wrong.


def _wanted_images(images: Any, vectors: bool | None) -> list[_Wanted]:
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        (source,) = sources_of(images, labelled=False, vectors=vectors)
        return [_wanted_content(sample, number) for number, sample in enumerate(source.samples)]
    is_one = isinstance(images, str | bytes | bytearray | memoryview) or hasattr(images, "read")
    wanted = []
    for number, item in enumerate(
        [images] if is_one or not isinstance(images, Iterable) else images
    ):
        if isinstance(item, str | os.PathLike):
            wanted.append(_wanted_file(os.fspath(item)))
        else:
            (source,) = sources_of([item], labelled=False, vectors=vectors)
            wanted += [_wanted_content(sample, number) for sample in source.samples]
    return wanted


def _wanted_file(path: str) -> _Wanted:
    digests = []
    with suppress(UnusableImage):
        digests = _digests_of(Sample(path, None))
    return _Wanted(printable(path), digests, [printable(path), printable(os.path.abspath(path))])


def _wanted_content(sample: Sample, number: int) -> _Wanted:
    return _Wanted(f"the image given at position {number}", _digests_of(sample), [])


def _digests_of(sample: Sample) -> list[bytes]:
    return list(filter(None, [content_digest(sample.load()), sample.former_digest()]))


def _rows_of(image: _Wanted, contents: Contents) -> list[int]:
    """The faces with this content or, as a file may be gone, those from its path."""
    if rows := contents.rows_with(image.digests):
        return rows
    paths = list(contents.paths) if image.paths else []
    rows = [row for row, path in enumerate(paths) if path in image.paths]
    if (count := len({contents.digest_of(row) for row in rows})) > 1:
        raise GalleryError(
            f"{count} different images were enrolled from {image.name}: "
            "give a copy of the one to remove"
        )
    video_frames = tuple(f"{path}#t=" for path in image.paths)
    rows = rows or [row for row, path in enumerate(paths) if path.startswith(video_frames)]
    if not rows:
        raise GalleryError(f"{image.name} is not enrolled in {contents.tables.path}")
    return rows
