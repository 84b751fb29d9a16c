"""What one recipe did on one split."""

import io
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Ints

Scores = NDArray[np.float64]


@dataclass
class Outcome:
    """Images are rows of the data. The fields from `probes` to `claim_ranks` go probe by probe."""

    gallery: Ints
    gallery_boxes: Ints
    order: Ints
    """The engine's grouping, as places in `gallery`."""
    probes: Ints
    boxes: Ints
    known: NDArray[np.bool_]
    """Whether the probe's identity is enrolled."""
    ranks: Ints
    """Of the true identity, from 1; 0 if it is not within `kept_ranks`."""
    matches: Ints
    """The best image of the first identity; -1 for an unusable probe."""
    true_matches: Ints
    """The best image of the true identity; -1 where the rank is 0."""
    ranked: Ints
    """The data's label of the identity at each rank; -1 for an unusable probe."""
    scores: Scores
    """The acceptor's, at each rank; minus infinity for an unusable probe.

    This and `ranked` have no columns where the acceptor was not fitted.
    """
    claim_ranks: Ints
    """As `ranks`, but among everyone enrolled; -1 for a probe that was not ranked so far."""
    later_scores: Scores
    """The scores past `kept_ranks`, for each probe whose claim rank is not -1."""
    kept_ranks: int
    duplicates: Ints
    """Pairs of a probe that was left out and the same image in the gallery."""
    near_duplicates: Ints
    """Pairs of a probe and the enrolled image that it seems to be an altered copy of."""
    failures: list[tuple[int, str]]
    people: int
    levels: list[int]
    seconds: dict[str, float]
    memory: int
    """The bytes of the arrays that the enrolled engine holds."""
    digest: str
    """Of the content and identities of the images on each side."""

    @property
    def has_scores(self) -> bool:
        return self.scores.shape[1] > 0

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        rest = {key: value for key, value in vars(self).items() if key not in arrays}
        buffer = io.BytesIO()
        np.savez(buffer, rest=np.array(json.dumps(rest).encode()), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Outcome":
        with np.load(io.BytesIO(stored), allow_pickle=False) as file:
            arrays = dict(file)
        return cls(**json.loads(arrays.pop("rest").item()), **arrays)
