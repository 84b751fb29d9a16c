"""The first test: is the probe closer to this person than a stranger would be to anyone?

Margins and ramps are in standard deviations of different people's closeness.
"""

from dataclasses import dataclass
from math import erfc
from statistics import NormalDist
from typing import Any

import numpy as np

from hsgcore.arrays import fisher_z, spaced
from hsgcore.contracts.acceptor import Enrolled, ImpostorPrior
from hsgplugins.acceptors._closeness import Views, abundance, some_rows
from hsgplugins.acceptors._cohort import Cohort
from hsgplugins.acceptors._cues import Cues, cues_for
from hsgplugins.acceptors._prior import reference_priors, upper_law

_SKEW = 0.08
"""Look-alikes are commoner than a normal law allows. Measured on four million pairs of LFW."""
_GAIN, _MOST_IMAGES_THAT_GAIN = 0.65, 16
"""A stranger's closeness grows by this much with the log of the person's number of images."""
_MEAN_PRIOR_PEOPLE, _DEVIATION_PRIOR_PEOPLE = 3, 12
"""The prior counts as this many people of the gallery."""
_MARGIN = 0.6
"""For any law but an embedding's, which was measured on many people."""
_BY_CHANCE, _BY_CHANCE_AMONG_FEW = 0.15, 0.8
"""A gallery's people may be this much more alike than an embedding declares, by chance."""
_MOST_TIGHTENING = 1.5
"""Beyond this they are more likely one person under several names."""
_IMAGES_COMPARED_BY_REGION = 48

# How much a person is judged alone: each ramp runs from not at all to wholly.
_ISOLATION_RAMP, _CROWDING_RAMP = (0.2, 0.8), (0.7, 1.0)
_PROBE_SHARE_OF_ISOLATION = 0.3
_USUAL_VARIETY = 0.8
"""The interquartile range of isolation among images that were all taken alike."""
_EASE_RAMP = (3.5, 5.5)
"""A person whose own images are this much closer than their neighbours loses little by it."""
_CAUTION, _CAUTION_BY_REGIONS = 0.1, 0.6
"""The isolation that such a person is taken to have. Regions seldom refuse the right face."""
_LONE_MARGIN_OF_WHOLE_FACES = 1.3
"""A shared accessory raises a whole face's closeness, and not its least alike regions'."""
_BELOW_CONSISTENCY = 0.35
"""A probe may be this much less close to a person's images than they are to one another."""
_MARGIN_IF_INCONSISTENT = 0.7
"""One that falls short of that, as on another day, must pass the lone law by this much."""
_MARGIN_BY_REGIONS, _SHARE_OF_SHORTFALL = 1.05, 0.2
"""Regions can bear more: the right face stays alike in them, and a shared accessory adds little."""

# No face can be drawn as a ready-made vector, so one person's threshold rests on their own vectors.
_VECTOR_DEVIATION = 0.1
_LONE_VECTOR_THRESHOLD, _BELOW_CONSISTENT_VECTORS, _LEAST_VECTOR_THRESHOLD = 1.5, 0.3, 0.5


@dataclass
class PairModel:
    """A skewed normal law for a stranger's closeness to one person."""

    mean: float
    deviation: float
    lone_mean: float
    lone_deviation: float
    """With `lone_mean`, the law for a person about whom the rest of the gallery says nothing."""
    caution: float
    unit: float
    """The deviation between whole faces, in which `Surroundings` are measured."""
    neighbours: float
    rival: float
    """With `neighbours`, the `Surroundings` of a typical image."""
    variety: float
    """From 1: how much the images' isolation differs anyway, through light and pose."""

    @classmethod
    def measured(cls, gallery: Enrolled) -> "PairModel":
        cohort, declared = Cohort.of(gallery), gallery.impostor_prior
        others = len(np.unique(cohort.labels)) - 1
        if not others:
            law = declared or _law_of_one_person(gallery)
            return cls(*law, *law, caution=0, unit=law.deviation, neighbours=0, rival=0, variety=1)

        similarities = cohort.faces.similarity(cohort.faces)
        seen, caution = ImpostorPrior.among(fisher_z(similarities), cohort.labels), _CAUTION
        if declared:
            law, lone, unit = _tightened(declared, seen, others + 1), declared, declared.deviation
        elif gallery.dimensions:
            seen = _shrunk(seen, seen._replace(deviation=_vector_deviation(gallery)), others)
            law, lone = _raised(seen, _MARGIN), _raised(seen, _LONE_MARGIN_OF_WHOLE_FACES)
            unit = seen.deviation
        else:
            prior, whole_prior = reference_priors(gallery)
            unit = min(_shrunk(seen, whole_prior, others).deviation, whole_prior.deviation)
            lone = _raised(prior, _LONE_MARGIN_OF_WHOLE_FACES)
            if by_regions := _law_by_regions(gallery, prior):
                seen, lone, caution = by_regions, prior, _CAUTION_BY_REGIONS
            law = _raised(_shrunk(seen, prior, others), _MARGIN)
        around = cohort.surroundings(similarities, cohort.labels)
        low, neighbours, high = np.quantile(around.neighbours, [0.25, 0.5, 0.75]).tolist()
        variety = max((high - low) / unit / _USUAL_VARIETY, 1)
        # The cohort holds a small part of such a gallery, and so makes more people seem isolated.
        variety *= 1 + 2 * abundance(gallery) ** 2
        return cls(*law, *lone, caution, unit, neighbours, float(np.median(around.rival)), variety)

    def standardised(self, closeness: Any, images: Any) -> Any:
        return (closeness - self.mean) / self.deviation - _gain_from(images)

    def guarded(self, cues: Cues, people: int, slack: Any = 0) -> Any:
        """`standardised` plus `slack`, but less for a person who is unlike the rest.

        Such a person may be the only one with some camera, light or accessory, which a stranger
        can share. The gallery says nothing of those strangers, so the person is judged alone.
        """
        alone = self._alone(cues) + best_of(people, 0.99) - best_of(1, 0.99)
        if people == 1:
            return alone
        usual = self.standardised(cues.closeness, cues.images) + slack
        return usual - self._strangeness(cues) * np.maximum(usual - alone, 0)

    def _strangeness(self, cues: Cues) -> Any:
        """From 0 for a typical person to 1."""
        share = _PROBE_SHARE_OF_ISOLATION
        neighbours = (1 - share) * cues.neighbours + share * cues.probe_neighbours
        ease = _ramp((cues.consistency - self.neighbours) / self.unit, _EASE_RAMP)
        isolation = (self.neighbours - neighbours) / (
            self.unit * self.variety
        ) + self.caution * ease
        # A few people who share a trait are not isolated, but are oddly like one another.
        crowding = (cues.rival - self.rival) / (self.unit * self.variety)
        return np.maximum(_ramp(isolation, _ISOLATION_RAMP), _ramp(crowding, _CROWDING_RAMP))

    def _alone(self, cues: Cues) -> Any:
        """By the lone law, and stricter if the person's own images are closer still."""

        def by_law(closeness: Any) -> Any:
            return (closeness - self.lone_mean) / self.lone_deviation - _gain_from(cues.images)

        shortfall = (cues.consistency - cues.as_a_whole) / self.unit - _BELOW_CONSISTENCY
        by_consistency = best_of(1, 0.99) - shortfall
        if_inconsistent = np.where(
            np.isnan(cues.by_regions),
            by_law(cues.closeness) - _MARGIN_IF_INCONSISTENT,
            by_law(cues.by_regions) - _MARGIN_BY_REGIONS - _SHARE_OF_SHORTFALL * shortfall,
        )
        return np.minimum(by_law(cues.closeness), np.maximum(by_consistency, if_inconsistent))


