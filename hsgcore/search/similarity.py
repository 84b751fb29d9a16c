"""How alike two images are, whoever else is enrolled.

A search's scores are relative to a group and to what was fitted on the gallery. Accepting a name
and auditing labels also need a measure that depends on the two images alone.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hsgcore.arrays import fisher_z, fused, unit_rows
from hsgcore.contracts import Features, Fitted, Floats, Ints, ProductMatcher
from hsgcore.contracts.acceptor import ImpostorPrior
from hsgcore.features.pipeline import Chain, Pipeline
from hsgcore.products import Products

_LEAST_CENTRED = 16
"""Centring a shorter vector would discard too much of it."""
_WORST_REGIONS = 0.6
"""The share of a face's regions that count, so that a shared accessory cannot carry a match."""
_TINY = np.float32(1e-30)


@dataclass(frozen=True)
class VectorFaces:
    """Compared by correlation, reduced where their offsets or lengths disagree."""

    directions: Floats
    """Each image's branches, centred, as one unit vector."""
    sizes: Floats
    """What centring and scaling took out: each branch's offset and length."""

    def __len__(self) -> int:
        return len(self.directions)

    def __getitem__(self, rows: Ints | slice) -> "VectorFaces":
        return VectorFaces(self.directions[rows], self.sizes[rows])

    def similarity(self, others: Self) -> Floats:
        energies = [np.vecdot(faces.sizes, faces.sizes) for faces in (self, others)]
        agreement = 2 * self.sizes @ others.sizes.T / (np.add.outer(*energies) + _TINY)
        return (self.directions @ others.directions.T * agreement.clip(0)).astype(np.float32)


@dataclass(frozen=True)
class SetFaces:
    """Descriptor sets, compared by the recipe's matcher as a share of a perfect match."""

    sets: Floats
    matcher: Any

    def __len__(self) -> int:
        return len(self.sets)

    def __getitem__(self, rows: Ints | slice) -> "SetFaces":
        return SetFaces(self.sets[rows], self.matcher)

    def perfect_scores(self) -> Floats:
        return self.matcher.score(self.sets[:, None], self.sets[:, None])[:, 0, 0]

    def similarity(self, others: Self) -> Floats:
        if getattr(self.matcher, "pairwise", False):
            scores = self.matcher.score(others.sets[None], self.sets[None])[0]
        else:  # Each member forms a group of its own, so that none affects another's score.
            facing = np.broadcast_to(self.sets, (len(others), *self.sets.shape))
            scores = self.matcher.score(others.sets[:, None], facing)[..., 0].T
        perfect = np.outer(self.perfect_scores(), others.perfect_scores())
        shares = (scores / np.sqrt(np.maximum(perfect, _TINY))).clip(-1, 1)
        # Matches are counts, whose square roots are closer to normal.
        return np.sign(shares) * np.sqrt(abs(shares))


@dataclass(frozen=True)
class RegionFaces:
    """Descriptor sets, compared by the regions in which they are least alike."""

    sets: Floats
    matcher: Any

    def __len__(self) -> int:
        return len(self.sets)

    def __getitem__(self, rows: Ints | slice) -> "RegionFaces":
        return RegionFaces(self.sets[rows], self.matcher)

    def similarity(self, others: Self) -> Floats:
        regions = np.sort(self.matcher.score_regions(others.sets[None], self.sets[None])[0])
        worst = regions[..., : math.ceil(_WORST_REGIONS * regions.shape[-1])]
        return np.tanh(fisher_z(worst).mean(axis=-1))


ComparableFaces = Any
"""`VectorFaces` or `SetFaces`: one gallery has only the one kind."""


