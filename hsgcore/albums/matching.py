"""Whether two photos show one person."""

from dataclasses import dataclass, field
from typing import Any

from hsgcore.albums.reading import Workspace
from hsgcore.contracts import Box, Features
from hsgcore.errors import InputError
from hsgcore.search.acceptance import (
    DEFAULT_FALSE_ACCEPT_RATE,
    EnrolledImages,
    Recognizer,
    checked_rate,
    is_accepted,
)
from hsgcore.sources import Source, sources_of


@dataclass(frozen=True)
class PairMatch:
    """The answer for two photos. It is true if they show one person."""

    match: bool
    score: float
    """From 0 to 1: the share of strangers who are estimated to be less like the first photo."""
    threshold: float
    """The least score that is a match."""
    paths: tuple[str, str]
    boxes: tuple[Box | None, Box | None]
    """The faces that were compared; None where the whole image is the face."""
    face_counts: tuple[int, int]
    """How many faces each photo has."""
    notice: str | None = field(default=None, compare=False)
    """Which recipe was chosen, if the caller left that open."""

    def __bool__(self) -> bool:
        return self.match

    def to_dict(self) -> dict[str, Any]:
        return {
            "match": self.match,
            "score": self.score,
            "threshold": self.threshold,
            "paths": list(self.paths),
            "boxes": [box and box._asdict() for box in self.boxes],
        }


def match_faces(
    first: Any, second: Any, *, false_accept_rate: float | None = None, **options: Any
) -> PairMatch:
    """Compare two images' main faces, as a gallery of the first alone would verify the second.

    `options` are `registry`, `progress`, and a recipe as `Engine` takes it.
    """
    rate = DEFAULT_FALSE_ACCEPT_RATE if false_accept_rate is None else false_accept_rate
    rate = checked_rate(rate)
    enrolled_source = one_image(first)
    probe_source = one_image(second, enrolled_source.holds_vectors)
    workspace = Workspace.starting_from(enrolled_source, **options)
    enrolled, probe = workspace.read([enrolled_source]), workspace.read([probe_source])
    _, scores = _recognizer(workspace, enrolled.features).identify(probe.features, top=1)
    score, left, right = float(scores[0, 0]), enrolled.faces[0], probe.faces[0]
    return PairMatch(
        match=bool(is_accepted(score, rate)),
        score=score,
        threshold=1 - rate,
        paths=(left.sample.path, right.sample.path),
        boxes=(left.box, right.box),
        face_counts=(left.faces_in_image, right.faces_in_image),
        notice=workspace.notice,
    )


def _recognizer(workspace: Workspace, face: Features) -> Recognizer:
    """That of a gallery which holds this one face."""
    build_index = workspace.engine.build_index
    index = build_index(workspace.pipeline, face, ["enrolled"])
    return Recognizer.calibrated(
        EnrolledImages(index, lambda rows: tuple(array[rows] for array in face), build_index)
    )


def one_image(given: Any, vectors: bool | None = None) -> Source:
    # With a single name, a lone grey array is read as one image and not as rows of vectors.
    sources = sources_of(given, "face", labelled=False, vectors=vectors)
    if (count := sum(len(source.samples) for source in sources)) != 1:
        raise InputError(
            f"a match compares one image with one, but {sources[0].name} has {count:,}"
        )
    return sources[0]
