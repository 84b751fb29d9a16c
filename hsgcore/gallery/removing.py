"""Removing and renaming. Both work without the recipe's plugins."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hsgcore.errors import HsgError, UnusableImage, argument
from hsgcore.gallery import upkeep
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.editor import Editor
from hsgcore.gallery.errors import GalleryError
from hsgcore.gallery.names import enrolled_label, quoted, refuse_lookalikes
from hsgcore.gallery.session import Session
from hsgcore.sources import Sample, clean_identity, content_digest, printable, sources_of


class _Wanted(NamedTuple):
    """An image to remove or to rename."""

    name: str
    digests: list[bytes]
    """Empty if it is a file that cannot be read."""
    paths: list[str]
    """What it may have been enrolled from."""


def remove(session: Session, identities: Sequence[object], images: Any) -> int:
    wanted = _wanted_images(session, images)
    with session.editing() as editor:
        contents = editor.contents
        labels = [enrolled_label(contents, identity) for identity in identities]
        is_removed = np.isin(contents.labels, labels)
        for image in wanted:
            is_removed[_rows_of(image, contents)] = True
        rows = np.flatnonzero(is_removed)
        if len(rows):
            editor.remove(rows)
        _refit_if_possible(session, editor)
    return len(rows)


def rename(session: Session, old: object, new: object, merge: bool, images: Any) -> int:
    """All of a person's images, or only their faces in `images`."""
    wanted = None if images is None else _wanted_images(session, images)
    with session.editing() as editor:
        contents, name = editor.contents, clean_identity(str(new))
        label, others = enrolled_label(contents, old), list(contents.names)
        if wanted is None:
            rows = np.flatnonzero(contents.labels == label)
            del others[label]
        else:
            found = {row for image in wanted for row in _rows_of(image, contents, label)}
            rows = np.array(sorted(found), np.int64)
        if name != contents.names[label] and len(rows):
            refuse_lookalikes([name], others)
            if wanted is None and name not in others:
                editor.rename(label, name)
            elif wanted or merge:
                editor.relabel(rows, name)
            else:
                raise GalleryError(
                    f"{quoted(name)} is enrolled too. If they are one person, "
                    f"use {argument('merge', True)}."
                )
        _refit_if_possible(session, editor)
    return len(rows)


def _refit_if_possible(session: Session, editor: Editor) -> None:
    """Erasure must not wait for a plugin that is missing, or that cannot fit what is left."""
    if upkeep.is_due(editor.header):
        try:
            upkeep.refit(editor, session.engine(editor.header))
        except GalleryError:
            raise
        except HsgError:
            pass  # The next search fits in memory, and reports what is wrong.


def _wanted_images(session: Session, images: Any) -> list[_Wanted]:
    vectors = session.file.read(lambda contents: contents.header.holds_vectors)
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


def _rows_of(image: _Wanted, contents: Contents, label: int | None = None) -> list[int]:
    """The faces of `label`, or of anyone, with this content or else from this path."""

    def theirs(rows: Iterable[int]) -> list[int]:
        return [row for row in rows if label is None or contents.entries["label"][row] == label]

    if rows := theirs(contents.rows_with(image.digests)):
        return rows
    paths = list(contents.paths) if image.paths else []
    rows = theirs(row for row, path in enumerate(paths) if path in image.paths)
    if (count := len({contents.digest_of(row) for row in rows})) > 1:
        raise GalleryError(
            f"{count} different images were enrolled from {image.name}: "
            "give a copy of the one that is meant"
        )
    video_frames = tuple(f"{path}#t=" for path in image.paths)
    rows = rows or theirs(row for row, path in enumerate(paths) if path.startswith(video_frames))
    if not rows:
        whose = "" if label is None else f" as {quoted(contents.names[label])}"
        raise GalleryError(f"{image.name} is not enrolled{whose} in {contents.tables.path}")
    return rows
