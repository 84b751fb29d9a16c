"""Scores for a gallery large enough to hold people out of it and search for them as strangers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hsgcore.contracts import Floats, Ints

_TAIL_SHARE, _LEAST_IN_TAIL = 0.1, 10
_KNOTS = 19
_SAME_PERSON = 5
"""Standard deviations from which a held-out person is taken to be enrolled under a second name."""
_QUARTILE = 0.6745


@dataclass
class HeldOutCalibration:
    """The distribution of held-out strangers' evidence: quantiles, then an exponential tail."""

    weights: list[float]
    """Of lead and closeness, whose sum is the evidence."""
    knots: list[float]
    """Evenly spaced quantiles, up to where the tail starts."""
    tail_share: float
    tail_scale: float
    growth: float
    """How many times larger the gallery may be than those in which they were sought."""
    images: int
    people: int

    @classmethod
    def measured(
        cls, leads: Floats, closeness: Floats, people: Ints, growth: float = 1
    ) -> "HeldOutCalibration":
        """From each held-out image's cues for its best match, and whose image it is."""
        weights = [1 / _spread(leads), 1 / _spread(closeness)]
        found = weights[0] * leads.astype(float) + weights[1] * closeness
        strangers = ~np.isin(people, _enrolled_twice(found, people))
        order = np.argsort(found[strangers], kind="stable")
        found, people = found[strangers][order], people[strangers][order]
        in_tail = min(len(found) // 2, max(_LEAST_IN_TAIL, int(_TAIL_SHARE * len(found))))
        body, tail = found[:-in_tail], found[-in_tail:]
        # The tail is made one standard error heavier, counting people since their images agree.
        relative_error = len(np.unique(people[-in_tail:])) ** -0.5
        return cls(
            weights=weights,
            knots=np.quantile(body, np.linspace(0, 1, _KNOTS)).tolist(),
            tail_share=(in_tail + 1) / (len(found) + 1),
            tail_scale=max(float((tail - body[-1]).mean()), 1e-3) * (1 + relative_error),
            growth=growth,
            images=len(found),
            people=len(np.unique(people)),
        )

    def scores(self, leads: Floats, closeness: Floats) -> Any:
        """The share of strangers whose best match has less evidence."""
        found = self.weights[0] * leads.astype(float) + self.weights[1] * closeness
        lowest, highest, least = self.knots[0], self.knots[-1], 1 / (self.images + 1)
        body = np.interp(found, self.knots, np.linspace(least, 1 - self.tail_share, _KNOTS))
        body *= np.exp(np.minimum(found - lowest, 0))
        tail = 1 - self.tail_share * np.exp(-np.maximum(found - highest, 0) / self.tail_scale)
        return np.where(found > highest, tail, body) ** self.growth

    def __str__(self) -> str:
        return f"{self.images:,} images of {self.people:,} people, held out as strangers"


def _spread(values: Any) -> float:
    """A standard deviation that a few outliers do not move."""
    low, high = np.quantile(values, [0.25, 0.75])
    return float((high - low) / (2 * _QUARTILE) or values.std() or 1)


def _enrolled_twice(found: Any, people: Ints) -> list[int]:
    """Such a person is no stranger, and would push the threshold past every true match."""
    deviations = (found - np.median(found)) / _spread(found)
    suspects = np.unique(people[deviations > _SAME_PERSON])
    # One image can be a look-alike's lucky shot, so it needs twice as much.
    return [
        person
        for person in suspects
        if np.median(own := deviations[people == person]) > _SAME_PERSON * (1 + 1 / len(own))
    ]
