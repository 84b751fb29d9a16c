"""Enrollment's two halves: reading images, which needs no lock, and storing them, which does."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from hsgcore.engine import Engine
from hsgcore.errors import InputError
from hsgcore.features.pipeline import Layout, Pipeline
from hsgcore.features.reading import Extracted, Failure, Reader, nothing_usable
from hsgcore.gallery.reports import Enrollment
from hsgcore.gallery.store import Store
from hsgcore.sources import Source, stored_path


@dataclass
class Intake:
    layout: dict[str, Any]
    """As it reads back from the file."""
    pieces: list[Extracted] = field(default_factory=list)
    report: Enrollment = field(default_factory=Enrollment)


def read(engine: Engine, sources: Sequence[Source], layout: dict[str, Any] | None) -> Intake:
    """Extract every source's features. With no `layout` yet, the first usable source sets it."""
    if layout is None:
        founder, first_reader = _founder(engine, sources)
        pipeline = first_reader.pipeline
    else:
        founder, pipeline = None, Pipeline(engine.composed, Layout(**layout))
    intake = Intake(json.loads(json.dumps(asdict(pipeline.layout))))
    report = intake.report
    for source in sources:
        reader = first_reader if source is founder else Reader.for_source(pipeline, source)
        report.skipped += source.skipped
        if reader.finder.framing:
            report.framings.append((source.name, reader.finder.framing))
        for piece in engine.backend.pieces(reader, source, engine.progress):
            report.failures += piece.failures
            intake.pieces += [piece] if piece.faces else []
    if not intake.pieces:
        raise nothing_usable(report.failures)
    return intake


def _founder(engine: Engine, sources: Sequence[Source]) -> tuple[Source, Reader]:
    for source in sources[:-1]:
        try:
            return source, Reader.for_new_gallery(engine.composed, source)
        except InputError:
            continue  # Reading the source names what is wrong with it.
    return sources[-1], Reader.for_new_gallery(engine.composed, sources[-1])


def write(store: Store, intake: Intake) -> Enrollment:
    """Store the images that are new, and let go of each piece once it is written."""
    assert store.header is not None
    report = intake.report
    owners = {image.digest: (image.identity, image.path) for image in store.images}
    while intake.pieces:
        piece, rows, labels = intake.pieces.pop(0), [], []
        for row, (sample, digest, _, faces_in_image) in enumerate(piece.faces):
            assert sample.identity is not None
            if digest not in owners:
                owners[digest] = sample.identity, stored_path(sample)
                rows.append(row)
                labels.append((digest, *owners[digest]))
                report.several_faces += [(sample.path, faces_in_image)] * (faces_in_image > 1)
            elif owners[digest][0] == sample.identity:
                report.already_enrolled += 1
            else:
                reason = "the same image is already enrolled as {!r}, from {}"
                report.failures.append(Failure(sample, reason.format(*owners[digest])))
        if rows:
            store.add([np.asarray(array[rows]) for array in piece.features], labels)
            report.added += len(rows)
    store.header.layout = intake.layout
    store.header.changes += report.added
    return report