class Comparer:
    """Chooses which stored features to compare, and prepares them.

    It prefers an embedding that declares an `impostor_prior`, then the branches that hold vectors,
    and then descriptor sets with their matcher.
    """

    def __init__(self, pipeline: Pipeline, levels: int, example: Features) -> None:
        chains = pipeline.chains
        matchers = [pipeline.recipe.scoring(chain.branch, levels, last=True)[1] for chain in chains]
        self._weights = [chain.weight for chain in chains]
        self._holds_sets = [
            bool(chain.stateless) and chain.stateless[-1].gives == "set" for chain in chains
        ]
        self._set_matcher = None
        self._regional: tuple[int, Any] | None = None
        self._lengths_matter: set[int] = set()
        self.impostor_prior: ImpostorPrior | None = None

        for branch, chain in enumerate(chains):
            if chain.stateless and (prior := getattr(chain.stateless[-1], "impostor_prior", None)):
                self._branches, self.impostor_prior = [branch], ImpostorPrior(*prior)
                return
        for branch, matcher in enumerate(matchers):
            is_regional = hasattr(matcher, "score_regions") and not isinstance(matcher, Fitted)
            if is_regional and self._holds_sets[branch]:
                self._regional = branch, matcher
        self._branches = [branch for branch, sets in enumerate(self._holds_sets) if not sets]
        for branch in self._branches:
            if _heeds_length(matchers[branch], self._flat(example[branch], branch)):
                self._lengths_matter.add(branch)
        if not self._branches:
            branch = int(np.argmax(self._weights))
            self._branches = [branch]
            if _takes_as_stored(chains[branch], matchers[branch]):
                # A distance's best score is 0, which gives no scale to measure others by.
                perfect = SetFaces(example[branch], matchers[branch]).perfect_scores()[0]
                self._set_matcher = matchers[branch] if perfect > 0 else None

    def faces(self, features: Features) -> ComparableFaces:
        if self._set_matcher is not None:
            return SetFaces(features[self._branches[0]], self._set_matcher)
        centred, sizes = [], []
        for branch in self._branches:
            vectors = self._flat(features[branch], branch)
            length = vectors.shape[1]
            offsets = np.zeros(len(vectors), np.float32)
            if length >= _LEAST_CENTRED:
                offsets = vectors @ np.full(length, 1 / length, np.float32)
            centred.append(vectors - offsets[:, None])
            lengths = np.sqrt(np.vecdot(centred[-1], centred[-1]))
            size: Any = np.stack([offsets * length**0.5, lengths], axis=1, dtype=np.float64)
            sizes.append(size if branch in self._lengths_matter else unit_rows(size))
        weights = [self._weights[branch] for branch in self._branches]
        return VectorFaces(fused(centred, weights), np.hstack(sizes))

    def regions(self, features: Features) -> RegionFaces | None:
        if self._regional is None:
            return None
        branch, matcher = self._regional
        return RegionFaces(features[branch], matcher)

    def _flat(self, array: Floats, branch: int) -> Floats:
        if self._holds_sets[branch]:  # A set stands in as its mean row, as it does for groupers.
            return array.mean(axis=1)
        return array.reshape(len(array), -1)


def _heeds_length(matcher: Any, vectors: Floats) -> bool:
    """Whether a vector and its double score differently, as by distance but not by angle."""
    if isinstance(matcher, Fitted) or getattr(matcher, "takes", "vector") != "vector":
        return False
    members = np.random.default_rng(0).random((1, 3, vectors.shape[1]), np.float32)
    probes = np.stack([members[:, 0], 2 * members[:, 0]], axis=1)
    if isinstance(matcher, ProductMatcher):
        scores = matcher.score_products(Products.of(members, probes))
    else:
        scores = matcher.score(members, probes)
    return not np.allclose(scores[0, 0], scores[0, 1], atol=1e-4)


def _takes_as_stored(chain: Chain, matcher: Any) -> bool:
    """Whether it scores the chain's stored descriptor sets with nothing fitted on the way."""
    if chain.fitted or isinstance(matcher, Fitted):
        return False
    return getattr(matcher, "takes", "vector") == "set" == chain.gives
