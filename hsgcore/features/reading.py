"""From a source's samples to features: decode, find and cut the faces, extract."""

import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hsgcore._util.threads import Progress, batches, no_progress, parallel_map
from hsgcore.contracts import Box, Features, Pixels
from hsgcore.errors import InputError, UnusableImage
from hsgcore.features.faces import FaceChoice, FaceFinder, sampled_images
from hsgcore.features.framing import Framing
from hsgcore.features.pipeline import (
    Layout,
    Pipeline,
    chains_of,
    frame_for,
    refuse_to_skip_stages,
)
from hsgcore.recipe import Branch, Recipe
from hsgcore.sources import Sample, Source, content_digest, refuse_blank

# Samples between two reports of progress and two chances to stop, and in one piece of a stream.
_SAMPLES_AT_ONCE = 64
_SAMPLES_IN_A_PIECE = 4096
_BYTES_AT_ONCE = 2**26
_FAILURES_NAMED = 10
# Reading a small crop is mostly Python, and two threads at it are slower than one. So they take
# turns: one reads while the others extract.
_SMALL_IMAGE = 128 * 128
_reading_small_images = threading.Lock()


class Face(NamedTuple):
    """One row of the features."""

    sample: Sample
    digest: bytes
    """Of the whole image's content."""
    box: Box | None
    """None where the image is the crop."""
    faces_in_image: int


class Failure(NamedTuple):
    sample: Sample
    reason: str

    def __str__(self) -> str:
        return f"{self.sample.path}: {self.reason}"


@dataclass
class Extracted:
    """`features` has a row for each of `faces`, and is empty if there are none."""

    features: Features = ()
    faces: list[Face] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    @classmethod
    def joined(cls, pieces: Sequence["Extracted"]) -> "Extracted":
        if len(pieces) == 1:
            return pieces[0]
        branches = zip(*(piece.features for piece in pieces if piece.faces), strict=True)
        return cls(
            tuple(np.concatenate(arrays) for arrays in branches),
            [face for piece in pieces for face in piece.faces],
            [failure for piece in pieces for failure in piece.failures],
        )

    def all_or_nothing(self) -> Features:
        if self.failures:
            raise UnusableImage(str(self.failures[0]))
        return self.features


