"""Matching sets of local descriptors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Form
from hsgcore.errors import RecipeError

_PRODUCTS_AT_ONCE = 1 << 18


@dataclass
class Keypoints:
    """Sums the matches of a probe's descriptors that pass the ratio test and stay in place.

    A descriptor's match is the member's nearest. It counts for 1 - nearest / second nearest, and
    the score is the mean over the probe's descriptors: from 0 to 1, and 0 for an empty set.
    """

    ratio: Annotated[
        float, Field(gt=0, le=1, description="largest distance to the nearest over the second")
    ] = 0.9
    radius: Annotated[
        float, Field(gt=0, description="how far a match may move, as a share of the image")
    ] = 0.15
    positions: Annotated[
        bool, Field(description="whether rows end in x and y; if not, a match may be anywhere")
    ] = True

    takes: ClassVar[Form] = "set"
    pairwise: ClassVar[bool] = True

    def score(self, members: Floats, probes: Floats) -> Floats:
        if self.positions and members.shape[-1] < 3:
            raise RecipeError("keypoints: these descriptors hold no positions; set positions=false")
        scores = np.zeros((len(members), probes.shape[1], members.shape[1]), np.float32)
        side = max(1, int(_PRODUCTS_AT_ONCE**0.5) // max(1, members.shape[2]))
        for group, group_probes, out in zip(members, probes, scores, strict=True):
            self._score_group(group, group_probes, out, side)
        return scores

    def _score_group(self, members: Floats, probes: Floats, out: Floats, side: int) -> None:
        from hsgplugins.matchers._keypoints import match_quality

        tiles = [
            (at, self._descriptors_and_places(probes[at : at + side]))
            for at in range(0, len(probes), side)
        ]
        for start in range(0, len(members), side):
            descriptors, places = self._descriptors_and_places(members[start : start + side])
            for at, (probe_descriptors, probe_places) in tiles:
                out[at : at + side, start : start + side] = match_quality(
                    descriptors @ probe_descriptors.T, places, probe_places, self.ratio, self.radius
                )

    def _descriptors_and_places(self, sets: Floats) -> tuple[Floats, Floats]:
        """All descriptors as rows, and (n, k, 3): squared norm (infinite for padding), x, y."""
        descriptors = sets[..., :-2] if self.positions else sets
        places = np.zeros((*sets.shape[:2], 3), np.float32)
        places[..., 0] = np.where(sets.any(axis=-1), np.vecdot(descriptors, descriptors), np.inf)
        if self.positions:
            places[..., 1:] = sets[..., -2:]
        return descriptors.reshape(-1, descriptors.shape[-1]), places


@hookimpl
def hsg_matchers() -> Iterator[Plugin]:
    yield Plugin("keypoints", Keypoints, api=1)
