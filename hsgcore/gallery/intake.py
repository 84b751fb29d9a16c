"""Reading the images that are to be enrolled, which needs no lock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hsgcore.engine import Engine
from hsgcore.errors import InputError
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.reading import Extracted, Reader, nothing_usable
from hsgcore.features.video import frames_to_enroll
from hsgcore.gallery.editor import NewImages
from hsgcore.gallery.header import StoredLayout
from hsgcore.gallery.reports import Enrollment
from hsgcore.sources import Sample, Source, largest_first, stored_path, vector_digests
from hsgcore.sources.samples import ArraySamples

_VECTOR_BYTES_AT_ONCE = 2**24


class Batch(NamedTuple):
    images: NewImages
    samples: Sequence[Sample]
    faces_in_image: Sequence[int]


@dataclass
class Intake:
    layout: StoredLayout
    batches: list[Batch]
    report: Enrollment


def read(
    engine: Engine,
    sources: Sequence[Source],
    pipeline: Pipeline | None,
    face: Any = None,
    detector: Any = None,
) -> Intake:
    """Extract every source's features. With no `pipeline` yet, the largest usable one sets it."""
    report = Enrollment()
    batches: list[Batch] = []
    stills = [_stills(engine, source, face, detector, report) for source in sources]
    founder = None
    if pipeline is None:
        founder, first_reader = _founder(engine, stills)
        pipeline = first_reader.pipeline
    for given, source in zip(sources, stills, strict=True):
        reader = first_reader if source is founder else Reader.for_source(pipeline, source)
        if not given.is_video:  # A video's frames carry their faces.
            reader = reader if detector is None else reader.searching_with(detector)
            reader = reader if face is None else reader.choosing(face)
            if reader.finder.framing:
                report.framings.append((source.name, reader.finder.framing))
        report.skipped += source.skipped
        if source.holds_vectors and isinstance(source.samples, ArraySamples) and face is None:
            batches += _vector_batches(engine, pipeline, source.samples)
            continue
        for piece in engine.backend.pieces(reader, source, engine.progress):
            report.failures += piece.failures
            if piece.faces:
                batches.append(batch_of(piece))
    if not batches:
        raise nothing_usable(report.failures)
    return Intake(StoredLayout.of(pipeline.layout), batches, report)


def batch_of(piece: Extracted) -> Batch:
    samples = [face.sample for face in piece.faces]
    images = NewImages(
        tuple(map(np.asarray, piece.features)),  # On a cluster, this fetches them.
        digests=[face.digest for face in piece.faces],
        boxes=[face.box for face in piece.faces],
        identities=[str(sample.identity) for sample in samples],
        paths=[stored_path(sample) for sample in samples],
    )
    return Batch(images, samples, [face.faces_in_image for face in piece.faces])


def _stills(engine: Engine, source: Source, face: Any, detector: Any, report: Enrollment) -> Source:
    """A video's chosen frames, or any other source as it is."""
    if not source.is_video:
        return source
    frames, rivals = frames_to_enroll(engine.composed, source, engine.progress, face, detector)
    if rivals > 1:
        report.several_faces.append((source.name, rivals))
    return frames


def _founder(engine: Engine, sources: Sequence[Source]) -> tuple[Source, Reader]:
    """The largest usable source, and its reader."""
    *larger, smallest = largest_first(sources)
    for source in larger:
        try:
            return source, Reader.for_new_gallery(engine.composed, source)
        except InputError:
            continue  # Reading the source names what is wrong with it.
    return smallest, Reader.for_new_gallery(engine.composed, smallest)


def _vector_batches(engine: Engine, pipeline: Pipeline, samples: ArraySamples) -> Iterator[Batch]:
    """An array of vectors needs no reading, and so no `Sample` for each row."""
    step = max(1, _VECTOR_BYTES_AT_ONCE // samples.batch[0].nbytes)
    for start in range(0, len(samples), step):
        some = samples[start : start + step]
        vectors = np.asarray(some.batch)
        if some.paths is None:
            array_name = stored_path(some[0]).rpartition("#")[0]
            paths = [f"{array_name}#{row}" for row in some.rows]
        else:
            paths = [stored_path(sample) for sample in some]
        features, identities = pipeline.extract_all(vectors), list(map(str, some.identities))
        images = NewImages(features, vector_digests(vectors), [None] * len(some), identities, paths)
        engine.progress("Reading images", start + len(some), len(samples))
        yield Batch(images, some, [1] * len(some))
