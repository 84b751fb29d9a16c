"""What a probe shares with one person and with nobody else in the gallery.

It is their partial correlation given the other people's images, which takes out light and pose.
Unlike a search's scores, it does not saturate when one person's images fill the last group.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hsgcore.arrays import median, spaced
from hsgcore.contracts import Floats, Ints
from hsgcore.contracts.acceptor import Enrolled, Faces
from hsgplugins.acceptors._closeness import abundance, blend_closeness

_BACKGROUND_IMAGES = (256, 768)
"""More are worth reading where people have many images each."""
_RIDGE = 0.1
_NEAREST_IMAGES = 16


@dataclass(frozen=True)
class _Background:
    faces: Faces
    labels: Ints
    precision: Any
    """The inverse of their ridged similarities."""

    @classmethod
    def of(cls, gallery: Enrolled) -> "_Background":
        def sample() -> _Background:
            most = int(np.interp(abundance(gallery), (0, 1), _BACKGROUND_IMAGES))
            rows = spaced(np.arange(len(gallery.labels)), most)
            faces = gallery.faces(gallery.features(rows))
            gram = faces.similarity(faces)
            precision = np.linalg.inv((gram + gram.T) / 2 + _RIDGE * np.eye(len(rows)))
            return cls(faces, gallery.labels[rows], precision.astype(np.float32))

        return gallery.once(cls, sample)

    def images_of(self, person: int, members_to_background: Floats) -> Any:
        """A mask of the person's images and the one most like them, which may be mislabelled."""
        mask = self.labels == person
        some = spaced(np.arange(len(members_to_background)), _NEAREST_IMAGES)
        likeness = median(members_to_background[some])
        mask[np.where(mask, -np.inf, likeness).argmax()] = True
        return mask


@dataclass(frozen=True)
class _Residuals:
    """What is left of one person's images once the other people's have explained what they can."""

    left_out: Any
    """A mask of the background's images that may not explain them."""
    downdate: Floats
    """Takes those images out of coefficients on the whole background."""
    coefficients: Floats
    scales: Floats
    """One over each residual's length."""
    correlations: Floats

    @classmethod
    def of(cls, gallery: Enrolled, person: int, members: Faces) -> "_Residuals":
        def measured() -> _Residuals:
            background = _Background.of(gallery)
            to_background = members.similarity(background.faces)
            left_out = background.images_of(person, to_background)
            rows = background.precision[left_out]
            downdate = np.linalg.solve(rows[:, left_out], rows)
            coefficients = to_background @ background.precision
            coefficients -= coefficients[:, left_out] @ downdate
            gram = members.similarity(members) - coefficients @ to_background.T
            scales = _scales(np.diag(gram))
            return cls(left_out, downdate, coefficients, scales, gram * np.outer(scales, scales))

        return gallery.once((cls, person), measured)


class Distinction:
    """For one batch of probes."""

    def __init__(self, gallery: Enrolled, probes: Faces) -> None:
        background = _Background.of(gallery)
        self._gallery, self._to_background = gallery, probes.similarity(background.faces)
        self._coefficients = self._to_background @ background.precision

    def of(self, asked: Ints, person: int, members: Faces, similarities: Floats) -> Any:
        """Fisher's z for the `asked` probes, which have these similarities to a person's images."""
        residuals = _Residuals.of(self._gallery, person, members)
        to_background, coefficients = self._to_background[asked], self._coefficients[asked]
        coefficients -= coefficients[:, residuals.left_out] @ residuals.downdate
        probe_scales = _scales(1 - np.vecdot(coefficients, to_background))
        cross = similarities - to_background @ residuals.coefficients.T
        cross *= np.outer(probe_scales, residuals.scales)
        is_near = similarities >= np.sort(similarities)[:, -_NEAREST_IMAGES:][:, :1]
        return blend_closeness(np.where(is_near, cross, -np.inf), residuals.correlations)


def _scales(residual_energies: Any) -> Any:
    return np.maximum(residual_energies, 1e-3) ** -0.5
