"""Finding the faces of one source's images, and cutting them out for each branch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, TypeGuard

import numpy as np

from hsgcore._util.text import counted
from hsgcore.contracts import Box, Pixels
from hsgcore.errors import InputError, RecipeError, UnusableImage, argument
from hsgcore.features.cropping import aligned_face, cut_face
from hsgcore.features.detection import FoundFace, faces_in
from hsgcore.features.framing import SAMPLE_SIZE, Framing, SeenFaces, decide_framing, find_faces
from hsgcore.features.pipeline import detector_of
from hsgcore.recipe import Branch, Recipe
from hsgcore.sources import Source

FaceChoice = int | Sequence[int]
"""One face of a photo: its number from 1, or a box of left, top, width and height around it."""


@dataclass(frozen=True)
class FaceFinder:
    """`framing` is the source's and `gallery` the gallery's. Both are None with no detector."""

    recipe: Recipe
    framing: Framing | None = None
    gallery: Framing | None = None
    searcher: Any = None
    """Finds the faces in place of the recipe's detector, which still cuts them out."""
    chosen: int | Box | None = None
    seen: SeenFaces | None = field(default=None, compare=False, repr=False)

    @classmethod
    def for_source(cls, recipe: Recipe, source: Source, gallery: Framing | None) -> "FaceFinder":
        """Decide whether the source holds crops or photos. With no `gallery`, it founds one."""
        detector = detector_of(recipe)
        if detector is None or source.holds_vectors:
            return cls(recipe)
        # In a large source the sample is too small a part to be worth remembering.
        seen: SeenFaces | None = {} if len(source.samples) <= SAMPLE_SIZE else None
        framing = decide_framing(detector, sampled_images(source), gallery, seen)
        return cls(recipe, framing, gallery or framing, seen=seen)

    def searching_with(self, detector: Any) -> "FaceFinder":
        """A finder that looks for faces with other options of the recipe's detector."""
        if self.framing is None:
            raise RecipeError(
                f"{argument('detector')} cannot apply: this gallery takes each image as one face"
            )
        # Another detector's boxes would frame faces otherwise than the enrolled ones.
        if type(detector) is not type(detector_of(self.recipe)):
            raise RecipeError(
                f"{argument('detector')} must name the gallery's own detector, "
                f"{type(detector_of(self.recipe)).__name__.lower()}, with other options"
            )
        return replace(self, searcher=detector, seen=None)

    def choosing(self, face: FaceChoice) -> "FaceFinder":
        """A finder whose `find` gives only this face of each image."""
        if _is_whole(face) and face >= 1:
            return replace(self, chosen=int(face))
        sides = list(face) if isinstance(face, Iterable) else []
        if len(sides) == 4 and all(map(_is_whole, sides)) and min(sides[2:]) >= 1:
            if self.framing is None:
                raise RecipeError("choosing a face by its box needs a recipe with a detector")
            return replace(self, chosen=Box(*map(int, sides)))
        raise InputError(
            f"{argument('face')} takes a face's number, from 1, or its box in whole pixels"
        )

    def find(self, image: Pixels) -> list[Box | None]:
        """The faces, the main one first; [None] if the image is the face."""
        if isinstance(self.chosen, Box):
            return [self._face_at(image, self.chosen)]
        faces = self._all_faces(image)
        if self.chosen is None:
            return faces
        if self.chosen > len(faces):
            raise UnusableImage(
                f"there is no face {self.chosen}: it has {counted(len(faces), 'face')}"
            )
        return [faces[self.chosen - 1]]

    def detect(self, photo: Pixels) -> list[Box]:
        """The faces of an image that is known to be an upright photo, such as a video's frame."""
        return [FoundFace.of(box, photo.shape) for box in faces_in(self._detector, photo)]

    def crop_key(self, branch: Branch) -> object:
        """Equal for branches that get the same crops."""
        return id(detector_of(self.recipe, branch)), id(template_stage(branch))

    def crop(self, image: Pixels, box: Box | None, branch: Branch) -> Pixels:
        """A face from `find` or `detect`, as this branch wants it."""
        if self.framing is None:
            return image
        detector, stage = detector_of(self.recipe, branch), template_stage(branch)
        if stage is not None and (face := aligned_face(detector, image, box, stage)) is not None:
            return face
        return cut_face(detector, image, box, self.gallery)

    @property
    def _detector(self) -> Any:
        return detector_of(self.recipe) if self.searcher is None else self.searcher

    def _all_faces(self, image: Pixels) -> list[Box | None]:
        if self.framing is None:
            return [None]
        return find_faces(self._detector, image, self.framing, self.gallery, self.seen)

    def _face_at(self, image: Pixels, wanted: Box) -> Box:
        """The found face that best matches a box, or the box itself if none is centred in it."""
        if not _shared_area(wanted, Box(0, 0, image.shape[1], image.shape[0])):
            raise UnusableImage(f"the box {tuple(wanted)} lies outside the image")
        try:
            faces = [face for face in self._all_faces(image) if face and _is_centred(face, wanted)]
        except UnusableImage:
            faces = []
        given = FoundFace.of(wanted, image.shape)
        return max(faces, key=lambda face: _overlap(face, wanted), default=given)


def template_stage(branch: Branch) -> Any:
    """The branch's first extractor that asks for faces aligned to a template, or None."""
    stages = (stage for stage in branch.extractors if getattr(stage, "template", None) is not None)
    return next(stages, None)


def sampled_images(source: Source) -> Iterator[Pixels]:
    """The first readable image of each of a few even stretches, one at a time: they may be huge."""
    ends = np.linspace(0, len(source.samples), SAMPLE_SIZE + 1).astype(int)
    for start, end in pairwise(ends):
        for index in range(start, end):
            try:
                image = source.samples[index].load()
            except UnusableImage:
                continue
            yield image
            break


def is_same_face(first: Box | None, second: Box | None) -> bool:
    """Of one picture. A face with no box may be any."""
    return not (first and second) or _is_centred(first, second) or _is_centred(second, first)


def _is_whole(number: object) -> TypeGuard[int]:
    return isinstance(number, int | np.integer) and not isinstance(number, bool)


def _is_centred(face: Box, within: Box) -> bool:
    x, y = face.left + face.width / 2, face.top + face.height / 2
    return 0 <= x - within.left <= within.width and 0 <= y - within.top <= within.height


def _overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = _shared_area(first, second)
    return shared / (first.width * first.height + second.width * second.height - shared)


def _shared_area(first: Box, second: Box) -> int:
    right = min(first.left + first.width, second.left + second.width)
    bottom = min(first.top + first.height, second.top + second.height)
    return max(right - max(first.left, second.left), 0) * max(
        bottom - max(first.top, second.top), 0
    )
