"""The faces that a report shows: the worst mistakes, and the gallery's eigenfaces."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hsgcore.arrays import resized
from hsgcore.contracts import Floats, Ints, Pixels
from hsgcore.errors import UnusableImage
from hsgcore.evaluation import Evaluation
from hsgcore.evaluation.outcome import Outcome
from hsgcore.sources import Sample, to_grey

_MISTAKES_OF_A_PERSON = 2
_THUMBNAIL_SIDE = 112
_MARGIN = 0.15
_EIGENFACE_IMAGES, _EIGENFACE_SIDE = 300, 80


class Shown(NamedTuple):
    sample: Sample
    box: Ints
    """Left, top, width and height; zeros where the image is the face."""

    def crop(self, side: int = _THUMBNAIL_SIDE) -> Pixels | None:
        """The face, no larger than `side`; None for a vector or an unreadable file."""
        try:
            image = self.sample.load()
        except UnusableImage:
            return None
        if image.ndim == 1:
            return None
        if self.box.any():
            corner, size = self.box[:2], self.box[2:]
            left, top = np.maximum(corner - _MARGIN * size, 0).astype(int)
            right, bottom = (corner + (1 + _MARGIN) * size).astype(int) + 1
            image = image[top:bottom, left:right]
        scale = min(1, side / max(image.shape[:2]))
        height, width = (max(1, round(length * scale)) for length in image.shape[:2])
        return resized([image], (height, width))[0]


class Mistake(NamedTuple):
    probe: Shown
    match: Shown
    truth: Shown | None
    """An enrolled image of the right person; None for a stranger."""
    rank: int


def worst_mistakes(evaluation: Evaluation) -> list[Mistake]:
    """The surest wrong answers, from several people: for enrolled people, then for strangers."""
    return _surest(evaluation, known=True, most=6) + _surest(evaluation, known=False, most=3)


def _surest(evaluation: Evaluation, known: bool, most: int) -> list[Mistake]:
    wrong = []
    for outcome in (each for each in evaluation.outcomes if each.has_scores):
        mistaken = (outcome.ranks != 1) & (outcome.matches >= 0) & (outcome.known == known)
        places = np.flatnonzero(mistaken).tolist()
        wrong += [(float(outcome.scores[at, 0]), outcome, at) for at in places]
    chosen: dict[int, Mistake] = {}
    people: Counter[int] = Counter()
    for _, outcome, at in sorted(wrong, key=lambda entry: -entry[0]):
        row = int(outcome.probes[at])
        person = int(evaluation.data.labels[row])
        if row not in chosen and people[person] < _MISTAKES_OF_A_PERSON:
            people[person] += 1
            chosen[row] = _mistake(evaluation, outcome, at)
        if len(chosen) == most:
            break
    return list(chosen.values())


def _mistake(evaluation: Evaluation, outcome: Outcome, at: int) -> Mistake:
    samples, labels, row = evaluation.data.samples, evaluation.data.labels, outcome.probes[at]

    def enrolled(wanted: Ints) -> Shown:
        place = int(np.argmax(wanted))
        return Shown(samples[outcome.gallery[place]], outcome.gallery_boxes[place])

    best = outcome.gallery == outcome.true_matches[at]
    right = best if best.any() else labels[outcome.gallery] == labels[row]
    return Mistake(
        Shown(samples[row], outcome.boxes[at]),
        enrolled(outcome.gallery == outcome.matches[at]),
        enrolled(right) if outcome.known[at] else None,
        int(outcome.ranks[at]),
    )


def eigenfaces(evaluation: Evaluation, most: int = 14) -> tuple[Floats, Floats, Floats] | None:
    """The mean face, the leading components and their shares of the variance.

    They picture a sample of the first split's gallery, whatever features the recipe uses.
    """
    outcome, samples = evaluation.outcomes[0], evaluation.data.samples
    step = -(-len(outcome.gallery) // _EIGENFACE_IMAGES)
    some = zip(outcome.gallery[::step], outcome.gallery_boxes[::step], strict=True)
    found = (Shown(samples[row], box).crop(_EIGENFACE_SIDE) for row, box in some)
    crops = [to_grey(crop) for crop in found if crop is not None]
    if len(crops) < 2:
        return None
    size = Counter(crop.shape[:2] for crop in crops).most_common(1)[0][0]
    vectors = resized(crops, size).reshape(len(crops), -1).astype(np.float32)
    mean = vectors.mean(axis=0)
    _, spread, axes = np.linalg.svd(vectors - mean, full_matrices=False)
    count = min(most, int((spread > 1e-4 * spread[0]).sum()))
    if not count:
        return None
    shares = spread**2 / (spread**2).sum()
    return mean.reshape(size), axes[:count].reshape(count, *size), shares[:count]
