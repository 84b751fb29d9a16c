"""Decoding, detection and extraction on the workers, a lot of samples at a time."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from hsgcore.backends.dask.calls import Call, Shared, Supply
from hsgcore.backends.dask.dispatch import Cluster
from hsgcore.errors import UnusableImage
from hsgcore.features.reading import Extracted, Reader
from hsgcore.sources import Sample, Source
from hsgcore.sources.samples import UnusableSample

_IMAGES_IN_A_LOT = 256
_VECTORS_IN_A_LOT = 4096
_BYTES_IN_A_LOT = 2**24
# A larger file is hardly a photo: it is decoded, or refused, where it is.
_LARGEST_FILE_SENT = 2**27


def read_lots(
    cluster: Cluster, reader: Shared, source: Source
) -> Iterator[tuple[int, Call, Extracted]]:
    """Each lot's size, call and result. The features' rows stay on the worker."""
    lots = list(_lots(source, cluster.threads))
    calls = [Call(_read, reader, _numbered(lot)).keep() for lot in lots]
    asked = (Call(_without_rows, call) for call in calls)
    for lot, call, found in zip(lots, calls, cluster.results(asked), strict=True):
        faces = [face._replace(sample=lot[int(face.sample.path)]) for face in found.faces]
        failures = [each._replace(sample=lot[int(each.sample.path)]) for each in found.failures]
        yield len(lot), call, replace(found, faces=faces, failures=failures)


def _lots(source: Source, threads: int) -> Iterator[list[Sample]]:
    most = _VECTORS_IN_A_LOT if source.holds_vectors else _IMAGES_IN_A_LOT
    most = min(most, -(-len(source.samples) // (2 * threads)))
    lot: list[Sample] = []
    size = 0
    for sample in source.samples:
        lot.append(sample)
        size += _size(sample)
        if len(lot) == most or size >= _BYTES_IN_A_LOT:
            yield lot
            lot, size = [], 0
    if lot:
        yield lot


def _size(sample: Sample) -> int:
    if isinstance(sample.content, np.ndarray):
        return sample.content.nbytes
    with suppress(OSError, ValueError):  # Reading it gives the cause.
        return os.path.getsize(sample.file or "")
    return 0


def _numbered(lot: list[Sample]) -> Supply:
    """Workers are told no identities."""

    def anonymous(number: int, sample: Sample) -> Sample:
        return replace(_detached(sample), path=str(number), identity=None, further_cells=())

    return Supply(lambda: [anonymous(number, sample) for number, sample in enumerate(lot)])


def _detached(sample: Sample) -> Sample:
    """A sample that loads alike with no file, since workers need not see the client's disk."""
    if sample.file is None or isinstance(sample, UnusableSample):
        return sample
    with suppress(OSError):
        if os.path.isfile(sample.file) and os.path.getsize(sample.file) <= _LARGEST_FILE_SENT:
            return replace(sample, content=Path(sample.file).read_bytes())
    try:
        return replace(sample, content=sample.load())
    except UnusableImage as error:
        return UnusableSample(sample.path, sample.identity, reason=str(error))


def _read(reader: Reader, samples: list[Sample]) -> Extracted:
    found = reader.read(samples)
    faces = [face._replace(sample=Sample(face.sample.path, None)) for face in found.faces]
    failures = [each._replace(sample=Sample(each.sample.path, None)) for each in found.failures]
    return replace(found, faces=faces, failures=failures)


def _without_rows(lot: Extracted) -> Extracted:
    return replace(lot, features=tuple(array[:0].copy() for array in lot.features))
