"""Intervals and paired tests. One person's probes are alike, so the unit is the identity."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Ints

Reals = NDArray[np.floating[Any]]

RESAMPLES = 2000
_FLIPS = 20_000
_Z = 1.959963984540054
# More identities than this are drawn in bundles, which bounds the work and keeps each one whole.
_MOST_UNITS = 1024


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


Measures = Mapping[str, Estimate | None]
"""By key; None for a measure that the protocol cannot give."""


class Difference(NamedTuple):
    """One recipe's rate minus another's, its 95% interval, and the two-sided p of no difference."""

    value: float
    low: float
    high: float
    p: float


def units_of(labels: Ints) -> Ints:
    """What is resampled, numbered from 0: the identities that occur."""
    return np.unique(labels, return_inverse=True)[1] % _MOST_UNITS


@lru_cache(maxsize=4)
def resamples(units: int) -> Reals:
    """How often each unit is drawn in each bootstrap sample. The draws never vary."""
    draws = np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), RESAMPLES)
    return draws.astype(np.float64)


def shares(parts: Reals, wholes: Reals) -> Reals:
    """NaN where the whole is zero."""
    return parts / np.where(wholes > 0, wholes, np.nan)


def _spread(resampled: Reals, people: int) -> Reals:
    """The percentile interval, widened as Student's t widens a normal one for so few people."""
    from scipy.special import stdtrit

    freedom = people - 1
    t = stdtrit(freedom, 0.975)
    tail = NormalDist().cdf(-t * (people / freedom) ** 0.5)
    return np.nanquantile(resampled, [tail, 1 - tail])


def estimate(value: float, resampled: Reals, probes: int, people: int) -> Estimate:
    """The resampled interval of a rate, but never narrower than Wilson's for so many probes.

    Resampling alone would claim certainty for a perfect score, or for a lone person.
    """
    if people < 2:
        return Estimate(value, 0.0, 1.0)
    low, high = _spread(resampled, people)
    centre = value + _Z**2 / (2 * probes)
    reach = _Z * (value * (1 - value) / probes + _Z**2 / (4 * probes**2)) ** 0.5
    scale = 1 + _Z**2 / probes
    low, high = (
        min(low, value, (centre - reach) / scale),
        max(high, value, (centre + reach) / scale),
    )
    return Estimate(value, max(0.0, float(low)), min(1.0, float(high)))


def rate(hits: NDArray[np.bool_], labels: Ints, distinct: int | None = None) -> Estimate:
    """The share of hits. `distinct` counts the probes once each, where splits repeat them."""
    units = units_of(labels)
    counts = np.bincount(units)
    weights = resamples(len(counts))
    resampled = (weights @ np.bincount(units, hits)) / (weights @ counts)
    return estimate(float(hits.mean()), resampled, distinct or len(hits), len(counts))


def paired_difference(
    hits: NDArray[np.bool_], labels: Ints, other_hits: NDArray[np.bool_], other_labels: Ints
) -> Difference:
    """The interval draws the same people for both; the test swaps each person's two results."""
    units = units_of(np.concatenate([labels, other_labels]))
    total = int(units.max()) + 1
    weights, sides = resamples(total), []
    for side, found in ((units[: len(labels)], hits), (units[len(labels) :], other_hits)):
        right, asked = np.bincount(side, found, total), np.bincount(side, minlength=total)
        sides.append((right / len(found), shares(weights @ right, weights @ asked)))
    gaps, resampled = (ours - theirs for ours, theirs in zip(*sides, strict=True))
    low, high = _spread(resampled, total) if total > 1 else (-1, 1)
    value = float(hits.mean() - other_hits.mean())
    return Difference(value, float(low), float(high), sign_flip_p(gaps))


def sign_flip_p(gaps: Reals) -> float:
    """The chance of a sum this far from zero if each gap's sign were a coin toss."""
    gaps = gaps[gaps != 0]
    reach = abs(gaps.sum()) - 1e-9 * abs(gaps).sum()
    if 2 ** len(gaps) <= _FLIPS:
        flips = np.arange(2 ** len(gaps))[:, None] >> np.arange(len(gaps)) & 1
        return float((abs((1 - 2 * flips) @ gaps) >= reach).mean())
    signs = 1 - 2 * np.random.default_rng(0).integers(2, size=(_FLIPS, len(gaps)), dtype=np.int8)
    return (1 + int((abs(np.einsum("fg,g->f", signs, gaps)) >= reach).sum())) / (1 + _FLIPS)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment, so that one of many tests does not pass by luck."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted.tolist()
