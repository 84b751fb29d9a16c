"""Adding images: choosing a new gallery's recipe, leaving out repeats, and checking the rest."""

import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from hsgcore.contracts import Box
from hsgcore.errors import argument
from hsgcore.features.faces import is_same_face
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.reading import Failure
from hsgcore.gallery import auditing, intake, upkeep
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.editor import Editor, NewImages
from hsgcore.gallery.errors import MissingModelsWarning
from hsgcore.gallery.header import Header
from hsgcore.gallery.intake import Batch, Intake
from hsgcore.gallery.names import quoted, refuse_lookalikes
from hsgcore.gallery.reports import Enrollment
from hsgcore.gallery.session import Session
from hsgcore.sources import Source

MAX_IMAGES_CHECKED = 5_000
"""Past this size, enrolling does not audit the new images, since that loads the whole gallery."""


class _EnrolledFace(NamedTuple):
    box: Box | None
    identity: str
    path: str


def enroll(session: Session, sources: Sequence[Source], face: Any, detector: Any) -> Enrollment:
    def current(contents: Contents) -> tuple[Header, Pipeline | None]:
        _refuse_lookalikes(sources, contents)
        if not contents.header.images:
            return contents.header, None
        header = session.header(contents.header)
        return header, upkeep.pipeline_of(contents, session.engine(header))

    while True:
        stored, pipeline = session.file.read(current)
        choice = None if pipeline else session.choose_recipe(stored, sources)
        header = session.with_choice(stored, choice.arguments) if choice else stored
        engine = session.engine(header)
        taken = intake.read(engine, sources, pipeline, face, detector)
        with session.editing(may_spill=pipeline is None) as editor:
            if not editor.header.images:
                editor.set_header(editor.header.changed(**header.recipe_fields()))
            elif not editor.header.extracts_like(header.changed(layout=taken.layout)):
                continue  # Another writer has founded or moved the gallery meanwhile.
            if editor.header.revision != stored.revision:
                _refuse_lookalikes(sources, editor.contents)
            digests = _add(editor, taken)
            if upkeep.is_due(editor.header):
                upkeep.refit(editor, engine)
            else:
                upkeep.index_newcomers(editor, engine, len(digests))
        break
    report = taken.report
    if digests:
        report.findings = session.file.read(lambda now: _findings(session, now, digests))
    if choice:
        report.notice, report.lacks_models = choice.notice, choice.lacks_models
        if choice.lacks_models and choice.notice:
            warnings.warn(choice.notice, MissingModelsWarning, stacklevel=3)
    return report


def _refuse_lookalikes(sources: Sequence[Source], contents: Contents) -> None:
    given = dict.fromkeys(chain.from_iterable(source.identities for source in sources))
    refuse_lookalikes(map(str, given), list(contents.names))


def _add(editor: Editor, taken: Intake) -> list[bytes]:
    """Store the faces that are new, and return their digests."""
    enrolled, report = _enrolled_faces(editor.contents, taken.batches), taken.report
    given = Counter(chain.from_iterable(batch.images.digests for batch in taken.batches))
    recurring = set(enrolled) | {digest for digest, count in given.items() if count > 1}
    new: list[NewImages] = []
    while taken.batches:
        batch = taken.batches.pop(0)
        rows = [
            row
            for row, digest in enumerate(batch.images.digests)
            if digest not in recurring
            or _admit(batch, row, enrolled.setdefault(digest, []), report)
        ]
        report.several_faces += [
            (batch.samples[row].path, batch.faces_in_image[row])
            for row in rows
            if batch.faces_in_image[row] > 1
        ]
        if rows:
            new.append(batch.images.only(rows))
    digests = [digest for images in new for digest in images.digests]
    report.added = len(digests)
    editor.add(new, taken.layout)
    return digests


def _admit(batch: Batch, row: int, enrolled: list[_EnrolledFace], report: Enrollment) -> bool:
    """Add a face to those `enrolled` from its picture, or else report it as a repeat."""
    images = batch.images
    face = _EnrolledFace(images.boxes[row], images.identities[row], images.paths[row])
    same = next((other for other in enrolled if is_same_face(other.box, face.box)), None)
    if same is None:
        enrolled.append(face)
    elif same.identity == face.identity:
        report.already_enrolled += 1
    else:
        report.failures.append(Failure(batch.samples[row], _how_to_move(same)))
    return same is None


def _enrolled_faces(
    contents: Contents, batches: Sequence[Batch]
) -> dict[bytes, list[_EnrolledFace]]:
    """The faces that the gallery already has of these pictures, by digest."""
    if not contents.header.images:
        return {}
    todays_digests = {digest: digest for batch in batches for digest in batch.images.digests}
    if contents.header.first_format == 1:  # Its release misread some files.
        for images, samples, _ in batches:
            for sample, digest in zip(samples, images.digests, strict=True):
                todays_digests.setdefault(sample.former_digest() or digest, digest)
    enrolled: dict[bytes, list[_EnrolledFace]] = {}
    for row in contents.rows_with(todays_digests):
        digest = todays_digests[contents.digest_of(row)]
        face = _EnrolledFace(contents.box_of(row), contents.identity_of(row), contents.paths[row])
        enrolled.setdefault(digest, []).append(face)
    return enrolled


def _how_to_move(face: _EnrolledFace) -> str:
    return (
        f"the same image is already enrolled as {quoted(face.identity)}, from {face.path}. "
        f"To move it, use rename with {argument('images', face.path)}, or remove it first"
    )


def _findings(
    session: Session, contents: Contents, digests: list[bytes]
) -> list[auditing.Finding] | None:
    if contents.header.images > MAX_IMAGES_CHECKED:
        return None
    rows = np.array(contents.rows_with(digests), np.int64)
    return auditing.findings(session.searcher(contents), rows) if len(rows) else []
