"""Finding the faces of one source's images, and cutting them out for each branch."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hsgcore.contracts import Box, Pixels
from hsgcore.errors import UnusableImage
from hsgcore.features.framing import SAMPLE_SIZE, Framing, cut_face, decide_framing, find_faces
from hsgcore.features.pipeline import detector_of
from hsgcore.recipe import Branch, Recipe
from hsgcore.sources import Source


@dataclass(frozen=True)
class FaceFinder:
    """`framing` is the source's and `gallery` the gallery's. Both are None with no detector."""

    recipe: Recipe
    framing: Framing | None = None
    gallery: Framing | None = None

    @classmethod
    def for_source(cls, recipe: Recipe, source: Source, gallery: Framing | None) -> "FaceFinder":
        """Decide whether the source holds crops or photos. With no `gallery`, it founds one."""
        detector = detector_of(recipe)
        if detector is None or source.holds_vectors:
            return cls(recipe)
        framing = decide_framing(detector, sampled_images(source), gallery)
        return cls(recipe, framing, gallery or framing)

    def find(self, image: Pixels) -> list[Box | None]:
        """The faces, the main one first; [None] if the image is the face."""
        if self.framing is None:
            return [None]
        return find_faces(detector_of(self.recipe), image, self.framing, self.gallery)

    def crop_key(self, branch: Branch) -> object:
        """Equal for branches that get the same crops."""
        return id(detector_of(self.recipe, branch))

    def crop(self, image: Pixels, box: Box | None, branch: Branch) -> Pixels:
        if self.framing is None:
            return image
        return cut_face(detector_of(self.recipe, branch), image, box, self.gallery)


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
