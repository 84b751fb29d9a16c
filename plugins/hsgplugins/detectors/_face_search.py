"""From a cascade's windows to one steady box a face: a coarse sweep, then a close look at each."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Floats, Pixels
from hsgcore.features.alignment import Region, cut
from hsgplugins.detectors._lbp_cascade import STAGES, WINDOW, scores

_SWEEP_STEP = 1.17
_FEW_PIXELS = 64**2
"""A pyramid level this small is cheap enough to sweep leniently."""
_LENIENT_STAGES = 16

_Trials = tuple[tuple[float, ...], tuple[float, ...]]
_GLANCE: _Trials = (0.9, 1.0, 1.11), (-0.2, 0.0, 0.2)
_LOOK: _Trials = tuple(1.05 ** np.arange(-3, 4)), (-0.24, -0.12, 0.0, 0.12, 0.24)
"""The sizes and tilts, in radians, that are tried around a guess."""
_PATCH = WINDOW + 6
_NEAR, _NEAR_SPAN = 64, 1.8
"""The pixels, and the face widths, across the surroundings from which patches are sampled."""
_SOFTNESS = 6.0
"""The drop in score over which a window's weight falls by a factor of e."""
_FULL_DETAIL = 0.05
"""Fine contrast, as a share of the brightness, that nearly every real face exceeds."""
_WELL_CENTRED = 250
"""With this much support, a second look would hardly move a face."""
_MOST_GUESSES = 2000
"""Far above a crowd's: it bounds the time that a face-like texture can take."""
_INNER_STAGES, _MOST_INNER_GUESSES, _LEAST_INNER = 7, 16, 0.15
"""The search by the inner face alone: its sweep, and its least face as a share of the frame."""


class Face(NamedTuple):
    """A square by its centre. `support` counts the nearby windows that pass the cascade."""

    x: float
    y: float
    side: float
    tilt: float = 0
    support: float = 0


def find(grey: Pixels, smallest: float, support: float) -> list[Face]:
    """The faces, best supported first. `smallest` is a share of the image's longer side."""
    least = max(WINDOW, smallest * max(grey.shape))
    faces = _supported(grey, islice(_sweep(grey, least, STAGES), _MOST_GUESSES), support)
    if faces:
        return faces
    # A hood, a frame or a collage hides the outline that the cascade expects around a face.
    guesses = _sweep(grey, max(least, _LEAST_INNER * min(grey.shape)), _INNER_STAGES)
    return _supported(grey, islice(guesses, _MOST_INNER_GUESSES), support, inner=True)


def _supported(
    grey: Pixels, guesses: Iterable[Face], support: float, inner: bool = False
) -> list[Face]:
    faces: list[Face] = []
    for guess in guesses:
        if any(_is_part_of(guess, face) for face in faces):
            continue
        # Small windows are far more numerous, so more of them pass by chance.
        needed = support * min(max(0.45 * min(grey.shape) / guess.side, 1), 4)
        face = _settle(grey, guess, _GLANCE, inner)
        if face.support < needed / 10:
            continue
        face = look(grey, face, inner)
        if needed / 3 <= face.support < _WELL_CENTRED:
            face = look(grey, face, inner)
        if face.support >= needed:
            faces.append(face)
    distinct: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.support):
        if not any(_is_part_of(face, kept) or _is_part_of(kept, face) for kept in distinct):
            distinct.append(face)
    return distinct


def look(grey: Pixels, guess: Face, inner: bool = False) -> Face:
    """The face nearest to a guess. Smooth blobs fool binary patterns, so they lose support."""
    face = _settle(grey, guess, _LOOK, inner)
    middle = Region(
        face.x - 0.3 * face.side, face.y - 0.35 * face.side, *np.multiply((0.6, 0.75), face.side)
    )
    patch = cut(grey, middle, (15, 12), face.tilt).astype(np.float32)
    detail = np.abs(patch - cv2.GaussianBlur(patch, (0, 0), 1.5)).mean() / (patch.mean() + 10)
    return face._replace(support=face.support * min(detail / _FULL_DETAIL, 1))


def _is_part_of(part: Face, face: Face) -> bool:
    apart = max(abs(part.x - face.x), abs(part.y - face.y))
    return apart < 0.4 * face.side and part.side < 1.2 * face.side


