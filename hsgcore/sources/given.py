"""Whatever a caller hands over, as sources."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from hsgcore.errors import InputError
from hsgcore.sources.batches import array_source, as_batch, clean_identities
from hsgcore.sources.formats import HEAD_BYTES, image_format, is_image_file, is_video_file
from hsgcore.sources.images import MAX_BYTES
from hsgcore.sources.locations import as_one_person, read_source
from hsgcore.sources.samples import ArraySamples, Sample, Source, printable

_TABLES = {".csv", ".tsv", ".txt", ".npz", ".mat"}


def sources_of(
    given: Any,
    identities: Any = None,
    *,
    labelled: bool,
    vectors: bool | None = None,
    videos: bool = False,
) -> list[Source]:
    """`given` is one of these, or any iterable of them: a path, a `Source`, an image file's bytes,
    an open binary file, a Pillow image, or an image or vector as an array.

    `identities` is one name for all, or a name for each; for one `Source`, a name for each sample.
    If `labelled`, every sample ends up with an identity. `vectors` is whether the gallery holds
    vectors, if that is settled. With `videos`, each video file becomes a source of its own.
    """
    one_name = isinstance(identities, str | int | np.integer)
    if isinstance(given, Source) and not (one_name or identities is None):
        return [given.with_identities(clean_identities(identities, len(given.samples)))]
    items = _items(given, vectors, one_name)
    if not len(items):
        raise InputError("there are no images")
    if isinstance(items, list) and any(map(_is_file_or_source, items)):
        names = _name_for_each(identities, len(items), one_name)
        reader = _Reader(labelled, videos, among_others=len(items) > 1)
        sources = map(reader.source, items, range(len(items)), names)
        if videos:
            return _with_loose_images_joined(chain.from_iterable(map(_videos_apart, sources)))
        return _with_loose_images_joined(sources)
    if labelled and identities is None:
        raise InputError("arrays carry no names: pass `identities`")
    return [array_source(items, [identities] * len(items) if one_name else identities)]


def largest_first(sources: Iterable[Source]) -> list[Source]:
    """The order in which sources may settle the recipe and framing, so a stray file does not."""
    return sorted(sources, key=lambda source: (len(source.samples), source.is_video), reverse=True)


def _is_file_or_source(given: Any) -> bool:
    is_data = isinstance(given, str | os.PathLike | Source | bytes | bytearray | memoryview)
    return is_data or hasattr(given, "read")


def _items(given: Any, vectors: bool | None, one_name: bool) -> Any:
    """A list, or else a batch of numbers."""
    if _is_file_or_source(given) or _is_one_image_or_vector(given, vectors, one_name):
        return [given]
    if hasattr(given, "__array__"):
        array = np.asarray(given)
        return list(array) if array.ndim == 1 and array.dtype.kind in "OU" else as_batch(array)
    if isinstance(given, Mapping):
        raise InputError("give the images and their identities apart, not as a mapping")
    is_iterable = isinstance(given, Iterable) and not hasattr(given, "toarray")
    return list(given) if is_iterable else as_batch(given)  # Which says what is wrong with it.


def _is_one_image_or_vector(given: Any, vectors: bool | None, one_name: bool) -> bool:
    if not isinstance(given, np.ndarray):
        return isinstance(given, Image.Image)
    if given.ndim == 1:
        return given.dtype.kind not in "OU"
    if given.ndim != 2:
        return given.ndim == 3 and given.shape[2] in (3, 4)
    if vectors is None:
        return one_name and given.dtype == np.uint8
    # Against images, a table of ready-made vectors must not pass for one picture.
    return not vectors and given.dtype.kind == "u" and max(given.shape) <= 4 * min(given.shape)


def _name_for_each(identities: Any, count: int, one_name: bool) -> list[str | None]:
    if identities is None:
        return [None] * count
    if one_name:
        return [str(identities)] * count
    if not isinstance(identities, Iterable):
        raise InputError(f"identities must be a name or a sequence of names, not {identities!r}")
    names = list(identities)
    if len(names) != count:
        raise InputError(f"there are {count} paths or images, but {len(names)} identities")
    return [None if name is None else clean_identities([name], 1)[0] for name in names]


@dataclass
class _Reader:
    labelled: bool
    videos: bool
    among_others: bool

    def source(self, item: Any, number: int, identity: str | None) -> Source:
        if hasattr(item, "read"):
            item = _from_open_file(item, f"file#{number}")
        if isinstance(item, str | os.PathLike):
            return self._from_path(os.fspath(item), identity)
        if isinstance(item, bytes | bytearray | memoryview):
            item = _one_sample(f"bytes#{number}", bytes(item))
        elif not isinstance(item, Source):
            item = _one_sample(f"array#{number}", as_batch([item])[0])
        if not item.samples:
            raise InputError(f"{item.name} holds no images")
        if identity is not None:
            return as_one_person(item, identity)
        if self.labelled and None in item.identities:
            raise InputError(f"{item.name} carries no names: pass `identity` or `identities`")
        return item

    def _from_path(self, path: str, identity: str | None) -> Source:
        try:
            return read_source(path, labelled=self.labelled, identity=identity, videos=self.videos)
        except InputError:
            if not (self.among_others and self._is_stray(path)):
                raise
        # A shell's `*` also matches Thumbs.db. Reading it will name it, and the rest proceed.
        shown = printable(path)
        return Source(shown, [Sample(shown, identity, path)])

    def _is_stray(self, path: str) -> bool:
        if not os.access(path, os.R_OK) or not os.path.isfile(path):
            return False
        is_table = Path(path).suffix.lower() in _TABLES
        return not (is_table or is_image_file(path) or (self.videos and is_video_file(path)))


def _one_sample(name: str, content: Any) -> Source:
    is_vector = isinstance(content, np.ndarray) and content.ndim == 1
    return Source(name, [Sample(name, None, content)], holds_vectors=is_vector)


def _from_open_file(file: Any, default_name: str) -> Source | str:
    """The image that it holds; or its path, if it is another kind of source on disk."""
    name = getattr(file, "name", None)
    shown = printable(name) if isinstance(name, str) and name else default_name
    try:
        if hasattr(file, "seekable") and file.seekable():
            file.seek(0)
        content = file.read(HEAD_BYTES)
        if not isinstance(content, bytes):
            raise InputError("open it in binary mode, with 'rb'")
        if image_format(content) is None and isinstance(name, str) and _is_same_file(file, name):
            return name
        chunks, size = [content], len(content)
        while size <= MAX_BYTES and (chunk := file.read(2**20)):
            chunks.append(chunk)
            size += len(chunk)
    except (OSError, ValueError) as error:
        raise InputError(f"{shown} cannot be read: {error}") from None
    if size > MAX_BYTES:
        raise InputError(f"{shown} is past the limit of {MAX_BYTES // 2**30} GiB for an open file")
    return _one_sample(shown, b"".join(chunks))


def _is_same_file(file: Any, path: str) -> bool:
    """An upload's name is chosen by its sender, so it must not be trusted as a path."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except (AttributeError, OSError, ValueError):
        return False


def _videos_apart(source: Source) -> list[Source]:
    """The source's images, if it has any, and then each of its videos."""
    if isinstance(source.samples, ArraySamples):
        return [source]
    images, videos = [], []
    for sample in source.samples:
        if sample.file and is_video_file(sample.file):
            videos.append(Source(sample.path, [sample], is_video=True))
        else:
            images.append(sample)
    if images:
        return [replace(source, samples=images), *videos]
    return [replace(videos[0], skipped=source.skipped), *videos[1:]]


def _is_loose_image(source: Source) -> bool:
    is_single = len(source.samples) == 1 and source.samples[0].path == source.name
    return is_single and not (source.holds_vectors or source.is_video)


def _with_loose_images_joined(sources: Iterable[Source]) -> list[Source]:
    """Files named one after another, as by a shell's `*`, get one decision on their framing."""
    joined = []
    for loose, run in groupby(sources, _is_loose_image):
        first, *others = run
        if loose and others:
            samples = [source.samples[0] for source in (first, *others)]
            name = f"{first.name} and {len(others)} more"
            joined.append(replace(first, name=name, samples=samples))
        else:
            joined += [first, *others]
    return joined
