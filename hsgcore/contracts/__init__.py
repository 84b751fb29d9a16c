"""What the engine asks of each kind of plugin. Plugins inherit from nothing.

Every method works on a batch, leaves its inputs unchanged, and may be called from several threads
at once (`fit` and `restore` aside). Scores run one way: higher is more alike.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hsgcore.products import Products

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Pixels = NDArray[np.uint8]
"""A decoded image: (h, w) grey or (h, w, 3) RGB."""
State = Mapping[str, NDArray[Any]]
"""Fitted state as named numeric arrays: what a gallery file stores."""
Features = tuple[Floats, ...]
"""Each branch's output before its first fitted stage: what a gallery keeps of its images."""

Form = Literal["image", "vector", "set"]
"""The shape of a float32 batch.

image:  (n, h, w) from 0 (black) to 1 (white); (n, h, w, 3) RGB for an extractor marked `colour`
vector: (n, d)
set:    (n, k, d), up to k descriptors an image, padded with rows of zeros
"""


class Box(NamedTuple):
    """Where a face is, in pixels of the upright image."""

    left: int
    top: int
    width: int
    height: int


class Detection(Box):
    """A `Box` that also carries what else the detector knows of the face.

    `landmarks` is (5, 2): the x and y of the eyes, the nose and the corners of the mouth, the left
    of the picture first. `confidence` runs from 0 to 1.
    """

    landmarks: Floats | None
    confidence: float | None

    def __new__(
        cls, box: Sequence[int], landmarks: Floats | None = None, confidence: float | None = None
    ) -> Self:
        detection = super().__new__(cls, *box)
        detection.landmarks, detection.confidence = landmarks, confidence
        return detection

    def __reduce__(self) -> tuple[Any, ...]:
        return Detection, (tuple(self), self.landmarks, self.confidence)

    @classmethod
    def _make(cls, sides: Iterable[int]) -> Self:  # type: ignore[override]
        """What `_replace` calls. Landmarks need not hold for another box, so they are dropped."""
        return cls(tuple(sides))


@runtime_checkable
class Detector(Protocol):
    """Finds faces in photos and cuts them out.

    Optional attributes:
    fingerprint:         as an extractor's
    is_sure(image, box): false for a face so faint that it may be something else, or upside down
    locate_landmarks(image, box): the (5, 2) landmarks in a box that has none, or in a crop (None)
    box_in_tight_crop:   where its box would lie in a crop too tight to search, in fractions of it
    """

    def detect(self, images: Sequence[Pixels]) -> list[list[Box]]:
        """The faces in each image, each a `Box` or a `Detection`."""

    def crop(self, image: Pixels, box: Box | None) -> Pixels:
        """The face in `box`, which another detector may have found.

        With no box the image is already a crop: return it, aligned if you can.
        """


@runtime_checkable
class Extractor(Protocol):
    """Turns one form into another. One that is not `stateless` is also `Fitted`.

    Optional attributes:
    input_size:    (height, width) to which images are scaled when it is first in its chain
    template:      (5, 2) points in pixels of `input_size`, to which a face's landmarks are aligned
    colour:        true to be given RGB. Every stage before it must then keep colour
    keeps_colour:  true if it turns RGB images into RGB images, as it does grey into grey
    only_flattens: true if flattened images are already what it would give
    fingerprint:   text that changes when its output would, such as the hash of a model file
    impostor_prior: of an embedding, the `ImpostorPrior` that sets a small gallery's threshold
    """

    @property
    def takes(self) -> Form: ...

    @property
    def gives(self) -> Form: ...

    @property
    def stateless(self) -> bool:
        """Whether an image's output depends on that image alone."""

    def transform(self, batch: Floats) -> Floats: ...


@runtime_checkable
class Fitted(Protocol):
    """An extractor or matcher that learns from the gallery. A `per_group` one learns in each group.

    Of a gallery past 20,000 images it is given a seeded sample of that many.

    Optional attribute:
    uses_identities: true to be given `labels`; otherwise they are None
    """

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        """Forget any earlier fit. `labels` (n,) are equal where the identities are."""


@runtime_checkable
class Stored(Protocol):
    """What a `Fitted` plugin needs in order to be kept in a gallery file."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class FittedExtractor(Extractor, Fitted, Stored, Protocol):
    """An extractor that learns, and that a gallery can store."""


@runtime_checkable
class ProductExtractor(Protocol):
    """The fast path of a `per_group` extractor that needs inner products only."""

    def transform_products(self, products: Products) -> Products:
        """The inner products that `fit` and `transform` on each group would lead to."""


@runtime_checkable
class Grouper(Protocol):
    """Splits galleries, or probes' candidates, into groups. It never sees identities.

    Optional attribute:
    uses_features: false if only the shape matters; `features` is then (b, n, 0) and costs nothing
    """

    def partition(self, features: Floats, sizes: Ints, seed: int) -> Ints:
        """Order each of b sets of n vectors, (b, n, d), so that its groups follow one another.

        Each row of the (b, n) result is a permutation whose first `sizes[0]` entries are the
        first group, and so on. A row depends on its own set and the seed alone.
        """


@runtime_checkable
class FeatureMatcher(Protocol):
    """Scores from the features themselves.

    Optional attributes, of either kind of matcher:
    takes:    "vector" (the default) or "set"
    pairwise: true if a score depends on its probe and member alone, so later levels can reuse it
    score_regions(members, probes): of a matcher of sets, (g, p, m, regions) correlations, each
              from its probe and member alone. The acceptor calls it on the stored sets

    A matcher that is also `Fitted` learns from the gallery before it scores.
    """

    def score(self, members: Floats, probes: Floats) -> Floats:
        """(g, m, ...) members and (g, p, ...) probes of g groups to (g, p, m) scores."""


@runtime_checkable
class ProductMatcher(Protocol):
    """Scores from inner products, which is far faster where it is possible."""

    def score_products(self, products: Products) -> Floats:
        """The (g, p, m) scores."""


Matcher = FeatureMatcher | ProductMatcher


@runtime_checkable
class Decision(Protocol):
    """Turns the last group's image scores into identity scores."""

    def decide(self, scores: Floats, labels: Ints, enrolled: Ints) -> Floats:
        """A (p, m) array in which each identity's highest entry is that identity's score.

        `scores` and `labels` are (p, m): each probe's last group. `enrolled[label]` is how many
        images that identity has in the whole gallery.
        """
