"""Refitting, and moving a gallery to another recipe."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hsgcore.engine import Engine
from hsgcore.features.choice import choose_recipe
from hsgcore.features.faces import is_same_face
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.reading import Extracted, Reader
from hsgcore.gallery import agreement, intake, recipes, upkeep
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.editor import NewImages
from hsgcore.gallery.errors import Superseded
from hsgcore.gallery.header import Header, StoredLayout
from hsgcore.gallery.originals import originals_of, refusal
from hsgcore.gallery.session import Session
from hsgcore.sources import Source

_IMAGES_AT_ONCE = 256


def refit(session: Session) -> None:
    with session.editing() as editor:
        if editor.header.images:
            upkeep.refit(editor, session.engine(editor.header))


def move(session: Session, given: Mapping[str, Any]) -> int:
    """Refit under the recipe that is `given`, and return how many images were read again."""
    while True:
        contents = session.file.read(lambda current: current)
        try:
            return _move(session, contents, given)
        except Superseded:
            continue


def _move(session: Session, contents: Contents, given: Mapping[str, Any]) -> int:
    stored, registry = contents.header, session.registry
    arguments = agreement.on_top_of(recipes.upgraded(stored, registry), given)
    wanted = recipes.with_recipe(stored, arguments, registry)
    batches: list[NewImages] = []
    layout = None
    if _features_serve(contents, wanted, session):
        if stored.images:  # It keeps any detector that was added for whole photos.
            table = {"detector": stored.recipe.get("detector"), **wanted.recipe}
            wanted = recipes.with_recipe(stored, {"recipe": table}, registry)
    else:
        source = originals_of(contents, session.progress)
        arguments = choose_recipe(arguments, source, registry).arguments
        wanted = recipes.with_recipe(stored, arguments, registry)
        batches, layout = _read_again(session.engine(wanted), source, contents)
    wanted = wanted.changed(
        preset=None if "recipe" in given else given.get("preset", stored.preset)
    )
    with session.file.editing() as editor:
        if editor.header.revision != stored.revision:
            raise Superseded(f"{session.file.path} changed while its images were read")
        editor.set_header(session.with_rate(editor.header).changed(**wanted.recipe_fields()))
        if layout:
            editor.clear()
            editor.set_header(editor.header.changed(first_format=2))
            editor.add(batches, layout)
        if editor.header.images:
            upkeep.refit(editor, session.engine(editor.header))
    session.forget_choices()
    return stored.images if layout else 0


def _features_serve(contents: Contents, wanted: Header, session: Session) -> bool:
    stored = contents.header
    if stored.layout is None:
        return True
    if not agreement.extracts_alike(stored, wanted, session.registry):
        return False
    # On vectors, branches that have become alike are stored once.
    pipeline = Pipeline(session.engine(wanted).composed, stored.layout.to_layout())
    return len(pipeline.chains) == len(stored.shapes)


def _read_again(
    engine: Engine, source: Source, contents: Contents
) -> tuple[list[NewImages], StoredLayout]:
    """The same face of each original, in the same order."""
    paths = list(contents.paths)
    if source.holds_vectors:
        taken = intake.read(engine, [source], None)
        batches, layout = [batch.images for batch in taken.batches], taken.layout
    else:
        reader = Reader.for_new_gallery(engine.composed, source)
        batches = _same_faces(engine, reader, source, contents)
        layout = StoredLayout.of(reader.pipeline.layout)
    ends = np.cumsum([len(batch.digests) for batch in batches]).tolist()
    return [
        replace(batch, paths=paths[end - len(batch.digests) : end])
        for batch, end in zip(batches, ends, strict=True)
    ], layout


def _same_faces(
    engine: Engine, reader: Reader, source: Source, contents: Contents
) -> list[NewImages]:
    """Where the new detector's main face is not the enrolled one, that is sought by its box."""
    batches, failures = [], []
    for start in range(0, len(source.samples), _IMAGES_AT_ONCE):
        samples = source.samples[start : start + _IMAGES_AT_ONCE]
        read = reader.read(samples)
        positions = {id(face.sample): position for position, face in enumerate(read.faces)}
        reasons = {id(failure.sample): failure for failure in read.failures}
        pieces = []
        for row, sample in enumerate(samples, start):
            box, position = contents.box_of(row), positions.get(id(sample))
            if position is not None and is_same_face(box, read.faces[position].box):
                features = tuple(array[position : position + 1] for array in read.features)
                pieces.append(Extracted(features, [read.faces[position]]))
            elif box and reader.finder.framing:
                pieces.append(reader.choosing(box).read([sample]))
            else:
                pieces.append(Extracted(failures=[reasons[id(sample)]]))
        joined = Extracted.joined(pieces)
        failures += joined.failures
        if not failures:
            batches.append(intake.batch_of(joined).images)
        engine.progress("Reading images", start + len(samples), len(source.samples))
    if failures:
        raise refusal(contents, failures, "the new recipe cannot use")
    return batches
