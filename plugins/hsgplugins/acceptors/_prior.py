"""How alike different people are under a recipe, before the gallery has shown it.

Two sets of schematic faces stand in for strangers. Changing them moves small galleries' thresholds.
"""

from __future__ import annotations  # Naming `np.random` would import it.

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from hsgcore.arrays import spaced
from hsgcore.contracts import Pixels
from hsgcore.contracts.acceptor import LEAST_DEVIATION, Enrolled, ImpostorPrior
from hsgplugins.acceptors._closeness import Views

_FACES = 40
_MOST_WIDENING = 1.3
_ENROLLED_IMAGES, _PEOPLE_WHO_NEED_SMOOTH_FACES = 8, 10
# Each lies on both sides of the face: x, y, width, height, and how dark or how raised it is.
_EYES_BROWS_NOSTRILS_MOUTH = [
    (0.38, -0.2, 0.16, 0.07, 0.35),
    (0.38, -0.4, 0.22, 0.05, 0.25),
    (0.12, 0.25, 0.1, 0.05, 0.25),
    (0.0, 0.53, 0.3, 0.06, 0.3),
]
_EYES_BROWS_LIPS = [
    (0.38, -0.25, 0.12, 0.06, 0.8),
    (0.38, -0.45, 0.2, 0.05, 0.55),
    (0.0, 0.55, 0.27, 0.06, 0.5),
]
_NOSE_SOCKETS_CHEEKS = [
    (0.0, 0.12, 0.15, 0.25, 0.22),
    (0.38, -0.25, 0.22, 0.15, -0.1),
    (0.45, 0.2, 0.25, 0.2, 0.05),
]


def reference_priors(gallery: Enrolled) -> tuple[ImpostorPrior, ImpostorPrior]:
    """Of closeness, and of whole faces alone.

    Gabor, LBP, SIFT and pixel features find the textured faces as alike as real strangers.
    """
    textured = Views.of(gallery, gallery.extract(_drawn(_textured_face)))
    different = ~np.eye(_FACES, dtype=bool)
    prior, whole_prior = (_law(pairs[different]) for pairs in textured.pairs(textured))
    if len(gallery.counts) >= _PEOPLE_WHO_NEED_SMOOTH_FACES:
        return prior, whole_prior
    # Faces without texture, such as rendered ones, are more alike than that.
    smooth = Views.of(gallery, gallery.extract(_drawn(_smooth_face)))
    rows = spaced(np.arange(len(gallery.labels)), _ENROLLED_IMAGES)
    to_smooth = upper_law(Views.of(gallery, gallery.features(rows)).pairs(smooth)[0], prior)
    return max(prior, to_smooth, key=lambda law: law.mean + 2 * law.deviation), whole_prior


def upper_law(closeness: Any, prior: ImpostorPrior) -> ImpostorPrior:
    """With a deviation not far above the prior's."""
    return ImpostorPrior.of_upper_half(closeness, _MOST_WIDENING * prior.deviation)


def _law(closeness: Any) -> ImpostorPrior:
    return ImpostorPrior(float(closeness.mean()), max(float(closeness.std()), LEAST_DEVIATION))


@cache
def _drawn(face: Callable[[np.random.RandomState], Any]) -> Pixels:
    random = np.random.RandomState(0)  # Unlike a Generator's, its numbers never change.
    return np.array([255 * face(random).clip(0, 1) for _ in range(_FACES)]).astype(np.uint8)


def _textured_face(random: np.random.RandomState, side: int = 96) -> Any:
    x, y = _distorted_grid(random, side, shift=0.08, warp=0.06)
    oval = 0.15 + 0.5 / (1 + np.exp(12 * (np.hypot(x / 0.85, y / 1.05) - 1)))
    light = 0.35 * random.standard_normal() * np.linspace(-1, 1, side)
    texture = 0.19 * sum(_noise(random, cells, side) * 4 / cells for cells in (4, 8, 16, 32))
    return (oval - _spots(x, y, _EYES_BROWS_NOSTRILS_MOUTH)) * np.exp(light + texture)


def _smooth_face(random: np.random.RandomState, side: int = 48) -> Any:
    """A matt head under one light."""
    x, y = _distorted_grid(random, side, shift=0.01, warp=0.015)
    dome = np.maximum(1 - (x / 1.05) ** 2 - (y / 1.35) ** 2, 0)
    relief = 0.7 * np.sqrt(dome + 0.02) + _spots(x, y, _NOSE_SOCKETS_CHEEKS)
    normals = np.stack([*np.gradient(-relief, 2 / side), np.ones_like(relief)], axis=-1)
    light = np.append(random.standard_normal(2) * (0.4, 0.8), 1)
    lit = normals @ light / np.linalg.norm(normals, axis=-1) / np.linalg.norm(light)
    skin = 0.75 * (1 - _spots(x, y, _EYES_BROWS_LIPS)) * (1 + 0.03 * _noise(random, 12, side))
    return skin * np.clip(8 * dome, 0.15, 1) * (0.12 + lit.clip(0))


def _distorted_grid(random: np.random.RandomState, side: int, shift: float, warp: float) -> Any:
    return [
        axis + shift * random.standard_normal() + warp * _noise(random, 4, side)
        for axis in np.meshgrid(*[np.linspace(-1, 1, side)] * 2)
    ]


def _spots(x: Any, y: Any, spots: list[tuple[float, float, float, float, float]]) -> Any:
    return sum(
        amount * np.exp(-(((abs(x) - across) / width) ** 2) - ((y - down) / height) ** 2)
        for across, down, width, height, amount in spots
    )


def _noise(random: np.random.RandomState, cells: int, side: int) -> Any:
    import cv2

    coarse = random.standard_normal((cells, cells))
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
