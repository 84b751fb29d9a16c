"""True accepts against false accepts, as a threshold moves: verification and the open set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Ints
from hsgcore.evaluation.statistics import Estimate, Reals, estimate, resamples, shares

FALSE_ACCEPT_RATES = (0.001, 0.01, 0.1)
"""Those at which curves are read."""
_RESAMPLED_THRESHOLDS = 192


@dataclass
class Claims:
    """The scores of claims of one kind, true or false, with a row for each probe."""

    scores: Reals
    """(probes, k); minus infinity is never accepted."""
    units: Ints
    """Whose probe it is, from `units_of`."""
    counts: Ints
    """How many claims each probe makes, with those that `scores` leaves out."""

    @classmethod
    def one_each(cls, scores: Reals, units: Ints, chosen: NDArray[np.bool_]) -> "Claims":
        """The `chosen` probes each make one claim."""
        return cls(scores[chosen, None], units[chosen], np.ones(chosen.sum(), np.int64))

    def accepted(self, thresholds: Reals) -> Reals:
        ordered = np.sort(self.scores, axis=None)
        return (len(ordered) - np.searchsorted(ordered, thresholds)) / self.counts.sum()

    def resampled(self, thresholds: Reals, weights: Reals) -> Reals:
        """`accepted` for each bootstrap sample. The thresholds fall."""
        units, bins = weights.shape[1], len(thresholds) + 1
        first_passed = np.searchsorted(-thresholds, -self.scores) + bins * self.units[:, None]
        passed = np.bincount(first_passed.ravel(), minlength=units * bins).reshape(units, bins)
        asked = weights @ np.bincount(self.units, self.counts, units)
        return shares(weights @ passed.cumsum(axis=1)[:, :-1], asked[:, None])


class Curve:
    """A claim is accepted when its score reaches the threshold.

    `false_accepts` and `true_accepts` are the rates at each of the falling `thresholds`.
    `probes` counts the probes with true claims once each.
    """

    def __init__(self, true: Claims, false: Claims, probes: int) -> None:
        self._true, self._false, self._probes = true, false, probes
        self.false_claims = int(false.counts.sum())
        # The curve turns only at a true claim's score, and just above it.
        turns = true.scores[np.isfinite(true.scores)]
        ends = np.array([np.finfo(turns.dtype).min, np.inf], turns.dtype)
        above = np.nextafter(turns, ends[1])
        self.thresholds = np.unique(np.concatenate([turns, above, ends]))[::-1]
        self.true_accepts = true.accepted(self.thresholds)
        self.false_accepts = false.accepted(self.thresholds)

    def rate_at(self, false_accepts: float) -> Estimate | None:
        """The best true-accept rate within this false-accept rate; None if too few claims tell."""
        if self.false_claims * false_accepts < 1:
            return None

        def best(false: Reals, true: Reals) -> Reals:
            return np.where(false <= false_accepts, true, 0).max(axis=-1)

        value = best(self.false_accepts, self.true_accepts)
        return self._estimate(value, best(*self._resampled))

    @cached_property
    def eer(self) -> Estimate:
        """The rate at which false accepts equal false rejects."""
        value = _equal_error(self.false_accepts[None], self.true_accepts[None])[0]
        return self._estimate(value, _equal_error(*self._resampled))

    @cached_property
    def auc(self) -> Estimate:
        """The area under the curve."""
        value = _area(self.false_accepts[None], self.true_accepts[None])[0]
        return self._estimate(value, _area(*self._resampled))

    def outline(self, points: int = 60) -> tuple[Reals, Reals]:
        """The curve at false-accept rates that are evenly spaced on a log scale."""
        false = np.geomspace(1 / self.false_claims, 1, points)
        return false, self.true_accepts[np.searchsorted(self.false_accepts, false, "right") - 1]

    def _estimate(self, value: Reals, resampled: Reals) -> Estimate:
        return estimate(float(value), resampled, self._probes, len(np.unique(self._true.units)))

    @cached_property
    def _resampled(self) -> tuple[Reals, Reals]:
        count = len(self.thresholds)
        # Good recipes make their errors among the weakest true claims, so look closely there.
        even = np.linspace(0, count - 1, _RESAMPLED_THRESHOLDS)
        weakest = count - np.geomspace(1, count, _RESAMPLED_THRESHOLDS)
        thresholds = self.thresholds[np.unique(np.concatenate([even, weakest]).round().astype(int))]
        weights = resamples(1 + int(max(self._true.units.max(), self._false.units.max())))
        false, true = (side.resampled(thresholds, weights) for side in (self._false, self._true))
        whole = np.isfinite(false[:, 0] + true[:, 0])
        return false[whole], true[whole]


def _closed(rates: Reals) -> Reals:
    """Each row's curve ends at (1, 1), where every claim is accepted."""
    return np.pad(rates, [(0, 0), (0, 1)], constant_values=1)


def _area(false: Reals, true: Reals) -> Reals:
    return np.asarray(np.trapezoid(_closed(true), _closed(false)))


def _equal_error(false: Reals, true: Reals) -> Reals:
    """Where each row's curve, joined by straight lines, meets the diagonal."""
    false, true = _closed(false), _closed(true)
    gap = false + true - 1
    rows, after = np.arange(len(gap)), np.argmax(gap >= 0, axis=1)
    share = -gap[rows, after - 1] / (gap[rows, after] - gap[rows, after - 1])
    return false[rows, after - 1] + share * (false[rows, after] - false[rows, after - 1])
