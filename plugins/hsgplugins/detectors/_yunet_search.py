"""Searching a photo of any size with YuNet: scans of shrunken copies, then a close look at each."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from hsgcore.arrays import resized
from hsgcore.contracts import Box, Detection, Floats, Pixels
from hsgcore.features.alignment import Transform, inverse, transformed_points, warp
from hsgplugins.detectors._yunet import Candidate, YuNet, overlapping_groups

_LEAST_FACE = 25
"""The width, in the photo's pixels, under which a face is too small to recognize."""
_LEAST_SCANNED_FACE = 16
"""The width from which the network finds a face."""
_GOOD_WIDTHS = 40, 200
"""The scanned widths at which its landmarks are accurate."""
_GOOD_TILT = math.radians(2.5)
_TILT_GAIN = 2
"""The network's landmarks show only about half of a face's tilt."""
_MOST_LOOKS = 4
_COARSEST_SIDE = 160
_SINGLE_SCAN_SIDE = 320
"""Up to this side, one scan finds even a face that fills the frame."""
_SCAN_STEP = 6
_GLIMPSE = 0.75
"""The share of the needed confidence from which a face gets a close look."""
_LOOK_SIDE, _LOOK_FACE = 128, 64
_LEAST_KNOWN_CONFIDENCE = 0.5
"""Where a face is known to be, faint evidence will do."""
_LANDMARKS_IN_BOX = np.array([(0.27, 0.39), (0.73, 0.39), (0.5, 0.58), (0.3, 0.75), (0.7, 0.75)])
_LANDMARKS_IN_CROP = np.array([(0.25, 0.3), (0.75, 0.3), (0.5, 0.56), (0.29, 0.78), (0.71, 0.78)])


def find_faces(
    network: YuNet, image: Pixels, smallest: float, confidence: float
) -> list[Detection]:
    """The faces, the surest first. `smallest` is a share of the image's longer side."""
    candidates, is_accurate = [], []
    for copy in _shrunken_copies(image, smallest):
        scales = np.divide(image.shape[1::-1], copy.shape[1::-1])
        to_image = np.column_stack([np.diag(scales), (scales - 1) / 2])
        for face in network(copy, _GLIMPSE * confidence):
            candidates.append(_transformed(face, to_image))
            is_accurate.append(_is_accurate(face))
    faces = []
    for group in _groups(candidates):
        if accurate := [index for index in group if is_accurate[index]]:
            faces.append(candidates[accurate[0]])
        elif seen := _close_look(network, image, candidates[group[0]], _GLIMPSE * confidence):
            faces.append(seen)
    faces = [face for face in faces if face.confidence >= confidence]
    return [_detection(faces[group[0]]) for group in _groups(faces)]


def landmarks_in(network: YuNet, image: Pixels, box: Box | None) -> Floats:
    """The landmarks of the face in another detector's box, or in an image that is a crop.

    Where the network sees no face, they are put where they usually are.
    """
    start, size = np.reshape(box or (0, 0, *image.shape[1::-1]), (2, 2)).astype(np.float64)
    usual = _LANDMARKS_IN_BOX if box else _LANDMARKS_IN_CROP
    guess = Candidate(0, start + size / 2, size, start + usual * size)
    face = _close_look(network, image, guess, _LEAST_KNOWN_CONFIDENCE) or guess
    return face.landmarks.astype(np.float32)


def _shrunken_copies(image: Pixels, smallest: float) -> Iterator[Pixels]:
    """Copies in which, between them, faces of every wanted size can be found."""
    longer = max(image.shape[:2])
    side = longer * _LEAST_SCANNED_FACE / max(smallest * longer, _LEAST_FACE)
    while True:
        image = _with_longer_side(image, max(side, _COARSEST_SIDE))
        yield image
        if side <= _SINGLE_SCAN_SIDE:
            return
        side /= _SCAN_STEP


def _with_longer_side(image: Pixels, side: float) -> Pixels:
    scale = side / max(image.shape[:2])
    height, width = (max(round(length * scale), 1) for length in image.shape[:2])
    # Averaging is slow by any other factor than two, and bilinear sampling is sound down to half.
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        image = resized([image], (image.shape[0] // 2, image.shape[1] // 2))[0]
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR))


def _close_look(network: YuNet, image: Pixels, guess: Candidate, least: float) -> Candidate | None:
    """The face near a guess, seen at the size that suits the network and turned until upright."""
    found, tilt = None, _TILT_GAIN * _tilt(guess)
    for _ in range(_MOST_LOOKS):
        to_window = _window_around(found or guess, tilt)
        faces = network(warp(image, to_window, (_LOOK_SIDE, _LOOK_SIDE)), least)
        central = [f for f in faces if math.dist(f.centre, [_LOOK_SIDE / 2] * 2) < _LOOK_FACE / 2]
        if not central:
            break
        found = _transformed(central[0], inverse(to_window))
        if _is_accurate(central[0]):
            break
        tilt += _TILT_GAIN * _tilt(central[0])
    return found


def _window_around(face: Candidate, tilt: float) -> Transform:
    turn = np.exp(-1j * tilt) * _LOOK_FACE / math.sqrt(face.size.prod())
    linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    return np.column_stack([linear, _LOOK_SIDE / 2 - linear @ face.centre])


def _is_accurate(face: Candidate) -> bool:
    return _GOOD_WIDTHS[0] <= face.size[0] <= _GOOD_WIDTHS[1] and abs(_tilt(face)) <= _GOOD_TILT


def _tilt(face: Candidate) -> float:
    """Of the line from the eyes to the mouth, which stays long in a profile."""
    across, down = face.landmarks[3:].sum(axis=0) - face.landmarks[:2].sum(axis=0)
    return math.atan2(-across, down)


def _transformed(face: Candidate, transform: Transform) -> Candidate:
    return Candidate(
        face.confidence,
        transformed_points(transform, face.centre),
        face.size * np.hypot(*transform[:, :2]),
        transformed_points(transform, face.landmarks),
    )


def _groups(faces: list[Candidate]) -> list[list[int]]:
    """The indices of the candidates that show each face, the surest first."""
    if len(faces) < 2:
        return [[0] for _ in faces]
    confidences, centres, sizes, _ = (np.array(column) for column in zip(*faces, strict=True))
    return [group.tolist() for group in overlapping_groups(confidences, centres, sizes)]


def _detection(face: Candidate) -> Detection:
    sides = [*(face.centre - face.size / 2), *np.maximum(face.size, 1)]
    box = [round(side) for side in sides]
    return Detection(box, face.landmarks.astype(np.float32), float(face.confidence))
