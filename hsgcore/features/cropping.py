"""Cutting out a face that has been found, as an extractor or the gallery's crops call for."""

import math
from typing import Any

from hsgcore.contracts import Box, Detector, Pixels
from hsgcore.features.alignment import Region, align, cut
from hsgcore.features.detection import aligns_any_face, close_up, turned
from hsgcore.features.framing import ALIKE_RATIO, LEAST_PHOTO_SIDE, Framing, box_in_tight_crop


def aligned_face(detector: Any, image: Pixels, box: Box | None, extractor: Any) -> Pixels | None:
    """The face aligned to the extractor's template; None if it has no landmarks."""
    landmarks = getattr(box, "landmarks", None)
    if landmarks is None and aligns_any_face(detector):
        image, box = _as_detected(image, box)
        landmarks = detector.locate_landmarks(image, box)
    if landmarks is None:
        return None
    return align(image, landmarks, extractor.template, tuple(extractor.input_size))


def cut_face(detector: Detector, image: Pixels, box: Box | None, gallery: Framing | None) -> Pixels:
    """A face from `find_faces`, framed as the gallery's are."""
    image, box = _as_detected(image, box)
    if gallery is None or aligns_any_face(detector):
        return detector.crop(image, box)
    if gallery.kind == "photos":
        if box is None:
            region = _in_pixels(close_up(detector, image) or box_in_tight_crop(detector), image)
            box = Box(*map(round, region))
        return detector.crop(image, box)
    if face := box or _framed_otherwise(detector, image, gallery):
        usual = gallery.face
        width, height = face.width / usual.width, face.height / usual.height
        frame = Region(face.left - usual.left * width, face.top - usual.top * height, width, height)
        image = cut(image, frame, gallery.size or (round(height), round(width)))
    return detector.crop(image, None)


def _as_detected(image: Pixels, box: Box | None) -> tuple[Pixels, Box | None]:
    """The image the right way up, and the face's box in it before clipping."""
    return turned(image, getattr(box, "turns", 0)), getattr(box, "detected", box)


def _framed_otherwise(detector: Detector, image: Pixels, gallery: Framing) -> Region | None:
    """The face of a crop that is much looser or tighter than the gallery's."""
    if image.shape[:2] == gallery.size or max(image.shape[:2]) < LEAST_PHOTO_SIDE:
        return None
    if (face := close_up(detector, image)) is None:
        return None
    ratio = math.sqrt(face.width * face.height / (gallery.face.width * gallery.face.height))
    return None if 1 / ALIKE_RATIO < ratio < ALIKE_RATIO else _in_pixels(face, image)


def _in_pixels(region: Region, image: Pixels) -> Region:
    height, width = image.shape[:2]
    return Region(
        region.left * width, region.top * height, region.width * width, region.height * height
    )