def share_below(standardised: Any, people: int) -> Any:
    """The share of strangers whose closeness to each of so many people is lower."""
    above, below = np.maximum(standardised, 0), np.minimum(standardised, 0)
    normal = np.log1p(_SKEW * above) / _SKEW + below
    return (np.vectorize(erfc, otypes=[float])(-normal / 2**0.5) / 2) ** people


def best_of(people: int, share: float) -> float:
    """The inverse of `share_below`, for shares from a half up."""
    return float(np.expm1(_SKEW * NormalDist().inv_cdf(share ** (1 / people))) / _SKEW)


def _ramp(values: Any, ends: tuple[float, float]) -> Any:
    return np.interp(values, ends, (0, 1))


def _gain_from(images: Any) -> Any:
    return _GAIN * np.log(np.minimum(images, _MOST_IMAGES_THAT_GAIN))


def _law_by_regions(gallery: Enrolled, prior: ImpostorPrior) -> ImpostorPrior | None:
    people = spaced(np.arange(len(gallery.counts)), _IMAGES_COMPARED_BY_REGION)
    rows = some_rows(gallery, people, _IMAGES_COMPARED_BY_REGION // len(people))
    views = Views.of(gallery, gallery.features(rows))
    if views.regions is None:
        return None
    labels = gallery.labels[rows]
    return upper_law(views.pairs(views)[0][labels[:, None] != labels], prior)


def _law_of_one_person(gallery: Enrolled) -> ImpostorPrior:
    if not gallery.dimensions:
        return _raised(reference_priors(gallery)[0], _MARGIN)
    first = np.zeros(1, np.int64)
    cues = cues_for(
        gallery, Views.of(gallery, gallery.features(first)), first, with_distinction=False
    )
    threshold = _LONE_VECTOR_THRESHOLD
    if cues.images[0] > 1:
        threshold = max(_LEAST_VECTOR_THRESHOLD, cues.consistency[0] - _BELOW_CONSISTENT_VECTORS)
    deviation = _vector_deviation(gallery)
    mean = threshold - deviation * (best_of(1, 0.99) + _gain_from(cues.images[0]))
    return ImpostorPrior(float(mean), deviation)


def _vector_deviation(gallery: Enrolled) -> float:
    return float(max(_VECTOR_DEVIATION, (gallery.dimensions or 1) ** -0.5))


def _raised(law: ImpostorPrior, margin: float) -> ImpostorPrior:
    return law._replace(mean=law.mean + margin * law.deviation)


def _tightened(declared: ImpostorPrior, seen: ImpostorPrior, people: int) -> ImpostorPrior:
    """People who look alike, as one poor camera makes them, raise it. Nothing lowers it."""
    excess = (seen.mean - declared.mean) / declared.deviation
    by_chance = _BY_CHANCE + _BY_CHANCE_AMONG_FEW / people**0.5
    return _raised(declared, float(np.clip(excess - by_chance, 0, _MOST_TIGHTENING)))


def _shrunk(seen: ImpostorPrior, prior: ImpostorPrior, people: int) -> ImpostorPrior:
    mean = np.average([seen.mean, prior.mean], weights=[people, _MEAN_PRIOR_PEOPLE])
    variances = [seen.deviation**2, prior.deviation**2]
    variance = np.average(variances, weights=[people, _DEVIATION_PRIOR_PEOPLE])
    return ImpostorPrior(float(mean), float(variance**0.5))