@dataclass(frozen=True)
class Reader:
    """Reads one source's samples for a pipeline. It pickles, so a worker can do the reading."""

    pipeline: Pipeline
    finder: FaceFinder
    every_face: bool = False
    """Otherwise only each image's main face is read."""
    refuses_blank: bool = True
    """A closed-set `Engine` answers for every array that it is given, and so turns this off."""

    @classmethod
    def for_new_gallery(cls, recipe: Recipe, source: Source) -> "Reader":
        """With the pipeline that this source calls for. `recipe` is a composed one."""
        if source.holds_vectors:
            return cls.for_vectors(recipe, len(source.samples[0].load()))
        finder = FaceFinder.for_source(recipe, source, None)
        frames = [
            frame_for(chain, partial(_sampled_crops, finder, source, chain.branch))
            for chain in chains_of(recipe, vectors=False)
        ]
        framing = finder.framing.to_dict() if finder.framing else None
        return cls(Pipeline(recipe, Layout(None, frames, framing)), finder)

    @classmethod
    def for_vectors(cls, recipe: Recipe, dimensions: int) -> "Reader":
        """For a new gallery of ready-made vectors."""
        refuse_to_skip_stages(recipe)
        return cls(Pipeline(recipe, Layout(dimensions)), FaceFinder(recipe))

    @classmethod
    def for_source(cls, pipeline: Pipeline, source: Source, every_face: bool = False) -> "Reader":
        """For probes, or for images that join a gallery."""
        pipeline.expect(source.holds_vectors, in_memory=not os.path.exists(source.name))
        gallery = Framing.from_dict(pipeline.layout.framing) if pipeline.layout.framing else None
        return cls(pipeline, FaceFinder.for_source(pipeline.recipe, source, gallery), every_face)

    def searching_with(self, detector: Any) -> "Reader":
        """This reader, looking for faces with other options of the recipe's detector."""
        return replace(self, finder=self.finder.searching_with(detector))

    def choosing(self, face: FaceChoice) -> "Reader":
        """This reader, taking only that face of each photo."""
        return replace(self, finder=self.finder.choosing(face))

    def pieces(
        self, samples: Sequence[Sample], progress: Progress = no_progress
    ) -> Iterator[Extracted]:
        """A few thousand samples at a time, on all cores, so that any number fit in memory."""
        most = _SAMPLES_IN_A_PIECE if self.pipeline.layout.dimensions else _SAMPLES_AT_ONCE
        most, done = min(most, self.pipeline.batch_size), 0
        for start in range(0, len(samples), _SAMPLES_IN_A_PIECE):
            piece = samples[start : start + _SAMPLES_IN_A_PIECE]
            lots, results = [piece[some] for some in batches(len(piece), most)], []
            for lot, result in zip(lots, parallel_map(self._read_lot, lots), strict=True):
                results.append(result)
                done += len(lot)
                progress("Reading images", done, len(samples))
            yield Extracted.joined(results)

    def read(self, samples: Sequence[Sample], progress: Progress = no_progress) -> Extracted:
        """All the `pieces` at once."""
        return Extracted.joined(list(self.pieces(samples, progress)))

    def _faces_of(self, sample: Sample, image: Pixels) -> list[Box | None]:
        return [sample.box] if sample.box else self.finder.find(image)

    def _read_lot(self, samples: Sequence[Sample]) -> Extracted:
        waiting, results = deque(samples), []
        while waiting:
            results.append(self._read_some(waiting))
        return Extracted.joined(results)

    def _read_some(self, waiting: deque[Sample]) -> Extracted:
        """Take samples until their crops, which may be whole camera frames, fill enough memory."""
        keys = [self.finder.crop_key(chain.branch) for chain in self.pipeline.chains]
        branches = {
            key: chain.branch for key, chain in zip(keys, self.pipeline.chains, strict=True)
        }
        crops: dict[object, Any] = {key: [] for key in branches}
        result, held, has_turn = Extracted(), 0, False
        with ExitStack() as turn:
            while waiting and held < _BYTES_AT_ONCE:
                sample = waiting.popleft()
                try:
                    image = sample.load()
                    if self.refuses_blank:
                        refuse_blank(image)
                    boxes = self._faces_of(sample, image)
                    used = boxes if self.every_face else boxes[:1]
                    cut = {
                        key: [self.finder.crop(image, box, branch) for box in used]
                        for key, branch in branches.items()
                    }
                except UnusableImage as error:
                    result.failures.append(Failure(sample, str(error)))
                    continue
                digest = content_digest(image)
                result.faces += [Face(sample, digest, box, len(boxes)) for box in used]
                for key, faces in cut.items():
                    crops[key] += faces
                    held += sum(face.nbytes for face in faces)
                is_uncut = all(faces[0] is image for faces in cut.values())
                if is_uncut and image.size <= _SMALL_IMAGE and not has_turn:
                    has_turn = turn.enter_context(_reading_small_images)
        if result.faces:
            if self.pipeline.layout.dimensions:
                crops = {key: np.stack(vectors) for key, vectors in crops.items()}
            result.features = self.pipeline.extract([crops[key] for key in keys])
        return result


def nothing_usable(failures: Sequence[Failure]) -> UnusableImage:
    lines = [*map(str, failures[:_FAILURES_NAMED])]
    if len(failures) > len(lines):
        lines.append(f"and {len(failures) - len(lines):,} more")
    return UnusableImage("\n  ".join(["no image could be used:", *lines]))


def _sampled_crops(finder: FaceFinder, source: Source, branch: Branch) -> list[Pixels]:
    crops = []
    for image in sampled_images(source):
        try:
            crops.append(finder.crop(image, finder.find(image)[0], branch))
        except UnusableImage:
            continue  # Reading the source names it.
    if crops:
        return crops
    reason = "no face was found"
    try:
        source.samples[0].load()
    except UnusableImage as error:
        reason = str(error)
    raise InputError(f"{source.name} has no usable image. {source.samples[0].path}: {reason}")
