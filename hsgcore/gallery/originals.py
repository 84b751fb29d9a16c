"""Finding again the images that a gallery was enrolled from."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsgcore._util.text import counted
from hsgcore._util.threads import Progress, parallel_map
from hsgcore.errors import InputError, UnusableImage
from hsgcore.features.reading import Failure
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.errors import GalleryError
from hsgcore.sources import (
    Sample,
    Source,
    array_source,
    content_digest,
    read_source,
    vector_digests,
)
from hsgcore.sources.samples import UnusableSample
from hsgcore.sources.video import frames_at

_MOST_LISTED = 1000


def originals_of(contents: Contents, progress: Progress) -> Source:
    """A labelled sample for each row, if all are still there and unchanged."""
    identities = contents.image_identities
    if source := _stored_vectors(contents, identities):
        return source
    samples = _samples_at(list(contents.paths))
    digests = contents.origins["digest"].tolist()
    failures = []
    checks = parallel_map(lambda row: _fault(samples[row], digests[row]), range(len(samples)))
    for row, fault in enumerate(checks):
        if fault:
            failures.append(Failure(samples[row], fault))
        progress("Checking images", row + 1, len(samples))
    if failures:
        raise refusal(contents, failures, "it cannot read again")
    source = Source(
        "the gallery's images", samples, holds_vectors=bool(contents.header.holds_vectors)
    )
    return source.with_identities(identities)


def refusal(contents: Contents, failures: Sequence[Failure], cause: str) -> GalleryError:
    lines = [str(failure) for failure in failures[:_MOST_LISTED]]
    if len(failures) > len(lines):
        lines.append(f"and {len(failures) - len(lines):,} more")
    summary = (
        f"{contents.tables.path} is unchanged: {cause} {counted(len(failures), 'image')}. "
        "Restore or remove each of these:"
    )
    return GalleryError("\n  ".join([summary, *lines]))


def _stored_vectors(contents: Contents, identities: list[str]) -> Source | None:
    """Most recipes store ready-made vectors as they are."""
    if not contents.header.holds_vectors:
        return None
    vectors = contents.features(np.arange(len(identities)))[0]
    are_originals = vector_digests(vectors) == contents.origins["digest"].tolist()
    return array_source(vectors, identities) if are_originals else None


def _samples_at(paths: list[str]) -> list[Sample]:
    """A path is a file's, or `file#row` for an array file, or `file#t=...` for a video."""
    rows_by_file: dict[str, list[int]] = {}
    samples = [Sample(path, None) for path in paths]
    for row, path in enumerate(paths):
        if not os.path.isabs(path):
            samples[row] = UnusableSample(path, None, reason="it was not enrolled from a file")
        elif not os.path.exists(path) and os.path.isfile(file := path.rpartition("#")[0]):
            rows_by_file.setdefault(file, []).append(row)
    for file, rows in rows_by_file.items():
        fragments = [paths[row].rpartition("#")[2] for row in rows]
        parts = frames_at if fragments[0].startswith("t=") else _array_rows
        for row, sample in zip(rows, parts(file, fragments), strict=True):
            samples[row] = replace(sample, path=paths[row])
    return samples


def _array_rows(file: str, fragments: Sequence[str]) -> list[Sample]:
    try:
        samples, reason = read_source(file, labelled=False).samples, "the file has no such row"
    except InputError as error:
        samples, reason = [], str(error)
    return [
        samples[int(fragment)]
        if fragment.isdecimal() and int(fragment) < len(samples)
        else UnusableSample(file, None, reason=reason)
        for fragment in fragments
    ]


def _fault(sample: Sample, digest: bytes) -> str | None:
    try:
        is_unchanged = content_digest(sample.load()) == digest or sample.former_digest() == digest
    except UnusableImage as error:
        return str(error)
    return None if is_unchanged else "it has changed since it was enrolled"