def _sweep(grey: Pixels, side: float, stages: int) -> Iterator[Face]:
    """The best face-like window of each place and size, the best first."""
    height, width = grey.shape
    found, base = [np.empty((0, 4))], grey
    while side <= min(height, width):
        size = round(width * WINDOW / side), round(height * WINDOW / side)
        while base.shape[1] >= 2 * size[0]:
            base = np.asarray(cv2.resize(base, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        is_cheap = size[0] * size[1] <= _FEW_PIXELS
        stride, passes = (1, min(stages, _LENIENT_STAGES)) if is_cheap else (2, stages)
        level = scores(np.asarray(cv2.resize(base, size), np.uint8)[None], stride, passes)[0]
        rows, columns = np.nonzero(level > -np.inf)
        x = (columns * stride + WINDOW / 2) * width / size[0]
        y = (rows * stride + WINDOW / 2) * height / size[1]
        found.append(np.column_stack([x, y, np.full_like(x, side), level[rows, columns]]))
        side *= _SWEEP_STEP
    windows = np.concatenate(found)
    windows = windows[np.argsort(-windows[:, 3], kind="stable")]
    while len(windows):
        best = windows[0]
        yield Face(*best[:3])
        apart = np.abs(windows[:, :2] - best[:2]).max(axis=1)
        larger, smaller = np.maximum(windows[:, 2], best[2]), np.minimum(windows[:, 2], best[2])
        windows = windows[(apart > 0.3 * larger) | (larger > 1.5 * smaller)]


def _settle(grey: Pixels, guess: Face, trials: _Trials, inner: bool) -> Face:
    """The mean of the windows near a guess that pass the cascade, weighted by their scores."""
    span = guess.side * _NEAR_SPAN
    region = Region(guess.x - span / 2, guess.y - span / 2, span, span)
    near = cut(grey, region, (_NEAR, _NEAR), guess.tilt)
    sampling, windows = _trial_windows(*trials, inner)
    patches = cv2.remap(near, *sampling, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    found = scores(np.asarray(patches, np.uint8).reshape(-1, _PATCH, _PATCH), 1).ravel()
    passed = found > -np.inf
    if not passed.any():
        return guess._replace(support=0)
    weights = np.exp((found[passed] - found.max()) / _SOFTNESS)
    x, y, growth, tilt = weights @ windows[passed] / weights.sum()
    shift = complex(x, y) * guess.side * np.exp(1j * guess.tilt)
    side = guess.side * np.exp(growth)
    return Face(guess.x + shift.real, guess.y + shift.imag, side, guess.tilt + tilt, passed.sum())


@cache
def _trial_windows(
    sizes: tuple[float, ...], tilts: tuple[float, ...], inner: bool
) -> tuple[tuple[Floats, Floats], NDArray[np.float64]]:
    """Where each patch's pixels lie in the surroundings, and each window's offset from the guess.

    Points are complex, so one product scales and turns them. Every patch is also mirrored, which
    cancels the cascade's own lean to one side. With `inner`, the inner face's edge is drawn
    outwards in place of whatever surrounds it.
    """
    poses = np.outer(sizes, np.exp(1j * np.array(tilts))).reshape(-1, 1, 1, 1)

    def grids(count: int) -> NDArray[np.complex128]:
        steps = (np.arange(count) - (count - 1) / 2) / WINDOW
        return poses * np.stack([mirror * steps + 1j * steps[:, None] for mirror in (1, -1)])

    points = grids(_PATCH).reshape(-1, _PATCH)
    if inner:
        points = points.real.clip(-0.31, 0.31) + 1j * points.imag.clip(-0.28, 0.45)
    pixels = points * _NEAR / _NEAR_SPAN + (1 + 1j) * (_NEAR - 1) / 2
    centres = grids(_PATCH - WINDOW + 1)
    changes = np.broadcast_to(np.log(poses), centres.shape)
    windows = np.stack([centres.real, centres.imag, changes.real, changes.imag], axis=-1)
    return (pixels.real.astype(np.float32), pixels.imag.astype(np.float32)), windows.reshape(-1, 4)
