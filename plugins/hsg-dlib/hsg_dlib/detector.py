"""Finding faces by HOG, and aligning them by five landmarks."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from hsg_dlib.models import LANDMARKS, Folder, ModelFile
from hsgcore import Plugin, hookimpl
from hsgcore.arrays import resized
from hsgcore.contracts import Box, Pixels
from hsgcore.features.alignment import Region
from hsgplugins.extractors._resnet import CHIP_SIDE

# The detector sees faces from about this many pixels wide.
_WINDOW = 72
_MOST_ENLARGEMENT = 2
# An image with no longer side is enlarged only if it shows no face as it is: it holds no crowd.
_PORTRAIT_SIDE = 4 * _WINDOW
# A crop is known to hold a face, so faint evidence will do. It is searched at this width.
_CROP_THRESHOLD = -0.5
_CROP_WIDTH = 88
# Where to look for landmarks in a crop from brow to chin, as shares of the frame.
_LANDMARK_BOX = (-0.07, 0.05, 1.14, 0.95)
# The detector keeps the image that it is scanning in itself.
_SCANNING = threading.Lock()


@dataclass
class Detector:
    """dlib's HOG face detector, with five-point alignment to the 150x150 chips of its ResNet."""

    models: Folder = None
    smallest: Annotated[
        float, Field(ge=0.01, le=1, description="least face width, as a share of the longer side")
    ] = 0.05
    threshold: Annotated[
        float, Field(ge=-1, description="evidence needed; lower finds more, false faces included")
    ] = -0.2

    box_in_tight_crop: ClassVar[Region] = Region(-0.18, -0.26, 1.36, 1.3)

    def __post_init__(self) -> None:
        self._landmarks = ModelFile(self.models, LANDMARKS, _shape_predictor)
        self.fingerprint = self._landmarks.fingerprint

    def detect(self, images: Sequence[Pixels]) -> list[list[Box]]:
        return [self._faces(image) for image in images]

    def _faces(self, image: Pixels) -> list[Box]:
        side = max(image.shape[:2])
        scale = min(_WINDOW / (self.smallest * side), _MOST_ENLARGEMENT)
        if side <= _PORTRAIT_SIDE and scale > 1 and (faces := _scan(image, 1, self.threshold)):
            return faces
        return _scan(image, scale, self.threshold)

    def crop(self, image: Pixels, box: Box | None) -> Pixels:
        import dlib

        guide = image
        if box is None:
            image, guide, box = _framed(image)
        corners = box.left, box.top, box.left + box.width - 1, box.top + box.height - 1
        shape = self._landmarks.model(np.ascontiguousarray(guide), dlib.rectangle(*corners))
        colour = np.dstack([image] * 3) if image.ndim == 2 else np.ascontiguousarray(image)
        return dlib.get_face_chip(colour, shape, CHIP_SIDE)


def _framed(crop: Pixels) -> tuple[Pixels, Pixels, Box]:
    """A ready-cut face with a margin: the image to cut, the one to find landmarks in, its box.

    Equalising brings out a face in deep shadow, for the landmarks and the network alike.
    """
    import cv2

    shrink = min(1, 2 * CHIP_SIDE / max(crop.shape[:2]))
    crop = _scaled(crop, shrink)
    height, width = crop.shape[:2]
    equalized = np.asarray(cv2.equalizeHist(crop.reshape(height, -1)), np.uint8).reshape(crop.shape)
    margin = width // 3
    padding = [(margin, margin)] * 2 + [(0, 0)] * (crop.ndim - 2)
    guide = np.pad(equalized, padding, mode="edge")
    found = _scan(guide, _CROP_WIDTH / max(width, height / 2), _CROP_THRESHOLD)
    tight = np.multiply(_LANDMARK_BOX, (width, height) * 2) + np.array([margin, margin, 0, 0])
    box = next((box for box in found if box.width > width / 2), Box(*map(round, tight)))
    return np.pad(equalized, padding), guide, box


def _scaled(image: Pixels, scale: float) -> Pixels:
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    return np.ascontiguousarray(resized([image], (height, width))[0])


def _scan(image: Pixels, scale: float, threshold: float) -> list[Box]:
    """The faces in the image at that scale, the surest first."""
    scaled = _scaled(image, scale)
    with _SCANNING:
        found = _hog().run(scaled, 0, threshold)[0]
    sides = ((face.left(), face.top(), face.width(), face.height()) for face in found)
    return [Box(*(round(side / scale) for side in face)) for face in sides]


@cache
def _hog() -> Any:
    import dlib

    return dlib.get_frontal_face_detector()


def _shape_predictor(path: Path) -> Any:
    import dlib

    return dlib.shape_predictor(str(path))


@hookimpl
def hsg_detectors() -> Iterator[Plugin]:
    yield Plugin("dlib", Detector, api=1)
