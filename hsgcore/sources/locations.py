"""Telling what kind of source a path is, and listing its samples."""

import os

from hsgcore.errors import InputError, argument
from hsgcore.sources.array_files import array_format, read_array_file, read_olivetti
from hsgcore.sources.folders import read_folder
from hsgcore.sources.formats import is_image_file, is_video_file
from hsgcore.sources.lists import read_list
from hsgcore.sources.samples import Sample, Source, clean_identity, printable


def read_source(
    location: str | os.PathLike[str],
    *,
    labelled: bool = True,
    identity: str | None = None,
    videos: bool = False,
) -> Source:
    """List the samples of a folder, list file, array file or image, decoding no image yet.

    If `labelled`, every sample has an identity: `identity` if given, or else the source's own.
    With `videos`, video files are listed as samples too.
    """
    path = os.fspath(location)
    try:
        source = _read(path, labelled and identity is None, videos)
    except OSError as error:
        raise InputError(f"{printable(error.filename or path)}: {error.strerror}") from None
    if not source.samples:
        strays = f" ({source.skipped} other files were skipped)" if source.skipped else ""
        raise InputError(f"{source.name} holds no images{strays}")
    return source if identity is None else as_one_person(source, identity)


def as_one_person(source: Source, identity: str) -> Source:
    if not (name := clean_identity(identity)):
        raise InputError("the identity is empty")
    # Sub-folders may be one person's albums, but names in a file are meant as names.
    if not os.path.isdir(source.name) and len({*source.identities} - {None}) > 1:
        raise InputError(f"{source.name} names several people, so they cannot all be {name!r}")
    return source.with_identities([name] * len(source.samples))


def _read(path: str, labelled: bool, videos: bool) -> Source:
    name = printable(path)
    if os.path.isdir(path):
        return read_folder(path, labelled, videos)
    if not os.path.exists(path):
        if path == "olivetti":
            return read_olivetti()
        raise InputError(f"{name}: no such file or folder")
    if not os.path.isfile(path):
        raise InputError(f"{name} is not an ordinary file or a folder")
    if kind := array_format(path):
        return read_array_file(path, kind, labelled)
    is_video = is_video_file(path)
    if is_video and not videos:
        raise InputError(f"{name} is a video, which only enroll and identify take")
    if not (is_video or is_image_file(path)):
        return read_list(path, labelled)
    if labelled:
        raise InputError(
            f"{name} is one {'video' if is_video else 'image'}, with no identity. Give a folder "
            "with a sub-folder per person or a list file; to enroll it, add "
            f"{argument('identity', 'NAME')}"
        )
    return Source(name, [Sample(name, None, path)])
