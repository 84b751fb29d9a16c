"""Simulated annealing of equation 3. A swap touches two groups' running sums and nothing else."""

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Floats, Ints
from hsgcore.jit import kernel

Doubles = NDArray[np.float64]

_SWAPS_AT_ONCE = 4096  # Between two chances for Ctrl-C.
_TRIAL_SWAPS = 50
# Temperatures, as shares of a typical swap's effect. A short run gains most by starting cool.
_START, _END = 0.2, 0.002


class Annealer:
    def __init__(
        self, vectors: Floats, sizes: Ints, l1: bool, weight: float, random: np.random.Generator
    ) -> None:
        self._random = random
        self.order = random.permutation(len(vectors))
        vectors = np.ascontiguousarray(vectors - vectors.mean(axis=0), np.float32)
        groups = np.repeat(np.arange(len(sizes)), sizes)
        sums, squares = np.empty((2, len(sizes), vectors.shape[1]))
        for group, rows in enumerate(np.split(self.order, np.cumsum(sizes)[:-1])):
            members = vectors[rows].astype(np.float64)
            sums[group], squares[group] = members.sum(axis=0), np.square(members).sum(axis=0)
        means = np.empty(sums.shape, np.float32)
        self._spreads, self._distances = np.empty(len(sizes)), np.empty((len(sizes), len(sizes)))
        no_vector, shares = np.zeros_like(vectors[0]), 1 / sizes
        for g, share in enumerate(shares):
            self._spreads[g] = _spread(sums[g], squares[g], no_vector, no_vector, share, means[g])
        for g, mean in enumerate(means):
            _distances_to(means, mean, mean, l1, self._distances[g], self._distances[g])
        self._weight = float(weight)
        self._state = (
            vectors,
            self.order,
            groups,
            shares,
            sums,
            squares,
            means,
            self._spreads,
            self._distances,
            l1,
            self._weight,
        )

    @property
    def objective(self) -> float:
        return float(self._spreads.sum() + self._weight * self._distances.sum())

    def cool(self, swaps: int) -> None:
        if len(self._spreads) < 2:
            return
        typical = self._try(np.full(_TRIAL_SWAPS, 1e300)) / _TRIAL_SWAPS
        for start in range(0, swaps, _SWAPS_AT_ONCE):
            elapsed = np.arange(start, min(swaps, start + _SWAPS_AT_ONCE)) / swaps
            temperatures = typical * _START * (_END / _START) ** elapsed
            # The Metropolis rule: a loss is taken with probability exp(-loss / temperature).
            self._try(-temperatures * self._random.standard_exponential(len(elapsed)))

    def _try(self, least_gains: Doubles) -> float:
        pairs = self._random.integers(len(self.order), size=(len(least_gains), 2))
        return float(_try_swaps(*self._state, pairs, least_gains))


@kernel
def _spread(
    sums: Doubles, squares: Doubles, leaving: Floats, joining: Floats, share: float, mean: Floats
) -> float:
    """A group's term of equation 1 after an exchange; `mean` receives its new mean."""
    total = np.float32(0)
    for k in range(len(sums)):
        old, new = np.float64(leaving[k]), np.float64(joining[k])
        average = (sums[k] - old + new) * share
        variance = (squares[k] - old * old + new * new) * share - average * average
        total += np.sqrt(max(np.float32(variance), np.float32(0)))
        mean[k] = average
    return float(total)


@kernel
def _distances_to(
    means: Floats, first: Floats, second: Floats, l1: bool, to_first: Doubles, to_second: Doubles
) -> None:
    """Two points at once, so that the means are read once."""
    for group in range(len(means)):
        one, two = np.float32(0), np.float32(0)
        if l1:
            for k in range(len(first)):
                one += abs(means[group, k] - first[k])
                two += abs(means[group, k] - second[k])
        else:
            for k in range(len(first)):
                one += (means[group, k] - first[k]) ** 2
                two += (means[group, k] - second[k]) ** 2
            one, two = np.sqrt(one), np.sqrt(two)
        to_first[group], to_second[group] = one, two


@kernel
def _try_swaps(
    vectors: Floats,
    order: Ints,
    groups: Ints,
    shares: Doubles,
    sums: Doubles,
    squares: Doubles,
    means: Floats,
    spreads: Doubles,
    distances: Doubles,
    l1: bool,
    weight: float,
    pairs: Ints,
    least_gains: Doubles,
) -> float:
    """Make each swap that gains enough, and return the summed size of all their effects."""
    moved = np.empty((2, means.shape[1]), np.float32)
    to_a, to_b = np.empty(len(means)), np.empty(len(means))
    effects = 0.0
    for step in range(len(pairs)):
        i, j = pairs[step, 0], pairs[step, 1]
        a, b = groups[i], groups[j]
        if a == b:
            continue
        x, y = vectors[order[i]], vectors[order[j]]
        spread_a = _spread(sums[a], squares[a], x, y, shares[a], moved[0])
        spread_b = _spread(sums[b], squares[b], y, x, shares[b], moved[1])
        _distances_to(moved, moved[0], moved[1], l1, to_a, to_b)
        between = to_a[1]
        _distances_to(means, moved[0], moved[1], l1, to_a, to_b)
        to_a[a], to_a[b], to_b[a], to_b[b] = 0, between, between, 0
        # Equation 2 counts every pair twice; the rows of a and b both hold the pair (a, b).
        distance_gain = distances[a, b] - between
        for g in range(len(means)):
            distance_gain += to_a[g] - distances[a, g] + to_b[g] - distances[b, g]
        gain = spread_a - spreads[a] + spread_b - spreads[b] + 2 * weight * distance_gain
        effects += abs(gain)
        if gain < least_gains[step]:
            continue
        order[i], order[j] = order[j], order[i]
        spreads[a], spreads[b] = spread_a, spread_b
        for g in range(len(means)):
            distances[a, g] = distances[g, a] = to_a[g]
            distances[b, g] = distances[g, b] = to_b[g]
        for side, group, leaving, joining in ((0, a, x, y), (1, b, y, x)):
            group_sums, group_squares, mean = sums[group], squares[group], means[group]
            for k in range(len(x)):
                old, new = np.float64(leaving[k]), np.float64(joining[k])
                group_sums[k] += new - old
                group_squares[k] += new * new - old * old
                mean[k] = moved[side, k]
    return effects
